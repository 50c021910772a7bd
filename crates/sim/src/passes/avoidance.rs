//! Takes the snapshot of fighting NPCs that this tick's thinks keep apart from.

use crate::output::Output;
use crate::state::combat::Sighting;
use crate::state::ids::EntityRef;
use crate::store::avoidance::AvoidanceAgent;
use crate::store::players::Players;
use crate::store::population::Population;
use crate::think::avoidance::RING_APPROACH_M;
use crate::think::context::{Env, ThinkCtx};
use crate::think::perception::{TargetLookup, locate};

pub fn snapshot_avoidance(env: &mut Env, population: &mut Population, out: &mut Output, players: &Players) {
    if !env.avoidance.is_needed {
        return;
    }
    let (mut agents, rules, now) = (std::mem::take(&mut env.avoidance.agents), &*env.rules, env.now);
    agents.clear();
    for slot in population.keeps_region_awake.slots().collect::<Vec<_>>() {
        let ctx = &mut ThinkCtx::at(env, population, out, slot);
        ctx.players = Some(players);
        agents.extend(as_avoidance_agent(ctx));
    }
    for (ghost, _) in env.ghosts.all().iter().filter(|(ghost, _)| now >= ghost.motion.arrival()) {
        let (entity, archetype) =
            (EntityRef::Npc(ghost.id, ghost.life), &rules.archetypes[usize::from(ghost.archetype)]);
        let position_of = |target| match target {
            EntityRef::Player(id) => {
                players.get(id).map(|it| env.nav.player_feet(it.position, it.height_m).truncate())
            }
            EntityRef::Npc(id, _) => env.others.get(id).map(|other| other.motion.ground(now)),
        };
        if let Some(target) =
            ghost.target.filter(|_| archetype.keeps_apart && population.find_present(ghost.id).is_none())
            && let Some(target_position) = position_of(target)
        {
            let (place, radius_m) = (env.nav.place_of(ghost.motion.position(now)), archetype.radius_m);
            let distance_m = place.truncate().distance(target_position);
            agents.push(AvoidanceAgent {
                entity,
                target,
                place,
                radius_m,
                is_standing: true,
                is_queuing: distance_m <= RING_APPROACH_M,
                distance_m,
            });
        }
    }
    env.avoidance.index.rebuild((0..).zip(agents.iter().map(|agent| agent.place.truncate())));
    env.avoidance.agents = agents;
}

fn as_avoidance_agent(ctx: &ThinkCtx) -> Option<AvoidanceAgent> {
    let (npc, combat) =
        (ctx.npc(), ctx.combat().filter(|combat| combat.engaged && ctx.archetype.keeps_apart)?);
    let TargetLookup::Known(target) = locate(ctx, combat.target?, ctx.now) else { return None };
    let is_standing = ctx.now >= npc.motion.arrival() || ctx.now < combat.yielding_until;
    let place = if is_standing { ctx.env.nav.place_of(npc.motion.to()) } else { ctx.place() };
    // Priority is a strict order only if this is the distance that the NPC's own think measures.
    let target_position = match combat.target_threat()?.sighting {
        Sighting::Lost(position) | Sighting::Searching(position) => position,
        Sighting::Seen | Sighting::Revealed => target.position,
    };
    let (radius_m, distance_m) =
        (ctx.archetype.radius_m, place.truncate().distance(target_position.truncate()));
    let is_queuing = distance_m <= RING_APPROACH_M || ctx.now <= combat.yielding_until;
    Some(AvoidanceAgent {
        entity: npc.entity_ref(),
        target: target.entity,
        place,
        radius_m,
        is_standing,
        is_queuing,
        distance_m,
    })
}
