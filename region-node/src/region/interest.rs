//! What each gateway wants of a region, and the frames that answer it.

use throng_proto::bus::{RegionPresence, region_frame::View};
use throng_proto::game::Attack;
use throng_proto::packed::{Packed, PlayerState, WatchState};
use throng_sim::{Player, Players, Simulation, Slot};
use throng_spatial::{PlayerId, RegionId, SpaceId, Tick, Vec2, prefetch};

use super::herd::Herd;
use super::parts::Parts;
use super::stage::Stage;
use super::watch::{Scratch, Watch};
use crate::effects::Context;

/// A gateway that falls silent is forgotten, with its players, after this long.
const LEASE_S: f32 = 2.0;
/// A frame goes out this often even if it is empty, so that a gateway notices a lost frame or a silent region.
const KEEP_ALIVE_S: f32 = 0.3;
pub const MAX_GATEWAYS: usize = 1024;
/// From one gateway, which is twice what it sends at its own limits.
const MAX_ENTRIES: usize = u16::MAX as usize;

/// One gateway's subscription.
struct Feed {
    gateway: u64,
    /// By the gateway's clock, to discard a message that was overtaken.
    presence_tick: u64,
    expires_at: Tick,
    resync: u32,
    players: Vec<Player>,
    /// In order of id.
    watches: Vec<Watch>,
    /// For each slot, how many watches see it.
    watchers: Vec<u16>,
    attacks: Vec<Attack>,
    last_sequence: u64,
    keep_alive_at: Tick,
}

pub struct Interest {
    region: RegionId,
    epoch: u64,
    feeds: Vec<Feed>,
    players: Players,
    players_changed: bool,
    sequence: u64,
}

impl Interest {
    pub fn new(region: RegionId, epoch: u64) -> Interest {
        Interest {
            region,
            epoch,
            feeds: Vec::new(),
            players: Players::default(),
            players_changed: false,
            sequence: 0,
        }
    }

    /// Whether no player or viewer is near.
    pub fn is_empty(&self) -> bool {
        self.feeds.iter().all(|feed| feed.players.is_empty() && feed.watches.is_empty())
    }

    pub fn has_player_in(&self, space: SpaceId) -> bool {
        self.feeds.iter().flat_map(|feed| &feed.players).any(|player| player.space == space)
    }

    pub fn watches(&self) -> impl Iterator<Item = &Watch> {
        self.feeds.iter().flat_map(|feed| &feed.watches)
    }

    /// Whether some gateway has been told that the NPC is in a view.
    pub fn is_watched(&self, slot: Slot) -> bool {
        self.feeds.iter().any(|feed| feed.watchers.get(slot as usize).is_some_and(|&count| count > 0))
    }

    pub fn prefetch_feeds(&self) {
        prefetch(&*self.feeds);
    }

    /// What a gateway's presence is written to.
    pub fn prefetch_presence(&self) {
        for feed in &self.feeds {
            prefetch(&*feed.players);
            prefetch(&*feed.watches);
        }
    }

    /// What a tick reads.
    pub fn prefetch_viewers(&self) {
        self.prefetch_presence();
        self.players.prefetch();
        self.feeds.iter().for_each(|feed| prefetch(&*feed.watchers));
    }

    pub fn has_feeds(&self) -> bool {
        !self.feeds.is_empty()
    }

    pub fn handle_presence(&mut self, cx: &Context, gateway: u64, tick: u64, presence: &RegionPresence) {
        let known = self.feeds.iter().position(|feed| feed.gateway == gateway);
        if known.is_none() && self.feeds.len() < MAX_GATEWAYS {
            self.feeds.push(Feed::new(gateway));
        }
        let Some(feed) = self.feeds.iter_mut().find(|feed| feed.gateway == gateway) else { return };
        if tick < feed.presence_tick {
            return;
        }
        (feed.presence_tick, feed.expires_at) = (tick, cx.after(LEASE_S));
        feed.update_watches(presence);
        feed.players.clear();
        let faction = |number: u16| {
            let name = presence.factions.get(usize::from(number).checked_sub(1)?)?;
            cx.world.rules.find_faction(name)
        };
        let players = PlayerState::unpack(&presence.players).take(MAX_ENTRIES).map(|player| Player {
            id: PlayerId(player.id),
            position: Vec2::new(player.position.x, player.position.y),
            targetable: player.targetable,
            space: SpaceId(player.space),
            height_m: player.position.z,
            faction: faction(player.faction).unwrap_or(0),
            stealth: player.stealth,
            health: 1.0 - player.health_lost,
            joined_at: Tick(player.joined_tick),
            box_m: Vec2::new(player.box_x, player.box_y),
        });
        feed.players.extend(players.filter(|player| player.position.is_finite()));
        self.players_changed = true;
    }

    /// Forgets what every watch sees, so that each gets a keyframe.
    pub fn restart(&mut self) {
        self.feeds.iter_mut().for_each(Feed::restart);
    }

    pub fn expire(&mut self, now: Tick) {
        let before = self.feeds.len();
        self.feeds.retain(|feed| now < feed.expires_at);
        self.players_changed |= self.feeds.len() != before;
    }

    pub fn players(&mut self) -> &Players {
        if std::mem::take(&mut self.players_changed) {
            self.players.replace(self.feeds.iter().flat_map(|feed| &feed.players).copied());
        }
        &self.players
    }

