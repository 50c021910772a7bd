//! The per-NPC state of a brain that is more than a plain state machine.

use throng_spatial::{Tick, Vec3};

use crate::defs::archetype::Archetype;
use crate::defs::task::{Stance, Task};
use crate::defs::variable::{Value, Variable};
use crate::state::layer::{LayerState, RunningTask};

/// The state of an NPC's brain, if the brain is more than a plain state machine.
#[derive(Clone, Debug, PartialEq)]
pub struct BrainState {
    /// One value for each of the archetype's variables.
    pub(crate) values: Vec<Value>,
    /// The main layer, then the combat layer if there is one.
    pub(crate) layers: Vec<LayerState>,
    pub(crate) pathing: Pathing,
    /// Incremented whenever the NPC makes a different plan.
    pub(crate) plan_generation: u32,
    /// A client's request to replan is refused before this tick.
    pub(crate) replan_ready_at: Tick,
    /// See [`crate::Anchor::LastSeen`].
    pub(crate) last_seen: Option<Vec3>,
}

/// The state of the pathing layer, which the engine runs below the main and combat layers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pathing {
    /// The NPC is where it wants to be.
    #[default]
    None,
    /// Every sampled spot was vetoed. The NPC keeps to what the main layer allows, and samples again at each think.
    Searching,
    Pathing,
    /// The NPC abandoned a spot on the way there, and is moving to another.
    Repathing,
}

impl BrainState {
    /// `None` if the archetype is a plain state machine.
    pub(crate) fn new(archetype: &Archetype) -> Option<Box<BrainState>> {
        archetype.needs_brain_state.then(|| {
            Box::new(BrainState {
                values: archetype.variables.iter().map(|variable| variable.initial).collect(),
                layers: archetype.layers().map(LayerState::new).collect(),
                pathing: Pathing::None,
                plan_generation: 0,
                replan_ready_at: Tick(0),
                last_seen: None,
            })
        })
    }

    pub(crate) fn stance(&self, archetype: &Archetype) -> Stance {
        let layers = self.layers.iter().zip(archetype.layers());
        let states =
            layers.filter_map(|(layer, machine)| Some(machine.state(layer.machine_state?.state).stance));
        states.chain(self.tasks(archetype).map(|(task, _)| task.stance)).max().unwrap_or(Stance::Calm)
    }

    /// The animation of the first running task that has one, and when that task started.
    pub(crate) fn task_animation(&self, archetype: &Archetype) -> Option<(u16, Tick)> {
        self.tasks(archetype)
            .find_map(|(task, running_task)| Some((task.animation?, running_task.started_at)))
    }

    /// The running tasks, those of the combat layer first.
    pub(crate) fn tasks<'a>(
        &self,
        archetype: &'a Archetype,
    ) -> impl Iterator<Item = (&'a Task, &RunningTask)> {
        self.layers.iter().enumerate().rev().flat_map(|(index, layer)| {
            let machine = archetype.layer(index);
            layer.running.iter().map(|running_task| (machine.task(running_task.task), running_task))
        })
    }

    pub(crate) fn public_values(&self, archetype: &Archetype) -> [Option<Value>; Variable::MAX_PUBLIC] {
        let mut public = archetype.variables.iter().zip(&self.values).filter(|(variable, _)| variable.public);
        std::array::from_fn(|_| public.next().map(|(_, &value)| value))
    }
}
