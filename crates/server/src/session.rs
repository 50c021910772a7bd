//! A game server's logic, with no I/O.

use std::collections::VecDeque;

use throng_proto::game::command::Kind;
use throng_proto::game::error::Item;
use throng_proto::game::{
    self, ClientMessage, Command, Damage, Input, Life, PlayRequest, PlayResponse, Player, Welcome,
};

use crate::clients::Clients;
use crate::commands::{Body, Commands};
use crate::deliveries::{Deliveries, Delivery};
use crate::nearby::{Clock, NearbyTables};
use crate::outbox::{Outbox, Room};
use crate::players::Players;
use crate::{Error, Event, Key, NearbyNpc};

/// The `player` of a message for every client.
pub const EVERYONE: u64 = 0;

/// A game server's side of the game API, with no socket, clock or thread. Its only time is the tick of each response.
///
/// A [`GameServer`](crate::GameServer) has every method of its `Session`, and makes the calls below itself. To drive a
/// `Session` over another transport:
///
/// 1. Open a stream, and send a `Hello`.
/// 2. Give each response to [`handle_response`](Self::handle_response), and then drain [`next_event`](Self::next_event).
/// 3. Send whatever [`next_request`](Self::next_request) returns.
/// 4. When the stream breaks, call [`handle_disconnect`](Self::handle_disconnect), and start again.
///
/// Players, commands, messages and acknowledgements may be given at any time. They wait for a stream.
#[derive(Default)]
pub struct Session {
    welcome: Option<Welcome>,
    /// The tick of the open stream's first response. `None` without a stream.
    connected_at: Option<u64>,
    clock: Clock,
    pruned_at: u64,
    clients: Clients,
    commands: Commands,
    deliveries: Deliveries,
    nearby: NearbyTables,
    outbox: Outbox,
    players: Players,
    events: VecDeque<Event>,
}

/// What a game calls.
impl Session {
    /// Whether a stream is open.
    pub fn is_connected(&self) -> bool {
        self.connected_at.is_some()
    }

    /// World time, as of the latest event. It stands still while no stream is open.
    pub fn tick(&self) -> u64 {
        self.clock.tick
    }

    /// The latest description of the world. `None` until the first [`Event::Connected`].
    pub fn welcome(&self) -> Option<&Welcome> {
        self.welcome.as_ref()
    }

    /// Adds a player, or replaces its whole state. An unchanged player costs no traffic beyond a report each second,
    /// which renews its lease. Throng drops a player after 5 s without a report, so keep polling.
    pub fn set_player(&mut self, player: Player) -> Result<(), Error> {
        self.players.set(player)
    }

    /// Takes a player out of the world.
    pub fn remove_player(&mut self, player: u64) {
        self.players.remove(player);
    }

    /// Stops reporting a player, but leaves it in the world for 5 s, so that another game server can take it over.
    pub fn release_player(&mut self, player: u64) {
        self.players.release(player);
    }

    /// A player, as last set.
    pub fn player(&self, player: u64) -> Option<&Player> {
        self.players.get(player)
    }

    /// Every player that is set, in order of id.
    pub fn players(&self) -> impl Iterator<Item = &Player> {
        self.players.iter()
    }

    /// A connected client's latest input, which is all zero until the client sends any. Trust none of it.
    pub fn input(&self, player: u64) -> Option<&Input> {
        self.clients.input(player)
    }

    /// Damages an NPC, once. Leave `command` and `issued_tick` out. Returns the number that the [`Event::Outcome`] will have.
    pub fn damage(&mut self, damage: Damage) -> Result<u64, Error> {
        self.commands.add(self.clock.tick, Body::Damage(damage))
    }

    /// Gives any other command, which takes effect once. Returns the number that the [`Event::Outcome`] will have.
    pub fn command(&mut self, target: Option<Life>, kind: Kind) -> Result<u64, Error> {
        self.commands
            .add(self.clock.tick, Body::Command(Command { target, kind: Some(kind), ..Command::default() }))
    }

