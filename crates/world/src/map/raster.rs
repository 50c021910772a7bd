//! Which cells a shape covers.

use std::ops::Range;

use crate::limits;

/// In cells. An `f32` would put the edge of a box a hair into the next cell.
pub type Point = [f64; 2];

const SLACK_CELLS: f64 = 1e-6;

#[derive(Clone)]
pub enum Shape {
    /// Covers nothing.
    Point(Point),
    /// Four corners, at any angle. It covers every cell that it overlaps.
    Box([Point; 4]),
    /// Covers every cell that it passes through, leaving no gap at a corner.
    Line(Vec<Point>),
    /// Covers the cells whose centres it holds.
    Polygon(Vec<Point>),
}

impl Shape {
    pub fn upright([left, top]: Point, [right, bottom]: Point) -> Shape {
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

    /// Its least corner and its greatest.
    pub fn extent(&self) -> [Point; 2] {
        let [(left, right), (top, bottom)] = [0, 1].map(|axis| span(self.points().iter().map(|it| it[axis])));
        [[left, top], [right, bottom]]
    }
}

/// A yes or a no for each cell, row by row.
#[derive(Clone)]
pub struct Mask {
    pub columns: usize,
    pub rows: usize,
    pub cells: Vec<bool>,
    steps: usize,
}

impl Mask {
    pub fn new(columns: usize, rows: usize) -> Mask {
        Mask { columns, rows, cells: vec![false; columns * rows], steps: 0 }
    }

    /// A cell off the map is ignored.
    pub fn set(&mut self, [x, y]: [i64; 2]) {
        if (0..self.columns as i64).contains(&x) && (0..self.rows as i64).contains(&y) {
            self.cells[y as usize * self.columns + x as usize] = true;
        }
    }

    pub fn add(&mut self, other: &Mask) {
        self.cells.iter_mut().zip(&other.cells).for_each(|(cell, other)| *cell |= other);
    }

    pub fn remove(&mut self, other: &Mask) {
        self.cells.iter_mut().zip(&other.cells).for_each(|(cell, other)| *cell &= !other);
    }

    pub fn paint(&mut self, shape: &Shape) -> Result<(), String> {
        let [[_, top], [_, bottom]] = shape.extent();
        match shape {
            Shape::Point(_) => {}
            Shape::Box(corners) => {
                for row in overlapped(top, bottom, self.rows) {
                    let (left, right) = span(edges(corners).filter_map(|edge| in_row(edge, row)).flatten());
                    self.fill(row, overlapped(left, right, self.columns), corners.len())?;
                }
            }
            Shape::Line(points) => {
                for leg in points.array_windows() {
                    let (top, bottom) = span(leg.iter().map(|point| point[1]));
                    for row in touched(top, bottom, self.rows) {
                        let (left, right) = span(in_row(*leg, row).into_iter().flatten());
                        self.fill(row, touched(left, right, self.columns), 1)?;
                    }
                }
            }
            Shape::Polygon(points) => {
                for row in centred(top, bottom, self.rows) {
                    let y = row as f64 + 0.5;
                    let crossing = edges(points).filter(|[from, to]| (from[1] > y) != (to[1] > y));
                    let mut crossings: Vec<f64> = crossing.map(|edge| x_at(edge, y)).collect();
                    crossings.sort_by(f64::total_cmp);
                    self.fill(row, 0..0, points.len())?;
                    for &[left, right] in crossings.as_chunks().0 {
                        self.fill(row, centred(left, right, self.columns), 1)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn fill(&mut self, row: usize, columns: Range<usize>, edges_tried: usize) -> Result<(), String> {
        self.steps += edges_tried + columns.len() / limits::CELLS_PER_PAINT_STEP;
        if self.steps > limits::PAINT_STEPS {
            return Err("the shapes cover the map too many times over; merge or simplify them".to_owned());
        }
        self.cells[row * self.columns..][columns].fill(true);
        Ok(())
    }
}

fn span(numbers: impl Iterator<Item = f64>) -> (f64, f64) {
    numbers.fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), it| (min.min(it), max.max(it)))
}

fn edges(corners: &[Point]) -> impl Iterator<Item = [Point; 2]> {
    corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
}

fn x_at([from, to]: [Point; 2], y: f64) -> f64 {
    from[0] + (to[0] - from[0]) * (y - from[1]) / (to[1] - from[1])
}

/// The x of either end of the part of `edge` that lies in `row`.
fn in_row(edge: [Point; 2], row: usize) -> Option<[f64; 2]> {
    let (top, bottom) = span(edge.iter().map(|point| point[1]));
    let (from, to) = (top.max(row as f64), bottom.min(row as f64 + 1.0));
    (from <= to).then(|| if top == bottom { edge.map(|it| it[0]) } else { [from, to].map(|y| x_at(edge, y)) })
}

fn overlapped(min: f64, max: f64, count: usize) -> Range<usize> {
    if max - min < SLACK_CELLS { 0..0 } else { within(min + SLACK_CELLS, (max - SLACK_CELLS).ceil(), count) }
}

/// A line along the far edge of the map falls in the last cell.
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
