//! The NPCs near each player, and where those NPCs were during the last second.
//!
//! A client draws NPCs in the past, and its input takes time to arrive. So a fair hit is tested against the positions
//! that the player saw, which is known as lag compensation.

use std::collections::{BTreeMap, VecDeque};

use throng_proto::game::{Life, Nearby, Npc, Player, Vector};
use throng_spatial::{Engine, Vec3};

/// The farthest back that NPCs can be rewound, in seconds.
pub const MAX_REWIND_S: f32 = 1.0;

/// A living NPC near a player.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NearbyNpc<'a> {
    /// The target for damage and other commands.
    pub id: Life,
    /// The latest report of the NPC. Its `position` is only where its current move began.
    pub npc: &'a Npc,
    /// Where the NPC was at the time that the query asked for.
    pub position: Vector,
    /// Where the NPC is at the latest tick.
    pub position_now: Vector,
    /// From the player, as last set, to `position`. Height counts, and walls do not.
    pub distance_m: f32,
}

/// The latest tick, and what is needed to turn ticks and speeds into points.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub tick: u64,
    pub tick_hz: u32,
    pub engine: Engine,
}

impl Clock {
    fn age_s(self, since: u64) -> f32 {
        self.tick.saturating_sub(since) as f32 / self.tick_hz as f32
    }

    /// The oldest tick that a query can reach.
    fn horizon(self) -> u64 {
        self.tick.saturating_sub((MAX_REWIND_S * self.tick_hz as f32) as u64)
    }
}

/// Histories by player, and then by NPC. A removed player's table empties, because the gateway says that each NPC has left.
#[derive(Default)]
pub struct NearbyTables(BTreeMap<u64, BTreeMap<u64, History>>);

/// The recent movement of one life of an NPC.
struct History {
    latest: Npc,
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

impl NearbyTables {
    pub fn handle(&mut self, tick: u64, nearby: &Nearby) {
        let table = self.0.entry(nearby.player).or_default();
        for &id in &nearby.left {
            table.entry(id).and_modify(|history| history.left_at = Some(tick));
        }
        for npc in &nearby.npcs {
            // A new life starts a new history, so that a swing at one life cannot hit the next.
            let earlier = table.remove(&npc.id).filter(|history| history.latest.life == npc.life);
            if npc.health > 0.0 {
                let mut segments = earlier.map(|history| history.segments).unwrap_or_default();
                let (from, to) = (to_vec3(npc.position), to_vec3(npc.destination));
                segments.push_back(Segment { start: tick, from, to, speed_m_per_s: npc.speed });
                table.insert(npc.id, History { latest: npc.clone(), segments, left_at: None });
            }
        }
    }

    /// Drops whatever no query can reach any more.
    pub fn prune(&mut self, clock: Clock) {
        let horizon = clock.horizon();
        self.0.retain(|_, table| {
            table.retain(|_, history| {
                while history.segments.get(1).is_some_and(|next| next.start <= horizon) {
                    history.segments.pop_front();
                }
                history.left_at.is_none_or(|left_at| left_at > horizon)
            });
            !table.is_empty()
        });
    }

    /// The NPCs that are alive now, as they stood `ago_s` earlier.
    pub fn query(
        &self,
        clock: Clock,
        player: &Player,
        ago_s: f32,
    ) -> impl Iterator<Item = NearbyNpc<'_>> + use<'_> {
        // The time may be a client's own claim, and so NaN.
        let ago_s = if ago_s > 0.0 { ago_s.min(MAX_REWIND_S) } else { 0.0 };
        let origin = to_vec3(player.position);
        let histories = self.0.get(&player.id).into_iter().flat_map(BTreeMap::values);
        histories.filter(move |it| it.left_at.is_none_or(|at| clock.age_s(at) < ago_s)).map(move |history| {
            let (npc, position) = (&history.latest, history.position(clock, ago_s));
            NearbyNpc {
                id: Life { npc: npc.id, life: npc.life },
                npc,
                position: position.into(),
                position_now: history.position(clock, 0.0).into(),
                distance_m: origin.distance(position) / clock.engine.units_per_metre(),
            }
        })
    }
}

impl History {
    fn position(&self, clock: Clock, ago_s: f32) -> Vec3 {
        let &Segment { start, from, to, speed_m_per_s } =
            self.segments.iter().rfind(|it| clock.age_s(it.start) >= ago_s).unwrap_or(&self.segments[0]);
        let walked_m = (clock.age_s(start) - ago_s).max(0.0) * speed_m_per_s;
        // The speed is over the ground.
        let length_m = clock.engine.ground(to - from).length() / clock.engine.units_per_metre();
        if walked_m < length_m { from.lerp(to, walked_m / length_m) } else { to }
    }
}

fn to_vec3(point: Option<Vector>) -> Vec3 {
    point.unwrap_or_default().into()
}