    /// Sends up to 64 KiB to a player's client, or to [`EVERYONE`]. A message is lost if the stream breaks under it.
    pub fn send_message(&mut self, player: u64, payload: Vec<u8>) -> Result<(), Error> {
        self.outbox.send(ClientMessage { player, payload })
    }

    /// Says that the game has stored the effect of a death or an event, so that Throng may forget it. Call this after
    /// the write is durable, however long that takes. The death or the event is not delivered again meanwhile.
    pub fn acknowledge(&mut self, key: Key) {
        *self.deliveries.state(key) = Delivery::Stored;
        self.outbox.acknowledge(key);
    }

    /// Says that the game could not store an effect. The death, the event or the request is delivered again at Throng's
    /// next repeat, in about a second. A key that is already acknowledged stays so.
    pub fn redeliver(&mut self, key: Key) {
        let state = self.deliveries.state(key);
        if *state == Delivery::Delivered {
            *state = Delivery::Due;
        }
    }

    /// The living NPCs near a player that is set, in order of id. The set may reach a little beyond `nearby_m`.
    pub fn nearby(&self, player: u64) -> impl Iterator<Item = NearbyNpc<'_>> {
        self.nearby_ago(player, 0.0)
    }

    /// As [`nearby`](Self::nearby), but where the player's client drew each NPC. Test a player's hits against these.
    pub fn nearby_as_seen(&self, player: u64) -> impl Iterator<Item = NearbyNpc<'_>> {
        self.nearby_ago(player, self.input(player).map_or(0.0, |input| input.view_delay_s))
    }

    /// As [`nearby`](Self::nearby), but where each NPC was up to a second ago. An NPC that has died since is left out.
    pub fn nearby_ago(&self, player: u64, seconds: f32) -> impl Iterator<Item = NearbyNpc<'_>> {
        self.player(player).into_iter().flat_map(move |player| self.nearby.query(self.clock, player, seconds))
    }
}

/// What a transport calls.
impl Session {
    /// A session whose command numbers are all above `number`. Before the first response there is no tick to number
    /// from, so a game that gives commands that early needs a `number` that rises between its runs.
    pub fn numbered_after(number: u64) -> Session {
        Session { commands: Commands::numbered_after(number), ..Session::default() }
    }

    /// Takes the next response. A stream's first response has a welcome, and any before it are ignored.
    pub fn handle_response(&mut self, mut response: PlayResponse) {
        if let Some(welcome) = response.welcome.take() {
            self.handle_welcome(response.tick, welcome);
        }
        let Some(cluster_id) = self.cluster_id() else { return };
        let is_new_tick = std::mem::replace(&mut self.clock.tick, response.tick) != response.tick;

        self.events.extend(response.instances.into_iter().map(Event::Instance));
        self.events.extend(response.doors.into_iter().map(Event::Door));
        if !response.obstacles.is_empty() || response.obstacles_listed {
            self.events.push_back(Event::Obstacles {
                changes: response.obstacles,
                are_listed: response.obstacles_listed,
            });
        }
        self.events.extend(response.clients.into_iter().filter_map(|event| self.clients.handle(event)));
        if self.has_listed_clients() {
            self.events.extend(self.clients.remove_unlisted());
        }
        self.events.extend(response.outcomes.into_iter().filter_map(|it| self.commands.handle_outcome(it)));
        response.errors.into_iter().for_each(|error| self.handle_error(error));
        response.nearby.iter().for_each(|nearby| self.nearby.handle(response.tick, nearby));
        self.events.extend(response.nearby.into_iter().map(Event::Nearby));
        self.events.extend(response.views.into_iter().map(Event::View));
        self.events.extend(response.attacks.into_iter().map(Event::Attack));
        self.events.extend(response.npc_hits.into_iter().map(Event::NpcHit));
        for death in response.deaths {
            let Some(Life { npc, life }) = death.id else { continue };
            self.deliver_once(Event::Death { key: Key::Death { cluster_id, npc, life }, death });
        }
        for event in response.events {
            let key = (event.id != 0).then_some(Key::Event { cluster_id, id: event.id });
            self.deliver_once(Event::Npc { key, event });
        }
        for request in response.requests {
            self.deliver_once(Event::ActionRequest {
                key: request_key(cluster_id, request.npc, request.request),
                request,
            });
        }
        for cancelled in response.cancellations {
            // A late repeat of the request may follow its cancellation.
            *self.deliveries.state(request_key(cluster_id, cancelled.npc, cancelled.request)) =
                Delivery::Stored;
            self.events.push_back(Event::ActionCancelled(cancelled));
        }
        if is_new_tick {
            self.handle_tick();
        }
    }

