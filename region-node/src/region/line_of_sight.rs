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
    centre: Vec2,
    /// The height of the viewer's feet.
    height_m: f32,
    /// The farthest point that a sprint reaches in each compass direction.
    ring: [Vec2; 8],
    /// The point that the viewer's current velocity leads to, if the viewer is moving.
    ahead: Option<Vec2>,
}

impl ViewPoints {
    /// `None` for a viewer that is deep in a wall or has a position that is not finite. Such a viewer sees nothing.
    pub fn new(terrain: &Terrain, point: Vec3, velocity: Vec2, lead_s: f32) -> Option<ViewPoints> {
        let (point, height_m) =
            point.is_finite().then(|| (terrain.bounds().clamp(point.truncate()), point.z))?;
        let mut nudged = std::iter::once(point).chain(COMPASS.map(|direction| point + direction * NUDGE_M));
        let centre = nudged.find(|&point| !is_in_wall(terrain, point))?;
        Some(ViewPoints {
            centre,
            height_m,
            ring: COMPASS
                .map(|direction| reach(terrain, centre, centre + direction * SPRINT_M_PER_S * lead_s)),
            ahead: (velocity != Vec2::ZERO).then(|| reach(terrain, centre, centre + velocity * lead_s)),
        })
    }

    /// Whether any view point sees `target`. Adds the number of rays cast to `rays`: one for an NPC in the open, and at
    /// most 16.
    pub fn can_see(&self, terrain: &Terrain, target: SightTarget, rays: &mut usize) -> bool {
        let (position, SightTarget { ahead, breadth_m, .. }) = (target.position.truncate(), target);
        let mut sees = |eye: Vec2, point: Vec2| {
            *rays += 1;
            terrain.sees(head(terrain, eye, self.height_m), head(terrain, point, target.position.z))
        };
        if sees(self.centre, position) {
            return true;
        }
        // Only a step across the line of sight brings anything new into view.
        let across = (position - self.centre).perp().normalize_or_zero();
        let by_side = |a: &Vec2, b: &Vec2| a.dot(across).total_cmp(&b.dot(across));
        let (left, right) = (self.ring.into_iter().min_by(by_side), self.ring.into_iter().max_by(by_side));
        // Also test from halfway, because a full step can carry the eye past a narrow gap.
        let sides = [left, right].into_iter().flatten().flat_map(|eye| [eye, eye.midpoint(self.centre)]);
        let along_motion =
            self.ahead.into_iter().flat_map(|eye| MOTION_SAMPLES.map(|part| self.centre.lerp(eye, part)));
        if along_motion.chain(sides).any(|eye| sees(eye, position)) {
            return true;
        }
        if ahead != position {
            let ahead = reach(terrain, position, ahead);
            if [Some(self.centre), self.ahead, left, right].into_iter().flatten().any(|eye| sees(eye, ahead))
            {
                return true;
            }
        }
        [across, -across]
            .into_iter()
            .any(|side| sees(self.centre, reach(terrain, position, position + side * breadth_m)))
    }

    /// Whether the viewer may be standing in `area`, or may see part of it. Adds the number of rays cast to `rays`.
    pub fn can_notice(&self, terrain: &Terrain, area: &AimedShape, rays: &mut usize) -> bool {
        let mut feet = self.ring.into_iter().chain(self.ahead).chain([self.centre]);
        if feet.any(|point| area.distance_m(point) <= BODY_M) {
            return true;
        }
        let origin = area.origin.truncate();
        let along = |direction: Vec2, metres: f32| origin + direction * metres;
        // The shape's middle and the points of its outline that reach farthest.
        let points = match area.shape {
            Shape::Circle { radius_m } => {
                let towards = (self.centre - origin).normalize_or(Vec2::X);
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
            self.can_see(
                terrain,
                SightTarget { position: point.extend(area.origin.z), ahead: point, breadth_m },
                rays,
            )
        })
    }
}

/// The position of a head, with the feet raised to at least ground level, because a game server need not report
/// heights.
fn head(terrain: &Terrain, point: Vec2, feet_m: f32) -> Vec3 {
    point.extend(feet_m.max(terrain.height(point)) + EYE_HEIGHT_M)
}

fn is_in_wall(terrain: &Terrain, point: Vec2) -> bool {
    let head = head(terrain, point, 0.0);
    !terrain.bounds().contains(point) || !terrain.sees(head, head)
}

/// The farthest point towards `to` from which `from` is still in sight. If `from` is not walkable the mover must be
/// flying or swimming, so only sight limits the move.
fn reach(terrain: &Terrain, from: Vec2, to: Vec2) -> Vec2 {
    let walked = if terrain.is_free(from, 0.0) { terrain.walk_towards(from, to, 0.0) } else { to };
    terrain.sight_towards(from, walked)
}
