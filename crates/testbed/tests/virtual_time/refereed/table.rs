use std::collections::BTreeMap;

use serde_json::Value;
use throng_bots::Bot;
use throng_client::Input;

use crate::harness::*;

const THINK_US: u64 = 200_000;

pub struct Seat {
    pub client: ClientIndex,
    bot: Option<Bot>,
    pub messages: Vec<Value>,
}

/// A cluster with a referee, and clients that are bots or do as the test says.
pub struct Table {
    pub testbed: Testbed,
    pub referee: GameIndex,
    pub seats: BTreeMap<u64, Seat>,
}

impl Table {
    pub fn new(yaml: &str) -> Table {
        let mut testbed = Testbed::new(Cluster::start(world(yaml), ClusterOptions::default()).unwrap(), 1);
        let referee = testbed.start_referee(0);
        Table { testbed, referee, seats: BTreeMap::new() }
    }

    pub fn with_bots(yaml: &str, count: u64) -> Table {
        let mut table = Table::new(yaml);
        for player in 1..=count {
            table.join(player).bot = Some(Bot::new(player));
        }
        table
    }

    pub fn join(&mut self, player: u64) -> &mut Seat {
        let client = self.testbed.connect(0, &self.testbed.cluster.ticket(PlayerId(player), |_| {}));
        self.seats.entry(player).or_insert(Seat { client, bot: None, messages: Vec::new() })
    }

    pub fn leave(&mut self, player: u64) {
        self.testbed.disconnect(self.seats.remove(&player).unwrap().client);
    }

    /// It takes over from the player's bot.
    pub fn press(&mut self, player: u64, buttons: u16) {
        let seat = self.seats.get_mut(&player).unwrap();
        seat.bot = None;
        self.testbed.session(seat.client).set_input(Input { buttons, ..Input::default() }).unwrap();
    }

    pub fn think(&mut self) {
        self.testbed.run_for(THINK_US);
        let now_us = self.testbed.cluster.now_us();
        for (&player, seat) in &mut self.seats {
            for event in self.testbed.take_events(seat.client) {
                if let Event::Message(bytes) = event {
                    seat.bot.as_mut().map(|bot| bot.handle_message(PlayerId(player), &bytes));
                    seat.messages.push(serde_json::from_slice(&bytes).unwrap());
                }
            }
            if let Some(bot) = &mut seat.bot {
                let session = self.testbed.session(seat.client);
                session.set_input(bot.think(session, now_us)).unwrap();
            }
        }
    }

    pub fn seconds(&mut self, seconds: u64) {
        (0..seconds * SECOND_US / THINK_US).for_each(|_| self.think());
    }

    /// Returns how many seconds it took.
    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&mut Table) -> bool) -> f32 {
        for thoughts in 0..1500 {
            if holds(self) {
                return (thoughts * THINK_US) as f32 / 1e6;
            }
            self.think();
        }
        panic!("five minutes passed, and it was never so that {what}");
    }

    pub fn latest(&self, player: u64, kind: &str) -> Value {
        self.seats[&player]
            .messages
            .iter()
            .rfind(|message| message["type"] == kind)
            .cloned()
            .unwrap_or_default()
    }

    pub fn space(&mut self, player: u64) -> u32 {
        self.testbed.session(self.seats[&player].client).view().space().0
    }

    /// As its own client has it.
    pub fn position(&mut self, player: u64) -> Vec2 {
        let (now, client) = (self.testbed.cluster.now(), self.seats[&player].client);
        let me = self.testbed.session(client).view().get(EntityId::Player(PlayerId(player)));
        me.expect("it sees itself").segment().ground(now)
    }

    /// Everything of one kind that the referee's present stream has been told.
    pub fn heard<T: Clone>(&mut self, list: impl Fn(&PlayResponse) -> &Vec<T>) -> Vec<T> {
        self.testbed.game(self.referee).responses.iter().flat_map(|response| list(response).clone()).collect()
    }

    pub fn cut_stream(&mut self, seconds: u64) {
        self.testbed.close_game(self.referee);
        self.seconds(seconds);
        self.referee = self.testbed.reconnect_referee(self.referee, 0);
    }
}
