//! The fault simulation: a small, busy world runs while faults are injected into its cluster, which must then settle.
//!
//! A run depends only on its seed. `docs/internals/testing.md` lists the faults and the checkers.

mod checkers;
mod content;
mod faults;
mod game;
mod last_takeover;
mod obstacles;
mod operator;
mod report;
mod world;

use std::num::NonZero;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

pub use self::checkers::Checker;
use self::checkers::{Checkers, PendingViolations};
use self::content::Content;
use self::faults::Faults;
use self::game::GameServer;
use self::operator::Operator;
pub use self::report::{Counter, Counters, Run, Violation};
use self::world::{Features, WorldParams};
use crate::rng::Rng;
use crate::{Cluster, ClusterOptions, Testbed};

const SECOND_US: u64 = 1_000_000;
const FAULT_PHASE_US: u64 = 30 * SECOND_US;
/// How long a world with dormancy idles first. Regions go dormant after a minute without players, so some do so just as
/// the faults begin.
const IDLE_US: Range<u64> = 56 * SECOND_US..62 * SECOND_US;
/// By this time every region of an idle world with dormancy is dormant.
const DORMANT_US: u64 = 72 * SECOND_US;
/// Time for the coordinator's grace period to pass, for failures to be detected and for regions to be claimed.
const RECOVERY_US: u64 = 8 * SECOND_US;
/// How long a pending violation gets to clear. NPCs keep crossing borders and respawning, so some are always pending.
const VIOLATION_TIMEOUT_US: u64 = 3 * SECOND_US;
/// A command's lifetime, within which it must be applied.
const COMMAND_US: u64 = 10 * SECOND_US;
/// How long a fight, a corpse, an order or a command's receipt may delay a change, after the other violations have cleared.
const SLOW_VIOLATION_TIMEOUT_US: u64 = 20 * SECOND_US;
/// How long the operator gets to push every lost version again, once faults have stopped.
const LOST_PUSHES_US: u64 = 40 * SECOND_US;
/// How long the game server stays away at first, if its players would wake the regions before the first push.
const DORMANT_PUSH_US: u64 = 3 * SECOND_US;
/// The share of steps that end with an audit, in seeds whose pushes edit spawners. An audit also follows each activation.
const AUDIT_CHANCE: f32 = 0.02;
const CLIENT_STEP_US: u64 = 25_000;

/// Runs one seed.
pub fn simulate(seed: u64) -> Run {
    let mut run = Run::new(seed);
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| FaultSim::start(seed, &mut run).run_to_end())) {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        run.fail(Checker::EveryRegionOwned, format!("a service panicked: {}", message.unwrap_or_default()));
    }
    run
}

/// Runs seeds on every CPU core, and passes each finished run to `done`. Stops early if `done` returns false.
pub fn simulate_all(seeds: Range<u64>, done: impl Fn(Run) -> bool + Sync) {
    let (next, is_wanted) = (AtomicU64::new(0), AtomicBool::new(true));
    let work = || {
        while is_wanted.load(Ordering::Relaxed)
            && let Some(seed) = seeds.clone().nth(next.fetch_add(1, Ordering::Relaxed) as usize)
        {
            is_wanted.fetch_and(done(simulate(seed)), Ordering::Relaxed);
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    std::thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(work))));
}

struct FaultSim<'a> {
    rng: Rng,
    features: Features,
    testbed: Testbed,
    game: GameServer,
    faults: Faults,
    checkers: Checkers,
    run: &'a mut Run,
}

