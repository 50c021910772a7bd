use std::ptr::null_mut;
use std::sync::Arc;

use throng_c::ThrongEventKind::*;
use throng_c::*;
use throng_client::{
    Blackboard, Death, Engine, EntityId, Fact, FactValue, NpcId, PlayerId, SpaceId, Vec3, Vitals,
};
use throng_spatial::{ActiveModifier, AimedShape, Facing, Shape, Telegraph, Vec2};
use throng_wire::{Addition, Change, ServerMessage, Update};

use crate::harness::*;

fn along_x(x: f32) -> ThrongVector {
    ThrongVector { x, y: 0.0, z: 0.0 }
}

#[test]
fn an_entity_is_placed_at_any_time() {
    let (game, _peer) = playing();
    let expected = ThrongEntity {
        id: 1,
        action_start_s: START_S,
        kind: ThrongKind::Npc,
        position: game.npc(1, START_S + 2.0).unwrap().position,
        velocity: along_x(5.0),
        health: 1.0,
        archetype: 1,
        action: 0,
        life: 1,
        plan_generation: 0,
        facing: along_x(1.0),
        ..ThrongEntity::default()
    };
    assert_eq!(game.npc(1, START_S + 2.0), Ok(expected));
    for seconds in [0.0, 0.013, 2.0] {
        assert!((game.npc(1, START_S + seconds).unwrap().position.x - 5.0 * seconds as f32).abs() < 1e-4);
    }
    let arrived = game.npc(1, START_S + 1001.0).unwrap();
    assert_eq!((arrived.position, arrived.velocity), (along_x(5000.0), along_x(0.0)));
}

#[test]
fn points_velocities_and_facings_are_in_the_engines_coordinates() {
    let editors = [
        (
            Engine::Unity,
            ThrongEngine::Unity,
            [[3.0, 6.0, -9.0], [0.0, 1.0, -5.0], [0.0, 0.0, -1.0], [0.0, 0.0, -40.0]],
        ),
        (
            Engine::Unreal,
            ThrongEngine::Unreal,
            [[300.0, 900.0, 600.0], [0.0, 500.0, 100.0], [0.0, 1.0, 0.0], [0.0; 3]],
        ),
    ];
    for (engine, named, expected) in editors {
        let (mut game, mut peer) = logging_in();
        peer.welcome_with(engine);
        game.until(Connected);
        peer.describe_space("keep", &[]);
        let motion = Some(walk(Vec3::new(3.0, 4.0, 5.0), Vec3::new(3.0, 14.0, 7.0), START));
        peer.show(&[(0, enter(1))]);
        let vitals = Some(Vitals { health: 255, life: 2, archetype: 0 });
        peer.show(&[(0, Change::Update(Update { motion, vitals, ..Update::default() }))]);
        game.until(Entered);

        let welcome = fill(|to, size| unsafe { throng_get_welcome(game.client, to, size) }).unwrap();
        let space = fill(|to, size| unsafe { throng_get_space(game.client, to, size) }).unwrap();
        assert_eq!((welcome.engine, space.size_x_m, space.size_y_m), (named, 60.0, 40.0));
        let npc = game.npc(1, START_S + 1.0).unwrap();
        for (got, expected) in [npc.position, npc.velocity, npc.facing, space.min].into_iter().zip(expected) {
            assert!(Vec3::new(got.x, got.y, got.z).abs_diff_eq(expected.into(), 1e-2), "{got:?} in {npc:?}");
        }
    }
}

#[test]
fn a_caller_built_with_the_first_structs_still_reads_the_welcome_and_the_space() {
    let (game, _peer) = playing();
    let (mut welcome, mut space) = (ThrongWelcome::default(), ThrongSpace::default());
    ok(unsafe { throng_get_welcome(game.client, &mut welcome, 24) });
    ok(unsafe { throng_get_space(game.client, &mut space, 16) });
    assert_eq!((welcome.view_m, welcome.units_per_m, space.size_y_m, space.max.x), (50.0, 0.0, 40.0, 0.0));
}

#[test]
fn velocity_turns_when_the_drawn_walk_does() {
    let (mut game, mut peer) = playing();
    let motion = Some(walk(Vec3::X * 2500.0, Vec3::ZERO, START.after(20 * 500)));
    peer.show(&[(0, Change::Update(Update { motion, ..Update::default() }))]);
    assert_eq!(game.update()[0].changes, THRONG_CHANGED_MOTION);
    let velocities = [499.9, 500.1].map(|seconds| game.npc(1, START_S + seconds).unwrap().velocity);
    assert_eq!(velocities, [along_x(5.0), along_x(-5.0)]);
}

