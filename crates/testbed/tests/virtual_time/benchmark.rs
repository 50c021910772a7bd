//! The open-field benchmark does the same work as the baseline, and the horde benchmark finds no fault.

use crate::harness::*;

/// The expected figures are what `bench/baseline.cpp` prints at this size. Only `scripts/bench` compares times.
#[test]
fn benchmark_does_the_baselines_work_in_a_tenth_of_its_bytes() {
    let report = bench(&BenchOptions {
        world: throng_world::Files::open_field(),
        nodes: 1,
        gateways: 1,
        threads: 1,
        cold_cache: false,
        npcs: 10_000,
        players: 100,
        warmup: 300,
        ticks: 100,
        seed: 1,
    })
    .unwrap();
    let share = |state: &str| report.state_share[state];
    for (ours, baseline) in [
        (report.visible_per_client, 205.0),
        (share("idle"), 0.2666),
        (share("patrol"), 0.5934),
        (share("chase"), 0.1253),
    ] {
        assert!((ours / baseline - 1.0).abs() <= 0.2, "{ours} against {baseline}");
    }
    assert!(report.bytes_per_client_s <= 20_550.0 / 10.0 && report.handoffs_per_s > 0.0);
    // The logs grow by about 280 kB a second, because idling and wandering are not stored.
    assert!((1.0..400_000.0).contains(&report.log_bytes_per_s), "{}", report.log_bytes_per_s);
    assert_eq!((report.error_m.missing, report.error_m.max), (0, 0.0));
}

#[test]
fn clients_are_sent_the_same_with_any_number_of_threads_and_see_everything_with_several_gateways() {
    let run = |gateways, threads| {
        let world = throng_world::Files::open_field();
        bench(&BenchOptions {
            world,
            nodes: 2,
            gateways,
            threads,
            cold_cache: false,
            npcs: 10_000,
            players: 300,
            warmup: 20,
            ticks: 30,
            seed: 1,
        })
        .unwrap()
    };
    let [one, threaded, spread] = [run(1, 1), run(1, 3), run(4, 1)];
    assert_eq!(one.bytes_per_client_s, threaded.bytes_per_client_s);
    assert_eq!((spread.error_m.missing, spread.error_m.max, spread.gateways.count), (0, 0.0, 4));
}

/// A small `scripts/bench-horde`. The regions' NPCs mingle, so most of the bodies in an NPC's way are ghosts.
#[test]
fn a_horde_of_four_regions_fills_a_base_with_nobody_stuck_or_overlapping() {
    let report =
        bench_horde(HordeOptions { npcs: 160, base_m: 24.0, is_sealed: false, fights: false, limit_s: 90 })
            .unwrap();
    assert_eq!(
        (report.arrived, report.in_base, report.stuck, report.overlapping),
        (160, 160, 0, 0),
        "{report:?}"
    );
    assert!(report.closest_m > 0.4 && report.segments_per_npc_s < 1.2, "{report:?}");
}
