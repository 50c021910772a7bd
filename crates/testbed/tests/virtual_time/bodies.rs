//! Solid bodies in all three border modes, with the playtester's monitors watching.

use throng_testbed::run_scenario;
use throng_world::scenario::Scenario;
use throng_world::{Files, World};

/// A wall along x = 50, with a doorway one cell wide.
const WORLD: &str = "
size: 100m
walls: [{ from: [50, 0], to: [51, 50] }, { from: [50, 51], to: [51, 100] }]
areas: { west: { from: [0, 0], to: [50, 100] }, east: { from: [51, 0], to: [100, 100] } }
routes: { road: { waypoints: [[40, 50.5], [62, 50.5]], shape: there_and_back } }
archetypes:
  zombie: { solid: true, sight: 30m, wander: 0m, leash: 60m, settings: { flee_below: 0%, stun_above: 100% } }
  walker: { extends: zombie, sight: none }
  wolf: { extends: zombie, solid: false }
  hound: { extends: zombie, leash: 12m, sight: 8m }
  coward: { extends: zombie, sight: 8m, settings: { flee_below: 90% } }
";

#[track_caller]
fn run(keys: &str) {
    let world = World::compile(&Files::from_texts([("world.yaml".to_owned(), WORLD.to_owned())])).unwrap();
    let text = format!("scenarios:\n  - name: test\n    {}", keys.replace('\n', "\n    "));
    let scenarios = Scenario::parse("a.test.yaml", &text, ".".as_ref(), Some(&world));
    let report = run_scenario(&world, &scenarios.unwrap_or_else(|error| panic!("{error}"))[0]).unwrap();
    assert!(report.ok, "{report}");
}

#[test]
fn a_solid_player_holds_a_doorway_until_the_player_dies() {
    for archetype in ["walker", "wolf"] {
        run(&format!(
            "npcs: {{ horde: {{ archetype: {archetype}, area: {{ from: [36, 46], to: [42, 55] }}, groups: 6, size: 2 }} }}
players: {{ ann: [50.5, 50.5] }}
steps:
  - {{ at: 0s, set: ann, values: {{ solid: true }} }}
  - {{ at: 1s, march: [horde], to: {{ from: [60, 45], to: [70, 55] }} }}
  - {{ at: 15s, kill: ann }}
expect:
  - {{ throughout: 0s..15s, npc: horde, inside: west, evading: false }}
  - {{ by: 30s, npc: horde, inside: east }}
  - {{ never: 0s..30s, finding: any }}"
        ));
    }
}

#[test]
fn two_patrols_keep_passing_each_other_in_a_doorway() {
    run("npcs: { patrol: { archetype: walker, route: road, groups: 2, size: 2, spread: 1m } }
expect:
  - { from: 30s, by: 70s, npc: patrol.1, inside: west }
  - { from: 30s, by: 70s, npc: patrol.1, inside: east }
  - { from: 30s, by: 70s, npc: patrol.3, inside: west }
  - { from: 30s, by: 70s, npc: patrol.3, inside: east }
  - { never: 0s..70s, finding: any }");
}

#[test]
fn a_horde_follows_a_player_through_a_doorway_and_surrounds_the_player() {
    run("npcs: { horde: { archetype: zombie, area: { from: [32, 46], to: [38, 55] }, groups: 4, size: 3 } }
players: { ann: [44, 50.5] }
steps:
  - { at: 0.5s, hit: horde, damage: 1, by: ann }
  - { at: 1s, walk: ann, to: [58, 50.5], speed: 3m/s }
expect:
  - { at: 20s, npc: horde, distance: { to: ann, is: below 4m } }
  - { throughout: 17s..20s, npc: horde, distance: { to: nearest, is: at least 0.68m } }
  - { never: 0s..20s, finding: any }");
}

#[test]
fn an_evade_ends_beside_a_player_who_stands_on_the_post() {
    run("npcs: { guard: { archetype: hound, at: [20, 20], spread: 0m } }
players: { ann: [26, 20], bob: absent }
steps:
  - { at: 0.5s, walk: ann, to: [48, 20], speed: 3.5m/s }
  - { at: 2s, teleport: bob, to: [20, 20] }
  - { at: 2s, set: bob, values: { solid: true, ignored: true } }
expect:
  - { by: 8s, npc: guard, evading: true }
  - { at: 15s, npc: guard, evading: false, distance: { to: bob, is: 0.8m..2m } }
  - { never: 0s..25s, finding: any }");
}

#[test]
fn a_fleeing_npc_does_not_run_through_a_solid_player() {
    run("npcs: { runner: { archetype: coward, at: [46, 50.5], spread: 0m } }
players: { ann: [42, 50.5], bob: [50.5, 50.5] }
steps:
  - { at: 0s, set: bob, values: { solid: true, ignored: true } }
  - { at: 0.5s, hit: runner, damage: 20, by: ann }
  - { at: 2s, walk: ann, to: [48, 50.5] }
expect:
  - { throughout: 0s..12s, npc: runner, inside: west }
  - { never: 0s..12s, finding: any }");
}
