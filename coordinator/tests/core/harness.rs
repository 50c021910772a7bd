//! A coordinator with fake nodes and a fake store, on virtual time.

use std::collections::BTreeMap;
use std::sync::Arc;

use throng_coordinator::{Coordinator, MoveReason, WorldVersion};
use throng_proto::coordinator::{
    HeartbeatRequest, RegionAssignment, RegionReport, RegionState, StoredState, StoredWorld, WorldVersions,
};
use throng_world::{Files, World};

pub const REGIONS: usize = 16;
pub const WORLD: &str = "size: 2km\nregions: { columns: 4, rows: 4 }\n";
const STEP_US: u64 = 100_000;

/// The world that `text` describes, as a cluster's first version.
pub fn first_version(text: &str) -> WorldVersion {
    let world = World::compile(&Files::from_texts([("world.yaml".into(), text.into())])).unwrap();
    WorldVersion::new(Arc::new(StoredWorld { version: 1, ..Default::default() }), Arc::new(world))
}

/// A fake node, which applies its assignments at once.
#[derive(Default)]
pub struct Node {
    /// The epoch and the state of each region that the node holds.
    pub regions: BTreeMap<u32, (u64, RegionState)>,
    pub degradation_level: u32,
    pub stopping: bool,
    /// The node is cut off: it sends no heartbeats and receives no assignments.
    pub silent: bool,
    /// The node never finishes releasing a region.
    pub stuck: bool,
    pub without_nats: bool,
    /// The world versions that the node reports.
    pub world: WorldVersions,
}

/// A coordinator with fake nodes. Every step checks that no epoch is assigned twice, or sent before it is stored.
pub struct Rig {
    pub coordinator: Coordinator,
    /// By incarnation, which is also the node's name.
    pub nodes: BTreeMap<u64, Node>,
    pub loads: [u32; REGIONS],
    pub store_is_up: bool,
    /// Each move's time in seconds, and its reason.
    pub moves: Vec<(u64, MoveReason)>,
    pub now_us: u64,
    stored: StoredState,
    /// For each region, the highest epoch that was sent to a node, and that node.
    highest_sent: BTreeMap<u32, (u64, u64)>,
}

impl Rig {
    /// A cluster of nodes 1 to `nodes`, run until every region is placed.
    pub fn new(nodes: u64) -> Rig {
        let mut rig = Rig {
            coordinator: Coordinator::new(first_version(WORLD), StoredState::default(), 0),
            nodes: (1..=nodes).map(|node| (node, Node::default())).collect(),
            loads: [1000; REGIONS],
            store_is_up: true,
            moves: Vec::new(),
            now_us: 0,
            stored: StoredState::default(),
            highest_sent: BTreeMap::new(),
        };
        rig.run(2.0);
        rig
    }

    pub fn node(&mut self, node: u64) -> &mut Node {
        self.nodes.entry(node).or_default()
    }

    /// The new coordinator has only the stored state.
    pub fn restart_coordinator(&mut self) {
        self.coordinator = Coordinator::new(first_version(WORLD), self.stored.clone(), self.now_us);
    }

    pub fn run(&mut self, seconds: f32) {
        (0..(seconds * 1e6 / STEP_US as f32).round() as u64).for_each(|_| self.step());
    }

    /// The regions that a node is running, with their epochs.
    pub fn held_by(&self, node: u64) -> BTreeMap<u32, u64> {
        let awake = self.nodes[&node].regions.iter().filter(|(_, (_, state))| *state == RegionState::Awake);
        awake.map(|(&region, &(epoch, _))| (region, epoch)).collect()
    }

    /// For each node that is not cut off, how many regions it is running.
    pub fn shares(&self) -> Vec<usize> {
        self.nodes
            .iter()
            .filter(|(_, node)| !node.silent)
            .map(|(&node, _)| self.held_by(node).len())
            .collect()
    }

    pub fn reasons(&self) -> Vec<MoveReason> {
        self.moves.iter().map(|&(_, reason)| reason).collect()
    }

    fn step(&mut self) {
        self.now_us += STEP_US;
        for (&id, node) in self.nodes.iter().filter(|(_, node)| !node.silent) {
            let result = self.coordinator.handle_heartbeat(self.now_us, &node.heartbeat(id, &self.loads));
            assert!(result.is_ok() || node.without_nats, "{result:?}");
        }
        self.coordinator.decide(self.now_us);
        self.moves.extend(self.coordinator.drain_moves().map(|reason| (self.now_us / 1_000_000, reason)));
        if let Some(state) = self.coordinator.poll_state().filter(|_| self.store_is_up) {
            self.stored = state.clone();
            self.coordinator.handle_stored(state);
        }
        for (&id, node) in self.nodes.iter_mut().filter(|(_, node)| !node.silent) {
            let assignments = self.coordinator.assignment(id);
            for &RegionAssignment { region, epoch, .. } in &assignments {
                assert_eq!(self.stored.regions[region as usize].epoch, epoch, "told before it was stored");
                let last = self.highest_sent.insert(region, (epoch, id)).unwrap_or_default();
                assert!(epoch > last.0 || last == (epoch, id), "node {id} was told {epoch} after {last:?}");
            }
            node.apply_assignments(&assignments);
        }
    }
}

impl Node {
    fn heartbeat(&self, id: u64, loads: &[u32]) -> HeartbeatRequest {
        let report = |(&region, &(epoch, state)): (&u32, &(u64, RegionState))| RegionReport {
            region,
            epoch,
            state: state.into(),
            load: loads[region as usize],
            ..Default::default()
        };
        HeartbeatRequest {
            name: id.to_string(),
            incarnation: id,
            regions: self.regions.iter().map(report).collect(),
            degradation_level: self.degradation_level,
            stopping: self.stopping,
            cut_off: self.without_nats,
            world: Some(self.world),
            ..Default::default()
        }
    }

    fn apply_assignments(&mut self, assignments: &[RegionAssignment]) {
        let state = |assignment: &RegionAssignment| match self.regions.get(&assignment.region) {
            _ if assignment.release && self.stuck => RegionState::Releasing,
            _ if assignment.release => RegionState::Released,
            Some(&(epoch, state)) if epoch == assignment.epoch => state,
            _ => RegionState::Awake,
        };
        self.regions = assignments
            .iter()
            .map(|assignment| (assignment.region, (assignment.epoch, state(assignment))))
            .collect();
    }
}