#[test]
fn nothing_changes_between_updates_and_events_agree_with_the_frame() {
    let (mut game, mut peer) = playing();
    peer.show(&[(0, Change::Leave), (1, enter(2)), (2, enter(3))]);
    peer.show(&[(2, Change::Leave)]);
    let in_view = |game: &Game| [1, 2, 3].map(|id| game.npc(id, START_S).is_ok());
    assert_eq!(in_view(&game), [true, false, false]);

    let events: Vec<_> = game.update().iter().map(|event| (event.kind, event.entity_id)).collect();
    assert_eq!(events, [(Entered, 2), (Left, 1)]);
    assert_eq!((in_view(&game), game.frame.entity_count), ([false, true, false], 1));
    assert_eq!(game.update(), []);
}

#[test]
fn a_change_says_what_changed_and_facts_are_read_by_name() {
    let (mut game, mut peer) = playing();
    let values = [FactValue::Flag(true), FactValue::Number(0.5), FactValue::Player(Some(PlayerId(u64::MAX)))];
    let facts = (0..).zip(values).map(|(index, value)| Fact { index, value }).collect();
    let blackboard = Some(Arc::new(Blackboard { plan_generation: 4, facts }));
    let vitals = Some(Vitals { health: 51, life: 1, archetype: 1 });
    peer.show(&[(0, Change::Update(Update { vitals, blackboard, ..Update::default() }))]);
    assert_eq!(game.update()[0].changes, THRONG_CHANGED_HEALTH | THRONG_CHANGED_FACTS);
    let npc = game.npc(1, START_S).unwrap();
    assert_eq!((npc.health, npc.plan_generation), (0.2, 4));

    let (mut facts, mut count) = ([ThrongFact::default(); THRONG_MAX_FACTS], 0);
    ok(unsafe {
        throng_get_facts(game.client, 1, facts.as_mut_ptr(), size_of::<ThrongFact>(), 8, &mut count)
    });
    assert_eq!((count, facts[0].flag, facts[1].number, facts[2].player), (3, 1, 0.5, u64::MAX));
    let find = |name| fill(|to, size| unsafe { throng_find_fact(game.client, 1, name, to, size) });
    assert_eq!(find(c"Alarms".as_ptr()), Ok(facts[1]));
    assert_eq!(find(c"mood".as_ptr()), Err(ThrongResult::NotFound));
}

#[test]
fn a_fight_is_read_and_a_telegraph_has_one_event() {
    let (mut game, mut peer) = playing();
    let area = AimedShape {
        shape: Shape::Line { length_m: 20.0, width_m: 2.0 },
        origin: Vec3::X,
        direction: Vec2::X,
    };
    let [starts_at, lands_at, ends_at] = [1, 21, 41].map(|ticks| START.after(ticks));
    let addition = Addition {
        facing: Some(Facing(64)),
        target: Some(Some(EntityId::Player(PlayerId(7)))),
        telegraphs: Some(
            vec![Telegraph { area, action: 3, starts_at, lands_at, ends_at, is_helpful: false }].into(),
        ),
        modifiers: Some(
            vec![ActiveModifier { modifier: 1, stacks: 3, ends_at: Some(START.after(100)) }].into(),
        ),
    };
    peer.show_with(&[(0, Change::Update(Update::default()))], &addition);
    let events = game.update();
    assert_eq!(kinds(&events), [Changed, ThrongEventKind::Telegraph]);
    let all =
        THRONG_CHANGED_FACING | THRONG_CHANGED_TARGET | THRONG_CHANGED_TELEGRAPHS | THRONG_CHANGED_MODIFIERS;
    assert_eq!((events[0].changes, events[1].entity_id), (all, 1));
    peer.show_with(&[(0, Change::Update(Update::default()))], &addition);
    assert_eq!(game.update(), []);

    let npc = game.npc(1, events[1].time_s).unwrap();
    assert_eq!(
        (npc.target_kind, npc.target_id, npc.telegraph_count, npc.modifier_count),
        (ThrongKind::Player, 7, 1, 1)
    );
    let later = game.npc(1, START_S + 500.0).unwrap();
    assert_eq!((later.facing.y, later.telegraph_count), (1.0, 0));
    let read = fill(|to, size| unsafe {
        throng_get_telegraphs(game.client, 1, START_S + 0.55, to, size, 1, null_mut())
    });
    let expected = ThrongTelegraph {
        start_s: START_S + 0.05,
        lands_s: START_S + 1.05,
        end_s: START_S + 2.05,
        shape: ThrongShape::Line,
        origin: along_x(1.0),
        direction_x: 1.0,
        length_m: 20.0,
        width_m: 2.0,
        progress: 0.5,
        action: 3,
        ..ThrongTelegraph::default()
    };
    assert_eq!(read, Ok(expected));
    let read = fill(|to, size| unsafe { throng_get_modifiers(game.client, 1, to, size, 1, null_mut()) });
    assert_eq!(read, Ok(ThrongModifier { end_s: START_S + 5.0, index: 1, stacks: 3 }));
    assert_eq!(game.name(ThrongTable::Modifiers, 1).unwrap(), "burning");
}

