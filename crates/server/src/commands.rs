//! Numbers commands, and repeats each on every new stream until it has an outcome.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use throng_proto::game::{self, Command, Damage, Outcome, PlayRequest, Refusal, outcome};

use crate::error::ensure;
use crate::outbox::{MAX_REQUEST_BYTES, Room};
use crate::{Error, Event};

/// As many as one gateway allows.
const MAX_UNANSWERED: usize = 65_536;
const MAX_UNANSWERED_BYTES: usize = 64 << 20;
/// Leaves room for a command's number and tick.
const MAX_COMMAND_BYTES: usize = MAX_REQUEST_BYTES - 32;
/// Each tick has 2^20 numbers of its own, so a restarted game server never reuses a number.
const TICK_SHIFT: u32 = 20;

pub enum Body {
    Damage(Damage),
    Command(Command),
}

struct Unanswered {
    body: Body,
    bytes: usize,
    /// The tick at which the command was first sent. A repeat must be unchanged.
    issued_tick: Option<u64>,
    is_repeated: bool,
}

#[derive(Default)]
pub struct Commands {
    last_number: u64,
    unanswered: BTreeMap<u64, Unanswered>,
    unanswered_bytes: usize,
    /// The unanswered commands that this stream has not been sent.
    unsent: BTreeSet<u64>,
}

impl Commands {
    pub fn numbered_after(last_number: u64) -> Commands {
        Commands { last_number, ..Commands::default() }
    }

    pub fn add(&mut self, tick: u64, body: Body) -> Result<u64, Error> {
        let bytes = match &body {
            Body::Damage(damage) => damage.encoded_len(),
            Body::Command(command) => command.encoded_len(),
        };
        ensure!(bytes <= MAX_COMMAND_BYTES, "a command of {bytes} bytes is over {MAX_COMMAND_BYTES}");
        if self.unanswered.len() == MAX_UNANSWERED || self.unanswered_bytes + bytes > MAX_UNANSWERED_BYTES {
            return Err(Error::Full("commands without an outcome"));
        }
        self.last_number = self.last_number.max(tick << TICK_SHIFT) + 1;
        self.unanswered_bytes += bytes;
        self.unanswered
            .insert(self.last_number, Unanswered { body, bytes, issued_tick: None, is_repeated: false });
        self.unsent.insert(self.last_number);
        Ok(self.last_number)
    }

    pub fn handle_new_stream(&mut self) {
        self.unsent = self.unanswered.keys().copied().collect();
    }

    /// Returns `None` for a command that already has an outcome.
    pub fn handle_outcome(&mut self, outcome: Outcome) -> Option<Event> {
        let Unanswered { body, bytes, .. } = self.unanswered.remove(&outcome.command)?;
        self.unanswered_bytes -= bytes;
        self.unsent.remove(&outcome.command);
        let command = match body {
            Body::Damage(_) => None,
            Body::Command(command) => Some(command),
        };
        Some(Event::Outcome { outcome, command })
    }

    /// Makes an outcome for a command that the gateway has answered with an error.
    pub fn handle_error(&mut self, command: u64, error: &game::Error) -> Option<Event> {
        // A repeated command may have taken effect when it was first sent, which a refusal would deny.
        if self.unanswered.get(&command)?.is_repeated {
            return self.handle_outcome(expired(command));
        }
        let refusal = Some(Refusal { message: error.message.clone(), ..Refusal::default() });
        self.handle_outcome(Outcome {
            command,
            result: outcome::Result::Refused.into(),
            refusal,
            ..Outcome::default()
        })
    }

    pub fn expire_all(&mut self) -> impl Iterator<Item = Event> {
        let numbers = Vec::from_iter(self.unanswered.keys().copied());
        numbers.into_iter().filter_map(|command| self.handle_outcome(expired(command)))
    }

    pub fn fill(&mut self, tick: u64, request: &mut PlayRequest, room: &mut Room) {
        while let Some(&number) = self.unsent.first() {
            let unanswered = self.unanswered.get_mut(&number).expect("an unsent command is unanswered");
            let stamp = (number, unanswered.issued_tick.unwrap_or(tick));
            match &mut unanswered.body {
                Body::Damage(damage) => {
                    (damage.command, damage.issued_tick) = stamp;
                    if !room.take(damage) {
                        return;
                    }
                    request.damage.push(*damage);
                }
                Body::Command(command) => {
                    (command.command, command.issued_tick) = stamp;
                    if !room.take(command) {
                        return;
                    }
                    request.commands.push(command.clone());
                }
            }
            unanswered.is_repeated = unanswered.issued_tick.replace(stamp.1).is_some();
            self.unsent.pop_first();
        }
    }
}

fn expired(command: u64) -> Outcome {
    Outcome { command, result: outcome::Result::Expired.into(), ..Outcome::default() }
}
