//! Commands and crashes that meet an NPC just as it changes regions.

use prost::Message;
use throng_proto::log::{Record, record::Kind};

use crate::harness::*;

/// A mule that crosses the border every eight seconds.
const FERRY: &str = "routes: { ferry: { waypoints: [[480, 250], [520, 250]] } }
archetypes:
  mule: { walk: 5m/s, run: 6m/s, sight: none, leash: none, always_awake: true }
  ant: {}
spawners:
  - { archetype: mule, route: ferry, respawn: 1h }
";

fn region_of(play: &Play, npc: NpcId) -> Option<u32> {
    play.find(npc).map(|(region, ..)| region.0)
}

/// Returns in the tick in which it leaves region 0.
fn await_departure(play: &mut Play, npc: NpcId) {
    play.until("it is at home", |play| region_of(play, npc) == Some(0));
    play.until("it leaves", |play| region_of(play, npc) != Some(0));
}

#[track_caller]
fn assert_exists_once(play: &mut Play, npc: NpcId) {
    play.until("it runs again", |play| play.find(npc).is_some());
    assert_eq!(play.cluster.groups().filter(|(_, group, _)| group.id == npc).count(), 1);
    assert!(play.cluster.audit().is_clean(), "{:?}", play.cluster.audit());
}

#[test]
fn patroller_exists_once_whichever_region_restarts_at_whatever_step_of_its_handoff() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{FERRY}"));
    let mule = play.ids()[0];
    // Each of the two appends then takes two ticks, so the kills fall before, between and after them.
    play.cluster.store.delay_us = TICK_US;
    for (ticks, region) in (0..8).flat_map(|ticks| [(ticks, 0), (ticks, 1)]) {
        await_departure(&mut play, mule);
        (0..ticks).for_each(|_| play.tick());
        play.kill_the_owner_of(region, &format!("fresh-{ticks}-{region}"));
        play.seconds(2);
        assert_exists_once(&mut play, mule);
    }
}

#[test]
fn region_over_a_mebibyte_has_no_twin_and_no_loss_when_an_npc_leaves_and_its_node_dies() {
    let ants = "  - { archetype: ant, area: { from: [50, 50], to: [400, 450] }, groups: 2500, size: 5 }";
    let options = ClusterOptions { regions_rest: false, ..Default::default() };
    let mut play = Play::with(&format!("{TWO_REGIONS}{FERRY}{ants}"), options);
    assert!(play.cluster.logs.read(0).iter().map(|entry| entry.record.len()).sum::<usize>() > 1 << 20);
    let mule = play.ids()[0];
    play.cluster.store.delay_us = TICK_US / 2;
    for amid_checkpoint in [false, true] {
        await_departure(&mut play, mule);
        if amid_checkpoint {
            let owner = play.owner(0);
            play.cluster.stop_node(&owner);
            play.until("a checkpoint is half written", |play| {
                let last = Record::decode(play.cluster.logs.read(0).pop().unwrap().record).unwrap();
                last.kind() == Kind::Checkpoint && last.part == 1 && last.parts > 4
            });
        }
        play.kill_the_owner_of(0, &format!("fresh-{amid_checkpoint}"));
        assert_exists_once(&mut play, mule);
        assert_eq!(play.cluster.audit().npcs, 12_501);
    }
}

#[test]
fn hits_from_both_sides_of_a_border_in_one_tick_count_once_each() {
    let yaml = "archetypes: { ox: { wander: 0m } }\nspawners: [{ archetype: ox, area: [500, 250] }]";
    let options = ClusterOptions { gateways: 2, ..Default::default() };
    let mut play = Play::with(&format!("{TWO_REGIONS}{yaml}"), options);
    let (ox, east) = (play.ids()[0], play.open_game(1));
    play.request(
        east,
        PlayRequest {
            hello: Some(game::Hello { name: "east".to_owned(), nearby_m: 10.0 }),
            players: vec![game::Player {
                id: 2,
                position: Some(at(502.0, 250.0).extend(0.0).into()),
                ..Default::default()
            }],
            ..Default::default()
        },
    );
    play.place(1, at(498.0, 250.0));
    play.seconds(2);

    play.cluster.bus.repeat = 1.0;
    let command = play.hit(1, ox, 1, 10.0);
    let target = Some(Life { npc: ox.0, life: 1 });
    // Each game server has numbers of its own, so the two are alike in all but their source.
    let damage = vec![game::Damage { command, target, amount: 3.0, attacker: 2, ..Default::default() }];
    play.request(east, PlayRequest { damage, ..Default::default() });
    play.seconds(2);
    let in_the_east = play.game(east).responses.iter().flat_map(|response| &response.outcomes);
    assert_eq!(in_the_east.map(|it| it.result()).collect::<Vec<_>>(), [outcome::Result::Applied]);
    assert_eq!((play.outcome(command), play.npc(ox).health), (Some(outcome::Result::Applied), 87.0));
}

#[test]
fn hit_or_despawn_that_reaches_the_old_region_late_is_applied_once_by_the_new() {
    for is_despawn in [false, true] {
        let mut play = Play::new(&format!("{TWO_REGIONS}{FERRY}"));
        let mule = play.ids()[0];
        play.join(1, at(500.0, 200.0));
        play.cluster.bus.repeat = 1.0;
        play.cluster.store.delay_us = TICK_US;
        await_departure(&mut play, mule);
        assert_eq!(region_of(&play, mule), None, "the gateway still has it in the old region");
        if is_despawn {
            let (target, kind) =
                (Life { npc: mule.0, life: 1 }, game::command::Kind::Despawn(game::Despawn {}));
            let despawn =
                game::Command { command: 1, target: Some(target), kind: Some(kind), issued_tick: 0 };
            play.send(PlayRequest { commands: vec![despawn], ..Default::default() });
        } else {
            play.hit(0, mule, 1, 10.0);
        }
        assert_eq!(play.await_outcome(1).result(), outcome::Result::Applied);
        assert_eq!(region_of(&play, mule), Some(1));
        play.seconds(2);
        let health = if is_despawn { 0.0 } else { 90.0 };
        assert_eq!((play.npc(mule).life, play.npc(mule).health), (1, health));
        assert_eq!((play.heard(|it| &it.outcomes).len(), play.heard(|it| &it.deaths).len()), (1, 0));
    }
}
