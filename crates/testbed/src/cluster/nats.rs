//! The bus and the store.

use bytes::Bytes;
use throng_cluster::{AppendError, Entry, MAX_PAYLOAD_BYTES, StoreError};
use throng_proto::{Address, Letter};
use throng_region_node::Output;
use throng_spatial::RegionId;

use super::{Cluster, Line};
use crate::link::Weather;

/// How long after it has timed out a request may still land.
const STRAGGLING: Weather = Weather { loss: 0.0, repeat: 0.0, delay_us: 0, jitter_us: 5_000_000 };

/// Something on its way, by where to. Nodes and gateways are named by incarnation.
pub enum Delivery {
    Coordinator(Bytes),
    Gateway(u64, Bytes),
    Node(u64, NodeEvent),
    /// A node's request reaches the store, whether or not the node still lives.
    Store(u64, Output),
    /// One that its node has given up on.
    Straggler(Output),
}

pub enum NodeEvent {
    Letter(Bytes),
    Read(RegionId, u64, Result<Vec<Entry>, StoreError>),
    Appended(RegionId, u64, Result<u64, AppendError>),
}

impl Cluster {
    pub(super) fn post(&mut self, Letter { to, payload }: Letter) {
        assert!(payload.len() <= MAX_PAYLOAD_BYTES, "NATS would refuse {} bytes to {to:?}", payload.len());
        let (now_us, weather) = (self.now_us, self.bus);
        if to == Address::Coordinator && self.coordinator_host.has(Line::BusIn, now_us) {
            self.link.send(now_us, weather, || Delivery::Coordinator(payload.clone()));
        }
        for (&node, process) in self.nodes.iter_mut().filter(|(_, it)| it.host.has(Line::BusIn, now_us)) {
            let subscribed = matches!(to, Address::Region(region) if process.subscriptions.contains(&region));
            if subscribed || to == Address::Node(node) || to == Address::AllNodes {
                process.costs.bus_bytes += payload.len();
                self.link.send(now_us, weather, || Delivery::Node(node, NodeEvent::Letter(payload.clone())));
            }
        }
        for process in self.gateways.iter().filter(|it| it.host.has(Line::BusIn, now_us)) {
            if to == Address::Gateway(process.incarnation) || to == Address::AllGateways {
                self.link.send(now_us, weather, || Delivery::Gateway(process.incarnation, payload.clone()));
            }
        }
    }

    pub(super) fn ask_store(&mut self, node: u64, request: Output) {
        let at_us = self.link.arrival_us(self.now_us, self.store);
        self.link.deliver_at(at_us, Delivery::Store(node, request));
    }

    pub(super) fn deliver(&mut self, delivery: Delivery) {
        let gateway = |wanted| self.gateways.iter().position(|process| process.incarnation == wanted);
        let host = match &delivery {
            Delivery::Coordinator(_) => Some(&self.coordinator_host),
            Delivery::Gateway(wanted, _) => gateway(*wanted).map(|index| &self.gateways[index].host),
            Delivery::Node(node, _) => self.nodes.get(node).map(|process| &process.host),
            Delivery::Store(..) | Delivery::Straggler(_) => None,
        };
        if let Some(host) = host.filter(|host| host.is_paused(self.now_us)) {
            return self.link.deliver_at(host.paused_until_us, delivery);
        }
        match delivery {
            Delivery::Coordinator(payload) => {
                self.coordinator.handle_letter(self.coordinator_host.clock_us(self.now_us), &payload);
                self.coordinate(None);
            }
            Delivery::Gateway(wanted, payload) => {
                if let Some(index) = gateway(wanted) {
                    self.with_gateway(index, |core, now_us| core.handle_letter(now_us, payload.clone()));
                }
            }
            Delivery::Node(node, event) => drop(self.with_node(node, |core, now_us| match event {
                NodeEvent::Letter(payload) => core.handle_letter(now_us, payload),
                NodeEvent::Read(region, epoch, log) => core.handle_read(now_us, region, epoch, log),
                NodeEvent::Appended(region, epoch, result) => {
                    core.handle_append(now_us, region, epoch, result)
                }
            })),
            Delivery::Store(node, request) => self.serve(node, request),
            Delivery::Straggler(request) => drop(self.carry_out(request)),
        }
    }

    fn serve(&mut self, node: u64, request: Output) {
        let is_cut_off = self.nodes.get(&node).is_some_and(|it| !it.host.has(Line::Store, self.now_us));
        let (is_lost, is_unanswered) = (self.link.chance(self.store.loss), self.link.chance(self.store.loss));
        let answer = if is_cut_off || is_lost {
            timed_out(&request)
        } else if self.link.chance(self.store.repeat) {
            let (answer, at_us) = (timed_out(&request), self.link.arrival_us(self.now_us, STRAGGLING));
            self.link.deliver_at(at_us, Delivery::Straggler(request));
            self.link.mishaps.stragglers += 1;
            answer
        } else if is_unanswered {
            let answer = timed_out(&request);
            let is_stored = matches!(self.carry_out(request), Some(NodeEvent::Appended(.., Ok(_))));
            self.link.mishaps.lost_append_acks += u64::from(is_stored);
            answer
        } else {
            self.carry_out(request)
        };
        if let Some(answer) = answer {
            let at_us = self.link.arrival_us(self.now_us, self.store);
            self.link.deliver_at(at_us, Delivery::Node(node, answer));
        }
    }

    fn carry_out(&mut self, request: Output) -> Option<NodeEvent> {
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
                if let (Some(landed), &Ok(sequence)) = (&mut self.landed, &result) {
                    landed.push(Entry { log: region.0, sequence, record });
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
