//! Finds the NPCs of the horde benchmark that are stuck or overlap. It reads only what clients are sent, and shares no logic
//! with the simulation.

use std::collections::{BTreeMap, BTreeSet};

use throng_spatial::{NpcId, Quadtree, Rect, Segment, Tick, TickRate, Vec2};

use crate::Cluster;

const NPC_RADIUS_M: f32 = 0.4;
const PLAYER_RADIUS_M: f32 = 0.5;
/// Two bodies overlap if they are nearer than touching by this much, for this long.
const OVERLAP_M: f32 = 0.15;
const OVERLAP_S: f32 = 1.0;
/// An NPC that has neither struck nor got this far for this long has stalled.
const PROGRESS_M: f32 = 2.0;
const STALLED_S: f32 = 15.0;
/// The last NPC of a queue gets this long to follow the others.
const SETTING_OFF_S: u32 = 2;
/// NPCs this near to each other are in one queue.
const QUEUE_M: f32 = 2.2;

/// One NPC at one tick.
struct Seen {
    id: NpcId,
    motion: Segment,
    is_striking: bool,
}

#[derive(Default)]
struct Track {
    motion: Segment,
    position: Vec2,
    /// Where and when the NPC last made progress.
    progress: (Vec2, Tick),
    overlapping_ticks: u32,
    /// For how many whole seconds in a row the NPC has been stalled with no queue that gets on.
    unexcused_s: u32,
}

/// An NPC is stuck if it has stalled outside the base, and so has every NPC in its queue.
pub struct HordeCheck {
    base: Rect,
    players: Vec<Vec2>,
    tracks: BTreeMap<NpcId, Track>,
    pub stuck: BTreeSet<NpcId>,
    pub overlapping: BTreeSet<NpcId>,
    pub closest_m: f32,
    pub segments: u64,
}

impl HordeCheck {
    pub fn new(base: Rect, players: Vec<Vec2>) -> HordeCheck {
        let (tracks, stuck, overlapping) = Default::default();
        HordeCheck { base, players, tracks, stuck, overlapping, closest_m: 2.0 * NPC_RADIUS_M, segments: 0 }
    }

    pub fn in_base(&self) -> usize {
        self.tracks.values().filter(|track| self.base.contains(track.position)).count()
    }

    pub fn observe(&mut self, cluster: &Cluster) {
        let (world, npcs) = (&cluster.world, cluster.groups().flat_map(|(_, _, members)| members));
        let seen = npcs.map(|npc| {
            let shown = npc.replicated_state(&world.rules);
            let is_striking = world.action_names[usize::from(shown.animation)] == "attack";
            Seen { id: npc.id, motion: shown.motion, is_striking }
        });
        self.check(cluster.now(), world.rules.rate, seen);
    }

    /// An NPC that is left out, as during a handoff, keeps its segment.
    fn check(&mut self, now: Tick, rate: TickRate, npcs: impl Iterator<Item = Seen>) {
        for Seen { id, motion, is_striking } in npcs {
            let position = motion.ground(now);
            let track = self.tracks.entry(id).or_insert(Track {
                motion,
                progress: (position, now),
                ..Track::default()
            });
            self.segments += u64::from(std::mem::replace(&mut track.motion, motion) != motion);
            if is_striking || position.distance(track.progress.0) >= PROGRESS_M {
                track.progress = (position, now);
            }
        }
        self.tracks.values_mut().for_each(|track| track.position = track.motion.ground(now));
        let mut index = Quadtree::default();
        index.rebuild((0..).zip(self.tracks.values().map(|track| track.position)));
        self.find_overlaps(&index, rate);
        if now.0.is_multiple_of(rate.hz().into()) {
            self.find_stuck(&index, now, rate);
        }
    }

    fn find_overlaps(&mut self, index: &Quadtree, rate: TickRate) {
        for (own, (&id, track)) in (0..).zip(&mut self.tracks) {
            let mut nearest_m = f32::INFINITY;
            index.query(Rect::around(track.position, 2.0 * NPC_RADIUS_M), |key, other| {
                nearest_m =
                    if key == own { nearest_m } else { nearest_m.min(other.distance(track.position)) };
            });
            self.closest_m = self.closest_m.min(nearest_m);
            let is_in =
                |player: &Vec2| player.distance(track.position) < NPC_RADIUS_M + PLAYER_RADIUS_M - OVERLAP_M;
            let overlaps = nearest_m < 2.0 * NPC_RADIUS_M - OVERLAP_M || self.players.iter().any(is_in);
            track.overlapping_ticks = if overlaps { track.overlapping_ticks + 1 } else { 0 };
            if track.overlapping_ticks >= rate.ticks(OVERLAP_S) {
                self.overlapping.insert(id);
            }
        }
    }

    fn find_stuck(&mut self, index: &Quadtree, now: Tick, rate: TickRate) {
        let tracks: Vec<_> = self.tracks.iter().collect();
        let has_stalled = |track: &Track| now.since(track.progress.1) >= rate.ticks(STALLED_S).into();
        let mut is_stuck: Vec<_> = tracks
            .iter()
            .map(|(_, track)| has_stalled(track) && !self.base.contains(track.position))
            .collect();
        // An NPC that has arrived is no reason for others to stay outside, so only NPCs that get on excuse their queue.
        let mut excusing: Vec<_> = (0..tracks.len()).filter(|&it| !has_stalled(tracks[it].1)).collect();
        while let Some(position) = excusing.pop().map(|it| tracks[it].1.position) {
            index.query(Rect::around(position, QUEUE_M), |key, other| {
                if other.distance(position) <= QUEUE_M && std::mem::take(&mut is_stuck[key as usize]) {
                    excusing.push(key as usize);
                }
            });
        }
        for ((&id, track), is_stuck) in self.tracks.iter_mut().zip(is_stuck) {
            track.unexcused_s = if is_stuck { track.unexcused_s + 1 } else { 0 };
            self.stuck.extend((track.unexcused_s > SETTING_OFF_S).then_some(id));
        }
    }
}

#[cfg(test)]
mod tests {
    use throng_spatial::Speed;

    use super::*;

    /// The stuck and the overlapping among NPCs that stand at these distances from the base for 20 s.
    fn faults(distances_m: &[f32], first_strikes: bool) -> (usize, usize) {
        let mut check = HordeCheck::new(Rect::new(Vec2::splat(-10.0), Vec2::ZERO), Vec::new());
        for now in (0..200).map(Tick) {
            let npcs = (0..).zip(distances_m).map(|(id, &x)| Seen {
                id: NpcId(id),
                motion: Segment::standing(Vec2::new(x, -5.0).extend(0.0), Speed(0), Tick(0)),
                is_striking: first_strikes && id == 0,
            });
            check.check(now, TickRate::new(10).unwrap(), npcs);
        }
        (check.stuck.len(), check.overlapping.len())
    }

    #[test]
    fn a_queue_is_stuck_unless_its_head_gets_on() {
        assert_eq!(faults(&[-0.5, 0.5, 1.5, 2.5], false), (3, 0));
        assert_eq!(faults(&[0.5, 1.5, 2.5, 9.0], true), (1, 0));
    }

    #[test]
    fn npcs_inside_each_other_overlap() {
        assert_eq!(faults(&[-5.0, -4.5, -3.7], false), (0, 2));
    }
}
