//! Tests whether a viewer can see an NPC, or is about to.
//!
//! An update takes time to reach a client, so the test also uses points that the viewer and the NPC may have reached by
//! then. Each such point is reached in a straight line over open ground, so none lies beyond a wall.

use std::f32::consts::FRAC_1_SQRT_2 as DIAGONAL;

use throng_spatial::{AimedShape, Shape, Vec2, Vec3};
use throng_terrain::Terrain;

/// A viewer may set off at this speed at any moment, in any direction.
const SPRINT_M_PER_S: f32 = 6.0;
/// How far a viewer that is just inside a wall is moved to get out of it. Game servers let players touch walls.
const NUDGE_M: f32 = 0.1;
/// The assumed radius of a viewer's body, which an attack hits if it touches the attack's shape.
const BODY_M: f32 = 1.0;
/// The assumed height of eyes and of the tops of heads. Too high sends a few more NPCs, and too low hides too many.
const EYE_HEIGHT_M: f32 = 2.0;
/// The same on a level, where eyes that are too high would look into the wall above a doorway.
const LEVEL_EYE_HEIGHT_M: f32 = 1.6;
/// On a level an NPC is also tested at this height, since a ceiling may hide its head and not its legs.
const KNEE_HEIGHT_M: f32 = 0.5;
/// The fractions of its predicted move from which a moving viewer looks. The first four cover the distance gained
/// between two tests, so at a sprint a line of sight that is open for 0.3 m is not missed.
const MOTION_SAMPLES: [f32; 5] = [1.0, 0.89, 0.78, 0.67, 0.33];
const COMPASS: [Vec2; 8] = [
    Vec2::X,
    Vec2::Y,
    Vec2::NEG_X,
    Vec2::NEG_Y,
    Vec2::new(DIAGONAL, DIAGONAL),
    Vec2::new(-DIAGONAL, DIAGONAL),
    Vec2::new(DIAGONAL, -DIAGONAL),
    Vec2::new(-DIAGONAL, -DIAGONAL),
];

/// An NPC whose visibility is being tested.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct SightTarget {
    pub position: Vec3,
    /// Where the NPC will be when the client receives the update.
    pub ahead: Vec2,
    /// How far to either side part of the NPC may be visible by then.
    pub breadth_m: f32,
}

/// The points from which a viewer may be looking by the time that its client is updated.
pub struct ViewPoints {
    /// The viewer's feet.
    centre: Vec3,
    /// The farthest point that a sprint reaches in each compass direction.
    ring: [Vec3; 8],
    /// The point that the viewer's current velocity leads to, if the viewer is moving.
    ahead: Option<Vec3>,
}

impl ViewPoints {
    /// `None` for a viewer that is deep in a wall or has a position that is not finite. Such a viewer sees nothing.
    pub fn new(terrain: &Terrain, point: Vec3, velocity: Vec2, lead_s: f32) -> Option<ViewPoints> {
        let point = point.is_finite().then(|| terrain.bounds().clamp(point.truncate()).extend(point.z))?;
        let nudged = COMPASS.map(|direction| point + (direction * NUDGE_M).extend(0.0));
        let centre =
            std::iter::once(point).chain(nudged).find(|point| !is_in_wall(terrain, point.truncate()))?;
        let moved = |by: Vec2| reach(terrain, centre, centre.truncate() + by);
        Some(ViewPoints {
            centre,
            ring: COMPASS.map(|direction| moved(direction * SPRINT_M_PER_S * lead_s)),
            ahead: (velocity != Vec2::ZERO).then(|| moved(velocity * lead_s)),
        })
    }

    /// Whether any view point sees `target`. Adds the number of rays cast to `rays`: one for an NPC in the open, and at
    /// most 17.
    pub fn can_see(&self, terrain: &Terrain, target: SightTarget, rays: &mut usize) -> bool {
        let SightTarget { position, ahead, breadth_m } = target;
        let mut sees_point = |eye: Vec3, point: Vec3| {
            *rays += 1;
            terrain.sees(head(terrain, eye), point)
        };
        if sees_point(self.centre, head(terrain, position))
            || terrain.is_level() && sees_point(self.centre, position + Vec3::Z * KNEE_HEIGHT_M)
        {
            return true;
        }
        let mut sees = |eye: Vec3, feet: Vec3| sees_point(eye, head(terrain, feet));
        // Only a step across the line of sight brings anything new into view.
        let across = (position - self.centre).truncate().perp().normalize_or_zero();
        let by_side = |a: &Vec3, b: &Vec3| a.truncate().dot(across).total_cmp(&b.truncate().dot(across));
        let (left, right) = (self.ring.into_iter().min_by(by_side), self.ring.into_iter().max_by(by_side));
        // Also test from halfway, because a full step can carry the eye past a narrow gap.
        let sides = [left, right].into_iter().flatten().flat_map(|eye| [eye, eye.midpoint(self.centre)]);
        let along_motion =
            self.ahead.into_iter().flat_map(|eye| MOTION_SAMPLES.map(|part| self.centre.lerp(eye, part)));
        if along_motion.chain(sides).any(|eye| sees(eye, position)) {
            return true;
        }
        if ahead != position.truncate() {
            let ahead = reach(terrain, position, ahead);
            if [Some(self.centre), self.ahead, left, right].into_iter().flatten().any(|eye| sees(eye, ahead))
            {
                return true;
            }
        }
        [across, -across]
            .into_iter()
            .any(|side| sees(self.centre, reach(terrain, position, position.truncate() + side * breadth_m)))
    }

