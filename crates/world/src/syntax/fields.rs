use std::collections::HashSet;

use super::Value;
use super::names::{closest, fold, unknown};

/// A mapping with fixed keys.
#[derive(Clone)]
pub struct Fields<'a> {
    whole: Value<'a>,
    keys: &'static [&'static str],
    values: Vec<(String, Value<'a>)>,
    /// Keys that look misspelt, and so need not be reported as missing too.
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

    /// Each key from the first of `lineage` that gives it.
    pub fn inherit(lineage: &[Fields<'a>]) -> Option<Fields<'a>> {
        let values = lineage.iter().flat_map(|fields| fields.values.iter().cloned()).collect();
        lineage.first().map(|own| Fields { whole: own.whole, keys: own.keys, values, misspelt: Vec::new() })
    }

    /// The entries of the mappings under `key`, each from the first of `lineage` that gives it.
    pub fn merged(lineage: &[Fields<'a>], key: &str) -> Vec<(Value<'a>, Value<'a>)> {
        let mut seen = HashSet::new();
        let entries = lineage.iter().filter_map(|fields| fields.get(key)).flat_map(Value::entries);
        entries.filter(|(name, _)| seen.insert(name.as_text().map(fold))).collect()
    }

    /// The one of `keys` that is given, if any is. It fails if several are.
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

    /// Fails for want of a key, silently if a misspelt one has been reported.
    pub fn lacks<T>(&self, cause: &str) -> Option<T> {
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

    /// What `read` makes of the key's value, or `default` if the key is absent or its value is bad.
    pub fn or<T>(&self, key: &str, default: T, read: impl FnOnce(Value<'a>) -> Option<T>) -> T {
        self.get(key).and_then(read).unwrap_or(default)
    }

    /// Where to show a problem that concerns `keys`: at the first that is given, or else at the mapping.
    pub fn blame(&self, keys: &[&str]) -> Value<'a> {
        keys.iter().find_map(|key| self.get(key)).unwrap_or(self.whole)
    }
}
