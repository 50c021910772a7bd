//! A client that decodes and acknowledges every packet, and keeps only what a player needs to aim.
//!
//! A thousand full clients would hold a third as much memory as the cluster, and the baseline has none at all.

use anyhow::Context;
use throng_spatial::{Segment, Tick, TickRate};
use throng_wire::{Change, ClientMessage, EntityId, InputPacket, Snapshot, Update, VERSION};

/// As often as the client crate does.
const PING_GAP_US: u64 = 2_000_000;
/// Growing to this in steps would leave the heap full of gaps.
const USUAL_SLOTS: usize = 288;

#[derive(Clone, Copy)]
pub struct SeenNpc {
    pub motion: Segment,
    pub id: u64,
    pub life: u32,
    pub is_dead: bool,
}

pub struct LightClient {
    unsent_login: Option<Vec<u8>>,
    ping_at_us: u64,
    input: InputPacket,
    has_new_acks: bool,
    slots: Vec<Option<SeenNpc>>,
    pub npc_count: usize,
}

impl LightClient {
    pub fn new(ticket: String, first_ping_us: u64) -> LightClient {
        LightClient {
            unsent_login: Some(ClientMessage::Login { version: VERSION, ticket }.encode()),
            ping_at_us: first_ping_us,
            input: InputPacket { sequence: 0, acks: Default::default(), input: Default::default() },
            has_new_acks: false,
            slots: Vec::with_capacity(USUAL_SLOTS),
            npc_count: 0,
        }
    }

    pub fn npcs(&self) -> impl Iterator<Item = &SeenNpc> {
        self.slots.iter().flatten()
    }

    pub fn poll_stream(&mut self, now_us: u64) -> Option<Vec<u8>> {
        self.unsent_login.take().or_else(|| {
            (now_us >= self.ping_at_us).then(|| {
                self.ping_at_us = now_us + PING_GAP_US;
                ClientMessage::Ping { client_us: now_us }.encode()
            })
        })
    }

    pub fn poll_datagram(&mut self) -> Option<Vec<u8>> {
        std::mem::take(&mut self.has_new_acks).then(|| {
            self.input.sequence += 1;
            self.input.encode()
        })
    }

    pub fn handle_datagram(&mut self, now: Tick, rate: TickRate, bytes: &[u8]) -> anyhow::Result<()> {
        let snapshot = Snapshot::decode(bytes, now).context("a packet cannot be read")?;
        self.has_new_acks |= self.input.acks.accept(snapshot.header.sequence);
        for entry in snapshot.entries {
            let slot = usize::from(entry.slot);
            if slot >= self.slots.len() {
                self.slots.reserve_exact((slot + 1).next_multiple_of(32) - self.slots.len());
                self.slots.resize(slot + 1, None);
            }
            let (motion, vitals) = match entry.change {
                Change::Enter { id: EntityId::Npc(id), motion, vitals, .. } => {
                    let npc = SeenNpc { motion: Segment::default(), id: id.0, life: 0, is_dead: false };
                    self.npc_count += usize::from(self.slots[slot].replace(npc).is_none());
                    (Some(motion), Some(vitals))
                }
                Change::Update(Update { motion, vitals, .. }) => (motion, vitals),
                Change::Enter { .. } | Change::Leave => {
                    self.npc_count -= usize::from(self.slots[slot].take().is_some());
                    continue;
                }
            };
            let Some(npc) = &mut self.slots[slot] else { continue };
            if let Some(motion) = motion {
                npc.motion = motion.course.at(motion.speed.unwrap_or(npc.motion.speed()), rate);
            }
            if let Some(vitals) = vitals {
                (npc.life, npc.is_dead) = (vitals.life, vitals.health == 0);
            }
        }
        Ok(())
    }
}