    /// Notes that the stream has broken.
    pub fn handle_disconnect(&mut self) {
        self.connected_at = None;
        self.nearby = NearbyTables::default();
    }

    /// The next event from the responses so far.
    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// The next request to send, if there is anything to say. Whatever does not fit waits for the next call.
    pub fn next_request(&mut self) -> Option<PlayRequest> {
        let cluster_id = self.cluster_id()?;
        let (mut request, room) = (PlayRequest::default(), &mut Room::new());
        // A player whose client left while no stream was open is not reported before the game has been told.
        if self.has_listed_clients() {
            self.players.fill(self.clock.tick, &mut request, room);
        }
        self.commands.fill(self.clock.tick, &mut request, room);
        self.outbox.fill(cluster_id, &mut request, room);
        (request != PlayRequest::default()).then_some(request)
    }

    /// The cluster of the open stream.
    fn cluster_id(&self) -> Option<u64> {
        self.connected_at.and(self.welcome.as_ref()).map(|welcome| welcome.cluster_id)
    }

    /// A stream lists the clients in its first tick, which may take several responses.
    fn has_listed_clients(&self) -> bool {
        self.connected_at.is_some_and(|first_tick| self.clock.tick > first_tick)
    }

    fn handle_welcome(&mut self, tick: u64, welcome: Welcome) {
        let cluster_id = welcome.cluster_id;
        (self.clock.tick_hz, self.clock.engine) = (welcome.tick_hz.max(1), welcome.engine().into());
        let earlier = self.welcome.replace(welcome).map(|earlier| earlier.cluster_id);
        let is_new_cluster = earlier != Some(cluster_id);
        if self.is_connected() && !is_new_cluster {
            return self.events.push_back(Event::WorldChanged);
        }
        (self.connected_at, self.pruned_at) = (Some(tick), tick);
        self.events.push_back(Event::Connected { is_new_cluster });
        if is_new_cluster && earlier.is_some() {
            // The commands name NPCs and ticks that mean something else in this cluster.
            self.events.extend(self.commands.expire_all());
        }
        self.clients.handle_new_stream();
        self.commands.handle_new_stream();
        self.players.handle_new_stream();
    }

    fn handle_error(&mut self, error: game::Error) {
        let outcome = match error.item {
            Some(Item::Command(command)) => self.commands.handle_error(command, &error),
            _ => None,
        };
        self.events.push_back(Event::Error(error));
        self.events.extend(outcome);
    }

    fn deliver_once(&mut self, event: Event) {
        let Some(key) = event.key() else { return self.events.push_back(event) };
        match self.deliveries.state(key) {
            state @ Delivery::Due => {
                *state = Delivery::Delivered;
                self.events.push_back(event);
            }
            Delivery::Delivered => {}
            // The acknowledgement was lost, or another gateway needs one too.
            Delivery::Stored => self.outbox.acknowledge(key),
        }
    }

    fn handle_tick(&mut self) {
        let Some(a_second_ago) = self.clock.tick.checked_sub(self.clock.tick_hz.into()) else { return };
        self.players.renew_reported_by(a_second_ago);
        if self.pruned_at <= a_second_ago {
            self.pruned_at = self.clock.tick;
            self.nearby.prune(self.clock);
        }
    }
}

fn request_key(cluster_id: u64, npc: Option<Life>, request: u64) -> Key {
    let Life { npc, life } = npc.unwrap_or_default();
    Key::Request { cluster_id, npc, life, request }
}
