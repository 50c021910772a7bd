//! The horde benchmark: solid NPCs march from all sides on one base of 200 obstacles, which stands where four regions meet.
//!
//! The base is a square wall with a gate in each side, and crates within. The horde queues at the gates and fills the base.

use std::collections::BTreeSet;
use std::ops::Range;

use throng_proto::game::{
    self, Command, Hello, March, ObstacleChanges, PlayRequest, PlayResponse, command, event, march, outcome,
};
use throng_spatial::{Obstacle, PlayerId, Rect, Vec2};
use throng_world::{Files, World};

use super::horde_check::HordeCheck;
use super::measures::percentile;
use crate::{Cluster, ClusterOptions, Testbed};

const TICK_HZ: u32 = 10;
/// Each side has this many places for a wall. Those in [`GATE`] are open, or have weak walls if the base is sealed.
const PLACES_A_SIDE: u8 = 44;
const GATE: Range<u8> = 20..24;
const WEAK_HEALTH: f32 = 200.0;
const STRONG_HEALTH: f32 = 20_000.0;
const WALL_THICKNESS_M: f32 = 0.5;
const CRATE_ROWS: u8 = 5;
const CRATE_COLUMNS: u8 = 8;
const SIDES: [Vec2; 4] = [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y];
/// The crowd gets this long to come to rest, once the last NPC has arrived.
const SETTLING_S: u32 = 5;

#[derive(Clone, Copy)]
pub struct HordeOptions {
    /// Rounded up to a multiple of 4.
    pub npcs: u32,
    /// The side of the base. The map is four times as wide.
    pub base_m: f32,
    /// The gates are shut with 16 more obstacles, which the horde has to break.
    pub is_sealed: bool,
    /// The horde attacks the defenders, who never die. So the NPCs that see a defender never arrive.
    pub fights: bool,
    /// The run ends after this long, if not every NPC has arrived.
    pub limit_s: u32,
}

/// The benchmark's game server. It uses only the game API, so it can also drive a cluster of real processes.
pub struct HordeGame {
    options: HordeOptions,
    commands_sent: u64,
    commands_applied: u64,
    seen_events: BTreeSet<u64>,
    pub arrived: u32,
    /// The NPCs that the players of another game server have killed on the way.
    pub killed: u32,
    pub walls_fallen: u32,
}

impl HordeGame {
    pub fn new(options: HordeOptions) -> HordeGame {
        HordeGame {
            options: HordeOptions { npcs: options.npcs.next_multiple_of(4), ..options },
            commands_sent: 0,
            commands_applied: 0,
            seen_events: BTreeSet::new(),
            arrived: 0,
            killed: 0,
            walls_fallen: 0,
        }
    }

    pub fn npcs(&self) -> u32 {
        self.options.npcs
    }

    fn base(&self) -> Rect {
        Rect::around(Vec2::splat(2.0 * self.options.base_m), self.options.base_m / 2.0)
    }

    /// The text of `world.yaml`. A quarter of the horde starts on each side, across a border.
    pub fn world(&self) -> String {
        let (base_m, centre) = (self.options.base_m, self.base().centre());
        let spawners = SIDES.map(|side| {
            let [from, to] =
                [Vec2::new(1.0, -0.9), Vec2::new(1.5, 0.9)].map(|it| centre + side.rotate(it) * base_m);
            let ([from, to], groups) = ([from.min(to), from.max(to)].map(<[f32; 2]>::from), self.npcs() / 4);
            format!("  - {{ archetype: zombie, groups: {groups}, area: {{ from: {from:?}, to: {to:?} }} }}\n")
        });
        format!(
            "size: {}m
tick_rate: {TICK_HZ}Hz
regions: {{ columns: 2, rows: 2 }}
archetypes:
  zombie: {{ solid: true, breach: {{ damage: 20 }}, wander: 0m, sight: 12m, settings: {{ flee_below: 0% }} }}
spawners:
{}",
            4.0 * base_m,
            spawners.concat()
        )
    }

