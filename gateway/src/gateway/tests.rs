//! Tests of the messages that a gateway sends on the bus, and of its handling of messages that only faults cause.

use prost::Message;
use throng_proto::bus::envelope::Body;
use throng_proto::bus::{self, Envelope, Ownerships, ownerships::Ownership};
use throng_proto::coordinator::{RegionShape, WorldSummary};
use throng_proto::game::{self, PlayRequest, PlayResponse, Player, command::Kind, outcome};
use throng_proto::packed::{Packed, PlayerState, Point};
use throng_proto::{Address, BusMessage};
use throng_wire::TicketKey;

use crate::{Gateway, Output, StreamId};

const NODE: u64 = 2;
const TICK_US: u64 = 100_000;

/// A gateway with one game server, in a world of three regions in a row, each 500 m wide.
struct TestGateway {
    gateway: Gateway,
    now_us: u64,
    messages: Vec<(Address, Body)>,
    responses: Vec<PlayResponse>,
}

impl TestGateway {
    fn new() -> TestGateway {
        TestGateway::with(game::Engine::Unspecified)
    }

    fn with(engine: game::Engine) -> TestGateway {
        let shape = |region| RegionShape {
            region,
            min_x: region as f32 * 500.0,
            max_x: (region + 1) as f32 * 500.0,
            max_y: 500.0,
            ..Default::default()
        };
        let heading = Some(game::MapHeading {
            name: "crypt".into(),
            size: point(30.0),
            instanced: true,
            ..Default::default()
        });
        let main = Some(game::MapHeading { name: "main".into(), ..Default::default() });
        let world = WorldSummary {
            engine: engine.into(),
            tick_hz: 10,
            send_every: 1,
            view_m: 50.0,
            regions: [0, 1, 2].map(shape).to_vec(),
            maps: [main, heading].map(|heading| game::Map { heading, ..Default::default() }).to_vec(),
            factions: vec!["Horde".into()],
            ..Default::default()
        };
        let gateway = Gateway::new(world, 0, 1, TicketKey::new("key"), Default::default()).unwrap();
        let mut harness = TestGateway {
            gateway,
            now_us: 100 * TICK_US + 60_000,
            messages: Vec::new(),
            responses: Vec::new(),
        };
        harness.announce_regions(&[]);
        harness.request(PlayRequest {
            hello: Some(game::Hello { name: "test".into(), nearby_m: 5.0, ..Default::default() }),
            ..Default::default()
        });
        harness.tick();
        harness
    }

    fn receive(&mut self, body: Body) {
        self.gateway
            .handle_bus_message(self.now_us, BusMessage::new(NODE, Address::AllGateways, body).payload);
    }

    /// Announces that one node owns all three regions, and that the last region follows these players.
    fn announce_regions(&mut self, followed: &[u64]) {
        let mut ownerships = [0, 1, 2].map(|region| Ownership { region, epoch: 5, ..Default::default() });
        ownerships[2].followed_players = followed.to_vec();
        self.receive(Body::Ownerships(Ownerships { tick: 0, ownerships: ownerships.to_vec() }));
    }

    fn request(&mut self, request: PlayRequest) {
        self.gateway.handle_game_request(self.now_us, StreamId(0), request);
    }

    fn report(&mut self, id: u64, x: f32) {
        self.request(PlayRequest { players: vec![player(id, x)], ..Default::default() });
    }

    fn command(&mut self, kind: Kind) {
        let commands = vec![game::Command { command: 1, kind: Some(kind), ..Default::default() }];
        self.request(PlayRequest { commands, ..Default::default() });
    }

    /// Runs one tick, and leaves the gateway's output since the last tick in `messages` and `responses`.
    fn tick(&mut self) {
        self.now_us += TICK_US;
        self.gateway.handle_timeout(self.now_us);
        (self.messages, self.responses) = Default::default();
        for output in self.gateway.drain_outputs() {
            match output {
                Output::Send(message) => {
                    self.messages.push((message.to, Envelope::decode(message.payload).unwrap().body.unwrap()))
                }
                Output::Game(_, response) => self.responses.push(*response),
                other => panic!("{other:?}"),
            }
        }
    }

