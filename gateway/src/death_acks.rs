//! Decides when to acknowledge a death to its region.
//!
//! A region repeats a death until one gateway acknowledges it. If any game server's acknowledgement were enough, a
//! disconnected game server would lose its players' kills. So each player that a death names must be *settled*: the
//! game server that last reported that player must acknowledge the death. No player is settled by default, so a
//! restarted gateway that knows no players holds a death too long instead of losing it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use throng_proto::Address;
use throng_proto::bus::{Commands, commands::DeathAck, envelope::Body, shared::SettledDeath};
use throng_proto::game::{Death, Life, who::Kind};
use throng_spatial::{PlayerId, RegionId, Tick};

use crate::effects::Context;
use crate::routing::RoutingTable;

/// How long a death waits for a disconnected game server. After that, any game server's acknowledgement is enough.
const HOLD_S: f32 = 3600.0;
const MAX_DEATHS: usize = 65_536;
/// A death that its region has stopped repeating is forgotten after this long.
const RETENTION_S: f32 = 30.0;
/// An acknowledged death is forgotten after this long, which leaves time to acknowledge a repeat.
const ACKED_RETENTION_S: f32 = 3.0;
const MAX_PLAYER_SERVERS: usize = 1 << 20;
const PRUNE_PLAYER_SERVERS_S: f32 = 60.0;

struct PendingDeath {
    region: RegionId,
    died: Tick,
    /// The players that the death names, and whether each player is settled.
    players: SmallVec<[(PlayerId, bool); 2]>,
    /// The source ids of this gateway's game servers that have acknowledged the death.
    acknowledged_by: SmallVec<[u64; 1]>,
    expires_at: Tick,
}

pub struct PendingSettlement {
    pub settled: SettledDeath,
    /// The region whose subscribers have the death. `None` once the region repeats the death to all gateways.
    pub region: Option<RegionId>,
}

#[derive(Default)]
pub struct DeathAcks {
    deaths: BTreeMap<(u64, u32), PendingDeath>,
    /// For each player: the source id of the game server that last reported the player (`None` if that server is on
    /// another gateway), and when the entry expires.
    player_servers: FxHashMap<PlayerId, (Option<u64>, Tick)>,
    prune_at: Tick,
    region_acks: Vec<DeathAck>,
    /// Settled players that have not yet been sent to the other gateways.
    pub pending: Vec<PendingSettlement>,
}

impl DeathAcks {
    pub fn record_reporter(&mut self, cx: &Context, player: PlayerId, reporter: Option<u64>) {
        if self.player_servers.len() < MAX_PLAYER_SERVERS || self.player_servers.contains_key(&player) {
            self.player_servers.insert(player, (reporter, cx.after(HOLD_S)));
        }
    }

    /// Whether the gateway has had a report of the player in the last hour.
    pub fn knows_player(&self, player: PlayerId) -> bool {
        self.player_servers.contains_key(&player)
    }

    /// Assigns a player that no game server reports to the game server that deals damage in the player's name.
    pub fn record_attacker(&mut self, cx: &Context, player: PlayerId, source: u64) {
        if !self.player_servers.contains_key(&player) {
            self.record_reporter(cx, player, Some(source));
        }
    }

    pub fn handle_death(&mut self, cx: &Context, region: RegionId, death: &Death) {
        if self.deaths.len() < MAX_DEATHS {
            self.deaths.entry(death.key()).or_insert_with(|| PendingDeath::new(region, death));
        }
        self.check_settled(cx, death.key());
    }

    /// Whether to send a death to a game server: the server has not acknowledged the death, or has since taken over
    /// one of the death's unsettled players.
    pub fn should_send_to(&self, source: u64, death: &Death) -> bool {
        self.deaths.get(&death.key()).is_none_or(|pending_death| {
            let is_its_player = |&(player, is_settled): &(PlayerId, bool)| {
                !is_settled && server_of(&self.player_servers, player) == Some(source)
            };
            !pending_death.acknowledged_by.contains(&source)
                || pending_death.players.iter().any(is_its_player)
        })
    }

