//! Commands and crashes that happen just as an NPC is handed off.

use prost::Message;
use throng_proto::log::{Record, record::Kind};

use crate::harness::*;

/// A mule that crosses the border every eight seconds.
const SHUTTLE: &str = "routes: { ferry: { waypoints: [[480, 250], [520, 250]] } }
archetypes:
  mule: { walk: 5m/s, run: 6m/s, sight: none, leash: none, always_awake: true }
  ant: {}
spawners:
  - { archetype: mule, route: ferry, respawn: 1h }
";

fn region_of(test: &TestGame, npc: NpcId) -> Option<u32> {
    test.find(npc).map(|(region, ..)| region.0)
}

/// Runs until the tick in which the NPC leaves region 0.
fn await_departure(test: &mut TestGame, npc: NpcId) {
    test.until("it is at home", |test| region_of(test, npc) == Some(0));
    test.until("it leaves", |test| region_of(test, npc) != Some(0));
}

#[track_caller]
fn assert_exists_once(test: &mut TestGame, npc: NpcId) {
    test.until("it runs again", |test| test.find(npc).is_some());
    assert_eq!(test.cluster.groups().filter(|(_, group, _)| group.id == npc).count(), 1);
    assert!(test.cluster.audit().is_clean(), "{:?}", test.cluster.audit());
}

#[test]
fn patroller_exists_once_whichever_region_restarts_at_whatever_step_of_its_handoff() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{SHUTTLE}"));
    let mule = test.ids()[0];
    // Each of a handoff's two appends now takes two ticks, so the kills land before, between and after them.
    test.cluster.store.delay_us = TICK_US;
    for (ticks, region) in (0..8).flat_map(|ticks| [(ticks, 0), (ticks, 1)]) {
        await_departure(&mut test, mule);
        (0..ticks).for_each(|_| test.tick());
        test.kill_the_owner_of(region, &format!("fresh-{ticks}-{region}"));
        test.seconds(2);
        assert_exists_once(&mut test, mule);
    }
}

#[test]
fn region_over_a_mebibyte_has_no_duplicate_and_no_loss_when_an_npc_leaves_and_its_node_dies() {
    let ants = "  - { archetype: ant, area: { from: [50, 50], to: [400, 450] }, groups: 2500, size: 5 }";
    let options = ClusterOptions { regions_rest: false, ..Default::default() };
    let mut test = TestGame::with(&format!("{TWO_REGIONS}{SHUTTLE}{ants}"), options);
    assert!(test.cluster.logs.read(0).iter().map(|entry| entry.record.len()).sum::<usize>() > 1 << 20);
    let mule = test.ids()[0];
    test.cluster.store.delay_us = TICK_US / 2;
    for amid_checkpoint in [false, true] {
        await_departure(&mut test, mule);
        if amid_checkpoint {
            let owner = test.owner(0);
            test.cluster.stop_node(&owner);
            test.until("a checkpoint is half written", |test| {
                let last = Record::decode(test.cluster.logs.read(0).pop().unwrap().record).unwrap();
                last.kind() == Kind::Checkpoint && last.part == 1 && last.parts > 4
            });
        }
        test.kill_the_owner_of(0, &format!("fresh-{amid_checkpoint}"));
        assert_exists_once(&mut test, mule);
        assert_eq!(test.cluster.audit().npcs, 12_501);
    }
}

#[test]
fn hits_from_both_sides_of_a_border_in_one_tick_count_once_each() {
    let yaml = "archetypes: { ox: { wander: 0m } }\nspawners: [{ archetype: ox, area: [500, 250] }]";
    let options = ClusterOptions { gateways: 2, ..Default::default() };
    let mut test = TestGame::with(&format!("{TWO_REGIONS}{yaml}"), options);
    let (ox, east) = (test.ids()[0], test.open_game(1));
    test.request(
        east,
        PlayRequest {
            hello: Some(game::Hello { name: "east".to_owned(), nearby_m: 10.0, ..Default::default() }),
            players: vec![game::Player {
                id: 2,
                position: Some(at(502.0, 250.0).extend(0.0).into()),
                ..Default::default()
            }],
            ..Default::default()
        },
    );
    test.place(1, at(498.0, 250.0));
    test.seconds(2);

    test.cluster.bus.repeat = 1.0;
    let command = test.hit(1, ox, 1, 10.0);
    let target = Some(Life { npc: ox.0, life: 1 });
    // Each game server numbers its own commands, so the two hits share a number and differ in their source.
    let damage = vec![game::Damage { command, target, amount: 3.0, attacker: 2, ..Default::default() }];
    test.request(east, PlayRequest { damage, ..Default::default() });
    test.seconds(2);
    let in_the_east = test.game(east).responses.iter().flat_map(|response| &response.outcomes);
    assert_eq!(in_the_east.map(|it| it.result()).collect::<Vec<_>>(), [outcome::Result::Applied]);
    assert_eq!((test.outcome(command), test.npc(ox).health), (Some(outcome::Result::Applied), 87.0));
}

#[test]
fn hit_or_despawn_that_reaches_the_old_region_late_is_applied_once_by_the_new() {
    for is_despawn in [false, true] {
        let mut test = TestGame::new(&format!("{TWO_REGIONS}{SHUTTLE}"));
        let mule = test.ids()[0];
        test.join(1, at(500.0, 200.0));
        test.cluster.bus.repeat = 1.0;
        test.cluster.store.delay_us = TICK_US;
        await_departure(&mut test, mule);
        assert_eq!(region_of(&test, mule), None, "the gateway still has it in the old region");
        if is_despawn {
            let (target, kind) =
                (Life { npc: mule.0, life: 1 }, game::command::Kind::Despawn(game::Despawn {}));
            let despawn =
                game::Command { command: 1, target: Some(target), kind: Some(kind), issued_tick: 0 };
            test.send(PlayRequest { commands: vec![despawn], ..Default::default() });
        } else {
            test.hit(0, mule, 1, 10.0);
        }
        assert_eq!(test.await_outcome(1).result(), outcome::Result::Applied);
        assert_eq!(region_of(&test, mule), Some(1));
        test.seconds(2);
        let health = if is_despawn { 0.0 } else { 90.0 };
        assert_eq!((test.npc(mule).life, test.npc(mule).health), (1, health));
        assert_eq!((test.received(|it| &it.outcomes).len(), test.received(|it| &it.deaths).len()), (1, 0));
    }
}
