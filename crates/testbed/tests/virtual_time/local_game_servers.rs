//! Gateways that hear only of their own part of the world, because their game servers set `Hello.local`.

use game::client_event::Event as ClientEvent;
use throng_client::Input;
use throng_wire::CloseCode;

use crate::harness::*;

/// Eight regions in a row, with wolves at both ends.
const STRIP: &str = "
size: [4000m, 500m]
regions: { columns: 8, rows: 1 }
archetypes: { wolf: { wander: 0m } }
spawners: [{ archetype: wolf, area: [250, 250] }, { archetype: wolf, area: [3750, 250], groups: 20 }]";
const LOSSY_BUS: NetworkFaults = NetworkFaults { loss: 0.2, repeat: 0.1, delay_us: 1000, jitter_us: 50_000 };

/// Three gateways. The test's own game server is a local one on the first, and `other` is a local one on the second.
struct Zones {
    test: TestGame,
    other: GameIndex,
}

fn open(test: &mut TestGame, gateway: usize, name: &str, local: bool) -> GameIndex {
    let (game, hello) =
        (test.open_game(gateway), game::Hello { name: name.to_owned(), local, ..Default::default() });
    test.request(game, PlayRequest { hello: Some(hello), ..Default::default() });
    game
}

fn log_in(test: &mut TestGame, gateway: usize, player: u64) -> ClientIndex {
    let ticket = test.cluster.ticket(PlayerId(player), |_| {});
    test.connect(gateway, &ticket)
}

fn sees_player(test: &mut TestGame, client: ClientIndex, player: u64) -> bool {
    test.session(client).view().get(EntityId::Player(PlayerId(player))).is_some()
}

impl Zones {
    fn new(seed: u64) -> Zones {
        let mut test = TestGame::with(STRIP, ClusterOptions { gateways: 3, seed, ..Default::default() });
        test.game = open(&mut test, 0, "test", true);
        let other = open(&mut test, 1, "other", true);
        // Outlasts the subscription of the stream that was replaced.
        test.seconds(20);
        Zones { test, other }
    }

    fn report_on_other(&mut self, players: impl IntoIterator<Item = (u64, Vec2)>) {
        let report = |(id, at): (u64, Vec2)| game::Player {
            id,
            position: Some(at.extend(0.0).into()),
            ..Default::default()
        };
        let players = players.into_iter().map(report).collect();
        self.test.request(self.other, PlayRequest { players, ..Default::default() });
    }

    fn other_received<T: Clone>(&mut self, list: impl Fn(&PlayResponse) -> &Vec<T>) -> Vec<T> {
        self.test.game(self.other).responses.iter().flat_map(|response| list(response).clone()).collect()
    }
}

#[test]
fn a_distant_crowd_and_its_fight_cost_a_gateway_nothing_until_a_game_server_asks_for_everything() {
    let mut zones = Zones::new(1);
    zones.test.join(1, at(100.0, 100.0));
    let bytes_with = |zones: &mut Zones, crowd: u64| {
        for tick in 0..300 {
            zones.report_on_other((0..crowd).map(|id| (100 + id, at(3750.0, 250.0 + (tick % 20) as f32))));
            zones.test.tick();
            // Only the introductions of the first 20 s go to every gateway.
            if tick == 200 {
                zones.test.cluster.take_gateway_costs();
            }
        }
        zones.test.cluster.take_gateway_costs()[0].bus_bytes
    };
    let (alone, with_crowd) = (bytes_with(&mut zones, 0), bytes_with(&mut zones, 200));
    assert!(!zones.other_received(|response| &response.events).is_empty());
    assert!(with_crowd < alone + alone / 20, "{with_crowd} against {alone}");
    assert_eq!(zones.test.received(|response| &response.events), []);
    open(&mut zones.test, 0, "logger", false);
    assert!(bytes_with(&mut zones, 200) > 10 * alone);
}

#[test]
fn a_player_of_another_gateway_is_seen_without_a_new_report_and_is_gone_once_it_teleports() {
    let mut zones = Zones::new(1);
    zones.report_on_other([(2, at(3010.0, 100.0))]);
    zones.test.seconds(1);
    let client = zones.test.join(1, at(2990.0, 100.0));
    assert!(zones.test.until("it is seen", |test| sees_player(test, client, 2)) <= 7);
    zones.report_on_other([(2, at(100.0, 100.0))]);
    assert!(zones.test.until("it is gone", |test| !sees_player(test, client, 2)) <= 12);
}

