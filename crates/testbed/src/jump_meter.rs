//! Measures how far NPCs jump in one client's view, and which NPCs vanish from that view.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use throng_client::{EntityId, Session, WorldTime};
use throng_spatial::{NpcId, Rect, Segment, Vec2};

/// A player notices a jump that is longer than this.
const VISIBLE_JUMP_M: f32 = 2.0;
/// The share of the NPCs in view that may make a visible jump in a takeover.
const MAX_JUMPING_SHARE: f32 = 0.02;
const MAX_JUMP_M: f32 = 12.0;

/// Compares each sample of a client's view with the previous sample, using only what the client has been sent.
///
/// A jump is the distance between an NPC's positions on its old and new segments, at the time the new segment arrives.
#[derive(Default)]
pub struct JumpMeter {
    /// The life and segment of each living NPC in the previous sample.
    previous: BTreeMap<NpcId, (u32, Segment)>,
    /// The longest jump of every NPC that has been compared, including those that never jumped.
    longest_jumps_m: BTreeMap<NpcId, f32>,
    /// The NPCs that left the view alive while they were inside the measured area, each with its life.
    pub vanished: BTreeSet<(NpcId, u32)>,
}

impl JumpMeter {
    /// Measures the NPCs in `area`, except those of the `ignored` archetypes. Call this after every packet.
    pub fn sample(&mut self, session: &Session, time: WorldTime, area: Rect, ignored: &[&str]) {
        let view = session.view();
        for (&id, &(life, old)) in &self.previous {
            if !area.contains(position_at(&old, time)) {
                continue;
            }
            match view.get(EntityId::Npc(id)) {
                None => _ = self.vanished.insert((id, life)),
                Some(entity) if entity.vitals().life == life => {
                    let new = entity.segment();
                    let start = WorldTime::from(new.start());
                    let time = if start > time { start } else { time };
                    let longest_m = self.longest_jumps_m.entry(id).or_default();
                    *longest_m = longest_m.max(position_at(&old, time).distance(position_at(&new, time)));
                }
                Some(_) => {}
            }
        }
        let archetypes = session.welcome().map_or(&[][..], |welcome| &welcome.archetypes);
        let measured = view.entities().filter_map(|entity| {
            let EntityId::Npc(id) = entity.id() else { return None };
            let archetype = archetypes.get(usize::from(entity.vitals().archetype))?;
            let is_measured = !entity.is_dead() && !ignored.contains(&archetype.as_str());
            is_measured.then(|| (id, (entity.vitals().life, entity.segment())))
        });
        self.previous = measured.collect();
    }

    /// How many NPCs have been compared.
    pub fn npc_count(&self) -> usize {
        self.longest_jumps_m.len()
    }

    /// Whether at most 2% of the NPCs jumped over 2 m, none over 12 m, and none vanished.
    pub fn is_within_limits(&self) -> bool {
        self.visible_jumps() as f32 <= MAX_JUMPING_SHARE * self.npc_count() as f32
            && self.longest_jump().1 <= MAX_JUMP_M
            && self.vanished.is_empty()
    }

    fn visible_jumps(&self) -> usize {
        self.longest_jumps_m.values().filter(|&&jump_m| jump_m > VISIBLE_JUMP_M).count()
    }

    fn longest_jump(&self) -> (NpcId, f32) {
        let jumps = self.longest_jumps_m.iter().map(|(&id, &jump_m)| (id, jump_m));
        jumps.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }
}

impl fmt::Display for JumpMeter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (jumps, count, vanished) = (self.visible_jumps(), self.npc_count(), self.vanished.len());
        let (npc, longest_m) = self.longest_jump();
        write!(
            formatter,
            "{jumps} of {count} NPCs jumped over {VISIBLE_JUMP_M} m, the farthest being NPC {npc} by \
             {longest_m:.1} m, and {vanished} vanished"
        )?;
        self.vanished.first().map_or(Ok(()), |(npc, _)| write!(formatter, ", such as NPC {npc}"))
    }
}

fn position_at(segment: &Segment, time: WorldTime) -> Vec2 {
    segment.position_after((time.ticks() - WorldTime::from(segment.start()).ticks()) as f32).truncate()
}
