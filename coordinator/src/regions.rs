//! The coordinator's record of one region: its owner, epoch, load and any move in progress.

use throng_proto::coordinator::{RegionReport, RegionShape, RegionState, stored_state};
use throng_spatial::{SpaceId, Vec2};

/// Two NPCs in memory count as one unit of reported work, so that an idle region is weighted by what waking it would
/// cost.
const LOAD_PER_NPC: f32 = 0.5;
/// A region's mean load is averaged over about this long.
const MEAN_LOAD_WINDOW_US: f32 = 20e6;
/// The load of an empty region. It is large enough that a stray fight or two does not cause a move.
const LOAD_PER_REGION: f32 = 200.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveReason {
    /// The region's node died.
    Failover,
    /// The region's node was drained or stopped.
    Drain,
    /// A new node took its share.
    Join,
    /// The nodes' loads had been uneven for a while.
    Balance,
    /// The region's node was degraded.
    Overload,
}

impl MoveReason {
    pub const ALL: [MoveReason; 5] = [Self::Failover, Self::Drain, Self::Join, Self::Balance, Self::Overload];

    pub fn label(self) -> &'static str {
        ["failover", "drain", "join", "balance", "overload"][self as usize]
    }
}

/// The centre of each region. Spaces are laid out in a row, far enough apart that their regions are not neighbours.
pub fn centres(shapes: &[RegionShape]) -> impl Iterator<Item = Vec2> {
    let stride_m = 2.0 * shapes.iter().map(|shape| shape.max_x.max(shape.max_y)).fold(0.0, f32::max);
    shapes.iter().map(move |&shape| {
        throng_spatial::RegionShape::from(shape).rect.centre() + Vec2::X * stride_m * shape.space as f32
    })
}

pub struct Region {
    pub shape: RegionShape,
    /// The region's position, for placement. `None` for an instance, which has no neighbours.
    pub centre: Option<Vec2>,
    pub stored: stored_state::Region,
    /// The state that the owner last reported at the current epoch.
    pub state: RegionState,
    /// The last report made in an owned state, from any epoch. Only such reports count NPCs and load.
    pub last_report: RegionReport,
    /// The node that is to own the region next.
    pub destination: Option<u64>,
    /// Why the region is moving. `None` at its first placement.
    pub reason: Option<MoveReason>,
    pub assigned_us: u64,
    /// The node that last released the region. If the move falls through and this node gets the region back, no move is
    /// counted.
    pub released_by: u64,
    /// How long the region has run since a player was last in it. A restart of the coordinator resets the count.
    pub vacant_us: u64,
    /// `None` until a node has reported on the region.
    mean_load: Option<f32>,
}

impl Region {
    pub fn new(shape: RegionShape, centre: Option<Vec2>, stored: Option<stored_state::Region>) -> Region {
        Region {
            stored: stored.unwrap_or(stored_state::Region { region: shape.region, ..Default::default() }),
            shape,
            centre,
            state: RegionState::Unspecified,
            last_report: RegionReport::default(),
            destination: None,
            reason: None,
            assigned_us: 0,
            released_by: 0,
            vacant_us: 0,
            mean_load: None,
        }
    }

    pub fn is_instance(&self) -> bool {
        SpaceId(self.shape.space).is_instance()
    }

    pub fn load(&self) -> f32 {
        LOAD_PER_REGION + self.last_report.npcs as f32 * LOAD_PER_NPC + self.last_report.load as f32
    }

    pub fn mean_load(&self) -> f32 {
        self.mean_load.unwrap_or(self.load())
    }

    pub fn advance_time(&mut self, elapsed_us: u64) {
        if self.state.is_owned() {
            self.vacant_us += elapsed_us;
            let (mean, weight) = (self.mean_load(), (elapsed_us as f32 / MEAN_LOAD_WINDOW_US).min(1.0));
            self.mean_load = Some(mean + (self.load() - mean) * weight);
        }
    }

    pub fn handle_report(&mut self, node: u64, report: &RegionReport) {
        // Accept the mark even from a replaced owner, because the store did acknowledge that record.
        self.stored.high_water_mark = self.stored.high_water_mark.max(report.high_water_mark);
        if (node, report.epoch) != (self.stored.owner, self.stored.epoch) {
            return;
        }
        self.state = report.state();
        if self.state.is_owned() {
            self.last_report = *report;
            // An instance can be destroyed before any node has stored its NPCs.
            self.stored.existed |= self.state != RegionState::Ending;
        }
        if report.occupied {
            self.vacant_us = 0;
        }
    }

    /// Whether `node` holds an assignment that is not stored. Epochs are stored before they are sent to nodes, so this
    /// means that the store has lost writes. The same epoch may have been issued again since.
    pub fn lacks_assignment(&self, node: u64, report: &RegionReport) -> bool {
        let is_first_holder = report.state().is_owned() && node != self.stored.owner && !self.has_report();
        report.epoch > self.stored.epoch || report.epoch == self.stored.epoch && is_first_holder
    }

    /// Whether a node has reported the region's NPCs and load to this coordinator.
    pub fn has_report(&self) -> bool {
        self.last_report.epoch != 0
    }

    /// Every assignment gets a new epoch, even on the same node.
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
