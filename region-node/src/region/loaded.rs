//! A region's NPCs while they are in memory: the simulation, and its changes that the log and gateways have not yet
//! received.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use prost::Message;
use throng_cluster::MAX_PAYLOAD_BYTES;
use throng_proto::bus::{commands::RoutedCommand, obstacle_hits};
use throng_proto::game;
use throng_proto::log::{self, Changes};
use throng_sim::{CommandId, GroupKey, Input, Receipt, Simulation, Slot, SpawnLedger, SpawnRecord};
use throng_spatial::{NpcId, Rect, RegionId, RegionShape, SpaceId, Tick};

use super::action_outbox::ActionOutbox;
use super::commands::{CommandResult, execute};
use super::committed_view::CommittedView;
use super::director::director_of;
use super::handoff::HandoffChannels;
use super::marches::Marches;
use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::log::{
    GroupError, StoredRegion, append_group, load_group, load_receipt, must_park, save_group, save_receipt,
};

/// The most refusals that are cached for repeats. Over the limit, a repeat of a refused command is not told the reason.
const MAX_REFUSALS: usize = 65_536;
/// A handoff must fit one bus message. A larger group stays, and is still simulated, until enough of its receipts
/// expire.
const MAX_HANDOFF_BYTES: usize = MAX_PAYLOAD_BYTES - 4096;
const USUAL_GROUP_BYTES: usize = 1024;
/// Few enough that the prefetched groups stay in the CPU cache until they are written.
const PREFETCHED_GROUPS: usize = 32;

pub struct LoadedRegion {
    pub sim: Simulation,
    pub committed: CommittedView,
    pub world_version: u64,
    pub action_outbox: ActionOutbox,
    pub marches: Marches,
    /// The revision of the world facts that the simulation has.
    facts_revision: u64,
    pub space: SpaceId,
    /// The action names of `world_version`.
    pub action_names: Arc<[String]>,
    /// Members of finished groups. Their groups are deleted at the next append.
    pub finished_npcs: BTreeSet<NpcId>,
    /// The hits on obstacles of the tick that is being run.
    pub obstacle_hits: Vec<obstacle_hits::Hit>,
    padded_bounds: Rect,
    /// The groups that [`must_park`], by id. Each says whether the log has the group yet.
    parked: BTreeMap<u64, (log::Group, bool)>,
    /// The groups to write in the next append.
    unwritten: BTreeSet<GroupKey>,
    unwritten_spawns: BTreeSet<CommandId>,
    /// The outcomes of refused commands, each with its expiry, so that a repeat gets the same message. A receipt
    /// records only that the command was refused.
    refusals: BTreeMap<CommandId, (Tick, game::Outcome)>,
}

impl LoadedRegion {
    pub fn restore(
        cx: &Context,
        shape: &RegionShape,
        stored: &StoredRegion,
    ) -> Result<LoadedRegion, GroupError> {
        let (world, world_version) = (cx.world, cx.world_version);
        let padded_bounds = shape.rect.padded(world.border_margin_m);
        let mut sim = Simulation::new(Arc::clone(&world.rules), *shape, world.border_margin_m);
        let npcs = stored.groups.values().map(|group| group.members.len()).sum();
        sim.reserve(stored.groups.len(), npcs);
        let spawns = stored.ledger.spawns.iter().map(|spawn| {
            let Receipt { command, expires_at, .. } = load_receipt(spawn.receipt.unwrap_or_default());
            (command, SpawnRecord { first: NpcId(spawn.first_npc), size: spawn.size as u16, expires_at })
        });
        let log::SpawnLedger { issued, deleted, .. } = stored.ledger;
        sim.restore_ledger(SpawnLedger { issued, deleted, spawns: spawns.collect() });
        let mut loaded = LoadedRegion {
            sim,
            committed: CommittedView::default(),
            world_version,
            action_outbox: ActionOutbox::new(shape),
            marches: Marches::restore(&stored.marches, world.rules.rate),
            facts_revision: 0,
            space: shape.space,
            padded_bounds,
            action_names: Arc::clone(&world.action_names),
            finished_npcs: BTreeSet::new(),
            obstacle_hits: Vec::new(),
            parked: BTreeMap::new(),
            unwritten: BTreeSet::new(),
            unwritten_spawns: BTreeSet::new(),
            refusals: BTreeMap::new(),
        };
        for stored in stored.groups.values() {
            if must_park(&world.rules, stored) {
                loaded.parked.insert(stored.id, (stored.clone(), true));
                continue;
            }
            let (group, members) = load_group(&world.rules, stored)?;
            let key = loaded.sim.insert(group, &members);
            loaded.action_outbox.add_open_requests(&loaded.sim, key);
            // Store a renamed archetype's new name soon, because a later push may give the old name to another archetype.
            if members
                .iter()
                .zip(&stored.members)
                .any(|(npc, old)| npc.archetype(&world.rules).name != old.archetype)
            {
                loaded.unwritten.insert(key);
            }
        }
        Ok(loaded)
    }

