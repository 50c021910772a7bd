//! The coordinator's core: assigns regions to nodes, moves them, and reports the cluster's status.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::BusMessage;
use throng_proto::bus::{Envelope, envelope::Body};
use throng_proto::coordinator::{
    HeartbeatRequest, HeartbeatResponse, NodeStatus, RegionAssignment, RegionReport, RegionState,
    RegionStatus, ReportGatewayRequest, StatusResponse, StoredState, stored_state,
};
use throng_spatial::SpaceId;
use tonic::Status;

use crate::SECOND_US;
use crate::instances::{self, Instances};
use crate::members::Members;
use crate::placement::{RegionLoad, load_ratios, place};
use crate::push::{Pushes, WorldVersion};
use crate::regions::{MoveReason, Region, centres};

/// When the first node joins, placement waits this long for other nodes that were started with it.
const STARTUP_WAIT_US: u64 = 500_000;
/// A new node gets its share of regions once the regions being claimed have reported their load, or after this long.
const LOAD_REPORT_TIMEOUT_US: u64 = 5 * SECOND_US;
/// A region is paused while it moves, and pauses for longer if it has to queue behind many other moves.
const MAX_MOVES_AT_ONCE: usize = 16;
/// Regions are rebalanced when a node's load has been more than `TOLERANCE` from its share for `UNEVEN_US`.
const TOLERANCE: f32 = 0.25;
const UNEVEN_US: u64 = 10 * SECOND_US;
/// After a move, a region is not moved for [`MoveReason::Balance`] until this long has passed.
const MOVE_COOLDOWN_US: u64 = 60 * SECOND_US;
/// A region that keeps panicking is restarted no more often than this.
const RESTART_GAP_US: u64 = SECOND_US;
/// A longer gap between calls to `decide` means that the coordinator stalled, not that its nodes were silent.
const STALL_US: u64 = SECOND_US;
/// The state is stored this often if only the logs' high-water marks have changed.
const STORE_MARKS_US: u64 = SECOND_US;
/// By this long after the coordinator starts, each node has reported or has been replaced.
const FIRST_REPORTS_US: u64 = 5 * SECOND_US;

/// The coordinator's logic. Callers pass in the time, in microseconds of world time, and do all the I/O.
///
/// Call [`Self::decide`] after any `handle_*` call, and ten times a second. Store the state that [`Self::poll_state`]
/// returns, and confirm the write with [`Self::handle_stored`]. Nodes are sent only stored assignments, so no epoch is
/// issued twice. After deciding or storing, send the messages that [`Self::poll_messages`] returns.
pub struct Coordinator {
    pub pushes: Pushes,
    tick_hz: u32,
    stored: StoredState,
    members: Members,
    /// In order of id.
    regions: Vec<Region>,
    instances: Instances,
    /// Assignments that nodes hold and that `stored` lacks, because the store has lost writes.
    unstored_assignments: BTreeMap<u32, stored_state::Region>,
    /// How many times a heartbeat has shown that the store lost writes, since the last [`Self::take_repairs`].
    repairs: u64,
    started_us: u64,
    stored_us: u64,
    decided_us: u64,
    startup_wait_until_us: u64,
    /// When the latest node joined, if that node has not yet been given its share of regions.
    joined_us: Option<u64>,
    even_at_us: u64,
    moves: Vec<MoveReason>,
}

impl Coordinator {
    /// `active` is the world version that `stored` names.
    pub fn new(active: WorldVersion, stored: StoredState, now_us: u64) -> Coordinator {
        let world = &active.summary;
        let stored_region = |id: u32| stored.regions.binary_search_by_key(&id, |region| region.region).ok();
        let world_regions = world.regions.iter().zip(centres(&world.regions)).map(|(&shape, centre)| {
            Region::new(shape, Some(centre), stored_region(shape.region).map(|index| stored.regions[index]))
        });
        let instances = Instances::restore(world, &stored);
        let of_instances = stored.regions.iter().filter(|region| SpaceId(region.region).is_instance());
        Coordinator {
            tick_hz: world.tick_hz,
            members: Members::restore(&stored, SECOND_US / u64::from(world.tick_hz), now_us),
            regions: world_regions.chain(of_instances.map(|&region| instances.region(region))).collect(),
            instances,
            pushes: Pushes::new(active, &stored),
            unstored_assignments: BTreeMap::new(),
            repairs: 0,
            stored,
            started_us: now_us,
            stored_us: now_us,
            decided_us: now_us,
            startup_wait_until_us: 0,
            joined_us: None,
            even_at_us: now_us,
            moves: Vec::new(),
        }
    }

