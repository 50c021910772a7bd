//! State that few NPCs have: owner, summoner, lifetime, order, projectile, own health, modifiers and travel.

use throng_spatial::{PlayerId, Tick, Vec2, Vec3};

use crate::defs::rules::{LinkMotion, Rules};
use crate::state::crowd::CrowdState;
use crate::state::hit::HitPayload;
use crate::state::ids::EntityRef;
use crate::state::march::March;
use crate::state::modifiers::ModifierStacks;
use crate::state::receipts::CommandId;

/// The state that most NPCs do not have.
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
    pub modifiers: ModifierStacks,
    /// Set once the NPC has travelled away from its place in its group's home.
    pub own_home: Option<OwnHome>,
    pub route_progress: Option<RouteProgress>,
    pub crossing: Option<Crossing>,
    pub crowd: CrowdState,
}

/// The link that an NPC's segment crosses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing {
    /// An index into [`Rules::maps`].
    pub map: u16,
    /// An index into [`crate::Map::links`].
    pub link: u32,
}

impl Crossing {
    /// `None` if a push has removed the link.
    pub(crate) fn motion(self, rules: &Rules) -> Option<LinkMotion> {
        rules.maps.get(usize::from(self.map))?.links.get(self.link as usize).copied()
    }
}

/// The home of an NPC that has travelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OwnHome {
    /// Home is wherever the NPC is, until its next think.
    Travelling,
    At(Vec3),
}

/// How far along a route one NPC is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RouteProgress {
    /// An index into [`crate::Rules::routes`].
    pub route: u32,
    /// The index of the waypoint that the NPC is going to or pausing at.
    pub waypoint: u32,
    /// `None` while the NPC is on its way.
    pub arrived_at: Option<Tick>,
    /// The NPC spent its last think on the waypoint's pause, so clients are shown the waypoint's animation.
    pub is_pausing: bool,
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
    GoTo(Vec3),
    /// An index into [`crate::Rules::routes`].
    Route(u32),
    March(March),
}

/// A projectile's shooter, target and payload.
#[derive(Clone, Debug, PartialEq)]
pub struct ProjectileState {
    pub shooter: Option<EntityRef>,
    /// The player who is credited: the shooter, or the shooter's owner.
    pub credit: Option<PlayerId>,
    /// The projectile hits this entity whatever its faction.
    pub aimed_at: Option<EntityRef>,
    pub payload: HitPayload,
    /// Metres of height gained in each metre over the ground. With `None`, the projectile follows the ground.
    pub climb: Option<f32>,
    /// Collisions have been found up to this tick, in whichever region.
    pub swept_to: Option<Tick>,
}
