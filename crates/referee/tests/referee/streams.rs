//! What the referee keeps and resends when a stream or a player reconnects.

use crate::harness::*;

#[test]
fn new_stream_repeats_just_the_unanswered_commands_unchanged() {
    let mut game = TestGame::with(open_ground(), &[("shot", "bolt")], false);
    game.put_wolf_at(1.0);
    let answered = game.press(attack(0)).damage[0];
    game.answer(Outcome { command: answered.command, ..Default::default() });
    let hits: Vec<_> = (0..10).flat_map(|_| game.step(PlayResponse::default()).damage).collect();
    game.press(Input { buttons: 2, ..Default::default() });
    game.wait(19);
    let refused = Some(game::error::Item::Command(game.commands.remove(0).command));
    game.step(PlayResponse {
        errors: vec![game::Error { item: refused, ..Default::default() }],
        ..Default::default()
    });

    let shots = game.commands.clone();
    let first = game.connect(joined(PLAYER, "Ada", false));
    assert!(hits.len() == 1 && hits[0].issued_tick > 0 && !shots.is_empty());
    assert_eq!((first.damage, first.commands), (hits, shots));
}

#[test]
fn fresh_cluster_gets_no_old_command_and_its_deaths_count_though_their_ids_were_seen() {
    let mut game = TestGame::new(false);
    let death = Death { id: Some(WOLF), archetype: "wolf".to_owned(), killer: PLAYER, ..Default::default() };
    let scores = |game: &mut TestGame| {
        let request = game.step(PlayResponse { deaths: vec![death.clone()], ..Default::default() });
        messages(&request).iter().any(|message| message["type"] == "score")
    };
    game.put_wolf_at(1.0);
    assert!(game.press(attack(0)).damage.len() == 1 && scores(&mut game));
    assert!(game.connect(joined(PLAYER, "Ada", false)).damage.len() == 1 && !scores(&mut game));

    game.welcome.cluster_id += 1;
    assert!(game.connect(joined(PLAYER, "Ada", false)).damage.is_empty() && scores(&mut game));
}

#[test]
fn player_keeps_their_place_across_a_cut_unless_they_left_meanwhile() {
    let mut game = TestGame::new(false);
    game.step(joined(2, "Bo", false));
    game.press(Input { move_x: 1.0, ..Default::default() });
    game.wait(10);
    game.press(Input::default());
    let before = game.player.clone();
    game.connect(joined(PLAYER, "Ada", false));
    let request = game.step(PlayResponse::default());
    assert_eq!((request.players, request.removed_players), (vec![before], vec![2]));
}

#[test]
fn player_who_comes_back_within_a_minute_is_where_they_were() {
    let mut game = TestGame::new(false);
    let start = game.position();
    game.press(Input { move_x: 1.0, ..Default::default() });
    game.wait(10);
    game.press(Input::default());
    let walked_to = game.position();
    assert_ne!(walked_to, start);
    for (ticks_away, expected) in [(590, walked_to), (610, start)] {
        assert_eq!(game.step(from_client(PLAYER, Event::Left(game::Left {}))).removed_players, [PLAYER]);
        game.wait(ticks_away);
        assert_eq!(game.step(joined(PLAYER, "Ada", false)).players.len(), 1);
        assert_eq!(game.position(), expected);
    }
}

#[test]
fn stored_events_are_acknowledged() {
    let events = [0, 41, 42].map(|id| game::Event { id, ..Default::default() }).to_vec();
    let request = TestGame::new(false).step(PlayResponse { events, ..Default::default() });
    assert_eq!(request.acknowledged_events, [41, 42]);
}

#[test]
fn hits_that_come_while_maps_load_are_handled_afterwards_up_to_a_limit() {
    let mut game = TestGame::new(false);
    game.referee.hello();
    game.referee.await_maps();
    let attacks = vec![Attack { player: PLAYER, damage: 30.0, ..Default::default() }];
    game.step(PlayResponse { attacks, ..joined(PLAYER, "Ada", false) });
    for _ in 0..2 {
        let hit = game::NpcHit { victim: Some(WOLF), damage: 5.0, ..Default::default() };
        game.step(PlayResponse { npc_hits: vec![hit; 40_000], ..Default::default() });
    }
    game.send_welcome();
    assert_eq!(game.wait(6), 65_536);
    assert!(game.player.health_lost > 0.0, "{:?}", game.player);
}
