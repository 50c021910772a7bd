//! Stops players at solid NPCs.

use glam::Vec2;

/// A move along a body's edge may point into the body by this much, through rounding.
const ROUNDING_M: f32 = 1e-4;

/// A solid NPC, grown by the player's radius, so that the player counts as a point.
pub struct Body {
    pub centre: Vec2,
    pub radius_m: f32,
}

/// Where a move ends if it slides along the first body that it meets.
pub fn slide(bodies: &[Body], from: Vec2, to: Vec2) -> Vec2 {
    let Some((contact, body)) = first_contact(bodies, from, to) else { return to };
    let along = (contact - body.centre).perp().normalize_or_zero();
    stop(bodies, contact, contact + along * along.dot(to - contact))
}

/// Where a move ends if it stops at the first body that it meets.
pub fn stop(bodies: &[Body], from: Vec2, to: Vec2) -> Vec2 {
    first_contact(bodies, from, to).map_or(to, |(contact, _)| contact)
}

/// A player who already overlaps a body may move, but no deeper into that body.
fn first_contact(bodies: &[Body], from: Vec2, to: Vec2) -> Option<(Vec2, &Body)> {
    let (direction, length_m) = ((to - from).try_normalize()?, from.distance(to));
    let contacts = bodies.iter().filter_map(|body| {
        let (ahead_m, aside_m) = (direction.dot(body.centre - from), direction.perp_dot(body.centre - from));
        let contact_m = ahead_m - (body.radius_m.powi(2) - aside_m.powi(2)).max(0.0).sqrt();
        (ahead_m > ROUNDING_M && aside_m.abs() < body.radius_m && contact_m < length_m)
            .then_some((contact_m.max(0.0), body))
    });
    contacts.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(contact_m, body)| (from + direction * contact_m, body))
}
