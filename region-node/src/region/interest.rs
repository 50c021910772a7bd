//! Each gateway's players and watches in one region, and the frames that update those watches.

use throng_proto::MAX_GATEWAYS;
use throng_proto::bus::{RegionPresence, region_frame::View};
use throng_proto::game::Attack;
use throng_proto::packed::{Packed, PlayerState, WatchState};
use throng_sim::{Player, Players, Simulation, Slot};
use throng_spatial::{PlayerId, RegionId, SpaceId, Tick, Vec2, prefetch};

use super::committed_view::CommittedView;
use super::frame_builder::FrameBuilder;
use super::loaded::LoadedRegion;
use super::npc_sources::NpcSources;
use super::watch::{Scratch, Watch};
use crate::effects::Context;

/// A gateway's subscription, with its players, expires after this long without a presence message.
const LEASE_S: f32 = 2.0;
/// A frame goes out this often even if it is empty, so that a gateway notices a lost frame or a silent region.
const KEEP_ALIVE_S: f32 = 0.3;
/// The most players, and the most watches, from one gateway. This is twice what a gateway sends at its own limits.
const MAX_ENTRIES: usize = u16::MAX as usize;

/// One gateway's subscription to the region.
struct GatewaySubscription {
    gateway: u64,
    /// The gateway's tick in its latest presence, used to discard a presence that arrives out of order.
    presence_tick: u64,
    expires_at: Tick,
    resync: u32,
    players: Vec<Player>,
    /// In order of id.
    watches: Vec<Watch>,
    /// For each slot, how many watches see the slot's NPC.
    watchers: Vec<u16>,
    sources: NpcSources,
    attacks: Vec<Attack>,
    last_sequence: u64,
    keep_alive_at: Tick,
}

pub struct Interest {
    region: RegionId,
    epoch: u64,
    subscriptions: Vec<GatewaySubscription>,
    players: Players,
    players_changed: bool,
    sequence: u64,
}

impl Interest {
    pub fn new(region: RegionId, epoch: u64) -> Interest {
        Interest {
            region,
            epoch,
            subscriptions: Vec::new(),
            players: Players::default(),
            players_changed: false,
            sequence: 0,
        }
    }

    /// Whether no player or viewer is near.
    pub fn is_empty(&self) -> bool {
        self.subscriptions
            .iter()
            .all(|subscription| subscription.players.is_empty() && subscription.watches.is_empty())
    }

    pub fn has_player_in(&self, space: SpaceId) -> bool {
        self.subscriptions
            .iter()
            .flat_map(|subscription| &subscription.players)
            .any(|player| player.space == space)
    }

    pub fn watches(&self) -> impl Iterator<Item = &Watch> {
        self.subscriptions.iter().flat_map(|subscription| &subscription.watches)
    }

    /// Whether some gateway has been told that the NPC is in a view.
    pub fn is_watched(&self, slot: Slot) -> bool {
        self.subscriptions
            .iter()
            .any(|subscription| subscription.watchers.get(slot as usize).is_some_and(|&count| count > 0))
    }

    pub fn prefetch_subscriptions(&self) {
        prefetch(&*self.subscriptions);
    }

    /// Prefetches the memory that a presence message is written to.
    pub fn prefetch_presence(&self) {
        for subscription in &self.subscriptions {
            prefetch(&*subscription.players);
            prefetch(&*subscription.watches);
        }
    }

    /// Prefetches the memory that a tick reads.
    pub fn prefetch_viewers(&self) {
        self.prefetch_presence();
        self.players.prefetch();
        self.subscriptions.iter().for_each(|subscription| prefetch(&*subscription.watchers));
    }

    pub fn has_subscriptions(&self) -> bool {
        !self.subscriptions.is_empty()
    }

