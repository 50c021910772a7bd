//! Checks that a door command is answered only once it is stored, and that every region and gateway ends with each door's
//! last write.

use std::collections::BTreeMap;

use throng_proto::game::outcome::Result;

use super::logs::RecordDelta;
use super::{Checker, PendingViolations};
use crate::Cluster;
use crate::fault_sim::game::Observer;
use crate::fault_sim::world::{DOORS, MAIN_REGIONS};
use crate::fault_sim::{Counter, Run};

/// One write to a door. The greatest write wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DoorWrite {
    pub issued_tick: u64,
    pub command: u64,
    pub open: bool,
}

/// For each door, the latest write that each region has stored.
#[derive(Default)]
pub struct Doors([BTreeMap<u32, DoorWrite>; DOORS.len()]);

impl Doors {
    pub fn handle_delta(&mut self, region: u32, delta: &RecordDelta) {
        if delta.is_checkpoint {
            self.0.iter_mut().for_each(|writes| _ = writes.remove(&region));
        }
        for stored in &delta.doors {
            let state = stored.door.as_ref().expect("a node wrote it");
            let door =
                DOORS.iter().position(|&name| name == state.name).expect("commands name no other door");
            let write =
                DoorWrite { issued_tick: stored.issued_tick, command: stored.command, open: state.open };
            let latest = self.0[door].entry(region).or_insert(write);
            *latest = write.max(*latest);
        }
    }

    fn last_write(&self, door: usize) -> Option<DoorWrite> {
        self.0[door].values().copied().max()
    }

    pub fn handle_outcome(&self, door: usize, write: DoorWrite, result: Result, run: &mut Run) {
        run.count(Counter::DoorCommandsApplied, 1);
        let last = self.last_write(door);
        if result != Result::Applied || last < Some(write) {
            let what = format!("{write:?} to `{}` is answered {result:?}, with {last:?} stored", DOORS[door]);
            run.fail(Checker::DoorsConverge, what);
        }
    }

    pub fn check(&self, cluster: &Cluster, observers: &[Observer], pending: &mut PendingViolations) {
        for (door, name) in DOORS.into_iter().enumerate() {
            let Some(last) = self.last_write(door) else { continue };
            let mut add_violation = |subject: u64, who: String| {
                let what = format!("{who} lacks the last write to `{name}`, {last:?}");
                pending.insert((Checker::DoorsConverge, [door as u64, subject]), what);
            };
            let simulations = || cluster.node_processes().flat_map(|(_, node)| node.core.simulations());
            for region in 0..MAIN_REGIONS {
                let mut terrains =
                    simulations().filter(|(id, _)| id.0 == region).map(|(_, sim)| sim.terrain());
                if self.0[door].get(&region) != Some(&last) {
                    add_violation(region.into(), format!("the log of region {region}"));
                } else if terrains
                    .any(|it| it.find_door(name).map(|door| it.is_open(door)) != Some(last.open))
                {
                    add_violation(region.into(), format!("region {region}"));
                }
            }
            for (gateway, observer) in (1..).zip(observers) {
                if observer.open_doors.contains(name) != last.open {
                    add_violation(u64::from(MAIN_REGIONS) + gateway, format!("gateway-{gateway}"));
                }
            }
        }
    }
}
