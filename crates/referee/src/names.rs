//! Sends players' names only to the clients that ask for them. Sending to every client would be expensive in a
//! crowd.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::avatar::Avatars;
use crate::controls::Button;
use crate::outbox::Outbox;

/// This many names fit in a message, even at the longest length with every character escaped.
const NAMES_PER_MESSAGE: usize = 128;

#[derive(Default)]
pub struct Names {
    listeners: BTreeSet<u64>,
    /// The players who have joined or left since the last tick.
    pub changed: BTreeSet<u64>,
}

impl Names {
    pub fn step(&mut self, avatars: &Avatars, out: &mut Outbox) {
        let changes = messages(avatars, &Vec::from_iter(std::mem::take(&mut self.changed)));
        self.listeners.retain(|id| avatars.get(id).is_some_and(|avatar| !avatar.is_new));
        for &listener in &self.listeners {
            changes.iter().for_each(|message| out.send(listener, message));
        }
        for avatar in avatars.values() {
            if (avatar.spectator || avatar.controls.is_down(Button::Names))
                && self.listeners.insert(avatar.id)
            {
                let players = avatars.values().filter(|other| !other.spectator).map(|other| other.id);
                messages(avatars, &Vec::from_iter(players))
                    .iter()
                    .for_each(|message| out.send(avatar.id, message));
            }
        }
    }
}

/// Builds the `names` messages for these players. Ids are strings, because JavaScript's numbers cannot hold 64
/// bits. A spectator or a departed player has a null name.
fn messages(avatars: &Avatars, ids: &[u64]) -> Vec<Value> {
    let entry = |id: &u64| (id.to_string(), avatars.get(id).filter(|it| !it.spectator).map(|it| &it.name));
    let message = |ids: &[u64]| json!({"type": "names", "names": BTreeMap::from_iter(ids.iter().map(entry))});
    ids.chunks(NAMES_PER_MESSAGE).map(message).collect()
}
