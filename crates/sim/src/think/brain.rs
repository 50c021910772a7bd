//! Runs an NPC's brain, and the tasks that the brain has chosen.

use smallvec::SmallVec;

use crate::defs::task::{Stance, Task};
use crate::state::brain::Pathing;
use crate::state::layer::LayerState;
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
    let (previous_segment, machine) = (ctx.npc().motion, &ctx.archetype.machine);
    with_layers(ctx, |ctx, layers| {
        layers[0].think(machine, &mut LayerCtx { ctx, layer: 0 });
        if let ([main, combat], Some(combat_machine)) = (&mut *layers, &ctx.archetype.combat) {
            let mut tasks = main.running.iter().map(|running_task| machine.task(running_task.task));
            let allowed = main
                .machine_state
                .is_some_and(|machine_state| machine.state(machine_state.state).allows_combat)
                && tasks.all(|task| task.stance != Stance::Returning);
            let mut layer_ctx = LayerCtx { ctx, layer: 1 };
            if allowed {
                combat.think(combat_machine, &mut layer_ctx)
            } else {
                combat.interrupt(&mut layer_ctx)
            }
        }
        clear_one_shot_flags(ctx);
        run_tasks(ctx, layers);
    });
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

/// Gives movement to the first task that needs it, combat layer first, and lets any `strike` task attack.
#[inline]
fn run_tasks(ctx: &mut ThinkCtx, layers: &mut [LayerState]) {
    let (mut movement, mut others) = (None, SmallVec::<[&Task; 4]>::new());
    for (index, layer) in layers.iter_mut().enumerate().rev() {
        for running_task in &mut layer.running {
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
    for task in ctx.task.into_iter().chain(others) {
        (action_row(task).attack)(ctx, task);
    }
    let mut pathing = None;
    match movement {
        _ if override_movement(ctx) => {
            // The task starts a new segment when it regains control of movement.
            let running = layers.iter_mut().flat_map(|layer| &mut layer.running);
            running.for_each(|running_task| {
                running_task.controls_movement &= ctx.task.is_some_and(|task| task.ability.is_some())
            });
        }
        Some((task, starting)) => {
            // Only a brain with state of its own has spot rules.
            pathing = ctx.npc().brain.is_some().then(|| take_position(ctx, task, layers, starting)).flatten();
            if pathing.is_none() {
                (action_row(task).update)(ctx, starting);
            }
        }
        None => stand(ctx),
    }
    if ctx.npc().brain.is_some() {
        let pathing = pathing.unwrap_or(if has_arrived(ctx) { Pathing::None } else { Pathing::Pathing });
        edit_brain(ctx, |brain| brain.pathing = pathing);
    }
}

/// Clears the flags that only one run of the brain may see.
fn clear_one_shot_flags(ctx: &mut ThinkCtx) {
    if let Some(combat) = &mut ctx.npc_mut().combat {
        (combat.heaviest_hit, combat.newly_alerted, combat.landed) = (0.0, false, None);
    }
}
