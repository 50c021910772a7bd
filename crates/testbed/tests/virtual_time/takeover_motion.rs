//! What a client sees of a takeover: at most 2% of the NPCs in view jump over 2 m, none over 12 m, and none vanishes.

use std::collections::BTreeSet;
use std::time::Duration;

use game::command::Kind;
use throng_world::{Files, World};

use crate::harness::*;

/// The herds straddle the border. Nothing here reacts to a player.
const HERDS: &str = "view: 100m
archetypes: { sheep: { sight: 0m, wander: 15m } }
spawners: [{ archetype: sheep, area: { from: [360, 110], to: [640, 390] }, groups: 60, size: 5, spread: 20m, respawn: 3s }]";

/// Each leg takes 30 s, and lies in the first region.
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
struct Audience {
    play: Play,
    viewers: Vec<(u64, ClientIndex, JumpMeter)>,
    nodes_started: u32,
}

impl Audience {
    fn of(yaml: &str, place: Vec2) -> Audience {
        Audience::at(Play::new(&format!("{TWO_REGIONS}{yaml}")), &[(0, place)])
    }

    /// Each place comes with its client's gateway. Measuring starts once NPCs have left their stored positions.
    fn at(mut play: Play, places: &[(usize, Vec2)]) -> Audience {
        let join = |(player, &(gateway, place)): (u64, &(usize, Vec2))| {
            play.place(player, place);
            let ticket = play.cluster.ticket(PlayerId(player), |_| {});
            (player, play.connect(gateway, &ticket), JumpMeter::default())
        };
        let viewers = (1..).zip(places).map(join).collect();
        play.seconds(25);
        let mut audience = Audience { play, viewers, nodes_started: 0 };
        audience.watch(1);
        audience
    }

    fn watch(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.play.tick();
            for (player, client, meter) in &mut self.viewers {
                let area = Rect::around(self.play.puppets[player].position, self.play.cluster.world.view_m);
                let now_us = self.play.cluster.now_us();
                let session = self.play.session(*client);
                meter.look(session, session.world_time(now_us), area, &PROJECTILES);
            }
        }
    }

    /// Kills a region's node and starts another. Returns the region's epoch.
    fn kill_owner(&mut self, region: u32) -> u64 {
        let status = self.play.region(region).unwrap();
        self.play.cluster.kill_node(&status.node);
        self.nodes_started += 1;
        self.play.cluster.start_node(&format!("spare-{}", self.nodes_started));
        status.epoch
    }

    fn watch_until_claimed(&mut self, region: u32, old_epoch: u64) {
        for _ in 0..200 {
            let status = self.play.region(region).unwrap();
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
        for (player, _, meter) in &self.viewers {
            println!("player {player}: {meter}");
            assert!(meter.is_within_limits() && meter.npc_count() >= least_npcs, "player {player}: {meter}");
        }
    }
}

#[test]
fn open_field_does_not_jump() {
    let play = Play::of(World::compile(&Files::open_field()).unwrap(), ClusterOptions::default());
    let mut audience = Audience::at(play, &[(0, at(1000.0, 1000.0))]);
    audience.watch_takeover(5);
    audience.watch_takeover(10);
    audience.assert_saw_no_crash(150);
}

/// The demo has walls, formations, trees, planners and packs that follow a leader.
#[test]
fn demo_does_not_jump() {
    let play = Play::of(World::compile(&Files::demo()).unwrap(), ClusterOptions::default());
    let size = play.cluster.world.rules.bounds().size();
    let places = [at(0.2, 0.3), at(0.25, 0.7), at(0.5, 0.5), at(0.75, 0.6)].map(|share| (0, share * size));
    let mut audience = Audience::at(play, &places);
    [5, 6, 9].into_iter().for_each(|region| audience.watch_takeover(region));
    audience.assert_saw_no_crash(30);
}

#[test]
fn groups_on_routes_do_not_jump() {
    let mut audience = Audience::of(CARAVANS, at(275.0, 225.0));
    audience.watch_takeover(0);
    audience.assert_saw_no_crash(168);
}

#[test]
fn unwatched_followers_on_routes_go_back_two_seconds_at_most() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{CARAVANS}"));
    play.seconds(55);
    assert_unwatched_npcs_rewind_at_most(&mut play, 2.0 * 8.0);
}

#[test]
fn unwatched_npc_under_orders_goes_back_two_seconds_at_most() {
    let yaml =
        "archetypes: { dog: { sight: 0m, run: 5m/s } }\nspawners: [{ archetype: dog, area: [50, 250] }]";
    let mut play = Play::new(&format!("{TWO_REGIONS}{yaml}"));
    let dog = play.ids()[0];
    give_order(&mut play, dog, game::order::Kind::GoTo(at(450.0, 250.0).extend(0.0).into()));
    play.seconds(20);
    assert_unwatched_npcs_rewind_at_most(&mut play, 2.0 * 5.0);
}

