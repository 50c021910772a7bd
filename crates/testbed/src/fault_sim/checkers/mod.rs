//! The checkers, which test each guarantee against what is stored and what game servers and clients receive.
//!
//! Most guarantees must hold after every append. The rest may be violated while faults last: these pending violations
//! must clear once the faults stop.

mod commands;
mod directed;
mod doors;
mod drains;
mod durability;
mod instances;
mod jumps;
mod lives;
mod logs;
mod noises;
mod obstacles;
mod orders;
mod orphans;
mod owners;
mod pushes;
mod spawners;
mod views;

use std::collections::BTreeMap;
use std::sync::Arc;

use throng_proto::coordinator::RegionState;
use throng_proto::game::{Death, Event, Life, Outcome, outcome::Result};
use throng_proto::log::Npc;
use throng_world::World;

use self::commands::Commands;
pub use self::commands::{CommandKind, revived_share};
use self::directed::Directed;
use self::doors::{DoorWrite, Doors};
use self::drains::Drains;
use self::durability::Durability;
use self::instances::{Instances, running_instances};
pub use self::jumps::Jumps;
use self::lives::Lives;
use self::logs::Logs;
use self::noises::Noises;
use self::obstacles::Obstacles;
use self::orders::Orders;
use self::orphans::Orphans;
use self::pushes::Pushes;
use self::spawners::Spawners;
use super::content::Content;
use super::game::GameServer;
use super::operator::Operator;
use super::world::{IMPS, MAIN_REGIONS, OPTIONAL_IMP, PETS, PROJECTILE, REVIVED, TOUGH_HEALTH};
use super::{Counter, Run};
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
    SpawnersFollowPushes,
    SpawnersKeepCaps,
    WavesSentOnce,
    DoorsConverge,
    ObstaclesLast,
    ObstacleHitsCountOnce,
    ObstacleCopiesConverge,
    InstancesEndOnce,
    OrdersEndOnce,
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
            Checker::SpawnersFollowPushes => "spawners_follow_pushes",
            Checker::SpawnersKeepCaps => "spawners_keep_caps",
            Checker::WavesSentOnce => "waves_sent_once",
            Checker::DoorsConverge => "doors_converge",
            Checker::ObstaclesLast => "obstacles_last",
            Checker::ObstacleHitsCountOnce => "obstacle_hits_count_once",
            Checker::ObstacleCopiesConverge => "obstacle_copies_converge",
            Checker::InstancesEndOnce => "instances_end_once",
            Checker::OrdersEndOnce => "orders_end_once",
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
    /// The ids of the first world's tough NPCs, which no push removes.
    tough: Vec<u64>,
    pushes: Pushes,
    spawners: Spawners,
    directed: Directed,
    orphans: Orphans,
    doors: Doors,
    pub obstacles: Obstacles,
    instances: Instances,
    orders: Orders,
    noises: Noises,
    pub drains: Drains,
    pub durability: Durability,
    /// Set once acknowledged data is permanently lost. From then on no record is checked but by `durability`.
    pub has_lost_data: bool,
}

impl Checkers {
    pub fn new(world: &Arc<World>, content: &Content, run: &mut Run) -> Checkers {
        let (rules, mut spawners) = (&world.rules, Spawners::default());
        spawners.handle_activation(1, content, world, run);
        let tough = rules
            .spawners
            .iter()
            .filter(|it| rules.archetypes[usize::from(it.archetype)].health == TOUGH_HEALTH);
        Checkers {
            logs: Logs::new(world),
            lives: Lives::default(),
            commands: Commands::default(),
            tough: tough.flat_map(|spawner| spawner.npc_ids()).map(|id| id.0).collect(),
            pushes: Pushes::new(world),
            spawners,
            directed: Directed::default(),
            orphans: Orphans::default(),
            doors: Doors::default(),
            obstacles: Obstacles::default(),
            instances: Instances::default(),
            orders: Orders::default(),
            noises: Noises::default(),
            drains: Drains::default(),
            durability: Durability::default(),
            has_lost_data: false,
        }
    }

