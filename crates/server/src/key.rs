//! The identity of whatever Throng sends more than once.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// The longest text of a [`Key`].
pub const MAX_KEY_BYTES: usize = 96;

/// Identifies a death, a stored event or an action request, among those of every cluster.
///
/// Store the key's text in the same transaction as the effect, such as loot. A game that crashes before it acknowledges
/// is given the same key after its restart, and so can tell that the effect is already stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the fields are those of game.proto")]
pub enum Key {
    /// Written as `death-CLUSTER_ID-NPC-LIFE`.
    Death { cluster_id: u64, npc: u64, life: u32 },
    /// Written as `event-CLUSTER_ID-ID`.
    Event { cluster_id: u64, id: u64 },
    /// Written as `request-CLUSTER_ID-NPC-LIFE-REQUEST`.
    Request { cluster_id: u64, npc: u64, life: u32, request: u64 },
}

impl Key {
    pub(crate) fn cluster_id(self) -> u64 {
        let (Key::Death { cluster_id, .. } | Key::Event { cluster_id, .. } | Key::Request { cluster_id, .. }) =
            self;
        cluster_id
    }
}

/// Games store this text, so it must never change.
impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Key::Death { cluster_id, npc, life } => write!(formatter, "death-{cluster_id}-{npc}-{life}"),
            Key::Event { cluster_id, id } => write!(formatter, "event-{cluster_id}-{id}"),
            Key::Request { cluster_id, npc, life, request } => {
                write!(formatter, "request-{cluster_id}-{npc}-{life}-{request}")
            }
        }
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(text: &str) -> Result<Key, Error> {
        parse(text)
            .ok_or_else(|| Error::Invalid("that is not the key of a death, an event or a request".into()))
    }
}

fn parse(text: &str) -> Option<Key> {
    let (kind, numbers) = text.split_once('-').filter(|_| text.len() <= MAX_KEY_BYTES)?;
    let numbers: Vec<u64> = numbers.split('-').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    match (kind, &numbers[..]) {
        ("death", &[cluster_id, npc, life]) => {
            Some(Key::Death { cluster_id, npc, life: life.try_into().ok()? })
        }
        ("event", &[cluster_id, id]) => Some(Key::Event { cluster_id, id }),
        ("request", &[cluster_id, npc, life, request]) => {
            Some(Key::Request { cluster_id, npc, life: life.try_into().ok()?, request })
        }
        _ => None,
    }
}
