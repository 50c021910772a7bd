//! Converts a saved brain to and from its stored form.

use throng_proto::log::{self, brain_state, layer, variable};
use throng_sim::{Node, Pathing, SavedBrain, SavedLayer, SavedPlan, SavedState, SavedTask, Value};
use throng_spatial::{PlayerId, Tick};

use super::{load_deadline, save_deadline};
use crate::convert::{point, read_place, write_place};

pub fn save(saved: SavedBrain) -> log::BrainState {
    let variables = saved.variables.into_iter().map(|(name, value)| {
        let value = match value {
            Value::Flag(flag) => variable::Value::Flag(flag),
            Value::Number(number) => variable::Value::Number(number),
            Value::Entity(player) => variable::Value::Player(player.unwrap_or_default().0),
            Value::Place(place) => variable::Value::Place(write_place(place)),
        };
        log::Variable { name, value: Some(value) }
    });
    let pathing = match saved.pathing {
        Pathing::None => brain_state::Pathing::Unspecified,
        Pathing::Searching => brain_state::Pathing::Searching,
        Pathing::Pathing => brain_state::Pathing::Pathing,
        Pathing::Repathing => brain_state::Pathing::Repathing,
    };
    log::BrainState {
        variables: variables.collect(),
        layers: saved.layers.into_iter().map(save_layer).collect(),
        pathing: pathing.into(),
        plan_generation: saved.plan_generation,
        replan_ready_tick: saved.replan_ready_at.0,
        last_seen: saved.last_seen.map(Into::into),
    }
}

fn save_layer(saved: SavedLayer) -> log::Layer {
    let state = saved.state.map(|state| layer::State {
        name: state.name,
        previous: state.previous,
        entered_tick: state.entered_at.0,
        done_tick: save_deadline(state.done_at),
        succeeded: state.outcome,
    });
    let running = saved.running.into_iter().map(|task| layer::Task {
        path: task.path,
        name: task.task,
        external: task.is_external,
        controls_movement: task.controls_movement,
        reply: task.reply,
        serial: task.serial.into(),
        started_tick: task.started_at.0,
        numbered_tick: (task.numbered_at != task.started_at).then_some(task.numbered_at.0),
        done_tick: save_deadline(task.done_at),
        fail_tick: save_deadline(task.fail_at),
    });
    let plans = saved.plans.into_iter().map(
        |SavedPlan { path, goal, steps, true_predicates: facts, replan_at: review_at }| layer::Plan {
            path,
            goal,
            steps,
            facts,
            review_tick: save_deadline(review_at),
        },
    );
    log::Layer {
        state,
        running: running.collect(),
        counters: saved.counters.into_iter().map(|(name, value)| layer::Counter { name, value }).collect(),
        refused: saved.failed_chances,
        plans: plans.collect(),
    }
}

pub fn load(stored: &log::BrainState) -> SavedBrain {
    let variables = stored.variables.iter().filter_map(|stored| {
        let value = match stored.value? {
            variable::Value::Flag(flag) => Value::Flag(flag),
            variable::Value::Number(number) => Value::Number(number),
            variable::Value::Player(id) => Value::Entity((id != 0).then_some(PlayerId(id))),
            variable::Value::Place(place) => Value::Place(read_place(place)),
        };
        Some((stored.name.clone(), value))
    });
    SavedBrain {
        variables: variables.collect(),
        layers: stored.layers.iter().cloned().map(load_layer).collect(),
        pathing: match stored.pathing() {
            brain_state::Pathing::Unspecified => Pathing::None,
            brain_state::Pathing::Searching => Pathing::Searching,
            brain_state::Pathing::Pathing => Pathing::Pathing,
            brain_state::Pathing::Repathing => Pathing::Repathing,
        },
        plan_generation: stored.plan_generation,
        replan_ready_at: Tick(stored.replan_ready_tick),
        last_seen: stored.last_seen.map(point),
    }
}

fn load_layer(stored: log::Layer) -> SavedLayer {
    let state = stored.state.map(|state| SavedState {
        name: state.name,
        previous: state.previous,
        entered_at: Tick(state.entered_tick),
        done_at: load_deadline(state.done_tick),
        outcome: state.succeeded,
    });
    let running = stored.running.into_iter().map(|task| SavedTask {
        path: task.path,
        task: task.name,
        is_external: task.external,
        controls_movement: task.controls_movement,
        reply: task.reply,
        serial: (task.serial as usize % Node::LIMIT) as u16,
        started_at: Tick(task.started_tick),
        numbered_at: Tick(task.numbered_tick.unwrap_or(task.started_tick)),
        done_at: load_deadline(task.done_tick),
        fail_at: load_deadline(task.fail_tick),
    });
    let plans = stored.plans.into_iter().map(|layer::Plan { path, goal, steps, facts, review_tick }| {
        SavedPlan { path, goal, steps, true_predicates: facts, replan_at: load_deadline(review_tick) }
    });
    SavedLayer {
        state,
        running: running.collect(),
        counters: stored.counters.into_iter().map(|counter| (counter.name, counter.value)).collect(),
        failed_chances: stored.refused,
        plans: plans.collect(),
    }
}
