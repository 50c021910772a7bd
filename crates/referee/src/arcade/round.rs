//! One round of the arcade: its players, their scores and lives, and its result.

use glam::Vec2;
use serde::Serialize;
use serde_json::{Value, json};

use crate::avatar::Avatars;
use crate::outbox::Outbox;
use crate::rules::{ArcadeRules, Rules};
use crate::space_terrain::SpaceTerrain;

/// One party's game. Throng spawns the enemies and moves the bullets, so the referee only keeps count.
pub struct Round {
    space: u32,
    enemies: u32,
    state: State,
    last_sent: Option<State>,
}

#[derive(Clone, PartialEq)]
struct State {
    players: Vec<RoundPlayer>,
    destroyed: u32,
    over: Option<RoundOutcome>,
}

#[derive(Clone, PartialEq)]
struct RoundPlayer {
    player: u64,
    name: String,
    score: u64,
    lives: u32,
    left: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum RoundOutcome {
    Won,
    Lost,
    /// The round's players have all left, or its instance has ended.
    Abandoned,
}

impl Round {
    /// Starts a round, and lines up the party's members who are still connected.
    pub fn begin(
        rules: &Rules,
        arcade: &ArcadeRules,
        space: u32,
        field: &SpaceTerrain,
        party: &[u64],
        avatars: &mut Avatars,
    ) -> Round {
        let mut players = Vec::new();
        for &player in party {
            let Some(avatar) = avatars.get_mut(&player) else { continue };
            (avatar.seat, avatar.lives) = (players.len() as u32, Some(arcade.lives));
            let fraction = Vec2::new(0.5, (avatar.seat as f32 + 0.5) / party.len() as f32);
            avatar.begin_life(rules, space, field.start(fraction, rules.player_radius_m()));
            players.push(RoundPlayer {
                player,
                name: avatar.name.clone(),
                score: 0,
                lives: arcade.lives,
                left: false,
            });
        }
        Round {
            space,
            enemies: arcade.enemies,
            state: State { players, destroyed: 0, over: None },
            last_sent: None,
        }
    }

    /// Counts a destroyed enemy. An enemy that flies into a player has no killer, so it counts but scores nothing.
    pub fn count_kill(&mut self, killer: u64, points: u64) {
        if self.state.destroyed < self.enemies {
            self.state.destroyed += 1;
            let member = self.state.players.iter_mut().find(|member| member.player == killer);
            member.into_iter().for_each(|member| member.score += points);
        }
    }

    pub fn step(&mut self, avatars: &Avatars, can_continue: bool) {
        let State { players, destroyed, over } = &mut self.state;
        for member in players.iter_mut() {
            match avatars.get(&member.player).filter(|avatar| avatar.space == self.space) {
                Some(avatar) => member.lives = avatar.lives.unwrap_or(0),
                None => member.left = true,
            }
        }
        *over = if !can_continue || players.iter().all(|member| member.left) {
            Some(RoundOutcome::Abandoned)
        } else if players.iter().all(|member| member.left || member.lives == 0) {
            Some(RoundOutcome::Lost)
        } else {
            (*destroyed == self.enemies).then_some(RoundOutcome::Won)
        };
    }

    pub fn is_over(&self) -> bool {
        self.state.over.is_some()
    }

    pub fn players(&self) -> impl Iterator<Item = u64> {
        self.state.players.iter().filter(|member| !member.left).map(|member| member.player)
    }

    /// Sends the round's state to its players. Spectators are sent every round, because the referee does not know
    /// whom they follow.
    pub fn send(&mut self, avatars: &Avatars, out: &mut Outbox) {
        let has_changed = self.last_sent.as_ref() != Some(&self.state);
        for avatar in avatars.values().filter(|avatar| avatar.space == self.space || avatar.spectator) {
            if has_changed || avatar.is_new {
                out.send(avatar.id, &self.message());
            }
        }
        if has_changed {
            self.last_sent = Some(self.state.clone());
        }
    }

    pub fn message(&self) -> Value {
        let State { players, destroyed, over } = &self.state;
        let entries = players.iter().enumerate().map(|(seat, RoundPlayer { player, name, score, lives, left })| {
            json!({"id": player.to_string(), "name": name, "seat": seat, "score": score, "lives": lives, "left": left})
        });
        json!({
            "type": "round",
            "space": self.space,
            "over": over,
            "enemies": self.enemies,
            "destroyed": destroyed,
            "score": players.iter().map(|member| member.score).sum::<u64>(),
            "players": Vec::from_iter(entries),
        })
    }
}
