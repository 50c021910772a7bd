//! Clients' views converge despite packet loss and full packets.

use throng_wire::MAX_DATAGRAM_BYTES;

use crate::harness::*;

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

/// A world in which far more NPCs change on every tick than one packet can hold.
const SWARM: &str = "
size: 400m
regions: { columns: 1, rows: 1 }
archetypes: { fly: { sight: 0m, wander: 3m, settings: { idle_time: 100ms } } }
spawners: [{ archetype: fly, groups: 4000 }]";

#[test]
fn a_full_packet_serves_the_near_first_and_starves_nobody() {
    let (mut test, centre) = (TestGame::new(SWARM), at(200.0, 200.0));
    let client = test.join(1, centre);
    test.until("some are seen", |test| test.npcs_in_view(client) > 0);
    assert!(test.session(client).view().is_loading());
    let farthest = test
        .session(client)
        .view()
        .entities()
        .map(|entity| entity.segment().to().truncate().distance(centre))
        .fold(0.0, f32::max);
    assert!(farthest < 35.0, "the first packet reached {farthest} m");

    test.seconds(40);
    assert!(!test.session(client).view().is_loading());
    test.take_events(client);
    let (mut near_stale, mut near_checked, mut refreshed) = (0, 0, std::collections::BTreeSet::new());
    for _ in 0..300 {
        test.tick();
        // Packets leave half way through a tick.
        test.run_for(30_000);
        let now = test.cluster.now();
        let near: Vec<Npc> = test
            .cluster
            .groups()
            .map(|(_, _, members)| &members[0])
            .filter(|npc| npc.motion.ground(now).distance(centre) < 15.0)
            .cloned()
            .collect();
        near_checked += near.len();
        near_stale += near
            .iter()
            .filter(|npc| {
                test.entity_in_view(client, npc.id).unwrap().segment().ground(now) != npc.motion.ground(now)
            })
            .count();
        refreshed.extend(
            test.take_events(client)
                .into_iter()
                .filter_map(|event| if let Event::Changed(id) = event { Some(id) } else { None }),
        );
        test.run_for(TICK_US - 30_000);
    }
    assert!(near_checked > 3000 && near_stale == 0, "{near_stale} of {near_checked}");
    let view = Rect::around(centre, 140.0);
    let in_view: Vec<NpcId> = test
        .cluster
        .groups()
        .filter(|(_, group, _)| view.contains(group.home.to().truncate()))
        .map(|(_, group, _)| group.id)
        .collect();
    assert!(in_view.len() > 1500 && in_view.iter().all(|&npc| refreshed.contains(&EntityId::Npc(npc))));
    assert!((MAX_DATAGRAM_BYTES - 20..=MAX_DATAGRAM_BYTES).contains(&test.largest_datagram));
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