    /// It goes to the gateway whose game server reported the player.
    pub fn add_attack(&mut self, attack: Attack) {
        // A gateway lists its players in order of id.
        let reported = |feed: &&mut Feed| {
            feed.players.binary_search_by_key(&attack.player, |player| player.id.0).is_ok()
        };
        if let Some(feed) = self.feeds.iter_mut().find(reported) {
            feed.attacks.push(attack);
        }
    }

    /// Sends attacks, and with `positions` also what changed and who entered and left each view.
    /// Returns how much work that was.
    pub fn publish(
        &mut self,
        cx: &mut Context,
        herd: &mut Herd,
        scratch: &mut Scratch,
        positions: bool,
    ) -> usize {
        let (mut work, mut parts) = (0, std::mem::take(&mut scratch.parts));
        for feed in &mut self.feeds {
            if positions {
                work += feed.describe(cx, &mut herd.sim, &herd.stage, scratch, &mut parts);
            }
            for attack in feed.attacks.drain(..) {
                parts.add_attack(attack);
            }
            if cx.now >= feed.keep_alive_at && !feed.watches.is_empty() {
                parts.keep_alive();
            }
            for mut frame in parts.drain() {
                self.sequence += 1;
                (frame.region, frame.epoch, frame.tick, frame.resync) =
                    (self.region.0, self.epoch, cx.now.0, feed.resync);
                (frame.sequence, frame.previous) = (self.sequence, feed.last_sequence);
                (feed.last_sequence, feed.keep_alive_at) = (self.sequence, cx.after(KEEP_ALIVE_S));
                frame.world_version = herd.world_version;
                cx.effects.frame_bytes += frame.npcs.len();
                cx.effects.frames.push((feed.gateway, frame));
            }
        }
        scratch.parts = parts;
        work
    }
}

impl Feed {
    fn new(gateway: u64) -> Feed {
        Feed {
            gateway,
            presence_tick: 0,
            expires_at: Tick(0),
            resync: 0,
            players: Vec::new(),
            watches: Vec::new(),
            watchers: Vec::new(),
            attacks: Vec::new(),
            last_sequence: 0,
            keep_alive_at: Tick(0),
        }
    }

    fn restart(&mut self) {
        self.watchers.fill(0);
        self.watches.iter_mut().for_each(Watch::restart);
    }

    fn update_watches(&mut self, presence: &RegionPresence) {
        if std::mem::replace(&mut self.resync, presence.resync) != presence.resync {
            self.restart();
        }
        let wanted = WatchState::unpack(&presence.watches).take(MAX_ENTRIES);
        if self.watches.len() != wanted.len()
            || self.watches.iter().zip(wanted.clone()).any(|(watch, wanted)| !watch.is(&wanted))
        {
            let mut old = std::mem::take(&mut self.watches).into_iter().peekable();
            let mut forget =
                |watch: Watch| watch.shown().into_iter().for_each(|slot| self.watchers[slot as usize] -= 1);
            for wanted in wanted.clone() {
                let wanted = &wanted;
                std::iter::from_fn(|| old.next_if(|watch| watch.id <= wanted.id && !watch.is(wanted)))
                    .for_each(&mut forget);
                self.watches
                    .push(old.next_if(|watch| watch.is(wanted)).unwrap_or_else(|| Watch::new(wanted)));
            }
            old.for_each(forget);
        }
        self.watches.iter_mut().zip(wanted).for_each(|(watch, wanted)| watch.update(&wanted));
    }

    fn describe(
        &mut self,
        cx: &Context,
        sim: &mut Simulation,
        stage: &Stage,
        scratch: &mut Scratch,
        parts: &mut Parts,
    ) -> usize {
        if self.watches.is_empty() {
            return 0;
        }
        self.watchers.resize(sim.slot_count(), 0);
        let mut work = 0;
        let mut changed = std::mem::take(&mut scratch.changed);
        let is_watched = |slot: Slot| self.watchers[slot as usize] > 0 && !stage.is_gone(sim, slot);
        changed.extend(stage.changed().filter(|&slot| is_watched(slot)));
        for watch in &mut self.watches {
            let keyframe = watch.needs_keyframe();
            work += watch.look(cx, sim, stage, scratch);
            if !keyframe && scratch.entered.is_empty() && scratch.left.is_empty() {
                continue;
            }
            let unknown = scratch.entered.iter().filter(|&&slot| self.watchers[slot as usize] == 0);
            unknown.for_each(|&slot| parts.add_npc(stage.state(sim, slot)));
            let ids = |slots: &[Slot]| slots.iter().map(|&slot| sim.npc(slot).id.0).collect();
            parts.add_view(View {
                watch: watch.id,
                keyframe,
                entered: ids(&scratch.entered),
                left: ids(&scratch.left),
                gone: scratch
                    .left
                    .iter()
                    .filter(|&&slot| stage.is_gone(sim, slot) && sim.is_present(sim.group_of(slot)))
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
        // Where walls hide, nobody is told where an NPC has gone to.
        for slot in changed.drain(..).filter(|&slot| !cx.world.walls_hide || self.watchers[slot as usize] > 0)
        {
            parts.add_npc(stage.state(sim, slot));
            work += 10;
        }
        scratch.changed = changed;
        work
    }
}
