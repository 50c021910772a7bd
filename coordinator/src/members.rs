//! Tracks the nodes and gateways that are alive.

use std::collections::BTreeMap;

use throng_proto::coordinator::{
    Crossing, GatewayStatus, HeartbeatRequest, ReportGatewayRequest, StoredState, WorldVersions, stored_state,
};
use tonic::Status;

use crate::SECOND_US;

/// A node is considered dead after this long without a heartbeat, which is six missed heartbeats.
const NODE_TIMEOUT_US: u64 = 1_500_000;
/// The timeout for a node whose heartbeat stream has broken. Such a node is probably dead, and a live node reconnects
/// within a third of this.
const BROKEN_STREAM_US: u64 = 700_000;
/// After the coordinator starts or stalls, nodes and gateways get this long to report.
const GRACE_US: u64 = 3 * SECOND_US;
/// A node that has had no NATS connection for this long, while another node has had one, is considered dead. No NATS
/// election takes this long.
const CUT_OFF_US: u64 = 15 * SECOND_US;
const GATEWAY_TIMEOUT_US: u64 = 3 * SECOND_US;
const MAX_MEMBERS: usize = 1024;
const MAX_NAME_BYTES: usize = 64;
const MAX_CROSSINGS: usize = 64;

/// A node that has been degraded for this long, while another has room, is given a smaller share.
const OVERLOAD_US: u64 = 5 * SECOND_US;
/// A node that has had room for this long gets part of its share back.
const RECOVERY_US: u64 = 60 * SECOND_US;
const MIN_CAPACITY: f32 = 0.02;

pub struct Member {
    pub name: String,
    /// An operator has asked for the node's regions to be moved away.
    pub draining: bool,
    pub stopping: bool,
    pub degradation_level: u32,
    pub tick_us: u32,
    /// The node's share of the load, relative to a healthy node's 1.
    pub capacity: f32,
    pub crossings: Vec<Crossing>,
    world: WorldVersions,
    /// Whether the node has no NATS connection, and when that last changed.
    cut_off: (bool, u64),
    dead_at_us: u64,
    /// When the node last started or stopped being degraded or having room, or last had its capacity adjusted.
    steady_since_us: u64,
}

pub struct Members {
    pub nodes: BTreeMap<u64, Member>,
    /// Drained nodes that were taken for dead, oldest first. A node that was only paused or cut off returns drained.
    pub absent_drained_nodes: Vec<u64>,
    /// By incarnation: each gateway's last report, and when the gateway times out.
    gateways: BTreeMap<u64, (ReportGatewayRequest, u64)>,
    /// Until this time a running gateway may be missing from `gateways`, because gateways are not stored.
    grace_until_us: u64,
    period_us: u64,
}

impl Member {
    fn new(name: String, now_us: u64) -> Member {
        Member {
            name,
            draining: false,
            stopping: false,
            degradation_level: 0,
            tick_us: 0,
            capacity: 1.0,
            crossings: Vec::new(),
            world: WorldVersions::default(),
            cut_off: (false, now_us),
            dead_at_us: now_us + GRACE_US,
            steady_since_us: now_us,
        }
    }

    pub fn is_cut_off(&self) -> bool {
        self.cut_off.0
    }

    /// Whether the node could take twice its load without degrading.
    fn has_room(&self, period_us: u64) -> bool {
        self.degradation_level == 0 && u64::from(self.tick_us) < period_us * 2 / 5
    }
}

impl Members {
    pub fn restore(stored: &StoredState, period_us: u64, now_us: u64) -> Members {
        let member = |node: &stored_state::Node| Member {
            draining: node.draining,
            ..Member::new(node.name.clone(), now_us)
        };
        Members {
            nodes: stored.nodes.iter().map(|node| (node.incarnation, member(node))).collect(),
            absent_drained_nodes: stored.absent_drained_nodes.clone(),
            gateways: BTreeMap::new(),
            // Nothing can have joined a cluster that has never stored its regions.
            grace_until_us: if stored.regions.is_empty() { 0 } else { now_us + GRACE_US },
            period_us,
        }
    }

