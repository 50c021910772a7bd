//! The bodies that may block each other in one tick, and the test of when two of them meet.

use smallvec::SmallVec;
use throng_spatial::{Quadtree, Rect, Segment, Tick, TickRate, Vec2};

use crate::rng::mix;
use crate::state::crowd::Intent;
use crate::state::ids::EntityRef;
use crate::store::slot_set::Slot;

/// How far short of a body a new walk stops. It absorbs the rounding of positions.
pub const GAP_M: f32 = 0.1;
/// Two bodies that are nearer than the sum of their radii by more than this have to come apart.
pub const OVERLAP_M: f32 = 0.12;
/// A walk may pass this near to a standing body. With more room, two bodies would often wedge each other.
const GRAZE_M: f32 = 0.01;
/// Bodies whose feet differ in height by more than this pass over each other.
const HEIGHT_M: f32 = 1.5;
/// Two headings are opposed if their cosine is below this.
const OPPOSED_COSINE: f32 = -0.5;
/// NPCs whose goals are this near to each other belong to one crowd.
const SAME_GOAL_M: f32 = 3.0;
/// The NPC whose goal lies farther in this direction has priority. Few maps have anything that is aligned with it.
const PRIORITY_AXIS: Vec2 = Vec2::new(0.84, 0.54);

/// A straight move that starts at this tick and ends by standing.
#[derive(Clone, Copy)]
pub struct Course {
    pub from: Vec2,
    pub per_tick: Vec2,
    /// 0 for a body that stands.
    pub ticks: f32,
}

impl Course {
    pub fn between(from: Vec2, to: Vec2, m_per_tick: f32) -> Course {
        let length_m = from.distance(to);
        if length_m == 0.0 || m_per_tick == 0.0 {
            return Course { from, per_tick: Vec2::ZERO, ticks: 0.0 };
        }
        Course { from, per_tick: (to - from) * (m_per_tick / length_m), ticks: length_m / m_per_tick }
    }

    /// What is left of a segment.
    pub fn of(motion: &Segment, now: Tick, rate: TickRate) -> Course {
        let end = motion.to().truncate();
        let from = if now < motion.arrival() { motion.ground(now) } else { end };
        Course::between(from, end, motion.speed().metres_per_tick(rate))
    }

    /// The first `ticks` of the course.
    pub fn until(self, ticks: f32) -> Course {
        Course { ticks: self.ticks.min(ticks), ..self }
    }

    pub fn end(self) -> Vec2 {
        self.from + self.per_tick * self.ticks
    }
}

/// A living NPC or a player, as a circle on a floor.
#[derive(Clone, Copy)]
pub struct Body {
    pub entity: EntityRef,
    /// `None` if this region does not move the body. What is known of it is then a tick old.
    pub slot: Option<Slot>,
    pub course: Course,
    /// The height of the feet.
    pub height_m: f32,
    pub radius_m: f32,
    pub is_solid: bool,
    pub faction: u8,
    /// The tick at which the body's latest move ended, or will end.
    pub stops_at: Tick,
    /// How far the body could go in one tick, if it set off now.
    pub top_m_per_tick: f32,
    pub intent: Intent,
}

impl Body {
    pub fn position(&self) -> Vec2 {
        self.course.from
    }

    pub fn is_moving(&self) -> bool {
        self.course.ticks > 0.0
    }

    /// The one rule for which bodies may not pass through each other.
    fn blocks(&self, other: &Body) -> bool {
        // NPCs that are held up would otherwise all wait on the one spot behind the body in their way.
        let both_queue = self.intent.heading.is_some() && other.intent.heading.is_some();
        (self.is_solid
            || other.is_solid
            || both_queue
            || self.intent.is_travelling && other.intent.is_travelling)
            && (self.height_m - other.height_m).abs() <= HEIGHT_M
            && self.entity != other.entity
    }

    /// Whether this NPC, which wants to go along `heading`, and another belong to crowds that have to pass each other.
    pub fn opposes(&self, heading: Vec2, other: &Body) -> bool {
        let (goal, other_goal) = (self.intent.goal, other.intent.goal);
        other.intent.heading.or(other.course.per_tick.try_normalize()).is_some_and(|other_heading| {
            goal.distance(other_goal) > SAME_GOAL_M
                && (heading.dot(other_heading) < OPPOSED_COSINE
                    || (goal - self.position()).dot(other_goal - other.position()) < 0.0)
        })
    }

    /// Whether this NPC has priority over one that opposes it. Priority follows from the goals, so a whole crowd has it or lacks
    /// it, and keeps it round every bend of a corridor.
    pub fn goes_before(&self, other: &Body) -> bool {
        let lead = (self.intent.goal - other.intent.goal).dot(PRIORITY_AXIS);
        if self.intent.is_patrolling != other.intent.is_patrolling {
            return other.intent.is_patrolling;
        }
        lead > 0.0 || lead == 0.0 && self.entity < other.entity
    }

    /// The distance between the edges of two bodies. Negative if they overlap.
    pub fn gap_m(&self, other: &Body) -> f32 {
        self.position().distance(other.position()) - self.radius_m - other.radius_m
    }

