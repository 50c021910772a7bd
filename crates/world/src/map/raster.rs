//! Rasterises shapes: finds the cells that a shape covers.

use std::ops::Range;

use super::mask::StepCounter;
use super::polygon::Polygon;
use crate::limits;

/// A position in cells. With `f32`, rounding could put the edge of a box just inside the next cell.
pub type Point = [f64; 2];

pub const EPSILON_CELLS: f64 = 1e-6;

pub fn add(one: Point, other: Point) -> Point {
    [one[0] + other[0], one[1] + other[1]]
}

#[derive(Clone)]
pub enum Shape {
    /// Covers nothing.
    Point(Point),
    /// Four corners, at any angle. Covers every cell that it overlaps. A box with no width is a line.
    Box([Point; 4]),
    /// Covers every cell that it passes through, leaving no gap at a corner.
    Line(Vec<Point>),
    /// Covers the cells whose centres it contains. Where it is thin enough to pass between two centres, it also
    /// covers the cells that it passes through, so that a thin wall has no gap.
    Polygon(Vec<Point>),
}

impl Shape {
    pub fn axis_aligned([left, top]: Point, [right, bottom]: Point) -> Shape {
        Shape::Box([[left, top], [right, top], [right, bottom], [left, bottom]])
    }

    pub fn points(&self) -> &[Point] {
        match self {
            Shape::Point(point) => std::slice::from_ref(point),
            Shape::Box(corners) => corners,
            Shape::Line(points) | Shape::Polygon(points) => points,
        }
    }

    pub fn moved(mut self, to: impl Fn(Point) -> Point) -> Shape {
        let points = match &mut self {
            Shape::Point(point) => std::slice::from_mut(point),
            Shape::Box(corners) => corners,
            Shape::Line(points) | Shape::Polygon(points) => points.as_mut_slice(),
        };
        points.iter_mut().for_each(|point| *point = to(*point));
        self
    }

    /// The minimum and maximum corners of the bounding box.
    pub fn extent(&self) -> [Point; 2] {
        let [(left, right), (top, bottom)] = [0, 1].map(|axis| span(self.points().iter().map(|it| it[axis])));
        [[left, top], [right, bottom]]
    }

    pub fn has_size(&self) -> bool {
        self.points().iter().any(|point| *point != self.points()[0])
    }

    /// Calls `fill` with the row and columns of each run of cells that the shape covers in a grid of `size`.
    pub fn cover(
        &self,
        size: [usize; 2],
        steps: &mut StepCounter,
        fill: &mut dyn FnMut(usize, Range<usize>),
    ) -> Result<(), String> {
        let mut raster = Raster { size, steps, fill };
        let [min, max] = self.extent();
        let passes_no_centre = |axis: usize| (min[axis] - 0.5).ceil() == (max[axis] - 0.5).ceil();
        match self {
            Shape::Line(points) => raster.line(points),
            Shape::Point(_) => Ok(()),
            _ if !self.has_size() => Ok(()),
            Shape::Box(corners) if is_flat(corners) => raster.line(&[corners[0], corners[2]]),
            Shape::Box(corners) => raster.convex(corners),
            Shape::Polygon(_) if passes_no_centre(0) && passes_no_centre(1) => {
                raster.line(&[add(min, max).map(|sum| sum / 2.0); 2])
            }
            Shape::Polygon(points) => {
                raster.polygon(points, Scan::Rows)?;
                raster.polygon(&points.iter().map(|&[x, y]| [y, x]).collect::<Vec<_>>(), Scan::Columns)
            }
        }
    }
}

/// Whether a side of the box is too short for the box to overlap any cell.
fn is_flat(corners: &[Point; 4]) -> bool {
    edges(corners)
        .any(|[from, to]| (from[0] - to[0]).abs().max((from[1] - to[1]).abs()) <= 2.0 * EPSILON_CELLS)
}

#[derive(Clone, Copy, PartialEq)]
enum Scan {
    Rows,
    /// The polygon is given with x and y swapped.
    Columns,
}

struct Raster<'a> {
    size: [usize; 2],
    steps: &'a mut StepCounter,
    fill: &'a mut dyn FnMut(usize, Range<usize>),
}