impl FaultSim<'_> {
    fn start(seed: u64, run: &mut Run) -> FaultSim<'_> {
        let mut rng = Rng(seed);
        let params = WorldParams::draw(&mut rng);
        let (nodes, gateways) = (2 + rng.below(3) as usize, 1 + rng.below(2) as usize);
        run.add_trace(format!("{params}, {nodes} nodes, {gateways} gateways"));
        let (features, content) = (params.features, Content::first(&mut rng, params.features));
        let options = ClusterOptions {
            nodes,
            gateways,
            seed,
            part_bytes: features.part_bytes,
            ..ClusterOptions::default()
        };
        let mut cluster = Cluster::start(params.world(&content), options).expect("a healthy cluster starts");
        cluster.appended = Some(cluster.logs.read_all());
        cluster.events = Some(Vec::new());
        if params.pushes_while_dormant() {
            cluster.run_until(DORMANT_US);
        } else if params.allows_dormancy {
            cluster.run_until(IDLE_US.start + rng.below(IDLE_US.end - IDLE_US.start));
        }
        let (operator, now_us) = (Operator::new(params, content), cluster.now_us());
        let faults = Faults::new(&mut rng, params, operator, nodes, now_us + FAULT_PHASE_US);
        let mut game = GameServer::new(&mut rng);
        let (checkers, mut testbed) =
            (Checkers::new(&cluster.world, &content, run), Testbed::new(cluster, seed));
        testbed.step_us = CLIENT_STEP_US;
        if params.pushes_while_dormant() {
            game.leave(&mut testbed, now_us + DORMANT_PUSH_US);
        }
        FaultSim { rng, features, testbed, game, faults, checkers, run }
    }

    fn run_to_end(mut self) {
        self.step(0);
        while self.testbed.cluster.now_us() < self.faults.faults_end_us && !self.checkers.has_lost_data {
            self.faults.inject_due(&mut self.rng, &mut self.testbed, &mut self.game, self.run);
            if std::mem::take(&mut self.faults.has_lost_coordinator_state) {
                self.checkers.handle_lost_state(self.testbed.cluster.coordinator_state().world_version);
            }
            self.checkers.durability.find_losses(&self.testbed.cluster);
            self.game.move_players(&mut self.rng, self.testbed.cluster.now_us());
            self.game.queue_random_commands(
                &mut self.rng,
                &mut self.checkers,
                self.features,
                self.faults.operator.active(),
            );
            // Steps have random lengths, so that faults land in every part of a tick.
            let (step_us, number) = (self.rng.below(SECOND_US / 3), self.faults.operator.active().number);
            self.step(step_us);
            if self.features.edits
                && (self.faults.operator.active().number != number || self.rng.chance(AUDIT_CHANCE))
            {
                self.audit();
            }
        }
        self.audit();
        self.faults.stop(&mut self.testbed, self.run);
        self.game.stop_players();
        self.settle();
        if !self.checkers.has_lost_data {
            self.check_last_takeover();
        }
        self.audit();
        self.run.count_network_faults(self.testbed.cluster.fault_counts());
    }

    fn audit(&mut self) {
        self.checkers.audit(&self.testbed.cluster, &self.faults.operator, self.run);
    }

    fn settle(&mut self) {
        self.await_recovery();
        if self.faults.operator.has_lost_pushes() && !self.checkers.has_lost_data {
            self.await_lost_pushes();
            self.await_recovery();
        }
        if self.checkers.has_lost_data {
            return self.recover();
        }
        if self.features.walls || self.features.instances {
            self.game.open_observers(&mut self.testbed);
        }
        self.await_no_violations(VIOLATION_TIMEOUT_US, Self::pending_violations);
        self.await_no_violations(SLOW_VIOLATION_TIMEOUT_US, |sim| {
            sim.checkers.slow_pending_violations(&sim.testbed.cluster)
        });
        // Send the final hits only now, because a hit would repair a stale view of its target.
        self.game.send_final_hits(&mut self.checkers, self.faults.operator.active());
        self.await_no_violations(COMMAND_US, Self::pending_violations);
    }

    fn await_recovery(&mut self) {
        let recovered_us = self.testbed.cluster.now_us() + RECOVERY_US;
        while self.testbed.cluster.now_us() < recovered_us {
            self.tick();
            // A node that claims a log written by a skewed node takes on that skew.
            faults::end_clock_skews(&mut self.testbed.cluster);
        }
    }

    /// Runs until the operator has pushed every lost version again, unless a damaged region is found first.
    fn await_lost_pushes(&mut self) {
        let (limit_us, had_lost_data) =
            (self.testbed.cluster.now_us() + LOST_PUSHES_US, self.checkers.has_lost_data);
        while self.faults.operator.has_lost_pushes() && self.checkers.has_lost_data == had_lost_data {
            if self.testbed.cluster.now_us() > limit_us {
                return self
                    .run
                    .fail(Checker::PushesAreAtomic, "a lost world cannot be pushed again".to_owned());
            }
            self.tick();
        }
    }

    fn recover(&mut self) {
        // The fault phase ended early, so first wait for any fault that was due to last until its planned end.
        self.step(self.faults.faults_end_us.saturating_sub(self.testbed.cluster.now_us()) + RECOVERY_US);
        let damaged_instances = self.checkers.durability.recover(&mut self.testbed.cluster, self.run);
        game::destroy_instances(&mut self.testbed, &damaged_instances);
        self.await_lost_pushes();
        self.step(RECOVERY_US);
        self.checkers.durability.check_recovered(&self.testbed.cluster, self.run);
    }

    fn pending_violations(&mut self) -> PendingViolations {
        self.checkers.pending_violations(
            &mut self.testbed,
            &self.game,
            self.faults.operator.active(),
            self.run,
        )
    }

    /// Fails the run for each violation that is pending now and stays pending after every tick for `timeout_us`.
    fn await_no_violations(&mut self, timeout_us: u64, find: fn(&mut Self) -> PendingViolations) {
        let limit_us = self.testbed.cluster.now_us() + timeout_us;
        let mut pending = find(self);
        while !pending.is_empty() && self.testbed.cluster.now_us() < limit_us {
            self.tick();
            let latest = find(self);
            pending.retain(|key, _| latest.contains_key(key));
        }
        pending.into_iter().for_each(|((checker, _), what)| self.run.fail(checker, what));
    }

    /// Runs until late in the next tick, when clients have had their packets.
    fn tick(&mut self) {
        let (cluster, rate) = (&self.testbed.cluster, self.testbed.cluster.world.rules.rate);
        self.step(rate.start_us(cluster.now().after(1)) + rate.period_us() * 7 / 8 - cluster.now_us());
    }

    fn step(&mut self, for_us: u64) {
        self.testbed.run_for(for_us);
        self.run.now_us = self.testbed.cluster.now_us();
        self.checkers.check_step(&mut self.testbed.cluster, &mut self.faults.operator, self.run);
        self.faults.operator.repeat_lost_push(&mut self.testbed.cluster, self.run);
        if !self.checkers.has_lost_data {
            self.game.serve(&mut self.rng, &mut self.testbed, &mut self.checkers, self.run);
        }
    }
}
