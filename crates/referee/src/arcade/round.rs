use glam::Vec2;
use serde::Serialize;
use serde_json::{Value, json};

use crate::avatar::Avatars;
use crate::ground::Ground;
use crate::outbox::Outbox;
use crate::rules::{ArcadeRules, Rules};

/// One party's game. Throng sends the enemies and flies the bullets, so all that is left is to count.
pub struct Round {
    space: u32,
    enemies: u32,
    state: State,
    told: Option<State>,
}

#[derive(Clone, PartialEq)]
struct State {
    seats: Vec<Seat>,
    destroyed: u32,
    over: Option<Ending>,
}

#[derive(Clone, PartialEq)]
struct Seat {
    player: u64,
    name: String,
    score: u64,
    lives: u32,
    left: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Ending {
    Won,
    Lost,
    /// Its players have all left, or its instance has gone.
    Abandoned,
}

impl Round {
    /// Lines up those of the party who are still here.
    pub fn begin(
        rules: &Rules,
        arcade: &ArcadeRules,
        space: u32,
        field: &Ground,
        party: &[u64],
        avatars: &mut Avatars,
    ) -> Round {
        let mut seats = Vec::new();
        for &player in party {
            let Some(avatar) = avatars.get_mut(&player) else { continue };
            (avatar.seat, avatar.lives) = (seats.len() as u32, Some(arcade.lives));
            let share = Vec2::new(0.5, (avatar.seat as f32 + 0.5) / party.len() as f32);
            avatar.begin_life(rules, space, field.start(share, rules.player_radius_m()));
            seats.push(Seat {
                player,
                name: avatar.name.clone(),
                score: 0,
                lives: arcade.lives,
                left: false,
            });
        }
        Round { space, enemies: arcade.enemies, state: State { seats, destroyed: 0, over: None }, told: None }
    }

    /// An enemy that flies into a player has no killer, and so counts but scores nothing.
    pub fn count_kill(&mut self, killer: u64, points: u64) {
        if self.state.destroyed < self.enemies {
            self.state.destroyed += 1;
            let seat = self.state.seats.iter_mut().find(|seat| seat.player == killer);
            seat.into_iter().for_each(|seat| seat.score += points);
        }
    }

    pub fn step(&mut self, avatars: &Avatars, can_go_on: bool) {
        let State { seats, destroyed, over } = &mut self.state;
        for seat in seats.iter_mut() {
            match avatars.get(&seat.player).filter(|avatar| avatar.space == self.space) {
                Some(avatar) => seat.lives = avatar.lives.unwrap_or(0),
                None => seat.left = true,
            }
        }
        *over = if !can_go_on || seats.iter().all(|seat| seat.left) {
            Some(Ending::Abandoned)
        } else if seats.iter().all(|seat| seat.left || seat.lives == 0) {
            Some(Ending::Lost)
        } else {
            (*destroyed == self.enemies).then_some(Ending::Won)
        };
    }

    pub fn is_over(&self) -> bool {
        self.state.over.is_some()
    }

    pub fn players(&self) -> impl Iterator<Item = u64> {
        self.state.seats.iter().filter(|seat| !seat.left).map(|seat| seat.player)
    }

    /// Spectators hear of every round, since the referee is not told whom they follow.
    pub fn tell(&mut self, avatars: &Avatars, out: &mut Outbox) {
        let has_changed = self.told.as_ref() != Some(&self.state);
        for avatar in avatars.values().filter(|avatar| avatar.space == self.space || avatar.spectator) {
            if has_changed || avatar.is_new {
                out.tell(avatar.id, &self.message());
            }
        }
        if has_changed {
            self.told = Some(self.state.clone());
        }
    }

    pub fn message(&self) -> Value {
        let State { seats, destroyed, over } = &self.state;
        let players = seats.iter().enumerate().map(|(seat, Seat { player, name, score, lives, left })| {
            json!({"id": player.to_string(), "name": name, "seat": seat, "score": score, "lives": lives, "left": left})
        });
        json!({
            "type": "round",
            "space": self.space,
            "over": over,
            "enemies": self.enemies,
            "destroyed": destroyed,
            "score": seats.iter().map(|seat| seat.score).sum::<u64>(),
            "players": Vec::from_iter(players),
        })
    }
}
