//! The ids of NPCs, players, regions and spaces.

use std::fmt;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// Identifies an NPC through all its lives and regions. Never 0, and below 2^53 so that JavaScript can hold it.
    NpcId(u64)
}
id! {
    /// The studio's own number for a player or spectator. Never 0.
    PlayerId(u64)
}
id! {
    /// A fixed rectangle of one space, with one owner and one log.
    RegionId(u32)
}
id! {
    /// A map, or an instance of one. Positions in different spaces are unrelated.
    SpaceId(u32)
}

impl SpaceId {
    /// The lowest id of an instance. The ids of ordinary maps, and of their regions, run from 0 and stay below this.
    pub const FIRST_INSTANCE: SpaceId = SpaceId(1 << 16);
    /// The highest id of an instance, which is the most that fits inside the ids of its NPCs.
    pub const LAST_INSTANCE: SpaceId = SpaceId((1 << 28) - 1);

    /// Whether this space is an instance. An instance is a single region, whose id equals the space's id.
    pub fn is_instance(self) -> bool {
        self >= Self::FIRST_INSTANCE
    }
}
