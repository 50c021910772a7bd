//! A region's NPCs while they are in memory: the simulation, and what of it the log and gateways have yet to get.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use prost::Message;
use throng_cluster::MAX_PAYLOAD_BYTES;
use throng_proto::bus::commands::Order;
use throng_proto::game;
use throng_proto::log::{self, Changes};
use throng_sim::{CommandId, GroupKey, Ledger, Receipt, Simulation, Slot, Spawned};
use throng_spatial::{NpcId, Rect, RegionId, RegionShape, SpaceId, Tick};

use super::dispatch::Dispatch;
use super::handoff::Links;
use super::orders::{Done, carry_out};
use super::stage::Stage;
use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::log::{GroupError, Stored, append_group, load_group, load_receipt, save_group, save_receipt};

/// Of refused commands that could still be repeated. Past it a repeat is not told the reason.
const MAX_REFUSALS: usize = 65_536;
/// A handoff is one bus message. A larger group stays, and goes on being simulated, until its receipts expire.
const MAX_HANDOFF_BYTES: usize = MAX_PAYLOAD_BYTES - 4096;
const USUAL_GROUP_BYTES: usize = 1024;
/// So few that they stay in the cache until they are written.
const PREFETCHED_GROUPS: usize = 32;

pub struct Herd {
    pub sim: Simulation,
    pub stage: Stage,
    pub world_version: u64,
    pub dispatch: Dispatch,
    /// Of the world facts that the simulation has.
    facts_revision: u64,
    pub space: SpaceId,
    /// Those of `world_version`.
    pub action_names: Arc<[String]>,
    /// Members of groups that are to be dissolved.
    pub spent: BTreeSet<NpcId>,
    territory: Rect,
    /// The groups to go in the next append.
    unwritten: BTreeSet<GroupKey>,
    unwritten_spawns: BTreeSet<CommandId>,
    /// With when each expires, so that a repeat gets the same words. Receipts only say that it was refused.
    refusals: BTreeMap<CommandId, (Tick, game::Outcome)>,
}

impl Herd {
    pub fn restore(cx: &Context, shape: &RegionShape, stored: &Stored) -> Result<Herd, GroupError> {
        let (world, world_version) = (cx.world, cx.world_version);
        let territory = shape.rect.padded(world.border_margin_m);
        let mut sim = Simulation::new(Arc::clone(&world.rules), *shape, world.border_margin_m);
        let npcs = stored.groups.values().map(|group| group.members.len()).sum();
        sim.reserve(stored.groups.len(), npcs);
        let spawns = stored.ledger.spawns.iter().map(|spawn| {
            let Receipt { command, expires_at, .. } = load_receipt(spawn.receipt.unwrap_or_default());
            (command, Spawned { first: NpcId(spawn.first_npc), size: spawn.size as u16, expires_at })
        });
        let log::Ledger { issued, dissolved, .. } = stored.ledger;
        sim.restore_ledger(Ledger { issued, dissolved, spawns: spawns.collect() });
        let mut dispatch = Dispatch::new(shape);
        for group in stored.groups.values() {
            let (group, members) = load_group(&world.rules, group)?;
            let key = sim.insert(group, &members);
            dispatch.adopt(&sim, key);
        }
        Ok(Herd {
            sim,
            stage: Stage::default(),
            world_version,
            dispatch,
            facts_revision: 0,
            space: shape.space,
            territory,
            action_names: Arc::clone(&world.action_names),
            spent: BTreeSet::new(),
            unwritten: BTreeSet::new(),
            unwritten_spawns: BTreeSet::new(),
            refusals: BTreeMap::new(),
        })
    }

    /// The same NPCs under the node's world. They go by way of their stored form, which holds only names.
    pub fn transplant(&self, cx: &Context, shape: &RegionShape) -> Herd {
        let saved = self.sim.groups().map(|key| save_group(self.sim.rules(), self.sim.group(key)));
        let stored = Stored { groups: saved.map(|group| (group.id, group)).collect(), ..Stored::default() };
        let mut herd = Herd::restore(cx, shape, &stored)
            .expect("the coordinator has checked that the change can be made live");
        herd.sim.restore_ledger(self.sim.ledger().clone());
        herd
    }

    /// The ids of each group's members, in order.
    pub fn id_ranges(&self) -> Vec<Range<u64>> {
        let groups = self.sim.groups().map(|key| self.sim.group(key));
        groups.map(|(group, members)| group.id.0..group.id.0 + members.len() as u64).collect()
    }

    pub fn admit(&mut self, group: &log::Group) -> Result<(), GroupError> {
        let (group, mut members) = load_group(self.sim.rules(), group)?;
        // The region that it left may not yet have heard of the latest world facts.
        for npc in members.iter_mut().filter(|npc| self.facts_revision > 0 && npc.is_alive()) {
            if npc.archetype(self.sim.rules()).reads_world_facts() {
                npc.wake_at = Tick(0);
            }
        }
        let key = self.sim.insert(group, &members);
        self.unwritten.insert(key);
        self.dispatch.adopt(&self.sim, key);
        Ok(())
    }

    /// Shows the groups that are in handoff as they left, in a herd that has just been rebuilt without them.
    pub fn recall_departed(&mut self, links: &Links) {
        for stored in links.under_way() {
            if self.sim.find(NpcId(stored.id)).is_none()
                && let Ok((mut group, members)) = load_group(self.sim.rules(), stored)
            {
                group.generation = group.generation.wrapping_sub(1);
                let key = self.sim.insert(group, &members);
                self.sim.depart(key);
            }
        }
    }

