//! Checks that a command creates one instance, that only a command destroys an instance that the game server was told of,
//! and that an instance leaves nothing but its tombstone.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use throng_proto::coordinator::StoredState;
use throng_proto::game::{Outcome, outcome::Result};
use throng_proto::log::{Record, record::Kind};
use throng_spatial::SpaceId;

use super::logs::{Logs, RecordDelta};
use super::{Checker, PendingViolations};
use crate::Cluster;
use crate::fault_sim::game::Observer;
use crate::fault_sim::{Counter, Run};

#[derive(Default)]
pub struct Instances {
    /// Each command to create an instance that has not been refused, with the space that its outcome named.
    creations: BTreeMap<u64, Option<u32>>,
    /// Each instance that a command was sent to destroy, and whether that command has been answered.
    destructions: BTreeMap<u32, bool>,
    /// The instances in the coordinator's stored state, and those that have left that state.
    listed: BTreeSet<u32>,
    dropped: BTreeSet<u32>,
}

impl Instances {
    pub fn register_creation(&mut self, command: u64) {
        self.creations.insert(command, None);
    }

    pub fn register_destruction(&mut self, space: u32) {
        self.destructions.insert(space, false);
    }

    /// The instances that the game server was told of, and has not tried to destroy.
    pub fn kept(&self) -> impl Iterator<Item = u32> {
        self.creations.values().flatten().copied().filter(|space| !self.destructions.contains_key(space))
    }

    pub fn handle_creation_outcome(&mut self, outcome: &Outcome, logs: &Logs, run: &mut Run) {
        let (command, space) = (outcome.command, outcome.space);
        let is_taken = self.creations.values().any(|&other| other == Some(space));
        match (outcome.result(), self.creations.get(&command)) {
            (Result::Refused, None | Some(None)) => _ = self.creations.remove(&command),
            (Result::Applied, Some(&Some(first))) if first == space => {}
            (Result::Applied, Some(None)) if !is_taken && logs.has_log(space) => {
                self.creations.insert(command, Some(space));
                run.count(Counter::InstancesCreated, 1);
            }
            (result, earlier) => fail(
                run,
                format!("creation {command} is answered {result:?} with space {space}, after {earlier:?}"),
            ),
        }
    }

    pub fn handle_destruction_outcome(&mut self, space: u32, outcome: &Outcome, run: &mut Run) {
        self.destructions.insert(space, true);
        if outcome.result() != Result::Applied {
            fail(run, format!("the only command to destroy instance {space} is answered {outcome:?}"));
        }
    }

    pub fn handle_delta(&self, region: u32, delta: &RecordDelta, run: &mut Run) {
        if SpaceId(region).is_instance() && !delta.is_checkpoint {
            run.count(Counter::DeathsInInstances, delta.deaths.len());
        }
        if delta.is_tombstone && self.kept().any(|space| space == region) {
            fail(run, format!("instance {region} has ended, though no command destroyed it"));
        }
    }

    /// Checks the instances that have entered or left the coordinator's stored state.
    pub fn observe(&mut self, cluster: &Cluster, run: &mut Run) {
        let regions = cluster.coordinator_state().regions.iter().map(|stored| stored.region);
        let listed: BTreeSet<u32> = regions.filter(|&region| SpaceId(region).is_instance()).collect();
        for &space in self.listed.difference(&listed) {
            let log = cluster.logs.read(space).into_iter();
            let kinds: Vec<Kind> =
                log.map(|it| Record::decode(it.record).expect("a node wrote it").kind()).collect();
            if kinds != [Kind::Tombstone] {
                fail(run, format!("instance {space} is forgotten, and its log holds {kinds:?}"));
            }
            self.dropped.insert(space);
            run.count(Counter::InstancesTombstoned, 1);
        }
        if let Some(space) = listed.intersection(&self.dropped).next() {
            fail(run, format!("instance {space} has come back"));
        } else if listed.len() + self.dropped.len() > self.creations.len() {
            fail(
                run,
                format!("{} commands have created {listed:?} and {:?}", self.creations.len(), self.dropped),
            );
        }
        self.listed = listed;
    }

    /// Once faults have stopped, each destroyed instance must end, and every gateway must list the other instances.
    pub fn check(&self, state: &StoredState, observers: &[Observer], pending: &mut PendingViolations) {
        let running = running_instances(state);
        for &space in &self.listed {
            if !running.contains(&space) || self.destructions.get(&space) == Some(&true) {
                let what = format!("instance {space} is destroyed, and never ends");
                pending.insert((Checker::InstancesEndOnce, [space.into(), 0]), what);
            }
        }
        for (gateway, observer) in (1..).zip(observers).filter(|(_, it)| it.instances != running) {
            let what = format!("gateway-{gateway} lists {:?}, and not {running:?}", observer.instances);
            pending.insert((Checker::InstancesEndOnce, [0, gateway]), what);
        }
    }
}

/// The instances that have not been destroyed.
pub fn running_instances(state: &StoredState) -> BTreeSet<u32> {
    let regions = state.regions.iter().filter(|stored| !stored.ending).map(|stored| stored.region);
    regions.filter(|&region| SpaceId(region).is_instance()).collect()
}

fn fail(run: &mut Run, what: String) {
    run.fail(Checker::InstancesEndOnce, what);
}
