//! The state of NPCs and groups, which is saved to the log and copied at a handoff.

pub(crate) mod brain;
pub(crate) mod combat;
pub(crate) mod crowd;
pub(crate) mod extras;
pub(crate) mod group;
pub(crate) mod hit;
pub(crate) mod ids;
pub(crate) mod layer;
pub(crate) mod march;
pub(crate) mod modifiers;
pub(crate) mod npc;
pub(crate) mod path;
pub(crate) mod plain_layer;
pub(crate) mod receipts;
pub(crate) mod replicated;
pub(crate) mod saved_brain;
pub(crate) mod shapes;
pub(crate) mod stats;
pub(crate) mod status;
