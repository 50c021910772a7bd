//! Spreads world facts to every region, and the state of a space's doors to every region of the space.
//!
//! A write is answered once one region has stored it. From then on whichever node holds that region tells all the
//! others every second, so a region that missed it catches up, however long it was down.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::bus::commands::{Order, order::What};
use throng_proto::bus::{self, Proposals, Verdict, envelope::Body, proposals::Proposal};
use throng_proto::game::{Command, DoorState, Outcome, command::Kind, outcome};
use throng_proto::log::{DoorWrite, WorldFact};
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, SpaceId, Tick};

use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::latest::Doors;
use crate::region::Region;
use crate::verdicts::{Verdicts, judge_door, judge_facts};

const SHARE_S: f32 = 1.0;

type Regions = BTreeMap<RegionId, Region>;

/// All that one node has heard of the world's facts and doors.
#[derive(Default)]
pub struct Almanac {
    facts: WorldFacts,
    doors: BTreeMap<SpaceId, Doors>,
    /// What its own regions have stored. Gateways are told nothing else.
    stored_doors: BTreeMap<SpaceId, Doors>,
    verdicts: Verdicts,
    share_at: Tick,
}

/// To be sent by the first region that can store what it answers.
struct Answer {
    /// `None` if any space will do, short of an instance, whose log ends with it.
    space: Option<SpaceId>,
    source: u64,
    outcome: Outcome,
}

impl Almanac {
    /// Whether [`Self::handle_orders`] is the one to take `order`.
    pub fn takes(order: &Order) -> bool {
        order.world_write().is_some() || door_write(order).is_some()
    }

    pub fn handle_orders(&mut self, cx: &mut Context, regions: &mut Regions, gateway: u64, orders: &[Order]) {
        let (mut proposals, mut answers) = (Vec::new(), Vec::new());
        for order in orders.iter().filter(|order| cx.now.0 <= order.expires_tick) {
            let Some(own_verdict) = judge(cx, regions, order) else { continue };
            let verdict = self.verdicts.chosen(order).unwrap_or(own_verdict);
            if order.verdict.is_some() {
                answers.push(self.carry_out(order, verdict));
            } else {
                proposals.push(Proposal {
                    source: order.source,
                    command: order.number(),
                    verdict: Some(verdict),
                });
            }
        }
        for proposals in batches(proposals, |proposal| 4 + proposal.encoded_len()) {
            cx.send(Address::Gateway(gateway), Body::Proposals(Proposals { proposals }));
        }
        if answers.is_empty() {
            return;
        }
        for region in regions.values_mut() {
            let space = region.shape().space;
            region.with_tenure(cx, |tenure, cx| {
                tenure.merge_writes(&self.facts, self.doors.get(&space));
                answers.retain(|answer| {
                    answer.space.map_or(space.is_instance(), |wanted| wanted != space)
                        || !tenure.answer_write(cx, gateway, answer.source, &answer.outcome)
                });
                tenure.flush(cx);
            });
        }
    }

    /// Follows the verdict even if this node's world lacks the name. Writes are kept by name, for whichever world has it.
    fn carry_out(&mut self, order: &Order, Verdict { refusal }: Verdict) -> Answer {
        let (source, command, is_accepted) = (order.source, order.number(), refusal.is_none());
        if let Some((&Command { issued_tick, .. }, facts)) = order.world_write().filter(|_| is_accepted) {
            let writes =
                facts.iter().map(|fact| WorldFact { fact: Some(fact.clone()), issued_tick, source, command });
            self.facts.merge(&writes.collect::<Vec<_>>());
        }
        if let Some((&Command { issued_tick, .. }, door)) = door_write(order).filter(|_| is_accepted) {
            let write = DoorWrite { door: Some(door.clone()), issued_tick, source, command };
            self.doors.entry(SpaceId(door.space)).or_default().merge([&write]);
        }
        let result = if is_accepted { outcome::Result::Applied } else { outcome::Result::Refused };
        let outcome = Outcome { command, result: result.into(), refusal, ..Outcome::default() };
        Answer { space: door_write(order).map(|(_, door)| SpaceId(door.space)), source, outcome }
    }

    pub fn handle_shared(&mut self, cx: &mut Context, regions: &mut Regions, shared: &bus::WorldFacts) {
        let mut is_news = self.facts.merge(&shared.facts);
        for write in
            shared.doors.iter().filter(|write| (space_of(write).0 as usize) < cx.world.rules.maps.len())
        {
            is_news |= self.doors.entry(space_of(write)).or_default().merge([write]);
        }
        if is_news {
            self.spread(cx, regions);
        }
    }

    /// Tells gateways of the writes to doors that regions have just stored, unless it has already.
    pub fn announce_stored(&mut self, cx: &mut Context) {
        let mut news = std::mem::take(&mut cx.effects.stored_doors);
        news.retain(|write| {
            self.doors.entry(space_of(write)).or_default().merge([write]);
            self.stored_doors.entry(space_of(write)).or_default().merge([write])
        });
        announce(cx, news);
    }

    pub fn handle_timeout(&mut self, cx: &mut Context, regions: &mut Regions) {
        if cx.now < self.share_at {
            return;
        }
        self.share_at = cx.after(SHARE_S);
        self.verdicts.forget_expired(cx.now);
        for tenure in regions.values().filter_map(Region::tenure) {
            self.facts.merge(tenure.world_facts().writes());
        }
        // An instance is one region, so no other node needs its doors, and they leave with it.
        for doors in [&mut self.doors, &mut self.stored_doors] {
            doors.retain(|space, _| !space.is_instance() || regions.contains_key(&RegionId(space.0)));
        }
        if self.facts.revision() > 0 || !self.doors.is_empty() {
            self.spread(cx, regions);
        }
        if self.facts.revision() > 0 {
            let facts = self.facts.writes().cloned().collect();
            cx.send(Address::AllNodes, Body::WorldFacts(bus::WorldFacts { facts, doors: Vec::new() }));
        }
        let shared = self.doors.range(..SpaceId::FIRST_INSTANCE).flat_map(|(_, doors)| doors.writes());
        for doors in batches(shared.cloned(), door_bytes) {
            cx.send(Address::AllNodes, Body::WorldFacts(bus::WorldFacts { facts: Vec::new(), doors }));
        }
        announce(cx, self.stored_doors.values().flat_map(Doors::writes).cloned());
    }

    fn spread(&self, cx: &mut Context, regions: &mut Regions) {
        for region in regions.values_mut() {
            let doors = self.doors.get(&region.shape().space);
            region.with_tenure(cx, |tenure, cx| {
                tenure.merge_writes(&self.facts, doors);
                tenure.flush(cx);
            });
        }
    }
}

/// The verdict of this node's world. `None` for another kind of order, or a door of a space where it has no region.
fn judge(cx: &Context, regions: &Regions, order: &Order) -> Option<Verdict> {
    if let Some((_, facts)) = order.world_write() {
        return Some(judge_facts(&cx.world.rules, order, facts));
    }
    let (_, door) = door_write(order)?;
    let shape = regions.values().map(Region::shape).find(|shape| shape.space.0 == door.space)?;
    Some(judge_door(&cx.world.rules.maps[usize::from(shape.map)], door))
}

fn door_write(order: &Order) -> Option<(&Command, &DoorState)> {
    let Some(What::Command(command)) = &order.what else { return None };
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
