//! Every limit on a world file. `docs/reference/world-files.md`, `docs/designer/maps.md` and
//! `docs/designer/levels.md` state them.

/// The total size of the paths and contents of a world's YAML files and tables.
pub const WORLD_BYTES: usize = 128_000_000;
pub const SCENARIO_BYTES: usize = 512 * 1024;
pub const FILES: usize = 256;
/// The total size of the paths and contents of a world's maps, tilesets, templates and images.
pub const ASSET_BYTES: usize = 16_000_000;
/// The number of maps, tilesets, templates and images.
pub const ASSETS: usize = 2_048;
pub const PATH_BYTES: usize = 1_024;
pub const DIRECTORY_DEPTH: usize = 8;
/// The number of files and directories, of any kind, that a search for world files looks at.
pub const DIRECTORY_ENTRIES: usize = 20_000;
pub const YAML_DEPTH: usize = 64;
/// The size of the YAML values outside lists of spawners: in one file with every alias expanded, and in all files as
/// they are written.
pub const DEFINITION_BYTES: usize = 2 << 20;
/// The keys and values of all a world's YAML, which are in memory together. A table is read a row at a time.
pub const YAML_VALUES: usize = 16_000_000;
pub const NAME_BYTES: usize = 64;

pub const TABLES: usize = 4_096;
/// As many as a spreadsheet can have.
pub const COLUMNS: usize = 16_384;
pub const ROW_BYTES: usize = 1 << 20;
/// The rows above a table's header, not counting empty lines.
pub const TITLE_ROWS: usize = 100;

pub const MIN_SIDE_M: f64 = 8.0;
pub const WORLD_SIDE_M: f64 = 65_536.0;
pub const REGIONS: u64 = 16_384;
pub const VIEW_M: f64 = 2_000.0;
/// The longest sight, attack range or reach. These set how far a region looks beyond its borders.
pub const RANGE_M: f64 = 2_000.0;
pub const SPEED_M_PER_S: f64 = 2_000.0;
pub const DURATION_S: f64 = 30.0 * 24.0 * 3600.0;
/// The most health or damage. An `f32` holds every whole number up to this limit.
pub const POINTS: f64 = 16_000_000.0;

pub const MAPS: usize = 256;
pub const CELL_M: std::ops::RangeInclusive<f64> = 0.25..=32.0;
/// The cells of all a world's maps together.
pub const WORLD_CELLS: usize = 1 << 25;
/// The cells of all the maps that have heights. Game servers are sent the height of each cell.
pub const HEIGHT_CELLS: usize = 1 << 22;
/// The cells that are examined in search of free ground for spawners.
pub const PLACEMENT_CHECK_CELLS: usize = 1 << 28;
pub const HEIGHT_M: f64 = 2_000.0;
/// The side of a height image in pixels. Height maps often measure a power of two plus one.
pub const HEIGHT_IMAGE_SIDE: usize = 4_097;
/// The shapes in each of a map's lists, such as `walls`.
pub const SHAPES: usize = 16_384;
pub const DOORS: usize = 1_024;
pub const DOOR_SIDE_CELLS: u32 = 256;
/// The work of rasterising one list of shapes or one set of rules: edges tested and runs of cells filled.
pub const PAINT_STEPS: usize = 100_000_000;
pub const CELLS_PER_PAINT_STEP: usize = 64;
pub const PATH_STEPS: u64 = 100_000_000;
pub const GAME_SETTINGS: usize = 256;
pub const GAME_SETTING_BYTES: usize = 4_096;

/// The files of all a world's levels together, with their buffers.
pub const LEVEL_FILE_BYTES: usize = 1 << 30;
/// All a world's baked levels together.
pub const BAKED_BYTES: usize = 256_000_000;
/// The links that one map lists.
pub const LINKS: usize = 4_096;
pub const MIN_LINK_M: f32 = 0.25;
pub const SURFACE_BOXES: usize = 1_024;
/// The highest cost of a surface, and the inverse of the lowest.
pub const COST: f64 = 100.0;
/// The points of one level that are examined in search of free ground for spawners.
pub const PLACEMENT_CHECK_SAMPLES: usize = 1 << 24;

