//! What scenario files can say about a world's spawners, maps and crowds.

use std::path::Path;

use throng_testbed::run_scenario;
use throng_world::scenario::Scenario;
use throng_world::{Files, World};

const WORLD: &str = "
size: 200m
regions: { columns: 2, rows: 1 }
walls: [{ from: [50, 0], to: [51, 100] }]
doors: { gate: { from: [50, 48], to: [51, 52] } }
areas: { field: { from: [110, 10], to: [190, 190] } }
routes: { road: { waypoints: [[60, 150], [160, 150]], shape: there_and_back } }
archetypes:
  wolf: { run: 5m/s, sight: 40m }
  post: { sight: none, health: 10, keep_apart: false, tree: { do: stand } }
  tower: { extends: post, health: 1000 }
  walker: { sight: none, wander: 0m }
  knight: { sight: 10m, wander: 0m, leash: 20m, variables: { mood: 0 }, on: { engage: { add: { mood: 1 } } } }
spawners:
  - { name: posts, archetype: post, area: field, groups: 5 }
  - { name: patrol, archetype: walker, route: road, groups: 4 }
  - { name: raid, archetype: post, area: field, groups: 3, waves: { every: 2s } }
  - { name: champion, archetype: knight, area: [80, 20], respawn: 2s, variables: { mood: 3 }, overrides: { health: 500 } }
  - { name: turncoat, archetype: knight, area: [80, 80], overrides: { faction: guards, attack: { damage: 200 } } }
maps:
  crypt:
    instanced: true
    size: [400, 20]
    routes: { road: { waypoints: [[300, 10], [390, 10]] } }
    spawners: [{ name: bones, archetype: post, area: [350, 5] }]
";

fn compile(world: &str) -> World {
    World::compile(&Files::from_texts([("world.yaml".to_owned(), world.to_owned())])).unwrap()
}

/// Runs a scenario that has `keys`. The error is the report of a failure, or of a mistake in the file.
pub fn run_in(world: &str, keys: &str) -> Result<(), String> {
    run_in_dir(Path::new("."), world, keys)
}

/// A `push` step reads the world's files from `dir`.
pub fn run_in_dir(dir: &Path, world: &str, keys: &str) -> Result<(), String> {
    let (world, text) = (compile(world), format!("scenarios: [{{ name: test, {keys} }}]"));
    let scenarios = Scenario::parse("a.test.yaml", &text, dir, Some(&world));
    let report = run_scenario(&world, &scenarios.map_err(|error| error.to_string())?[0]).unwrap();
    if report.ok { Ok(()) } else { Err(report.to_string()) }
}

#[track_caller]
fn assert_passes(keys: &str) {
    run_in(WORLD, keys).unwrap_or_else(|report| panic!("{report}"));
}

#[track_caller]
fn assert_fails(keys: &str, phrase: &str) {
    let report = run_in(WORLD, keys).unwrap_err();
    assert!(report.contains(phrase), "no `{phrase}` in:\n{report}");
}

#[test]
fn a_spawners_groups_start_where_the_world_puts_them_together_or_alone() {
    let home = compile(WORLD).rules.spawn_points().nth(3).unwrap().home;
    let at_home = format!("distance: {{ to: [{}, {}], is: below 0.1m }}", home.x, home.y);
    assert_passes(&format!(
        "npcs: {{ all: {{ spawner: posts }} }}, expect: [{{ at: 1s, npc: all.4, {at_home} }}]"
    ));
    assert_passes(&format!(
        "npcs: {{ one: {{ spawner: posts, group: 4 }} }}, expect: [{{ at: 1s, npc: one, {at_home} }}]"
    ));
}

#[test]
fn one_group_of_a_spawner_keeps_its_place_on_the_route_and_its_turn_in_the_waves() {
    assert_passes(
        "npcs: { back: { spawner: patrol, group: 4 }, third: { spawner: raid, group: 3 } },
         expect: [
           { at: 0s, npc: back, distance: { to: [110, 150], is: below 2m } },
           { from: 20s, by: 35s, npc: back, distance: { to: [60, 150], is: below 1m } },
           { never: 0s..5s, npc: third, alive: true },
           { at: 7s, npc: third, alive: true } ]",
    );
}

#[test]
fn a_scenario_runs_on_another_map_with_that_maps_spawners_and_routes() {
    assert_passes(
        "map: crypt, npcs: { bones: { spawner: bones }, guard: { archetype: walker, route: road } },
         expect: [{ by: 40s, npc: guard, distance: { to: bones, is: below 6m } }]",
    );
    assert_fails(
        "npcs: { bones: { spawner: bones } }, expect: [{ at: 1s, npc: bones, alive: true }]",
        "`map: crypt`",
    );
}

