//! Subscribes to the bus and records the frames and deaths that nodes send to gateways.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use prost::Message;
use throng_proto::Address;
use throng_proto::bus::{Envelope, envelope::Body};
use throng_proto::game::Death;
use tokio_stream::StreamExt;

#[derive(Default)]
pub struct BusObservations {
    /// When the first frame arrived for each region and epoch.
    first_frames: BTreeMap<(u64, u64), Instant>,
    /// Deaths by NPC and life. A death is resent until it is acknowledged, and every copy must be identical.
    pub deaths: BTreeMap<(u64, u32), Death>,
    /// The lives for which two different deaths were reported.
    pub died_twice: BTreeSet<(u64, u32)>,
}

impl BusObservations {
    fn handle_message(&mut self, body: Body) {
        match body {
            Body::Frame(frame) => {
                for region in frame.regions {
                    self.first_frames
                        .entry((region.region.into(), region.epoch))
                        .or_insert_with(Instant::now);
                }
            }
            Body::Deaths(message) => message.deaths.into_iter().for_each(|death| self.record_death(death)),
            _ => {}
        }
    }

    fn record_death(&mut self, death: Death) {
        if *self.deaths.entry(death.key()).or_insert_with(|| death.clone()) != death {
            self.died_twice.insert(death.key());
        }
    }

    /// When the region first sent a frame with an epoch greater than `epoch`.
    pub fn ticked_after(&self, region: u64, epoch: u64) -> Option<Instant> {
        self.first_frames.range((region, epoch + 1)..(region + 1, 0)).map(|(_, &at)| at).min()
    }
}

#[derive(Clone, Default)]
pub struct BusMonitor(Arc<Mutex<BusObservations>>);

impl BusMonitor {
    pub async fn start(nats: &async_nats::Client) -> anyhow::Result<BusMonitor> {
        let to_each = nats.subscribe(Address::Gateway(0).subject().replace(".0", ".*")).await?;
        let mut messages = to_each.merge(nats.subscribe(Address::AllGateways.subject()).await?);
        let bus_monitor = BusMonitor::default();
        let listener = bus_monitor.clone();
        tokio::spawn(async move {
            while let Some(message) = messages.next().await {
                if let Ok(Envelope { body: Some(body), .. }) = Envelope::decode(message.payload) {
                    listener.observations().handle_message(body);
                }
            }
        });
        Ok(bus_monitor)
    }

    pub fn observations(&self) -> MutexGuard<'_, BusObservations> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use throng_proto::game::{Death, Life};

    use super::BusObservations;

    #[test]
    fn second_death_of_one_life_is_caught_and_a_repeat_is_not() {
        let mut observations = BusObservations::default();
        for (life, tick) in [(1, 10), (1, 10), (2, 50), (2, 51)] {
            observations.record_death(Death { id: Some(Life { npc: 7, life }), tick, ..Death::default() });
        }
        assert_eq!((observations.deaths.len(), Vec::from_iter(observations.died_twice)), (2, vec![(7, 2)]));
    }
}