    pub fn handle_heartbeat(&mut self, now_us: u64, beat: &HeartbeatRequest) -> Result<(), Status> {
        self.check_member(beat.origin_unix_us, beat.world.unwrap_or_default().active)?;
        if self.members.nodes.is_empty() {
            self.startup_wait_until_us = now_us + STARTUP_WAIT_US;
        }
        if self.members.handle_heartbeat(now_us, beat)? {
            tracing::info!(node = beat.name, "a node has joined");
            self.joined_us = Some(now_us);
        }
        let world = beat.world.unwrap_or_default();
        self.pushes.note_version(world.staged);
        self.repairs += u64::from(self.pushes.detect_lost_push(world.active));
        beat.orphan_report.iter().for_each(|report| self.pushes.handle_orphan_report(report));
        for report in &beat.regions {
            if report.state().is_owned() && now_us < self.started_us + FIRST_REPORTS_US {
                self.instances.restore_lost(now_us, &mut self.regions, report);
            }
            if let Ok(index) = self.regions.binary_search_by_key(&report.region, |region| region.shape.region)
            {
                if self.regions[index].lacks_assignment(beat.incarnation, report) {
                    self.restore_lost_assignment(now_us, index, beat.incarnation, report);
                }
                self.regions[index].handle_report(beat.incarnation, report);
            }
        }
        Ok(())
    }

    /// Restores an assignment that the store has lost. The node keeps the region, because the node's memory may be all
    /// that is left of the region's log.
    fn restore_lost_assignment(&mut self, now_us: u64, index: usize, node: u64, report: &RegionReport) {
        if self.unstored_assignments.is_empty() {
            tracing::error!(
                "NATS has lost part of the coordinator's state; repairing it from the nodes' reports"
            );
            self.repairs += 1;
            self.instances.skip_lost_numbers(now_us);
        }
        let region = &mut self.regions[index];
        region.stored =
            stored_state::Region { epoch: report.epoch, owner: node, releasing: false, ..region.stored };
        (region.destination, region.reason) = (None, None);
        self.unstored_assignments.insert(report.region, region.stored);
    }

    pub fn take_repairs(&mut self) -> u64 {
        std::mem::take(&mut self.repairs)
    }

    pub fn handle_broken_stream(&mut self, now_us: u64, node: u64) {
        let holds_regions = self.regions.iter().any(|region| region.stored.owner == node);
        self.members.handle_broken_stream(now_us, node, holds_regions);
    }

    pub fn handle_gateway(&mut self, now_us: u64, report: &ReportGatewayRequest) -> Result<(), Status> {
        self.check_member(report.origin_unix_us, report.active_version)?;
        self.members.handle_gateway_report(now_us, report);
        self.pushes.note_version(report.world_version);
        Ok(())
    }

    /// Handles any message from the bus.
    pub fn handle_message(&mut self, now_us: u64, payload: &[u8]) {
        // Ignore commands until the nodes have reported, because a node may yet report an instance whose id the stored
        // state considers free. Gateways repeat commands.
        if let Ok(Envelope { sender, body: Some(Body::Commands(commands)) }) = Envelope::decode(payload)
            && !self.awaits_first_reports(now_us)
        {
            for routed in &commands.routed_commands {
                self.instances.handle_command(self.tick_at(now_us), &mut self.regions, sender, routed);
            }
        }
    }

    pub fn poll_messages(&mut self, now_us: u64) -> Vec<BusMessage> {
        self.instances.poll_messages(now_us, &self.stored)
    }

    fn tick_at(&self, now_us: u64) -> u64 {
        now_us / 1000 * u64::from(self.tick_hz) / 1000
    }

    /// `version` is the version of the world that the node or gateway runs.
    fn check_member(&self, origin_unix_us: u64, version: u64) -> Result<(), Status> {
        let why = if origin_unix_us != self.stored.origin_unix_us {
            "this is not the cluster that was joined: its store is new. Restart to join it"
        } else if version < self.stored.migrated_version {
            "the cluster has been migrated since it was joined. Restart to join it again"
        } else {
            return Ok(());
        };
        Err(Status::failed_precondition(why))
    }

    pub fn handle_drain(&mut self, name: &str) -> Result<(), Status> {
        self.members.drain(name)
    }

