//! `Terrain`, and the map data that its clones share.

use std::fmt;
use std::sync::{Arc, OnceLock};

use glam::DVec2;
use throng_level::{Box3, Level};
use throng_spatial::{Area, Obstacle, Rect, Vec2};

use crate::areas::Areas;
use crate::bitmap::Bitmap;
use crate::blocked::BlockedCells;
use crate::body::{Body, MAX_SPAN, STEP_M};
use crate::changes::ChangeLog;
use crate::doors::DoorState;
use crate::landmarks::Landmarks;
use crate::lattice::TileCache;
use crate::level::LevelState;
use crate::obstacles::ObstacleIndex;
use crate::{Cell, Grid};

/// A map, its obstacles and the state of its doors. A clone is cheap, and a change to one clone leaves the others alone.
#[derive(Clone)]
pub struct Terrain {
    bounds: Rect,
    /// Set for a grid.
    pub(crate) map: Option<(Arc<Map>, Arc<DoorState>)>,
    pub(crate) level: Option<LevelState>,
    /// `None` while there are no obstacles, so that queries then pay one test.
    pub(crate) obstacles: Option<Arc<ObstacleIndex>>,
    /// Where doors have moved, and where obstacles have come and gone.
    pub(crate) changes: ChangeLog,
    /// Where the health that flow fields charge for has changed.
    pub(crate) health_changes: ChangeLog,
    pub(crate) tiles: TileCache,
}

/// The immutable part of a terrain.
pub(crate) struct Map {
    pub grid: Grid,
    pub cell_m: f64,
    pub cells_per_m: f64,
    /// How many cells the centre of a node may move when it is put on the grid that NPCs move on.
    pub node_rounding: f64,
    /// The cells that stop walking.
    pub walls: BlockedCells,
    /// The cells that stop sight.
    pub opaque: BlockedCells,
    pub highest_m: f32,
    fingerprint: u64,
    /// The tables for each span, each built on first use.
    tables: Box<[NavTables]>,
}

#[derive(Default)]
struct NavTables {
    nodes: OnceLock<BlockedCells>,
    areas: OnceLock<Areas>,
    landmarks: OnceLock<Landmarks>,
}

impl Map {
    fn new(grid: Grid) -> Map {
        let obstacles = |cells| BlockedCells::new(cells, &grid.doors, 1);
        let cell_m = f64::from(grid.cell_m);
        let is_aligned = (cell_m / 2.0 / STEP_M).fract() == 0.0;
        Map {
            cell_m,
            cells_per_m: 1.0 / cell_m,
            node_rounding: if is_aligned { 0.0 } else { STEP_M / 2.0 / cell_m },
            walls: obstacles(Bitmap::new(&grid.cells, grid.width as usize, Cell::stops_walking)),
            opaque: obstacles(Bitmap::new(&grid.cells, grid.width as usize, Cell::stops_sight)),
            highest_m: grid.heights.iter().copied().fold(f32::NEG_INFINITY, f32::max),
            fingerprint: fingerprint(&grid),
            tables: (0..MAX_SPAN).map(|_| NavTables::default()).collect(),
            grid,
        }
    }

    #[inline]
    pub fn in_cells(&self, metres: Vec2) -> DVec2 {
        metres.as_dvec2() * self.cells_per_m
    }

    pub fn nodes(&self, span: i32) -> &BlockedCells {
        if span == 1 {
            return &self.walls;
        }
        let build = || BlockedCells::new(self.walls.rows.fixed.clone(), &self.grid.doors, span);
        self.tables[span as usize - 1].nodes.get_or_init(build)
    }

    pub fn areas(&self, span: i32) -> &Areas {
        self.tables[span as usize - 1].areas.get_or_init(|| Areas::new(self.nodes(span), span))
    }

    pub fn landmarks(&self, span: i32) -> &Landmarks {
        self.tables[span as usize - 1].landmarks.get_or_init(|| Landmarks::new(self.areas(span)))
    }
}

