//! A flow field's search on a grid or open ground.

use glam::IVec2;
use throng_spatial::{Rect, Vec2};

use super::{Flow, rounded_health};
use crate::Walker;
use crate::body::snap;
use crate::lattice::{
    End, Lattice, PITCH_M, PatchSearch, PointBox, Route, TILE_SIDE, point_at, ring, tile_of,
};

/// Where no way leads to the goal, a body walks this many metres to end one metre nearer. So a crowd surrounds a sealed
/// base, instead of all walking round to its one nearest point.
const WALK_PER_METRE_GAINED: f64 = 8.0;
/// A body this near to where its way ends, short of a sealed goal, has got there.
const NEAR_ENOUGH_M: f32 = 0.25;
/// A goal smaller than this is enlarged, so that it contains lattice points.
const MIN_GOAL_SIDE_M: f32 = 0.5;
/// A search would reach its limit before it got this far.
const MAX_RANGE_M: f32 = 2_000.0;
/// How many patches ahead a leg may end.
const LOOKAHEAD: usize = 192;

pub(super) struct GroundSearch {
    goal: Rect,
    /// The lattice points in the goal.
    points: PointBox,
    /// Starts in the goal.
    reaching: Wave,
    /// For bodies that cannot reach the goal. Starts everywhere, at a cost that grows with the distance from the goal.
    nearing: Wave,
    /// A point of each component at the goal's edge.
    entrances: Vec<IVec2>,
}

/// A search whose sources are added tile by tile, in rings round the goal.
struct Wave {
    search: PatchSearch,
    /// Ring 0 has the tiles at the goal's edge.
    ring: i32,
    /// The tiles of the ring that have not been added yet.
    keys: Vec<IVec2>,
}

/// What a search knows about a position.
enum Coverage {
    /// The `reaching` search, or else the `nearing` search, must go on until it has covered this anchor.
    Lacks {
        is_reaching: bool,
        anchor: IVec2,
    },
    Covers {
        is_reaching: bool,
        anchor: IVec2,
        visit: u32,
    },
    Decided(Flow),
}

fn walk(from: Vec2, to: Vec2, beyond_m: f64, breach: Option<u64>, is_sealed: bool) -> Flow {
    Flow::Walk { to: to.extend(0.0).into(), cost_m: from.distance(to) + beyond_m as f32, breach, is_sealed }
}

impl Wave {
    fn new(points: PointBox) -> Wave {
        let (low, high) = (tile_of(points.low), tile_of(points.high));
        let inside =
            (high - low).cmpgt(IVec2::ONE).all().then_some(PointBox { low: low + 1, high: high - 1 });
        Wave { search: PatchSearch::new(inside, rounded_health), ring: 0, keys: ring(low, high).collect() }
    }

    fn final_visit(&self, point: IVec2) -> Option<u32> {
        self.search.visit_at(point).filter(|&index| self.search.visit(index).is_final)
    }
}

impl GroundSearch {
    pub fn new(walker: Walker, goal: Rect) -> GroundSearch {
        let bounds = walker.terrain.bounds();
        let goal = goal.union(Rect::around(goal.centre(), MIN_GOAL_SIDE_M / 2.0));
        let inner = goal.padded(-(PITCH_M as f32));
        let [low, high] = [inner.min, inner.max].map(|corner| point_at(bounds.clamp(corner)));
        let points = PointBox { low, high: high.max(low) };
        let (reaching, nearing) = (Wave::new(points), Wave::new(points));
        GroundSearch { goal, points, reaching, nearing, entrances: Vec::new() }
    }

    pub fn bounds(&self) -> Rect {
        self.reaching.search.bounds.union(self.nearing.search.bounds)
    }

    pub fn extend(&mut self, walker: Walker, from: Vec2, max_steps: u32) -> u32 {
        let (mut lattice, mut steps) = (Lattice::new(walker), 0);
        while steps < max_steps {
            let Coverage::Lacks { is_reaching, anchor } = self.coverage(&mut lattice, from) else { break };
            lattice.steps = steps;
            while lattice.steps < max_steps && self.advance(&mut lattice, is_reaching, anchor) {}
            steps = lattice.steps.max(steps + 1);
        }
        steps.min(max_steps)
    }

    /// Does a little work. Returns false if the coverage of `anchor` may have changed.
    fn advance(&mut self, lattice: &mut Lattice, is_reaching: bool, anchor: IVec2) -> bool {
        let (points, entrances) = (self.points, &mut self.entrances);
        let wave = if is_reaching { &mut self.reaching } else { &mut self.nearing };
        if let Some(key) = wave.keys.pop() {
            let (mut components, breaches) = (Vec::new(), lattice.walker.can_breach());
            lattice.spend(1);
            wave.search.add_sources(lattice, key, |patch| {
                let at = patch.nearest(points);
                let distance_m = points.distance_squared(at).sqrt() * PITCH_M;
                let is_source = if is_reaching {
                    distance_m == 0.0 && (breaches || patch.cover == 0)
                } else {
                    patch.cover == 0
                };
                let component = patch.components[usize::from(breaches)];
                if is_reaching && is_source && !components.contains(&component) {
                    components.push(component);
                    entrances.push(at);
                }
                is_source.then_some((at, WALK_PER_METRE_GAINED * distance_m))
            });
            return !wave.keys.is_empty() && !wave.search.is_full();
        }
        let next_ring_m = WALK_PER_METRE_GAINED * f64::from(wave.ring * TILE_SIDE) * PITCH_M;
        if !is_reaching && wave.search.next_cost_m().is_none_or(|cost_m| cost_m >= next_ring_m) {
            wave.ring += 1;
            wave.keys.extend(ring(tile_of(points.low) - wave.ring, tile_of(points.high) + wave.ring));
            return true;
        }
        let is_covered =
            wave.search.advance(lattice).is_some_and(|it| wave.search.patch(it).contains(anchor));
        !is_covered && !wave.search.is_full() && wave.search.open_count() > 0
    }

