//! Checks a level with random obstacles against exact geometry on the bare level.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Vec3, vec2};
use throng_level::{Filter, FlowSearch, Leg, LegEnd, Level, Outcome, Overlay, Pathfinder, Walker};
use throng_spatial::{Area, Footprint, Obstacle, Rect};

/// How much nearer than its radius a body may come to an obstacle, and how much farther it may be kept.
const INSIDE_M: f32 = 0.17;
const OUTSIDE_M: f32 = 0.25;

/// A level and its obstacles.
#[derive(Clone)]
pub struct Scene<'a> {
    pub level: &'a Level,
    pub radius_m: f32,
    pub filter: Filter<'a>,
    pub overlay: Overlay,
    pub obstacles: BTreeMap<u64, Obstacle>,
}

impl<'a> Scene<'a> {
    pub fn new(level: &'a Level, filter: Filter<'a>) -> Scene<'a> {
        let radius_m = level.sizes()[0].radius_m;
        Scene { level, radius_m, filter, overlay: Overlay::default(), obstacles: BTreeMap::new() }
    }

    pub fn set(&mut self, obstacle: Obstacle) {
        self.remove(obstacle.id);
        self.overlay.add(self.level, &obstacle);
        self.obstacles.insert(obstacle.id, obstacle);
    }

    pub fn remove(&mut self, id: u64) {
        if let Some(obstacle) = self.obstacles.remove(&id) {
            self.overlay.remove(self.level, &obstacle);
        }
    }

    pub fn walker(&self) -> Walker<'_> {
        self.level.walker_among(&self.overlay, self.radius_m, self.filter)
    }

    /// Calls `work` with a walker to which a point of health costs a metre.
    pub fn breaching<T>(&self, work: impl FnOnce(Walker) -> T) -> T {
        let cost = |id| self.obstacles[&id].health.map_or(f32::INFINITY, |health| health.current);
        work(self.walker().with_breach(Some(&cost)))
    }

    fn bare(&self) -> Walker<'_> {
        self.level.walker(self.radius_m, self.filter)
    }

    /// Whether a body is surely in an obstacle.
    fn is_caught(&self, at: Vec3) -> bool {
        let is_at_its_heights = |it: &Obstacle| (it.low_m - 0.3..it.high_m - 1.0).contains(&at.z);
        let is_in = |it: &Obstacle| it.distance_m(at.truncate()) < self.radius_m.max(0.2) - INSIDE_M;
        self.obstacles.values().any(|it| is_at_its_heights(it) && is_in(it))
    }

    /// Whether a straight walk surely passes every obstacle, at whatever height.
    fn is_clear(&self, from: Vec3, to: Vec3) -> bool {
        self.obstacles.values().all(|obstacle| {
            // No point of the next `gap_m` metres can be too near.
            let mut at = from.truncate();
            loop {
                let gap_m = obstacle.distance_m(at) - self.radius_m.max(0.2) - OUTSIDE_M;
                if gap_m < 0.02 || gap_m >= at.distance(to.truncate()) {
                    return gap_m >= 0.02;
                }
                at = at.move_towards(to.truncate(), gap_m);
            }
        })
    }

    #[track_caller]
    fn assert_walk_is_outside(&self, from: Vec3, to: Vec3) {
        let count = (from.distance(to) / 0.1) as u32 + 1;
        for flat in (1..=count).map(|step| from.truncate().lerp(to.truncate(), step as f32 / count as f32)) {
            if self.obstacles.values().any(|it| it.distance_m(flat) < self.radius_m) {
                let at = self.bare().walk(from, flat).end;
                assert!(!self.is_caught(at), "the walk from {from} to {to} is in an obstacle at {at}");
            }
        }
    }
}

pub fn rounded(point: Vec3) -> Vec3 {
    (point * 16.0).round() / 16.0
}

/// Follows a field's legs as an NPC does. Returns the last leg, and the metres walked.
#[track_caller]
pub fn follow(walker: Walker, field: &mut FlowSearch, from: Vec3) -> (Leg, f32) {
    let (mut at, mut length_m) = (from, 0.0);
    for _ in 0..300 {
        field.extend(walker, at, u32::MAX);
        let leg = field.leg(walker, at).0.unwrap_or_else(|| panic!("no leg at {at}, from {from}"));
        let to = rounded(leg.to);
        assert!(matches!(leg.end, LegEnd::Link(_)) || walker.can_walk(at, to), "{at} {leg:?}, from {from}");
        (at, length_m) = (to, length_m + at.distance(to));
        if !matches!(leg.end, LegEnd::Corner | LegEnd::Link(_)) {
            return (leg, length_m);
        }
    }
    panic!("the legs from {from} go round and round at {at}");
}

