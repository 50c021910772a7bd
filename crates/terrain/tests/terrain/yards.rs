//! Small maps with random obstacles, and slow reference answers for them.

use pathfinding::directed::dijkstra::dijkstra;
use throng_spatial::{Footprint, Obstacle, Rect, Vec2};
use throng_terrain::{Cell, Door, Terrain};

use crate::reference::{Random, empty, snapped};

const SIDE_M: f32 = 24.0;
/// The reference tests points this far apart.
const PITCH_M: f32 = 0.125;
const ACROSS: i32 = (SIDE_M / PITCH_M) as i32 + 1;

pub fn fence(id: u64, from: Vec2, to: Vec2, thickness_m: f32) -> Obstacle {
    let size = Vec2::new(from.distance(to), thickness_m);
    Obstacle::new(id, from.midpoint(to), Footprint::Box { size, angle: (to - from).to_angle() })
}

/// A square of fences 0.2 m thick, with `count` on each side. Their ids run from `first_id`, along the south side first.
pub fn base(first_id: u64, centre: Vec2, half_m: f32, count: u64, angle: f32) -> Vec<Obstacle> {
    let corner = |index: u64| {
        let [x, y] = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]][index as usize % 4];
        centre + Vec2::from_angle(angle).rotate(Vec2::new(x, y)) * half_m
    };
    let post = |index: u64| {
        corner(index / count).lerp(corner(index / count + 1), (index % count) as f32 / count as f32)
    };
    (0..4 * count).map(|index| fence(first_id + index, post(index), post(index + 1), 0.2)).collect()
}

pub fn open_with(side_m: f32, obstacles: impl IntoIterator<Item = Obstacle>) -> Terrain {
    let mut terrain = Terrain::open(Vec2::splat(side_m));
    obstacles.into_iter().for_each(|obstacle| assert!(terrain.set_obstacle(obstacle).is_some()));
    terrain
}

pub struct Yard {
    pub seed: u64,
    pub random: Random,
    pub terrain: Terrain,
    /// The same map without obstacles.
    pub bare: Terrain,
    pub obstacles: Vec<Obstacle>,
    pub radius_m: f32,
}

/// Open ground and grids with fences, posts and crates. Half of the obstacles have health.
pub fn yards(count: u64) -> impl Iterator<Item = Yard> {
    (0..count).map(|seed| {
        let mut random = Random(seed);
        let bare = match random.pick(&[0.0, 0.0, 1.0, 2.0, 0.25, 0.3]) {
            0.0 => Terrain::open(Vec2::splat(SIDE_M)),
            cell_m => {
                let side = (SIDE_M / cell_m).round() as u32;
                let mut grid = empty(side, side, cell_m);
                (0..12).for_each(|_| grid.cells[random.below(side * side) as usize] = Cell::Wall);
                let (x, y, open) = (random.below(side - 3), random.below(side), random.below(2) == 0);
                grid.doors.push(Door { name: "gate".into(), x, y, width: 3, height: 1, open });
                Terrain::new(grid)
            }
        };
        let radius_m = random.pick(&[0.1, 0.4, 0.4, 0.4, 0.9]);
        let mut yard = Yard { seed, random, terrain: bare.clone(), bare, obstacles: Vec::new(), radius_m };
        (1..=16).for_each(|id| yard.place(id));
        yard
    })
}

impl Yard {
    /// Places a random obstacle, or replaces it.
    pub fn place(&mut self, id: u64) {
        let (centre, angle) = (self.anywhere(), self.random.share() * 7.0);
        let footprint = match self.random.below(5) {
            0 => Footprint::Circle { radius_m: self.random.pick(&[0.01, 0.3, 2.0]) },
            1 => Footprint::Box { size: Vec2::new(2.0, 3.0), angle },
            _ => Footprint::Box {
                size: Vec2::new(self.random.pick(&[4.0, 12.0, 20.0]), self.random.pick(&[0.01, 0.3])),
                angle: self.random.pick(&[0.0, angle, angle]),
            },
        };
        let mut obstacle =
            Obstacle { blocks_sight: !id.is_multiple_of(3), ..Obstacle::new(id, centre, footprint) };
        if self.random.below(2) == 0 {
            obstacle = obstacle.with_health(self.random.pick(&[0.5, 2.0, 8.0]));
        }
        self.remove(id);
        self.obstacles.push(obstacle);
        self.terrain.set_obstacle(obstacle);
    }

    pub fn remove(&mut self, id: u64) {
        self.obstacles.retain(|obstacle| obstacle.id != id);
        self.terrain.remove_obstacle(id);
    }

