//! Obstacles reach the regions near them and the game servers that ask, and outlast every fault.

use std::collections::{BTreeMap, BTreeSet};

use throng_cluster::MemoryLogs;
use throng_proto::game::{ObstacleChanges, ObstacleDamage, command::Kind, event};
use throng_spatial::{Footprint, Obstacle};

use crate::harness::*;

/// Regions 0 to 7 are each 100 m wide, and region 8 is the cellar. A region knows the obstacles up to 48 m beyond it.
const STREET: &str = "size: [800, 100]
regions: { columns: 8, rows: 1 }
border_margin: 8m
reach: 40m
view: 20m
archetypes: { statue: { sight: 0m, wander: 0m } }
spawners: [{ archetype: statue, groups: 16 }]
maps: { cellar: { size: 50m }, crypt: { size: 50m, instanced: true } }";

fn awake() -> ClusterOptions {
    ClusterOptions { regions_rest: false, ..ClusterOptions::default() }
}

fn post(id: u64, x: f32) -> game::Obstacle {
    Obstacle::new(id, at(x, 25.0), Footprint::Circle { radius_m: 0.5 }).with_health(100.0).into()
}

fn place(space: u32, place: impl IntoIterator<Item = game::Obstacle>) -> Kind {
    Kind::Obstacles(ObstacleChanges { space, place: place.into_iter().collect(), ..Default::default() })
}

fn remove(remove: impl IntoIterator<Item = u64>) -> Kind {
    Kind::Obstacles(ObstacleChanges { remove: remove.into_iter().collect(), ..Default::default() })
}

fn damage(id: u64, amount: f32) -> Kind {
    Kind::Obstacles(ObstacleChanges {
        damage: vec![ObstacleDamage { id, amount, attacker: 7 }],
        ..Default::default()
    })
}

/// The regions in memory whose NPCs know of the obstacle.
fn known_in(test: &mut TestGame, id: u64) -> Vec<u32> {
    let mut regions = Vec::new();
    let names: Vec<_> = test.cluster.status().nodes.into_iter().map(|node| node.name).collect();
    for name in names {
        if test.cluster.has_node(&name) {
            let sims = test.cluster.node(&name).simulations();
            regions.extend(
                sims.filter(|(_, sim)| sim.terrain().obstacle(id).is_some()).map(|(region, _)| region.0),
            );
        }
    }
    regions.sort();
    regions
}

fn follow(test: &mut TestGame, gateway: usize, name: &str) -> GameIndex {
    let (stream, hello) = (
        test.open_game(gateway),
        game::Hello { name: name.to_owned(), obstacles: true, ..Default::default() },
    );
    test.request(stream, PlayRequest { hello: Some(hello), ..Default::default() });
    test.until("every obstacle is listed", |test| {
        test.game(stream).responses.iter().any(|it| it.obstacles_listed)
    });
    stream
}

/// What a stream has been told, by space and id.
fn told(test: &mut TestGame, stream: GameIndex) -> BTreeMap<(u32, u64), game::Obstacle> {
    let mut standing = BTreeMap::new();
    for state in test.game(stream).responses.iter().flat_map(|response| &response.obstacles) {
        let obstacle = state.obstacle.unwrap();
        standing.remove(&(state.space, obstacle.id));
        standing.extend((!state.removed).then_some(((state.space, obstacle.id), obstacle)));
    }
    standing
}

/// What a game server that has just started is told.
fn standing(test: &mut TestGame) -> Vec<game::Obstacle> {
    let stream = follow(test, 0, "newcomer");
    let standing = told(test, stream).into_values().collect();
    test.close_game(stream);
    test.tick();
    standing
}

/// The events received so far, without their repeats.
fn hits(test: &mut TestGame) -> Vec<game::Event> {
    let events = test.received(|response| &response.events).into_iter().filter(|it| it.is_about_obstacle());
    BTreeMap::from_iter(events.map(|event| (event.id, event))).into_values().collect()
}

fn all_sleep(test: &mut TestGame) -> bool {
    test.cluster.status().regions.iter().all(|it| it.state() == RegionState::Dormant)
}

