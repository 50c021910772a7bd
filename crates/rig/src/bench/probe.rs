//! Measures hit latency: the time from a game server sending damage to a client seeing the NPC's health fall.
//!
//! The game server and the client both run in this process, so they share a clock. The observer's player moves around
//! the world.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::bail;
use throng_client::{Client, EntityId, GatewayAddress, Input, NpcId, Vec3};
use throng_proto::game::{Damage, Life, PlayRequest};
use tokio::time::sleep;

use super::observer::Observer;
use crate::cluster::Cluster;

const NEARBY_M: f32 = 100.0;
const TIME_PER_POSITION: Duration = Duration::from_secs(10);
/// How long the client's view gets to load after the player moves.
const VIEW_LOAD_TIME: Duration = Duration::from_secs(1);
/// The delay between choosing an NPC and hitting it. It is random so that hits land in every part of a tick.
const PAUSE_US: Range<u64> = 100_000..300_000;
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// A hit that the client has not seen after this long is recorded with this latency.
const HIT_TIMEOUT: Duration = Duration::from_secs(5);
const DAMAGE: f32 = 5.0;

/// Hit latencies in milliseconds.
#[derive(Default)]
pub struct HitTimes {
    /// Hits on the NPC that the client's input names as its target.
    pub targeted: Vec<f64>,
    pub others: Vec<f64>,
}

pub struct Probe {
    client: Client,
    observer: Observer,
    hits: u64,
}

impl Probe {
    pub async fn connect(cluster: &Cluster) -> anyhow::Result<Probe> {
        let mut observer = Observer::connect(cluster, NEARBY_M).await?;
        let client = observer.join(&GatewayAddress::discover(&cluster.gateway_http[0]).await?).await?;
        Ok(Probe { client, observer, hits: 0 })
    }

    /// Hits one NPC after another for `duration`. The client targets about half of those NPCs first.
    pub async fn run(mut self, duration: Duration) -> anyhow::Result<HitTimes> {
        let (end, size, mut rng) =
            (Instant::now() + duration, self.client.welcome().bounds.size(), fastrand::Rng::with_seed(1));
        let mut times = HitTimes::default();
        while Instant::now() < end {
            let [x, y] = size.to_array().map(|side_m| rng.f32() * side_m);
            self.observer.place(Vec3::new(x, y, 0.0), Vec3::ZERO);
            let leave_at = end.min(Instant::now() + TIME_PER_POSITION);
            sleep(VIEW_LOAD_TIME).await;
            while Instant::now() < leave_at {
                let (is_targeted, pause) = (rng.bool(), Duration::from_micros(rng.u64(PAUSE_US)));
                let time = self.time_a_hit(is_targeted, pause).await?.map(|time| time.as_secs_f64() * 1000.0);
                if is_targeted { &mut times.targeted } else { &mut times.others }.extend(time);
            }
        }
        Ok(times)
    }

    /// Returns the latency of one hit. Returns `None` if there is no NPC to hit, or if the chosen NPC is hit by someone
    /// else or leaves the view.
    async fn time_a_hit(&mut self, is_targeted: bool, pause: Duration) -> anyhow::Result<Option<Duration>> {
        if let Some(reason) = self.client.disconnect_reason() {
            bail!("the probe was disconnected: {reason}");
        }
        // An NPC at full health is seldom in a fight, where a bot's hit could be mistaken for the probe's.
        let candidates = Vec::from_iter(
            self.observer.nearby.borrow().iter().map(|(&npc, it)| Life { npc, life: it.life }),
        );
        let target = candidates.into_iter().find(|life| self.health_of(life.npc) == Some(u8::MAX));
        let input_target = target.filter(|_| is_targeted).map(|life| NpcId(life.npc));
        self.client.set_input(Input { target: input_target, ..Input::default() })?;
        sleep(pause).await;
        let Some(target) = target.filter(|life| self.health_of(life.npc) == Some(u8::MAX)) else {
            return Ok(None);
        };
        self.hits += 1;
        let damage =
            vec![Damage { command: self.hits, target: Some(target), amount: DAMAGE, ..Damage::default() }];
        let sent_at = Instant::now();
        self.observer.send(PlayRequest { damage, ..PlayRequest::default() })?;
        loop {
            sleep(POLL_INTERVAL).await;
            match self.health_of(target.npc) {
                Some(u8::MAX) if sent_at.elapsed() < HIT_TIMEOUT => {}
                seen => return Ok(seen.map(|_| sent_at.elapsed())),
            }
        }
    }

    fn health_of(&mut self, npc: u64) -> Option<u8> {
        self.client.view().get(EntityId::Npc(NpcId(npc))).map(|entity| entity.vitals().health)
    }
}
