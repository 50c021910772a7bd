//! The datagram that the gateway sends. `N(k)` is a number of order `k`, and `S(k)` a signed one: see `bits`.
//!
//! ```text
//! header   8 kind = 1 | 16 sequence | 16 tick | 1 loading | N(0) space | S(7) origin x | S(7) origin y | 4 slot width
//! entries  1 "one follows" | slot | one of:
//!   update   0  | 1 has motion | 1 has action | 1 has vitals | those that it has
//!            0  | 000 | the same three flags | those that it has | 1 has blackboard | [blackboard]
//!   enter    10 | 1 is player | 6 id width - 1 | id | motion | action | vitals | 1 has blackboard | [blackboard]
//!   leave    11
//! motion   1 has speed | [N(8) speed] | 1 moving | 1 has heights | S(0) age
//!          | S(12) x | S(12) y | [S(8) z]           from the origin
//!          | [S(8) x | S(8) y | [S(4) z]]           if moving: the end, from the start
//! action   N(2) index | S(0) age
//! vitals   8 health | N(1) life | N(2) archetype
//! ending   0 | [1 | N(0) count - 1 | for each: N(0) entries skipped | addition]
//! ```
//!
//! A field is left out when the client has acknowledged its value. No value is coded against an earlier one, so a
//! snapshot decodes alone and a client keeps no history.

use std::sync::Arc;

use throng_spatial::{
    DirtyMask, MAX_COORDINATE_M, NpcId, PlayerId, ReplicatedState, STEPS_PER_METRE, Segment, SpaceId, Speed,
    Tick, TickRate, Vec2, Vec3,
};

use crate::bits::{BitBuffer, BitReader, BitWriter};
use crate::{Addition, Blackboard, MAX_DATAGRAM_BYTES, MAX_SLOTS, WireError, nearest_with_low_bits};

const KIND: u64 = 1;
/// The origin is given in units of this many steps: 16 m.
const ORIGIN_STEPS: i64 = 256;
/// Room for the flag and the count that precede the additions, of which fewer than 1,024 fit.
const ADDITIONS_HEADER_BITS: usize = 20;

/// The id of anything that can be in a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EntityId {
    /// An NPC, which Throng runs.
    Npc(NpcId),
    /// A player, which the game server runs.
    Player(PlayerId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    pub sequence: u16,
    pub tick: Tick,
    /// Some of what the client should see has yet to be sent: it has just joined, or been moved far.
    pub loading: bool,
    pub space: SpaceId,
}

/// A [`Segment`] without its speed, which seldom changes and so is sent separately.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SegmentEnds {
    pub from: Vec3,
    pub to: Vec3,
    pub start: Tick,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Motion {
    pub segment: SegmentEnds,
    /// `None` if the speed is unchanged. Always given when an entity enters.
    pub speed: Option<Speed>,
}

/// The animation that an entity is playing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Action {
    /// For an NPC, an index into the welcome's action names. For a player, the game's own number.
    pub index: u16,
    /// When the action began.
    pub since: Tick,
}

