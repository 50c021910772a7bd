//! The state of NPCs and groups, which is saved to the log and copied at a handoff.

pub(crate) mod brain;
pub(crate) mod combat;
pub(crate) mod extras;
pub(crate) mod group;
pub(crate) mod ids;
pub(crate) mod layer;
pub(crate) mod npc;
pub(crate) mod path;
pub(crate) mod plain_layer;
pub(crate) mod receipts;
pub(crate) mod saved_brain;
pub(crate) mod status;
