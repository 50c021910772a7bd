//! A game server on the SDK, polled by the test.

use throng_cluster::Role;
use throng_server::game::command::Kind;
use throng_server::game::{Life, Outcome};
use throng_server::{Config, Event, GameServer};

use super::{secret, wait_for, wait_until};

pub struct SdkGame {
    pub server: GameServer,
    /// Every event so far, for the test to read and clear.
    pub events: Vec<Event>,
}

impl SdkGame {
    pub fn config(name: &str, gateways: &[&str]) -> Config {
        let gateways = gateways.iter().map(|&url| url.to_owned()).collect();
        Config { gateways, key: secret().key(Role::Game), name: name.to_owned(), ..Config::default() }
    }

    pub fn start(config: Config) -> SdkGame {
        SdkGame { server: GameServer::start(config).unwrap(), events: Vec::new() }
    }

    #[track_caller]
    pub fn connect(name: &str, gateways: &[&str]) -> SdkGame {
        let mut game = SdkGame::start(SdkGame::config(name, gateways));
        game.wait_until("a stream", |server| server.is_connected());
        game
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&GameServer) -> bool) {
        wait_until(what, || {
            self.poll();
            holds(&self.server)
        });
    }

    /// Waits for an event that `pick` accepts, which may have come already.
    #[track_caller]
    pub fn wait_for<T: std::fmt::Debug>(&mut self, what: &str, pick: impl Fn(&Event) -> Option<T>) -> T {
        let find = || {
            self.poll();
            self.events.iter().find_map(&pick)
        };
        wait_for(what, find, Option::is_some).unwrap()
    }

    /// Polls until this much world time has passed.
    #[track_caller]
    pub fn play_for(&mut self, seconds: u32) {
        let end = self.server.tick() + u64::from(seconds * self.server.welcome().unwrap().tick_hz);
        self.wait_until("world time to pass", |server| server.tick() >= end);
    }

    #[track_caller]
    pub fn outcome_of(&mut self, number: u64) -> Outcome {
        self.wait_for("an outcome", |event| match event {
            Event::Outcome { outcome, .. } if outcome.command == number => Some(outcome.clone()),
            _ => None,
        })
    }

    #[track_caller]
    pub fn health_of(&mut self, npc: Life) -> f32 {
        let number = self.server.command(Some(npc), Kind::ReadNpc(Default::default())).unwrap();
        self.outcome_of(number).npcs[0].details.as_ref().unwrap().health_points
    }

    pub fn count(&self, name: &str) -> usize {
        self.events.iter().filter(|event| event.name() == name).count()
    }

    fn poll(&mut self) {
        self.events.extend(std::iter::from_fn(|| self.server.poll_event()));
    }
}