    fn obstacles(&self) -> Vec<Obstacle> {
        let (base_m, centre) = (self.options.base_m, self.base().centre());
        let wall_m = base_m / f32::from(PLACES_A_SIDE);
        let sides = SIDES.into_iter();
        let walls = sides
            .flat_map(|side| (0..PLACES_A_SIDE).map(move |index| (side, index)))
            .filter(|(_, index)| self.options.is_sealed || !GATE.contains(index))
            .map(|(side, index)| {
                let start =
                    Vec2::new(base_m / 2.0 - WALL_THICKNESS_M, f32::from(index) * wall_m - base_m / 2.0);
                let [a, b] =
                    [start, start + Vec2::new(WALL_THICKNESS_M, wall_m)].map(|it| centre + side.rotate(it));
                let is_weak = GATE.contains(&index);
                (Rect::new(a.min(b), a.max(b)), Some(if is_weak { WEAK_HEALTH } else { STRONG_HEALTH }))
            });
        let crates = (0..CRATE_ROWS * CRATE_COLUMNS).map(|index| {
            let cell = Vec2::new((index % CRATE_COLUMNS).into(), (index / CRATE_COLUMNS).into()) + 0.5;
            let share = cell / Vec2::new(CRATE_COLUMNS.into(), CRATE_ROWS.into()) - 0.5;
            (Rect::around(centre + 0.8 * base_m * share, base_m / 100.0), None)
        });
        let obstacle = |(id, (rect, health)): (u64, (Rect, Option<f32>))| {
            health
                .map_or(Obstacle::filling(id, rect), |health| Obstacle::filling(id, rect).with_health(health))
        };
        (1..).zip(walls.chain(crates)).map(obstacle).collect()
    }

    /// The players in the base. Their ids count from 1.
    fn defenders(&self) -> impl Iterator<Item = (PlayerId, Vec2)> {
        let sides = SIDES.into_iter();
        let place =
            |side: Vec2| self.base().centre() + side.rotate(Vec2::new(0.1, 0.1)) * self.options.base_m;
        (1..).map(PlayerId).zip(sides.map(place))
    }

    pub fn hello() -> PlayRequest {
        PlayRequest {
            hello: Some(Hello { name: "horde".to_owned(), ..Hello::default() }),
            ..PlayRequest::default()
        }
    }

    /// Whether the march has begun.
    pub fn is_marching(&self) -> bool {
        self.commands_sent == 2
    }

    pub fn have_all_ended(&self) -> bool {
        self.arrived + self.killed == self.npcs()
    }

    /// Takes the gateway's responses, and returns the next request. The base is built first, and then the march is ordered.
    pub fn handle(
        &mut self,
        responses: impl IntoIterator<Item = PlayResponse>,
    ) -> anyhow::Result<PlayRequest> {
        let mut request = PlayRequest::default();
        for response in responses {
            let failed = response.outcomes.iter().find(|it| it.result() != outcome::Result::Applied);
            anyhow::ensure!(
                failed.is_none() && response.errors.is_empty(),
                "{failed:?} {:?}",
                response.errors
            );
            self.commands_applied += response.outcomes.len() as u64;
            for event in response.events.into_iter().filter(|event| event.id != 0) {
                request.acknowledged_events.push(event.id);
                match event.kind.filter(|_| self.seen_events.insert(event.id)) {
                    Some(event::Kind::ObstacleFell(_)) => self.walls_fallen += 1,
                    Some(event::Kind::OrderEnded(ended)) => match ended.result() {
                        event::order_ended::Result::Done => self.arrived += 1,
                        event::order_ended::Result::Died => self.killed += 1,
                        result => anyhow::bail!("a march ended as {result:?}"),
                    },
                    _ => {}
                }
            }
        }
        if self.commands_applied == self.commands_sent && !self.is_marching() {
            self.commands_sent += 1;
            let kind = Some(if self.is_marching() { self.march() } else { self.build() });
            request.commands.push(Command { command: self.commands_sent, kind, ..Command::default() });
        }
        request.players.extend(self.defenders().map(|(id, position)| game::Player {
            id: id.0,
            position: Some(position.extend(0.0).into()),
            solid: true,
            ignored: !(self.options.fights && self.is_marching()),
            ..game::Player::default()
        }));
        Ok(request)
    }

    fn build(&self) -> command::Kind {
        let place = self.obstacles().into_iter().map(Into::into).collect();
        command::Kind::Obstacles(ObstacleChanges { place, ..ObstacleChanges::default() })
    }