fn kill_every_node(test: &mut TestGame, heir: &str) {
    test.cluster.status().nodes.iter().for_each(|node| test.cluster.kill_node(&node.name));
    test.cluster.start_node(heir);
    test.until("all is taken over", |test| test.cluster.status().regions.iter().all(|it| it.node == heir));
}

fn send_at(test: &mut TestGame, command: u64, issued_tick: u64, kind: Kind) -> outcome::Result {
    test.clear_responses();
    let commands = vec![game::Command { command, issued_tick, kind: Some(kind), target: None }];
    test.send(PlayRequest { commands, ..Default::default() });
    test.await_outcome(command).result()
}

#[test]
fn obstacle_is_placed_moved_and_removed_in_the_regions_near_it_and_in_no_other() {
    let mut test = TestGame::with(STREET, awake());
    let stream = follow(&mut test, 0, "follower");
    test.apply(place(0, [post(1, 250.0), post(2, 420.0)]));
    test.seconds(1);
    assert_eq!([known_in(&mut test, 1), known_in(&mut test, 2)], [vec![2], vec![3, 4]]);

    test.apply(place(0, [post(1, 690.0), post(2, 450.0)]));
    test.tick();
    assert_eq!([known_in(&mut test, 1), known_in(&mut test, 2)], [vec![6, 7], vec![4]]);
    test.apply(remove([1, 99]));
    test.tick();
    assert_eq!(known_in(&mut test, 1), [0; 0]);
    assert_eq!(told(&mut test, stream), [((0, 2), post(2, 450.0))].into());
    assert_eq!(
        test.received(|response| &response.obstacles),
        [],
        "a stream that did not ask is told nothing"
    );
}

#[test]
fn dormant_regions_store_and_serve_obstacles_and_only_the_owner_and_the_index_append() {
    let mut test = TestGame::new(STREET);
    test.until("all regions are dormant", all_sleep);
    let ends =
        |test: &TestGame| Vec::from_iter((0..9).map(|log| test.cluster.logs.last(log).unwrap().sequence));
    let before = ends(&test);
    test.apply(place(0, [post(1, 550.0), post(2, 560.0)]));
    test.apply(damage(1, 30.0));
    test.seconds(2);
    assert_eq!(Vec::from_iter((0..9).filter(|&log| ends(&test)[log] != before[log])), [0, 5]);
    let expected = [game::Obstacle { health: Some(70.0), ..post(1, 550.0) }, post(2, 560.0)];
    assert_eq!(standing(&mut test), expected);
    assert!(all_sleep(&mut test));

    test.place(1, at(610.0, 50.0));
    test.until("the neighbour that wakes knows of it", |test| known_in(test, 2).contains(&6));
    kill_every_node(&mut test, "heir");
    assert_eq!(standing(&mut test), expected);
}

#[test]
fn nobody_is_told_of_an_obstacle_until_it_is_stored() {
    let mut test = TestGame::with(STREET, awake());
    let stream = follow(&mut test, 0, "follower");
    test.cluster.store.loss = 1.0;
    let command = test.issue(place(0, [post(1, 250.0)]));
    test.seconds(4);
    assert_eq!(
        (test.outcome(command), told(&mut test, stream).len(), known_in(&mut test, 1)),
        (None, 0, vec![])
    );
    test.cluster.store.loss = 0.0;
    assert_eq!(test.await_outcome(command).result(), outcome::Result::Applied);
    test.until("it is told", |test| told(test, stream).len() == 1);
}

