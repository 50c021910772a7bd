//! The referee believes nothing that a client says.

use glam::Vec2;
use throng_proto::game::client_event::Event;
use throng_proto::game::{
    Attack, ClientEvent, Death, Input, Joined, Life, Nearby, Npc, PlayRequest, PlayResponse, Player, Vector,
    Welcome,
};
use throng_referee::Referee;

const PLAYER: u64 = 1;
const WOLF: Life = Life { npc: 77, life: 3 };
const SIDE_M: f32 = 1000.0;

/// One player, at 10 Hz.
#[derive(Default)]
struct Match {
    referee: Referee,
    tick: u64,
    /// As last reported.
    player: Player,
}

impl Match {
    fn new(spectator: bool) -> Match {
        let mut game = Match::default();
        let welcome = Some(Welcome { tick_hz: 10, max: point(Vec2::splat(SIDE_M)), ..Default::default() });
        game.step(PlayResponse {
            welcome,
            ..from_client(Event::Joined(Joined { spectator, ..Default::default() }))
        });
        game.wait(1);
        game
    }

    fn step(&mut self, response: PlayResponse) -> PlayRequest {
        self.tick += 1;
        let request = self.referee.handle(PlayResponse { tick: self.tick, ..response });
        self.player = request.players.last().unwrap_or(&self.player).clone();
        request
    }

    /// Gives the number of blows struck.
    fn wait(&mut self, ticks: u32) -> usize {
        (0..ticks).map(|_| self.step(PlayResponse::default()).damage.len()).sum()
    }

    fn press(&mut self, input: Input) -> PlayRequest {
        self.step(from_client(Event::Input(input)))
    }

    fn position(&self) -> Vec2 {
        self.player.position.map(|point| Vec2::new(point.x, point.y)).unwrap()
    }

    fn put_wolf_at(&mut self, distance_m: f32) {
        let position = point(self.position() + Vec2::X * distance_m);
        let wolf = Npc {
            id: WOLF.npc,
            life: WOLF.life,
            health: 1.0,
            position,
            destination: position,
            ..Default::default()
        };
        self.step(PlayResponse {
            nearby: vec![Nearby { player: PLAYER, npcs: vec![wolf], left: vec![] }],
            ..Default::default()
        });
    }
}

fn point(ground: Vec2) -> Option<Vector> {
    Some(Vector { x: ground.x, y: ground.y, z: 0.0 })
}

fn from_client(event: Event) -> PlayResponse {
    PlayResponse { clients: vec![ClientEvent { player: PLAYER, event: Some(event) }], ..Default::default() }
}

fn attack(target: u64) -> Input {
    Input { buttons: 1, target, ..Default::default() }
}

#[test]
fn no_input_moves_a_player_faster_than_five_metres_a_second() {
    for (move_x, move_y) in [(1.0, 0.0), (1.0, 1.0), (-500.0, 20.0)] {
        let mut game = Match::new(false);
        let from = game.position();
        game.press(Input { move_x, move_y, ..Default::default() });
        game.wait(100);
        assert!((game.position().distance(from) - 50.0).abs() < 0.05, "{move_x}, {move_y}");
    }
}

#[test]
fn player_stops_at_the_edge_of_the_world() {
    let mut game = Match::new(false);
    game.press(Input { move_x: 1.0, move_y: -1.0, ..Default::default() });
    game.wait(4000);
    assert_eq!((game.position(), game.player.velocity), (Vec2::new(SIDE_M, 0.0), point(Vec2::ZERO)));
}

#[test]
fn blow_lands_only_within_reach_with_a_little_more_for_an_aimed_one() {
    let cases =
        [(2.9, 0, true), (3.1, 0, false), (3.9, WOLF.npc, true), (4.1, WOLF.npc, false), (1.0, 5, false)];
    for (distance_m, target, lands) in cases {
        let mut game = Match::new(false);
        game.put_wolf_at(distance_m);
        let blows: Vec<_> =
            game.press(attack(target)).damage.iter().map(|blow| (blow.target, blow.attacker)).collect();
        assert_eq!(
            blows,
            Vec::from_iter(lands.then_some((Some(WOLF), PLAYER))),
            "{distance_m} m, at {target}"
        );
    }
}

#[test]
fn hammering_the_button_strikes_no_more_often_than_holding_it() {
    let mut game = Match::new(false);
    game.put_wolf_at(1.0);
    assert_eq!(game.press(attack(0)).damage.len() + game.wait(49), 5);
    let inputs = [attack(0), Input::default()].into_iter().cycle().take(50);
    assert_eq!(inputs.map(|input| game.press(input).damage.len()).sum::<usize>(), 5);
}

#[test]
fn spectator_is_hidden_and_cannot_strike() {
    let mut game = Match::new(true);
    game.put_wolf_at(1.0);
    assert_eq!(game.press(attack(0)).damage.len() + game.wait(20), 0);
    assert!(game.player.hidden);
}

#[test]
fn dead_player_neither_moves_nor_strikes_until_a_new_life() {
    let mut game = Match::new(false);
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
    let mut game = Match::new(false);
    let mut scores_for = |id: Life| -> Vec<_> {
        let deaths = vec![Death { id: Some(id), killer: PLAYER, tick: 2, ..Default::default() }];
        let request = game.step(PlayResponse { deaths, ..Default::default() });
        assert_eq!(request.acknowledged_deaths, [id]);
        request.messages.into_iter().map(|message| String::from_utf8(message.payload).unwrap()).collect()
    };
    assert_eq!(scores_for(WOLF), [r#"{"score":1}"#]);
    assert_eq!(scores_for(WOLF), [""; 0]);
    assert_eq!(scores_for(Life { life: WOLF.life + 1, ..WOLF }), [r#"{"score":2}"#]);
}
