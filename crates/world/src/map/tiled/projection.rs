//! Converts between the editor's pixels and its cells.

use super::document::Element;
use crate::map::raster::Point;
use crate::syntax::{fold, quoted};

/// Positions are clamped to this: far off any map, yet small enough that sums of cells do not overflow. A scaled
/// tile's offset can be much larger.
const FARTHEST_CELLS: f64 = 1e12;

/// Objects are measured along the grid, and tiles' images on the screen. The two differ on an isometric grid.
#[derive(Clone, Copy)]
pub struct Projection {
    pub tile_px: Point,
    pub is_isometric: bool,
}

impl Projection {
    pub fn read(map: Element) -> Result<Projection, String> {
        let is_isometric = match fold(map.text("orientation")).as_str() {
            "orthogonal" => false,
            "isometric" => true,
            "" => return Err("this is not a Tiled map: it has no `orientation`".to_owned()),
            other => {
                let other = quoted(other);
                return Err(format!("the orientation {other} is not supported; use orthogonal or isometric"));
            }
        };
        let tile_px = map.pair("tilewidth", "tileheight")?;
        if tile_px.iter().any(|&side| side < 1.0) {
            return Err("`tilewidth` and `tileheight` must be at least 1".to_owned());
        }
        Ok(Projection { tile_px, is_isometric })
    }

    /// Converts an object's pixels to cells. An isometric map measures objects in tile heights along both axes.
    pub fn in_cells(self, [x, y]: Point) -> Point {
        [x / self.tile_px[usize::from(self.is_isometric)], y / self.tile_px[1]]
    }

    /// Converts an object's pixels to the screen's.
    pub fn on_screen(self, [x, y]: Point) -> Point {
        let [width, height] = self.tile_px;
        if self.is_isometric { [(x - y) * width / height / 2.0, (x + y) / 2.0] } else { [x, y] }
    }

    pub fn screen_in_cells(self, [x, y]: Point) -> Point {
        let [across, down] = [x / self.tile_px[0], y / self.tile_px[1]];
        let cells = if self.is_isometric { [down + across, down - across] } else { [across, down] };
        cells.map(|it| it.clamp(-FARTHEST_CELLS, FARTHEST_CELLS))
    }

    /// Rotates a point in an object's pixels, clockwise on the screen.
    pub fn rotate(self, [x, y]: Point, degrees: f64) -> Point {
        if !self.is_isometric || degrees == 0.0 {
            return rotate([x, y], degrees);
        }
        let stretch = self.tile_px[0] / self.tile_px[1];
        let [across, down] = rotate([(x - y) * stretch, x + y], degrees);
        [(down + across / stretch) / 2.0, (down - across / stretch) / 2.0]
    }
}

/// Rotates a screen point clockwise. Uses `libm` because every node must compute the same cells.
pub fn rotate([x, y]: Point, degrees: f64) -> Point {
    if degrees == 0.0 {
        return [x, y];
    }
    let (sin, cos) = libm::sincos(degrees.to_radians());
    [x * cos - y * sin, x * sin + y * cos]
}
