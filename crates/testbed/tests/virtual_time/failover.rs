//! What survives when a node dies, a node pauses or the store stalls.

use throng_cluster::Entry;
use throng_proto::coordinator::RegionState;

use crate::harness::*;

fn wolves() -> String {
    format!(
        "{TWO_REGIONS}archetypes: {{ wolf: {{ leash: 300m }} }}\nspawners: [{{ archetype: wolf, area: [200, 200], size: 3, spread: 4m, respawn: 1h }}]"
    )
}

#[test]
fn dead_nodes_regions_resume_within_three_seconds_with_every_acknowledged_fact() {
    let mut test = TestGame::new(&wolves());
    let (ids, client) = (test.ids(), test.join(1, at(205.0, 200.0)));
    test.seconds(2);
    let commands = [test.hit(1, ids[0], 1, 100.0), test.hit(1, ids[1], 1, 30.0)];
    test.walk(1, at(3.0, 0.0));
    test.seconds(10);
    assert!(commands.iter().all(|&command| test.outcome(command) == Some(outcome::Result::Applied)));
    let (before, owner) = (test.npc(ids[1]).motion.ground(test.cluster.now()), test.owner(0));
    let (mut view_checker, respawn_at) =
        (ViewChecker::new(&mut test, client, &ids), test.npc(ids[0]).done_at);

    test.cluster.kill_node(&owner);
    let ticks = (1..).find(|_| (view_checker.watch(&mut test), test.find(ids[0]).is_some()).1).unwrap();
    assert!(ticks < 30, "{ticks}");
    let npc = test.npc(ids[1]);
    assert_eq!(
        (npc.health, npc.target(), test.npc(ids[0]).done_at),
        (70.0, Some(EntityRef::Player(PlayerId(1))), respawn_at)
    );
    assert!(
        before.x - npc.motion.ground(test.cluster.now()).x < 2.0 * 4.0,
        "it rewound more than two seconds"
    );
    (0..30).for_each(|_| view_checker.watch(&mut test));
    assert_eq!(test.npc(ids[1]).target(), Some(EntityRef::Player(PlayerId(1))));
}

#[test]
fn paused_and_replaced_owner_commits_nothing_and_hurts_nobody() {
    let mut test = TestGame::new(&wolves());
    test.place(1, at(200.0, 200.0));
    test.seconds(5);
    let (ids, stale_owner) = (test.ids(), test.owner(0));
    test.cluster.pause_node(&stale_owner, 8 * SECOND_US);
    test.seconds(4);
    assert_ne!(test.owner(0), stale_owner);
    for &npc in &ids {
        test.hit(1, npc, 1, 100.0);
    }
    test.seconds(1);
    test.clear_responses();
    // The paused node resumes with stale state, in which its wolves are alive and beside the player.
    test.seconds(10);
    assert_eq!(test.received(|response| &response.attacks), []);
    assert_eq!((test.cluster.audit().dead, test.cluster.groups().count()), (3, 1));
}

#[test]
fn nobody_hears_of_a_death_until_it_is_stored() {
    let mut test = TestGame::new(&wolves());
    let (npc, client) = (test.ids()[0], test.join(1, at(225.0, 200.0)));
    test.seconds(2);
    test.cluster.store.loss = 1.0;
    let command = test.hit(1, npc, 1, 100.0);
    test.seconds(3);
    let is_death = |event: &Event| matches!(event, Event::Died(_));
    assert!(
        !test.entity_in_view(client, npc).unwrap().is_dead()
            && !test.take_events(client).iter().any(is_death)
    );
    assert_eq!((test.outcome(command), test.received(|response| &response.deaths)), (None, Vec::new()));
    let stopped = test.entity_in_view(client, npc).unwrap().segment();
    assert_eq!(stopped.from(), stopped.to(), "it stops at once all the same");

    test.cluster.store.loss = 0.0;
    test.seconds(1);
    assert!(
        test.entity_in_view(client, npc).unwrap().is_dead() && test.take_events(client).iter().any(is_death)
    );
    assert_eq!(test.outcome(command), Some(outcome::Result::Applied));
}

#[test]
fn region_goes_quiet_after_ten_seconds_of_stalled_appends_and_comes_back_without_moving() {
    let mut test = TestGame::new(&wolves());
    test.place(1, at(200.0, 200.0));
    let (owner, attacks_in) = (test.owner(0), |test: &mut TestGame, seconds| {
        test.clear_responses();
        test.seconds(seconds);
        test.received(|response| &response.attacks).len()
    });
    test.cluster.store.loss = 1.0;
    attacks_in(&mut test, 7);
    assert!(attacks_in(&mut test, 3) > 0);
    attacks_in(&mut test, 2);
    assert_eq!(attacks_in(&mut test, 5), 0);
    test.cluster.store.loss = 0.0;
    assert!(attacks_in(&mut test, 3) > 0);
    assert_eq!((test.owner(0), test.cluster.status().regions[0].epoch), (owner, 1));
}

