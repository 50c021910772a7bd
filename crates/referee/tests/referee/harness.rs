//! A test game that plays the gateway's part for a referee.

pub use glam::Vec2;
pub use serde_json::{Value, json};
pub use throng_proto::game::client_event::Event;
pub use throng_proto::game::command::Kind;
pub use throng_proto::game::{
    self, Archetype, Attack, ClientEvent, Command, Death, DoorState, Input, Joined, Life, Map, MapHeading,
    Nearby, Npc, Outcome, PlayRequest, PlayResponse, Player, Vector, Welcome,
};
use throng_referee::{Maps, Referee};
use throng_spatial::Engine;

pub const PLAYER: u64 = 1;
pub const WOLF: Life = Life { npc: 77, life: 3 };
pub const SIDE_M: f32 = 1000.0;

/// A referee with one player, at 10 Hz.
#[derive(Default)]
pub struct TestGame {
    pub referee: Referee,
    pub tick: u64,
    pub map: Map,
    pub welcome: Welcome,
    /// The player's state, as the referee last reported it.
    pub player: Player,
    /// Every command sent so far, for the test to read and clear.
    pub commands: Vec<Command>,
}

impl TestGame {
    pub fn new(spectator: bool) -> TestGame {
        TestGame::with(open_ground(), &[], spectator)
    }

    pub fn with(map: Map, settings: &[(&str, &str)], spectator: bool) -> TestGame {
        TestGame::start(Engine::Native, map, settings, spectator)
    }

    pub fn in_engine(engine: Engine, map: Map) -> TestGame {
        TestGame::start(engine, map, &[("shot", "bolt")], false)
    }

    fn start(engine: Engine, map: Map, settings: &[(&str, &str)], spectator: bool) -> TestGame {
        let kind = |name: &str| Archetype {
            name: name.to_owned(),
            projectile: name == "bolt",
            ..Default::default()
        };
        let welcome = Welcome {
            tick_hz: 10,
            engine: game::Engine::from(engine).into(),
            archetypes: ["wolf", "hound", "bolt"].map(kind).to_vec(),
            settings: settings.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect(),
            ..Default::default()
        };
        let mut game = TestGame { map, welcome, ..TestGame::default() };
        game.connect(joined(PLAYER, "Ada", spectator));
        game.wait(1);
        game
    }

    /// Opens a stream, and returns the referee's answer to the first response.
    pub fn connect(&mut self, first: PlayResponse) -> PlayRequest {
        let hello = self.referee.hello();
        assert_eq!(hello, PlayRequest { hello: hello.hello.clone(), ..Default::default() });
        self.send_welcome();
        self.step(first)
    }

    pub fn send_welcome(&mut self) {
        self.welcome.maps = Vec::from_iter(self.map.heading.clone());
        let maps = Maps::new(&self.welcome, vec![self.map.clone()], &Maps::default()).unwrap();
        self.referee.handle_welcome(self.tick + 1, &self.welcome, maps);
    }

    pub fn step(&mut self, response: PlayResponse) -> PlayRequest {
        self.tick += 1;
        let request = self.referee.handle(PlayResponse { tick: self.tick, ..response });
        self.player =
            request.players.iter().rfind(|player| player.id == PLAYER).unwrap_or(&self.player).clone();
        self.commands.extend(request.commands.clone());
        request
    }

    /// Runs for `ticks`, and returns the number of hits that the player dealt.
    pub fn wait(&mut self, ticks: u32) -> usize {
        (0..ticks).map(|_| self.step(PlayResponse::default()).damage.len()).sum()
    }

    pub fn press(&mut self, input: Input) -> PlayRequest {
        self.step(from_client(PLAYER, Event::Input(input)))
    }

    pub fn answer(&mut self, outcome: Outcome) -> PlayRequest {
        self.step(PlayResponse { outcomes: vec![outcome], ..Default::default() })
    }

    /// The one command that has been sent since the last call.
    #[track_caller]
    pub fn take_command(&mut self) -> Command {
        assert_eq!(self.commands.len(), 1, "{:?}", self.commands);
        self.commands.remove(0)
    }

    pub fn position(&self) -> Vec2 {
        self.player.position.map(|point| Vec2::new(point.x, point.y)).unwrap()
    }

    pub fn put_wolf_at(&mut self, distance_m: f32) {
        self.put("wolf", WOLF, Vec2::X * distance_m);
    }

    pub fn put(&mut self, archetype: &str, Life { npc: id, life }: Life, offset: Vec2) {
        let (archetype, position) = (archetype.to_owned(), point(self.position() + offset));
        self.report(Npc {
            id,
            life,
            archetype,
            health: 1.0,
            position,
            destination: position,
            ..Default::default()
        });
    }

    pub fn report(&mut self, npc: Npc) {
        self.step(PlayResponse {
            nearby: vec![Nearby { player: PLAYER, npcs: vec![npc], left: vec![] }],
            ..Default::default()
        });
    }
}

pub fn open_ground() -> Map {
    Map { heading: heading(Vec2::splat(SIDE_M)), ..Default::default() }
}

pub fn heading(size: Vec2) -> Option<MapHeading> {
    Some(MapHeading { name: "main".to_owned(), size: point(size), ..Default::default() })
}

pub fn point(ground: Vec2) -> Option<Vector> {
    Some(Vector { x: ground.x, y: ground.y, z: 0.0 })
}

pub fn from_client(player: u64, event: Event) -> PlayResponse {
    PlayResponse { clients: vec![ClientEvent { player, event: Some(event) }], ..Default::default() }
}

pub fn joined(player: u64, name: &str, spectator: bool) -> PlayResponse {
    from_client(player, Event::Joined(Joined { name: name.to_owned(), spectator }))
}

pub fn attack(target: u64) -> Input {
    Input { buttons: 1, target, ..Default::default() }
}

/// The messages in `request` for [`PLAYER`].
pub fn messages(request: &PlayRequest) -> Vec<Value> {
    let own = request.messages.iter().filter(|message| message.player == PLAYER);
    own.map(|message| serde_json::from_slice(&message.payload).unwrap()).collect()
}

/// The first message of this type in `request` that is for every client.
#[track_caller]
pub fn told_everyone(request: &PlayRequest, kind: &str) -> Value {
    let for_all = request.messages.iter().filter(|message| message.player == 0);
    let mut parsed = for_all.map(|message| serde_json::from_slice::<Value>(&message.payload).unwrap());
    parsed.find(|message| message["type"] == kind).expect("no such message was sent")
}
