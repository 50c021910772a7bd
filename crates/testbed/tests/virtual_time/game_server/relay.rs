//! A game server that relays views over its own netcode shows its players the same as Throng's clients would.

use std::collections::BTreeMap;

use throng_spatial::{Tick, Vec3};
use throng_wire::Vitals;

use super::harness::*;

/// Packs on both sides of a border, with walls among them.
const FRONTIER: &str = "size: [400m, 200m]\nregions: { columns: 2, rows: 1 }\nborder_margin: 8m\nview: 40m
walls: [{ from: [170, 104], to: [195, 105] }, { from: [210, 80], to: [211, 96] }]
archetypes: { wolf: { sight: 15m, corpse: 3s, leash: 50m, variables: { mood: { initial: 2, public: true } } } }
spawners: [{ archetype: wolf, area: { from: [120, 60], to: [280, 140] }, groups: 14, size: 3, spread: 6m, respawn: 8s }]";

#[derive(Debug, PartialEq)]
struct ReplicatedState {
    life: u32,
    archetype: String,
    action: (String, Tick),
    health: u8,
    destination: Vec3,
    speed: f32,
    facts: usize,
}

/// A game server's copy of one player's view, with the tick at which each NPC was received.
#[derive(Default)]
struct RelayedView {
    npcs: BTreeMap<u64, (u64, game::Npc)>,
    loading: bool,
    departures: usize,
}

impl RelayedView {
    fn catch_up(&mut self, test: &mut TestServers) {
        let game = test.game;
        for response in std::mem::take(&mut test.game(game).responses) {
            for view in response.views {
                self.departures += view.left.iter().filter_map(|id| self.npcs.remove(id)).count();
                self.npcs.extend(view.npcs.into_iter().map(|npc| (npc.id, (response.tick, npc))));
                self.loading = view.loading;
            }
        }
    }

    #[track_caller]
    fn assert_agrees_with(&self, test: &mut TestServers, client: ClientIndex) {
        let (now, session) = (test.cluster.now(), test.session(client));
        let welcome = session.welcome().unwrap();
        let npcs = session.view().entities().filter_map(|entity| match entity.id() {
            EntityId::Npc(id) => Some((id.0, entity)),
            EntityId::Player(_) => None,
        });
        let npcs: BTreeMap<u64, &Entity> = npcs.collect();
        assert_eq!(Vec::from_iter(self.npcs.keys()), Vec::from_iter(npcs.keys()), "at {now:?}");
        for ((tick, npc), entity) in self.npcs.values().zip(npcs.values()) {
            let relayed = ReplicatedState {
                life: npc.life,
                archetype: npc.archetype.clone(),
                action: (npc.action.clone(), Tick(npc.action_tick)),
                health: Vitals::health_byte(npc.health),
                destination: npc.destination.unwrap().into(),
                speed: npc.speed,
                facts: npc.public_facts.len(),
            };
            let direct = ReplicatedState {
                life: entity.vitals().life,
                archetype: welcome.archetypes[usize::from(entity.vitals().archetype)].clone(),
                action: (welcome.actions[usize::from(entity.action().index)].clone(), entity.action().since),
                health: entity.vitals().health,
                destination: entity.segment().to(),
                speed: entity.segment().speed().metres_per_second(),
                facts: entity.blackboard().map_or(0, |blackboard| blackboard.facts.len()),
            };
            assert_eq!(relayed, direct, "{} at {now:?}", npc.id);
            let walked_m = npc.speed * now.since(Tick(*tick)) as f32 / 10.0;
            let position = Vec3::from(npc.position.unwrap()).move_towards(relayed.destination, walked_m);
            assert!(position.distance(entity.segment().position(now)) < 0.01, "{} at {now:?}", npc.id);
        }
    }
}

fn step(test: &mut TestServers, relayed_view: &mut RelayedView) {
    test.tick();
    relayed_view.catch_up(test);
}

fn begin(yaml: &str) -> (TestServers, ClientIndex, RelayedView) {
    let mut test = TestServers::new(yaml);
    // Offset the clock so that each step ends after both the game server and the client have received a tick.
    test.run_for(TICK_US * 4 / 10);
    let ticket = test.cluster.ticket(PlayerId(1), |_| {});
    let client = test.connect(0, &ticket);
    test.seconds(1);
    test.report(Player { relay: true, ..player(1, 130.0, 100.0) });
    let mut relayed_view = RelayedView::default();
    (0..10).for_each(|_| step(&mut test, &mut relayed_view));
    (test, client, relayed_view)
}

