//! An instance is made once, lives as any region does, and leaves nothing behind but a tombstone.

use std::collections::BTreeSet;

use game::command::Kind::{self, DestroyInstance};
use game::refusal::Reason;

use crate::harness::*;

const CRYPTS: &str = "size: 100m
regions: { columns: 2, rows: 1 }
archetypes: { statue: { sight: 0m, wander: 0m, walk: 0m/s, run: 0m/s, corpse: 1h } }
maps:
  crypt:
    instanced: true
    size: 30m
    walls: [{ from: [20, 0], to: [21, 30] }]
    doors: { gate: { from: [20, 14], to: [21, 16] } }
    spawners: [{ archetype: statue, groups: 3, area: { from: [2, 2], to: [18, 28] }, respawn: never }]";

const FIRST: u32 = 65_536;

fn crypt() -> Kind {
    Kind::CreateInstance("crypt".to_owned())
}

fn npcs_of(play: &Play, space: u32) -> Vec<Npc> {
    play.cluster.groups_in(|region| region.0 == space).flat_map(|(_, _, members)| members.to_vec()).collect()
}

fn instances(play: &Play) -> Vec<u32> {
    let spaces = play.cluster.status().regions.into_iter().map(|region| region.shape.unwrap().space);
    spaces.filter(|&space| space >= FIRST).collect()
}

const CHECKSUM_BYTES: usize = 5;

/// Returns how many ticks that took.
fn until_only_a_tombstone_is_left(play: &mut Play, space: u32) -> u32 {
    let ticks = play.until("it is forgotten", |play| play.region(space).is_none());
    let log = play.cluster.logs.read(space);
    assert!(log.len() == 1 && log[0].record.len() < 16 + CHECKSUM_BYTES, "{log:?}");
    assert!(play.cluster.coordinator_state().regions.iter().all(|region| region.region != space));
    play.until("nobody listens for it", |play| !play.cluster.subscriptions().contains(&RegionId(space)));
    ticks
}

/// An instance with a player in it, and the death of one of its NPCs stored and not acknowledged.
fn with_a_death(play: &mut Play) -> (u32, Life) {
    let space = play.apply(crypt()).space;
    play.place_in(space, 1, at(10.0, 15.0));
    play.seconds(1);
    let victim = npcs_of(play, space)[0].id;
    let blow = play.hit(1, victim, 1, 1e6);
    play.await_outcome(blow);
    (space, Life { npc: victim.0, life: 1 })
}

#[test]
fn instance_is_ready_within_a_tick_with_npcs_and_doors_of_its_own() {
    let mut play = Play::new(CRYPTS);
    let commands = [play.issue(crypt()), play.issue(crypt())];
    play.tick();
    assert_eq!(commands.map(|command| play.outcome(command)), [Some(outcome::Result::Applied); 2]);
    let [one, two] = commands.map(|command| play.await_outcome(command).space);
    assert_eq!([one, two], [FIRST, FIRST + 1]);

    let client = play.join(1, at(0.0, 0.0));
    play.place_in(two, 1, at(10.0, 15.0));
    assert!(play.until("its NPCs are seen", |play| play.npcs_seen(client) == 3) <= 4);
    assert!(npcs_of(&play, two).iter().all(|npc| play.seen(client, npc.id).is_some()));
    assert_eq!(play.cluster.status().npcs, 6);

    play.set_door(two, "gate", true);
    play.kill_the_owner_of(two, "heir");
    for (space, open) in [(one, false), (two, true)] {
        let owner = play.owner(space);
        let (_, sim) = play.cluster.node(&owner).simulations().find(|(region, _)| region.0 == space).unwrap();
        assert_eq!(sim.terrain().is_open(0), open);
    }
    let ids = [one, two].into_iter().flat_map(|space| npcs_of(&play, space)).map(|npc| npc.id);
    assert_eq!(ids.collect::<BTreeSet<_>>().len(), 6);
}

