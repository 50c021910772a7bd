//! Healing, and when an NPC can be hurt.

use crate::defs::archetype::{Archetype, Leash};
use crate::outcome::Refusal;
use crate::think::context::ThinkCtx;

pub fn check_vulnerable(ctx: &ThinkCtx) -> Result<(), Refusal> {
    match ctx.archetype {
        Archetype { projectile: Some(_), .. } => Err(Refusal::Immune("it is a projectile")),
        Archetype { leash: Leash { resets: true, .. }, .. } if ctx.npc().is_evading() => {
            Err(Refusal::Immune("it is evading"))
        }
        _ => Ok(()),
    }
}

pub fn heal(ctx: &mut ThinkCtx, amount: f32) {
    let (full, npc) = (ctx.full_health(), ctx.npc_mut());
    if npc.is_alive() {
        npc.health = (npc.health + amount).min(full);
        if let Some(combat) = npc.combat.as_mut().filter(|_| npc.health == full) {
            combat.damage_shares.clear();
        }
        ctx.mark_changed();
        ctx.wake_by(ctx.now.after(1));
    }
}
