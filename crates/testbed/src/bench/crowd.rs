//! The benchmark's players, by the baseline's rules, each with a real client.

use anyhow::bail;
use throng_client::{Entity, EntityId, Session};
use throng_gateway::{ConnectionId, Gateway, Output};
use throng_proto::game::{self, Damage, Life, PlayRequest};
use throng_spatial::{PlayerId, Rect, Tick, Vec2};

use crate::Cluster;
use crate::dice::Dice;

const SPEED_M_PER_S: f32 = 5.0;
const TURN_EVERY_S: u64 = 5;
const REACH_M: f32 = 3.0;
const DAMAGE: f32 = 20.0;

pub struct Player {
    pub position: Vec2,
    velocity: Vec2,
    pub session: Session,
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

/// Player `n` has the id `n + 1` and the connection `n`.
pub struct Crowd {
    pub players: Vec<Player>,
    /// What all clients have been sent, on datagrams and streams.
    pub bytes: u64,
    pub packets: u64,
    bounds: Rect,
    hz: u64,
    dice: Dice,
    last_command: u64,
    acknowledged_deaths: Vec<Life>,
}

fn heading(dice: &mut Dice) -> Vec2 {
    Vec2::from_angle(dice.unit() * std::f32::consts::TAU) * SPEED_M_PER_S
}

impl Crowd {
    pub fn gather(cluster: &mut Cluster, count: u32, seed: u64) -> Crowd {
        let (bounds, hz, mut dice) =
            (cluster.world.rules.bounds(), cluster.world.rules.rate.hz().into(), Dice(seed));
        let player = |index: u64| {
            cluster.with_gateway(0, |gateway, now_us| gateway.handle_connect(now_us, ConnectionId(index)));
            let position = bounds.min + bounds.size() * Vec2::new(dice.unit(), dice.unit());
            Player {
                position,
                velocity: heading(&mut dice),
                session: Session::new(&cluster.ticket(PlayerId(index + 1), |_| {})),
            }
        };
        let players = (0..count.into()).map(player).collect();
        Crowd {
            players,
            bytes: 0,
            packets: 0,
            bounds,
            hz,
            dice,
            last_command: 0,
            acknowledged_deaths: Vec::new(),
        }
    }

    /// Each walks on, turning every five seconds and bouncing off the world's edge.
    pub fn play(&mut self, tick: Tick) -> PlayRequest {
        let mut request = PlayRequest {
            acknowledged_deaths: std::mem::take(&mut self.acknowledged_deaths),
            ..PlayRequest::default()
        };
        for (index, player) in (0..).zip(&mut self.players) {
            let next = player.position + player.velocity / self.hz as f32;
            player.position = self.bounds.clamp(next);
            player.velocity = Vec2::select(player.position.cmpeq(next), player.velocity, -player.velocity);
            if (tick.0 + index).is_multiple_of(TURN_EVERY_S * self.hz) {
                player.velocity = heading(&mut self.dice);
            }
            let [position, velocity] =
                [player.position, player.velocity].map(|ground| Some(ground.extend(0.0).into()));
            request.players.push(game::Player {
                id: index + 1,
                position,
                velocity,
                ..game::Player::default()
            });
        }
        request
    }

    /// Once a second each hits the nearest living NPC that will be in reach as the hit lands, on the next tick.
    pub fn strike(&mut self, tick: Tick) -> PlayRequest {
        let mut request = PlayRequest::default();
        for (index, player) in
            (0..).zip(&self.players).filter(|(index, _)| (tick.0 + index).is_multiple_of(self.hz))
        {
            let living = npcs(&player.session).filter(|(_, npc)| !npc.is_dead());
            let distances = living
                .map(|(id, npc)| (npc.segment().ground(tick.after(1)).distance(player.position), id, npc));
            if let Some((_, id, npc)) =
                distances.filter(|victim| victim.0 <= REACH_M).min_by(|a, b| a.0.total_cmp(&b.0))
            {
                self.last_command += 1;
                let target = Some(Life { npc: id, life: npc.vitals().life });
                request.damage.push(Damage {
                    command: self.last_command,
                    target,
                    amount: DAMAGE,
                    attacker: index + 1,
                    issued_tick: 0,
                    ..Default::default()
                });
            }
        }
        request
    }

    pub fn uploads(&mut self, now_us: u64) -> Vec<Upload> {
        let mut uploads = Vec::new();
        for (id, player) in (0..).map(ConnectionId).zip(&mut self.players) {
            uploads.extend(player.session.poll_stream(now_us).map(|bytes| Upload::Stream(id, bytes)));
            uploads.extend(player.session.poll_datagram(now_us).map(|bytes| Upload::Datagram(id, bytes)));
        }
        uploads
    }

    pub fn receive(&mut self, now_us: u64, outputs: Vec<Output>) -> anyhow::Result<()> {
        for output in outputs {
            match output {
                Output::Datagram(id, bytes) => {
                    (self.bytes, self.packets) = (self.bytes + bytes.len() as u64, self.packets + 1);
                    let session = &mut self.players[id.0 as usize].session;
                    session.handle_datagram(now_us, &bytes);
                    while session.poll_event().is_some() {}
                }
                Output::Stream(id, bytes) => {
                    self.bytes += bytes.len() as u64;
                    self.players[id.0 as usize].session.handle_stream(now_us, &bytes)?;
                }
                Output::Game(_, response) if response.errors.is_empty() => {
                    self.acknowledged_deaths.extend(response.deaths.iter().filter_map(|death| death.id));
                }
                Output::Close(_, _, reason) => bail!("the gateway closed a client: {reason}"),
                refusal => bail!("the gateway refused the benchmark's game server: {refusal:?}"),
            }
        }
        Ok(())
    }

    pub fn npcs_in_view(&self) -> usize {
        self.players.iter().map(|player| npcs(&player.session).count()).sum()
    }
}

fn npcs(session: &Session) -> impl Iterator<Item = (u64, &Entity)> {
    session.view().entities().filter_map(|entity| match entity.id() {
        EntityId::Npc(id) => Some((id.0, entity)),
        EntityId::Player(_) => None,
    })
}
