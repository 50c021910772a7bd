//! Monitors that watch every NPC on every tick, and report what a player would call broken.
//!
//! The monitors share no logic with the simulation. They read an [`NpcView`] of each NPC, the game server's events and
//! the terrain, so a wrong rule in the simulation cannot hide its own fault. Each threshold would rather miss a
//! fault than report a false one.

mod animation;
mod bodies;
mod facing;
mod flicker;
mod in_sight;
mod reach;
mod safe_spot;
mod scene;
mod stuck;
mod telegraphs;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeSet;

use throng_sim::EntityRef;
use throng_spatial::{NpcId, PlayerId, Tick, Vec3};
use throng_world::World;
use throng_world::scenario::FindingKind;

use self::animation::AnimationMonitor;
use self::facing::FacingMonitor;
use self::flicker::FlickerMonitor;
use self::in_sight::InSightMonitor;
use self::safe_spot::SafeSpotMonitor;
use self::scene::{Scene, Track, Tracks};
use self::stuck::{ProgressMonitor, SleepMonitor};
use self::telegraphs::MissMonitor;
pub use self::view::NpcView;
use crate::walls::{Walls, describe_point};

/// One fault of one NPC.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FindingKind,
    pub npc: NpcId,
    pub archetype: String,
    pub at: Tick,
    /// What went wrong, as a sentence.
    pub sentence: String,
}

/// A player who is in the world.
#[derive(Clone, Copy)]
pub struct PlayerView {
    pub id: PlayerId,
    /// At or above the ground.
    pub position: Vec3,
    /// The player is alive, and NPCs may notice the player.
    pub is_targetable: bool,
    /// The player is solid, alive and not hidden.
    pub is_solid: bool,
    /// The game server has given the player a faction.
    pub has_own_faction: bool,
}

/// Something that the game server has sent or received.
pub enum GameEvent {
    /// An ability has landed on its chosen victim, or launched its projectile.
    Landed { npc: NpcId, ability: String, victim: EntityRef },
    /// An ability, a projectile or a touch has hurt a player.
    Attacked { npc: NpcId, ability: String, player: PlayerId },
    /// The NPC has taken health from an obstacle.
    HitObstacle { npc: NpcId, obstacle: u64 },
    /// The game server has sent the NPC a command, which may be a player's hit.
    Commanded { npc: NpcId, hit_by: Option<PlayerId> },
    /// A player has killed the NPC, with no help from another NPC.
    Killed { npc: NpcId, by: PlayerId },
    /// The game server has written a fact or a variable, made a noise, or answered an external action.
    FactsChanged,
}

/// The monitors' memory of one life of one NPC.
#[derive(Default)]
struct NpcMonitors {
    life: u32,
    progress: ProgressMonitor,
    sleep: SleepMonitor,
    flicker: FlickerMonitor,
    animation: AnimationMonitor,
    safe_spot: SafeSpotMonitor,
    misses: MissMonitor,
    facing: FacingMonitor,
}

