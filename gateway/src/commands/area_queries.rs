//! `ReadArea` commands. Each query opens a view that lasts until every region in the area has sent its keyframe.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use prost::Message;
use throng_proto::game::{Npc, Outcome, ReadArea, outcome, refusal::Reason};
use throng_spatial::{Rect, SpaceId, Tick, Vec3};

use super::{CommandKey, instance_is_gone, outcome_with, refused};
use crate::effects::Context;
use crate::frame_merger::{FrameMerger, ViewKind, ViewOrigin, ViewSubscription};
use crate::game_servers::describe;
use crate::request_error::RequestError;

const MAX_QUERIES: usize = 256;
/// The largest outcome. It leaves room for the rest of a response, which gRPC limits to 4 MiB.
const MAX_OUTCOME_BYTES: usize = 3 << 20;

struct AreaQuery {
    space: SpaceId,
    area: Rect,
    /// `None` to read every floor.
    heights_m: Option<RangeInclusive<f32>>,
    /// `None` until the first view update subscribes to the regions.
    subscription: Option<ViewSubscription>,
    expires_at: Tick,
}

#[derive(Default)]
pub struct AreaQueries {
    queries: BTreeMap<CommandKey, AreaQuery>,
}

impl AreaQueries {
    pub fn begin(
        &mut self,
        cx: &Context,
        key: CommandKey,
        area: &ReadArea,
        expires_at: Tick,
    ) -> Result<(), RequestError> {
        if self.queries.len() >= MAX_QUERIES && !self.queries.contains_key(&key) {
            return Err(RequestError::over_limit(format!(
                "{MAX_QUERIES} reads of areas are under way, which is the limit"
            )));
        }
        let [min, max] = [area.min, area.max].map(|corner| Vec3::from(corner.unwrap_or_default()));
        let (space, area) = (SpaceId(area.space), Rect::new(min.truncate(), max.truncate()));
        let heights_m = (min.z < max.z && cx.world_info.spaces.is_level(space)).then_some(min.z..=max.z);
        self.queries.entry(key).or_insert(AreaQuery {
            space,
            area,
            heights_m,
            subscription: None,
            expires_at,
        });
        Ok(())
    }

    pub fn update_views(&mut self, cx: &Context, merger: &mut FrameMerger) {
        for AreaQuery { space, area, subscription, .. } in self.queries.values_mut() {
            let subscription = subscription.get_or_insert_with(|| merger.open(ViewKind::ServerQuery));
            let view_origin = ViewOrigin { space: *space, position: area.centre().extend(0.0) };
            merger.update_view(subscription, cx, view_origin, area.size().max_element() / 2.0);
        }
    }

    /// Ends the queries that can be answered, and returns the source and outcome of each.
    pub fn finish(&mut self, cx: &Context, merger: &mut FrameMerger) -> Vec<(u64, Outcome)> {
        let mut outcomes = Vec::new();
        self.queries.retain(|&(source, command), query| {
            let Some(outcome) = query.outcome(cx, merger) else { return true };
            query.subscription.iter().for_each(|subscription| merger.close(subscription, cx.now));
            outcomes.push((source, Outcome { command, ..outcome }));
            false
        });
        outcomes
    }
}

impl AreaQuery {
    fn contains(&self, point: Vec3) -> bool {
        self.area.contains(point.truncate()) && self.heights_m.as_ref().is_none_or(|it| it.contains(&point.z))
    }

    fn outcome(&self, cx: &Context, merger: &FrameMerger) -> Option<Outcome> {
        if cx.world_info.spaces.bounds(self.space).is_none() {
            return Some(instance_is_gone());
        }
        let Some(subscription) =
            self.subscription.as_ref().filter(|subscription| merger.has_all_keyframes(subscription))
        else {
            return (cx.now > self.expires_at).then(|| outcome_with(outcome::Result::Expired));
        };
        let entities = &merger.scene.entities;
        let inside = (merger.scene.viewers[subscription.viewer].entities())
            .filter(|&key| self.contains(entities[key].replicated.motion.position(cx.now)));
        let mut npcs: Vec<Npc> = inside.map(|key| describe(cx, entities, key)).collect();
        npcs.sort_unstable_by_key(|npc| npc.id);
        let outcome = Outcome { npcs, ..outcome_with(outcome::Result::Applied) };
        if merger.is_full(subscription) || outcome.encoded_len() > MAX_OUTCOME_BYTES {
            return Some(refused(
                Reason::OverLimit,
                "there are too many NPCs for one answer; read a smaller area",
            ));
        }
        Some(outcome)
    }
}
