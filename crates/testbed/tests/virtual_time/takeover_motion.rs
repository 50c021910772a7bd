//! What a client sees of a takeover: at most 2% of the NPCs in view jump over 2 m, none over 12 m, and none vanishes.

use std::collections::BTreeSet;
use std::time::Duration;

use game::command::Kind;
use prost::Message;
use throng_proto::bus::{Envelope, Ghosts, envelope::Body, ghosts};
use throng_world::{Files, World};

use crate::harness::*;

/// Herds on both sides of the border. No NPC here reacts to a player.
const HERDS: &str = "view: 100m
archetypes: { sheep: { sight: 0m, wander: 15m } }
spawners: [{ archetype: sheep, area: { from: [360, 110], to: [640, 390] }, groups: 60, size: 5, spread: 20m, respawn: 3s }]";

/// Each side of the route takes 30 s to walk, and lies in the first region.
const CARAVANS: &str = "view: 200m
routes: { road: { waypoints: [[200, 150], [350, 150], [350, 300], [200, 300]] } }
archetypes: { mule: { sight: 0m, walk: 5m/s, run: 8m/s, always_awake: true } }
spawners:
  - { name: loose, archetype: mule, route: road, groups: 23, size: 4, spread: 6m }
  - { name: files, archetype: mule, route: road, groups: 19, size: 4, spread: 6m, formation: column }";

/// Some group crosses the border every few ticks.
const SHUTTLES: &str = "view: 100m
routes: { road: { waypoints: [[470, 250], [530, 250]] } }
archetypes: { mule: { sight: 0m, walk: 5m/s, run: 6m/s, always_awake: true } }
spawners: [{ archetype: mule, route: road, groups: 60, size: 2, spread: 4m }]";

const BORDER: Vec2 = Vec2::new(500.0, 250.0);
const PROJECTILES: [&str; 2] = ["arrow", "bolt"];

/// Players that stand still, each with a client whose view is measured.
struct Viewers {
    test: TestGame,
    clients: Vec<(u64, ClientIndex, JumpMeter)>,
    nodes_started: u32,
}

impl Viewers {
    fn of(yaml: &str, place: Vec2) -> Viewers {
        Viewers::at(TestGame::new(&format!("{TWO_REGIONS}{yaml}")), &[(0, place)])
    }

    /// Each place is paired with the index of its client's gateway. Measuring starts once NPCs have left their stored
    /// positions.
    fn at(mut test: TestGame, places: &[(usize, Vec2)]) -> Viewers {
        let join = |(player, &(gateway, place)): (u64, &(usize, Vec2))| {
            test.place(player, place);
            let ticket = test.cluster.ticket(PlayerId(player), |_| {});
            (player, test.connect(gateway, &ticket), JumpMeter::default())
        };
        let clients = (1..).zip(places).map(join).collect();
        test.seconds(25);
        let mut viewers = Viewers { test, clients, nodes_started: 0 };
        viewers.watch(1);
        viewers
    }

    fn watch(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.test.tick();
            for (player, client, meter) in &mut self.clients {
                let area =
                    Rect::around(self.test.scripted_players[player].position, self.test.cluster.world.view_m);
                let now_us = self.test.cluster.now_us();
                let session = self.test.session(*client);
                meter.sample(session, session.world_time(now_us), area, &PROJECTILES);
            }
        }
    }

    /// Kills a region's node and starts another. Returns the region's epoch.
    fn kill_owner(&mut self, region: u32) -> u64 {
        let status = self.test.region(region).unwrap();
        self.test.cluster.kill_node(&status.node);
        self.nodes_started += 1;
        self.test.cluster.start_node(&format!("spare-{}", self.nodes_started));
        status.epoch
    }

    fn watch_until_claimed(&mut self, region: u32, old_epoch: u64) {
        for _ in 0..200 {
            let status = self.test.region(region).unwrap();
            if status.epoch > old_epoch && status.state().is_owned() {
                return;
            }
            self.watch(1);
        }
        panic!("region {region} was not taken over");
    }

    fn watch_takeover(&mut self, region: u32) {
        let epoch = self.kill_owner(region);
        self.watch_until_claimed(region, epoch);
        self.watch(30);
    }

    #[track_caller]
    fn assert_saw_no_crash(&self, least_npcs: usize) {
        for (player, _, meter) in &self.clients {
            println!("player {player}: {meter}");
            assert!(meter.is_within_limits() && meter.npc_count() >= least_npcs, "player {player}: {meter}");
        }
    }
}

