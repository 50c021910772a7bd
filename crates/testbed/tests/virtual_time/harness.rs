//! The shared test harness: a cluster with scripted players, and checks of what clients see.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

pub use throng_client::{Entity, EntityId, Event};
pub use throng_proto::coordinator::{RegionState, RegionStatus};
pub use throng_proto::game::{self, Life, PlayRequest, PlayResponse, outcome};
pub use throng_sim::{EntityRef, Group, Npc};
pub use throng_spatial::{NpcId, PlayerId, Rect, RegionId, Vec2};
pub use throng_testbed::*;
use throng_world::{Files, World};

pub const SECOND_US: u64 = 1_000_000;
pub const TICK_US: u64 = 100_000;

/// Two regions side by side, with the border at x = 500 and a margin of 8 m.
pub const TWO_REGIONS: &str = "size: [1000m, 500m]\nregions: { columns: 2, rows: 1 }\nborder_margin: 8m\n";

pub const BAD_INTERNET: NetworkFaults =
    NetworkFaults { loss: 0.2, repeat: 0.1, delay_us: 30_000, jitter_us: 150_000 };

pub fn world(yaml: &str) -> World {
    World::compile(&Files::from_texts([("world.yaml".to_owned(), yaml.to_owned())]))
        .unwrap_or_else(|error| panic!("{error}"))
}

pub fn at(x: f32, y: f32) -> Vec2 {
    Vec2::new(x, y)
}

#[derive(Clone, Copy)]
pub struct ScriptedPlayer {
    pub space: u32,
    pub position: Vec2,
    pub velocity: Vec2,
}

/// A testbed in which the test acts as the game server. Its players move as the test says, and cannot die.
pub struct TestGame {
    testbed: Testbed,
    pub game: GameIndex,
    pub scripted_players: BTreeMap<u64, ScriptedPlayer>,
    last_command: u64,
}

impl Deref for TestGame {
    type Target = Testbed;

    fn deref(&self) -> &Testbed {
        &self.testbed
    }
}

impl DerefMut for TestGame {
    fn deref_mut(&mut self) -> &mut Testbed {
        &mut self.testbed
    }
}

impl TestGame {
    pub fn new(yaml: &str) -> TestGame {
        TestGame::with(yaml, ClusterOptions::default())
    }

    pub fn with(yaml: &str, options: ClusterOptions) -> TestGame {
        TestGame::of(world(yaml), options)
    }

    pub fn of(world: World, options: ClusterOptions) -> TestGame {
        let mut cluster = Cluster::start(world, options).unwrap();
        cluster.bus = NetworkFaults { delay_us: 1000, ..NetworkFaults::default() };
        cluster.store = NetworkFaults { delay_us: 1000, ..NetworkFaults::default() };
        let mut testbed = Testbed::new(cluster, options.seed);
        // Offset the clock so that requests arrive between the gateway's two steps, as a real game server's replies do.
        testbed.run_for(TICK_US - testbed.cluster.now_us() % TICK_US + 30_000);
        let game = testbed.open_game(0);
        let mut test = TestGame { testbed, game, scripted_players: BTreeMap::new(), last_command: 0 };
        test.send_hello();
        test
    }

    pub fn send_hello(&mut self) {
        self.send(PlayRequest {
            hello: Some(game::Hello { name: "test".to_owned(), nearby_m: 10.0, ..Default::default() }),
            ..Default::default()
        });
    }

    pub fn send(&mut self, request: PlayRequest) {
        self.testbed.request(self.game, request);
    }

    pub fn place(&mut self, player: u64, position: Vec2) {
        self.place_in(0, player, position);
    }

    pub fn place_in(&mut self, space: u32, player: u64, position: Vec2) {
        self.scripted_players.insert(player, ScriptedPlayer { space, position, velocity: Vec2::ZERO });
    }

    pub fn walk(&mut self, player: u64, velocity: Vec2) {
        self.scripted_players.get_mut(&player).unwrap().velocity = velocity;
    }

    /// Places a player, and connects a client for it to the first gateway.
    pub fn join(&mut self, player: u64, position: Vec2) -> ClientIndex {
        self.place(player, position);
        let ticket = self.cluster.ticket(PlayerId(player), |_| {});
        self.connect(0, &ticket)
    }

    pub fn tick(&mut self) {
        self.report_players();
        self.run_for(TICK_US);
    }

