//! The benchmark's players, which behave like those of `bench/baseline.cpp`.

use std::sync::Arc;

use anyhow::bail;
use throng_client::Session;
use throng_gateway::{ConnectionId, Gateway, Output};
use throng_level::Level;
use throng_proto::game::{self, Damage, Life, PlayRequest};
use throng_spatial::{PlayerId, Rect, Tick, TickRate, Vec2};

use super::client::LightClient;
use crate::Cluster;
use crate::rng::Rng;

const SPEED_M_PER_S: f32 = 5.0;
const TURN_EVERY_S: u64 = 5;
const REACH_M: f32 = 3.0;
const DAMAGE: f32 = 20.0;
const SAMPLED_CLIENTS: u64 = 20;

pub struct Player {
    pub position: Vec2,
    velocity: Vec2,
    client: LightClient,
    /// A sample of players also run the real client, which receives the same bytes as the light client.
    pub session: Option<Box<Session>>,
}

pub enum Upload {
    Stream(ConnectionId, Vec<u8>),
    Datagram(ConnectionId, Vec<u8>),
}

impl Upload {
    pub fn deliver(&self, gateway: &mut Gateway, now_us: u64) {
        match self {
            Upload::Stream(id, bytes) => gateway.handle_stream(now_us, *id, bytes),
            Upload::Datagram(id, bytes) => gateway.handle_datagram(now_us, *id, bytes),
        }
    }
}

/// All the players. Player `n` has the id `n + 1` and the connection `n`. Players are dealt to the gateways in turn.
pub struct Crowd {
    pub players: Vec<Player>,
    /// The bytes sent to all clients, in datagrams and on streams.
    pub bytes: u64,
    pub packets: u64,
    pub largest_packet: usize,
    bounds: Rect,
    /// On a level, players stand on the highest floor.
    level: Option<Arc<Level>>,
    rate: TickRate,
    hz: u64,
    rng: Rng,
    last_command: u64,
    /// For each gateway.
    acknowledged_deaths: Vec<Vec<Life>>,
}

fn heading(rng: &mut Rng) -> Vec2 {
    Vec2::from_angle(rng.unit() * std::f32::consts::TAU) * SPEED_M_PER_S
}

/// The part of `bounds` in which a gateway's players start. The parts form a grid that is as near to square as it can be.
fn part_of(bounds: Rect, gateway: usize, gateways: usize) -> Rect {
    let rows = (1..=gateways.isqrt()).rfind(|&rows| gateways.is_multiple_of(rows)).unwrap_or(1);
    let size = bounds.size() / Vec2::new((gateways / rows) as f32, rows as f32);
    let min = bounds.min + size * Vec2::new((gateway / rows) as f32, (gateway % rows) as f32);
    Rect::new(min, min + size)
}

impl Crowd {
    pub fn connect(cluster: &mut Cluster, count: u32, seed: u64) -> Crowd {
        let (bounds, rate, mut rng) = (cluster.world.rules.bounds(), cluster.world.rules.rate, Rng(seed));
        let (hz, sampled_every) = (rate.hz().into(), u64::from(count).div_ceil(SAMPLED_CLIENTS));
        let gateways = cluster.gateway_count();
        let player = |index: u64| {
            let gateway = index as usize % gateways;
            cluster.with_gateway(gateway, |core, now_us| core.handle_connect(now_us, ConnectionId(index)));
            let part = part_of(bounds, gateway, gateways);
            let position = part.min + part.size() * Vec2::new(rng.unit(), rng.unit());
            let ticket = cluster.ticket(PlayerId(index + 1), |_| {});
            Player {
                position,
                velocity: heading(&mut rng),
                session: index.is_multiple_of(sampled_every).then(|| Box::new(Session::new(&ticket))),
                client: LightClient::new(ticket, cluster.now_us() + index % (2 * hz) * rate.period_us()),
            }
        };
        let players = (0..count.into()).map(player).collect();
        Crowd {
            players,
            bytes: 0,
            packets: 0,
            largest_packet: 0,
            bounds,
            level: cluster.world.rules.maps[0].terrain.level().cloned(),
            rate,
            hz,
            rng,
            last_command: 0,
            acknowledged_deaths: vec![Vec::new(); gateways],
        }
    }

