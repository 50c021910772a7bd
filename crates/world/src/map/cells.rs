//! Builds a map's cells from a size, rows of text or a map file, then applies the shapes of the world file.

use std::ops::RangeInclusive;
use std::rc::Rc;

use throng_spatial::{Engine, Rect, Vec2};
use throng_terrain::{Cell, Grid, Terrain};

use super::import::{CellEffect, Cells, ImportedMap};
use super::mask::Mask;
use super::tiled::MapRule;
use super::{heights, objects, shapes};
use crate::assets::resolve;
use crate::coordinates::Coordinates;
use crate::quantities::read_size;
use crate::syntax::{Fields, Node, SymbolTable, Value, quoted};
use crate::{Files, keys, limits};

const SIDE_M: RangeInclusive<f64> = limits::MIN_SIDE_M..=limits::WORLD_SIDE_M;
/// A map with any of these keys needs a grid of cells.
const GRID_KEYS: [&str; 6] = ["walls", "pits", "screens", "clear", "doors", "heights"];

/// What remains of the cell limits that all of a world's maps share.
pub struct CellBudget {
    pub cells: usize,
    pub height_cells: usize,
}

pub enum MapCells {
    Open(Vec2),
    /// A grid that has no doors yet.
    Cells(Grid),
}

impl MapCells {
    /// Reads a map's cells. Also returns the objects of its Tiled file, as if they had been written in the world file.
    pub fn read(
        map: &Fields,
        engine: Option<Engine>,
        files: &Files,
        budget: &mut CellBudget,
        on_failed_rule: fn(Value, String),
    ) -> Option<(MapCells, Option<Rc<Node>>)> {
        let cell_m = map.get("cell").map_or(Some(1.0), |cell| cell.metres(limits::CELL_M))?;
        let (key, source) = match map.one_of(&["size", "map", "grid"])? {
            Some(given) => given,
            None => {
                return map
                    .fail_missing("the key `size` is missing; give it, or a `map`, a `grid` or a `level`");
            }
        };
        map.forbid(["links", "surfaces"], &format!("`{key}`; only a `level` has them"));
        if key != "map" {
            map.forbid(
                keys::TILED_RULES.iter().copied().chain(["objects"]),
                &format!("`{key}`; it picks parts of a Tiled `map`"),
            );
        }
        if key == "size" && GRID_KEYS.iter().all(|feature| map.get(feature).is_none()) {
            return Some((MapCells::Open(read_size(source, SIDE_M)?), None));
        }
        let too_many =
            || format!("the maps together have more cells than the limit of {}", limits::WORLD_CELLS);
        if budget.cells == 0 {
            return source.fail_with(too_many);
        }
        let (mut cells, objects) = match key {
            "size" => (open_cells(read_size(source, SIDE_M)?, cell_m, map)?, None),
            "grid" => (read_rows(source)?, None),
            _ => import(source, map, cell_m, files, on_failed_rule)?,
        };
        let left = budget.cells.checked_sub(cells.blocked.cells.len());
        budget.cells = left.unwrap_or(0);
        left.or_else(|| source.fail_with(too_many))?;

        let size = Vec2::new(cells.blocked.columns as f32, cells.blocked.rows as f32) * cell_m;
        let (min_m, max_m) = SIDE_M.into_inner();
        if size.to_array().iter().any(|&side| !SIDE_M.contains(&side.into())) {
            return map.error_site(&["cell", key]).fail(format!(
                "the map is {}m by {}m, outside the limits of {min_m}m to {max_m}m; change its `cell`",
                size.x, size.y
            ));
        }
        let coordinates = Coordinates { engine, bounds: Rect::new(Vec2::ZERO, size), has_floors: false };
        apply_shapes(&mut cells, map, coordinates, cell_m);
        let mut grid = cells.grid(cell_m);
        grid.heights = map.or("heights", Vec::new(), |written| {
            heights::read(written, &grid, files, &mut budget.height_cells)
        });
        Some((MapCells::Cells(grid), objects))
    }

    pub fn size(&self) -> Vec2 {
        match self {
            MapCells::Open(size) => *size,
            MapCells::Cells(grid) => grid.size_m(),
        }
    }

    /// Builds the terrain with its doors. Each value of `written` is a mapping of doors by name.
    pub fn with_doors(&self, written: &[Value], coordinates: Coordinates) -> Option<Terrain> {
        let MapCells::Cells(grid) = self else { return Some(Terrain::open(self.size())) };
        let (mut grid, mut doors) = (grid.clone(), SymbolTable::new("door"));
        for &written in written {
            doors.read(Some(written), limits::DOORS, |name, door| {
                shapes::read_door(name, door, &grid, coordinates)
            });
        }
        grid.doors = doors.all()?;
        for door in &grid.doors {
            for row in door.y..door.y + door.height {
                grid.cells[(row * grid.width + door.x) as usize..][..door.width as usize].fill(Cell::Open);
            }
        }
        Some(Terrain::new(grid))
    }
}

fn open_cells(size: Vec2, cell_m: f32, map: &Fields) -> Option<Cells> {
    let [columns, rows] = shapes::in_cells(size, cell_m).map(|side| side.ceil() as usize);
    let limit = Grid::MAX_SIDE;
    if columns.max(rows) > limit as usize {
        return map.error_site(&["cell", "size"]).fail(format!(
            "the map would be {columns} by {rows} cells, over the limit of {limit} a side; give a larger `cell`"
        ));
    }
    Some(Cells::open(columns, rows))
}

