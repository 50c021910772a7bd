//! The steps and checks that scenario files have for shapes, modifiers, places and noise. Each check is shown to fail.

use std::fs;
use std::path::Path;

use crate::scenarios::{run_in, run_in_dir};

const WORLD: &str = "
size: 200m
npc_hits: game_server
facts: { fire: nowhere }
areas: { smithy: { from: [116, 96], to: [124, 104] } }
routes:
  errand: { shape: one_way, waypoints: [[100, 100], { at: [110, 100], signal: arrived }] }
  road: { waypoints: [[20, 150], { at: [60, 150], pause: 2s, signal: east }], shape: there_and_back }
modifiers:
  burning: { health: -10, every: 1s, for: 3s, stacks: 3, public: true }
  marked: { stacks: per_source }
archetypes:
  post: { sight: none, health: 100, corpse: 1min, tree: { do: stand } }
  walker: { sight: none, wander: 0m }
  listener: { sight: none, wander: 0m }
  smith:
    sight: none
    variables: { work: nowhere }
    tree: { selector: [{ do: go_to, to: world.fire }, { do: go_to, to: work }, { do: stand }] }
  ogre: { wander: 0m, attack: { range: 4m, every: 10s, windup: 2s, damage: 30, shape: { cone: 90deg } } }
  guard: { extends: std.guard, attack: { damage: 25, every: 10s } }
spawners: [{ name: patrol, archetype: walker, route: road, groups: 4 }]
maps:
  crypt: { size: 60m, routes: { errand: { shape: one_way, waypoints: [[10, 10], [20, 10]] } } }
";

/// Asserts that `keys` pass with all the `expectations`, and fail with each of `wrong` for the cause given.
#[track_caller]
fn assert_judges(keys: &str, expectations: &str, wrong: &[(&str, &str)]) {
    run_in(WORLD, &format!("{keys}, expect: [{expectations}]")).unwrap_or_else(|report| panic!("{report}"));
    for (expectation, cause) in wrong {
        let report = run_in(WORLD, &format!("{keys}, expect: [{expectation}]")).unwrap_err();
        assert!(report.contains(cause), "no `{cause}` in:\n{report}");
    }
}

#[test]
fn modifiers_are_applied_with_a_duration_a_strength_and_a_source_and_removed() {
    assert_judges(
        "npcs: { a: { archetype: post, at: [100, 100] } }, players: { ann: [90, 100], bob: [90, 90] },
         steps: [{ at: 0s, apply: a, modifier: burning, strength: 200% }, { at: 0s, slow: a, amount: 50%, for: 1s },
           { at: 0s, apply: a, modifier: marked, by: ann, for: forever }, { at: 0s, apply: a, modifier: marked, by: bob },
           { at: 2s, remove: a, modifier: marked, by: bob }, { at: 5s, remove: a, modifier: marked }]",
        "{ at: 0.5s, npc: a, modifiers: { burning: 1, marked: 2 }, controls: slow },
         { at: 1.5s, npc: a, health: 80%, controls: none },
         { at: 1.5s, npc: a, seen_by: ann, modifiers: { burning: 1, marked: none } },
         { at: 4s, npc: a, modifiers: { burning: none, marked: 1 } }, { at: 6s, npc: a, modifiers: { marked: none } }",
        &[
            ("{ at: 1s, npc: a, modifiers: { marked: none } }", "stacks of marked: expected none at 1s, but found 2"),
            ("{ at: 1s, npc: a, modifiers: { burnign: 1 } }", "did you mean `burning`?"),
        ],
    );
}

#[test]
fn a_push_changes_a_modifier_and_a_step_revives_an_npc() {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pushed-modifier");
    fs::create_dir_all(&dir).unwrap();
    fs::write(dir.join("world.yaml"), WORLD).unwrap();
    let keys = "npcs: { a: { archetype: post, at: [100, 100] } },
         steps: [{ at: 0s, push: { burning: { health: -100 } } }, { at: 2s, apply: a, modifier: burning },
           { at: 5s, revive: a, health: 40% }, { at: 6s, revive: a }],
         expect: [{ at: 4s, npc: a, alive: false }, { at: 7s, npc: a, health: 40%, events: { refused a command: 1 } }]";
    run_in_dir(&dir, WORLD, keys).unwrap_or_else(|report| panic!("{report}"));
}

