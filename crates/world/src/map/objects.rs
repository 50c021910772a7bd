//! Converts a Tiled map's objects to the areas, routes, doors and spawners that a world file could have given.
//!
//! The results go through the same readers as YAML, so an object takes the same keys and gets the same checks.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use throng_spatial::Vec2;

use super::cells::read_rule;
use super::raster::{Point, Shape};
use super::tiled::{Object, Property, TiledMap};
use crate::syntax::{Node, Value, ValueBuilder, fold, quoted};
use crate::{keys, limits};

#[derive(Clone, Copy, PartialEq)]
enum ObjectKind {
    Area,
    Route,
    Door,
    Spawner,
    Nothing,
}

/// The keywords of a rule's `as`. An object whose Tiled type is one of these is converted without a rule.
const OBJECT_KINDS: [(&str, ObjectKind); 5] = [
    ("area", ObjectKind::Area),
    ("route", ObjectKind::Route),
    ("door", ObjectKind::Door),
    ("spawner", ObjectKind::Spawner),
    ("nothing", ObjectKind::Nothing),
];

/// The keys of a spawner that only a rule can give, because a property is text. A property with such a name is the game's own.
const COMPOUND_KEYS: [&str; 4] = ["members", "variables", "overrides", "data"];
/// The keys of a spawner that may refer to another object, and the kind that the other object is converted to.
const REFERRING_KEYS: [(&str, ObjectKind); 2] = [("area", ObjectKind::Area), ("route", ObjectKind::Route)];

type Entries = Vec<(String, Rc<Node>)>;

/// An area, route, door or spawner.
struct Definition<'a> {
    name: Rc<Node>,
    entries: Entries,
    /// Keys that refer to another object by id, and have yet to be given that object's name.
    references: Vec<(&'static str, ObjectKind, u32)>,
    /// Where problems with the definition are reported.
    location: Value<'a>,
}

/// Converts the map's objects. `file` is the value that names the map, and `rules` is the `objects` key. Each
/// object is converted by the first rule that selects it.
pub fn convert<'a>(
    map: &'a TiledMap,
    file: Value<'a>,
    rules: Option<Value<'a>>,
    cell_m: f32,
) -> Option<Rc<Node>> {
    let mut converter = ObjectConverter {
        map,
        file,
        cell_m,
        definitions: Default::default(),
        taken: HashSet::new(),
        names: HashSet::new(),
        names_by_label: HashMap::new(),
        bytes_left: limits::OBJECT_BYTES,
    };
    for rule in rules.map(|rules| rules.list("rules", limits::MAP_RULES)).unwrap_or_default() {
        converter.apply(rule);
    }
    for object in map.objects() {
        let kind = fold(&object.kind);
        let is_spawn = kind == "spawn" && object.properties.get("archetype").is_some();
        let object_kind =
            OBJECT_KINDS.iter().find(|(word, _)| *word == kind).map(|&(_, object_kind)| object_kind);
        if let Some(object_kind) = object_kind.or(is_spawn.then_some(ObjectKind::Spawner))
            && converter.take(object, object_kind)
        {
            converter.define(object, object_kind, &[], file)?;
        }
    }
    if converter.definitions[ObjectKind::Spawner as usize].len() > limits::MAP_OBJECTS {
        let limit = limits::MAP_OBJECTS;
        return file.fail(format!(
            "this map has more spawners than the limit of {limit}; put them in a `*.spawners.csv`"
        ));
    }
    converter.resolve_references()?;
    let finish = |it: Definition| (it.name, it.location.builder().mapping(it.entries));
    let [areas, routes, doors, spawners] =
        converter.definitions.map(|all| all.into_iter().map(finish).collect::<Vec<_>>());
    let builder = file.builder();
    let spawners = builder.list(spawners.into_iter().map(|(_, spawner)| spawner).collect());
    let named = |entries: Vec<_>| builder.keyed(entries);
    let parts =
        [("areas", named(areas)), ("routes", named(routes)), ("doors", named(doors)), ("spawners", spawners)];
    Some(builder.mapping(parts.map(|(key, part)| (key.to_owned(), part)).into()))
}

struct ObjectConverter<'a> {
    map: &'a TiledMap,
    file: Value<'a>,
    cell_m: f32,
    /// The definitions so far, indexed by [`ObjectKind`].
    definitions: [Vec<Definition<'a>>; 4],
    taken: HashSet<(String, Rc<str>, [u64; 2])>,
    names: HashSet<(usize, String)>,
    /// The name of each converted object, by its kind and its label.
    names_by_label: HashMap<(usize, String), Rc<Node>>,
    bytes_left: usize,
}

