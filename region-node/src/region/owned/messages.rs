//! An owned region's handlers for messages from gateways and other regions.

use std::ops::Range;

use throng_proto::Address;
use throng_proto::bus::{
    Accepted, DirectorReport, Ghosts, Offer, Outcomes, Overhang, RegionPresence, commands, envelope::Body,
    outcomes,
};
use throng_proto::game::{Life, Outcome, outcome};
use throng_sim::Input;
use throng_spatial::{NpcId, RegionId, Tick};

use super::{LoadState, OwnedRegion};
use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::log::GroupError;
use crate::lww_map::Doors;
use crate::region::director::read_report;
use crate::region::ghost_sync::GhostSync;
use crate::region::marches::Marches;
use crate::region::outcome_of;

impl OwnedRegion {
    pub fn handle_presence(&mut self, cx: &Context, gateway: u64, tick: u64, presence: &RegionPresence) {
        if let Some(takeover) = &mut self.takeover {
            // The gateway sent this presence to an earlier epoch on the same node, so the presence lacks the shown
            // NPCs.
            if (1..self.epoch).contains(&presence.epoch) {
                return;
            }
            if let LoadState::Live(loaded) = &mut self.load_state {
                takeover.handle_presence(cx.now, &mut loaded.sim, &self.interest, gateway, presence);
            }
        }
        self.interest.handle_presence(cx, gateway, tick, presence);
    }

    pub fn handle_offer(&mut self, cx: &mut Context, offer: &Offer) {
        self.keep_awake(cx.now);
        let (LoadState::Live(loaded), false) =
            (&mut self.load_state, self.releasing || self.ends_by.is_some())
        else {
            return;
        };
        if offer.world_version > loaded.world_version {
            return;
        }
        let (region, now) = (self.shape.id, cx.now);
        self.handoff_channels.handle_offer(cx, offer, |group| {
            let refused = |error: &GroupError| tracing::error!(%region, from = offer.from, "cannot take in a handoff: {error}");
            loaded.admit(now, group).inspect_err(refused).is_ok()
        });
        if !loaded.marches.is_empty() {
            // A march may have ended the order that a group came with.
            loaded.route_sim_events(now, &mut self.interest, &mut self.event_outbox);
        }
        self.border_scan_at = cx.now;
        self.flush(cx);
    }

    pub fn handle_ghosts(&mut self, cx: &mut Context, ghosts: &Ghosts) {
        if GhostSync::reports_activity(ghosts) {
            self.keep_awake(cx.now);
        }
        if let (LoadState::Live(loaded), false) =
            (&mut self.load_state, self.releasing || self.switching_world)
        {
            let takes_hits = !self.takeover.as_ref().is_some_and(|takeover| takeover.is_waiting());
            self.ghost_sync.handle_message(cx, &mut loaded.sim, ghosts, takes_hits);
            loaded.route_sim_events(cx.now, &mut self.interest, &mut self.event_outbox);
            self.flush(cx);
        }
    }

    /// A dormant region replies too, because a fight beside its NPCs has to wake it.
    pub fn handle_overhang(&mut self, cx: &mut Context, message: &Overhang) {
        self.ghost_sync.overhangs.handle_message(cx, message, self.overhang_m);
    }

    /// A dormant director drops the report, which is soon repeated.
    pub fn handle_director_report(&mut self, now: Tick, report: &DirectorReport) {
        if report.needs_director {
            self.keep_awake(now);
        }
        if let LoadState::Live(loaded) = &mut self.load_state {
            loaded.sim.apply(now, Input::DirectorReport(&read_report(report)));
        }
    }

    pub fn handle_accepted(&mut self, cx: &mut Context, accepted: &Accepted) {
        if let LoadState::Live(loaded) = &mut self.load_state {
            self.handoff_channels
                .handle_accepted(cx, accepted, |group| loaded.remove_departed(group, RegionId(accepted.by)));
        }
    }