#[test]
fn a_new_space_comes_between_the_old_entities_and_the_new() {
    let (mut game, mut peer) = playing();
    peer.space = SpaceId(70_000);
    peer.show(&[(0, enter(1))]);
    assert_eq!((kinds(&game.update()), game.frame.is_loading), (vec![Left], 1));
    peer.describe_space("crypt", &["east", "west"]);
    assert_eq!(kinds(&game.until(Space)), [Space, Entered]);
    let space = fill(|to, size| unsafe { throng_get_space(game.client, to, size) });
    let (min, max) = (along_x(0.0), ThrongVector { x: 60.0, y: 40.0, z: 0.0 });
    assert_eq!(
        space,
        Ok(ThrongSpace { id: 70_000, shut_door_count: 2, size_x_m: 60.0, size_y_m: 40.0, min, max })
    );
    assert_eq!(game.name(ThrongTable::Map, 0).unwrap(), "crypt");

    peer.describe_space("crypt", &["west"]);
    assert_eq!(kinds(&game.until(Doors)), [Doors]);
    assert_eq!(game.name(ThrongTable::ShutDoors, 0).unwrap(), "west");
}

#[test]
fn a_death_and_the_longest_message_arrive_whole() {
    let (mut game, mut peer) = playing();
    peer.tell(ServerMessage::Death(Death::new(NpcId(1), 3, Some(PlayerId(7)), START)));
    let death = game.until(Died)[0];
    assert_eq!((death.entity_id, death.life, death.killer, death.time_s), (1, 3, 7, START_S));

    let sent: Vec<u8> = (0..THRONG_MAX_MESSAGE_BYTES).map(|index| index as u8).collect();
    peer.tell(ServerMessage::Game(sent.clone()));
    let mut bytes = vec![0; game.until(Message)[0].message_bytes as usize];
    let (to, mut length) = (bytes.as_mut_ptr(), 0);
    let result = unsafe { throng_get_message(game.client, 0, to, sent.len() - 1, &mut length) };
    assert_eq!((result, length), (ThrongResult::BufferTooSmall, sent.len()));
    ok(unsafe { throng_get_message(game.client, 0, to, length, &mut length) });
    assert_eq!(bytes, sent);
}

#[test]
fn names_added_by_a_new_world_can_be_read() {
    let (mut game, mut peer) = playing();
    assert_eq!(game.name(ThrongTable::Actions, 1), Err(ThrongResult::NotFound));
    let [archetypes, actions, facts] =
        [vec!["wolf", "大鹿"], vec!["idle", "howl"], vec!["angry", "alarms", "foe"]]
            .map(|names| names.into_iter().map(String::from).collect());
    peer.tell(ServerMessage::Names(throng_wire::Names { archetypes, actions, facts, ..Default::default() }));
    peer.tell(ServerMessage::Game(Vec::new()));
    game.until(Message);
    assert_eq!(game.name(ThrongTable::Actions, 1).unwrap(), "howl");
    assert_eq!(game.name(ThrongTable::Facts, 2).unwrap(), "foe");
}

#[test]
fn messages_lost_to_a_long_frame_are_counted() {
    let (mut game, mut peer) = playing();
    (0..4100).for_each(|_| peer.tell(ServerMessage::Game(vec![1])));
    // A second welcome makes the client hang up, which shows that it has read all the rest.
    peer.tell(ServerMessage::Welcome(throng_client::Welcome::new(PlayerId(7), rate())));
    peer.gateway.wait(peer.connection.closed());
    let events = game.until(Closed);
    assert_eq!((events[0].kind, events[0].lost_count), (Overflowed, 4));
    assert_eq!(events.iter().filter(|event| event.kind == Message).count(), 4096);
}
