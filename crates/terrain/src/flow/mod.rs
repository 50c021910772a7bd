//! Flow fields: one search outwards from a goal, which leads any number of bodies there.

mod ground;
mod level;

use throng_spatial::{Area, ObstacleHealth, Rect, Vec3};

use self::ground::GroundSearch;
use self::level::LevelSearch;
use crate::{Corner, Walker};

/// A field sees an obstacle's health in this many steps, so that most hits do not start a new search.
const HEALTH_STEPS: f32 = 8.0;

/// What a body should do next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    /// The steps ran out before the search got to the body. Ask again.
    Pending,
    /// Walk straight to a place, and ask again there.
    Walk {
        to: Corner,
        /// About what the whole way costs from where the body is, in metres of walking. If the goal is sealed, this
        /// includes a charge for the distance that remains at the end.
        cost_m: f32,
        /// The obstacle that the walk ends at, which must be broken.
        breach: Option<u64>,
        /// No way leads to the goal, and this way ends near it.
        is_sealed: bool,
    },
    /// The body stands at an obstacle that must be broken.
    Strike(u64),
    /// The body is in the goal area.
    Arrived,
    /// No way leads to the goal, and walking on would bring the body little nearer.
    Nearest,
    /// The body is beyond what a field can hold. Search for a path instead.
    TooFar,
}

/// The ways to one goal. Always pass it the same terrain, and walkers with the same size, costs and breach cost.
///
/// A field is a cache. Given enough steps, its answers depend only on the terrain as it is now. Given fewer, it answers
/// from the search before the latest change while a new search is under way. Every walk is clear either way.
pub struct FlowField {
    goal: Area,
    latest: Option<Search>,
    previous: Option<Search>,
    /// The terrain's revision and its count of changes to health, when `is_stale` was last updated.
    revisions: (u64, u64),
    /// Whether something that the latest search has met has changed since.
    is_stale: bool,
    /// A place that the latest search ran out of steps for. The search gets there before it is replaced, so that
    /// frequent changes cannot keep a distant body waiting for ever.
    unfinished: Option<Vec3>,
}

enum Search {
    Ground(Box<GroundSearch>),
    Level(Box<LevelSearch>),
}

/// The health that a field charges for.
pub(crate) fn rounded_health(ObstacleHealth { current, full }: ObstacleHealth) -> f32 {
    (current / full * HEALTH_STEPS).ceil().max(1.0) / HEALTH_STEPS * full
}

impl Search {
    fn new(walker: Walker, goal: Area) -> Search {
        match LevelSearch::new(walker, goal) {
            Some(search) => Search::Level(Box::new(search)),
            None => Search::Ground(Box::new(GroundSearch::new(walker, goal.rect))),
        }
    }

    /// Searches on until `from` is covered. Returns the steps used, which are fewer than `max_steps` only if it is.
    fn extend(&mut self, walker: Walker, from: Vec3, max_steps: u32) -> u32 {
        match self {
            Search::Ground(search) => search.extend(walker, from.truncate(), max_steps),
            Search::Level(search) => search.extend(walker, from, max_steps),
        }
    }

    /// The answer, and the steps that it took.
    fn flow(&self, walker: Walker, from: Vec3) -> (Flow, u32) {
        match self {
            Search::Ground(search) => search.flow(walker, from.truncate()),
            Search::Level(search) => search.flow(walker, from),
        }
    }

    /// Contains whatever the search has met.
    fn bounds(&self) -> Rect {
        match self {
            Search::Ground(search) => search.bounds(),
            Search::Level(search) => search.bounds(),
        }
    }
}

impl FlowField {
    pub fn new(goal: Area) -> FlowField {
        FlowField { goal, latest: None, previous: None, revisions: (0, 0), is_stale: false, unfinished: None }
    }

    /// What a body at `from` should do next, and the steps used, which never exceed `max_steps`. The search goes only as
    /// far as the bodies that ask, and resumes where it stopped.
    pub fn lead(&mut self, walker: Walker, from: Vec3, max_steps: u32) -> (Flow, u32) {
        let mut left = max_steps - self.replace_if_stale(walker, max_steps);
        let latest = self.latest.get_or_insert_with(|| Search::new(walker, self.goal));
        let ask = |search: &Search, left: &mut u32| {
            let (flow, steps) = search.flow(walker, from);
            *left = left.saturating_sub(steps);
            flow
        };
        let before = left;
        let mut flow = ask(latest, &mut left);
        if flow == Flow::Pending && before > 0 {
            // The first answer is not charged, so that even a few steps advance the search.
            left = before.saturating_sub(latest.extend(walker, from, before));
            if left == 0 && !self.is_stale {
                self.unfinished = Some(from);
            }
            flow = ask(latest, &mut left);
        }
        if let (Flow::Pending, Some(previous)) = (flow, &self.previous) {
            // Only a walk or an obstacle to strike is checked against the terrain as it is now.
            flow = Some(ask(previous, &mut left))
                .filter(|flow| matches!(flow, Flow::Walk { .. } | Flow::Strike(_)))
                .unwrap_or(Flow::Pending);
        }
        if self.is_stale && matches!(flow, Flow::Nearest | Flow::TooFar) {
            flow = Flow::Pending;
        }
        (flow, max_steps - left)
    }

    /// Returns the steps used.
    fn replace_if_stale(&mut self, walker: Walker, max_steps: u32) -> u32 {
        let (changes, health_changes) = (&walker.terrain.changes, &walker.terrain.health_changes);
        let (revision, health_revision) =
            std::mem::replace(&mut self.revisions, (changes.revision, health_changes.revision));
        let Some(latest) = &mut self.latest else { return 0 };
        let met = latest.bounds().padded(walker.radius_m().max(0.0) + 0.5);
        self.is_stale |= changes.has_changed_in(met, revision)
            || walker.can_breach() && health_changes.has_changed_in(met, health_revision);
        if !self.is_stale {
            return 0;
        }
        let steps = self.unfinished.map_or(0, |place| latest.extend(walker, place, max_steps).min(max_steps));
        if self.unfinished.is_none() || steps < max_steps {
            (self.previous, self.is_stale, self.unfinished) = (self.latest.take(), false, None);
        }
        steps
    }
}
