//! Drives gateway cores in place of the gateway's shell.

use std::time::Instant;

use throng_cluster::missing_worlds;
use throng_gateway::{Gateway, Output, Workers};
use throng_proto::coordinator::{ReportGatewayRequest, WorldSummary, WorldVersions};

use super::control::{ControlMessage, CoordinatorEvent};
use super::{Channel, Cluster, Costs, Host, ORIGIN_UNIX_US};

/// How often a gateway reports to the coordinator, as in the gateway's shell.
const REPORT_US: u64 = 250_000;

pub struct GatewayProcess {
    core: Gateway,
    pub costs: Costs,
    pub incarnation: u64,
    pub host: Host,
    report_at_us: u64,
    /// The world versions that the gateway has fetched.
    pub known_worlds: Vec<u64>,
    /// The coordinator's uptime when the gateway's last report arrived.
    pub heard_at_uptime_us: Option<u64>,
}

impl GatewayProcess {
    pub fn due_us(&self) -> u64 {
        self.host.due_us(self.core.next_timeout_us())
    }
}

impl Cluster {
    pub(super) fn new_gateway(&mut self) -> anyhow::Result<GatewayProcess> {
        self.last_incarnation += 1;
        let (summary, incarnation) =
            (self.gateway_summary(&self.coordinator.pushes.active().summary), self.last_incarnation);
        let known_worlds = vec![summary.version];
        let core = Gateway::new(
            summary,
            ORIGIN_UNIX_US,
            incarnation,
            self.ticket_key.clone(),
            Workers(self.pool.clone()),
        )?;
        Ok(GatewayProcess {
            core,
            costs: Costs::default(),
            incarnation,
            host: Host::default(),
            report_at_us: 0,
            known_worlds,
            heard_at_uptime_us: None,
        })
    }

    pub(super) fn gateway_index(&self, incarnation: u64) -> Option<usize> {
        self.gateways.iter().position(|process| process.incarnation == incarnation)
    }

    pub(crate) fn gateway_count(&self) -> usize {
        self.gateways.len()
    }

    /// Kills a gateway. A new gateway with no state replaces it after `down_us`.
    pub(crate) fn restart_gateway(&mut self, index: usize, down_us: u64) {
        self.gateways[index] = self.new_gateway().expect("a gateway has already taken this world");
        self.gateways[index].host.take_down(self.now_us + down_us);
    }

    /// Calls a gateway core with its host's clock reading, then routes the core's outputs.
    pub fn with_gateway<T>(&mut self, index: usize, call: impl FnOnce(&mut Gateway, u64) -> T) -> T {
        let (GatewayProcess { core, host, costs, .. }, started) = (&mut self.gateways[index], Instant::now());
        let (result, can_send) =
            (call(core, host.clock_us(self.now_us)), host.is_connected(Channel::BusOut, self.now_us));
        costs.busy += started.elapsed();
        for output in core.drain_outputs().collect::<Vec<_>>() {
            match output {
                Output::Send(message) if can_send => {
                    self.gateways[index].costs.bus_bytes += message.payload.len();
                    self.send_on_bus(message);
                }
                Output::Send(_) => {}
                external => self.external_outputs.push(external),
            }
        }
        result
    }

    pub fn take_gateway_costs(&mut self) -> Vec<Costs> {
        self.gateways.iter_mut().map(|process| std::mem::take(&mut process.costs)).collect()
    }

    pub(crate) fn take_external_outputs(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.external_outputs)
    }

    pub(super) fn send_gateway_report(&mut self, index: usize) {
        let GatewayProcess { ref core, incarnation, .. } = self.gateways[index];
        let (clients, world_version) = (core.client_count() as u32, core.world_version());
        let report = ReportGatewayRequest {
            incarnation,
            origin_unix_us: ORIGIN_UNIX_US,
            clients,
            world_version,
            active_version: core.active_version(),
            udp: format!("gateway-{index}"),
            load: core.load(),
            degradation_level: core.degradation_level().into(),
        };
        self.send_control(
            incarnation,
            ControlMessage::ToCoordinator(CoordinatorEvent::GatewayReport(report)),
        );
        self.deliver_control_messages();
    }

    pub(super) fn handle_gateway_report(&mut self, report: &ReportGatewayRequest) {
        let (gateway, clock_us) = (report.incarnation, self.coordinator_host.clock_us(self.now_us));
        self.coordinator.handle_gateway(clock_us, report).expect("the cluster has one origin");
        if let Some(index) = self.gateway_index(gateway) {
            self.gateways[index].heard_at_uptime_us = Some(self.coordinator_uptime_us);
        }
        self.send_control(
            gateway,
            ControlMessage::GatewayResponse(gateway, self.coordinator.pushes.versions()),
        );
    }

    fn gateway_summary(&self, summary: &WorldSummary) -> WorldSummary {
        WorldSummary {
            engine: if self.options.native_points { 0 } else { summary.engine },
            ..summary.clone()
        }
    }

    /// Fetches the worlds that a gateway lacks, and tells the gateway which version is active.
    pub(super) fn update_gateway(&mut self, gateway: u64, wanted: WorldVersions) {
        let Some(index) = self.gateway_index(gateway) else { return };
        for version in missing_worlds(wanted, &mut self.gateways[index].known_worlds) {
            let Some(world) = self.fetch_world(gateway, version) else { continue };
            self.gateways[index].known_worlds.push(version);
            let summary = self.gateway_summary(&world.summary);
            self.with_gateway(index, |core, now_us| core.handle_world(now_us, &summary, wanted.active))
                .expect("a gateway has room for the world's names");
        }
        self.with_gateway(index, |core, now_us| core.handle_active_world(now_us, wanted.active));
    }

    pub(super) fn fire_gateway_timers(&mut self) {
        let now_us = self.now_us;
        for index in 0..self.gateways.len() {
            let process = &mut self.gateways[index];
            if now_us < process.due_us() {
                continue;
            }
            if now_us >= process.report_at_us {
                process.report_at_us = now_us + REPORT_US;
                self.send_gateway_report(index);
            }
            self.with_gateway(index, Gateway::handle_timeout);
        }
    }
}
