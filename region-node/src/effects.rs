//! What the core asks its shell to do, and what it has to tell.

use std::time::Duration;

use bytes::Bytes;
use throng_proto::bus::{RegionFrame, envelope::Body, holdings::Holding};
use throng_proto::coordinator::Crossing;
use throng_proto::log::DoorWrite;
use throng_proto::{Address, Letter};
use throng_sim::Thinks;
use throng_spatial::{RegionId, Tick};
use throng_world::World;

#[derive(Clone, Debug)]
pub enum Output {
    Send(Letter),
    /// Start passing on what is sent to this region.
    Subscribe(RegionId),
    Unsubscribe(RegionId),
    /// Answer with [`crate::Node::handle_read`].
    Read {
        region: RegionId,
        epoch: u64,
    },
    /// Try once, and answer with [`crate::Node::handle_append`].
    Append {
        region: RegionId,
        epoch: u64,
        after: u64,
        record: Bytes,
    },
    /// Needs no answer: if it fails, the next one covers it.
    Purge {
        region: RegionId,
        below: u64,
    },
}

/// Counts since they were last taken.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub thinks: Thinks,
    pub phases: Phases,
    pub handoffs_in: u64,
    pub handoffs_out: u64,
    /// For each handoff completed, the time from leaving to hearing that it was stored.
    pub handoff_times: Vec<Duration>,
    pub letters_rejected: u64,
    pub regions_lost: u64,
    pub regions_panicked: u64,
    pub logs_repaired: u64,
}

/// Time spent, summed over regions. It is only reported: no decision depends on it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Phases {
    pub index: Duration,
    pub ai: Duration,
    pub cull: Duration,
    /// Handoffs and log records.
    pub log: Duration,
    pub frames: Duration,
}

#[derive(Default)]
pub struct Effects {
    pub outputs: Vec<Output>,
    /// The regions that want their logs, with their epochs.
    pub reads: Vec<(RegionId, u64)>,
    /// With the gateway that each is for.
    pub frames: Vec<(u64, RegionFrame)>,
    /// What the NPCs in those take.
    pub frame_bytes: usize,
    pub holdings: Vec<Holding>,
    pub stored_doors: Vec<DoorWrite>,
    pub crossings: Vec<Crossing>,
    /// A read has shown a log to be damaged, so the node's other logs may be damaged too.
    pub found_damage: bool,
    pub stats: Stats,
}

impl Effects {
    pub fn absorb(&mut self, mut other: Effects) {
        self.outputs.append(&mut other.outputs);
        self.reads.append(&mut other.reads);
        self.frames.append(&mut other.frames);
        self.holdings.append(&mut other.holdings);
        self.stored_doors.append(&mut other.stored_doors);
        self.crossings.append(&mut other.crossings);
        let (stats, phases) = (&mut self.stats, other.stats.phases);
        stats.thinks += other.stats.thinks;
        stats.phases.index += phases.index;
        stats.phases.ai += phases.ai;
        stats.phases.cull += phases.cull;
        stats.phases.log += phases.log;
        stats.handoffs_out += other.stats.handoffs_out;
        stats.regions_lost += other.stats.regions_lost;
        stats.regions_panicked += other.stats.regions_panicked;
    }
}

/// What every call into a region is given.
pub struct Context<'a> {
    pub world: &'a World,
    pub world_version: u64,
    pub origin_unix_us: u64,
    pub node: u64,
    pub now_us: u64,
    /// The tick being run or, between ticks, the next one.
    pub now: Tick,
    pub effects: &'a mut Effects,
}

impl Context<'_> {
    pub fn send(&mut self, to: Address, body: Body) {
        self.effects.outputs.push(Output::Send(Letter::new(self.node, to, body)));
    }

    pub fn after(&self, seconds: f32) -> Tick {
        self.now.after(self.world.rules.rate.ticks(seconds))
    }

    /// The next of the ticks, `seconds` apart, that are `region`'s. Regions so take turns at periodic work.
    pub fn next_turn(&self, region: RegionId, seconds: f32) -> Tick {
        let period = u64::from(self.world.rules.rate.ticks(seconds));
        Tick(self.now.0 + period - (self.now.0 + u64::from(region.0)) % period)
    }
}
