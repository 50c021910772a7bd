//! Tells game servers which obstacles stand. The gateway copies every region's obstacles, but only while a stream wants them.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::bus::{ObstaclePage, ObstacleQueries, envelope::Body};
use throng_proto::game::{self, ObstacleState, PlayResponse};
use throng_proto::{Address, ObstacleCopies};
use throng_spatial::{RegionId, SpaceId};

use crate::effects::{Context, StreamId};
use crate::routing::RoutingTable;

/// The most obstacles that one stream is sent in a tick, so that a large world does not fill the stream's queue at once.
const STATES_PER_TICK: usize = 8192;
/// An upper bound on the encoded size of a query.
const QUERY_BYTES: usize = 48;

struct Follower {
    /// The obstacles whose current state the stream lacks.
    unsent: BTreeSet<(SpaceId, u64)>,
    is_listed: bool,
}

#[derive(Default)]
pub struct ObstacleFeed {
    spaces: BTreeMap<SpaceId, ObstacleCopies>,
    followers: BTreeMap<StreamId, Follower>,
}

impl ObstacleFeed {
    pub fn open(&mut self, stream: StreamId) {
        let unsent = self.spaces.iter().flat_map(|(&space, copies)| keys(space, copies)).collect();
        self.followers.insert(stream, Follower { unsent, is_listed: false });
    }

    pub fn close(&mut self, stream: StreamId) {
        self.followers.remove(&stream);
    }

    pub fn handle_page(&mut self, routing: &RoutingTable, page: &ObstaclePage) {
        let Some(space) = routing.space_of(RegionId(page.region)) else { return };
        let changed = self.spaces.get_mut(&space).map(|copies| copies.handle_page(page)).unwrap_or_default();
        self.followers.values_mut().for_each(|it| it.unsent.extend(changed.iter().map(|&id| (space, id))));
    }

    /// Follows the spaces that exist, and sends the queries that are due.
    pub fn tick(&mut self, cx: &mut Context, routing: &RoutingTable) {
        if self.followers.is_empty() {
            return self.spaces.clear();
        }
        let spaces = &cx.world_info.spaces;
        for (space, copies) in self.spaces.extract_if(.., |&space, _| spaces.bounds(space).is_none()) {
            self.followers.values_mut().for_each(|follower| follower.unsent.extend(keys(space, &copies)));
        }
        let mut by_node = BTreeMap::<Address, Vec<_>>::new();
        for space in spaces.ids() {
            let new = || ObstacleCopies::new(None, routing.regions_of(space), []);
            for query in self.spaces.entry(space).or_insert_with(new).due_queries(cx.now, cx.world_info.rate)
            {
                by_node.entry(routing.address(RegionId(query.region), cx.now)).or_default().push(query);
            }
        }
        let body = |queries| Body::ObstacleQueries(ObstacleQueries { from: None, area: None, queries });
        cx.send_batched(by_node, |_| QUERY_BYTES, body);
    }

    /// Adds the states that a stream lacks to its response. Call [`Self::tick`] first.
    pub fn fill(&mut self, cx: &Context, stream: StreamId, response: &mut PlayResponse) {
        let Some(follower) = self.followers.get_mut(&stream) else { return };
        for (space, id) in std::iter::from_fn(|| follower.unsent.pop_first()).take(STATES_PER_TICK) {
            let placed = self.spaces.get(&space).and_then(|copies| copies.get(id)).map(|(_, placed)| placed);
            response.obstacles.push(ObstacleState {
                space: space.0,
                obstacle: placed.map_or(Some(game::Obstacle { id, ..Default::default() }), |it| it.obstacle),
                removed: placed.is_none(),
                command: placed.map_or(0, |placed| placed.command),
            });
        }
        response.obstacles_listed = !follower.is_listed
            && follower.unsent.is_empty()
            && cx.world_info.spaces.are_all_known()
            && self.spaces.values().all(ObstacleCopies::is_complete);
        follower.is_listed |= response.obstacles_listed;
    }
}

fn keys(space: SpaceId, copies: &ObstacleCopies) -> impl Iterator<Item = (SpaceId, u64)> {
    copies.iter().map(move |(_, placed)| (space, placed.id()))
}
