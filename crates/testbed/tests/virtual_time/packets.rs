//! Clients' views converge despite packet loss and full packets.

use throng_wire::MAX_DATAGRAM_BYTES;

use crate::harness::*;
use crate::picture::{Picture, SWARM};

/// NPCs that chase players, and stand still once no player is in sight.
const SENTRIES: &str = "
size: 600m
regions: { columns: 2, rows: 2 }
machines:
  sentry:
    initial: idle
    death: dead
    states: { idle: {}, chase: { do: chase }, dead: {} }
    transitions:
      - { from: idle, to: chase, when: target and not target.distance < 3m }
      - { from: chase, to: idle, when: not target or target.distance < 2m }
archetypes: { sentry: { machine: sentry, keep_apart: false, corpse: 1h } }
spawners: [{ archetype: sentry, groups: 400, size: 3, respawn: never }]";

fn walk_and_fight(test: &mut TestGame, client: ClientIndex) {
    for velocity in [at(6.0, 1.0), at(-1.0, 6.0), at(-5.0, -2.0), at(2.0, -3.0)] {
        test.walk(1, velocity);
        for second in 0..12 {
            let mut in_view: Vec<EntityId> = test.session(client).view().entities().map(Entity::id).collect();
            in_view.sort();
            if let Some(&EntityId::Npc(npc)) = in_view.get(second * 7) {
                test.hit(1, npc, 1, if second % 3 == 0 { 100.0 } else { 15.0 });
            }
            test.seconds(1);
        }
    }
    test.walk(1, Vec2::ZERO);
}

#[test]
fn view_becomes_the_servers_although_packets_are_lost_reordered_and_repeated() {
    let mut ever_differed = false;
    for seed in 1..=8 {
        let mut test = TestGame::with(SENTRIES, ClusterOptions { seed, ..Default::default() });
        test.internet = BAD_INTERNET;
        let client = test.join(1, at(200.0, 200.0));
        walk_and_fight(&mut test, client);
        ever_differed |= !test.view_differences(client, 1).is_empty();
        test.seconds(20);
        assert_eq!(test.view_differences(client, 1), [""; 0], "seed {seed}");
        assert!(test.npcs_in_view(client) > 200 && test.largest_datagram <= MAX_DATAGRAM_BYTES);
    }
    assert!(ever_differed, "the comparison can fail");
}

#[test]
fn view_becomes_the_servers_although_frames_are_lost_reordered_and_repeated() {
    for seed in 1..=8 {
        let mut test = TestGame::with(SENTRIES, ClusterOptions { seed, ..Default::default() });
        test.cluster.bus = NetworkFaults { loss: 0.1, repeat: 0.1, delay_us: 1000, jitter_us: 150_000 };
        let client = test.join(1, at(200.0, 200.0));
        walk_and_fight(&mut test, client);
        test.seconds(20);
        // A sentry can still change state now, and the frame that says so may be on its way.
        if !test.view_differences(client, 1).is_empty() {
            test.seconds(1);
        }
        assert_eq!(test.view_differences(client, 1), [""; 0], "seed {seed}");
        assert!(test.cluster.with_gateway(0, |gateway, _| gateway.take_stats().resyncs) > 10);
    }
}

#[test]
fn a_still_world_costs_one_small_packet_a_second() {
    let mut test = TestGame::new(&SENTRIES.replace("machine: sentry,", "machine: sentry, sight: 0m,"));
    let client = test.join(1, at(300.0, 300.0));
    test.seconds(3);
    let before = test.session(client).stats();
    test.largest_datagram = 0;
    test.seconds(10);
    assert_eq!(test.session(client).stats().datagrams_received - before.datagrams_received, 10);
    assert!(test.largest_datagram <= 10, "{}", test.largest_datagram);
}

#[test]
fn each_death_reaches_a_client_once_however_bad_its_network() {
    let mut test = TestGame::new(SENTRIES);
    test.internet = NetworkFaults { loss: 0.6, ..BAD_INTERNET };
    let client = test.join(1, at(200.0, 200.0));
    test.seconds(10);
    let near: Vec<NpcId> = test
        .ids()
        .into_iter()
        .filter(|&npc| test.npc(npc).motion.to().truncate().distance(at(200.0, 200.0)) < 80.0)
        .collect();
    for &npc in &near {
        test.hit(1, npc, 1, 500.0);
    }
    test.seconds(10);
    let died = |event| if let Event::Died(death) = event { Some((death.npc, death.killer)) } else { None };
    let mut deaths: Vec<_> = test.take_events(client).into_iter().filter_map(died).collect();
    deaths.sort();
    assert!(near.len() > 30);
    assert_eq!(deaths, near.iter().map(|&npc| (npc, Some(PlayerId(1)))).collect::<Vec<_>>());
}

