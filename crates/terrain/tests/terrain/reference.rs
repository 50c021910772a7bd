//! Random maps, and slow reference implementations of the queries that share no code with the crate.

use pathfinding::directed::dijkstra::dijkstra;
use throng_spatial::Vec2;
use throng_terrain::{Cell, Door, Grid, Terrain};

/// The crate may treat a body as this much larger than it is, to leave room for rounding.
pub const LEEWAY_M: f32 = 0.1;

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: u32) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (((bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) % u64::from(limit)) as u32
    }

    pub fn share(&mut self) -> f32 {
        self.below(1 << 20) as f32 / (1 << 20) as f32
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    pub fn point(&mut self) -> Vec2 {
        Vec2::new(self.share(), self.share())
    }
}

/// `#` is a wall, `~` a pit, `*` a screen, and each letter a shut door of one cell.
pub fn drawn(rows: &[&str], cell_m: f32) -> Terrain {
    let mut grid = empty(rows[0].len() as u32, rows.len() as u32, cell_m);
    for ((cell, symbol), index) in grid.cells.iter_mut().zip(rows.concat().chars()).zip(0..) {
        *cell = Cell::new("#~".contains(symbol), "#*".contains(symbol));
        if symbol.is_alphabetic() {
            let (x, y) = (index % grid.width, index / grid.width);
            grid.doors.push(Door { name: symbol.into(), x, y, width: 1, height: 1, open: false });
        }
    }
    Terrain::new(grid)
}

pub fn empty(width: u32, height: u32, cell_m: f32) -> Grid {
    let cells = vec![Cell::Open; (width * height) as usize];
    Grid { width, height, cell_m, cells, heights: Vec::new(), doors: Vec::new() }
}

pub fn snapped(point: Vec2) -> Vec2 {
    (point * 16.0).round() / 16.0
}

pub fn legs(from: Vec2, points: &[Vec2]) -> impl Iterator<Item = (Vec2, Vec2)> {
    [from].into_iter().chain(points.iter().copied()).zip(points.iter().copied())
}

pub fn length(from: Vec2, points: &[Vec2]) -> f32 {
    legs(from, points).map(|(from, to)| from.distance(to)).sum()
}

pub struct Case {
    pub seed: u64,
    pub random: Random,
    pub terrain: Terrain,
    pub cell_m: f32,
    pub radius_m: f32,
    /// The width of the body, in whole cells.
    pub span: i32,
    /// The grid's cells, with shut doors as walls.
    cells: Vec<Cell>,
}

/// Maps of boxes, long walls and doors, some wider than a few words of bits, with some of the doors moved.
pub fn cases(count: u64) -> impl Iterator<Item = Case> {
    (0..count).map(|seed| {
        let mut random = Random(seed);
        let (width, height) = random.pick(&[(20, 20), (64, 30), (25, 65), (200, 14), (12, 150), (70, 70)]);
        let (cell_m, radius_m, span) = random.pick(&[
            (1.0, 0.0, 1),
            (1.0, 0.1, 1),
            (1.0, 0.4, 1),
            (1.0, 0.5, 1),
            (1.0, 0.9, 2),
            (1.0, 1.2, 3),
            (0.25, 0.1, 1),
            (0.25, 0.4, 4),
            (0.3, 0.4, 3),
            (0.7, 0.1, 1),
            (32.0, 0.4, 1),
            (8.0, 8.0, 2),
        ]);
        let mut grid = empty(width, height, cell_m);
        for index in 0..1 + random.below(width * height / (8 * span * span) as u32) {
            let (across, down) = random.pick(&[(1, 1), (1, 1), (1, 1), (2, 3), (12, 1), (1, 12), (2, 1)]);
            let (x, y) = (random.below(width - across + 1), random.below(height - down + 1));
            if index % 4 == 0 {
                let open = random.below(2) == 0;
                grid.doors.push(Door { name: format!("{index}"), x, y, width: across, height: down, open });
            } else {
                let cell = random.pick(&[Cell::Wall, Cell::Wall, Cell::Pit, Cell::Screen]);
                (y..y + down)
                    .for_each(|y| grid.cells[(y * width + x) as usize..][..across as usize].fill(cell));
            }
        }
        let mut case =
            Case { seed, random, terrain: Terrain::new(grid), cell_m, radius_m, span, cells: Vec::new() };
        case.move_doors();
        case
    })
}

