//! Collisions of projectiles, and of NPCs that hurt by touch. Boxes are swept along a tick's whole motion, so nothing
//! tunnels.

use std::sync::Arc;

use smallvec::SmallVec;
use throng_spatial::{Rect, Segment, Tick, Vec2};

use crate::defs::archetype::Touch;
use crate::defs::name_hash::NameHash;
use crate::output::{Event, Output};
use crate::passes::hits::queue_hit;
use crate::state::extras::ProjectileState;
use crate::state::ids::EntityRef;
use crate::store::players::{Player, Players};
use crate::store::population::Population;
use crate::think::context::{Env, ThinkCtx};
use crate::think::lifecycle::{despawn, die};

/// Ghosts arrive a little after a projectile is fired. For this long, the projectile is swept against ghosts from the
/// start of its flight.
const GHOST_DELAY_S: f32 = 0.4;
const TOUCH: &str = "touch";

/// Finds and applies the collisions of all motion after tick `from`.
pub fn collide(env: &Env, population: &mut Population, out: &mut Output, from: Tick, players: &Players) {
    for slot in population.colliders.slots().collect::<Vec<_>>() {
        let ctx = &mut ThinkCtx::new(env, population, out, slot);
        ctx.players = Some(players);
        let projectile = ctx.npc().extras.as_ref().and_then(|extras| extras.projectile.clone());
        match (projectile, ctx.archetype.touch) {
            _ if !ctx.npc().is_alive() => {}
            (Some(projectile), _) => sweep_projectile(ctx, from, projectile),
            (None, Some(touch)) => sweep_touch(ctx, from, touch),
            (None, None) => {}
        }
        population.update_slot_sets(&env.rules, slot);
    }
}

fn path_since(ctx: &ThinkCtx, from: Tick) -> (Vec2, Vec2) {
    (ctx.npc().motion.ground(from), ctx.position)
}

/// The players that the NPC has touched since `from`, each with the fraction of the motion at which it did.
fn players_hit(
    ctx: &ThinkCtx,
    from: Tick,
    accepts: impl Fn(&Player) -> bool,
) -> SmallVec<[(f32, EntityRef); 4]> {
    let (path, mut contacts) = (path_since(ctx, from), SmallVec::new());
    let Some(players) = ctx.players else { return contacts };
    let reach_m = (ctx.archetype.box_m.max_element() + players.widest_box_m()) / 2.0;
    players.query(Rect::new(path.0, path.0).including(path.1).padded(reach_m), |player| {
        let half = (ctx.archetype.box_m + player.box_m) / 2.0;
        if let Some(share) = time_of_impact(path, (player.position, player.position), half)
            && player.space == ctx.env.shape.space
            && accepts(player)
        {
            contacts.push((share, EntityRef::Player(player.id)));
        }
    });
    contacts
}

fn sweep_touch(ctx: &mut ThinkCtx, from: Tick, touch: Touch) {
    let name_hash = NameHash::of(TOUCH);
    if ctx.combat().is_some_and(|combat| {
        !combat.is_ready(name_hash, ctx.now) || combat.evading.is_some() || combat.status.is_incapacitated()
    }) {
        return;
    }
    let contacts = players_hit(ctx, from, |player| ctx.rules.is_enemy(ctx.archetype.faction, player.faction));
    let Some(EntityRef::Player(player)) = first_contact(contacts) else { return };
    let (slot, by) = (ctx.slot(), ctx.npc().entity_ref());
    ctx.out.events.push(Event::AttackedPlayer {
        slot,
        by,
        player,
        damage: touch.damage,
        ability: Arc::from(TOUCH),
    });
    if touch.dies && !ctx.env.deaths_blocked {
        die(ctx, None, None);
    } else {
        let ready_at = ctx.now.after(touch.every_ticks);
        ctx.combat_mut().set_cooldown_end(name_hash, ready_at);
    }
}

fn sweep_projectile(ctx: &mut ThinkCtx, from: Tick, projectile: ProjectileState) {
    let (rules, now, own_box) = (ctx.rules, ctx.now, ctx.archetype.box_m);
    let side = rules.archetypes[usize::from(projectile.side)].faction;
    let may_hit = |entity: EntityRef, faction: u8| {
        Some(entity) != projectile.shooter
            && (Some(entity) == projectile.aimed_at
                || rules.is_enemy(side, faction)
                || rules.is_enemy(faction, side))
    };
    let mut contacts = players_hit(ctx, from, |it| {
        Some(it.id) != projectile.credit && may_hit(EntityRef::Player(it.id), it.faction)
    });
    let started = ctx.npc().motion.start();
    let is_young = now.since(started) <= rules.rate.ticks(GHOST_DELAY_S).into();
    let reach_m = own_box.max_element() / 2.0 + ctx.env.widest_box_m;
    let drift_m = ctx.group.population.index.top_speed_m_per_tick() * now.since(from) as f32;
    let around =
        |(start, end): (Vec2, Vec2)| Rect::new(start, start).including(end).padded(reach_m + drift_m);

    let area = around(path_since(ctx, from));
    let slots = ctx.group.population.query(now, area);
    let mut sweep = |entity, kind: u16, owner: Option<_>, motion: &Segment, from: Tick| {
        let kind = &rules.archetypes[usize::from(kind)];
        let path = (ctx.npc().motion.ground(from), ctx.position);
        if kind.projectile.is_none()
            && (owner.is_none() || owner != projectile.credit)
            && may_hit(entity, kind.faction)
        {
            let share =
                time_of_impact(path, (motion.ground(from), motion.ground(now)), (own_box + kind.box_m) / 2.0);
            contacts.extend(share.map(|share| (share, entity)));
        }
    };
    for npc in slots.iter().map(|&slot| &ctx.group.population.npcs[slot]) {
        if npc.is_alive() {
            sweep(npc.entity_ref(), npc.archetype, npc.owner(rules), &npc.motion, from);
        }
    }
    let ghosts_from = if is_young { started } else { from };
    ctx.env.ghosts.query(around(path_since(ctx, ghosts_from)), |ghost| {
        if ghost.health > 0.0 && ctx.group.population.find_present(ghost.id).is_none() {
            sweep(
                EntityRef::Npc(ghost.id, ghost.life),
                ghost.archetype,
                ghost.owner,
                &ghost.motion,
                ghosts_from,
            );
        }
    });

    let ProjectileState { shooter, credit, ability, damage, controls, .. } = projectile;
    match first_contact(contacts) {
        Some(EntityRef::Player(player)) => {
            let by = shooter.filter(|shooter| shooter.player().is_none()).unwrap_or(ctx.npc().entity_ref());
            ctx.out.events.push(Event::AttackedPlayer { slot: ctx.slot(), by, player, damage, ability });
        }
        Some(EntityRef::Npc(id, life)) => queue_hit(ctx, (id, life), damage, (shooter, credit), controls),
        None => return,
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
