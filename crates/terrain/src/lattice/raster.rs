//! Where the lattice's points are, and which of them a body fits at.

use std::sync::{Arc, LazyLock};

use glam::{DVec2, IVec2};
use throng_spatial::{Rect, Vec2};

use super::tile::{Rows, TILE_SIDE, Tile};
use crate::Terrain;
use crate::body::{Body, STEP_M};
use crate::obstacles::{MIN_CLEARANCE_M, Outline, clearance_m};
use crate::sweep::floor;

/// The distance between lattice points. A gap that is 0.2 m wider than a body has a chain of free points, whichever way
/// the gap is turned.
pub(crate) const PITCH_M: f64 = 2.0 * STEP_M;

const SIDE: usize = TILE_SIDE as usize;

static OPEN_TILE: LazyLock<Arc<Tile>> = LazyLock::new(|| Arc::new(Tile::new(&[!0; SIDE], &[])));
static BLOCKED_TILE: LazyLock<Arc<Tile>> = LazyLock::new(|| Arc::new(Tile::new(&[0; SIDE], &[])));

/// The lattice of one body size on one terrain.
#[derive(Clone, Copy)]
pub(crate) struct Raster<'a> {
    terrain: &'a Terrain,
    body: Option<Body<'a>>,
    /// Whether a corridor of cells that the body just fits may lie between two lines of the lattice. The lower line is
    /// then moved to the corridor's middle, so that the lattice loses no way that the grid has.
    moves_lines: bool,
    /// How far free points are from obstacles: enough for the line between two neighbours to be clear as well.
    pub clearance_m: f64,
}

/// The lattice point nearest to a position, or to the nearest position that any map has. A tie goes to the lower
/// point, which is the one whose line may have been moved there.
pub(crate) fn point_at(at: Vec2) -> IVec2 {
    (at.as_dvec2() / PITCH_M + 0.499).as_ivec2().clamp(IVec2::ZERO, IVec2::splat(1 << 24))
}

impl<'a> Raster<'a> {
    pub fn new(terrain: &'a Terrain, radius_m: f32) -> Raster<'a> {
        let body = terrain.body(radius_m);
        let moves_lines = body.is_some_and(|body| {
            let room_m = (f64::from(body.span) / 2.0 - body.half) * body.map.cell_m;
            (body.map.cell_m / 2.0 / PITCH_M).fract() != 0.0 && room_m <= STEP_M
        });
        let half_gap_m = (PITCH_M + if moves_lines { STEP_M } else { 0.0 }) / 2.0;
        let clearance_m = DVec2::new(clearance_m(radius_m).max(MIN_CLEARANCE_M), half_gap_m).length();
        Raster { terrain, body, moves_lines, clearance_m }
    }

    /// The position of a lattice point, which is on the grid that NPCs move on.
    pub fn position(self, point: IVec2) -> Vec2 {
        let even = (point.as_dvec2() * PITCH_M).as_vec2();
        let Some(body) = self.body.filter(|_| self.moves_lines) else { return even };
        let middle = body.centre(body.nearest_node(even));
        Vec2::select((middle - even).cmpeq(Vec2::splat(STEP_M as f32)), middle, even)
    }

    pub fn tile(self, key: IVec2) -> Arc<Tile> {
        let origin = key * TILE_SIDE;
        let lines: [Vec2; SIDE] = std::array::from_fn(|index| self.position(origin + index as i32));
        let mut open =
            self.body.map_or_else(|| self.within_bounds(&lines), |body| between_walls(body, &lines));
        let mut breakable = Vec::new();
        if let Some(obstacles) = self.terrain.ground_obstacles() {
            let rect = Rect::new(lines[0], lines[SIDE - 1]).padded((self.clearance_m + STEP_M) as f32);
            obstacles.for_each_in(rect, |outline| {
                let rows = self.covered(outline, &lines);
                if !outline.is_breakable {
                    open.iter_mut().zip(rows).for_each(|(open, covered)| *open &= !covered);
                } else if rows != [0; SIDE] {
                    breakable.push((outline.id, rows));
                }
            });
        }
        breakable.sort_unstable_by_key(|&(id, _)| id);
        if open == [0; SIDE] {
            Arc::clone(&BLOCKED_TILE)
        } else if open == [!0; SIDE] && breakable.is_empty() {
            Arc::clone(&OPEN_TILE)
        } else {
            Arc::new(Tile::new(&open, &breakable))
        }
    }

    fn within_bounds(self, lines: &[Vec2; SIDE]) -> Rows {
        let Rect { min, max } = self.terrain.bounds();
        let columns = columns_between(lines, min.x.into(), max.x.into());
        lines.map(|line| if (min.y..=max.y).contains(&line.y) { columns } else { 0 })
    }

    fn covered(self, outline: &Outline, lines: &[Vec2; SIDE]) -> Rows {
        let near = outline.bounds.padded((self.clearance_m + STEP_M) as f32);
        lines.map(|line| {
            let span = || outline.span(DVec2::new(0.0, line.y.into()), DVec2::X, self.clearance_m);
            let span = (near.min.y..=near.max.y).contains(&line.y).then(span).flatten();
            span.map_or(0, |(low, high)| columns_between(lines, low, high))
        })
    }
}

fn columns_between(lines: &[Vec2; SIDE], low_m: f64, high_m: f64) -> u64 {
    let lowest = |count: usize| ((1_u128 << count) - 1) as u64;
    lowest(lines.partition_point(|line| f64::from(line.x) <= high_m))
        & !lowest(lines.partition_point(|line| f64::from(line.x) < low_m))
}

/// The points at which a body fits between a grid's walls and shut doors.
fn between_walls(body: Body, lines: &[Vec2; SIDE]) -> Rows {
    let nodes = body.nodes();
    // On each axis a body takes up one node or two. `None` is beyond the map's edge.
    let taken = |at_m: f32, count: i32| {
        let at = f64::from(at_m) * body.map.cells_per_m;
        let (low, high) = (floor(at - body.half), floor(at + body.half) + 1 - body.span);
        (low >= 0 && high < count).then_some((low, high))
    };
    let mut columns: Vec<((i32, i32), u64)> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        match (taken(line.x, nodes.size().x), columns.last_mut()) {
            (Some(range), Some((last, bits))) if range == *last => *bits |= 1 << index,
            (range, _) => columns.extend(range.map(|range| (range, 1 << index))),
        }
    }
    let (Some(&((first, _), _)), Some(&((_, last), _))) = (columns.first(), columns.last()) else {
        return [0; SIDE];
    };
    let inside = columns.iter().fold(0, |all, (_, bits)| all | bits);
    let open_in_row = |y: i32| {
        let is_open = |range| nodes.rows.blocked_between(body.doors, y, range, true).is_none();
        if is_open((first, last)) {
            return inside;
        }
        columns.iter().filter(|(range, _)| is_open(*range)).fold(0, |all, (_, bits)| all | bits)
    };
    let mut latest = (-1, 0);
    let mut cached = |y: i32| {
        if latest.0 != y {
            latest = (y, open_in_row(y));
        }
        latest.1
    };
    let mut previous = (None, 0);
    lines.map(|line| {
        let range = taken(line.y, nodes.size().y);
        if range != previous.0 {
            previous = (range, range.map_or(0, |(low, high)| cached(low) & cached(high)));
        }
        previous.1
    })
}
