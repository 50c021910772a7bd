//! The fields of an entry that come after a snapshot's last entry, where a client that does not know them has stopped
//! reading.
//!
//! ```text
//! addition   0 | 8 facing
//!            1 | 1 has facing | 1 has target | 1 has telegraphs | 1 has modifiers | those that it has
//! target     1 has one | [1 is player | 6 id width - 1 | id]
//! telegraphs N(0) count | for each:
//!            2 shape | 1 helpful | N(2) action | S(12) x | S(12) y | S(8) z | N(6) length
//!            | [12 direction] | [12 angle - 1] | [N(6) width] | S(4) age | N(4) wind-up | N(0) duration
//! modifiers  N(0) count | for each: N(2) index | N(0) stacks | 1 has end | [S(6) ticks left]
//! ```

use std::borrow::Cow;
use std::f32::consts::TAU;

use throng_spatial::{
    ActiveModifier, AimedShape, DirtyMask, Facing, MAX_COORDINATE_M, ReplicatedCombat, ReplicatedState,
    STEPS_PER_METRE, Shape, Target, Telegraph, Tick, Vec2,
};

use crate::snapshot::{EntryReader, EntryWriter, metres, steps};
use crate::{Change, EntityId, MAX_PUBLIC_MODIFIERS, WireError};

const CIRCLE: u64 = 0;
const CONE: u64 = 1;
const LINE: u64 = 2;
const ANGLE_BITS: u32 = 12;
const ANGLE_STEPS: f32 = (1 << ANGLE_BITS) as f32;
/// Longer times are cut to these, so that any one entry fits in a snapshot with its addition. At the highest tick rate
/// they are 9 hours and 6 days.
const MAX_TELEGRAPH_TICKS: i64 = 1 << 22;
const MAX_MODIFIER_TICKS: i64 = 1 << 26;

/// More fields for an NPC's entry. Each field that is `Some` replaces what the client had.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Addition<'a> {
    pub facing: Option<Facing>,
    pub target: Option<Option<EntityId>>,
    pub telegraphs: Option<Cow<'a, [Telegraph]>>,
    pub modifiers: Option<Cow<'a, [ActiveModifier]>>,
}