/// Compares where each NPC was at the crash with the segment that the next owner starts from.
#[track_caller]
fn assert_unwatched_npcs_rewind_at_most(play: &mut Play, limit_m: f32) {
    let (crashed_at, owner) = (play.cluster.now(), play.owner(0));
    let before: Vec<Npc> = play.ids().into_iter().map(|id| play.npc(id)).collect();
    play.cluster.kill_node(&owner);
    while play.find(before[0].id).is_none() {
        play.run_for(1000);
    }
    for npc in before {
        let rewound_m = npc.motion.ground(crashed_at).distance(play.npc(npc.id).motion.ground(crashed_at));
        assert!(rewound_m <= limit_m, "NPC {} went back {rewound_m} m", npc.id);
    }
}

fn give_order(play: &mut Play, npc: NpcId, kind: game::order::Kind) {
    let order = Kind::Order(game::Order { kind: Some(kind), timeout_s: 0.0 });
    let command = crate::orders::command(play, 1000 + npc.0, Some(npc), order);
    assert_eq!(crate::orders::order(play, &command).result(), outcome::Result::Applied);
}

#[test]
fn pets_npcs_under_orders_and_respawned_npcs_do_not_jump() {
    let yaml = HERDS.replace("archetypes: {", "archetypes: { dog: { extends: std.companion },");
    let mut audience = Audience::of(&yaml, at(430.0, 250.0));
    let (play, client) = (&mut audience.play, audience.viewers[0].1);
    let position = Some(at(432.0, 250.0).extend(0.0).into());
    let pets = game::Spawn { archetype: "dog".to_owned(), position, size: 4, owner: 1, ..Default::default() };
    play.apply(Kind::Spawn(pets));
    let seen: Vec<NpcId> = play.ids().into_iter().filter(|&npc| play.seen(client, npc).is_some()).collect();
    for &npc in &seen[..20] {
        play.hit(0, npc, 1, 1000.0);
    }
    for &npc in &seen[20..40] {
        give_order(play, npc, game::order::Kind::GoTo(at(350.0, 180.0).extend(0.0).into()));
    }
    play.walk(1, at(0.0, 2.0));
    play.seconds(6);
    audience.viewers[0].2 = JumpMeter::default();
    audience.play.walk(1, Vec2::ZERO);
    audience.watch(1);
    audience.watch_takeover(0);
    audience.assert_saw_no_crash(80);
}

#[test]
fn npcs_going_home_after_a_fight_do_not_jump() {
    let yaml = "view: 150m\narchetypes: { wolf: { leash: 60m } }
spawners: [{ archetype: wolf, area: [200, 250], groups: 10, size: 3, spread: 6m }]";
    let mut audience = Audience::of(yaml, at(210.0, 250.0));
    audience.play.walk(1, at(3.5, 0.0));
    audience.play.until("the wolves give up", |play| play.ids().iter().all(|&id| play.npc(id).is_evading()));
    audience.play.walk(1, Vec2::ZERO);
    audience.viewers[0].2 = JumpMeter::default();
    audience.watch(5);
    audience.watch_takeover(0);
    audience.watch(150);
    audience.assert_saw_no_crash(30);
}

