//! Spawners that follow play, across regions, maps and instances, and through takeovers and pushes.

use game::command::Kind;
use game::refusal::Reason;
use throng_region_node::{MigratedLog, audit, plan_migration};

use crate::harness::*;
use crate::scenarios::run_in;

const RING: &str = "ring: 60m..80m, remove_beyond: 100m, per_player: 6, groups: 15, respawn: 1s";
const RAID: &str = "area: { from: [1400, 100], to: [1600, 300] }, groups: 30, waves: { groups: 10 }";

/// Four regions of 500 m in a row, of which the first is the director.
fn with(spawner: &str) -> String {
    format!(
        "size: [2000m, 400m]\nregions: {{ columns: 4, rows: 1 }}\nborder_margin: 8m\nview: 50m\nareas: {{ base: {{ from: [1480, 180], to: [1520, 220] }} }}\nfacts: {{ night: false }}
archetypes: {{ zombie: {{ sight: 0m, wander: 0m, corpse: 1s }} }}
spawners: [{{ name: horde, archetype: zombie, {spawner} }}]\n"
    )
}

/// The position of each living NPC in memory, with its region.
fn living(test: &TestGame) -> Vec<(RegionId, Vec2)> {
    let npcs =
        test.cluster.groups().flat_map(|(region, _, members)| members.iter().map(move |npc| (region, npc)));
    npcs.filter(|(_, npc)| npc.is_alive())
        .map(|(region, npc)| (region, npc.motion.ground(test.cluster.now())))
        .collect()
}

fn count_near(test: &TestGame, player: u64) -> usize {
    living(test)
        .iter()
        .filter(|(_, at)| at.distance(test.scripted_players[&player].position) <= 100.0)
        .count()
}

/// Runs until the logs and the regions agree on `count` living NPCs, and checks that the number then stays.
#[track_caller]
fn settles_at(test: &mut TestGame, count: usize) {
    let stored = |test: &TestGame| {
        let audit = test.cluster.audit();
        assert!(audit.is_clean(), "{audit:?}");
        (audit.npcs - audit.dead) as usize
    };
    assert!(
        test.until("the count is right", |test| living(test).len() == count && stored(test) == count) < 200
    );
    test.seconds(5);
    assert_eq!(stored(test), count);
}

fn states(test: &TestGame) -> Vec<RegionState> {
    test.cluster.status().regions.iter().map(|region| region.state()).collect()
}

fn set_night(test: &mut TestGame, is_night: bool) {
    let fact = game::Fact { name: "night".to_owned(), value: Some(game::fact::Value::Flag(is_night)) };
    test.apply(Kind::WriteWorldFacts(game::Facts { facts: vec![fact] }));
}

fn wave(space: u32, groups: u32) -> Kind {
    Kind::Wave(game::Wave { spawner: "horde".to_owned(), space, groups, player: 0 })
}

#[test]
fn a_player_on_a_border_is_served_once_and_a_neighbour_never_sees_it() {
    let mut test = TestGame::new(&with(RING));
    let clients = [(1, 1000.0), (2, 1040.0)].map(|(player, x)| test.join(player, at(x, 200.0)));
    for _ in 0..100 {
        test.tick();
        assert!(living(&test).len() <= 12 && clients.iter().all(|&client| test.npcs_in_view(client) == 0));
    }
    settles_at(&mut test, 12);
    assert!([1, 2].iter().all(|&id| living(&test).iter().any(|&(region, _)| region == RegionId(id))));
}

