//! Writes a Tiled map's objects as the areas, routes, doors and spawners that a world file could have given.
//!
//! They are then read by the same code as those, so an object takes every key that its kind does, with the same checks.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use throng_spatial::Vec2;

use super::ground::read_rule;
use super::raster::{Point, Shape};
use super::tiled::{Object, Property, TiledMap};
use crate::syntax::{Forge, Node, Value, fold, quoted};
use crate::{keys, limits};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Area,
    Route,
    Door,
    Spawner,
    Nothing,
}

/// Each is also the type of the objects that play it with no rule.
const ROLES: [(&str, Role); 5] = [
    ("area", Role::Area),
    ("route", Role::Route),
    ("door", Role::Door),
    ("spawner", Role::Spawner),
    ("nothing", Role::Nothing),
];

/// The keys of a spawner that may refer to another object, and what that object then is.
const REFERRING_KEYS: [(&str, Role); 2] = [("area", Role::Area), ("route", Role::Route)];

type Entries = Vec<(String, Rc<Node>)>;

/// An area, route, door or spawner.
struct Definition<'a> {
    name: Rc<Node>,
    entries: Entries,
    /// Keys that are still to be given the name of the object with this number.
    references: Vec<(&'static str, Role, u32)>,
    /// Where its problems are shown.
    place: Value<'a>,
}

/// `file` names the map, and `rules` is the world's `objects`. An object goes to the first rule that takes it.
pub fn translate<'a>(
    map: &'a TiledMap,
    file: Value<'a>,
    rules: Option<Value<'a>>,
    cell_m: f32,
) -> Option<Rc<Node>> {
    let mut writer = Writer {
        map,
        file,
        cell_m,
        written: Default::default(),
        taken: HashSet::new(),
        names: HashSet::new(),
        names_by_label: HashMap::new(),
        bytes_left: limits::OBJECT_BYTES,
    };
    for rule in rules.map(|rules| rules.list("rules", limits::MAP_RULES)).unwrap_or_default() {
        writer.apply(rule);
    }
    for object in map.objects() {
        let kind = fold(&object.kind);
        let is_spawn = kind == "spawn" && object.properties.get("archetype").is_some();
        let role = ROLES.iter().find(|(word, _)| *word == kind).map(|&(_, role)| role);
        if let Some(role) = role.or(is_spawn.then_some(Role::Spawner)) {
            writer.write(object, role, &[], file)?;
        }
    }
    writer.resolve_references()?;
    let finish = |it: Definition| (it.name, it.place.forge().mapping(it.entries));
    let [areas, routes, doors, spawners] =
        writer.written.map(|all| all.into_iter().map(finish).collect::<Vec<_>>());
    let forge = file.forge();
    let spawners = forge.list(spawners.into_iter().map(|(_, spawner)| spawner).collect());
    let named = |entries: Vec<_>| forge.keyed(entries);
    let parts =
        [("areas", named(areas)), ("routes", named(routes)), ("doors", named(doors)), ("spawners", spawners)];
    Some(forge.mapping(parts.map(|(key, part)| (key.to_owned(), part)).into()))
}

struct Writer<'a> {
    map: &'a TiledMap,
    file: Value<'a>,
    cell_m: f32,
    /// By role.
    written: [Vec<Definition<'a>>; 4],
    taken: HashSet<(String, Rc<str>, [u64; 2])>,
    names: HashSet<(usize, String)>,
    /// The name of each object that has been written, by its role and its label.
    names_by_label: HashMap<(usize, String), Rc<Node>>,
    bytes_left: usize,
}

impl<'a> Writer<'a> {
    fn apply(&mut self, rule: Value<'a>) -> Option<()> {
        let fields = rule.fields(keys::OBJECT_RULE)?;
        let role = fields.require("as").and_then(|role| role.keyword("role", &ROLES));
        let (take, with) =
            (fields.require("take")?, fields.get("with").map(Value::entries).unwrap_or_default());
        let (objects, role) = take.check(self.map.take(&read_rule(take)?)).zip(role)?;
        if objects.len() > limits::SPAWNERS {
            return take.fail(format!("this takes more objects than the limit of {}", limits::SPAWNERS));
        }
        for (_, value) in &with {
            let text = value.as_text().unwrap_or_default();
            if !objects.is_empty() && objects.iter().all(|object| fill_in(text, object).is_none()) {
                return value.fail(format!("no object that this rule takes has what {} names", quoted(text)));
            }
        }
        objects.iter().try_for_each(|object| self.write(object, role, &with, rule))
    }