#[test]
fn open_field_does_not_jump() {
    let test = TestGame::of(World::compile(&Files::open_field()).unwrap(), ClusterOptions::default());
    let mut viewers = Viewers::at(test, &[(0, at(1000.0, 1000.0))]);
    viewers.watch_takeover(5);
    viewers.watch_takeover(10);
    viewers.assert_saw_no_crash(150);
}

/// The demo has walls, formations, trees, planners and packs that follow a leader.
#[test]
fn demo_does_not_jump() {
    let test = TestGame::of(World::compile(&Files::demo()).unwrap(), ClusterOptions::default());
    let size = test.cluster.world.rules.bounds().size();
    let places = [at(0.2, 0.3), at(0.25, 0.7), at(0.5, 0.5), at(0.75, 0.6)].map(|share| (0, share * size));
    let mut viewers = Viewers::at(test, &places);
    [5, 6, 9].into_iter().for_each(|region| viewers.watch_takeover(region));
    viewers.assert_saw_no_crash(30);
}

#[test]
fn groups_on_routes_do_not_jump() {
    let mut viewers = Viewers::of(CARAVANS, at(275.0, 225.0));
    viewers.watch_takeover(0);
    viewers.assert_saw_no_crash(168);
}

#[test]
fn unwatched_followers_on_routes_go_back_two_seconds_at_most() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{CARAVANS}"));
    test.seconds(55);
    assert_unwatched_npcs_rewind_at_most(&mut test, 2.0 * 8.0);
}

#[test]
fn unwatched_npc_under_orders_goes_back_two_seconds_at_most() {
    let yaml =
        "archetypes: { dog: { sight: 0m, run: 5m/s } }\nspawners: [{ archetype: dog, area: [50, 250] }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{yaml}"));
    let dog = test.ids()[0];
    give_order(&mut test, dog, game::order::Kind::GoTo(at(450.0, 250.0).extend(0.0).into()));
    test.seconds(20);
    assert_unwatched_npcs_rewind_at_most(&mut test, 2.0 * 5.0);
}

/// Compares where each NPC was at the crash with the segment that the next owner starts from.
#[track_caller]
fn assert_unwatched_npcs_rewind_at_most(test: &mut TestGame, limit_m: f32) {
    let (crashed_at, owner) = (test.cluster.now(), test.owner(0));
    let before: Vec<Npc> = test.ids().into_iter().map(|id| test.npc(id)).collect();
    test.cluster.kill_node(&owner);
    while test.find(before[0].id).is_none() {
        test.run_for(1000);
    }
    for npc in before {
        let rewound_m = npc.motion.ground(crashed_at).distance(test.npc(npc.id).motion.ground(crashed_at));
        assert!(rewound_m <= limit_m, "NPC {} went back {rewound_m} m", npc.id);
    }
}

fn give_order(test: &mut TestGame, npc: NpcId, kind: game::order::Kind) {
    let order = Kind::Order(game::Order { kind: Some(kind), timeout_s: 0.0 });
    let command = crate::orders::command(test, 1000 + npc.0, Some(npc), order);
    assert_eq!(crate::orders::submit_and_wait(test, &command).result(), outcome::Result::Applied);
}

#[test]
fn pets_npcs_under_orders_and_respawned_npcs_do_not_jump() {
    let yaml = HERDS.replace("archetypes: {", "archetypes: { dog: { extends: std.companion },");
    let mut viewers = Viewers::of(&yaml, at(430.0, 250.0));
    let (test, client) = (&mut viewers.test, viewers.clients[0].1);
    let position = Some(at(432.0, 250.0).extend(0.0).into());
    let pets = game::Spawn { archetype: "dog".to_owned(), position, size: 4, owner: 1, ..Default::default() };
    test.apply(Kind::Spawn(pets));
    let seen: Vec<NpcId> =
        test.ids().into_iter().filter(|&npc| test.entity_in_view(client, npc).is_some()).collect();
    for &npc in &seen[..20] {
        test.hit(0, npc, 1, 1000.0);
    }
    for &npc in &seen[20..40] {
        give_order(test, npc, game::order::Kind::GoTo(at(350.0, 180.0).extend(0.0).into()));
    }
    test.walk(1, at(0.0, 2.0));
    test.seconds(6);
    viewers.clients[0].2 = JumpMeter::default();
    viewers.test.walk(1, Vec2::ZERO);
    viewers.watch(1);
    viewers.watch_takeover(0);
    viewers.assert_saw_no_crash(80);
}

