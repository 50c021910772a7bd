use crate::harness::*;

/// A run of 0.4 m a tick, and the grid that a new course starts on.
const RUNNING_STEP_M: f32 = 0.5;

fn pack_near_the_border() -> String {
    format!(
        "{TWO_REGIONS}archetypes: {{ wolf: {{ leash: 150m, wander: 2m }} }}
spawners: [{{ archetype: wolf, area: [470, 250], size: 5, spread: 10m }}]"
    )
}

#[test]
fn wounded_group_chases_a_player_over_a_border_and_the_client_sees_nothing_of_it() {
    let mut play = Play::new(&pack_near_the_border());
    assert_ne!(play.owner(0), play.owner(1));
    let (ids, client) = (play.ids(), play.join(1, at(480.0, 250.0)));
    play.seconds(2);
    // The first leader dies, so the one that crosses is not the one that a fresh group would have.
    for (&npc, damage) in ids.iter().zip([100.0, 10.0, 20.0, 30.0]) {
        play.hit(1, npc, 1, damage);
    }
    play.seconds(2);
    let (region, before, members_before) = play.find(ids[0]).unwrap();
    assert_eq!((region, before.leader), (RegionId(0), 1));

    let mut witness = Witness::new(&mut play, client, &ids);
    play.walk(1, at(4.0, 0.0));
    (0..150).for_each(|_| witness.watch(&mut play));

    let (region, after, members) = play.find(ids[0]).unwrap();
    assert_eq!((region, after.leader, after.generation), (RegionId(1), 1, before.generation + 1));
    let kept = |members: &[Npc]| {
        members.iter().map(|npc| (npc.id, npc.life, npc.health, npc.target())).collect::<Vec<_>>()
    };
    assert_eq!(kept(&members), kept(&members_before));
    assert_eq!(members.iter().map(|npc| npc.health).collect::<Vec<_>>(), [0.0, 90.0, 80.0, 70.0, 100.0]);
    assert!(
        members[1..]
            .iter()
            .all(|npc| npc.target() == Some(Who::Player(PlayerId(1))) && npc.motion.to().x > 520.0)
    );
    assert_eq!((play.cluster.groups().count(), play.npcs_seen(client)), (1, 5), "no twin");
    assert!((0.3..RUNNING_STEP_M).contains(&witness.longest_step_m), "{}", witness.longest_step_m);
    assert!(play.cluster.audit().is_clean());
}

#[test]
fn a_border_changes_nothing_about_a_fight() {
    let fight = |yaml: &str| {
        let mut play = Play::new(yaml);
        let ids = play.ids();
        play.place(1, at(480.0, 250.0));
        play.seconds(2);
        play.hit(1, ids[2], 1, 25.0);
        for velocity in [at(3.0, 1.0), at(0.0, 0.0), at(-4.0, 0.5)] {
            play.walk(1, velocity);
            play.seconds(15);
        }
        let (_, group, members) = play.find(ids[0]).unwrap();
        (group.generation, members, play.heard(|response| &response.attacks))
    };
    let (handoffs, members, attacks) = fight(&pack_near_the_border());
    assert!(handoffs >= 2 && attacks.len() > 20);
    assert_eq!(fight(&pack_near_the_border().replace("columns: 2", "columns: 1")), (0, members, attacks));
}

#[test]
fn npc_sees_chases_and_hits_a_player_in_another_region() {
    let mut play = Play::new(&pack_near_the_border().replace("[470, 250]", "[485, 250]"));
    play.place(1, at(505.0, 250.0));
    play.until("it is hit", |play| !play.heard(|response| &response.attacks).is_empty());
    let attack = play.heard(|response| &response.attacks).remove(0);
    assert_eq!((attack.player, attack.archetype.as_str(), attack.damage), (1, "wolf", 10.0));
    assert_eq!(play.find(play.ids()[0]).unwrap().0, RegionId(0));
}

#[test]
fn group_that_hovers_on_a_border_is_not_passed_back_and_forth() {
    let yaml = "archetypes: { hare: { wander: 5m } }\nspawners: [{ archetype: hare, area: [500, 250] }]";
    let mut play = Play::new(&format!("{TWO_REGIONS}{yaml}"));
    play.place(1, at(500.0, 150.0));
    play.seconds(120);
    assert_eq!(play.find(play.ids()[0]).unwrap().1.generation, 0);
}

#[test]
fn members_far_outside_their_region_are_still_seen() {
    // The leader stays put, as it sees nobody. Only the other is in sight of the player, and is led away.
    let yaml = "view: 20m\nreach: 400m\narchetypes: { wolf: { sight: 8m, wander: 0m, leash: 300m } }
spawners: [{ archetype: wolf, area: [400, 250], size: 2, spread: 120m }]";
    let mut play = Play::new(&format!("{TWO_REGIONS}{yaml}"));
    let follower = play.ids()[1];
    let start = play.npc(follower).motion.to().truncate() + at(4.0, 0.0);
    let client = play.join(1, start);
    play.seconds(2);
    let mut witness = Witness::new(&mut play, client, &[follower]);
    play.walk(1, at(3.5, 0.0));
    while play.puppets[&1].position.x < 630.0 {
        witness.watch(&mut play);
    }
    assert_eq!(play.find(follower).unwrap().0, RegionId(0));
    assert!(play.npc(follower).motion.ground(play.cluster.now()).x > 620.0);
}

#[test]
fn hits_land_once_each_while_their_target_is_handed_off() {
    let mut play = Play::new(&pack_near_the_border().replace("leash:", "health: 1000, leash:"));
    play.cluster.bus = Weather { loss: 0.1, repeat: 0.3, delay_us: 1000, jitter_us: 200_000 };
    let npc = play.ids()[0];
    play.place(1, at(480.0, 250.0));
    play.seconds(2);
    play.walk(1, at(4.0, 0.0));
    let commands: Vec<u64> = (0..200).map(|_| (play.hit(1, npc, 1, 1.0), play.tick()).0).collect();
    play.walk(1, Vec2::ZERO);
    play.seconds(5);
    assert!(commands.iter().all(|&command| play.outcome(command) == Some(outcome::Result::Applied)));
    assert_eq!(play.heard(|response| &response.outcomes).len(), 200);
    assert_eq!((play.find(npc).unwrap().0, play.npc(npc).health), (RegionId(1), 800.0));
}

#[test]
fn group_stays_in_view_while_its_next_region_has_no_owner() {
    let mut play = Play::new(&pack_near_the_border());
    let (ids, client) = (play.ids(), play.join(1, at(480.0, 250.0)));
    play.seconds(2);
    let mut witness = Witness::new(&mut play, client, &ids);
    play.walk(1, at(4.0, 0.0));
    while play.npc(ids[0]).motion.ground(play.cluster.now()).x < 506.0 {
        witness.watch(&mut play);
    }
    let receiver = play.owner(1);
    play.cluster.kill_node(&receiver);
    (0..12).for_each(|_| witness.watch(&mut play));
    assert_eq!((play.cluster.audit().in_handoff, play.cluster.status().npcs), (5, 5));
    (0..50).for_each(|_| witness.watch(&mut play));
    assert_eq!(play.find(ids[0]).unwrap().0, RegionId(1));
}
