//! Commands that write facts, change an archetype or request a replan.

use throng_sim::Value::{Flag, Number};
use throng_sim::{Command, Input, Outcome, Refusal, Value};

use crate::harness::{Run, compile};

fn facts<const N: usize>(facts: [(&str, Value); N]) -> [(String, Value); N] {
    facts.map(|(name, value)| (name.to_owned(), value))
}

#[test]
fn a_batch_of_facts_is_written_whole_and_once_or_not_at_all() {
    let mut run = Run::lone("variables: { a: false, n: 0 }", "");
    let now = run.now;
    for (bad, refusal) in [
        (("m", Number(1.0)), Refusal::UnknownFact("m".into())),
        (("n", Flag(true)), Refusal::WrongType { fact: "n".into(), expected: "a finite number" }),
        (("n", Number(f32::NAN)), Refusal::WrongType { fact: "n".into(), expected: "a finite number" }),
    ] {
        let command_target = run.command_target(0);
        assert_eq!(
            run.sim.apply(
                now,
                Input::Command(command_target, Command::WriteFacts(&facts([("a", Flag(true)), bad])))
            ),
            Outcome::Refused(refusal)
        );
        assert_eq!(
            run.sim
                .apply(now, Input::Command(command_target, Command::WriteFacts(&facts([("a", Flag(true))])))),
            Outcome::Refused(Refusal::Repeat)
        );
        assert_eq!(run.variable("a"), Flag(false));
    }
    let (command_target, batch) = (run.command_target(0), facts([("a", Flag(true)), ("N", Number(1.0))]));
    assert!(matches!(
        run.sim.apply(now, Input::Command(command_target, Command::WriteFacts(&batch))),
        Outcome::Applied(_)
    ));
    run.write("n", Number(2.0));
    assert!(matches!(
        run.sim.apply(run.now, Input::Command(command_target, Command::WriteFacts(&batch))),
        Outcome::Applied(_)
    ));
    assert_eq!((run.variable("a"), run.variable("n")), (Flag(true), Number(2.0)));
}

#[test]
fn clients_are_shown_only_the_public_facts() {
    let mut run = Run::lone("variables: { secret: 1, mood: { initial: 2, public: true } }", "");
    run.step();
    let command_target = run.command_target(0);
    assert!(matches!(
        run.sim.apply(
            run.now,
            Input::Command(command_target, Command::WriteFacts(&facts([("mood", Number(3.0))])))
        ),
        Outcome::Applied(_)
    ));
    assert_eq!(run.sim.drain_changed().collect::<Vec<_>>(), [0]);
    let rules = run.sim.rules();
    assert_eq!(rules.archetypes[0].public_facts().collect::<Vec<_>>(), ["mood"]);
    assert_eq!(run.sim.npc(0).replicated_state(rules).blackboard.facts[..2], [Some(Number(3.0)), None]);
}

#[test]
fn a_world_fact_wakes_those_who_read_it() {
    let machine = "machine: { initial: up, death: dead, states: { up: {}, abed: {}, dead: {} },
        transitions: [{ from: up, to: abed, when: world.night }, { from: abed, to: up, when: not world.night }] }";
    let mut run = Run::lone(machine, "facts: { night: false }");
    for (night, state) in [(true, "abed"), (false, "up")] {
        run.sim.apply(run.now, Input::WorldFacts(&facts([("night", Flag(night))])));
        run.step();
        assert_eq!(run.state(0), state);
    }
    assert!(run.sim.npc(0).brain.is_none());
}

#[test]
fn an_npc_changes_archetype_keeping_its_share_of_health_until_it_respawns() {
    let yaml = "size: 1km
archetypes: { man: {}, werewolf: { health: 400, leash: none, tree: { do: stand, name: howl } } }
spawners: [{ archetype: man, respawn: 1s }]";
    let mut run = Run::new(&compile(yaml).unwrap());
    run.hit(0, 25.0);
    let command_target = run.command_target(0);
    assert_eq!(
        run.sim.apply(run.now, Input::Command(command_target, Command::ChangeArchetype("bat"))),
        Outcome::Refused(Refusal::UnknownArchetype("bat".into()))
    );
    let command_target = run.command_target(0);
    assert!(matches!(
        run.sim.apply(run.now, Input::Command(command_target, Command::ChangeArchetype("werewolf"))),
        Outcome::Applied(_)
    ));
    run.steps(15);
    assert_eq!(
        (run.sim.npc(0).health, run.running_tasks().as_str(), run.sim.keeps_region_awake()),
        (300.0, "howl", false)
    );
    run.hit(0, 300.0);
    run.until_state(0, "idle", 20);
    assert_eq!((run.explain(0).archetype.as_str(), run.sim.npc(0).health), ("man", 100.0));
}

#[test]
fn clients_can_make_a_planner_replan_only_once_a_second() {
    let planner =
        "variables: { a: false }, planner: { goals: { g: { want: a } }, actions: { try: { gives: a } } }";
    for (keys, expected) in [(planner, 3), ("", 0), ("tree: { do: stand }", 0)] {
        let (mut run, mut taken) = (Run::lone(keys, ""), 0);
        for _ in 0..30 {
            taken += (0..5)
                .filter(|_| {
                    run.sim.apply(run.now.after(1), Input::Replan(run.sim.npc(0).id)) != Outcome::NotTaken
                })
                .count();
            run.step();
        }
        assert_eq!(taken, expected);
    }
}