    pub fn acknowledge(&mut self, cx: &Context, source: u64, Life { npc, life }: Life) {
        let Some(pending_death) = self.deaths.get_mut(&(npc, life)) else { return };
        if !pending_death.acknowledged_by.contains(&source) {
            pending_death.acknowledged_by.push(source);
        }
        for (player, is_settled) in &mut pending_death.players {
            *is_settled |= server_of(&self.player_servers, *player) == Some(source);
        }
        self.check_settled(cx, (npc, life));
    }

    /// Records players that another gateway has settled. They take effect at the next repeat or acknowledgement,
    /// because reacting at once would make gateways reply to one another endlessly.
    pub fn handle_remote(&mut self, settled: &SettledDeath) {
        let pending_death = settled.id.and_then(|id| self.deaths.get_mut(&(id.npc, id.life)));
        for (player, is_settled) in
            pending_death.into_iter().flat_map(|pending_death| &mut pending_death.players)
        {
            *is_settled |= settled.players.contains(&player.0);
        }
    }

    /// Acknowledges a death to its region if every player is settled, and otherwise shares the settled players with
    /// other gateways. Every repeat of the death runs this check again, so its messages may safely be lost.
    fn check_settled(&mut self, cx: &Context, (npc, life): (u64, u32)) {
        let Some(pending_death) = self.deaths.get_mut(&(npc, life)) else { return };
        pending_death.expires_at = cx.after(RETENTION_S);
        if pending_death.acknowledged_by.is_empty() {
            return;
        }
        let id = Some(Life { npc, life });
        let settled = pending_death.players.iter().filter(|(_, is_settled)| *is_settled);
        let players: Vec<u64> = settled.map(|(player, _)| player.0).collect();
        if players.len() == pending_death.players.len()
            || cx.now >= pending_death.died.after(cx.world_info.rate.ticks(HOLD_S))
        {
            pending_death.expires_at = cx.after(ACKED_RETENTION_S);
            self.region_acks.push(DeathAck { region: pending_death.region.0, id });
        } else if !players.is_empty() {
            let is_recent = cx.now.since(pending_death.died) < cx.world_info.rate.hz().into();
            let (settled, region) = (SettledDeath { id, players }, is_recent.then_some(pending_death.region));
            self.pending.push(PendingSettlement { settled, region });
        }
    }

    pub fn handle_timeout(&mut self, cx: &Context) {
        self.deaths.retain(|_, pending_death| cx.now < pending_death.expires_at);
        if cx.now >= self.prune_at {
            self.prune_at = cx.after(PRUNE_PLAYER_SERVERS_S);
            self.player_servers.retain(|_, &mut (_, expires_at)| cx.now < expires_at);
        }
    }

    pub fn flush(&mut self, cx: &mut Context, routing: &RoutingTable) {
        let mut by_node = BTreeMap::<Address, Vec<DeathAck>>::new();
        for ack in self.region_acks.drain(..) {
            by_node.entry(routing.address(RegionId(ack.region), cx.now)).or_default().push(ack);
        }
        cx.send_batched(
            by_node,
            |_| 32,
            |death_acks| Body::Commands(Commands { death_acks, ..Commands::default() }),
        );
    }
}

fn server_of(player_servers: &FxHashMap<PlayerId, (Option<u64>, Tick)>, player: PlayerId) -> Option<u64> {
    player_servers.get(&player)?.0
}

impl PendingDeath {
    fn new(region: RegionId, death: &Death) -> PendingDeath {
        let credited = death.shares.iter().map(|share| match share.who.and_then(|who| who.kind) {
            Some(Kind::Player(player)) => player,
            _ => share.owner,
        });
        let named = credited.chain([death.killer]).filter(|&player| player != 0);
        let mut players: SmallVec<_> = named.map(|player| (PlayerId(player), false)).collect();
        players.sort_unstable();
        players.dedup();
        PendingDeath {
            region,
            died: Tick(death.tick),
            players,
            acknowledged_by: SmallVec::new(),
            expires_at: Tick(0),
        }
    }
}