    fn presences_sent(&self, region: u32) -> impl Iterator<Item = &bus::RegionPresence> {
        let presences = self
            .messages
            .iter()
            .flat_map(|(_, body)| if let Body::Presence(all) = body { &all.regions[..] } else { &[] });
        presences.filter(move |presence| presence.region == region)
    }

    fn players_sent(&self, region: u32) -> Vec<PlayerState> {
        self.presences_sent(region).flat_map(|presence| PlayerState::unpack(&presence.players)).collect()
    }

    fn commands_sent(&self) -> Vec<(Address, bus::commands::RoutedCommand)> {
        let of = |(to, body): &(Address, Body)| match body {
            Body::Commands(commands) => {
                commands.routed_commands.iter().map(|routed| (*to, routed.clone())).collect()
            }
            _ => Vec::new(),
        };
        self.messages.iter().flat_map(of).collect()
    }

    /// Runs for half a second. Returns the regions that were sent commands, and the commands' source id.
    fn regions_sent_commands(&mut self) -> (Vec<u32>, u64) {
        let commands: Vec<_> = (0..5)
            .flat_map(|_| {
                self.tick();
                self.commands_sent()
            })
            .collect();
        let regions: std::collections::BTreeSet<u32> =
            commands.iter().map(|(_, routed)| routed.region()).collect();
        (regions.into_iter().collect(), commands.first().map_or(0, |(_, routed)| routed.source))
    }

    fn send_outcome(&mut self, source: u64, region: u32, space: u32) -> Vec<game::Outcome> {
        let outcome = Some(game::Outcome {
            command: 1,
            result: outcome::Result::Applied.into(),
            space,
            ..Default::default()
        });
        self.receive(Body::Outcomes(bus::Outcomes {
            outcomes: vec![bus::outcomes::Outcome { source, outcome, region }],
        }));
        self.tick();
        self.responses[0].outcomes.clone()
    }

    fn list_instances(&mut self, revision: u64, spaces: &[u32]) {
        let instances =
            spaces.iter().map(|&space| game::Instance { space, map: "crypt".into(), ended: false }).collect();
        self.receive(Body::Instances(bus::Instances { revision, instances }));
        self.tick();
    }
}

fn point(x: f32) -> Option<game::Vector> {
    Some(game::Vector { x, y: 20.0, z: 0.0 })
}

fn player(id: u64, x: f32) -> Player {
    Player { id, position: point(x), ..Player::default() }
}

#[test]
fn regions_are_told_all_that_a_report_says_of_a_player() {
    let mut harness = TestGateway::new();
    let position = Some(game::Vector { x: 100.0, y: 20.0, z: 3.0 });
    let report = Player {
        id: 7,
        position,
        faction: "horde".into(),
        solid: true,
        stealth: 0.25,
        health_lost: 0.5,
        r#box: point(2.0),
        ..Player::default()
    };
    harness.request(PlayRequest { players: vec![report], ..Default::default() });
    harness.tick();
    let expected = PlayerState {
        id: 7,
        position: Point { x: 100.0, y: 20.0, z: 3.0 },
        targetable: true,
        space: 0,
        faction: 1,
        solid: true,
        stealth: 0.25,
        health_lost: 0.5,
        joined_tick: 101,
        box_x: 2.0,
        box_y: 20.0,
    };
    assert_eq!(harness.players_sent(0), [expected]);
    assert_eq!(harness.presences_sent(0).next().unwrap().factions, ["Horde"]);
}

