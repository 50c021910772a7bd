//! Spreads world facts to every region, and door states to every region of the door's space. Also spreads which maps
//! have obstacles.
//!
//! A write is answered once one region has stored it. From then on, the node that owns that region gossips the write to
//! all other nodes every second. So a region that missed the write catches up, however long it was down.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use throng_proto::bus::commands::{RoutedCommand, routed_command::What};
use throng_proto::bus::{self, Proposals, Verdict, envelope::Body, proposals::Proposal};
use throng_proto::game::{Command, DoorState, Outcome, command::Kind, outcome};
use throng_proto::log::{DoorWrite, WorldFact};
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, SpaceId, Tick};

use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::lww_map::Doors;
use crate::region::Region;
use crate::verdicts::{Verdicts, door_verdict, facts_verdict};

const GOSSIP_S: f32 = 1.0;

type Regions = BTreeMap<RegionId, Region>;

/// One node's copy of the world facts and door states.
#[derive(Default)]
pub struct GlobalStateGossip {
    facts: WorldFacts,
    doors: BTreeMap<SpaceId, Doors>,
    /// The door writes that this node's own regions have stored. Gateways are sent only these writes.
    stored_doors: BTreeMap<SpaceId, Doors>,
    /// The maps whose obstacles have ever been changed.
    obstacle_spaces: BTreeSet<SpaceId>,
    verdicts: Verdicts,
    gossip_at: Tick,
}

/// The outcome of a write, to be sent by the first region that can store the write.
struct PendingOutcome {
    /// The space whose regions may store the write. `None` means any space except an instance, whose log is deleted
    /// with it.
    space: Option<SpaceId>,
    source: u64,
    outcome: Outcome,
}

impl GlobalStateGossip {
    /// Whether `routed` writes world facts or a door, and so belongs to [`Self::handle_commands`].
    pub fn handles(routed: &RoutedCommand) -> bool {
        routed.world_write().is_some() || door_write(routed).is_some()
    }

    pub fn handle_commands(
        &mut self,
        cx: &mut Context,
        regions: &mut Regions,
        gateway: u64,
        routed_commands: &[RoutedCommand],
    ) {
        let (mut proposals, mut pending_outcomes) = (Vec::new(), Vec::new());
        for routed in routed_commands.iter().filter(|routed| cx.now.0 <= routed.expires_tick) {
            let Some(own_verdict) = decide_verdict(cx, regions, routed) else { continue };
            let verdict = self.verdicts.chosen(routed).unwrap_or(own_verdict);
            if routed.verdict.is_some() {
                pending_outcomes.push(self.apply_write(routed, verdict));
            } else {
                proposals.push(Proposal {
                    source: routed.source,
                    command: routed.number(),
                    verdict: Some(verdict),
                });
            }
        }
        for proposals in batches(proposals, |proposal| 4 + proposal.encoded_len()) {
            cx.send(Address::Gateway(gateway), Body::Proposals(Proposals { proposals }));
        }
        if pending_outcomes.is_empty() {
            return;
        }
        for region in regions.values_mut() {
            let space = region.shape().space;
            region.with_owned(cx, |owned, cx| {
                owned.merge_writes(&self.facts, self.doors.get(&space));
                pending_outcomes.retain(|pending| {
                    pending.space.map_or(space.is_instance(), |wanted| wanted != space)
                        || !owned.answer_write(cx, gateway, pending.source, &pending.outcome)
                });
                owned.flush(cx);
            });
        }
    }

    /// Applies the verdict even if this node's world lacks the name. Writes are kept by name, for any world version
    /// that has the name.
    fn apply_write(&mut self, routed: &RoutedCommand, Verdict { refusal }: Verdict) -> PendingOutcome {
        let (source, command, is_accepted) = (routed.source, routed.number(), refusal.is_none());
        if let Some((&Command { issued_tick, .. }, facts)) = routed.world_write().filter(|_| is_accepted) {
            let writes =
                facts.iter().map(|fact| WorldFact { fact: Some(fact.clone()), issued_tick, source, command });
            self.facts.merge(&writes.collect::<Vec<_>>());
        }
        if let Some((&Command { issued_tick, .. }, door)) = door_write(routed).filter(|_| is_accepted) {
            let write = DoorWrite { door: Some(door.clone()), issued_tick, source, command };
            self.doors.entry(SpaceId(door.space)).or_default().merge([&write]);
        }
        let result = if is_accepted { outcome::Result::Applied } else { outcome::Result::Refused };
        let outcome = Outcome { command, result: result.into(), refusal, ..Outcome::default() };
        PendingOutcome { space: door_write(routed).map(|(_, door)| SpaceId(door.space)), source, outcome }
    }

    /// A new instance takes these at once, so that its spawners never act on the facts' initial values.
    pub fn facts(&self) -> &WorldFacts {
        &self.facts
    }