    /// Moves each scripted player by one tick, and reports it.
    pub fn report_players(&mut self) {
        let bounds = self.cluster.world.rules.bounds();
        let report = |(&id, scripted_player): (&u64, &mut ScriptedPlayer)| {
            scripted_player.position =
                bounds.clamp(scripted_player.position + scripted_player.velocity / 10.0);
            let [position, velocity] = [scripted_player.position, scripted_player.velocity]
                .map(|ground| Some(ground.extend(0.0).into()));
            game::Player { id, space: scripted_player.space, position, velocity, ..Default::default() }
        };
        let players = self.scripted_players.iter_mut().map(report).collect();
        self.send(PlayRequest { players, ..Default::default() });
    }

    pub fn seconds(&mut self, seconds: u32) {
        (0..seconds * 10).for_each(|_| self.tick());
    }

    /// Runs until `condition` holds, and returns how many ticks that took.
    pub fn until(&mut self, what: &str, condition: impl Fn(&mut TestGame) -> bool) -> u32 {
        for ticks in 0..3000 {
            if condition(self) {
                return ticks;
            }
            self.tick();
        }
        panic!("five minutes passed, and it was never so that {what}");
    }

    /// Sends damage, and returns the command's number.
    pub fn hit(&mut self, attacker: u64, npc: NpcId, life: u32, amount: f32) -> u64 {
        self.last_command += 1;
        let (command, target) = (self.last_command, Some(Life { npc: npc.0, life }));
        self.send(PlayRequest {
            damage: vec![game::Damage {
                command,
                target,
                amount,
                attacker,
                issued_tick: 0,
                ..Default::default()
            }],
            ..Default::default()
        });
        command
    }

    /// Sends a command that names no NPC, and returns its number.
    pub fn issue(&mut self, kind: game::command::Kind) -> u64 {
        self.last_command += 1;
        let command = game::Command { command: self.last_command, kind: Some(kind), ..Default::default() };
        self.send(PlayRequest { commands: vec![command], ..Default::default() });
        self.last_command
    }

    pub fn await_outcome(&mut self, command: u64) -> game::Outcome {
        self.until("the command is answered", |test| test.outcome(command).is_some());
        self.received(|response| &response.outcomes).into_iter().find(|it| it.command == command).unwrap()
    }

    #[track_caller]
    pub fn apply(&mut self, kind: game::command::Kind) -> game::Outcome {
        let command = self.issue(kind);
        let outcome = self.await_outcome(command);
        assert_eq!(outcome.result(), outcome::Result::Applied, "{outcome:?}");
        outcome
    }

    #[track_caller]
    pub fn set_door(&mut self, space: u32, name: &str, open: bool) {
        self.apply(game::command::Kind::Door(game::DoorState { space, name: name.to_owned(), open }));
    }

    /// Every item of one kind that the game server has received so far.
    pub fn received<T: Clone>(&mut self, list: impl Fn(&PlayResponse) -> &Vec<T>) -> Vec<T> {
        self.testbed.game(self.game).responses.iter().flat_map(|response| list(response).clone()).collect()
    }

    pub fn clear_responses(&mut self) {
        self.testbed.game(self.game).responses.clear();
    }

    pub fn outcome(&mut self, command: u64) -> Option<outcome::Result> {
        self.received(|response| &response.outcomes)
            .iter()
            .find(|outcome| outcome.command == command)
            .map(|outcome| outcome.result())
    }

    /// The world's NPCs, in the order of its spawners.
    pub fn ids(&self) -> Vec<NpcId> {
        self.cluster.world.rules.npc_ids().collect()
    }

    /// The group that contains `npc`. `None` if the group is in a handoff, dormant or on a dead node.
    pub fn find(&self, npc: NpcId) -> Option<(RegionId, Group, Vec<Npc>)> {
        let found =
            self.cluster.groups().find(|(_, _, members)| members.iter().any(|member| member.id == npc));
        found.map(|(region, group, members)| (region, group.clone(), members.to_vec()))
    }

    pub fn npc(&self, id: NpcId) -> Npc {
        self.find(id).expect("it is in memory").2.into_iter().find(|npc| npc.id == id).unwrap()
    }

    pub fn owner(&self, region: u32) -> String {
        self.region(region).expect("there is such a region").node
    }

