//! The playtester on the real cores: designers' mistakes that it must find, and the worlds that it generates.

use std::ops::Range;
use std::path::Path;

use throng_testbed::{Finding, Playtest, generate_world, run_scenario};
use throng_world::scenario::{FindingKind, Scenario};
use throng_world::{Files, World};

fn compile(text: &str) -> World {
    World::compile(&Files::from_texts([("world.yaml".to_owned(), text.to_owned())])).unwrap()
}

fn passes(world: &World, text: &str) -> bool {
    let scenario = Scenario::parse("found.test.yaml", text, Path::new("."), Some(world)).unwrap().remove(0);
    run_scenario(world, &scenario).unwrap().ok
}

/// Asserts that a playtest of `world` finds `kind`, and that the scenario which it writes fails until `mistake` is
/// replaced by `remedy`. Returns the scenario.
#[track_caller]
fn assert_found_until_fixed(world: &str, kind: FindingKind, fix: (&str, &str)) -> String {
    assert_found_in_seeds(1..5, world, kind, fix)
}

#[track_caller]
fn assert_found_in_seeds(
    seeds: Range<u64>,
    world: &str,
    kind: FindingKind,
    (mistake, remedy): (&str, &str),
) -> String {
    let (broken, fixed) = (compile(world), compile(&world.replace(mistake, remedy)));
    let playtest = Playtest::run(&broken, seeds, || ()).unwrap();
    let finding = playtest.findings().find(|finding| finding.kind == kind).expect("the mistake is found");
    let text = finding.shrink(&broken).unwrap().text;
    assert!(!passes(&broken, &text) && passes(&fixed, &text), "{text}");
    assert!(text.lines().count() < 25, "{text}");
    text
}

#[test]
fn a_brain_that_never_chases_is_stuck() {
    let world = "
size: 100m
archetypes:
  ogre: { tree: { selector: [{ when: target, do: attack }, { do: chase }, { do: stand }] } }
spawners: [{ archetype: ogre, groups: 6 }]";
    assert_found_until_fixed(world, FindingKind::Stuck, ("when: target,", "when: target.in_range,"));
}

#[test]
fn a_patrol_that_plays_idle_is_found_on_an_instanced_map_and_shrunk_to_one_npc() {
    let world = "
size: 100m
archetypes:
  rat: { tree: { do: patrol, plays: idle } }
maps:
  cellar: { instanced: true, size: 60m, spawners: [{ archetype: rat, groups: 20 }] }";
    let text = assert_found_until_fixed(world, FindingKind::WrongAnimation, (", plays: idle", ""));
    assert!(
        text.contains("map: cellar") && text.matches("spawner:").count() == 1 && !text.contains("players"),
        "{text}"
    );
}

#[test]
fn players_bring_on_the_hour_the_noise_and_the_modifier_that_a_brain_waits_for() {
    for condition in ["world.hour == 22", "noise.heard", "cursed.active"] {
        let world = format!(
            "
size: 100m
facts: {{ hour: 12 }}
modifiers: {{ cursed: {{}} }}
archetypes:
  rat:
    alert: 10s
    tree: {{ selector: [{{ when: {condition}, do: patrol, plays: idle }}, {{ do: stand }}] }}
spawners: [{{ archetype: rat, groups: 6 }}]"
        );
        assert_found_until_fixed(&world, FindingKind::WrongAnimation, (", plays: idle", ""));
    }
}

#[test]
fn a_fault_that_only_building_brings_on_is_replayed_with_its_obstacles() {
    // On open ground `go_to` fails only when obstacles seal the rat in, or seal its goal off.
    let world = "
size: 40m
archetypes:
  rat:
    sight: none
    invulnerable: true
    tree:
      selector:
        - sequence: [{ do: go_to, to: [10, 10] }, { do: go_to, to: [30, 30] }, { do: go_to, to: [10, 30] }]
        - { do: stand, plays: chase, for: 20s }
spawners: [{ archetype: rat, groups: 4 }]";
    let text = assert_found_in_seeds(5..11, world, FindingKind::WrongAnimation, (", plays: chase", ""));
    assert!(text.contains("place: wall"), "{text}");
}

#[test]
fn players_bring_on_the_night_and_the_waves_that_a_spawner_waits_for() {
    for keys in ["ring: 30m..45m, per_player: 2, groups: 4, when: world.hour == 22", "waves: { groups: 2 }"] {
        let world = format!(
            "
size: 100m
view: 20m
facts: {{ hour: 12 }}
archetypes: {{ rat: {{ tree: {{ do: patrol, plays: idle }} }} }}
spawners: [{{ archetype: rat, {keys} }}]"
        );
        assert_found_until_fixed(&world, FindingKind::WrongAnimation, (", plays: idle", ""));
    }
}

