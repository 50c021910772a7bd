//! The table of action names that clients are sent.

use std::collections::HashMap;

use crate::limits;

/// Clients match action names against their animations, so letter case is kept.
#[derive(Default)]
pub struct ActionNames {
    list: Vec<String>,
    indexes: HashMap<String, u16>,
}

impl ActionNames {
    pub fn index(&mut self, name: &str) -> Result<u16, String> {
        if !self.indexes.contains_key(name) {
            if self.list.len() == limits::ACTION_NAMES {
                return Err(format!("more action names than the limit of {}", limits::ACTION_NAMES));
            }
            self.indexes.insert(name.to_owned(), self.list.len() as u16);
            self.list.push(name.to_owned());
        }
        Ok(self.indexes[name])
    }

    pub fn list(&self) -> &[String] {
        &self.list
    }
}
