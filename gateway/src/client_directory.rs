//! The directory of the clients that the gateway hears of, its own and other gateways'. It produces the join, leave and
//! input events for game servers.

use std::collections::BTreeMap;

use throng_proto::bus::shared::Client;
use throng_proto::game::{ClientEvent, Joined, Left, client_event::Event};
use throng_spatial::{PlayerId, Tick};

use crate::effects::Context;
use crate::players::MAX_PLAYERS;

/// A client on another gateway counts as having left after this long without a record: three missed renewals.
const LEASE_S: f32 = 7.0;

#[derive(Default)]
pub struct ClientDirectory {
    members: BTreeMap<PlayerId, (Client, Tick)>,
    events: Vec<ClientEvent>,
}

impl ClientDirectory {
    pub fn is_spectator(&self, player: PlayerId) -> bool {
        self.record(player).is_some_and(is_spectator)
    }

    pub fn record(&self, player: PlayerId) -> Option<&Client> {
        self.members.get(&player).map(|(client, _)| client)
    }

    pub fn members(&self) -> impl Iterator<Item = (PlayerId, &Joined)> {
        self.members.iter().filter_map(|(&player, (client, _))| Some((player, client.joined.as_ref()?)))
    }

    /// Applies a client's record. A duplicate or outdated record produces no event.
    pub fn apply(&mut self, cx: &Context, client: &Client) {
        let (player, version) =
            (PlayerId(client.player), |client: &Client| (client.login_us, client.revision));
        let known = self.members.get(&player).map(|(known, _)| known);
        if known.map_or(client.left || self.members.len() >= MAX_PLAYERS, |known| {
            version(client) < version(known)
        }) {
            return;
        }
        let same_login = known.filter(|known| known.login_us == client.login_us);
        let mut emit = |event| self.events.push(ClientEvent { player: client.player, event: Some(event) });
        if client.left {
            emit(Event::Left(Left {}));
            self.members.remove(&player);
            return;
        }
        if same_login.is_none() {
            emit(Event::Joined(client.joined.clone().unwrap_or_default()));
        }
        if let Some(input) =
            client.input.as_ref().filter(|_| same_login.is_none_or(|known| known.input != client.input))
        {
            emit(Event::Input(input.clone()));
        }
        self.members.insert(player, (client.clone(), cx.after(LEASE_S)));
    }

    pub fn expire(&mut self, now: Tick) {
        for (player, _) in self.members.extract_if(.., |_, (_, expires_at)| now >= *expires_at) {
            self.events.push(ClientEvent { player: player.0, event: Some(Event::Left(Left {})) });
        }
    }

    pub fn take_events(&mut self) -> Vec<ClientEvent> {
        std::mem::take(&mut self.events)
    }

    /// The events that bring a newly connected game server up to date.
    pub fn initial_events(&self) -> impl Iterator<Item = ClientEvent> {
        self.members.values().flat_map(|(client, _)| {
            let events = [client.joined.clone().map(Event::Joined), client.input.clone().map(Event::Input)];
            events
                .into_iter()
                .flatten()
                .map(|event| ClientEvent { player: client.player, event: Some(event) })
        })
    }
}

pub fn is_spectator(client: &Client) -> bool {
    client.joined.as_ref().is_some_and(|joined| joined.spectator)
}
