//! Collisions of projectiles, and of NPCs that hurt by touch. Boxes are swept along a tick's whole motion, so nothing
//! tunnels.

use std::sync::Arc;

use smallvec::SmallVec;
use throng_spatial::{Rect, Tick, Vec2, Vec3};

use crate::defs::archetype::Touch;
use crate::defs::modifier::Stat;
use crate::defs::name_hash::NameHash;
use crate::output::{Event, Output};
use crate::passes::others::npcs_in;
use crate::state::extras::ProjectileState;
use crate::state::hit::HitPayload;
use crate::state::ids::EntityRef;
use crate::store::bodies::GAP_M;
use crate::store::ghosts::Ghost;
use crate::store::players::{Player, Players};
use crate::store::population::Population;
use crate::think::context::{Env, ThinkCtx};
use crate::think::damage::die;
use crate::think::flight::GHOST_DELAY_S;
use crate::think::hits::queue_hit;
use crate::think::lifecycle::despawn;
use crate::think::modifiers::modified_cooldown;
use crate::think::perception::player_info;
use crate::think::reach::REACH_SLACK_M;
use crate::think::with_npc;

/// Boxes touch if the feet of the two bodies are this near in height, or are no farther apart than a large
/// box's corner is from its centre.
const BODY_HEIGHT_M: f32 = 2.0;
/// An NPC stops just short of a body that blocks it, and touches that body from this far.
const SOLID_TOUCH_M: f32 = 2.0 * GAP_M;
const TOUCH: &str = "touch";

/// Finds and applies the collisions of all motion after tick `from`.
pub fn collide(env: &Env, population: &mut Population, out: &mut Output, from: Tick, players: &Players) {
    for slot in population.in_id_order(population.colliders.slots()) {
        let npc = &population.npcs[slot];
        let projectile = npc.extras.as_ref().and_then(|extras| extras.projectile.clone());
        let from = projectile.as_ref().and_then(|it| it.swept_to).unwrap_or(from);
        let touch = npc.archetype(&env.rules).touch;
        let npcs =
            if projectile.is_some() { npcs_near_flight(env, population, slot, from) } else { Vec::new() };
        with_npc(env, population, out, slot, |ctx| match (projectile, touch) {
            _ if !ctx.npc().is_alive() => {}
            (Some(projectile), _) => sweep_projectile(ctx, players, &npcs, from, projectile),
            (None, Some(touch)) => sweep_touch(ctx, players, from, touch),
            (None, None) => {}
        });
    }
}

/// The NPCs that a projectile may have hit, each with the tick from which to sweep the projectile against it.
fn npcs_near_flight(env: &Env, population: &mut Population, slot: usize, from: Tick) -> Vec<(Ghost, Tick)> {
    let (npc, now) = (&population.npcs[slot], env.now);
    let is_young = now.since(npc.entered_at) <= env.rules.rate.ticks(GHOST_DELAY_S).into();
    let unknown_from = if is_young { npc.motion.start().min(from) } else { from };
    let is_from_elsewhere = population.entry(population.group_of(slot)).group.generation > 0;
    let reach_m = npc.archetype(&env.rules).box_m.max_element() / 2.0 + env.widest_box_m;
    let drift_m =
        env.top_speed.metres_per_tick(env.rules.rate) * now.since(unknown_from) as f32 + REACH_SLACK_M;
    let [start, end] = [unknown_from, now].map(|tick| npc.motion.ground(tick));
    let npcs = npcs_in(env, population, Rect::new(start, start).including(end).padded(reach_m + drift_m));
    let was_known = |ghost: &Ghost| !is_from_elsewhere && population.find_present(ghost.id).is_some();
    npcs.into_iter().map(|ghost| (ghost, if was_known(&ghost) { from } else { unknown_from })).collect()
}

/// Whether the NPC, at this fraction of its motion since `from`, is at the height of a victim with no wall between.
fn is_level_and_clear(ctx: &ThinkCtx, from: Tick, share: f32, victim: Vec3) -> bool {
    let (nav, motion) = (&ctx.env.nav, ctx.npc().motion);
    let mut feet = motion.position(from).lerp(ctx.feet(), share);
    if ctx
        .npc()
        .extras
        .as_ref()
        .and_then(|extras| extras.projectile.as_ref())
        .is_some_and(|it| it.climb.is_none())
    {
        feet = nav.feet_at(feet, motion.from());
    }
    let reach_m = (victim - feet).with_z(BODY_HEIGHT_M).length().max(ctx.archetype.box_m.length() / 2.0);
    nav.can_strike(feet, victim, reach_m)
}

