//! Decides where a command is sent, and so who must answer it.

use throng_proto::bus::commands::{RoutedCommand, routed_command::What};
use throng_proto::game::{March, Outcome, Vector, command::Kind, outcome, refusal::Reason};
use throng_spatial::{PlayerId, Rect, RegionId, SpaceId, Vec3};

use super::{instance_is_gone, outcome_with, refused};
use crate::effects::Context;
use crate::players::Players;
use crate::routing::{NearbyRegions, RoutingTable};

/// Each region that a march reaches wakes, and stores the march.
const MAX_MARCH_REGIONS: usize = 256;

pub enum CommandRoute {
    /// To whichever region owns the target NPC.
    Npc,
    /// Only to this region, because no other region could recognise a repeat.
    Region(RegionId),
    /// To each region of `waiting`, until all have applied the command or all have refused it. During a push, regions may
    /// differ on whether a name exists, and a command that one region has applied must not be reported as refused.
    Regions {
        waiting: Vec<RegionId>,
        /// These regions are asked again only if another applies the command.
        refusing: Vec<RegionId>,
        is_applied: bool,
    },
    /// To every node. A node proposes a verdict, the gateway sends that verdict to every node, and then any region
    /// may answer on behalf of all.
    World,
    Coordinator,
    /// The command is no longer sent, because it has this outcome.
    Answered(Box<Outcome>),
}

impl CommandRoute {
    /// Chooses the route for a command that has been validated.
    pub fn of(
        cx: &Context,
        routing: &RoutingTable,
        players: &Players,
        routed: &RoutedCommand,
    ) -> CommandRoute {
        let answered = |outcome| CommandRoute::Answered(Box::new(outcome));
        let route_to_point = |space, position: Option<Vector>| {
            let region = routing.locate(SpaceId(space), Vec3::from(position.unwrap_or_default()).truncate());
            region.map_or_else(|| answered(instance_is_gone()), CommandRoute::Region)
        };
        let route_to_all = |regions: Vec<RegionId>| {
            if regions.is_empty() {
                answered(outcome_with(outcome::Result::Applied))
            } else {
                CommandRoute::Regions { waiting: regions, refusing: Vec::new(), is_applied: false }
            }
        };
        match kind_of(routed) {
            Some(Kind::Spawn(spawn)) => route_to_point(spawn.space, spawn.position),
            Some(Kind::Projectile(projectile)) => route_to_point(projectile.space, projectile.position),
            Some(Kind::Wave(wave)) => {
                // The region at a map's least corner directs its spawners.
                let corner =
                    cx.world_info.spaces.bounds(SpaceId(wave.space)).map(|bounds| bounds.min.extend(0.0));
                route_to_point(wave.space, corner.map(Vector::from))
            }
            Some(Kind::Assist(assist)) => {
                route_to_all(players.regions_near(cx, routing, PlayerId(assist.healed)))
            }
            Some(Kind::Noise(noise)) => {
                let (mut nearby, position) =
                    (NearbyRegions::default(), Vec3::from(noise.position.unwrap_or_default()));
                routing.update_nearby(&mut nearby, SpaceId(noise.space), position.truncate(), noise.radius);
                route_to_all(nearby.regions.into_vec())
            }
            Some(Kind::March(march)) => match regions_of_march(cx, routing, march) {
                regions if regions.len() <= MAX_MARCH_REGIONS => route_to_all(regions),
                regions => {
                    let message = format!(
                        "the march would reach {} regions, and the limit is {MAX_MARCH_REGIONS}; narrow it with `within`",
                        regions.len()
                    );
                    answered(refused(Reason::OverLimit, &message))
                }
            },
            Some(Kind::Obstacles(changes)) => routing
                .obstacle_index(SpaceId(changes.space))
                .map_or_else(|| answered(instance_is_gone()), CommandRoute::Region),
            Some(Kind::Door(_) | Kind::WriteWorldFacts(_)) => CommandRoute::World,
            Some(Kind::CreateInstance(_) | Kind::DestroyInstance(_)) => CommandRoute::Coordinator,
            _ => CommandRoute::Npc,
        }
    }

    /// Records a region's outcome. An assist, a noise or a march stays unanswered until all of its regions have applied it.
    pub fn handle_outcome(&mut self, region: RegionId, outcome: Outcome) {
        match self {
            CommandRoute::Answered(_) => return,
            CommandRoute::Regions { waiting, refusing, is_applied } => {
                if outcome.result() == outcome::Result::Applied {
                    *is_applied = true;
                    waiting.append(refusing);
                    waiting.retain(|&awaited| awaited != region);
                } else if !*is_applied {
                    refusing.extend(waiting.extract_if(.., |awaited| *awaited == region));
                }
                if !waiting.is_empty() {
                    return;
                }
            }
            _ => {}
        }
        *self = CommandRoute::Answered(Box::new(outcome));
    }

    /// How many ids of NPCs are sent in one try of a command that has this route.
    pub fn listed_npcs(&self, routed: &RoutedCommand) -> usize {
        match (self, routed.march()) {
            (CommandRoute::Regions { waiting, .. }, Some(march)) => waiting.len() * march.npcs.len(),
            _ => 0,
        }
    }

    /// Stops waiting for `region`, which was an instance that has ended.
    pub fn handle_instance_ended(&mut self, region: RegionId) {
        match self {
            CommandRoute::Region(awaited) if *awaited == region => {
                self.handle_outcome(region, instance_is_gone())
            }
            CommandRoute::Regions { waiting, .. } if waiting.contains(&region) => {
                self.handle_outcome(region, outcome_with(outcome::Result::Applied))
            }
            _ => {}
        }
    }
}

/// The regions that may hold a group that the march chooses.
fn regions_of_march(cx: &Context, routing: &RoutingTable, march: &March) -> Vec<RegionId> {
    let space = SpaceId(march.space);
    let Some(bounds) = cx.world_info.spaces.bounds(space) else { return Vec::new() };
    let corner = |corner: Option<Vector>| bounds.clamp(Vec3::from(corner.unwrap_or_default()).truncate());
    routing.overlapping(space, march.within.map_or(bounds, |it| Rect::new(corner(it.min), corner(it.max))))
}

/// The command's kind, or `None` for damage.
pub fn kind_of(routed: &RoutedCommand) -> Option<&Kind> {
    match &routed.what {
        Some(What::Command(command)) => command.kind.as_ref(),
        _ => None,
    }
}

#[test]
fn a_command_is_refused_only_if_every_region_refuses_it() {
    let play = |answers: &[(u32, bool)]| {
        let waiting = vec![RegionId(0), RegionId(1)];
        let mut route = CommandRoute::Regions { waiting, refusing: Vec::new(), is_applied: false };
        for &(region, applies) in answers {
            let outcome = if applies { outcome_with(outcome::Result::Applied) } else { instance_is_gone() };
            route.handle_outcome(RegionId(region), outcome);
        }
        if let CommandRoute::Answered(outcome) = route { Some(outcome.result()) } else { None }
    };
    assert_eq!(play(&[(0, false), (0, false)]), None);
    assert_eq!(play(&[(0, false), (1, false)]), Some(outcome::Result::Refused));
    assert_eq!(play(&[(0, false), (1, true)]), None);
    assert_eq!(play(&[(1, true), (0, false)]), None);
    assert_eq!(play(&[(0, false), (1, true), (0, true)]), Some(outcome::Result::Applied));
}
