use std::collections::BTreeMap;

use prost::Message;
use throng_proto::Letter;
use throng_proto::bus::{Envelope, envelope::Body};
use throng_proto::coordinator::{
    HeartbeatRequest, NodeStatus, RegionReport, RegionState, RegionStatus, ReportGatewayRequest,
    StatusResponse, StoredState, Tenure, WorldSummary, WorldVersions, stored_state,
};
use throng_spatial::SpaceId;
use tonic::Status;

use crate::SECOND_US;
use crate::instances::{self, Instances};
use crate::members::Members;
use crate::placement::{Piece, fullness, place};
use crate::regions::{MoveReason, Region, centres};

/// With no node to begin with, the first waits this long for others that were started with it.
const GATHER_US: u64 = 500_000;
/// A new node waits for its share until regions that are being claimed have reported their load, but no longer.
const WEIGHING_US: u64 = 5 * SECOND_US;
/// A region stands still while it moves, and stands longer if it has to queue behind many others.
const MAX_MOVES_AT_ONCE: usize = 16;
/// Nodes are evened out when one has been this far from its share for this long.
const TOLERANCE: f32 = 0.25;
const UNEVEN_US: u64 = 10 * SECOND_US;
/// After a move, a region is not moved again for mere unevenness until this has passed.
const SETTLE_US: u64 = 60 * SECOND_US;
/// A region that keeps panicking is restarted no more often than this.
const RESTART_GAP_US: u64 = SECOND_US;
/// A longer gap between calls means that the coordinator was held up, not that its nodes were silent.
const HELD_UP_US: u64 = SECOND_US;
/// The state is stored this often if only the logs' high-water marks have changed.
const STORE_MARKS_US: u64 = SECOND_US;
/// By this long after the coordinator starts, each node has reported or has been replaced.
const FIRST_REPORTS_US: u64 = 5 * SECOND_US;

/// All that the coordinator decides. It is told the time, in microseconds of world time, and does no I/O.
///
/// After any `handle_*` call, and ten times a second, call [`Self::decide`]. Store what [`Self::poll_state`] gives and
/// report that with [`Self::handle_stored`]. Nodes are told only what is stored, so no epoch is given out twice.
/// After either, send what [`Self::poll_letters`] gives.
pub struct Coordinator {
    world: String,
    tick_hz: u32,
    stored: StoredState,
    /// The world to be run, which may not be stored yet, and the one to be fetched.
    versions: WorldVersions,
    members: Members,
    /// In order of id.
    regions: Vec<Region>,
    instances: Instances,
    /// Tenures that nodes hold and that `stored` lacks, because the store has gone back in time.
    unstored_tenures: BTreeMap<u32, stored_state::Region>,
    /// The highest version of the world that any node has fetched.
    highest_world_version: u64,
    /// How many times a heartbeat has shown the store to have lost writes, since that was last asked.
    repairs: u64,
    started_us: u64,
    stored_us: u64,
    decided_us: u64,
    gathering_until_us: u64,
    /// When the latest node that has yet to be given its share joined.
    joined_us: Option<u64>,
    even_at_us: u64,
    moves: Vec<MoveReason>,
}

impl Coordinator {
    pub fn new(world: &WorldSummary, stored: StoredState, now_us: u64) -> Coordinator {
        let stored_region = |id: u32| stored.regions.binary_search_by_key(&id, |region| region.region).ok();
        let lasting = world.regions.iter().zip(centres(&world.regions)).map(|(&shape, centre)| {
            Region::new(shape, Some(centre), stored_region(shape.region).map(|index| stored.regions[index]))
        });
        let instances = Instances::restore(world, &stored);
        let of_instances = stored.regions.iter().filter(|region| SpaceId(region.region).is_instance());
        Coordinator {
            world: world.name.clone(),
            tick_hz: world.tick_hz,
            members: Members::restore(&stored.nodes, SECOND_US / u64::from(world.tick_hz), now_us),
            regions: lasting.chain(of_instances.map(|&region| instances.region(region))).collect(),
            instances,
            versions: WorldVersions { active: stored.world_version, staged: 0 },
            unstored_tenures: BTreeMap::new(),
            highest_world_version: stored.world_version,
            repairs: 0,
            stored,
            started_us: now_us,
            stored_us: now_us,
            decided_us: now_us,
            gathering_until_us: 0,
            joined_us: None,
            even_at_us: now_us,
            moves: Vec::new(),
        }
    }