#[test]
fn a_client_of_any_gateway_reaches_the_game_server_that_reports_its_player_although_messages_are_lost() {
    for seed in 1..=8 {
        let Zones { mut test, .. } = Zones::new(seed);
        test.cluster.bus = LOSSY_BUS;
        // Reported long before the first login.
        test.place(1, at(100.0, 100.0));
        test.seconds(20);
        for gateway in [2, 1, 0, 2] {
            let client = log_in(&mut test, gateway, 1);
            test.session(client).set_input(Input { buttons: 1 << gateway, ..Input::default() }).unwrap();
            test.clear_responses();
            test.scripted_players.get_mut(&1).unwrap().position.y += 50.0;
            test.seconds(15);
            let last = test.received(|response| &response.clients).pop().and_then(|it| it.event);
            assert!(
                matches!(&last, Some(ClientEvent::Input(input)) if input.buttons == 1 << gateway),
                "seed {seed}: {last:?}"
            );
            let own = test.session(client).view().get(EntityId::Player(PlayerId(1))).unwrap().segment().to();
            assert_eq!(own.truncate(), test.scripted_players[&1].position, "seed {seed}");
        }
    }
}

#[test]
fn a_spectator_on_another_gateway_follows_a_player_and_messages_arrive_in_order() {
    let Zones { mut test, .. } = Zones::new(1);
    test.place(1, at(100.0, 100.0));
    test.seconds(20);
    let ticket = test.cluster.ticket(PlayerId(8), |it| (it.spectator, it.follow) = (true, Some(PlayerId(1))));
    let spectator = test.connect(2, &ticket);
    assert!(test.until("it sees the player", |test| sees_player(test, spectator, 1)) <= 5);
    let messages =
        [8, 0, 8, 9].map(|player| game::ClientMessage { player, payload: vec![player as u8] }).to_vec();
    test.send(PlayRequest { messages, ..Default::default() });
    test.tick();
    let payload = |event| if let Event::Message(bytes) = event { Some(bytes[0]) } else { None };
    assert_eq!(Vec::from_iter(test.take_events(spectator).into_iter().filter_map(payload)), [8, 0, 8]);
}

#[test]
fn a_death_reaches_the_killers_game_server_from_afar_and_waits_for_it() {
    let mut zones = Zones::new(1);
    let wolf = zones.test.ids()[0];
    // Player 2 hits the wolf beside player 1, and then moves to the other game server at the far end.
    [1, 2].into_iter().for_each(|player| zones.test.place(player, at(245.0, 250.0)));
    zones.test.seconds(1);
    zones.test.hit(2, wolf, 1, 10.0);
    zones.test.seconds(1);
    zones.test.scripted_players.remove(&2);
    zones.report_on_other([(2, at(3000.0, 100.0))]);
    zones.test.hit(1, wolf, 1, 1000.0);
    assert!(zones.test.until("it dies", |test| !test.received(|it| &it.deaths).is_empty()) <= 3);
    let acknowledgement =
        PlayRequest { acknowledged_deaths: vec![Life { npc: wolf.0, life: 1 }], ..Default::default() };
    zones.test.send(acknowledgement.clone());
    zones.test.seconds(4);
    assert!(zones.other_received(|response| &response.deaths).len() >= 2, "the region repeats it");
    zones.test.request(zones.other, acknowledgement);
    zones.test.seconds(3);
    let late = open(&mut zones.test, 2, "late", false);
    zones.test.seconds(3);
    assert!(zones.test.game(late).responses.iter().all(|response| response.deaths.is_empty()));
}