impl<'a> Addition<'a> {
    /// The addition to `change`, which [`Change::new`] made from `dirty` and `state`. `combat` is called only if one of
    /// its fields may have to be sent.
    #[inline(always)]
    pub fn new<B>(
        change: &Change,
        dirty: DirtyMask,
        state: &ReplicatedState<B>,
        combat: impl FnOnce() -> &'a ReplicatedCombat,
    ) -> Addition<'a> {
        match change {
            Change::Enter { id: EntityId::Npc(_), motion, .. } => {
                // A finished walk enters as a standing motion, from which no facing follows.
                let stands = motion.segment.from == motion.segment.to;
                let facing =
                    state.facing.or_else(|| stands.then(|| Facing::towards(state.motion.direction())));
                let combat = combat();
                Addition::of(facing, combat.diff(ReplicatedCombat::EMPTY), combat)
            }
            Change::Update(update) => {
                let facing = state.facing.filter(|_| update.motion.is_some() || dirty.has(DirtyMask::FACING));
                let combat = if dirty.has(DirtyMask::COMBAT) { combat() } else { ReplicatedCombat::EMPTY };
                Addition::of(facing, dirty, combat)
            }
            Change::Enter { .. } | Change::Leave => Addition::default(),
        }
    }

    #[inline(always)]
    fn of(facing: Option<Facing>, dirty: DirtyMask, combat: &'a ReplicatedCombat) -> Addition<'a> {
        let id = |target| match target {
            Target::Player(player) => EntityId::Player(player),
            Target::Npc(npc, _) => EntityId::Npc(npc),
        };
        Addition {
            facing,
            target: dirty.has(DirtyMask::TARGET).then(|| combat.target.map(id)),
            telegraphs: dirty.has(DirtyMask::TELEGRAPHS).then(|| Cow::from(&combat.telegraphs)),
            modifiers: dirty.has(DirtyMask::MODIFIERS).then(|| Cow::from(&combat.modifiers)),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.flags() == 0
    }

    #[inline]
    fn flags(&self) -> u64 {
        u64::from(self.facing.is_some())
            | u64::from(self.target.is_some()) << 1
            | u64::from(self.telegraphs.is_some()) << 2
            | u64::from(self.modifiers.is_some()) << 3
    }

    #[inline(always)]
    pub(crate) fn write(&self, writer: &mut EntryWriter) {
        match self.flags() {
            1 => writer.bits.flag(false),
            flags => writer.bits.bits(1 | flags << 1, 5),
        }
        if let Some(facing) = self.facing {
            writer.bits.bits(facing.0.into(), 8);
        }
        if let Some(target) = self.target {
            writer.bits.flag(target.is_some());
            target.into_iter().for_each(|id| writer.id(id));
        }
        if let Some(telegraphs) = &self.telegraphs {
            writer.list(telegraphs, Telegraph::LIMIT, EntryWriter::telegraph);
        }
        if let Some(modifiers) = &self.modifiers {
            writer.list(modifiers, MAX_PUBLIC_MODIFIERS, EntryWriter::modifier);
        }
    }

    pub(crate) fn read(reader: &mut EntryReader) -> Result<Addition<'static>, WireError> {
        let flags = if reader.bits.flag()? { reader.bits.bits(4)? } else { 1 };
        let [has_facing, has_target, has_telegraphs, has_modifiers] =
            [1, 2, 4, 8].map(|flag| flags & flag != 0);
        Ok(Addition {
            facing: has_facing.then(|| reader.bits.bits(8)).transpose()?.map(|steps| Facing(steps as u8)),
            target: has_target.then(|| reader.bits.flag()?.then(|| reader.id()).transpose()).transpose()?,
            telegraphs: has_telegraphs
                .then(|| {
                    let count = reader.bits.count(Telegraph::LIMIT, "count of telegraphs")?;
                    (0..count).map(|_| reader.telegraph()).collect()
                })
                .transpose()?,
            modifiers: has_modifiers
                .then(|| {
                    let count = reader.bits.count(MAX_PUBLIC_MODIFIERS, "count of modifiers")?;
                    (0..count).map(|_| reader.modifier()).collect()
                })
                .transpose()?,
        })
    }
}

impl EntryWriter<'_, '_> {
    fn list<T>(&mut self, items: &[T], limit: usize, write: fn(&mut Self, &T)) {
        self.bits.number(items.len().min(limit) as u64, 0);
        items.iter().take(limit).for_each(|item| write(self, item));
    }

    fn telegraph(&mut self, telegraph: &Telegraph) {
        let Telegraph { area, action, starts_at, lands_at, ends_at, is_helpful } = *telegraph;
        let nearest_step = |metres: f32| steps((metres * STEPS_PER_METRE).round() / STEPS_PER_METRE);
        let size = |metres: f32| nearest_step(metres).max(0) as u64;
        let angle_steps = |radians: f32| (radians / TAU * ANGLE_STEPS).round();
        let (kind, length_m) = match area.shape {
            Shape::Circle { radius_m } => (CIRCLE, radius_m),
            Shape::Cone { length_m, .. } => (CONE, length_m),
            Shape::Line { length_m, .. } => (LINE, length_m),
        };
        self.bits.bits(kind | u64::from(is_helpful) << 2, 3);
        self.bits.number(action.into(), 2);
        let [x, y, z] = area.origin.to_array().map(nearest_step);
        self.bits.signed(x - self.origin[0], 12);
        self.bits.signed(y - self.origin[1], 12);
        self.bits.signed(z, 8);
        self.bits.number(size(length_m), 6);
        if kind != CIRCLE {
            self.bits.bits(angle_steps(area.direction.to_angle()) as i64 as u64, ANGLE_BITS);
        }
        match area.shape {
            Shape::Cone { angle, .. } => {
                self.bits.bits((angle_steps(angle).min(ANGLE_STEPS) - 1.0) as u64, ANGLE_BITS)
            }
            Shape::Line { width_m, .. } => self.bits.number(size(width_m), 6),
            Shape::Circle { .. } => {}
        }
        // Cut the times rather than the spans, so that a telegraph that began too long ago still ends on time.
        let [starts, lands, ends] =
            [starts_at, lands_at, ends_at].map(|at| self.until(at, MAX_TELEGRAPH_TICKS));
        self.bits.signed(-starts, 4);
        self.bits.number((lands - starts).max(0) as u64, 4);
        self.bits.number((ends - lands.max(starts)).max(0) as u64, 0);
    }

