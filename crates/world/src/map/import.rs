//! Converts a map file of any supported format to cells.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use throng_terrain::{Cell, Grid};

use super::mask::Mask;
use super::raster::Shape;
use super::tiled::{self, MapRule, TiledMap};
use crate::error::printable;
use crate::{Files, WorldError};

/// What a rule does to the cells that it selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellEffect {
    Blocked,
    /// The cells can be walked, even if another rule blocks them.
    Walkable,
    /// The cells block sight, even if they can be walked.
    Opaque,
    /// The cells do not block sight, even if they are blocked.
    SeeThrough,
}

impl CellEffect {
    pub const KEYS: [(&str, CellEffect); 4] = [
        ("blocked", CellEffect::Blocked),
        ("walkable", CellEffect::Walkable),
        ("opaque", CellEffect::Opaque),
        ("see_through", CellEffect::SeeThrough),
    ];
}

/// The cells that stop walking and those that stop sight.
pub struct Cells {
    pub blocked: Mask,
    pub opaque: Mask,
}

impl Cells {
    pub fn open(columns: usize, rows: usize) -> Cells {
        Cells { blocked: Mask::new(columns, rows), opaque: Mask::new(columns, rows) }
    }

    /// `cells` are row by row, `columns` to a row.
    pub fn of(columns: usize, cells: &[Cell]) -> Cells {
        let mut all = Cells::open(columns, cells.len() / columns);
        all.blocked.cells = cells.iter().map(|cell| cell.stops_walking()).collect();
        all.opaque.cells = cells.iter().map(|cell| cell.stops_sight()).collect();
        all
    }

    pub fn grid(&self, cell_m: f32) -> Grid {
        let Cells { blocked, opaque } = self;
        Grid {
            width: blocked.columns as u32,
            height: blocked.rows as u32,
            cell_m,
            cells: blocked
                .cells
                .iter()
                .zip(&opaque.cells)
                .map(|(&it, &hides)| Cell::new(it, hides))
                .collect(),
            heights: Vec::new(),
            doors: Vec::new(),
        }
    }
}

pub struct ImportedMap {
    pub cells: Cells,
    pub tiled: Option<TiledMap>,
    /// The given rules, then the detected rules.
    pub rules: Vec<(CellEffect, MapRule)>,
    pub is_detected: bool,
    pub unused_rules: Vec<MapRule>,
    /// The index and error of each rule that selects nothing or could not be fully applied.
    pub failed_rules: Vec<(usize, String)>,
}

impl ImportedMap {
    pub fn read(
        path: &str,
        files: &Files,
        mut rules: Vec<(CellEffect, MapRule)>,
    ) -> Result<ImportedMap, String> {
        let (text, mut failed_rules) = (files.asset_text(path)?, Vec::new());
        if is_moving_ai(path, &text) {
            if !rules.is_empty() {
                failed_rules
                    .push((0, "a Moving AI grid has no layers or objects for a rule to match".to_owned()));
            }
            let grid = Grid::from_moving_ai(&text, 1.0).map_err(|it| it.to_string())?;
            let (cells, unused_rules) = (Cells::of(grid.width as usize, &grid.cells), Vec::new());
            return Ok(ImportedMap {
                cells,
                tiled: None,
                rules,
                is_detected: false,
                unused_rules,
                failed_rules,
            });
        }
        let map = TiledMap::read(path, &text, files)?;
        let is_detected = rules.iter().all(|(effect, _)| *effect != CellEffect::Blocked);
        let found = if is_detected { tiled::detect(&map)? } else { Default::default() };
        rules.extend(found.blocked.into_iter().map(|rule| (CellEffect::Blocked, rule)));
        rules.extend(found.walkable.into_iter().map(|rule| (CellEffect::Walkable, rule)));
        let mut picked = |wanted: CellEffect| {
            let mut mask = Mask::new(map.columns, map.rows);
            for (index, (_, rule)) in rules.iter().enumerate().filter(|(_, (effect, _))| *effect == wanted) {
                failed_rules.extend(map.paint(rule, &mut mask).err().map(|cause| (index, cause)));
            }
            mask
        };
        let mut blocked = picked(CellEffect::Blocked);
        blocked.remove(&picked(CellEffect::Walkable));
        let mut opaque = blocked.clone();
        opaque.remove(&picked(CellEffect::SeeThrough));
        opaque.add(&picked(CellEffect::Opaque));
        let (cells, unused_rules) = (Cells { blocked, opaque }, found.unused_rules);
        Ok(ImportedMap { cells, tiled: Some(map), rules, is_detected, unused_rules, failed_rules })
    }
}

fn is_moving_ai(path: &str, text: &str) -> bool {
    let head = text[..text.floor_char_boundary(64)].trim_start().to_ascii_lowercase();
    let is_named_so = path.to_ascii_lowercase().ends_with(".map");
    head.starts_with("type") || is_named_so && !head.starts_with(['<', '{'])
}

/// A map file read without a world, with cells of one metre.
pub struct MapFile {
    pub grid: Grid,
    /// The editor's x and y of the first cell.
    pub origin: [i64; 2],
    pub is_tiled: bool,
    /// The given rules, then the detected rules.
    pub rules: Vec<(CellEffect, MapRule)>,
    /// Whether the blocking rules were detected, because none was given.
    pub is_detected: bool,
    /// Rules for weaker conventions that detection found and did not use.
    pub unused_rules: Vec<MapRule>,
    /// Messages that say how ambiguous parts of the map were read.
    pub assumptions: Vec<String>,
    pub layers: Vec<String>,
    /// How many objects there are of each type.
    pub objects: BTreeMap<String, usize>,
    /// The type and the outline of each object, in cells.
    pub outlines: Vec<(Rc<str>, Vec<[f64; 2]>)>,
}

impl MapFile {
    pub fn read(path: &Path, rules: Vec<(CellEffect, MapRule)>) -> Result<MapFile, WorldError> {
        let (files, name) = Files::of_map(path);
        let error = |cause: &str| WorldError::about(&path.display().to_string(), printable(cause));
        let ImportedMap { cells, tiled, rules, is_detected, unused_rules, failed_rules } =
            ImportedMap::read(&name, &files, rules).map_err(|cause| error(&cause))?;
        if let Some((_, cause)) = failed_rules.first() {
            return Err(error(cause));
        }
        let (mut objects, mut outlines) = (BTreeMap::new(), Vec::new());
        for (map, object) in tiled.iter().flat_map(|map| map.objects().map(move |object| (map, object))) {
            *objects.entry(object.kind.to_string()).or_default() += 1;
            let corners = object.shape.points();
            let closing = corners.first().filter(|_| !matches!(object.shape, Shape::Line(_)));
            let points = corners.iter().chain(closing).map(|&point| map.on_grid(point)).collect();
            outlines.push((Rc::clone(&object.kind), points));
        }
        Ok(MapFile {
            grid: cells.grid(1.0),
            origin: tiled.as_ref().map_or([0, 0], |map| map.origin),
            is_tiled: tiled.is_some(),
            rules,
            is_detected,
            unused_rules,
            assumptions: tiled.iter().flat_map(|map| &map.assumptions).map(|it| printable(it)).collect(),
            layers: tiled.iter().flat_map(TiledMap::layer_names).map(str::to_owned).collect(),
            objects,
            outlines,
        })
    }
}
