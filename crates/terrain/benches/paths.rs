//! The Moving AI queries, by Throng's search with its smoothing and by plain A* from the `pathfinding` crate.
//!
//! A* moves in eight directions with whole-number costs and the octile estimate, and must find the listed length.
//! The two take turns at all the queries of a map, and each query counts at its fastest of three rounds.
//! Run it with `THRONG_TEST_DATA=... cargo bench -p throng-terrain --bench paths`.

#[path = "../tests/support/moving_ai.rs"]
mod moving_ai;
#[path = "support/timing.rs"]
mod timing;

use moving_ai::{MAPS, centre, length, load};
use pathfinding::directed::astar::astar;
use throng_terrain::{Door, Grid, Outcome, Pathfinder, Query, Terrain};
use timing::timed;

const ROUNDS: usize = 3;

const STRAIGHT: u32 = 100_000;
const DIAGONAL: u32 = 141_421;

/// Plain A* for comparison. A cell is one index, and a blocked border removes the need for bounds checks.
struct PlainAStar {
    is_free: Vec<bool>,
    stride: i32,
}

impl PlainAStar {
    fn new(grid: &Grid) -> PlainAStar {
        let stride = grid.width as usize + 2;
        let mut is_free = vec![false; stride * (grid.height as usize + 2)];
        for (index, cell) in grid.cells.iter().enumerate() {
            let (x, y) = (index % grid.width as usize, index / grid.width as usize);
            is_free[(y + 1) * stride + x + 1] = !cell.stops_walking();
        }
        PlainAStar { is_free, stride: stride as i32 }
    }

    fn length(&self, query: &Query) -> f64 {
        let row = self.stride;
        let [start, goal] = [query.start, query.goal].map(|[x, y]| (y as i32 + 1) * row + x as i32 + 1);
        let (goal_x, goal_y) = (goal % row, goal / row);
        let is_free = |cell: i32| self.is_free[cell as usize];
        let moves = [(1, 0), (-1, 0), (0, row), (0, -row), (1, row), (1, -row), (-1, row), (-1, -row)];
        let successors = |&cell: &i32| {
            (moves.iter())
                .filter(move |&&(x, y)| is_free(cell + x + y) && is_free(cell + x) && is_free(cell + y))
                .map(move |&(x, y)| (cell + x + y, if x == 0 || y == 0 { STRAIGHT } else { DIAGONAL }))
        };
        let estimate = |&cell: &i32| {
            let (across, down) = (goal_x.abs_diff(cell % row), goal_y.abs_diff(cell / row));
            across.max(down) * STRAIGHT + across.min(down) * (DIAGONAL - STRAIGHT)
        };
        let (_, cost) = astar(&start, successors, estimate, |&cell| cell == goal).expect("a path");
        f64::from(cost) / f64::from(STRAIGHT)
    }
}

#[derive(Default)]
struct Totals {
    queries: usize,
    steps: u64,
    ours_us: f64,
    theirs_us: f64,
}

impl Totals {
    fn print(&self, name: &str) {
        let [steps, ours, theirs] =
            [self.steps as f64, self.ours_us, self.theirs_us].map(|it| it / self.queries as f64);
        println!(
            "{name:<11} {:>7} {steps:>7.0} {ours:>9.1} {theirs:>12.1} {:>7.1}",
            self.queries,
            theirs / ours
        );
    }
}

fn main() {
    println!("steps and microseconds for one query, on average");
    println!("map         queries   steps    throng  pathfinding   ratio");
    let mut pathfinder = Pathfinder::default();
    let mut all = Totals::default();
    for name in MAPS {
        let (grid, queries) = load(name);
        let (plain, terrain) = (PlainAStar::new(&grid), Terrain::new(grid));
        terrain.prepare(&[0.0]);
        let mut fastest_us = vec![(f64::INFINITY, f64::INFINITY); queries.len()];
        let mut steps = 0;
        for _ in 0..ROUNDS {
            steps = 0;
            for (query, (ours_us, _)) in queries.iter().zip(&mut fastest_us) {
                let (from, to) = (centre(query.start), centre(query.goal));
                let path = timed(ours_us, || pathfinder.find(&terrain, from, to, 0.0, u32::MAX));
                assert_eq!(path.outcome, Outcome::Complete);
                assert!(length(from, &path.points) <= 1.05 * query.optimal_length);
                steps += u64::from(path.steps);
            }
            for (query, (_, theirs_us)) in queries.iter().zip(&mut fastest_us) {
                assert!((timed(theirs_us, || plain.length(query)) - query.optimal_length).abs() < 0.01);
            }
        }
        let mut map = Totals::default();
        for totals in [&mut map, &mut all] {
            totals.queries += queries.len();
            totals.steps += steps;
            totals.ours_us += fastest_us.iter().map(|(ours_us, _)| ours_us).sum::<f64>();
            totals.theirs_us += fastest_us.iter().map(|(_, theirs_us)| theirs_us).sum::<f64>();
        }
        map.print(name);
    }
    all.print("all");
    time_the_largest_map();
    time_short_lines();
}

/// Times walking and sight checks along 30 m, from the start of each query towards its goal.
fn time_short_lines() {
    let (grid, queries) = load("Aftershock");
    let terrain = Terrain::new(grid);
    let line =
        |query: &Query| (centre(query.start), centre(query.start).move_towards(centre(query.goal), 30.0));
    let lines: Vec<_> = queries.iter().map(line).collect();
    let [mut walk_us, mut sight_us] = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        let walks = lines.iter().filter(|(from, to)| terrain.can_walk(*from, *to, 0.4));
        let sights = lines.iter().filter(|(from, to)| terrain.sees(from.extend(1.5), to.extend(1.5)));
        assert!(timed(&mut walk_us, || walks.count()) <= timed(&mut sight_us, || sights.count()));
    }
    let [walk_ns, sight_ns] = [walk_us, sight_us].map(|us| 1000.0 * us / lines.len() as f64);
    println!("a line of 30 cells, in nanoseconds: walking {walk_ns:.0}; sight {sight_ns:.0}");
}

/// Times building the tables for Aftershock tiled eight times each way, with a door for every 128 by 128 cells.
fn time_the_largest_map() {
    let (tile, _) = load("Aftershock");
    let side = Grid::MAX_SIDE;
    let cell =
        |index: u32| tile.cells[(index / side % tile.height * tile.width + index % tile.width) as usize];
    let door = |index: u32| Door {
        name: index.to_string(),
        x: index % 32 * 128,
        y: index / 32 * 128 + 64,
        width: 4,
        height: 1,
        open: false,
    };
    let (cells, doors) = ((0..side * side).map(cell).collect(), (0..1024).map(door).collect());
    let grid = Grid { width: side, height: side, cell_m: 1.0, cells, heights: Vec::new(), doors };
    let [mut new_us, mut prepare_us, mut door_us] = [f64::INFINITY; 3];
    for grid in vec![grid; ROUNDS] {
        let mut terrain = timed(&mut new_us, || Terrain::new(grid));
        timed(&mut prepare_us, || terrain.prepare(&[0.9]));
        let at = terrain.nearest_free(terrain.bounds().centre(), 0.9, 200.0).expect("room to stand");
        assert!(timed(&mut door_us, || terrain.set_door(0, true) && terrain.can_reach(at, at, 0.9)));
    }
    println!("{side} by {side} cells, 1,024 doors, in microseconds");
    println!(
        "new {new_us:.0}; one more size {prepare_us:.0}; moving a door and asking what is reachable {door_us:.0}"
    );
}