#[test]
fn the_same_seeds_give_the_same_findings_whatever_else_is_played() {
    let world = compile(
        "
size: 100m
regions: { columns: 2, rows: 2 }
archetypes:
  jackal: { tree: { selector: [{ when: target.distance < 8m, do: flee }, { do: chase }, { do: patrol }] } }
spawners: [{ archetype: jackal, groups: 4, size: 2 }]",
    );
    let play = |seeds| {
        let playtest = Playtest::run(&world, seeds, || ()).unwrap();
        let flicker = playtest.findings().find(|it| it.kind == FindingKind::Flicker).unwrap();
        (flicker.count, flicker.sentence.clone(), (playtest.npc_hours() * 3600.0).round())
    };
    let (both, first, second) = (play(1..3), play(1..2), play(2..3));
    assert_eq!(both, play(1..3));
    assert_eq!((both.0, both.2), (first.0 + second.0, first.2 + second.2));
    assert!(first != second && [first.1, second.1].contains(&both.1));
}

#[test]
fn generated_worlds_compile_without_a_warning_and_have_every_feature() {
    let worlds: Vec<String> = (1..=40).map(|seed| generate_world(seed).unwrap()).collect();
    for text in &worlds {
        let world = compile(text);
        assert!(world.warnings.is_empty() && !world.rules.spawners.is_empty(), "{text}");
    }
    let features = "walls: pits: screens: doors: heights: route: pool: wedge std.companion phases: summon: raiders touch: members: overrides: solid: breach:";
    let fights = "cone: line: circle: charge: leap: linger: lead: aura: turn: weights: go_to take_route one_way heading: hearing: npc_hits:";
    let plans = "ring: per_player: min_groups: raid when: toward:";
    for feature in [features, fights, plans].iter().flat_map(|it| it.split(' ')) {
        assert!(worlds.iter().any(|text| text.contains(feature)), "no world has `{feature}`");
    }
    assert_eq!(worlds[0], generate_world(1).unwrap());
}

/// Each finding of a playtest, as a line that names the world.
fn findings_in(world: &World, seeds: Range<u64>) -> Vec<String> {
    let playtest = Playtest::run(world, seeds, || ()).unwrap();
    let line =
        |it: &Finding| format!("{}, seed {}, {}: {}", world.name, it.seed, it.kind.name(), it.sentence);
    playtest.findings().map(line).collect()
}

#[test]
fn a_playtest_finds_nothing_in_the_shipped_worlds() {
    let dirs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../worlds").read_dir().unwrap();
    let worlds = dirs.map(|dir| World::compile(&Files::read(&dir.unwrap().path()).unwrap()).unwrap());
    let findings: Vec<_> = worlds.flat_map(|world| findings_in(&world, 1..7)).collect();
    assert!(findings.is_empty(), "`throng playtest` writes a scenario for each of {findings:#?}");
}

#[test]
fn a_playtest_finds_nothing_in_sixty_generated_worlds() {
    let play = |seed| findings_in(&compile(&generate_world(seed).unwrap()), seed..seed + 1);
    let findings: Vec<_> = (1..=60).flat_map(play).collect();
    assert!(
        findings.is_empty(),
        "the example `playtest_generated` writes a scenario for each of {findings:#?}"
    );
}

/// The regions meet at [40, 40], and a group changes region 8 m past a border.
#[test]
fn solid_bodies_stay_apart_where_they_change_region() {
    let world = compile(
        "
size: 80m
regions: { columns: 2, rows: 2 }
border_margin: 8m
archetypes:
  slow: { solid: true, walk: 2m/s, run: 2m/s }
  fast: { solid: true, walk: 7m/s, run: 7m/s }",
    );
    let from_one_region =
        ["slow", "[36, 19], to: [39, 21]", "[10, 19], to: [14, 21]", "[48, 19], to: [50, 21]"];
    let from_two_regions =
        ["fast", "[30, 28], to: [34, 32]", "[20, 44], to: [24, 47]", "[48, 43], to: [50, 46]"];
    for [archetype, first, second, goal] in [from_one_region, from_two_regions] {
        for seed in 1..=50 {
            let scenario = format!(
                "
scenarios:
  - name: two crowds meet
    regions: world
    seed: {seed}
    npcs:
      slow: {{ archetype: {archetype}, area: {{ from: {first} }}, groups: 3 }}
      fast: {{ archetype: fast, area: {{ from: {second} }}, groups: 3 }}
    players: {{ ann: [78, 78] }}
    steps: [{{ at: 0s, march: [slow, fast], to: {{ from: {goal} }} }}]
    expect: [{{ never: 0s..12s, finding: through_body }}]"
            );
            assert!(passes(&world, &scenario), "{scenario}");
        }
    }
}
