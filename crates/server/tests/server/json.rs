//! Commands and events as JSON.

use serde_json::{Value, json};
use throng_server::Json;

use crate::harness::*;

#[test]
fn any_command_can_be_given_as_json() {
    let mut test = TestStream::new();
    test.session.command_json(r#"{"target": {"npc": "77", "life": 3}, "heal": {"amount": 5}}"#).unwrap();
    test.session.command_json(r#"{"target": {"npc": 77, "life": 3}, "damage": {"amount": 2.5}}"#).unwrap();
    test.session.command_json(r#"{"destroy_instance": 0}"#).unwrap();
    let PlayRequest { commands, damage, .. } = test.request();
    assert_eq!((damage[0].target, damage[0].amount), (Some(WOLF), 2.5));
    assert_eq!(
        Vec::from_iter(commands.into_iter().map(|it| (it.target, it.kind.unwrap()))),
        [(Some(WOLF), Kind::Heal(game::Heal { amount: 5.0 })), (None, Kind::DestroyInstance(0))]
    );
}

#[test]
fn bad_json_is_refused_with_its_cause() {
    for (text, cause) in [
        ("{", "not JSON"),
        ("[]", "no Command"),
        ("{}", "one kind"),
        (r#"{"heal": {}, "damage": {}}"#, "one kind"),
        (r#"{"heal": {"amout": 5}}"#, "amout"),
        (&"[".repeat(100_000), "not JSON"),
    ] {
        let error = Session::default().command_json(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn event_has_its_type_its_key_and_exact_ids() {
    let event = TestStream::new().step(death_of(Life { npc: u64::MAX, life: 1 })).remove(0);
    let parsed: Value = serde_json::from_str(&event.to_json()).unwrap();
    assert_eq!([&parsed["type"], &parsed["key"]], ["death", "death-900-18446744073709551615-1"]);
    assert_eq!([&parsed["id"]["npc"], &parsed["killer"]], ["18446744073709551615", "0"]);
    assert_eq!(event.to_value()["id"], json!({"npc": u64::MAX, "life": 1}));
}

#[test]
fn every_kind_of_event_is_an_object() {
    let mut test = TestStream::new();
    let command = test.hit();
    let events = test.step(PlayResponse {
        nearby: vec![Default::default()],
        // A later release may send an unknown result, and an NPC's damage may be infinite.
        outcomes: vec![Outcome { command, result: 99, ..Default::default() }],
        attacks: vec![game::Attack { damage: f32::INFINITY, ..Default::default() }],
        errors: vec![Default::default()],
        requests: vec![Default::default()],
        cancellations: vec![Default::default()],
        events: vec![Default::default()],
        views: vec![Default::default()],
        doors: vec![Default::default()],
        instances: vec![Default::default()],
        npc_hits: vec![Default::default()],
        obstacles: vec![Default::default()],
        ..joined(PLAYER)
    });
    assert_eq!(events.len(), 13);
    events.iter().for_each(|event| assert_eq!(event.to_value()["type"], event.name()));
    assert_eq!(Welcome::from_json(&test.welcome.to_json()).unwrap(), test.welcome);
}