    /// Problems with it are shown at `place`.
    fn write(
        &mut self,
        object: &Object,
        role: Role,
        with: &[(Value, Value)],
        place: Value<'a>,
    ) -> Option<()> {
        let identity =
            (object.label.clone(), Rc::clone(&object.name), object.shape.points()[0].map(f64::to_bits));
        // One more than the highest limit is enough for the reader to report that there are too many.
        let is_full = self.written.get(role as usize).is_none_or(|all| all.len() > limits::SPAWNERS);
        if !self.taken.insert(identity) || is_full {
            return Some(());
        }
        self.define(object, role, with, place)
    }

    fn define(
        &mut self,
        object: &Object,
        role: Role,
        with: &[(Value, Value)],
        place: Value<'a>,
    ) -> Option<()> {
        let named = if object.name.is_empty() { String::new() } else { format!(" {}", quoted(&object.name)) };
        let file = self.file.as_text().unwrap_or_default();
        let about = place.about(format!("{file}, {}{named}", object.label));
        let (forge, mut entries, mut references) = (about.forge(), Entries::new(), Vec::new());

        // Notes a value that refers to an object, and says whether the key has a value.
        let mut admit = |key: &str, property: Option<Property>, entries: &Entries| {
            let referring = REFERRING_KEYS.iter().find(|(it, _)| *it == key && role == Role::Spawner);
            let Some((&(key, target), id)) = referring.zip(property.and_then(Property::reference)) else {
                return true;
            };
            let is_first = entries.iter().all(|(given, _)| given != key);
            references.extend((id != 0 && is_first).then_some((key, target, id)));
            id != 0
        };
        for &(key, value) in with {
            let copy = forge.copy(value, &|text| fill_in(text, object), &mut self.bytes_left);
            let property = value.as_text().and_then(|text| sole_property(text, object));
            let entry = key.as_text().map(fold).zip(copy).filter(|(key, _)| admit(key, property, &entries));
            entries.extend(entry);
        }
        let keys = [&[], keys::ROUTE, keys::DOOR, keys::SPAWNER][role as usize];
        for (key, property) in keys.iter().filter_map(|&key| Some((key, object.properties.get(key)?))) {
            self.bytes_left = self.bytes_left.saturating_sub(property.text().len());
            if property.is_compound() {
                about.warn(format!("the property `{key}` is a class or a list, so it is not read"));
            } else if !property.text().trim().is_empty() && admit(key, Some(property), &entries) {
                entries.push((key.to_owned(), forge.text(property.text())));
            }
        }
        self.bytes_left =
            self.bytes_left.saturating_sub(limits::BYTES_PER_PART * object.shape.points().len());
        if self.bytes_left == 0 {
            let limit_mib = limits::OBJECT_BYTES >> 20;
            return place
                .fail(format!("the map's objects, written out, are over the limit of {limit_mib} MiB"));
        }
        let is_placed = entries.iter().any(|(key, _)| key == "area" || key == "route");
        let is_archetype_given = entries.iter().any(|(key, _)| key == "archetype" || key == "pool");
        if role == Role::Spawner && !is_archetype_given && !object.name.is_empty() {
            entries.push(("archetype".to_owned(), forge.text(&object.name)));
        }
        if !is_placed {
            entries.extend(self.geometry(object, role, forge));
        }
        let given = entries.iter().find(|(key, _)| key == "name").and_then(|(_, name)| name.as_text());
        let name = forge.text(&self.name(given.unwrap_or(&object.name), object, role));
        entries.retain(|(key, _)| key != "name");
        entries.extend((role == Role::Spawner).then(|| ("name".to_owned(), Rc::clone(&name))));
        // The rule's values come before the object's properties, and those before its shape.
        let mut seen = HashSet::new();
        entries.retain(|(key, _)| seen.insert(key.clone()));

        self.names_by_label.insert((role as usize, object.label.clone()), Rc::clone(&name));
        self.written[role as usize].push(Definition { name, entries, references, place: about });
        Some(())
    }

