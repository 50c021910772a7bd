//! Handles the requests that game servers send.

use throng_proto::Conversion;
use throng_proto::bus::commands::routed_command::What;
use throng_proto::game::PlayRequest;
use throng_proto::game::error::Item;
use throng_spatial::PlayerId;
use throng_wire::MAX_GAME_MESSAGE_BYTES;
use tonic::Status;

use super::Gateway;
use crate::effects::{Context, Output, StreamId};
use crate::request_error::RequestError;

const MAX_BATCH_ITEMS: usize = 16_384;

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
            (Some(hello), false) => self.game_servers.open(
                context!(self, now_us),
                &mut self.merger,
                &mut self.client_directory,
                stream,
                hello,
            ),
            (None, true) => Ok(()),
            _ => Err(Status::invalid_argument("the first request must have a Hello, and no other may")),
        }
    }

    fn apply(&mut self, now_us: u64, stream: StreamId, mut request: PlayRequest) {
        Conversion::ToNative(self.world_info.catalog().engine).request(&mut request);
        let cx = context!(self, now_us);
        let server = self.game_servers.get(stream).expect("it was admitted");
        let source = server.source;
        let removed =
            request.removed_players.into_iter().filter(|&id| self.players.remove(PlayerId(id), Some(source)));
        self.peers.pending.removed_players.extend(removed);
        for mut player in request.players {
            player.hidden |= self.client_directory.is_spectator(PlayerId(player.id));
            match self.players.report(cx, &mut self.merger.scene, &player, Some(source)) {
                Ok(()) => {
                    server.watch(&mut self.merger, &player);
                    self.death_acks.record_reporter(cx, PlayerId(player.id), Some(source));
                    self.peers.pending.players.push(player);
                }
                Err(error) => server.add_error(error.for_item(Item::Player(player.id))),
            }
        }
        request
            .damage
            .iter()
            .for_each(|damage| self.death_acks.record_attacker(cx, PlayerId(damage.attacker), source));
        let damage = request.damage.into_iter().map(|damage| (damage.command, What::Damage(damage)));
        let commands = request.commands.into_iter().map(|command| (command.command, What::Command(command)));
        for (number, what) in damage.chain(commands) {
            if let Err(error) = self.commands.submit(cx, &self.merger, &self.players, source, what) {
                server.add_error(error.for_item(Item::Command(number)));
            }
        }
        for message in request.messages {
            if message.payload.len() > MAX_GAME_MESSAGE_BYTES {
                let cause = format!("a message may hold at most {MAX_GAME_MESSAGE_BYTES} bytes");
                server.add_error(RequestError::invalid(cause).for_item(Item::Player(message.player)));
            } else {
                self.clients.deliver(cx, &message);
                self.peers.pending.messages.push(message);
            }
        }
        request.acknowledged_deaths.into_iter().for_each(|id| self.death_acks.acknowledge(cx, source, id));
        self.death_acks.flush(cx, &self.merger.routing);
        self.event_acks.send(cx, &self.merger.routing, request.acknowledged_events);
        self.commands.flush(cx, &self.merger);
        self.peers.flush(cx);
    }
}