    pub fn handle_presence(&mut self, cx: &Context, gateway: u64, tick: u64, presence: &RegionPresence) {
        let known = self.subscriptions.iter().position(|subscription| subscription.gateway == gateway);
        if known.is_none() && self.subscriptions.len() < MAX_GATEWAYS {
            self.subscriptions.push(GatewaySubscription::new(gateway));
        }
        let Some(subscription) =
            self.subscriptions.iter_mut().find(|subscription| subscription.gateway == gateway)
        else {
            return;
        };
        if tick < subscription.presence_tick {
            return;
        }
        (subscription.presence_tick, subscription.expires_at) = (tick, cx.after(LEASE_S));
        subscription.update_watches(presence);
        subscription.players.clear();
        let faction = |number: u16| {
            let name = presence.factions.get(usize::from(number).checked_sub(1)?)?;
            cx.world.rules.find_faction(name)
        };
        let players = PlayerState::unpack(&presence.players).take(MAX_ENTRIES).map(|player| Player {
            id: PlayerId(player.id),
            position: Vec2::new(player.position.x, player.position.y),
            targetable: player.targetable,
            is_solid: player.solid,
            space: SpaceId(player.space),
            height_m: player.position.z,
            faction: faction(player.faction).unwrap_or(0),
            stealth: player.stealth,
            health: 1.0 - player.health_lost,
            joined_at: Tick(player.joined_tick),
            box_m: Vec2::new(player.box_x, player.box_y),
        });
        subscription.players.extend(players.filter(|player| player.position.is_finite()));
        self.players_changed = true;
    }

    /// Clears every watch's visible set, so that each watch gets a keyframe.
    pub fn restart(&mut self) {
        self.subscriptions.iter_mut().for_each(GatewaySubscription::restart);
    }

    pub fn expire(&mut self, now: Tick) {
        let before = self.subscriptions.len();
        self.subscriptions.retain(|subscription| now < subscription.expires_at);
        self.players_changed |= self.subscriptions.len() != before;
    }

    pub fn players(&mut self, now: Tick) -> &Players {
        if std::mem::take(&mut self.players_changed) {
            self.players.replace(
                now,
                self.subscriptions.iter().flat_map(|subscription| &subscription.players).copied(),
            );
        }
        &self.players
    }

    pub fn gateways(&self) -> impl Iterator<Item = u64> {
        self.subscriptions.iter().map(|subscription| subscription.gateway)
    }

    /// The index of the subscription whose gateway reports the player.
    pub fn reporter_of(&self, player: u64) -> Option<usize> {
        // A gateway lists its players in order of id.
        (self.subscriptions.iter())
            .position(|it| it.players.binary_search_by_key(&player, |it| it.id.0).is_ok())
    }

    /// Queues an attack for the gateway whose game server reported the player.
    pub fn add_attack(&mut self, attack: Attack) {
        if let Some(index) = self.reporter_of(attack.player) {
            self.subscriptions[index].attacks.push(attack);
        }
    }

    /// Sends attacks and, if `positions` is set, also changed NPCs and the NPCs that entered and left each view.
    /// Returns the work done, in units of load.
    pub fn publish(
        &mut self,
        cx: &mut Context,
        loaded: &mut LoadedRegion,
        scratch: &mut Scratch,
        positions: bool,
    ) -> usize {
        let (mut work, mut frame_builder) = (0, std::mem::take(&mut scratch.frame_builder));
        for subscription in &mut self.subscriptions {
            if positions {
                work += subscription.build_frames(
                    cx,
                    &mut loaded.sim,
                    &loaded.committed,
                    scratch,
                    &mut frame_builder,
                );
            }
            for attack in subscription.attacks.drain(..) {
                frame_builder.add_attack(attack);
            }
            if cx.now >= subscription.keep_alive_at && !subscription.watches.is_empty() {
                frame_builder.keep_alive();
            }
            for mut frame in frame_builder.drain() {
                self.sequence += 1;
                (frame.region, frame.epoch, frame.tick, frame.resync) =
                    (self.region.0, self.epoch, cx.now.0, subscription.resync);
                (frame.sequence, frame.previous) = (self.sequence, subscription.last_sequence);
                (subscription.last_sequence, subscription.keep_alive_at) =
                    (self.sequence, cx.after(KEEP_ALIVE_S));
                frame.world_version = loaded.world_version;
                cx.effects.frame_bytes += frame.npcs.len();
                cx.effects.frames.push((subscription.gateway, frame));
            }
        }
        scratch.frame_builder = frame_builder;
        work
    }
}

impl GatewaySubscription {
    fn new(gateway: u64) -> GatewaySubscription {
        GatewaySubscription {
            gateway,
            presence_tick: 0,
            expires_at: Tick(0),
            resync: 0,
            players: Vec::new(),
            watches: Vec::new(),
            watchers: Vec::new(),
            sources: NpcSources::default(),
            attacks: Vec::new(),
            last_sequence: 0,
            keep_alive_at: Tick(0),
        }
    }

