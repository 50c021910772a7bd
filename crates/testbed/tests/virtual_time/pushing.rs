//! Pushing a new version of the world to a running cluster.

use std::sync::Arc;

use throng_proto::coordinator::{HeartbeatResponse, RegionAssignment, WorldVersions};
use throng_region_node::{ExitError, FetchedWorld, Node, NodeOptions, Output};

use crate::harness::*;

fn before() -> String {
    format!(
        "{TWO_REGIONS}archetypes: {{ wolf: {{ leash: 300m }} }}
spawners: [{{ name: pack, archetype: wolf, area: [450, 250], size: 3, spread: 4m }}]"
    )
}

/// The pushed world: every table is in a different order, and the wolf is tougher and has different animations.
fn after() -> String {
    let archetypes = "archetypes:
  bear: {}
  wolf:
    health: 400
    leash: 300m
    attack: { damage: 33 }
    tree:
      selector:
        - { when: target.in_range, do: attack, plays: maul }
        - { do: chase, plays: stalk }
        - { do: stand }";
    before().replace("archetypes: { wolf: { leash: 300m } }", archetypes)
}

fn names(test: &mut TestGame, client: ClientIndex, npc: NpcId) -> (String, String) {
    let entity = test.entity_in_view(client, npc).unwrap();
    let (archetype, action) = (usize::from(entity.vitals().archetype), usize::from(entity.action().index));
    let welcome = test.session(client).welcome().unwrap();
    (welcome.archetypes[archetype].clone(), welcome.actions[action].clone())
}

#[test]
fn living_npcs_switch_to_a_push_in_mid_chase_and_clients_see_no_jump() {
    let mut test = TestGame::new(&before());
    let (ids, client) = (test.ids(), test.join(1, at(460.0, 250.0)));
    test.seconds(2);
    test.hit(1, ids[1], 1, 25.0);
    test.walk(1, at(4.0, 0.0));
    test.seconds(7);
    let mut view_checker = ViewChecker::new(&mut test, client, &ids);

    test.cluster.push(world(&after())).unwrap();
    (0..100).for_each(|_| view_checker.watch(&mut test));
    assert_eq!(
        (test.npc(ids[1]).health, test.npc(ids[1]).target()),
        (300.0, Some(EntityRef::Player(PlayerId(1))))
    );
    assert_eq!(test.find(ids[1]).unwrap().0, RegionId(1));
    test.walk(1, Vec2::ZERO);
    (0..60).for_each(|_| view_checker.watch(&mut test));
    assert_eq!(names(&mut test, client, ids[1]), ("wolf".to_owned(), "maul".to_owned()));
    assert_eq!(test.received(|response| &response.attacks).pop().unwrap().damage, 33.0);

    test.cluster.push(world(&before())).unwrap();
    (0..30).for_each(|_| view_checker.watch(&mut test));
    assert_eq!((test.npc(ids[1]).health, names(&mut test, client, ids[1]).1.as_str()), (75.0, "attack"));
    assert!(view_checker.longest_step_m < 0.5, "{}", view_checker.longest_step_m);
}

#[test]
fn dormant_npcs_adopt_a_push_when_they_wake() {
    let mut test = TestGame::new(&before());
    let wolf = test.ids()[0];
    test.hit(0, wolf, 1, 25.0);
    test.seconds(70);
    assert!(test.find(wolf).is_none());
    test.cluster.push(world(&after())).unwrap();
    test.seconds(5);
    assert!(test.find(wolf).is_none(), "a push wakes nothing");
    test.place(1, at(400.0, 250.0));
    test.seconds(1);
    assert_eq!(test.npc(wolf).health, 300.0);
}