    pub fn stored(&self) -> Vec<stored_state::Node> {
        let node = |(&incarnation, member): (&u64, &Member)| stored_state::Node {
            incarnation,
            name: member.name.clone(),
            draining: member.draining,
        };
        self.nodes.iter().map(node).collect()
    }

    /// Returns whether the node is new.
    pub fn handle_heartbeat(&mut self, now_us: u64, beat: &HeartbeatRequest) -> Result<bool, Status> {
        let is_new = !self.nodes.contains_key(&beat.incarnation);
        if is_new {
            self.admit(beat)?;
        }
        let member =
            self.nodes.entry(beat.incarnation).or_insert_with(|| Member::new(beat.name.clone(), now_us));
        member.draining |=
            self.absent_drained_nodes.extract_if(.., |node| *node == beat.incarnation).count() > 0;
        let condition = |member: &Member| (member.degradation_level > 0, member.has_room(self.period_us));
        let before = condition(member);
        (member.degradation_level, member.tick_us, member.stopping) =
            (beat.degradation_level, beat.tick_us, beat.stopping);
        (member.world, member.dead_at_us) = (beat.world.unwrap_or_default(), now_us + NODE_TIMEOUT_US);
        member.crossings = beat.crossings.iter().take(MAX_CROSSINGS).copied().collect();
        if member.cut_off.0 != beat.cut_off {
            member.cut_off = (beat.cut_off, now_us);
        }
        if condition(member) != before {
            member.steady_since_us = now_us;
        }
        Ok(is_new)
    }

    fn admit(&self, beat: &HeartbeatRequest) -> Result<(), Status> {
        let name = &beat.name;
        if name.is_empty()
            || name.len() > MAX_NAME_BYTES
            || name.contains(char::is_control)
            || beat.incarnation == 0
        {
            Err(Status::invalid_argument(format!(
                "a node's name must be 1 to {MAX_NAME_BYTES} bytes of printable text"
            )))
        } else if self.nodes.values().any(|member| member.name == *name) {
            // The node retries after this error: after a crash, the previous holder of the name is about to time out.
            Err(Status::already_exists(format!(
                "another node is named {name:?}; stop it, or give this one another --name"
            )))
        } else if beat.cut_off {
            Err(Status::unavailable("it admits no node that cannot reach NATS"))
        } else if self.nodes.len() >= MAX_MEMBERS {
            Err(Status::resource_exhausted(format!(
                "the cluster has {MAX_MEMBERS} nodes, which is its limit"
            )))
        } else {
            Ok(())
        }
    }

    pub fn handle_broken_stream(&mut self, now_us: u64, incarnation: u64, holds_regions: bool) {
        if let Some(member) = self.nodes.get_mut(&incarnation) {
            let wait_us = if member.stopping && !holds_regions { 0 } else { BROKEN_STREAM_US };
            member.dead_at_us = member.dead_at_us.min(now_us + wait_us);
        }
    }

