//! The next request, and the commands that may have to be sent again.

use std::collections::BTreeMap;

use serde_json::Value;
use throng_proto::game::command::Kind;
use throng_proto::game::{ClientMessage, Command, Damage, Life, PlayRequest};

/// The `player` of a message for every client.
pub const EVERYONE: u64 = 0;
/// The gateway ends a stream whose request has more items.
const MAX_REQUEST_ITEMS: usize = 16_384;
/// Messages to clients may fill this much of a request, which may be 4 MiB in all.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Outbox {
    pub request: PlayRequest,
    /// The tick of the latest response.
    pub tick: u64,
    last_command: u64,
    /// Both maps stay small: an open stream answers each command within 11 s, and no command is made without a
    /// stream.
    unanswered_damage: BTreeMap<u64, Damage>,
    unanswered_commands: BTreeMap<u64, Command>,
}

impl Outbox {
    /// Gives `damage` its number and tick, and queues it.
    pub fn damage(&mut self, damage: Damage) {
        let damage = Damage { command: self.next_number(), issued_tick: self.tick, ..damage };
        self.unanswered_damage.insert(damage.command, damage);
        self.request.damage.push(damage);
    }

    /// Queues a command, and returns its number.
    pub fn command(&mut self, target: Option<Life>, kind: Kind) -> u64 {
        let number = self.next_number();
        let command = Command { command: number, target, issued_tick: self.tick, kind: Some(kind) };
        self.unanswered_commands.insert(number, command.clone());
        self.request.commands.push(command);
        number
    }

    pub fn send(&mut self, player: u64, message: &Value) {
        self.request.messages.push(ClientMessage { player, payload: message.to_string().into_bytes() });
    }

    /// The next request. Whatever does not fit waits, in order, for the request after it.
    pub fn take_request(&mut self) -> PlayRequest {
        let (all, room) = (&mut self.request, &mut { MAX_REQUEST_ITEMS });
        let mut request = PlayRequest {
            removed_players: take_first(&mut all.removed_players, room),
            players: take_first(&mut all.players, room),
            damage: take_first(&mut all.damage, room),
            commands: take_first(&mut all.commands, room),
            acknowledged_deaths: take_first(&mut all.acknowledged_deaths, room),
            acknowledged_events: take_first(&mut all.acknowledged_events, room),
            hello: None,
            messages: Vec::new(),
        };
        let mut bytes = 0;
        let fitting = all.messages.iter().take(*room).take_while(|message| {
            bytes += message.payload.len();
            bytes <= MAX_MESSAGE_BYTES
        });
        *room = fitting.count();
        request.messages = take_first(&mut all.messages, room);
        request
    }

    /// Marks a command as answered, and returns the command. Returns `None` for damage, or for a command that was
    /// already answered.
    pub fn handle_outcome(&mut self, number: u64) -> Option<Command> {
        self.unanswered_damage.remove(&number);
        self.unanswered_commands.remove(&number)
    }

    /// Resends the unanswered commands on a new stream. The commands are unchanged, so Throng recognises any that
    /// already arrived and does not execute them twice.
    pub fn repeat_unanswered(&mut self) {
        self.request.damage = self.unanswered_damage.values().copied().collect();
        self.request.commands = self.unanswered_commands.values().cloned().collect();
    }

    /// The next command number. Numbers follow the tick, so a restarted referee never reuses a number.
    fn next_number(&mut self) -> u64 {
        self.last_command = self.last_command.max(self.tick << 20) + 1;
        self.last_command
    }
}

/// Takes as many of the first `items` as there is `room` for, and lowers `room` by that many.
fn take_first<T>(items: &mut Vec<T>, room: &mut usize) -> Vec<T> {
    let rest = items.split_off(items.len().min(*room));
    *room -= items.len();
    std::mem::replace(items, rest)
}