    /// Checks all that the cluster has done since the last call, and tells the operator of each new version. Call this
    /// before passing on any outcome or death that was received in that time.
    pub fn check_step(&mut self, cluster: &mut Cluster, operator: &mut Operator, run: &mut Run) {
        let events = cluster.events.replace(Vec::new()).unwrap_or_default();
        // A record may follow from an activation, and a release from a record.
        let (of_drains, of_pushes): (Vec<_>, Vec<_>) = events
            .into_iter()
            .partition(|it| matches!(it, ControlEvent::Released(_) | ControlEvent::NodeExited(_)));
        of_pushes.into_iter().for_each(|event| self.check_event(event, cluster, operator, run));
        self.check_new_records(cluster, run);
        of_drains.into_iter().for_each(|event| self.check_event(event, cluster, operator, run));
        self.drains.observe(cluster, run);
        if !self.has_lost_data {
            self.spawners.check_due_groups(run);
            self.orphans.check_suspects(&self.logs, &self.commands, &self.instances, run);
            self.instances.observe(cluster, run);
        }
    }

    fn check_new_records(&mut self, cluster: &mut Cluster, run: &mut Run) {
        for entry in cluster.appended.replace(Vec::new()).unwrap_or_default() {
            let is_repair = self.durability.is_short(entry.log);
            if !self.durability.handle_record(&entry, run)
                || self.has_lost_data
                || self.durability.has_unmarked_loss()
            {
                continue;
            }
            let delta = self.logs.handle_record(&entry, is_repair, run);
            self.spawners.handle_delta(entry.log, &delta, run);
            self.directed.handle_delta(&delta, (&self.logs, &self.spawners), run);
            self.lives.handle_delta(&delta, &self.commands, &self.spawners, run);
            self.commands.handle_delta(&delta, &self.tough, run);
            self.doors.handle_delta(entry.log, &delta);
            self.obstacles.handle_delta(entry.log, &delta, run);
            self.instances.handle_delta(entry.log, &delta, run);
            self.orders.handle_delta(&delta, run);
            self.noises.handle_delta(entry.log, &delta, run);
            self.drains.handle_delta(entry.log, &delta);
        }
        self.has_lost_data |= self.durability.has_lost_data(cluster);
        if cluster.cores().map(|core| core.take_stats().regions_panicked).sum::<u64>() > 0 {
            run.fail(Checker::EveryRegionOwned, "a region panicked".to_owned());
        }
    }

    /// Checks one step of a drain or a push.
    fn check_event(
        &mut self,
        event: ControlEvent,
        cluster: &Cluster,
        operator: &mut Operator,
        run: &mut Run,
    ) {
        match event {
            ControlEvent::Released(_) if self.has_lost_data => {}
            ControlEvent::Released(report) => self.drains.handle_release(&report, run),
            ControlEvent::NodeExited(exit) => Drains::handle_exit(exit, run),
            ControlEvent::PushStarted(push, command) => {
                let has_dormant =
                    cluster.status().regions.iter().any(|it| it.state() == RegionState::Dormant);
                run.count(Counter::PushesWithDormantRegions, usize::from(has_dormant));
                self.pushes.handle_start(push, command);
                self.orphans.handle_start(&self.logs, &self.commands, &self.instances);
            }
            ControlEvent::PushMissed(members) => {
                pushes::fail(run, format!("a world was activated before {members:?} had received it"))
            }
            ControlEvent::Activated { version, replaced, world } => {
                let old = *operator.active();
                operator.handle_activation(version, &world, run);
                let (new, has_handoff) =
                    (operator.active(), self.logs.groups().any(|(_, region)| region.is_none()));
                run.count(Counter::PushesDuringHandoffs, usize::from(has_handoff));
                new.count_changes_from(&old, run);
                self.spawners.handle_activation(version, new, &world, run);
                self.orphans.handle_activation(&old, new);
                self.pushes.handle_activation(version, replaced, world, run);
            }
            ControlEvent::PushEnded(push, reply) => self.pushes.handle_end(push, &reply, run),
        }
    }

