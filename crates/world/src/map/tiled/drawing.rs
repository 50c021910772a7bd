//! Where Tiled draws a tile, and so which cells the tile and its collision shapes cover.

use std::rc::Rc;

use throng_terrain::Grid;

use super::projection::{Projection, rotate};
use super::tile_data::Gid;
use super::tileset::Tileset;
use crate::limits;
use crate::map::mask::{Run, StepCounter, too_many_steps};
use crate::map::raster::{EPSILON_CELLS, Point, Shape, add};

/// Collision shapes are drawn by hand. A shape that overshoots its tile by no more than this is clipped to the
/// tile.
const OVERSHOOT_CELLS: f64 = 0.5 + EPSILON_CELLS;

/// The part of a tile that a rule selects.
#[derive(Clone, Copy, PartialEq)]
pub enum TilePart {
    Image,
    Shapes,
}

/// The first and the last cell of a box, along x and then along y.
type CellBox = [[i64; 2]; 2];

/// A tile that is placed as an object.
pub struct TileObject {
    pub tileset: Rc<Tileset>,
    pub number: u32,
    pub gid: Gid,
    /// Zero if the size is omitted, as it is in old maps.
    pub size_px: Point,
    /// The position, in the editor's cells.
    pub at: Point,
    pub degrees: f64,
}

impl TileObject {
    /// The ground under the image, in the editor's cells.
    pub fn ground(&self, projection: Projection) -> Shape {
        self.image(projection).ground().moved(|point| self.in_cells(point, projection))
    }

    /// The cells that the tile's collision shapes cover, in a grid that starts at the editor's cell `origin`.
    pub fn shape_cells(
        &self,
        projection: Projection,
        origin: [i64; 2],
        steps: &mut StepCounter,
    ) -> Result<Vec<Run>, String> {
        let [min, max] = self.ground(projection).extent();
        let under = [0, 1].map(|axis| {
            let first = (min[axis] + EPSILON_CELLS).floor() as i64;
            [first, first.max((max[axis] - EPSILON_CELLS).floor() as i64)]
        });
        let window = Window { corner: origin, side: Grid::MAX_SIDE as usize };
        self.image(projection).shape_cells(|point| self.in_cells(point, projection), under, window, steps)
    }

    fn image(&self, projection: Projection) -> Image<'_> {
        let image_px = self.tileset.image_px(self.number, projection.tile_px);
        let size =
            [0, 1].map(|axis| if self.size_px[axis] == 0.0 { image_px[axis] } else { self.size_px[axis] });
        let anchor = self.tileset.anchor.unwrap_or([if projection.is_isometric { 0.5 } else { 0.0 }, 1.0]);
        let bottom_left = [-anchor[0] * size[0], (1.0 - anchor[1]) * size[1]];
        Image::new(&self.tileset, self.number, self.gid, projection, bottom_left, size)
    }

    fn in_cells(&self, on_screen: Point, projection: Projection) -> Point {
        add(self.at, projection.screen_in_cells(rotate(on_screen, self.degrees)))
    }
}

/// The cells that a tile covers when it is painted on cell `[0, 0]` of a layer that is moved by `layer_offset`
/// cells.
pub fn painted_cells(
    (tileset, number): (&Tileset, u32),
    gid: Gid,
    part: TilePart,
    projection: Projection,
    layer_offset: Point,
    steps: &mut StepCounter,
) -> Result<Vec<Run>, String> {
    let Projection { tile_px, is_isometric } = projection;
    let size = if tileset.is_drawn_at_grid_size { tile_px } else { tileset.image_px(number, tile_px) };
    // The image starts at the bottom left of the cell's bounding box on the screen.
    let bottom_left = [if is_isometric { -tile_px[0] / 2.0 } else { 0.0 }, tile_px[1]];
    let image = Image::new(tileset, number, gid, projection, bottom_left, size);
    let in_cells = |point| add(layer_offset, projection.screen_in_cells(point));

    let [min, max] = image.ground().moved(in_cells).extent();
    let under: CellBox = [0, 1].map(|axis| {
        let length = max[axis] - min[axis];
        let centring = if is_isometric { 0.0 } else { (length - 1.0).min(0.0) / 2.0 };
        if axis == 0 && !is_isometric {
            return whole_cells(min[axis] + centring, length);
        }
        // Along this axis, a larger image extends towards lower coordinates.
        let [near, far] = whole_cells(1.0 - max[axis] + centring, length);
        [-far, -near]
    });
    let [[left, right], [top, bottom]] = under;
    if part == TilePart::Image {
        let rows = (top..=bottom).rev().take(2 * Grid::MAX_SIDE as usize);
        return Ok(rows.map(|row| Run { row, columns: left..right + 1 }).collect());
    }
    let reach = i64::from(Grid::MAX_SIDE);
    let window = Window { corner: [left - reach, bottom - reach], side: 2 * reach as usize };
    let mut runs = image.shape_cells(in_cells, under, window, steps)?;
    if runs.is_empty() || left == right && top == bottom {
        let own = Run { row: bottom, columns: left..left + 1 };
        runs.retain(|run| *run != own);
        runs.push(own);
    }
    Ok(runs)
}

