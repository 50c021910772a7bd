//! Every player in the world, as game servers on this gateway and others report them.

mod player;

use std::collections::BTreeMap;

use smallvec::SmallVec;
use throng_proto::game::{self, error::Code};
use throng_spatial::{PlayerId, Quadtree, Rect, RegionId, SpaceId, Tick, ViewMargins};
use throng_wire::EntityId;

use self::player::{Player, Report};
use crate::atlas::{Atlas, Route};
use crate::effects::Context;
use crate::fault::Fault;
use crate::merge::Eye;
use crate::scene::{EntityKey, Holder, Scene, ViewerKey};

const MAX_PLAYERS: usize = 16_384;
/// Regions hear of a player this far beyond the edge of its view, so a dormant one wakes well ahead of it.
const APPROACH_M: f32 = 32.0;

#[derive(Default)]
pub struct Players {
    players: BTreeMap<PlayerId, Player>,
    /// When each of those that have just been removed had joined.
    removed: BTreeMap<PlayerId, Tick>,
    /// Keyed by position in `indexed`.
    index: Quadtree,
    indexed: Vec<Indexed>,
    /// Every faction that a player has had but the default, as the world spells it.
    factions: Vec<String>,
}

/// A player in a view, and its slot there.
pub type Held = (EntityKey, u16);

struct Indexed {
    id: PlayerId,
    space: SpaceId,
    hidden: bool,
}

impl Players {
    pub fn get(&self, id: PlayerId) -> Option<&Player> {
        self.players.get(&id)
    }

    /// Only whoever last reported a player may remove it, so two game servers can pass one on in either order.
    /// `by` is as [`Player::reporter`]. Returns whether it did.
    pub fn remove(&mut self, id: PlayerId, by: Option<u64>) -> bool {
        let Some((_, player)) = self.players.extract_if(id..=id, |_, player| player.reporter == by).next()
        else {
            return false;
        };
        if self.removed.len() < MAX_PLAYERS {
            self.removed.insert(id, player.joined);
        }
        true
    }

    /// Returns each of those, with its reporter.
    pub fn remove_all_in(&mut self, space: SpaceId) -> Vec<(PlayerId, Option<u64>)> {
        let removed = self.players.extract_if(.., |_, player| player.eye.space == space);
        removed.map(|(id, player)| (id, player.reporter)).collect()
    }

    /// Takes a report, or says what is wrong with it.
    pub fn report(
        &mut self,
        cx: &Context,
        scene: &mut Scene,
        report: &game::Player,
        reporter: Option<u64>,
    ) -> Result<(), Fault> {
        let (id, report) = (PlayerId(report.id), Report::check(cx, report)?);
        if self.players.len() >= MAX_PLAYERS && !self.players.contains_key(&id) {
            return Err(Fault::new(
                Code::OverLimit,
                format!("the world has {MAX_PLAYERS} players, which is its limit"),
            ));
        }
        let player = self.players.entry(id).or_insert_with(|| {
            // Regions have already run this tick, and may have seen the old player in it.
            let joined = self
                .removed
                .remove(&id)
                .map_or(cx.now, |old| old.after(1).clamp(cx.now.after(1), cx.now.after(2)));
            Player::new(cx.now, joined, report.eye)
        });
        let faction = report.faction.map_or(0, |name| {
            1 + self.factions.iter().position(|known| known == name).unwrap_or_else(|| {
                self.factions.push(name.to_owned());
                self.factions.len() - 1
            })
        });
        let has_changed = player.update(cx, &report, faction as u16, reporter);
        if has_changed && let Some(entity) = scene.find(EntityId::Player(id)) {
            scene.update(entity, player.word(), false, cx.now);
        }
        Ok(())
    }

    /// What [`throng_proto::packed::PlayerState::faction`] counts in.
    pub fn factions(&self) -> &[String] {
        &self.factions
    }

    /// Drops the players whose game servers have fallen silent, tells regions of this gateway's own, and prepares
    /// for [`Self::cull`].
    pub fn announce(&mut self, cx: &Context, atlas: &mut Atlas) {
        let mut places = Vec::with_capacity(self.players.len());
        self.removed.clear();
        self.indexed.clear();
        self.players.retain(|&id, player| {
            let stays = cx.now < player.expires_at;
            if stays {
                player.announce(cx, atlas, routing_radius_m(cx));
                self.indexed.push(Indexed { id, space: player.eye.space, hidden: player.hidden });
                places.push(player.eye.position.truncate());
            }
            stays
        });
        self.index.rebuild((0..).zip(places));
        for (region, id) in atlas.followed().collect::<Vec<_>>() {
            let player = self.players.get(&id).filter(|player| player.reporter.is_some());
            player.into_iter().for_each(|player| player.announce_to(atlas, region));
        }
    }

    /// The regions whose NPCs could be fighting a player, whichever gateway reports it.
    pub fn regions_near(&self, cx: &Context, atlas: &Atlas, id: PlayerId) -> Vec<RegionId> {
        let mut route = Route::default();
        if let Some(Player { eye, .. }) = self.get(id) {
            atlas.steer(&mut route, eye.space, eye.position.truncate(), routing_radius_m(cx));
        }
        route.regions.into_vec()
    }

    /// Makes `held`, which is sorted, the players that a viewer sees: its own, and those near it that are not hidden.
    pub fn cull(
        &self,
        cx: &Context,
        scene: &mut Scene,
        viewer: ViewerKey,
        (own, Eye { space, position }): (PlayerId, Eye),
        held: &mut Vec<Held>,
    ) {
        let (centre, margins) = (position.truncate(), ViewMargins::of(cx.setting.summary.view_m));
        let (inner, mut seen) = (Rect::around(centre, margins.enter_m), SmallVec::<[Held; 16]>::new());
        self.index.query(Rect::around(centre, margins.leave_m), |key, position| {
            let Indexed { id, space: its_space, hidden } = self.indexed[key as usize];
            let known = scene.find(EntityId::Player(id));
            let place = known.and_then(|entity| held.binary_search_by_key(&entity, |held| held.0).ok());
            if its_space == space && (id == own || !hidden) && (inner.contains(position) || place.is_some()) {
                // One that was held may have been put out of the view.
                let kept = place
                    .map(|place| held[place])
                    .filter(|&(key, slot)| scene.in_slot(viewer, slot) == Some(key));
                seen.extend(kept.or_else(|| {
                    let entity = known.unwrap_or_else(|| scene.add(self.players[&id].word(), cx.now));
                    Some((entity, scene.hold(viewer, Holder::PLAYERS, entity)?))
                }));
            }
        });
        seen.sort_unstable();
        for (entity, _) in
            held.drain(..).filter(|old| seen.binary_search_by_key(&old.0, |new| new.0).is_err())
        {
            scene.release(viewer, Holder::PLAYERS, entity, cx.now);
        }
        held.extend(seen);
    }
}

fn routing_radius_m(cx: &Context) -> f32 {
    cx.setting.summary.view_m.max(cx.setting.summary.longest_sight_m) + APPROACH_M
}
