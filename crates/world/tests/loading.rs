//! What valid world files compile to.

use throng_sim::{Placement, TickRange};
use throng_spatial::{NpcId, Rect, Speed, Vec2};
use throng_world::{Files, World, WorldError};

use crate::harness::{compile, summary};

#[test]
fn what_is_left_out_takes_its_default() {
    let written_out = "
version: 1
name: world
seed: 0
size: [1000, 1000]
regions: { columns: 2, rows: 2 }
tick_rate: 10Hz
send_rate: 10Hz
view: 150m
reach: 200m
border_margin: 32m
archetypes:
  wolf:
    { health: 100, walk: 2m/s, run: 4m/s, sight: 30m, leash: 60m, wander: 15m, alert: 5s, corpse: 30s,
      attack: { range: 2m, every: 1.5s, damage: 10 }, always_awake: false, minion: false, machine: stock,
      settings: { idle_time: 2s..5s, flee_below: 30%, stun_above: 35%, stun_time: 1s, rally_time: 1s } }
spawners: [{ archetype: wolf, groups: 1, size: 1, spread: 30m, respawn: 30s }]";
    let bare = compile("size: 1km\narchetypes:\n  wolf:\nspawners: [archetype: wolf]").unwrap();
    assert_eq!(summary(&bare), summary(&compile(written_out).unwrap()));
    assert_eq!(compile("size: [1km, 80m]").unwrap().border_margin_m, 20.0);
}

#[test]
fn units_become_ticks_metres_and_speeds() {
    let yaml = "
size: [2km, 500]
tick_rate: 60Hz
send_rate: 30Hz
archetypes: { wolf: { walk: 1.25m/s, run: 36km/h, alert: 200ms, corpse: 5min, attack: { range: 150cm } } }
spawners: [{ archetype: wolf, area: { from: [90, 10], to: [10, 0.4km] }, respawn: 1.5s..1h }]";
    let World { rules, send_every, regions, .. } = compile(yaml).unwrap();
    let (wolf, spawner) = (&rules.archetypes[0], &rules.spawners[0]);
    assert_eq!((rules.bounds().max, regions.shapes().len(), send_every), (Vec2::new(2000.0, 500.0), 4, 2));
    assert_eq!((wolf.walk, wolf.run, wolf.abilities[0].range_m), (Speed(125), Speed(1000), 1.5));
    assert_eq!((wolf.alert_ticks, wolf.corpse_ticks), (12, 18_000));
    assert_eq!(spawner.respawn, Some(TickRange { min: 90, max: 216_000 }));
    let wood = Rect::new(Vec2::splat(10.0), Vec2::new(90.0, 400.0));
    assert!(matches!(spawner.placement, Placement::Area(area) if area == wood.into()));
}

#[test]
fn the_stock_states_play_under_their_own_names_except_the_answers_to_noises() {
    let world = compile("size: 1km\narchetypes: { wolf: {} }").unwrap();
    let states = world.rules.archetypes[0].machine.states();
    let names = "idle patrol chase attack retaliate rallying fleeing stunned returning dead";
    assert_eq!(world.action_names.join(" "), names);
    for state in states {
        let expected = match &*state.name {
            "investigating" => "patrol",
            "startled" => "fleeing",
            name => name,
        };
        assert_eq!(world.action_names[usize::from(state.animation)], expected);
    }
}

#[test]
fn routes_become_closed_loops() {
    let yaml = "size: 1km\nroutes:
  shuttle: { shape: there_and_back, waypoints: [[1, 0], [2, 0], [3, 0], [4, 0]] }
  closed: { waypoints: [[1, 0], [2, 0], [3, 0], [1, 0]] }";
    let rules = compile(yaml).unwrap().rules;
    let eastings =
        |route: usize| rules.routes[route].waypoints.iter().map(|point| point.x as u8).collect::<Vec<_>>();
    assert_eq!((eastings(0), eastings(1)), (vec![1, 2, 3, 4, 3, 2], vec![1, 2, 3]));
}

#[test]
fn anchors_and_merges_share_keys() {
    let yaml = "size: 1km\narchetypes:
  wolf: &wolf { health: 80, sight: 9m }
  alpha: { <<: *wolf, health: 200 }";
    let rules = compile(yaml).unwrap().rules;
    assert_eq!((rules.archetypes[1].health, rules.archetypes[1].sight_m), (200.0, 9.0));
}

#[test]
fn a_spawners_ids_survive_edits_to_the_others() {
    let ids = |spawners: &str| {
        let yaml = format!(
            "size: 1km\nareas: {{ wood: [5, 5] }}\narchetypes: {{ boar, wolf }}\nspawners: [{spawners}]"
        );
        let rules = compile(&yaml).unwrap().rules;
        rules.spawners.iter().map(|spawner| (spawner.name.clone(), spawner.first_id)).collect::<Vec<_>>()
    };
    let wolves = "{ archetype: wolf, area: wood }";
    let edited = ids(&format!("{{ archetype: boar, area: [7, 9], groups: 9 }}, {wolves}, {wolves}"));
    assert_eq!(ids(wolves), [edited[1].clone()]);
    assert_eq!([&edited[0].0, &edited[1].0, &edited[2].0], ["boar@7,9", "wolf@wood", "wolf@wood#2"]);
}

/// Stored logs and game servers hold these ids, so no release may change them.
#[test]
fn a_spawners_name_gives_the_same_ids_in_every_release() {
    for (name, id) in [
        ("a", 0xc3fb204000000),
        ("foobar", 0x7d7f8e000000),
        ("Wolf@north_wood#2", 0x8f9b3a4000000),
        ("Forêt 狼", 0x8467507000000),
    ] {
        let yaml =
            format!("size: 1km\narchetypes: {{ wolf }}\nspawners: [{{ archetype: wolf, name: '{name}' }}]");
        assert_eq!(compile(&yaml).unwrap().rules.spawners[0].first_id, NpcId(id), "{name}");
    }
}

#[test]
fn files_are_the_same_from_a_directory_a_file_or_the_network() {
    let dir = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../worlds/demo");
    let files = Files::read(&dir).unwrap();
    let sent = Files::from_contents(files.contents().map(|(path, bytes)| (path.to_owned(), bytes.to_vec())));
    assert!(
        [Files::read(&dir.join("world.yaml")).unwrap(), sent, Files::demo()]
            .iter()
            .all(|same| *same == files)
    );
    assert_eq!(World::compile(&files).unwrap().regions.shapes().len(), 16);
}

const _: fn(WorldError) -> Box<dyn std::error::Error + Send + Sync> = |error| error.into();