#[test]
fn late_or_repeated_command_neither_revives_nor_damages_again() {
    let mut test = TestGame::with(STREET, awake());
    test.seconds(2);
    let tick = test.cluster.now().0;
    let commands = [
        (102, remove([1])),
        (101, place(0, [post(1, 250.0)])),
        (103, place(0, [post(2, 350.0), post(3, 450.0)])),
        (104, damage(2, 500.0)),
        (105, damage(3, 10.0)),
    ];
    for round in 0..2 {
        for (number, kind) in commands.clone() {
            assert_eq!(send_at(&mut test, number, tick, kind), outcome::Result::Applied);
        }
        assert_eq!(standing(&mut test), [game::Obstacle { health: Some(90.0), ..post(3, 450.0) }]);
        // Neither the new gateway nor the new owners remember the commands, except from the logs.
        kill_every_node(&mut test, &format!("heir-{round}"));
        test.crash_gateway(0, 0);
        test.game = test.open_game(0);
        test.send_hello();
    }
    test.seconds(2);
    let kinds = hits(&mut test).into_iter().map(|event| event.kind.unwrap());
    let hit =
        |obstacle, damage, health| event::ObstacleHit { obstacle, damage, health, player: 7, command: 103 };
    let expected = [
        event::Kind::ObstacleHit(hit(2, 100.0, 0.0)),
        event::Kind::ObstacleFell(hit(2, 100.0, 0.0)),
        event::Kind::ObstacleHit(hit(3, 10.0, 90.0)),
    ];
    assert_eq!(Vec::from_iter(kinds), expected);
}

#[test]
fn new_owner_knows_the_walls_at_its_border_while_their_owner_is_down() {
    let mut test = TestGame::with(STREET, ClusterOptions { nodes: 1, ..awake() });
    test.apply(place(0, [post(1, 305.0)]));
    test.seconds(1);
    test.cluster.kill_node("node-1");
    let last = test.cluster.logs.last(3).unwrap().sequence;
    test.cluster.logs.append(3, last, b"\xff junk"[..].into()).unwrap();
    test.cluster.start_node("heir");
    test.until("region 2 is loaded", |test| test.cluster.node("heir").simulations().any(|(id, _)| id.0 == 2));
    assert_eq!(known_in(&mut test, 1), [2]);
    test.seconds(3);
    assert_eq!((known_in(&mut test, 1), test.region(3).unwrap().state()), (vec![2], RegionState::Damaged));

    // The index has stored the command, so it is answered, and takes effect once the region is back.
    test.apply(remove([1]));
    test.cluster.recover(RegionId(3)).unwrap();
    test.until("it is gone", |test| known_in(test, 1).is_empty());
    assert_eq!(standing(&mut test), []);
}

#[test]
fn copies_are_repaired_after_lost_messages_and_after_a_long_partition() {
    let mut test = TestGame::with(STREET, ClusterOptions { gateways: 2, ..awake() });
    let stream = follow(&mut test, 1, "follower");
    test.cluster.bus = NetworkFaults { loss: 0.3, repeat: 0.2, delay_us: 1000, jitter_us: 300_000 };
    for round in 0..4 {
        test.apply(place(0, (1..=20).map(|id| post(id, (id * 37 + round * 190) as f32 % 800.0))));
    }
    test.cluster.bus = NetworkFaults::default();
    test.seconds(2);
    let expected = (1..=20).map(|id| ((0, id), post(id, (id * 37 + 570) as f32 % 800.0)));
    assert_eq!(told(&mut test, stream), expected.collect());

    // The owner forgets the removal while its neighbour hears nothing.
    let is_across_nodes =
        |region: &u32| test.owner(*region) == test.owner(0) && test.owner(region + 1) != test.owner(0);
    let owner = (0..7).find(is_across_nodes).unwrap();
    test.apply(place(0, [post(50, owner as f32 * 100.0 + 95.0)]));
    test.until("both know of it", |test| known_in(test, 50) == [owner, owner + 1]);
    let deaf = test.owner(owner + 1);
    test.cluster.cut_node_from_bus(&deaf, 33 * SECOND_US);
    test.apply(remove([50]));
    test.seconds(31);
    assert_eq!(known_in(&mut test, 50), [owner + 1]);
    test.seconds(4);
    assert_eq!(known_in(&mut test, 50), [0; 0]);
}