    /// The coordinator has restarted on an earlier state, which names `version` as active.
    pub fn handle_lost_state(&mut self, version: u64) {
        self.drains.forget_drains();
        self.spawners.set_active(version);
    }

    /// Checks the result of `throng audit`. Unlike the other checks, the audit depends on purges and on replay. The audit
    /// rightly fails while the store lacks records or a push.
    pub fn audit(&self, cluster: &Cluster, operator: &Operator, run: &mut Run) {
        if self.has_lost_data || self.durability.has_short_logs() || operator.has_lost_pushes() {
            return;
        }
        let audit = cluster.audit();
        run.count(Counter::AuditsDuringChanges, usize::from(audit.arriving + audit.leaving > 0));
        let issued = self.logs.groups().filter(|(group, _)| group.spawner.is_empty() || group.listed_id != 0);
        let expected =
            self.spawners.npc_count() + issued.map(|(group, _)| group.members.len()).sum::<usize>();
        if !audit.is_clean() {
            let is_surplus = !(audit.doubled.is_empty() && audit.unknown.is_empty());
            run.fail(if is_surplus { Checker::OneOwner } else { Checker::NoneLost }, format!("{audit:?}"));
        } else if audit.npcs != expected as u64 {
            run.fail(
                Checker::SpawnersFollowPushes,
                format!("there should be {expected} NPCs, but {audit:?}"),
            );
        }
    }

    pub fn pending_violations(
        &self,
        testbed: &mut Testbed,
        game: &GameServer,
        active: &Content,
        run: &mut Run,
    ) -> PendingViolations {
        let mut pending = PendingViolations::new();
        owners::check(&mut testbed.cluster, &self.logs, active, &mut pending);
        self.durability.check(&testbed.cluster, &mut pending);
        self.drains.check(&testbed.cluster, &mut pending);
        Pushes::check(&mut testbed.cluster, &mut pending);
        self.lives.check(&mut pending);
        self.commands.check(&mut pending);
        self.doors.check(&testbed.cluster, &game.observers, &mut pending);
        self.obstacles.check(&testbed.cluster, &game.obstacles, &mut pending);
        self.instances.check(testbed.cluster.coordinator_state(), &game.observers, &mut pending);
        game.players.iter().for_each(|player| views::check(testbed, player, &mut pending, run));
        pending
    }

    /// The pending violations that wait for a fight, an order or a command's receipt to end, and so take longer to clear.
    pub fn slow_pending_violations(&self, cluster: &Cluster) -> PendingViolations {
        let mut pending = PendingViolations::new();
        self.spawners.check(&self.logs, &running_instances(cluster.coordinator_state()), &mut pending);
        Directed::check(&self.logs, &self.spawners, &mut pending);
        self.orders.check(&mut pending);
        pending
    }

    pub fn handle_outcome(&mut self, outcome: &Outcome, run: &mut Run) {
        let (command, result) = (outcome.command, outcome.result());
        match self.commands.kind(command) {
            _ if result == Result::Expired => run.count(Counter::CommandsExpired, 1),
            CommandKind::Wave(_) => self.directed.handle_outcome(outcome, run),
            CommandKind::Night(_) => {}
            CommandKind::Order(_) => self.orders.handle_outcome(command, result, run),
            CommandKind::Door { door, open, issued_tick } => {
                self.doors.handle_outcome(door, DoorWrite { issued_tick, command, open }, result, run)
            }
            CommandKind::Obstacles { .. } => self.obstacles.handle_outcome(command, result, run),
            CommandKind::CreateInstance => self.instances.handle_creation_outcome(outcome, &self.logs, run),
            CommandKind::DestroyInstance(space) => {
                self.instances.handle_destruction_outcome(space, outcome, run)
            }
            CommandKind::Hit { .. }
            | CommandKind::Kill(_)
            | CommandKind::Despawn(_)
            | CommandKind::Mark(_)
            | CommandKind::Revive(_)
            | CommandKind::Noise
            | CommandKind::Spawn { .. } => self.commands.handle_outcome(outcome, &self.lives, run),
        }
    }

