//! The promises, each held against what is stored, and against what game servers and clients are told.
//!
//! Most must hold after every append. The rest are complaints, which may be made while faults last and must then end.

mod commands;
mod durability;
mod jumps;
mod lives;
mod logs;
mod owners;
mod views;

use std::collections::BTreeMap;

use throng_proto::game::{Death, Life, Outcome};
use throng_world::World;

use self::commands::Commands;
pub use self::commands::Intent;
use self::durability::Durability;
pub use self::jumps::Jumps;
use self::lives::Lives;
use self::logs::Logs;
use super::Run;
use super::game::GameServer;
use super::world::{IMPS, PETS, PROJECTILE, TOUGH_HEALTH};
use crate::dice::Dice;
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
        }
    }
}

/// What is not yet as it should be, by checker and by two numbers that say what it is about.
pub type Complaints = BTreeMap<(Checker, [u64; 2]), String>;

pub struct Checkers {
    logs: Logs,
    lives: Lives,
    commands: Commands,
    pub durability: Durability,
    /// From then on only `durability` applies.
    pub has_lost_facts: bool,
}

impl Checkers {
    pub fn new(world: &World) -> Checkers {
        Checkers {
            logs: Logs::new(world),
            lives: Lives::default(),
            commands: Commands::default(),
            durability: Durability::default(),
            has_lost_facts: false,
        }
    }

    /// Takes in all that has been stored. Call it before telling of anything that was heard since.
    pub fn watch(&mut self, cluster: &mut Cluster, run: &mut Run) {
        for entry in cluster.landed.replace(Vec::new()).unwrap_or_default() {
            let is_repair = self.durability.is_short(entry.log);
            if !self.durability.take(&entry, run)
                || self.has_lost_facts
                || self.durability.has_unmarked_loss()
            {
                continue;
            }
            let news = self.logs.take(&entry, is_repair, run);
            self.lives.take(&news, &self.commands, run);
            self.commands.take(&news, run);
        }
        self.has_lost_facts |= self.durability.has_lost_facts(cluster);
        if cluster.cores().map(|core| core.take_stats().regions_panicked).sum::<u64>() > 0 {
            run.fail(Checker::EveryRegionOwned, "a region panicked".to_owned());
        }
    }

    /// What `throng audit` would say, which unlike the rest depends on purges and on replay.
    pub fn audit(&self, cluster: &Cluster, run: &mut Run) {
        let audit = cluster.audit();
        if !(audit.is_clean() || self.has_lost_facts || self.durability.has_short_logs()) {
            let is_surplus = !(audit.doubled.is_empty() && audit.unknown.is_empty());
            run.fail(if is_surplus { Checker::OneOwner } else { Checker::NoneLost }, format!("{audit:?}"));
        }
    }

    pub fn complaints(&self, testbed: &mut Testbed, game: &GameServer, run: &mut Run) -> Complaints {
        let mut complaints = Complaints::new();
        owners::complain(&mut testbed.cluster, &self.logs, &mut complaints);
        self.durability.complain(&testbed.cluster, &mut complaints);
        self.lives.complain(&mut complaints);
        self.commands.complain(&mut complaints);
        game.players.iter().for_each(|player| views::complain(testbed, player, &mut complaints, run));
        complaints
    }

    pub fn hear_outcome(&mut self, outcome: &Outcome, run: &mut Run) {
        self.commands.hear(outcome, &self.lives, run);
    }

    pub fn hear_death(&mut self, death: &Death, run: &mut Run) {
        self.lives.hear(death, run);
    }

    pub fn begin_session(&mut self, player: u64) {
        self.lives.begin_session(player);
    }

    pub fn show_death(&mut self, player: u64, life: Life, run: &mut Run) {
        self.lives.show(player, life, run);
    }

    /// Returns the command's number.
    pub fn register(&mut self, intent: Intent) -> u64 {
        self.commands.register(intent)
    }

    /// `None` if the NPC that it picks has had all the hits that can be told apart.
    pub fn pick_hit(&self, dice: &mut Dice) -> Option<Intent> {
        self.commands.next_hit(*dice.pick(&self.tough())?)
    }

    /// `None` if the archetype that it picks has been spawned.
    pub fn pick_spawn(&self, dice: &mut Dice) -> Option<Intent> {
        let (archetype, size) = (*dice.pick(&[&IMPS[..], &PETS].concat())?, 1 + dice.below(2) as u32);
        self.commands.spawn_of(archetype).is_none().then_some(Intent::Spawn { archetype, size })
    }

    pub fn probes(&self) -> Vec<Intent> {
        self.tough().into_iter().map(Commands::probe).collect()
    }

    fn tough(&self) -> Vec<u64> {
        self.logs.npcs().filter(|npc| npc.full_health == TOUGH_HEALTH).map(|npc| npc.id).collect()
    }

    /// One that is alive as far as the logs know.
    pub fn pick_mortal(&self, dice: &mut Dice) -> Option<Life> {
        let mortals = (self.logs.npcs())
            .filter(|npc| npc.full_health < TOUGH_HEALTH && npc.health > 0.0 && npc.archetype != PROJECTILE);
        dice.pick(&mortals.map(|npc| Life { npc: npc.id, life: npc.life }).collect::<Vec<_>>()).copied()
    }
}
