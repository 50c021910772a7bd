//! With `visibility: sight`, a client receives each NPC in time to see it, and receives no hidden NPC.

use std::collections::{BTreeMap, BTreeSet};

use crate::harness::*;

/// A room from (30, 10) to (50, 30), with walls one cell thick, that lies across a border.
const KEEP: &str = "size: [80, 40]
regions: { columns: 2, rows: 1 }
border_margin: 2m
visibility: sight
walls: [{ from: [30, 10], to: [50, 30] }]
clear: [{ from: [31, 11], to: [49, 29] }]
doors: { gate: { from: [30, 19], to: [31, 21] } }
archetypes:
  statue: { sight: 0m, wander: 0m, walk: 0m/s, run: 0m/s }
  guard: { sight: 0m, wander: 4m, walk: 3m/s }
spawners:
  - { name: outside, archetype: statue, area: [10, 20] }
  - { name: throne, archetype: statue, area: [45, 20] }
  - { name: corner, archetype: statue, area: [31.5, 11.5] }
  - { name: guards, archetype: guard, groups: 20, area: { from: [36, 16], to: [44, 24] }, respawn: 3s }
  - { name: lining, archetype: statue, groups: 20, area: { from: [31.5, 11.5], to: [48.5, 11.6] } }";

/// A passage 3 m wide that runs along y = 6 and then turns down x = 41.
const PASSAGE: &str = "size: [60, 60]
visibility: sight
walls: [{ from: [0, 0], to: [60, 60] }]
clear: [{ from: [2, 5], to: [43, 8] }, { from: [40, 5], to: [43, 58] }]
archetypes:
  statue: { sight: 0m, wander: 0m, walk: 0m/s, run: 0m/s }
  runner: { sight: 0m, always_awake: true, walk: 7m/s, run: 7m/s, tree: { do: patrol } }";

const PILLARS: &str = "size: [80, 40]
visibility: sight
walls: [{ from: [10, 12], to: [20, 14] }, { from: [21, 12], to: [31, 14] }, { from: [32, 12], to: [42, 14] }]
archetypes: { statue: { sight: 0m, wander: 0m, walk: 0m/s, run: 0m/s } }
spawners: [{ archetype: statue, groups: 60, area: { from: [5, 16], to: [50, 38] } }]";

/// The NPCs that the client's packets have mentioned since the last call.
fn mentioned(test: &mut TestGame, client: ClientIndex) -> BTreeSet<NpcId> {
    let npc = |event| match event {
        Event::Entered(EntityId::Npc(npc))
        | Event::Changed(EntityId::Npc(npc))
        | Event::Left(EntityId::Npc(npc)) => Some(npc),
        Event::Died(death) => Some(death.npc),
        _ => None,
    };
    test.take_events(client).into_iter().filter_map(npc).collect()
}

fn named(test: &TestGame, spawner: &str) -> NpcId {
    test.cluster.world.rules.spawners.iter().find(|it| it.name == spawner).unwrap().first_id
}

/// Moves player 1 to `goal` at 6 m/s, and calls `each_tick` after every tick.
fn run_to(test: &mut TestGame, goal: Vec2, mut each_tick: impl FnMut(&mut TestGame)) {
    while test.scripted_players[&1].position.distance(goal) > 1e-3 {
        test.walk(1, ((goal - test.scripted_players[&1].position) * 10.0).clamp_length_max(6.0));
        test.tick();
        each_tick(test);
    }
    test.place(1, goal);
}

/// Runs a player all the way around the room, touching its walls, while the guards inside die and respawn.
fn circle_room(world: &str) -> (TestGame, BTreeSet<NpcId>) {
    let mut test = TestGame::new(world);
    let client = test.join(1, at(30.0, 10.0));
    for (corner, guard) in
        [at(50.0, 10.0), at(50.0, 30.0), at(30.0, 30.0), at(30.0, 20.0)].into_iter().zip(0..)
    {
        test.hit(1, NpcId(named(&test, "guards").0 + guard), 1, 1e6);
        run_to(&mut test, corner, |_| {});
        test.seconds(2);
    }
    assert_eq!(
        test.received(|response| &response.deaths).iter().map(|it| it.key()).collect::<BTreeSet<_>>().len(),
        4
    );
    let mentioned = mentioned(&mut test, client);
    (test, mentioned)
}