/// Rounds an offset to the nearest cell. Exactly half a tile is a common drawing trick, and rounds towards zero.
pub fn nearest_cell(offset: f64) -> i64 {
    (offset.abs() - 0.5 - EPSILON_CELLS).ceil().max(0.0).copysign(offset) as i64
}

/// The first and last of the cells that a span covers at least half of. Spans that meet leave no cell between them.
fn whole_cells(start: f64, length: f64) -> [i64; 2] {
    let first = nearest_cell(start);
    let is_whole = (length - length.round()).abs() < EPSILON_CELLS;
    let end = if is_whole {
        first + length.round() as i64
    } else {
        (start + length + 0.5 + EPSILON_CELLS).floor() as i64
    };
    [first, if length < 1.0 { first } else { first.max(end - 1) }]
}

/// The square of cells to which rasterising a shape is limited.
struct Window {
    corner: [i64; 2],
    side: usize,
}

/// A tile's image as it lies on the screen, in pixels.
struct Image<'a> {
    tileset: &'a Tileset,
    number: u32,
    gid: Gid,
    projection: Projection,
    /// The image's size before scaling.
    size: Point,
    scale: Point,
    centre: Point,
}

impl<'a> Image<'a> {
    /// Fits the image to a box of `[width, height]`.
    fn new(
        tileset: &'a Tileset,
        number: u32,
        gid: Gid,
        projection: Projection,
        [left, bottom]: Point,
        [width, height]: Point,
    ) -> Image<'a> {
        let size = tileset.image_px(number, projection.tile_px);
        let stretch = [width / size[0], height / size[1]];
        let scale = if tileset.keeps_aspect { [stretch[0].min(stretch[1]); 2] } else { stretch };
        let [across, up] = if gid.is_transposed() { [height, width] } else { [width, height] };
        let offset = [0, 1].map(|axis| tileset.offset_px[axis] * scale[axis]);
        let centre = add([left + across / 2.0, bottom - up / 2.0], offset);
        Image { tileset, number, gid, projection, size, scale, centre }
    }

    /// Converts `point` from the image's own pixels to the screen's.
    fn on_screen(&self, point: Point) -> Point {
        let [x, y] = [0, 1].map(|axis| (point[axis] - self.size[axis] / 2.0) * self.scale[axis]);
        let (transposed, mirrors) =
            (if self.gid.is_transposed() { [y, x] } else { [x, y] }, self.gid.mirrors());
        add(self.centre, [0, 1].map(|axis| if mirrors[axis] { -transposed[axis] } else { transposed[axis] }))
    }

    /// The ground under the image. On an isometric map an image stands upright, on a square of ground that looks as
    /// wide as the image.
    fn ground(&self) -> Shape {
        let [[left, top], [right, bottom]] =
            Shape::axis_aligned([0.0; 2], self.size).moved(|corner| self.on_screen(corner)).extent();
        if !self.projection.is_isometric {
            return Shape::axis_aligned([left, top], [right, bottom]);
        }
        let depth = (right - left) * self.projection.tile_px[1] / self.projection.tile_px[0];
        // A tall image is moved down to put its lower part, such as the side of a block of earth, below the ground.
        let sunk = (self.tileset.offset_px[1] * self.scale[1]).min(bottom - top - depth).max(0.0);
        let (x, near) = (self.centre[0], bottom - sunk);
        Shape::Box([[x, near - depth], [right, near - depth / 2.0], [x, near], [left, near - depth / 2.0]])
    }

    /// The cells that the tile's collision shapes cover. `in_cells` converts a screen point to the editor's cells,
    /// and `under` is the ground under the image.
    fn shape_cells(
        &self,
        in_cells: impl Fn(Point) -> Point,
        under: CellBox,
        Window { corner, side }: Window,
        steps: &mut StepCounter,
    ) -> Result<Vec<Run>, String> {
        // A shape around an upright image includes the image's height, which is not ground.
        let is_upright = self.projection.is_isometric && self.tileset.isometric_grid.is_none();
        let shapes = self.tileset.tiles.get(&self.number).and_then(|tile| tile.shapes.as_deref());
        let mut runs = Vec::new();
        for shape in shapes.unwrap_or_default() {
            steps.spend(shape.points().len())?;
            let shape = shape.clone().moved(|point| in_cells(self.on_screen(point)));
            let [min, max] = shape.extent();
            let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
                let [first, last] = under[axis];
                [
                    if is_upright || first as f64 - min[axis] <= OVERSHOOT_CELLS { first } else { i64::MIN },
                    if is_upright || max[axis] - (last + 1) as f64 <= OVERSHOOT_CELLS {
                        last
                    } else {
                        i64::MAX
                    },
                ]
            });
            let in_window = shape.moved(|point| add(point, corner.map(|it| -it as f64)));
            in_window.cover([side; 2], steps, &mut |row, columns| {
                let [first, last] =
                    [columns.start, columns.end - 1].map(|x| (corner[0] + x as i64).clamp(left, right));
                let run = Run { row: (corner[1] + row as i64).clamp(top, bottom), columns: first..last + 1 };
                if runs.len() <= limits::TILE_RUNS && runs.last() != Some(&run) {
                    runs.push(run);
                }
            })?;
        }
        if runs.len() > limits::TILE_RUNS { Err(too_many_steps()) } else { Ok(runs) }
    }
}