#[test]
fn a_telegraph_a_facing_and_a_players_damage_are_checked_in_the_region_and_in_the_view() {
    assert_judges(
        "npcs: { ogre: { archetype: ogre, at: [100, 100] } }, players: { ann: [100, 103] }",
        "{ by: 3s, npc: ogre, telegraphs: { cone: 1, circle: none }, facing: { to: ann, within: 5deg } },
         { by: 3s, npc: ogre, seen_by: ann, telegraphs: 1, target: ann, facing: { to: [100, 150], within: 5deg } },
         { at: 6s, npc: ogre, telegraphs: none }, { at: 6s, player: ann, attacks: 1, damage: 30 }",
        &[
            ("{ by: 3s, npc: ogre, telegraphs: { line: 1 } }", "line telegraphs: expected 1 by 3s, but found 0"),
            ("{ at: 3s, npc: ogre, facing: { to: [150, 100], within: 80deg } }", "expected within 80deg at 3s, but found 90"),
            ("{ at: 6s, player: ann, damage: below 30 }", "damage taken: expected below 30 at 6s, but found 30"),
            ("{ at: 6s, npc: ogre, alive: true, damage: 30 }", "`damage` does not go with `npc`"),
        ],
    );
}

#[test]
fn places_are_given_to_groups_variables_and_facts() {
    assert_judges(
        "npcs: { a: { archetype: smith, at: [100, 100], variables: { work: smithy } } },
         steps: [{ at: 15s, set: a, values: { work: nowhere } }, { at: 15s, set: world, values: { fire: [120, 110] } }]",
        "{ at: 14s, npc: a, inside: smithy, variables: { work: [120, 100.5] } },
         { at: 25s, npc: a, distance: { to: [120, 110], is: below 1m }, variables: { work: nowhere } }",
        &[
            ("{ at: 1s, npc: a, inside: smithy }", "place: expected inside smithy at 1s"),
            ("{ at: 1s, npc: a, variables: { work: [120, 102] } }", "but found [120.0, 100.0]"),
        ],
    );
}

#[test]
fn a_noise_is_heard_within_its_radius() {
    assert_judges(
        "npcs: { near: { archetype: listener, at: [100, 100] }, far: { archetype: listener, at: [140, 100] } },
         players: { ann: [90, 100] }, steps: [{ at: 1s, noise: ann, radius: 20m }]",
        "{ by: 2s, npc: near, heard: true }, { throughout: 0s..2s, npc: far, heard: false }",
        &[("{ by: 2s, npc: far, heard: true }", "heard: expected true by 2s")],
    );
}

#[test]
fn an_order_takes_a_route_of_the_scenarios_map() {
    let order = "steps: [{ at: 0s, order: a, do: route, to: errand }]";
    assert_judges(
        &format!("npcs: {{ a: {{ archetype: post, at: [98, 100] }} }}, {order}"),
        "{ by: 15s, npc: a, events: { signal arrived: 1, order done: 1 } }",
        &[],
    );
    assert_judges(
        &format!("map: crypt, npcs: {{ a: {{ archetype: post, at: [8, 10] }} }}, {order}"),
        "{ by: 15s, npc: a, distance: { to: [20, 10], is: below 1m } }",
        &[],
    );
}

#[test]
fn a_group_that_starts_part_way_along_a_route_keeps_the_waypoints_actions() {
    assert_judges(
        "npcs: { a: { spawner: patrol, group: 2 } }",
        "{ by: 20s, npc: a, events: { signal east: 1 }, distance: { to: [60, 150], is: below 2m } }",
        &[],
    );
}

#[test]
fn the_scenario_answers_hits_on_npcs_with_their_damage() {
    assert_judges(
        "npcs: { guard: { archetype: guard, at: [100, 100] }, post: { archetype: post, at: [106, 100] } }",
        "{ at: 8s, npc: guard, events: { hit post with attack: 1 } }, { at: 8s, npc: post, health: 75% }",
        &[],
    );
}

#[test]
fn a_mistake_in_a_step_is_refused_with_its_cause() {
    let cases = [
        ("apply: a, modifier: burning, for: 0s", "longer than `0s`, or `forever`"),
        ("apply: a, modifier: burning, strength: 0%", "outside the limits"),
        ("remove: a", "modifier"),
        ("remove: ann, modifier: burning", "does not go with removing a player"),
        ("revive: a, health: 0%", "outside the limits"),
        ("noise: ann, radius: 2km", "outside the limits"),
        ("order: a, do: route, to: erand", "did you mean `errand`?"),
        ("set: world, values: { fire: smity }", "did you mean `smithy`?"),
    ];
    for (step, cause) in cases {
        let keys = format!(
            "npcs: {{ a: {{ archetype: post, at: [9, 9] }} }}, players: {{ ann: [5, 5] }}, steps: [{{ at: 0s, {step} }}],
             expect: [{{ at: 1s, npc: a, alive: true }}]"
        );
        let report = run_in(WORLD, &keys).unwrap_err();
        assert!(report.contains(cause), "no `{cause}` in:\n{report}");
    }
}