#[test]
fn a_thousand_npcs_from_a_pool_are_judged_by_their_share() {
    let crowd = |expectation: &str| {
        format!(
            "npcs: {{ crowd: {{ pool: {{ post: 4, tower: 1 }}, area: field, groups: 250, size: 4 }} }},
             steps: [{{ at: 0s, hit: crowd, damage: 20% }}], expect: [{expectation}]"
        )
    };
    assert_passes(&crowd(
        "{ throughout: 0s..1s, npc: crowd, archetype: post, share: 75%..85% },
         { at: 1s, npc: crowd, health: 80%, distance: { to: nearest, is: below 5m } }",
    ));
    assert_fails(
        &crowd("{ at: 0s, npc: crowd, archetype: tower, share: at least 80% }"),
        "share of its group with archetype tower: expected at least 80%",
    );
    assert_fails(&crowd("{ at: 0s, npc: crowd, alive: true }").replace("250", "251"), "limit of 1000");
}

#[test]
fn stops_and_changes_of_action_are_counted_from_the_start_of_the_span() {
    let errands = |expectation: &str| {
        format!(
            "npcs: {{ post: {{ archetype: post, at: [100, 100] }} }},
             steps: [{{ at: 1s, order: post, do: go_to, to: [104, 100] }}, {{ at: 4s, order: post, do: go_to, to: [100, 100] }},
                     {{ at: 8s, stun: post, for: 1s }}],
             expect: [{expectation}]"
        )
    };
    assert_passes(&errands(
        "{ at: 7s, npc: post, stops: 2 }, { from: 7s, at: 11s, npc: post, stops: 0, action_changes: 2 }",
    ));
    assert_fails(
        &errands("{ at: 7s, npc: post, stops: at most 1 }"),
        "stops: expected at most 1 at 7s, but found 2",
    );
}

#[test]
fn a_travelling_player_goes_round_a_wall_and_a_walking_player_goes_through() {
    let crossing = |verb: &str| {
        format!(
            "npcs: {{ post: {{ archetype: post, at: [60, 90] }} }}, players: {{ ann: [40, 90] }},
             steps: [{{ at: 0s, {verb}: ann, to: post }}],
             expect: [{{ never: 0s..5s, npc: post, distance: {{ to: ann, is: below 1m }} }},
                      {{ at: 8s, npc: post, distance: {{ to: ann, is: below 1m }} }}]"
        )
    };
    assert_passes(&crossing("travel"));
    assert_fails(&crossing("walk"), "never in 0s..5s");
}

#[test]
fn the_edge_of_an_opened_door_is_not_a_wall() {
    assert_passes(
        "npcs: { wolf: { archetype: wolf, at: [30, 50] } }, players: { ann: [58, 50] },
         steps: [{ at: 0s, open: gate }], expect: [{ by: 12s, player: ann, attacks: at least 1 }]",
    );
}

#[test]
fn a_mistake_in_the_new_keys_is_refused_with_its_cause() {
    let cases = [
        ("npcs: { a: { spawner: post } }", "did you mean `posts`?"),
        ("npcs: { a: { spawner: posts, group: 6 } }", "a whole number from 1 to 5"),
        ("npcs: { a: { spawner: posts, size: 2 } }", "`size` does not go with `spawner`"),
        ("npcs: { a: { spawner: posts }, b: { spawner: posts, group: 2 } }", "already holds these NPCs"),
        ("npcs: { a: { pool: { wlof: 1 }, at: [9, 9] } }", "did you mean `wolf`?"),
        ("map: crpyt, npcs: { a: { spawner: posts } }", "did you mean `crypt`?"),
        ("npcs: { a: { spawner: posts } }, steps: [{ at: 1s, vanish: a }]", "vanish"),
    ];
    for (keys, cause) in cases {
        assert_fails(&format!("{keys}, expect: [{{ at: 1s, npc: a, alive: true }}]"), cause);
    }
    assert_fails(
        "npcs: { a: { spawner: posts } }, expect: [{ never: 0s..1s, finding: stuk }]",
        "did you mean `stuck`?",
    );
}

#[test]
fn spawners_health_and_variables_return_with_a_reset_and_with_every_life() {
    assert_passes(
        "npcs: { champion: { spawner: champion } }, players: { ann: [82, 20] },
        steps: [{ at: 2s, hit: champion, damage: 100, by: ann }, { at: 4s, kill: ann },
          { at: 15s, set: champion, values: { mood: 9 } }, { at: 16s, kill: champion }, { at: 20s, hit: champion, damage: 50 }],
        expect: [{ at: 3s, npc: champion, health: 80%, variables: { mood: 4 } },
          { at: 14s, npc: champion, health: 100%, variables: { mood: 3 } },
          { at: 21s, npc: champion, deaths: 1, health: 90%, variables: { mood: 3 } }]",
    );
}

#[test]
fn overridden_faction_and_damage_hold_for_other_npcs_across_a_border() {
    assert_passes(
        "npcs: { turncoat: { spawner: turncoat }, wolf: { archetype: wolf, at: [88, 80] } },
        expect: [{ by: 8s, npc: wolf, deaths: 1 }, { at: 8s, npc: turncoat, archetype: knight, alive: true }]",
    );
}
