//! State that few NPCs have: owner, summoner, lifetime, order, projectile and own health.

use std::sync::Arc;

use throng_spatial::{PlayerId, Tick, Vec2};

use crate::defs::control::CrowdControl;
use crate::state::ids::EntityRef;
use crate::state::receipts::CommandId;

/// The extra state of an NPC that was summoned, spawned by a command, fired, or given an order or its own health. Most
/// NPCs have none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NpcExtras {
    /// A pet's owner, if the archetype has no variable for the owner.
    pub owner: Option<PlayerId>,
    /// The index of the group member that summoned this NPC.
    pub summoner: Option<u16>,
    pub expires_at: Option<Tick>,
    /// The direction of flight. Zero means the spawner's heading.
    pub heading: Vec2,
    pub order: Option<ActiveOrder>,
    pub projectile: Option<ProjectileState>,
    /// The full health, if the NPC's spawner overrides the archetype's.
    pub own_health: Option<f32>,
}

impl NpcExtras {
    pub fn is_only_health(&self) -> bool {
        self.own_health.is_some()
            && *self == NpcExtras { own_health: self.own_health, ..NpcExtras::default() }
    }
}

/// The order that an NPC is executing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ActiveOrder {
    pub command: CommandId,
    pub order_kind: OrderKind,
    pub fail_at: Option<Tick>,
    /// Set while the order's target is unknown to the region. The order ends at this tick.
    pub unknown_deadline: Option<Tick>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OrderKind {
    Follow(PlayerId),
    Stay,
    Attack(EntityRef),
    GoTo(Vec2),
}

/// A projectile's shooter, target and payload.
#[derive(Clone, Debug, PartialEq)]
pub struct ProjectileState {
    pub shooter: Option<EntityRef>,
    /// The player who is credited: the shooter, or the shooter's owner.
    pub credit: Option<PlayerId>,
    /// The projectile hits this entity whatever its faction.
    pub aimed_at: Option<EntityRef>,
    /// The archetype whose faction decides what else the projectile hits.
    pub side: u16,
    pub ability: Arc<str>,
    pub damage: f32,
    pub controls: Vec<CrowdControl>,
    /// Metres of height gained in each metre over the ground. With `None`, the projectile follows the ground.
    pub climb: Option<f32>,
    /// Collisions have been found up to this tick, in whichever region.
    pub swept_to: Option<Tick>,
}