    /// Replaces the number of each object that a spawner refers to with that object's name. An object that is not yet
    /// the area or route that the spawner needs becomes one.
    fn resolve_references(&mut self) -> Option<()> {
        let objects: HashMap<&str, &Object> = self.map.objects().map(|it| (it.id.as_str(), it)).collect();
        let mut spawners = std::mem::take(&mut self.written[Role::Spawner as usize]);
        for Definition { entries, references, place, .. } in &mut spawners {
            for &(key, role, id) in references.iter() {
                let Some(object) = objects.get(id.to_string().as_str()) else {
                    return place.fail(format!("`{key}` refers to object {id}, which is not in the map"));
                };
                let target = (role as usize, object.label.clone());
                if !self.names_by_label.contains_key(&target) {
                    self.define(object, role, &[], self.file)?;
                }
                let (_, value) = entries.iter_mut().find(|(given, _)| given == key)?;
                *value = place.forge().text(self.names_by_label[&target].as_text()?);
            }
        }
        self.written[Role::Spawner as usize] = spawners;
        Some(())
    }

    /// Copies of an object share a name, so all but the first get their number too.
    fn name(&mut self, wanted: &str, object: &Object, role: Role) -> String {
        let stem = if wanted.is_empty() { ROLES[role as usize].0 } else { wanted };
        if !wanted.is_empty() && self.names.insert((role as usize, fold(wanted))) {
            return wanted.to_owned();
        }
        format!("{}#{}", &stem[..stem.floor_char_boundary(limits::NAME_BYTES * 2 / 3)], object.id)
    }

    fn geometry(&self, object: &Object, role: Role, forge: Forge) -> Entries {
        let size = Vec2::new(self.map.columns as f32, self.map.rows as f32) * self.cell_m;
        let metres = |point: Point| Vec2::from(self.map.on_grid(point).map(|it| it as f32)) * self.cell_m;
        let written = |at: Vec2| forge.list(at.to_array().map(|it| forge.text(&it.to_string())).into());
        let [min, max] = object.shape.extent().map(metres);
        // What overhangs the edge is cut off. What lies wholly outside is left to be reported.
        let overlaps = min.cmple(size).all() && max.cmpge(Vec2::ZERO).all();
        let point = |at: Vec2| written(if overlaps { at.clamp(Vec2::ZERO, size) } else { at });
        let corners = || vec![("from".to_owned(), point(min)), ("to".to_owned(), point(max))];
        match (role, &object.shape) {
            (Role::Route, shape) => {
                let mut points: Vec<Vec2> = shape.points().iter().copied().map(metres).collect();
                points.dedup_by(|later, earlier| later.distance(*earlier) < limits::MIN_LEG_M);
                let is_open = matches!(shape, Shape::Line(_))
                    && points[0].distance(points[points.len() - 1]) >= limits::MIN_LEG_M;
                vec![
                    ("waypoints".to_owned(), forge.list(points.into_iter().map(point).collect())),
                    ("shape".to_owned(), forge.text(if is_open { "there_and_back" } else { "loop" })),
                ]
            }
            // Games that spawn all over a map put a box of no size in its corner.
            (Role::Spawner, Shape::Box(_)) if min == Vec2::ZERO && max == Vec2::ZERO => Entries::new(),
            (Role::Spawner, _) => vec![("area".to_owned(), forge.mapping(corners()))],
            _ => corners(),
        }
    }
}

/// The property that `text` names, if `text` is only `$property` or `${property}`.
fn sole_property<'a>(text: &str, object: &'a Object) -> Option<Property<'a>> {
    let name = text.trim().strip_prefix('$')?;
    object.properties.get(name.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or(name))
}

/// `text` with each `$property` or `${property}` replaced. `None` if the object lacks one.
fn fill_in(text: &str, object: &Object) -> Option<String> {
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