#[test]
fn npcs_that_stand_far_outside_their_region_are_seen() {
    // The first flock's region is near the viewer's, and the second flock's is announced to every gateway.
    for spread_m in [130, 390] {
        let world = format!(
            "size: [2000m, 1000m]\nregions: {{ columns: 100, rows: 1 }}\nborder_margin: 4m\nview: 10m\nreach: 400m
archetypes: {{ sheep: {{ sight: 0m, wander: 0m, attack: {{ range: 1m }} }} }}
spawners: [{{ archetype: sheep, area: [1010, 500], size: 250, spread: {spread_m}m }}]"
        );
        let mut test =
            TestGame::with(&world, ClusterOptions { gateways: 2, regions_rest: false, ..Default::default() });
        test.seconds(5);
        let flock = test.find(test.ids()[0]).unwrap().2;
        let farthest = flock.iter().max_by_key(|npc| npc.motion.to().x as u32).unwrap();
        assert!(
            farthest.motion.to().x > flock[0].motion.to().x + 0.6 * spread_m as f32,
            "{:?}",
            (flock[0].motion, farthest.motion)
        );
        test.place(1, farthest.motion.to().truncate() + at(5.0, 0.0));
        let client = log_in(&mut test, 1, 1);
        assert!(test.until("it is seen", |test| test.entity_in_view(client, farthest.id).is_some()) <= 10);
    }
}

#[test]
fn a_view_recovers_although_the_gateway_missed_a_takeover() {
    let Zones { mut test, .. } = Zones::new(1);
    let (wolf, client) = (test.ids()[0], test.join(1, at(100.0, 250.0)));
    test.seconds(2);
    test.cluster.bus.loss = 1.0;
    test.kill_the_owner_of(0, "node-3");
    test.seconds(2);
    test.cluster.bus.loss = 0.0;
    test.hit(1, wolf, 1, 50.0);
    let is_hurt =
        |test: &mut TestGame| test.entity_in_view(client, wolf).is_some_and(|it| it.vitals().health < 255);
    assert!(test.until("the hit is seen", is_hurt) <= 20);
}

#[test]
fn the_first_response_to_a_game_server_that_is_not_local_lists_every_client() {
    let Zones { mut test, .. } = Zones::new(1);
    for (gateway, player) in [(0, 1), (1, 2)] {
        test.place(player, at(100.0, 100.0));
        log_in(&mut test, gateway, player);
    }
    test.seconds(30);
    // Just before the gateway responds.
    test.run_for(94_500);
    let logger = open(&mut test, 2, "logger", false);
    test.until("it is welcomed", |test| !test.game(logger).responses.is_empty());
    let first = &test.game(logger).responses[0];
    assert!(first.welcome.is_some());
    assert_eq!(Vec::from_iter(first.clients.iter().map(|event| event.player)), [1, 2]);
}

#[test]
fn a_game_server_does_not_settle_the_kill_of_a_distant_player_in_whose_name_it_dealt_damage() {
    let mut zones = Zones::new(1);
    let wolf = zones.test.ids()[0];
    zones.test.place(1, at(245.0, 250.0));
    zones.report_on_other([(2, at(3000.0, 100.0))]);
    zones.test.seconds(1);
    zones.test.hit(2, wolf, 1, 1000.0);
    zones.test.until("it dies", |test| !test.received(|it| &it.deaths).is_empty());
    zones
        .test
        .send(PlayRequest { acknowledged_deaths: vec![Life { npc: wolf.0, life: 1 }], ..Default::default() });
    zones.test.seconds(3);
    assert!(zones.other_received(|response| &response.deaths).iter().any(|death| death.killer == 2));
}

#[test]
fn a_spectator_of_another_gateway_is_hidden_from_its_first_report_on() {
    let Zones { mut test, .. } = Zones::new(1);
    let client = test.join(1, at(100.0, 100.0));
    let ticket = test.cluster.ticket(PlayerId(8), |it| (it.spectator, it.follow) = (true, Some(PlayerId(2))));
    test.connect(2, &ticket);
    test.seconds(1);
    test.place(8, at(105.0, 100.0));
    for _ in 0..400 {
        test.tick();
        assert!(!sees_player(&mut test, client, 8));
    }
}

#[test]
fn after_an_outage_of_the_bus_a_ticket_used_during_it_is_refused_and_the_older_login_is_closed() {
    let Zones { mut test, .. } = Zones::new(1);
    test.place(1, at(100.0, 100.0));
    let older = log_in(&mut test, 2, 1);
    test.seconds(2);
    test.cluster.bus.loss = 1.0;
    let ticket = test.cluster.ticket(PlayerId(1), |_| {});
    test.connect(0, &ticket);
    test.seconds(10);
    test.cluster.bus.loss = 0.0;
    test.seconds(2);
    let again = test.connect(1, &ticket);
    test.tick();
    assert_eq!(
        [older, again].map(|client| test.closed(client).unwrap().0),
        [CloseCode::Replaced, CloseCode::BadTicket]
    );
}
