//! The fault simulation: a small, busy world runs while faults are injected into its cluster, which must then settle.
//!
//! A run depends only on its seed. `docs/internals/testing.md` lists the faults and the checkers.

mod checkers;
mod faults;
mod game;
mod last_takeover;
mod report;
mod world;

use std::num::NonZero;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

pub use self::checkers::Checker;
use self::checkers::Checkers;
use self::faults::Faults;
use self::game::GameServer;
pub use self::report::{Counter, Counters, Run, Violation};
use self::world::WorldParams;
use crate::rng::Rng;
use crate::{Cluster, ClusterOptions, Testbed};

const SECOND_US: u64 = 1_000_000;
const FAULT_PHASE_US: u64 = 30 * SECOND_US;
/// How long a world with dormancy idles first. Regions go dormant after a minute without players, so some do so just as
/// the faults begin.
const IDLE_US: Range<u64> = 56 * SECOND_US..62 * SECOND_US;
/// Time for the coordinator's grace period to pass, for failures to be detected and for regions to be claimed.
const RECOVERY_US: u64 = 8 * SECOND_US;
/// How long a pending violation gets to clear. NPCs keep crossing borders and respawning, so some are always pending.
const VIOLATION_TIMEOUT_US: u64 = 3 * SECOND_US;
/// A command's lifetime, within which it must be applied.
const COMMAND_US: u64 = 10 * SECOND_US;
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
        let options = ClusterOptions { nodes, gateways, seed, ..ClusterOptions::default() };
        let mut cluster = Cluster::start(params.world(1), options).expect("a healthy cluster starts");
        cluster.appended = Some(cluster.logs.read_all());
        cluster.events = Some(Vec::new());
        if params.allows_dormancy {
            cluster.run_until(IDLE_US.start + rng.below(IDLE_US.end - IDLE_US.start));
        }
        let faults = Faults::new(&mut rng, params, nodes, cluster.now_us() + FAULT_PHASE_US);
        let game = GameServer::new(&mut rng);
        let (checkers, mut testbed) = (Checkers::new(&cluster.world), Testbed::new(cluster, seed));
        testbed.step_us = CLIENT_STEP_US;
        FaultSim { rng, testbed, game, faults, checkers, run }
    }

    fn run_to_end(mut self) {
        self.step(0);
        while self.testbed.cluster.now_us() < self.faults.faults_end_us && !self.checkers.has_lost_data {
            self.faults.inject_due(&mut self.rng, &mut self.testbed, &mut self.game, self.run);
            if std::mem::take(&mut self.faults.has_lost_coordinator_state) {
                self.checkers.drains.forget_drains();
            }
            self.checkers.durability.find_losses(&self.testbed.cluster);
            self.game.move_players(&mut self.rng, self.testbed.cluster.now_us());
            self.game.queue_random_commands(&mut self.rng, &mut self.checkers);
            // Steps have random lengths, so that faults land in every part of a tick.
            let step_us = self.rng.below(SECOND_US / 3);
            self.step(step_us);
        }
        self.checkers.audit(&self.testbed.cluster, self.run);
        self.faults.stop(&mut self.testbed, self.run);
        self.game.stop_players();
        self.settle();
        if !self.checkers.has_lost_data {
            self.check_last_takeover();
        }
        self.checkers.audit(&self.testbed.cluster, self.run);
        self.run.count_network_faults(self.testbed.cluster.fault_counts());
    }

    fn settle(&mut self) {
        let recovered_us = self.testbed.cluster.now_us() + RECOVERY_US;
        while self.testbed.cluster.now_us() < recovered_us {
            self.tick();
            // A node that claims a log written by a skewed node takes on that skew.
            faults::end_clock_skews(&mut self.testbed.cluster);
        }
        if self.checkers.has_lost_data {
            return self.recover();
        }
        self.await_no_violations(VIOLATION_TIMEOUT_US);
        // Send the final hits only now, because a hit would repair a stale view of its target.
        self.game.send_final_hits(&mut self.checkers);
        self.await_no_violations(COMMAND_US);
    }

    fn recover(&mut self) {
        // The fault phase ended early, so first wait for any fault that was due to last until its planned end.
        self.step(self.faults.faults_end_us.saturating_sub(self.testbed.cluster.now_us()) + RECOVERY_US);
        self.checkers.durability.recover(&mut self.testbed.cluster, self.run);
        self.step(RECOVERY_US);
        self.checkers.durability.check_recovered(&self.testbed.cluster, self.run);
    }

    /// Fails the run for each violation that is pending now and stays pending after every tick for `timeout_us`.
    fn await_no_violations(&mut self, timeout_us: u64) {
        let limit_us = self.testbed.cluster.now_us() + timeout_us;
        let mut pending = self.checkers.pending_violations(&mut self.testbed, &self.game, self.run);
        while !pending.is_empty() && self.testbed.cluster.now_us() < limit_us {
            self.tick();
            let latest = self.checkers.pending_violations(&mut self.testbed, &self.game, self.run);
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
        self.checkers.check_new_records(&mut self.testbed.cluster, self.run);
        self.checkers.check_new_events(&mut self.testbed.cluster, self.run);
        if !self.checkers.has_lost_data {
            self.game.serve(&mut self.rng, &mut self.testbed, &mut self.checkers, self.run);
        }
    }
}