    fn modifier(&mut self, active: &ActiveModifier) {
        self.bits.number(active.modifier.into(), 2);
        self.bits.number(active.stacks.into(), 0);
        self.bits.flag(active.ends_at.is_some());
        if let Some(ends_at) = active.ends_at {
            self.bits.signed(self.until(ends_at, MAX_MODIFIER_TICKS), 6);
        }
    }

    /// The ticks from the snapshot until `at`, which are fewer than `limit` either way.
    fn until(&self, at: Tick, limit: i64) -> i64 {
        (i128::from(at.0) - i128::from(self.tick.0)).clamp((1 - limit).into(), (limit - 1).into()) as i64
    }
}

impl EntryReader<'_> {
    fn telegraph(&mut self) -> Result<Telegraph, WireError> {
        let kind =
            Some(self.bits.bits(2)?).filter(|&kind| kind <= LINE).ok_or(WireError::OutOfRange("shape"))?;
        let (is_helpful, action) = (self.bits.flag()?, self.bits.number(2, "action")?);
        let origin = metres(self.point([self.origin[0], self.origin[1], 0], 12, Some(8))?);
        let (length_m, radians) = (self.size()?, |steps: u64| steps as f32 / ANGLE_STEPS * TAU);
        let direction =
            Vec2::from_angle(if kind == CIRCLE { 0.0 } else { radians(self.bits.bits(ANGLE_BITS)?) });
        let shape = match kind {
            CIRCLE => Shape::Circle { radius_m: length_m },
            CONE => Shape::Cone { length_m, angle: radians(self.bits.bits(ANGLE_BITS)? + 1) },
            _ => Shape::Line { length_m, width_m: self.size()? },
        };
        let starts_at = Tick(self.tick.0.saturating_add_signed(-self.bits.signed(4, "age")?));
        let lands_at = Tick(starts_at.0.saturating_add(self.bits.number(4, "wind-up")?));
        let ends_at = Tick(lands_at.0.saturating_add(self.bits.number(0, "duration")?));
        let area = AimedShape { shape, origin, direction };
        Ok(Telegraph { area, action, starts_at, lands_at, ends_at, is_helpful })
    }

    fn size(&mut self) -> Result<f32, WireError> {
        let size_m = self.bits.number::<u64>(6, "size")? as f32 / STEPS_PER_METRE;
        if size_m <= MAX_COORDINATE_M { Ok(size_m) } else { Err(WireError::OutOfRange("size")) }
    }

    fn modifier(&mut self) -> Result<ActiveModifier, WireError> {
        let (modifier, stacks) = (self.bits.number(2, "modifier")?, self.bits.number(0, "count of stacks")?);
        let ticks_left = self.bits.flag()?.then(|| self.bits.signed(6, "duration")).transpose()?;
        let ends_at = ticks_left.map(|ticks| Tick(self.tick.0.saturating_add_signed(ticks)));
        Ok(ActiveModifier { modifier, stacks, ends_at })
    }
}