#[test]
fn a_ring_follows_its_player_into_dormant_regions_and_wakes_no_others() {
    let mut test = TestGame::new(&with(&format!("{RING}, when: world.night")));
    test.place(1, at(1250.0, 200.0));
    test.seconds(65);
    use RegionState::{Awake, Dormant};
    assert_eq!(states(&test), [Dormant, Dormant, Awake, Dormant]);
    set_night(&mut test, true);
    settles_at(&mut test, 6);
    assert_eq!(states(&test), [Awake, Dormant, Awake, Dormant]);

    test.walk(1, at(10.0, 0.0));
    test.seconds(50);
    test.walk(1, Vec2::ZERO);
    test.until("it has six again", |test| count_near(test, 1) == 6);
    settles_at(&mut test, 6);

    test.scripted_players.clear();
    settles_at(&mut test, 0);
    test.until("all are dormant", |test| states(test) == [Dormant; 4]);
}

#[test]
fn a_takeover_neither_adds_to_a_players_groups_nor_takes_them() {
    let mut test = TestGame::new(&with(RING));
    test.place(1, at(1250.0, 200.0));
    settles_at(&mut test, 6);
    for (region, fresh) in [(0, "fresh-1"), (2, "fresh-2")] {
        test.kill_the_owner_of(region, fresh);
        test.seconds(12);
        let lives = test.cluster.groups().flat_map(|(_, _, members)| members).map(|npc| npc.life);
        assert_eq!((lives.sum::<u32>(), living(&test).len()), (6, 6));
    }
    test.place(2, at(1750.0, 200.0));
    settles_at(&mut test, 12);
}

#[test]
fn each_map_and_each_instance_serves_its_own_players() {
    let map = |name: &str, keys: &str| {
        format!(
            "{name}: {{ size: 400m, {keys}, spawners: [{{ name: of_{name}, archetype: zombie, {RING} }}] }}"
        )
    };
    let maps = [map("cave", "regions: { columns: 2, rows: 2 }"), map("crypt", "instanced: true")].join(", ");
    let mut test = TestGame::new(&format!("{}maps: {{ {maps} }}", with(RING)));
    let crypt = test.apply(Kind::CreateInstance("crypt".to_owned())).space;
    for (space, regions) in [(0, 0..4), (1, 4..8), (crypt, crypt..crypt + 1), (0, 0..4)] {
        test.place_in(space, 1, at(300.0, 300.0));
        test.until("only this space has NPCs", |test| {
            living(test).len() == 6 && living(test).iter().all(|(region, _)| regions.contains(&region.0))
        });
        settles_at(&mut test, 6);
    }
}

#[test]
fn a_wave_is_sent_once_though_its_director_is_dormant_crashes_and_is_asked_again() {
    let mut test = TestGame::with(&with(RAID), ClusterOptions { gateways: 2, ..Default::default() });
    test.seconds(65);
    let command = game::Command {
        command: 77,
        issued_tick: test.cluster.now().0,
        kind: Some(wave(0, 0)),
        target: None,
    };
    let request = || PlayRequest { commands: vec![command.clone()], ..Default::default() };
    test.send(request());
    assert_eq!(test.await_outcome(77).groups, 10);
    test.kill_the_owner_of(0, "fresh");
    // The other gateway has no outcome to repeat, and must ask the new director.
    let (first, second) = (test.game, test.open_game(1));
    test.close_game(first);
    test.game = second;
    test.send_hello();
    test.send(request());
    assert_eq!(test.await_outcome(77).groups, 10);
    settles_at(&mut test, 10);
    assert!(living(&test).iter().all(|&(_, at)| (1399.0..1601.0).contains(&at.x)));
    assert_eq!(test.apply(wave(0, 25)).groups, 20);
}

#[test]
fn a_bad_wave_gets_a_refusal_or_an_error() {
    let mut test = TestGame::new(&with(&format!("{RAID}, when: world.night")));
    let unknown = Kind::Wave(game::Wave { spawner: "hoard".to_owned(), ..Default::default() });
    for (kind, reason) in [(wave(0, 0), Reason::SpawnerInactive), (unknown, Reason::UnknownSpawner)] {
        let command = test.issue(kind);
        assert_eq!(test.await_outcome(command).refusal.unwrap().reason(), reason);
    }
    for kind in [wave(9, 1), wave(0, 65_536), Kind::Wave(game::Wave::default())] {
        test.issue(kind);
    }
    test.until("each gets an error", |test| test.received(|response| &response.errors).len() == 3);
}

