//! Generates what the people of a town need: world facts, a market, and a one-way route.

use anyhow::Context;
use throng_spatial::Vec2;

use super::{CLEARANCE_M, Places, point};
use crate::rng::Rng;

/// A market on a small island has no room for a route.
const TRIES: usize = 8;

/// Adds `facts` and `areas` to `text`, and returns the entry of `routes` for the route `errand`.
pub fn generate(rng: &mut Rng, places: &mut Places, text: &mut String) -> anyhow::Result<String> {
    let (market, waypoints) = (0..TRIES)
        .find_map(|_| {
            let market = places.take(rng, None)?;
            Some((market, places.waypoints(rng, market)?))
        })
        .context("the map has no room for a town")?;
    let bounds = places.terrain.bounds();
    let [from, to] = [-2.0, 2.0].map(|way| point(bounds.clamp(market + Vec2::splat(way * CLEARANCE_M))));
    *text += &format!(
        "facts: {{ hour: 12, alarm: nowhere }}\nareas: {{ market: {{ from: {from}, to: {to} }} }}\n"
    );
    Ok(format!("  errand: {{ shape: one_way, waypoints: [{}] }}\n", waypoints.join(", ")))
}
