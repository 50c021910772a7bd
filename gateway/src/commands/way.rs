//! Who is to answer a command.

use throng_proto::bus::commands::{Order, order::What};
use throng_proto::game::{Outcome, Vector, command::Kind, outcome};
use throng_spatial::{PlayerId, RegionId, SpaceId, Vec3};

use super::{ended, instance_is_gone};
use crate::atlas::Atlas;
use crate::effects::Context;
use crate::players::Players;

pub enum Way {
    /// Whichever region holds its target.
    Npc,
    /// This region and no other, since only it can tell a repeat.
    Region(RegionId),
    /// Each of these, which have yet to.
    Regions(Vec<RegionId>),
    /// Any region, on behalf of all, once a node has proposed a verdict and the gateway has sent that to every node.
    World,
    Coordinator,
    /// Nobody: this is its outcome.
    Answered(Box<Outcome>),
}

impl Way {
    /// For an order that has been vetted.
    pub fn of(cx: &Context, atlas: &Atlas, players: &Players, order: &Order) -> Way {
        let answered = |outcome| Way::Answered(Box::new(outcome));
        let holder = |space, position: Option<Vector>| {
            let region = atlas.locate(SpaceId(space), Vec3::from(position.unwrap_or_default()).truncate());
            region.map_or_else(|| answered(instance_is_gone()), Way::Region)
        };
        match kind_of(order) {
            Some(Kind::Spawn(spawn)) => holder(spawn.space, spawn.position),
            Some(Kind::Projectile(projectile)) => holder(projectile.space, projectile.position),
            Some(Kind::Assist(assist)) => match players.regions_near(cx, atlas, PlayerId(assist.healed)) {
                regions if regions.is_empty() => answered(ended(outcome::Result::Applied)),
                regions => Way::Regions(regions),
            },
            Some(Kind::Door(_) | Kind::WriteWorldFacts(_)) => Way::World,
            Some(Kind::CreateInstance(_) | Kind::DestroyInstance(_)) => Way::Coordinator,
            _ => Way::Npc,
        }
    }

    /// Takes an answer. All but one of an assist's leave it waiting.
    pub fn handle_answer(&mut self, region: RegionId, outcome: Outcome) {
        match self {
            Way::Answered(_) => return,
            Way::Regions(waiting) if outcome.result() == outcome::Result::Applied => {
                waiting.retain(|&awaited| awaited != region);
                if !waiting.is_empty() {
                    return;
                }
            }
            _ => {}
        }
        *self = Way::Answered(Box::new(outcome));
    }

    /// The region was an instance, and has ended.
    pub fn lose(&mut self, region: RegionId) {
        match self {
            Way::Region(awaited) if *awaited == region => self.handle_answer(region, instance_is_gone()),
            Way::Regions(_) => self.handle_answer(region, ended(outcome::Result::Applied)),
            _ => {}
        }
    }
}

/// `None` for damage.
pub fn kind_of(order: &Order) -> Option<&Kind> {
    match &order.what {
        Some(What::Command(command)) => command.kind.as_ref(),
        _ => None,
    }
}
