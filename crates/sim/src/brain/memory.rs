use throng_spatial::Tick;

use crate::{Activity, Archetype, Layer, Stance, Task, Value, Variable};

/// What an NPC remembers if its brain is more than a plain state machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// One for each of its archetype's variables.
    pub(crate) values: Vec<Value>,
    /// Main, then combat if it has one.
    pub(crate) layers: Vec<Layer>,
    pub(crate) pathing: Pathing,
    /// Raised whenever it makes a different plan.
    pub(crate) plan_generation: u32,
    /// Until then a client's request to replan is refused.
    pub(crate) replan_ready_at: Tick,
}

/// The third layer, which belongs to the engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pathing {
    /// It is where it wants to be.
    #[default]
    None,
    /// Every spot that it sampled was vetoed. It keeps to what main allows, and samples again at each think.
    Searching,
    Pathing,
    /// It gave up a spot on the way there, and is making for another.
    Repathing,
}

impl Memory {
    /// `None` for an archetype that needs none.
    pub(crate) fn new(archetype: &Archetype) -> Option<Box<Memory>> {
        archetype.needs_memory.then(|| {
            Box::new(Memory {
                values: archetype.variables.iter().map(|variable| variable.initial).collect(),
                layers: archetype.layers().map(Layer::new).collect(),
                pathing: Pathing::None,
                plan_generation: 0,
                replan_ready_at: Tick(0),
            })
        })
    }

    pub(crate) fn stance(&self, archetype: &Archetype) -> Stance {
        let layers = self.layers.iter().zip(archetype.layers());
        let states = layers.filter_map(|(layer, machine)| Some(machine.state(layer.cursor?.state).stance));
        states.chain(self.tasks(archetype).map(|(task, _)| task.stance)).max().unwrap_or(Stance::Calm)
    }

    /// What clients are shown, and since when, if a task says.
    pub(crate) fn playing(&self, archetype: &Archetype) -> Option<(u16, Tick)> {
        self.tasks(archetype).find_map(|(task, activity)| Some((task.plays?, activity.started_at)))
    }

    /// The running tasks, combat's first.
    fn tasks<'a>(&'a self, archetype: &'a Archetype) -> impl Iterator<Item = (&'a Task, &'a Activity)> {
        self.layers.iter().enumerate().rev().flat_map(|(index, layer)| {
            let machine = archetype.layer(index);
            layer.running.iter().map(|activity| (machine.task(activity.task), activity))
        })
    }

    pub(crate) fn public_values(&self, archetype: &Archetype) -> [Option<Value>; Variable::MAX_PUBLIC] {
        let mut public = archetype.variables.iter().zip(&self.values).filter(|(variable, _)| variable.public);
        std::array::from_fn(|_| public.next().map(|(_, &value)| value))
    }
}