    pub fn handle_gossip(&mut self, cx: &mut Context, regions: &mut Regions, shared: &bus::WorldFacts) {
        let mut has_changed = self.facts.merge(&shared.facts);
        for write in
            shared.doors.iter().filter(|write| (space_of(write).0 as usize) < cx.world.rules.maps.len())
        {
            has_changed |= self.doors.entry(space_of(write)).or_default().merge([write]);
        }
        for &space in shared.obstacle_spaces.iter().filter(|&&it| (it as usize) < cx.world.rules.maps.len()) {
            has_changed |= self.obstacle_spaces.insert(SpaceId(space));
        }
        if has_changed {
            self.merge_into_regions(cx, regions);
        }
    }

    pub fn has_obstacles(&self, space: SpaceId) -> bool {
        self.obstacle_spaces.contains(&space)
    }

    /// Sends gateways the door writes that regions have just stored, and nodes the maps that have just been found to have
    /// obstacles. Skips what was announced before.
    pub fn announce_stored(&mut self, cx: &mut Context) {
        let found = std::mem::take(&mut cx.effects.obstacle_spaces).into_iter();
        announce_obstacle_spaces(cx, &found.filter(|&space| !self.has_obstacles(space)).collect());
        let mut changes = std::mem::take(&mut cx.effects.stored_doors);
        changes.retain(|write| {
            self.doors.entry(space_of(write)).or_default().merge([write]);
            self.stored_doors.entry(space_of(write)).or_default().merge([write])
        });
        announce(cx, changes);
    }

    pub fn handle_timeout(&mut self, cx: &mut Context, regions: &mut Regions) {
        if cx.now < self.gossip_at {
            return;
        }
        self.gossip_at = cx.after(GOSSIP_S);
        self.verdicts.remove_expired(cx.now);
        for owned in regions.values().filter_map(Region::owned) {
            self.facts.merge(owned.world_facts().writes());
            self.obstacle_spaces.extend(owned.map_with_obstacles());
        }
        announce_obstacle_spaces(cx, &self.obstacle_spaces);
        // Drop the doors of instances that have left this node. An instance is one region, so no other node needs its
        // doors.
        for doors in [&mut self.doors, &mut self.stored_doors] {
            doors.retain(|space, _| !space.is_instance() || regions.contains_key(&RegionId(space.0)));
        }
        if self.facts.revision() > 0 || !self.doors.is_empty() || !self.obstacle_spaces.is_empty() {
            self.merge_into_regions(cx, regions);
        }
        if self.facts.revision() > 0 {
            let facts = self.facts.writes().cloned().collect();
            cx.send(Address::AllNodes, Body::WorldFacts(bus::WorldFacts { facts, ..Default::default() }));
        }
        let shared = self.doors.range(..SpaceId::FIRST_INSTANCE).flat_map(|(_, doors)| doors.writes());
        for doors in batches(shared.cloned(), door_bytes) {
            cx.send(Address::AllNodes, Body::WorldFacts(bus::WorldFacts { doors, ..Default::default() }));
        }
        announce(cx, self.stored_doors.values().flat_map(Doors::writes).cloned());
    }

    fn merge_into_regions(&self, cx: &mut Context, regions: &mut Regions) {
        for region in regions.values_mut() {
            let space = region.shape().space;
            region.with_owned(cx, |owned, cx| {
                owned.merge_writes(&self.facts, self.doors.get(&space));
                if self.has_obstacles(space) {
                    owned.use_obstacles(cx);
                }
                owned.flush(cx);
            });
        }
    }
}

/// The verdict according to this node's world. `None` for other kinds of command, and for a door in a space where this
/// node has no region.
fn decide_verdict(cx: &Context, regions: &Regions, routed: &RoutedCommand) -> Option<Verdict> {
    if let Some((_, facts)) = routed.world_write() {
        return Some(facts_verdict(&cx.world.rules, routed, facts));
    }
    let (_, door) = door_write(routed)?;
    let shape = regions.values().map(Region::shape).find(|shape| shape.space.0 == door.space)?;
    Some(door_verdict(&cx.world.rules.maps[usize::from(shape.map)], door))
}

fn door_write(routed: &RoutedCommand) -> Option<(&Command, &DoorState)> {
    let Some(What::Command(command)) = &routed.what else { return None };
    let Some(Kind::Door(door)) = &command.kind else { return None };
    Some((command, door))
}

fn space_of(write: &DoorWrite) -> SpaceId {
    SpaceId(write.door.as_ref().map_or(0, |door| door.space))
}

fn door_bytes(write: &DoorWrite) -> usize {
    4 + write.encoded_len()
}

fn announce(cx: &mut Context, writes: impl IntoIterator<Item = DoorWrite>) {
    for writes in batches(writes, door_bytes) {
        cx.send(Address::AllGateways, Body::Doors(bus::Doors { writes }));
    }
}

/// An instance is left out, because its one region has no neighbours.
fn announce_obstacle_spaces(cx: &mut Context, spaces: &BTreeSet<SpaceId>) {
    let obstacle_spaces: Vec<u32> = spaces.range(..SpaceId::FIRST_INSTANCE).map(|space| space.0).collect();
    if !obstacle_spaces.is_empty() {
        cx.send(
            Address::AllNodes,
            Body::WorldFacts(bus::WorldFacts { obstacle_spaces, ..Default::default() }),
        );
    }
}