#[test]
fn player_against_a_closed_room_is_sent_nothing_of_the_npcs_inside_though_its_game_server_is() {
    let (mut test, mentioned) = circle_room(KEEP);
    assert_eq!(mentioned, [named(&test, "outside")].into());
    let nearby = test.received(|response| &response.nearby).into_iter().flat_map(|nearby| nearby.npcs);
    assert!(nearby.map(|npc| npc.id).collect::<BTreeSet<_>>().contains(&named(&test, "corner").0));

    let (test, mentioned) = circle_room(&KEEP.replace("visibility: sight", "visibility: box"));
    assert_eq!(mentioned.len(), test.ids().len(), "without the setting, all are sent");
}

#[test]
fn npcs_appear_when_the_door_opens_and_go_when_it_shuts() {
    let mut test = TestGame::new(KEEP);
    let (client, throne, corner) =
        (test.join(1, at(20.0, 20.0)), named(&test, "throne"), named(&test, "corner"));
    test.seconds(2);
    assert_eq!(test.npcs_in_view(client), 1);
    test.set_door(0, "gate", true);
    assert!(test.until("the throne is seen", |test| test.entity_in_view(client, throne).is_some()) <= 1);
    test.seconds(3);
    assert!(
        !mentioned(&mut test, client).contains(&corner),
        "the doorway shows only what is in line with it"
    );

    test.set_door(0, "gate", false);
    assert!(test.until("the room is hidden", |test| test.npcs_in_view(client) == 1) <= 20);
    mentioned(&mut test, client);
    test.seconds(5);
    assert!(mentioned(&mut test, client).is_subset(&[named(&test, "outside")].into()));
}

#[test]
fn room_stays_hidden_through_a_push_and_a_failover() {
    let mut test = TestGame::new(KEEP);
    let client = test.join(1, at(29.0, 20.0));
    test.seconds(1);
    test.cluster.push(world(&KEEP.replace("wander: 4m", "wander: 3m"))).unwrap();
    test.seconds(1);
    test.kill_the_owner_of(0, "heir");
    test.seconds(2);
    assert_eq!(mentioned(&mut test, client), [named(&test, "outside")].into());
}

#[test]
fn hill_hides_what_is_behind_it_until_the_player_climbs_it() {
    let mut test = TestGame::new(
        "size: [100, 20]\nvisibility: sight\nheights: [[0, 0, 12, 0, 0]]
archetypes: { statue: { sight: 0m, wander: 0m } }\nspawners: [{ archetype: statue, area: [95, 10] }]",
    );
    let client = test.join(1, at(5.0, 10.0));
    run_to(&mut test, at(35.0, 10.0), |test| assert_eq!(test.npcs_in_view(client), 0));
    run_to(&mut test, at(50.0, 10.0), |_| {});
    assert_eq!(test.npcs_in_view(client), 1);
}

/// Fails if an NPC is in the player's line of sight and not in its client's view, or is in the view for under a second.
struct SightChecker {
    client: ClientIndex,
    /// An NPC counts as in sight only if it is also visible from this far east and west of the player.
    slack_m: f32,
    entered_at_us: BTreeMap<NpcId, u64>,
    entries: usize,
    exits: usize,
}

impl SightChecker {
    fn join(test: &mut TestGame, position: Vec2) -> SightChecker {
        test.internet = NetworkFaults { delay_us: 50_000, ..NetworkFaults::default() };
        let client = test.join(1, position);
        test.seconds(1);
        test.take_events(client);
        SightChecker { client, slack_m: 0.0, entered_at_us: BTreeMap::new(), entries: 0, exits: 0 }
    }

