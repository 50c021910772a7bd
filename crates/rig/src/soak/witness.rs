//! Listens to what nodes tell gateways.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use prost::Message;
use throng_proto::Address;
use throng_proto::bus::{Envelope, envelope::Body};
use throng_proto::game::Death;
use tokio_stream::StreamExt;

#[derive(Default)]
pub struct Testimony {
    /// When each tenure, by region and epoch, first sent the outcome of a tick.
    first_frames: BTreeMap<(u64, u64), Instant>,
    /// By NPC and life. A death is repeated until it is acknowledged, but always as it was.
    pub deaths: BTreeMap<(u64, u32), Death>,
    /// The lives that ended in two different ways.
    pub died_twice: BTreeSet<(u64, u32)>,
}

impl Testimony {
    fn hear(&mut self, body: Body) {
        match body {
            Body::Frame(frame) => {
                for region in frame.regions {
                    self.first_frames
                        .entry((region.region.into(), region.epoch))
                        .or_insert_with(Instant::now);
                }
            }
            Body::Deaths(letter) => letter.deaths.into_iter().for_each(|death| self.hear_death(death)),
            _ => {}
        }
    }

    fn hear_death(&mut self, death: Death) {
        if *self.deaths.entry(death.key()).or_insert_with(|| death.clone()) != death {
            self.died_twice.insert(death.key());
        }
    }

    /// When the region first ticked under an owner later than that of `epoch`.
    pub fn ticked_after(&self, region: u64, epoch: u64) -> Option<Instant> {
        self.first_frames.range((region, epoch + 1)..(region + 1, 0)).map(|(_, &at)| at).min()
    }
}

#[derive(Clone, Default)]
pub struct Witness(Arc<Mutex<Testimony>>);

impl Witness {
    pub async fn start(nats: &async_nats::Client) -> anyhow::Result<Witness> {
        let to_each = nats.subscribe(Address::Gateway(0).subject().replace(".0", ".*")).await?;
        let mut letters = to_each.merge(nats.subscribe(Address::AllGateways.subject()).await?);
        let witness = Witness::default();
        let listener = witness.clone();
        tokio::spawn(async move {
            while let Some(letter) = letters.next().await {
                if let Ok(Envelope { body: Some(body), .. }) = Envelope::decode(letter.payload) {
                    listener.testimony().hear(body);
                }
            }
        });
        Ok(witness)
    }

    pub fn testimony(&self) -> MutexGuard<'_, Testimony> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use throng_proto::game::{Death, Life};

    use super::Testimony;

    #[test]
    fn second_death_of_one_life_is_caught_and_a_repeat_is_not() {
        let mut testimony = Testimony::default();
        for (life, tick) in [(1, 10), (1, 10), (2, 50), (2, 51)] {
            testimony.hear_death(Death { id: Some(Life { npc: 7, life }), tick, ..Death::default() });
        }
        assert_eq!((testimony.deaths.len(), Vec::from_iter(testimony.died_twice)), (2, vec![(7, 2)]));
    }
}
