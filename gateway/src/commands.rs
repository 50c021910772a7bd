//! Game servers' commands on their way to regions. Each is sent until a region answers that it is stored.

use std::collections::BTreeMap;

use throng_proto::bus::{self, commands, envelope::Body};
use throng_proto::game::{Damage, Life, error::Code};
use throng_proto::{Address, batches};
use throng_spatial::{NpcId, RegionId, Tick};
use throng_wire::EntityId;

use crate::effects::Context;
use crate::merge::Merge;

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

/// A game server, and one of its commands.
pub type CommandKey = (u64, u64);

struct Pending {
    damage: Damage,
    expires_at: Tick,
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
}

impl Commands {
    pub fn submit(&mut self, cx: &Context, source: u64, damage: Damage) -> Result<(), (Code, String)> {
        if !(0.0..=f32::MAX).contains(&damage.amount) {
            return Err((Code::Invalid, "the amount must be a number, and not negative".to_owned()));
        } else if damage.target.is_none_or(|target| target.npc == 0 || target.life == 0) {
            return Err((Code::Invalid, "the target needs an NPC and a life".to_owned()));
        } else if self.pending.len() >= MAX_PENDING {
            return Err((
                Code::OverLimit,
                format!("{MAX_PENDING} commands are under way, which is the limit"),
            ));
        }
        let issued_at = if damage.issued_tick == 0 { cx.now } else { cx.now.min(Tick(damage.issued_tick)) };
        let expires_at = issued_at.after(cx.setting.rate.ticks(EXPIRY_S));
        self.pending.entry((source, damage.command)).or_insert_with(|| {
            self.ready.push((source, damage.command));
            Pending { damage, expires_at, retry_at: Tick::NEVER }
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
        let expired = self.pending.extract_if(.., |_, pending| now > pending.expires_at.after(last_answer));
        let expired: Vec<CommandKey> = expired.map(|(key, _)| key).collect();
        cx.effects.stats.commands_expired += expired.len() as u64;
        self.ready
            .extend(self.pending.iter().filter(|(_, pending)| now >= pending.retry_at).map(|(&key, _)| key));
        expired
    }

    pub fn flush(&mut self, cx: &mut Context, merge: &Merge) {
        let mut hits = BTreeMap::<Address, Vec<commands::Hit>>::new();
        for key in self.ready.drain(..) {
            let Some(pending) = self.pending.get_mut(&key) else { continue };
            let entity =
                merge.scene.find(EntityId::Npc(NpcId(pending.damage.target.unwrap_or_default().npc)));
            let region = entity.map(|entity| merge.scene.entity(entity).source.region);
            let address =
                region.and_then(|region| merge.atlas.node(region)).map_or(Address::AllNodes, Address::Node);
            let list = hits.entry(address).or_default();
            if region.is_none() && list.len() >= MAX_SEARCHES_AT_ONCE {
                pending.retry_at = cx.now;
                continue;
            }
            pending.retry_at = cx.after(if region.is_some() { RETRY_S } else { SEARCH_RETRY_S });
            let (region, expires_tick) = (region.map(|region| region.0), pending.expires_at.0);
            list.push(commands::Hit { region, source: key.0, damage: Some(pending.damage), expires_tick });
        }
        for (address, hits) in hits {
            batches(hits, |_| 96).for_each(|hits| {
                cx.send(address, Body::Commands(bus::Commands { hits, death_acks: Vec::new() }))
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
                cx.send(Address::Node(node), Body::Commands(bus::Commands { hits: Vec::new(), death_acks }));
            }
        }
    }
}
