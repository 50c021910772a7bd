//! The connected clients, and their latest input.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::game::{ClientEvent, Input, Joined, client_event};

use crate::Event;

#[derive(Default)]
pub struct Clients {
    inputs: BTreeMap<u64, Input>,
    /// The clients of an earlier stream that this stream has not listed.
    unlisted: BTreeSet<u64>,
}

impl Clients {
    pub fn input(&self, player: u64) -> Option<&Input> {
        self.inputs.get(&player)
    }

    pub fn handle_new_stream(&mut self) {
        self.unlisted = self.inputs.keys().copied().collect();
    }

    pub fn handle(&mut self, ClientEvent { player, event }: ClientEvent) -> Option<Event> {
        match event? {
            client_event::Event::Joined(Joined { name, spectator }) => {
                self.unlisted.remove(&player);
                let is_repeat = self.inputs.insert(player, Input::default()).is_some();
                Some(Event::Joined { player, name, spectator, is_repeat })
            }
            client_event::Event::Input(input) => {
                self.inputs.get_mut(&player)?.clone_from(&input);
                Some(Event::Input { player, input })
            }
            client_event::Event::Left(_) => self.remove(player),
        }
    }

    /// Removes the clients that left while no stream was open. Call it once the stream has listed every client.
    pub fn remove_unlisted(&mut self) -> impl Iterator<Item = Event> {
        std::mem::take(&mut self.unlisted).into_iter().filter_map(|player| self.remove(player))
    }

    fn remove(&mut self, player: u64) -> Option<Event> {
        self.inputs.remove(&player).map(|_| Event::Left { player })
    }
}
