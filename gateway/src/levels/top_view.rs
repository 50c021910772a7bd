//! A level seen from above, for the web viewer: a picture of the whole, and the navigation mesh in square tiles.

use bytes::Bytes;
use throng_level::Box3;
use throng_proto::game::level::Mesh;
use throng_spatial::{Rect, Vec2, Vec3};

pub const TILE_M: f32 = 128.0;
/// The picture's longer side has at most this many cells.
const MAX_CELLS: f32 = 1024.0;
const MIN_CELL_M: f32 = 0.25;
/// Neighbouring triangles are mostly close in the mesh's order, so a box for each run of this many skips most of them.
const TRIANGLES_PER_RUN: usize = 128;

pub struct TopView {
    pub columns: usize,
    pub rows: usize,
    pub cell_m: f32,
    /// Two bytes for each cell, row by row: the top floor's height from 1 to 255, or 0 for no floor; and its surface.
    pub picture: Bytes,
    origin: Vec2,
    /// The bounds of each run of triangles.
    runs: Vec<Rect>,
}

impl TopView {
    pub(super) fn new(mesh: &Mesh, bounds: Box3) -> TopView {
        let (origin, size) = (bounds.min.truncate(), bounds.max - bounds.min);
        let cell_m = (size.truncate().max_element() / MAX_CELLS).max(MIN_CELL_M);
        let [columns, rows] = [size.x, size.y].map(|side_m| (side_m / cell_m).ceil().max(1.0) as usize);
        let mut cells = vec![[0_u8; 2]; columns * rows];
        let mut runs = vec![Rect::EMPTY; mesh.surfaces.len().div_ceil(TRIANGLES_PER_RUN)];
        for (index, &surface) in mesh.surfaces.iter().enumerate() {
            let corners = corners_of(mesh, index);
            let (outline, run) = (outline_of(corners), &mut runs[index / TRIANGLES_PER_RUN]);
            *run = run.union(outline);
            let [first, last] = [outline.min, outline.max].map(|corner| (corner - origin) / cell_m);
            for row in first.y as usize..rows.min(last.y as usize + 1) {
                for column in first.x as usize..columns.min(last.x as usize + 1) {
                    let centre = origin + (Vec2::new(column as f32, row as f32) + 0.5) * cell_m;
                    let Some(height_m) = height_at(corners, centre) else { continue };
                    let height = (1.0 + 254.0 * (height_m - bounds.min.z) / size.z.max(1.0)).max(1.0) as u8;
                    let cell = &mut cells[row * columns + column];
                    *cell = [height, surface as u8].max(*cell);
                }
            }
        }
        TopView { columns, rows, cell_m, picture: cells.into_flattened().into(), origin, runs }
    }

    /// Eleven little-endian `f32` for each triangle that may touch the tile: three corners, the surface, and the count of
    /// floors under the triangle.
    pub(super) fn tile(&self, mesh: &Mesh, column: u16, row: u16) -> Vec<u8> {
        let min = self.origin + Vec2::new(column.into(), row.into()) * TILE_M;
        let (tile, mut bytes) = (Rect::new(min, min + TILE_M), Vec::new());
        for (run, _) in self.runs.iter().enumerate().filter(|(_, bounds)| bounds.overlaps(tile)) {
            for index in (run * TRIANGLES_PER_RUN..mesh.surfaces.len()).take(TRIANGLES_PER_RUN) {
                let corners = corners_of(mesh, index);
                if outline_of(corners).overlaps(tile) {
                    let numbers = corners.iter().flat_map(Vec3::to_array);
                    let numbers = numbers.chain([mesh.surfaces[index] as f32, mesh.floors[index] as f32]);
                    bytes.extend(numbers.flat_map(f32::to_le_bytes));
                }
            }
        }
        bytes
    }
}

fn corners_of(mesh: &Mesh, triangle: usize) -> [Vec3; 3] {
    [0, 1, 2]
        .map(|corner| Vec3::from_slice(&mesh.vertices[3 * mesh.triangles[3 * triangle + corner] as usize..]))
}

fn outline_of(corners: [Vec3; 3]) -> Rect {
    corners.iter().fold(Rect::EMPTY, |outline, corner| outline.including(corner.truncate()))
}

/// `None` outside the triangle.
fn height_at(corners: [Vec3; 3], point: Vec2) -> Option<f32> {
    let [a, b, c] = corners.map(|corner| corner.truncate() - point);
    let areas = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
    let shares = areas / areas.element_sum();
    shares.cmpge(Vec3::ZERO).all().then(|| shares.dot(Vec3::from_array(corners.map(|corner| corner.z))))
}
