//! Every player in the world, as game servers on this gateway and others report them.

mod player;

use std::collections::BTreeMap;

use throng_proto::game::{self, error::Code};
use throng_spatial::{PlayerId, Quadtree, Rect, RegionId, SpaceId, Tick, ViewMargins};
use throng_wire::EntityId;

use self::player::{Player, Report};
use crate::atlas::{Atlas, Route};
use crate::effects::Context;
use crate::fault::Fault;
use crate::merge::Eye;
use crate::scene::{EntityKey, Looks, Scene, Source, ViewerKey};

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
    indexed: Vec<(PlayerId, SpaceId, bool, Looks)>,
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
        player.update(cx, &report, reporter);
        if scene.find(EntityId::Player(id)).is_some() {
            scene.update(EntityId::Player(id), player.looks.clone(), source(report.eye.space), false, cx.now);
        }
        Ok(())
    }

    /// Drops the players whose game servers have fallen silent, and tells regions of this gateway's own.
    pub fn announce(&mut self, cx: &Context, atlas: &mut Atlas) {
        self.players.retain(|_, player| cx.now < player.expires_at);
        self.removed.clear();
        self.players.values_mut().for_each(|player| player.announce(cx, atlas, routing_radius_m(cx)));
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

    /// Prepares for [`Self::cull`].
    pub fn reindex(&mut self) {
        self.indexed.clear();
        self.indexed.extend(
            self.players
                .iter()
                .map(|(&id, player)| (id, player.eye.space, player.hidden, player.looks.clone())),
        );
        self.index.rebuild((0..).zip(self.players.values().map(|player| player.eye.position.truncate())));
    }

    /// Makes `held`, which is sorted, the players that a viewer sees: its own, and those near it that are not hidden.
    pub fn cull(
        &self,
        cx: &Context,
        scene: &mut Scene,
        viewer: ViewerKey,
        (own, Eye { space, position }): (PlayerId, Eye),
        held: &mut Vec<EntityKey>,
    ) {
        let (centre, margins) = (position.truncate(), ViewMargins::of(cx.setting.summary.view_m));
        let (before, inner) = (std::mem::take(held), Rect::around(centre, margins.enter_m));
        self.index.query(Rect::around(centre, margins.leave_m), |key, position| {
            let (id, its_space, hidden, ref looks) = self.indexed[key as usize];
            let known = scene.find(EntityId::Player(id));
            let was_held = known
                .is_some_and(|entity| before.binary_search(&entity).is_ok() && scene.sees(viewer, entity));
            if its_space == space && (id == own || !hidden) && (was_held || inner.contains(position)) {
                let entity = known.unwrap_or_else(|| {
                    scene.update(EntityId::Player(id), looks.clone(), source(space), false, cx.now)
                });
                if was_held || scene.hold(viewer, entity, cx.now) {
                    held.push(entity);
                }
            }
        });
        held.sort_unstable();
        for entity in before.into_iter().filter(|entity| held.binary_search(entity).is_err()) {
            scene.release(viewer, entity, cx.now);
        }
    }
}

fn routing_radius_m(cx: &Context) -> f32 {
    cx.setting.summary.view_m.max(cx.setting.summary.longest_sight_m) + APPROACH_M
}

fn source(space: SpaceId) -> Source {
    Source { space, ..Source::default() }
}
