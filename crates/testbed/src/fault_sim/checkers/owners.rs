//! Checks that, once faults have stopped, nodes hold in memory exactly what the logs say they own.

use std::collections::BTreeMap;

use throng_proto::coordinator::{RegionReport, RegionState};

use super::logs::Logs;
use super::{Checker, PendingViolations};
use crate::Cluster;

pub fn check(cluster: &mut Cluster, logs: &Logs, pending: &mut PendingViolations) {
    let (reports, status) = (cluster.region_reports(), cluster.status());
    let mut add_violation = |checker, subject, what| drop(pending.insert((checker, subject), what));
    for ((region, epoch), listed) in logs.epochs().zip(&status.regions) {
        let holders = reports.iter().filter(|report| report.region == region && report.state().is_owned());
        let (owners, stale): (Vec<&RegionReport>, Vec<&RegionReport>) =
            holders.partition(|report| report.epoch == epoch);
        if owners.is_empty() || listed.node.is_empty() || listed.epoch != epoch {
            let what = format!("region {region} is {} at epoch {}", listed.state().label(), listed.epoch);
            add_violation(Checker::EveryRegionOwned, [region.into(), 0], what);
        }
        for report in stale {
            let what = format!("region {region} is still held at epoch {}", report.epoch);
            add_violation(Checker::OneOwner, [region.into(), report.epoch], what);
        }
    }

    let mut in_memory = BTreeMap::<u64, Vec<u32>>::new();
    cluster.groups().for_each(|(region, group, _)| in_memory.entry(group.id.0).or_default().push(region.0));
    for (group, place) in logs.group_locations() {
        let is_dormant =
            |region| reports.iter().any(|it| (it.region, it.state()) == (region, RegionState::Dormant));
        let holders = in_memory.remove(&group).unwrap_or_default();
        match place {
            None => add_violation(
                Checker::NoneLost,
                [group, 0],
                format!("the handoff of group {group} never ends"),
            ),
            Some(region) if holders.is_empty() && !is_dormant(region) => add_violation(
                Checker::NoneLost,
                [group, 0],
                format!("region {region} does not run its group {group}"),
            ),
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