#[test]
fn a_joiner_gets_the_near_first_and_a_whole_crowd_within_three_seconds() {
    let (mut test, centre) = (TestGame::new(SWARM), at(200.0, 200.0));
    test.internet.delay_us = 40_000;
    let client = test.join(1, centre);
    let mut ticks = test.until("some are seen", |test| test.npcs_in_view(client) > 0);
    assert!(test.session(client).view().is_loading());
    let (seen, view) = (test.npcs_in_view(client), test.session(client).view());
    let farthest =
        view.entities().map(|it| it.segment().to().truncate().distance(centre)).fold(0.0, f32::max);
    // The swarm has one fly in 40 m².
    let packed_m = (seen as f32 * 40.0 / std::f32::consts::PI).sqrt();
    assert!(seen < 400 && farthest < packed_m + 8.0, "the first {seen} reached {farthest} m");
    ticks += test.until("it has loaded", |test| !test.session(client).view().is_loading());
    assert!(ticks <= 30 && test.npcs_in_view(client) > 2200, "{ticks}");
    assert!((MAX_DATAGRAM_BYTES - 20..=MAX_DATAGRAM_BYTES).contains(&test.largest_datagram));
}

#[test]
fn in_a_crowd_the_near_are_exact_the_far_are_close_and_no_update_waits_five_seconds() {
    let (mut test, centre) = (TestGame::new(SWARM), at(200.0, 200.0));
    let client = test.join(1, centre);
    test.seconds(5);
    let before = test.session(client).stats().datagrams_received;
    let picture = Picture::watch(&mut test, client, centre, 300, |_| {});
    assert!(picture.near_checked > 3000 && picture.checked > 500_000, "{picture:?}");
    assert!(picture.near_error_m == 0.0 && picture.error_per_m <= 0.02, "{picture:?}");
    assert!((1..=50).contains(&picture.longest_wait_ticks), "{picture:?}");
    assert!(test.session(client).stats().datagrams_received - before <= 30 * 100);
}

#[test]
fn a_crowd_is_sent_at_the_stated_rate_at_most_and_more_slowly_on_a_lossy_connection() {
    let dense = SWARM.replace("400m", "60m").replace("wander: 3m", "wander: 0.2m, keep_apart: false");
    let rate_with_loss = |loss| {
        let mut test = TestGame::new(&dense);
        test.internet = NetworkFaults { loss, delay_us: 20_000, ..NetworkFaults::default() };
        test.join(1, at(30.0, 30.0));
        test.seconds(3);
        let before = test.bytes_to_clients;
        test.seconds(3);
        (test.bytes_to_clients - before) as usize / 3 / MAX_DATAGRAM_BYTES
    };
    let (clean, lossy) = (rate_with_loss(0.0), rate_with_loss(0.2));
    assert!((90..=100).contains(&clean) && (10..50).contains(&lossy), "{clean} and {lossy} packets a second");
}

#[test]
fn a_client_that_holds_its_acks_causes_no_repeats() {
    let mut test = TestGame::new(&SWARM.replace("groups: 4000", "groups: 5"));
    test.internet.delay_us = 20_000;
    let client = test.join(1, at(200.0, 200.0));
    test.seconds(5);
    for _ in 0..600 {
        let before = test.session(client).stats().datagrams_received;
        let segments = |test: &mut TestGame| {
            let npcs = test
                .session(client)
                .view()
                .entities()
                .map(|it| (it.id(), (it.segment(), it.action(), it.facing())));
            std::collections::BTreeMap::from_iter(npcs)
        };
        let seen = segments(&mut test);
        test.largest_datagram = 0;
        test.tick();
        let has_entries =
            test.session(client).stats().datagrams_received > before && test.largest_datagram > 10;
        assert!(!has_entries || segments(&mut test) != seen, "a packet repeated what the client had");
    }
}

#[test]
fn npc_that_hovers_at_the_edge_of_a_view_appears_once() {
    let yaml = "archetypes: { hare: { wander: 1.2m, settings: { idle_time: 1s } } }\nspawners: [{ archetype: hare, area: [256, 250] }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{yaml}"));
    let (hare, client) = (EntityId::Npc(test.ids()[0]), test.join(1, at(100.0, 250.0)));
    test.seconds(120);
    let enters_and_leaves: Vec<_> = test
        .take_events(client)
        .into_iter()
        .filter(|event| [Event::Entered(hare), Event::Left(hare)].contains(event))
        .collect();
    assert_eq!(enters_and_leaves, [Event::Entered(hare)]);
}

#[test]
fn teleported_player_is_told_that_its_view_is_loading_and_keeps_nothing_of_the_old() {
    let mut test = TestGame::new(&SENTRIES.replace("machine: sentry,", "machine: sentry, sight: 0m,"));
    let client = test.join(1, at(100.0, 100.0));
    test.seconds(3);
    assert!(!test.session(client).view().is_loading());
    test.place(1, at(500.0, 500.0));
    test.tick();
    assert!(test.session(client).view().is_loading());
    test.until("it has loaded", |test| !test.session(client).view().is_loading());
    assert!(
        test.view_differences(client, 1).iter().all(|difference| difference.ends_with("should have left"))
    );
    test.seconds(1);
    assert_eq!(test.view_differences(client, 1), [""; 0]);
}
