//! Generates spawners that follow play: rings, waves on command, conditions, and counts that grow.

use super::archetypes::{Kind, Role};
use super::{Places, point};
use crate::rng::Rng;

const AT_NIGHT: &str = ", when: world.hour >= 20 or world.hour < 6";

/// Entries of `spawners`.
pub fn generate(rng: &mut Rng, places: &mut Places, kinds: &[Kind]) -> String {
    let packs: Vec<_> =
        kinds.iter().filter(|kind| kind.role == Role::Pack && kind.name != "worker").collect();
    let mut spawners = String::new();
    let mut add = |rng: &mut Rng, name: &str, keys: String, toward: &str| {
        let Some(kind) = rng.pick(&packs) else { return };
        let (size, when) = (1 + rng.below(3), if rng.chance(0.5) { AT_NIGHT } else { "" });
        let toward = if rng.chance(0.5) { toward } else { "" };
        spawners += &format!(
            "  - {{ name: {name}, archetype: {}, size: {size}, spread: {}m, {keys}{when}{toward} }}\n",
            kind.name,
            2 * size + 4
        );
    };
    // A generated map lies wholly in view, so only walls can hide a ring.
    if places.terrain.has_walls() && rng.chance(0.4) {
        let (per_player, min_m) = (1 + rng.below(3), 12 + rng.below(12));
        let keys =
            format!("ring: {min_m}m..{}m, per_player: {per_player}, groups: 6, respawn: 5s", min_m + 25);
        add(rng, "stalking", keys, ", toward: player");
    }
    if let Some(home) = rng.chance(0.25).then(|| places.take(rng, None)).flatten() {
        let keys = format!("area: {}, waves: {{ groups: 2 }}, groups: 5", point(home));
        add(rng, "raid", keys, ", toward: market");
    }
    if let Some(home) = rng.chance(0.25).then(|| places.take(rng, None)).flatten() {
        let count = format!("groups: 3, min_groups: {}, per_player: 1, near: 30m", rng.below(2));
        add(rng, "den", format!("area: {}, {count}, respawn: 15s", point(home)), "");
    }
    spawners
}
