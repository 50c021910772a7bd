//! The obstacle benchmark: many obstacles stand on one map, and a game server keeps changing them.
//!
//! Each change is a command of its own, which is the most costly way to send changes. Of every four changes, one moves an
//! obstacle to anywhere on the map, one damages an obstacle, one removes an obstacle, and one places a new id.

use std::collections::BTreeSet;

use throng_proto::game::{
    self, Command, Hello, ObstacleChanges, ObstacleDamage, PlayRequest, command::Kind, outcome,
};
use throng_spatial::{Footprint, Obstacle, Vec2};
use throng_world::{Files, World};

use super::measures::{peak_rss_mb, percentile};
use crate::rng::Rng;
use crate::{Cluster, ClusterOptions, GameIndex, Testbed};

/// The ground for each obstacle, and for each NPC. 100,000 obstacles stand on a map of 2 km a side, among 10,000 NPCs.
const OBSTACLE_M2: f32 = 40.0;
const NPC_M2: f32 = 400.0;
const TICK_HZ: u32 = 10;
const LOAD_LIMIT_TICKS: u32 = 600 * TICK_HZ;

pub struct ObstacleBenchOptions {
    pub obstacles: u64,
    pub changes_per_s: u32,
    /// The map has this many columns and rows of regions. A player stands in each, which keeps its NPCs awake.
    pub regions_a_side: u32,
}

/// The measures of one period.
#[derive(Debug)]
pub struct ObstacleSample {
    /// As the game server's stream has them.
    pub standing: usize,
    pub changes_applied: u64,
    /// The size of all logs together, at its greatest.
    pub stored_bytes: usize,
    pub appended_bytes_per_s: f64,
    /// The node's bus messages in and out, without its log records.
    pub bus_bytes_per_s: f64,
    /// The node's work in each tick, including its work between ticks.
    pub mean_tick_ms: f64,
    pub p99_tick_ms: f64,
    pub max_tick_ms: f64,
    /// Of the whole process, which also holds the gateway and the logs.
    pub peak_rss_mb: Option<f64>,
}

pub struct ObstacleBench {
    options: ObstacleBenchOptions,
    testbed: Testbed,
    game: GameIndex,
    rng: Rng,
    side_m: f32,
    /// The ids that have been placed and not removed.
    ids: Vec<u64>,
    last_id: u64,
    last_command: u64,
    standing: BTreeSet<u64>,
    applied: u64,
}

impl ObstacleBench {
    /// Starts a cluster of one node, and returns once every obstacle stands.
    pub fn start(options: ObstacleBenchOptions) -> anyhow::Result<ObstacleBench> {
        anyhow::ensure!(options.obstacles >= 2, "the benchmark needs at least 2 obstacles");
        let (area_m2, regions) = (options.obstacles as f32 * OBSTACLE_M2, options.regions_a_side);
        let (side_m, npcs) = (area_m2.sqrt().ceil(), (area_m2 / NPC_M2).ceil());
        let yaml = format!(
            "size: {side_m}m
tick_rate: {TICK_HZ}Hz
regions: {{ columns: {regions}, rows: {regions} }}
archetypes: {{ walker: {{ sight: none, wander: 10m }} }}
spawners: [{{ archetype: walker, groups: {npcs} }}]"
        );
        let world = World::compile(&Files::from_texts([("world.yaml".to_owned(), yaml)]))?;
        let cluster = Cluster::start(world, ClusterOptions { nodes: 1, ..ClusterOptions::default() })?;
        let mut testbed = Testbed::new(cluster, 1);
        let (game, hello) =
            (testbed.open_game(0), Hello { name: "bench".to_owned(), obstacles: true, ..Hello::default() });
        testbed.request(game, PlayRequest { hello: Some(hello), ..PlayRequest::default() });
        let (ids, standing, rng) = (Vec::new(), BTreeSet::new(), Rng(1));
        let mut bench = ObstacleBench {
            options,
            testbed,
            game,
            rng,
            side_m,
            ids,
            last_id: 0,
            last_command: 0,
            standing,
            applied: 0,
        };
        for _ in 0..LOAD_LIMIT_TICKS {
            let count = (bench.options.obstacles - bench.last_id).min(ObstacleChanges::MAX_COUNT as u64);
            let place: Vec<_> = (0..count).map(|_| bench.new_obstacle()).collect();
            bench.tick(Vec::from_iter(
                (count > 0).then(|| ObstacleChanges { place, ..ObstacleChanges::default() }),
            ))?;
            if bench.standing.len() as u64 == bench.options.obstacles && bench.applied == bench.last_command {
                return Ok(bench);
            }
        }
        anyhow::bail!("only {} obstacles were placed", bench.standing.len())
    }

