//! Converts the cells of one row to a spawner's mapping.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::rc::Rc;

use throng_spatial::{Engine, Rect, Vec2};

use super::AddSpawner;
use super::column::{AXES, CellKind, Column, Key};
use super::number::{self, Convention, DecimalMark};
use crate::coordinates::Coordinates;
use crate::map::CompiledMap;
use crate::syntax::{Node, RowNumber, SymbolTable, TableSource, Unit, Value, parse_cell, quoted};

/// How YAML and databases write a missing value.
const NULLS: [&str; 5] = ["~", "null", "Null", "NULL", "\\N"];
/// How Unreal writes an empty name. For any key but a place, `None` may mean something.
const UNREAL_NO_NAME: &str = "None";
/// On a map with heights, a point at most this far above the ground is on the ground. An engine's terrain is finer than
/// the map's, and an engine may give the height of a body's centre.
const GROUND_TOLERANCE_M: f32 = 1.5;
/// If `z` varies by more than this, and by more than `y` does, then `y` is probably the height.
const SWAPPED_AXES_M: f32 = 50.0;

/// The cells of a row so far. Each is kept with an empty value at its location.
pub struct Row<'a> {
    whole: Value<'a>,
    keys: Mapping<'a>,
    axes: [Option<(Value<'a>, Rc<Node>)>; 3],
    map: Option<Rc<Node>>,
    /// A problem has been reported, and the spawner's reader would only add its consequences.
    pub is_broken: bool,
}

#[derive(Default)]
struct Mapping<'a> {
    entries: Vec<(Rc<Node>, Rc<Node>)>,
    /// The mappings that dotted columns fill, each with its key and its first cell.
    nested: Vec<(&'static str, Value<'a>, Mapping<'a>)>,
}

impl<'a> Mapping<'a> {
    fn insert(&mut self, parents: &[&'static str], key: &str, cell: Value<'a>, node: Rc<Node>) {
        let Some((&parent, parents)) = parents.split_first() else {
            return self.entries.push((cell.builder().text(key), node));
        };
        let index = self.nested.iter().position(|&(key, ..)| key == parent).unwrap_or_else(|| {
            self.nested.push((parent, cell, Mapping::default()));
            self.nested.len() - 1
        });
        self.nested[index].2.insert(parents, key, cell, node);
    }

    fn contains(&self, key: &str) -> bool {
        self.entries.iter().any(|(name, _)| name.as_text() == Some(key))
            || self.nested.iter().any(|&(name, ..)| name == key)
    }

    fn into_node(mut self, location: Value) -> Rc<Node> {
        let nested = self.nested.into_iter();
        self.entries
            .extend(nested.map(|(key, cell, mapping)| (cell.builder().text(key), mapping.into_node(cell))));
        location.builder().keyed(self.entries)
    }
}

impl<'a> Row<'a> {
    /// Adds a cell's text, which must be trimmed. An empty cell adds nothing.
    pub fn add_text(
        &mut self,
        column: &Column,
        cell: Value<'a>,
        text: &str,
        convention: &dyn Fn() -> Convention,
    ) {
        if text.is_empty() || NULLS.contains(&text) || text == UNREAL_NO_NAME && column.names_a_place() {
            return;
        }
        let added = match column {
            Column::Ignored => Some(()),
            Column::Axis(axis) => self.add_coordinate(*axis, cell, text, convention),
            Column::Position => self.add_position(cell, text),
            Column::Map => self
                .map
                .replace(cell.builder().text(text))
                .map_or(Some(()), |_| cell.fail("`map` is given twice")),
            Column::Key(key) => {
                cell_node(key, cell, text, convention).map(|node| self.add_node(key, cell, node))
            }
        };
        self.is_broken |= added.is_none();
    }

    pub fn add_node(&mut self, key: &Key, cell: Value<'a>, node: Rc<Node>) {
        if !cell.with_node(&node).is_empty() {
            self.keys.insert(&key.parents, &key.name, cell, node);
        }
    }

    pub fn has_name(&self) -> bool {
        self.keys.contains("name")
    }

    pub fn add_name(&mut self, cell: Value<'a>, name: &str) {
        self.keys.insert(&[], "name", cell, cell.builder().text(name));
    }

    fn add_coordinate(
        &mut self,
        axis: usize,
        cell: Value<'a>,
        text: &str,
        convention: &dyn Fn() -> Convention,
    ) -> Option<()> {
        let node = cell.builder().text(&cell.check(number::rewrite(text, false, convention))?);
        let earlier = self.axes[axis].replace((cell, node));
        earlier.map_or(Some(()), |_| cell.fail(format!("`{}` is given twice", AXES[axis])))
    }

    /// Reads a point as engines print it: `[1, 2]`, `(1, 2, 3)`, `(X=1,Y=2,Z=3)`, `X=1 Y=2 Z=3` or `{ x: 1, y: 2 }`.
    fn add_position(&mut self, cell: Value<'a>, text: &str) -> Option<()> {
        let inner = text.trim_matches(['(', ')', '[', ']', '{', '}']).trim();
        let parts: Vec<&str> =
            if inner.contains(',') { inner.split(',').collect() } else { inner.split_whitespace().collect() };
        let malformed =
            || cell.fail(format!("expected a point such as `(10, 20, 0)`, found {}", quoted(text)));
        if !(2..=AXES.len()).contains(&parts.len()) {
            return malformed();
        }
        parts.into_iter().enumerate().try_for_each(|(index, part)| {
            let (label, number) = part.split_once(['=', ':']).unwrap_or((AXES[index], part));
            let label = label.trim().trim_matches('"');
            let Some(axis) = AXES.iter().position(|axis| axis.eq_ignore_ascii_case(label)) else {
                return malformed();
            };
            self.add_coordinate(axis, cell, number.trim(), &|| Convention::Shown(DecimalMark::Point))
        })
    }

    fn is_blank(&self) -> bool {
        let Row { keys, axes, map, .. } = self;
        keys.entries.is_empty() && keys.nested.is_empty() && axes.iter().all(Option::is_none) && map.is_none()
    }
}

fn cell_node(key: &Key, cell: Value, text: &str, convention: &dyn Fn() -> Convention) -> Option<Rc<Node>> {
    if key.takes_yaml && text.starts_with(['[', '{']) {
        return parse_cell(cell, text);
    }
    let text = match key.kind {
        CellKind::Text => Cow::Borrowed(text),
        CellKind::Scalar => number::rewrite_scalar(text, convention),
        CellKind::Number | CellKind::Whole => {
            cell.check(number::rewrite(text, key.kind == CellKind::Whole, convention))?
        }
    };
    Some(cell.builder().text(&text))
}

/// Takes the rows of one table, and passes each on as a spawner.
pub struct RowSink<'a, 'f> {
    pub source: TableSource<'a>,
    maps: &'a [CompiledMap<'a>],
    map_names: SymbolTable<()>,
    add: &'a mut AddSpawner<'f>,
    /// The box round the `y` and `z` of every point that has both.
    y_and_z: Rect,
}

impl<'a, 'f> RowSink<'a, 'f> {
    pub fn new(
        source: TableSource<'a>,
        maps: &'a [CompiledMap<'a>],
        add: &'a mut AddSpawner<'f>,
    ) -> RowSink<'a, 'f> {
        let mut map_names = SymbolTable::new("map");
        maps.iter().for_each(|map| map_names.push(map.name, None));
        RowSink { source, maps, map_names, add, y_and_z: Rect::EMPTY }
    }

    pub fn begin_row(&self, number: RowNumber) -> Row<'a> {
        Row {
            whole: self.source.row(number),
            keys: Mapping::default(),
            axes: Default::default(),
            map: None,
            is_broken: false,
        }
    }

    pub fn end_row(&mut self, mut row: Row<'a>) -> ControlFlow<()> {
        if row.is_broken || row.is_blank() {
            return ControlFlow::Continue(());
        }
        let map = row.map.as_ref().map_or(Some(0), |name| self.map_names.find(row.whole.with_node(name)));
        match map.and_then(|map| self.place(&mut row, map).map(|()| map)) {
            Some(map) => (self.add)(map as u16, row.whole.with_node(&row.keys.into_node(row.whole))),
            None => ControlFlow::Continue(()),
        }
    }

    /// Turns `x` and `y` into `area`, and `z` into `floor`.
    fn place(&mut self, row: &mut Row<'a>, map: usize) -> Option<()> {
        if self.maps[map].places.coordinates.engine != Some(Engine::Native) {
            return self.place_in_engine(row, map);
        }
        let ((x_cell, x), (_, y), z) = match std::mem::take(&mut row.axes) {
            [None, None, None] => return Some(()),
            [Some(x), Some(y), z] => (x, y, z),
            [Some((cell, _)), None, Some(_)] => {
                return cell.fail("`y` is missing; `x` and `y` lie on the ground, and `z` is the height");
            }
            [Some((cell, _)), None, None] => return cell.fail("`y` is missing"),
            [None, Some((cell, _)), _] => return cell.fail("`x` is missing"),
            [None, None, Some((cell, _))] => {
                return cell.fail("`z` needs `x` and `y`; for an area or a route, give `floor`");
            }
        };
        if let Some(key) = ["area", "route"].into_iter().find(|key| row.keys.contains(key)) {
            return x_cell.fail(format!("give `x` and `y` or `{key}`, not both"));
        }
        if let Some((z_cell, z)) = z {
            let metres =
                |node| row.whole.with_node(node).amount(Unit::Distance, f64::NEG_INFINITY..=f64::INFINITY);
            let [x_m, y_m, z_m] = [&x, &y, &z].map(|node| metres(node).map(|it| it as f32));
            let (at, z_m) = (Vec2::new(x_m?, y_m?), z_m?);
            self.y_and_z = self.y_and_z.including(Vec2::new(at.y, z_m));
            let floor_m = floor_m(&self.maps[map], at, z_m);
            if floor_m != 0.0 && !row.keys.contains("floor") {
                row.keys.insert(&[], "floor", z_cell, z_cell.builder().text(&floor_m.to_string()));
            }
        }
        row.keys.insert(&[], "area", x_cell, x_cell.builder().list(vec![x, y]));
        Some(())
    }

    /// Turns `x`, `y` and `z`, which are in an engine's coordinates, into `area`. On a map that is no level, the height
    /// becomes `floor`.
    fn place_in_engine(&self, row: &mut Row<'a>, map: usize) -> Option<()> {
        let (axes, map) = (std::mem::take(&mut row.axes), &self.maps[map]);
        let Some(&(cell, _)) = axes.iter().flatten().next() else { return Some(()) };
        if let Some(missing) = axes.iter().position(Option::is_none) {
            return cell
                .fail(format!("`{}` is missing; with an `engine`, a point has all three", AXES[missing]));
        } else if let Some(key) = ["area", "route"].into_iter().find(|key| row.keys.contains(key)) {
            return cell.fail(format!("give `x`, `y` and `z` or `{key}`, not both"));
        }
        let point = cell.builder().list(axes.into_iter().flatten().map(|(_, node)| node).collect());
        if !map.places.coordinates.has_floors && !row.keys.contains("floor") {
            let with_height = Coordinates { has_floors: true, ..map.places.coordinates };
            let at = with_height.point(row.whole.with_node(&point))?;
            row.keys.insert(
                &[],
                "floor",
                cell,
                cell.builder().text(&floor_m(map, at.truncate(), at.z).to_string()),
            );
        }
        row.keys.insert(&[], "area", cell, point);
        Some(())
    }

    pub fn warn_of_swapped_axes(&self) {
        let Vec2 { x: y_m, y: z_m } = self.y_and_z.size();
        if z_m > y_m.max(SWAPPED_AXES_M) {
            self.source.file().warn(format!(
                "`z` is the height, but varies by {z_m:.0}m while `y` varies by {y_m:.0}m. If `y` is up in your \
                 engine, as in Unity and Godot, swap the two names"
            ));
        }
    }
}

/// How far the height `z_m` is above the ground at `at`.
fn floor_m(map: &CompiledMap, at: Vec2, z_m: f32) -> f32 {
    let with_heights =
        map.terrain.as_ref().filter(|it| it.grid().is_some_and(|grid| !grid.heights.is_empty()));
    match with_heights.map(|terrain| z_m - terrain.height(terrain.bounds().clamp(at))) {
        Some(..=GROUND_TOLERANCE_M) => 0.0,
        above_ground_m => above_ground_m.unwrap_or(z_m),
    }
}
