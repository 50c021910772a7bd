//! Picks random places on the ground, on any of a level's floors.

use throng_level::Filter;
use throng_spatial::Vec3;
use throng_terrain::Terrain;

use super::script::round;
use crate::rng::Rng;

/// How far above a point the floors of a level are looked for, when the point's own floor is not wanted.
const FLOORS_WITHIN_M: f32 = 12.0;

/// A rounded place that is `distance_m` from `centre` over the ground. On a level the place is on a floor if there is
/// any, and as often as not on the floor of `centre`.
pub fn place_near(
    terrain: &Terrain,
    centre: Vec3,
    distance_m: impl FnOnce(&mut Rng) -> f32,
    rng: &mut Rng,
) -> Vec3 {
    let direction = rng.direction();
    let point = round(centre + (direction * distance_m(rng)).extend(0.0), terrain.bounds());
    let Some(level) = terrain.level() else { return point };
    let above_m = if rng.chance(0.5) { 0.0 } else { rng.between(0.0..FLOORS_WITHIN_M) };
    let floor_below = |height_m| level.walker(0.0, Filter::OPEN).floor(point.with_z(height_m));
    let floor = floor_below(point.z + above_m).or_else(|| floor_below(level.bounds().max.z));
    round(floor.unwrap_or(point), terrain.bounds())
}