    pub fn region(&self, region: u32) -> Option<RegionStatus> {
        self.cluster.status().regions.into_iter().find(|status| status.shape.unwrap().region == region)
    }

    /// Kills the node that owns a region, starts a node with the name in `fresh`, and waits until every region is owned
    /// again.
    pub fn kill_the_owner_of(&mut self, region: u32, fresh: &str) {
        let owner = self.owner(region);
        self.cluster.kill_node(&owner);
        self.cluster.start_node(fresh);
        self.until("its regions are taken over", |test| {
            test.cluster.status().regions.iter().all(|region| !["", &owner].contains(&&*region.node))
        });
    }

    pub fn entity_in_view(&mut self, client: ClientIndex, npc: NpcId) -> Option<&Entity> {
        self.session(client).view().get(EntityId::Npc(npc))
    }

    pub fn npcs_in_view(&mut self, client: ClientIndex) -> usize {
        self.session(client)
            .view()
            .entities()
            .filter(|entity| matches!(entity.id(), EntityId::Npc(_)))
            .count()
    }

    /// Lists the NPCs that are missing from the client's view, are stale in it, or should have left it.
    pub fn view_differences(&mut self, client: ClientIndex, player: u64) -> Vec<String> {
        let (world, now) = (self.cluster.world.clone(), self.cluster.now());
        let view = Rect::around(self.scripted_players[&player].position, world.view_m);
        let mut npcs: BTreeMap<NpcId, Npc> = self
            .cluster
            .groups()
            .flat_map(|(_, _, members)| members)
            .filter(|npc| !npc.hidden)
            .map(|npc| (npc.id, npc.clone()))
            .collect();
        let mut differences = Vec::new();
        for entity in self.session(client).view().entities() {
            let EntityId::Npc(id) = entity.id() else { continue };
            let Some(npc) = npcs
                .remove(&id)
                .filter(|npc| view.padded(world.view_m / 10.0).contains(npc.motion.ground(now)))
            else {
                differences.push(format!("{id} should have left"));
                continue;
            };
            let replicated = npc.replicated_state(&world.rules);
            let server = (
                npc.motion.position(now),
                replicated.animation,
                npc.life,
                throng_wire::Vitals::health_byte(replicated.health),
            );
            let client = (
                entity.segment().position(now),
                entity.action().index,
                entity.vitals().life,
                entity.vitals().health,
            );
            if client != server {
                differences.push(format!("{id} is {client:?} to the client and {server:?} to the server"));
            }
        }
        let unseen = npcs.into_values().filter(|npc| view.contains(npc.motion.ground(now)));
        differences.extend(unseen.map(|npc| format!("{} is missing", npc.id)));
        differences
    }
}

/// Follows NPCs as a client draws them, and fails if any of them leaves or re-enters the view.
pub struct ViewChecker {
    client: ClientIndex,
    drawn: BTreeMap<NpcId, Vec2>,
    /// The farthest that any NPC's drawn position moved in one tick.
    pub longest_step_m: f32,
}

impl ViewChecker {
    pub fn new(test: &mut TestGame, client: ClientIndex, npcs: &[NpcId]) -> ViewChecker {
        test.take_events(client);
        let drawn = npcs.iter().map(|&npc| (npc, ViewChecker::draw(test, client, npc))).collect();
        ViewChecker { client, drawn, longest_step_m: 0.0 }
    }

    fn draw(test: &mut TestGame, client: ClientIndex, npc: NpcId) -> Vec2 {
        let now_us = test.cluster.now_us();
        let time = test.session(client).render_time(now_us);
        test.entity_in_view(client, npc)
            .unwrap_or_else(|| panic!("{npc} is not in view"))
            .position_at(time)
            .truncate()
    }

    /// Runs one tick, and checks the view.
    pub fn watch(&mut self, test: &mut TestGame) {
        test.tick();
        for event in test.take_events(self.client) {
            if let Event::Entered(EntityId::Npc(npc)) | Event::Left(EntityId::Npc(npc)) = event {
                assert!(!self.drawn.contains_key(&npc), "{event:?} at {:?}", test.cluster.now());
            }
        }
        for (&npc, drawn) in &mut self.drawn {
            let before = std::mem::replace(drawn, ViewChecker::draw(test, self.client, npc));
            self.longest_step_m = self.longest_step_m.max(before.distance(*drawn));
        }
    }
}
