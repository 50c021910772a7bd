//! Where, when and in what order NPCs appear.

use std::sync::Arc;

use throng_spatial::{Area, NpcId, Tick, Vec2};

use crate::defs::id_blocks::IdBlock;
use crate::defs::name_hash::NameHash;
use crate::defs::route::Route;
use crate::defs::spawn_details::SpawnDetails;
use crate::rng::{TickRange, mix};

#[derive(Clone, Debug)]
pub struct Spawner {
    pub name: String,
    /// The names that the world says the spawner had before.
    pub former_names: Vec<String>,
    /// Comes from the name. Unless there are `assigned_ids`, the NPCs have the `groups * size` ids from this id up.
    pub first_id: NpcId,
    /// The NPCs' ids, in order of member, if a push has added, renamed or resized the spawner.
    pub assigned_ids: Vec<IdBlock>,
    /// The archetype of every member, unless there is a pool or a roster. Then it is their first entry.
    pub archetype: u16,
    /// An index into [`Rules::maps`].
    pub map: u16,
    pub placement: Placement,
    pub groups: u32,
    /// Members in each group, its reserve included. At least 1.
    pub size: u16,
    /// Members' homes lie in a circle this wide.
    pub spread_m: f32,
    /// `None` if the dead stay dead.
    pub respawn: Option<TickRange>,
    pub options: SpawnOptions,
}

#[derive(Clone, Debug, Default)]
pub struct SpawnOptions {
    /// Archetypes with their weights. Each life draws one archetype.
    pub pool: Vec<(u16, u32)>,
    /// How many of a group's last members exist only when they are summoned.
    pub reserve: u16,
    pub formation: Formation,
    /// The direction in which members face and fly. Zero means along x.
    pub heading: Vec2,
    /// The height of the members' floor above the ground. Ignored on a level.
    pub floor_m: f32,
    pub waves: Option<Waves>,
    /// `None` if the spawner gives none of the keys.
    pub details: Option<Arc<SpawnDetails>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Formation {
    #[default]
    Scatter,
    Line,
    Column,
    Wedge,
    Ring,
}

/// A spawn schedule. The spawner's groups take the arrivals in turn, and a group that is still alive misses its turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waves {
    pub first_ticks: u32,
    pub every_ticks: u32,
    /// The number of groups in each wave.
    pub groups: u32,
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// Groups have their homes anywhere in this area.
    Area(Area),
    /// Groups start evenly spaced along this route, and follow it. An index into [`Rules::routes`].
    Route(usize),
}

impl Spawner {
    pub fn npc_count(&self) -> u64 {
        u64::from(self.groups) * u64::from(self.size)
    }

    /// A hash of all that decides where the members stand. Logs store the hash, to show that the spawner has moved, so
    /// this function must never change. Never 0.
    pub fn placement_hash(&self, routes: &[Route]) -> u32 {
        let bits = |pair: Vec2| u64::from(pair.x.to_bits()) << u32::BITS | u64::from(pair.y.to_bits());
        let [first, second] = match self.placement {
            Placement::Area(area) => {
                let heights =
                    if area.has_heights() { mix(!bits(Vec2::new(area.low_m, area.high_m))) } else { 0 };
                [bits(area.rect.min), bits(area.rect.max) ^ heights]
            }
            Placement::Route(route) => [NameHash::of(&routes[route].name).0, 0],
        };
        let SpawnOptions { formation, heading, floor_m, .. } = self.options;
        let parts = [first, second, bits(heading), bits(Vec2::new(self.spread_m, floor_m)), formation as u64];
        (parts.into_iter().fold(0, |hash, part| mix(hash ^ part)) as u32).max(1)
    }

    /// A member's entry in the roster, or the spawner's first archetype if there is no roster. A group that has yet to shrink
    /// has members past the roster's end, which take the last entry.
    pub fn roster_archetype(&self, member: usize) -> u16 {
        let roster = self.roster();
        *roster.get(member).or(roster.last()).unwrap_or(&self.archetype)
    }

    pub(crate) fn roster(&self) -> &[u16] {
        self.options.details.as_ref().map_or(&[], |details| &details.roster)
    }

    /// Every archetype that a member can have.
    pub fn archetypes(&self) -> impl Iterator<Item = u16> {
        let pool = self.options.pool.iter().map(|&(archetype, _)| archetype);
        pool.chain(self.roster().iter().copied()).chain([self.archetype])
    }
}

impl Formation {
    /// The offset of one of `size` members in a formation that faces along x. `None` if the offset is random.
    pub(crate) fn place(self, member: u16, size: u16, width_m: f32) -> Option<Vec2> {
        let (rank, ranks) = (f32::from(member.div_ceil(2)), f32::from((size / 2).max(1)));
        let side = if member % 2 == 1 { 1.0 } else { -1.0 };
        let others = f32::from((size - 1).max(1));
        let unit = match self {
            Formation::Scatter => return None,
            _ if member == 0 => Vec2::ZERO,
            Formation::Line => Vec2::new(0.0, side * rank / ranks),
            Formation::Column => Vec2::new(-2.0 * f32::from(member) / others, 0.0),
            Formation::Wedge => Vec2::new(-1.0, side) * rank / ranks,
            Formation::Ring => Vec2::from_angle(std::f32::consts::TAU * f32::from(member - 1) / others),
        };
        Some(unit * width_m / 2.0)
    }
}

impl Waves {
    /// The tick of the first wave at or after `from` that includes group `number` of `groups`.
    pub(crate) fn next_wave(&self, origin: Tick, number: u32, groups: u32, from: Tick) -> Tick {
        let (start, every) = (origin.after(self.first_ticks), u64::from(self.every_ticks));
        let (groups, in_wave) = (u64::from(groups.max(1)), u64::from(self.groups));
        let earliest = from.since(start).div_ceil(every).saturating_mul(in_wave);
        let arrival = earliest.saturating_add((u64::from(number) + groups - earliest % groups) % groups);
        match arrival / in_wave {
            wave if self.count.is_some_and(|count| wave >= count.into()) => Tick::NEVER,
            wave => Tick(start.0.saturating_add(wave.saturating_mul(every))),
        }
    }
}