    /// Applies a command. A command that the region cannot take now gets no outcome, so its gateway sends it again.
    /// Call [`Self::flush`] afterwards.
    pub fn handle_command(&mut self, cx: &mut Context, gateway: u64, routed: &commands::RoutedCommand) {
        let npc = routed.target().npc;
        let is_for_the_region = npc == 0 && routed.region == Some(self.shape.id.0);
        if is_for_the_region && routed.noise().is_some() {
            return self.handle_noise(cx, gateway, routed);
        } else if is_for_the_region && routed.obstacle_changes().is_some() {
            return self.handle_obstacle_command(cx, gateway, routed);
        }
        if is_for_the_region {
            // A wave may have to wait until the region has run for a moment.
            self.keep_awake(cx.now);
        }
        if let (true, LoadState::Live(loaded)) = (self.takes_commands(), &mut self.load_state) {
            // A wave's spawner may test a fact, which a region that has just woken has yet to give to its simulation.
            loaded.apply_world_facts(cx.now, &self.facts);
            let outcome @ Some(_) = loaded.apply_command(cx.now, routed) else { return };
            loaded.route_sim_events(cx.now, &mut self.interest, &mut self.event_outbox);
            let (source, region) = (routed.source, self.shape.id.0);
            if routed.march().is_none() || !Marches::awaits_handoff(routed, &self.handoff_channels) {
                self.event_outbox.add_outcome(gateway, outcomes::Outcome { source, outcome, region });
            }
        } else if !self.has_dormant_npc(npc) {
            return;
        }
        self.keep_awake(cx.now);
    }

    fn takes_commands(&self) -> bool {
        !(self.releasing || self.switching_world || self.ends_by.is_some())
            && self.event_outbox.has_room()
            && !self.takeover.as_ref().is_some_and(|takeover| takeover.is_waiting())
    }

    /// Answers at once, because a noise is not stored. A region with no NPCs is not woken.
    fn handle_noise(&mut self, cx: &mut Context, gateway: u64, routed: &commands::RoutedCommand) {
        if self.npc_count() > 0 {
            self.keep_awake(cx.now);
            let (true, LoadState::Live(loaded)) = (self.takes_commands(), &mut self.load_state) else {
                return;
            };
            if !self.noises.make(cx, &mut loaded.sim, routed) {
                return;
            }
            loaded.route_sim_events(cx.now, &mut self.interest, &mut self.event_outbox);
        }
        let outcome = Some(outcome_of(routed, Ok(outcome::Result::Applied)));
        let outcomes = vec![outcomes::Outcome { source: routed.source, outcome, region: self.shape.id.0 }];
        cx.send(Address::Gateway(gateway), Body::Outcomes(Outcomes { outcomes }));
    }

    /// Applies the commands whose NPCs are in this region. `routed_commands` must be sorted by NPC. Call
    /// [`Self::flush`] afterwards.
    ///
    /// Every region of a node is given the same commands, so a region iterates over either the commands or its own
    /// groups, whichever are fewer.
    pub fn handle_unaddressed_commands(
        &mut self,
        cx: &mut Context,
        gateway: u64,
        routed_commands: &[&commands::RoutedCommand],
    ) {
        let commands_for = |ids: &Range<u64>| {
            let place = |id| routed_commands.partition_point(|routed| routed.target().npc < id);
            routed_commands[place(ids.start)..place(ids.end)].iter().copied()
        };
        let candidates: Vec<_> = match &self.load_state {
            LoadState::Dormant { ids, .. } if ids.len() < routed_commands.len() => {
                ids.iter().flat_map(commands_for).collect()
            }
            LoadState::Live(loaded) if loaded.sim.npc_count() < routed_commands.len() => {
                loaded.id_ranges().iter().flat_map(commands_for).collect()
            }
            LoadState::Dormant { .. } | LoadState::Live(_) => routed_commands.to_vec(),
            LoadState::Starting(_) => return,
        };
        candidates.into_iter().for_each(|routed| self.handle_command(cx, gateway, routed));
    }

    pub fn handle_replan(&mut self, now: Tick, npc: NpcId) {
        if let LoadState::Live(loaded) = &mut self.load_state {
            loaded.sim.apply(now, Input::Replan(npc));
        }
    }

    /// Merges the node's world facts, and the doors of this region's space. Call [`Self::flush`] afterwards.
    pub fn merge_writes(&mut self, facts: &WorldFacts, doors: Option<&Doors>) {
        self.facts.merge(facts.writes());
        doors.into_iter().for_each(|doors| self.doors.merge(doors));
    }

    /// Queues `outcome`, to be sent once all merged writes are stored. Returns false if the region cannot store writes
    /// now.
    pub fn answer_write(&mut self, cx: &Context, gateway: u64, source: u64, outcome: &Outcome) -> bool {
        let can_answer = self.ownership(cx).is_some() && self.event_outbox.has_room();
        if can_answer {
            let (outcome, region) = (Some(outcome.clone()), self.shape.id.0);
            self.event_outbox.add_outcome(gateway, outcomes::Outcome { source, outcome, region });
        }
        can_answer
    }

    pub fn handle_death_ack(&mut self, life: Life) {
        self.event_outbox.acknowledge_death(life);
    }

    pub fn handle_event_ack(&mut self, id: u64) {
        self.event_outbox.acknowledge_event(id);
    }
}
