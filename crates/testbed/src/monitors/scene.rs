//! The recent past of every NPC and player, and the questions about it that several monitors ask.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use throng_sim::{Archetype, EntityRef};
use throng_spatial::{NpcId, PlayerId, Quadtree, Rect, Telegraph, Tick, Vec3};
use throng_terrain::{Outcome, Pathfinder, Terrain, Walker};
use throng_world::World;

use super::{GameEvent, NpcView, PlayerView};
use crate::walls::Walls;

/// Half of a player's default box.
pub const PLAYER_HALF_BOX_M: f32 = 0.5;
const EYE_HEIGHT: Vec3 = Vec3::new(0.0, 0.0, 1.5);
/// A position takes this many ticks, besides the time between packets, to reach a region and to come back in an event.
const LAG_TICKS: u64 = 4;
/// Modifiers that leave an NPC slower than this hold it in place.
const HELD_M_PER_S: f32 = 0.1;
/// An NPC with another body this near its own may be waiting for room.
const CROWD_GAP_M: f32 = 2.0;
/// Enough to find the shortest path on a map of a million cells. A way that needs more counts as unknown.
const PATH_STEPS: u32 = 1_000_000;

/// The last few positions of an NPC or a player, oldest first. A region has acted on one of them.
pub type Trail = VecDeque<Vec3>;

/// One life of one NPC. The track outlasts the life, because events about the NPC may come later.
#[derive(Default)]
pub struct Track {
    pub npc: NpcView,
    /// The view of the tick before, or `npc` again on the track's first tick.
    pub before: NpcView,
    pub trail: Trail,
    /// The telegraphs of the last few ticks, each with the last tick at which it was shown.
    pub telegraphs: Vec<(Telegraph, Tick)>,
    pub began_at: Tick,
    pub seen_at: Tick,
    /// The last tick at which the NPC's facing changed.
    pub turned_at: Tick,
    /// The last tick at which the NPC's position changed, or at which the track began.
    pub moved_at: Tick,
    /// The last tick at which the NPC's action or its group's home changed, or at which the track began.
    pub goal_changed_at: Tick,
    /// The last tick at which crowd control or an order to stay held the NPC.
    pub held_at: Tick,
    /// The last tick at which an ability, a touch or a hit on an obstacle of the NPC's landed.
    pub landed_at: Tick,
    /// The last tick at which the NPC was hurt or sent a command.
    pub disturbed_at: Tick,
    /// The last hit by a player.
    pub hit: Option<(PlayerId, Tick)>,
}

impl Track {
    pub fn has_moved(&self) -> bool {
        self.npc.place != self.before.place
    }
}

#[derive(Default)]
struct PlayerTrack {
    trail: Trail,
    /// The last tick at which NPCs could notice the player.
    targetable_at: Tick,
    /// The last tick at which the player was absent, could not be noticed or had another faction.
    apart_at: Tick,
    /// The first and the last tick of the latest time for which the player was solid.
    solid: (Tick, Tick),
}

#[derive(Default)]
pub struct Tracks {
    pub npcs: Vec<Track>,
    indexes: FxHashMap<NpcId, usize>,
    players: BTreeMap<PlayerId, PlayerTrack>,
    facts_changed_at: Tick,
}

impl Tracks {
    pub fn index_of(&self, npc: NpcId) -> Option<usize> {
        self.indexes.get(&npc).copied()
    }

