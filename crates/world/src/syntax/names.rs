//! Tables of named definitions, and suggestions for misspelt names.

use std::collections::HashMap;

use super::Value;
use crate::limits;

/// With no close match, the choices are listed if there are no more than this.
const LISTED_CHOICES: usize = 48;
/// Among more choices than this, looking for a close match would take too long.
const SEARCHED_CHOICES: usize = 16_384;

/// Folds letter case, for comparing keys, keywords and names. Spawner ids depend on this, so it must never change.
pub fn fold(name: &str) -> String {
    name.to_ascii_lowercase()
}

/// Quotes text from a file for an error message, truncated if it is long.
pub fn quoted(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(limits::NAME_BYTES)];
    format!("`{kept}{}`", if kept.len() < text.len() { "..." } else { "" })
}

/// Makes `name` unique by appending `#2`, `#3` and so on if it is taken.
pub fn unique_name(name: &str, taken: &[String]) -> String {
    let numbered = (2..=taken.len() + 1).map(|number| format!("{name}#{number}"));
    let mut candidates = std::iter::once(name.to_owned()).chain(numbered);
    candidates
        .find(|candidate| !taken.iter().any(|other| other.eq_ignore_ascii_case(candidate)))
        .unwrap_or_default()
}

pub fn closest<'c>(given: &str, choices: &[&'c str]) -> Option<&'c str> {
    if choices.len() > SEARCHED_CHOICES {
        return None;
    }
    let given = fold(&given[..given.floor_char_boundary(2 * limits::NAME_BYTES)]);
    let edits = choices.iter().map(|&choice| (strsim::osa_distance(&given, &fold(choice)), choice));
    let (edits, choice) = edits.min_by_key(|&(edits, _)| edits)?;
    (edits <= given.len().max(choice.len()).div_ceil(3)).then_some(choice)
}

/// The error message for an unknown name `given` of the kind `what`, with a suggestion or the choices.
pub fn unknown(what: &str, given: &str, choices: &[&str]) -> String {
    let advice = match closest(given, choices) {
        Some(choice) => format!("; did you mean `{choice}`?"),
        None if choices.is_empty() => "; none is defined".to_owned(),
        None if choices.len() <= LISTED_CHOICES => format!("; expected one of: {}", choices.join(", ")),
        None => String::new(),
    };
    format!("unknown {what} {}{advice}", quoted(given))
}

/// The named definitions of one kind, in order.
///
/// A definition with errors keeps its name and index, so that references to it cause no further errors.
pub struct SymbolTable<T> {
    what: &'static str,
    entries: Vec<(String, Option<T>)>,
    indexes: HashMap<String, usize>,
}

impl<T> SymbolTable<T> {
    pub fn new(what: &'static str) -> SymbolTable<T> {
        SymbolTable { what, entries: Vec::new(), indexes: HashMap::new() }
    }

    /// Adds each entry of `map`, up to `limit` in all. `read` builds a definition from its name and value.
    pub fn read<'a>(
        &mut self,
        map: Option<Value<'a>>,
        limit: usize,
        read: impl FnMut(&str, Value<'a>) -> Option<T>,
    ) {
        self.add(map.map(Value::entries).unwrap_or_default(), limit, read);
    }

    /// Like [`Self::read`], but from a list of keys and values.
    pub fn add<'a>(
        &mut self,
        entries: Vec<(Value<'a>, Value<'a>)>,
        limit: usize,
        mut read: impl FnMut(&str, Value<'a>) -> Option<T>,
    ) {
        for (key, value) in entries {
            if self.len() == limit {
                return key.report(format!("more {}s than the limit of {limit}", self.what));
            }
            let Some(name) = key.name() else { continue };
            if self.index_of(name).is_some() {
                let (what, article) = (self.what, if self.what.starts_with('a') { "an" } else { "a" });
                key.report(format!("there is already {article} {what} named `{name}`; rename this one"));
                continue;
            }
            self.push(name, read(name, value));
        }
    }

    pub fn push(&mut self, name: &str, entry: Option<T>) {
        self.indexes.insert(fold(name), self.entries.len());
        self.entries.push((name.to_owned(), entry));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(name, _)| name.as_str())
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.indexes.get(&fold(name)).copied()
    }

    /// The index of the definition that `reference` names. An unknown name is reported.
    pub fn find(&self, reference: Value) -> Option<usize> {
        let name = reference.text()?;
        self.index_of(name).or_else(|| reference.fail_with(|| self.unknown(name)))
    }

    pub fn unknown(&self, name: &str) -> String {
        unknown(self.what, name, &self.names().collect::<Vec<_>>())
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn name(&self, index: usize) -> &str {
        &self.entries[index].0
    }

    /// `None` if the definition has errors.
    pub fn get(&self, index: usize) -> Option<&T> {
        self.entries[index].1.as_ref()
    }

    /// `None` if any definition has errors.
    pub fn all(&self) -> Option<Vec<T>>
    where
        T: Clone,
    {
        self.entries.iter().map(|(_, entry)| entry.clone()).collect()
    }
}
