//! Sets the tick of an NPC's next think: the earliest deadline of all its stages.

use throng_spatial::Tick;

use crate::brain::runtime::layer_due_at;
use crate::defs::anchor::Anchor;
use crate::defs::task::{Movement, Stance};
use crate::state::combat::CombatState;
use crate::state::layer::{Layer, Status};
use crate::state::npc::{DISTANT_PERIOD, NEAR_PERIOD};
use crate::think::actions::action_row;
use crate::think::anchors::moves_unnoticed;
use crate::think::breach::breach_deadline;
use crate::think::context::ThinkCtx;
use crate::think::homing::home_no_sooner_than;
use crate::think::layers::{LayerCtx, with_layers};
use crate::think::locomotion::{is_heading_for_post, is_movement_overridden, path_deadline};
use crate::think::march::march_deadline;
use crate::think::modifiers::modifier_deadline;

pub const RETURNING_PERIOD: u32 = 2;

/// Sets the wake time to the first tick at which the brain or any stage could do anything new.
pub fn sleep(ctx: &mut ThinkCtx) {
    let (next, stance) = (ctx.now.after(1), ctx.npc().stance(ctx.rules));
    if stance == Stance::Combat || ctx.combat().is_some_and(CombatState::needs_think_every_tick) {
        return ctx.set_wake(next);
    }
    let mut deadline = with_layers(ctx, brain_deadline, brain_deadline);
    let npc = ctx.npc();
    if npc.path.is_some() {
        deadline.add(path_deadline(ctx));
        deadline.add(breach_deadline(ctx));
    }
    if let Some(combat) = &npc.combat {
        deadline.add(combat.alerted_until);
        deadline.add(combat.yielding_until);
        combat.access.iter().for_each(|access| deadline.add(access.until));
        deadline.add(combat.next_deadline().map_or(Tick::NEVER, |at| at.max(next)));
    }
    if let Some(extras) = &npc.extras {
        deadline.add(extras.expires_at.unwrap_or(Tick::NEVER).min(modifier_deadline(ctx)).max(next));
    }
    npc.march().into_iter().for_each(|march| deadline.add(march_deadline(ctx, march)));
    if npc.target().is_some()
        || npc.order_kind().is_some() && npc.march().is_none()
        || npc.owner(ctx.rules).is_some()
    {
        deadline.poll(NEAR_PERIOD);
    } else if ctx.archetype.scans_npcs {
        deadline.poll(DISTANT_PERIOD);
    }
    match deadline.period {
        Some(_) if stance == Stance::Returning => {
            deadline.add(npc.next_staggered_tick(next, RETURNING_PERIOD))
        }
        Some(period) => deadline.add(npc.next_staggered_tick(next, period)),
        None if is_heading_for_post(ctx) => {
            deadline.add(npc.next_staggered_tick(home_no_sooner_than(ctx).max(next), RETURNING_PERIOD))
        }
        None => {}
    }
    ctx.set_wake(deadline.earliest);
}

/// The earliest deadline that the stages have reported so far.
struct Deadline {
    /// The tick after the current tick.
    next: Tick,
    earliest: Tick,
    /// Something can change at any time, so the NPC thinks once in this many ticks.
    period: Option<u32>,
}

impl Deadline {
    /// A tick that has passed means never.
    #[inline]
    fn add(&mut self, at: Tick) {
        if at >= self.next {
            self.earliest = self.earliest.min(at);
        }
    }

    fn poll(&mut self, period: u32) {
        self.period = Some(self.period.map_or(period, |other| other.min(period)));
    }
}

#[inline(always)]
fn brain_deadline(ctx: &mut ThinkCtx, layers: &mut [impl Layer]) -> Deadline {
    let mut deadline = Deadline { next: ctx.now.after(1), earliest: Tick::NEVER, period: None };
    let mut has_movement = false;
    for (index, layer) in layers.iter_mut().enumerate() {
        let machine = ctx.archetype.layer(index);
        let due_at = layer_due_at(layer, machine, &LayerCtx { ctx, layer: index });
        deadline.add(due_at);
        // A door that opens, or an NPC that comes near, lets a task start without waking anyone.
        let has_failed_task =
            layer.as_full().is_some_and(|it| it.tree_cache.skipped_task == Some(Status::Failure));
        if due_at < deadline.next
            || has_failed_task && machine.waits_for_places()
            || layer.machine_state().is_some_and(|it| machine.state_predicates(it.state).needs_polling)
        {
            deadline.poll(DISTANT_PERIOD);
        }
        for running_task in layer.tasks() {
            has_movement |= running_task.controls_movement;
            let task = machine.task(running_task.task);
            deadline.add((action_row(task).deadline)(ctx, task));
            let tracks_leader = task.anchor == Anchor::Leader
                && matches!(task.action.movement, Movement::Travel | Movement::Turn);
            if tracks_leader || moves_unnoticed(ctx, task.anchor) {
                deadline.poll(NEAR_PERIOD);
            }
        }
    }
    if is_movement_overridden(ctx) {
        // An evade or an order moves the NPC in place of its task.
        deadline.add(ctx.npc().motion.arrival());
    } else if !has_movement && ctx.task.is_some_and(|task| task.action.moves) {
        // An override has ended since the brain ran, so the task has yet to take movement back.
        deadline.add(deadline.next);
    }
    deadline
}