#[test]
fn instances_are_spread_over_nodes_and_follow_a_drain_a_join_and_a_death_with_their_npcs() {
    let mut play = Play::new(CRYPTS);
    let (space, dead) = with_a_death(&mut play);
    (0..19).for_each(|_| drop(play.apply(crypt())));
    let shares =
        |play: &Play| play.cluster.status().nodes.iter().map(|node| node.regions).collect::<Vec<_>>();
    assert!(shares(&play).iter().all(|share| (9..=13).contains(share)), "{:?}", shares(&play));
    let lives =
        |play: &Play| npcs_of(play, space).iter().map(|npc| (npc.id.0, npc.is_alive())).collect::<Vec<_>>();
    let before = lives(&play);
    assert!(before.contains(&(dead.npc, false)));

    play.cluster.stop_node("node-1");
    play.until("one node has all", |play| shares(play) == [22]);
    play.cluster.start_node("node-3");
    play.until(
        "the new node has its share",
        |play| matches!(shares(play)[..], [a, b] if a + b == 22 && b >= 9),
    );
    play.kill_the_owner_of(space, "heir");
    assert_eq!((lives(&play), play.cluster.status().npcs), (before, 60));
    let audit = play.cluster.audit();
    assert!(audit.is_clean() && audit.npcs == 60, "{audit:?}");
}

#[test]
fn destroyed_instance_repeats_its_deaths_until_they_are_acknowledged_though_its_node_dies() {
    let mut play = Play::new(CRYPTS);
    let (space, dead) = with_a_death(&mut play);
    play.apply(DestroyInstance(space));
    play.kill_the_owner_of(space, "heir");
    play.forget_responses();
    play.seconds(5);
    assert!(play.heard(|response| &response.deaths).iter().any(|death| death.id == Some(dead)));
    assert_eq!(play.region(space).unwrap().state(), RegionState::Ending);

    play.send(PlayRequest { acknowledged_deaths: vec![dead], ..Default::default() });
    assert!(until_only_a_tombstone_is_left(&mut play, space) <= 20);
    assert_eq!(play.apply(crypt()).space, space + 1, "no id is used again");
    let audit = play.cluster.audit();
    assert!(audit.is_clean() && audit.npcs == 3, "{audit:?}");
}

#[test]
fn destroyed_instance_waits_an_hour_for_an_acknowledgement_and_no_longer() {
    let mut play = Play::new(CRYPTS);
    let (space, _) = with_a_death(&mut play);
    play.apply(DestroyInstance(space));
    play.puppets.clear();
    play.run_for(3590 * SECOND_US);
    assert!((95..=115).contains(&until_only_a_tombstone_is_left(&mut play, space)));
}

#[test]
fn instance_whose_log_is_damaged_can_still_be_destroyed() {
    let mut play = Play::new(CRYPTS);
    let space = play.apply(crypt()).space;
    let owner = play.owner(space);
    play.cluster.kill_node(&owner);
    let last = play.cluster.logs.read(space).pop().unwrap().sequence;
    play.cluster.logs.append(space, last, vec![0xff; 9].into()).unwrap();
    play.until("it is found damaged", |play| play.region(space).unwrap().state() == RegionState::Damaged);
    play.apply(DestroyInstance(space));
    until_only_a_tombstone_is_left(&mut play, space);
}

#[test]
fn paused_node_cannot_bring_a_destroyed_instance_back() {
    let mut play = Play::new(CRYPTS);
    let space = play.apply(crypt()).space;
    play.place_in(space, 1, at(10.0, 15.0));
    play.seconds(1);
    let owner = play.owner(space);
    play.cluster.pause_node(&owner, 8 * SECOND_US);
    play.apply(DestroyInstance(space));
    play.until("it is forgotten", |play| play.region(space).is_none());
    play.seconds(10);
    until_only_a_tombstone_is_left(&mut play, space);
}

#[test]
fn instance_never_goes_dormant_and_expires_ten_minutes_after_its_last_player_left() {
    let mut play = Play::new(CRYPTS);
    let [empty, occupied] = [(); 2].map(|()| play.apply(crypt()).space);
    play.place_in(occupied, 1, at(10.0, 15.0));
    play.seconds(300);
    play.place(1, at(10.0, 15.0));
    play.seconds(295);
    assert_eq!(npcs_of(&play, empty).len(), 3);
    assert!(until_only_a_tombstone_is_left(&mut play, empty) <= 70);
    play.seconds(285);
    assert_eq!(instances(&play), [occupied]);
    until_only_a_tombstone_is_left(&mut play, occupied);
    let ended = play.heard(|response| &response.instances).into_iter().filter(|instance| instance.ended);
    assert_eq!(ended.map(|instance| instance.space).collect::<Vec<_>>(), [empty, occupied]);
}

