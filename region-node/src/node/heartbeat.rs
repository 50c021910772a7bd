//! Builds the node's heartbeats, and applies the coordinator's responses.

use throng_proto::coordinator::{
    Explanation, HeartbeatRequest, HeartbeatResponse, InspectResponse, OrphanReport, RegionReport,
    RegionState,
};
use throng_spatial::NpcId;

use super::{DrainState, Node};
use crate::explanation::describe;

pub const HEARTBEAT_US: u64 = 250_000;
/// An urgent heartbeat is sent no sooner than this after the last heartbeat.
const MIN_GAP_US: u64 = 10_000;
/// Added to [`MIN_GAP_US`] for each region that is changing owner. A heartbeat and its response list every region, so
/// frequent heartbeats would slow the takeover of thousands.
const GAP_PER_MOVING_REGION_US: u64 = 50;

#[derive(Default)]
pub struct Heartbeats {
    /// The next heartbeat should not wait for the full interval, for example because a region is changing owner.
    pub is_urgent: bool,
    /// The coordinator has responded since the stream last failed.
    pub reach_coordinator: bool,
    sent_us: Option<u64>,
    /// How many regions were changing owner at the last heartbeat.
    moving_regions: u64,
    /// Answers to the coordinator's queries, for the next heartbeat.
    explanations: Vec<Explanation>,
    inspections: Vec<InspectResponse>,
    orphan_report: Option<OrphanReport>,
}

impl Node {
    pub fn next_heartbeat_us(&self) -> u64 {
        let Heartbeats { is_urgent, sent_us, moving_regions, .. } = self.heartbeats;
        let urgent_gap_us = (MIN_GAP_US + GAP_PER_MOVING_REGION_US * moving_regions).min(HEARTBEAT_US);
        sent_us.map_or(0, |sent_us| sent_us + if is_urgent { urgent_gap_us } else { HEARTBEAT_US })
    }

    /// The heartbeat to send now. `cut_off` says that the node has no connection to NATS.
    pub fn heartbeat(&mut self, now_us: u64, cut_off: bool) -> HeartbeatRequest {
        let regions = self.reports(now_us);
        let is_moving =
            |report: &&RegionReport| matches!(report.state(), RegionState::Claiming | RegionState::Releasing);
        self.heartbeats.sent_us = Some(now_us);
        self.heartbeats.moving_regions = regions.iter().filter(is_moving).count() as u64;
        // While NATS is down nothing will change soon, and urgent heartbeats would only load the coordinator.
        self.heartbeats.is_urgent = !cut_off && self.heartbeats.moving_regions > 0;
        self.advance_drain(now_us, &regions);
        HeartbeatRequest {
            name: self.options.name.clone(),
            incarnation: self.incarnation,
            origin_unix_us: self.options.origin_unix_us,
            regions,
            degradation_level: self.degradation_level().into(),
            tick_us: self.mean_tick_us() as u32,
            stopping: self.drain_state != DrainState::Running,
            logged_us: self.logged_us(),
            world: Some(self.world_versions()),
            explanations: std::mem::take(&mut self.heartbeats.explanations),
            cut_off,
            inspections: std::mem::take(&mut self.heartbeats.inspections),
            crossings: self.effects.crossings.clone(),
            orphan_report: self.heartbeats.orphan_report.take(),
        }
    }

    pub fn handle_heartbeat_response(&mut self, now_us: u64, response: HeartbeatResponse) {
        self.heartbeats.reach_coordinator = true;
        if matches!(self.drain_state, DrainState::Storing { .. }) {
            return;
        }
        let wanted = response.world.unwrap_or_default();
        self.follow_world_versions(now_us, wanted);
        // Take no region until the active world has arrived. The region's log may hold NPCs whose archetypes only that
        // world has, and loading those NPCs under an older world would remove them.
        if self.world_version != wanted.active {
            return;
        }
        let has_started_io = self.handle_assignment(now_us, &response.assignments);
        let found = response.npc_queries.into_iter().filter_map(|npc| self.explain(now_us, NpcId(npc)));
        let explanations: Vec<_> = found.map(|(region, explanation)| describe(region, explanation)).collect();
        let inspections: Vec<_> =
            response.inspections.into_iter().filter_map(|id| self.inspect(id)).collect();
        self.heartbeats.orphan_report = response.orphan_query.map(|query| self.find_orphans(&query));
        self.heartbeats.is_urgent |= has_started_io || !explanations.is_empty() || !inspections.is_empty();
        (self.heartbeats.explanations, self.heartbeats.inspections) = (explanations, inspections);
    }

    /// The heartbeat stream has broken, or the coordinator has not admitted the node.
    pub fn handle_heartbeat_error(&mut self) {
        self.heartbeats.reach_coordinator = false;
    }
}
