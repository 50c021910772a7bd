//! The simulation of the arcade's field, as a game server sees it.

use std::collections::BTreeMap;

use throng_proto::game::command::Kind;

use super::arcade;
use crate::harness::*;

const NO_WAVES: (&str, &str) = ("first: 2s", "first: 1h");
const ARCADE_TICK_US: u64 = SECOND_US / 60 + 1;

/// An instance of the field, with the test as its game server.
struct Field {
    test: TestGame,
    space: u32,
    last_command: u64,
    /// The players' positions. Player 1 is first, and its nearby range covers the whole field.
    players: Vec<Vec2>,
    hidden: bool,
}

impl Field {
    /// Starts with one player, which is hidden so that enemies can neither see nor touch it.
    fn new(changes: &[(&str, &str)]) -> Field {
        let mut test = TestGame::new(&arcade(changes));
        let narrow = test.game;
        test.close_game(narrow);
        test.game = test.open_game(0);
        let hello = Some(game::Hello { name: "field".to_owned(), nearby_m: 900.0, ..Default::default() });
        test.send(PlayRequest { hello, ..Default::default() });
        let mut field =
            Field { test, space: 0, last_command: 0, players: vec![at(50.0, 225.0)], hidden: true };
        field.space = field.command(Kind::CreateInstance("field".to_owned())).space;
        field
    }

    fn run(&mut self, seconds: f32) {
        for _ in 0..(seconds * 60.0).ceil() as u32 {
            let report = |(id, at): (u64, &Vec2)| game::Player {
                id,
                space: self.space,
                position: Some(at.extend(0.0).into()),
                hidden: self.hidden,
                r#box: Some(game::Vector { x: 32.0, y: 16.0, z: 0.0 }),
                ..Default::default()
            };
            let players = (1..).zip(&self.players).map(report).collect();
            self.test.send(PlayRequest { players, ..Default::default() });
            self.test.run_for(ARCADE_TICK_US);
        }
    }

    fn command(&mut self, kind: Kind) -> game::Outcome {
        self.last_command += 1;
        let command = self.last_command;
        let commands = vec![game::Command { command, kind: Some(kind), ..Default::default() }];
        self.test.send(PlayRequest { commands, ..Default::default() });
        for _ in 0..600 {
            self.run(0.01);
            if let Some(outcome) =
                self.test.received(|it| &it.outcomes).into_iter().find(|it| it.command == command)
            {
                assert_eq!(outcome.result(), outcome::Result::Applied, "{outcome:?}");
                return outcome;
            }
        }
        panic!("no outcome came");
    }

    fn spawn(&mut self, archetype: &str, at: Vec2) -> u64 {
        let [position, heading] = [at, Vec2::NEG_X].map(|vector| Some(vector.extend(0.0).into()));
        let (archetype, space) = (archetype.to_owned(), self.space);
        self.command(Kind::Spawn(game::Spawn { archetype, space, position, heading, ..Default::default() }))
            .spawned[0]
            .npc
    }

    fn shoot(&mut self, from: Vec2) -> u64 {
        let [position, heading] = [from, Vec2::X].map(|vector| Some(vector.extend(0.0).into()));
        let (archetype, space) = ("bullet".to_owned(), self.space);
        let shot = game::Projectile { archetype, space, position, heading, player: 1, damage: None };
        self.command(Kind::Projectile(shot)).spawned[0].npc
    }

    /// Each NPC's last received state, with its position extrapolated to now.
    fn npcs(&mut self) -> BTreeMap<u64, (game::Npc, Vec2)> {
        let (now, game, mut npcs) = (self.test.cluster.now().0, self.test.game, BTreeMap::new());
        for response in &self.test.game(game).responses {
            for nearby in response.nearby.iter().filter(|nearby| nearby.player == 1) {
                npcs.retain(|id, _| !nearby.left.contains(id));
                for npc in &nearby.npcs {
                    let [from, to] =
                        [npc.position, npc.destination].map(|it| at(it.unwrap().x, it.unwrap().y));
                    let flown_m = now.saturating_sub(response.tick) as f32 / 60.0 * npc.speed;
                    npcs.insert(npc.id, (npc.clone(), from.move_towards(to, flown_m)));
                }
            }
        }
        npcs
    }

    fn health(&mut self, npc: u64) -> f32 {
        self.npcs()[&npc].0.health
    }

    /// The killer of each NPC that has died.
    fn deaths(&mut self) -> BTreeMap<u64, u64> {
        self.test
            .received(|it| &it.deaths)
            .iter()
            .map(|death| (death.id.unwrap().npc, death.killer))
            .collect()
    }
}

#[test]
fn an_enemy_enters_from_the_right_every_two_seconds_at_its_own_speed() {
    let mut field = Field::new(&[]);
    field.run(81.0);
    let (game, mut arrivals, mut speeds) = (field.test.game, BTreeMap::new(), BTreeMap::new());
    for response in &field.test.game(game).responses {
        for npc in response.nearby.iter().flat_map(|nearby| &nearby.npcs) {
            arrivals.entry((npc.id, npc.life)).or_insert((response.tick, npc.position.unwrap().x));
            if npc.speed > 0.0 {
                let (from, to) = (npc.position.unwrap(), npc.destination.unwrap());
                assert!(to.x < from.x && (to.y - from.y).abs() < 0.5, "{npc:?}");
                assert_eq!(*speeds.entry(npc.archetype.clone()).or_insert(npc.speed), npc.speed);
            }
        }
    }
    let speeds = Vec::from_iter(speeds.iter().map(|(kind, &speed)| (kind.as_str(), speed)));
    assert_eq!(speeds, [("basic", 100.0), ("kamikaze", 250.0), ("tank", 50.0)]);
    let mut arrivals = Vec::from_iter(arrivals.into_values());
    arrivals.sort_by_key(|&(tick, _)| tick);
    assert_eq!(arrivals.len(), 40);
    assert!(arrivals.windows(2).all(|pair| (119..=121).contains(&(pair[1].0 - pair[0].0))), "{arrivals:?}");
    assert!(arrivals.iter().all(|&(_, x)| x > 775.0), "{arrivals:?}");
}