#[test]
fn push_does_not_show_a_death_that_is_not_yet_stored() {
    let mut test = TestGame::new(&before());
    let (wolf, client) = (test.ids()[0], test.join(1, at(400.0, 250.0)));
    test.seconds(2);
    test.cluster.store.loss = 1.0;
    test.hit(1, wolf, 1, 100.0);
    test.tick();
    test.cluster.push(world(&after())).unwrap();
    test.seconds(3);
    assert!(!test.entity_in_view(client, wolf).unwrap().is_dead());
    test.cluster.store.loss = 0.0;
    test.seconds(2);
    assert!(test.entity_in_view(client, wolf).unwrap().is_dead());
    assert_eq!(test.npc(test.ids()[1]).health, 400.0);
}

#[test]
fn region_that_is_never_done_appending_still_adopts_a_push() {
    let mut test = TestGame::new(&before());
    let wolf = test.ids()[0];
    test.place(1, at(400.0, 250.0));
    test.cluster.store.delay_us = 120_000;
    for tick in 0..40 {
        test.hit(0, wolf, 1, 0.5);
        test.tick();
        if tick == 10 {
            test.cluster.push(world(&after())).unwrap();
        }
    }
    assert!(test.npc(wolf).health > 300.0);
}

#[test]
fn group_in_handoff_stays_in_view_through_a_push() {
    let mut test = TestGame::new(&before());
    let (ids, client) = (test.ids(), test.join(1, at(460.0, 250.0)));
    test.seconds(2);
    test.walk(1, at(4.0, 0.0));
    test.until("it is at the border", |test| test.npc(ids[0]).motion.ground(test.cluster.now()).x > 507.0);
    let (mut view_checker, receiver) = (ViewChecker::new(&mut test, client, &ids), test.owner(1));
    test.cluster.cut_node_from_bus(&receiver, 1_400_000);
    while test.find(ids[0]).is_some() {
        view_checker.watch(&mut test);
    }
    test.cluster.push(world(&after())).unwrap();
    (0..30).for_each(|_| view_checker.watch(&mut test));
    assert_eq!(test.find(ids[0]).unwrap().0, RegionId(1));
}

/// Assigns region 0 to the node. Returns the versions that the node then starts to fetch, and how many regions it has.
fn respond(node: &mut Node, active: u64, staged: u64) -> (Vec<u64>, usize) {
    let assignments = vec![RegionAssignment { epoch: 1, ..Default::default() }];
    let world = Some(WorldVersions { active, staged });
    node.handle_heartbeat_response(0, HeartbeatResponse { assignments, world, ..Default::default() });
    let fetches = node.drain_outputs().filter_map(|output| match output {
        Output::FetchWorld(version) => Some(version),
        _ => None,
    });
    (fetches.collect(), node.reports(0).len())
}

#[test]
fn node_that_missed_a_push_takes_no_region_until_it_has_the_active_world() {
    let mut node = Node::new(Arc::new(world(&before())), 1, 1, NodeOptions::default());
    assert_eq!([respond(&mut node, 2, 0), respond(&mut node, 2, 0)], [(vec![2], 0), (vec![], 0)]);
    node.handle_world(2, FetchedWorld::Unavailable);
    assert_eq!(respond(&mut node, 2, 0), (vec![2], 0));
    node.handle_world(2, FetchedWorld::Compiled(Arc::new(world(&after()))));
    assert_eq!((respond(&mut node, 2, 0), node.world_versions().active), ((vec![], 1), 2));
}

#[test]
fn node_that_cannot_read_a_world_runs_on_while_it_is_staged_and_exits_if_it_becomes_active() {
    let mut node = Node::new(Arc::new(world(&before())), 1, 1, NodeOptions::default());
    assert_eq!(respond(&mut node, 1, 2), (vec![2], 1));
    node.handle_world(2, FetchedWorld::Unreadable("unknown key".to_owned()));
    assert_eq!(respond(&mut node, 1, 2), (vec![], 1));
    assert_eq!((node.world_versions().staged, node.poll_exit()), (1, None));
    respond(&mut node, 2, 0);
    assert_eq!(node.poll_exit(), Some(Err(ExitError::UnreadableWorld("unknown key".to_owned()))));
}