#[test]
fn npcs_going_home_after_a_fight_do_not_jump() {
    let yaml = "view: 150m\narchetypes: { wolf: { leash: 60m } }
spawners: [{ archetype: wolf, area: [200, 250], groups: 10, size: 3, spread: 6m }]";
    let mut viewers = Viewers::of(yaml, at(210.0, 250.0));
    viewers.test.walk(1, at(3.5, 0.0));
    viewers.test.until("the wolves give up", |test| test.ids().iter().all(|&id| test.npc(id).is_evading()));
    viewers.test.walk(1, Vec2::ZERO);
    viewers.clients[0].2 = JumpMeter::default();
    viewers.watch(5);
    viewers.watch_takeover(0);
    viewers.watch(150);
    viewers.assert_saw_no_crash(30);
}

#[test]
fn npcs_do_not_jump_when_the_coordinator_dies_too() {
    let mut viewers = Viewers::of(HERDS, BORDER);
    let epoch = viewers.kill_owner(0);
    viewers.watch(10);
    viewers.test.cluster.restart_coordinator();
    viewers.watch_until_claimed(0, epoch);
    viewers.watch(30);
    viewers.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_when_a_paused_node_is_replaced_and_wakes() {
    let mut viewers = Viewers::of(HERDS, BORDER);
    let status = viewers.test.region(0).unwrap();
    viewers.test.cluster.pause_node(&status.node, 5 * SECOND_US);
    viewers.watch_until_claimed(0, status.epoch);
    viewers.watch(80);
    viewers.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_when_the_next_owner_dies_at_once() {
    for ticks_between in 0..4 {
        let mut viewers = Viewers::of(HERDS, BORDER);
        let epoch = viewers.kill_owner(0);
        viewers.watch_until_claimed(0, epoch);
        viewers.watch(ticks_between);
        viewers.watch_takeover(0);
        viewers.assert_saw_no_crash(120);
    }
}

#[test]
fn npcs_do_not_jump_when_appends_had_stalled() {
    let mut viewers = Viewers::of(CARAVANS, at(275.0, 225.0));
    viewers.test.cluster.store.loss = 1.0;
    viewers.watch(70);
    let epoch = viewers.kill_owner(0);
    viewers.test.cluster.store.loss = 0.0;
    viewers.watch_until_claimed(0, epoch);
    viewers.watch(30);
    viewers.assert_saw_no_crash(168);
}

#[test]
fn npcs_do_not_jump_after_a_push() {
    let mut viewers = Viewers::of(HERDS, BORDER);
    let faster = HERDS.replace("sight: 0m", "sight: 0m, walk: 3m/s");
    viewers.test.cluster.push(world(&format!("{TWO_REGIONS}{faster}"))).unwrap();
    viewers.watch(3);
    viewers.watch_takeover(0);
    viewers.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_in_a_region_that_woke_from_dormancy() {
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{HERDS}"));
    test.until("the region is dormant", |test| test.region(0).unwrap().state() == RegionState::Dormant);
    let mut viewers = Viewers::at(test, &[(0, BORDER)]);
    viewers.watch_takeover(0);
    viewers.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_when_an_overloaded_node_dies() {
    let mut viewers = Viewers::of(HERDS, BORDER);
    let owner = viewers.test.owner(0);
    while viewers.test.cluster.node(&owner).degradation_level() < 2 {
        viewers.test.cluster.node(&owner).record_tick(Duration::from_millis(200));
        viewers.watch(1);
    }
    viewers.watch_takeover(0);
    viewers.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_for_clients_of_two_gateways() {
    let options = ClusterOptions { gateways: 2, ..ClusterOptions::default() };
    let test = TestGame::with(&format!("{TWO_REGIONS}{HERDS}"), options);
    let mut viewers = Viewers::at(test, &[(0, at(440.0, 200.0)), (1, at(440.0, 300.0))]);
    viewers.test.cluster.bus.jitter_us = 60_000;
    (0..4).for_each(|_| viewers.watch_takeover(0));
    viewers.assert_saw_no_crash(80);
}

#[test]
fn npcs_do_not_jump_when_the_gateway_answers_after_they_have_resumed() {
    let mut viewers = Viewers::of(HERDS, at(400.0, 250.0));
    viewers.test.cluster.bus.delay_us = 250_000;
    viewers.watch_takeover(0);
    viewers.assert_saw_no_crash(80);
}

#[test]
fn npcs_do_not_jump_when_their_arrival_was_shown_but_never_stored() {
    // The repeated handoff reaches the next owner sometimes before the gateway does, and sometimes after.
    for stalled_ticks in [50, 53, 56, 59, 62] {
        let mut viewers = Viewers::of(SHUTTLES, BORDER);
        let owner = viewers.test.owner(0);
        assert_ne!(owner, viewers.test.owner(1));
        viewers.test.cluster.cut_node_from_store(&owner, 60 * SECOND_US);
        viewers.watch(stalled_ticks);
        viewers.watch_takeover(0);
        viewers.assert_saw_no_crash(120);
    }
}

#[test]
fn npcs_do_not_vanish_when_a_node_dies_just_after_taking_them_in() {
    let mut viewers = Viewers::of(SHUTTLES, BORDER);
    assert_ne!(viewers.test.owner(0), viewers.test.owner(1));
    let groups = |viewers: &Viewers| -> BTreeSet<NpcId> {
        viewers.test.cluster.groups_in(|region| region.0 == 0).map(|(_, group, _)| group.id).collect()
    };
    let before = groups(&viewers);
    while groups(&viewers).is_subset(&before) {
        viewers.watch(1);
    }
    viewers.watch_takeover(0);
    viewers.assert_saw_no_crash(120);
}

#[test]
fn npcs_in_the_margin_of_a_view_stay_in_it() {
    let yaml = "view: 100m\narchetypes: { rock: { sight: 0m, wander: 0m } }
spawners: [{ archetype: rock, area: [200, 250] }]";
    let mut viewers = Viewers::of(yaml, at(300.0, 250.0));
    let (rock, client) = (viewers.test.ids()[0], viewers.clients[0].1);
    // An NPC enters this view within 104 m, and leaves it beyond 106 m.
    viewers.test.place(1, at(305.0, 250.0));
    viewers.watch_takeover(0);
    assert!(viewers.test.entity_in_view(client, rock).is_some());
}

#[test]
fn npc_that_was_hit_during_the_outage_dies_where_it_was_seen() {
    let mut viewers = Viewers::of(HERDS, at(400.0, 250.0));
    let epoch = viewers.kill_owner(0);
    let (test, client) = (&mut viewers.test, viewers.clients[0].1);
    let seen: Vec<NpcId> =
        test.ids().into_iter().filter(|&npc| test.entity_in_view(client, npc).is_some()).collect();
    for npc in seen {
        test.hit(0, npc, 1, 1000.0);
        // Stagger the hits, so that the gateway is resending some hit at every moment.
        test.run_for(5000);
    }
    viewers.watch_until_claimed(0, epoch);
    viewers.watch(15);
    assert!(viewers.test.received(|response| &response.deaths).len() >= 60);
    viewers.assert_saw_no_crash(60);
}

#[test]
fn npc_that_a_neighbours_npc_hits_during_the_takeover_dies_where_it_was_seen() {
    let mut viewers = Viewers::of(HERDS, at(400.0, 250.0));
    let (test, client) = (&mut viewers.test, viewers.clients[0].1);
    let expires_tick = test.cluster.now().after(100).0;
    let seen: Vec<NpcId> =
        test.ids().into_iter().filter(|&npc| test.entity_in_view(client, npc).is_some()).collect();
    let archetype = test.cluster.world.rules.archetypes[0].name.clone();
    let payload = throng_proto::log::HitPayload { archetype, damage: 1000.0, ..Default::default() };
    let hits = seen.iter().map(|victim| ghosts::NpcHit {
        attacker: Some(Life { npc: 1, life: 1 }),
        number: victim.0,
        expires_tick,
        victim: Some(Life { npc: victim.0, life: 1 }),
        payload: Some(payload.clone()),
        ..Default::default()
    });
    let ghosts = Ghosts { from: 1, to: 0, epoch: u64::MAX, hits: hits.collect(), ..Default::default() };
    let message = Envelope { sender: 0, body: Some(Body::Ghosts(ghosts)) }.encode_to_vec();
    let resident = test.cluster.groups_in(|region| region.0 == 0).next().unwrap().1.id;
    viewers.kill_owner(0);
    viewers.watch(2);
    while viewers.test.find(resident).is_none() {
        viewers.test.run_for(1000);
    }
    // The hits first arrive before the gateway's presence, and are repeated on every tick as a neighbour repeats them.
    for _ in 0..15 {
        let (now_us, cluster) = (viewers.test.cluster.now_us(), &mut viewers.test.cluster);
        for node in cluster.status().nodes {
            if cluster.has_node(&node.name) {
                cluster.node(&node.name).handle_message(now_us, message.clone().into());
            }
        }
        viewers.watch(1);
    }
    assert!(viewers.test.received(|response| &response.deaths).len() >= 60);
    viewers.assert_saw_no_crash(60);
}
