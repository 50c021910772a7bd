//! Spreads world facts to every region, and the state of a space's doors to every region of the space.
//!
//! A write is answered once one region has stored it. From then on whichever node holds that region tells all the
//! others every second, so a region that missed it catches up, however long it was down.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::bus::commands::{Order, order::What};
use throng_proto::bus::{self, envelope::Body};
use throng_proto::game::{Command, DoorState, Outcome, Refusal, command::Kind, outcome, refusal::Reason};
use throng_proto::log::{DoorWrite, WorldFact};
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, SpaceId, Tick};

use crate::effects::Context;
use crate::facts::{WorldFacts, named_values};
use crate::latest::Doors;
use crate::region::{Region, find_door, outcome_of};

const SHARE_S: f32 = 1.0;

type Regions = BTreeMap<RegionId, Region>;

/// All that one node has heard of the world's facts and doors.
#[derive(Default)]
pub struct Almanac {
    facts: WorldFacts,
    doors: BTreeMap<SpaceId, Doors>,
    /// What its own regions have stored. Gateways are told nothing else.
    stored_doors: BTreeMap<SpaceId, Doors>,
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
        let mut answers: Vec<Answer> = (orders.iter().filter(|order| cx.now.0 <= order.expires_tick))
            .filter_map(|order| self.write_facts(cx, order).or_else(|| self.write_door(cx, regions, order)))
            .collect();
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

    fn write_facts(&mut self, cx: &Context, order: &Order) -> Option<Answer> {
        let (command, facts) = order.world_write()?;
        let checked = cx.world.rules.check_world_facts(&named_values(facts));
        if checked.is_ok() {
            let writes = facts.iter().map(|fact| WorldFact {
                fact: Some(fact.clone()),
                issued_tick: command.issued_tick,
                source: order.source,
                command: command.command,
            });
            self.facts.merge(&writes.collect::<Vec<_>>());
        }
        let outcome = outcome_of(order, checked.map(|()| outcome::Result::Applied));
        Some(Answer { space: None, source: order.source, outcome })
    }

    /// `None` too if the node has no region of the door's space.
    fn write_door(&mut self, cx: &Context, regions: &Regions, order: &Order) -> Option<Answer> {
        let (command, wanted) = door_write(order)?;
        let space = SpaceId(wanted.space);
        let shape = regions.values().map(Region::shape).find(|shape| shape.space == space)?;
        let map = &cx.world.rules.maps[usize::from(shape.map)];
        let mut outcome = outcome_of(order, Ok(outcome::Result::Applied));
        if let Some((name, _)) = find_door(&map.terrain, &wanted.name) {
            self.doors.entry(space).or_default().merge([&DoorWrite {
                door: Some(DoorState { name: name.to_owned(), ..*wanted }),
                issued_tick: command.issued_tick,
                source: order.source,
                command: command.command,
            }]);
        } else {
            let message = format!("the map `{}` has no door `{:.64}`", map.name, wanted.name);
            outcome.set_result(outcome::Result::Refused);
            outcome.refusal = Some(Refusal { reason: Reason::UnknownDoor.into(), message });
        }
        Some(Answer { space: Some(space), source: order.source, outcome })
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
