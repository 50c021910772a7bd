//! Checks that a push takes effect everywhere or nowhere, and that its reply says which.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use throng_coordinator::{PushId, Pushed};
use throng_world::World;
use tonic::{Code, Status};

use super::{Checker, PendingViolations};
use crate::Cluster;
use crate::cluster::PushCommand;
use crate::fault_sim::{Counter, Run};

pub struct Pushes {
    /// Each version that has been active, with its world and the version that a rollback from it restores.
    versions: BTreeMap<u64, (Arc<World>, u64)>,
    /// The latest push to start, unless that push has since failed or become active.
    under_way: Option<(PushId, PushCommand)>,
    /// The pushes that have become active.
    activated: BTreeSet<PushId>,
}

impl Pushes {
    pub fn new(first: &Arc<World>) -> Pushes {
        let versions = BTreeMap::from([(1, (Arc::clone(first), 0))]);
        Pushes { versions, under_way: None, activated: BTreeSet::new() }
    }

    pub fn handle_start(&mut self, push: PushId, command: PushCommand) {
        // A restarted coordinator uses the same ids again.
        self.activated.remove(&push);
        self.under_way = Some((push, command));
    }

    pub fn handle_activation(&mut self, version: u64, replaced: u64, world: Arc<World>, run: &mut Run) {
        run.add_trace(format!("version {version} is active, with {}", world.name));
        let Some((push, command)) = self.under_way.take() else {
            return fail(run, format!("version {version} became active after its push had failed"));
        };
        self.activated.insert(push);
        let Some((old, previous)) = self.versions.get(&replaced) else { return };
        let (counter, expected) = match command {
            PushCommand::Push(pushed) => (Counter::PushesActivated, Some((pushed, replaced))),
            PushCommand::PushBroken => (Counter::PushesActivated, None),
            PushCommand::Rollback => (Counter::RollbacksActivated, self.versions.get(previous).cloned()),
        };
        run.count(counter, 1);
        if world.view_m != old.view_m {
            fail(run, format!("version {version} changes `view`, which cannot be done live"));
        }
        match expected.filter(|(expected, _)| {
            expected.name == world.name && expected.rules.fingerprint == world.rules.fingerprint
        }) {
            Some(entry) if self.versions.keys().all(|&used| used < version) => {
                _ = self.versions.insert(version, entry)
            }
            Some(_) => fail(run, format!("version {version} is not above every earlier version")),
            None => fail(run, format!("version {version} is not the world that the operator asked for")),
        }
    }

    pub fn handle_end(&mut self, push: Option<PushId>, reply: &Result<Pushed, Status>, run: &mut Run) {
        self.under_way.take_if(|(latest, _)| Some(*latest) == push);
        let is_active = push.is_some_and(|push| self.activated.contains(&push));
        if is_active != reply.as_ref().is_ok_and(|pushed| pushed.changed) {
            let what = if is_active { "became active" } else { "never became active" };
            fail(run, format!("a push that {what} was answered with {reply:?}"));
        }
        if let Err(error) = reply {
            run.add_trace(format!("a push fails: {}", error.message()));
            let counter = match error.code() {
                Code::Aborted => Counter::PushesOverlapping,
                Code::DeadlineExceeded => Counter::PushesTimedOut,
                Code::Unavailable => Counter::PushesNotStored,
                _ if error.message().contains("would orphan") => Counter::PushesRefusedForOrphans,
                _ => Counter::PushesRefused,
            };
            run.count(counter, 1);
        }
    }

    /// Once faults have stopped, every push must be answered and every service must have the active world.
    pub fn check(cluster: &mut Cluster, pending: &mut PendingViolations) {
        let active = cluster.coordinator_state().world_version;
        let mut add_violation =
            |subject, what| drop(pending.insert((Checker::PushesAreAtomic, subject), what));
        if cluster.is_pushing() {
            add_violation([0, 0], "a push is never answered".to_owned());
        }
        for (id, node) in cluster.node_processes() {
            let running = node.core.world_versions().active;
            if running != active {
                add_violation([1, id], format!("{} runs version {running}, and not {active}", node.name));
            }
        }
        for index in 0..cluster.gateway_count() {
            if cluster.with_gateway(index, |core, _| core.active_version()) != active {
                add_violation(
                    [2, index as u64],
                    format!("gateway-{} does not serve version {active}", index + 1),
                );
            }
        }
    }
}

pub fn fail(run: &mut Run, what: String) {
    run.fail(Checker::PushesAreAtomic, what);
}
