//! The NPCs near one player, and where those NPCs were during the last second.
//!
//! A client draws NPCs in the past, and its input takes time to arrive. So a hit is tested against the positions that
//! the player saw, which is known as lag compensation.

use std::collections::{BTreeMap, VecDeque};

use glam::Vec3;
use throng_proto::game::{Life, Nearby, Npc};

use crate::rules::Rules;
use crate::space_terrain::to_vec3;

/// The farthest back that a client may ask for a hit to be tested.
pub const MAX_VIEW_DELAY_S: f32 = 1.0;

#[derive(Default)]
pub struct NearbyNpcs(BTreeMap<u64, History>);

/// A living NPC, as a player saw it.
pub struct SeenNpc<'a> {
    pub id: Life,
    pub archetype: &'a str,
    /// Where the player's client drew the NPC.
    pub seen_at: Vec3,
    pub now_at: Vec3,
}

/// The recent movement of one life of an NPC.
struct History {
    life: u32,
    archetype: String,
    /// Oldest first, and never empty.
    segments: VecDeque<Segment>,
    /// When the NPC stopped being nearby. A player may see the NPC nearby for a while longer.
    left_at: Option<u64>,
}

/// A straight move, from the tick of the response that reported it.
struct Segment {
    start: u64,
    from: Vec3,
    to: Vec3,
    speed_m_per_s: f32,
}

impl NearbyNpcs {
    pub fn handle(&mut self, rules: &Rules, tick: u64, nearby: Nearby) {
        for id in nearby.left {
            self.0.entry(id).and_modify(|history| history.left_at = Some(tick));
        }
        nearby.npcs.into_iter().for_each(|npc| self.record(tick, npc));
        let oldest = tick.saturating_sub(rules.ticks(MAX_VIEW_DELAY_S));
        self.0.retain(|_, history| {
            while history.segments.get(1).is_some_and(|next| next.start <= oldest) {
                history.segments.pop_front();
            }
            history.left_at.is_none_or(|left_at| left_at > oldest)
        });
    }

    fn record(&mut self, tick: u64, npc: Npc) {
        // A new life starts a new history, so that a swing at one life cannot hit the next.
        let earlier = self.0.remove(&npc.id).filter(|history| history.life == npc.life);
        if npc.health > 0.0 {
            let mut segments = earlier.map(|history| history.segments).unwrap_or_default();
            let (from, to) = (to_vec3(npc.position), to_vec3(npc.destination));
            segments.push_back(Segment { start: tick, from, to, speed_m_per_s: npc.speed });
            self.0.insert(
                npc.id,
                History { life: npc.life, archetype: npc.archetype, segments, left_at: None },
            );
        }
    }

    /// The NPCs that are alive at `tick`, as a client saw them `delay_s` earlier.
    pub fn as_seen(&self, rules: &Rules, tick: u64, delay_s: f32) -> impl Iterator<Item = SeenNpc<'_>> {
        let age_s = move |since: u64| tick.saturating_sub(since) as f32 / rules.tick_hz;
        let seen = self.0.iter().filter(move |(_, it)| it.left_at.is_none_or(|at| age_s(at) < delay_s));
        seen.map(move |(&npc, History { life, archetype, segments, .. })| {
            let position = |ago_s: f32| {
                let segment = segments.iter().rfind(|it| age_s(it.start) >= ago_s).unwrap_or(&segments[0]);
                let walked_m = (age_s(segment.start) - ago_s).max(0.0) * segment.speed_m_per_s;
                // The speed is over the ground.
                let length_m = segment.from.truncate().distance(segment.to.truncate());
                if walked_m < length_m {
                    segment.from.lerp(segment.to, walked_m / length_m)
                } else {
                    segment.to
                }
            };
            SeenNpc {
                id: Life { npc, life: *life },
                archetype,
                seen_at: position(delay_s),
                now_at: position(0.0),
            }
        })
    }
}
