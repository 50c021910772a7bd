//! Checks that no push removes the archetype of a spawned NPC, or the map of an instance.
//!
//! The coordinator's search can miss what is created or handed off while the push runs. So only the NPCs and instances that
//! stay in one region from the start of the push are checked.

use std::collections::BTreeSet;

use throng_proto::log::Group;

use super::Checker;
use super::commands::Commands;
use super::instances::Instances;
use super::logs::Logs;
use crate::fault_sim::Run;
use crate::fault_sim::content::Content;
use crate::fault_sim::world::OPTIONAL_IMP;

#[derive(Clone, Default)]
struct Dependants {
    /// The groups of the optional archetype, each with its generation.
    groups: BTreeSet<(u64, u32)>,
    instances: BTreeSet<u32>,
}

#[derive(Default)]
pub struct Orphans {
    /// What existed when the latest push started.
    at_start: Dependants,
    /// What a push that has just become active has orphaned, unless it has ended or moved since the push started.
    suspects: Dependants,
}

impl Orphans {
    pub fn handle_start(&mut self, logs: &Logs, commands: &Commands, instances: &Instances) {
        self.at_start = dependants(logs, commands, instances);
    }

    pub fn handle_activation(&mut self, replaced: &Content, new: &Content) {
        if replaced.has_optional_imp && !new.has_optional_imp {
            self.suspects.groups.append(&mut self.at_start.groups);
        }
        if replaced.has_crypt && !new.has_crypt {
            self.suspects.instances.append(&mut self.at_start.instances);
        }
    }

    /// Check the new records first.
    pub fn check_suspects(&mut self, logs: &Logs, commands: &Commands, instances: &Instances, run: &mut Run) {
        let suspects = std::mem::take(&mut self.suspects);
        if suspects.groups.is_empty() && suspects.instances.is_empty() {
            return;
        }
        let now = dependants(logs, commands, instances);
        if let Some((group, _)) = suspects.groups.intersection(&now.groups).next() {
            run.fail(Checker::SpawnersFollowPushes, format!("a push removed the archetype of group {group}"));
        }
        if let Some(space) = suspects.instances.intersection(&now.instances).next() {
            run.fail(Checker::SpawnersFollowPushes, format!("a push removed the map of instance {space}"));
        }
    }
}

/// Whether the group is an orphan that the search missed. Such a group stays in its log, and is not simulated.
pub fn is_parked(group: &Group, active: &Content) -> bool {
    !active.has_optional_imp
        && group.members.iter().any(|npc| npc.archetype == OPTIONAL_IMP && npc.health > 0.0)
}

fn dependants(logs: &Logs, commands: &Commands, instances: &Instances) -> Dependants {
    let has_lasting_imp = |group: &Group| {
        group
            .members
            .iter()
            .any(|npc| npc.archetype == OPTIONAL_IMP && npc.health > 0.0 && !commands.may_end(npc.id))
    };
    let groups = logs.groups().filter(|&(group, region)| region.is_some() && has_lasting_imp(group));
    Dependants {
        groups: groups.map(|(group, _)| (group.id, group.generation)).collect(),
        instances: instances.kept().collect(),
    }
}