/// The players that the NPC has touched since `from`, each with the fraction of the motion at which it did.
fn players_hit(
    ctx: &ThinkCtx,
    players: &Players,
    from: Tick,
    accepts: impl Fn(&Player) -> bool,
) -> SmallVec<[(f32, EntityRef); 4]> {
    let (path, mut contacts) = ((ctx.npc().motion.ground(from), ctx.position), SmallVec::new());
    let reach_m = (ctx.archetype.box_m.max_element() + players.widest_box_m()) / 2.0 + SOLID_TOUCH_M;
    players.query(Rect::new(path.0, path.0).including(path.1).padded(reach_m), |player| {
        let is_blocked = (ctx.archetype.is_solid || player.is_solid) && ctx.archetype.projectile.is_none();
        let half = (ctx.archetype.box_m + player.box_m) / 2.0 + if is_blocked { SOLID_TOUCH_M } else { 0.0 };
        if let Some(share) = time_of_impact(path, (player.position, player.position), half)
            && player.space == ctx.env.shape.space
            && accepts(player)
            && is_level_and_clear(ctx, from, share, player_info(ctx, player).position)
        {
            contacts.push((share, EntityRef::Player(player.id)));
        }
    });
    contacts
}

fn sweep_touch(ctx: &mut ThinkCtx, players: &Players, from: Tick, touch: Touch) {
    let name_hash = NameHash::of(TOUCH);
    if ctx.combat().is_some_and(|combat| {
        !combat.is_ready(name_hash, ctx.now) || combat.evading.is_some() || combat.status.is_incapacitated()
    }) || ctx.npc().is_crossing()
    {
        return;
    }
    let contacts =
        players_hit(ctx, players, from, |player| ctx.rules.is_enemy(ctx.archetype.faction, player.faction));
    let Some(EntityRef::Player(player)) = first_contact(contacts) else { return };
    let (slot, by) = (ctx.slot(), ctx.npc().entity_ref());
    let damage = ctx.stat(Stat::DamageDealt, touch.damage);
    let payload = HitPayload::new(Arc::from(TOUCH), ctx.npc().archetype, damage);
    ctx.out.events.push(Event::AttackedPlayer { slot, by, player, payload });
    if touch.dies && !ctx.env.deaths_blocked {
        die(ctx, None, None);
    } else {
        let ready_at = ctx.now.after(modified_cooldown(ctx, touch.every_ticks));
        ctx.combat_mut().set_cooldown_end(name_hash, ready_at);
    }
}

fn sweep_projectile(
    ctx: &mut ThinkCtx,
    players: &Players,
    npcs: &[(Ghost, Tick)],
    from: Tick,
    projectile: ProjectileState,
) {
    let (rules, now, own_box) = (ctx.rules, ctx.now, ctx.archetype.box_m);
    let side = rules.archetypes[usize::from(projectile.payload.archetype)].faction;
    let may_hit = |entity: EntityRef, faction: u8| {
        Some(entity) != projectile.shooter
            && (Some(entity) == projectile.aimed_at
                || rules.is_enemy(side, faction)
                || rules.is_enemy(faction, side))
    };
    let mut contacts = players_hit(ctx, players, from, |it| {
        Some(it.id) != projectile.credit && may_hit(EntityRef::Player(it.id), it.faction)
    });
    for &(ghost, from) in npcs {
        let (entity, archetype) =
            (EntityRef::Npc(ghost.id, ghost.life), &rules.archetypes[usize::from(ghost.archetype)]);
        if ghost.health > 0.0
            && archetype.projectile.is_none()
            && (ghost.owner.is_none() || ghost.owner != projectile.credit)
            && may_hit(entity, archetype.faction)
        {
            let [own, other] = [ctx.npc().motion, ghost.motion].map(|it| (it.ground(from), it.ground(now)));
            contacts.extend(
                time_of_impact(own, other, (own_box + archetype.box_m) / 2.0)
                    .filter(|&share| is_level_and_clear(ctx, from, share, ghost.motion.position(now)))
                    .map(|share| (share, entity)),
            );
        }
    }

    let ProjectileState { shooter, credit, payload, .. } = projectile;
    match first_contact(contacts) {
        Some(EntityRef::Player(player)) => {
            let by = shooter.filter(|shooter| shooter.player().is_none()).unwrap_or(ctx.npc().entity_ref());
            ctx.out.events.push(Event::AttackedPlayer { slot: ctx.slot(), by, player, payload });
        }
        Some(EntityRef::Npc(id, life)) => queue_hit(ctx, (id, life), (shooter, credit), payload),
        None => {
            let state = ctx.npc_mut().extras.as_mut().and_then(|extras| extras.projectile.as_mut());
            return state.into_iter().for_each(|projectile| projectile.swept_to = Some(now));
        }
    }
    despawn(ctx);
}

fn first_contact(contacts: SmallVec<[(f32, EntityRef); 4]>) -> Option<EntityRef> {
    contacts.into_iter().min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map(|(_, entity)| entity)
}

/// The fraction of their motions at which two boxes first touch. `half` is half the sum of their sizes.
fn time_of_impact((from, to): (Vec2, Vec2), (other_from, other_to): (Vec2, Vec2), half: Vec2) -> Option<f32> {
    let (start, end) = (from - other_from, to - other_to);
    let (mut enters, mut leaves) = (0.0_f32, 1.0_f32);
    for axis in 0..2 {
        let travel = end[axis] - start[axis];
        if travel == 0.0 && start[axis].abs() > half[axis] {
            return None;
        } else if travel != 0.0 {
            let [a, b] = [-half[axis], half[axis]].map(|side| (side - start[axis]) / travel);
            (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
        }
    }
    (enters <= leaves).then_some(enters)
}