    fn restart(&mut self) {
        self.watchers.fill(0);
        self.sources = NpcSources::default();
        self.watches.iter_mut().for_each(Watch::restart);
    }

    fn update_watches(&mut self, presence: &RegionPresence) {
        if std::mem::replace(&mut self.resync, presence.resync) != presence.resync {
            self.restart();
        }
        let wanted = WatchState::unpack(&presence.watches).take(MAX_ENTRIES);
        if self.watches.len() != wanted.len()
            || self.watches.iter().zip(wanted.clone()).any(|(watch, wanted)| !watch.matches(&wanted))
        {
            let mut old = std::mem::take(&mut self.watches).into_iter().peekable();
            let mut remove_watch = |watch: Watch| {
                for slot in watch.shown() {
                    self.watchers[slot as usize] -= 1;
                    if watch.for_game_server {
                        self.sources.leave(slot);
                    }
                }
            };
            for wanted in wanted.clone() {
                let wanted = &wanted;
                std::iter::from_fn(|| old.next_if(|watch| watch.id <= wanted.id && !watch.matches(wanted)))
                    .for_each(&mut remove_watch);
                self.watches
                    .push(old.next_if(|watch| watch.matches(wanted)).unwrap_or_else(|| Watch::new(wanted)));
            }
            old.for_each(remove_watch);
        }
        self.watches.iter_mut().zip(wanted).for_each(|(watch, wanted)| watch.update(&wanted));
    }

    fn build_frames(
        &mut self,
        cx: &Context,
        sim: &mut Simulation,
        committed: &CommittedView,
        scratch: &mut Scratch,
        frame_builder: &mut FrameBuilder,
    ) -> usize {
        if self.watches.is_empty() {
            return 0;
        }
        self.watchers.resize(sim.slot_count(), 0);
        let mut work = 0;
        let mut changed = std::mem::take(&mut scratch.changed);
        let is_watched = |slot: Slot| self.watchers[slot as usize] > 0 && !committed.is_gone(sim, slot);
        changed.extend(committed.changed().filter(|&slot| is_watched(slot)));
        for watch in &mut self.watches {
            let keyframe = watch.needs_keyframe();
            work += watch.update_view(cx, sim, committed, scratch);
            if !keyframe && scratch.entered.is_empty() && scratch.left.is_empty() {
                continue;
            }
            let unknown = scratch.entered.iter().filter(|&&slot| self.watchers[slot as usize] == 0);
            unknown.for_each(|&slot| frame_builder.add_npc(committed.state(sim, slot)));
            if watch.for_game_server {
                scratch.entered.iter().for_each(|&slot| self.sources.enter(sim, slot, frame_builder));
                scratch.left.iter().for_each(|&slot| self.sources.leave(slot));
            }
            let ids = |slots: &[Slot]| slots.iter().map(|&slot| sim.npc(slot).id.0).collect();
            frame_builder.add_view(View {
                watch: watch.id,
                keyframe,
                entered: ids(&scratch.entered),
                left: ids(&scratch.left),
                gone: scratch
                    .left
                    .iter()
                    .filter(|&&slot| committed.is_gone(sim, slot) && sim.is_present(sim.group_of(slot)))
                    .map(|&slot| sim.npc(slot).id.0)
                    .collect(),
                handed_off: (scratch.left.iter().map(|&slot| sim.npc(slot)))
                    .filter(|npc| npc.hidden && npc.is_alive())
                    .map(|npc| npc.id.0)
                    .collect(),
            });
            scratch.entered.iter().for_each(|&slot| self.watchers[slot as usize] += 1);
            scratch.left.iter().for_each(|&slot| self.watchers[slot as usize] -= 1);
        }
        // If walls hide NPCs, do not send the new state of an NPC that has just left every view, as that would reveal
        // where it went.
        for slot in changed.drain(..).filter(|&slot| !cx.world.walls_hide || self.watchers[slot as usize] > 0)
        {
            frame_builder.add_npc(committed.state(sim, slot));
            self.sources.update(sim, slot, frame_builder);
            work += 10;
        }
        scratch.changed = changed;
        work
    }
}
