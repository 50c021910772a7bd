//! What an ability does to those that it reaches: hits, projectiles, healing and modifiers.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Vec2, Vec3};

use crate::defs::ability::Ability;
use crate::defs::control::CrowdControl;
use crate::defs::modifier::Stat;
use crate::output::{Event, ProjectileRequest};
use crate::state::extras::ProjectileState;
use crate::state::hit::HitPayload;
use crate::state::ids::EntityRef;
use crate::state::modifiers::StackCause;
use crate::store::ghosts::NpcHit;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::health::heal;
use crate::think::modifiers::{StackOrigin, change_modifier};
use crate::think::perception::velocity_of;

/// A hit that has not reached its victim in this long is dropped.
const HIT_EXPIRY_S: f32 = 2.0;
/// Each round brings the aim nearer to where a projectile would meet its victim.
const LEAD_ROUNDS: usize = 4;

/// `from` is the point that a knockback throws the victim away from.
pub fn hurt(ctx: &mut ThinkCtx, ability: &Ability, victim: EntityRef, from: Vec2) {
    let (by, payload) = (ctx.npc().entity_ref(), payload_of(ctx, ability, from));
    match victim {
        EntityRef::Player(player) => {
            ctx.out.events.push(Event::AttackedPlayer { slot: ctx.slot(), by, player, payload })
        }
        EntityRef::Npc(id, life) => {
            queue_hit(ctx, (id, life), (Some(by), ctx.npc().owner(ctx.rules)), payload)
        }
    }
}

/// Heals a member of the caster's group. An ability that hits no opponent also gives the member its modifiers.
pub fn help_member(ctx: &mut ThinkCtx, ability: &Ability, member: usize) {
    let modifiers = if ability.hits_opponents() { &[] } else { &*ability.modifiers };
    if ability.heal > 0.0 || !modifiers.is_empty() {
        let origin = StackOrigin::of(ctx, StackCause::Effect);
        ctx.with_member(member, |ally| {
            heal(ally, ability.heal * ally.full_health());
            modifiers.iter().for_each(|&change| change_modifier(ally, change, origin));
        });
    }
}

fn payload_of(ctx: &ThinkCtx, ability: &Ability, from: Vec2) -> HitPayload {
    let directed = |&control: &CrowdControl| match control {
        CrowdControl::Knockback { distance_m, .. } => CrowdControl::Knockback { from, distance_m },
        other => other,
    };
    HitPayload {
        ability: Arc::clone(&ability.name),
        archetype: ctx.npc().archetype,
        spawner: ctx.shared().spawner.filter(|_| ctx.rules.game_server_decides_hits),
        damage: ctx.stat(Stat::DamageDealt, ability.damage),
        controls: ability.controls.iter().map(directed).collect(),
        modifiers: ability.modifiers.clone(),
    }
}

pub fn shoot(ctx: &mut ThinkCtx, ability: &Ability, archetype: u16, victim: TargetInfo) {
    let (npc, from) = (ctx.npc(), ctx.feet());
    let offset = aim_point(ctx, ability, archetype, &victim) - from;
    let projectile = ProjectileState {
        shooter: Some(npc.entity_ref()),
        credit: npc.owner(ctx.rules),
        aimed_at: Some(victim.entity),
        payload: payload_of(ctx, ability, ctx.position),
        climb: Some(offset.z / offset.truncate().length().max(0.1)),
        swept_to: None,
    };
    let heading = offset.truncate().try_normalize().unwrap_or(npc.facing_direction());
    ctx.out.projectiles.push(ProjectileRequest { archetype, from, heading, projectile });
}

/// The victim's feet, moved ahead by the ability's `lead`, unless a wall hides that point.
fn aim_point(ctx: &ThinkCtx, ability: &Ability, projectile: u16, victim: &TargetInfo) -> Vec3 {
    let speed = ctx.rules.archetypes[usize::from(projectile)].run.metres_per_second();
    if ability.lead == 0.0 || speed == 0.0 {
        return victim.position;
    }
    let (velocity, start) = (velocity_of(ctx, victim.entity), victim.position.truncate());
    // A victim that outruns the projectile would draw the aim ever farther away.
    let longest_s = 2.0 * start.distance(ctx.position) / speed;
    let seconds = (0..LEAD_ROUNDS).fold(0.0, |seconds: f32, _| {
        ((start + velocity * seconds).distance(ctx.position) / speed).min(longest_s)
    });
    let ahead = victim.position + (velocity * seconds * ability.lead).extend(0.0);
    if ctx.env.nav.sees(ctx.feet(), ahead) { ahead } else { victim.position }
}

/// Queues a hit, which the hit pass numbers. `blamed` gains the victim's threat, and `owner` is the player who is credited.
pub fn queue_hit(
    ctx: &mut ThinkCtx,
    victim: (NpcId, u32),
    (blamed, owner): (Option<EntityRef>, Option<PlayerId>),
    payload: HitPayload,
) {
    let (attacker, expires_at) = ((ctx.npc().id, ctx.npc().life), ctx.after(HIT_EXPIRY_S));
    ctx.out.hits.push(NpcHit { attacker, number: 0, expires_at, victim, owner, blamed, payload });
}