/// An entity's health, life number and archetype.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vitals {
    /// 0 when dead and only then. 255 is full health.
    pub health: u8,
    /// Rises at each respawn.
    pub life: u32,
    /// For an NPC, an index into the welcome's archetype names. For a player, the game's own number.
    pub archetype: u16,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Update {
    pub motion: Option<Motion>,
    pub action: Option<Action>,
    pub vitals: Option<Vitals>,
    /// Replaces the entity's whole blackboard. It may be empty.
    pub blackboard: Option<Arc<Blackboard>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// The slot holds this entity. The entry repeats until acknowledged, so the slot may hold the entity already. It
    /// is also sent when an entity teleports, so that the client does not smooth the move.
    Enter {
        id: EntityId,
        motion: Motion,
        action: Action,
        vitals: Vitals,
        blackboard: Option<Arc<Blackboard>>,
    },
    Update(Update),
    /// The slot is empty. The entry repeats until acknowledged, so the slot may be empty already.
    Leave,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The small index that stands for the entity in this client's view.
    pub slot: u16,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    pub header: Header,
    pub entries: Vec<Entry>,
    /// Each addition with the index of its entry, in rising order.
    pub additions: Vec<(usize, Addition<'static>)>,
}

impl Change {
    /// The entry that sends the `dirty` fields of an entity in view. `id` is called only if the entity enters.
    // For a call, the compiler reads the id beforehand, from a cache line that an update does not need.
    #[inline(always)]
    pub fn new(
        dirty: DirtyMask,
        id: impl FnOnce() -> EntityId,
        state: &ReplicatedState<Option<Arc<Blackboard>>>,
        now: Tick,
    ) -> Change {
        let (mut segment, speed) = (SegmentEnds::of(&state.motion), state.motion.speed());
        let action = Action { index: state.animation, since: state.animation_since };
        let vitals = || Vitals {
            health: Vitals::health_byte(state.health),
            life: state.life,
            archetype: state.archetype,
        };
        if dirty.has(DirtyMask::PRESENCE) {
            // A client that first sees the entity now does not need a segment that has already finished.
            if state.motion.arrival() < now {
                (segment.from, segment.start) = (segment.to, now);
            }
            let (motion, blackboard) = (Motion { segment, speed: Some(speed) }, state.blackboard.clone());
            return Change::Enter { id: id(), motion, action, vitals: vitals(), blackboard };
        }
        let speed = dirty.has(DirtyMask::SPEED).then_some(speed);
        Change::Update(Update {
            motion: dirty.has(DirtyMask::MOTION).then_some(Motion { segment, speed }),
            action: dirty.has(DirtyMask::ACTION).then_some(action),
            vitals: dirty.has(DirtyMask::VITALS).then(vitals),
            blackboard: dirty
                .has(DirtyMask::BLACKBOARD)
                .then(|| state.blackboard.clone().unwrap_or_default()),
        })
    }
}

impl SegmentEnds {
    #[inline]
    pub fn of(segment: &Segment) -> SegmentEnds {
        SegmentEnds { from: segment.from(), to: segment.to(), start: segment.start() }
    }

    pub fn at(self, speed: Speed, rate: TickRate) -> Segment {
        Segment::new(self.from, self.to, speed, self.start, rate)
    }
}

impl Vitals {
    /// Converts a fraction of full health to a byte, rounding so that only the dead get 0.
    #[inline]
    pub fn health_byte(share: f32) -> u8 {
        if share > 0.0 { ((share * 255.0 + 0.5) as u8).max(1) } else { 0 }
    }
}

/// Writes one snapshot datagram at a time, and can be reused.
pub struct SnapshotWriter {
    buffer: BitBuffer,
    /// The additions, which [`Self::finish`] puts after the last entry.
    additions: BitBuffer,
    addition_count: u64,
    /// The entries since the last entry that had an addition.
    skipped: u64,
    /// The room that the additions leave for the header and the entries.
    limit_bits: usize,
    tick: Tick,
    origin: [i64; 2],
    slot_width: u32,
}

impl Default for SnapshotWriter {
    fn default() -> SnapshotWriter {
        SnapshotWriter {
            buffer: BitBuffer::new(),
            additions: BitBuffer::new(),
            addition_count: 0,
            skipped: 0,
            limit_bits: 0,
            tick: Tick(0),
            origin: [0; 2],
            slot_width: 0,
        }
    }
}

impl SnapshotWriter {
    /// Starts a snapshot. Positions near `centre` cost the fewest bits. Every entry's slot must be below `slots`.
    pub fn begin(&mut self, header: Header, centre: Vec2, slots: usize) {
        let origin =
            centre.to_array().map(|metres| (steps(metres) + ORIGIN_STEPS / 2).div_euclid(ORIGIN_STEPS));
        self.tick = header.tick;
        self.origin = origin.map(|units| units * ORIGIN_STEPS);
        self.slot_width = slots.min(MAX_SLOTS).next_power_of_two().ilog2();
        (self.addition_count, self.skipped, self.limit_bits) = (0, 0, MAX_DATAGRAM_BYTES * 8);
        self.additions.truncate(0);
        self.buffer.truncate(0);
        self.buffer.append(usize::MAX, |bits| {
            bits.bits(KIND, 8);
            bits.bits(header.sequence.into(), 16);
            bits.bits(header.tick.0, 16);
            bits.flag(header.loading);
            bits.number(header.space.0.into(), 0);
            origin.into_iter().for_each(|units| bits.signed(units, 7));
            bits.bits(self.slot_width.into(), 4);
        });
    }

    /// Adds the entry if it fits, and returns whether it did.
    #[inline(always)]
    pub fn push(&mut self, entry: &Entry) -> bool {
        debug_assert!(entry.slot >> self.slot_width == 0, "the slot would be read as another");
        let SnapshotWriter { tick, origin, slot_width, .. } = *self;
        // The bit that ends the list has to fit too.
        let fits = self.buffer.append(
            self.limit_bits,
            #[inline(always)]
            |bits| EntryWriter { bits, tick, origin }.entry(entry, slot_width),
        );
        self.skipped += u64::from(fits);
        fits
    }

    /// Adds the entry and its addition if both fit, and returns whether they did. A leave can have no addition.
    #[inline(always)]
    pub fn push_with(&mut self, entry: &Entry, addition: &Addition) -> bool {
        let len_bits = self.buffer.len_bits();
        self.push(entry) && (addition.is_empty() || self.add_to_last(addition, len_bits))
    }

    /// If the addition does not fit, removes the last entry, which begins at `entry_bit`.
    fn add_to_last(&mut self, addition: &Addition, entry_bit: usize) -> bool {
        let room_bits = MAX_DATAGRAM_BYTES * 8 - ADDITIONS_HEADER_BITS;
        self.skipped -= 1;
        let SnapshotWriter { tick, origin, skipped, .. } = *self;
        let fits = self.additions.append(room_bits.saturating_sub(self.buffer.len_bits()), |bits| {
            bits.number(skipped, 0);
            addition.write(&mut EntryWriter { bits, tick, origin });
        });
        if fits {
            (self.addition_count, self.skipped) = (self.addition_count + 1, 0);
            self.limit_bits = room_bits - self.additions.len_bits();
        } else {
            self.buffer.truncate(entry_bit);
        }
        fits
    }

    /// Ends the snapshot and returns its bytes. Call it once for each `begin`.
    pub fn finish(&mut self) -> &[u8] {
        self.buffer.append(usize::MAX, |bits| {
            bits.flag(false);
            if self.addition_count > 0 {
                bits.flag(true);
                bits.number(self.addition_count - 1, 0);
                bits.copy(&self.additions);
            }
        });
        self.buffer.as_bytes()
    }
}

pub(crate) struct EntryWriter<'a, 'b> {
    pub bits: &'a mut BitWriter<'b>,
    pub tick: Tick,
    pub origin: [i64; 2],
}

impl EntryWriter<'_, '_> {
    #[inline(always)]
    fn entry(&mut self, entry: &Entry, slot_width: u32) {
        self.bits.bits(1 | u64::from(entry.slot) << 1, 1 + slot_width);
        match &entry.change {
            Change::Update(update) => {
                let has = [update.motion.is_some(), update.action.is_some(), update.vitals.is_some()];
                // Three clear flags mark the long form, so that the usual update spends no bit on the distinction.
                let is_long = update.blackboard.is_some() || has == [false; 3];
                let (zeros, flags) = (if is_long { 4 } else { 1 }, has.map(u64::from));
                self.bits.bits((flags[0] | flags[1] << 1 | flags[2] << 2) << zeros, zeros + 3);
                self.fields(update.motion.as_ref(), update.action, update.vitals);
                if is_long {
                    self.blackboard(update.blackboard.as_deref());
                }
            }
            Change::Enter { id, motion, action, vitals, blackboard } => {
                self.bits.bits(0b01, 2);
                self.id(*id);
                self.fields(Some(motion), Some(*action), Some(*vitals));
                self.blackboard(blackboard.as_deref());
            }
            Change::Leave => self.bits.bits(0b11, 2),
        }
    }

    #[inline(always)]
    pub fn id(&mut self, id: EntityId) {
        let (is_player, number) = match id {
            EntityId::Npc(id) => (false, id.0),
            EntityId::Player(id) => (true, id.0),
        };
        self.bits.flag(is_player);
        self.bits.id(number);
    }

    #[inline(always)]
    fn blackboard(&mut self, blackboard: Option<&Blackboard>) {
        self.bits.flag(blackboard.is_some());
        if let Some(blackboard) = blackboard {
            blackboard.write(self.bits);
        }
    }

    #[inline(always)]
    fn fields(&mut self, motion: Option<&Motion>, action: Option<Action>, vitals: Option<Vitals>) {
        if let Some(motion) = motion {
            self.motion(motion);
        }
        if let Some(action) = action {
            self.bits.number(action.index.into(), 2);
            self.age(action.since);
        }
        if let Some(vitals) = vitals {
            self.bits.bits(vitals.health.into(), 8);
            self.bits.number(vitals.life.into(), 1);
            self.bits.number(vitals.archetype.into(), 2);
        }
    }

    #[inline(always)]
    fn motion(&mut self, motion: &Motion) {
        let [from, to] = [motion.segment.from, motion.segment.to].map(|point| point.to_array().map(steps));
        let (moving, has_heights) = (from != to, from[2] != 0 || to[2] != 0);
        self.bits.flag(motion.speed.is_some());
        if let Some(speed) = motion.speed {
            self.bits.number(speed.0.into(), 8);
        }
        self.bits.bits(u64::from(moving) | u64::from(has_heights) << 1, 2);
        self.age(motion.segment.start);
        self.bits.signed(from[0] - self.origin[0], 12);
        self.bits.signed(from[1] - self.origin[1], 12);
        if has_heights {
            self.bits.signed(from[2], 8);
        }
        if moving {
            self.bits.signed(to[0] - from[0], 8);
            self.bits.signed(to[1] - from[1], 8);
            if has_heights {
                self.bits.signed(to[2] - from[2], 4);
            }
        }
    }

    /// Writes how many ticks ago `of` was. The number is signed, because a node's clock may be a little ahead of the
    /// gateway's.
    #[inline(always)]
    fn age(&mut self, of: Tick) {
        self.bits.signed(self.tick.0.wrapping_sub(of.0) as i64, 0);
    }
}

#[inline]
pub(crate) fn steps(metres: f32) -> i64 {
    (metres.clamp(-MAX_COORDINATE_M, MAX_COORDINATE_M) * STEPS_PER_METRE) as i64
}

pub(crate) fn metres(point: [i64; 3]) -> Vec3 {
    Vec3::from_array(point.map(|steps| steps as f32)) / STEPS_PER_METRE
}

impl Snapshot {
    /// `about_now` is the reader's estimate of world time, which need only be right to within 32,767 ticks.
    pub fn decode(bytes: &[u8], about_now: Tick) -> Result<Snapshot, WireError> {
        if bytes.len() > MAX_DATAGRAM_BYTES {
            return Err(WireError::Oversized);
        }
        let mut bits = BitReader::new(bytes);
        if bits.bits(8)? != KIND {
            return Err(WireError::UnknownKind);
        }
        let header = Header {
            sequence: bits.bits(16)? as u16,
            tick: Tick(nearest_with_low_bits(about_now.0, bits.bits(16)? as u16)),
            loading: bits.flag()?,
            space: SpaceId(bits.number(0, "space")?),
        };
        let origin = [bits.signed(7, "origin")? * ORIGIN_STEPS, bits.signed(7, "origin")? * ORIGIN_STEPS];
        let slot_width = bits.bits(4)? as u32;
        if 1 << slot_width > MAX_SLOTS {
            return Err(WireError::OutOfRange("slot width"));
        }
        let mut reader = EntryReader { bits, tick: header.tick, origin };
        let mut entries = Vec::new();
        while reader.bits.flag()? {
            entries.push(Entry { slot: reader.bits.bits(slot_width)? as u16, change: reader.change()? });
        }
        let additions = reader.additions(&entries)?;
        Ok(Snapshot { header, entries, additions })
    }
}

pub(crate) struct EntryReader<'a> {
    pub bits: BitReader<'a>,
    pub tick: Tick,
    pub origin: [i64; 2],
}