    fn coverage(&self, lattice: &mut Lattice, from: Vec2) -> Coverage {
        let Some(first) = lattice.anchor(from, End::Start) else { return Coverage::Decided(Flow::Nearest) };
        if let Some(coverage) = self.reaching_coverage(lattice, from, first) {
            return coverage;
        }
        let anchors = lattice.anchors(from, first, End::Start);
        if let Some(coverage) = anchors[1..].iter().find_map(|&it| self.reaching_coverage(lattice, from, it))
        {
            return coverage;
        }
        let (mut least_m, mut best) = (f64::INFINITY, Coverage::Decided(Flow::Nearest));
        for anchor in anchors.into_iter().filter(|&anchor| lattice.is_free(anchor)) {
            let Some(visit) = self.nearing.final_visit(anchor) else {
                return self.lacking(lattice, false, anchor);
            };
            let cost_m = self.nearing.search.visit(visit).cost_m;
            if cost_m < least_m {
                (least_m, best) = (cost_m, Coverage::Covers { is_reaching: false, anchor, visit });
            }
        }
        best
    }

    /// `None` if no way leads from the anchor to the goal.
    fn reaching_coverage(&self, lattice: &mut Lattice, from: Vec2, anchor: IVec2) -> Option<Coverage> {
        let position = lattice.raster.position(anchor);
        if self.points.clamp(anchor) == anchor && lattice.is_free(anchor) {
            // A goal beyond the map's edge has the points at the edge.
            let flow = if position == from { Flow::Nearest } else { walk(from, position, 0.0, None, false) };
            return Some(Coverage::Decided(flow));
        }
        if let Some(visit) = self.reaching.final_visit(anchor).filter(|_| self.reaching.keys.is_empty()) {
            return Some(Coverage::Covers { is_reaching: true, anchor, visit });
        }
        let may_reach = !self.reaching.keys.is_empty()
            || self.reaching.search.open_count() > 0
                && self.entrances.iter().any(|&entrance| lattice.are_connected(anchor, entrance));
        may_reach.then(|| self.lacking(lattice, true, anchor))
    }

    fn lacking(&self, lattice: &Lattice, is_reaching: bool, anchor: IVec2) -> Coverage {
        let search = if is_reaching { &self.reaching.search } else { &self.nearing.search };
        let is_blocked =
            |visit| search.patch(visit).cover != 0 && !(is_reaching && lattice.walker.can_breach());
        if search.is_full() {
            Coverage::Decided(Flow::TooFar)
        } else if search.has_met(anchor) && search.visit_at(anchor).is_none_or(is_blocked) {
            // The anchor was blocked when the search met its tile, so only a new search can cover it.
            Coverage::Decided(Flow::Pending)
        } else {
            Coverage::Lacks { is_reaching, anchor }
        }
    }

    pub fn flow(&self, walker: Walker, from: Vec2) -> (Flow, u32) {
        let mut lattice = Lattice::new(walker);
        (self.find_flow(&mut lattice, from), lattice.steps)
    }

    fn find_flow(&self, lattice: &mut Lattice, from: Vec2) -> Flow {
        if self.goal.contains(from) {
            return Flow::Arrived;
        }
        let inside =
            Rect::new(lattice.raster.position(self.points.low), lattice.raster.position(self.points.high));
        let nearest = snap(inside.clamp(from).as_dvec2());
        if self.goal.contains(nearest) && lattice.is_clear(from, nearest) {
            return walk(from, nearest, 0.0, None, false);
        }
        if from.distance(nearest) > MAX_RANGE_M {
            return Flow::TooFar;
        }
        let (is_reaching, anchor, visit) = match self.coverage(lattice, from) {
            Coverage::Lacks { .. } => return Flow::Pending,
            Coverage::Decided(flow) => return flow,
            Coverage::Covers { is_reaching, anchor, visit } => (is_reaching, anchor, visit),
        };
        let search = if is_reaching { &self.reaching.search } else { &self.nearing.search };
        let mut route =
            Route::new(lattice, search, search.chain(visit).take(LOOKAHEAD), (from, anchor), None);
        if let Some(id) = route.reached_breach(lattice) {
            return Flow::Strike(id);
        }
        let is_short = |end: Vec2| route.breach.is_none() && !self.goal.contains(end);
        if route.end(lattice).is_some_and(|end| is_short(end) && end.distance(from) <= NEAR_ENOUGH_M) {
            return Flow::Nearest;
        }
        match route.next_leg(lattice) {
            Some(to) => walk(from, to, route.cost_m(), route.reached_breach(lattice), !is_reaching),
            None => Flow::Pending,
        }
    }
}