    /// The same NPCs under the node's current world. They are converted through their stored form, which holds only
    /// names.
    pub fn migrate_world(&self, cx: &Context, shape: &RegionShape) -> LoadedRegion {
        let saved = self.sim.groups().map(|key| save_group(self.sim.rules(), self.sim.group(key)));
        let stored = StoredRegion {
            groups: saved.chain(self.parked_groups().cloned()).map(|group| (group.id, group)).collect(),
            ..StoredRegion::default()
        };
        let mut loaded = LoadedRegion::restore(cx, shape, &stored)
            .expect("any world loads or parks a group that was just saved");
        loaded.sim.restore_ledger(self.sim.ledger().clone());
        loaded.marches = self.marches.clone();
        loaded
    }

    /// The ids of the NPCs, as sorted ranges. No range spans two groups.
    pub fn id_ranges(&self) -> Vec<Range<u64>> {
        let runs =
            self.sim.groups().flat_map(|key| self.sim.group(key).1.chunk_by(|a, b| a.id.0 + 1 == b.id.0));
        let mut ranges: Vec<_> = runs.map(|run| run[0].id.0..run[0].id.0 + run.len() as u64).collect();
        ranges.sort_by_key(|ids| ids.start);
        ranges
    }

    pub fn parked_groups(&self) -> impl Iterator<Item = &log::Group> {
        self.parked.values().map(|(group, _)| group)
    }

    pub fn admit(&mut self, now: Tick, group: &log::Group) -> Result<(), GroupError> {
        if must_park(self.sim.rules(), group) {
            self.parked.insert(group.id, (group.clone(), false));
            return Ok(());
        }
        let (group, mut members) = load_group(self.sim.rules(), group)?;
        // Wake the NPCs that read world facts, because the region that they left may not have had the latest facts.
        for npc in members.iter_mut().filter(|npc| self.facts_revision > 0 && npc.is_alive()) {
            if npc.archetype(self.sim.rules()).reads_world_facts() {
                npc.wake_at = Tick(0);
            }
        }
        let key = self.sim.insert(group, &members);
        self.unwritten.insert(key);
        self.action_outbox.add_open_requests(&self.sim, key);
        self.marches.handle_arrival(&mut self.sim, now, key);
        Ok(())
    }

    /// Adds the groups that are in handoff to a simulation that was just rebuilt without them, so that viewers see them
    /// as they left.
    pub fn restore_departed(&mut self, handoff_channels: &HandoffChannels) {
        for stored in handoff_channels.in_transit() {
            if self.sim.find(NpcId(stored.id)).is_none()
                && let Ok((mut group, members)) = load_group(self.sim.rules(), stored)
            {
                group.generation = group.generation.wrapping_sub(1);
                let key = self.sim.insert(group, &members);
                self.sim.depart(key);
            }
        }
    }

    /// Stops showing a departed group, because its receiver has stored the group and now shows it.
    pub fn remove_departed(&mut self, group: &log::Group, to: RegionId) {
        self.sim.remove_departed(NpcId(group.id), group.generation.wrapping_sub(1), to);
    }

