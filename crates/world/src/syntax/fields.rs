//! Reads YAML mappings that have a fixed set of keys.

use std::collections::HashSet;

use super::Value;
use super::names::{closest, fold, unknown};

/// A mapping with fixed keys.
#[derive(Clone)]
pub struct Fields<'a> {
    whole: Value<'a>,
    keys: &'static [&'static str],
    values: Vec<(String, Value<'a>)>,
    /// The known keys that an unknown key is probably a misspelling of. They are not also reported as missing.
    misspelt: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    pub(super) fn new(
        whole: Value<'a>,
        entries: Vec<(Value<'a>, Value<'a>)>,
        keys: &'static [&'static str],
    ) -> Fields<'a> {
        let mut fields = Fields { whole, keys, values: Vec::new(), misspelt: Vec::new() };
        for (key, value) in entries {
            let name = key.as_text().unwrap_or_default();
            if keys.iter().any(|known| key.is_word(known)) {
                fields.values.push((fold(name), value));
            } else {
                key.fail_with::<()>(|| {
                    fields.misspelt.extend(closest(name, keys));
                    unknown("key", name, keys)
                });
            }
        }
        fields
    }

    /// Merges mappings. Each key's value comes from the first mapping of `inheritance_chain` that gives the key.
    pub fn inherit(inheritance_chain: &[Fields<'a>]) -> Option<Fields<'a>> {
        let values = inheritance_chain.iter().flat_map(|fields| fields.values.iter().cloned()).collect();
        inheritance_chain.first().map(|own| Fields {
            whole: own.whole,
            keys: own.keys,
            values,
            misspelt: Vec::new(),
        })
    }

    /// The entries of the mappings under `key`. Each entry comes from the first mapping of `inheritance_chain` that
    /// gives it.
    pub fn merged(inheritance_chain: &[Fields<'a>], key: &str) -> Vec<(Value<'a>, Value<'a>)> {
        let mut seen = HashSet::new();
        let entries = inheritance_chain.iter().filter_map(|fields| fields.get(key)).flat_map(Value::entries);
        entries.filter(|(name, _)| seen.insert(name.as_text().map(fold))).collect()
    }

    /// Whichever of `keys` is given, with its value, or `Some(None)` if none is. Fails if several are given.
    pub fn one_of(&self, keys: &[&'static str]) -> Option<Option<(&'static str, Value<'a>)>> {
        let mut given = keys.iter().filter_map(|&key| Some((key, self.get(key)?)));
        match (given.next(), given.next()) {
            (Some((first, _)), Some((second, value))) => {
                value.fail(format!("give `{first}` or `{second}`, not both"))
            }
            (first, _) => Some(first),
        }
    }

    /// Reports each of `keys` that is given, since it means nothing for `what`.
    pub fn forbid<'k>(&self, keys: impl IntoIterator<Item = &'k str>, what: &str) {
        for (key, value) in keys.into_iter().filter_map(|key| Some((key, self.get(key)?))) {
            value.report(format!("`{key}` does not go with {what}"));
        }
    }

    /// Fails because a key is missing. Reports nothing if a misspelt key has already been reported.
    pub fn fail_missing<T>(&self, cause: &str) -> Option<T> {
        if self.misspelt.is_empty() { self.whole.fail(cause) } else { None }
    }

    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        debug_assert!(self.keys.contains(&key), "`{key}` is read but not declared");
        self.values.iter().find(|(name, _)| name == key).map(|&(_, value)| value)
    }

    pub fn require(&self, key: &str) -> Option<Value<'a>> {
        let value = self.get(key);
        if value.is_none() && !self.misspelt.contains(&key) {
            self.whole.report(format!("the key `{key}` is missing"));
        }
        value
    }

    /// The key's value as parsed by `read`, or `default` if the key is absent or its value is invalid.
    pub fn or<T>(&self, key: &str, default: T, read: impl FnOnce(Value<'a>) -> Option<T>) -> T {
        self.get(key).and_then(read).unwrap_or(default)
    }

    /// Where to report a problem that concerns `keys`: at the first key that is given, or else at the whole
    /// mapping.
    pub fn error_site(&self, keys: &[&str]) -> Value<'a> {
        keys.iter().find_map(|key| self.get(key)).unwrap_or(self.whole)
    }
}
