//! Checks the spawners whose groups a director sends out: that each keeps its cap, that it gets its groups back, and that
//! each wave is sent once.

use std::collections::BTreeMap;

use throng_proto::game::{Outcome, outcome::Result};

use super::logs::{Logs, RecordDelta};
use super::spawners::Spawners;
use super::{Checker, PendingViolations};
use crate::fault_sim::world::{RAIDER, STALKER};
use crate::fault_sim::{Counter, Run};

/// The region at the main map's least corner.
const DIRECTOR: u32 = 0;

#[derive(Default)]
pub struct Directed {
    /// For each wave command, the least and the most groups that it can have sent.
    waves: BTreeMap<u64, [u32; 2]>,
    /// How often each group of raiders has been sent, according to the logs.
    sent: BTreeMap<u64, u32>,
}

impl Directed {
    pub fn register_wave(&mut self, command: u64, groups: u32) {
        self.waves.insert(command, [0, groups]);
    }

    pub fn handle_delta(&mut self, delta: &RecordDelta, (logs, spawners): (&Logs, &Spawners), run: &mut Run) {
        for (before, npc) in delta.npcs.iter().filter_map(|(before, after)| Some((before, after.as_ref()?))) {
            if npc.is_first && npc.archetype == RAIDER {
                // Each sending ends in one life, for which the group may still be waiting.
                let sent = self.sent.entry(npc.id).or_default();
                *sent = (*sent).max(npc.life + u32::from(npc.is_waiting));
            } else if npc.archetype == STALKER {
                let lives = npc.life.saturating_sub(before.as_ref().map_or(0, |before| before.life));
                run.count(Counter::RingAppearances, lives as usize);
            }
        }
        self.check_waves(run);
        for (name, groups) in spawners.directed_groups() {
            let copies = logs.groups().filter(|(group, _)| groups.contains(&group.id)).count();
            if copies > groups.len() {
                let what =
                    format!("the logs hold {copies} groups of `{name}`, whose cap is {}", groups.len());
                run.fail(Checker::SpawnersKeepCaps, what);
            }
        }
    }

    /// Checks an outcome other than `Expired`.
    pub fn handle_outcome(&mut self, outcome: &Outcome, run: &mut Run) {
        let Some([least, most]) = self.waves.get_mut(&outcome.command) else { return };
        let is_applied = outcome.result() == Result::Applied;
        run.count(Counter::WavesApplied, usize::from(is_applied && *least == 0));
        if is_applied != (outcome.groups > 0) || !(*least..=*most).contains(&outcome.groups) {
            run.fail(
                Checker::WavesSentOnce,
                format!("a wave of {least} to {most} groups is answered {outcome:?}"),
            );
        }
        (*least, *most) = (outcome.groups, outcome.groups);
        self.check_waves(run);
    }

    fn check_waves(&self, run: &mut Run) {
        let [least, most] = [0, 1].map(|bound| self.waves.values().map(|bounds| bounds[bound]).sum::<u32>());
        let sent: u32 = self.sent.values().sum();
        if !(least..=most).contains(&sent) {
            let what =
                format!("the logs show {sent} groups sent, and the waves so far had {least} to {most}");
            run.fail(Checker::WavesSentOnce, what);
        }
    }

    /// Once faults have stopped, each dead group must be back with the director. Otherwise its spawner's cap has shrunk.
    pub fn check(logs: &Logs, spawners: &Spawners, pending: &mut PendingViolations) {
        for (name, groups) in spawners.directed_groups() {
            for (group, region) in logs.groups().filter(|(group, _)| groups.contains(&group.id)) {
                let is_spare = group.activation.is_none() && region == Some(DIRECTOR);
                if !is_spare && group.members.iter().all(|npc| npc.health <= 0.0) {
                    let what =
                        format!("group {} of `{name}` is neither alive nor back with the director", group.id);
                    pending.insert((Checker::SpawnersKeepCaps, [group.id, 0]), what);
                }
            }
        }
    }
}
