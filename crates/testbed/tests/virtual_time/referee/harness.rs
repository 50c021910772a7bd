//! A test harness for games that the referee runs.

use std::collections::BTreeMap;

use serde_json::Value;
use throng_bots::Bot;
use throng_client::Input;
use throng_world::World;

use crate::harness::*;

const THINK_US: u64 = 200_000;

pub struct TestPlayer {
    pub client: ClientIndex,
    bot: Option<Bot>,
    pub messages: Vec<Value>,
}

/// A cluster with a referee, and clients that are driven by bots or by the test.
pub struct TestMatch {
    pub testbed: Testbed,
    pub referee: GameIndex,
    pub players: BTreeMap<u64, TestPlayer>,
}

impl TestMatch {
    pub fn new(yaml: &str) -> TestMatch {
        TestMatch::of(world(yaml), 0)
    }

    pub fn with_bots(yaml: &str, count: u64) -> TestMatch {
        TestMatch::of(world(yaml), count)
    }

    pub fn of(world: World, bots: u64) -> TestMatch {
        let mut testbed = Testbed::new(Cluster::start(world, ClusterOptions::default()).unwrap(), 1);
        let referee = testbed.start_referee(0);
        let mut test = TestMatch { testbed, referee, players: BTreeMap::new() };
        for player in 1..=bots {
            test.join(player).bot = Some(Bot::new(player));
        }
        test
    }

    pub fn join(&mut self, player: u64) -> &mut TestPlayer {
        let client = self.testbed.connect(0, &self.testbed.cluster.ticket(PlayerId(player), |_| {}));
        self.players.entry(player).or_insert(TestPlayer { client, bot: None, messages: Vec::new() })
    }

    pub fn leave(&mut self, player: u64) {
        self.testbed.disconnect(self.players.remove(&player).unwrap().client);
    }

    /// Sets the player's buttons, and removes the player's bot if it has one.
    pub fn press(&mut self, player: u64, buttons: u16) {
        let test_player = self.players.get_mut(&player).unwrap();
        test_player.bot = None;
        self.testbed.session(test_player.client).set_input(Input { buttons, ..Input::default() }).unwrap();
    }

    pub fn think(&mut self) {
        self.testbed.run_for(THINK_US);
        let now_us = self.testbed.cluster.now_us();
        for (&player, test_player) in &mut self.players {
            for event in self.testbed.take_events(test_player.client) {
                if let Event::Message(bytes) = event {
                    test_player.bot.as_mut().map(|bot| bot.handle_message(PlayerId(player), &bytes));
                    test_player.messages.push(serde_json::from_slice(&bytes).unwrap());
                }
            }
            if let Some(bot) = &mut test_player.bot {
                let session = self.testbed.session(test_player.client);
                session.set_input(bot.think(session, now_us)).unwrap();
            }
        }
    }

    pub fn seconds(&mut self, seconds: u64) {
        (0..seconds * SECOND_US / THINK_US).for_each(|_| self.think());
    }

    /// Runs until `holds` returns true, and returns how many seconds that took.
    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&mut TestMatch) -> bool) -> f32 {
        for steps in 0..1500 {
            if holds(self) {
                return (steps * THINK_US) as f32 / 1e6;
            }
            self.think();
        }
        panic!("five minutes passed, and it was never so that {what}");
    }

    pub fn latest(&self, player: u64, kind: &str) -> Value {
        self.players[&player]
            .messages
            .iter()
            .rfind(|message| message["type"] == kind)
            .cloned()
            .unwrap_or_default()
    }

    pub fn space(&mut self, player: u64) -> u32 {
        self.testbed.session(self.players[&player].client).view().space().0
    }

    /// The player's position in its own client's view.
    pub fn position(&mut self, player: u64) -> Vec2 {
        let (now, client) = (self.testbed.cluster.now(), self.players[&player].client);
        let me = self.testbed.session(client).view().get(EntityId::Player(PlayerId(player)));
        me.expect("it sees itself").segment().ground(now)
    }

    /// Every item of one kind that the referee's current stream has received.
    pub fn received<T: Clone>(&mut self, list: impl Fn(&PlayResponse) -> &Vec<T>) -> Vec<T> {
        self.testbed.game(self.referee).responses.iter().flat_map(|response| list(response).clone()).collect()
    }

    pub fn cut_stream(&mut self, seconds: u64) {
        self.testbed.close_game(self.referee);
        self.seconds(seconds);
        self.referee = self.testbed.reconnect_referee(self.referee, 0);
    }
}