    /// Changes obstacles for `seconds`, which is at least 1.
    pub fn run(&mut self, seconds: u32) -> anyhow::Result<ObstacleSample> {
        self.testbed.cluster.take_costs();
        let (applied, mut tick_ms, mut stored_bytes) = (self.applied, Vec::new(), 0);
        let (mut bus_bytes, mut appended_bytes) = (0, 0);
        for tick in 0..u64::from(seconds * TICK_HZ) {
            let due_by = |tick: u64| tick * u64::from(self.options.changes_per_s) / u64::from(TICK_HZ);
            let count = due_by(tick + 1) - due_by(tick);
            let changes = (0..count).map(|index| self.change(self.last_command + index)).collect();
            self.tick(changes)?;
            let costs = self.testbed.cluster.take_costs()[0];
            tick_ms.push(costs.busy.as_secs_f64() * 1e3);
            bus_bytes += costs.bus_bytes - costs.log_bytes;
            appended_bytes += costs.log_bytes;
            if tick.is_multiple_of(TICK_HZ.into()) {
                let logs = self.testbed.cluster.logs.read_all();
                stored_bytes = stored_bytes.max(logs.iter().map(|entry| entry.record.len()).sum());
            }
        }
        Ok(ObstacleSample {
            standing: self.standing.len(),
            changes_applied: self.applied - applied,
            stored_bytes,
            appended_bytes_per_s: appended_bytes as f64 / f64::from(seconds),
            bus_bytes_per_s: bus_bytes as f64 / f64::from(seconds),
            mean_tick_ms: tick_ms.iter().sum::<f64>() / tick_ms.len() as f64,
            p99_tick_ms: percentile(&mut tick_ms, 0.99),
            max_tick_ms: percentile(&mut tick_ms, 1.0),
            peak_rss_mb: peak_rss_mb(),
        })
    }

    fn change(&mut self, number: u64) -> ObstacleChanges {
        let (mut changes, index) =
            (ObstacleChanges::default(), self.rng.below(self.ids.len() as u64) as usize);
        match number % 4 {
            0 => changes.place.push(self.wall(self.ids[index])),
            1 => changes.damage.push(ObstacleDamage { id: self.ids[index], amount: 1.0, attacker: 1 }),
            2 => changes.remove.push(self.ids.swap_remove(index)),
            _ => changes.place.push(self.new_obstacle()),
        }
        changes
    }

    fn new_obstacle(&mut self) -> game::Obstacle {
        self.last_id += 1;
        self.ids.push(self.last_id);
        self.wall(self.last_id)
    }

    fn wall(&mut self, id: u64) -> game::Obstacle {
        let centre = Vec2::new(self.rng.unit(), self.rng.unit()) * self.side_m;
        let footprint = Footprint::Box { size: Vec2::new(3.0, 0.4), angle: self.rng.between(0.0..3.0) };
        Obstacle::new(id, centre, footprint).with_health(1000.0).into()
    }

    /// Reads the responses so far, sends the commands, and runs one tick.
    fn tick(&mut self, changes: Vec<ObstacleChanges>) -> anyhow::Result<()> {
        let mut request = PlayRequest::default();
        for response in std::mem::take(&mut self.testbed.game(self.game).responses) {
            let failed = response.outcomes.iter().find(|it| it.result() != outcome::Result::Applied);
            anyhow::ensure!(
                failed.is_none() && response.errors.is_empty(),
                "{failed:?} {:?}",
                response.errors
            );
            self.applied += response.outcomes.len() as u64;
            request.acknowledged_events.extend(response.events.iter().map(|event| event.id));
            for state in response.obstacles {
                let id = state.obstacle.unwrap_or_default().id;
                _ = if state.removed { self.standing.remove(&id) } else { self.standing.insert(id) };
            }
        }
        for changes in changes {
            self.last_command += 1;
            let (command, kind) = (self.last_command, Some(Kind::Obstacles(changes)));
            request.commands.push(Command { command, kind, ..Command::default() });
        }
        let regions = self.testbed.cluster.world.regions.shapes().iter();
        request.players.extend((1..).zip(regions).map(|(id, shape)| game::Player {
            id,
            position: Some(shape.rect.centre().extend(0.0).into()),
            ..game::Player::default()
        }));
        self.testbed.request(self.game, request);
        self.testbed.run_for(self.testbed.cluster.world.rules.rate.period_us());
        Ok(())
    }
}
