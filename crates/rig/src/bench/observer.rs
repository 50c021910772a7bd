//! A game server with one hidden player, which knows where the NPCs near that player really are.
//!
//! Spectators that follow the player see what a player there would, without changing the game.

use std::collections::{BTreeMap, VecDeque};
use std::time::SystemTime;

use anyhow::Context;
use throng_client::{Client, GatewayAddress, PlayerId, Vec3};
use throng_cluster::{Bearer, Role, grpc_channel};
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::{Hello, Npc, PlayRequest, Player};
use throng_wire::{Ticket, TicketKey};
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::cluster::Cluster;

const HIDDEN_PLAYER: u64 = 1;
/// More moves than an NPC can make within a client's render delay.
const MOVES_KEPT: usize = 16;

struct Move {
    tick: u64,
    from: Vec3,
    to: Vec3,
    m_per_tick: f32,
}

#[derive(Default)]
pub struct TrackedNpc {
    pub life: u32,
    /// Newest first, and all of the present life.
    moves: VecDeque<Move>,
}

impl TrackedNpc {
    fn record(&mut self, tick: u64, tick_hz: u32, npc: &Npc) {
        let is_same_life = std::mem::replace(&mut self.life, npc.life) == npc.life;
        self.moves.truncate(if is_same_life { MOVES_KEPT } else { 0 });
        let [from, to] = [npc.position, npc.destination].map(|point| point.unwrap_or_default().into());
        self.moves.push_front(Move { tick, from, to, m_per_tick: npc.speed / tick_hz as f32 });
    }

    /// `None` for a time before the NPC came near, or before its present life.
    pub fn position(&self, ticks: f64) -> Option<Vec3> {
        let Move { tick, from, to, m_per_tick } = *self.moves.iter().find(|it| it.tick as f64 <= ticks)?;
        Some(from.move_towards(to, m_per_tick * (ticks - tick as f64) as f32))
    }
}

pub struct Observer {
    pub nearby: watch::Receiver<BTreeMap<u64, TrackedNpc>>,
    requests: mpsc::UnboundedSender<PlayRequest>,
    /// The player's position and velocity.
    motion: watch::Sender<(Vec3, Vec3)>,
    ticket_key: TicketKey,
    last_spectator: u64,
}

impl Observer {
    /// Connects to the cluster's last gateway, and follows the NPCs within `nearby_m`.
    pub async fn connect(cluster: &Cluster, nearby_m: f32) -> anyhow::Result<Observer> {
        let (secret, (requests, outgoing)) = (cluster.secret(), mpsc::unbounded_channel());
        let hello = Hello { name: "observer".to_owned(), nearby_m, ..Hello::default() };
        requests.send(PlayRequest { hello: Some(hello), ..PlayRequest::default() })?;
        let channel = grpc_channel(cluster.gateway_grpc.last().context("there is no gateway")?)?;
        let mut gateway = GameServiceClient::with_interceptor(channel, Bearer::new(&secret.key(Role::Game))?);
        let mut responses = gateway.play(UnboundedReceiverStream::new(outgoing)).await?.into_inner();
        let (motion, (nearby_sender, nearby)) =
            (watch::Sender::<(Vec3, Vec3)>::default(), watch::channel(BTreeMap::<u64, TrackedNpc>::new()));
        let (replies, walker) = (requests.clone(), motion.clone());
        tokio::spawn(async move {
            let mut tick_hz = 1;
            while let Ok(Some(response)) = responses.message().await {
                tick_hz = response.welcome.map_or(tick_hz, |welcome| welcome.tick_hz);
                for change in response.nearby {
                    nearby_sender.send_modify(|npcs| {
                        change.left.iter().for_each(|id| drop(npcs.remove(id)));
                        for npc in &change.npcs {
                            npcs.entry(npc.id).or_default().record(response.tick, tick_hz, npc);
                        }
                    });
                }
                walker.send_modify(|(position, velocity)| *position += *velocity / tick_hz as f32);
                let [position, velocity] =
                    <[Vec3; 2]>::from(*walker.borrow()).map(|vector| Some(vector.into()));
                let players =
                    vec![Player { id: HIDDEN_PLAYER, position, velocity, hidden: true, ..Player::default() }];
                let acknowledged_deaths = response.deaths.iter().filter_map(|death| death.id).collect();
                replies.send(PlayRequest { players, acknowledged_deaths, ..PlayRequest::default() }).ok();
            }
        });
        let ticket_key = TicketKey::new(&secret.key(Role::Ticket));
        Ok(Observer { nearby, requests, motion, ticket_key, last_spectator: HIDDEN_PLAYER })
    }

    pub fn place(&self, position: Vec3, velocity: Vec3) {
        self.motion.send_replace((position, velocity));
    }

    pub fn position(&self) -> Vec3 {
        self.motion.borrow().0
    }

    pub fn send(&self, request: PlayRequest) -> anyhow::Result<()> {
        self.requests.send(request).context("the observer's stream ended")
    }

    /// Connects a new spectator.
    pub async fn join(&mut self, gateway: &GatewayAddress) -> anyhow::Result<Client> {
        self.last_spectator += 1;
        let expires_at_s = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() + 60;
        let ticket = Ticket::new(PlayerId(self.last_spectator), "spectator", expires_at_s);
        let ticket = Ticket { spectator: true, follow: Some(PlayerId(HIDDEN_PLAYER)), ..ticket };
        Ok(Client::connect(gateway, &self.ticket_key.sign(&ticket)).await?)
    }
}
