//! Decides when a region may forget a death.
//!
//! A region repeats a death until one gateway tells it to stop. Were any game server's acknowledgement enough, one
//! that is away would lose its players' kills. So each player that a death names has to be settled, by an
//! acknowledgement from the game server that last reported that player. Nothing is settled by default: a gateway that
//! has restarted, and knows nobody, holds a death for too long rather than lose it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use throng_proto::bus::{Commands, commands::DeathAck, envelope::Body, shared::SettledDeath};
use throng_proto::game::{Death, Life, who::Kind};
use throng_proto::{Address, batches};
use throng_spatial::{PlayerId, RegionId, Tick};

use crate::atlas::Atlas;
use crate::effects::Context;

/// How long a death waits for a game server that is away. After that, any one's acknowledgement is enough.
const HOLD_S: f32 = 3600.0;
const MAX_DEATHS: usize = 65_536;
/// A death that its region has stopped repeating is forgotten after this long.
const FORGET_S: f32 = 30.0;
/// Or this long after the region was told to stop, which leaves time to tell it again.
const FORGET_RELEASED_S: f32 = 3.0;
const MAX_PATRONS: usize = 262_144;
const PRUNE_PATRONS_S: f32 = 60.0;

struct Record {
    region: RegionId,
    died: Tick,
    /// The players that it names, and whether each is settled.
    players: SmallVec<[(PlayerId, bool); 2]>,
    /// The sources of the game servers here that have acknowledged it.
    acknowledged_by: SmallVec<[u64; 1]>,
    forget_at: Tick,
}

#[derive(Default)]
pub struct Deaths {
    records: BTreeMap<(u64, u32), Record>,
    /// The source of the game server that last reported each player, or `None` if that is on another gateway.
    patrons: FxHashMap<PlayerId, (Option<u64>, Tick)>,
    prune_at: Tick,
    releases: Vec<DeathAck>,
    /// What other gateways have yet to be told.
    pub news: Vec<SettledDeath>,
}

impl Deaths {
    pub fn hear_report(&mut self, cx: &Context, player: PlayerId, reporter: Option<u64>) {
        if self.patrons.len() < MAX_PATRONS || self.patrons.contains_key(&player) {
            self.patrons.insert(player, (reporter, cx.after(HOLD_S)));
        }
    }

    /// A player whom nobody reports belongs to the game server that deals damage in its name.
    pub fn hear_attacker(&mut self, cx: &Context, player: PlayerId, source: u64) {
        if !self.patrons.contains_key(&player) {
            self.hear_report(cx, player, Some(source));
        }
    }

    pub fn hear(&mut self, cx: &Context, region: RegionId, death: &Death) {
        if self.records.len() < MAX_DEATHS {
            self.records.entry(death.key()).or_insert_with(|| Record::new(region, death));
        }
        self.review(cx, death.key());
    }

    /// Whether a game server has yet to acknowledge the death, or has since taken on one of its unsettled players.
    pub fn is_owed_to(&self, source: u64, death: &Death) -> bool {
        self.records.get(&death.key()).is_none_or(|record| {
            let is_its_own = |&(player, is_settled): &(PlayerId, bool)| {
                !is_settled && patron(&self.patrons, player) == Some(source)
            };
            !record.acknowledged_by.contains(&source) || record.players.iter().any(is_its_own)
        })
    }

    pub fn acknowledge(&mut self, cx: &Context, source: u64, Life { npc, life }: Life) {
        let Some(record) = self.records.get_mut(&(npc, life)) else { return };
        if !record.acknowledged_by.contains(&source) {
            record.acknowledged_by.push(source);
        }
        for (player, is_settled) in &mut record.players {
            *is_settled |= patron(&self.patrons, *player) == Some(source);
        }
        self.review(cx, (npc, life));
    }

    /// It counts at the next repeat or acknowledgement. Answering at once would have gateways answer one another.
    pub fn handle_remote(&mut self, settled: &SettledDeath) {
        let record = settled.id.and_then(|id| self.records.get_mut(&(id.npc, id.life)));
        for (player, is_settled) in record.into_iter().flat_map(|record| &mut record.players) {
            *is_settled |= settled.players.contains(&player.0);
        }
    }

    /// Each repeat brings this round again, so nothing that it sends needs to arrive.
    fn review(&mut self, cx: &Context, (npc, life): (u64, u32)) {
        let Some(record) = self.records.get_mut(&(npc, life)) else { return };
        record.forget_at = cx.after(FORGET_S);
        if record.acknowledged_by.is_empty() {
            return;
        }
        let id = Some(Life { npc, life });
        let settled = record.players.iter().filter(|(_, is_settled)| *is_settled);
        let players: Vec<u64> = settled.map(|(player, _)| player.0).collect();
        if players.len() == record.players.len() || cx.now >= record.died.after(cx.setting.rate.ticks(HOLD_S))
        {
            record.forget_at = cx.after(FORGET_RELEASED_S);
            self.releases.push(DeathAck { region: record.region.0, id });
        } else if !players.is_empty() {
            self.news.push(SettledDeath { id, players });
        }
    }

    pub fn handle_timeout(&mut self, cx: &Context) {
        self.records.retain(|_, record| cx.now < record.forget_at);
        if cx.now >= self.prune_at {
            self.prune_at = cx.after(PRUNE_PATRONS_S);
            self.patrons.retain(|_, &mut (_, forget_at)| cx.now < forget_at);
        }
    }

    pub fn flush(&mut self, cx: &mut Context, atlas: &Atlas) {
        let mut by_node = BTreeMap::<Address, Vec<DeathAck>>::new();
        for ack in self.releases.drain(..) {
            by_node.entry(atlas.address(RegionId(ack.region))).or_default().push(ack);
        }
        for (address, acks) in by_node {
            for death_acks in batches(acks, |_| 32) {
                cx.send(address, Body::Commands(Commands { death_acks, ..Commands::default() }));
            }
        }
    }
}

fn patron(patrons: &FxHashMap<PlayerId, (Option<u64>, Tick)>, player: PlayerId) -> Option<u64> {
    patrons.get(&player)?.0
}

impl Record {
    fn new(region: RegionId, death: &Death) -> Record {
        let credited = death.shares.iter().map(|share| match share.who.and_then(|who| who.kind) {
            Some(Kind::Player(player)) => player,
            _ => share.owner,
        });
        let named = credited.chain([death.killer]).filter(|&player| player != 0);
        let mut players: SmallVec<_> = named.map(|player| (PlayerId(player), false)).collect();
        players.sort_unstable();
        players.dedup();
        Record {
            region,
            died: Tick(death.tick),
            players,
            acknowledged_by: SmallVec::new(),
            forget_at: Tick(0),
        }
    }
}
