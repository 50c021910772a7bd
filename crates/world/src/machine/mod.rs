//! State machines. Each is checked once, as a [`Blueprint`], then built for every archetype that uses it.

mod blueprint;
mod condition;
mod settings;
mod states;
mod vocabulary;

use crate::limits;
use crate::syntax::{Names, Value};
use blueprint::Blueprint;
use states::ActionNames;

/// The machine of an archetype that names none.
const STOCK: &str = "stock";

pub struct Machines {
    blueprints: Names<Blueprint>,
    action_names: ActionNames,
}

impl Machines {
    pub fn read(built_in: Option<Value>, written: Option<Value>) -> Machines {
        let (mut blueprints, mut action_names) = (Names::new("machine"), ActionNames::default());
        for map in [built_in, written] {
            blueprints.read(map, limits::MACHINES, |_, value| Blueprint::read(value, &mut action_names));
        }
        Machines { blueprints, action_names }
    }

    pub fn find(&self, name: Option<Value>) -> Option<&Blueprint> {
        let index = match name {
            Some(name) => self.blueprints.find(name),
            None => self.blueprints.index_of(STOCK),
        };
        self.blueprints.get(index?)
    }

    pub fn into_action_names(self) -> Vec<String> {
        self.action_names.into_list()
    }
}
