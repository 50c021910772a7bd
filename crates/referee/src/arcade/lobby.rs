//! The arcade's lobby, which forms parties from the players who are ready.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::avatar::Avatar;
use crate::controls::Button;
use crate::outbox::Outbox;
use crate::rules::{ArcadeRules, MAX_PARTY, Rules};

const MAX_LISTED: usize = 32;

#[derive(Default)]
pub struct Lobby {
    /// For each ready player, the tick at which the player became ready.
    ready: BTreeMap<u64, u64>,
    last_sent: Value,
}

impl Lobby {
    /// Updates the lobby, and returns a party if its countdown has finished.
    pub fn step(
        &mut self,
        rules: &Rules,
        arcade: &ArcadeRules,
        present: &[&Avatar],
        games: usize,
        out: &mut Outbox,
    ) -> Option<Vec<u64>> {
        let waiting = Vec::from_iter(present.iter().filter(|avatar| !avatar.spectator));
        let ready = waiting.iter().filter(|avatar| avatar.controls.is_down(Button::Ready));
        self.ready = ready.map(|it| (it.id, self.ready.get(&it.id).copied().unwrap_or(out.tick()))).collect();
        let mut party = Vec::from_iter(self.ready.iter().map(|(&player, &since)| (since, player)));
        party.sort_unstable();
        party.truncate(MAX_PARTY);

        // Players who are not ready delay the start, but by at most `start_timeout_s`.
        let starts_at = party.get(arcade.min_players - 1).map(|&(enough_since, _)| {
            let is_complete = party.len() == waiting.len().min(MAX_PARTY);
            let countdown_end = party[party.len() - 1].0 + rules.ticks(arcade.countdown_s);
            let timeout_at = enough_since + rules.ticks(arcade.start_timeout_s);
            if is_complete { countdown_end.min(timeout_at) } else { timeout_at }
        });
        if starts_at.is_some_and(|tick| out.tick() >= tick) {
            self.ready.retain(|&player, &mut since| !party.contains(&(since, player)));
            return Some(party.into_iter().map(|(_, player)| player).collect());
        }

        let listed = waiting.iter().take(MAX_LISTED).map(|avatar| {
            json!({"id": avatar.id.to_string(), "name": avatar.name, "ready": self.ready.contains_key(&avatar.id)})
        });
        let message = json!({
            "type": "lobby",
            "players": Vec::from_iter(listed),
            "waiting": waiting.len(),
            "starts_in_s": starts_at.map(|tick| (tick - out.tick()).div_ceil(rules.ticks(1.0))),
            "games": games,
        });
        let has_changed = message != self.last_sent;
        present.iter().filter(|it| has_changed || it.is_new).for_each(|it| out.send(it.id, &message));
        self.last_sent = message;
        None
    }
}
