//! Changes and queries among 100,000 obstacles, and a flow field that leads 5,000 bodies into a base.
//!
//! Run it with `cargo bench -p throng-terrain --bench obstacles`.

#[path = "support/timing.rs"]
mod timing;

use std::f32::consts::TAU;

use throng_spatial::{Footprint, Obstacle, Rect, Vec2};
use throng_terrain::{Flow, FlowField, Outcome, Pathfinder, Terrain};
use timing::timed;

const SIDE_M: f32 = 2_000.0;
const RADIUS_M: f32 = 0.4;
const COUNT: u64 = 1_000;

/// Points that are spread evenly over the unit square, in no regular pattern.
fn spread(index: u64) -> Vec2 {
    let hash = |salt: u64| {
        let bits = (index ^ salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f32 / (1 << 24) as f32
    };
    Vec2::new(hash(1 << 40), hash(1 << 50))
}

fn fence(id: u64, centre: Vec2, angle: f32) -> Obstacle {
    Obstacle::new(id, centre, Footprint::Box { size: Vec2::new(3.0, 0.2), angle }).with_health(100.0)
}

/// Prints the mean time and steps of `work`, which returns its steps.
fn report(name: &str, count: u64, work: impl FnMut(u64) -> u32) {
    let mut total_us = f64::INFINITY;
    let steps: u64 = timed(&mut total_us, || (0..count).map(work).map(u64::from).sum());
    println!("{name:<56} {:>10.2} {:>8}", total_us / count as f64, steps / count);
}

fn main() {
    println!("{:<56} {:>10} {:>8}", "each, on average", "us", "steps");
    time_a_crowded_map();
    time_a_siege();
}

fn time_a_crowded_map() {
    let (mut terrain, mut pathfinder) = (Terrain::open(Vec2::splat(SIDE_M)), Pathfinder::default());
    let place = |terrain: &mut Terrain, id: u64, seed: u64| {
        assert!(terrain.set_obstacle(fence(id, spread(seed) * SIDE_M, seed as f32)).is_some());
        0
    };
    report("placing 100,000 fences on 2 km by 2 km", 100_000, |index| place(&mut terrain, index + 1, index));
    let free = |at: Vec2| terrain.nearest_free(at, RADIUS_M, 10.0).expect("room to stand");
    let line = |index: u64| {
        let from = spread(200_000 + index) * 400.0 + 800.0;
        (free(from), free(from + Vec2::from_angle(index as f32) * 30.0))
    };
    let lines: Vec<_> = (0..COUNT).map(line).collect();
    let line = |index: u64| lines[index as usize];
    report("a walk of 30 m", COUNT, |it| terrain.can_walk(line(it).0, line(it).1, RADIUS_M).into());
    report("sight over 30 m", COUNT, |it| {
        terrain.sees(line(it).0.extend(1.5), line(it).1.extend(1.5)).into()
    });
    for name in ["reachability over 30 m, with no tiles built", "the same again"] {
        report(name, COUNT, |it| terrain.can_reach(line(it).0, line(it).1, RADIUS_M).into());
    }
    report("a path of 30 m", COUNT, |it| {
        pathfinder.find(&terrain, line(it).0, line(it).1, RADIUS_M, 50_000).steps
    });
    report("a path of about 200 m", 50, |it| {
        pathfinder.find(&terrain, line(it).0, line(it + 1).1, RADIUS_M, 50_000).steps
    });
    report("moving a fence, and then reachability over 30 m", COUNT, |it| {
        place(&mut terrain, it + 1, 300_000 + it)
            + u32::from(terrain.can_reach(line(it).0, line(it).1, RADIUS_M))
    });
    report("a clone, and moving a fence in it", 50, |it| place(&mut terrain.clone(), it + 1, 400_000 + it));
}

fn time_a_siege() {
    let (mut terrain, centre) = (Terrain::open(Vec2::splat(SIDE_M)), Vec2::splat(SIDE_M / 2.0));
    for id in 1..=200 {
        let angle = id as f32 * TAU / 200.0;
        terrain.set_obstacle(fence(id, centre + Vec2::from_angle(angle) * 60.0, angle + TAU / 4.0));
    }
    let start = |index: u64| {
        (centre + Vec2::from_angle(index as f32) * (100.0 + 200.0 * spread(index).x)).extend(0.0)
    };
    let (walker, mut pathfinder) = (terrain.walker(RADIUS_M), Pathfinder::default());
    report("finding that a base of 200 fences is sealed", 5_000, |it| {
        assert!(!walker.can_reach(start(it), centre.extend(0.0)));
        0
    });
    report("a path that breaches it, from up to 300 m", 20, |it| {
        let path = walker.with_breach(1.0).find_path(&mut pathfinder, start(it), centre.extend(0.0), 50_000);
        assert!(matches!(path.outcome, Outcome::Breach(_)));
        path.steps
    });
    for (name, walker) in [("breaches it", walker.with_breach(1.0)), ("surrounds it", walker)] {
        let mut field = FlowField::new(Rect::around(centre, 5.0).into());
        let mut lead = |from| {
            let (flow, steps) = field.lead(walker, from, u32::MAX);
            assert!(matches!(flow, Flow::Walk { .. }));
            steps
        };
        report(&format!("a flow field that {name}, out to 320 m"), 1, |_| lead((centre + 230.0).extend(0.0)));
        report("a leg from that field, for each of 5,000", 5_000, |it| lead(start(it)));
    }
}
