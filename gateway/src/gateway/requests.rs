//! Handles the requests that game servers send.

use throng_proto::Conversion;
use throng_proto::bus::commands::routed_command::What;
use throng_proto::game::error::Item;
use throng_proto::game::{Hello, PlayRequest};
use throng_spatial::PlayerId;
use throng_wire::MAX_GAME_MESSAGE_BYTES;
use tonic::Status;

use super::Gateway;
use super::sharing::subscribers_of_player;
use crate::effects::{Context, Output, StreamId};
use crate::players::Reporter;
use crate::request_error::RequestError;

const MAX_BATCH_ITEMS: usize = 16_384;
/// Time for the other gateways to answer a subscription.
const SUBSCRIPTION_ANSWER_S: f32 = 0.2;

impl Gateway {
    pub fn handle_game_request(&mut self, now_us: u64, stream: StreamId, request: PlayRequest) {
        match self.admit(now_us, stream, &request) {
            Ok(()) => self.apply(now_us, stream, request),
            Err(status) => {
                self.handle_game_closed(now_us, stream);
                self.effects.outputs.push(Output::CloseGame(stream, status));
            }
        }
    }

    /// Checks for the errors that end a stream, and registers the game server on a `Hello`.
    fn admit(&mut self, now_us: u64, stream: StreamId, request: &PlayRequest) -> Result<(), Status> {
        let items = request.players.len()
            + request.removed_players.len()
            + request.damage.len()
            + request.commands.len()
            + request.messages.len()
            + request.acknowledged_deaths.len()
            + request.acknowledged_events.len();
        if items > MAX_BATCH_ITEMS {
            return Err(Status::invalid_argument(format!(
                "a request may hold at most {MAX_BATCH_ITEMS} items"
            )));
        }
        match (&request.hello, self.game_servers.get(stream).is_some()) {
            (Some(hello), false) => self.open_stream(now_us, stream, hello),
            (None, true) => Ok(()),
            _ => Err(Status::invalid_argument("the first request must have a Hello, and no other may")),
        }
    }

    fn open_stream(&mut self, now_us: u64, stream: StreamId, hello: &Hello) -> Result<(), Status> {
        let cx = context!(self, now_us);
        self.game_servers.open(cx, &mut self.merger, &mut self.client_directory, stream, hello)?;
        if !hello.local {
            // The stream's first response must list every client, so it waits for the other gateways' clients.
            if !self.subscriptions.has_everything(cx.now) && !self.peers.is_empty() {
                self.game_servers.hold_responses(cx.after(SUBSCRIPTION_ANSWER_S));
            }
            self.subscriptions.want_everything(cx);
            self.subscriptions.flush(cx, &mut self.merger.routing);
        }
        Ok(())
    }

    fn apply(&mut self, now_us: u64, stream: StreamId, mut request: PlayRequest) {
        Conversion::ToNative(self.world_info.catalog().engine).request(&mut request);
        let cx = context!(self, now_us);
        let server = self.game_servers.get(stream).expect("it was admitted");
        let source = server.source;
        let reporter = Reporter { gateway: cx.gateway, source: Some(source) };
        for id in request.removed_players.into_iter().map(PlayerId) {
            if let Some(place) = self.players.remove(id, reporter) {
                let gateways = subscribers_of_player(&self.peers, &self.merger.routing, id, [place]);
                self.peers.send(&gateways, &id.0, |shared| &mut shared.removed_players);
            }
        }
        for mut report in request.players {
            let id = PlayerId(report.id);
            report.hidden |= self.client_directory.is_spectator(id);
            let applied = match self.players.report(cx, &mut self.merger.scene, &report, reporter) {
                Ok(applied) => applied,
                Err(error) => {
                    server.add_error(error.for_item(Item::Player(id.0)));
                    continue;
                }
            };
            server.watch(&mut self.merger, &report);
            self.death_acks.record_reporter(cx, id, Some(source));
            if !self.peers.is_empty() {
                let gateways = subscribers_of_player(&self.peers, &self.merger.routing, id, applied.places);
                self.peers.send(&gateways, &report, |shared| &mut shared.players);
                if applied.is_introduction {
                    let mut others = self.peers.all();
                    others.retain(|gateway| !gateways.contains(gateway));
                    self.peers.send(&others, &report, |shared| &mut shared.introduced_players);
                }
            }
        }
        // Only a gateway that hears of every player can tell that no game server reports an attacker.
        for damage in request.damage.iter().filter(|_| self.subscriptions.has_everything(cx.now)) {
            self.death_acks.record_attacker(cx, PlayerId(damage.attacker), source);
        }
        let damage = request.damage.into_iter().map(|damage| (damage.command, What::Damage(damage)));
        let commands = request.commands.into_iter().map(|command| (command.command, What::Command(command)));
        for (number, what) in damage.chain(commands) {
            if let Err(error) = self.commands.submit(cx, &self.merger, &self.players, source, what) {
                server.add_error(error.for_item(Item::Command(number)));
            }
        }
        for message in
            request.messages.extract_if(.., |message| message.payload.len() > MAX_GAME_MESSAGE_BYTES)
        {
            let cause = format!("a message may hold at most {MAX_GAME_MESSAGE_BYTES} bytes");
            server.add_error(RequestError::invalid(cause).for_item(Item::Player(message.player)));
        }
        request.messages.iter().for_each(|message| self.deliver_message(now_us, message));
        let cx = context!(self, now_us);
        request.acknowledged_deaths.into_iter().for_each(|id| self.death_acks.acknowledge(cx, source, id));
        self.death_acks.flush(cx, &self.merger.routing);
        self.event_acks.send(cx, &self.merger.routing, request.acknowledged_events);
        self.commands.flush(cx, &self.merger);
        self.peers.flush(cx);
    }
}