#[test]
fn region_larger_than_one_record_survives_its_node() {
    let yaml = "archetypes: { ant: {} }\nspawners: [{ archetype: ant, area: { from: [50, 50], to: [450, 450] }, groups: 4000, size: 5 }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{yaml}"));
    assert!(test.cluster.logs.read(0).iter().map(|entry| entry.record.len()).sum::<usize>() > 1 << 20);
    let owner = test.owner(0);
    test.cluster.kill_node(&owner);
    test.seconds(3);
    assert_eq!(test.cluster.groups().count(), 4000);
    assert!(test.cluster.audit().is_clean());
}

#[test]
fn logs_stay_short_however_long_a_fight_goes_on() {
    let mut test = TestGame::new(&wolves());
    test.place(1, at(200.0, 200.0));
    let longest = (0..30).map(|_| (test.seconds(30), test.cluster.logs.read(0).len()).1).max().unwrap();
    assert!(longest < 400, "{longest} of some 900 records were kept");
    assert!(test.cluster.audit().is_clean());
}

#[test]
fn damaged_log_stops_its_region_alone_and_is_left_as_it_is() {
    let mut test = TestGame::new(&wolves());
    let owner = test.owner(0);
    test.cluster.kill_node(&owner);
    test.tick();
    let last = test.cluster.logs.read(0).pop().unwrap().sequence;
    test.cluster.logs.append(0, last, b"\xff\xff not a record".to_vec().into()).unwrap();
    let damaged: Vec<Entry> = test.cluster.logs.read(0);
    test.seconds(20);
    let status = test.cluster.status();
    assert_eq!(
        (status.regions[0].state(), status.regions[1].state().is_owned()),
        (RegionState::Damaged, true)
    );
    assert_eq!(test.cluster.logs.read(0), damaged);
    let audit = test.cluster.audit();
    assert_eq!((audit.damaged.len(), audit.missing.len()), (1, 3));
}

#[test]
fn vanished_log_is_an_error_and_never_a_fresh_start() {
    let mut test = TestGame::new(&wolves());
    let owner = test.owner(0);
    test.cluster.kill_node(&owner);
    test.tick();
    test.cluster.logs = Default::default();
    test.seconds(10);
    assert_eq!(
        (test.cluster.status().regions[0].state(), test.cluster.logs.read(0)),
        (RegionState::Damaged, Vec::new())
    );
}

#[test]
fn audit_finds_the_duplicate_and_the_loss_that_a_log_restored_from_backup_makes() {
    let yaml = "routes: { road: { waypoints: [[450, 250], [900, 250]] } }
archetypes: { mule: { always_awake: true } }\nspawners: [{ archetype: mule, route: road, size: 2 }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{yaml}"));
    let backups = [0, 1].map(|region| test.cluster.logs.read(region));
    test.seconds(60);
    let with_backup = |region: usize| {
        let entries = [backups[region].clone(), test.cluster.logs.read(1 - region as u32)].concat();
        throng_region_node::audit(&test.cluster.world, &Default::default(), &entries)
    };
    assert!(test.cluster.audit().is_clean());
    assert_eq!((with_backup(0).doubled, with_backup(1).missing), (test.ids(), test.ids()));
}

#[test]
fn npc_stays_in_view_until_its_death_is_stored_however_short_lived_its_corpse() {
    let mut test = TestGame::new(&wolves().replace("leash:", "corpse: 1s, leash:"));
    let (npc, client) = (test.ids()[0], test.join(1, at(250.0, 200.0)));
    test.seconds(2);
    test.cluster.store.loss = 1.0;
    test.hit(1, npc, 1, 100.0);
    test.seconds(6);
    assert!(!test.entity_in_view(client, npc).unwrap().is_dead());
    test.cluster.store.loss = 0.0;
    test.seconds(3);
    assert!(test.entity_in_view(client, npc).is_none());
    assert!(test.take_events(client).iter().any(|event| matches!(event, Event::Died(_))));
}

#[test]
fn hits_go_on_landing_through_a_long_stall_and_are_answered_after_it() {
    let mut test = TestGame::new(&wolves().replace("leash:", "health: 10000, leash:"));
    let npc = test.ids()[0];
    test.place(1, at(250.0, 200.0));
    test.seconds(2);
    test.cluster.store.loss = 1.0;
    for _ in 0..80 {
        for _ in 0..30 {
            test.hit(0, npc, 1, 1.0);
        }
        test.tick();
    }
    assert_eq!(test.npc(npc).health, 10_000.0 - 2400.0);
    test.cluster.store.loss = 0.0;
    test.seconds(2);
    let outcomes = test.received(|response| &response.outcomes);
    assert_eq!(outcomes.iter().filter(|outcome| outcome.result() == outcome::Result::Applied).count(), 2400);
}
