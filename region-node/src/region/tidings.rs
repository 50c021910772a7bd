//! What game servers are told only once it is stored: deaths, and the outcomes of their commands.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::bus::{Deaths, Outcomes, envelope::Body, outcomes::Outcome};
use throng_proto::game::{Death, Life};
use throng_proto::log::Changes;
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, Tick};

use crate::effects::Context;
use crate::log::Stored;

/// With this many deaths unacknowledged, or outcomes unsent, a region takes no more commands.
const MAX_WAITING: usize = 16_384;
const REPEAT_DEATHS_S: f32 = 1.0;

#[derive(Default)]
struct Batch {
    deaths: Vec<Death>,
    /// By gateway, game server and command, so that the retries of a long stall do not pile up.
    outcomes: BTreeMap<(u64, u64, u64), Outcome>,
}

pub struct Tidings {
    region: RegionId,
    unwritten: Batch,
    writing: Batch,
    /// Stored, and not yet acknowledged by a game server.
    deaths: BTreeMap<(u64, u32), Death>,
    /// Acknowledged, and still in the log.
    acknowledged: Vec<Life>,
    repeat_at: Tick,
}

impl Tidings {
    pub fn restore(region: RegionId, stored: &mut Stored) -> Tidings {
        let (unwritten, writing, deaths) =
            (Batch::default(), Batch::default(), std::mem::take(&mut stored.deaths));
        Tidings { region, unwritten, writing, deaths, acknowledged: Vec::new(), repeat_at: Tick(0) }
    }

    pub fn has_room(&self) -> bool {
        self.unwritten.outcomes.len() < MAX_WAITING
            && self.deaths.len() + self.unwritten.deaths.len() < MAX_WAITING
    }

    pub fn add_death(&mut self, death: Death) {
        self.unwritten.deaths.push(death);
    }

    pub fn add_outcome(&mut self, gateway: u64, outcome: Outcome) {
        let command = outcome.outcome.as_ref().map_or(0, |outcome| outcome.command);
        self.unwritten.outcomes.insert((gateway, outcome.source, command), outcome);
    }

    pub fn acknowledge(&mut self, life: Life) {
        if self.deaths.remove(&(life.npc, life.life)).is_some() {
            self.acknowledged.push(life);
        }
    }

    /// Whether game servers have acknowledged all that there is to tell them.
    pub fn is_settled(&self) -> bool {
        self.deaths.is_empty() && self.writing.deaths.is_empty() && !self.has_news()
    }

    pub fn has_news(&self) -> bool {
        !(self.unwritten.deaths.is_empty()
            && self.unwritten.outcomes.is_empty()
            && self.acknowledged.is_empty())
    }

    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        self.writing = std::mem::take(&mut self.unwritten);
        changes.acknowledged_deaths = std::mem::take(&mut self.acknowledged);
        changes.deaths.extend(self.writing.deaths.iter().cloned());
        if is_checkpoint {
            changes.deaths.extend(self.deaths.values().cloned());
        }
    }

    pub fn commit(&mut self, cx: &mut Context) {
        let Batch { deaths, outcomes } = std::mem::take(&mut self.writing);
        let outcomes: Vec<_> =
            outcomes.into_iter().map(|((gateway, ..), outcome)| (gateway, outcome)).collect();
        for same_gateway in outcomes.chunk_by(|a, b| a.0 == b.0) {
            for outcomes in
                batches(same_gateway.iter().map(|(_, outcome)| outcome.clone()), Message::encoded_len)
            {
                cx.send(Address::Gateway(same_gateway[0].0), Body::Outcomes(Outcomes { outcomes }));
            }
        }
        if self.deaths.is_empty() {
            self.repeat_at = cx.after(REPEAT_DEATHS_S);
        }
        self.deaths.extend(deaths.iter().map(|death| (death.key(), death.clone())));
        batches(deaths, Message::encoded_len).for_each(|deaths| self.announce(cx, deaths));
    }

    pub fn handle_timeout(&mut self, cx: &mut Context) {
        if cx.now >= self.repeat_at
            && let Some(deaths) = batches(self.deaths.values().cloned(), Message::encoded_len).next()
        {
            self.repeat_at = cx.after(REPEAT_DEATHS_S);
            self.announce(cx, deaths);
        }
    }

    fn announce(&self, cx: &mut Context, deaths: Vec<Death>) {
        cx.send(Address::AllGateways, Body::Deaths(Deaths { region: self.region.0, deaths }));
    }
}
