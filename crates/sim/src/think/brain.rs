//! Runs an NPC's brain, and the tasks that the brain has chosen.

use smallvec::SmallVec;

use crate::brain::runtime::think_layer;
use crate::brain::tasks::interrupt_layer;
use crate::defs::task::{Stance, Task};
use crate::state::brain::Pathing;
use crate::state::layer::Layer;
use crate::think::actions::action_row;
use crate::think::context::ThinkCtx;
use crate::think::layers::{LayerCtx, with_layers};
use crate::think::locomotion::{has_arrived, stand};
use crate::think::overrides::override_movement;
use crate::think::positioning::take_position;
use crate::think::threat::clear_threats;
use crate::think::variables::edit_brain;

/// The main layer decides, then the combat layer, and then their tasks run.
pub fn run_brain(ctx: &mut ThinkCtx) {
    let previous_segment = ctx.npc().motion;
    with_layers(ctx, run_layers, run_layers);
    if ctx.archetype.layers().any(|machine| machine.follows_leader())
        && ctx.is_leader()
        && ctx.npc().motion != previous_segment
    {
        ctx.wake_group();
    }
    if ctx.combat().is_some() && ctx.npc().stance(ctx.rules) == Stance::Returning {
        clear_threats(ctx);
    }
}

#[inline(always)]
fn run_layers(ctx: &mut ThinkCtx, layers: &mut [impl Layer]) {
    let machine = &ctx.archetype.machine;
    think_layer(&mut layers[0], machine, &mut LayerCtx { ctx, layer: 0 });
    if let ([main, combat], Some(combat_machine)) = (&mut *layers, &ctx.archetype.combat) {
        let allowed = main.machine_state().is_some_and(|it| machine.state(it.state).allows_combat)
            && main.tasks().all(|running_task| machine.task(running_task.task).stance != Stance::Returning);
        let mut layer_ctx = LayerCtx { ctx, layer: 1 };
        if allowed {
            think_layer(combat, combat_machine, &mut layer_ctx)
        } else {
            interrupt_layer(combat, &mut layer_ctx)
        }
    }
    clear_one_shot_flags(ctx);
    run_tasks(ctx, layers);
}

/// Gives movement to the first task that needs it, combat layer first, and lets any `strike` task attack.
#[inline(always)]
fn run_tasks(ctx: &mut ThinkCtx, layers: &mut [impl Layer]) {
    let (mut movement, mut others) = (None, SmallVec::<[&Task; 4]>::new());
    for (index, layer) in layers.iter_mut().enumerate().rev() {
        for running_task in layer.tasks_mut() {
            let task = ctx.archetype.layer(index).task(running_task.task);
            let takes_movement = movement.is_none() && task.action.moves;
            let had_movement = std::mem::replace(&mut running_task.controls_movement, takes_movement);
            if takes_movement {
                movement = Some((task, !had_movement));
            } else if had_movement {
                (action_row(task).stop)(ctx, task);
            } else if !task.action.moves {
                others.push(task);
            }
        }
    }
    (ctx.task, ctx.pace) = movement.map_or((None, ctx.pace), |(task, _)| (Some(task), task.pace));
    if let Some(task) = ctx.task {
        (action_row(task).attack)(ctx, task);
    }
    for task in &others {
        (action_row(task).attack)(ctx, task);
    }
    let mut pathing = None;
    match movement {
        _ if override_movement(ctx) => {
            // The task starts a new segment when it regains control of movement.
            let keeps_movement = ctx.task.is_some_and(|task| task.ability.is_some());
            for layer in layers {
                layer.tasks_mut().for_each(|running_task| running_task.controls_movement &= keeps_movement);
            }
        }
        Some((task, starting)) => {
            // Only a brain with state of its own has spot rules.
            if layers[0].as_full().is_some() {
                pathing = take_position(ctx, task, layers, starting);
            }
            if pathing.is_none() {
                (action_row(task).update)(ctx, starting);
            }
        }
        None => stand(ctx),
    }
    if ctx.npc().brain.is_some() {
        let pathing = pathing.unwrap_or(if has_arrived(ctx) { Pathing::None } else { Pathing::Pathing });
        let seen_at = ctx.target_place();
        edit_brain(ctx, |brain| (brain.pathing, brain.last_seen) = (pathing, seen_at.or(brain.last_seen)));
    }
}

/// Clears the flags that only one run of the brain may see.
fn clear_one_shot_flags(ctx: &mut ThinkCtx) {
    if let Some(combat) = &mut ctx.npc_mut().combat {
        (combat.heaviest_hit, combat.newly_alerted, combat.landed) = (0.0, false, None);
    }
}
