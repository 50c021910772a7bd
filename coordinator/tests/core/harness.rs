use std::collections::BTreeMap;

use throng_coordinator::{Coordinator, MoveReason, summarize};
use throng_proto::coordinator::{
    HeartbeatRequest, RegionReport, RegionState, StoredState, Tenure, WorldSummary,
};
use throng_world::{Files, World};

pub const REGIONS: usize = 16;
const STEP_US: u64 = 100_000;

/// Does at once as it is told.
#[derive(Default)]
pub struct Node {
    /// The epoch and the state of each region that it holds.
    pub regions: BTreeMap<u32, (u64, RegionState)>,
    pub degradation_level: u32,
    pub stopping: bool,
    /// Cut off: it neither speaks nor hears.
    pub silent: bool,
    /// It never finishes letting go of a region.
    pub stuck: bool,
    pub without_nats: bool,
}

/// Checks on every step that no epoch is told twice, or before it is stored.
pub struct Rig {
    pub coordinator: Coordinator,
    /// By incarnation, which is also the name.
    pub nodes: BTreeMap<u64, Node>,
    pub loads: [u32; REGIONS],
    pub store_is_up: bool,
    /// When each was made, in seconds.
    pub moves: Vec<(u64, MoveReason)>,
    pub now_us: u64,
    world: WorldSummary,
    stored: StoredState,
    /// Each region's highest epoch that a node has been told, and which node that was.
    told: BTreeMap<u32, (u64, u64)>,
}

impl Rig {
    /// Nodes 1 to `nodes`, settled.
    pub fn new(nodes: u64) -> Rig {
        let text = "size: 2km\nregions: { columns: 4, rows: 4 }\n";
        let world =
            summarize(&World::compile(&Files::from_texts([("world.yaml".into(), text.into())])).unwrap(), 1);
        let mut rig = Rig {
            coordinator: Coordinator::new(&world, StoredState::default(), 0),
            nodes: (1..=nodes).map(|node| (node, Node::default())).collect(),
            loads: [1000; REGIONS],
            store_is_up: true,
            moves: Vec::new(),
            now_us: 0,
            world,
            stored: StoredState::default(),
            told: BTreeMap::new(),
        };
        rig.run(2.0);
        rig
    }

    pub fn node(&mut self, node: u64) -> &mut Node {
        self.nodes.entry(node).or_default()
    }

    /// It keeps only what it had stored.
    pub fn restart_coordinator(&mut self) {
        self.coordinator = Coordinator::new(&self.world, self.stored.clone(), self.now_us);
    }

    pub fn run(&mut self, seconds: f32) {
        (0..(seconds * 1e6 / STEP_US as f32).round() as u64).for_each(|_| self.step());
    }

    /// The regions that a node is running, with their epochs.
    pub fn held_by(&self, node: u64) -> BTreeMap<u32, u64> {
        let awake = self.nodes[&node].regions.iter().filter(|(_, (_, state))| *state == RegionState::Awake);
        awake.map(|(&region, &(epoch, _))| (region, epoch)).collect()
    }

    /// How many regions each node that is not cut off is running.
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
            let heard = self.coordinator.handle_heartbeat(self.now_us, &node.heartbeat(id, &self.loads));
            assert!(heard.is_ok() || node.without_nats, "{heard:?}");
        }
        self.coordinator.decide(self.now_us);
        self.moves.extend(self.coordinator.drain_moves().map(|reason| (self.now_us / 1_000_000, reason)));
        if let Some(state) = self.coordinator.poll_state().filter(|_| self.store_is_up) {
            self.stored = state.clone();
            self.coordinator.handle_stored(state);
        }
        for (&id, node) in self.nodes.iter_mut().filter(|(_, node)| !node.silent) {
            let tenures = self.coordinator.assignment(id);
            for &Tenure { region, epoch, .. } in &tenures {
                assert_eq!(self.stored.regions[region as usize].epoch, epoch, "told before it was stored");
                let last = self.told.insert(region, (epoch, id)).unwrap_or_default();
                assert!(epoch > last.0 || last == (epoch, id), "node {id} was told {epoch} after {last:?}");
            }
            node.obey(&tenures);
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
            ..Default::default()
        }
    }

    fn obey(&mut self, tenures: &[Tenure]) {
        let state = |tenure: &Tenure| match self.regions.get(&tenure.region) {
            _ if tenure.release && self.stuck => RegionState::Releasing,
            _ if tenure.release => RegionState::Released,
            Some(&(epoch, state)) if epoch == tenure.epoch => state,
            _ => RegionState::Awake,
        };
        self.regions = tenures.iter().map(|tenure| (tenure.region, (tenure.epoch, state(tenure)))).collect();
    }
}