    pub fn decide(&mut self, now_us: u64) {
        let elapsed_us = now_us.saturating_sub(std::mem::replace(&mut self.decided_us, now_us));
        if elapsed_us > STALL_US {
            self.members.reset_timeouts(now_us);
        }
        self.regions.iter_mut().for_each(|region| region.advance_time(elapsed_us.min(STALL_US)));
        let has_just_started = now_us < self.started_us + FIRST_REPORTS_US;
        self.instances.expire(self.tick_at(now_us), has_just_started, &mut self.regions);
        self.members.expire(now_us);
        self.pushes.decide(now_us, &self.members, &self.regions);
        let eligible_nodes = self.members.eligible_nodes();
        self.update_moves(now_us, &eligible_nodes);
        if !eligible_nodes.is_empty()
            && now_us >= self.startup_wait_until_us
            && !self.pushes.holds_placement()
        {
            self.plan(now_us, &eligible_nodes);
        }
        self.advance_moves(now_us, &eligible_nodes);
    }

    /// Updates the regions that were released, lost or orphaned, and clears destinations that are no longer eligible.
    fn update_moves(&mut self, now_us: u64, eligible_nodes: &[u64]) {
        for region in &mut self.regions {
            region.destination.take_if(|node| eligible_nodes.binary_search(node).is_err());
            let lost = region.state == RegionState::Lost && now_us >= region.assigned_us + RESTART_GAP_US;
            if !self.members.nodes.contains_key(&region.stored.owner) {
                // Keep the owner until another node is found, so that a node that was only cut off can continue.
                region.state = RegionState::Unspecified;
                if region.stored.owner != 0 {
                    region.reason = Some(MoveReason::Failover);
                }
            } else if region.state == RegionState::Released || lost && region.stored.releasing {
                region.vacate();
            } else if lost {
                region.assign(region.stored.owner, now_us);
            }
        }
    }

    /// Chooses a destination for each region that needs an owner or should move.
    fn plan(&mut self, now_us: u64, eligible_nodes: &[u64]) {
        let has_spare_region =
            |node: u64| self.regions.iter().filter(|region| region.stored.owner == node).nth(1).is_some();
        let overloaded = self.members.adjust_capacities(now_us, has_spare_region);
        let capacities: Vec<f32> =
            eligible_nodes.iter().map(|node| self.members.nodes[node].capacity).collect();
        let region_load = |region: &Region| {
            let node = region.destination.or((!region.stored.releasing).then_some(region.stored.owner));
            let node = node.and_then(|node| eligible_nodes.binary_search(&node).ok());
            RegionLoad { centre: region.centre, load: region.mean_load(), node, movable: false }
        };
        let mut region_loads: Vec<RegionLoad> = self.regions.iter().map(region_load).collect();
        if load_ratios(&region_loads, &capacities).iter().all(|ratio| (ratio - 1.0).abs() <= TOLERANCE) {
            self.even_at_us = now_us;
        }
        let loads_are_known = self.regions.iter().all(|region| region.state != RegionState::Claiming);
        let rebalance_reason = match () {
            () if self
                .joined_us
                .take_if(|joined_us| loads_are_known || now_us >= *joined_us + LOAD_REPORT_TIMEOUT_US)
                .is_some() =>
            {
                Some(MoveReason::Join)
            }
            () if overloaded => Some(MoveReason::Overload),
            () if now_us >= self.even_at_us + UNEVEN_US => Some(MoveReason::Balance),
            () => None,
        };
        if let Some(reason) = rebalance_reason {
            self.even_at_us = now_us;
            for (region_load, region) in region_loads.iter_mut().zip(&self.regions) {
                let may_move =
                    reason != MoveReason::Balance || now_us >= region.assigned_us + MOVE_COOLDOWN_US;
                region_load.movable = may_move && !region.stored.ending;
            }
        } else if region_loads.iter().all(|region_load| region_load.node.is_some()) {
            return;
        }
        if rebalance_reason != Some(MoveReason::Balance) {
            // Only routine balancing can wait to see whether a load lasts. Other moves use the current load, not the
            // mean.
            region_loads
                .iter_mut()
                .zip(&self.regions)
                .for_each(|(region_load, region)| region_load.load = region.load());
        }
        let before = region_loads.clone();
        place(&mut region_loads, &capacities);
        for ((region, before), after) in self.regions.iter_mut().zip(before).zip(region_loads) {
            let Some(node) =
                after.node.filter(|_| after.node != before.node).map(|node| eligible_nodes[node])
            else {
                continue;
            };
            let stays = node == region.stored.owner && !region.stored.releasing;
            region.destination = (!stays).then_some(node);
            if before.node.is_some() && self.members.nodes.contains_key(&region.stored.owner) {
                region.reason = rebalance_reason.filter(|_| !stays);
            }
        }
    }

