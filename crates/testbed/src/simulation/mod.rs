//! The fault simulation: a small, busy world is played while its cluster is abused, and must then settle.
//!
//! All of a run follows from its seed. `docs/guarantees.md` lists the faults and the checkers.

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
pub use self::report::{Count, Run, Tally, Violation};
use self::world::Variant;
use crate::dice::Dice;
use crate::{Cluster, ClusterOptions, Testbed};

const SECOND_US: u64 = 1_000_000;
const STORM_US: u64 = 30 * SECOND_US;
/// Regions go dormant after a minute alone, so in a sleepy world some do so just as the faults begin.
const IDLE_US: Range<u64> = 56 * SECOND_US..62 * SECOND_US;
/// For the coordinator's grace to pass, failures to be noticed and regions to be claimed.
const RECOVERY_US: u64 = 8 * SECOND_US;
/// NPCs go on crossing borders and respawning, so each complaint gets this long to go away.
const PATIENCE_US: u64 = 3 * SECOND_US;
/// A command must be applied before it expires.
const COMMAND_US: u64 = 10 * SECOND_US;
const CLIENT_STEP_US: u64 = 25_000;

/// Runs one seed.
pub fn simulate(seed: u64) -> Run {
    let mut run = Run::new(seed);
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| Simulation::start(seed, &mut run).play())) {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        run.fail(Checker::EveryRegionOwned, format!("a service panicked: {}", message.unwrap_or_default()));
    }
    run
}

/// Runs seeds on every core, and passes `done` each run as it ends, until `done` returns false.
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

struct Simulation<'a> {
    dice: Dice,
    testbed: Testbed,
    game: GameServer,
    faults: Faults,
    checkers: Checkers,
    run: &'a mut Run,
}

impl Simulation<'_> {
    fn start(seed: u64, run: &mut Run) -> Simulation<'_> {
        let mut dice = Dice(seed);
        let variant = Variant::draw(&mut dice);
        let (nodes, gateways) = (2 + dice.below(3) as usize, 1 + dice.below(2) as usize);
        run.note(format!("{variant}, {nodes} nodes, {gateways} gateways"));
        let options = ClusterOptions { nodes, gateways, seed, ..ClusterOptions::default() };
        let mut cluster = Cluster::start(variant.world(1), options).expect("a healthy cluster starts");
        cluster.landed = Some(cluster.logs.read_all());
        if variant.is_sleepy {
            cluster.run_until(IDLE_US.start + dice.below(IDLE_US.end - IDLE_US.start));
        }
        let faults = Faults::new(&mut dice, variant, nodes, cluster.now_us() + STORM_US);
        let game = GameServer::new(&mut dice);
        let (checkers, mut testbed) = (Checkers::new(&cluster.world), Testbed::new(cluster, seed));
        testbed.step_us = CLIENT_STEP_US;
        Simulation { dice, testbed, game, faults, checkers, run }
    }

    fn play(mut self) {
        self.step(0);
        while self.testbed.cluster.now_us() < self.faults.calm_us && !self.checkers.has_lost_facts {
            self.faults.strike(&mut self.dice, &mut self.testbed, &mut self.game, self.run);
            self.checkers.durability.find_losses(&self.testbed.cluster);
            self.game.roam(&mut self.dice, self.testbed.cluster.now_us());
            self.game.give_commands(&mut self.dice, &mut self.checkers);
            // Of any length, so that faults fall in every part of a tick.
            let step_us = self.dice.below(SECOND_US / 3);
            self.step(step_us);
        }
        self.checkers.audit(&self.testbed.cluster, self.run);
        self.faults.stop(&mut self.testbed, self.run);
        self.game.rest();
        self.settle();
        if !self.checkers.has_lost_facts {
            self.watch_last_takeover();
        }
        self.checkers.audit(&self.testbed.cluster, self.run);
        self.run.count_mishaps(self.testbed.cluster.mishaps());
    }

    fn settle(&mut self) {
        let recovered_us = self.testbed.cluster.now_us() + RECOVERY_US;
        while self.testbed.cluster.now_us() < recovered_us {
            self.tick();
        }
        if self.checkers.has_lost_facts {
            return self.recover();
        }
        self.await_calm(PATIENCE_US);
        // Only now, since a hit would repair a stale view of its target.
        self.game.probe(&mut self.checkers);
        self.await_calm(COMMAND_US);
    }

    fn recover(&mut self) {
        // A fault that was cut short may have had this long left to run.
        self.step(self.faults.calm_us.saturating_sub(self.testbed.cluster.now_us()) + RECOVERY_US);
        self.checkers.durability.recover(&mut self.testbed.cluster, self.run);
        self.step(RECOVERY_US);
        self.checkers.durability.check_recovered(&self.testbed.cluster, self.run);
    }

    /// Fails for each complaint that is made now, and after every tick for so long.
    fn await_calm(&mut self, patience_us: u64) {
        let limit_us = self.testbed.cluster.now_us() + patience_us;
        let mut complaints = self.checkers.complaints(&mut self.testbed, &self.game, self.run);
        while !complaints.is_empty() && self.testbed.cluster.now_us() < limit_us {
            self.tick();
            let latest = self.checkers.complaints(&mut self.testbed, &self.game, self.run);
            complaints.retain(|key, _| latest.contains_key(key));
        }
        complaints.into_iter().for_each(|((checker, _), what)| self.run.fail(checker, what));
    }

    /// Runs until late in the next tick, when clients have had their packets.
    fn tick(&mut self) {
        let (cluster, rate) = (&self.testbed.cluster, self.testbed.cluster.world.rules.rate);
        self.step(rate.start_us(cluster.now().after(1)) + rate.period_us() * 7 / 8 - cluster.now_us());
    }

    fn step(&mut self, for_us: u64) {
        self.testbed.run_for(for_us);
        self.run.now_us = self.testbed.cluster.now_us();
        self.checkers.watch(&mut self.testbed.cluster, self.run);
        if !self.checkers.has_lost_facts {
            self.game.serve(&mut self.dice, &mut self.testbed, &mut self.checkers, self.run);
        }
    }
}
