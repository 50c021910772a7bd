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

use super::{Process, RUNTIME, Site, block_on, secret, wait_for};

/// Low ids are left to clients.
const SURVEYOR: u64 = 1000;

/// All that a game server has been told.
#[derive(Clone, Debug, Default)]
pub struct Heard {
    /// The lists of all responses, joined.
    pub all: PlayResponse,
    /// Those now near any of its players.
    pub npcs: BTreeMap<u64, Npc>,
}

/// A game server that does only as its test says, and keeps its players reported.
pub struct Game {
    pub welcome: Welcome,
    requests: mpsc::UnboundedSender<PlayRequest>,
    players: watch::Sender<Vec<Player>>,
    heard: watch::Receiver<Heard>,
}

impl Game {
    /// Commands are numbered under `name`, so one test's game servers each need their own.
    pub fn connect(gateway: &Process, name: &str, nearby_m: f32) -> Game {
        let hello = Hello { name: name.to_owned(), nearby_m };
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

        let ((players, to_report), (hear, heard)) =
            (watch::channel(Vec::new()), watch::channel(Heard::default()));
        let reports = requests.clone();
        RUNTIME.spawn(async move {
            while let (Ok(Some(response)), false) = (responses.message().await, hear.is_closed()) {
                hear.send_modify(|heard| heard.add(response));
                reports.send(PlayRequest { players: to_report.borrow().clone(), ..Default::default() }).ok();
            }
        });
        Ok(Game { welcome, requests, players, heard })
    }

    /// One that sees the whole of a small world, unseen.
    pub fn surveyor(gateway: &Process, name: &str) -> Game {
        let game = Game::connect(gateway, name, 2000.0);
        game.keep_reporting(vec![Player { hidden: true, ..Game::player(SURVEYOR, 50.0, 50.0) }]);
        game
    }

    pub fn player(id: u64, x: f32, y: f32) -> Player {
        Player { id, position: Some(Vector { x, y, z: 0.0 }), ..Player::default() }
    }

    /// On the NPC's first life.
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
    pub fn hears(&self, what: &str, holds: impl Fn(&Heard) -> bool) -> Heard {
        wait_for(what, || self.heard.borrow().clone(), holds)
    }

    /// Sends a command that names no NPC, and waits for its outcome.
    #[track_caller]
    pub fn command(&self, command: u64, kind: command::Kind) -> Outcome {
        let commands = vec![Command { command, kind: Some(kind), ..Command::default() }];
        self.send(PlayRequest { commands, ..Default::default() });
        let find = |heard: &Heard| heard.all.outcomes.iter().find(|it| it.command == command).cloned();
        find(&self.hears("an outcome", |heard| find(heard).is_some())).unwrap()
    }

    /// Returns once all of it has taken effect and is stored.
    #[track_caller]
    pub fn deal(&self, damage: Vec<Damage>) {
        let is_ours = |command: u64| damage.iter().any(|damage| damage.command == command);
        let results = |heard: &Heard| -> Vec<_> {
            heard
                .all
                .outcomes
                .iter()
                .filter(|outcome| is_ours(outcome.command))
                .map(|outcome| outcome.result())
                .collect()
        };
        self.send(PlayRequest { damage: damage.clone(), ..Default::default() });
        let heard = self.hears("outcomes", |heard| results(heard).len() >= damage.len());
        assert_eq!(results(&heard), vec![outcome::Result::Applied; damage.len()]);
    }
}

impl Heard {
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
        self.all.outcomes.extend(response.outcomes);
        self.all.errors.extend(response.errors);
    }
}

/// Where each of the meadow's sheep has come to rest, and whether it lives.
/// It asks through a new gateway, which can know only what the regions' present owners tell it.
#[track_caller]
pub fn census(site: &Site) -> BTreeMap<u64, (Option<Vector>, bool)> {
    let gateway = site.gateway().ready();
    let all_at_rest = |heard: &Heard| {
        let at_rest = heard.npcs.values().filter(|npc| ["resting", "dead"].contains(&&*npc.action));
        at_rest.count() as u64 == super::worlds::SHEEP
    };
    let heard = Game::surveyor(&gateway, "census").hears("every sheep to be at rest", all_at_rest);
    gateway.stop();
    heard.npcs.into_iter().map(|(id, npc)| (id, (npc.position, npc.health > 0.0))).collect()
}