    /// Whether the viewer may be standing in `area`, or may see part of it. Adds the number of rays cast to `rays`.
    pub fn can_notice(&self, terrain: &Terrain, area: &AimedShape, rays: &mut usize) -> bool {
        let mut feet = self.ring.into_iter().chain(self.ahead).chain([self.centre]);
        let is_exposed =
            |feet: Vec3| !terrain.is_level() || terrain.sees(head(terrain, feet), head(terrain, area.origin));
        if feet.any(|point| area.distance_m(point.truncate()) <= BODY_M && is_exposed(point)) {
            return true;
        }
        let origin = area.origin.truncate();
        let along = |direction: Vec2, metres: f32| origin + direction * metres;
        // The shape's middle and the points of its outline that reach farthest.
        let points = match area.shape {
            Shape::Circle { radius_m } => {
                let towards = (self.centre.truncate() - origin).normalize_or(Vec2::X);
                [towards, towards.perp(), -towards.perp(), Vec2::ZERO].map(|it| along(it, radius_m))
            }
            Shape::Cone { length_m, angle } => {
                [(0.0, 1.0), (0.5, 1.0), (-0.5, 1.0), (0.0, 0.5)].map(|(side, share)| {
                    along(Vec2::from_angle(side * angle).rotate(area.direction), share * length_m)
                })
            }
            Shape::Line { length_m, .. } => {
                [1.0, 0.75, 0.5, 0.25].map(|share| along(area.direction, share * length_m))
            }
        };
        let breadth_m = if let Shape::Line { width_m, .. } = area.shape { width_m / 2.0 } else { 0.0 };
        points.into_iter().any(|point| {
            let point = terrain.bounds().clamp(point);
            let position = if terrain.is_level() {
                reach(terrain, area.origin, point)
            } else {
                point.extend(area.origin.z)
            };
            self.can_see(terrain, SightTarget { position, ahead: position.truncate(), breadth_m }, rays)
        })
    }
}

/// The position of a head. On a level it stays under the ceiling. Elsewhere the feet are raised to at least ground level,
/// because a game server need not report heights.
fn head(terrain: &Terrain, feet: Vec3) -> Vec3 {
    if terrain.is_level() {
        terrain.ray_end(feet + Vec3::Z * KNEE_HEIGHT_M, feet + Vec3::Z * LEVEL_EYE_HEIGHT_M)
    } else {
        feet.with_z(feet.z.max(terrain.height(feet.truncate())) + EYE_HEIGHT_M)
    }
}

/// A level's walls are surfaces, with no inside.
fn is_in_wall(terrain: &Terrain, point: Vec2) -> bool {
    let head = head(terrain, point.extend(0.0));
    !terrain.bounds().contains(point) || !terrain.is_level() && !terrain.sees(head, head)
}

/// The farthest point towards `to` from which `from` is still in sight. If `from` is not walkable the mover must be
/// flying or swimming, so only sight limits the move.
fn reach(terrain: &Terrain, from: Vec3, to: Vec2) -> Vec3 {
    if terrain.is_level() {
        return reach_on_level(terrain, from, to);
    }
    let start = from.truncate();
    let walked = if terrain.is_free(start, 0.0) { terrain.walk_towards(start, to, 0.0) } else { to };
    terrain.sight_towards(start, walked).extend(from.z)
}

/// Follows stairs and slopes. Where the walkable surface ends, a mover may still go nearer to a wall, or over an edge.
fn reach_on_level(terrain: &Terrain, from: Vec3, to: Vec2) -> Vec3 {
    let walker = terrain.walker(0.0);
    let walked = if walker.is_free(from) { walker.walk_towards(from, to) } else { from };
    if walked.truncate() == to {
        return walked;
    }
    let eye = head(terrain, walked);
    terrain.ray_end(eye, to.extend(eye.z)).with_z(walked.z)
}
