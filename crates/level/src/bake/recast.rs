//! Bakes one tile with navmesh-rs, a port of Recast. Recast's `y` is up, and its coordinates here are the tile's own.

use glam::{Vec2, Vec3, Vec3Swizzles};
use navmesh_rs::recast::{
    CONTOUR_TESS_WALL_EDGES, CompactHeightfield, ContourSet, Heightfield, MESH_NULL_IDX, NULL_AREA, PolyMesh,
    PolyMeshDetail, SPAN_MAX_HEIGHT, build_distance_field, build_regions, erode_walkable_area,
};
use navmesh_rs::{Error, Workspace};

use crate::geometry::Box3;
use crate::mesh::outline::{Ground, Outline};
use crate::settings::{BodySize, Settings};

const TILE_CELLS: i32 = 128;
const POLYGON_CORNERS: usize = 6;
/// Smaller islands are dropped, unless they cross the side of a tile.
const MIN_ISLAND_M2: f32 = 2.0;
/// Smaller regions are merged with a neighbour.
const MERGE_REGION_CELLS: i32 = 400;
const MAX_EDGE_ERROR_CELLS: f32 = 1.3;
const MAX_WALL_EDGE_CELLS: i32 = 60;
/// The ground's triangles need only be near enough for `Sight::settle` to find the right floor.
const GROUND_SAMPLE_CELLS: f32 = 8.0;
const GROUND_ERROR_M: f32 = 0.25;

type Polygons = Vec<(Outline, Ground)>;

/// The voxels for one size of body.
pub(super) struct Voxels {
    cell_m: f32,
    layer_m: f32,
    radius_cells: i32,
    height_m: f32,
    climb_m: f32,
    /// Recast takes ground for a ledge if it rises by more than this across two cells. The climb alone would rule out
    /// walkable slopes when the cells are large.
    ledge_m: f32,
}

/// Where voxels of two areas meet, Recast keeps the higher id. So plain ground has the lowest.
pub(super) fn area_id(surface: Option<u8>) -> u8 {
    surface.map_or(1, |surface| surface + 2)
}

impl Voxels {
    pub fn new(cell_m: f32, size: BodySize, settings: &Settings) -> Voxels {
        Voxels {
            cell_m,
            // Recast counts headroom in a byte.
            layer_m: (cell_m / 2.0).min(0.1).max(size.height_m / 200.0),
            radius_cells: (size.radius_m / cell_m - 0.02).ceil() as i32,
            height_m: size.height_m,
            climb_m: settings.climb_m,
            ledge_m: settings.climb_m.max(2.0 * cell_m * libm::tanf(settings.slope_degrees.to_radians())),
        }
    }

    pub fn tile_m(&self) -> f32 {
        TILE_CELLS as f32 * self.cell_m
    }

    pub fn border_m(&self) -> f32 {
        self.border_cells() as f32 * self.cell_m
    }

    fn border_cells(&self) -> i32 {
        self.radius_cells + 3
    }
}

/// `triangles` gives each triangle with its area id.
pub(super) fn bake_tile(
    voxels: &Voxels,
    origin: Vec2,
    triangles: impl Iterator<Item = ([Vec3; 3], u8)> + Clone,
) -> Result<Polygons, Error> {
    if triangles.clone().all(|(_, area)| area == NULL_AREA) {
        return Ok(Vec::new());
    }
    let bounds = Box3::around(triangles.clone().flat_map(|(corners, _)| corners));
    // A very tall tile needs thicker layers. Otherwise the layers of all tiles line up.
    let layer_m = voxels.layer_m.max(bounds.size().z / (SPAN_MAX_HEIGHT - 8) as f32);
    let base_m = ((bounds.min.z / layer_m).floor() - 1.5) * layer_m;
    let corner = (origin - voxels.border_m()).extend(base_m);
    let (cell_m, border) = (voxels.cell_m, voxels.border_cells());
    let headroom = ((voxels.height_m / layer_m - 1e-3).ceil() as i32).max(3);
    let climb = (voxels.climb_m / layer_m + 1e-3) as i32;

    let work = &mut Workspace::new();
    let side = TILE_CELLS + 2 * border;
    let top = [side as f32 * cell_m, bounds.max.z - base_m + layer_m, side as f32 * cell_m];
    let mut solid = Heightfield::new(work, side, side, [0.0; 3], top, cell_m, layer_m)?;
    let (mut vertices, mut areas) = (Vec::new(), Vec::new());
    for (corners, area) in triangles {
        vertices.extend(corners.into_iter().flat_map(|point| (point - corner).xzy().to_array()));
        areas.push(area);
    }
    let indices: Vec<i32> = (0..3 * areas.len() as i32).collect();
    solid.rasterize_triangles(work, &vertices, &indices, &areas, climb)?;
    solid.filter_low_hanging_walkable_obstacles(work, climb)?;
    solid.filter_ledge_spans(work, headroom, (voxels.ledge_m / layer_m + 1e-3) as i32)?;
    solid.filter_walkable_low_height_spans(work, headroom)?;

    let mut open = CompactHeightfield::build(work, headroom, climb, &solid)?;
    erode_walkable_area(work, voxels.radius_cells, &mut open)?;
    build_distance_field(work, &mut open)?;
    build_regions(work, &mut open, border, (MIN_ISLAND_M2 / (cell_m * cell_m)) as i32, MERGE_REGION_CELLS)?;
    let contours =
        ContourSet::build(work, &open, MAX_EDGE_ERROR_CELLS, MAX_WALL_EDGE_CELLS, CONTOUR_TESS_WALL_EDGES)?;
    if contours.conts.is_empty() {
        return Ok(Vec::new());
    }
    let mesh = PolyMesh::build(work, &contours, POLYGON_CORNERS as i32)?;
    let detail = PolyMeshDetail::build(work, &mesh, &open, GROUND_SAMPLE_CELLS * cell_m, GROUND_ERROR_M)?;
    Ok(polygons(&mesh, &detail, corner))
}

fn polygons(mesh: &PolyMesh, detail: &PolyMeshDetail, tile_corner: Vec3) -> Polygons {
    let records = mesh.polys.as_chunks::<{ 2 * POLYGON_CORNERS }>().0;
    let polygon = |((record, &area), part): ((&[u16; 12], &u8), &[u32; 4])| {
        let (indices, neighbours) = record.split_at(POLYGON_CORNERS);
        let count = indices.iter().take_while(|&&index| index != MESH_NULL_IDX).count();
        let [first_vertex, vertex_count, first_triangle, triangle_count] = part.map(|it| it as usize);
        let vertices = &detail.verts.as_chunks().0[first_vertex..][..vertex_count];
        let vertices: Vec<Vec3> =
            vertices.iter().map(|&vertex| Vec3::from_array(vertex).xzy() + tile_corner).collect();
        let triangles = &detail.tris.as_chunks().0[first_triangle..][..triangle_count];
        let outline = Outline {
            corners: vertices[..count].into(),
            walls: (0..count)
                .filter(|&edge| neighbours[edge] == MESH_NULL_IDX)
                .map(|edge| 1_u16 << edge)
                .sum(),
            surface: area.checked_sub(2),
            ..Outline::default()
        };
        (outline, Ground { vertices, triangles: triangles.iter().map(|&[a, b, c, _]| [a, b, c]).collect() })
    };
    records.iter().zip(&mesh.areas).zip(detail.meshes.as_chunks().0).map(polygon).collect()
}