/// How often each kind of case came up.
#[derive(Debug, Default)]
pub struct Counts {
    pub caught: u32,
    pub reached: u32,
    pub sealed: u32,
    pub breached: u32,
    /// The lengths of the same trips by paths and by fields.
    pub path_m: f32,
    pub flow_m: f32,
}

/// Changes obstacles at random for some rounds, and checks every kind of query between `places` after each.
pub fn check(mut scene: Scene, places: &[Vec3], rng: &mut Rng, rounds: u32, counts: &mut Counts) {
    let places: Vec<Vec3> =
        places.iter().map(|&it| rounded(it)).filter(|&it| scene.bare().is_free(it)).collect();
    let pairs = (0..places.len()).flat_map(|one| (0..one).map(move |other| [one, other]));
    let is_walk = |[a, b]: [Vec3; 2]| {
        a.distance(b) < 15.0 && scene.bare().can_walk(a, b) && scene.bare().can_walk(b, a)
    };
    let walks: Vec<[usize; 2]> = pairs.filter(|pair| is_walk(pair.map(|it| places[it]))).collect();
    for _ in 0..rounds {
        for _ in 0..12 {
            let id = rng.u64(1..=30);
            match rng.u8(..4) {
                0 => scene.remove(id),
                _ => scene.set(random_obstacle(id, *rng.choice(&places).unwrap(), rng)),
            }
        }
        for &at in &places {
            let is_free = scene.walker().is_free(at);
            assert!(if is_free { !scene.is_caught(at) } else { !scene.is_clear(at, at) }, "{at}");
        }
        check_clear_walks(&scene, &places, &walks);
        let mut fresh = Scene::new(scene.level, scene.filter);
        scene.obstacles.values().rev().for_each(|&obstacle| fresh.set(obstacle));
        let free: Vec<Vec3> = places.iter().copied().filter(|&at| scene.is_clear(at, at)).collect();
        let Some(&to) = rng.choice(&free) else { continue };
        let goal = Area { rect: Rect::around(to.truncate(), 0.2), low_m: to.z, high_m: to.z };
        let mut field = FlowSearch::new(scene.walker(), goal);
        for &from in (0..12).map(|_| rng.choice(&places).unwrap()) {
            let find = |walker: Walker| Pathfinder::default().find(walker, from, to, u32::MAX);
            let flow = |walker: Walker| follow(walker, &mut FlowSearch::new(walker, goal), from);
            assert_eq!(find(scene.walker()), find(fresh.walker()), "the order of changes matters");
            assert_eq!(scene.breaching(find), fresh.breaching(find), "the order of changes matters");
            let (last, flow_m) = follow(scene.walker(), &mut field, from);
            assert_eq!((last, flow_m), flow(fresh.walker()), "a field's past matters");
            if !scene.walker().is_free(from) {
                // A caught body steps out wherever it comes near free ground, so it may not finish its first path.
                let has_way_out = scene.walker().nearest_reachable(from, to, f32::INFINITY).is_some();
                assert!(!has_way_out || scene.walker().is_free(rounded(last.to)), "{from} {to} {last:?}");
                counts.caught += 1;
                continue;
            }
            if let Some(path_m) = check_path(&scene, from, to) {
                assert!(!last.is_sealed && goal.contains(rounded(last.to)), "{from} {to} {last:?}");
                counts.reached += 1;
                (counts.path_m, counts.flow_m) = (counts.path_m + path_m, counts.flow_m + flow_m);
            } else if let Some(nearest) = scene.walker().nearest_reachable(from, to, f32::INFINITY) {
                assert!(last.to.distance(nearest) < 0.3, "{from} {to} {last:?} {nearest}");
                counts.sealed += u32::from(scene.bare().can_reach(from, to));
            }
            counts.breached += check_breach(scene.clone(), from, to);
        }
    }
}

