//! Gives an NPC the health and the first values of variables that its spawner sets.

use crate::defs::spawn_details::SpawnDetails;
use crate::defs::variable::Value;
use crate::think::context::ThinkCtx;
use crate::think::variables::edit_brain;

/// [`crate::Spawner::details_for`] the NPC. `None` for a summon.
pub fn details_for<'a>(ctx: &ThinkCtx<'a>, named_index: u16) -> Option<(u16, &'a SpawnDetails)> {
    ctx.spawner().filter(|_| !ctx.is_in_reserve())?.details_for(ctx.rules, named_index)
}

/// Call this function on an NPC that has just been created or revived, before it is given an owner.
pub fn apply_spawn_details(ctx: &mut ThinkCtx) {
    let archetype = ctx.archetype;
    let Some((_, details)) = details_for(ctx, archetype.named_index) else { return };
    let npc = ctx.npc_mut();
    npc.set_own_health(details.health);
    if npc.is_alive() {
        npc.health = npc.full_health(archetype);
    }
    edit_brain(ctx, |brain| {
        brain.values = archetype.variables.iter().map(|it| details.first_value(it)).collect()
    });
}

/// The value that a variable has at the start of the NPC's life.
pub fn first_value(ctx: &ThinkCtx, index: usize) -> Value {
    let variable = &ctx.archetype.variables[index];
    details_for(ctx, ctx.archetype.named_index).map_or(variable.initial, |(_, it)| it.first_value(variable))
}