#[test]
fn what_is_no_instance_cannot_be_destroyed_nor_a_lasting_map_instanced() {
    let mut play = Play::new(CRYPTS);
    let gone = play.apply(crypt()).space;
    play.apply(DestroyInstance(gone));
    for (kind, reason) in [
        (DestroyInstance(0), Reason::UnknownInstance),
        (DestroyInstance(gone), Reason::UnknownInstance),
        (DestroyInstance(gone + 1), Reason::UnknownInstance),
        (Kind::CreateInstance("main".to_owned()), Reason::UnknownMap),
    ] {
        let command = play.issue(kind);
        assert_eq!(play.await_outcome(command).refusal.unwrap().reason(), reason);
    }
}

#[test]
fn creation_that_the_coordinator_died_before_storing_or_answering_makes_one_instance() {
    for was_stored in [false, true] {
        let mut play = Play::new(CRYPTS);
        (play.cluster.coordinator_stalls, play.cluster.store.loss) = (!was_stored, 1.0);
        let command = play.issue(crypt());
        play.seconds(2);
        assert_eq!(play.outcome(command), None, "no node has claimed it");
        (play.cluster.coordinator_stalls, play.cluster.store.loss) = (false, 0.0);
        play.cluster.restart_coordinator();
        assert_eq!(play.await_outcome(command).space, FIRST);
        play.seconds(15);
        assert_eq!(instances(&play), [FIRST]);
    }
}

#[test]
fn instance_that_no_node_claimed_before_its_command_expired_is_not_kept() {
    let mut play = Play::new(CRYPTS);
    play.cluster.store.loss = 1.0;
    let command = play.issue(crypt());
    assert_eq!(play.await_outcome(command).result(), outcome::Result::Expired);
    play.seconds(3);
    play.cluster.store.loss = 0.0;
    until_only_a_tombstone_is_left(&mut play, FIRST);
}

#[test]
fn each_command_takes_effect_once_through_loss_repeats_node_deaths_and_coordinator_restarts() {
    for seed in 1..=12 {
        let mut play = Play::with(CRYPTS, ClusterOptions { nodes: 3, seed, ..Default::default() });
        play.cluster.bus = Weather { loss: 0.25, repeat: 0.25, delay_us: 1000, jitter_us: 300_000 };
        play.cluster.store = Weather { loss: 0.1, repeat: 0.0, delay_us: 1000, jitter_us: 50_000 };
        let (mut living, mut destroyed) = (Vec::new(), Vec::new());
        for round in 0..8 {
            let doomed: Vec<u32> = living.drain(..living.len() / 2).collect();
            let destructions: Vec<u64> =
                doomed.iter().map(|&space| play.issue(DestroyInstance(space))).collect();
            let creations = [(); 3].map(|()| play.issue(crypt()));
            play.cluster.coordinator_stalls = (seed + round) % 3 == 0;
            (0..(seed * 7 + round * 3) % 8).for_each(|_| play.tick());
            play.cluster.coordinator_stalls = false;
            play.cluster.restart_coordinator();
            if round % 2 == 1 {
                let name = play
                    .cluster
                    .status()
                    .nodes
                    .into_iter()
                    .map(|node| node.name)
                    .find(|name| play.cluster.has_node(name));
                play.cluster.kill_node(&name.unwrap());
                play.cluster.start_node(&format!("spare-{round}"));
            }
            for command in destructions.into_iter().chain(creations) {
                assert_eq!(play.await_outcome(command).result(), outcome::Result::Applied, "seed {seed}");
            }
            living.extend(creations.map(|command| play.await_outcome(command).space));
            destroyed.extend(doomed);
        }
        for &space in &destroyed {
            until_only_a_tombstone_is_left(&mut play, space);
        }
        play.seconds(15);
        living.sort();
        assert_eq!(instances(&play), living, "seed {seed}");
        assert_eq!(
            living.iter().chain(&destroyed).copied().collect::<BTreeSet<_>>(),
            (FIRST..FIRST + 24).collect()
        );
        assert_eq!(play.cluster.coordinator_state().receipts, []);
        assert_eq!(
            (play.cluster.status().npcs, play.cluster.audit().damaged),
            (3 * living.len() as u64, vec![])
        );
    }
}