#[test]
fn pushes_turn_a_spawner_into_a_ring_and_back_and_change_its_cap() {
    const FIXED: &str = "groups: 15, respawn: 1s";
    let mut test = TestGame::with(&with(FIXED), ClusterOptions { regions_rest: false, ..Default::default() });
    test.place(1, at(1250.0, 200.0));
    settles_at(&mut test, 15);
    let smaller = RING.replace("groups: 15", "groups: 4");
    for (keys, count) in [(RING, 6), (&smaller, 4), (RING, 6), (FIXED, 15)] {
        test.cluster.push(world(&with(keys))).unwrap();
        settles_at(&mut test, count);
        assert!(keys == FIXED || count_near(&test, 1) == count, "{keys}");
    }
    assert!(living(&test).iter().all(|(_, at)| at.length() > 2.0), "none is left where spare groups wait");
}

#[test]
fn a_player_who_arrives_by_day_is_never_shown_what_a_dormant_region_had_by_night() {
    let mut test = TestGame::new(&with("area: [1750, 200], groups: 3, when: world.night"));
    set_night(&mut test, true);
    let client = test.join(1, at(1740.0, 200.0));
    test.until("it sees them", |test| test.npcs_in_view(client) == 3);
    test.place(1, at(250.0, 200.0));
    test.until("their region is dormant", |test| states(test)[3] == RegionState::Dormant);
    set_night(&mut test, false);
    test.seconds(3);
    assert_eq!(states(&test)[3], RegionState::Dormant);
    test.place(1, at(1740.0, 200.0));
    for _ in 0..50 {
        test.tick();
        assert_eq!(test.npcs_in_view(client), 0);
    }
    settles_at(&mut test, 0);
}

#[test]
fn scenarios_of_every_kind_of_plan_pass_in_all_three_modes() {
    let night = "{ at: 3s, set: world, values: { night: true } }";
    for (spawner, steps, expect) in [
        (
            format!("{RING}, when: world.night"),
            format!("{night}, {{ at: 10s, teleport: ann, to: [1000, 200] }}"),
            "{ never: 0s..3s, npc: horde, alive: true }, { throughout: 7s..10s, npc: horde, alive: true, share: 40% },
             { throughout: 18s..20s, npc: horde, alive: true, share: 40% }, { never: 0s..20s, finding: in_sight },
             { at: 20s, npc: horde, alive: true, distance: { to: ann, is: 59m..81m }, share: 40% }",
        ),
        (
            format!("{RAID}, when: world.night"),
            format!("{{ at: 1s, wave: horde }}, {night}, {{ at: 4s, wave: horde, groups: 15 }}"),
            "{ at: 3s, npc: horde.1, events: { refused a command: 1 } }, { throughout: 7s..9s, npc: horde, alive: true, share: 50% }",
        ),
        (
            format!("{RING}, toward: player"),
            "{ at: 5s, walk: ann, to: [1530, 200] }".to_owned(),
            "{ by: 35s, npc: horde, alive: true, distance: { to: ann, is: below 8m }, share: 40% }",
        ),
        (
            format!("{RAID}, toward: base"),
            "{ at: 0s, wave: horde, groups: 30 }".to_owned(),
            "{ by: 45s, npc: horde, inside: base, share: at least 90% }",
        ),
        (
            "area: [1500, 220], groups: 4, min_groups: 1, per_player: 2".to_owned(),
            "{ at: 3s, remove: ann }".to_owned(),
            "{ at: 3s, npc: horde, alive: true, share: 75% }, { at: 9s, npc: horde, alive: true, share: 25% }",
        ),
    ] {
        let keys = format!("npcs: {{ horde: {{ spawner: horde }} }}, players: {{ ann: [1500, 200] }}, steps: [{steps}], expect: [{expect}]");
        run_in(&with(&spawner), &keys).unwrap_or_else(|report| panic!("{spawner}: {report}"));
    }
}

