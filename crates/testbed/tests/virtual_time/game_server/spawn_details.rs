//! Spawners' rosters, overrides and data: what game servers get, through pushes and takeovers.

use std::collections::BTreeMap;

use throng_spatial::Speed;

use super::harness::*;

const CAMP: &str = "size: [1000m, 500m]\nregions: { columns: 2, rows: 1 }
archetypes:
  post: { sight: 0m, wander: 0m, settings: { flee_below: 0%, stun_above: 100% } }
  knight: { extends: post, variables: { mood: 0 }, summons: 1, on: { engage: { summon: imp } } }
  archer: { extends: post, health: 60 }
  imp: { extends: post, health: 10 }
maps: { crypt: { instanced: true, size: 30m, spawners: [{ name: tomb, archetype: imp, area: [9, 9], data: { Level: 40 } }] } }
spawners:
  - { name: camp, members: [{ archetype: knight }, { archetype: archer }], area: [100, 100], spread: 4m, respawn: 3s,
      variables: { mood: 3 }, overrides: { health: 500, walk: 1m/s }, data: { Level: 12 } }";
const AROUND_CAMP: [[f32; 2]; 2] = [[50.0, 50.0], [150.0, 150.0]];

fn summary(npc: &game::Npc) -> String {
    format!("{} {} {} {:?}", npc.archetype, npc.full_health, npc.spawner, npc.data)
}

