//! The game's rules, which the referee enforces whatever a client sends.

use crate::harness::*;

#[test]
fn no_input_moves_a_player_faster_than_five_metres_a_second() {
    for (move_x, move_y) in [(1.0, 0.0), (1.0, 1.0), (-500.0, 20.0)] {
        let mut game = TestGame::new(false);
        let from = game.position();
        game.press(Input { move_x, move_y, ..Default::default() });
        game.wait(100);
        assert!((game.position().distance(from) - 50.0).abs() < 0.05, "{move_x}, {move_y}");
    }
}

#[test]
fn player_stops_at_the_edge_of_the_world() {
    let mut game = TestGame::new(false);
    game.press(Input { move_x: 1.0, move_y: -1.0, ..Default::default() });
    game.wait(4000);
    assert_eq!((game.position(), game.player.velocity), (Vec2::new(SIDE_M, 0.0), point(Vec2::ZERO)));
}

#[test]
fn hit_lands_only_within_reach_with_a_little_more_for_an_aimed_one() {
    let cases =
        [(2.9, 0, true), (3.1, 0, false), (3.9, WOLF.npc, true), (4.1, WOLF.npc, false), (1.0, 5, false)];
    for (distance_m, target, lands) in cases {
        let mut game = TestGame::new(false);
        game.put_wolf_at(distance_m);
        let hits: Vec<_> =
            game.press(attack(target)).damage.iter().map(|hit| (hit.target, hit.attacker)).collect();
        assert_eq!(
            hits,
            Vec::from_iter(lands.then_some((Some(WOLF), PLAYER))),
            "{distance_m} m, at {target}"
        );
    }
}

#[test]
fn hammering_the_button_strikes_no_more_often_than_holding_it() {
    let mut game = TestGame::new(false);
    game.put_wolf_at(1.0);
    assert_eq!(game.press(attack(0)).damage.len() + game.wait(49), 5);
    let inputs = [attack(0), Input::default()].into_iter().cycle().take(50);
    assert_eq!(inputs.map(|input| game.press(input).damage.len()).sum::<usize>(), 5);
}

#[test]
fn spectator_is_hidden_and_cannot_strike() {
    let mut game = TestGame::new(true);
    game.put_wolf_at(1.0);
    assert_eq!(game.press(attack(0)).damage.len() + game.wait(20), 0);
    assert!(game.player.hidden);
}

#[test]
fn dead_player_neither_moves_nor_strikes_until_a_new_life() {
    let mut game = TestGame::new(false);
    game.put_wolf_at(1.0);
    let (attacks, fell_at) =
        (vec![Attack { player: PLAYER, damage: 500.0, ..Default::default() }], game.position());
    game.step(PlayResponse { attacks, ..Default::default() });
    assert_eq!(game.press(Input { move_x: 1.0, ..attack(0) }).damage.len() + game.wait(48), 0);
    assert_eq!((game.player.health_lost, game.player.life, game.position()), (1.0, 1, fell_at));
    game.wait(1);
    assert_eq!((game.player.health_lost, game.player.life), (0.0, 2));
}

#[test]
fn repeated_death_is_acknowledged_each_time_and_scored_once() {
    let mut game = TestGame::new(false);
    let mut scores_for = |id: Life| -> Vec<_> {
        let archetype = "wolf".to_owned();
        let deaths = vec![Death { id: Some(id), archetype, killer: PLAYER, tick: 2, ..Default::default() }];
        let request = game.step(PlayResponse { deaths, ..Default::default() });
        assert_eq!(request.acknowledged_deaths, [id]);
        messages(&request)
    };
    assert_eq!(scores_for(WOLF), [json!({"type": "score", "score": 1})]);
    assert_eq!(scores_for(WOLF), [Value::Null; 0]);
    assert_eq!(scores_for(Life { life: WOLF.life + 1, ..WOLF }), [json!({"type": "score", "score": 2})]);
}

