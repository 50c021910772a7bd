//! Facing, targets, telegraphs and modifiers reach clients and game servers, and a client's delay reaches game servers.

use game::client_event::Event as ClientEvent;
use game::command::Kind;
use throng_client::{Input, Shape};
use throng_wire::{Acks, InputPacket};

use crate::harness::*;
use crate::orders::{command, submit_and_wait};

const PLAYER: EntityId = EntityId::Player(PlayerId(1));

/// A mage that stands just west of the border, and keeps setting fire to the ground under its target.
const MAGE: &str = "modifiers:
  blessed: { damage_dealt: 125%, public: true, stacks: 3 }
  secret: { damage_taken: 50% }
archetypes:
  mage:
    sight: 30m
    wander: 0m
    turn: 90deg/s
    attack: none
    abilities:
      fire: { range: 25m, windup: 2s, cooldown: 5s, damage: 5, shape: { circle: 4m }, linger: { for: 6s, every: 1s } }
    run: 0m/s
    walk: 0m/s
spawners: [{ archetype: mage, area: [495, 250] }]";

fn duel(yaml: &str, position: Vec2) -> (TestGame, ClientIndex, NpcId) {
    let mut test = TestGame::new(yaml);
    let (client, npc) = (test.join(1, position), test.ids()[0]);
    (test, client, npc)
}

/// The player is in the region beside the mage's.
fn mage_duel() -> (TestGame, ClientIndex, NpcId) {
    duel(&format!("{TWO_REGIONS}{MAGE}"), at(505.0, 260.0))
}

fn run_command(test: &mut TestGame, number: u64, npc: NpcId, kind: Kind) -> game::Outcome {
    let command = command(test, number, Some(npc), kind);
    let outcome = submit_and_wait(test, &command);
    assert_eq!(outcome.result(), outcome::Result::Applied, "{outcome:?}");
    outcome
}

fn modifier(name: &str) -> Kind {
    Kind::Modifier(game::Modifier { name: name.to_owned(), ..Default::default() })
}

/// An NPC's target, the action and ticks of each telegraph, and the name and stacks of each modifier.
type Fight = (Option<EntityId>, Vec<(String, [u64; 3])>, Vec<(String, u8)>);

fn fight_on_server(test: &TestGame, npc: NpcId) -> Fight {
    let (npc, world) = (test.npc(npc), &test.cluster.world);
    let target = npc.shown_target().map(|target| match target {
        EntityRef::Player(player) => EntityId::Player(player),
        EntityRef::Npc(npc, _) => EntityId::Npc(npc),
    });
    let telegraphs = npc.telegraphs(&world.rules).map(|it| {
        (world.action_names[usize::from(it.action)].clone(), [it.starts_at.0, it.lands_at.0, it.ends_at.0])
    });
    let modifiers = npc.public_modifiers(&world.rules);
    let modifiers =
        modifiers.map(|it| (world.rules.modifiers[usize::from(it.modifier)].name.to_string(), it.stacks));
    (target, telegraphs.collect(), modifiers.collect())
}

fn fight_on_client(test: &mut TestGame, client: ClientIndex, npc: NpcId) -> Option<Fight> {
    let session = test.session(client);
    let (entity, names) = (session.view().get(EntityId::Npc(npc))?, session.welcome()?);
    let telegraphs = entity.telegraphs().map(|it| {
        (names.actions[usize::from(it.action)].clone(), [it.starts_at.0, it.lands_at.0, it.ends_at.0])
    });
    let modifiers =
        entity.modifiers().iter().map(|it| (names.modifiers[usize::from(it.modifier)].clone(), it.stacks));
    Some((entity.target(), telegraphs.collect(), modifiers.collect()))
}

fn is_facing_right(test: &mut TestGame, client: ClientIndex, npc: NpcId) -> bool {
    let facing = test.npc(npc).facing_direction();
    test.entity_in_view(client, npc).is_some_and(|entity| entity.facing().distance(facing) < 0.02)
}

