//! Measures hit latency: the time from a game server sending damage to a client seeing the NPC's health fall.
//!
//! The game server and the client both run in this process, so they share a clock. The client is a spectator that
//! follows a hidden player, which the game server moves around the world.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail};
use throng_client::{Client, EntityId, GatewayAddress, Input, NpcId, PlayerId};
use throng_cluster::{Bearer, Role, grpc_channel};
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::{Damage, Hello, Life, Npc, PlayRequest, Player, Vector};
use throng_wire::{Ticket, TicketKey};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::cluster::Cluster;

const HIDDEN_PLAYER: u64 = 1;
const SPECTATOR: u64 = 2;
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
    requests: mpsc::UnboundedSender<PlayRequest>,
    place: watch::Sender<Vector>,
    nearby: watch::Receiver<BTreeMap<u64, Npc>>,
    hits: u64,
}

impl Probe {
    pub async fn connect(cluster: &Cluster) -> anyhow::Result<Probe> {
        let (secret, (requests, outgoing)) = (cluster.secret(), mpsc::unbounded_channel());
        let hello = Hello { name: "probe".to_owned(), nearby_m: NEARBY_M, ..Hello::default() };
        requests.send(PlayRequest { hello: Some(hello), ..PlayRequest::default() })?;
        let (channel, key) = (grpc_channel(&cluster.gateway_grpc[0])?, Bearer::new(&secret.key(Role::Game))?);
        let mut gateway = GameServiceClient::with_interceptor(channel, key);
        let mut responses = gateway.play(UnboundedReceiverStream::new(outgoing)).await?.into_inner();
        let ((place, position), (nearby_sender, nearby)) =
            (watch::channel(Vector::default()), watch::channel(BTreeMap::new()));
        let replies = requests.clone();
        tokio::spawn(async move {
            while let Ok(Some(response)) = responses.message().await {
                for change in response.nearby {
                    nearby_sender.send_modify(|npcs| {
                        npcs.retain(|id, _| !change.left.contains(id));
                        npcs.extend(change.npcs.into_iter().map(|npc| (npc.id, npc)));
                    });
                }
                let position = Some(*position.borrow());
                let players = vec![Player { id: HIDDEN_PLAYER, position, hidden: true, ..Player::default() }];
                let acknowledged_deaths = response.deaths.iter().filter_map(|death| death.id).collect();
                replies.send(PlayRequest { players, acknowledged_deaths, ..PlayRequest::default() }).ok();
            }
        });

        let expires_at_s = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() + 60;
        let ticket = Ticket::new(PlayerId(SPECTATOR), "probe", expires_at_s);
        let ticket = Ticket { spectator: true, follow: Some(PlayerId(HIDDEN_PLAYER)), ..ticket };
        let ticket = TicketKey::new(&secret.key(Role::Ticket)).sign(&ticket);
        let client =
            Client::connect(&GatewayAddress::discover(&cluster.gateway_http[0]).await?, &ticket).await?;
        Ok(Probe { client, requests, place, nearby, hits: 0 })
    }

    /// Hits one NPC after another for `duration`. The client targets about half of those NPCs first.
    pub async fn run(mut self, duration: Duration) -> anyhow::Result<HitTimes> {
        let (end, size, mut rng) =
            (Instant::now() + duration, self.client.welcome().bounds.size(), fastrand::Rng::with_seed(1));
        let mut times = HitTimes::default();
        while Instant::now() < end {
            let [x, y] = size.to_array().map(|side_m| rng.f32() * side_m);
            self.place.send_replace(Vector { x, y, z: 0.0 });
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
        let candidates =
            Vec::from_iter(self.nearby.borrow().values().map(|npc| Life { npc: npc.id, life: npc.life }));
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
        self.requests
            .send(PlayRequest { damage, ..PlayRequest::default() })
            .context("the probe's stream ended")?;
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
