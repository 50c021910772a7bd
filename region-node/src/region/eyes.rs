//! Whether a viewer can see an NPC, or is about to.
//!
//! News takes time to reach a client, so the question is put from where the viewer may be by then, and of where the
//! NPC will be. Each such place is reached in a straight line over open ground, so none lies beyond a wall.

use std::f32::consts::FRAC_1_SQRT_2 as SLANT;

use throng_spatial::{Vec2, Vec3};
use throng_terrain::Terrain;

/// A viewer may set off at this speed at any moment, in any direction.
const SPRINT_M_PER_S: f32 = 6.0;
/// How far a viewer that is just inside a wall is moved to get out of it. Game servers let players touch walls.
const NUDGE_M: f32 = 0.1;
/// Eyes, and the tops of heads, are taken to be this high. Too high sends a little more, and too low hides too much.
const STATURE_M: f32 = 2.0;
/// How far along its course a moving viewer looks from. The first four cover the ground gained between two looks, so
/// at a sprint a line of sight that is open for 0.3 m of the way is not missed.
const COURSE: [f32; 5] = [1.0, 0.89, 0.78, 0.67, 0.33];
const COMPASS: [Vec2; 8] = [
    Vec2::X,
    Vec2::Y,
    Vec2::NEG_X,
    Vec2::NEG_Y,
    Vec2::new(SLANT, SLANT),
    Vec2::new(-SLANT, SLANT),
    Vec2::new(SLANT, -SLANT),
    Vec2::new(-SLANT, -SLANT),
];

/// An NPC, to be looked for.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Quarry {
    pub here: Vec3,
    /// Where it will be when the client has heard.
    pub ahead: Vec2,
    /// How far to either side some of it may show by then.
    pub breadth_m: f32,
}

pub struct Eyes {
    centre: Vec2,
    /// Of its feet.
    height_m: f32,
    /// As far as a sprint goes in each direction.
    ring: [Vec2; 8],
    /// As far as its present course goes, if it is moving.
    ahead: Option<Vec2>,
}

impl Eyes {
    /// `None` for a viewer that is deep in a wall or nowhere, and so sees nothing.
    pub fn new(terrain: &Terrain, place: Vec3, velocity: Vec2, lead_s: f32) -> Option<Eyes> {
        let (place, height_m) =
            place.is_finite().then(|| (terrain.bounds().clamp(place.truncate()), place.z))?;
        let mut nudged = std::iter::once(place).chain(COMPASS.map(|way| place + way * NUDGE_M));
        let centre = nudged.find(|&place| !is_in_wall(terrain, place))?;
        Some(Eyes {
            centre,
            height_m,
            ring: COMPASS.map(|way| reach(terrain, centre, centre + way * SPRINT_M_PER_S * lead_s)),
            ahead: (velocity != Vec2::ZERO).then(|| reach(terrain, centre, centre + velocity * lead_s)),
        })
    }

    /// Adds the lines of sight that it tried to `rays`: one for an NPC in the open, and at most 16.
    pub fn find(&self, terrain: &Terrain, quarry: Quarry, rays: &mut usize) -> bool {
        let (here, Quarry { ahead, breadth_m, .. }) = (quarry.here.truncate(), quarry);
        let mut sees = |eye: Vec2, point: Vec2| {
            *rays += 1;
            terrain.sees(head(terrain, eye, self.height_m), head(terrain, point, quarry.here.z))
        };
        if sees(self.centre, here) {
            return true;
        }
        // Only a step across the line of sight brings anything new into view.
        let across = (here - self.centre).perp().normalize_or_zero();
        let by_side = |a: &Vec2, b: &Vec2| a.dot(across).total_cmp(&b.dot(across));
        let (left, right) = (self.ring.into_iter().min_by(by_side), self.ring.into_iter().max_by(by_side));
        // From part of the way too, since a whole stride can carry the eye past a narrow gap.
        let sides = [left, right].into_iter().flatten().flat_map(|eye| [eye, eye.midpoint(self.centre)]);
        let course = self.ahead.into_iter().flat_map(|eye| COURSE.map(|part| self.centre.lerp(eye, part)));
        if course.chain(sides).any(|eye| sees(eye, here)) {
            return true;
        }
        if ahead != here {
            let ahead = reach(terrain, here, ahead);
            if [Some(self.centre), self.ahead, left, right].into_iter().flatten().any(|eye| sees(eye, ahead))
            {
                return true;
            }
        }
        [across, -across]
            .into_iter()
            .any(|side| sees(self.centre, reach(terrain, here, here + side * breadth_m)))
    }
}

/// A game server need not report heights, so nobody is taken to be under the ground.
fn head(terrain: &Terrain, place: Vec2, feet_m: f32) -> Vec3 {
    place.extend(feet_m.max(terrain.height(place)) + STATURE_M)
}

fn is_in_wall(terrain: &Terrain, place: Vec2) -> bool {
    let head = head(terrain, place, 0.0);
    !terrain.bounds().contains(place) || !terrain.sees(head, head)
}

/// How far one gets towards `to` with the start still in sight. One who is over a pit can fly, or swim.
fn reach(terrain: &Terrain, from: Vec2, to: Vec2) -> Vec2 {
    let walked = if terrain.is_free(from, 0.0) { terrain.walk_towards(from, to, 0.0) } else { to };
    terrain.sight_towards(from, walked)
}