/// Fails if the client is ever wrong about the NPC for more than `lag_ticks` on end.
#[track_caller]
fn assert_keeps_up(test: &mut TestGame, client: ClientIndex, npc: NpcId, seconds: u32, lag_ticks: u32) {
    let (mut wrong_ticks, mut has_telegraph) = (0, false);
    for _ in 0..seconds * 10 {
        test.tick();
        if test.find(npc).is_some() {
            let (truth, seen) = (fight_on_server(test, npc), fight_on_client(test, client, npc));
            has_telegraph |= !truth.1.is_empty();
            wrong_ticks = if seen.as_ref() == Some(&truth) { 0 } else { wrong_ticks + 1 };
            assert!(wrong_ticks <= lag_ticks, "the client has {seen:?}, and the server {truth:?}");
        }
    }
    assert!(has_telegraph);
}

fn until_telegraph(test: &mut TestGame, npc: NpcId) {
    test.until("a telegraph begins", |test| {
        test.find(npc).is_some() && !fight_on_server(test, npc).1.is_empty()
    });
}

#[test]
fn client_sees_the_facing_the_target_each_telegraph_once_and_only_public_modifiers() {
    let (mut test, client, mage) = mage_duel();
    until_telegraph(&mut test, mage);
    for (number, name) in (1..).zip(["blessed", "secret", "blessed"]) {
        run_command(&mut test, number, mage, modifier(name));
    }
    assert_keeps_up(&mut test, client, mage, 20, 2);
    let (target, _, modifiers) = fight_on_client(&mut test, client, mage).unwrap();
    assert_eq!((target, modifiers), (Some(PLAYER), vec![("blessed".to_owned(), 2)]));
    assert_eq!(test.session(client).welcome().unwrap().turn_rates, [90.0]);
    let entity = test.entity_in_view(client, mage).unwrap();
    assert!(entity.facing().distance(Vec2::ONE.normalize()) < 0.02);
    let circle = entity.telegraphs().next().unwrap();
    assert_eq!((circle.shape, circle.origin.truncate()), (Shape::Circle { radius_m: 4.0 }, at(505.0, 260.0)));
    let starts: Vec<_> = (test.take_events(client).into_iter())
        .filter_map(
            |event| if let Event::TelegraphBegan { starts_at, .. } = event { Some(starts_at) } else { None },
        )
        .collect();
    assert!(starts.len() >= 3 && starts.is_sorted_by(|a, b| a < b), "{starts:?}");
}

#[test]
fn lost_additions_are_repaired_and_a_late_joiner_gets_them_all() {
    let (mut test, early, mage) = mage_duel();
    until_telegraph(&mut test, mage);
    test.internet = NetworkFaults { loss: 1.0, ..NetworkFaults::default() };
    run_command(&mut test, 1, mage, modifier("blessed"));
    test.place(1, at(485.0, 240.0));
    test.seconds(8);
    assert_ne!(fight_on_client(&mut test, early, mage), Some(fight_on_server(&test, mage)));
    assert!(!is_facing_right(&mut test, early, mage));
    test.internet = BAD_INTERNET;
    let late = test.join(2, at(450.0, 250.0));
    test.seconds(3);
    for client in [early, late] {
        assert_keeps_up(&mut test, client, mage, 30, 20);
        assert!(is_facing_right(&mut test, client, mage));
    }
}

