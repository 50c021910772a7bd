//! Reads a map's `level`, `links`, `surfaces` and `doors`.

use throng_level::{Axes, BodySize, Box3, Door, Format, Kind, Link, MAX_SURFACES, Settings, Surface};
use throng_spatial::{Engine, Speed};

use crate::assets::resolve;
use crate::coordinates::Coordinates;
use crate::quantities::read_degrees;
use crate::syntax::{Fields, SymbolTable, Unit, Value};
use crate::{keys, limits};

/// The surface that is wherever no named surface is.
pub const GROUND: &str = "ground";
const MAX_SLOPE_DEGREES: f32 = 85.0;
/// The keys of maps that are made of cells.
const GRID_KEYS: [&str; 10] =
    ["size", "map", "grid", "cell", "walls", "pits", "screens", "clear", "heights", "objects"];

/// A level as the world file describes it.
pub struct WrittenLevel<'a> {
    /// The level's file as it is written, where problems with the whole level are reported.
    pub file: Value<'a>,
    /// The file's path from the world's directory.
    pub path: String,
    pub engine: Engine,
    pub kind: Kind,
    pub axes: Option<String>,
    pub unit_m: Option<f32>,
    headroom_m: f32,
    /// With no sizes and no surfaces yet.
    settings: Settings,
    pub links: Vec<WrittenLink<'a>>,
    pub surfaces: Vec<WrittenSurface<'a>>,
    /// The value of each door.
    pub doors: Vec<Value<'a>>,
}

#[derive(Clone)]
pub struct WrittenLink<'a> {
    link: Link,
    pub speed: Option<Speed>,
    /// The values of `from` and `to`.
    pub ends: [Value<'a>; 2],
}

#[derive(Clone)]
pub struct WrittenSurface<'a> {
    /// Its `parts` are still patterns.
    pub surface: Surface,
    /// The value of each pattern.
    pub patterns: Vec<Value<'a>>,
    pub value: Value<'a>,
}

impl<'a> WrittenLevel<'a> {
    /// `level` is the value of that key in `map`.
    pub fn read(level: Value<'a>, map: &Fields<'a>, coordinates: Coordinates) -> Option<WrittenLevel<'a>> {
        map.forbid(GRID_KEYS.into_iter().chain(keys::TILED_RULES.iter().copied()), "a `level`");
        let fields = if level.is_map() { Some(level.fields(keys::LEVEL)?) } else { None };
        let get = |key| fields.as_ref()?.get(key);
        let file = fields.as_ref().map_or(Some(level), |fields| fields.require("file"))?;
        let path = file.as_text().or_else(|| file.mismatch("the path of a level's file"));
        let path = path.and_then(|path| file.check(resolve("", path)));
        let kinds = [("geometry", Kind::Geometry), ("navmesh", Kind::Navmesh)];
        let kind = get("kind").and_then(|kind| kind.keyword("kind of level", &kinds));
        if let (Some(Kind::Navmesh), Some(fields)) = (kind, &fields) {
            fields
                .forbid(["headroom", "step", "slope", "cell"], "a `navmesh`, which is walkable as it stands");
        }
        let metres = |key, allowed| get(key)?.metres(allowed);
        let slope = |value: Value| match read_degrees(value)? {
            degrees @ ..=MAX_SLOPE_DEGREES => Some(degrees),
            _ => value.fail(format!("a slope is at most `{MAX_SLOPE_DEGREES}deg`")),
        };
        let (mut links, mut surfaces) = (SymbolTable::new("link"), SymbolTable::new("surface"));
        let mut doors = SymbolTable::new("door");
        links.read(map.get("links"), limits::LINKS, |name, link| read_link(name, link, coordinates));
        surfaces.read(map.get("surfaces"), MAX_SURFACES - 1, |name, it| read_surface(name, it, coordinates));
        doors.read(map.get("doors"), limits::DOORS, |name, it| Some((read_door(name, it, coordinates)?, it)));
        let (headroom_m, unit_m) = (metres("headroom", 0.5..=32.0), metres("unit", 0.0001..=1000.0));
        let (climb_m, cell_m) = (metres("step", 0.0..=4.0), metres("cell", 0.05..=4.0));
        let (slope_degrees, axes) = (get("slope").and_then(slope), get("axes").and_then(read_axes));
        let (links, (doors, door_values)) = (links.all()?, doors.all()?.into_iter().unzip());
        Some(WrittenLevel {
            file,
            path: path?,
            engine: coordinates.engine?,
            kind: kind.unwrap_or(Kind::Geometry),
            axes,
            unit_m,
            headroom_m: headroom_m.unwrap_or(1.8),
            settings: Settings {
                sizes: Vec::new(),
                climb_m: climb_m.unwrap_or(0.5),
                slope_degrees: slope_degrees.unwrap_or(48.0),
                cell_m,
                links: links.iter().map(|it| it.link.clone()).collect(),
                surfaces: Vec::new(),
                doors,
            },
            links,
            surfaces: surfaces.all()?,
            doors: door_values,
        })
    }

    /// The settings for bodies of `radii_m`, without the surfaces, which depend on the file.
    pub fn settings(&self, radii_m: &[f32]) -> Settings {
        let sizes = radii_m.iter().map(|&radius_m| BodySize { radius_m, height_m: self.headroom_m });
        Settings { sizes: sizes.collect(), ..self.settings.clone() }
    }

    /// The names of the surfaces, in the baked level's order.
    pub fn surface_names(&self) -> Vec<String> {
        let named = self.surfaces.iter().map(|it| it.surface.name.clone());
        std::iter::once(GROUND.to_owned()).chain(named).collect()
    }

    /// The conversion from the coordinates of a file in `format`.
    pub fn axes_for(&self, format: Format) -> Axes {
        let named = self.axes.as_ref().and_then(|text| Axes::named(self.engine, format, text).ok());
        let axes = named.unwrap_or_else(|| Axes::usual(self.engine, format));
        self.unit_m.map_or(axes, |unit_m| axes.with_unit(unit_m))
    }
}

