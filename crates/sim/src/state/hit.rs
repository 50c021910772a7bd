//! What a hit carries to its victim.

use std::sync::Arc;

use crate::defs::control::CrowdControl;
use crate::defs::modifier::ModifierChange;

/// The effects of a hit, which are fixed when the ability lands or the projectile is fired.
#[derive(Clone, Debug, PartialEq)]
pub struct HitPayload {
    pub ability: Arc<str>,
    /// The attacker's archetype, or the projectile's if a command fired it. Its faction decides what a projectile hits.
    pub archetype: u16,
    /// The index of the attacker's spawner, only in a world whose game servers decide hits.
    pub spawner: Option<u32>,
    /// After the attacker's modifiers.
    pub damage: f32,
    pub controls: Vec<CrowdControl>,
    pub modifiers: Vec<ModifierChange>,
}

impl HitPayload {
    /// A hit that only does damage, by an attacker with no spawner.
    pub(crate) fn new(ability: Arc<str>, archetype: u16, damage: f32) -> HitPayload {
        HitPayload { ability, archetype, spawner: None, damage, controls: Vec::new(), modifiers: Vec::new() }
    }
}
