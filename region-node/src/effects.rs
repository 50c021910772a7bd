//! The core's outputs: I/O requests for the shell, and statistics.

use std::num::NonZeroUsize;
use std::time::Duration;

use bytes::Bytes;
use throng_proto::bus::{RegionFrame, envelope::Body, ownerships::Ownership};
use throng_proto::coordinator::Crossing;
use throng_proto::game::NpcHit;
use throng_proto::log::DoorWrite;
use throng_proto::{Address, BusMessage};
use throng_sim::ThinkStats;
use throng_spatial::{RegionId, SpaceId, Tick};
use throng_world::World;

#[derive(Clone, Debug)]
pub enum Output {
    Send(BusMessage),
    /// Start delivering the bus messages that are addressed to this region.
    Subscribe(RegionId),
    Unsubscribe(RegionId),
    /// Read the region's log, and pass the result to [`crate::Node::handle_read`].
    Read {
        region: RegionId,
        epoch: u64,
    },
    /// Try the append once, and pass the result to [`crate::Node::handle_append`].
    Append {
        region: RegionId,
        epoch: u64,
        after: u64,
        record: Bytes,
    },
    /// Delete the log's records below a sequence. Needs no result: if a purge fails, the next purge covers it.
    Purge {
        region: RegionId,
        below: u64,
    },
    /// Fetch this version of the world from the coordinator, compile it, and pass the result to
    /// [`crate::Node::handle_world`].
    FetchWorld(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// The gateways that have a presence in the region, or that subscribe to everything.
    Subscribers,
    /// For what the subscribers' game servers have not settled, because the right game server may be anywhere.
    AllGateways,
}

/// Statistics since the last [`crate::Node::take_stats`].
#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub thinks: ThinkStats,
    pub phases: PhaseTimes,
    pub handoffs_in: u64,
    pub handoffs_out: u64,
    /// For each completed handoff, the time from the group's leaving to the receiver's acknowledgement.
    pub handoff_times: Vec<Duration>,
    pub messages_rejected: u64,
    pub regions_lost: u64,
    pub regions_panicked: u64,
    pub logs_repaired: u64,
    /// Hits on NPCs that no game server's stream was there to take.
    pub npc_hits_dropped: u64,
}

/// Time spent in each phase of a tick, summed over regions. It is only reported: no decision depends on it.
#[derive(Clone, Copy, Debug, Default)]
pub struct PhaseTimes {
    pub index: Duration,
    pub ai: Duration,
    pub cull: Duration,
    /// Handoffs and log records.
    pub log: Duration,
    pub frames: Duration,
}

/// The outputs that calls into regions have produced, until the node drains them.
#[derive(Default)]
pub struct Effects {
    pub outputs: Vec<Output>,
    /// The regions that want their logs read, with their epochs.
    pub reads: Vec<(RegionId, u64)>,
    /// Unsent frames, each with its destination gateway.
    pub frames: Vec<(u64, RegionFrame)>,
    /// The size of the NPC records in `frames`.
    pub frame_bytes: usize,
    /// Deaths, events and requests, for the gateways that need to hear of the region.
    pub announcements: Vec<(RegionId, Body)>,
    pub new_ownerships: Vec<Ownership>,
    /// The regions whose overhang or followed players have changed.
    pub changed_ownerships: Vec<RegionId>,
    pub stored_doors: Vec<DoorWrite>,
    /// The spaces that regions have just found to have obstacles.
    pub obstacle_spaces: Vec<SpaceId>,
    pub crossings: Vec<Crossing>,
    /// Hits whose victims are stored, and whose damage a game server is to decide.
    pub npc_hits: Vec<NpcHit>,
    /// A read has shown a log to be damaged, so the node's other logs may be damaged too.
    pub found_damage: bool,
    pub stats: Stats,
}

impl Effects {
    pub fn absorb(&mut self, mut other: Effects) {
        self.outputs.append(&mut other.outputs);
        self.reads.append(&mut other.reads);
        self.frames.append(&mut other.frames);
        self.announcements.append(&mut other.announcements);
        self.new_ownerships.append(&mut other.new_ownerships);
        self.changed_ownerships.append(&mut other.changed_ownerships);
        self.stored_doors.append(&mut other.stored_doors);
        self.obstacle_spaces.append(&mut other.obstacle_spaces);
        self.crossings.append(&mut other.crossings);
        self.npc_hits.append(&mut other.npc_hits);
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

/// The world, the time and the output buffers, passed to every call into a region.
pub struct Context<'a> {
    pub world: &'a World,
    pub world_version: u64,
    pub origin_unix_us: u64,
    /// The largest body of one log record.
    pub part_bytes: NonZeroUsize,
    pub node: u64,
    pub now_us: u64,
    /// The tick being run or, between ticks, the next tick.
    pub now: Tick,
    pub effects: &'a mut Effects,
}

impl Context<'_> {
    pub fn send(&mut self, to: Address, body: Body) {
        self.effects.outputs.push(Output::Send(BusMessage::new(self.node, to, body)));
    }

    /// Sends a region's deaths, events or requests to the gateways that `audience` names.
    pub fn announce(&mut self, region: RegionId, audience: Audience, body: Body) {
        match audience {
            Audience::Subscribers => self.effects.announcements.push((region, body)),
            Audience::AllGateways => self.send(Address::AllGateways, body),
        }
    }

    pub fn after(&self, seconds: f32) -> Tick {
        self.now.after(self.world.rules.rate.ticks(seconds))
    }

    /// The next tick at which `region` should do work that recurs every `seconds`. Regions are staggered by id, to
    /// spread the work.
    pub fn next_turn(&self, region: RegionId, seconds: f32) -> Tick {
        let period = u64::from(self.world.rules.rate.ticks(seconds));
        Tick(self.now.0 + period - (self.now.0 + u64::from(region.0)) % period)
    }
}