    pub fn handle_heartbeat(&mut self, now_us: u64, beat: &HeartbeatRequest) -> Result<(), Status> {
        self.check_origin(beat.origin_unix_us)?;
        if self.members.nodes.is_empty() {
            self.gathering_until_us = now_us + GATHER_US;
        }
        if self.members.hear_node(now_us, beat)? {
            tracing::info!(node = beat.name, "a node has joined");
            self.joined_us = Some(now_us);
        }
        self.notice_lost_push(beat.world.unwrap_or_default());
        for report in &beat.regions {
            if report.state().is_owned() && now_us < self.started_us + FIRST_REPORTS_US {
                self.instances.restore_lost(now_us, &mut self.regions, report);
            }
            if let Ok(index) = self.regions.binary_search_by_key(&report.region, |region| region.shape.region)
            {
                if self.regions[index].lacks_tenure(beat.incarnation, report) {
                    self.restore_lost_tenure(now_us, index, beat.incarnation, report);
                }
                self.regions[index].hear(beat.incarnation, report);
            }
        }
        Ok(())
    }

    /// The node keeps the region, since its memory may be all that is left of the region's log.
    fn restore_lost_tenure(&mut self, now_us: u64, index: usize, node: u64, report: &RegionReport) {
        if self.unstored_tenures.is_empty() {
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
        self.unstored_tenures.insert(report.region, region.stored);
    }

    /// Nodes do not keep a world's files, so a push that the store has lost has to be made again.
    fn notice_lost_push(&mut self, WorldVersions { active: version, staged }: WorldVersions) {
        if version > self.highest_world_version() {
            tracing::error!("NATS has lost version {version} of the world, which was live. Push it again");
            self.repairs += 1;
        }
        self.highest_world_version = self.highest_world_version.max(version).max(staged);
    }

    /// A new world's version must be above this.
    pub fn highest_world_version(&self) -> u64 {
        self.highest_world_version.max(self.versions.active)
    }

    pub fn take_repairs(&mut self) -> u64 {
        std::mem::take(&mut self.repairs)
    }

    pub fn handle_broken_stream(&mut self, now_us: u64, node: u64) {
        let holds_regions = self.regions.iter().any(|region| region.stored.owner == node);
        self.members.lose_stream(now_us, node, holds_regions);
    }

    pub fn handle_gateway(&mut self, now_us: u64, report: &ReportGatewayRequest) -> Result<(), Status> {
        self.check_origin(report.origin_unix_us)?;
        self.members.hear_gateway(now_us, report);
        Ok(())
    }

    /// Takes any message from the bus.
    pub fn handle_letter(&mut self, now_us: u64, payload: &[u8]) {
        // A node may yet report an instance whose id the stored state takes to be free. Gateways repeat commands.
        if let Ok(Envelope { sender, body: Some(Body::Commands(commands)) }) = Envelope::decode(payload)
            && !self.awaits_first_reports(now_us)
        {
            for order in &commands.orders {
                self.instances.handle_order(self.tick_at(now_us), &mut self.regions, sender, order);
            }
        }
    }

    pub fn poll_letters(&mut self, now_us: u64) -> Vec<Letter> {
        self.instances.poll_letters(now_us, &self.stored)
    }

    fn tick_at(&self, now_us: u64) -> u64 {
        now_us / 1000 * u64::from(self.tick_hz) / 1000
    }

    fn check_origin(&self, origin_unix_us: u64) -> Result<(), Status> {
        if origin_unix_us == self.stored.origin_unix_us {
            return Ok(());
        }
        Err(Status::failed_precondition(
            "this is not the cluster that was joined: its store is new. Restart to join it",
        ))
    }

    pub fn handle_drain(&mut self, name: &str) -> Result<(), Status> {
        let nodes = &mut self.members.nodes;
        let others_can_take =
            nodes.values().any(|member| member.name != name && !member.draining && !member.stopping);
        let names: Vec<String> = nodes.values().map(|member| member.name.clone()).collect();
        let Some(member) = nodes.values_mut().find(|member| member.name == name) else {
            return Err(Status::not_found(format!("no node is named {name:?}; the nodes are {names:?}")));
        };
        if !others_can_take {
            return Err(Status::failed_precondition(format!(
                "{name:?} is the last node that can hold regions. Start another first, or stop it, which stores them"
            )));
        }
        member.draining = true;
        Ok(())
    }

    /// Has every node and gateway fetch a world. 0 withdraws it.
    pub fn stage(&mut self, version: u64) {
        self.versions.staged = version;
    }

    /// Has every node run the staged world, once that is stored.
    pub fn activate(&mut self, name: &str) {
        (self.versions.active, self.world) = (self.versions.staged, name.to_owned());
    }

    /// What nodes and gateways are to be told.
    pub fn world_versions(&self) -> WorldVersions {
        WorldVersions { active: self.stored.world_version, staged: self.versions.staged }
    }

    /// Who has yet to fetch the staged world or, once it is active, to run it.
    pub fn laggards(&self) -> Vec<String> {
        self.members.behind(self.versions)
    }

    pub fn decide(&mut self, now_us: u64) {
        let elapsed_us = now_us.saturating_sub(std::mem::replace(&mut self.decided_us, now_us));
        if elapsed_us > HELD_UP_US {
            self.members.forgive_silence(now_us);
        }
        self.regions.iter_mut().for_each(|region| region.pass_time(elapsed_us.min(HELD_UP_US)));
        self.instances.expire(self.tick_at(now_us), &mut self.regions);
        self.members.expire(now_us);
        let takers = self.members.takers();
        self.follow_moves(now_us, &takers);
        if !takers.is_empty() && now_us >= self.gathering_until_us {
            self.plan(now_us, &takers);
        }
        self.advance_moves(now_us, &takers);
    }

    /// Notes the regions that have been let go of, and the destinations that will no longer do.
    fn follow_moves(&mut self, now_us: u64, takers: &[u64]) {
        for region in &mut self.regions {
            region.destination.take_if(|node| takers.binary_search(node).is_err());
            let lost = region.state == RegionState::Lost && now_us >= region.assigned_us + RESTART_GAP_US;
            if !self.members.nodes.contains_key(&region.stored.owner) {
                // The owner is kept until another is found: a node that was only cut off then carries on.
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

    /// Chooses destinations.
    fn plan(&mut self, now_us: u64, takers: &[u64]) {
        let has_some_to_give =
            |node: u64| self.regions.iter().filter(|region| region.stored.owner == node).nth(1).is_some();
        let overloaded = self.members.adjust_capacities(now_us, has_some_to_give);
        let capacities: Vec<f32> = takers.iter().map(|node| self.members.nodes[node].capacity).collect();
        let piece = |region: &Region| {
            let node = region.destination.or((!region.stored.releasing).then_some(region.stored.owner));
            let node = node.and_then(|node| takers.binary_search(&node).ok());
            Piece { centre: region.centre, load: region.usual_load(), node, movable: false }
        };
        let mut pieces: Vec<Piece> = self.regions.iter().map(piece).collect();
        if fullness(&pieces, &capacities).iter().all(|fullness| (fullness - 1.0).abs() <= TOLERANCE) {
            self.even_at_us = now_us;
        }
        let is_weighed = self.regions.iter().all(|region| region.state != RegionState::Claiming);
        let evening_out = match () {
            () if self
                .joined_us
                .take_if(|joined_us| is_weighed || now_us >= *joined_us + WEIGHING_US)
                .is_some() =>
            {
                Some(MoveReason::Join)
            }
            () if overloaded => Some(MoveReason::Overload),
            () if now_us >= self.even_at_us + UNEVEN_US => Some(MoveReason::Balance),
            () => None,
        };
        if let Some(reason) = evening_out {
            self.even_at_us = now_us;
            for (piece, region) in pieces.iter_mut().zip(&self.regions) {
                let has_settled = reason != MoveReason::Balance || now_us >= region.assigned_us + SETTLE_US;
                piece.movable = has_settled && !region.stored.ending;
            }
        } else if pieces.iter().all(|piece| piece.node.is_some()) {
            return;
        }
        if evening_out != Some(MoveReason::Balance) {
            // Only mere unevenness can wait to see whether a load lasts.
            pieces.iter_mut().zip(&self.regions).for_each(|(piece, region)| piece.load = region.load());
        }
        let before = pieces.clone();
        place(&mut pieces, &capacities);
        for ((region, before), after) in self.regions.iter_mut().zip(before).zip(pieces) {
            let Some(node) = after.node.filter(|_| after.node != before.node).map(|node| takers[node]) else {
                continue;
            };
            let stays = node == region.stored.owner && !region.stored.releasing;
            region.destination = (!stays).then_some(node);
            if before.node.is_some() && self.members.nodes.contains_key(&region.stored.owner) {
                region.reason = evening_out.filter(|_| !stays);
            }
        }
    }

    /// Asks owners to let go, and gives what nobody holds to its destination.
    fn advance_moves(&mut self, now_us: u64, takers: &[u64]) {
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
            let evicted = takers.binary_search(&owner).is_err();
            if (evicted || region.destination.is_some())
                && !region.stored.releasing
                && moving < MAX_MOVES_AT_ONCE
            {
                (region.stored.releasing, moving) = (true, moving + 1);
                region.reason = region.reason.filter(|_| !evicted).or(Some(MoveReason::Drain));
            }
        }
    }

    /// The state to store, if it differs from what is stored.
    pub fn poll_state(&self) -> Option<StoredState> {
        let StoredState { version, origin_unix_us, serial, .. } = self.stored;
        let state = StoredState {
            version,
            origin_unix_us,
            serial,
            secret_fingerprint: self.stored.secret_fingerprint.clone(),
            world_version: self.versions.active,
            regions: self.regions.iter().map(|region| region.stored).collect(),
            nodes: self.members.stored(),
            ..self.instances.stored()
        };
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
            if self.unstored_tenures.get(&region.region).is_some_and(|it| it.epoch <= region.epoch) {
                self.unstored_tenures.remove(&region.region);
            }
        }
        (self.stored, self.stored_us) = (state, self.decided_us);
    }

    /// All that a node should hold. A node opens its regions in this order, so those that were awake come first.
    pub fn assignment(&self, node: u64) -> Vec<Tenure> {
        let stored = self.stored.regions.iter().filter(|it| !self.unstored_tenures.contains_key(&it.region));
        let held = stored.chain(self.unstored_tenures.values()).filter(|region| region.owner == node);
        let awake = self.regions.iter().filter(|region| region.figures.state() == RegionState::Awake);
        let awake: Vec<u32> = awake.map(|region| region.shape.region).collect();
        let (first, rest): (Vec<_>, Vec<_>) =
            held.partition(|held| awake.binary_search(&held.region).is_ok());
        first
            .into_iter()
            .chain(rest)
            .map(|held: &stored_state::Region| Tenure {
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

    /// Why each region that has changed nodes since the last call did so.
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

    /// Whether [`Self::status`] would miss NPCs only because nodes have yet to report to this coordinator.
    pub fn awaits_first_reports(&self, now_us: u64) -> bool {
        now_us < self.started_us + FIRST_REPORTS_US
            && self.node_count() > 0
            && self.regions.iter().any(|region| region.stored.existed && !region.has_figures())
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
                    npcs: held().fold(0, |sum, region| sum.saturating_add(region.figures.npcs)),
                    degradation_level: member.degradation_level,
                    tick_us: member.tick_us,
                    draining: member.draining || member.stopping,
                    cut_off: member.is_cut_off(),
                    load_share: held().fold(0.0, |sum, region| sum + region.load()) / total_load,
                }
            })
            .collect();
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        let regions = self.regions.iter().map(|region| {
            let holder = self.members.nodes.get(&region.stored.owner).filter(|_| region.state.is_owned());
            let node = holder.map(|member| member.name.clone()).unwrap_or_default();
            RegionStatus {
                shape: Some(region.shape),
                node,
                epoch: region.stored.epoch,
                state: region.state.into(),
                npcs: region.figures.npcs,
            }
        });
        let counted = self
            .regions
            .iter()
            .map(|region| i128::from(region.figures.npcs) + i128::from(region.figures.npcs_exported));
        let (gateways, clients) = self.members.gateways_and_clients();
        StatusResponse {
            world: self.world.clone(),
            world_version: self.stored.world_version,
            tick: self.tick_at(now_us),
            nodes,
            regions: regions.collect(),
            npcs: counted.sum::<i128>().try_into().unwrap_or(0),
            gateways,
            clients,
            crossings: self.members.nodes.values().flat_map(|member| &member.crossings).copied().collect(),
            maps: self.instances.map_names(),
            store_error: String::new(),
        }
    }
}
