//! The checkers, which test each guarantee against what is stored and what game servers and clients receive.
//!
//! Most guarantees must hold after every append. The rest may be violated while faults last: these pending violations
//! must clear once the faults stop.

mod commands;
mod drains;
mod durability;
mod jumps;
mod lives;
mod logs;
mod owners;
mod pushes;
mod views;

use std::collections::BTreeMap;
use std::sync::Arc;

use throng_proto::game::{Death, Life, Outcome};
use throng_world::World;

pub use self::commands::CommandKind;
use self::commands::Commands;
use self::drains::Drains;
use self::durability::Durability;
pub use self::jumps::Jumps;
use self::lives::Lives;
use self::logs::Logs;
use self::pushes::Pushes;
use super::Run;
use super::game::GameServer;
use super::world::{IMPS, PETS, PROJECTILE, TOUGH_HEALTH};
use crate::cluster::ControlEvent;
use crate::rng::Rng;
use crate::{Cluster, Testbed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Checker {
    NoneLost,
    OneOwner,
    OneDeathALife,
    CommandsAppliedOnce,
    ClientsConverge,
    NoCrashShows,
    EveryRegionOwned,
    NoSilentLoss,
    DrainsFinish,
    PushesAreAtomic,
}

impl Checker {
    pub fn name(self) -> &'static str {
        match self {
            Checker::NoneLost => "none_lost",
            Checker::OneOwner => "one_owner",
            Checker::OneDeathALife => "one_death_a_life",
            Checker::CommandsAppliedOnce => "commands_applied_once",
            Checker::ClientsConverge => "clients_converge",
            Checker::NoCrashShows => "no_crash_shows",
            Checker::EveryRegionOwned => "every_region_owned",
            Checker::NoSilentLoss => "no_silent_loss",
            Checker::DrainsFinish => "drains_finish",
            Checker::PushesAreAtomic => "pushes_are_atomic",
        }
    }
}

/// Violations that may still clear, keyed by checker and by two numbers that identify the subject, such as an NPC and
/// its life.
pub type PendingViolations = BTreeMap<(Checker, [u64; 2]), String>;

pub struct Checkers {
    logs: Logs,
    lives: Lives,
    commands: Commands,
    pushes: Pushes,
    pub drains: Drains,
    pub durability: Durability,
    /// Set once acknowledged data is permanently lost. From then on no record is checked but by `durability`.
    pub has_lost_data: bool,
}

impl Checkers {
    pub fn new(world: &Arc<World>) -> Checkers {
        Checkers {
            logs: Logs::new(world),
            lives: Lives::default(),
            commands: Commands::default(),
            pushes: Pushes::new(world),
            drains: Drains::default(),
            durability: Durability::default(),
            has_lost_data: false,
        }
    }

    /// Checks every record appended since the last call. Call this before passing on any outcome or death that was
    /// received in that time.
    pub fn check_new_records(&mut self, cluster: &mut Cluster, run: &mut Run) {
        for entry in cluster.appended.replace(Vec::new()).unwrap_or_default() {
            let is_repair = self.durability.is_short(entry.log);
            if !self.durability.handle_record(&entry, run)
                || self.has_lost_data
                || self.durability.has_unmarked_loss()
            {
                continue;
            }
            let delta = self.logs.handle_record(&entry, is_repair, run);
            self.lives.handle_delta(&delta, &self.commands, run);
            self.commands.handle_delta(&delta, run);
            self.drains.handle_delta(entry.log, &delta);
        }
        self.has_lost_data |= self.durability.has_lost_data(cluster);
        if cluster.cores().map(|core| core.take_stats().regions_panicked).sum::<u64>() > 0 {
            run.fail(Checker::EveryRegionOwned, "a region panicked".to_owned());
        }
    }

