//! Reads and writes an NPC's variables.

use throng_spatial::PlayerId;

use crate::defs::variable::Value;
use crate::state::brain::BrainState;
use crate::think::context::ThinkCtx;

pub fn read_variable(ctx: &ThinkCtx, index: u8) -> Value {
    ctx.npc().brain.as_ref().map_or(Value::Flag(false), |brain| brain.values[usize::from(index)])
}

pub fn write_variable(ctx: &mut ThinkCtx, index: usize, value: Value) {
    if read_variable(ctx, index as u8) != value {
        edit_brain(ctx, |brain| brain.values[index] = value);
        ctx.mark_unsaved();
        if ctx.archetype.variables[index].public {
            ctx.out.changed.push(ctx.slot());
        }
    }
}

pub fn edit_brain(ctx: &mut ThinkCtx, edit: impl FnOnce(&mut BrainState)) {
    if let Some(brain) = &mut ctx.npc_mut().brain {
        edit(brain);
    }
}

pub fn set_owner(ctx: &mut ThinkCtx, owner: Option<PlayerId>) {
    match ctx.archetype.owner {
        Some(variable) => write_variable(ctx, variable.into(), Value::Entity(owner)),
        None if owner.is_some() => ctx.npc_mut().extras.get_or_insert_default().owner = owner,
        None => {}
    }
}
