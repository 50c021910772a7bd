//! The state of an NPC or player that viewers are sent, and the mask of the fields that have changed.

use crate::{Facing, NpcId, PlayerId, Segment, Telegraph, Tick};

/// What viewers are sent of an entity: where it is and what it appears to do, never why.
///
/// `B` is the blackboard of public facts. The simulation holds the facts inline, and a gateway holds them behind a
/// pointer. The order of the fields puts everything but the blackboard in one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct ReplicatedState<B> {
    pub motion: Segment,
    /// When the animation began. Each attack restarts it.
    pub animation_since: Tick,
    /// For an NPC, `animation` and `archetype` index the world's name tables. For a player, they are the game's own
    /// numbers.
    pub animation: u16,
    pub archetype: u16,
    /// From 0 (dead) to 1 (full health).
    pub health: f32,
    /// Incremented at each respawn.
    pub life: u32,
    /// The entity is left out of views. This flag is never sent.
    pub hidden: bool,
    /// `None` while the facing follows from `motion`, and for a player.
    pub facing: Option<Facing>,
    pub blackboard: B,
}

impl<B: PartialEq> ReplicatedState<B> {
    /// The fields that a viewer who has `old` must be sent.
    #[inline]
    pub fn diff(&self, old: &Self) -> DirtyMask {
        // No `..`, so that a new field does not compile until it is compared.
        let Self {
            motion,
            animation_since,
            animation,
            archetype,
            health,
            life,
            hidden: _,
            facing,
            blackboard,
        } = self;
        // A client drops a held facing only when it is sent a motion.
        let drops_facing = facing.is_none() && old.facing.is_some();
        DirtyMask::NONE
            .with(DirtyMask::MOTION, *motion != old.motion || drops_facing)
            .with(DirtyMask::FACING, *facing != old.facing)
            .with(DirtyMask::SPEED, motion.speed() != old.motion.speed())
            .with(DirtyMask::ACTION, (*animation, *animation_since) != (old.animation, old.animation_since))
            .with(DirtyMask::VITALS, (*life, *health, *archetype) != (old.life, old.health, old.archetype))
            .with(DirtyMask::BLACKBOARD, *blackboard != old.blackboard)
    }
}

/// The entity that an NPC is fighting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Player(PlayerId),
    /// An NPC and its life number.
    Npc(NpcId, u32),
}

/// A modifier that an NPC has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ActiveModifier {
    /// An index into the world's modifier names.
    pub modifier: u16,
    /// How many stacks count.
    pub stacks: u8,
    /// When the last stack ends. `None` if no end is known.
    pub ends_at: Option<Tick>,
}

/// The replicated fields that most NPCs lack, and that are therefore kept outside [`ReplicatedState`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReplicatedCombat {
    pub target: Option<Target>,
    pub telegraphs: Vec<Telegraph>,
    pub modifiers: Vec<ActiveModifier>,
}

impl ReplicatedCombat {
    pub const EMPTY: &ReplicatedCombat =
        &ReplicatedCombat { target: None, telegraphs: Vec::new(), modifiers: Vec::new() };

    /// The fields that a viewer who has `old` must be sent.
    #[inline]
    pub fn diff(&self, old: &Self) -> DirtyMask {
        let Self { target, telegraphs, modifiers } = self;
        DirtyMask::NONE
            .with(DirtyMask::TARGET, *target != old.target)
            .with(DirtyMask::TELEGRAPHS, *telegraphs != old.telegraphs)
            .with(DirtyMask::MODIFIERS, *modifiers != old.modifiers)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.diff(Self::EMPTY) == DirtyMask::NONE
    }
}

/// A bit set of the fields of one entity that a viewer must be sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DirtyMask(u16);

impl DirtyMask {
    pub const NONE: DirtyMask = DirtyMask(0);
    /// The entity has entered the view or teleported.
    pub const PRESENCE: DirtyMask = DirtyMask(1);
    pub const MOTION: DirtyMask = DirtyMask(2);
    pub const SPEED: DirtyMask = DirtyMask(4);
    pub const ACTION: DirtyMask = DirtyMask(8);
    pub const VITALS: DirtyMask = DirtyMask(16);
    pub const BLACKBOARD: DirtyMask = DirtyMask(32);
    /// The entity has left the view. All other bits are then ignored.
    pub const LEFT: DirtyMask = DirtyMask(64);
    pub const FACING: DirtyMask = DirtyMask(128);
    pub const TARGET: DirtyMask = DirtyMask(256);
    pub const TELEGRAPHS: DirtyMask = DirtyMask(512);
    pub const MODIFIERS: DirtyMask = DirtyMask(1024);
    /// Not a field: the change was sent and lost, so the gateway does not know what the client has.
    pub const LOST: DirtyMask = DirtyMask(2048);
    /// Every field of [`ReplicatedCombat`].
    pub const COMBAT: DirtyMask = DirtyMask(Self::TARGET.0 | Self::TELEGRAPHS.0 | Self::MODIFIERS.0);

    /// Whether the mask has any of the bits in `field`.
    #[inline]
    pub fn has(self, field: DirtyMask) -> bool {
        self.0 & field.0 != 0
    }

    #[inline]
    pub const fn with(self, field: DirtyMask, wanted: bool) -> DirtyMask {
        DirtyMask(self.0 | if wanted { field.0 } else { 0 })
    }
}

impl std::ops::BitOrAssign for DirtyMask {
    #[inline]
    fn bitor_assign(&mut self, other: DirtyMask) {
        self.0 |= other.0;
    }
}
