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
    let mut play = Play::new(&wolves());
    let (ids, client) = (play.ids(), play.join(1, at(205.0, 200.0)));
    play.seconds(2);
    let commands = [play.hit(1, ids[0], 1, 100.0), play.hit(1, ids[1], 1, 30.0)];
    play.walk(1, at(3.0, 0.0));
    play.seconds(10);
    assert!(commands.iter().all(|&command| play.outcome(command) == Some(outcome::Result::Applied)));
    let (before, owner) = (play.npc(ids[1]).motion.ground(play.cluster.now()), play.owner(0));
    let (mut witness, respawn_at) = (Witness::new(&mut play, client, &ids), play.npc(ids[0]).done_at);

    play.cluster.kill_node(&owner);
    let ticks = (1..).find(|_| (witness.watch(&mut play), play.find(ids[0]).is_some()).1).unwrap();
    assert!(ticks < 30, "{ticks}");
    let npc = play.npc(ids[1]);
    assert_eq!(
        (npc.health, npc.target(), play.npc(ids[0]).done_at),
        (70.0, Some(Who::Player(PlayerId(1))), respawn_at)
    );
    assert!(
        before.x - npc.motion.ground(play.cluster.now()).x < 2.0 * 4.0,
        "it rewound more than two seconds"
    );
    (0..30).for_each(|_| witness.watch(&mut play));
    assert_eq!(play.npc(ids[1]).target(), Some(Who::Player(PlayerId(1))));
}

#[test]
fn paused_and_replaced_owner_commits_nothing_and_hurts_nobody() {
    let mut play = Play::new(&wolves());
    play.place(1, at(200.0, 200.0));
    play.seconds(5);
    let (ids, zombie) = (play.ids(), play.owner(0));
    play.cluster.pause_node(&zombie, 8 * SECOND_US);
    play.seconds(4);
    assert_ne!(play.owner(0), zombie);
    for &npc in &ids {
        play.hit(1, npc, 1, 100.0);
    }
    play.seconds(1);
    play.forget_responses();
    // It wakes believing that its wolves are alive and beside the player.
    play.seconds(10);
    assert_eq!(play.heard(|response| &response.attacks), []);
    assert_eq!((play.cluster.audit().dead, play.cluster.groups().count()), (3, 1));
}

#[test]
fn nobody_hears_of_a_death_until_it_is_stored() {
    let mut play = Play::new(&wolves());
    let (npc, client) = (play.ids()[0], play.join(1, at(225.0, 200.0)));
    play.seconds(2);
    play.cluster.store.loss = 1.0;
    let command = play.hit(1, npc, 1, 100.0);
    play.seconds(3);
    let is_death = |event: &Event| matches!(event, Event::Died(_));
    assert!(!play.seen(client, npc).unwrap().is_dead() && !play.take_events(client).iter().any(is_death));
    assert_eq!((play.outcome(command), play.heard(|response| &response.deaths)), (None, Vec::new()));
    let stopped = play.seen(client, npc).unwrap().segment();
    assert_eq!(stopped.from(), stopped.to(), "it stops at once all the same");

    play.cluster.store.loss = 0.0;
    play.seconds(1);
    assert!(play.seen(client, npc).unwrap().is_dead() && play.take_events(client).iter().any(is_death));
    assert_eq!(play.outcome(command), Some(outcome::Result::Applied));
}

#[test]
fn region_goes_quiet_after_ten_seconds_of_stalled_appends_and_comes_back_without_moving() {
    let mut play = Play::new(&wolves());
    play.place(1, at(200.0, 200.0));
    let (owner, attacks_in) = (play.owner(0), |play: &mut Play, seconds| {
        play.forget_responses();
        play.seconds(seconds);
        play.heard(|response| &response.attacks).len()
    });
    play.cluster.store.loss = 1.0;
    attacks_in(&mut play, 7);
    assert!(attacks_in(&mut play, 3) > 0);
    attacks_in(&mut play, 2);
    assert_eq!(attacks_in(&mut play, 5), 0);
    play.cluster.store.loss = 0.0;
    assert!(attacks_in(&mut play, 3) > 0);
    assert_eq!((play.owner(0), play.cluster.status().regions[0].epoch), (owner, 1));
}

