//! A region's NPCs while they are in memory: the simulation, and what of it the log and gateways have yet to get.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use throng_proto::bus::commands::Order;
use throng_proto::game::{self, Attack, Death, Life};
use throng_proto::log::{self, Changes};
use throng_sim::{Event, GroupKey, HitOutcome, Simulation, Slot};
use throng_spatial::{NpcId, Rect, RegionId, RegionShape, SpaceId, Tick};

use super::dispatch::Dispatch;
use super::handoff::Links;
use super::interest::Interest;
use super::orders::{carry_out, outcome_of};
use super::stage::Stage;
use super::tidings::Tidings;
use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::log::{GroupError, Stored, load_group, save_group};

pub struct Herd {
    pub sim: Simulation,
    pub stage: Stage,
    pub world_version: u64,
    pub dispatch: Dispatch,
    /// Of the world facts that the simulation has.
    facts_revision: u64,
    space: SpaceId,
    territory: Rect,
    /// The groups to go in the next append.
    unwritten: BTreeSet<GroupKey>,
}

impl Herd {
    pub fn restore(cx: &Context, shape: &RegionShape, stored: &Stored) -> Result<Herd, GroupError> {
        let (world, world_version) = (cx.world, cx.world_version);
        let territory = shape.rect.padded(world.border_margin_m);
        let mut sim = Simulation::new(Arc::clone(&world.rules), *shape, world.border_margin_m);
        sim.reserve(stored.groups.len(), stored.groups.values().map(|group| group.members.len()).sum());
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
            unwritten: BTreeSet::new(),
        })
    }

    /// The same NPCs under the node's world. They go by way of their stored form, which holds only names.
    pub fn transplant(&self, cx: &Context, shape: &RegionShape) -> Herd {
        let saved = self.sim.groups().map(|key| save_group(self.sim.rules(), self.sim.group(key)));
        let stored = Stored { groups: saved.map(|group| (group.id, group)).collect(), ..Stored::default() };
        Herd::restore(cx, shape, &stored)
            .expect("the coordinator has checked that the change can be made live")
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
        let decided = match carry_out(&mut self.sim, now, order) {
            Ok(HitOutcome::Applied(key)) => {
                self.unwritten.insert(key);
                Ok(game::outcome::Result::Applied)
            }
            Ok(HitOutcome::StaleLife) => Ok(game::outcome::Result::StaleLife),
            Ok(HitOutcome::NotTaken) => return None,
            Err(refusal) => Err(refusal),
        };
        Some(outcome_of(order, decided))
    }

    /// Gives the simulation the region's world facts, unless it has them.
    pub fn learn(&mut self, now: Tick, facts: &WorldFacts) {
        if std::mem::replace(&mut self.facts_revision, facts.revision()) != facts.revision() {
            self.sim.set_world_facts(now, &facts.values());
        }
    }

    /// Passes on what has happened in the simulation.
    pub fn report(&mut self, now: Tick, interest: &mut Interest, tidings: &mut Tidings) {
        for event in self.sim.drain_events() {
            match event {
                Event::Struck { slot, player, damage } => {
                    let (attacker, archetype) = self.identify(slot);
                    interest.add_attack(Attack {
                        attacker,
                        archetype,
                        player: player.0,
                        damage,
                        tick: now.0,
                        ..Default::default()
                    });
                }
                Event::Died { slot, killer, before } => {
                    let ((id, archetype), killer) = (self.identify(slot), killer.unwrap_or_default().0);
                    let position = Some(before.motion.position(now).into());
                    tidings.add_death(Death {
                        id,
                        archetype,
                        killer,
                        space: self.space.0,
                        position,
                        tick: now.0,
                        ..Default::default()
                    });
                    self.stage.veil(slot, before);
                }
                Event::Respawned { slot, before } => {
                    self.unwritten.insert(self.sim.group_of(slot));
                    self.stage.veil(slot, before);
                }
                Event::Requested { slot, request, .. } => {
                    self.unwritten.insert(self.sim.group_of(slot));
                    self.dispatch.add_request(self.sim.npc(slot).id, request);
                }
                Event::Cancelled { slot, life, request } => {
                    self.unwritten.insert(self.sim.group_of(slot));
                    self.dispatch.add_cancellation(self.sim.npc(slot).id, life, request);
                }
            }
        }
        self.sim.drain_changed().for_each(|slot| self.stage.mark_changed(slot));
    }

    fn identify(&self, slot: Slot) -> (Option<Life>, String) {
        let npc = self.sim.npc(slot);
        (Some(Life { npc: npc.id.0, life: npc.life }), npc.archetype(self.sim.rules()).name.clone())
    }

    /// Hands off the groups that have left. Returns how far outside the territory any NPC stands.
    pub fn survey(&mut self, cx: &mut Context, links: &mut Links) -> f32 {
        let survey = self.sim.survey(cx.now);
        for (key, anchor) in survey.leavers {
            if let Some(to) = cx.world.regions.locate(self.space, anchor).filter(|&to| links.has_room(to)) {
                links.hand_off(cx, to, save_group(self.sim.rules(), self.sim.group(key)));
                self.sim.depart(key);
            }
        }
        self.overhang(survey.bounds)
    }

    /// Hands every group to the region after `from`, if there is another.
    pub fn pass_on(&mut self, cx: &mut Context, links: &mut Links, from: RegionId) {
        let to = RegionId((from.0 + 1) % cx.world.regions.shapes().len() as u32);
        for key in self.sim.groups().collect::<Vec<_>>() {
            if to != from && links.has_room(to) {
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
    pub fn save_progress(&mut self) {
        self.unwritten.extend(self.sim.drain_unsaved());
    }

    pub fn has_news(&self) -> bool {
        !self.unwritten.is_empty() || self.dispatch.has_news()
    }

    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        if is_checkpoint {
            self.sim.forget_expired_receipts(Tick(changes.tick));
        }
        let (unwritten, sim) = (std::mem::take(&mut self.unwritten), &self.sim);
        let save = |key| save_group(sim.rules(), sim.group(key));
        changes.groups = if is_checkpoint {
            sim.groups().map(save).collect()
        } else {
            unwritten.into_iter().filter(|&key| sim.is_present(key)).map(save).collect()
        };
        self.stage.write();
        self.dispatch.write();
    }
}