    /// Moves every player by one tick. Players turn every five seconds and bounce off the world's edge.
    pub fn move_players(&mut self, tick: Tick) -> Vec<PlayRequest> {
        let gateways = self.acknowledged_deaths.len();
        let acknowledging =
            |deaths| PlayRequest { acknowledged_deaths: std::mem::take(deaths), ..PlayRequest::default() };
        let mut requests: Vec<_> = self.acknowledged_deaths.iter_mut().map(acknowledging).collect();
        for (index, player) in (0..).zip(&mut self.players) {
            let next = player.position + player.velocity / self.hz as f32;
            player.position = self.bounds.clamp(next);
            player.velocity = Vec2::select(player.position.cmpeq(next), player.velocity, -player.velocity);
            if (tick.0 + index).is_multiple_of(TURN_EVERY_S * self.hz) {
                player.velocity = heading(&mut self.rng);
            }
            let height_m =
                self.level.as_ref().and_then(|it| it.ground_below(player.position.extend(it.bounds().max.z)));
            let [position, velocity] =
                [player.position.extend(height_m.unwrap_or(0.0)), player.velocity.extend(0.0)]
                    .map(|vector| Some(vector.into()));
            requests[index as usize % gateways].players.push(game::Player {
                id: index + 1,
                position,
                velocity,
                ..game::Player::default()
            });
        }
        requests
    }

    /// Once a second, each player hits the nearest living NPC that will be in reach on the next tick, when the hit
    /// lands.
    pub fn attack(&mut self, tick: Tick) -> Vec<PlayRequest> {
        let gateways = self.acknowledged_deaths.len();
        let mut requests = vec![PlayRequest::default(); gateways];
        for (index, player) in
            (0..).zip(&self.players).filter(|(index, _)| (tick.0 + index).is_multiple_of(self.hz))
        {
            let living = player.client.npcs().filter(|npc| npc.life > 0);
            let distances =
                living.map(|npc| (npc.ground(tick.after(1), self.rate).distance(player.position), npc));
            if let Some((_, npc)) =
                distances.filter(|victim| victim.0 <= REACH_M).min_by(|a, b| a.0.total_cmp(&b.0))
            {
                self.last_command += 1;
                let target = Some(Life { npc: npc.id.get(), life: npc.life.into() });
                requests[index as usize % gateways].damage.push(Damage {
                    command: self.last_command,
                    target,
                    amount: DAMAGE,
                    attacker: index + 1,
                    issued_tick: 0,
                    ..Default::default()
                });
            }
        }
        requests
    }

    /// What the clients send now, for each gateway.
    pub fn uploads(&mut self, now_us: u64) -> Vec<Vec<Upload>> {
        let gateways = self.acknowledged_deaths.len();
        let mut by_gateway: Vec<_> = (0..gateways).map(|_| Vec::new()).collect();
        for (id, player) in (0..).map(ConnectionId).zip(&mut self.players) {
            let uploads = &mut by_gateway[id.0 as usize % gateways];
            uploads.extend(player.client.poll_stream(now_us).map(|bytes| Upload::Stream(id, bytes)));
            uploads.extend(player.client.poll_datagram().map(|bytes| Upload::Datagram(id, bytes)));
        }
        by_gateway
    }

    pub fn receive(&mut self, now_us: u64, outputs: Vec<Output>) -> anyhow::Result<()> {
        for output in outputs {
            match output {
                Output::Datagram(id, bytes) => {
                    (self.bytes, self.packets) = (self.bytes + bytes.len() as u64, self.packets + 1);
                    self.largest_packet = self.largest_packet.max(bytes.len());
                    let Player { client, session, .. } = &mut self.players[id.0 as usize];
                    client.handle_datagram(self.rate.tick_at(now_us), &bytes)?;
                    if let Some(session) = session {
                        session.handle_datagram(now_us, &bytes);
                        while session.poll_event().is_some() {}
                    }
                }
                Output::Stream(id, bytes) => {
                    self.bytes += bytes.len() as u64;
                    if let Some(session) = &mut self.players[id.0 as usize].session {
                        session.handle_stream(now_us, &bytes)?;
                    }
                }
                Output::Game(stream, response) if response.errors.is_empty() => {
                    self.acknowledged_deaths[stream.0 as usize]
                        .extend(response.deaths.iter().filter_map(|death| death.id));
                }
                Output::Close(_, _, reason) => bail!("the gateway closed a client: {reason}"),
                refusal => bail!("the gateway refused the benchmark's game server: {refusal:?}"),
            }
        }
        Ok(())
    }

    pub fn npcs_in_view(&self) -> usize {
        self.players.iter().map(|player| player.client.npc_count).sum()
    }
}