#[test]
fn obstacles_outlast_pushes_and_a_removed_map_but_not_their_instance() {
    let mut test = TestGame::with(STREET, awake());
    let stream = follow(&mut test, 0, "follower");
    let crypt = test.apply(Kind::CreateInstance("crypt".to_owned())).space;
    [0, 1, crypt].into_iter().for_each(|space| _ = test.apply(place(space, [post(1, 20.0)])));
    let spaces = |test: &mut TestGame| Vec::from_iter(told(test, stream).into_keys().map(|(space, _)| space));
    test.until("all three are told", |test| spaces(test) == [0, 1, crypt]);

    let pushed = STREET.replace("cellar: { size: 50m }, ", "") + "\nwalls: [{ from: [10, 0], to: [11, 50] }]";
    test.cluster.push(world(&pushed)).unwrap();
    test.seconds(1);
    assert_eq!((spaces(&mut test), known_in(&mut test, 1)), (vec![0, crypt], vec![0, 8, crypt]));
    test.cluster.roll_back().unwrap();
    test.until("the cellar is back", |test| spaces(test) == [0, 1, crypt]);
    test.apply(Kind::DestroyInstance(crypt));
    test.until("the instance is gone", |test| spaces(test) == [0, 1] && known_in(test, 1) == [0, 8]);
}

#[test]
fn index_that_nats_has_lost_is_rebuilt_from_the_other_logs() {
    let mut test = TestGame::with(STREET, awake());
    test.apply(place(0, [post(1, 50.0), post(2, 250.0), post(3, 550.0)]));
    test.seconds(2);
    ["node-1", "node-2"].into_iter().for_each(|name| test.cluster.kill_node(name));
    test.tick();
    let mut logs = MemoryLogs::default();
    for entry in test.cluster.logs.read_all().into_iter().filter(|entry| entry.log != 0) {
        logs.append(entry.log, logs.last(entry.log).map_or(0, |last| last.sequence), entry.record).unwrap();
    }
    test.cluster.logs = logs;
    test.cluster.start_node("heir");
    test.until("it is found damaged", |test| test.region(0).unwrap().state() == RegionState::Damaged);
    test.cluster.recover(RegionId(0)).unwrap();
    test.until("it runs again", |test| test.cluster.coordinator.regions_unowned() == 0);
    test.apply(remove([2]));
    test.apply(place(0, [post(3, 60.0)]));
    assert_eq!(standing(&mut test), [post(3, 60.0)]);
    assert_eq!([known_in(&mut test, 2), known_in(&mut test, 3)], [vec![], vec![0, 1]]);
}

#[test]
fn more_obstacles_than_fit_one_message_reach_a_neighbour_and_a_new_stream() {
    let mut test = TestGame::with(STREET, ClusterOptions { nodes: 1, ..awake() });
    let rock = |id: u64| {
        let centre = at(100.5 + (id % 100) as f32 * 0.4, (id / 100) as f32);
        Obstacle::new(id, centre, Footprint::Circle { radius_m: 0.1 }).into()
    };
    [1..=4096, 4097..=8192, 8193..=9000].into_iter().for_each(|ids| _ = test.apply(place(0, ids.map(rock))));
    kill_every_node(&mut test, "heir");
    assert_eq!(standing(&mut test).len(), 9000);
    let counts = test.cluster.node("heir").simulations().map(|(_, sim)| sim.terrain().obstacle_count());
    assert_eq!(Vec::from_iter(counts.take(3)), [9000, 9000, 0]);
}

#[test]
fn obstacle_across_a_border_hides_an_npc_only_while_it_blocks_sight() {
    let npcs = "archetypes: { statue: { sight: 0m, wander: 0m } }\nspawners: [{ archetype: statue, area: [490, 250] }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}visibility: sight\n{npcs}"));
    let client = test.join(1, at(520.0, 250.0));
    test.until("it is seen", |test| test.npcs_in_view(client) == 1);
    let wall = Obstacle::filling(1, Rect::new(at(505.0, 230.0), at(506.0, 270.0)));
    test.apply(place(0, [wall.into()]));
    test.until("it is hidden", |test| test.npcs_in_view(client) == 0);
    test.apply(place(0, [Obstacle { blocks_sight: false, ..wall }.into()]));
    assert!(test.until("it is seen again", |test| test.npcs_in_view(client) == 1) <= 2);
}

