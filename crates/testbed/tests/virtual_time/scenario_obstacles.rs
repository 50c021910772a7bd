//! What scenario files can say about obstacles.

use crate::scenarios::run_in;

const OPEN_GROUND: &str = "
size: 100m
areas: { gap: { from: [50, 40], to: [51, 60] } }
archetypes: { walker: { sight: none, wander: 0m } }
";
const CAST: &str = "npcs: { joe: { archetype: walker, at: [45, 50] } }, players: { ann: [55, 50] }";

fn run(world: &str, steps: &str, expect: &str) -> Result<(), String> {
    run_in(world, &format!("{CAST}, steps: [{steps}], expect: [{expect}]"))
}

#[test]
fn an_obstacle_stands_from_its_placing_to_its_removal_and_is_walked_round() {
    let steps = "{ at: 0s, place: fence, area: gap }, { at: 1s, order: joe, do: go_to, to: [56, 50] },
        { at: 20s, remove: fence }";
    let expect = "{ throughout: 1s..20s, obstacle: fence, stands: true, hits: none },
        { at: 1s, npc: joe, sees: { ann: false } },
        { never: 0s..20s, npc: joe, inside: gap },
        { by: 20s, npc: joe, events: { order done: 1 } },
        { at: 21s, obstacle: fence, stands: false, falls: 0, health: 0 }";
    for world in [OPEN_GROUND.to_owned(), format!("{OPEN_GROUND}walls: [{{ from: [5, 5], to: [6, 6] }}]")] {
        run(&world, steps, expect).unwrap_or_else(|report| panic!("{report}"));
    }
}

#[test]
fn each_shape_hides_what_is_behind_it_unless_it_is_told_not_to() {
    let shapes = [
        ("area: [50, 52], radius: 3m", false),
        ("area: [50, 52], radius: 1m", true),
        ("area: { from: [46, 52], to: [54, 53] }", true),
        ("area: { from: [46, 52], to: [54, 53] }, turn: 90deg", false),
        ("area: gap, blocks_sight: false", true),
    ];
    for (shape, sees) in shapes {
        let expect = format!("{{ at: 1s, npc: joe, sees: {{ ann: {sees} }} }}");
        run(OPEN_GROUND, &format!("{{ at: 0s, place: rock, {shape} }}"), &expect)
            .unwrap_or_else(|report| panic!("{shape}: {report}"));
    }
}

#[test]
fn hits_and_the_fall_are_counted_and_placing_again_repairs() {
    let steps = "{ at: 0s, every: 2s, until: 2s, place: fence, area: gap, health: 100 },
        { at: 1s, every: 2s, until: 5s, hit: fence, damage: 60, by: ann }";
    let expect = "{ at: 2s, obstacle: fence, health: 40, hits: 1 }, { at: 3s, obstacle: fence, health: 100% },
        { at: 6s, obstacle: fence, stands: false, hits: 3, falls: 1 }, { from: 3s, at: 6s, obstacle: fence, hits: 2 }";
    run(OPEN_GROUND, steps, expect).unwrap_or_else(|report| panic!("{report}"));
    let report = run(OPEN_GROUND, steps, "{ at: 2s, obstacle: fence, health: above 50% }").unwrap_err();
    assert!(report.contains("fence, health: expected above 50% at 2s, but found 40%"), "{report}");
}

#[test]
fn mistakes_about_obstacles_are_named() {
    let (placed, stands) =
        ("{ at: 0s, place: fence, area: gap }", "{ at: 1s, obstacle: fence, stands: true }");
    let mistakes = [
        ("{ at: 0s, place: fence }", stands, "`area`"),
        ("{ at: 0s, place: fence, area: [5, 5] }", stands, "or add a `radius`"),
        ("{ at: 0s, place: fence, area: gap, radius: 1m }", stands, "the circle's centre"),
        ("{ at: 0s, place: fence, area: { from: [5, 5], to: [5, 9] } }", stands, "each side"),
        ("{ at: 0s, place: fence, area: gap, health: 0 }", stands, "0.01"),
        ("{ at: 0s, place: ann, area: gap }", stands, "`ann` already means something"),
        (placed, "{ at: 1s, obstacle: fense, stands: true }", "unknown obstacle"),
        (placed, "{ at: 1s, obstacle: fence }", "say what to expect"),
        (placed, "{ at: 1s, obstacle: fence, stands: true, alive: true }", "`alive`"),
        (placed, "{ at: 1s, npc: joe, alive: true, falls: 1 }", "`falls`"),
    ];
    for (steps, expect, phrase) in mistakes {
        let report = run(OPEN_GROUND, steps, expect).unwrap_err();
        assert!(report.contains(phrase), "no `{phrase}` in:\n{report}");
    }
}
