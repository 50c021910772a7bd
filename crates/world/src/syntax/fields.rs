use super::Value;
use super::names::{closest, fold, unknown};

/// A mapping with fixed keys.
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
