//! Spreads world facts to every region.
//!
//! A write is answered once one region has stored it. From then on whichever node holds that region tells all the
//! others every second, so a region that missed it catches up, however long it was down.

use std::collections::BTreeMap;

use throng_proto::Address;
use throng_proto::bus::{self, commands::Order, envelope::Body};
use throng_proto::log::WorldFact;
use throng_spatial::{RegionId, Tick};

use crate::effects::Context;
use crate::facts::{WorldFacts, named_values};
use crate::region::Region;

const SHARE_S: f32 = 1.0;

type Regions = BTreeMap<RegionId, Region>;

/// All that one node has heard of the world's facts.
#[derive(Default)]
pub struct Almanac {
    facts: WorldFacts,
    share_at: Tick,
}

impl Almanac {
    /// Takes those of `orders` that write to the world.
    pub fn handle_orders(&mut self, cx: &mut Context, regions: &mut Regions, gateway: u64, orders: &[Order]) {
        let mut answers = Vec::new();
        for order in orders.iter().filter(|order| cx.now.0 <= order.expires_tick) {
            let Some((command, facts)) = order.world_write() else { continue };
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
            answers.push((order, checked));
        }
        if answers.is_empty() {
            return;
        }
        for region in regions.values_mut() {
            region.with_tenure(cx, |tenure, cx| {
                tenure.merge_world_facts(&self.facts);
                answers.retain(|(order, checked)| {
                    !tenure.answer_world_write(cx, gateway, order, checked.clone())
                });
                tenure.flush(cx);
            });
        }
    }

    pub fn handle_shared(&mut self, cx: &mut Context, regions: &mut Regions, shared: &bus::WorldFacts) {
        if self.facts.merge(&shared.facts) {
            self.spread(cx, regions);
        }
    }

    pub fn handle_timeout(&mut self, cx: &mut Context, regions: &mut Regions) {
        if cx.now < self.share_at {
            return;
        }
        self.share_at = cx.after(SHARE_S);
        for tenure in regions.values().filter_map(Region::tenure) {
            self.facts.merge(tenure.world_facts().writes());
        }
        if self.facts.revision() > 0 {
            self.spread(cx, regions);
            let facts = self.facts.writes().cloned().collect();
            cx.send(Address::AllNodes, Body::WorldFacts(bus::WorldFacts { facts, ..Default::default() }));
        }
    }

    fn spread(&self, cx: &mut Context, regions: &mut Regions) {
        for region in regions.values_mut() {
            region.with_tenure(cx, |tenure, cx| {
                tenure.merge_world_facts(&self.facts);
                tenure.flush(cx);
            });
        }
    }
}