fn random_obstacle(id: u64, near: Vec3, rng: &mut Rng) -> Obstacle {
    let angle = if rng.bool() { 0.0 } else { rng.f32() * TAU };
    let footprint = match rng.u8(..4) {
        0 => Footprint::Circle { radius_m: 0.05 + 3.0 * rng.f32() * rng.f32() },
        1 => Footprint::Box { size: 0.5 + 2.0 * vec2(rng.f32(), rng.f32()), angle },
        _ => Footprint::Box { size: vec2(2.0 + 14.0 * rng.f32(), 0.01), angle },
    };
    let centre = near.truncate() + 3.0 * (vec2(rng.f32(), rng.f32()) - 0.5);
    // Whole metres make sides that lie along each other.
    let obstacle = Obstacle::new(id, if rng.bool() { centre.round() } else { centre }, footprint);
    let obstacle =
        if rng.bool() { Obstacle { low_m: near.z, high_m: near.z + 2.0, ..obstacle } } else { obstacle };
    if rng.u8(..4) == 0 { obstacle } else { obstacle.with_health(1.0 + 30.0 * rng.f32()) }
}

/// Walks that pass every obstacle must stay open, and so must every chain of them. No other walk may enter an obstacle.
fn check_clear_walks(scene: &Scene, places: &[Vec3], walks: &[[usize; 2]]) {
    let (walker, mut groups) = (scene.walker(), (0..places.len()).collect::<Vec<_>>());
    for (number, &[one, other]) in walks.iter().enumerate() {
        let (from, to) = (places[one], places[other]);
        if scene.is_clear(from, to) {
            assert!(walker.can_walk(from, to), "{from} {to}");
            let (old, new) = (groups[one], groups[other]);
            groups.iter_mut().filter(|group| **group == old).for_each(|group| *group = new);
        } else if number % 8 == 0 && scene.is_clear(from, from) {
            scene.assert_walk_is_outside(from, walker.walk(from, to.truncate()).end);
            let slid = walker.slide(from, to.truncate());
            assert!(!scene.is_caught(slid) && walker.can_reach(from, slid), "{from} {to} {slid}");
        }
    }
    for (place, group) in groups.into_iter().enumerate().filter(|(place, group)| place != group) {
        assert!(walker.can_reach(places[place], places[group]), "{} {}", places[place], places[group]);
    }
}

/// The length of the path, if there is one.
fn check_path(scene: &Scene, from: Vec3, to: Vec3) -> Option<f32> {
    let path = Pathfinder::default().find(scene.walker(), from, to, u32::MAX);
    let expected = if scene.walker().can_reach(from, to) { Outcome::Complete } else { Outcome::None };
    assert_eq!(path.outcome, expected, "{from} {to}");
    let (mut at, mut is_on_link, mut length_m) = (from, false, 0.0);
    for corner in &path.corners {
        let next = rounded(corner.at);
        assert!(is_on_link || scene.walker().can_walk(at, next), "{at} on {from} {path:?}");
        if !is_on_link {
            scene.assert_walk_is_outside(at, next);
        }
        (at, is_on_link, length_m) = (next, corner.link.is_some(), length_m + at.distance(next));
    }
    (path.outcome == Outcome::Complete).then_some(length_m)
}

/// Breaks each obstacle that a path names, until the goal is reached. Returns how many were broken.
fn check_breach(mut scene: Scene, mut at: Vec3, to: Vec3) -> u32 {
    let mut unbreakable = Scene::new(scene.level, scene.filter);
    scene.obstacles.values().filter(|it| it.health.is_none()).for_each(|&it| unbreakable.set(it));
    let can_reach = scene.breaching(|walker| walker.can_reach(at, to));
    // An obstacle that can be broken still closes a link.
    if !scene.filter.links || scene.level.links().is_empty() {
        assert_eq!(can_reach, unbreakable.walker().can_reach(at, to), "{at} {to}");
    }
    for broken in 0.. {
        let path = scene.breaching(|walker| Pathfinder::default().find(walker, at, to, u32::MAX));
        let Outcome::Breach(id) = path.outcome else {
            assert_eq!(path.outcome, if can_reach { Outcome::Complete } else { Outcome::None }, "{at} {to}");
            return broken;
        };
        let stand = rounded(path.corners.last().unwrap().at);
        let gap_m = scene.obstacles[&id].distance_m(stand.truncate());
        assert!(gap_m <= scene.radius_m.max(0.2) + OUTSIDE_M, "{at} {to} {path:?}");
        assert!(scene.obstacles[&id].health.is_some(), "{at} {to} {path:?}");
        scene.remove(id);
        at = stand;
    }
    unreachable!()
}