    fn check(&mut self, test: &mut TestGame) {
        let (world, now_us, eye) =
            (test.cluster.world.clone(), test.cluster.now_us(), test.scripted_players[&1].position);
        for id in test.ids() {
            let place = test.npc(id).motion.position(test.cluster.now());
            let is_seen =
                |east_m: f32| world.rules.maps[0].terrain.sees((eye + Vec2::X * east_m).extend(0.0), place);
            let is_late = is_seen(self.slack_m)
                && is_seen(-self.slack_m)
                && is_seen(0.0)
                && test.entity_in_view(self.client, id).is_none();
            assert!(!is_late, "{id} at {place} is in sight from {eye}, and has not been sent");
        }
        for event in test.take_events(self.client) {
            if let Event::Entered(EntityId::Npc(id)) = event {
                self.entries += 1;
                self.entered_at_us.insert(id, now_us);
            } else if let Event::Left(EntityId::Npc(id)) = event {
                self.exits += 1;
                assert!(now_us >= self.entered_at_us.get(&id).unwrap_or(&0) + SECOND_US, "{id} flickered");
            }
        }
    }
}

#[test]
fn npcs_round_a_corner_are_sent_before_a_running_player_can_see_them_and_only_once() {
    let statues = "spawners: [{ archetype: statue, groups: 30, area: { from: [40.5, 16], to: [42.5, 57] } }]";
    for lane_y in [5.5, 6.5, 7.6] {
        let mut test = TestGame::new(&format!("{PASSAGE}\n{statues}"));
        let mut sight_checker = SightChecker::join(&mut test, at(4.0, lane_y));
        run_to(&mut test, at(32.0, lane_y), |test| assert_eq!(test.npcs_in_view(sight_checker.client), 0));
        for goal in [at(41.5, lane_y), at(41.5, 14.0)] {
            run_to(&mut test, goal, |test| sight_checker.check(test));
        }
        assert_eq!((sight_checker.entries, sight_checker.exits), (30, 0));
    }
}

#[test]
fn npcs_round_a_corner_are_there_for_a_player_who_darts_out_and_back() {
    let statues = "spawners: [{ archetype: statue, groups: 30, area: { from: [40.5, 16], to: [42.5, 57] } }]";
    let mut test = TestGame::new(&format!("{PASSAGE}\n{statues}"));
    let mut sight_checker = SightChecker::join(&mut test, at(38.5, 7.0));
    for goal in [at(41.5, 7.0), at(35.5, 7.0)].repeat(5) {
        run_to(&mut test, goal, |test| sight_checker.check(test));
    }
    assert_eq!((test.npcs_in_view(sight_checker.client), sight_checker.exits), (30, 0));
}

#[test]
fn npc_that_runs_round_a_corner_is_sent_before_it_can_be_seen_and_dropped_once_it_has_gone() {
    let runner = "routes: { beat: { waypoints: [[41.5, 55], [41.5, 6.5], [30, 6.5], [41.5, 6.5]] } }
spawners: [{ archetype: runner, route: beat }]";
    let mut test = TestGame::new(&format!("{PASSAGE}\n{runner}"));
    let mut sight_checker = SightChecker::join(&mut test, at(10.0, 6.5));
    for _ in 0..600 {
        test.tick();
        sight_checker.check(&mut test);
    }
    assert!(
        (2..=4).contains(&sight_checker.entries),
        "once on each round, not {} times",
        sight_checker.entries
    );
}

#[test]
fn npcs_glimpsed_through_narrow_gaps_are_on_time_and_do_not_flicker() {
    let mut test = TestGame::new(PILLARS);
    let mut sight_checker = SightChecker::join(&mut test, at(14.0, 9.0));
    sight_checker.slack_m = 0.2;
    run_to(&mut test, at(38.0, 9.0), |test| sight_checker.check(test));
    assert!(sight_checker.entries > 10 && sight_checker.exits > 5);
}

#[test]
fn looking_through_walls_counts_as_load() {
    let load = |world: &str| {
        let mut test = TestGame::with(world, ClusterOptions { nodes: 1, ..Default::default() });
        test.join(1, at(20.0, 20.0));
        test.seconds(10);
        let now_us = test.cluster.now_us();
        test.cluster.node("node-1").reports(now_us).iter().map(|report| report.load).sum::<u32>()
    };
    assert!(load(KEEP) > 2 * load(&KEEP.replace("visibility: sight", "visibility: box")));
}
