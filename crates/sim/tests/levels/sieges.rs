//! Obstacles, breaching and marches on a level.

use std::collections::BTreeSet;

use throng_sim::March;
use throng_spatial::{Area, Obstacle, Rect};

use super::{GUARD, LADDER, native, world};
use crate::harness::Run;

const BREACH: &str = "breach: { damage: 25 }";
const SOLID_BREACH: &str = "solid: true, breach: { damage: 25 }";
/// On the ground, under the area that [`upstairs`] gives.
const DOWNSTAIRS: &str = "area: { from: [24, 8, 0], to: [36, 16, 0] }";

fn area(from: [f32; 3], to: [f32; 3]) -> Area {
    let (from, to) = (native(from), native(to));
    let (min, max) = (from.min(to), from.max(to));
    Area { rect: Rect::new(min.truncate(), max.truncate()), low_m: min.z, high_m: max.z }
}

fn upstairs() -> Area {
    area([28.0, 8.0, 4.0], [38.0, 16.0, 4.0])
}

fn wall(id: u64, from: [f32; 3], to: [f32; 3]) -> Obstacle {
    let Area { rect, low_m, high_m } = area(from, to);
    Obstacle { low_m, high_m, ..Obstacle::filling(id, rect) }
}

/// A barricade across the stairs, near their top.
fn barricade() -> Obstacle {
    wall(1, [18.0, -1.0, 3.0], [18.3, 5.0, 6.0])
}

fn zombies(keys: &str, archetype: &str, spawner: &str) -> Run {
    Run::new(&world(&format!(
        "{keys}\nspawners: [{{ archetype: zombie, {spawner} }}]\narchetypes: {{ zombie: {{ {GUARD}, {archetype} }} }}"
    )))
}

fn struck(run: &Run) -> BTreeSet<u64> {
    run.obstacle_hits().into_iter().map(|(.., obstacle)| obstacle).collect()
}

/// Steps, applying the hits on obstacles, and asserts on every tick that no NPC is in an obstacle.
#[track_caller]
fn besiege_until(run: &mut Run, limit: u32, done: impl Fn(&Run) -> bool) {
    run.walk_until(limit, |run| {
        for feet in run.slots().map(|slot| run.sim.npc(slot).motion.position(run.now)) {
            let is_in = |it: &Obstacle| {
                it.distance_m(feet.truncate()) < 0.1 && (it.low_m - 0.5..it.high_m - 0.5).contains(&feet.z)
            };
            assert!(!run.sim.terrain().obstacles().any(is_in), "{feet} is in an obstacle");
        }
        run.apply_obstacle_hits();
        done(run)
    });
}

fn have_arrived(run: &Run, goal: Area) -> bool {
    let goal = Area { rect: goal.rect.padded(1.0), ..goal };
    run.npcs().iter().all(|npc| npc.march().is_none() && goal.contains(npc.motion.position(run.now)))
}

#[test]
fn a_group_breaches_the_weak_wall_although_the_strong_wall_is_nearer() {
    let mut run = zombies("", BREACH, "area: [22, 27, 0], size: 5");
    run.place(&[
        wall(1, [30.0, 22.0, 0.0], [30.2, 30.0, 2.5]).with_health(5_000.0),
        wall(2, [30.0, 22.0, 0.0], [35.0, 22.2, 2.5]).with_health(5_000.0),
        wall(3, [35.0, 22.0, 0.0], [40.0, 22.2, 2.5]).with_health(100.0),
    ]);
    let base = area([32.0, 24.0, 0.0], [39.0, 29.0, 0.0]);
    run.march(March::to_area(base, false));
    besiege_until(&mut run, 400, |run| have_arrived(run, base));
    assert_eq!([1, 2, 3].map(|id| run.sim.terrain().obstacle(id).is_some()), [true, true, false]);
    assert!(!struck(&run).contains(&1));
}

#[test]
fn a_march_crosses_floors_by_the_stairs_by_a_breach_or_by_a_ladder() {
    for (keys, archetype, obstacle, hits, climbs) in [
        ("", "", None, vec![], false),
        ("", BREACH, Some(barricade().with_health(200.0)), vec![1], false),
        ("", SOLID_BREACH, Some(barricade().with_health(200.0)), vec![1], false),
        (LADDER, BREACH, Some(barricade()), vec![], true),
    ] {
        let mut run = zombies(keys, archetype, &format!("{DOWNSTAIRS}, groups: 20"));
        run.place(obstacle.as_slice());
        run.march(March::to_area(upstairs(), false));
        if climbs {
            besiege_until(&mut run, 100, |run| run.npcs().iter().any(|npc| npc.link().is_some()));
        }
        besiege_until(&mut run, 900, |run| have_arrived(run, upstairs()));
        assert_eq!(Vec::from_iter(struck(&run)), hits);
    }
}

#[test]
fn a_march_waits_under_a_sealed_floor_until_the_barricade_goes() {
    let mut run = zombies("", "", "area: { from: [2, 18, 0], to: [10, 22, 0] }, groups: 10");
    run.place(&[barricade()]);
    run.march(March::to_area(upstairs(), false));
    besiege_until(&mut run, 400, |run| {
        run.npcs().iter().all(|npc| npc.march().is_some_and(|march| march.is_waiting))
    });
    assert!(run.slots().all(|slot| run.feet(slot).distance([33.0, 12.0, 0.0].into()) < 8.0));
    run.remove(1);
    besiege_until(&mut run, 600, |run| have_arrived(run, upstairs()));
}

#[test]
fn a_walker_goes_round_a_new_wall_on_its_floor_and_under_one_on_the_floor_above() {
    for (low_m, goes_round) in [(0.0, true), (4.0, false)] {
        let mut run = zombies("", "", "area: [22, 10, 0]");
        run.send_to(0, [38.0, 10.0, 0.0]);
        run.steps(3);
        run.place(&[wall(1, [32.0, 6.0, low_m], [32.1, 14.0, low_m + 3.0])]);
        besiege_until(&mut run, 200, |run| run.feet(0).x > 32.0);
        assert_eq!((run.feet(0).y - 10.0).abs() > 3.0, goes_round);
        besiege_until(&mut run, 200, |run| run.is_at(0, [38.0, 10.0, 0.0]));
    }
}
