//! The gateway's metrics.

use std::time::Duration;

use metrics::{Counter, Gauge, Histogram};
use throng_cluster::MetricFactory;

use crate::{Gateway, Rejection};

pub struct GatewayMetrics {
    clients: Gauge,
    game_servers: Gauge,
    load: Gauge,
    degradation_level: Gauge,
    sent_bytes: Counter,
    rejected: [Counter; Rejection::ALL.len()],
    pub too_slow: Counter,
    packets_full: Counter,
    resyncs: Counter,
    commands_expired: Counter,
    npc_hits_dropped: Counter,
    step_seconds: Histogram,
}

impl GatewayMetrics {
    pub fn register() -> GatewayMetrics {
        let all = MetricFactory::default();
        let rejected = |reason: Rejection| {
            all.with("reason", reason.label()).counter(
                "throng_packets_rejected_total",
                "Packets and logins from clients that were dropped.",
            )
        };
        GatewayMetrics {
            clients: all.gauge("throng_clients", "Clients that are logged in."),
            game_servers: all.gauge("throng_game_servers", "Game servers that are connected."),
            load: all
                .gauge("throng_gateway_load", "The share of the time that the gateway is busy, from 0 to 1."),
            degradation_level: all
                .gauge("throng_gateway_degradation_level", "How much work the gateway sheds, from 0 to 3."),
            sent_bytes: all
                .counter("throng_client_sent_bytes_total", "Bytes sent to clients, before QUIC's own."),
            rejected: Rejection::ALL.map(rejected),
            too_slow: all
                .counter("throng_clients_too_slow_total", "Clients closed for not reading their stream."),
            packets_full: all.counter(
                "throng_packets_full_total",
                "Times that a client's packets were full, so that updates that were due had to wait.",
            ),
            resyncs: all.counter(
                "throng_frame_resyncs_total",
                "Times that a region's frame was missed and keyframes were asked for.",
            ),
            commands_expired: all
                .counter("throng_commands_expired_total", "Commands that no region answered in time."),
            npc_hits_dropped: all.counter(
                "throng_gateway_npc_hits_dropped_total",
                "Hits on NPCs that arrived when no game server could take them.",
            ),
            step_seconds: all.histogram(
                "throng_gateway_step_seconds",
                "Time to serve all game servers, or all clients, in one tick.",
            ),
        }
    }

    pub fn rate_limited(&self) -> Counter {
        self.rejected[Rejection::RateLimited as usize].clone()
    }

    pub fn record(&self, took: Duration, gateway: &mut Gateway) {
        let stats = gateway.take_stats();
        self.step_seconds.record(took);
        self.clients.set(gateway.client_count() as f64);
        self.game_servers.set(gateway.game_server_count() as f64);
        self.load.set(gateway.load());
        self.degradation_level.set(gateway.degradation_level());
        self.sent_bytes.increment(stats.client_sent_bytes);
        self.rejected.iter().zip(stats.rejected).for_each(|(series, count)| series.increment(count));
        self.packets_full.increment(stats.packets_full);
        self.resyncs.increment(stats.resyncs);
        self.commands_expired.increment(stats.commands_expired);
        self.npc_hits_dropped.increment(stats.npc_hits_dropped);
    }
}