#[test]
fn each_enemy_takes_its_own_number_of_bullets() {
    for (kind, bullets) in [("basic", 3), ("kamikaze", 2), ("tank", 10)] {
        let mut field = Field::new(&[NO_WAVES]);
        let game = field.test.game;
        let welcome = field.test.game(game).responses[0].welcome.clone().unwrap();
        let health = welcome.archetypes.iter().find(|it| it.name == kind).unwrap().health;
        assert_eq!(health, if kind == "kamikaze" { 15.0 } else { 10.0 * bullets as f32 });
        let enemy = field.spawn(kind, at(790.0, 100.0));
        for _ in 0..bullets {
            assert_eq!(field.deaths(), [].into(), "{kind}");
            field.shoot(at(300.0, 100.0));
            field.run(0.6);
        }
        assert_eq!(field.deaths(), [(enemy, 1)].into(), "{kind}");
    }
}

#[test]
fn bullet_hurts_only_the_first_enemy_whose_box_it_meets_and_vanishes() {
    let mut field = Field::new(&[NO_WAVES]);
    // Half a tank's height plus half a bullet's is 22 m.
    let tanks = [at(500.0, 123.0), at(620.0, 100.0), at(600.0, 79.0)].map(|at| field.spawn("tank", at));
    let bullet = field.shoot(at(400.0, 100.0));
    field.run(0.3);
    assert!(!field.npcs().contains_key(&bullet), "it could not have reached the edge yet");
    field.run(1.0);
    assert_eq!(tanks.map(|tank| (field.health(tank) * 10.0).round()), [10.0, 10.0, 9.0]);

    field.run(8.0);
    let [unhurt, hurt] = [tanks[1], tanks[2]].map(|tank| field.npcs()[&tank].1);
    assert!(hurt.distance(unhurt - at(20.0, 21.0)) < 5.0, "it flies on: {hurt} and {unhurt}");
    assert!(field.health(tanks[2]) < 0.95, "it does not heal");
}

#[test]
fn fast_bullet_does_not_tunnel() {
    // The bullet and the enemy approach each other by 37 m a tick, and their combined length is 3 m.
    let thin = [
        NO_WAVES,
        ("run: 800m/s", "run: 2000m/s"),
        ("box: [12, 4]", "box: [1, 4]"),
        ("box: [24, 16]", "box: [2, 16]"),
    ];
    let mut field = Field::new(&thin);
    for lane in 0..40 {
        let y = 10.0 + 11.0 * lane as f32;
        let enemy = field.spawn("kamikaze", at(790.0, y));
        field.shoot(at(100.0 + lane as f32, y));
        field.run(0.5);
        assert_eq!((field.health(enemy) * 15.0).round(), 5.0, "in lane {lane}");
    }
}

#[test]
fn enemy_that_touches_a_player_hurts_them_once_and_dies() {
    let mut field = Field::new(&[NO_WAVES]);
    field.hidden = false;
    // Half a ship's height plus half an enemy's is 20 m.
    let [grazing, _passing] = [244.0, 204.0].map(|y| field.spawn("basic", at(200.0, y)));
    field.run(4.0);
    let attacks = field.test.received(|it| &it.attacks);
    let attacks = Vec::from_iter(
        attacks.iter().map(|it| (it.attacker.unwrap().npc, it.player, it.damage, &*it.ability)),
    );
    assert_eq!(attacks, [(grazing, 1, 35.0, "touch")]);
    assert_eq!((field.deaths(), field.npcs().len()), ([(grazing, 0)].into(), 0));
}

#[test]
fn kamikaze_homes_on_the_nearest_player() {
    let mut field = Field::new(&[NO_WAVES]);
    (field.hidden, field.players) = (false, vec![at(50.0, 30.0), at(60.0, 420.0)]);
    field.spawn("kamikaze", at(790.0, 300.0));
    field.run(4.0);
    field.spawn("kamikaze", at(790.0, 300.0));
    field.run(0.5);
    field.players[0] = at(300.0, 30.0);
    field.run(4.0);
    assert_eq!(
        Vec::from_iter(field.test.received(|it| &it.attacks).iter().map(|attack| attack.player)),
        [2, 1]
    );
}

#[test]
fn what_leaves_the_bounds_is_removed_with_no_death() {
    let mut field = Field::new(&[NO_WAVES, ("lifetime: 2s", "lifetime: 1h")]);
    let (enemy, bullet) = (field.spawn("basic", at(100.0, 50.0)), field.shoot(at(10.0, 400.0)));
    field.run(0.7);
    let npcs = field.npcs();
    assert!(npcs[&enemy].1.x < 40.0 && npcs[&bullet].1.x > 500.0, "{npcs:?}");
    field.run(0.8);
    assert_eq!((field.npcs().len(), field.deaths().len()), (0, 0));
    field.run(3.0);
    let in_memory = field.test.cluster.groups().flat_map(|(_, _, members)| members);
    assert_eq!(in_memory.filter(|npc| [enemy, bullet].contains(&npc.id.0)).count(), 0);
}
