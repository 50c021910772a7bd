//! Fixed-size records that the bus carries by the thousand on every tick. They are laid end to end in `bytes` fields,
//! with each field little-endian and in the order declared here. That costs a tenth of what protobuf messages would.

mod combat;

use bytes::{Bytes, BytesMut};
use throng_spatial::{Facing, NpcId, ReplicatedState, Segment, Speed, Tick, TickRate, Vec3};

pub use self::combat::{CombatReader, CombatWriter};

/// Buffers for records grow by this much at a time.
const BLOCK_BYTES: usize = 16 * 1024;

/// A value with a fixed-size encoding.
pub trait Packed: Sized {
    const BYTES: usize;

    /// `bytes` is [`Self::BYTES`] long, here and in [`Self::read`].
    fn write(&self, bytes: &mut [u8]);

    fn read(bytes: &[u8]) -> Self;

    #[inline]
    fn pack(&self, records: &mut BytesMut) {
        let start = records.len();
        if records.capacity() < start + Self::BYTES {
            records.reserve(BLOCK_BYTES);
        }
        records.resize(start + Self::BYTES, 0);
        self.write(&mut records[start..]);
    }

    /// Packs a list into the capacity of `spare`, so that many short lists share one allocation. `spare` is empty
    /// before and after.
    fn pack_all(all: &[Self], spare: &mut BytesMut) -> Bytes {
        all.iter().for_each(|one| one.pack(spare));
        spare.split().freeze()
    }

    /// Decodes `records`, ignoring an incomplete record at the end.
    #[inline]
    fn unpack(records: &[u8]) -> impl ExactSizeIterator<Item = Self> + Clone {
        records.chunks_exact(Self::BYTES).map(Self::read)
    }
}

macro_rules! packed_numbers {
    ($($number:ty),*) => {$(
        impl Packed for $number {
            const BYTES: usize = size_of::<$number>();

            #[inline]
            fn write(&self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn read(bytes: &[u8]) -> $number {
                <$number>::from_le_bytes(bytes.try_into().expect("it is as long as the number"))
            }
        }
    )*};
}

packed_numbers!(u8, u16, u32, u64, f32);

impl Packed for bool {
    const BYTES: usize = 1;

    #[inline]
    fn write(&self, bytes: &mut [u8]) {
        bytes[0] = u8::from(*self);
    }

    #[inline]
    fn read(bytes: &[u8]) -> bool {
        bytes[0] != 0
    }
}

impl Packed for Option<Facing> {
    const BYTES: usize = 2;

    #[inline]
    fn write(&self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&[self.is_some().into(), self.unwrap_or_default().0]);
    }

    #[inline]
    fn read(bytes: &[u8]) -> Option<Facing> {
        (bytes[0] != 0).then_some(Facing(bytes[1]))
    }
}

macro_rules! packed_records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $kind,)*
        }

        impl Packed for $name {
            const BYTES: usize = 0 $(+ <$kind>::BYTES)*;

            #[inline]
            fn write(&self, mut bytes: &mut [u8]) {
                $(self.$field.write(bytes.split_off_mut(..<$kind>::BYTES).expect("there is room"));)*
            }

            #[inline]
            fn read(mut bytes: &[u8]) -> $name {
                $name { $($field: <$kind>::read(bytes.split_off(..<$kind>::BYTES).expect("it is whole")),)* }
            }
        }
    )*};
}