#[test]
fn npc_whose_walk_is_over_enters_facing_the_way_that_it_walked() {
    let yaml = "archetypes: { cow: { always_awake: true, sight: 0m, tree: { do: go_to, to: [90, 240] } } }
spawners: [{ archetype: cow, area: [100, 250] }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{yaml}"));
    test.seconds(30);
    let (client, cow) = (test.join(1, at(100.0, 200.0)), test.ids()[0]);
    test.seconds(2);
    let entity = test.entity_in_view(client, cow).unwrap();
    assert!(entity.segment().is_standing() && entity.facing().distance(-Vec2::ONE.normalize()) < 0.02);
}

#[test]
fn client_keeps_up_while_the_fight_crosses_a_border() {
    let yaml = format!("{TWO_REGIONS}{MAGE}")
        .replace("run: 0m/s\n    walk: 0m/s", "leash: 200m")
        .replace("range: 25m", "range: 11m");
    let (mut test, client, mage) = duel(&yaml, at(505.0, 250.0));
    until_telegraph(&mut test, mage);
    run_command(&mut test, 1, mage, modifier("blessed"));
    assert_eq!(test.find(mage).unwrap().0, RegionId(0));
    test.walk(1, at(1.0, 0.0));
    assert_keeps_up(&mut test, client, mage, 25, 5);
    assert_eq!(test.find(mage).unwrap().0, RegionId(1));
    let (target, _, modifiers) = fight_on_client(&mut test, client, mage).unwrap();
    assert_eq!((target, modifiers.len()), (Some(PLAYER), 1));
}

#[test]
fn client_keeps_up_after_a_takeover() {
    let (mut test, client, mage) = mage_duel();
    until_telegraph(&mut test, mage);
    run_command(&mut test, 1, mage, modifier("blessed"));
    test.kill_the_owner_of(0, "heir");
    test.seconds(2);
    assert_keeps_up(&mut test, client, mage, 15, 2);
    assert!(is_facing_right(&mut test, client, mage));
    assert_eq!(fight_on_client(&mut test, client, mage).unwrap().2, [("blessed".to_owned(), 1)]);
}

#[test]
fn names_stay_right_and_turn_rates_change_when_a_push_renumbers_modifiers_and_actions() {
    let (mut test, client, mage) = mage_duel();
    until_telegraph(&mut test, mage);
    run_command(&mut test, 1, mage, modifier("blessed"));
    let pushed = MAGE
        .replace("modifiers:\n", "modifiers:\n  angry: { speed: 110%, public: true }\n")
        .replace("abilities:\n", "abilities:\n      bash: { damage: 1, below: 1% }\n")
        .replace("90deg/s", "180deg/s");
    let indexes = |test: &TestGame| {
        let (npc, rules) = (test.npc(mage), &test.cluster.world.rules);
        (npc.public_modifiers(rules).next().unwrap().modifier, npc.telegraphs(rules).next().unwrap().action)
    };
    let before = indexes(&test);
    test.cluster.push(world(&format!("{TWO_REGIONS}{pushed}"))).unwrap();
    test.seconds(3);
    assert_keeps_up(&mut test, client, mage, 15, 2);
    let after = indexes(&test);
    assert!(before.0 != after.0 && before.1 != after.1, "{before:?} {after:?}");
    assert_eq!(test.session(client).welcome().unwrap().turn_rates, [180.0]);
}

#[test]
fn game_server_is_told_of_each_change_and_reads_private_modifiers() {
    let (mut test, _, mage) = duel(&format!("{TWO_REGIONS}{MAGE}"), at(495.0, 255.0));
    let nearby =
        |test: &mut TestGame| test.received(|it| &it.nearby).into_iter().flat_map(|it| it.npcs).last();
    let names = |npc: &game::Npc| Vec::from_iter(npc.modifiers.iter().map(|it| it.name.clone()));
    until_telegraph(&mut test, mage);
    run_command(&mut test, 1, mage, modifier("secret"));
    test.seconds(1);
    run_command(&mut test, 2, mage, modifier("blessed"));
    (0..3).for_each(|_| test.tick());
    let npc = nearby(&mut test).unwrap();
    assert_eq!(names(&npc), ["blessed"]);
    assert_eq!(npc.target.and_then(|who| who.kind), Some(game::who::Kind::Player(1)));
    assert!(npc.facing.unwrap().y > 0.99);
    let telegraph = &npc.telegraphs[0];
    assert_eq!(
        telegraph.shape,
        Some(game::telegraph::Shape::Circle(game::telegraph::Circle { radius: 4.0 }))
    );
    let ticks = [telegraph.start_tick, telegraph.lands_tick, telegraph.end_tick];
    assert_eq!((telegraph.action.clone(), ticks), fight_on_server(&test, mage).1[0]);

    let read = run_command(&mut test, 3, mage, Kind::ReadNpc(game::ReadNpc {})).npcs.remove(0);
    assert_eq!(names(&read), ["blessed", "secret"]);
    assert_eq!((read.target, read.facing, &read.telegraphs[0]), (npc.target, npc.facing, telegraph));
}

/// A wall hides the mage from the south. Its gap at x = 50 shows the ground at (50, 30) to a viewer at (50, 10).
fn behind_a_wall() -> String {
    let walls = "walls: [{ from: [0, 20], to: [48, 21] }, { from: [52, 20], to: [100, 21] }]";
    format!("size: [100, 60]\nvisibility: sight\n{walls}\n{}", MAGE.replace("[495, 250]", "[28, 25]"))
}

#[test]
fn wall_does_not_hide_an_npc_whose_telegraph_a_viewer_sees_or_stands_in() {
    for (victim, viewer, is_shown) in [
        (at(50.0, 30.0), at(50.0, 10.0), true),
        (at(20.0, 22.0), at(20.0, 19.0), true),
        (at(20.0, 40.0), at(50.0, 10.0), false),
    ] {
        let mut test = TestGame::new(&behind_a_wall());
        let (client, mage) = (test.join(2, viewer), test.ids()[0]);
        test.seconds(2);
        assert!(test.entity_in_view(client, mage).is_none());
        test.place(1, victim);
        until_telegraph(&mut test, mage);
        (0..2).for_each(|_| test.tick());
        assert_eq!(
            test.entity_in_view(client, mage).map(|it| it.telegraphs().count()),
            is_shown.then_some(1)
        );
    }
}

#[test]
fn hidden_player_is_not_named_as_a_target() {
    let mut test = TestGame::new(&behind_a_wall());
    let (early, mage) = (test.join(2, at(80.0, 50.0)), test.ids()[0]);
    test.place(1, at(30.0, 30.0));
    test.seconds(3);
    assert_eq!(test.entity_in_view(early, mage).unwrap().target(), Some(PLAYER));
    test.scripted_players.remove(&1);
    let position = Some(at(30.0, 30.0).extend(0.0).into());
    for tick in 0..100 {
        let players = vec![game::Player { id: 1, position, hidden: true, ..Default::default() }];
        test.send(PlayRequest { players, ..Default::default() });
        if tick % 20 == 19 {
            test.hit(1, mage, 1, 1.0);
        }
        test.tick();
        assert!(tick < 3 || test.entity_in_view(early, mage).unwrap().target().is_none(), "at tick {tick}");
    }
}

fn view_delays(test: &mut TestGame) -> Vec<f32> {
    let events = test.received(|response| &response.clients).into_iter().filter_map(|it| it.event);
    events
        .filter_map(
            |event| if let ClientEvent::Input(input) = event { Some(input.view_delay_s) } else { None },
        )
        .collect()
}

#[test]
fn view_delay_is_the_render_delay_plus_the_latency_and_makes_few_events() {
    let (mut test, client, _) = mage_duel();
    test.internet = NetworkFaults { delay_us: 50_000, ..NetworkFaults::default() };
    test.seconds(10);
    test.session(client).set_input(Input { buttons: 1, ..Input::default() }).unwrap();
    test.seconds(20);
    // The client draws 50 ms of latency and 160 ms of batching behind, and its input takes 50 ms to arrive.
    let delays = view_delays(&mut test);
    assert!(matches!(delays[..], [delay] if (delay - 0.26).abs() < 0.015), "{delays:?}");
    test.internet.delay_us = 150_000;
    test.seconds(30);
    let delays = view_delays(&mut test);
    assert!(delays.len() < 12 && (delays[delays.len() - 1] - 0.46).abs() < 0.035, "{delays:?}");
}

#[test]
fn view_delay_is_estimated_for_an_older_client_and_limited_for_a_liar() {
    let (mut test, client, _) = mage_duel();
    test.internet = NetworkFaults { delay_us: 50_000, ..NetworkFaults::default() };
    test.seconds(10);
    for (buttons, render_delay_ms) in [(1, None), (2, Some(u16::MAX))] {
        let input = Input { buttons, ..Input::default() };
        let sequence = 1_000_000 + u32::from(buttons);
        test.send_datagram(
            client,
            &InputPacket { sequence, acks: Acks::default(), input, render_delay_ms, ack_delay_ms: 0 }
                .encode(),
        );
        (0..3).for_each(|_| test.tick());
    }
    let delays = view_delays(&mut test);
    assert!((delays[0] - 0.25).abs() < 0.015 && delays.last() == Some(&1.0), "{delays:?}");
}