/// Reads the `grid` key: a block of text, or a list of rows.
fn read_rows(grid: Value) -> Option<Cells> {
    let rows: Vec<(&str, Value)> = match (grid.as_text(), grid.as_list()) {
        (Some(text), _) => text.split_whitespace().map(|row| (row, grid)).collect(),
        (_, Some(rows)) => rows.into_iter().map(|row| Some((row.text()?, row))).collect::<Option<_>>()?,
        _ => return grid.mismatch("rows of text"),
    };
    let (columns, limit) = (rows.first().map_or(0, |(row, _)| row.len()), Grid::MAX_SIDE as usize);
    if columns == 0 || columns.max(rows.len()) > limit {
        return grid.fail(format!("a grid is 1 to {limit} cells a side"));
    }
    let mut cells = Vec::new();
    for (number, (row, location)) in (1..).zip(rows) {
        for letter in row.chars() {
            cells.push(match letter {
                '.' => Cell::Open,
                '#' | '@' => Cell::Wall,
                '~' => Cell::Pit,
                '%' => Cell::Screen,
                _ => {
                    let known = "`.` open, `#` or `@` wall, `~` pit, `%` screen";
                    return location.fail(format!("row {number} has `{letter}`; a cell is one of: {known}"));
                }
            });
        }
        if row.len() != columns {
            return location
                .fail(format!("row {number} has {} cells, but the first has {columns}", row.len()));
        }
    }
    Some(Cells::of(columns, &cells))
}

fn import(
    file: Value,
    map: &Fields,
    cell_m: f32,
    files: &Files,
    on_failed_rule: fn(Value, String),
) -> Option<(Cells, Option<Rc<Node>>)> {
    let written = file.as_text().or_else(|| file.mismatch("the path of a map file"))?;
    let path = file.check(resolve("", written))?;
    let (mut rules, mut locations) = (Vec::new(), Vec::new());
    for (effect, list) in CellEffect::KEYS.iter().filter_map(|&(key, effect)| Some((effect, map.get(key)?))) {
        for rule in list.one_or_list("rules", limits::MAP_RULES) {
            rules.push((effect, read_rule(rule)?));
            locations.push(rule);
        }
    }
    let in_file = |cause: String| format!("{}: {cause}", quoted(written));
    let ImportedMap { cells, tiled, rules, is_detected, unused_rules, failed_rules } =
        file.check(ImportedMap::read(&path, files, rules).map_err(in_file))?;
    for (index, cause) in failed_rules {
        on_failed_rule(*locations.get(index).unwrap_or(&file), in_file(cause));
    }
    let Some(tiled) = tiled else {
        map.forbid(["objects"], "a Moving AI grid, which has none");
        return Some((cells, None));
    };
    if is_detected && map.get("blocked").is_none() {
        let used = rules.iter().filter(|(effect, _)| *effect == CellEffect::Blocked);
        let used: Vec<String> = used.map(|(_, rule)| rule.to_string()).collect();
        if used.is_empty() {
            file.warn(
                "nothing in this map is known to block the way; say what does with `blocked`".to_owned(),
            );
        } else {
            let unused: Vec<String> = unused_rules.iter().map(MapRule::to_string).collect();
            let unused =
                if unused.is_empty() { String::new() } else { format!("; not used: {}", unused.join(", ")) };
            file.note(format!("{written}: with no `blocked` rule, detected {}{unused}", used.join(", ")));
        }
    }
    tiled.assumptions.iter().for_each(|assumption| file.note(format!("{written}: {assumption}")));
    Some((cells, objects::convert(&tiled, file, map.get("objects"), cell_m)))
}

/// Reads a rule such as `layer:walls`. With a space after the colon YAML parses it as a mapping, which is accepted
/// too.
pub fn read_rule(rule: Value) -> Option<MapRule> {
    let written = match rule.as_text() {
        Some(text) => text.to_owned(),
        None => match if rule.is_map() { rule.entries() } else { Vec::new() }[..] {
            [(form, argument)] => format!("{}:{}", form.text()?, argument.text()?),
            _ => return rule.mismatch("a rule such as `layer:collision`"),
        },
    };
    rule.check(written.parse())
}

fn apply_shapes(cells: &mut Cells, map: &Fields, coordinates: Coordinates, cell_m: f32) {
    for (key, list) in
        ["walls", "pits", "screens", "clear"].iter().filter_map(|&key| Some((key, map.get(key)?)))
    {
        let mut mask = Mask::new(cells.blocked.columns, cells.blocked.rows);
        for written in list.list("shapes", limits::SHAPES) {
            let Some(shape) = shapes::read(written, coordinates, cell_m) else { continue };
            if written.check(mask.paint(&shape)).is_none() {
                break;
            }
        }
        let apply = if key == "clear" { Mask::remove } else { Mask::add };
        if key != "screens" {
            apply(&mut cells.blocked, &mask);
        }
        if key != "pits" {
            apply(&mut cells.opaque, &mask);
        }
    }
}
