//! Game servers' commands on their way to regions. Each is sent until a region answers that it is stored.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::bus::commands::{Order, order::What};
use throng_proto::bus::{self, commands, envelope::Body};
use throng_proto::game::{Life, error::Code};
use throng_proto::{Address, batches};
use throng_spatial::{NpcId, RegionId, Tick};
use throng_wire::EntityId;

use crate::effects::Context;
use crate::merge::Merge;
use crate::vetting::vet;

const MAX_PENDING: usize = 65_536;
const EXPIRY_S: f32 = 10.0;
/// A command is given up this long after it expires, so that an answer from its last moment still counts.
const LAST_ANSWER_S: f32 = 1.0;
const RETRY_S: f32 = 0.3;
/// An NPC that nobody here sees is asked after in every region, so less often and only so many at a time.
const SEARCH_RETRY_S: f32 = 1.0;
const MAX_SEARCHES_AT_ONCE: usize = 64;
const MAX_DEATHS: usize = 65_536;
const FORGET_DEATH_S: f32 = 30.0;
const MAX_REQUESTERS: usize = 65_536;
/// An open request is repeated every second, by whichever region then holds its NPC.
const FORGET_REQUESTER_S: f32 = 3.0;

/// A game server, and one of its commands.
pub type CommandKey = (u64, u64);

struct Pending {
    order: Order,
    retry_at: Tick,
}

#[derive(Default)]
pub struct Commands {
    pending: BTreeMap<CommandKey, Pending>,
    /// Those of `pending` that are to be sent now.
    ready: Vec<CommandKey>,
    /// The region that holds each death lately heard of, and so has to be told of its acknowledgement.
    deaths: BTreeMap<(u64, u32), (RegionId, Tick)>,
    death_acks: Vec<commands::DeathAck>,
    /// The region of each NPC that has lately asked for an action, so that a reply needs no search.
    requesters: BTreeMap<u64, (RegionId, Tick)>,
}

impl Commands {
    pub fn submit(&mut self, cx: &Context, source: u64, mut what: What) -> Result<(), (Code, String)> {
        vet(&what).map_err(|fault| (Code::Invalid, fault))?;
        if self.pending.len() >= MAX_PENDING {
            return Err((
                Code::OverLimit,
                format!("{MAX_PENDING} commands are under way, which is the limit"),
            ));
        }
        let issued_tick = match &mut what {
            What::Damage(damage) => &mut damage.issued_tick,
            What::Command(command) => &mut command.issued_tick,
        };
        *issued_tick = if *issued_tick == 0 { cx.now.0 } else { cx.now.0.min(*issued_tick) };
        let expires_tick = Tick(*issued_tick).after(cx.setting.rate.ticks(EXPIRY_S)).0;
        let order = Order { region: None, source, expires_tick, what: Some(what) };
        let key = (source, order.number());
        self.pending.entry(key).or_insert_with(|| {
            self.ready.push(key);
            Pending { order, retry_at: Tick::NEVER }
        });
        Ok(())
    }

    /// Returns whether the command was still waiting for an answer.
    pub fn settle(&mut self, key: CommandKey) -> bool {
        self.pending.remove(&key).is_some()
    }

    pub fn hear_death(&mut self, cx: &Context, region: RegionId, death: (u64, u32)) {
        if self.deaths.len() < MAX_DEATHS {
            self.deaths.insert(death, (region, cx.after(FORGET_DEATH_S)));
        }
    }

    pub fn hear_request(&mut self, cx: &Context, region: RegionId, npc: u64) {
        if self.requesters.len() < MAX_REQUESTERS {
            self.requesters.insert(npc, (region, cx.after(FORGET_REQUESTER_S)));
        }
    }

    /// If the acknowledgement goes astray, the region repeats the death and the game server acknowledges again.
    pub fn acknowledge_death(&mut self, id: Life) {
        if let Some((region, _)) = self.deaths.remove(&(id.npc, id.life)) {
            self.death_acks.push(commands::DeathAck { region: region.0, id: Some(id) });
        }
    }

    /// Readies the commands that are due again, and returns those that have expired.
    pub fn handle_timeout(&mut self, cx: &mut Context) -> Vec<CommandKey> {
        let (now, last_answer) = (cx.now, cx.setting.rate.ticks(LAST_ANSWER_S));
        self.deaths.retain(|_, &mut (_, forget_at)| now < forget_at);
        self.requesters.retain(|_, &mut (_, forget_at)| now < forget_at);
        let expired = self
            .pending
            .extract_if(.., |_, pending| now > Tick(pending.order.expires_tick).after(last_answer));
        let expired: Vec<CommandKey> = expired.map(|(key, _)| key).collect();
        cx.effects.stats.commands_expired += expired.len() as u64;
        self.ready
            .extend(self.pending.iter().filter(|(_, pending)| now >= pending.retry_at).map(|(&key, _)| key));
        expired
    }

    pub fn flush(&mut self, cx: &mut Context, merge: &Merge) {
        let mut orders = BTreeMap::<Address, Vec<Order>>::new();
        for key in self.ready.drain(..) {
            let Some(pending) = self.pending.get_mut(&key) else { continue };
            // A write to the world names no NPC, and so goes to every node as a search does.
            let npc = pending.order.target().npc;
            let entity = merge.scene.find(EntityId::Npc(NpcId(npc)));
            let region = entity
                .map(|entity| merge.scene.entity(entity).source.region)
                .or_else(|| self.requesters.get(&npc).map(|&(region, _)| region));
            let address =
                region.and_then(|region| merge.atlas.node(region)).map_or(Address::AllNodes, Address::Node);
            let list = orders.entry(address).or_default();
            if region.is_none() && list.len() >= MAX_SEARCHES_AT_ONCE {
                pending.retry_at = cx.now;
                continue;
            }
            pending.retry_at = cx.after(if region.is_some() { RETRY_S } else { SEARCH_RETRY_S });
            list.push(Order { region: region.map(|region| region.0), ..pending.order.clone() });
        }
        for (address, orders) in orders {
            batches(orders, |order| 4 + order.encoded_len()).for_each(|orders| {
                cx.send(address, Body::Commands(bus::Commands { orders, ..Default::default() }))
            });
        }
        let mut acks = BTreeMap::<u64, Vec<commands::DeathAck>>::new();
        for ack in self.death_acks.drain(..) {
            merge
                .atlas
                .node(RegionId(ack.region))
                .into_iter()
                .for_each(|node| acks.entry(node).or_default().push(ack));
        }
        for (node, acks) in acks {
            for death_acks in batches(acks, |_| 32) {
                cx.send(
                    Address::Node(node),
                    Body::Commands(bus::Commands { death_acks, ..Default::default() }),
                );
            }
        }
    }
}
