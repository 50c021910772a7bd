//! Calm NPCs near their home.

use crate::harness::{HOME, Run};

#[test]
fn an_idle_npc_stands_for_2_to_5_seconds() {
    let mut run = Run::pack("keep_apart: false", "groups: 500");
    let (began, mut stood_ticks) = (run.now, vec![None; 500]);
    for _ in 0..50 {
        run.step();
        for slot in run.slots().filter(|&slot| run.state(slot) == "patrol") {
            if stood_ticks[slot as usize].is_none() {
                assert_eq!(run.position(slot), HOME);
                stood_ticks[slot as usize] = Some(run.now.since(began));
            }
        }
    }
    assert_eq!((stood_ticks.iter().min(), stood_ticks.iter().max()), (Some(&Some(20)), Some(&Some(50))));
}

#[test]
fn a_patrol_walks_at_2_m_per_second_and_stays_within_15_m_of_home() {
    let mut run = Run::pack("", "");
    let (mut farthest_m, mut longest_step_m) = (0.0_f32, 0.0_f32);
    for _ in 0..10_000 {
        let before = run.position(0);
        run.step();
        longest_step_m = longest_step_m.max(run.position(0).distance(before));
        farthest_m = farthest_m.max(run.position(0).distance(HOME));
    }
    assert!((14.0..15.1).contains(&farthest_m) && (longest_step_m - 0.2).abs() < 0.001);
}

#[test]
fn a_calm_npc_thinks_only_when_it_changes_state() {
    let mut run = Run::pack("", "");
    for state in ["patrol", "idle"].repeat(10) {
        run.until_state(0, state, 150);
    }
    assert!(run.stats.distant == 20 && !run.sim.keeps_region_awake() && run.sim.drain_unsaved().is_empty());
}

#[test]
fn a_group_spawns_within_its_spread() {
    let run = Run::pack("", "size: 200");
    let farthest_m = run.slots().map(|slot| run.position(slot).distance(HOME)).fold(0.0, f32::max);
    assert!((14.0..15.1).contains(&farthest_m));
}
