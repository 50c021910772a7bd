//! The coordinator's metrics.

use metrics::{Counter, Gauge};
use throng_cluster::MetricFactory;

use crate::{Coordinator, MoveReason};

#[derive(Clone)]
pub struct CoordinatorMetrics {
    leader: Gauge,
    terms: Counter,
    pub repairs: Counter,
    nodes: Gauge,
    regions_unowned: Gauge,
    instances: Gauge,
    moves: [Counter; 5],
}

impl CoordinatorMetrics {
    pub fn register() -> CoordinatorMetrics {
        let all = MetricFactory::default();
        let moves = |reason: MoveReason| {
            all.with("reason", reason.label())
                .counter("throng_region_moves_total", "Regions given to another node.")
        };
        CoordinatorMetrics {
            leader: all
                .gauge("throng_coordinator_leader", "1 on the coordinator that leads, and 0 on a standby."),
            terms: all
                .counter("throng_coordinator_terms_total", "Times that this coordinator has taken the lead."),
            repairs: all.counter(
                "throng_coordinator_repairs_total",
                "Times that NATS was found to have lost part of the coordinator's state.",
            ),
            nodes: all.gauge("throng_nodes", "Region nodes that are alive."),
            regions_unowned: all
                .gauge("throng_regions_unowned", "Regions whose logs no living node has claimed."),
            instances: all.gauge("throng_instances", "Instances of maps, with those that are ending."),
            moves: MoveReason::ALL.map(moves),
        }
    }

    pub fn begin_term(&self) {
        self.leader.set(1.0);
        self.terms.increment(1);
    }

    pub fn record(&self, core: &mut Coordinator) {
        core.drain_moves().for_each(|reason| self.moves[reason as usize].increment(1));
        self.repairs.increment(core.take_repairs());
        self.nodes.set(core.node_count() as f64);
        self.regions_unowned.set(core.regions_unowned() as f64);
        self.instances.set(core.instance_count() as f64);
    }

    /// Zeroes the gauges, because a standby knows nothing of the cluster and stale values would set off alerts.
    pub fn end_term(&self) {
        for gauge in [&self.leader, &self.nodes, &self.regions_unowned, &self.instances] {
            gauge.set(0.0);
        }
    }
}
