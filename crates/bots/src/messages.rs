//! The part of the referee's messages that bots read.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Message {
    Rules(Rules),
    Round { space: u32, over: Option<String>, score: u64, players: Vec<RoundPlayer> },
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Rules {
    pub mode: String,
    pub shot: Option<String>,
    pub pet: Option<String>,
}

#[derive(Deserialize)]
pub struct RoundPlayer {
    pub id: String,
    pub score: u64,
}

/// How a round of the arcade ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoundResult {
    pub space: u32,
    pub ending: String,
    pub players: usize,
    /// The whole party's score.
    pub score: u64,
    pub own_score: u64,
}
