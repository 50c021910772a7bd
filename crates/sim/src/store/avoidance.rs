//! The snapshot of fighting NPCs that local avoidance reads.

use std::f32::consts::TAU;

use throng_spatial::{Quadtree, Rect, Vec3};

use crate::defs::archetype::Archetype;
use crate::defs::rules::Rules;
use crate::nav::is_same_floor;
use crate::state::ids::EntityRef;

/// How far ahead in time an NPC checks for others in its way, and how long it waits if it cannot step aside.
pub const YIELD_S: f32 = 0.3;
/// Extra look-ahead distance, because the ends of a new walk are rounded to the nearest grid point.
const SLACK_M: f32 = 0.1;

#[derive(Clone, Copy)]
pub struct AvoidanceAgent {
    pub entity: EntityRef,
    pub target: EntityRef,
    /// Where the NPC stands, or is about to stand.
    pub place: Vec3,
    pub radius_m: f32,
    pub is_standing: bool,
    /// The NPC is close to its target or is giving way to another NPC, rather than rooted or shooting from afar.
    pub is_queuing: bool,
    pub distance_m: f32,
}

/// A snapshot of the NPCs in combat, taken at the start of the tick.
pub struct Avoidance {
    pub is_needed: bool,
    widest_m: f32,
    /// [`YIELD_S`], rounded to whole ticks.
    yield_s: f32,
    pub agents: Vec<AvoidanceAgent>,
    /// Keyed by index in `agents`.
    pub index: Quadtree,
}

impl Avoidance {
    pub fn new(rules: &Rules) -> Avoidance {
        let radii = rules.archetypes.iter().filter(|kind| kind.keeps_apart).map(|kind| kind.radius_m);
        let widest_m = radii.reduce(f32::max);
        let (agents, index) = Default::default();
        let yield_s = rules.rate.ticks(YIELD_S) as f32 / rules.rate.hz() as f32;
        let is_needed = rules.archetypes.iter().any(|kind| kind.keeps_apart && !kind.is_solid);
        Avoidance { is_needed, widest_m: widest_m.unwrap_or(0.0), yield_s, agents, index }
    }

    /// Whether an NPC of this archetype at `place` could have to make room for another, whichever way it runs.
    pub fn is_near(&self, entity: EntityRef, place: Vec3, kind: &Archetype) -> bool {
        let ahead_m = kind.walk.max(kind.run).metres_per_second() * self.yield_s + SLACK_M;
        self.overlaps(place, kind.radius_m + ahead_m, 1.0, |other| other.entity != entity)
    }

    /// Whether the NPCs that are standing round a target fill less than half of a ring of this radius.
    pub fn has_room_round(&self, target: EntityRef, position: Vec3, ring_m: f32, radius_m: f32) -> bool {
        let mut taken_m = 2.0 * radius_m;
        self.index.query(Rect::around(position.truncate(), ring_m), |key, _| {
            let other = &self.agents[key as usize];
            let is_on_ring =
                other.target == target && other.is_standing && is_same_floor(other.place, position);
            taken_m += if is_on_ring { 2.0 * other.radius_m } else { 0.0 };
        });
        taken_m < TAU * ring_m / 2.0
    }

    /// Whether any agent that passes `counts` would overlap a body at `place`. Two bodies overlap when they are
    /// nearer than `share` times the sum of their radii.
    pub fn overlaps(
        &self,
        place: Vec3,
        radius_m: f32,
        share: f32,
        counts: impl Fn(&AvoidanceAgent) -> bool,
    ) -> bool {
        let mut found = false;
        self.index.query(Rect::around(place.truncate(), radius_m + self.widest_m), |key, _| {
            let other = &self.agents[key as usize];
            found = found
                || other.place.truncate().distance(place.truncate()) < share * (radius_m + other.radius_m)
                    && is_same_floor(other.place, place)
                    && counts(other);
        });
        found
    }
}
