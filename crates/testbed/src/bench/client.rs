//! A minimal client that decodes and acknowledges every packet, and keeps only what a player needs to pick a target.
//!
//! A thousand full clients would use a third as much memory as the cluster, and the baseline has no clients at all.

use std::num::NonZeroU64;

use anyhow::Context;
use throng_spatial::{Segment, Speed, Tick, TickRate, Vec2};
use throng_wire::{Change, ClientMessage, EntityId, InputPacket, Motion, Snapshot, Update, VERSION};

/// The same ping interval as the client crate's.
const PING_INTERVAL_US: u64 = 2_000_000;
/// The initial capacity of the slot table. Growing to this size in steps would fragment the heap.
const USUAL_SLOTS: usize = 288;

/// The compact state of an NPC in view. A benchmark is too short for ticks or lives to overflow these narrow fields.
#[derive(Clone, Copy)]
pub struct SeenNpc {
    from: Vec2,
    to: Vec2,
    start: u32,
    speed: Speed,
    /// 0 while the NPC is dead.
    pub life: u16,
    pub id: NonZeroU64,
}

impl SeenNpc {
    pub fn ground(&self, now: Tick, rate: TickRate) -> Vec2 {
        let start = Tick(self.start.into());
        Segment::new(self.from.extend(0.0), self.to.extend(0.0), self.speed, start, rate).ground(now)
    }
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
            input: InputPacket { render_delay_ms: Some(0), ..InputPacket::default() },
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
                self.ping_at_us = now_us + PING_INTERVAL_US;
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

    pub fn handle_datagram(&mut self, now: Tick, bytes: &[u8]) -> anyhow::Result<()> {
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
                    let (from, to, start, speed, life) = Default::default();
                    let npc = SeenNpc { from, to, start, speed, life, id: id.0.try_into()? };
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
            if let Some(Motion { segment: course, speed }) = motion {
                (npc.from, npc.to) = (course.from.truncate(), course.to.truncate());
                (npc.start, npc.speed) = (course.start.0.try_into()?, speed.unwrap_or(npc.speed));
            }
            if let Some(vitals) = vitals {
                npc.life = if vitals.health == 0 { 0 } else { vitals.life.try_into()? };
            }
        }
        Ok(())
    }
}