#[test]
fn region_larger_than_one_record_survives_its_node() {
    let yaml = "archetypes: { ant: {} }\nspawners: [{ archetype: ant, area: { from: [50, 50], to: [450, 450] }, groups: 4000, size: 5 }]";
    let mut play = Play::new(&format!("{TWO_REGIONS}{yaml}"));
    assert!(play.cluster.logs.read(0).iter().map(|entry| entry.record.len()).sum::<usize>() > 1 << 20);
    let owner = play.owner(0);
    play.cluster.kill_node(&owner);
    play.seconds(3);
    assert_eq!(play.cluster.groups().count(), 4000);
    assert!(play.cluster.audit().is_clean());
}

#[test]
fn logs_stay_short_however_long_a_fight_goes_on() {
    let mut play = Play::new(&wolves());
    play.place(1, at(200.0, 200.0));
    let longest = (0..30).map(|_| (play.seconds(30), play.cluster.logs.read(0).len()).1).max().unwrap();
    assert!(longest < 400, "{longest} of some 900 records were kept");
    assert!(play.cluster.audit().is_clean());
}

#[test]
fn damaged_log_stops_its_region_alone_and_is_left_as_it_is() {
    let mut play = Play::new(&wolves());
    let owner = play.owner(0);
    play.cluster.kill_node(&owner);
    play.tick();
    let last = play.cluster.logs.read(0).pop().unwrap().sequence;
    play.cluster.logs.append(0, last, b"\xff\xff not a record".to_vec().into()).unwrap();
    let damaged: Vec<Entry> = play.cluster.logs.read(0);
    play.seconds(20);
    let status = play.cluster.status();
    assert_eq!(
        (status.regions[0].state(), status.regions[1].state().is_owned()),
        (RegionState::Damaged, true)
    );
    assert_eq!(play.cluster.logs.read(0), damaged);
    let audit = play.cluster.audit();
    assert_eq!((audit.damaged.len(), audit.missing.len()), (1, 3));
}

#[test]
fn vanished_log_is_an_error_and_never_a_fresh_start() {
    let mut play = Play::new(&wolves());
    let owner = play.owner(0);
    play.cluster.kill_node(&owner);
    play.tick();
    play.cluster.logs = Default::default();
    play.seconds(10);
    assert_eq!(
        (play.cluster.status().regions[0].state(), play.cluster.logs.read(0)),
        (RegionState::Damaged, Vec::new())
    );
}

#[test]
fn audit_finds_the_twin_and_the_loss_that_a_log_restored_from_backup_makes() {
    let yaml = "routes: { road: { waypoints: [[450, 250], [900, 250]] } }
archetypes: { mule: { always_awake: true } }\nspawners: [{ archetype: mule, route: road, size: 2 }]";
    let mut play = Play::new(&format!("{TWO_REGIONS}{yaml}"));
    let backups = [0, 1].map(|region| play.cluster.logs.read(region));
    play.seconds(60);
    let with_backup = |region: usize| {
        let entries = [backups[region].clone(), play.cluster.logs.read(1 - region as u32)].concat();
        throng_region_node::audit(&play.cluster.world, &Default::default(), &entries)
    };
    assert!(play.cluster.audit().is_clean());
    assert_eq!((with_backup(0).doubled, with_backup(1).missing), (play.ids(), play.ids()));
}

#[test]
fn npc_stays_in_view_until_its_death_is_stored_however_short_lived_its_corpse() {
    let mut play = Play::new(&wolves().replace("leash:", "corpse: 1s, leash:"));
    let (npc, client) = (play.ids()[0], play.join(1, at(250.0, 200.0)));
    play.seconds(2);
    play.cluster.store.loss = 1.0;
    play.hit(1, npc, 1, 100.0);
    play.seconds(6);
    assert!(!play.seen(client, npc).unwrap().is_dead());
    play.cluster.store.loss = 0.0;
    play.seconds(3);
    assert!(play.seen(client, npc).is_none());
    assert!(play.take_events(client).iter().any(|event| matches!(event, Event::Died(_))));
}

#[test]
fn hits_go_on_landing_through_a_long_stall_and_are_answered_after_it() {
    let mut play = Play::new(&wolves().replace("leash:", "health: 10000, leash:"));
    let npc = play.ids()[0];
    play.place(1, at(250.0, 200.0));
    play.seconds(2);
    play.cluster.store.loss = 1.0;
    for _ in 0..80 {
        for _ in 0..30 {
            play.hit(0, npc, 1, 1.0);
        }
        play.tick();
    }
    assert_eq!(play.npc(npc).health, 10_000.0 - 2400.0);
    play.cluster.store.loss = 0.0;
    play.seconds(2);
    let outcomes = play.heard(|response| &response.outcomes);
    assert_eq!(outcomes.iter().filter(|outcome| outcome.result() == outcome::Result::Applied).count(), 2400);
}
