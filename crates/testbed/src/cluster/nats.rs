//! Simulates NATS: the bus and the log store.

use bytes::Bytes;
use throng_cluster::{AppendError, Entry, MAX_PAYLOAD_BYTES, StoreError};
use throng_proto::{Address, BusMessage};
use throng_region_node::Output;
use throng_spatial::RegionId;

use super::{Channel, Cluster};
use crate::network::NetworkFaults;

/// The extra delay of a request that reaches the store after it has timed out.
const LATE_REQUEST_DELAY: NetworkFaults =
    NetworkFaults { loss: 0.0, repeat: 0.0, delay_us: 0, jitter_us: 5_000_000 };

/// A message in flight, by destination. Nodes and gateways are identified by incarnation.
pub enum Delivery {
    Coordinator(Bytes),
    Gateway(u64, Bytes),
    Node(u64, NodeEvent),
    /// A node's request to the store. The request arrives even if the node has died.
    Store(u64, Output),
    /// A store request that has already timed out at its node.
    LateRequest(Output),
}

pub enum NodeEvent {
    Message(Bytes),
    Read(RegionId, u64, Result<Vec<Entry>, StoreError>),
    Appended(RegionId, u64, Result<u64, AppendError>),
}

impl Cluster {
    pub(super) fn send_on_bus(&mut self, BusMessage { to, payload }: BusMessage) {
        assert!(payload.len() <= MAX_PAYLOAD_BYTES, "NATS would refuse {} bytes to {to:?}", payload.len());
        let (now_us, faults) = (self.now_us, self.bus);
        if to == Address::Coordinator && self.coordinator_host.is_connected(Channel::BusIn, now_us) {
            self.network.send(now_us, faults, || Delivery::Coordinator(payload.clone()));
        }
        let candidates = match to {
            Address::Node(node) => node..node.saturating_add(1),
            Address::AllNodes | Address::Region(_) => 0..u64::MAX,
            _ => 0..0,
        };
        for (&node, process) in
            self.nodes.range_mut(candidates).filter(|(_, it)| it.host.is_connected(Channel::BusIn, now_us))
        {
            let subscribed = matches!(to, Address::Region(region) if process.subscriptions.contains(&region));
            if subscribed || to == Address::Node(node) || to == Address::AllNodes {
                process.costs.bus_bytes += payload.len();
                self.network
                    .send(now_us, faults, || Delivery::Node(node, NodeEvent::Message(payload.clone())));
            }
        }
        for process in self.gateways.iter_mut().filter(|it| it.host.is_connected(Channel::BusIn, now_us)) {
            if to == Address::Gateway(process.incarnation) || to == Address::AllGateways {
                process.costs.bus_bytes += payload.len();
                self.network.send(now_us, faults, || Delivery::Gateway(process.incarnation, payload.clone()));
            }
        }
    }

    pub(super) fn send_to_store(&mut self, node: u64, request: Output) {
        let at_us = self.network.arrival_us(self.now_us, self.store);
        self.network.deliver_at(at_us, Delivery::Store(node, request));
    }

    pub(super) fn deliver(&mut self, delivery: Delivery) {
        let host = match &delivery {
            Delivery::Coordinator(_) => Some(&self.coordinator_host),
            Delivery::Gateway(member, _) | Delivery::Node(member, _) => self.member_host(*member),
            Delivery::Store(..) | Delivery::LateRequest(_) => None,
        };
        if let Some(host) = host.filter(|host| host.is_paused(self.now_us)) {
            return self.network.deliver_at(host.paused_until_us, delivery);
        }
        match delivery {
            Delivery::Coordinator(payload) => {
                self.coordinator.handle_message(self.coordinator_host.clock_us(self.now_us), &payload);
                self.run_coordinator(None);
            }
            Delivery::Gateway(gateway, payload) => {
                if let Some(index) = self.gateway_index(gateway) {
                    self.with_gateway(index, |core, now_us| core.handle_bus_message(now_us, payload.clone()));
                }
            }
            Delivery::Node(node, event) => drop(self.with_node(node, |core, now_us| match event {
                NodeEvent::Message(payload) => core.handle_message(now_us, payload),
                NodeEvent::Read(region, epoch, log) => core.handle_read(now_us, region, epoch, log),
                NodeEvent::Appended(region, epoch, result) => {
                    core.handle_append(now_us, region, epoch, result)
                }
            })),
            Delivery::Store(node, request) => self.handle_store_request(node, request),
            Delivery::LateRequest(request) => drop(self.execute_store_request(request)),
        }
    }

    fn handle_store_request(&mut self, node: u64, request: Output) {
        let is_cut_off =
            self.nodes.get(&node).is_some_and(|it| !it.host.is_connected(Channel::Store, self.now_us));
        let (is_lost, is_unanswered) =
            (self.network.chance(self.store.loss), self.network.chance(self.store.loss));
        let reply = if is_cut_off || is_lost {
            timed_out(&request)
        } else if self.network.chance(self.store.repeat) {
            let (reply, at_us) =
                (timed_out(&request), self.network.arrival_us(self.now_us, LATE_REQUEST_DELAY));
            self.network.deliver_at(at_us, Delivery::LateRequest(request));
            self.network.fault_counts.late_requests += 1;
            reply
        } else if is_unanswered {
            let reply = timed_out(&request);
            let is_stored =
                matches!(self.execute_store_request(request), Some(NodeEvent::Appended(.., Ok(_))));
            self.network.fault_counts.lost_append_acks += u64::from(is_stored);
            reply
        } else {
            self.execute_store_request(request)
        };
        if let Some(reply) = reply {
            let at_us = self.network.arrival_us(self.now_us, self.store);
            self.network.deliver_at(at_us, Delivery::Node(node, reply));
        }
    }

    fn execute_store_request(&mut self, request: Output) -> Option<NodeEvent> {
        match request {
            Output::Read { region, epoch } => {
                Some(NodeEvent::Read(region, epoch, Ok(self.logs.read(region.0))))
            }
            Output::Append { region, epoch, after, record } => {
                assert!(record.len() <= MAX_PAYLOAD_BYTES, "NATS would refuse {} bytes", record.len());
                let record = if self.options.keep_records { record } else { Bytes::new() };
                let result = self.logs.append(region.0, after, record.clone());
                if let (false, &Ok(sequence)) = (self.options.keep_records, &result) {
                    self.logs.purge(region.0, sequence);
                }
                if let (Some(appended), &Ok(sequence)) = (&mut self.appended, &result) {
                    appended.push(Entry { log: region.0, sequence, record });
                }
                Some(NodeEvent::Appended(region, epoch, result))
            }
            Output::Purge { region, below } => {
                self.logs.purge(region.0, below);
                None
            }
            _ => None,
        }
    }
}

pub(super) fn timed_out(request: &Output) -> Option<NodeEvent> {
    let error = || StoreError("timed out".to_owned());
    match *request {
        Output::Read { region, epoch } => Some(NodeEvent::Read(region, epoch, Err(error()))),
        Output::Append { region, epoch, .. } => Some(NodeEvent::Appended(region, epoch, Err(error().into()))),
        _ => None,
    }
}
