//! Splits a region's updates for a gateway into frames that each fit a bus message.

use bytes::BytesMut;
use throng_proto::bus::{Blackboard, NpcSource, RegionFrame, Spawner, region_frame::View};
use throng_proto::game::Attack;
use throng_proto::packed::{CombatWriter, NpcState, Packed};
use throng_spatial::{NpcId, ReplicatedCombat};

/// A new frame is started once the last may be this large. The view that crosses the limit can add 200 KB at most.
const PART_BYTES: usize = 128 * 1024;
/// An upper bound on the encoded size of an attack, and of a frame's own fields.
const ITEM_BYTES: usize = 264;
/// An upper bound on the encoded size of an `NpcSource`.
const SOURCE_BYTES: usize = 24;

/// An upper bound on a frame's encoded size, which is much cheaper than measuring the frame.
pub fn max_encoded_bytes(frame: &RegionFrame) -> usize {
    let rest = frame.views.iter().map(view_bytes).chain(frame.blackboards.iter().map(blackboard_bytes));
    let sources =
        SOURCE_BYTES * frame.sources.len() + frame.spawners.iter().map(spawner_bytes).sum::<usize>();
    let packed = frame.npcs.len() + frame.targets.len() + frame.telegraphs.len() + frame.modifiers.len();
    ITEM_BYTES * (1 + frame.attacks.len()) + packed + sources + rest.sum::<usize>()
}

fn spawner_bytes(spawner: &Spawner) -> usize {
    8 + spawner.name.len()
        + spawner.data.iter().map(|(key, value)| 12 + key.len() + value.len()).sum::<usize>()
}

fn blackboard_bytes(blackboard: &Blackboard) -> usize {
    12 + 20 * blackboard.facts.len()
}

fn view_bytes(view: &View) -> usize {
    32 + 8 * (view.entered.len() + view.left.len() + view.gone.len() + view.handed_off.len())
}

/// Builds one tick's frames for one gateway. The builder is reused, to keep its buffers.
#[derive(Default)]
pub struct FrameBuilder {
    frames: Vec<RegionFrame>,
    /// The packed NPC records of the last frame.
    npcs: BytesMut,
    combat: CombatWriter,
    last_bytes: usize,
}

impl FrameBuilder {
    pub fn drain(&mut self) -> impl Iterator<Item = RegionFrame> {
        self.close_last();
        self.frames.drain(..)
    }

    fn close_last(&mut self) {
        if let Some(last) = self.frames.last_mut() {
            last.npcs = self.npcs.split().freeze();
            self.combat.finish(last);
        }
    }

    #[inline(always)]
    pub fn add_npc(
        &mut self,
        (mut state, blackboard, combat): (NpcState, Option<Blackboard>, ReplicatedCombat),
    ) {
        let frame = self.with_room(NpcState::BYTES + blackboard.as_ref().map_or(0, blackboard_bytes));
        if let Some(blackboard) = blackboard {
            frame.blackboards.push(blackboard);
            state.blackboard = frame.blackboards.len() as u16;
        }
        self.last_bytes += self.combat.add((self.npcs.len() / NpcState::BYTES) as u16, &combat);
        state.pack(&mut self.npcs);
    }

    /// `spawner` is a name and its data, sorted by key.
    pub fn add_source(
        &mut self,
        npc: NpcId,
        spawner: Option<(&str, &[(String, String)])>,
        own_health: Option<f32>,
    ) {
        let (frame, mut added_bytes) = (self.with_room(SOURCE_BYTES), 0);
        if let Some((name, data)) = spawner {
            // The NPCs of one spawner mostly have adjacent slots, so only the last spawner is worth comparing.
            let is_same = |last: &Spawner| {
                last.name == name && last.data.iter().eq(data.iter().map(|(key, value)| (key, value)))
            };
            if !frame.spawners.last().is_some_and(is_same) {
                let added = Spawner { name: name.to_owned(), data: data.iter().cloned().collect() };
                added_bytes = spawner_bytes(&added);
                frame.spawners.push(added);
            }
        }
        let spawner = spawner.map_or(0, |_| frame.spawners.len() as u32);
        frame.sources.push(NpcSource { npc: npc.0, spawner, own_health });
        self.last_bytes += added_bytes;
    }

    pub fn add_view(&mut self, view: View) {
        self.with_room(view_bytes(&view)).views.push(view);
    }

    pub fn add_attack(&mut self, attack: Attack) {
        self.with_room(ITEM_BYTES).attacks.push(attack);
    }

    /// Ensures that there is a frame to send, even an empty frame.
    pub fn keep_alive(&mut self) {
        self.with_room(0);
    }

    #[inline]
    fn with_room(&mut self, bytes: usize) -> &mut RegionFrame {
        if self.frames.is_empty() || self.last_bytes > PART_BYTES {
            self.close_last();
            self.frames.push(RegionFrame::default());
            self.last_bytes = 0;
        }
        self.last_bytes += bytes;
        self.frames.last_mut().expect("one was just pushed")
    }
}