    /// Applies a game server's command. `None` if the command was neither applied nor refused.
    pub fn apply_command(&mut self, now: Tick, routed: &RoutedCommand) -> Option<game::Outcome> {
        let command = CommandId { source: routed.source, number: routed.number() };
        if let Some((_, refused)) = self.refusals.get(&command) {
            return Some(refused.clone());
        }
        let CommandResult { outcome, groups } = execute(self, now, routed)?;
        self.unwritten.extend(groups);
        if self.sim.ledger().spawns.contains_key(&command) {
            self.unwritten_spawns.insert(command);
        }
        if outcome.refusal.is_some() {
            self.sim.find(NpcId(routed.target().npc)).into_iter().for_each(|slot| self.store_soon(slot));
            if self.refusals.len() < MAX_REFUSALS {
                self.refusals.insert(command, (Tick(routed.expires_tick), outcome.clone()));
            }
        }
        Some(outcome)
    }

    /// Puts an NPC's group in the next append.
    pub fn store_soon(&mut self, slot: Slot) {
        self.unwritten.insert(self.sim.group_of(slot));
    }

    /// Gives the simulation the region's world facts, if they have changed.
    pub fn apply_world_facts(&mut self, now: Tick, facts: &WorldFacts) {
        if std::mem::replace(&mut self.facts_revision, facts.revision()) != facts.revision() {
            self.sim.apply(now, Input::WorldFacts(&facts.values()));
        }
    }

    /// Hands off the groups that have left the region. Returns the overhang: how far any NPC stands outside
    /// `padded_bounds`.
    pub fn scan_borders(&mut self, cx: &mut Context, handoff_channels: &mut HandoffChannels) -> f32 {
        let scan = self.sim.scan_borders(cx.now);
        for candidate in scan.candidates {
            if let Some(to) = cx
                .world
                .regions
                .locate(candidate.space, candidate.anchor.truncate())
                .filter(|&to| handoff_channels.has_room(to) && !self.is_finished(candidate.group))
            {
                self.marches.handle_departure(&mut self.sim, cx.now, candidate.group);
                let moved = candidate.is_teleport.then(|| self.sim.teleported_group(&candidate, cx.now));
                let group = moved
                    .as_ref()
                    .map_or(self.sim.group(candidate.group), |(group, members)| (group, members));
                let saved = save_group(self.sim.rules(), group);
                if saved.encoded_len() <= MAX_HANDOFF_BYTES {
                    handoff_channels.hand_off(cx, to, saved);
                    self.sim.depart(candidate.group);
                }
            }
        }
        self.overhang(scan.bounds)
    }

    /// For [`crate::NodeOptions::churn`]: hands every group to the region that this tick selects, unless that region is
    /// `from`. Spare groups stay with their director, which alone can use them.
    pub fn hand_off_all(
        &mut self,
        cx: &mut Context,
        handoff_channels: &mut HandoffChannels,
        from: &RegionShape,
    ) {
        let is_director = director_of(cx.world, from) == from.id;
        // Select by tick, so that a newly spawned group travels with the others and does not trade places with them.
        let to = RegionId((cx.now.0 % cx.world.regions.shapes().len() as u64) as u32);
        for key in self.sim.groups().collect::<Vec<_>>() {
            let (group, members) = self.sim.group(key);
            let stays_with_director = is_director && group.is_spare(members, self.sim.rules());
            if to != from.id
                && !stays_with_director
                && !self.is_finished(key)
                && !self.space.is_instance()
                && handoff_channels.has_room(to)
            {
                self.marches.handle_departure(&mut self.sim, cx.now, key);
                handoff_channels.hand_off(cx, to, save_group(self.sim.rules(), self.sim.group(key)));
                self.sim.depart(key);
            }
        }
    }

    /// Keeps a finished group, because one of its members has been revived.
    pub fn cancel_deletion(&mut self, key: GroupKey) {
        self.sim.group(key).1.iter().for_each(|npc| _ = self.finished_npcs.remove(&npc.id));
    }

    /// Whether the next append deletes the group, which is then not worth a handoff.
    fn is_finished(&self, key: GroupKey) -> bool {
        self.sim.group(key).1.iter().any(|npc| self.finished_npcs.contains(&npc.id))
    }

