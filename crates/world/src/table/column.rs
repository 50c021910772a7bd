//! Finds what a column means from its name. The keys and their types come from [`crate::keys`].

use crate::keys::{KeySet, Type};
use crate::syntax::{closest, quoted};

pub const AXES: [&str; 3] = ["x", "y", "z"];
/// The names that exporters give to a whole point.
const POSITIONS: [&str; 3] = ["position", "location", "pos"];
const MAP: &str = "map";
/// The keys that say who is spawned. A table needs at least one of them.
const ARCHETYPE_KEYS: [&str; 3] = ["archetype", "pool", "members"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Column {
    /// The name starts with `#`.
    Ignored,
    /// An index into [`AXES`].
    Axis(usize),
    /// A whole point, such as `(X=1,Y=2,Z=3)`.
    Position,
    Map,
    Key(Key),
}

/// A spawner's key, or a key inside one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    /// The keys of the mappings that hold this key, outermost first.
    pub parents: Vec<&'static str>,
    pub name: String,
    pub kind: CellKind,
    /// Whether a cell that starts with a bracket is a YAML list or mapping.
    pub takes_yaml: bool,
    /// Whether the value may be a mapping, so that other columns may name its keys.
    pub has_keys: bool,
}

/// How a cell's text is rewritten.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CellKind {
    /// Not at all, so that `007` and `1E5` can be names.
    Text,
    Number,
    Whole,
    /// Text, a number or a flag.
    Scalar,
}

/// The part of a column's name that is not a key.
pub struct UnknownColumn<'n> {
    part: &'n str,
    /// What precedes `part` in the name.
    prefix: &'n str,
    choices: Vec<&'static str>,
}

impl UnknownColumn<'_> {
    pub fn describe(&self) -> String {
        let UnknownColumn { part, prefix, choices } = self;
        let advice = match closest(part, choices) {
            Some(choice) => format!("did you mean `{prefix}{choice}`?"),
            None if choices.is_empty() => format!("{} has no keys.", quoted(prefix.trim_end_matches('.'))),
            None => format!("expected one of: {}.", choices.join(", ")),
        };
        let name = quoted(&format!("{prefix}{part}"));
        format!("unknown column {name}; {advice} To have a column ignored, start its name with `#`")
    }
}

impl Column {
    pub fn named(name: &str) -> Result<Column, UnknownColumn<'_>> {
        let (first, rest) = split_part(name);
        let axis = |name| AXES.iter().position(|axis| is_spelling(name, axis)).map(Column::Axis);
        if name.starts_with('#') {
            Ok(Column::Ignored)
        } else if POSITIONS.iter().any(|position| is_spelling(first, position)) {
            let Some(part) = rest else { return Ok(Column::Position) };
            axis(part).ok_or_else(|| UnknownColumn {
                part,
                prefix: &name[..=first.len()],
                choices: AXES.into(),
            })
        } else if is_spelling(name, MAP) {
            Ok(Column::Map)
        } else {
            axis(name).map_or_else(|| Key::named(name).map(Column::Key), Ok)
        }
    }

    pub fn names_archetypes(&self) -> bool {
        matches!(self, Column::Key(key) if ARCHETYPE_KEYS.contains(key.parents.first().unwrap_or(&&*key.name)))
    }

    pub fn names_a_place(&self) -> bool {
        match self {
            Column::Key(key) => key.parents.is_empty() && ["area", "route"].contains(&&*key.name),
            other => *other == Column::Map,
        }
    }

    pub fn holds_numbers(&self) -> bool {
        matches!(self, Column::Axis(_) | Column::Key(Key { kind: CellKind::Number | CellKind::Whole, .. }))
    }
}

impl Key {
    fn named(name: &str) -> Result<Key, UnknownColumn<'_>> {
        let (mut parents, mut holder, mut unread) = (Vec::new(), &Type::Mapping("spawner"), name);
        loop {
            let rows = match mapping_type(holder) {
                Some(Type::Mapping(set)) => KeySet::named(set).all_rows(),
                // A name that the author chooses keeps its letter case, and may hold dots, as `std.melee` does.
                Some(Type::Named(value_type)) => return Ok(Key::new(parents, unread.trim(), value_type)),
                Some(anything) => return Ok(Key::new(parents, unread.trim(), anything)),
                None => Vec::new(),
            };
            let (part, rest) = split_part(unread);
            let keys = || rows.iter().flat_map(|row| row.keys.iter().map(|&key| (key, &row.value_type)));
            let Some((key, value_type)) = keys().find(|(key, _)| is_spelling(part, key)) else {
                let other_columns = AXES.into_iter().chain([MAP]).filter(|_| parents.is_empty());
                let choices = keys().map(|(key, _)| key).chain(other_columns).collect();
                return Err(UnknownColumn {
                    part: unread,
                    prefix: &name[..name.len() - unread.len()],
                    choices,
                });
            };
            let Some(rest) = rest else { return Ok(Key::new(parents, key, value_type)) };
            parents.push(key);
            (holder, unread) = (value_type, rest);
        }
    }

    fn new(parents: Vec<&'static str>, name: &str, value_type: &'static Type) -> Key {
        let has_keys = mapping_type(value_type).is_some();
        let takes_yaml = has_keys
            || matches!(value_type, Type::Point | Type::List(_) | Type::OneOrList(_) | Type::Either(_));
        Key { parents, name: name.to_owned(), kind: cell_kind(value_type), takes_yaml, has_keys }
    }
}

fn split_part(name: &str) -> (&str, Option<&str>) {
    name.split_once('.').map_or((name, None), |(first, rest)| (first, Some(rest)))
}

/// Whether `written` is `key` in any letter case and with any spacing, as `Renamed From` is `renamed_from`.
fn is_spelling(written: &str, key: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars()
            .filter(|&it| !it.is_whitespace() && it != '_' && it != '-')
            .map(|it| it.to_ascii_lowercase())
    }
    letters(written).eq(letters(key))
}

/// The alternative of `value_type` that can be a mapping.
fn mapping_type(value_type: &'static Type) -> Option<&'static Type> {
    match value_type {
        Type::Mapping(_) | Type::Named(_) | Type::Anything => Some(value_type),
        Type::Either(types) => types.iter().find_map(mapping_type),
        _ => None,
    }
}

fn cell_kind(value_type: &Type) -> CellKind {
    match value_type {
        Type::Whole(_) => CellKind::Whole,
        Type::HitPoints | Type::Amount(_) | Type::Range | Type::Angle => CellKind::Number,
        Type::Scalar | Type::Anything => CellKind::Scalar,
        Type::OneOrList(item) => cell_kind(item),
        Type::Either(types) => {
            types.iter().map(cell_kind).find(|&kind| kind != CellKind::Text).unwrap_or(CellKind::Text)
        }
        _ => CellKind::Text,
    }
}