    fn march(&self) -> command::Kind {
        let area = self.base().padded(-self.options.base_m / 20.0);
        let [min, max] = [area.min, area.max].map(|corner| Some(corner.extend(0.0).into()));
        command::Kind::March(March {
            goal: Some(march::Goal::Area(march::Box { min, max })),
            archetype: "zombie".to_owned(),
            fight: self.options.fights,
            report_ends: true,
            ..March::default()
        })
    }
}

/// The measures of one run, from the march order to the end.
#[derive(Debug)]
pub struct HordeReport {
    pub npcs: u32,
    pub seconds: f64,
    /// The NPCs whose march has ended.
    pub arrived: u32,
    pub in_base: usize,
    pub walls_fallen: u32,
    /// The node's work in each tick, including its work between ticks.
    pub mean_tick_ms: f64,
    pub p99_tick_ms: f64,
    pub max_tick_ms: f64,
    /// Each client is a defender, and has the whole horde in view.
    pub bytes_per_client_s: f64,
    /// The node's bus messages in and out, without its log records.
    pub bus_bytes_per_s: f64,
    pub segments_per_npc_s: f64,
    /// The NPCs that were ever stuck, or ever overlapped another body, as `horde_check.rs` defines those.
    pub stuck: usize,
    pub overlapping: usize,
    /// The least distance between the centres of two NPCs at any tick. They touch at 0.8 m.
    pub closest_m: f32,
}

/// Runs the horde on the services' cores, with one node and one gateway.
pub fn bench_horde(options: HordeOptions) -> anyhow::Result<HordeReport> {
    let mut game = HordeGame::new(options);
    let world = World::compile(&Files::from_texts([("world.yaml".to_owned(), game.world())]))?;
    let period_us = world.rules.rate.period_us();
    let cluster =
        Cluster::start(world, ClusterOptions { nodes: 1, keep_records: false, ..ClusterOptions::default() })?;
    let mut testbed = Testbed::new(cluster, 1);
    let stream = testbed.open_game(0);
    testbed.request(stream, HordeGame::hello());
    let tickets: Vec<_> = game.defenders().map(|(id, _)| testbed.cluster.ticket(id, |_| {})).collect();
    let clients: Vec<_> = tickets.iter().map(|ticket| testbed.connect(0, ticket)).collect();

    let mut check = HordeCheck::new(game.base(), game.defenders().map(|(_, position)| position).collect());
    let (mut tick_ms, mut bus_bytes, mut first_bytes, mut settling_ticks) = (Vec::new(), 0, 0, 0);
    for _ in 0..options.limit_s * TICK_HZ {
        let request = game.handle(std::mem::take(&mut testbed.game(stream).responses))?;
        testbed.request(stream, request);
        testbed.run_for(period_us);
        clients.iter().for_each(|&client| _ = testbed.take_events(client));
        let costs = testbed.cluster.take_costs()[0];
        if !game.is_marching() {
            first_bytes = testbed.bytes_to_clients;
            continue;
        }
        tick_ms.push(costs.busy.as_secs_f64() * 1e3);
        bus_bytes += costs.bus_bytes - costs.log_bytes;
        check.observe(&testbed.cluster);
        settling_ticks += u32::from(game.have_all_ended());
        if settling_ticks == SETTLING_S * TICK_HZ {
            break;
        }
    }
    anyhow::ensure!(!tick_ms.is_empty(), "the base was not built within {} s", options.limit_s);
    let seconds = tick_ms.len() as f64 / f64::from(TICK_HZ);
    Ok(HordeReport {
        npcs: game.npcs(),
        seconds,
        arrived: game.arrived,
        in_base: check.in_base(),
        walls_fallen: game.walls_fallen,
        mean_tick_ms: tick_ms.iter().sum::<f64>() / tick_ms.len() as f64,
        p99_tick_ms: percentile(&mut tick_ms, 0.99),
        max_tick_ms: percentile(&mut tick_ms, 1.0),
        bytes_per_client_s: (testbed.bytes_to_clients - first_bytes) as f64 / clients.len() as f64 / seconds,
        bus_bytes_per_s: bus_bytes as f64 / seconds,
        segments_per_npc_s: check.segments as f64 / f64::from(game.npcs()) / seconds,
        stuck: check.stuck.len(),
        overlapping: check.overlapping.len(),
        closest_m: check.closest_m,
    })
}