    /// After how many ticks of `course` this body would come within `gap_m` of `other`. A meeting counts only if this body is
    /// moving towards the other, so a body is never held up by one that is catching up with it.
    pub fn meets(&self, course: Course, other: &Body, gap_m: f32) -> Option<f32> {
        let (offset, bodies_m) = (other.position() - course.from, self.radius_m + other.radius_m);
        let is_beyond = |distance_m: f32| offset.length_squared() > distance_m * distance_m.abs();
        let gap_m =
            if other.is_moving() && is_beyond(bodies_m + 2.0 * gap_m) { gap_m } else { gap_m.min(GRAZE_M) };
        let apart_m = bodies_m + gap_m;
        let if_it_stands = |offset, ticks| time_to_meet(offset, course.per_tick, apart_m, ticks);
        if !other.is_moving() {
            return if_it_stands(offset, course.ticks);
        }
        let (closing, both_ticks) =
            (course.per_tick - other.course.per_tick, course.ticks.min(other.course.ticks));
        // Two overlapping bodies that walk the same way would never part, so the later of them lets the other go first.
        let walks_inside = !is_beyond(bodies_m - OVERLAP_M)
            && course.per_tick.dot(other.course.per_tick) > 0.0
            && (offset.dot(course.per_tick) > OVERLAP_M * course.per_tick.length()
                || other.entity < self.entity
                    && offset.dot(course.per_tick) >= -OVERLAP_M * course.per_tick.length());
        if walks_inside {
            return Some(0.0);
        }
        // A body that another region or a game server moves may have stopped already.
        let unseen_stop = other.slot.is_none().then(|| if_it_stands(offset, course.ticks.min(1.0))).flatten();
        let while_both_move = time_to_meet(offset, closing, apart_m, both_ticks)
            .filter(|&ticks| course.per_tick.dot(offset - closing * ticks) > 0.0);
        unseen_stop.or(while_both_move).or_else(|| {
            Some(both_ticks + if_it_stands(offset - closing * both_ticks, course.ticks - both_ticks)?)
        })
    }

    /// Whether this body has to let a waiting NPC of another region set off first. Neither region sees the other's choice until
    /// the next tick, so the two take turns at a place that both could step into.
    pub fn must_wait_for(&self, course: Course, other: &Body, now: Tick) -> bool {
        let turn = |body: &Body| match body.entity {
            EntityRef::Npc(id, _) => mix(id.0 ^ mix(now.0)),
            EntityRef::Player(_) => 0,
        };
        let may_set_off = other.slot.is_none() && !other.is_moving() && turn(other) > turn(self);
        other.intent.heading.filter(|_| may_set_off).is_some_and(|heading| {
            let offset = other.position() + heading * other.top_m_per_tick - course.from;
            time_to_meet(offset, course.per_tick, self.radius_m + other.radius_m, course.ticks.min(1.0))
                .is_some()
        })
    }

    /// How far this body could go from `from` in `direction`, up to `most_m`, if all of `others` stood still.
    pub fn free_m(&self, from: Vec2, direction: Vec2, most_m: f32, others: &[&Body]) -> f32 {
        others.iter().fold(most_m, |free_m, other| {
            let apart_m = self.radius_m + other.radius_m + GRAZE_M;
            let met_m = time_to_meet(other.position() - from, direction, apart_m, most_m);
            met_m.map_or(free_m, |met_m| free_m.min((met_m - GAP_M).max(0.0)))
        })
    }
}

/// When a point that moves by `closing` in each tick first comes within `apart_m` of `offset`, if that is before `ticks`.
pub fn time_to_meet(offset: Vec2, closing: Vec2, apart_m: f32, ticks: f32) -> Option<f32> {
    let approach = offset.dot(closing);
    if approach <= 0.0 {
        return None;
    }
    let (excess, speed_squared) = (offset.length_squared() - apart_m * apart_m, closing.length_squared());
    let discriminant = approach * approach - speed_squared * excess;
    if discriminant <= 0.0 {
        return None;
    }
    Some(((approach - discriminant.sqrt()) / speed_squared).max(0.0)).filter(|&at| at < ticks)
}

pub type Neighbours<'a> = SmallVec<[&'a Body; 32]>;

/// The bodies of one tick, in order of id.
pub struct Bodies {
    pub all: Vec<Body>,
    /// Keyed by index in `all`.
    index: Quadtree,
    /// How far from its centre a body may reach by the next tick.
    reach_m: f32,
}

impl Bodies {
    pub fn new(mut all: Vec<Body>) -> Bodies {
        all.sort_by_cached_key(|body| body.entity);
        let mut index = Quadtree::default();
        index.rebuild((0..).zip(all.iter().map(Body::position)));
        let reach_m = all.iter().map(|it| it.radius_m + it.top_m_per_tick).fold(0.0, f32::max);
        Bodies { all, index, reach_m }
    }

    /// Calls `visit` with the index of each body that blocks `body`, and that may touch it if its centre stays in `area`.
    pub fn visit_near(&self, body: &Body, area: Rect, mut visit: impl FnMut(usize)) {
        self.index.query(area.padded(body.radius_m + self.reach_m + GAP_M), |key, _| {
            if body.blocks(&self.all[key as usize]) {
                visit(key as usize);
            }
        });
    }

    /// The bodies that `visit_near` finds.
    pub fn near(&self, body: &Body, area: Rect) -> Neighbours<'_> {
        let mut found = SmallVec::new();
        self.visit_near(body, area, |index| found.push(&self.all[index]));
        found
    }

    /// The bodies that `body` may meet on a course.
    pub fn along(&self, body: &Body, course: Course) -> Neighbours<'_> {
        self.near(body, Rect::new(course.from, course.from).including(course.end()))
    }
}
