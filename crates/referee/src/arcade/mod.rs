//! The arcade: parties gather in a lobby, and each plays a round in an instance of its own.

mod lobby;
mod round;

use std::collections::BTreeMap;

use serde_json::Value;
use throng_proto::game::command::Kind;
use throng_proto::game::{Death, Outcome};

use self::lobby::Lobby;
use self::round::Round;
use crate::avatar::{Avatars, HOME};
use crate::outbox::Outbox;
use crate::rules::Rules;
use crate::spaces::Spaces;

#[derive(Default)]
pub struct Arcade {
    lobby: Lobby,
    /// The parties waiting for an instance, by the number of the command that creates the instance.
    parties: BTreeMap<u64, Vec<u64>>,
    /// The rounds in progress, by space.
    rounds: BTreeMap<u32, Round>,
    /// The result of each player's last round, which is resent in case a broken stream lost it.
    results: BTreeMap<u64, Value>,
}

impl Arcade {
    /// Starts a party's round in its new instance. If no instance was created, the party returns to the lobby.
    pub fn handle_instance(
        &mut self,
        rules: &Rules,
        outcome: &Outcome,
        spaces: &Spaces,
        avatars: &mut Avatars,
    ) {
        if let Some(party) = self.parties.remove(&outcome.command)
            && let Some(arcade) = &rules.arcade
            && let Some(field) = spaces.get(outcome.space).filter(|_| outcome.space != HOME)
        {
            self.results.retain(|player, _| !party.contains(player));
            self.rounds
                .insert(outcome.space, Round::begin(rules, arcade, outcome.space, field, &party, avatars));
        }
    }

    pub fn handle_kill(&mut self, death: &Death, points: u64) {
        self.rounds.entry(death.space).and_modify(|round| round.count_kill(death.killer, points));
    }

    pub fn step(&mut self, rules: &Rules, spaces: &Spaces, avatars: &mut Avatars, out: &mut Outbox) {
        let Some(home) = spaces.get(HOME) else { return };
        self.results.retain(|player, _| avatars.contains_key(player));
        for (&player, result) in self.results.iter().filter(|(player, _)| avatars[player].is_new) {
            out.send(player, result);
        }
        for (&space, round) in &mut self.rounds {
            round.step(avatars, rules.arcade.is_some() && spaces.get(space).is_some());
            round.send(avatars, out);
        }
        for (space, round) in self.rounds.extract_if(.., |_, round| round.is_over()) {
            self.results.extend(round.players().map(|player| (player, round.message())));
            if spaces.get(space).is_some() {
                out.command(None, Kind::DestroyInstance(space));
            }
        }
        for avatar in avatars.values_mut().filter(|avatar| avatar.space != HOME) {
            if avatar.spectator || !self.rounds.contains_key(&avatar.space) {
                avatar.go_home(rules, home);
            }
        }

        let Some(arcade) = &rules.arcade else { return };
        let is_leaving = |player| self.parties.values().any(|party| party.contains(&player));
        let present = Vec::from_iter(avatars.values().filter(|it| it.space == HOME && !is_leaving(it.id)));
        let games = self.rounds.len() + self.parties.len();
        if let Some(party) = self.lobby.step(rules, arcade, &present, games, out) {
            let command = out.command(None, Kind::CreateInstance(arcade.field.clone()));
            self.parties.extend(command.map(|number| (number, party)));
        }
    }
}