impl EntryReader<'_> {
    fn additions(&mut self, entries: &[Entry]) -> Result<Vec<(usize, Addition<'static>)>, WireError> {
        if self.bits.is_at_end() || !self.bits.flag()? {
            return Ok(Vec::new());
        }
        let (mut additions, mut next) = (Vec::new(), 0_usize);
        for _ in 0..=self.bits.number::<u64>(0, "count of additions")? {
            let index = next.saturating_add(self.bits.number(0, "addition's entry")?);
            if entries.get(index).is_none_or(|entry| matches!(entry.change, Change::Leave)) {
                return Err(WireError::OutOfRange("addition's entry"));
            }
            additions.push((index, Addition::read(self)?));
            next = index + 1;
        }
        Ok(additions)
    }

    fn change(&mut self) -> Result<Change, WireError> {
        if !self.bits.flag()? {
            let short = self.bits.bits(3)?;
            let flags = if short == 0 { self.bits.bits(3)? } else { short };
            let [has_motion, has_action, has_vitals] = [1, 2, 4].map(|flag| flags & flag != 0);
            Ok(Change::Update(Update {
                motion: has_motion.then(|| self.motion()).transpose()?,
                action: has_action.then(|| self.action()).transpose()?,
                vitals: has_vitals.then(|| self.vitals()).transpose()?,
                blackboard: if short == 0 { self.blackboard()? } else { None },
            }))
        } else if self.bits.flag()? {
            Ok(Change::Leave)
        } else {
            Ok(Change::Enter {
                id: self.id()?,
                motion: self.motion()?,
                action: self.action()?,
                vitals: self.vitals()?,
                blackboard: self.blackboard()?,
            })
        }
    }

    pub fn id(&mut self) -> Result<EntityId, WireError> {
        let (is_player, number) = (self.bits.flag()?, self.bits.id()?);
        Ok(if is_player { EntityId::Player(PlayerId(number)) } else { EntityId::Npc(NpcId(number)) })
    }

    fn motion(&mut self) -> Result<Motion, WireError> {
        let speed = self.bits.flag()?.then(|| self.bits.number(8, "speed").map(Speed)).transpose()?;
        let (moving, has_heights, start) = (self.bits.flag()?, self.bits.flag()?, self.age()?);
        let from = self.point([self.origin[0], self.origin[1], 0], 12, has_heights.then_some(8))?;
        let to = if moving { self.point(from, 8, has_heights.then_some(4))? } else { from };
        let [from, to] = [from, to].map(metres);
        Ok(Motion { segment: SegmentEnds { from, to, start }, speed })
    }

    pub fn point(
        &mut self,
        base: [i64; 3],
        order: u32,
        height_order: Option<u32>,
    ) -> Result<[i64; 3], WireError> {
        let (x, y) = (self.bits.signed(order, "position")?, self.bits.signed(order, "position")?);
        let z = height_order.map_or(Ok(0), |order| self.bits.signed(order, "height"))?;
        let point = [base[0] + x, base[1] + y, base[2] + z];
        let in_range = point.iter().all(|axis| axis.abs() <= steps(MAX_COORDINATE_M));
        if in_range { Ok(point) } else { Err(WireError::OutOfRange("position")) }
    }

    fn action(&mut self) -> Result<Action, WireError> {
        Ok(Action { index: self.bits.number(2, "action")?, since: self.age()? })
    }

    fn vitals(&mut self) -> Result<Vitals, WireError> {
        let (health, life) = (self.bits.bits(8)? as u8, self.bits.number(1, "life")?);
        Ok(Vitals { health, life, archetype: self.bits.number(2, "archetype")? })
    }

    fn blackboard(&mut self) -> Result<Option<Arc<Blackboard>>, WireError> {
        self.bits.flag()?.then(|| Blackboard::read(&mut self.bits).map(Arc::new)).transpose()
    }

    fn age(&mut self) -> Result<Tick, WireError> {
        Ok(Tick(self.tick.0.saturating_add_signed(-self.bits.signed(0, "age")?)))
    }
}
