//! A node's metrics. Every series has the node's name as a label, so that several nodes can share a process.

use std::time::Duration;

use metrics::{Counter, Gauge, Histogram};
use throng_cluster::MetricFactory;
use throng_proto::coordinator::{RegionReport, RegionState};

use crate::{Node, StallTimes};

const STATES: [RegionState; 7] = [
    RegionState::Claiming,
    RegionState::Awake,
    RegionState::Skipped,
    RegionState::Dormant,
    RegionState::Releasing,
    RegionState::Damaged,
    RegionState::Ending,
];

pub struct NodeMetrics {
    pub append_seconds: Histogram,
    tick_seconds: Histogram,
    phase_seconds: [Histogram; 5],
    period_seconds: Gauge,
    overruns: Counter,
    level: Gauge,
    npcs: Gauge,
    thinks: [Counter; 4],
    path_steps: Counter,
    path_waits: Counter,
    regions: [Gauge; STATES.len()],
    regions_lost: Counter,
    panics: Counter,
    repairs: Counter,
    handoffs: [Counter; 2],
    handoff_seconds: Histogram,
    handoff_wait: Gauge,
    append_wait: Gauge,
    messages_rejected: Counter,
    npc_hits_dropped: Counter,
}

impl NodeMetrics {
    pub fn register(name: &str) -> NodeMetrics {
        let node = MetricFactory::default().with("node", name);
        NodeMetrics {
            append_seconds: node
                .histogram("throng_log_append_seconds", "Time for one try at appending to a region's log."),
            tick_seconds: node
                .histogram("throng_tick_duration_seconds", "Time for one tick of all the node's regions."),
            phase_seconds: ["index", "ai", "cull", "log", "frames"].map(|phase| {
                node.with("phase", phase).histogram(
                    "throng_tick_phase_seconds",
                    "Time in each part of a tick, summed over threads.",
                )
            }),
            period_seconds: node
                .gauge("throng_tick_period_seconds", "The time that a tick has, from the world's tick rate."),
            overruns: node
                .counter("throng_tick_overruns_total", "Ticks that took longer than the tick period."),
            level: node.gauge("throng_degradation_level", "How much work the node is shedding, from 0 to 3."),
            npcs: node.gauge("throng_npcs", "NPCs in the node's regions, whether awake, dormant or dead."),
            thinks: ["combat", "returning", "near", "distant"].map(|tier| {
                node.with("tier", tier).counter("throng_npc_thinks_total", "Times an NPC has thought.")
            }),
            path_steps: node.counter("throng_path_steps_total", "Steps spent searching for paths."),
            path_waits: node
                .counter("throng_path_waits_total", "Times a search was put off to a later tick."),
            regions: STATES.map(|state| {
                node.with("state", state.label()).gauge("throng_regions", "Regions that the node holds.")
            }),
            regions_lost: node.counter(
                "throng_regions_lost_total",
                "Regions given up because of a later owner or a damaged log.",
            ),
            repairs: node.counter(
                "throng_log_repairs_total",
                "Logs that NATS damaged, and that were rewritten from memory.",
            ),
            panics: node.counter("throng_region_panics_total", "Times a region has panicked."),
            handoffs: ["in", "out"].map(|direction| {
                node.with("direction", direction)
                    .counter("throng_handoffs_total", "Groups that crossed a border.")
            }),
            handoff_seconds: node.histogram(
                "throng_handoff_seconds",
                "Time from a group's leaving to hearing that it is stored.",
            ),
            handoff_wait: node
                .gauge("throng_handoff_wait_seconds", "How long the oldest unfinished handoff has waited."),
            append_wait: node
                .gauge("throng_log_append_wait_seconds", "How long the oldest unanswered append has waited."),
            messages_rejected: node
                .counter("throng_node_messages_rejected_total", "Bus messages that the node could not read."),
            npc_hits_dropped: node.counter(
                "throng_node_npc_hits_dropped_total",
                "Hits on NPCs that were dropped because no game server takes them.",
            ),
        }
    }

    pub fn record_tick(&self, took: Duration, node: &mut Node) {
        let (stats, period) = (node.take_stats(), node.tick_period());
        let (phases, thinks) = (stats.phases, stats.thinks);
        self.tick_seconds.record(took);
        self.period_seconds.set(period);
        self.overruns.increment(u64::from(took > period));
        self.level.set(node.degradation_level());
        self.path_steps.increment(thinks.path_steps);
        self.path_waits.increment(thinks.paths_waiting);
        self.regions_lost.increment(stats.regions_lost);
        self.repairs.increment(stats.logs_repaired);
        self.panics.increment(stats.regions_panicked);
        self.messages_rejected.increment(stats.messages_rejected);
        self.npc_hits_dropped.increment(stats.npc_hits_dropped);
        for (series, time) in
            self.phase_seconds.iter().zip([phases.index, phases.ai, phases.cull, phases.log, phases.frames])
        {
            series.record(time);
        }
        let counts = [
            thinks.combat,
            thinks.returning,
            thinks.near,
            thinks.distant,
            stats.handoffs_in,
            stats.handoffs_out,
        ];
        self.thinks
            .iter()
            .chain(&self.handoffs)
            .zip(counts)
            .for_each(|(series, count)| series.increment(count));
        stats.handoff_times.into_iter().for_each(|time| self.handoff_seconds.record(time));
    }

    pub fn record_regions(&self, reports: &[RegionReport], stall_times: StallTimes) {
        self.npcs.set(reports.iter().map(|report| report.npcs).sum::<u64>() as f64);
        for (series, state) in self.regions.iter().zip(STATES) {
            series.set(reports.iter().filter(|report| report.state() == state).count() as f64);
        }
        self.handoff_wait.set(stall_times.handoff);
        self.append_wait.set(stall_times.append);
    }
}