    pub fn drain(&mut self, name: &str) -> Result<(), Status> {
        let others_can_take =
            self.nodes.values().any(|member| member.name != name && !member.draining && !member.stopping);
        let names: Vec<String> = self.nodes.values().map(|member| member.name.clone()).collect();
        let Some(member) = self.nodes.values_mut().find(|member| member.name == name) else {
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

    pub fn handle_gateway_report(&mut self, now_us: u64, report: &ReportGatewayRequest) {
        if self.gateways.len() < MAX_MEMBERS || self.gateways.contains_key(&report.incarnation) {
            self.gateways.insert(report.incarnation, (report.clone(), now_us + GATEWAY_TIMEOUT_US));
        }
    }

    /// In order of address.
    pub fn gateway_loads(&self) -> Vec<GatewayStatus> {
        let status = |(report, _): &(ReportGatewayRequest, u64)| {
            let ReportGatewayRequest { ref udp, clients, load, degradation_level, .. } = *report;
            GatewayStatus { udp: udp.clone(), clients, load, degradation_level }
        };
        let mut loads: Vec<_> = self.gateways.values().map(status).collect();
        loads.sort_by(|a, b| a.udp.cmp(&b.udp));
        loads
    }

    /// Whether every node and gateway has had time to report since the coordinator last started or stalled.
    pub fn are_all_known(&self, now_us: u64) -> bool {
        now_us >= self.grace_until_us
    }

    /// Names each member that has not fetched `wanted.staged`, or has not switched to `wanted.active`.
    pub fn outdated(&self, wanted: WorldVersions) -> Vec<String> {
        let is_outdated =
            |member: &&Member| member.world.staged < wanted.staged || member.world.active < wanted.active;
        let nodes =
            self.nodes.values().filter(is_outdated).map(|member| format!("the node {:?}", member.name));
        let gateways = self.gateways.values().filter(|(report, _)| {
            report.world_version < wanted.staged || report.active_version < wanted.active
        });
        nodes.chain(gateways.map(|_| "a gateway".to_owned())).collect()
    }

    pub fn reset_timeouts(&mut self, now_us: u64) {
        self.grace_until_us = now_us + GRACE_US;
        self.nodes.values_mut().for_each(|member| member.dead_at_us = now_us + GRACE_US);
    }

    pub fn expire(&mut self, now_us: u64) {
        self.gateways.retain(|_, &mut (_, dead_at_us)| now_us < dead_at_us);
        let has_long_been = |member: &Member, cut_off: bool| {
            member.cut_off.0 == cut_off && now_us >= member.cut_off.1 + CUT_OFF_US
        };
        let nats_is_up = self.nodes.values().any(|member| has_long_been(member, false));
        let is_lost =
            |member: &Member| now_us >= member.dead_at_us || nats_is_up && has_long_been(member, true);
        for (node, member) in self.nodes.extract_if(.., |_, member| is_lost(member)) {
            if member.draining && !member.stopping {
                self.absent_drained_nodes.push(node);
            }
            if member.cut_off.0 {
                tracing::warn!(node = member.name, "a node cannot reach NATS, and is taken for dead");
            } else if member.stopping {
                tracing::info!(node = member.name, "a node has left");
            } else {
                tracing::warn!(node = member.name, "a node has fallen silent, and is taken for dead");
            }
        }
        self.absent_drained_nodes.drain(..self.absent_drained_nodes.len().saturating_sub(MAX_MEMBERS));
    }

    /// The nodes that may be given regions. Draining nodes are eligible only when no other node is left.
    pub fn eligible_nodes(&self) -> Vec<u64> {
        let running = || self.nodes.iter().filter(|(_, member)| !member.stopping);
        let all_drained = running().all(|(_, member)| member.draining);
        running()
            .filter(|(_, member)| all_drained || !member.draining)
            .map(|(&incarnation, _)| incarnation)
            .collect()
    }

    /// Cuts the capacity of overloaded nodes, and restores that of recovered nodes. Returns whether any capacity was
    /// cut. A node with no spare region is not cut.
    pub fn adjust_capacities(&mut self, now_us: u64, has_spare_region: impl Fn(u64) -> bool) -> bool {
        let room_elsewhere =
            self.eligible_nodes().iter().any(|node| self.nodes[node].has_room(self.period_us));
        let mut cut = false;
        for (&node, member) in &mut self.nodes {
            let steady_us = now_us.saturating_sub(member.steady_since_us);
            if member.degradation_level > 0
                && room_elsewhere
                && steady_us >= OVERLOAD_US
                && has_spare_region(node)
            {
                (member.capacity, member.steady_since_us, cut) =
                    ((member.capacity * 0.6).max(MIN_CAPACITY), now_us, true);
            } else if member.has_room(self.period_us) && steady_us >= RECOVERY_US {
                (member.capacity, member.steady_since_us) = ((member.capacity * 1.25).min(1.0), now_us);
            }
        }
        cut
    }
}