impl Raster<'_> {
    /// Fills the cells that a convex shape overlaps. Two corners make an edge, which fills no cell that it only
    /// borders.
    fn convex(&mut self, corners: &[Point]) -> Result<(), String> {
        let (top, bottom) = span(corners.iter().map(|corner| corner[1]));
        for row in overlapped(top, bottom, self.size[1]) {
            let (left, right) = span(edges(corners).filter_map(|edge| in_row(edge, row)).flatten());
            self.fill(row, overlapped(left, right, self.size[0]), corners.len())?;
        }
        Ok(())
    }

    fn line(&mut self, points: &[Point]) -> Result<(), String> {
        for leg in points.array_windows() {
            let (top, bottom) = span(leg.iter().map(|point| point[1]));
            for row in touched(top, bottom, self.size[1]) {
                let (left, right) = span(in_row(*leg, row).into_iter().flatten());
                self.fill(row, touched(left, right, self.size[0]), 1)?;
            }
        }
        Ok(())
    }

    /// Fills a polygon. The row scan finds the cell centres inside it. Both scans find where it passes between two
    /// centres.
    fn polygon(&mut self, points: &[Point], scan: Scan) -> Result<(), String> {
        let (polygon, (top, bottom)) = (Polygon(points), span(points.iter().map(|point| point[1])));
        let on_grid = |[x, y]: Point| if scan == Scan::Rows { [x, y] } else { [y, x] };
        for row in centred(top, bottom, self.size[usize::from(scan == Scan::Rows)]) {
            let y = row as f64 + 0.5;
            self.steps.spend(points.len())?;
            for &[left, right] in polygon.crossings(y).as_chunks().0 {
                if (left.x - 0.5).ceil() < (right.x - 0.5).ceil() {
                    if scan == Scan::Rows {
                        self.fill(row, centred(left.x, right.x, self.size[0]), 1)?;
                    }
                } else if !polygon.is_tip(y, [left, right], self.steps)? {
                    self.line(&[on_grid([(left.x + right.x) / 2.0, y]); 2])?;
                    // Following both edges to the adjacent rows joins this cell to the rest by a side, not just at
                    // a corner.
                    for edge in [left, right].map(|crossing| polygon.edge(crossing)) {
                        let ends = edge.map(|end| end[1].clamp(y - 1.0, y + 1.0));
                        self.convex(&ends.map(|y| on_grid([x_at(edge, y), y])))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn fill(&mut self, row: usize, columns: Range<usize>, edges_tried: usize) -> Result<(), String> {
        self.steps.spend(edges_tried + columns.len() / limits::CELLS_PER_PAINT_STEP)?;
        if !columns.is_empty() {
            (self.fill)(row, columns);
        }
        Ok(())
    }
}

fn span(numbers: impl Iterator<Item = f64>) -> (f64, f64) {
    numbers.fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), it| (min.min(it), max.max(it)))
}

pub fn edges(corners: &[Point]) -> impl Iterator<Item = [Point; 2]> {
    corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
}

pub fn x_at([from, to]: [Point; 2], y: f64) -> f64 {
    from[0] + (to[0] - from[0]) * (y - from[1]) / (to[1] - from[1])
}

/// The x of each end of the part of `edge` that lies in `row`.
fn in_row(edge: [Point; 2], row: usize) -> Option<[f64; 2]> {
    let (top, bottom) = span(edge.iter().map(|point| point[1]));
    let (from, to) = (top.max(row as f64), bottom.min(row as f64 + 1.0));
    (from <= to).then(|| if top == bottom { edge.map(|it| it[0]) } else { [from, to].map(|y| x_at(edge, y)) })
}

fn overlapped(min: f64, max: f64, count: usize) -> Range<usize> {
    within(min + EPSILON_CELLS, (max - EPSILON_CELLS).ceil(), count)
}

/// The cells that the span from `min` to `max` touches. A line along the far edge of the map falls in the last
/// cell.
fn touched(min: f64, max: f64, count: usize) -> Range<usize> {
    within(if min == count as f64 { min - 1.0 } else { min }, max.floor() + 1.0, count)
}

fn centred(min: f64, max: f64, count: usize) -> Range<usize> {
    within((min - 0.5).ceil(), (max - 0.5).ceil(), count)
}

fn within(start: f64, end: f64, count: usize) -> Range<usize> {
    let end = (end as usize).min(count);
    (start as usize).min(end)..end
}