#[test]
fn npcs_do_not_jump_when_the_coordinator_dies_too() {
    let mut audience = Audience::of(HERDS, BORDER);
    let epoch = audience.kill_owner(0);
    audience.watch(10);
    audience.play.cluster.restart_coordinator();
    audience.watch_until_claimed(0, epoch);
    audience.watch(30);
    audience.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_when_a_paused_node_is_replaced_and_wakes() {
    let mut audience = Audience::of(HERDS, BORDER);
    let status = audience.play.region(0).unwrap();
    audience.play.cluster.pause_node(&status.node, 5 * SECOND_US);
    audience.watch_until_claimed(0, status.epoch);
    audience.watch(80);
    audience.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_when_the_next_owner_dies_at_once() {
    for ticks_between in 0..4 {
        let mut audience = Audience::of(HERDS, BORDER);
        let epoch = audience.kill_owner(0);
        audience.watch_until_claimed(0, epoch);
        audience.watch(ticks_between);
        audience.watch_takeover(0);
        audience.assert_saw_no_crash(120);
    }
}

#[test]
fn npcs_do_not_jump_when_appends_had_stalled() {
    let mut audience = Audience::of(CARAVANS, at(275.0, 225.0));
    audience.play.cluster.store.loss = 1.0;
    audience.watch(70);
    let epoch = audience.kill_owner(0);
    audience.play.cluster.store.loss = 0.0;
    audience.watch_until_claimed(0, epoch);
    audience.watch(30);
    audience.assert_saw_no_crash(168);
}

#[test]
fn npcs_do_not_jump_after_a_push() {
    let mut audience = Audience::of(HERDS, BORDER);
    let faster = HERDS.replace("sight: 0m", "sight: 0m, walk: 3m/s");
    audience.play.cluster.push(world(&format!("{TWO_REGIONS}{faster}"))).unwrap();
    audience.watch(3);
    audience.watch_takeover(0);
    audience.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_in_a_region_that_woke_from_dormancy() {
    let mut play = Play::new(&format!("{TWO_REGIONS}{HERDS}"));
    play.until("the region is dormant", |play| play.region(0).unwrap().state() == RegionState::Dormant);
    let mut audience = Audience::at(play, &[(0, BORDER)]);
    audience.watch_takeover(0);
    audience.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_when_an_overloaded_node_dies() {
    let mut audience = Audience::of(HERDS, BORDER);
    let owner = audience.play.owner(0);
    while audience.play.cluster.node(&owner).degradation_level() < 2 {
        audience.play.cluster.node(&owner).record_tick(Duration::from_millis(200));
        audience.watch(1);
    }
    audience.watch_takeover(0);
    audience.assert_saw_no_crash(120);
}

#[test]
fn npcs_do_not_jump_for_clients_of_two_gateways() {
    let options = ClusterOptions { gateways: 2, ..ClusterOptions::default() };
    let play = Play::with(&format!("{TWO_REGIONS}{HERDS}"), options);
    let mut audience = Audience::at(play, &[(0, at(440.0, 200.0)), (1, at(440.0, 300.0))]);
    audience.play.cluster.bus.jitter_us = 60_000;
    (0..4).for_each(|_| audience.watch_takeover(0));
    audience.assert_saw_no_crash(80);
}

#[test]
fn npcs_do_not_jump_when_the_gateway_answers_after_they_have_resumed() {
    let mut audience = Audience::of(HERDS, at(400.0, 250.0));
    audience.play.cluster.bus.delay_us = 250_000;
    audience.watch_takeover(0);
    audience.assert_saw_no_crash(80);
}

#[test]
fn npcs_do_not_jump_when_their_arrival_was_shown_but_never_stored() {
    // The repeated handoff reaches the next owner sometimes before the gateway does, and sometimes after.
    for stalled_ticks in [50, 53, 56, 59, 62] {
        let mut audience = Audience::of(SHUTTLES, BORDER);
        let owner = audience.play.owner(0);
        assert_ne!(owner, audience.play.owner(1));
        audience.play.cluster.cut_node_from_store(&owner, 60 * SECOND_US);
        audience.watch(stalled_ticks);
        audience.watch_takeover(0);
        audience.assert_saw_no_crash(120);
    }
}

#[test]
fn npcs_do_not_vanish_when_a_node_dies_just_after_taking_them_in() {
    let mut audience = Audience::of(SHUTTLES, BORDER);
    assert_ne!(audience.play.owner(0), audience.play.owner(1));
    let groups = |audience: &Audience| -> BTreeSet<NpcId> {
        audience.play.cluster.groups_in(|region| region.0 == 0).map(|(_, group, _)| group.id).collect()
    };
    let before = groups(&audience);
    while groups(&audience).is_subset(&before) {
        audience.watch(1);
    }
    audience.watch_takeover(0);
    audience.assert_saw_no_crash(120);
}

#[test]
fn npcs_in_the_margin_of_a_view_stay_in_it() {
    let yaml = "view: 100m\narchetypes: { rock: { sight: 0m, wander: 0m } }
spawners: [{ archetype: rock, area: [200, 250] }]";
    let mut audience = Audience::of(yaml, at(300.0, 250.0));
    let (rock, client) = (audience.play.ids()[0], audience.viewers[0].1);
    // An NPC enters this view within 104 m, and leaves it beyond 106 m.
    audience.play.place(1, at(305.0, 250.0));
    audience.watch_takeover(0);
    assert!(audience.play.seen(client, rock).is_some());
}

#[test]
fn npc_that_was_hit_during_the_outage_dies_where_it_was_seen() {
    let mut audience = Audience::of(HERDS, at(400.0, 250.0));
    let epoch = audience.kill_owner(0);
    let (play, client) = (&mut audience.play, audience.viewers[0].1);
    let seen: Vec<NpcId> = play.ids().into_iter().filter(|&npc| play.seen(client, npc).is_some()).collect();
    for npc in seen {
        play.hit(0, npc, 1, 1000.0);
        // So that the gateway repeats some hit at every moment.
        play.run_for(5000);
    }
    audience.watch_until_claimed(0, epoch);
    audience.watch(15);
    assert!(audience.play.heard(|response| &response.deaths).len() >= 60);
    audience.assert_saw_no_crash(60);
}