    /// The overhang once every NPC has reached its destination, or `None` if that takes a group out of the region.
    pub fn overhang_at_rest(&mut self) -> Option<f32> {
        let scan = self.sim.scan_borders(Tick::NEVER);
        scan.candidates.is_empty().then(|| self.overhang(scan.bounds))
    }

    fn overhang(&self, bounds: Rect) -> f32 {
        (self.padded_bounds.min - bounds.min).max(bounds.max - self.padded_bounds.max).max_element()
    }

    /// Adds the groups that have fought or travelled to the next append.
    pub fn save_progress(&mut self, now: Tick) {
        self.refusals.retain(|_, (expires_at, _)| now <= *expires_at);
        self.sim.remove_expired_spawns(now);
        self.marches.remove_expired(now, self.sim.rules().rate);
        self.unwritten.extend(self.sim.drain_unsaved());
    }

    pub fn has_pending(&self) -> bool {
        !self.unwritten.is_empty()
            || self.action_outbox.has_pending()
            || self.marches.has_pending()
            || self.parked.values().any(|(_, is_written)| !is_written)
    }

    /// Fills in `changes` for an append, and returns their `groups` field, encoded.
    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) -> Vec<u8> {
        if is_checkpoint {
            self.sim.remove_expired_receipts(Tick(changes.tick));
        }
        self.write_ledger(changes, is_checkpoint);
        self.marches.write(changes, is_checkpoint);
        for (group, is_written) in self.parked.values_mut() {
            if !std::mem::replace(is_written, true) || is_checkpoint {
                changes.groups.push(group.clone());
            }
        }
        let (unwritten, sim) = (std::mem::take(&mut self.unwritten), &mut self.sim);
        let keys: Vec<_> = if is_checkpoint {
            sim.groups().collect()
        } else {
            unwritten.into_iter().filter(|&key| sim.is_present(key)).collect()
        };
        let mut groups = Vec::with_capacity(keys.len() * USUAL_GROUP_BYTES);
        for keys in keys.chunks(PREFETCHED_GROUPS) {
            sim.prefetch_groups(keys);
            for &key in keys {
                append_group(&mut groups, sim.rules(), sim.group(key), is_checkpoint);
                sim.mark_receipts_saved(key);
            }
        }
        self.committed.write();
        self.action_outbox.write();
        groups
    }

    fn write_ledger(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        // Keep a group until its deaths and respawns are stored, because `CommittedView` is keyed by slot. The group
        // emits `GroupFinished` again later.
        let slots = std::mem::take(&mut self.finished_npcs).into_iter().filter_map(|npc| self.sim.find(npc));
        let mut finished: Vec<GroupKey> = slots.map(|slot| self.sim.group_of(slot)).collect();
        finished.sort_by_key(|&key| self.sim.group(key).0.id);
        finished.dedup();
        finished.retain(|&key| {
            let mut slots = self.sim.group(key).1.iter().filter_map(|member| self.sim.find(member.id));
            !slots.any(|slot| self.committed.is_held(slot))
        });
        changes.deleted_groups.extend(finished.iter().map(|&key| self.sim.group(key).0.id.0));
        self.sim.delete_groups(&finished);
        let (SpawnLedger { issued, deleted: dissolved, spawns }, unwritten) =
            (self.sim.ledger(), std::mem::take(&mut self.unwritten_spawns));
        let save = |(&command, &SpawnRecord { first, size, expires_at }): (&CommandId, &SpawnRecord)| {
            log::spawn_ledger::Spawn {
                receipt: Some(save_receipt(&Receipt::new(command, expires_at))),
                first_npc: first.0,
                size: size.into(),
            }
        };
        let spawns = if is_checkpoint {
            spawns.iter().map(save).collect()
        } else {
            unwritten.iter().filter_map(|command| spawns.get_key_value(command)).map(save).collect()
        };
        changes.ledger = (issued + dissolved > 0 || !self.sim.ledger().spawns.is_empty())
            .then_some(log::SpawnLedger { issued: *issued, deleted: *dissolved, spawns });
    }
}
