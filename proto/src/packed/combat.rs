//! Packs NPCs' targets, telegraphs and modifiers into a frame, and unpacks them.

use bytes::{Bytes, BytesMut};
use throng_spatial::{
    ActiveModifier, AimedShape, NpcId, PlayerId, ReplicatedCombat, Shape, Target, Telegraph, Tick, Vec2,
};

use super::{NpcModifier, NpcTarget, NpcTelegraph, Packed};
use crate::bus::RegionFrame;

const CIRCLE: u8 = 0;
const CONE: u8 = 1;
const LINE: u8 = 2;

/// Collects the records of one frame at a time. The writer is reused, to keep its buffers.
#[derive(Default)]
pub struct CombatWriter {
    targets: BytesMut,
    telegraphs: BytesMut,
    modifiers: BytesMut,
}

impl CombatWriter {
    /// Adds the fields of the NPC at the index `record` in the frame. Returns their size in bytes.
    #[inline]
    pub fn add(&mut self, record: u16, combat: &ReplicatedCombat) -> usize {
        if let Some(target) = combat.target {
            let (is_player, id, life) = match target {
                Target::Player(player) => (true, player.0, 0),
                Target::Npc(npc, life) => (false, npc.0, life),
            };
            NpcTarget { record, is_player, id, life }.pack(&mut self.targets);
        }
        for telegraph in &combat.telegraphs {
            NpcTelegraph::new(record, telegraph).pack(&mut self.telegraphs);
        }
        for &ActiveModifier { modifier, stacks, ends_at } in &combat.modifiers {
            let end_tick = ends_at.unwrap_or(Tick::NEVER).0;
            NpcModifier { record, modifier, stacks, end_tick }.pack(&mut self.modifiers);
        }
        NpcTarget::BYTES * usize::from(combat.target.is_some())
            + NpcTelegraph::BYTES * combat.telegraphs.len()
            + NpcModifier::BYTES * combat.modifiers.len()
    }

    /// Moves the records into `frame`.
    pub fn finish(&mut self, frame: &mut RegionFrame) {
        let take =
            |records: &mut BytesMut| if records.is_empty() { Bytes::new() } else { records.split().freeze() };
        [frame.targets, frame.telegraphs, frame.modifiers] =
            [&mut self.targets, &mut self.telegraphs, &mut self.modifiers].map(take);
    }
}

/// The records of one frame that have yet to be read.
pub struct CombatReader<'a> {
    targets: &'a [u8],
    telegraphs: &'a [u8],
    modifiers: &'a [u8],
}

impl CombatReader<'_> {
    pub fn new(frame: &RegionFrame) -> CombatReader<'_> {
        CombatReader { targets: &frame.targets, telegraphs: &frame.telegraphs, modifiers: &frame.modifiers }
    }

    /// The fields of the NPC at the index `record`. Call this method for each of the frame's NPCs, in order.
    #[inline]
    pub fn read(&mut self, record: u16) -> ReplicatedCombat {
        let target = next_of(record, &mut self.targets).map(|NpcTarget { is_player, id, life, .. }| {
            if is_player { Target::Player(PlayerId(id)) } else { Target::Npc(NpcId(id), life) }
        });
        let (mut telegraphs, mut modifiers) = (Vec::new(), Vec::new());
        while let Some(telegraph) = next_of::<NpcTelegraph>(record, &mut self.telegraphs) {
            telegraphs.push(telegraph.into());
        }
        while let Some(NpcModifier { modifier, stacks, end_tick, .. }) = next_of(record, &mut self.modifiers)
        {
            let ends_at = Some(Tick(end_tick)).filter(|&tick| tick != Tick::NEVER);
            modifiers.push(ActiveModifier { modifier, stacks, ends_at });
        }
        ReplicatedCombat { target, telegraphs, modifiers }
    }
}

/// Takes the first of `records`, if it belongs to the NPC at the index `record`.
#[inline]
fn next_of<T: Packed>(record: u16, records: &mut &[u8]) -> Option<T> {
    records.starts_with(&record.to_le_bytes()).then(|| records.split_off(..T::BYTES))?.map(T::read)
}

impl NpcTelegraph {
    fn new(record: u16, telegraph: &Telegraph) -> NpcTelegraph {
        let Telegraph { area, action, starts_at, lands_at, ends_at, is_helpful } = *telegraph;
        let (shape, length_m, breadth) = match area.shape {
            Shape::Circle { radius_m } => (CIRCLE, radius_m, 0.0),
            Shape::Cone { length_m, angle } => (CONE, length_m, angle),
            Shape::Line { length_m, width_m } => (LINE, length_m, width_m),
        };
        NpcTelegraph {
            record,
            shape,
            length_m,
            breadth,
            origin: area.origin.into(),
            direction_x: area.direction.x,
            direction_y: area.direction.y,
            action,
            start_tick: starts_at.0,
            lands_tick: lands_at.0,
            end_tick: ends_at.0,
            is_helpful,
        }
    }
}

impl From<NpcTelegraph> for Telegraph {
    fn from(packed: NpcTelegraph) -> Telegraph {
        let NpcTelegraph { length_m, breadth, action, is_helpful, .. } = packed;
        let shape = match packed.shape {
            CONE => Shape::Cone { length_m, angle: breadth },
            LINE => Shape::Line { length_m, width_m: breadth },
            _ => Shape::Circle { radius_m: length_m },
        };
        let direction = Vec2::new(packed.direction_x, packed.direction_y);
        let [starts_at, lands_at, ends_at] =
            [packed.start_tick, packed.lands_tick, packed.end_tick].map(Tick);
        let area = AimedShape { shape, origin: packed.origin.into(), direction };
        Telegraph { area, action, starts_at, lands_at, ends_at, is_helpful }
    }
}
