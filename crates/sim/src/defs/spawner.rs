//! Where, when and in what order NPCs appear.

use std::sync::Arc;

use throng_spatial::{Area, NpcId, Tick, Vec2, Vec3};

use crate::defs::id_blocks::IdBlock;
use crate::defs::name_hash::NameHash;
use crate::defs::route::Route;
use crate::defs::spawn_details::SpawnDetails;
use crate::defs::spawn_plan::SpawnPlan;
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
    /// `None` if the spawner does not follow play.
    pub plan: Option<Arc<SpawnPlan>>,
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
    /// Whether a command means this spawner by `name`. A game server may not know of a rename yet.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        self.former_names.iter().chain([&self.name]).any(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn npc_count(&self) -> u64 {
        u64::from(self.groups) * u64::from(self.size)
    }

    pub fn is_directed(&self) -> bool {
        self.options.plan.as_ref().is_some_and(|plan| plan.is_directed())
    }

    /// Whether play decides which of the spawner's groups appear, so that one group makes no sense alone.
    pub fn chooses_groups(&self) -> bool {
        self.options.plan.as_ref().is_some_and(|plan| plan.is_directed() || plan.per_player > 0)
    }

    /// The groups in each wave, before any for players. `None` if the spawner has no waves.
    pub fn wave_groups(&self) -> Option<u32> {
        self.options.waves.map(|waves| waves.groups).or(self.options.plan.as_ref()?.commanded_groups)
    }

    /// Whether a directed spawner counts a player at this place: in its area if it has a ring, and otherwise near its area.
    pub(crate) fn counts(&self, place: Vec3) -> bool {
        let (Some(plan), Placement::Area(area)) = (&self.options.plan, self.placement) else { return false };
        match plan.ring {
            Some(_) => area.contains(place),
            None => {
                plan.per_player > 0
                    && area.rect.clamp(place.truncate()).distance(place.truncate()) <= plan.near_m
            }
        }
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
        let directed = self.options.plan.as_ref().filter(|plan| plan.is_directed());
        let first = first ^ directed.map_or(0, |plan| mix(1 + u64::from(plan.ring.is_some())));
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
    /// The tick of the first wave at or after `from`.
    pub(crate) fn next_wave_of_any(self, origin: Tick, from: Tick) -> Tick {
        Waves { groups: 1, ..self }.next_wave(origin, 0, 1, from)
    }

    /// How many of `groups` come before group `number` in the wave at tick `at`.
    pub(crate) fn rank(self, origin: Tick, at: Tick, number: u32, groups: u32) -> u32 {
        let (wave, groups) = (
            at.since(origin.after(self.first_ticks)) / u64::from(self.every_ticks),
            u64::from(groups.max(1)),
        );
        let first = wave % groups * u64::from(self.groups) % groups;
        ((u64::from(number) + groups - first) % groups) as u32
    }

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