    /// Asks owners to release the regions that are moving, and assigns each unowned region to its destination.
    fn advance_moves(&mut self, now_us: u64, eligible_nodes: &[u64]) {
        let is_moving = |region: &&Region| {
            region.stored.releasing && self.members.nodes.contains_key(&region.stored.owner)
        };
        let mut moving = self.regions.iter().filter(is_moving).count();
        for region in &mut self.regions {
            let owner = region.stored.owner;
            if !self.members.nodes.contains_key(&owner) {
                if let Some(node) = region.destination {
                    self.moves
                        .extend(region.reason.take().filter(|_| owner != 0 || node != region.released_by));
                    region.assign(node, now_us);
                }
                continue;
            }
            let evicted = eligible_nodes.binary_search(&owner).is_err();
            if (evicted || region.destination.is_some())
                && !region.stored.releasing
                && moving < MAX_MOVES_AT_ONCE
            {
                (region.stored.releasing, moving) = (true, moving + 1);
                region.reason = region.reason.filter(|_| !evicted).or(Some(MoveReason::Drain));
            }
        }
    }

    /// The state to store, if it differs from the stored state.
    pub fn poll_state(&self) -> Option<StoredState> {
        let StoredState { version, origin_unix_us, serial, clock_offset_us, .. } = self.stored;
        let (of_maps, of_instances) = self.regions.split_at(self.regions.len() - self.instance_count());
        let is_retired = |region: &&stored_state::Region| {
            region.region as usize >= of_maps.len() && !SpaceId(region.region).is_instance()
        };
        let retired = self.stored.regions.iter().filter(is_retired).copied();
        let [of_maps, of_instances] =
            [of_maps, of_instances].map(|regions| regions.iter().map(|region| region.stored));
        let mut state = StoredState {
            clock_offset_us,
            version,
            origin_unix_us,
            serial,
            secret_fingerprint: self.stored.secret_fingerprint.clone(),

            regions: of_maps.chain(retired).chain(of_instances).collect(),
            nodes: self.members.stored(),
            absent_drained_nodes: self.members.absent_drained_nodes.clone(),
            ..self.instances.stored()
        };
        self.pushes.write_state(&mut state);
        let is_changed = if self.decided_us >= self.stored_us + STORE_MARKS_US {
            state != self.stored
        } else {
            let mut with_old_marks = state.clone();
            for (new, old) in with_old_marks.regions.iter_mut().zip(&self.stored.regions) {
                new.high_water_mark = old.high_water_mark;
            }
            with_old_marks != self.stored
        };
        is_changed.then_some(StoredState { serial: serial + 1, ..state })
    }

    pub fn handle_stored(&mut self, state: StoredState) {
        for region in &state.regions {
            if self.unstored_assignments.get(&region.region).is_some_and(|it| it.epoch <= region.epoch) {
                self.unstored_assignments.remove(&region.region);
            }
        }
        if self.pushes.handle_state_stored(self.decided_us, state.world_version) {
            self.add_new_maps();
        }
        (self.stored, self.stored_us) = (state, self.decided_us);
    }

    /// Adds the regions of the maps that the active world has added. Their ids follow those of the other maps' regions.
    fn add_new_maps(&mut self) {
        let world = &self.pushes.active().summary;
        let known = self.regions.len() - self.instance_count();
        let added = world.regions.iter().zip(centres(&world.regions)).skip(known);
        // A region with the id of a region that a migration has retired continues that region's log.
        let stored = &self.stored.regions;
        let retired =
            |id: u32| stored.binary_search_by_key(&id, |it| it.region).ok().map(|index| stored[index]);
        self.regions.splice(
            known..known,
            added.map(|(&shape, centre)| Region::new(shape, Some(centre), retired(shape.region))),
        );
        self.regions
            .iter_mut()
            .zip(centres(&world.regions))
            .for_each(|(region, centre)| region.centre = Some(centre));
        self.instances.set_maps(world);
    }

    /// The regions and the world versions that a node should have.
    pub fn heartbeat_response(&self, now_us: u64, node: u64) -> HeartbeatResponse {
        let (assignments, world) = (self.assignment(node), Some(self.pushes.versions()));
        let orphan_query = self.pushes.orphan_query();
        HeartbeatResponse {
            world_us: now_us,
            assignments,
            world,
            orphan_query,
            ..HeartbeatResponse::default()
        }
    }