#[test]
fn regions_get_throngs_coordinates_and_the_game_server_gets_its_engines() {
    let mut harness = TestGateway::with(game::Engine::Unity);
    let vector = |x, y, z| Some(game::Vector { x, y, z });
    let welcome = harness.responses[0].welcome.clone().unwrap();
    assert_eq!(welcome.engine(), game::Engine::Unity);
    assert_eq!((welcome.min, welcome.max), (vector(0.0, 0.0, -500.0), vector(1500.0, 0.0, 0.0)));

    let players = [(7, -20.0), (8, 20.0)].map(|(id, z)| Player {
        id,
        position: vector(100.0, 3.0, z),
        ..Player::default()
    });
    harness.request(PlayRequest { players: players.to_vec(), ..Default::default() });
    let noise = |position| Kind::Noise(game::Noise { space: 0, position, radius: 5.0 });
    harness.command(noise(vector(100.0, 6.0, -40.0)));
    harness.tick();
    let positions = Vec::from_iter(harness.players_sent(0).iter().map(|player| player.position));
    assert_eq!(positions, [Point { x: 100.0, y: 20.0, z: 3.0 }]);
    let (_, routed) = &harness.commands_sent()[0];
    assert_eq!(routed.noise().unwrap().1.position, vector(100.0, 40.0, 6.0));
    assert_eq!(
        harness.responses[0].errors[0].message,
        "position [100, 3, 20] is outside the world, which runs from [0, -500] to [1500, 0] in x and z"
    );
}

#[test]
fn player_removed_and_reported_in_one_request_has_joined_anew_each_time() {
    let mut harness = TestGateway::new();
    let joined = [vec![], vec![7], vec![7], vec![], vec![8]].map(|removed_players| {
        harness.request(PlayRequest {
            players: vec![player(7, 100.0)],
            removed_players,
            ..Default::default()
        });
        harness.tick();
        harness.players_sent(0)[0].joined_tick
    });
    assert_eq!(joined, [101, 103, 104, 104, 104]);
}

#[test]
fn region_that_a_player_jumps_away_from_is_sent_the_new_position_for_two_seconds() {
    let mut harness = TestGateway::new();
    harness.list_instances(1, &[65_536]);
    harness.report(7, 100.0);
    harness.tick();
    harness.request(PlayRequest {
        players: vec![Player { space: 65_536, ..player(7, 10.0) }],
        ..Default::default()
    });
    let sent: Vec<_> = (0..30)
        .flat_map(|_| {
            harness.tick();
            harness.players_sent(0)
        })
        .collect();
    assert_eq!(
        sent.iter().map(|player| (player.space, player.position.x)).collect::<Vec<_>>(),
        [(65_536, 10.0); 20]
    );
}

#[test]
fn followed_player_is_told_to_its_region_wherever_it_is_once_and_in_order() {
    let mut harness = TestGateway::new();
    harness.announce_regions(&[9, 3, 4]);
    [(3, 100.0), (5, 1400.0), (6, 100.0), (9, 1400.0)].into_iter().for_each(|(id, x)| harness.report(id, x));
    harness.tick();
    assert_eq!(harness.players_sent(2).iter().map(|player| player.id).collect::<Vec<_>>(), [3, 5, 9]);
    harness.announce_regions(&[]);
    harness.tick();
    assert_eq!(harness.players_sent(2).len(), 2);
}

#[test]
fn crowd_too_large_for_one_bus_message_is_cut_to_fit() {
    let mut harness = TestGateway::new();
    let players = (1..=16_384).map(|id| Player { relay: true, ..player(u64::MAX - id, 100.0) }).collect();
    harness.request(PlayRequest { players, ..Default::default() });
    harness.tick();
    assert!(harness.messages.iter().all(|(_, body)| body.encoded_len() < 1 << 20));
    assert!(harness.players_sent(0).len() > 10_000);
}

