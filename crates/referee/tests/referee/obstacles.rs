//! Obstacles and solid NPCs: what they stop, and what clients are told.

use throng_proto::game::{ObstacleState, event};
use throng_spatial::{Footprint, Obstacle};

use crate::harness::*;

/// A wall 1 m thick and 20 m long, whose middle is `east_m` east of the player.
fn wall(game: &TestGame, east_m: f32) -> Obstacle {
    let footprint = Footprint::Box { size: Vec2::new(1.0, 20.0), angle: 0.0 };
    Obstacle::new(7, game.position() + Vec2::X * east_m, footprint).with_health(50.0)
}

pub fn stands(obstacle: Obstacle) -> PlayResponse {
    let state = ObstacleState { obstacle: Some(obstacle.into()), ..Default::default() };
    PlayResponse { obstacles: vec![state], ..Default::default() }
}

pub fn removed(id: u64) -> PlayResponse {
    let obstacle = Some(game::Obstacle { id, ..Default::default() });
    PlayResponse {
        obstacles: vec![ObstacleState { obstacle, removed: true, ..Default::default() }],
        ..Default::default()
    }
}

/// How far east the player gets in 2 s.
fn walk_east(game: &mut TestGame) -> f32 {
    let from = game.position();
    game.press(Input { move_x: 1.0, ..Default::default() });
    game.wait(20);
    game.press(Input::default());
    game.position().x - from.x
}

#[test]
fn obstacle_stops_a_player_through_a_push_until_it_is_removed() {
    let mut game = TestGame::new(false);
    game.step(stands(wall(&game, 3.0)));
    game.send_welcome();
    assert!((2.0..2.15).contains(&walk_east(&mut game)));
    game.step(removed(7));
    assert!(walk_east(&mut game) > 9.0);
}

#[test]
fn obstacle_on_top_of_a_player_moves_the_player_out() {
    let mut game = TestGame::new(false);
    let wall = wall(&game, 0.2);
    game.step(stands(wall));
    assert!((0.39..0.7).contains(&wall.distance_m(game.position())));
}

#[test]
fn strike_passes_an_obstacle_only_if_sight_does() {
    for (blocks_sight, hits) in [(true, 0), (false, 1)] {
        let mut game = TestGame::new(false);
        game.step(stands(Obstacle { blocks_sight, ..wall(&game, 1.2) }));
        game.put_wolf_at(2.5);
        assert_eq!(game.press(attack(WOLF.npc)).damage.len(), hits);
    }
}

#[test]
fn solid_npc_stops_a_player_even_after_a_stall_and_a_player_slides_past_its_side() {
    for (solid, aside_m, passes) in [(false, 0.0, true), (true, 0.0, false), (true, 0.6, true)] {
        let mut game = TestGame::new(false);
        (game.welcome.archetypes[0].solid, game.welcome.archetypes[0].radius) = (solid, 0.5);
        game.send_welcome();
        let wolf = game.position() + Vec2::new(3.0, aside_m);
        game.put("wolf", WOLF, Vec2::new(3.0, aside_m));
        game.press(Input { move_x: 1.0, ..Default::default() });
        game.tick += 9;
        for _ in 0..20 {
            game.wait(1);
            assert!(!solid || game.position().distance(wolf) > 0.99, "{}", game.position() - wolf);
        }
        assert_eq!(game.position().x > wolf.x, passes, "solid: {solid}, {aside_m} m aside");
    }
}

#[test]
fn clients_are_told_of_each_change_hit_and_fall_and_a_newcomer_of_all_that_stands() {
    let mut game = TestGame::new(false);
    let wall = wall(&game, 3.0);
    let told = told_everyone(&game.step(stands(wall)), "obstacles");
    assert_eq!((&told["set"][0]["size"], &told["set"][0]["health"]), (&json!([1.0, 20.0]), &json!(50.0)));
    let newcomer = messages(&game.step(joined(PLAYER, "Ada", false))).pop().unwrap();
    assert_eq!((&newcomer["clear"], &newcomer["set"]), (&json!(true), &told["set"]));

    let hit = event::ObstacleHit { obstacle: 7, ..Default::default() };
    let events = [(1, event::Kind::ObstacleHit(hit)), (2, event::Kind::ObstacleFell(hit))]
        .map(|(id, kind)| game::Event { id, kind: Some(kind), ..Default::default() });
    let request = game.step(PlayResponse { events: events.to_vec(), ..removed(7) });
    let told = told_everyone(&request, "obstacles");
    assert_eq!([&told["hit"], &told["fell"], &told["removed"]], [&json!(["7"]); 3]);
    assert_eq!(request.acknowledged_events, [1, 2]);
}

#[test]
fn obstacle_stands_on_a_new_stream_until_the_whole_list_lacks_it() {
    for is_listed in [true, false] {
        let mut game = TestGame::new(false);
        let wall = wall(&game, 3.0);
        game.step(stands(wall));
        game.connect(joined(PLAYER, "Ada", false));
        assert!(walk_east(&mut game) < 2.5);
        let list = if is_listed { stands(wall) } else { PlayResponse::default() };
        let told = told_everyone(&game.step(PlayResponse { obstacles_listed: true, ..list }), "obstacles");
        assert_eq!(told["removed"], if is_listed { json!([]) } else { json!(["7"]) });
        assert_eq!(walk_east(&mut game) < 1.0, is_listed);
    }
}

#[test]
fn backlog_of_events_is_acknowledged_in_requests_that_the_gateway_takes() {
    let mut game = TestGame::new(false);
    let events = (1..=20_000).map(|id| game::Event { id, ..Default::default() }).collect();
    let requests =
        [PlayResponse { events, ..Default::default() }, PlayResponse::default()].map(|it| game.step(it));
    assert!(requests[0].acknowledged_events.len() + requests[0].players.len() <= 16_384);
    assert!(requests.into_iter().flat_map(|request| request.acknowledged_events).eq(1..=20_000));
}

#[test]
fn many_obstacles_reach_a_client_in_messages_that_fit() {
    let mut game = TestGame::new(false);
    let rock = |id: u64| {
        let centre = Vec2::new((id % 100) as f32, (id / 100) as f32) * 1.234_567;
        Obstacle::new(u64::MAX - id, centre, Footprint::Box { size: Vec2::splat(0.123_456), angle: 0.1 })
            .with_health(0.1)
    };
    let obstacles = (0..5000).flat_map(|id| stands(rock(id)).obstacles).collect();
    let request = game.step(PlayResponse { obstacles, ..Default::default() });
    assert!(request.messages.iter().all(|message| message.payload.len() <= 48 << 10));
    let count =
        |payload: &[u8]| serde_json::from_slice::<Value>(payload).unwrap()["set"].as_array().unwrap().len();
    assert_eq!(request.messages.iter().map(|message| count(&message.payload)).sum::<usize>(), 4096);
}
