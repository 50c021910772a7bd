//! The players that this gateway hears of, as game servers on this gateway and others report them.

mod player;

use std::collections::BTreeMap;

use smallvec::SmallVec;
use throng_proto::game::{self};
use throng_spatial::{PlayerId, Quadtree, Rect, RegionId, RegionShape, SpaceId, Tick, ViewMargins};
use throng_wire::EntityId;

use self::player::{Player, ValidReport};
use crate::effects::Context;
use crate::frame_merger::ViewOrigin;
use crate::request_error::RequestError;
use crate::routing::{NearbyRegions, RoutingTable};
use crate::scene::{EntityKey, Scene, ViewReason, ViewerKey};

pub const MAX_PLAYERS: usize = 262_144;
/// A player is announced to regions this far beyond the edge of its view, so a dormant region wakes well before the
/// player arrives.
const APPROACH_M: f32 = 32.0;

#[derive(Default)]
pub struct Players {
    players: BTreeMap<PlayerId, Player>,
    /// The join tick of each player that was removed since the last announcement.
    removed: BTreeMap<PlayerId, Tick>,
    /// Players' positions. Each key is an index into `indexed`.
    index: Quadtree,
    indexed: Vec<IndexedPlayer>,
    /// Every faction that a player has had, except the default, as the world spells the name.
    factions: Vec<String>,
}

/// A player in a view, and the player's slot in that view.
pub type VisiblePlayer = (EntityKey, u16);

#[derive(Clone, Copy)]
pub struct Reporter {
    pub gateway: u64,
    /// The game server's source id, if the game server is on this gateway.
    pub source: Option<u64>,
}

/// What decides which other gateways are sent a report.
pub struct AppliedReport {
    /// Where the player was, and is.
    pub places: [ViewOrigin; 2],
    pub is_introduction: bool,
}

struct IndexedPlayer {
    id: PlayerId,
    space: SpaceId,
    hidden: bool,
}

impl Players {
    pub fn get(&self, id: PlayerId) -> Option<&Player> {
        self.players.get(&id)
    }

    pub fn ids(&self) -> impl Iterator<Item = PlayerId> {
        self.players.keys().copied()
    }

    /// The players that were in a region at the last tick.
    pub fn in_shape(&self, shape: &RegionShape) -> Vec<PlayerId> {
        let mut ids = Vec::new();
        self.index.query(shape.rect, |key, _| {
            let IndexedPlayer { id, space, .. } = self.indexed[key as usize];
            ids.extend((space == shape.space).then_some(id));
        });
        ids
    }

    /// A report of what viewers see of a player. `None` unless a game server on this gateway reports the player.
    pub fn own_report(&self, id: PlayerId, cx: &Context) -> Option<game::Player> {
        self.get(id).filter(|player| player.reporter.is_some()).map(|player| player.to_report(cx))
    }

    /// Removes a player, and returns where it was. Only the last reporter may remove a player, so two game
    /// servers can transfer a player in either order.
    pub fn remove(&mut self, id: PlayerId, by: Reporter) -> Option<ViewOrigin> {
        let is_its_own =
            |_: &PlayerId, player: &mut Player| (player.gateway, player.reporter) == (by.gateway, by.source);
        let (_, player) = self.players.extract_if(id..=id, is_its_own).next()?;
        if self.removed.len() < MAX_PLAYERS {
            self.removed.insert(id, player.joined);
        }
        Some(player.view_origin)
    }

    /// Removes every player in `space`, and returns each player with its reporter.
    pub fn remove_all_in(&mut self, space: SpaceId) -> Vec<(PlayerId, Option<u64>)> {
        let removed = self.players.extract_if(.., |_, player| player.view_origin.space == space);
        removed.map(|(id, player)| (id, player.reporter)).collect()
    }