impl<'a> ObjectConverter<'a> {
    fn apply(&mut self, rule: Value<'a>) -> Option<()> {
        let fields = rule.fields(keys::OBJECT_RULE)?;
        let object_kind =
            fields.require("as").and_then(|object_kind| object_kind.keyword("role", &OBJECT_KINDS));
        let (take, with) =
            (fields.require("take")?, fields.get("with").map(Value::entries).unwrap_or_default());
        let (objects, object_kind) = take.check(self.map.take(&read_rule(take)?)).zip(object_kind)?;
        if objects.len() > limits::MAP_OBJECTS {
            return take.fail(format!("this takes more objects than the limit of {}", limits::MAP_OBJECTS));
        }
        for (_, value) in &with {
            let text = value.as_text().unwrap_or_default();
            if !objects.is_empty() && objects.iter().all(|object| substitute(text, object).is_none()) {
                return value.fail(format!("no object that this rule takes has what {} names", quoted(text)));
            }
        }
        for object in &objects {
            if self.take(object, object_kind) {
                self.define(object, object_kind, &with, rule)?;
            }
        }
        Some(())
    }

    /// Marks `object` as taken. Returns whether to convert it: not if an earlier rule took it, or its kind is `nothing`.
    fn take(&mut self, object: &Object, object_kind: ObjectKind) -> bool {
        let identity =
            (object.label.clone(), Rc::clone(&object.name), object.shape.points()[0].map(f64::to_bits));
        // One more than the highest limit is enough for the reader to report that there are too many.
        let is_full =
            self.definitions.get(object_kind as usize).is_none_or(|all| all.len() > limits::MAP_OBJECTS);
        self.taken.insert(identity) && !is_full
    }

    /// Converts `object` to a definition. Problems are reported at `location`.
    fn define(
        &mut self,
        object: &Object,
        object_kind: ObjectKind,
        with: &[(Value, Value)],
        location: Value<'a>,
    ) -> Option<()> {
        let named = if object.name.is_empty() { String::new() } else { format!(" {}", quoted(&object.name)) };
        let file = self.file.as_text().unwrap_or_default();
        let object_site = location.with_subject(format!("{file}, {}{named}", object.label));
        let (builder, mut entries, mut references) = (object_site.builder(), Entries::new(), Vec::new());

        // Records a property that refers to an object. Returns false for an empty reference, which gives the key no
        // value.
        let mut record_reference = |key: &str, property: Option<Property>, entries: &Entries| {
            let referring =
                REFERRING_KEYS.iter().find(|(it, _)| *it == key && object_kind == ObjectKind::Spawner);
            let Some((&(key, target), id)) = referring.zip(property.and_then(Property::reference)) else {
                return true;
            };
            let is_first = entries.iter().all(|(given, _)| given != key);
            references.extend((id != 0 && is_first).then_some((key, target, id)));
            id != 0
        };
        for &(key, value) in with {
            let copy = builder.copy(value, &|text| substitute(text, object), &mut self.bytes_left);
            let property = value.as_text().and_then(|text| sole_property(text, object));
            let entry = key
                .as_text()
                .map(fold)
                .zip(copy)
                .filter(|(key, _)| record_reference(key, property, &entries));
            entries.extend(entry);
        }
        let keys = [&[], keys::ROUTE, keys::DOOR, keys::SPAWNER][object_kind as usize];
        let keys = keys.iter().filter(|key| !COMPOUND_KEYS.contains(key));
        for (key, property) in keys.filter_map(|&key| Some((key, object.properties.get(key)?))) {
            self.bytes_left = self.bytes_left.saturating_sub(property.text().len());
            if property.is_compound() {
                object_site.warn(format!("the property `{key}` is a class or a list, so it is not read"));
            } else if !property.text().trim().is_empty() && record_reference(key, Some(property), &entries) {
                entries.push((key.to_owned(), builder.text(property.text())));
            }
        }
        self.bytes_left =
            self.bytes_left.saturating_sub(limits::BYTES_PER_PART * object.shape.points().len());
        if self.bytes_left == 0 {
            let limit_mib = limits::OBJECT_BYTES >> 20;
            return location
                .fail(format!("the map's objects, written out, are over the limit of {limit_mib} MiB"));
        }
        let is_placed = entries.iter().any(|(key, _)| key == "area" || key == "route");
        let is_archetype_given =
            entries.iter().any(|(key, _)| ["archetype", "pool", "members"].contains(&key.as_str()));
        if object_kind == ObjectKind::Spawner && !is_archetype_given && !object.name.is_empty() {
            entries.push(("archetype".to_owned(), builder.text(&object.name)));
        }
        if !is_placed {
            entries.extend(self.geometry(object, object_kind, builder));
        }
        let given = entries.iter().find(|(key, _)| key == "name").and_then(|(_, name)| name.as_text());
        let name = builder.text(&self.name(given.unwrap_or(&object.name), object, object_kind));
        entries.retain(|(key, _)| key != "name");
        entries.extend((object_kind == ObjectKind::Spawner).then(|| ("name".to_owned(), Rc::clone(&name))));
        // The first entry for a key wins: the rule's values, then the object's properties, then its shape.
        let mut seen = HashSet::new();
        entries.retain(|(key, _)| seen.insert(key.clone()));

        self.names_by_label.insert((object_kind as usize, object.label.clone()), Rc::clone(&name));
        self.definitions[object_kind as usize].push(Definition {
            name,
            entries,
            references,
            location: object_site,
        });
        Some(())
    }