/// Reads `-x y z` or `[-x, y, z]`.
fn read_axes(value: Value) -> Option<String> {
    let parts: Option<Vec<_>> = value.one_or_list("axes", 3).into_iter().map(Value::text).collect();
    let text = parts?.join(" ").replace(',', " ").to_ascii_lowercase();
    value.check(Axes::named(Engine::Godot, Format::Obj, &text).map_err(|error| error.to_string()))?;
    Some(text)
}

fn read_link<'a>(name: &str, value: Value<'a>, coordinates: Coordinates) -> Option<WrittenLink<'a>> {
    let fields = value.fields(keys::LINK)?;
    let (action, both_ways) =
        (fields.or("plays", name, Value::name), !fields.or("one_way", false, Value::flag));
    let speed = fields.get("speed").and_then(|it| it.amount(Unit::Speed, 0.1..=limits::SPEED_M_PER_S));
    let ends: [Value; 2] = fields.require("from").zip(fields.require("to"))?.into();
    let (from, to) = coordinates.point(ends[0]).zip(coordinates.point(ends[1]))?;
    if from.distance(to) < limits::MIN_LINK_M {
        return ends[1].fail(format!("a link's ends are at least {}m apart", limits::MIN_LINK_M));
    }
    let speed = speed.map(|it| Speed::from_metres_per_second(it as f32));
    Some(WrittenLink { link: Link { from, to, both_ways, action: action.to_owned() }, speed, ends })
}

fn read_surface<'a>(name: &str, value: Value<'a>, coordinates: Coordinates) -> Option<WrittenSurface<'a>> {
    let fields = value.fields(keys::SURFACE)?;
    let list = |key, limit| fields.get(key).map(|it| it.one_or_list(key, limit)).unwrap_or_default();
    let (patterns, boxes) = (list("objects", limits::MAP_RULES), list("boxes", limits::SURFACE_BOXES));
    if name.eq_ignore_ascii_case(GROUND) {
        return value
            .fail(format!("`{GROUND}` already means all that is on no other surface; rename this one"));
    } else if patterns.is_empty() && boxes.is_empty() {
        return fields.fail_missing("say where the surface is, with `objects` or `boxes`");
    }
    let parts: Vec<_> = patterns.iter().map(|it| it.text().map(str::to_owned)).collect();
    let boxes: Vec<_> = boxes.into_iter().map(|it| read_box(&it.fields(keys::AREA)?, coordinates)).collect();
    let (parts, boxes) =
        (parts.into_iter().collect::<Option<_>>()?, boxes.into_iter().collect::<Option<_>>()?);
    Some(WrittenSurface { surface: Surface { name: name.to_owned(), boxes, parts }, patterns, value })
}

fn read_door(name: &str, value: Value, coordinates: Coordinates) -> Option<Door> {
    let fields = value.fields(keys::DOOR)?;
    let open = fields.or("open", false, Value::flag);
    Some(Door { name: name.to_owned(), bounds: read_box(&fields, coordinates)?, open })
}

fn read_box(fields: &Fields, coordinates: Coordinates) -> Option<Box3> {
    let area = coordinates.corners(fields)?;
    Some(Box3 { min: area.rect.min.extend(area.low_m), max: area.rect.max.extend(area.high_m) })
}