impl NpcMonitors {
    /// Records an event about one of the NPC's abilities. Returns the fault if the event is a hit outside a telegraph.
    fn handle_blow(&mut self, scene: &Scene, track: &Track, event: &GameEvent) -> Option<String> {
        let find =
            |name: &str| scene.archetype(track).abilities.iter().find(|ability| *ability.name == *name);
        match event {
            GameEvent::Landed { ability, victim, .. } => {
                let ability = find(ability)?;
                self.misses.record_landing(scene, track, ability);
                self.facing.record_blow(scene, track, ability, *victim);
                None
            }
            GameEvent::Attacked { ability, player, .. } => {
                let ability = find(ability)?;
                self.misses.record_hit(scene, track, ability, *player);
                // A plain attack with no wind-up reports no landing on a player.
                let is_instant =
                    ability.is_plain && ability.windup_ticks == 0 && ability.projectile.is_none();
                if is_instant && ability.shaped.is_none() && ability.radius_m == 0.0 {
                    self.facing.record_blow(scene, track, ability, EntityRef::Player(*player));
                }
                telegraphs::hit_outside(scene, track, ability, *player)
            }
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Monitors {
    /// In order of time. A fault that goes on is listed again after `REPEAT_S`.
    pub faults: Vec<Fault>,
    /// How many ticks of living NPCs have been watched.
    pub npc_ticks: u64,
    /// The events since the last tick.
    pub events: Vec<GameEvent>,
    /// The NPCs that are neither alive nor shown as corpses at this tick.
    pub hidden: Vec<NpcId>,
    in_sight: InSightMonitor,
    tracks: Tracks,
    /// Indexed like the NPCs' tracks.
    npcs: Vec<NpcMonitors>,
    /// Each listed fault's NPC and kind, with the period of `REPEAT_S` that it fell in.
    listed: BTreeSet<(NpcId, FindingKind, u64)>,
}

const REPEAT_S: f32 = 1.0;

impl Monitors {
    /// Forgets the NPCs' history. Called after a push, because that history came from the old world's rules.
    pub fn restart(&mut self) {
        (self.tracks, self.npcs, self.in_sight) = Default::default();
    }

    /// Checks one tick. `npcs` are all the living NPCs except projectiles.
    pub fn observe(
        &mut self,
        (world, walls, now): (&World, &Walls, Tick),
        npcs: impl Iterator<Item = NpcView>,
        players: impl Iterator<Item = PlayerView>,
    ) {
        let players: Vec<_> = players.collect();
        self.tracks.update(world, now, npcs, players.iter().copied(), &self.events);
        self.npcs.resize_with(self.tracks.npcs.len(), NpcMonitors::default);
        let scene = Scene::new(world, walls, now, &self.tracks);
        self.in_sight.update(&scene, &players, &self.events);
        let period = now.0 / u64::from(world.rules.rate.ticks(REPEAT_S));
        let mut report = |track: &Track, kind, what: Option<String>| {
            if let Some(what) = what.filter(|_| self.listed.insert((track.npc.id, kind, period))) {
                let archetype = scene.archetype(track).name.clone();
                let place = describe_point(world.rules.engine, track.npc.position);
                let sentence = format!("The {archetype} at {place} {what}.");
                self.faults.push(Fault { kind, npc: track.npc.id, archetype, at: now, sentence });
            }
        };
        for (track, own) in self.tracks.npcs.iter().zip(&mut self.npcs).filter(|(it, _)| it.seen_at == now) {
            if own.life != track.npc.life {
                *own = NpcMonitors { life: track.npc.life, ..NpcMonitors::default() };
                report(track, FindingKind::InSight, self.in_sight.check_appearance(&scene, track));
            }
            self.npc_ticks += 1;
            report(track, FindingKind::Stuck, own.progress.check(&scene, track));
            report(track, FindingKind::Stuck, own.sleep.check(&scene, track));
            report(track, FindingKind::Flicker, own.flicker.check(&scene, track));
            report(track, FindingKind::InWall, bodies::in_wall(&scene, track));
            report(track, FindingKind::OffGround, bodies::off_ground(&scene, track));
            report(track, FindingKind::Stacked, bodies::stacked(&scene, track));
            report(track, FindingKind::ThroughBody, bodies::through_body(&scene, track));
            report(track, FindingKind::TooFast, bodies::too_fast(&scene, track));
            report(track, FindingKind::WrongAnimation, own.animation.check(&scene, track));
            report(track, FindingKind::WrongTelegraph, own.misses.check(&scene, track));
            report(track, FindingKind::WrongFacing, own.facing.check_back(&scene, track));
            report(track, FindingKind::WrongFacing, own.facing.check_spin(&scene, track));
            own.safe_spot.update(&scene, track);
        }
        let gone = self.hidden.iter().filter_map(|&npc| Some(&self.tracks.npcs[self.tracks.index_of(npc)?]));
        for track in gone.filter(|track| track.seen_at.after(1) == now) {
            report(track, FindingKind::InSight, self.in_sight.check_vanishing(&scene, track));
        }
        for event in self.events.drain(..) {
            let (GameEvent::Landed { npc, .. }
            | GameEvent::Attacked { npc, .. }
            | GameEvent::HitObstacle { npc, .. }
            | GameEvent::Killed { npc, .. }) = event
            else {
                continue;
            };
            let Some(index) = self.tracks.index_of(npc) else { continue };
            let track = &self.tracks.npcs[index];
            report(track, FindingKind::WrongTelegraph, self.npcs[index].handle_blow(&scene, track, &event));
            if let GameEvent::Killed { by, .. } = event {
                report(
                    track,
                    FindingKind::SafeSpot,
                    self.npcs[index].safe_spot.check_death(&scene, track, by),
                );
            } else if let GameEvent::HitObstacle { obstacle, .. } = event {
                report(track, FindingKind::OutOfReach, reach::obstacle_out_of_reach(&scene, track, obstacle));
            } else if let Some(blow) = reach::Blow::of(&scene, track, &event) {
                report(track, FindingKind::OutOfReach, blow.out_of_reach());
                report(track, FindingKind::ThroughWall, blow.through_wall(&scene));
            }
        }
    }
}
