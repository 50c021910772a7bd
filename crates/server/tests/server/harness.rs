//! Plays the gateway's part for a session, at 10 Hz.

pub use throng_server::game::command::Kind;
pub use throng_server::game::{
    self, Damage, Life, Outcome, PlayRequest, PlayResponse, Player, Vector, Welcome,
};
pub use throng_server::{Error, Event, Key, Session};

pub const PLAYER: u64 = 1;
pub const WOLF: Life = Life { npc: 77, life: 3 };
pub const CLUSTER_ID: u64 = 900;

pub struct TestStream {
    pub session: Session,
    pub welcome: Welcome,
    pub tick: u64,
}

impl TestStream {
    pub fn unconnected() -> TestStream {
        let welcome = Welcome { tick_hz: 10, cluster_id: CLUSTER_ID, ..Default::default() };
        TestStream { session: Session::default(), welcome, tick: 100 }
    }

    pub fn new() -> TestStream {
        let mut test = TestStream::unconnected();
        test.connect(PlayResponse::default());
        test.wait(1);
        test
    }

    /// Replaces the stream, and returns the events of its first response.
    pub fn connect(&mut self, first: PlayResponse) -> Vec<Event> {
        self.session.handle_disconnect();
        self.step(PlayResponse { welcome: Some(self.welcome.clone()), ..first })
    }

    /// Gives the next tick's response, and returns its events.
    pub fn step(&mut self, response: PlayResponse) -> Vec<Event> {
        self.tick += 1;
        self.session.handle_response(PlayResponse { tick: self.tick, ..response });
        std::iter::from_fn(|| self.session.next_event()).collect()
    }

    pub fn wait(&mut self, ticks: u32) -> Vec<Event> {
        (0..ticks).flat_map(|_| self.step(PlayResponse::default())).collect()
    }

    pub fn request(&mut self) -> PlayRequest {
        self.session.next_request().unwrap_or_default()
    }

    pub fn hit(&mut self) -> u64 {
        self.session.damage(Damage { target: Some(WOLF), amount: 5.0, ..Default::default() }).unwrap()
    }
}

pub fn point(x: f32, y: f32, z: f32) -> Option<Vector> {
    Some(Vector { x, y, z })
}

pub fn player(id: u64, x: f32) -> Player {
    Player { id, position: point(x, 0.0, 0.0), ..Default::default() }
}

pub fn from_client(player: u64, event: game::client_event::Event) -> PlayResponse {
    PlayResponse { clients: vec![game::ClientEvent { player, event: Some(event) }], ..Default::default() }
}

pub fn joined(player: u64) -> PlayResponse {
    from_client(player, game::client_event::Event::Joined(game::Joined::default()))
}

pub fn death_of(id: Life) -> PlayResponse {
    PlayResponse { deaths: vec![game::Death { id: Some(id), ..Default::default() }], ..Default::default() }
}
