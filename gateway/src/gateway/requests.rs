//! What game servers send.

use throng_proto::bus::commands::order::What;
use throng_proto::game::PlayRequest;
use throng_proto::game::error::{Code, Item};
use throng_spatial::PlayerId;
use throng_wire::MAX_GAME_MESSAGE_BYTES;
use tonic::Status;

use super::Gateway;
use crate::effects::{Context, Output, StreamId};
use crate::events;
use crate::fault::Fault;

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

    /// Checks what would end the stream, and opens it on a `Hello`.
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
        match (&request.hello, self.games.get(stream).is_some()) {
            (Some(hello), false) => {
                self.games.open(context!(self, now_us), &mut self.merge, &mut self.roster, stream, hello)
            }
            (None, true) => Ok(()),
            _ => Err(Status::invalid_argument("the first request must have a Hello, and no other may")),
        }
    }

    fn apply(&mut self, now_us: u64, stream: StreamId, request: PlayRequest) {
        let cx = context!(self, now_us);
        let game = self.games.get(stream).expect("it was admitted");
        let source = game.source;
        let removed =
            request.removed_players.into_iter().filter(|&id| self.players.remove(PlayerId(id), Some(source)));
        self.peers.news.removed_players.extend(removed);
        for mut player in request.players {
            player.hidden |= self.roster.is_spectator(PlayerId(player.id));
            match self.players.report(cx, &mut self.merge.scene, &player, Some(source)) {
                Ok(()) => {
                    game.watch(&mut self.merge, &player);
                    self.deaths.hear_report(cx, PlayerId(player.id), Some(source));
                    self.peers.news.players.push(player);
                }
                Err(fault) => game.add_error(fault.of(Item::Player(player.id))),
            }
        }
        request
            .damage
            .iter()
            .for_each(|damage| self.deaths.hear_attacker(cx, PlayerId(damage.attacker), source));
        let damage = request.damage.into_iter().map(|damage| (damage.command, What::Damage(damage)));
        let commands = request.commands.into_iter().map(|command| (command.command, What::Command(command)));
        for (number, what) in damage.chain(commands) {
            if let Err(fault) = self.commands.submit(cx, &self.merge, &self.players, source, what) {
                game.add_error(fault.of(Item::Command(number)));
            }
        }
        for message in request.messages {
            if message.payload.len() > MAX_GAME_MESSAGE_BYTES {
                let cause = format!("a message may hold at most {MAX_GAME_MESSAGE_BYTES} bytes");
                game.add_error(Fault::new(Code::Invalid, cause).of(Item::Player(message.player)));
            } else {
                self.clients.deliver(cx, &message);
                self.peers.news.messages.push(message);
            }
        }
        request.acknowledged_deaths.into_iter().for_each(|id| self.deaths.acknowledge(cx, source, id));
        self.deaths.flush(cx, &self.merge.atlas);
        events::acknowledge(cx, &self.merge.atlas, request.acknowledged_events);
        self.commands.flush(cx, &self.merge);
        self.peers.flush(cx);
    }
}