fn fight_across_the_border(yaml: &str) {
    let (mut test, client, mut relayed_view) = begin(yaml);
    let mut regions = BTreeMap::<u64, Vec<RegionId>>::new();
    for tick in 0..1200 {
        test.player(1).velocity = point(if tick / 400 == 1 { -3.5 } else { 3.5 }, 0.0);
        if tick % 12 == 0
            && let Some((_, npc)) =
                relayed_view.npcs.values().filter(|(_, npc)| npc.health > 0.0).nth(tick / 12 % 2)
        {
            test.hit(1, NpcId(npc.id), npc.life, 34.0);
        }
        step(&mut test, &mut relayed_view);
        relayed_view.assert_agrees_with(&mut test, client);
        for &id in relayed_view.npcs.keys() {
            let path = regions.entry(id).or_default();
            path.extend(test.find(NpcId(id)).map(|(region, ..)| region));
            path.dedup();
        }
    }
    let deaths = test.take_events(client).iter().filter(|event| matches!(event, Event::Died(_))).count();
    let crossers = regions.values().filter(|path| path.len() > 1).count();
    assert!(
        deaths > 5 && crossers > 0 && relayed_view.departures > 30,
        "{deaths} {crossers} {}",
        relayed_view.departures
    );
}

#[test]
fn relay_and_a_direct_client_agree_on_every_tick_of_a_fight_across_a_border() {
    fight_across_the_border(FRONTIER);
}

#[test]
fn relay_and_a_direct_client_agree_on_what_walls_hide() {
    fight_across_the_border(&format!("visibility: sight\n{FRONTIER}"));
}

#[test]
fn walls_hide_an_npc_from_a_relayed_view_until_the_door_opens_but_never_from_nearby() {
    let mut test = TestServers::new(
        "size: 60m\nvisibility: sight\nwalls: [{ from: [30, 0], to: [31, 60] }]
doors: { gate: { from: [30, 28], to: [31, 32] } }
archetypes: { hen: { sight: 0m, wander: 0m } }\nspawners: [{ archetype: hen, area: [34, 30], spread: 1m }]",
    );
    let mut relayed_view = RelayedView::default();
    test.report(Player { relay: true, ..player(1, 26.0, 30.0) });
    test.seconds(3);
    assert_eq!(test.received(|response| &response.nearby)[0].npcs.len(), 1);
    assert!(test.received(|response| &response.views).iter().all(|view| view.npcs.is_empty()));
    let seen = [true, false].map(|open| {
        test.apply(None, Kind::Door(game::DoorState { space: 0, name: "gate".into(), open }));
        (0..50).for_each(|_| step(&mut test, &mut relayed_view));
        relayed_view.npcs.len()
    });
    assert_eq!(seen, [1, 0]);
}

#[test]
#[should_panic(expected = "at Tick")]
fn comparison_fails_if_the_client_misses_packets() {
    let (mut test, client, mut relayed_view) = begin(FRONTIER);
    test.internet.loss = 1.0;
    (0..50).for_each(|_| step(&mut test, &mut relayed_view));
    relayed_view.assert_agrees_with(&mut test, client);
}

#[test]
fn relayed_view_loads_after_a_jump_and_empties_when_it_is_no_longer_wanted() {
    let (mut test, client, mut relayed_view) = begin(FRONTIER);
    assert!(!relayed_view.loading && !relayed_view.npcs.is_empty());
    test.player(1).position = point(260.0, 100.0);
    test.cluster.bus.delay_us = 150_000;
    let loading = [(); 15].map(|()| {
        step(&mut test, &mut relayed_view);
        relayed_view.loading
    });
    assert!(loading.contains(&true));
    assert!(!relayed_view.loading && !relayed_view.npcs.is_empty());
    relayed_view.assert_agrees_with(&mut test, client);

    test.player(1).relay = false;
    step(&mut test, &mut relayed_view);
    assert!(relayed_view.npcs.is_empty());
    test.seconds(2);
    assert_eq!(test.received(|response| &response.views), []);
}

#[test]
fn crowded_views_come_whole_in_responses_that_grpc_will_carry() {
    let mut test = TestServers::new(
        "size: 200m\narchetypes: { ant: { sight: 0m, wander: 0m } }\nspawners: [{ archetype: ant, groups: 8000 }]",
    );
    let game = test.connect_server(0, "relay");
    (1..=12).for_each(|id| test.report(Player { relay: true, ..player(id, 100.0, 100.0) }));
    test.until("they have loaded", |test| {
        test.received(|response| &response.views).iter().filter(|view| !view.loading).count() == 12
    });
    let counts: Vec<usize> = test
        .game(game)
        .responses
        .iter()
        .map(|response| response.views.iter().map(|view| view.npcs.len()).sum())
        .collect();
    assert_eq!(counts.iter().sum::<usize>(), 12 * 8000);
    assert!(counts.iter().all(|&npcs| npcs < 30_000), "{counts:?}");
}
