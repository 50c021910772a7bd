//! What a region does with messages from gateways and other regions.

use std::ops::Range;

use throng_proto::bus::{Accepted, Ghosts, Offer, Overhang, RegionPresence, commands, outcomes};
use throng_proto::game::{Life, Outcome};
use throng_spatial::{NpcId, Tick};

use super::{Npcs, Tenure};
use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::latest::Doors;
use crate::log::GroupError;
use crate::region::neighbours::Neighbours;

impl Tenure {
    pub fn handle_presence(&mut self, cx: &Context, gateway: u64, tick: u64, presence: &RegionPresence) {
        if let Some(takeover) = &mut self.takeover {
            // The gateway sent this presence to an earlier tenure on the same node, so it lacks the shown NPCs.
            if (1..self.epoch).contains(&presence.epoch) {
                return;
            }
            if let Npcs::Live(herd) = &mut self.npcs {
                takeover.handle_presence(cx.now, &mut herd.sim, &self.interest, gateway, presence);
            }
        }
        self.interest.handle_presence(cx, gateway, tick, presence);
    }

    pub fn handle_offer(&mut self, cx: &mut Context, offer: &Offer) {
        self.stir(cx.now);
        let (Npcs::Live(herd), false) = (&mut self.npcs, self.releasing || self.ends_by.is_some()) else {
            return;
        };
        let region = self.shape.id;
        self.links.handle_offer(cx, offer, |group| {
            let refused = |error: &GroupError| tracing::error!(%region, from = offer.from, "cannot take in a handoff: {error}");
            herd.admit(group).inspect_err(refused).is_ok()
        });
        self.survey_at = cx.now;
        self.flush(cx);
    }

    pub fn handle_ghosts(&mut self, cx: &mut Context, ghosts: &Ghosts) {
        if Neighbours::is_stirring(ghosts) {
            self.stir(cx.now);
        }
        if let (Npcs::Live(herd), false) = (&mut self.npcs, self.releasing || self.adopting) {
            self.neighbours.hear(cx, &mut herd.sim, ghosts);
            herd.report(cx.now, &mut self.interest, &mut self.tidings);
            self.flush(cx);
        }
    }

    /// A dormant region answers too, since a fight beside its NPCs has to wake it.
    pub fn handle_overhang(&mut self, cx: &mut Context, message: &Overhang) {
        self.neighbours.overhangs.hear(cx, message, self.overhang_m);
    }

    pub fn handle_accepted(&mut self, cx: &mut Context, accepted: &Accepted) {
        if let Npcs::Live(herd) = &mut self.npcs {
            self.links.handle_accepted(cx, accepted, |group| herd.see_off(group));
        }
    }

    /// An order that it cannot take now gets no answer, and its gateway sends it again. Call [`Self::flush`] after.
    pub fn handle_order(&mut self, cx: &mut Context, gateway: u64, order: &commands::Order) {
        let npc = order.target().npc;
        let is_for_the_region = npc == 0 && order.region == Some(self.shape.id.0);
        if let Npcs::Live(herd) = &mut self.npcs
            && !(self.releasing || self.adopting || self.ends_by.is_some())
            && self.tidings.has_room()
            && !self.takeover.as_ref().is_some_and(|takeover| takeover.is_waiting())
        {
            let outcome @ Some(_) = herd.obey(cx.now, order) else { return };
            herd.report(cx.now, &mut self.interest, &mut self.tidings);
            let (source, region) = (order.source, self.shape.id.0);
            self.tidings.add_outcome(gateway, outcomes::Outcome { source, outcome, region });
        } else if !(is_for_the_region || self.sleeps_with(npc)) {
            return;
        }
        self.stir(cx.now);
    }

    /// Takes those of `orders`, which are sorted by NPC, whose NPCs are here. Call [`Self::flush`] after.
    ///
    /// Every region of a node is given the same orders, so it walks either those or its own groups, whichever are fewer.
    pub fn handle_searches(&mut self, cx: &mut Context, gateway: u64, orders: &[&commands::Order]) {
        let orders_for = |ids: &Range<u64>| {
            let place = |id| orders.partition_point(|order| order.target().npc < id);
            orders[place(ids.start)..place(ids.end)].iter().copied()
        };
        let candidates: Vec<_> = match &self.npcs {
            Npcs::Dormant { ids, .. } if ids.len() < orders.len() => {
                ids.iter().flat_map(orders_for).collect()
            }
            Npcs::Live(herd) if herd.sim.npc_count() < orders.len() => {
                herd.id_ranges().iter().flat_map(orders_for).collect()
            }
            Npcs::Dormant { .. } | Npcs::Live(_) => orders.to_vec(),
            Npcs::Starting(_) => return,
        };
        candidates.into_iter().for_each(|order| self.handle_order(cx, gateway, order));
    }

    pub fn handle_replan(&mut self, now: Tick, npc: NpcId) {
        if let Npcs::Live(herd) = &mut self.npcs {
            herd.sim.request_replan(now, npc);
        }
    }

    /// Takes what its node has heard of the world's facts and of its space's doors. Call [`Self::flush`] after.
    pub fn merge_writes(&mut self, facts: &WorldFacts, doors: Option<&Doors>) {
        self.facts.merge(facts.writes());
        doors.into_iter().for_each(|doors| self.doors.hear(doors));
    }

    /// Sends `outcome` once all that this region has merged is stored. False if it is in no state to.
    pub fn answer_write(&mut self, cx: &Context, gateway: u64, source: u64, outcome: &Outcome) -> bool {
        let can_answer = self.holding(cx).is_some() && self.tidings.has_room();
        if can_answer {
            let (outcome, region) = (Some(outcome.clone()), self.shape.id.0);
            self.tidings.add_outcome(gateway, outcomes::Outcome { source, outcome, region });
        }
        can_answer
    }

    pub fn handle_death_ack(&mut self, life: Life) {
        self.tidings.acknowledge(life);
    }

    pub fn handle_event_ack(&mut self, id: u64) {
        self.tidings.acknowledge_event(id);
    }
}