    pub fn handle_event(&mut self, event: &Event, run: &mut Run) {
        self.orders.handle_event(event, run);
        self.obstacles.handle_event(event, run);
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
        let command = self.commands.register(kind);
        match kind {
            CommandKind::Wave(groups) => self.directed.register_wave(command, groups),
            CommandKind::CreateInstance => self.instances.register_creation(command),
            CommandKind::DestroyInstance(space) => self.instances.register_destruction(space),
            _ => {}
        }
        command
    }

    /// A hit on a random tough NPC. `None` if that NPC has already had as many hits as can be told apart.
    pub fn pick_hit(&self, rng: &mut Rng) -> Option<CommandKind> {
        self.commands.next_hit(*rng.pick(&self.tough)?)
    }

    /// A modifier for a random tough NPC. `None` if that NPC has no room for more stacks.
    pub fn pick_mark(&self, rng: &mut Rng) -> Option<CommandKind> {
        self.commands.next_mark(*rng.pick(&self.tough)?)
    }

    /// A revival of a random NPC that is dead according to the logs.
    pub fn pick_revive(&self, rng: &mut Rng) -> Option<CommandKind> {
        let dead =
            self.logs.npcs().filter(|npc| npc.archetype == REVIVED && npc.health <= 0.0 && npc.life > 0);
        let dead: Vec<Life> = dead.map(|npc| Life { npc: npc.id, life: npc.life }).collect();
        rng.pick(&dead).copied().map(CommandKind::Revive)
    }

    /// A spawn of a random archetype. `None` if that archetype has already been spawned.
    pub fn pick_spawn(&self, rng: &mut Rng) -> Option<CommandKind> {
        let (archetype, size) = (*rng.pick(&[&IMPS[..], &PETS].concat())?, 1 + rng.below(2) as u32);
        self.commands.spawn_of(archetype).is_none().then_some(CommandKind::Spawn { archetype, size })
    }

    pub fn final_hits(&self) -> Vec<CommandKind> {
        self.tough.iter().copied().map(Commands::final_hit).collect()
    }

    /// A random killable NPC that is alive according to the logs.
    pub fn pick_killable(&self, rng: &mut Rng) -> Option<Life> {
        self.pick_living(rng, |npc| npc.full_health < TOUGH_HEALTH)
    }

    /// An order to a random living NPC. A parked NPC's order could not end, so the NPCs that may be parked get none.
    pub fn pick_order(&self, rng: &mut Rng) -> Option<CommandKind> {
        self.pick_living(rng, |npc| npc.archetype != OPTIONAL_IMP).map(CommandKind::Order)
    }

    pub fn is_on_main_map(&self, npc: u64) -> bool {
        let mut elsewhere = self.logs.groups().filter(|&(_, region)| region >= Some(MAIN_REGIONS));
        !elsewhere.any(|(group, _)| group.members.iter().any(|member| member.id == npc))
    }

    fn pick_living(&self, rng: &mut Rng, is_wanted: impl Fn(&Npc) -> bool) -> Option<Life> {
        let living =
            self.logs.npcs().filter(|npc| npc.health > 0.0 && npc.archetype != PROJECTILE && is_wanted(npc));
        rng.pick(&living.map(|npc| Life { npc: npc.id, life: npc.life }).collect::<Vec<_>>()).copied()
    }

    /// Creates an instance, or destroys one if there are enough.
    pub fn pick_instance_command(&self, rng: &mut Rng) -> CommandKind {
        let kept: Vec<u32> = self.instances.kept().collect();
        match rng.pick(&kept) {
            Some(&space) if kept.len() > 1 || rng.chance(0.6) => CommandKind::DestroyInstance(space),
            _ => CommandKind::CreateInstance,
        }
    }
}