#[test]
fn bad_batch_is_refused_whole_with_its_cause() {
    let mut test = TestGame::new(STREET);
    let with = |change: fn(&mut game::Obstacle)| {
        let mut bad = post(2, 30.0);
        change(&mut bad);
        place(0, [post(1, 20.0), bad])
    };
    let cases = [
        (remove([]), "has 0 changes, and must have from 1 to 4096"),
        (remove(1..=4097), "has 4097 changes"),
        (remove([0]), "id cannot be 0"),
        (remove([3, 3]), "obstacle 3: it is placed or removed twice"),
        (place(9, [post(1, 20.0)]), "no space 9"),
        (place(1, [post(1, 60.0)]), "obstacle 1: position [60, 25, 0] is outside the world"),
        (damage(1, f32::NAN), "obstacle 1: amount is NaN"),
        (with(|it| it.shape = None), "obstacle 2: it has no shape"),
        (with(|it| it.shape = Some(game::obstacle::Shape::Box(Default::default()))), "length is 0"),
        (with(|it| it.height = -1.0), "height is -1"),
        (with(|it| it.health = Some(0.0)), "health must be above 0"),
        (with(|it| it.health = Some(101.0)), "at most the full health"),
    ];
    for (kind, cause) in cases {
        test.clear_responses();
        test.issue(kind);
        test.seconds(1);
        let errors = test.received(|response| &response.errors);
        assert!(matches!(&errors[..], [error] if error.message.contains(cause)), "{cause}: {errors:?}");
    }
    assert_eq!(standing(&mut test), []);
}

#[test]
fn space_refuses_a_batch_that_would_pass_its_limit() {
    let mut test = TestGame::new(STREET);
    test.until("all regions are dormant", all_sleep);
    let posts = |ids: std::ops::Range<u64>| {
        ids.map(|id| {
            Obstacle::new(id, at((id % 800) as f32, (id % 97) as f32), Footprint::Circle { radius_m: 0.5 })
                .into()
        })
    };
    (0..100).for_each(|batch| _ = test.apply(place(0, posts(1 + batch * 2500..2501 + batch * 2500))));
    let command = test.issue(place(0, posts(250_000..250_002)));
    let refusal = test.await_outcome(command).refusal.unwrap();
    assert_eq!(refusal.reason(), game::refusal::Reason::OverLimit);
    assert_eq!(refusal.message, "space 0 would have more obstacles than the limit of 250000");
    let place = posts(250_000..250_002).collect();
    test.apply(Kind::Obstacles(ObstacleChanges { place, remove: vec![1], ..Default::default() }));
}

#[test]
fn square_refuses_more_obstacles_than_its_limit_also_after_a_takeover() {
    let mut test = TestGame::new(STREET);
    test.apply(place(0, (1..=4096).map(|id| post(id, 250.0))));
    kill_every_node(&mut test, "heir");
    let command = test.issue(place(0, [post(5000, 100.0), post(5001, 251.0)]));
    let message = test.await_outcome(command).refusal.unwrap().message;
    assert_eq!(message, "obstacle 5001: its 16 m square would have more obstacles than the limit of 4096");
    test.apply(place(0, [post(1, 251.0)]));
    test.apply(place(0, [post(5001, 251.0), post(1, 100.0)]));
    assert_eq!(standing(&mut test).len(), 4097);
}

#[test]
fn backlog_of_events_refuses_only_damage_and_is_acknowledged_a_response_at_a_time() {
    let mut test = TestGame::new(STREET);
    test.apply(place(0, [game::Obstacle { health: Some(1e9), full_health: None, ..post(1, 250.0) }]));
    let damage_often = ObstacleChanges {
        damage: vec![ObstacleDamage { id: 1, amount: 1.0, attacker: 7 }; 4096],
        ..Default::default()
    };
    let commands = [(); 8].map(|()| test.issue(Kind::Obstacles(damage_often.clone())));
    test.await_outcome(commands[7]);
    test.tick();
    let command = test.issue(damage(1, 1.0));
    assert!(test.await_outcome(command).refusal.unwrap().message.contains("are acknowledged"));
    test.apply(place(0, [post(2, 260.0)]));
    assert_eq!((standing(&mut test).len(), hits(&mut test).len()), (2, 8 * 4096));

    let game = test.game;
    for response in std::mem::take(&mut test.game(game).responses) {
        let acknowledged_events = response.events.iter().map(|event| event.id).collect();
        test.send(PlayRequest { acknowledged_events, ..Default::default() });
    }
    test.seconds(1);
    assert_eq!(test.game(game).closed, None);
    test.apply(damage(1, 1.0));
}