#[test]
fn shot_goes_where_it_is_aimed_and_no_faster_than_its_pace() {
    let shots = |settings: &[_], input: Input| -> Vec<_> {
        let mut game = TestGame::with(open_ground(), settings, false);
        game.put("wolf", WOLF, Vec2::NEG_X * 8.0);
        game.press(Input { buttons: 2, ..input });
        game.wait(19);
        let shot = |command: Command| match command.kind {
            Some(Kind::Projectile(shot)) => (shot.archetype, shot.player, shot.heading),
            other => panic!("{other:?}"),
        };
        game.commands.into_iter().map(shot).collect()
    };
    let settings = [("Shot", "BOLT"), ("shot_every_s", "0.5")];
    let four = |heading| vec![("bolt".to_owned(), PLAYER, point(heading)); 4];
    assert_eq!(shots(&settings, Input { payload: vec![0, 0x9c], ..Default::default() }), four(Vec2::NEG_Y));
    assert_eq!(shots(&settings, Input { payload: vec![0, 0], ..attack(WOLF.npc) }), four(Vec2::NEG_X));
    assert_eq!(
        shots(&settings, Input { move_y: 0.5, payload: vec![9], ..Default::default() }),
        four(Vec2::Y)
    );
    assert_eq!(shots(&[("shot", "wolf")], Input::default()), []);
    assert_eq!(shots(&[], Input::default()), []);
}

#[test]
fn setting_that_cannot_be_used_leaves_its_default() {
    for (text, speed) in [("8", 8.0), ("NaN", 5.0), ("-1", 5.0), ("fast", 5.0), ("1e30", 5.0)] {
        let mut game = TestGame::with(open_ground(), &[("speed_m_per_s", text)], false);
        game.press(Input { move_x: 1.0, ..Default::default() });
        assert_eq!(game.player.velocity, point(Vec2::X * speed), "{text}");
    }
}

#[test]
fn names_go_only_to_a_client_that_asks() {
    let mut game = TestGame::new(false);
    let names = |names| [json!({"type": "names", "names": names})];
    assert!(messages(&game.step(joined(u64::MAX, "\"Bo\"", false))).is_empty());
    game.step(joined(3, "watcher", true));
    let all = messages(&game.press(Input { buttons: 16, ..Default::default() }));
    assert_eq!(all, names(json!({"1": "Ada", "18446744073709551615": "\"Bo\""})));
    assert_eq!(messages(&game.step(joined(2, "Cy", false))), names(json!({"2": "Cy"})));
    assert_eq!(messages(&game.step(from_client(2, Event::Left(game::Left {})))), names(json!({"2": null})));
}

#[test]
fn shot_makes_a_noise_where_the_player_stands() {
    let mut game = TestGame::with(open_ground(), &[("shot", "bolt"), ("noise_m", "30")], false);
    let commands = game.press(Input { buttons: 2, ..Default::default() }).commands;
    let noise = game::Noise { space: 0, position: point(game.position()), radius: 30.0 };
    assert_eq!((commands.len(), &commands[1].kind), (2, &Some(Kind::Noise(noise))));
}

#[test]
fn hit_on_an_npc_is_reduced_by_the_armour_of_its_spawner() {
    let attacker = Some(Life { npc: 5, life: 1 });
    let cases =
        [(None, 40.0), (Some("100"), 20.0), (Some("300"), 10.0), (Some("-100"), 40.0), (Some("NaN"), 40.0)];
    for (armour, amount) in cases {
        let victim_data = armour.iter().map(|&text| ("armour".to_owned(), text.to_owned())).collect();
        let hit = game::NpcHit {
            attacker,
            player: 9,
            victim: Some(WOLF),
            damage: 40.0,
            victim_data,
            ..Default::default()
        };
        let request = TestGame::new(false).step(PlayResponse { npc_hits: vec![hit], ..Default::default() });
        let answers = request.damage.iter().map(|it| (it.target, it.amount, it.attacker, it.attacker_npc));
        assert_eq!(Vec::from_iter(answers), [(Some(WOLF), amount, 9, attacker)], "{armour:?}");
    }
}
