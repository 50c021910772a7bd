//! The keys of world files. The readers' allowed keys, the JSON Schema and the reference all come from one table.

mod table;

pub use self::table::*;
use crate::syntax::Unit;

/// The keys of one kind of mapping, or a set of keys that several kinds share.
pub struct KeySet {
    pub name: &'static str,
    pub rows: &'static [Row],
    /// The other sets whose keys this set has too.
    pub includes: &'static [&'static KeySet],
}

/// One key, or several that have the same type and are explained together.
pub struct Row {
    pub keys: &'static [&'static str],
    pub value_type: Type,
    pub default: Absent,
    /// Markdown without links, because editors show it too.
    pub meaning: &'static str,
}

/// What a key's absence means.
pub enum Absent {
    Required,
    Optional,
    /// The default, as YAML. A test checks that the reader applies this value.
    Is(&'static str),
    /// A default in words, because it depends on other keys or the simulation applies it.
    Depends(&'static str),
}

/// What editors accept as a key's value. The key's reader checks the rest, such as limits.
pub enum Type {
    Text,
    Flag,
    /// A whole number, with its minimum.
    Whole(u32),
    /// Health or damage.
    HitPoints,
    Amount(Unit),
    /// A duration or a range of durations.
    Range,
    Angle,
    Point,
    /// Text, a number or a flag.
    Scalar,
    Anything,
    Condition,
    TiledRule,
    Words(&'static [&'static str]),
    /// The keywords of a reader's own table.
    WordsOf(fn() -> Vec<&'static str>),
    /// A mapping with the keys of the [`KeySet`] of this name.
    Mapping(&'static str),
    List(&'static Type),
    OneOrList(&'static Type),
    /// A mapping from names that the author chooses.
    Named(&'static Type),
    Either(&'static [Type]),
}

impl KeySet {
    /// Panics if there is no such set.
    pub fn named(name: &str) -> &'static KeySet {
        SETS.iter().find(|set| set.name == name).unwrap_or_else(|| panic!("no key set is named `{name}`"))
    }

    /// The set's own rows, then the rows that it includes.
    pub fn all_rows(&self) -> Vec<&'static Row> {
        self.rows.iter().chain(self.includes.iter().flat_map(|set| set.all_rows())).collect()
    }
}

/// Declares each [`KeySet`], and a constant that lists all its keys for `Value::fields`.
macro_rules! key_sets {
    ($($(#[$doc:meta])* $set:ident $name:literal $(+ $included:ident)* {
        $($($key:literal)|+: $value_type:expr, $default:expr, $meaning:literal;)*
    })*) => {
        $($(#[$doc])* pub const $set: &[&str] = {
            const OWN: &[&str] = &[$($($key,)+)*];
            &super::concat::<{ OWN.len() $(+ $included.len())* }>(&[OWN, $($included),*])
        };)*

        mod sets {
            use super::*;

            $(pub const $set: KeySet = KeySet {
                name: $name,
                rows: &[$(Row { keys: &[$($key),+], value_type: $value_type, default: $default, meaning: $meaning }),*],
                includes: &[$(&$included),*],
            };)*
        }

        pub(super) const SETS: &[KeySet] = &[$(sets::$set),*];
    };
}
use key_sets;

/// Joins `lists`, which hold `N` keys in all.
const fn concat<const N: usize>(mut lists: &[&[&'static str]]) -> [&'static str; N] {
    let (mut keys, mut count) = ([""; N], 0);
    while let [list, rest @ ..] = lists {
        keys.split_at_mut(count).1.split_at_mut(list.len()).0.copy_from_slice(list);
        (lists, count) = (rest, count + list.len());
    }
    keys
}
