//! The game's calls to the SDK. A call that the SDK refuses is logged, and the game goes on without it.

use serde_json::Value;
use throng_proto::game::command::Kind;
use throng_proto::game::{Damage, Life, Player};
pub use throng_server::EVERYONE;
use throng_server::{Error, Session};

#[derive(Default)]
pub struct Outbox {
    pub session: Session,
}

impl Outbox {
    /// The tick of the latest response.
    pub fn tick(&self) -> u64 {
        self.session.tick()
    }

    pub fn damage(&mut self, damage: Damage) {
        logged(self.session.damage(damage));
    }

    /// Returns the command's number, unless the command was dropped.
    pub fn command(&mut self, target: Option<Life>, kind: Kind) -> Option<u64> {
        logged(self.session.command(target, kind))
    }

    pub fn send(&mut self, player: u64, message: &Value) {
        logged(self.session.send_message(player, message.to_string().into_bytes()));
    }

    pub fn set_player(&mut self, player: Player) {
        logged(self.session.set_player(player));
    }
}

fn logged<T>(result: Result<T, Error>) -> Option<T> {
    result.inspect_err(|error| tracing::warn!("dropped an item: {error}")).ok()
}