    pub fn update(
        &mut self,
        world: &World,
        now: Tick,
        npcs: impl Iterator<Item = NpcView>,
        players: impl Iterator<Item = PlayerView>,
        events: &[GameEvent],
    ) {
        let extend = |trail: &mut Trail, position| {
            if trail.len() as u64 == lag_ticks(world) {
                trail.pop_front();
            }
            trail.push_back(position);
        };
        for player in players {
            let track = self.players.entry(player.id).or_default();
            extend(&mut track.trail, player.position);
            if !player.is_targetable || player.has_own_faction || track.targetable_at.after(1) != now {
                track.apart_at = now;
            }
            if player.is_solid {
                track.solid = (if track.solid.1.after(1) == now { track.solid.0 } else { now }, now);
            }
            track.targetable_at = if player.is_targetable { now } else { track.targetable_at };
        }
        for npc in npcs {
            let index = *self.indexes.entry(npc.id).or_insert_with(|| {
                self.npcs.push(Track::default());
                self.npcs.len() - 1
            });
            let track = &mut self.npcs[index];
            if track.npc.life != npc.life || track.seen_at.after(1) != now {
                *track = Track {
                    npc: npc.clone(),
                    began_at: now,
                    moved_at: now,
                    goal_changed_at: now,
                    ..Track::default()
                };
            }
            (track.before, track.seen_at) = (std::mem::replace(&mut track.npc, npc), now);
            let npc = &track.npc;
            track.telegraphs.retain(|(old, shown_at)| {
                now.since(*shown_at) <= lag_ticks(world)
                    && npc
                        .telegraphs
                        .iter()
                        .all(|new| (new.starts_at, new.action) != (old.starts_at, old.action))
            });
            track.telegraphs.extend(npc.telegraphs.iter().map(|&telegraph| (telegraph, now)));
            track.turned_at = if npc.facing != track.before.facing { now } else { track.turned_at };
            extend(&mut track.trail, npc.position);
            // A brain's own stunned state holds the NPC as a stun does.
            let archetype = &world.rules.archetypes[usize::from(npc.archetype)];
            let plays_stunned = npc.plays == archetype.stunned_animation;
            let is_frozen =
                npc.least_m_per_s < archetype.walk.min(archetype.run).metres_per_second().min(HELD_M_PER_S);
            let is_held =
                npc.is_pinned || npc.is_thrown || is_frozen || plays_stunned || npc.action == "stay";
            track.moved_at = if track.has_moved() { now } else { track.moved_at };
            if npc.action != track.before.action || npc.home != track.before.home {
                track.goal_changed_at = now;
            }
            track.held_at = if is_held { now } else { track.held_at };
            track.disturbed_at = if npc.health < track.before.health { now } else { track.disturbed_at };
        }
        for event in events {
            match *event {
                GameEvent::Landed { npc, .. }
                | GameEvent::Attacked { npc, .. }
                | GameEvent::HitObstacle { npc, .. } => {
                    self.index_of(npc).into_iter().for_each(|index| self.npcs[index].landed_at = now);
                }
                GameEvent::Commanded { npc, hit_by } => {
                    let Some(track) = self.index_of(npc).map(|index| &mut self.npcs[index]) else { continue };
                    (track.disturbed_at, track.hit) = (now, hit_by.map(|player| (player, now)).or(track.hit));
                }
                GameEvent::FactsChanged => self.facts_changed_at = now,
                GameEvent::Killed { .. } => {}
            }
        }
    }
}

/// How old a position may be when an event that it caused arrives.
fn lag_ticks(world: &World) -> u64 {
    LAG_TICKS + u64::from(world.send_every)
}

/// A player or an NPC, as the victim of an attack.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    /// Never empty.
    pub trail: &'a Trail,
    pub radius_m: f32,
    /// The body is alive and can be noticed at this tick.
    pub is_present: bool,
}

impl Body<'_> {
    pub fn position(&self) -> Vec3 {
        self.trail[self.trail.len() - 1]
    }
}

/// Everything that the monitors know at one tick.
pub struct Scene<'a> {
    pub world: &'a World,
    pub walls: &'a Walls,
    pub terrain: &'a Terrain,
    pub now: Tick,
    tracks: &'a Tracks,
    /// The living NPCs, keyed by the index of the track, and the widest radius among them. Built on first use.
    index: OnceCell<(Quadtree, f32)>,
}

impl<'a> Scene<'a> {
    pub fn new(world: &'a World, walls: &'a Walls, now: Tick, tracks: &'a Tracks) -> Scene<'a> {
        Scene { world, walls, terrain: &walls.terrain, now, tracks, index: OnceCell::new() }
    }

    pub fn archetype(&self, track: &Track) -> &'a Archetype {
        &self.world.rules.archetypes[usize::from(track.npc.archetype)]
    }