    /// Every region that a node should own. A node opens its regions in this order, so regions that were awake come
    /// first.
    pub fn assignment(&self, node: u64) -> Vec<RegionAssignment> {
        let stored =
            self.stored.regions.iter().filter(|it| !self.unstored_assignments.contains_key(&it.region));
        let held = stored.chain(self.unstored_assignments.values()).filter(|region| region.owner == node);
        let awake = self.regions.iter().filter(|region| region.last_report.state() == RegionState::Awake);
        let awake: Vec<u32> = awake.map(|region| region.shape.region).collect();
        let (first, rest): (Vec<_>, Vec<_>) =
            held.partition(|held| awake.binary_search(&held.region).is_ok());
        first
            .into_iter()
            .chain(rest)
            .map(|held: &stored_state::Region| RegionAssignment {
                high_water_mark: held.high_water_mark,
                region: held.region,
                epoch: held.epoch,
                existed: held.existed,
                release: held.releasing,
                map: held.map,
                end: held.ending,
            })
            .collect()
    }

    /// The reason for each move of a region since the last call.
    pub fn drain_moves(&mut self) -> impl Iterator<Item = MoveReason> {
        self.moves.drain(..)
    }

    pub fn node_count(&self) -> usize {
        self.members.nodes.len()
    }

    pub fn instance_count(&self) -> usize {
        instances::count(&self.regions)
    }

    pub fn has_region(&self, id: u32) -> bool {
        self.regions.binary_search_by_key(&id, |region| region.shape.region).is_ok()
    }

    /// A region is unowned until a node has claimed its log.
    pub fn regions_unowned(&self) -> usize {
        self.regions.iter().filter(|region| !region.state.is_owned()).count()
    }

    /// Whether [`Self::status`] would miss NPCs only because nodes have not yet reported to this coordinator.
    pub fn awaits_first_reports(&self, now_us: u64) -> bool {
        now_us < self.started_us + FIRST_REPORTS_US
            && self.node_count() > 0
            && self.regions.iter().any(|region| region.stored.existed && !region.has_report())
    }

    pub fn status(&self, now_us: u64) -> StatusResponse {
        let total_load: f32 = self.regions.iter().map(Region::load).sum();
        let mut nodes: Vec<NodeStatus> = (self.members.nodes.iter())
            .map(|(&node, member)| {
                let held = || {
                    self.regions
                        .iter()
                        .filter(|region| region.stored.owner == node && region.state.is_owned())
                };
                NodeStatus {
                    name: member.name.clone(),
                    regions: held().count() as u32,
                    npcs: held().fold(0, |sum, region| sum.saturating_add(region.last_report.npcs)),
                    degradation_level: member.degradation_level,
                    tick_us: member.tick_us,
                    draining: member.draining || member.stopping,
                    cut_off: member.is_cut_off(),
                    load_share: held().fold(0.0, |sum, region| sum + region.load()) / total_load,
                }
            })
            .collect();
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        let maps = self.instances.map_names();
        let is_of_removed_map =
            |region: &Region| maps.get(region.shape.map as usize).is_some_and(String::is_empty);
        let is_listed = |region: &&Region| {
            !is_of_removed_map(region) || region.last_report.npcs > 0 || region.state == RegionState::Damaged
        };
        let regions = self.regions.iter().filter(is_listed).map(|region| {
            let holder = self.members.nodes.get(&region.stored.owner).filter(|_| region.state.is_owned());
            let node = holder.map(|member| member.name.clone()).unwrap_or_default();
            RegionStatus {
                shape: Some(region.shape),
                node,
                epoch: region.stored.epoch,
                state: region.state.into(),
                npcs: region.last_report.npcs,
            }
        });
        let counted = self
            .regions
            .iter()
            .map(|region| i128::from(region.last_report.npcs) + i128::from(region.last_report.npcs_exported));
        let gateway_loads = self.members.gateway_loads();
        StatusResponse {
            world: self.pushes.active().world.name.clone(),
            world_version: self.stored.world_version,
            tick: self.tick_at(now_us),
            nodes,
            regions: regions.collect(),
            npcs: counted.sum::<i128>().try_into().unwrap_or(0),
            gateways: gateway_loads.len() as u32,
            clients: gateway_loads.iter().fold(0, |sum, gateway| sum.saturating_add(gateway.clients)),
            gateway_loads,
            crossings: self.members.nodes.values().flat_map(|member| &member.crossings).copied().collect(),
            maps,
            store_error: String::new(),
        }
    }
}
