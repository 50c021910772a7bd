//! Region borders are invisible to clients and do not change a fight.

use crate::harness::*;

/// An NPC runs 0.4 m a tick. The rest allows for the start of a new segment being rounded to the grid.
const RUNNING_STEP_M: f32 = 0.5;

fn pack_near_the_border() -> String {
    format!(
        "{TWO_REGIONS}archetypes: {{ wolf: {{ leash: 150m, wander: 2m }} }}
spawners: [{{ archetype: wolf, area: [470, 250], size: 5, spread: 10m }}]"
    )
}

#[test]
fn wounded_group_chases_a_player_over_a_border_and_the_client_sees_nothing_of_it() {
    let mut test = TestGame::new(&pack_near_the_border());
    assert_ne!(test.owner(0), test.owner(1));
    let (ids, client) = (test.ids(), test.join(1, at(480.0, 250.0)));
    test.seconds(2);
    // Kill the first leader, so that the group crosses with a different leader than a new group would have.
    for (&npc, damage) in ids.iter().zip([100.0, 10.0, 20.0, 30.0]) {
        test.hit(1, npc, 1, damage);
    }
    test.seconds(2);
    let (region, before, members_before) = test.find(ids[0]).unwrap();
    assert_eq!((region, before.leader), (RegionId(0), 1));

    let mut view_checker = ViewChecker::new(&mut test, client, &ids);
    test.walk(1, at(4.0, 0.0));
    (0..150).for_each(|_| view_checker.watch(&mut test));

    let (region, after, members) = test.find(ids[0]).unwrap();
    assert_eq!((region, after.leader, after.generation), (RegionId(1), 1, before.generation + 1));
    let kept = |members: &[Npc]| {
        members.iter().map(|npc| (npc.id, npc.life, npc.health, npc.target())).collect::<Vec<_>>()
    };
    assert_eq!(kept(&members), kept(&members_before));
    assert_eq!(members.iter().map(|npc| npc.health).collect::<Vec<_>>(), [0.0, 90.0, 80.0, 70.0, 100.0]);
    assert!(
        members[1..]
            .iter()
            .all(|npc| npc.target() == Some(EntityRef::Player(PlayerId(1))) && npc.motion.to().x > 520.0)
    );
    assert_eq!((test.cluster.groups().count(), test.npcs_in_view(client)), (1, 5), "no twin");
    assert!((0.3..RUNNING_STEP_M).contains(&view_checker.longest_step_m), "{}", view_checker.longest_step_m);
    assert!(test.cluster.audit().is_clean());
}

#[test]
fn a_border_changes_nothing_about_a_fight() {
    let fight = |yaml: &str| {
        let mut test = TestGame::new(yaml);
        let ids = test.ids();
        test.place(1, at(480.0, 250.0));
        test.seconds(2);
        test.hit(1, ids[2], 1, 25.0);
        for velocity in [at(3.0, 1.0), at(0.0, 0.0), at(-4.0, 0.5)] {
            test.walk(1, velocity);
            test.seconds(15);
        }
        let (_, group, members) = test.find(ids[0]).unwrap();
        (group.generation, members, test.received(|response| &response.attacks))
    };
    let (handoffs, members, attacks) = fight(&pack_near_the_border());
    assert!(handoffs >= 2 && attacks.len() > 20);
    assert_eq!(fight(&pack_near_the_border().replace("columns: 2", "columns: 1")), (0, members, attacks));
}

#[test]
fn npc_sees_chases_and_hits_a_player_in_another_region() {
    let mut test = TestGame::new(&pack_near_the_border().replace("[470, 250]", "[485, 250]"));
    test.place(1, at(505.0, 250.0));
    test.until("it is hit", |test| !test.received(|response| &response.attacks).is_empty());
    let attack = test.received(|response| &response.attacks).remove(0);
    assert_eq!((attack.player, attack.archetype.as_str(), attack.damage), (1, "wolf", 10.0));
    assert_eq!(test.find(test.ids()[0]).unwrap().0, RegionId(0));
}

#[test]
fn group_that_hovers_on_a_border_is_not_passed_back_and_forth() {
    let yaml = "archetypes: { hare: { wander: 5m } }\nspawners: [{ archetype: hare, area: [500, 250] }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{yaml}"));
    test.place(1, at(500.0, 150.0));
    test.seconds(120);
    assert_eq!(test.find(test.ids()[0]).unwrap().1.generation, 0);
}

#[test]
fn members_far_outside_their_region_are_still_seen() {
    // The leader sees no player and stays put. Only the follower sees the player, and is led away.
    let yaml = "view: 20m\nreach: 400m\narchetypes: { wolf: { sight: 8m, wander: 0m, leash: 300m } }
spawners: [{ archetype: wolf, area: [400, 250], size: 2, spread: 120m }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{yaml}"));
    let follower = test.ids()[1];
    let start = test.npc(follower).motion.to().truncate() + at(4.0, 0.0);
    let client = test.join(1, start);
    test.seconds(2);
    let mut view_checker = ViewChecker::new(&mut test, client, &[follower]);
    test.walk(1, at(3.5, 0.0));
    while test.scripted_players[&1].position.x < 630.0 {
        view_checker.watch(&mut test);
    }
    assert_eq!(test.find(follower).unwrap().0, RegionId(0));
    assert!(test.npc(follower).motion.ground(test.cluster.now()).x > 620.0);
}

#[test]
fn hits_land_once_each_while_their_target_is_handed_off() {
    let mut test = TestGame::new(&pack_near_the_border().replace("leash:", "health: 1000, leash:"));
    test.cluster.bus = NetworkFaults { loss: 0.1, repeat: 0.3, delay_us: 1000, jitter_us: 200_000 };
    let npc = test.ids()[0];
    test.place(1, at(480.0, 250.0));
    test.seconds(2);
    test.walk(1, at(4.0, 0.0));
    let commands: Vec<u64> = (0..200).map(|_| (test.hit(1, npc, 1, 1.0), test.tick()).0).collect();
    test.walk(1, Vec2::ZERO);
    test.seconds(5);
    assert!(commands.iter().all(|&command| test.outcome(command) == Some(outcome::Result::Applied)));
    assert_eq!(test.received(|response| &response.outcomes).len(), 200);
    assert_eq!((test.find(npc).unwrap().0, test.npc(npc).health), (RegionId(1), 800.0));
}

#[test]
fn group_stays_in_view_while_its_next_region_has_no_owner() {
    let mut test = TestGame::new(&pack_near_the_border());
    let (ids, client) = (test.ids(), test.join(1, at(480.0, 250.0)));
    test.seconds(2);
    let mut view_checker = ViewChecker::new(&mut test, client, &ids);
    test.walk(1, at(4.0, 0.0));
    while test.npc(ids[0]).motion.ground(test.cluster.now()).x < 506.0 {
        view_checker.watch(&mut test);
    }
    let receiver = test.owner(1);
    test.cluster.kill_node(&receiver);
    (0..12).for_each(|_| view_checker.watch(&mut test));
    assert_eq!((test.cluster.audit().in_handoff, test.cluster.status().npcs), (5, 5));
    (0..50).for_each(|_| view_checker.watch(&mut test));
    assert_eq!(test.find(ids[0]).unwrap().0, RegionId(1));
}
