//! An owned region's handlers for messages about obstacles, and the obstacles' part of its tick.

use throng_proto::Address;
use throng_proto::bus::commands::RoutedCommand;
use throng_proto::bus::{
    ObstacleArea, ObstacleHits, ObstacleOffer, ObstaclePage, ObstaclesAccepted, obstacle_queries::Query,
};
use throng_spatial::{MAX_COORDINATE_M, SpaceId};

use super::{LoadState, OwnedRegion, TickPlan};
use crate::effects::Context;
use crate::region::event_outbox::EventOutbox;
use crate::region::obstacles::RegionObstacles;

impl OwnedRegion {
    fn obstacles(&mut self, cx: &mut Context) -> (&mut RegionObstacles, &mut EventOutbox) {
        let new = || Box::new(RegionObstacles::restore(cx, self.shape, self.epoch, None));
        (self.obstacles.get_or_insert_with(new), &mut self.event_outbox)
    }

    /// A sender repeats a change that the region does not take now, unless it is a hit.
    fn takes_obstacle_changes(&self) -> bool {
        self.announced && !(self.releasing || self.switching_world || self.ends_by.is_some())
    }

    /// The region's space, if that is not an instance and is known to have had obstacles.
    pub fn map_with_obstacles(&self) -> Option<SpaceId> {
        let is_in_use = self.obstacles.as_ref().is_some_and(|obstacles| obstacles.is_in_use());
        Some(self.shape.space).filter(|space| is_in_use && !space.is_instance())
    }

    /// Tells the region that its space has obstacles, so that it asks its neighbours for theirs.
    pub fn use_obstacles(&mut self, cx: &mut Context) {
        let has_yet_to_run = !self.announced;
        let obstacles = self.obstacles(cx).0;
        obstacles.start_using(cx);
        if has_yet_to_run {
            obstacles.begin_wait(cx);
        }
    }

    pub(super) fn handle_obstacle_command(&mut self, cx: &mut Context, gateway: u64, routed: &RoutedCommand) {
        if self.takes_obstacle_changes() {
            self.obstacles(cx).0.handle_command(cx, gateway, routed);
        }
    }

    pub fn handle_obstacle_offer(&mut self, cx: &mut Context, offer: &ObstacleOffer) {
        if self.takes_obstacle_changes() {
            let (obstacles, events) = self.obstacles(cx);
            obstacles.handle_offer(cx, offer, events);
            self.flush(cx);
        }
    }

    pub fn handle_obstacles_accepted(&mut self, cx: &mut Context, message: &ObstaclesAccepted) {
        if self.takes_obstacle_changes() {
            self.obstacles(cx).0.handle_accepted(cx, message);
            self.flush(cx);
        }
    }

    pub fn handle_obstacle_hits(&mut self, cx: &mut Context, message: &ObstacleHits) {
        if self.takes_obstacle_changes() {
            let (obstacles, events) = self.obstacles(cx);
            obstacles.handle_hits(cx, message, events);
            self.flush(cx);
        }
    }

    /// Answers only once the claim is stored. A claim that fails is tried again at the same epoch, with other revisions.
    pub fn handle_obstacle_query(
        &mut self,
        cx: &mut Context,
        subscriber: (Address, Option<ObstacleArea>),
        query: &Query,
    ) {
        if self.announced {
            self.obstacles(cx).0.handle_query(cx, subscriber, query);
        }
    }

    /// The copies reach the log and the NPCs at the next tick.
    pub fn handle_obstacle_page(&mut self, cx: &Context, page: &ObstaclePage) {
        self.obstacles.iter_mut().for_each(|obstacles| obstacles.handle_page(cx, page));
    }

    /// Repeats lost messages and follows the neighbours' obstacles. Returns whether the NPCs must wait for those.
    pub(super) fn tick_obstacles(&mut self, cx: &mut Context, plan: TickPlan) -> bool {
        let Some(obstacles) = self.obstacles.as_mut().filter(|it| it.is_in_use()) else { return false };
        obstacles.handle_timeout(cx, &self.event_outbox);
        if let LoadState::Dormant { .. } = self.load_state {
            obstacles.rest();
            return false;
        }
        // The region tests the line of sight from each viewer to its NPCs.
        let view_m = if cx.world.walls_hide { cx.world.view_m } else { 0.0 };
        let range_m = if plan.churn { 2.0 * MAX_COORDINATE_M } else { cx.world.rules.reach_m.max(view_m) };
        obstacles.follow_neighbours(cx, self.overhang_m, range_m)
    }

    /// An obstacle that appears or goes wakes the region, because NPCs in a skipped region keep walking without thinking.
    pub(super) fn apply_obstacle_changes(&mut self, cx: &Context) {
        if let (Some(obstacles), LoadState::Live(loaded)) = (&mut self.obstacles, &mut self.load_state)
            && obstacles.apply_changes(cx.now, &mut loaded.sim)
            && loaded.sim.npc_count() > 0
        {
            self.keep_awake(cx.now);
        }
    }
}
