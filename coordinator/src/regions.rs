//! One region, as the coordinator follows it from node to node.

use throng_proto::coordinator::{RegionReport, RegionShape, RegionState, stored_state};
use throng_spatial::{SpaceId, Vec2};

/// Two NPCs in memory count as one unit of reported work, so that a sleeping region weighs what waking it would.
const LOAD_PER_NPC: f32 = 0.5;
/// A region's usual load is its load averaged over about this long.
const USUAL_WINDOW_US: f32 = 20e6;
/// What a region costs with nothing in it. Beside this a stray fight or two is too slight to move regions for.
const LOAD_PER_REGION: f32 = 200.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveReason {
    /// Its node died.
    Failover,
    /// Its node was drained or stopped.
    Drain,
    /// A new node took its share.
    Join,
    /// The nodes had been uneven for a while.
    Balance,
    /// Its node was degraded.
    Overload,
}

impl MoveReason {
    pub const ALL: [MoveReason; 5] = [Self::Failover, Self::Drain, Self::Join, Self::Balance, Self::Overload];

    pub fn label(self) -> &'static str {
        ["failover", "drain", "join", "balance", "overload"][self as usize]
    }
}

/// The middle of each of the world's regions, with its spaces laid in a row, too far apart to be neighbours.
pub fn centres(shapes: &[RegionShape]) -> impl Iterator<Item = Vec2> {
    let stride_m = 2.0 * shapes.iter().map(|shape| shape.max_x.max(shape.max_y)).fold(0.0, f32::max);
    shapes.iter().map(move |&shape| {
        throng_spatial::RegionShape::from(shape).rect.centre() + Vec2::X * stride_m * shape.space as f32
    })
}

pub struct Region {
    pub shape: RegionShape,
    /// Where it lies among its neighbours. An instance has none.
    pub centre: Option<Vec2>,
    pub stored: stored_state::Region,
    /// As its owner last reported at this epoch.
    pub state: RegionState,
    /// The last report that had figures, from whichever tenure.
    pub figures: RegionReport,
    /// The node that is to have it next.
    pub destination: Option<u64>,
    /// Why it is changing hands. `None` at its first placement.
    pub reason: Option<MoveReason>,
    pub assigned_us: u64,
    /// The node that last let go of it. If the move falls through it gets the region back, and that is no move.
    pub released_by: u64,
    /// How long it has run since a player was last in it. A restart of the coordinator starts the count again.
    pub vacant_us: u64,
    /// `None` until a node has reported on it.
    usual_load: Option<f32>,
}

impl Region {
    pub fn new(shape: RegionShape, centre: Option<Vec2>, stored: Option<stored_state::Region>) -> Region {
        Region {
            stored: stored.unwrap_or(stored_state::Region { region: shape.region, ..Default::default() }),
            shape,
            centre,
            state: RegionState::Unspecified,
            figures: RegionReport::default(),
            destination: None,
            reason: None,
            assigned_us: 0,
            released_by: 0,
            vacant_us: 0,
            usual_load: None,
        }
    }

    pub fn is_instance(&self) -> bool {
        SpaceId(self.shape.space).is_instance()
    }

    pub fn load(&self) -> f32 {
        LOAD_PER_REGION + self.figures.npcs as f32 * LOAD_PER_NPC + self.figures.load as f32
    }

    pub fn usual_load(&self) -> f32 {
        self.usual_load.unwrap_or(self.load())
    }

    pub fn pass_time(&mut self, elapsed_us: u64) {
        if self.state.is_owned() {
            self.vacant_us += elapsed_us;
            let (usual, weight) = (self.usual_load(), (elapsed_us as f32 / USUAL_WINDOW_US).min(1.0));
            self.usual_load = Some(usual + (self.load() - usual) * weight);
        }
    }

    pub fn hear(&mut self, node: u64, report: &RegionReport) {
        // Even from a node that has been replaced, since the store did acknowledge that record.
        self.stored.high_water_mark = self.stored.high_water_mark.max(report.high_water_mark);
        if (node, report.epoch) != (self.stored.owner, self.stored.epoch) {
            return;
        }
        self.state = report.state();
        if self.state.is_owned() {
            (self.figures, self.stored.existed) = (*report, true);
        }
        if report.occupied {
            self.vacant_us = 0;
        }
    }

    /// Whether `node` holds a tenure that was never stored. Epochs are stored before nodes hear of them, so the store
    /// has then lost writes. The same epoch may have been given out again since.
    pub fn lacks_tenure(&self, node: u64, report: &RegionReport) -> bool {
        let is_first_holder = report.state().is_owned() && node != self.stored.owner && !self.has_figures();
        report.epoch > self.stored.epoch || report.epoch == self.stored.epoch && is_first_holder
    }

    /// Whether a node has reported its NPCs and its load to this coordinator.
    pub fn has_figures(&self) -> bool {
        self.figures.epoch != 0
    }

    /// Every tenure has a fresh epoch, even on the same node.
    pub fn assign(&mut self, node: u64, now_us: u64) {
        self.stored = stored_state::Region {
            epoch: self.stored.epoch + 1,
            owner: node,
            releasing: false,
            ..self.stored
        };
        (self.state, self.destination, self.assigned_us) = (RegionState::Claiming, None, now_us);
    }

    pub fn vacate(&mut self) {
        self.released_by = self.stored.owner;
        (self.stored.owner, self.stored.releasing, self.state) = (0, false, RegionState::Unspecified);
    }
}
