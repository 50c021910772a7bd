//! The keys with which a spawner follows play: a condition, a count that grows, a ring round players, and waves on command.
//!
//! A spawner's groups always exist, so their number is its cap whatever fails. A plan only decides which groups are alive.
//!
//! The groups of a *directed* spawner have no fixed homes. While a group is *spare* it waits, hidden, in the region at its
//! map's least corner, which is the map's *director*. The director *activates* a group by giving it a home where it is
//! needed, and an ordinary handoff takes it there. One region thus decides for the whole map, so no player is served twice
//! and a wave needs one receipt. The corner is used because no push can move it to another region.

use throng_spatial::{Rect, Vec2, Vec3, ViewMargins};

use crate::defs::name_hash::NameHash;
use crate::defs::predicate::{Comparison, Guard, PredicateBits};
use crate::defs::variable::Value;

/// Spare groups wait this far inside the corner, so that rounding cannot put them outside the map.
const SPARE_INSET_M: f32 = 0.5;
/// How far a player may move before its client is sent a new NPC.
const VIEW_LEAD_M: f32 = 2.0;

#[derive(Clone, Debug, Default)]
pub struct SpawnPlan {
    pub when: Option<FactCondition>,
    /// Groups for each player: more in each wave if the spawner has waves, and otherwise kept alive.
    pub per_player: u32,
    /// The groups that are kept alive with no player near, if `per_player` is above 0.
    pub min_groups: u32,
    /// Players within this distance count for `per_player`. Unused with a ring.
    pub near_m: f32,
    pub ring: Option<Ring>,
    /// The groups in each wave, if the spawner's waves come only on command.
    pub commanded_groups: Option<u32>,
    pub toward: Option<Toward>,
}

/// The distances from a player at which groups appear.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ring {
    pub min_m: f32,
    pub max_m: f32,
    /// A group this far from its player has been left behind. Above `max_m`.
    pub remove_m: f32,
}

/// What a spawner's NPCs march to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Toward {
    /// The player that the group appeared for. Only with a ring.
    Player,
    /// An area of the spawner's map.
    Area(NameHash),
}

/// A condition on world facts.
#[derive(Clone, Debug)]
pub struct FactCondition {
    /// For each of the guard's bits: an index into [`crate::Rules::facts`], and the test of that fact.
    pub tests: Vec<(u8, Comparison, f32)>,
    pub guard: Guard,
}

impl SpawnPlan {
    pub fn is_directed(&self) -> bool {
        self.ring.is_some() || self.commanded_groups.is_some()
    }

    /// Whether `when` holds for these values of the world's facts.
    pub(crate) fn is_on(&self, world_values: &[Value]) -> bool {
        self.when.as_ref().is_none_or(|FactCondition { tests, guard }| {
            let bits = (0..).zip(tests).fold(0, |bits, (bit, &(fact, comparison, threshold))| {
                bits | u64::from(comparison.holds(world_values[usize::from(fact)].number(), threshold)) << bit
            });
            guard.holds(PredicateBits(bits))
        })
    }

    /// `base` groups, and more for each of `players`.
    pub(crate) fn grown(&self, base: u32, players: usize) -> u32 {
        base.saturating_add(self.per_player.saturating_mul(u32::try_from(players).unwrap_or(u32::MAX)))
    }
}

impl Ring {
    /// Half the width of the box round a player outside which nothing is in sight, in a world with this `view`.
    pub fn sight_m(view_m: f32) -> f32 {
        ViewMargins::of(view_m).leave_m + VIEW_LEAD_M
    }
}

/// The home of the spare groups on a map with these bounds. The region that contains it is the director.
pub fn spare_home(bounds: Rect) -> Vec3 {
    (bounds.min + Vec2::splat(SPARE_INSET_M)).extend(0.0)
}