    /// Validates and applies a game server's report of a player.
    pub fn report(
        &mut self,
        cx: &Context,
        scene: &mut Scene,
        report: &game::Player,
        reporter: Reporter,
    ) -> Result<AppliedReport, RequestError> {
        let (id, report) = (PlayerId(report.id), ValidReport::check(cx, report)?);
        if self.players.len() >= MAX_PLAYERS && !self.players.contains_key(&id) {
            return Err(RequestError::over_limit(format!(
                "the gateway hears of {MAX_PLAYERS} players, which is its limit"
            )));
        }
        let player = self.players.entry(id).or_insert_with(|| {
            // Regions have already run this tick and may have seen the removed player, so a rejoin gets a later
            // tick.
            let joined = self
                .removed
                .remove(&id)
                .map_or(cx.now, |old| old.after(1).clamp(cx.now.after(1), cx.now.after(2)));
            Player::new(cx.now, joined, report.view_origin)
        });
        let faction = report.faction.map_or(0, |name| {
            1 + self.factions.iter().position(|known| known == name).unwrap_or_else(|| {
                self.factions.push(name.to_owned());
                self.factions.len() - 1
            })
        });
        let places = [player.view_origin, report.view_origin];
        let has_changed = player.update(cx, &report, faction as u16, reporter);
        if has_changed && let Some(entity) = scene.entities.find(EntityId::Player(id)) {
            scene.update(entity, player.entity_update(), false, cx.now);
        }
        Ok(AppliedReport { places, is_introduction: player.introductions.take_due(cx) })
    }

    /// The names to which [`throng_proto::packed::PlayerState::faction`] refers.
    pub fn factions(&self) -> &[String] {
        &self.factions
    }

    /// Drops the players that are no longer reported, announces this gateway's players to regions, and rebuilds the
    /// index for [`Self::cull`].
    pub fn announce(&mut self, cx: &Context, routing: &mut RoutingTable) {
        let mut positions = Vec::with_capacity(self.players.len());
        self.removed.clear();
        self.indexed.clear();
        self.players.retain(|&id, player| {
            let stays = cx.now < player.expires_at;
            if stays {
                player.announce(cx, routing, routing_radius_m(cx));
                self.indexed.push(IndexedPlayer {
                    id,
                    space: player.view_origin.space,
                    hidden: player.replicated.hidden,
                });
                positions.push(player.view_origin.position.truncate());
            }
            stays
        });
        self.index.rebuild((0..).zip(positions));
        for (region, id) in routing.followed().collect::<Vec<_>>() {
            let player = self.players.get(&id).filter(|player| player.reporter.is_some());
            player.into_iter().for_each(|player| player.announce_to(routing, region));
        }
    }

    /// The regions whose NPCs could be fighting a player, whichever gateway reports the player.
    pub fn regions_near(&self, cx: &Context, routing: &RoutingTable, id: PlayerId) -> Vec<RegionId> {
        let mut nearby = NearbyRegions::default();
        if let Some(Player { view_origin, .. }) = self.get(id) {
            routing.update_nearby(
                &mut nearby,
                view_origin.space,
                view_origin.position.truncate(),
                routing_radius_m(cx),
            );
        }
        nearby.regions.into_vec()
    }

    /// Updates the sorted list `held` to the players that a viewer sees: its own player, and nearby players that
    /// are not hidden.
    pub fn cull(
        &self,
        cx: &Context,
        scene: &mut Scene,
        viewer: ViewerKey,
        (own, ViewOrigin { space, position }, half_width_m): (PlayerId, ViewOrigin, f32),
        held: &mut Vec<VisiblePlayer>,
    ) {
        let (centre, margins) = (position.truncate(), ViewMargins::of(half_width_m));
        let (inner, mut seen) =
            (Rect::around(centre, margins.enter_m), SmallVec::<[VisiblePlayer; 16]>::new());
        self.index.query(Rect::around(centre, margins.leave_m), |key, position| {
            let IndexedPlayer { id, space: player_space, hidden } = self.indexed[key as usize];
            let known = scene.entities.find(EntityId::Player(id));
            let held_index = known.and_then(|entity| held.binary_search_by_key(&entity, |held| held.0).ok());
            if player_space == space
                && (id == own || !hidden)
                && (inner.contains(position) || held_index.is_some())
            {
                // A held player may have been removed from the view since, so check the slot.
                let kept = held_index
                    .map(|held_index| held[held_index])
                    .filter(|&(key, slot)| scene.viewers[viewer].in_slot(slot) == Some(key));
                seen.extend(kept.or_else(|| {
                    let entity =
                        known.unwrap_or_else(|| scene.add(self.players[&id].entity_update(), cx.now));
                    Some((entity, scene.hold(viewer, ViewReason::PLAYERS, entity)?))
                }));
            }
        });
        seen.sort_unstable();
        for (entity, _) in
            held.drain(..).filter(|old| seen.binary_search_by_key(&old.0, |new| new.0).is_err())
        {
            scene.release(viewer, ViewReason::PLAYERS, entity, cx.now);
        }
        held.extend(seen);
    }
}

fn routing_radius_m(cx: &Context) -> f32 {
    cx.world_info.summary.view_m.max(cx.world_info.summary.longest_sight_m) + APPROACH_M
}