#[test]
fn a_migration_keeps_the_active_groups_and_gives_the_spare_ones_to_the_new_director() {
    let mut test = TestGame::new(&with(RING));
    test.place(1, at(1250.0, 200.0));
    settles_at(&mut test, 6);
    let new = with(RING).replace("columns: 4, rows: 1", "columns: 8, rows: 2") + "tick_rate: 20Hz";
    let Cluster { world: old, logs, .. } = &test.cluster;
    let state = test.cluster.coordinator_state();
    let now_unix_us = state.origin_unix_us + test.cluster.now_us();
    let plan = plan_migration(old, world(&new), state, &logs.read_all(), now_unix_us).unwrap();
    for MigratedLog { region, mut after, records } in plan.logs {
        records
            .into_iter()
            .for_each(|record| after = test.cluster.logs.append(region.0, after, record).unwrap());
    }
    let audit_of = |entries: &[_]| audit(&plan.update.world, &plan.state, entries);
    let (all, director) = (audit_of(&test.cluster.logs.read_all()), audit_of(&test.cluster.logs.read(0)));
    assert!(all.is_clean() && (all.npcs, all.dead) == (15, 9), "{all:?}");
    assert_eq!((director.npcs, director.dead), (9, 9));
}

#[test]
fn a_director_that_a_wave_wakes_knows_the_facts_at_once() {
    let mut test = TestGame::new(&with(&format!("{RAID}, when: world.night")));
    set_night(&mut test, true);
    test.until("it is dormant", |test| states(test)[0] == RegionState::Dormant);
    let first = test.issue(wave(0, 1));
    // The second command finds the region loaded, and before its first tick.
    test.run_for(20_000);
    let second = test.issue(wave(0, 1));
    assert_eq!([first, second].map(|command| test.await_outcome(command).groups), [1, 1]);
}

#[test]
fn a_new_instance_never_has_what_the_facts_rule_out() {
    let crypt = "{ size: 50m, instanced: true, spawners: [{ archetype: zombie, when: not world.night }] }";
    let mut test = TestGame::new(&format!("{}maps: {{ crypt: {crypt} }}", with(RAID)));
    set_night(&mut test, true);
    let space = test.apply(Kind::CreateInstance("crypt".to_owned())).space;
    test.place_in(space, 1, at(25.0, 25.0));
    settles_at(&mut test, 0);
    set_night(&mut test, false);
    settles_at(&mut test, 1);
}

#[test]
fn a_tamed_group_that_dies_on_another_map_goes_back_to_its_director() {
    let keys = "area: [1500, 200], groups: 1, waves: {}, overrides: { variables: { owner: nobody } }";
    let mut test = TestGame::new(&format!("{}maps: {{ cave: {{ size: 100m }} }}", with(keys)));
    test.place(1, at(1500.0, 210.0));
    test.apply(wave(0, 1));
    settles_at(&mut test, 1);
    let (npc, fact) =
        (test.ids()[0], game::Fact { name: "owner".to_owned(), value: Some(game::fact::Value::Player(1)) });
    let (target, kind) =
        (Some(Life { npc: npc.0, life: 1 }), Some(Kind::WriteFacts(game::Facts { facts: vec![fact] })));
    test.send(PlayRequest {
        commands: vec![game::Command { command: 99, target, kind, issued_tick: 0 }],
        ..Default::default()
    });
    test.await_outcome(99);
    test.place_in(1, 1, at(50.0, 50.0));
    test.until("it has followed", |test| living(test).iter().any(|&(region, _)| region == RegionId(4)));
    test.hit(0, npc, 1, 1000.0);
    settles_at(&mut test, 0);
    assert_eq!(test.apply(wave(0, 1)).groups, 1);
}