    /// Stops showing a group that its next region has stored, and so is showing itself.
    pub fn see_off(&mut self, group: &log::Group) {
        self.sim.remove_departed(NpcId(group.id), group.generation.wrapping_sub(1));
    }

    /// `None` if nothing was decided.
    pub fn obey(&mut self, now: Tick, order: &Order) -> Option<game::Outcome> {
        let command = CommandId { source: order.source, number: order.number() };
        if let Some((_, refused)) = self.refusals.get(&command) {
            return Some(refused.clone());
        }
        let Done { outcome, groups } = carry_out(self, now, order)?;
        self.unwritten.extend(groups);
        if self.sim.ledger().spawns.contains_key(&command) {
            self.unwritten_spawns.insert(command);
        }
        if outcome.refusal.is_some() {
            self.sim.find(NpcId(order.target().npc)).into_iter().for_each(|slot| self.store_soon(slot));
            if self.refusals.len() < MAX_REFUSALS {
                self.refusals.insert(command, (Tick(order.expires_tick), outcome.clone()));
            }
        }
        Some(outcome)
    }

    /// Puts an NPC's group in the next append.
    pub fn store_soon(&mut self, slot: Slot) {
        self.unwritten.insert(self.sim.group_of(slot));
    }

    /// Gives the simulation the region's world facts, unless it has them.
    pub fn learn(&mut self, now: Tick, facts: &WorldFacts) {
        if std::mem::replace(&mut self.facts_revision, facts.revision()) != facts.revision() {
            self.sim.set_world_facts(now, &facts.values());
        }
    }

    /// Hands off the groups that have left. Returns how far outside the territory any NPC stands.
    pub fn survey(&mut self, cx: &mut Context, links: &mut Links) -> f32 {
        let survey = self.sim.survey(cx.now);
        for leaver in survey.leavers {
            if let Some(to) =
                cx.world.regions.locate(leaver.space, leaver.anchor).filter(|&to| links.has_room(to))
            {
                let moved = leaver.is_moved.then(|| self.sim.moved(&leaver, cx.now));
                let group =
                    moved.as_ref().map_or(self.sim.group(leaver.group), |(group, members)| (group, members));
                let saved = save_group(self.sim.rules(), group);
                if saved.encoded_len() <= MAX_HANDOFF_BYTES {
                    links.hand_off(cx, to, saved);
                    self.sim.depart(leaver.group);
                }
            }
        }
        self.overhang(survey.bounds)
    }

    /// Hands every group to the region whose turn it is, unless that is `from`.
    pub fn pass_on(&mut self, cx: &mut Context, links: &mut Links, from: RegionId) {
        // By the tick, so that a newly spawned group falls in step with the rest and does not trade places with them.
        let to = RegionId((cx.now.0 % cx.world.regions.shapes().len() as u64) as u32);
        for key in self.sim.groups().collect::<Vec<_>>() {
            if to != from && !self.space.is_instance() && links.has_room(to) {
                links.hand_off(cx, to, save_group(self.sim.rules(), self.sim.group(key)));
                self.sim.depart(key);
            }
        }
    }

    /// The overhang once every NPC has got to where it is going, or `None` if that takes a group out of the region.
    pub fn overhang_at_rest(&mut self) -> Option<f32> {
        let survey = self.sim.survey(Tick::NEVER);
        survey.leavers.is_empty().then(|| self.overhang(survey.bounds))
    }

    fn overhang(&self, bounds: Rect) -> f32 {
        (self.territory.min - bounds.min).max(bounds.max - self.territory.max).max_element()
    }

    /// Adds the groups that have fought or travelled to the next append.
    pub fn save_progress(&mut self, now: Tick) {
        self.refusals.retain(|_, (expires_at, _)| now <= *expires_at);
        self.sim.forget_expired_spawns(now);
        self.unwritten.extend(self.sim.drain_unsaved());
    }

    pub fn has_news(&self) -> bool {
        !self.unwritten.is_empty() || self.dispatch.has_news()
    }

    /// Returns the groups of `changes`, encoded.
    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) -> Vec<u8> {
        if is_checkpoint {
            self.sim.forget_expired_receipts(Tick(changes.tick));
        }
        self.write_ledger(changes, is_checkpoint);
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
        self.stage.write();
        self.dispatch.write();
        groups
    }

    fn write_ledger(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        // A veil belongs to its slot, which must not be given to another. The group will say again that it is spent.
        let spent = std::mem::take(&mut self.spent).into_iter();
        for npc in spent {
            let members =
                self.sim.find(npc).map_or(&[][..], |slot| self.sim.group(self.sim.group_of(slot)).1);
            if !members
                .iter()
                .filter_map(|member| self.sim.find(member.id))
                .any(|slot| self.stage.veils(slot))
            {
                changes.dissolved_groups.extend(self.sim.dissolve(npc).map(|id| id.0));
            }
        }
        let (Ledger { issued, dissolved, spawns }, unwritten) =
            (self.sim.ledger(), std::mem::take(&mut self.unwritten_spawns));
        let save =
            |(&command, &Spawned { first, size, expires_at }): (&CommandId, &Spawned)| log::ledger::Spawn {
                receipt: Some(save_receipt(&Receipt::new(command, expires_at))),
                first_npc: first.0,
                size: size.into(),
            };
        let spawns = if is_checkpoint {
            spawns.iter().map(save).collect()
        } else {
            unwritten.iter().filter_map(|command| spawns.get_key_value(command)).map(save).collect()
        };
        changes.ledger = (issued + dissolved > 0 || !self.sim.ledger().spawns.is_empty())
            .then_some(log::Ledger { issued: *issued, dissolved: *dissolved, spawns });
    }
}