#[test]
fn spawn_goes_to_one_region_however_often_it_is_tried_and_whatever_overhangs() {
    let mut harness = TestGateway::new();
    let ownerships = vec![Ownership { region: 0, epoch: 5, overhang_m: 400.0, ..Default::default() }];
    harness.command(Kind::Spawn(game::Spawn {
        archetype: "wolf".into(),
        position: point(501.0),
        ..Default::default()
    }));
    assert_eq!(harness.regions_sent_commands().0, [1]);
    harness.receive(Body::Ownerships(Ownerships { tick: 1, ownerships }));
    assert_eq!(harness.regions_sent_commands().0, [1]);
}

#[test]
fn assist_is_settled_only_once_every_region_near_the_healed_player_has_answered() {
    let mut harness = TestGateway::new();
    harness.report(7, 490.0);
    harness.command(Kind::Assist(game::Assist { healer: 8, healed: 7, amount: 10.0 }));
    let (regions, source) = harness.regions_sent_commands();
    assert_eq!(regions, [0, 1]);
    assert_eq!([harness.send_outcome(source, 0, 0), harness.send_outcome(source, 0, 0)], [[], []]);
    assert_eq!(harness.regions_sent_commands().0, [1]);
    assert_eq!(harness.send_outcome(source, 1, 0).len(), 1);
}

#[test]
fn new_instances_outcome_waits_for_the_list_that_has_it_and_an_older_list_changes_nothing() {
    let mut harness = TestGateway::new();
    harness.command(Kind::CreateInstance("crypt".into()));
    harness.tick();
    let (to, routed) = harness.commands_sent().remove(0);
    assert_eq!((to, harness.send_outcome(routed.source, 0, 65_536)), (Address::Coordinator, vec![]));
    harness.list_instances(2, &[65_536]);
    assert_eq!((harness.responses[0].instances.len(), harness.responses[0].outcomes[0].space), (1, 65_536));
    harness.list_instances(1, &[]);
    assert_eq!(harness.responses[0].instances, []);
}

#[test]
fn command_to_an_instance_that_ends_is_refused_at_once() {
    let mut harness = TestGateway::new();
    harness.list_instances(1, &[65_536]);
    harness.command(Kind::Spawn(game::Spawn {
        archetype: "wolf".into(),
        space: 65_536,
        position: point(5.0),
        ..Default::default()
    }));
    harness.list_instances(2, &[]);
    let refusal = harness.responses[0].outcomes[0].refusal.as_ref().unwrap();
    assert_eq!(refusal.reason(), game::refusal::Reason::UnknownInstance);
}

#[test]
fn event_with_no_id_is_dropped_if_it_is_repeated_or_from_a_replaced_owner() {
    let mut harness = TestGateway::new();
    let received = [4, 5, 5].map(|epoch| {
        let events = [0, 1].map(|id| game::Event { id, ..Default::default() }).to_vec();
        harness.receive(Body::Events(bus::Events { region: 0, epoch, events }));
        harness.tick();
        harness.responses[0].events.iter().map(|event| event.id).collect::<Vec<_>>()
    });
    assert_eq!(received, [vec![1], vec![0, 1], vec![1]]);
}

#[test]
fn a_quarter_of_a_million_players_are_taken_and_one_more_than_the_limit_is_refused() {
    let mut harness = TestGateway::new();
    let hello = Some(game::Hello { name: "test".into(), ..Default::default() });
    harness.gateway.handle_game_closed(harness.now_us, StreamId(0));
    harness.request(PlayRequest { hello, ..Default::default() });
    let players = Vec::from_iter((1..=262_145).map(|id| player(id, (id % 1500) as f32)));
    for batch in players.chunks(16_384) {
        harness.request(PlayRequest { players: batch.to_vec(), ..Default::default() });
    }
    harness.tick();
    let refused = Vec::from_iter(harness.responses[0].errors.iter().map(|error| (error.item, error.code())));
    assert_eq!(refused, [(Some(game::error::Item::Player(262_145)), game::error::Code::OverLimit)]);
}