    /// Replaces the id of each object that a spawner refers to with that object's name. The object is converted to
    /// the area or route that the spawner needs, if it has not been already.
    fn resolve_references(&mut self) -> Option<()> {
        let objects: HashMap<&str, &Object> = self.map.objects().map(|it| (it.id.as_str(), it)).collect();
        let mut spawners = std::mem::take(&mut self.definitions[ObjectKind::Spawner as usize]);
        for Definition { entries, references, location, .. } in &mut spawners {
            for &(key, object_kind, id) in references.iter() {
                let Some(object) = objects.get(id.to_string().as_str()) else {
                    return location.fail(format!("`{key}` refers to object {id}, which is not in the map"));
                };
                let target = (object_kind as usize, object.label.clone());
                if !self.names_by_label.contains_key(&target) {
                    self.define(object, object_kind, &[], self.file)?;
                }
                let (_, value) = entries.iter_mut().find(|(given, _)| given == key)?;
                *value = location.builder().text(self.names_by_label[&target].as_text()?);
            }
        }
        self.definitions[ObjectKind::Spawner as usize] = spawners;
        Some(())
    }

    /// A unique name for `object`. Copies of an object share a name, so all but the first get their id appended.
    fn name(&mut self, wanted: &str, object: &Object, object_kind: ObjectKind) -> String {
        let stem = if wanted.is_empty() { OBJECT_KINDS[object_kind as usize].0 } else { wanted };
        if !wanted.is_empty() && self.names.insert((object_kind as usize, fold(wanted))) {
            return wanted.to_owned();
        }
        format!("{}#{}", &stem[..stem.floor_char_boundary(limits::NAME_BYTES * 2 / 3)], object.id)
    }

    fn geometry(&self, object: &Object, object_kind: ObjectKind, builder: ValueBuilder) -> Entries {
        let size = Vec2::new(self.map.columns as f32, self.map.rows as f32) * self.cell_m;
        let metres = |point: Point| Vec2::from(self.map.on_grid(point).map(|it| it as f32)) * self.cell_m;
        let written = |at: Vec2| builder.list(at.to_array().map(|it| builder.text(&it.to_string())).into());
        let [min, max] = object.shape.extent().map(metres);
        // An object that overhangs the map's edge is clipped. An object wholly outside is kept, so that it is
        // reported.
        let overlaps = min.cmple(size).all() && max.cmpge(Vec2::ZERO).all();
        let point = |at: Vec2| written(if overlaps { at.clamp(Vec2::ZERO, size) } else { at });
        let corners = || vec![("from".to_owned(), point(min)), ("to".to_owned(), point(max))];
        match (object_kind, &object.shape) {
            (ObjectKind::Route, shape) => {
                let mut points: Vec<Vec2> = shape.points().iter().copied().map(metres).collect();
                points.dedup_by(|later, earlier| later.distance(*earlier) < limits::MIN_LEG_M);
                let is_open = matches!(shape, Shape::Line(_))
                    && points[0].distance(points[points.len() - 1]) >= limits::MIN_LEG_M;
                vec![
                    ("waypoints".to_owned(), builder.list(points.into_iter().map(point).collect())),
                    ("shape".to_owned(), builder.text(if is_open { "there_and_back" } else { "loop" })),
                ]
            }
            // Some games mark a map-wide spawn with a box of no size in the map's corner.
            (ObjectKind::Spawner, Shape::Box(_)) if min == Vec2::ZERO && max == Vec2::ZERO => Entries::new(),
            (ObjectKind::Spawner, _) => vec![("area".to_owned(), builder.mapping(corners()))],
            _ => corners(),
        }
    }
}

/// The property that `text` names, if `text` is only `$property` or `${property}`.
fn sole_property<'a>(text: &str, object: &'a Object) -> Option<Property<'a>> {
    let name = text.trim().strip_prefix('$')?;
    object.properties.get(name.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or(name))
}

/// `text` with each `$property` or `${property}` replaced. `None` if the object lacks such a property.
fn substitute(text: &str, object: &Object) -> Option<String> {
    let mut pieces = text.split('$');
    let mut filled = pieces.next()?.to_owned();
    for piece in pieces {
        let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let (word, rest) = match piece.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => piece.split_at(piece.find(|letter| !is_in_word(letter)).unwrap_or(piece.len())),
        };
        let own = match fold(word).as_str() {
            "name" => Some(&*object.name),
            "type" | "class" => Some(&*object.kind),
            "id" => Some(object.id.as_str()),
            _ => None,
        };
        let value =
            object.properties.get(word).map(Property::text).or(own).filter(|value| !value.is_empty())?;
        filled.extend([&value[..value.floor_char_boundary(limits::MAP_NAME_BYTES)], rest]);
    }
    Some(filled)
}
