//! What an overloaded node sheds at each degradation level.

use std::time::Duration;

use crate::harness::*;

const FIELD: &str = "size: 500m\narchetypes:
  wolf: { wander: 0m, leash: 300m }
  imp: { minion: true, sight: 0m }
  hare: { sight: 0m, settings: { idle_time: 100ms }, wander: 2m }
spawners:
  - { archetype: wolf, area: [250, 250], size: 4, spread: 4m }
  - { archetype: imp, area: [250, 350], groups: 20 }
  - { archetype: hare, area: [250, 150], groups: 100 }";

struct Observed {
    level: u8,
    combat_thinks: u64,
    calm_thinks: u64,
    ticks_with_updates: usize,
    imps_moved: bool,
    attacks: usize,
}

/// Measures six seconds during which the node is told that every tick took `tick_ms`.
fn observe(test: &mut TestGame, client: ClientIndex, tick_ms: u64) -> Observed {
    let tick = |test: &mut TestGame| {
        test.cluster.node("node-1").record_tick(Duration::from_millis(tick_ms));
        test.tick();
        test.take_events(client).iter().any(|event| matches!(event, Event::Changed(EntityId::Npc(_))))
    };
    for _ in 0..120 {
        tick(test);
    }
    test.cluster.node("node-1").take_stats();
    test.clear_responses();
    let imps = |test: &TestGame| {
        test.ids()[4..24]
            .iter()
            .map(|&imp| test.npc(imp).motion.ground(test.cluster.now()))
            .collect::<Vec<_>>()
    };
    let imps_before = imps(test);
    let ticks_with_updates = (0..60).filter(|_| tick(test)).count();
    let node = test.cluster.node("node-1");
    let (level, thinks) = (node.degradation_level(), node.take_stats().thinks);
    let (imps_moved, attacks) =
        (imps(test) != imps_before, test.received(|response| &response.attacks).len());
    Observed {
        level,
        combat_thinks: thinks.combat,
        calm_thinks: thinks.near + thinks.distant,
        ticks_with_updates,
        imps_moved,
        attacks,
    }
}

#[test]
fn each_level_sheds_what_it_should_and_never_the_fight() {
    let mut test = TestGame::with(FIELD, ClusterOptions { nodes: 1, ..Default::default() });
    let client = test.join(1, at(250.0, 250.0));
    let seen = [80, 81, 151, 251, 10].map(|tick_ms| observe(&mut test, client, tick_ms));
    assert_eq!(seen.each_ref().map(|seen| seen.level), [0, 1, 2, 3, 0]);
    assert_eq!(seen.each_ref().map(|seen| (seen.combat_thinks, seen.attacks)), [(4 * 60, 4 * 4); 5]);
    assert_eq!(seen.each_ref().map(|seen| seen.imps_moved), [true, true, false, false, true]);
    let (calm, updates) =
        (seen.each_ref().map(|seen| seen.calm_thinks), seen.each_ref().map(|seen| seen.ticks_with_updates));
    assert!(calm[0] > 120 * 6 && calm[1] <= 120 * 6 && calm[3] == 0, "{calm:?}");
    assert!(updates[1] > 50 && updates[2] == 60 / 4 && (1..=60 / 6).contains(&updates[3]), "{updates:?}");
}

#[test]
fn calm_npcs_still_get_their_turns_when_ticks_are_skipped() {
    let mut test =
        TestGame::with(FIELD, ClusterOptions { nodes: 1, regions_rest: false, ..Default::default() });
    (0..10).for_each(|_| test.cluster.node("node-1").record_tick(Duration::from_millis(140)));
    let since = test.cluster.now();
    for _ in 0..100 {
        test.cluster.pause_node("node-1", 2 * TICK_US);
        test.run_for(2 * TICK_US);
    }
    assert!(test.ids()[24..].iter().all(|&hare| test.npc(hare).entered_at > since.after(100)));
}
