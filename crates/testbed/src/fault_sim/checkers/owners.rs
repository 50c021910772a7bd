//! Checks that, once faults have stopped, nodes hold in memory exactly what the logs say they own.

use std::collections::BTreeMap;

use throng_proto::coordinator::{RegionReport, RegionState};

use super::logs::Logs;
use super::orphans::is_parked;
use super::{Checker, PendingViolations};
use crate::Cluster;
use crate::fault_sim::content::Content;

pub fn check(cluster: &mut Cluster, logs: &Logs, active: &Content, pending: &mut PendingViolations) {
    let reports = cluster.region_reports();
    let mut add_violation = |checker, subject, what| drop(pending.insert((checker, subject), what));
    if cluster.coordinator.regions_unowned() > 0 {
        add_violation(Checker::EveryRegionOwned, [u64::MAX, 0], "a region has no owner".to_owned());
    }
    for (region, epoch) in logs.epochs() {
        let holders = reports.iter().filter(|report| report.region == region && report.state().is_owned());
        let (owners, stale): (Vec<&RegionReport>, Vec<&RegionReport>) =
            holders.partition(|report| report.epoch == epoch);
        let stored = cluster.coordinator_state().regions.iter().find(|stored| stored.region == region);
        let stored_epoch = stored.map(|stored| stored.epoch);
        if owners.is_empty() || stored_epoch != Some(epoch) {
            let what =
                format!("region {region} was claimed at epoch {epoch}, and is assigned at {stored_epoch:?}");
            add_violation(Checker::EveryRegionOwned, [region.into(), 0], what);
        }
        for report in stale {
            let what = format!("region {region} is still held at epoch {}", report.epoch);
            add_violation(Checker::OneOwner, [region.into(), report.epoch], what);
        }
    }

    let mut in_memory = BTreeMap::<u64, Vec<u32>>::new();
    cluster.groups().for_each(|(region, group, _)| in_memory.entry(group.id.0).or_default().push(region.0));
    for (stored, place) in logs.groups() {
        let group = stored.id;
        let is_dormant =
            |region| reports.iter().any(|it| (it.region, it.state()) == (region, RegionState::Dormant));
        let holders = in_memory.remove(&group).unwrap_or_default();
        match place {
            None => add_violation(
                Checker::NoneLost,
                [group, 0],
                format!("the handoff of group {group} never ends"),
            ),
            Some(region) if holders.is_empty() && !is_dormant(region) && !is_parked(stored, active) => {
                add_violation(
                    Checker::NoneLost,
                    [group, 0],
                    format!("region {region} does not run its group {group}"),
                )
            }
            Some(region) if holders.iter().any(|&holder| holder != region) || holders.len() > 1 => {
                add_violation(
                    Checker::OneOwner,
                    [group, 0],
                    format!("group {group} of {region} runs in {holders:?}"),
                )
            }
            Some(_) => {}
        }
    }
    for (group, holders) in in_memory {
        add_violation(
            Checker::OneOwner,
            [group, 0],
            format!("group {group} runs in {holders:?}, and is in no log"),
        );
    }
}