fn in_camp(archetype: &str, health: u32, level: u32) -> String {
    format!(r#"{archetype} {health} camp {{"Level": "{level}"}}"#)
}

fn read(test: &mut TestServers, npc: NpcId) -> game::Npc {
    test.apply(Some(Life { npc: npc.0, life: 0 }), Kind::ReadNpc(game::ReadNpc {})).npcs.remove(0)
}

/// Every copy of an NPC that has come in `nearby`, and every copy that has come in a relayed view.
fn streamed(test: &mut TestServers) -> [Vec<game::Npc>; 2] {
    [
        test.received(|response| &response.nearby).into_iter().flat_map(|nearby| nearby.npcs).collect(),
        test.received(|response| &response.views).into_iter().flat_map(|view| view.npcs).collect(),
    ]
}

#[track_caller]
fn assert_latest(test: &mut TestServers, expected: &[String]) {
    for npcs in streamed(test) {
        let latest: BTreeMap<_, _> = npcs.iter().map(|npc| (npc.id, summary(npc))).collect();
        assert_eq!(Vec::from_iter(latest.into_values()), expected);
    }
}

fn watched_camp() -> (TestServers, Vec<NpcId>) {
    let mut test = TestServers::new(CAMP);
    test.report(Player { relay: true, ..player(1, 103.0, 100.0) });
    test.seconds(1);
    let ids = test.ids();
    (test, ids)
}

fn push(test: &mut TestServers, yaml: &str) {
    test.cluster.push(world(yaml)).unwrap();
    test.seconds(1);
}

#[test]
fn every_read_and_view_gives_the_spawner_its_data_and_the_full_health() {
    let (mut test, ids) = watched_camp();
    test.hit(1, ids[0], 1, 100.0);
    test.seconds(2);
    let expected = [in_camp("knight", 500, 12), in_camp("archer", 500, 12), in_camp("imp", 10, 12)];
    assert_latest(&mut test, &expected);
    assert_eq!(Vec::from_iter(test.read_area(0, AROUND_CAMP).iter().map(summary)), expected);
    assert_eq!(Vec::from_iter(ids.iter().map(|&id| summary(&read(&mut test, id)))), expected);
    assert_eq!(read(&mut test, ids[0]).health, 0.8);

    let crypt = test.apply(None, Kind::CreateInstance("crypt".into())).space;
    let entombed = test.read_area(crypt, [[0.0, 0.0], [30.0, 30.0]]).remove(0);
    assert_eq!(summary(&entombed), r#"imp 10 tomb {"Level": "40"}"#);
    let spawn =
        game::Spawn { archetype: "archer".into(), position: point(300.0, 300.0), ..Default::default() };
    test.apply(None, Kind::Spawn(spawn));
    assert_eq!(summary(&test.read_area(0, [[290.0, 290.0], [310.0, 310.0]])[0]), "archer 60  {}");

    for npc in [NpcId(entombed.id), ids[2]] {
        test.hit(1, npc, 1, 10.0);
        test.seconds(1);
    }
    let deaths = test.received(|response| &response.deaths);
    let mut sources: Vec<_> = deaths.iter().map(|it| (&*it.spawner, &*it.data["Level"])).collect();
    sources.sort_unstable();
    sources.dedup();
    assert_eq!(sources, [("camp", "12"), ("tomb", "40")]);
}

#[test]
fn clients_and_welcomes_know_only_the_named_archetypes() {
    let mut test = TestServers::new(CAMP);
    let client = test.join_player(player(1, 130.0, 100.0));
    test.seconds(2);
    let names = ["post", "knight", "archer", "imp"];
    assert_eq!(test.session(client).welcome().unwrap().archetypes, names);
    let shown = test.ids()[..2]
        .to_vec()
        .into_iter()
        .map(|id| test.entity_in_view(client, id).unwrap().vitals().archetype);
    assert_eq!(Vec::from_iter(shown), [1, 2]);
    let game = test.game;
    let welcome = test.game(game).responses.iter().find_map(|response| response.welcome.clone()).unwrap();
    assert_eq!(Vec::from_iter(welcome.archetypes.iter().map(|it| &*it.name)), names);
}

#[test]
fn no_npc_comes_without_its_spawner_on_a_bad_bus_though_a_client_already_sees_it() {
    let mut test = TestServers::new(
        &CAMP.replace("area: [100, 100],", "area: { from: [20, 20], to: [980, 200] }, groups: 60,"),
    );
    test.join_player(Player { velocity: point(20.0, 0.0), ..player(2, 100.0, 100.0) });
    test.report(Player { relay: true, velocity: point(20.0, 0.0), ..player(1, 20.0, 100.0) });
    test.cluster.bus = BAD_BUS;
    test.seconds(40);
    let npcs = streamed(&mut test).concat();
    assert!(npcs.len() > 100, "{}", npcs.len());
    npcs.iter().for_each(|npc| assert_eq!(summary(npc), in_camp(&npc.archetype, 500, 12)));
}

#[test]
fn pushed_details_reach_living_npcs_and_hold_through_a_takeover_and_a_respawn() {
    let (mut test, ids) = watched_camp();
    test.hit(0, ids[1], 1, 100.0);
    test.seconds(1);
    push(&mut test, &CAMP.replace("Level: 12", "Level: 13"));
    assert_latest(&mut test, &[in_camp("knight", 500, 13), in_camp("archer", 500, 13)]);
    push(
        &mut test,
        &CAMP.replace("health: 500, walk: 1m/s", "health: 1000, walk: 3m/s").replace("mood: 3", "mood: 4"),
    );
    let expected = [in_camp("knight", 1000, 12), in_camp("archer", 1000, 12)];
    assert_latest(&mut test, &expected);
    test.crash_owner_of(0);
    let mood = |test: &mut TestServers| read(test, ids[0]).details.unwrap().variables[0].value;
    assert_eq!(mood(&mut test), Some(game::fact::Value::Number(3.0)));
    assert_eq!(test.npc(ids[1]).health, 800.0);
    test.hit(0, ids[0], 1, 1000.0);
    test.seconds(5);
    assert_eq!(mood(&mut test), Some(game::fact::Value::Number(4.0)));
    let knight = test.npc(ids[0]);
    let walk = knight.archetype(&test.cluster.world.rules).walk;
    assert_eq!((knight.life, knight.health, walk), (2, 1000.0, Speed::from_metres_per_second(3.0)));
    assert_latest(&mut test, &expected);
}

#[test]
fn overrides_apply_only_while_the_npc_has_one_of_its_spawners_archetypes() {
    let (mut test, ids) = watched_camp();
    for (archetype, health) in [("imp", 10), ("knight", 500), ("post", 100)] {
        test.apply(first_life(ids[1]), Kind::ChangeArchetype(archetype.into()));
        test.seconds(1);
        assert_latest(&mut test, &[in_camp("knight", 500, 12), in_camp(archetype, health, 12)]);
    }
    test.hit(0, ids[1], 1, 100.0);
    test.seconds(5);
    assert_latest(&mut test, &[in_camp("knight", 500, 12), in_camp("archer", 500, 12)]);
}

#[test]
fn pushed_roster_takes_effect_at_respawn_or_at_once_if_the_old_archetype_is_gone() {
    let (mut test, ids) = watched_camp();
    let with_imp = CAMP.replace("{ archetype: archer }", "{ archetype: imp }");
    push(&mut test, &with_imp);
    assert_eq!(summary(&read(&mut test, ids[1])), in_camp("archer", 500, 12));
    test.hit(0, ids[1], 1, 500.0);
    test.seconds(5);
    assert_eq!(summary(&read(&mut test, ids[1])), in_camp("imp", 500, 12));
    push(&mut test, &CAMP.replace("imp", "sprite"));
    assert_eq!(summary(&read(&mut test, ids[1])), in_camp("archer", 500, 12));
}

#[test]
fn removed_group_keeps_its_name_data_and_health_through_its_last_fight_and_a_takeover() {
    let (mut test, ids) = watched_camp();
    test.hit(1, ids[0], 1, 100.0);
    test.seconds(2);
    test.cluster.push(world(CAMP.split_once("\nspawners:").unwrap().0)).unwrap();
    test.crash_owner_of(0);
    let knight = read(&mut test, ids[0]);
    assert_eq!((summary(&knight), knight.health), (in_camp("knight", 500, 12), 0.8));
    test.hit(1, ids[1], 1, 500.0);
    test.seconds(2);
    test.crash_owner_of(0);
    assert_eq!(summary(&read(&mut test, ids[0])), in_camp("knight", 500, 12));
    test.hit(1, ids[0], 1, 400.0);
    test.seconds(2);
    let deaths = test.received(|response| &response.deaths);
    let deaths: BTreeMap<_, _> =
        deaths.iter().map(|it| (&*it.archetype, (&*it.spawner, &*it.data["Level"]))).collect();
    assert_eq!(deaths, [("archer", ("camp", "12")), ("knight", ("camp", "12"))].into());
}
