//! The orders for many that a region has applied, which it keeps until they expire.
//!
//! Groups cross borders while such a command is on its way to the regions. So a region also applies the command to each
//! group that arrives, and gives the command's receipt to each group that leaves. Exactly one region then judges each
//! group: the first that has both the group and the command.

use std::collections::BTreeMap;

use throng_proto::bus::commands::RoutedCommand;
use throng_proto::game::{self, march::Goal, outcome};
use throng_proto::log::{Changes, MarchRecord};
use throng_sim::{CommandId, GroupKey, Input, March, MarchCommand, Outcome, Receipt, Simulation};
use throng_spatial::{NpcId, PlayerId, Tick, TickRate};

use super::commands::{CommandResult, outcome_of};
use super::handoff::HandoffChannels;
use crate::convert::{limit, read_area};
use crate::log::has_receipt;

/// Over either limit a region answers no new march, until earlier marches expire.
const MAX_MARCHES: usize = 1_024;
const MAX_LISTED_NPCS: usize = 16 * game::March::MAX_NPCS;
/// A march is kept this long after it expires, in case the next region of a group has a slower clock.
const CLOCK_SKEW_S: f32 = 2.0;

#[derive(Clone)]
struct Entry {
    record: MarchRecord,
    command: MarchCommand,
    is_written: bool,
}

#[derive(Clone, Default)]
pub struct Marches(BTreeMap<CommandId, Entry>);

impl Marches {
    pub fn restore(records: &[MarchRecord], rate: TickRate) -> Marches {
        let entries = records.iter().filter_map(|record| {
            let command = read_command(record, rate)?;
            Some((command.receipt.command, Entry { record: record.clone(), command, is_written: true }))
        });
        Marches(entries.collect())
    }

    /// Applies a march to the present groups, unless it is a repeat. `None` if the region cannot take it.
    pub fn apply(
        &mut self,
        sim: &mut Simulation,
        now: Tick,
        routed: &RoutedCommand,
        march: &game::March,
    ) -> Option<CommandResult> {
        let (source, number) = (routed.source, routed.number());
        let applied =
            |groups| CommandResult { outcome: outcome_of(routed, Ok(outcome::Result::Applied)), groups };
        if self.0.contains_key(&CommandId { source, number }) {
            return Some(applied(Vec::new()));
        }
        let listed: usize = self.0.values().map(|entry| entry.command.npcs.len()).sum();
        if now.0 > routed.expires_tick
            || self.0.len() >= MAX_MARCHES
            || listed + march.npcs.len() > MAX_LISTED_NPCS
        {
            return None;
        }
        let record = MarchRecord {
            source,
            command: number,
            expires_tick: routed.expires_tick,
            march: Some(march.clone()),
        };
        let command = read_command(&record, sim.rules().rate)?;
        match sim.apply(now, Input::March(&command)) {
            Outcome::Applied(groups) => {
                self.0.insert(command.receipt.command, Entry { record, command, is_written: false });
                Some(applied(groups))
            }
            Outcome::Refused(refusal) => {
                Some(CommandResult { outcome: outcome_of(routed, Err(refusal)), groups: Vec::new() })
            }
            Outcome::Spawned(_) | Outcome::WaveSent(_) | Outcome::StaleLife | Outcome::NotTaken => None,
        }
    }

    /// Whether a group that left before the region had this march has yet to be stored by its next region. The march's
    /// outcome waits for that, since no region may have judged the group.
    pub fn awaits_handoff(routed: &RoutedCommand, handoff_channels: &HandoffChannels) -> bool {
        let command = CommandId { source: routed.source, number: routed.number() };
        handoff_channels.in_transit().any(|group| !has_receipt(group, command))
    }

    pub fn handle_arrival(&self, sim: &mut Simulation, now: Tick, key: GroupKey) {
        let mut commands: Vec<&MarchCommand> = self.0.values().map(|entry| &entry.command).collect();
        commands.sort_by_key(|command| command.receipt);
        commands.into_iter().for_each(|command| _ = sim.apply(now, Input::MarchGroup(command, key)));
    }

    /// Call this before a group is saved for a handoff.
    pub fn handle_departure(&self, sim: &mut Simulation, now: Tick, key: GroupKey) {
        self.0.values().for_each(|entry| sim.add_receipt(key, entry.command.receipt, now));
    }

    pub fn remove_expired(&mut self, now: Tick, rate: TickRate) {
        self.0.retain(|_, entry| now <= entry.command.receipt.expires_at.after(rate.ticks(CLOCK_SKEW_S)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_pending(&self) -> bool {
        self.0.values().any(|entry| !entry.is_written)
    }

    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        for entry in self.0.values_mut() {
            if !std::mem::replace(&mut entry.is_written, true) || is_checkpoint {
                changes.marches.push(entry.record.clone());
            }
        }
    }
}

/// `None` if the march has no goal.
fn read_command(record: &MarchRecord, rate: TickRate) -> Option<MarchCommand> {
    let given = record.march.as_ref()?;
    let march = match given.goal? {
        Goal::Area(area) => March::to_area(read_area(area), given.fight),
        Goal::Player(player) => March::to_player(PlayerId(player), given.fight),
    };
    let mut npcs: Vec<NpcId> = given.npcs.iter().copied().map(NpcId).collect();
    npcs.sort_unstable();
    let name = |name: &String| Some(name.clone()).filter(|name| !name.is_empty());
    let command = CommandId { source: record.source, number: record.command };
    Some(MarchCommand {
        receipt: Receipt::new(command, Tick(record.expires_tick)),
        march: March { reports_end: given.report_ends, ..march },
        timeout_ticks: limit(given.timeout_s, rate),
        npcs,
        spawner: name(&given.spawner),
        archetype: name(&given.archetype),
        within: given.within.map(read_area),
    })
}