fn fingerprint(grid: &Grid) -> u64 {
    let mut hash = 0_u64;
    let mut add = |value: u64| {
        hash = (hash ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        hash ^= hash >> 32;
    };
    let shape = [grid.width, grid.height, grid.cell_m.to_bits(), grid.heights.len() as u32];
    shape.into_iter().map(u64::from).for_each(&mut add);
    for cells in grid.cells.chunks(32) {
        add(cells.iter().fold(0, |bits, &cell| bits << 2 | cell as u64));
    }
    grid.heights.iter().map(|height| u64::from(height.to_bits())).for_each(&mut add);
    for door in &grid.doors {
        let place = [door.x, door.y, door.width, door.height, u32::from(door.open), door.name.len() as u32];
        place.into_iter().chain(door.name.bytes().map(u32::from)).map(u64::from).for_each(&mut add);
    }
    hash
}

impl Terrain {
    /// Flat ground with nothing on it.
    pub fn open(size: Vec2) -> Terrain {
        Terrain {
            bounds: Rect::new(Vec2::ZERO, size),
            map: None,
            level: None,
            obstacles: None,
            changes: ChangeLog::default(),
            health_changes: ChangeLog::default(),
            tiles: TileCache::default(),
        }
    }

    /// Panics unless `grid` has `width * height` cells, at least one, and all its doors lie within it.
    pub fn new(grid: Grid) -> Terrain {
        assert!([grid.width, grid.height].iter().all(|side| (1..=Grid::MAX_SIDE).contains(side)));
        assert_eq!(grid.cells.len(), (grid.width * grid.height) as usize);
        assert!(grid.heights.is_empty() || grid.heights.len() == grid.cells.len());
        assert!(grid.doors.iter().all(|it| it.x + it.width <= grid.width && it.y + it.height <= grid.height));
        let size = grid.size_m();
        let doors = Arc::new(DoorState::new(&grid.doors));
        Terrain { map: Some((Arc::new(Map::new(grid)), doors)), ..Terrain::open(size) }
    }

    /// The level, with its doors in their initial states.
    pub fn from_level(level: Arc<Level>) -> Terrain {
        let bounds = Rect::new(level.bounds().min.truncate(), level.bounds().max.truncate());
        Terrain { bounds, level: Some(LevelState::new(level)), ..Terrain::open(Vec2::ZERO) }
    }

    #[inline]
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    #[inline]
    pub fn grid(&self) -> Option<&Grid> {
        self.map.as_ref().map(|(map, _)| &map.grid)
    }

    #[inline]
    pub fn level(&self) -> Option<&Arc<Level>> {
        self.level.as_ref().map(|state| &state.level)
    }

    #[inline]
    pub fn is_level(&self) -> bool {
        self.level.is_some()
    }

    /// False on open ground without obstacles. True for every grid and level, because their edges stop walking.
    #[inline]
    pub fn has_walls(&self) -> bool {
        self.map.is_some() | self.level.is_some() | self.obstacles.is_some()
    }

    /// A hash of the grid or the level, which is the same on every platform and ignores doors that have moved. 0 on open ground.
    pub fn fingerprint(&self) -> u64 {
        let of_grid = self.map.as_ref().map_or(0, |(map, _)| map.fingerprint);
        self.level().map_or(of_grid, |level| level.fingerprint())
    }

    /// Builds the tables for agents of these radii, which all clones share. Otherwise the first query for a size
    /// builds them.
    pub fn prepare(&self, radii_m: &[f32]) {
        for body in radii_m.iter().filter_map(|&radius_m| self.body(radius_m)) {
            body.map.landmarks(body.span);
        }
    }

    #[inline]
    pub(crate) fn body(&self, radius_m: f32) -> Option<Body<'_>> {
        self.map.as_ref().map(|(map, doors)| Body::new(map, doors, radius_m))
    }

    pub fn door_count(&self) -> usize {
        let on_grid = self.grid().map_or(0, |grid| grid.doors.len());
        self.level().map_or(on_grid, |level| level.doors().len())
    }

    /// Panics if there is no such door.
    pub fn door_name(&self, door: usize) -> &str {
        match self.level() {
            Some(level) => &level.doors()[door].name,
            None => &self.grid().expect("open ground has no doors").doors[door].name,
        }
    }

    /// The space that a door fills when it is shut. Panics if there is no such door.
    pub fn doorway(&self, door: usize) -> Area {
        if let Some(level) = self.level() {
            let Box3 { min, max } = level.doors()[door].bounds;
            return Area { rect: Rect::new(min.truncate(), max.truncate()), low_m: min.z, high_m: max.z };
        }
        let grid = self.grid().expect("open ground has no doors");
        let (door, corner) =
            (&grid.doors[door], |x: u32, y: u32| Vec2::new(x as f32, y as f32) * grid.cell_m);
        Rect::new(corner(door.x, door.y), corner(door.x + door.width, door.y + door.height)).into()
    }

    pub fn with_doors_open(&self) -> Terrain {
        let mut terrain = self.clone();
        (0..self.door_count()).for_each(|door| _ = terrain.set_door(door, true));
        terrain
    }

    /// The door's index. `name` is matched ignoring case.
    pub fn find_door(&self, name: &str) -> Option<usize> {
        fn folded(name: &str) -> impl Iterator<Item = char> {
            name.chars().flat_map(char::to_lowercase)
        }
        (0..self.door_count()).find(|&door| folded(self.door_name(door)).eq(folded(name)))
    }

    /// False if there is no such door.
    pub fn is_open(&self, door: usize) -> bool {
        door < self.door_count()
            && match (&self.map, &self.level) {
                (Some((_, doors)), _) => !doors.is_shut(door as u32),
                (None, level) => level.as_ref().is_some_and(|level| !level.shut[door]),
            }
    }

    /// Opens or shuts a door. Returns whether its state changed.
    pub fn set_door(&mut self, door: usize, open: bool) -> bool {
        if door >= self.door_count() || self.is_open(door) == open {
            return false;
        }
        if let Some((_, doors)) = &mut self.map {
            *doors = Arc::new(doors.with_toggled([door as u32]));
        } else if let Some(level) = &mut self.level {
            Arc::make_mut(&mut level.shut)[door] = !open;
        }
        self.record_change(self.doorway(door).rect);
        true
    }

    /// Runs after an obstacle has been placed, removed, or changed in more than the amount of its health.
    pub(crate) fn obstacle_changed(&mut self, old: Option<&Obstacle>, new: Option<&Obstacle>) {
        if let Some(level) = &mut self.level {
            level.replace_obstacle(old, new);
        }
        let (old_bounds, new_bounds) = (old.map(Obstacle::bounds), new.map(Obstacle::bounds));
        for rect in old_bounds.filter(|&rect| Some(rect) != new_bounds).into_iter().chain(new_bounds) {
            self.record_change(rect);
        }
    }

    fn record_change(&mut self, rect: Rect) {
        self.changes.record(rect);
        self.tiles.invalidate(rect);
    }

    /// Grows whenever a door of this clone moves, or an obstacle changes in more than the amount of its health.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.changes.revision
    }

    /// Grows whenever a change to an obstacle's health may change what a flow field answers.
    pub fn health_revision(&self) -> u64 {
        self.health_changes.revision
    }

    /// Whether a door or an obstacle within `rect` has changed since `revision`. After more than 1,024 changes anywhere,
    /// this is always true.
    pub fn has_changed_in(&self, rect: Rect, revision: u64) -> bool {
        self.changes.has_changed_in(rect, revision)
    }
}

impl fmt::Debug for Terrain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Terrain"))
            .field("size", &self.bounds.size())
            .field("fingerprint", &self.fingerprint())
            .field("revision", &self.revision())
            .field("obstacles", &self.obstacle_count())
            .finish()
    }
}
