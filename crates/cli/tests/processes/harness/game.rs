//! A scripted game server.

use std::collections::BTreeMap;

use throng_cluster::{Role, grpc_channel};
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::{
    Command, Damage, Hello, Life, Npc, Outcome, PlayRequest, PlayResponse, Player, Vector, Welcome, command,
    outcome,
};
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Status};

use super::{Process, RUNTIME, TestEnv, block_on, secret, wait_for};

/// The player id of `Game::observer`. Low ids are left to clients.
const OBSERVER: u64 = 1000;

/// Everything that a game server has received.
#[derive(Clone, Debug, Default)]
pub struct Received {
    /// The lists of all responses so far, concatenated.
    pub all: PlayResponse,
    /// The NPCs that are now near any of the game server's players.
    pub npcs: BTreeMap<u64, Npc>,
}

/// A game server that sends only what its test asks, and keeps reporting its players.
pub struct Game {
    pub welcome: Welcome,
    requests: mpsc::UnboundedSender<PlayRequest>,
    players: watch::Sender<Vec<Player>>,
    received: watch::Receiver<Received>,
}

impl Game {
    /// Command ids are scoped by `name`, so each game server in a test needs its own name.
    pub fn connect(gateway: &Process, name: &str, nearby_m: f32) -> Game {
        let hello = Hello { name: name.to_owned(), nearby_m, ..Default::default() };
        Game::open(gateway, Some(&secret().key(Role::Game)), hello).unwrap()
    }

    pub fn open(gateway: &Process, key: Option<&str>, hello: Hello) -> Result<Game, Status> {
        let (requests, outgoing) = mpsc::unbounded_channel();
        requests.send(PlayRequest { hello: Some(hello), ..Default::default() }).unwrap();
        let (mut call, url) =
            (Request::new(UnboundedReceiverStream::new(outgoing)), gateway.address("--grpc"));
        if let Some(key) = key {
            call.metadata_mut().insert("authorization", format!("Bearer {key}").parse().unwrap());
        }
        let mut responses =
            block_on(async { GameServiceClient::new(grpc_channel(&url).unwrap()).play(call).await })?
                .into_inner();
        let welcome =
            block_on(responses.message())?.and_then(|first| first.welcome).expect("a welcome comes first");

        let ((players, to_report), (sender, received)) =
            (watch::channel(Vec::new()), watch::channel(Received::default()));
        let reports = requests.clone();
        RUNTIME.spawn(async move {
            while let (Ok(Some(response)), false) = (responses.message().await, sender.is_closed()) {
                sender.send_modify(|received| received.add(response));
                reports.send(PlayRequest { players: to_report.borrow().clone(), ..Default::default() }).ok();
            }
        });
        Ok(Game { welcome, requests, players, received })
    }

    /// A game server with one hidden player, who sees the whole of a small world.
    pub fn observer(gateway: &Process, name: &str) -> Game {
        let game = Game::connect(gateway, name, 2000.0);
        game.keep_reporting(vec![Player { hidden: true, ..Game::player(OBSERVER, 50.0, 50.0) }]);
        game
    }

    pub fn player(id: u64, x: f32, y: f32) -> Player {
        Player { id, position: Some(Vector { x, y, z: 0.0 }), ..Player::default() }
    }

    /// A hit on the NPC's first life.
    pub fn damage(command: u64, npc: u64, amount: f32) -> Damage {
        Damage { command, target: Some(Life { npc, life: 1 }), amount, ..Damage::default() }
    }

    pub fn keep_reporting(&self, players: Vec<Player>) {
        self.players.send_replace(players);
    }

    pub fn send(&self, request: PlayRequest) {
        self.requests.send(request).unwrap();
    }

    #[track_caller]
    pub fn wait_for_received(&self, what: &str, holds: impl Fn(&Received) -> bool) -> Received {
        wait_for(what, || self.received.borrow().clone(), holds)
    }

    /// Sends a command that names no NPC, and waits for its outcome.
    #[track_caller]
    pub fn command(&self, command: u64, kind: command::Kind) -> Outcome {
        let commands = vec![Command { command, kind: Some(kind), ..Command::default() }];
        self.send(PlayRequest { commands, ..Default::default() });
        let find =
            |received: &Received| received.all.outcomes.iter().find(|it| it.command == command).cloned();
        find(&self.wait_for_received("an outcome", |received| find(received).is_some())).unwrap()
    }

    /// Sends the hits, and returns once all of them are applied and stored.
    #[track_caller]
    pub fn apply_damage(&self, damage: Vec<Damage>) {
        let is_ours = |command: u64| damage.iter().any(|damage| damage.command == command);
        let results = |received: &Received| -> Vec<_> {
            received
                .all
                .outcomes
                .iter()
                .filter(|outcome| is_ours(outcome.command))
                .map(|outcome| outcome.result())
                .collect()
        };
        self.send(PlayRequest { damage: damage.clone(), ..Default::default() });
        let received = self.wait_for_received("outcomes", |received| results(received).len() >= damage.len());
        assert_eq!(results(&received), vec![outcome::Result::Applied; damage.len()]);
    }
}

impl Received {
    fn add(&mut self, response: PlayResponse) {
        for nearby in response.nearby {
            self.npcs.retain(|id, _| !nearby.left.contains(id));
            self.npcs.extend(nearby.npcs.into_iter().map(|npc| (npc.id, npc)));
        }
        self.all.tick = response.tick;
        self.all.clients.extend(response.clients);
        self.all.attacks.extend(response.attacks);
        self.all.deaths.extend(response.deaths);
        self.all.events.extend(response.events);
        self.all.obstacles.extend(response.obstacles);
        self.all.obstacles_listed |= response.obstacles_listed;
        self.all.outcomes.extend(response.outcomes);
        self.all.errors.extend(response.errors);
    }
}

/// Where each of the meadow's sheep has stopped, and whether it is alive. The query goes through a new gateway, which
/// can know only what the regions' current owners send it.
#[track_caller]
pub fn sheep_states(env: &TestEnv) -> BTreeMap<u64, (Option<Vector>, bool)> {
    let gateway = env.gateway().ready();
    let all_at_rest = |received: &Received| {
        let at_rest = received.npcs.values().filter(|npc| ["resting", "dead"].contains(&&*npc.action));
        at_rest.count() as u64 == super::worlds::SHEEP
    };
    let received =
        Game::observer(&gateway, "census").wait_for_received("every sheep to be at rest", all_at_rest);
    gateway.stop();
    received.npcs.into_iter().map(|(id, npc)| (id, (npc.position, npc.health > 0.0))).collect()
}
