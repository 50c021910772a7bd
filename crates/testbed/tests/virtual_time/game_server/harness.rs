//! A test harness with any number of game servers, which can use the whole game API.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

pub use game::command::Kind;
pub use game::{Command, Outcome, Player, Vector};
pub use outcome::Result::{Applied, Expired};

use throng_world::World;

pub use crate::harness::*;

pub const BAD_BUS: NetworkFaults =
    NetworkFaults { loss: 0.2, repeat: 0.2, delay_us: 1000, jitter_us: 150_000 };

pub fn point(x: f32, y: f32) -> Option<Vector> {
    Some(Vector { x, y, z: 0.0 })
}

pub fn player(id: u64, x: f32, y: f32) -> Player {
    Player { id, position: point(x, y), ..Player::default() }
}

pub fn first_life(npc: NpcId) -> Option<Life> {
    Some(Life { npc: npc.0, life: 1 })
}

/// Requests that are sent through the inner [`TestGame`] come from the current game server, [`TestGame::game`].
pub struct TestServers {
    inner: TestGame,
    /// Each player moves at its velocity, and is reported on every tick by its game server.
    pub players: BTreeMap<u64, (GameIndex, Player)>,
    last_command: u64,
}

impl Deref for TestServers {
    type Target = TestGame;

    fn deref(&self) -> &TestGame {
        &self.inner
    }
}

impl DerefMut for TestServers {
    fn deref_mut(&mut self) -> &mut TestGame {
        &mut self.inner
    }
}

impl TestServers {
    pub fn new(yaml: &str) -> TestServers {
        TestServers::with(yaml, ClusterOptions::default())
    }

    pub fn with(yaml: &str, options: ClusterOptions) -> TestServers {
        TestServers::of(world(yaml), options)
    }

    pub fn of(world: World, options: ClusterOptions) -> TestServers {
        let mut test = TestServers {
            inner: TestGame::of(world, options),
            players: BTreeMap::new(),
            last_command: 1 << 32,
        };
        // Give the gateways time to discover every region and one another.
        test.seconds(2);
        test
    }

    /// Connects a game server, and makes it the current one.
    pub fn connect_server(&mut self, gateway: usize, name: &str) -> GameIndex {
        self.inner.game = self.open_game(gateway);
        let hello = Some(game::Hello { name: name.to_owned(), nearby_m: 0.0, ..Default::default() });
        self.send(PlayRequest { hello, ..Default::default() });
        self.inner.game
    }

    pub fn disconnect_server(&mut self, game: GameIndex) {
        self.players.retain(|_, (reporter, _)| *reporter != game);
        self.close_game(game);
    }

    pub fn report(&mut self, player: Player) {
        self.players.insert(player.id, (self.inner.game, player));
    }

    /// Reports a player, and connects a client for it to the first gateway.
    pub fn join_player(&mut self, player: Player) -> ClientIndex {
        let ticket = self.cluster.ticket(PlayerId(player.id), |_| {});
        self.report(player);
        self.connect(0, &ticket)
    }

    pub fn player(&mut self, id: u64) -> &mut Player {
        &mut self.players.get_mut(&id).unwrap().1
    }

    pub fn tick(&mut self) {
        for (game, player) in self.players.values_mut() {
            if let (Some(position), Some(velocity)) = (&mut player.position, player.velocity) {
                (position.x, position.y) = (position.x + velocity.x / 10.0, position.y + velocity.y / 10.0);
            }
            self.inner.request(*game, PlayRequest { players: vec![player.clone()], ..Default::default() });
        }
        self.run_for(TICK_US);
    }

    pub fn seconds(&mut self, seconds: u32) {
        (0..seconds * 10).for_each(|_| self.tick());
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, condition: impl Fn(&mut TestServers) -> bool) {
        for _ in 0..1200 {
            if condition(self) {
                return;
            }
            self.tick();
        }
        panic!("two minutes passed, and it was never so that {what}");
    }

    pub fn received_by<T: Clone>(
        &mut self,
        game: GameIndex,
        list: impl Fn(&PlayResponse) -> &Vec<T>,
    ) -> Vec<T> {
        self.inner.game(game).responses.iter().flat_map(|response| list(response).clone()).collect()
    }

    /// Builds a command with a new number, issued at the current tick.
    pub fn command(&mut self, target: Option<Life>, kind: Kind) -> Command {
        self.last_command += 1;
        Command { command: self.last_command, target, issued_tick: self.cluster.now().0, kind: Some(kind) }
    }

    pub fn submit(&mut self, command: &Command) {
        self.send(PlayRequest { commands: vec![command.clone()], ..Default::default() });
    }

    pub fn outcomes_of(&mut self, command: &Command) -> Vec<Outcome> {
        let outcomes = self.received(|response| &response.outcomes);
        outcomes.into_iter().filter(|outcome| outcome.command == command.command).collect()
    }

    /// Sends a command, and waits for its next outcome.
    #[track_caller]
    pub fn submit_and_wait(&mut self, command: &Command) -> Outcome {
        let (before, errors) =
            (self.outcomes_of(command).len(), self.received(|response| &response.errors).len());
        self.submit(command);
        self.tick();
        assert_eq!(self.received(|response| &response.errors)[errors..], []);
        self.until("it is answered", |test| test.outcomes_of(command).len() > before);
        self.outcomes_of(command).remove(before)
    }

    #[track_caller]
    pub fn execute(&mut self, target: Option<Life>, kind: Kind) -> Outcome {
        let command = self.command(target, kind);
        self.submit_and_wait(&command)
    }

    #[track_caller]
    pub fn apply(&mut self, target: Option<Life>, kind: Kind) -> Outcome {
        let outcome = self.execute(target, kind);
        assert_eq!(outcome.result(), Applied, "{outcome:?}");
        outcome
    }

    #[track_caller]
    pub fn read_area(&mut self, space: u32, [min, max]: [[f32; 2]; 2]) -> Vec<game::Npc> {
        let [min, max] = [min, max].map(|[x, y]| point(x, y));
        self.apply(None, Kind::ReadArea(game::ReadArea { space, min, max })).npcs
    }

    /// Kills the node that runs a region, and starts another.
    pub fn crash_owner_of(&mut self, region: u32) {
        let status = self.cluster.status();
        let owner =
            &status.regions.iter().find(|status| status.shape.unwrap().region == region).unwrap().node;
        self.cluster.kill_node(owner);
        let name = format!("node-at-{}", self.cluster.now_us());
        self.cluster.start_node(&name);
    }
}