#[test]
fn hits_across_a_border_add_up_to_one_fall_through_repeats_and_crashes() {
    let yaml = format!(
        "{TWO_REGIONS}archetypes: {{ ram: {{ sight: none, leash: none, always_awake: true, breach: {{ damage: 1 }} }} }}"
    );
    let mut test = TestGame::new(&yaml);
    // The ram's pen is in region 0, and its weak wall is in region 1.
    let sides = [
        [495.0, 245.0, 506.0, 246.0],
        [495.0, 254.0, 506.0, 255.0],
        [501.0, 245.0, 502.0, 255.0],
        [494.0, 245.0, 495.0, 255.0],
    ];
    let wall = |(id, [a, b, c, d]): (u64, [f32; 4])| {
        Obstacle::filling(id, Rect::new(at(a, b), at(c, d)))
            .with_health(if id == 3 { 12.0 } else { 1000.0 })
            .into()
    };
    test.apply(place(0, (1..).zip(sides).map(wall)));
    let position = Some(at(498.0, 250.0).extend(0.0).into());
    let ram = test
        .apply(Kind::Spawn(game::Spawn { archetype: "ram".to_owned(), position, ..Default::default() }))
        .spawned[0];
    let order = game::Order {
        kind: Some(game::order::Kind::GoTo(at(540.0, 250.0).extend(0.0).into())),
        timeout_s: 0.0,
    };
    let commands = vec![game::Command {
        command: 100,
        target: Some(ram),
        kind: Some(Kind::Order(order)),
        issued_tick: 0,
    }];
    test.send(PlayRequest { commands, ..Default::default() });
    test.cluster.bus =
        NetworkFaults { repeat: 0.8, delay_us: 1000, jitter_us: 200_000, ..Default::default() };
    for (count, region) in [(3, 1), (6, 0)] {
        test.until("it has struck", |test| hits(test).len() >= count);
        test.kill_the_owner_of(region, &format!("heir-{region}"));
    }
    test.until("it is through", |test| {
        test.find(NpcId(ram.npc))
            .is_some_and(|(_, _, members)| members[0].motion.ground(test.cluster.now()).x > 530.0)
    });
    let events = hits(&mut test);
    let hit = |health: u32| event::ObstacleHit {
        obstacle: 3,
        damage: 1.0,
        health: health as f32,
        player: 0,
        command: 1,
    };
    let expected =
        (0..12).rev().map(hit).map(event::Kind::ObstacleHit).chain([event::Kind::ObstacleFell(hit(0))]);
    assert_eq!(Vec::from_iter(events.iter().flat_map(|event| event.kind.clone())), Vec::from_iter(expected));
    assert!(
        events.iter().all(|event| event.npc == Some(ram) && event.archetype == "ram" && event.id >> 32 == 1)
    );
    assert_eq!(BTreeSet::from_iter(events.iter().map(|event| event.tick)).len(), 12, "no hit counts twice");
    assert_eq!(standing(&mut test).len(), 3);
}

#[test]
fn logs_stay_bounded_however_often_obstacles_change() {
    let options = ObstacleBenchOptions { obstacles: 200, changes_per_s: 100, regions_a_side: 2 };
    let sample = ObstacleBench::start(options).unwrap().run(120).unwrap();
    assert!(sample.changes_applied > 11_950 && sample.standing.abs_diff(200) <= 1, "{sample:?}");
    assert!(sample.appended_bytes_per_s * 120.0 > 2e6 && sample.stored_bytes < 500_000, "{sample:?}");
}