impl Case {
    fn grid(&self) -> &Grid {
        self.terrain.grid().unwrap()
    }

    pub fn move_doors(&mut self) {
        self.cells = self.grid().cells.clone();
        let width = self.grid().width;
        for (index, door) in self.grid().doors.clone().into_iter().enumerate() {
            let open = self.random.below(2) == 0;
            self.terrain.set_door(index, open);
            for y in (door.y..door.y + door.height).filter(|_| !open) {
                self.cells[(y * width + door.x) as usize..][..door.width as usize].fill(Cell::Wall);
            }
        }
    }

    pub fn cell(&self, (x, y): (i32, i32)) -> Cell {
        let (width, height) = (self.grid().width as i32, self.grid().height as i32);
        let is_inside = (0..width).contains(&x) && (0..height).contains(&y);
        if is_inside { self.cells[(y * width + x) as usize] } else { Cell::Pit }
    }

    pub fn cell_at(&self, at: Vec2) -> (i32, i32) {
        let [x, y] = at.to_array().map(|metres| (f64::from(metres) / f64::from(self.cell_m)).floor() as i32);
        (x, y)
    }

    pub fn anywhere(&mut self) -> Vec2 {
        self.random.point() * self.terrain.bounds().max
    }

    pub fn near(&mut self, at: Vec2, cells: f32) -> Vec2 {
        at + (self.random.point() * 2.0 - 1.0) * cells * self.cell_m
    }

    /// A point of the NPCs' grid where the body fits.
    pub fn free_point(&mut self) -> Vec2 {
        loop {
            let at = snapped(self.anywhere());
            if self.terrain.is_free(at, self.radius_m) {
                return at;
            }
        }
    }

    /// The cells that a square meets on its way, found by clipping the line to each cell in turn.
    pub fn cells_met(&self, from: Vec2, to: Vec2, half_m: f32) -> impl Iterator<Item = (i32, i32)> {
        let (low, high) = (self.cell_at(from.min(to) - half_m), self.cell_at(from.max(to) + half_m));
        let (cell_m, half_m) = (f64::from(self.cell_m), f64::from(half_m));
        let shares = move |cell: i32, from: f32, to: f32| {
            let [one, other] = [f64::from(cell) * cell_m - half_m, f64::from(cell + 1) * cell_m + half_m]
                .map(|side| (side - f64::from(from)) / (f64::from(to) - f64::from(from)));
            (one.min(other).max(0.0), one.max(other).min(1.0))
        };
        (low.1..=high.1).flat_map(move |y| (low.0..=high.0).map(move |x| (x, y))).filter(move |&(x, y)| {
            let (across, down) = (shares(x, from.x, to.x), shares(y, from.y, to.y));
            across.0.max(down.0) <= across.1.min(down.1)
        })
    }

    /// Whether the body, made larger by `extra_m`, meets nothing that stops walking.
    pub fn is_clear(&self, from: Vec2, to: Vec2, extra_m: f32) -> bool {
        let half_m = (self.radius_m + extra_m).max(0.0);
        !self.cells_met(from, to, half_m).any(|cell| self.cell(cell).stops_walking())
    }

    /// The length of the shortest way in eight directions between two points where the body fits.
    pub fn shortest(&self, from: Vec2, to: Vec2) -> Option<f32> {
        let offset_m = self.span as f32 / 2.0 * self.cell_m;
        let [start, goal] = [from, to].map(|at| self.cell_at(at - offset_m + self.cell_m / 2.0));
        let fits = |x, y| {
            (0..self.span.pow(2))
                .all(|it| !self.cell((x + it % self.span, y + it / self.span)).stops_walking())
        };
        let moves = |&(x, y): &(i32, i32)| {
            [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)]
                .into_iter()
                .filter(move |(dx, dy)| fits(x + dx, y + dy) && fits(x + dx, y) && fits(x, y + dy))
                .map(move |(dx, dy)| ((x + dx, y + dy), if dx * dy == 0 { 1000 } else { 1415 }))
        };
        let (_, cost) = dijkstra(&start, moves, |&node| node == goal)?;
        let centre = |(x, y)| Vec2::new(x as f32, y as f32) * self.cell_m + offset_m;
        Some(from.distance(centre(start)) + cost as f32 / 1000.0 * self.cell_m + centre(goal).distance(to))
    }
}
