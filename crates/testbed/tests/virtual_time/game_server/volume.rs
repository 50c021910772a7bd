//! The cost of commands is proportional to their number, and no command expires on a healthy cluster.

use std::collections::BTreeMap;

use super::harness::*;

const BOSS_HEALTH: f32 = 1_000_000.0;

/// The boss crosses the border about every eight seconds.
fn roaming_boss(run: &str) -> String {
    format!(
        "{TWO_REGIONS}routes: {{ ferry: {{ waypoints: [[480, 250], [520, 250]] }} }}
archetypes:
  boss: {{ health: {BOSS_HEALTH}, walk: 5m/s, run: {run}, sight: none, leash: none, always_awake: true }}
spawners: [{{ archetype: boss, route: ferry }}]"
    )
}

/// Builds a hit whose command number is scattered over 64 bits, which is the worst case for storage.
fn hit(test: &TestServers, count: u64, npc: NpcId) -> game::Damage {
    let (command, issued_tick) = (count.wrapping_mul(0x9e37_79b9_7f4a_7c15), test.cluster.now().0);
    game::Damage { command, target: first_life(npc), amount: 1.0, issued_tick, ..Default::default() }
}

fn send(test: &mut TestServers, damage: &[game::Damage]) {
    test.send(PlayRequest { damage: damage.to_vec(), ..Default::default() });
}

/// Waits for `count` outcomes, and counts them by result.
fn results(test: &mut TestServers, count: usize) -> BTreeMap<outcome::Result, usize> {
    test.until("all are answered", |test| {
        let game = test.game;
        test.game(game).responses.iter().map(|response| response.outcomes.len()).sum::<usize>() >= count
    });
    let mut results = BTreeMap::new();
    for outcome in test.received(|response| &response.outcomes) {
        *results.entry(outcome.result()).or_default() += 1;
    }
    test.clear_responses();
    results
}

/// Hits are sent one at a time, so that each gets its own append.
fn bytes_written_for_each_hit(hits_a_second: u64) -> u64 {
    let mut test = TestServers::new(&roaming_boss("6m/s").replace("route: ferry", "area: [200, 200]"));
    let (boss, hits) = (test.ids()[0], 15 * hits_a_second);
    let (mut bytes, mut counted_through) = (0, 0);
    for count in 1..=hits {
        let damage = hit(&test, count, boss);
        send(&mut test, &[damage]);
        test.run_for(SECOND_US / hits_a_second);
        for entry in test.cluster.logs.read(0) {
            if entry.sequence > counted_through {
                (bytes, counted_through) = (bytes + entry.record.len() as u64, entry.sequence);
            }
        }
    }
    bytes / hits
}

#[test]
fn bytes_written_grow_in_proportion_to_the_hits_on_one_npc() {
    let [slow, fast] = [20, 200].map(bytes_written_for_each_hit);
    assert!(fast < 2 * slow && fast < 500, "{slow} bytes a hit at 20 a second, and {fast} at 200");
}

#[test]
fn two_thousand_hits_a_second_on_one_npc_each_count_once_through_handoffs_a_takeover_and_a_push() {
    let mut test =
        TestServers::with(&roaming_boss("6m/s"), ClusterOptions { gateways: 2, ..Default::default() });
    // The second gateway has no cached outcomes, so only the boss's receipts can detect that its hits are repeats.
    let (repeater, sender) = (test.connect_server(1, "raid"), test.connect_server(0, "raid"));
    let (boss, mut hits) = (test.ids()[0], Vec::new());
    for tick in 0..400 {
        let first = hits.len();
        hits.extend((1..=200).map(|count| hit(&test, first as u64 + count, boss)));
        send(&mut test, &hits[first..]);
        if let Some(earlier) = first.checked_sub(200 * 50) {
            let damage = hits[earlier..earlier + 200].to_vec();
            test.request(repeater, PlayRequest { damage, ..Default::default() });
        }
        test.tick();
        if tick == 170 {
            let region = test.find(boss).expect("it is not between regions").0;
            test.crash_owner_of(region.0);
        } else if tick == 300 {
            test.cluster.push(world(&roaming_boss("7m/s"))).unwrap();
        }
    }
    for (game, count) in [(sender, hits.len()), (repeater, hits.len() - 200 * 50)] {
        test.game = game;
        assert_eq!(results(&mut test, count), BTreeMap::from([(Applied, count)]));
    }
    test.until("it is in a region", |test| test.find(boss).is_some());
    assert_eq!(test.npc(boss).health, BOSS_HEALTH - hits.len() as f32);
    let handoffs = test.find(boss).unwrap().1.generation;
    assert!(handoffs >= 3, "{handoffs}");
}

#[test]
fn group_with_as_many_receipts_as_it_can_hold_still_crosses_a_border() {
    let mut test = TestServers::new(&roaming_boss("6m/s"));
    let boss = test.ids()[0];
    let generation = |test: &TestServers| test.find(boss).map(|(_, group, _)| group.generation);
    let hits: Vec<_> = (1..=65_536).map(|count| hit(&test, count, boss)).collect();
    hits.chunks(16_384).for_each(|hits| send(&mut test, hits));
    assert_eq!(results(&mut test, hits.len()), BTreeMap::from([(Applied, hits.len())]));
    let before = generation(&test);
    test.until("it has crossed", |test| generation(test) > before);
    assert_eq!(test.find(boss).unwrap().1.receipts.iter().count(), hits.len());
}

#[test]
fn one_hit_on_each_of_ten_thousand_npcs_that_nobody_sees_is_applied() {
    for (state, hits_a_request) in [(RegionState::Skipped, 1), (RegionState::Dormant, 10_000)] {
        let mut test = TestServers::new(
            "size: 2000m\nregions: { columns: 10, rows: 10 }\narchetypes: { post: { wander: 0m, sight: none } }
spawners: [{ archetype: post, groups: 10000 }]",
        );
        test.until("every region rests", |test| {
            test.cluster.status().regions.iter().all(|region| region.state() == state)
        });
        let hits: Vec<_> = (1..).zip(test.ids()).map(|(count, npc)| hit(&test, count, npc)).collect();
        hits.chunks(hits_a_request).for_each(|hits| send(&mut test, hits));
        assert_eq!(results(&mut test, hits.len()), BTreeMap::from([(Applied, 10_000)]), "{state:?}");
    }
}