/// The rules in each of a map's lists, such as `blocked`.
pub const MAP_RULES: usize = 64;
/// The tiles of one Tiled map, over all its layers.
pub const MAP_TILES: usize = 1 << 26;
/// The corners of all the objects and collision shapes of one Tiled map.
pub const MAP_POINTS: usize = 1 << 22;
/// The elements of one Tiled file: XML elements other than a layer's tiles, or JSON objects and arrays.
pub const MAP_ELEMENTS: usize = 1 << 18;
/// The attributes of one XML element, or the keys of one JSON object.
pub const MAP_KEYS: usize = 1 << 18;
/// Tiles with an entry of their own, over all the tilesets of one Tiled map.
pub const MAP_DESCRIBED_TILES: usize = 1 << 19;
/// The runs of cells that one tile's collision shapes cover, and the runs cached while a layer is painted.
pub const TILE_RUNS: usize = 1 << 18;
pub const MAP_LAYERS: usize = 1_024;
pub const MAP_TILESETS: usize = 1_024;
/// The properties of one layer, object or tile, counting the members of classes.
pub const MAP_PROPERTIES: usize = 1_024;
pub const MAP_DEPTH: usize = 64;
pub const MAP_NAME_BYTES: usize = 256;
/// The objects that one `take` selects, and the objects of each kind in one Tiled map.
pub const MAP_OBJECTS: usize = 16_384;
/// The size of one Tiled map's objects once converted to areas, routes, doors and spawners.
pub const OBJECT_BYTES: usize = 16 << 20;

pub const AREAS: usize = 4_096;
pub const ROUTES: usize = 4_096;
pub const WAYPOINTS: usize = 1_024;
pub const MIN_LEG_M: f32 = 1.0;
pub const ARCHETYPES: usize = 4_096;
pub const ACTION_NAMES: usize = 4_096;
pub const SPAWNERS: usize = 1_000_000;
/// The spawners that have a `ring`, or waves on command. Each region tests each of its players against them all.
pub const DIRECTED_SPAWNERS: usize = 1_024;
pub const GROUP_SIZE: u64 = 256;
pub const NPCS: u64 = 10_000_000;
/// The low bits of an NPC's id number it within its spawner.
pub const SPAWNER_NPC_BITS: u32 = 24;

pub const RADIUS_M: f64 = 16.0;
pub const PHASES: usize = 32;
/// The timers in one list.
pub const TIMERS: usize = 32;
/// The effects in one list.
pub const EFFECTS: usize = 32;
/// The modifiers of one world, including the built-in `slow`.
pub const MODIFIERS: usize = 1_024;
/// The entries of one archetype's `modifiers`.
pub const CONDITIONAL_MODIFIERS: usize = 64;
/// The most that a modifier scales a number by, and the greatest weight of a faction's threat.
pub const SCALE_PERCENT: f64 = 10_000.0;
pub const TURN_DEG_PER_S: f32 = 100_000.0;
pub const POOL: usize = 256;
pub const WEIGHT: u64 = 1_000_000;
/// The different pairs of an archetype and a spawner's `overrides`, leaving `health` out of the overrides.
pub const VARIANTS: usize = 4_096;
pub const DATA_ENTRIES: usize = 32;
/// The keys and values of one spawner's `data` together.
pub const DATA_BYTES: usize = 1_024;

/// The names in one `renamed_from`.
pub const FORMER_NAMES: usize = 16;
/// The maps of a cluster, counting those that pushes have removed.
pub const MAP_SLOTS: usize = 4_096;

pub const INHERITANCE_DEPTH: usize = 16;
/// The named machines, trees or planners, each kind counted separately and including the built-in definitions.
pub const DEFINITIONS: usize = 1_024;
/// The variables of one archetype, and the facts of one world.
pub const VARIABLES: usize = 64;
pub const PRIORITY: u64 = 1_000_000;
pub const STATES: usize = 255;
pub const SETTINGS: usize = 256;
/// A transition counts once for each state that it leaves and each alternative of its condition.
pub const MACHINE_TRANSITIONS: usize = 4_096;
/// The states, transitions, nodes, actions and text of all archetypes together. Each archetype holds its own copy
/// of its brain.
pub const BRAIN_PARTS: usize = 1_000_000;
pub const BYTES_PER_PART: usize = 32;
/// The conditions in one layer of a brain.
pub const GUARDS: usize = 16_384;
/// The tasks in one layer of a brain.
pub const TASKS: usize = 4_096;
pub const TREE_DEPTH: usize = 32;
pub const CHILDREN: usize = 64;
pub const REPEATS: u64 = 1_000_000;
pub const GOALS: usize = 32;
pub const PLANNER_ACTIONS: usize = 64;
pub const SEARCH: u64 = 4_096;
pub const SPOT_RULES: usize = 8;
pub const CONDITION_BYTES: usize = 1_024;
pub const CONDITION_DEPTH: usize = 16;
pub const CONDITION_ALTERNATIVES: usize = 64;

const _: () =
    assert!(COLUMNS <= u16::MAX as usize && WORLD_BYTES <= u32::MAX as usize / 2, "they fit a `Span`");
const _: () = assert!(ARCHETYPES + VARIANTS <= u16::MAX as usize);
const _: () = assert!(NPCS <= 1 << SPAWNER_NPC_BITS, "one spawner may hold every NPC");
const _: () = assert!(WORLD_SIDE_M <= throng_spatial::MAX_COORDINATE_M as f64);
const _: () = assert!(DURATION_S * (throng_spatial::TickRate::MAX_HZ as f64) < u32::MAX as f64);
