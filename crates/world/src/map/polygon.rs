//! Where a line through the centres of a row of cells is inside a polygon.

use super::mask::Steps;
use super::raster::{Point, SLACK_CELLS, edges, x_at};

/// Where the line crosses the edge that starts at the corner numbered `edge`.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub x: f64,
    edge: usize,
}

#[derive(Clone, Copy)]
pub struct Polygon<'a>(pub &'a [Point]);

impl Polygon<'_> {
    /// From left to right. The line at `y` is inside the polygon between the first two, the next two, and so on.
    pub fn crossings(self, y: f64) -> Vec<Crossing> {
        let crossed = edges(self.0).enumerate().filter(|(_, [from, to])| (from[1] > y) != (to[1] > y));
        let mut crossings: Vec<_> = crossed.map(|(edge, ends)| Crossing { x: x_at(ends, y), edge }).collect();
        crossings.sort_by(|one, other| one.x.total_cmp(&other.x));
        crossings
    }

    pub fn edge(self, crossing: Crossing) -> [Point; 2] {
        [self.0[crossing.edge], self.0[(crossing.edge + 1) % self.0.len()]]
    }

    /// Whether a stretch that holds no cell's centre is only the tip of a corner: the polygon narrows to an end before
    /// the next row, and holds the centre of a cell beside the stretch in the row before.
    pub fn is_tip(self, y: f64, [left, right]: [Crossing; 2], steps: &mut Steps) -> Result<bool, String> {
        let narrows = |way: f64| {
            x_at(self.edge(right), y + way) - x_at(self.edge(left), y + way) < right.x - left.x - SLACK_CELLS
        };
        let ends = |&way: &f64| narrows(way) && self.turns_back(y, way, left) == Some(right.edge);
        let Some(way) = [-1.0, 1.0].into_iter().find(ends) else { return Ok(false) };
        steps.spend(self.0.len())?;
        let cell_border = (left.x - 0.5).ceil();
        Ok([-0.5, 0.5].into_iter().any(|side| self.holds([cell_border + side, y - way])))
    }

    /// Follows the outline from `start`, down if `way` is 1 and up if it is -1. Gives the edge by which the outline
    /// comes back to the line at `y`, unless it first passes the next row's line.
    fn turns_back(self, y: f64, way: f64, start: Crossing) -> Option<usize> {
        let count = self.0.len();
        let is_beyond = |corner: usize| (self.0[corner][1] > y) == (way > 0.0);
        let is_backwards = is_beyond(start.edge);
        let mut corner = if is_backwards { start.edge } else { (start.edge + 1) % count };
        while (self.0[corner][1] - y) * way <= 1.0 {
            let next = (corner + if is_backwards { count - 1 } else { 1 }) % count;
            if !is_beyond(next) {
                return Some(if is_backwards { next } else { corner });
            }
            corner = next;
        }
        None
    }

    fn holds(self, [x, y]: Point) -> bool {
        let crossed = edges(self.0).filter(|[from, to]| (from[1] > y) != (to[1] > y));
        crossed.filter(|&edge| x_at(edge, y) <= x).count() % 2 == 1
    }
}
