//! Bots fight in a small, busy world while messages are lost and nodes die, pause, stop and start.

use std::collections::BTreeMap;

use throng_bots::Bot;

use crate::harness::*;

const BUSY: &str = "
size: 240m
regions: { columns: 3, rows: 2 }
border_margin: 4m
view: 60m
routes: { ring: { waypoints: [[30, 90], [210, 90], [210, 150], [30, 150]] } }
archetypes:
  mule: { walk: 6m/s, run: 7m/s, health: 20, always_awake: true, attack: { damage: 1 } }
  rat: { health: 20, attack: { damage: 1 } }
spawners:
  - { archetype: mule, route: ring, groups: 12, size: 3, spread: 6m, respawn: 3s }
  - { archetype: rat, groups: 30, size: 3, spread: 10m, respawn: 3s }";

struct Run {
    testbed: Testbed,
    bots: Vec<(ClientIndex, Bot)>,
}

impl Run {
    fn seconds(&mut self, seconds: u64) {
        for _ in 0..seconds * 10 {
            for (client, bot) in &mut self.bots {
                let now_us = self.testbed.cluster.now_us();
                let session = self.testbed.session(*client);
                session.set_input(bot.think(session, now_us)).unwrap();
            }
            self.testbed.run_for(TICK_US);
        }
    }
}

fn survive(seed: u64) -> Vec<throng_cluster::Entry> {
    let cluster =
        Cluster::start(world(BUSY), ClusterOptions { nodes: 3, gateways: 2, seed, ..Default::default() })
            .unwrap();
    let mut testbed = Testbed::new(cluster, seed);
    let referee = testbed.start_referee(0);
    let mut join = |id: u64| {
        (
            testbed.connect(id as usize % 2, &testbed.cluster.ticket(PlayerId(id), |_| {})),
            Bot::new(seed * 100 + id),
        )
    };
    let bots = (1..=6).map(&mut join).collect();
    let mut run = Run { testbed, bots };
    run.testbed.internet = BAD_INTERNET;
    run.testbed.cluster.bus = NetworkFaults { loss: 0.05, repeat: 0.05, delay_us: 500, jitter_us: 120_000 };
    run.testbed.cluster.store = NetworkFaults { loss: 0.05, repeat: 0.0, delay_us: 500, jitter_us: 60_000 };

    for round in 0..20 {
        let draw = (seed * 31 + round).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        let (cluster, name) = (&mut run.testbed.cluster, format!("node-{}", 1 + draw % 3));
        match draw / 3 % 3 {
            _ if !cluster.has_node(&name) => cluster.start_node(&name),
            0 => cluster.kill_node(&name),
            1 => cluster.stop_node(&name),
            _ => cluster.pause_node(&name, 500_000 + draw % 5 * SECOND_US),
        }
        for _ in 0..3 {
            run.seconds(1);
            let audit = run.testbed.cluster.audit();
            assert!(audit.is_clean(), "seed {seed}, round {round}: {audit:?}");
        }
    }

    (run.testbed.cluster.bus, run.testbed.cluster.store) = Default::default();
    run.testbed.cluster.start_node("spare");
    run.seconds(10);
    run.bots.iter().for_each(|&(client, _)| assert_eq!(run.testbed.closed(client), None, "seed {seed}"));
    run.bots.drain(..).for_each(|(client, _)| run.testbed.disconnect(client));
    run.seconds(20);
    let cluster = &run.testbed.cluster;
    assert_eq!((cluster.coordinator.regions_unowned(), cluster.status().npcs), (0, 126), "seed {seed}");
    let lives: BTreeMap<u64, u32> = cluster
        .groups()
        .flat_map(|(_, _, members)| members)
        .map(|npc| (npc.id.0, npc.life - u32::from(npc.is_alive())))
        .collect();
    assert!(cluster.groups().map(|(_, group, _)| group.generation).sum::<u32>() > 50, "seed {seed}");
    assert_eq!(lives.len(), 126, "seed {seed}");

    // Exactly the lives that ended were reported, and every repeat of a report was identical.
    let mut deaths = BTreeMap::new();
    for death in run.testbed.game(referee).responses.iter().flat_map(|response| &response.deaths) {
        assert_eq!(deaths.entry(death.key()).or_insert(death), &death, "seed {seed}");
    }
    let ended: Vec<(u64, u32)> =
        lives.iter().flat_map(|(&npc, &ended)| (1..=ended).map(move |life| (npc, life))).collect();
    assert!(ended.len() > 5, "seed {seed}");
    assert_eq!(deaths.into_keys().collect::<Vec<_>>(), ended, "seed {seed}");
    run.testbed.cluster.logs.read_all()
}

#[test]
fn no_fault_loses_or_doubles_an_npc_or_a_death() {
    (1..=30).for_each(|seed| drop(survive(seed)));
}

#[test]
fn a_seed_replays_to_the_byte() {
    assert!(survive(77) == survive(77));
}
