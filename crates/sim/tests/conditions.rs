//! The conditions of transitions: their syntax, meaning and errors.

use throng_sim::{Comparison, Condition, Operand, Predicate};
use throng_spatial::Vec2;

use crate::harness::{HOME, Run, assert_refused, compile};

fn world(transitions: &str) -> String {
    format!(
        "size: 1km
machines:
  m:
    initial: a
    death: dead
    settings: {{ low: 30%, nap: 1s..2s }}
    states: {{ a: {{}}, b: {{}}, c: {{}}, dead: {{}} }}
    transitions: [{transitions}]
archetypes: {{ wolf: {{ machine: m, sight: 20m, settings: {{ low: 10% }} }} }}
spawners: [{{ archetype: wolf, area: [500, 500] }}]"
    )
}

fn row(name: &str) -> Operand {
    Condition::find(name, false, 0).unwrap().0
}

fn world_when(when: &str) -> String {
    world(&format!("{{ from: a, to: b, when: \"{when}\" }}"))
}

/// Whether `when` holds if exactly the predicates in `true_predicates` are true.
fn holds(when: &str, true_predicates: &[Predicate]) -> bool {
    let world = compile(&world_when(when)).unwrap();
    world.rules.archetypes[0].machine.choose(0, |predicate| true_predicates.contains(&predicate)).is_some()
}

#[test]
fn and_or_not_and_parentheses_mean_what_they_say() {
    for bits in 0..8 {
        let [a, b, c] = [1, 2, 4].map(|bit| bits & bit != 0);
        let flags = [
            (a, Predicate::is_set(row("leader"))),
            (b, Predicate::is_set(row("alerted"))),
            (c, Predicate::Done),
        ];
        let facts: Vec<Predicate> = flags.iter().filter(|(set, _)| *set).map(|&(_, flag)| flag).collect();
        for (when, expected) in [
            ("leader or alerted and done", a || b && c),
            ("(leader or alerted) and done", (a || b) && c),
            ("not leader and alerted", !a && b),
            ("not (leader or alerted and not done)", !(a || b && !c)),
            ("NOT not(leader) AND not (alerted and done)", a && !(b && c)),
            ("(leader or done) and (not leader or alerted)", if a { b } else { c }),
        ] {
            assert_eq!(holds(when, &facts), expected, "{when} with {facts:?}");
        }
    }
}

#[test]
fn amounts_are_converted_and_take_the_archetypes_settings() {
    use Comparison::*;
    for (when, predicate) in [
        ("health < 30 %", Predicate::Compare(row("health"), Less, 0.3)),
        ("hit>=low", Predicate::Compare(row("hit"), AtLeast, 0.1)),
        ("home.distance > 0.5km", Predicate::Compare(row("home.distance"), Greater, 500.0)),
        ("target.distance <= 6", Predicate::Compare(row("target.distance"), AtMost, 6.0)),
        ("target.visible", Predicate::is_set(row("target.visible"))),
        ("time_in_state >= 300ms", Predicate::Compare(Operand::StateTime, AtLeast, 3.0)),
        ("previous == c", Predicate::Previous(2)),
    ] {
        assert!(holds(when, &[predicate]) && !holds(when, &[]), "{when}");
    }
    assert!(holds("previous != c", &[]) && !holds("previous != c", &[Predicate::Previous(2)]));
}

#[test]
fn the_highest_priority_wins_and_file_order_settles_ties() {
    for (priority, state) in [(0, "b"), (1, "c")] {
        let second = format!("{{ from: a, to: c, when: target, priority: {priority} }}");
        let mut run =
            Run::new(&compile(&world(&format!("{{ from: a, to: b, when: target }}, {second}"))).unwrap());
        run.put_player(HOME + Vec2::X);
        run.steps(5);
        assert_eq!(run.state(0), state);
    }
}

#[test]
fn a_sleeping_npc_still_notices_time_in_state_and_its_previous_state() {
    let transitions =
        "{ from: a, to: b, when: time_in_state >= 3s }, { from: b, to: c, when: previous == a }";
    let mut run = Run::new(&compile(&world(transitions)).unwrap());
    assert!(run.until_state(0, "b", 40) >= 30);
    run.until_state(0, "c", 10);
}

#[test]
fn a_bad_condition_points_at_the_word() {
    for (when, cause) in [
        ("leader and §helth < 30%", "did you mean `health`?"),
        ("health < §30m", "expected a percentage"),
        ("health < §0.3", "the unit is missing"),
        ("time_in_state > §5m", "minutes are `min`"),
        ("health §== 30%", "expected `<`"),
        ("health < §lo", "did you mean `low`?"),
        ("home.distance < §low", "is not a distance"),
        ("time_in_state > §nap", "not a range"),
        ("previous == §d", "unknown state `d`"),
        ("leader §&& done", "expected `and` or `or`"),
        ("(leader or done§", "expected `)`"),
        ("leader and§", "the end of the condition"),
    ] {
        assert_refused(&world_when(when), cause);
    }
    assert_refused(&world("{ from: a, to: b, when: §done and not done }"), "can never hold");
}

#[test]
fn a_brain_can_tell_its_targets_faction() {
    let transitions = "{ from: a, to: b, when: target.faction == Guards }, { from: a, to: c, when: target and target.faction != guards }";
    let yaml = world(transitions) + "\nfactions: { monsters: { enemies: [players, guards] } }";
    let compiled = compile(&yaml).unwrap();
    for (faction, state) in [("guards", "b"), ("players", "c")] {
        let mut run = Run::new(&compiled);
        run.steps(5);
        assert_eq!(run.state(0), "a");
        run.put_player(HOME + Vec2::X);
        run.players[0].faction = compiled.rules.find_faction(faction).unwrap();
        run.until_state(0, state, 5);
    }
    assert_refused(&world_when("target.faction == §gaurds"), "did you mean `guards`?");
    assert_refused(&world_when("target.faction §< 3"), "expected `==` or `!=`");
}
