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
    /// To each of these regions, which have not answered yet.
    Regions(Vec<RegionId>),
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
                CommandRoute::Regions(regions)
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
            CommandRoute::Regions(waiting) if outcome.result() == outcome::Result::Applied => {
                waiting.retain(|&awaited| awaited != region);
                if !waiting.is_empty() {
                    return;
                }
            }
            _ => {}
        }
        *self = CommandRoute::Answered(Box::new(outcome));
    }

    /// Stops waiting for `region`, which was an instance that has ended.
    pub fn handle_instance_ended(&mut self, region: RegionId) {
        match self {
            CommandRoute::Region(awaited) if *awaited == region => {
                self.handle_outcome(region, instance_is_gone())
            }
            CommandRoute::Regions(_) => self.handle_outcome(region, outcome_with(outcome::Result::Applied)),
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