    /// Checks the steps that drains and pushes have taken since the last call. Check the new records first.
    pub fn check_new_events(&mut self, cluster: &mut Cluster, run: &mut Run) {
        for event in cluster.events.replace(Vec::new()).unwrap_or_default() {
            match event {
                ControlEvent::Released(_) if self.has_lost_data => {}
                ControlEvent::Released(report) => self.drains.handle_release(&report, run),
                ControlEvent::NodeExited(exit) => Drains::handle_exit(exit, run),
                ControlEvent::PushStarted(push, command) => self.pushes.handle_start(push, command),
                ControlEvent::PushMissed(members) => {
                    pushes::fail(run, format!("a world was activated before {members:?} had received it"))
                }
                ControlEvent::Activated { version, replaced, world } => {
                    self.pushes.handle_activation(version, replaced, world, run)
                }
                ControlEvent::PushEnded(push, reply) => self.pushes.handle_end(push, &reply, run),
            }
        }
        self.drains.observe(cluster, run);
    }

    /// Checks the result of `throng audit`. Unlike the other checks, the audit depends on purges and on replay.
    pub fn audit(&self, cluster: &Cluster, run: &mut Run) {
        let audit = cluster.audit();
        if !(audit.is_clean() || self.has_lost_data || self.durability.has_short_logs()) {
            let is_surplus = !(audit.doubled.is_empty() && audit.unknown.is_empty());
            run.fail(if is_surplus { Checker::OneOwner } else { Checker::NoneLost }, format!("{audit:?}"));
        }
    }

    pub fn pending_violations(
        &self,
        testbed: &mut Testbed,
        game: &GameServer,
        run: &mut Run,
    ) -> PendingViolations {
        let mut pending = PendingViolations::new();
        owners::check(&mut testbed.cluster, &self.logs, &mut pending);
        self.durability.check(&testbed.cluster, &mut pending);
        self.drains.check(&testbed.cluster, &mut pending);
        Pushes::check(&mut testbed.cluster, &mut pending);
        self.lives.check(&mut pending);
        self.commands.check(&mut pending);
        game.players.iter().for_each(|player| views::check(testbed, player, &mut pending, run));
        pending
    }

    pub fn handle_outcome(&mut self, outcome: &Outcome, run: &mut Run) {
        self.commands.handle_outcome(outcome, &self.lives, run);
    }

    pub fn handle_death(&mut self, death: &Death, run: &mut Run) {
        self.lives.handle_death(death, run);
    }

    pub fn begin_session(&mut self, player: u64) {
        self.lives.begin_session(player);
    }

    pub fn handle_client_death(&mut self, player: u64, life: Life, run: &mut Run) {
        self.lives.handle_client_death(player, life, run);
    }

    /// Records a command that is about to be sent, and returns its number.
    pub fn register(&mut self, kind: CommandKind) -> u64 {
        self.commands.register(kind)
    }

    /// A hit on a random tough NPC. `None` if that NPC has already had as many hits as can be told apart.
    pub fn pick_hit(&self, rng: &mut Rng) -> Option<CommandKind> {
        self.commands.next_hit(*rng.pick(&self.tough())?)
    }

    /// A spawn of a random archetype. `None` if that archetype has already been spawned.
    pub fn pick_spawn(&self, rng: &mut Rng) -> Option<CommandKind> {
        let (archetype, size) = (*rng.pick(&[&IMPS[..], &PETS].concat())?, 1 + rng.below(2) as u32);
        self.commands.spawn_of(archetype).is_none().then_some(CommandKind::Spawn { archetype, size })
    }

    pub fn final_hits(&self) -> Vec<CommandKind> {
        self.tough().into_iter().map(Commands::final_hit).collect()
    }

    fn tough(&self) -> Vec<u64> {
        self.logs.npcs().filter(|npc| npc.full_health == TOUGH_HEALTH).map(|npc| npc.id).collect()
    }

    /// A random killable NPC that is alive according to the logs.
    pub fn pick_killable(&self, rng: &mut Rng) -> Option<Life> {
        let killable = (self.logs.npcs())
            .filter(|npc| npc.full_health < TOUGH_HEALTH && npc.health > 0.0 && npc.archetype != PROJECTILE);
        rng.pick(&killable.map(|npc| Life { npc: npc.id, life: npc.life }).collect::<Vec<_>>()).copied()
    }
}