    /// Whether the NPC has both a walk and a run.
    pub fn is_mobile(&self, track: &Track) -> bool {
        self.archetype(track).walk.min(self.archetype(track).run).0 > 0
    }

    pub fn plays(&self, npc: &NpcView) -> &'a str {
        &self.world.action_names[usize::from(npc.plays)]
    }

    pub fn tick_s(&self) -> f32 {
        1.0 / self.world.rules.rate.hz() as f32
    }

    pub fn lag_ticks(&self) -> u64 {
        lag_ticks(self.world)
    }

    /// Infinite for `Tick(0)`, which stands for never.
    pub fn seconds_since(&self, tick: Tick) -> f32 {
        if tick == Tick(0) { f32::INFINITY } else { self.now.since(tick) as f32 * self.tick_s() }
    }

    pub fn seconds_since_facts_changed(&self) -> f32 {
        self.seconds_since(self.tracks.facts_changed_at)
    }

    /// True on one tick of each second, for checks that are too costly for every tick.
    pub fn is_whole_second(&self) -> bool {
        self.now.0.is_multiple_of(self.world.rules.rate.hz().into())
    }

    pub fn body(&self, entity: EntityRef) -> Option<Body<'a>> {
        match entity {
            EntityRef::Player(id) => self.tracks.players.get(&id).map(|player| Body {
                trail: &player.trail,
                radius_m: PLAYER_HALF_BOX_M,
                is_present: player.targetable_at == self.now,
            }),
            EntityRef::Npc(id, life) => {
                let track =
                    Some(&self.tracks.npcs[self.tracks.index_of(id)?]).filter(|it| it.npc.life == life)?;
                let radius_m = self.archetype(track).radius_m;
                Some(Body { trail: &track.trail, radius_m, is_present: track.seen_at == self.now })
            }
        }
    }

    /// The players whom every region knows by now as enemies of the NPC, or as its target.
    pub fn enemy_players(&self, track: &'a Track) -> impl Iterator<Item = (PlayerId, Body<'a>)> {
        // The players' faction is the first.
        let hates_players =
            self.world.rules.factions[usize::from(self.archetype(track).faction)].enemies & 1 == 1;
        self.tracks.players.iter().filter_map(move |(&id, player)| {
            let is_enemy = (hates_players
                || track.npc.is_engaged && track.npc.target == Some(EntityRef::Player(id)))
                && track.npc.owner != Some(id)
                && self.now.since(player.apart_at) > self.lag_ticks();
            Some((id, self.body(EntityRef::Player(id)).filter(|body| is_enemy && body.is_present)?))
        })
    }

    /// The distance between the edges of the NPC and of `body`.
    pub fn gap_m(&self, track: &Track, body: Body) -> f32 {
        track.npc.position.distance(body.position()) - self.archetype(track).radius_m - body.radius_m
    }

    pub fn sees(&self, track: &Track, body: Body) -> bool {
        self.sees_between(track.npc.position, body.position())
    }

    /// Whether bodies with their feet at these two points see each other.
    pub fn sees_between(&self, a: Vec3, b: Vec3) -> bool {
        self.terrain.sees(a + EYE_HEIGHT, b + EYE_HEIGHT)
    }

    /// How the NPC may walk. A scenario's map is the first.
    pub fn walker(&self, track: &Track) -> Walker<'a> {
        let archetype = self.archetype(track);
        let costs = archetype.costs.first().map_or(&[][..], Vec::as_slice);
        self.terrain.walker(archetype.radius_m).with_costs(costs).with_links(archetype.uses_links)
    }

    /// As [`Self::walker`], but able to reach what lies behind any obstacle that the NPC can break.
    pub fn breaching_walker(&self, track: &Track) -> Walker<'a> {
        self.walker(track)
            .with_breach(self.archetype(track).breach.map_or(f32::INFINITY, |it| it.m_per_health))
    }

    /// Where an NPC would walk to join `body`, which may be in the air.
    pub fn place_of(&self, body: Body) -> Vec3 {
        self.terrain.place_under(body.position())
    }

    pub fn can_reach(&self, track: &Track, place: Vec3) -> bool {
        self.walker(track).can_reach(track.npc.place, place)
    }

    /// The length of the NPC's path to `place`. `None` if no whole path is found.
    pub fn path_m(&self, track: &Track, place: Vec3) -> Option<f32> {
        let mut from = track.npc.place;
        let path = self.walker(track).find_path(&mut Pathfinder::default(), from, place, PATH_STEPS);
        let legs = path.points.iter().map(|to| std::mem::replace(&mut from, to.at).distance(to.at));
        (path.outcome == Outcome::Complete).then(|| legs.sum())
    }

    /// The other members of the NPC's group that were alive at this tick or the tick before.
    pub fn allies(&self, track: &'a Track) -> impl Iterator<Item = &'a Track> {
        self.tracks.npcs.iter().filter(|other| {
            other.npc.group == track.npc.group
                && other.npc.id != track.npc.id
                && other.seen_at.after(1) >= self.now
        })
    }

    /// Another living NPC that `accepts`, among those whose edge is within `gap_m` of this NPC's edge.
    pub fn find_neighbour(
        &self,
        track: &Track,
        gap_m: f32,
        accepts: impl Fn(&Track) -> bool,
    ) -> Option<&'a Track> {
        let (index, widest_m) = self.index.get_or_init(|| {
            let living = || (0..).zip(&self.tracks.npcs).filter(|(_, it)| it.seen_at == self.now);
            let mut index = Quadtree::default();
            index.rebuild(living().map(|(key, it)| (key, it.npc.ground())));
            (index, living().map(|(_, it)| self.archetype(it).radius_m).fold(0.0, f32::max))
        });
        let (within_m, mut found) = (self.archetype(track).radius_m + gap_m, None);
        index.query(Rect::around(track.npc.ground(), within_m + widest_m), |key, at| {
            let other = &self.tracks.npcs[key as usize];
            let is_near = at.distance(track.npc.ground()) <= within_m + self.archetype(other).radius_m;
            if found.is_none() && is_near && other.npc.id != track.npc.id && accepts(other) {
                found = Some(other);
            }
        });
        found
    }

    /// Whether the NPC may be queuing: behind a fighter, a breacher or an NPC under an order, or at a solid body.
    pub fn is_crowded(&self, track: &Track) -> bool {
        let archetype = self.archetype(track);
        let is_in_the_way = |it: &Track| {
            let is_busy =
                it.npc.is_engaged || it.npc.is_breaching || it.npc.is_ordered && track.npc.is_ordered;
            (archetype.is_solid || self.archetype(it).is_solid || archetype.keeps_apart && is_busy)
                && (it.npc.place.z - track.npc.place.z).abs() < CROWD_GAP_M
        };
        self.find_neighbour(track, CROWD_GAP_M, is_in_the_way).is_some()
            || archetype.is_solid && self.is_near_player(track, CROWD_GAP_M)
            || self.blocking_players(track).any(|body| self.gap_m(track, body) < CROWD_GAP_M)
    }

    pub fn is_near_player(&self, track: &Track, gap_m: f32) -> bool {
        let mut players = self.tracks.players.keys().filter_map(|&id| self.body(EntityRef::Player(id)));
        players.any(|body| self.gap_m(track, body) < gap_m)
    }

    /// The players that every region knows by now to block the NPC.
    pub fn blocking_players(&self, track: &Track) -> impl Iterator<Item = Body<'a>> {
        let is_solid = self.archetype(track).is_solid;
        self.tracks.players.iter().filter_map(move |(&id, player)| {
            let is_known_solid =
                player.solid.1 == self.now && self.now.since(player.solid.0) > self.lag_ticks();
            let is_known =
                player.targetable_at == self.now && self.now.since(player.apart_at) > self.lag_ticks();
            self.body(EntityRef::Player(id)).filter(|_| is_known_solid || is_solid && is_known)
        })
    }
}