packed_records! {
    /// A player near a region.
    PlayerState {
        id: u64,
        /// When the player was first reported, or reported again after being removed. Threat from before this tick is
        /// void.
        joined_tick: u64,
        /// The player's space. It differs from the region's only for a player in `Ownership.followed_players`.
        space: u32,
        position: Point,
        stealth: f32,
        health_lost: f32,
        box_x: f32,
        box_y: f32,
        /// A 1-based index into `RegionPresence.factions`. 0 is the default faction of players.
        faction: u16,
        targetable: bool,
        /// The player is solid, alive and not hidden.
        solid: bool,
    }

    /// One viewer's subscription to the NPCs in a box of one region.
    WatchState {
        /// A gateway never reuses a watch id.
        id: u64,
        position: Point,
        half_width_m: f32,
        /// Set for a game server's own watch, from which walls hide nothing.
        through_walls: bool,
        /// Set if a game server receives the view. The region then sends each NPC's `NpcSource`.
        for_game_server: bool,
    }

    /// An NPC and its `ReplicatedState`.
    NpcState {
        id: u64,
        generation: u32,
        life: u32,
        /// `archetype` and `animation` index the name tables of the frame's world version.
        archetype: u16,
        animation: u16,
        animation_tick: u64,
        health: f32,
        motion: Motion,
        facing: Option<Facing>,
        /// A 1-based index into the frame's `blackboards`. 0 if the NPC has no public facts and has never planned.
        blackboard: u16,
    }

    /// The entity that an NPC is fighting.
    NpcTarget {
        /// The index of the NPC's `NpcState` in the frame, here and in the next two records.
        record: u16,
        is_player: bool,
        id: u64,
        life: u32,
    }

    NpcTelegraph {
        record: u16,
        /// 0 is a circle, 1 a cone and 2 a line.
        shape: u8,
        /// A circle's radius.
        length_m: f32,
        /// A cone's angle, or a line's width.
        breadth: f32,
        origin: Point,
        direction_x: f32,
        direction_y: f32,
        /// An index into the action names of the frame's world version.
        action: u16,
        start_tick: u64,
        lands_tick: u64,
        end_tick: u64,
        is_helpful: bool,
    }

    /// A public modifier.
    NpcModifier {
        record: u16,
        /// An index into the modifier names of the frame's world version.
        modifier: u16,
        stacks: u8,
        /// `Tick::NEVER` if no end is known.
        end_tick: u64,
    }

    /// An NPC's motion as a gateway's viewers last received it. The region's next owner resumes from this motion.
    ShownNpc {
        id: u64,
        generation: u32,
        life: u32,
        motion: Motion,
    }

    Motion {
        from: Point,
        to: Point,
        centimetres_per_second: u32,
        start_tick: u64,
    }

    Point {
        x: f32,
        y: f32,
        z: f32,
    }
}

impl NpcState {
    /// The record of an NPC, with no blackboard yet.
    #[inline]
    pub fn new<B>(id: NpcId, generation: u32, state: &ReplicatedState<B>) -> NpcState {
        let ReplicatedState { life, archetype, animation, health, facing, .. } = *state;
        let (id, animation_tick, motion) = (id.0, state.animation_since.0, state.motion.into());
        NpcState {
            id,
            generation,
            life,
            archetype,
            animation,
            animation_tick,
            health,
            motion,
            facing,
            blackboard: 0,
        }
    }

    #[inline]
    pub fn replicated_state<B>(&self, rate: TickRate, blackboard: B) -> ReplicatedState<B> {
        let NpcState { life, archetype, animation, health, facing, .. } = *self;
        let (motion, animation_since) = (self.motion.at_rate(rate), Tick(self.animation_tick));
        ReplicatedState {
            motion,
            animation_since,
            animation,
            archetype,
            health,
            life,
            hidden: false,
            facing,
            blackboard,
        }
    }
}

impl From<Vec3> for Point {
    #[inline]
    fn from(Vec3 { x, y, z }: Vec3) -> Point {
        Point { x, y, z }
    }
}

impl From<Point> for Vec3 {
    #[inline]
    fn from(Point { x, y, z }: Point) -> Vec3 {
        Vec3 { x, y, z }
    }
}

impl From<Segment> for Motion {
    #[inline]
    fn from(segment: Segment) -> Motion {
        let (from, to) = (segment.from().into(), segment.to().into());
        Motion { from, to, centimetres_per_second: segment.speed().0, start_tick: segment.start().0 }
    }
}

impl Motion {
    #[inline]
    pub fn at_rate(&self, rate: TickRate) -> Segment {
        let (speed, start) = (Speed(self.centimetres_per_second), Tick(self.start_tick));
        Segment::new(self.from.into(), self.to.into(), speed, start, rate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_keep_their_layout_and_a_cut_one_is_ignored() {
        let position = Point { x: 1.0, y: -2.0, z: 0.0 };
        let watch = WatchState {
            id: 0x0102,
            position,
            half_width_m: 0.5,
            through_walls: true,
            for_game_server: false,
        };
        let mut records = BytesMut::from(WatchState::pack_all(&[watch], &mut BytesMut::new()));
        assert_eq!(*records, *b"\x02\x01\0\0\0\0\0\0\0\0\x80\x3f\0\0\0\xc0\0\0\0\0\0\0\0\x3f\x01\0");
        watch.pack(&mut records);
        watch.pack(&mut records);
        records.truncate(records.len() - 1);
        assert_eq!(WatchState::unpack(&records).collect::<Vec<_>>(), [watch; 2]);
        assert_eq!([PlayerState::BYTES, NpcState::BYTES], [52, 72]);
    }
}
