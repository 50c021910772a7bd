//! Ground height, hills that block sight, and walks that follow slopes.

use throng_spatial::{Vec2, Vec3};
use throng_terrain::{Grid, Terrain};

use crate::reference::{Random, empty, snapped};

/// A map with random heights, whose slopes reach 1 in 2.
fn hills(random: &mut Random) -> Terrain {
    let cell_m = random.pick(&[0.25, 1.0, 3.0, 32.0]);
    let heights = (0..24 * 16).map(|_| random.share() * cell_m / 2.0).collect();
    Terrain::new(Grid { heights, ..empty(24, 16, cell_m) })
}

/// How far the ground is above the line, at many points along it.
fn excesses(terrain: &Terrain, from: Vec3, to: Vec3) -> impl Iterator<Item = f32> {
    let points = (0..=2000).map(move |index| from.lerp(to, index as f32 / 2000.0));
    points.map(|at| terrain.height(at.truncate()) - at.z)
}

#[test]
fn the_ground_is_bilinear_between_centres_and_level_beyond_them() {
    let terrain = Terrain::new(Grid { heights: vec![0.0, 4.0, 8.0, 20.0], ..empty(2, 2, 2.0) });
    let heights =
        [[1.0, 1.0], [2.0, 1.0], [2.0, 2.0], [3.0, 2.5], [-9.0, 99.0]].map(|at| terrain.height(at.into()));
    assert_eq!(heights, [0.0, 2.0, 8.0, 16.0, 8.0]);
}

#[test]
fn a_hill_hides_exactly_what_is_behind_it() {
    let mut random = Random(1);
    let mut outcomes = [0; 2];
    for _ in 0..1000 {
        let terrain = hills(&mut random);
        let cell_m = terrain.grid().unwrap().cell_m;
        let [from, to] = [(); 2].map(|()| random.point() * terrain.bounds().max);
        let [from, to] = [from, to].map(|at| at.extend(terrain.height(at) + cell_m / 6.0));
        let highest = excesses(&terrain, from, to).fold(f32::MIN, f32::max);
        assert_eq!(terrain.sees(from, to), terrain.sees(to, from));
        if highest.abs() > cell_m / 200.0 {
            assert_eq!(terrain.sees(from, to), highest < 0.0, "{from} to {to}: {highest}");
            outcomes[usize::from(highest < 0.0)] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 200), "{outcomes:?}");
}

#[test]
fn a_walk_that_bends_stays_near_the_ground_and_its_line() {
    let mut random = Random(2);
    for _ in 0..300 {
        let terrain = hills(&mut random);
        let [from, to] = [(); 2].map(|()| snapped(random.point() * terrain.bounds().max));
        let mut at = from;
        while at != to {
            let next = terrain.next_slope_change(at, to);
            assert!(next == snapped(next) && next.distance(to) < at.distance(to), "{at} to {to} by {next}");
            let [start, end] = [at, next].map(|at| at.extend(terrain.height(at)));
            assert!(excesses(&terrain, start, end).all(|gap| gap.abs() <= 0.25), "{at} to {to} by {next}");
            assert!((to - from).normalize().perp_dot(next - from).abs() < 0.06, "{from} to {to} by {next}");
            at = next;
        }
    }
}

#[test]
fn a_walk_bends_only_where_the_ground_does_and_gets_up_a_cliff() {
    let heights = (0..100).map(|x| if x < 90 { (x as f32).min(50.0) } else { 500.0 }).collect();
    let terrain = Terrain::new(Grid { heights, ..empty(100, 1, 1.0) });
    let to = Vec2::new(99.0, 0.5);
    let points = std::iter::successors(Some(to.with_x(1.0)), |&at| {
        (at != to).then(|| terrain.next_slope_change(at, to))
    });
    assert_eq!(points.take(9).map(|at| at.x).collect::<Vec<_>>(), [1.0, 50.5, 89.5, 90.5, 99.0]);
}
