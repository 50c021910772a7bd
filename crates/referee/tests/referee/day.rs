//! The time of day.

use crate::harness::*;

/// A game with hours of 10 ticks, whose referee connects at `tick`.
fn game_at(tick: u64, facts: &[&str]) -> TestGame {
    let welcome = Welcome {
        tick_hz: 10,
        settings: [("day_s".to_owned(), "24".to_owned())].into(),
        facts: facts.iter().map(|&name| name.to_owned()).collect(),
        ..Default::default()
    };
    let mut game = TestGame { tick, map: open_ground(), welcome, ..TestGame::default() };
    game.connect(PlayResponse::default());
    game
}

fn hours_written(game: &TestGame) -> Vec<u32> {
    let hour = |command: &Command| match &command.kind {
        Some(Kind::WriteWorldFacts(write)) => match &write.facts[..] {
            [game::Fact { name, value: Some(game::fact::Value::Number(hour)) }] if name == "hour" => {
                *hour as u32
            }
            other => panic!("{other:?}"),
        },
        other => panic!("{other:?}"),
    };
    game.commands.iter().map(hour).collect()
}

#[test]
fn each_hour_is_written_once_and_a_restarted_referee_agrees() {
    let mut game = game_at(0, &["Hour"]);
    game.wait(184);
    assert_eq!(hours_written(&game), Vec::from_iter((8..24).chain(0..3)));
    let mut restarted = game_at(game.tick, &["hour"]);
    restarted.wait(4);
    assert_eq!(hours_written(&restarted), [2, 3]);
}

#[test]
fn clients_are_told_the_hour_on_joining_and_when_it_changes() {
    let mut game = game_at(25, &[]);
    game.wait(1);
    let told = messages(&game.step(joined(PLAYER, "Ada", false)));
    assert_eq!(told[0]["day_s"], 24.0);
    assert_eq!(told[1..], [json!({"type": "hour", "hour": 10, "tick": 20})]);
    assert_eq!(game.step(PlayResponse::default()).messages, []);
    let [message] = &game.step(PlayResponse::default()).messages[..] else { panic!("one message is due") };
    let payload: Value = serde_json::from_slice(&message.payload).unwrap();
    assert_eq!((message.player, payload), (0, json!({"type": "hour", "hour": 11, "tick": 30})));
    assert_eq!(game.commands, [], "the world has no such fact");
}