    pub fn anywhere(&mut self) -> Vec2 {
        self.random.point() * SIDE_M
    }

    /// A point of the NPCs' grid where the body, made larger by `extra_m`, fits.
    pub fn free_point(&mut self, extra_m: f32) -> Vec2 {
        loop {
            let at = snapped(self.anywhere());
            if self.terrain.is_free(at, self.radius_m + extra_m) {
                return at;
            }
        }
    }

    /// The least distance between a line and the obstacles that `counts`. The distance from a convex shape has one
    /// minimum along a line, which a ternary search finds.
    pub fn gap_m(&self, from: Vec2, to: Vec2, counts: impl Fn(&Obstacle) -> bool) -> f32 {
        let least_m = |obstacle: &Obstacle| {
            let (distance_m, mut low, mut high) =
                (|share| obstacle.distance_m(from.lerp(to, share)), 0.0, 1.0);
            for _ in 0..30 {
                let third = (high - low) / 3.0;
                if distance_m(low + third) < distance_m(high - third) { high -= third } else { low += third }
            }
            distance_m(low)
        };
        let near = Rect::new(from.min(to), from.max(to)).padded(2.0);
        let obstacles = self.obstacles.iter().filter(|it| counts(it) && it.bounds().overlaps(near));
        obstacles.map(least_m).fold(2.0, f32::min)
    }

    pub fn is_clear(&self, from: Vec2, to: Vec2) -> bool {
        self.bare.can_walk(from, to, self.radius_m) && self.gap_m(from, to, |_| true) > self.radius_m - 0.002
    }

    /// The map as a body that is larger by `extra_m` finds it.
    pub fn plan(&self, extra_m: f32) -> Plan {
        let position = |x: i32, y: i32| Vec2::new(x as f32, y as f32) * PITCH_M;
        let is_open =
            |index| self.bare.is_free(position(index % ACROSS, index / ACROSS), self.radius_m + extra_m);
        let mut covers: Vec<_> = (0..ACROSS * ACROSS).map(|index| is_open(index).then_some(0)).collect();
        let clearance_m = self.radius_m.max(0.125) + extra_m;
        for (index, obstacle) in self.obstacles.iter().enumerate() {
            let Rect { min, max } = obstacle.bounds().padded(clearance_m + PITCH_M);
            let [low, high] = [min, max].map(|corner| (corner / PITCH_M).as_ivec2());
            for y in low.y.max(0)..=high.y.min(ACROSS - 1) {
                let row = low.x.max(0)..=high.x.min(ACROSS - 1);
                for x in row.filter(|&x| obstacle.distance_m(position(x, y)) < clearance_m) {
                    let cover = &mut covers[(y * ACROSS + x) as usize];
                    *cover = cover.filter(|_| obstacle.health.is_some()).map(|bits| bits | 1 << index);
                }
            }
        }
        let health = self.obstacles.iter().map(|it| it.health.map_or(0.0, |health| health.current)).collect();
        Plan { covers, health }
    }
}

pub struct Plan {
    /// For each point, a bit for each breakable obstacle that blocks it. `None` if anything else blocks it.
    covers: Vec<Option<u32>>,
    health: Vec<f32>,
}

impl Plan {
    /// The cost of the cheapest way in eight directions. A breacher pays a metre for each point of health.
    pub fn cost_m(&self, from: Vec2, to: Vec2, breaches: bool) -> Option<f32> {
        let [start, goal] = [from, to].map(|at| <(i32, i32)>::from((at / PITCH_M).round().as_ivec2()));
        let cover = |x: i32, y: i32| {
            let is_inside = x >= 0 && y >= 0 && x < ACROSS && y < ACROSS;
            is_inside.then(|| self.covers[(y * ACROSS + x) as usize])?.filter(|&bits| breaches || bits == 0)
        };
        let moves = |&(x, y): &(i32, i32)| {
            let moves = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)];
            moves.into_iter().filter_map(move |(dx, dy)| {
                let met = cover(x + dx, y + dy)? | cover(x + dx, y)? | cover(x, y + dy)?;
                let (mut entered, mut cost_mm) = (met & !cover(x, y)?, if dx * dy == 0 { 125 } else { 177 });
                while entered != 0 {
                    cost_mm += (1000.0 * self.health[entered.trailing_zeros() as usize]) as u32;
                    entered &= entered - 1;
                }
                Some(((x + dx, y + dy), cost_mm))
            })
        };
        dijkstra(&start, moves, |&point| point == goal).map(|(_, cost_mm)| cost_mm as f32 / 1000.0)
    }
}
