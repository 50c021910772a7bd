//! Scanline intersection: where the line through the centres of a row of cells is inside a polygon.

use super::mask::StepCounter;
use super::raster::{EPSILON_CELLS, Point, edges, x_at};

/// Where the scanline crosses the edge that starts at corner number `edge`.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub x: f64,
    edge: usize,
}

#[derive(Clone, Copy)]
pub struct Polygon<'a>(pub &'a [Point]);

impl Polygon<'_> {
    /// The crossings of the scanline at `y`, from left to right. The line is inside the polygon between the first
    /// two, the next two, and so on.
    pub fn crossings(self, y: f64) -> Vec<Crossing> {
        let crossed = edges(self.0).enumerate().filter(|(_, [from, to])| (from[1] > y) != (to[1] > y));
        let mut crossings: Vec<_> = crossed.map(|(edge, ends)| Crossing { x: x_at(ends, y), edge }).collect();
        crossings.sort_by(|one, other| one.x.total_cmp(&other.x));
        crossings
    }

    pub fn edge(self, crossing: Crossing) -> [Point; 2] {
        [self.0[crossing.edge], self.0[(crossing.edge + 1) % self.0.len()]]
    }

    /// Whether a span that contains no cell centre is only the tip of a corner. It is a tip if the polygon narrows
    /// to an end before the next row, and contains the centre of an adjacent cell in the previous row.
    pub fn is_tip(
        self,
        y: f64,
        [left, right]: [Crossing; 2],
        steps: &mut StepCounter,
    ) -> Result<bool, String> {
        let narrows = |direction: f64| {
            x_at(self.edge(right), y + direction) - x_at(self.edge(left), y + direction)
                < right.x - left.x - EPSILON_CELLS
        };
        let ends =
            |&direction: &f64| narrows(direction) && self.turns_back(y, direction, left) == Some(right.edge);
        let Some(direction) = [-1.0, 1.0].into_iter().find(ends) else { return Ok(false) };
        steps.spend(self.0.len())?;
        let cell_border = (left.x - 0.5).ceil();
        Ok([-0.5, 0.5].into_iter().any(|side| self.contains([cell_border + side, y - direction])))
    }

    /// Follows the outline from `start`, down if `direction` is 1 and up if it is -1. Returns the edge by which the
    /// outline comes back to the scanline at `y`, or `None` if it first passes the next row's scanline.
    fn turns_back(self, y: f64, direction: f64, start: Crossing) -> Option<usize> {
        let count = self.0.len();
        let is_beyond = |corner: usize| (self.0[corner][1] > y) == (direction > 0.0);
        let is_backwards = is_beyond(start.edge);
        let mut corner = if is_backwards { start.edge } else { (start.edge + 1) % count };
        while (self.0[corner][1] - y) * direction <= 1.0 {
            let next = (corner + if is_backwards { count - 1 } else { 1 }) % count;
            if !is_beyond(next) {
                return Some(if is_backwards { next } else { corner });
            }
            corner = next;
        }
        None
    }

    fn contains(self, [x, y]: Point) -> bool {
        let crossed = edges(self.0).filter(|[from, to]| (from[1] > y) != (to[1] > y));
        crossed.filter(|&edge| x_at(edge, y) <= x).count() % 2 == 1
    }
}
