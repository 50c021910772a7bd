//! The part of the fault simulation's world that pushes edit: its spawners, its maps and some of its archetypes.

use throng_spatial::{Rect, Vec2};

use super::world::{Features, RAIDER, RENAMED_IMP, SIDE_M, STALKER};
use super::{Counter, Run};
use crate::rng::Rng;

const RAID: &str = "raid";
const RENAMED_SUFFIX: &str = "_renamed";
const MAX_GROUPS: u32 = 4;
const MAX_SIZE: u16 = 3;
const MAX_SUMMONS: u16 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MapKind {
    Main,
    /// A second space. No player goes there, so its region can stay dormant.
    Cave,
    /// The template for instances.
    Crypt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Min x, min y, max x and max y.
    Area([u8; 4]),
    /// A square route round the middle of the main map, with sides this many metres from the middle.
    Ring(u8),
}

/// A spawner, as the first version of the world has it.
pub struct BaseSpawner {
    name: &'static str,
    pub archetype: &'static str,
    pub map: MapKind,
    /// Where the spawner is at first, and where a push moves it.
    places: [Place; 2],
    groups: u32,
    size: u16,
    pub other_keys: &'static str,
}

const fn spawner(
    (name, archetype, map): (&'static str, &'static str, MapKind),
    places: [Place; 2],
    (groups, size): (u32, u16),
    other_keys: &'static str,
) -> BaseSpawner {
    BaseSpawner { name, archetype, map, places, groups, size, other_keys }
}

/// No push removes any first NPC of the first this many spawners. Those NPCs take the hits, so their health must stay exact.
const TOUGH_SPAWNERS: usize = 2;
const SPAWNERS: [BaseSpawner; 13] = {
    use MapKind::{Cave, Crypt, Main};
    use Place::{Area, Ring};
    const ANYWHERE: Place = Area([0, 0, 160, 160]);
    const SMALL_MAP: [Place; 2] = [Area([2, 2, 12, 28]), Area([18, 2, 28, 28])];
    const PACK: &str = "spread: 6m, respawn: 3s";
    [
        spawner(("oxen", "ox", Main), [Ring(14), Ring(20)], (2, 2), "spread: 4m"),
        spawner(("statues", "statue", Main), [ANYWHERE, Area([60, 60, 100, 100])], (4, 1), "spread: 4m"),
        spawner(("posts", "post", Main), [ANYWHERE, Area([90, 20, 140, 70])], (3, 1), "respawn: 4s..40s"),
        spawner(
            ("mules", "mule", Main),
            [Ring(14), Area([55, 70, 75, 90])],
            (2, 2),
            "spread: 4m, respawn: 3s",
        ),
        spawner(("rats", "rat", Main), [Area([70, 20, 90, 140]), Area([20, 70, 140, 90])], (2, 2), PACK),
        spawner(
            ("archers", "archer", Main),
            [Area([83, 119, 85, 121]), Area([60, 99, 62, 101])],
            (1, 1),
            PACK,
        ),
        spawner(("guards", "guard", Main), [Area([77, 39, 79, 41]), Area([90, 59, 92, 61])], (1, 1), PACK),
        spawner(("wolves", "wolf", Main), [Area([60, 60, 78, 78]), Area([82, 82, 100, 100])], (1, 2), PACK),
        spawner(("witches", "witch", Main), [Area([72, 72, 88, 88]), Area([90, 60, 100, 70])], (1, 1), PACK),
        spawner(("moles", "rat", Cave), SMALL_MAP, (1, 2), PACK),
        spawner(("ghouls", "rat", Crypt), SMALL_MAP, (2, 2), PACK),
        spawner(
            ("stalkers", STALKER, Main),
            [ANYWHERE, Area([10, 10, 150, 150])],
            (5, 1),
            "spread: 4m, respawn: 1s, when: world.night, ring: 52m..70m, remove_beyond: 75m, per_player: 2",
        ),
        spawner(
            (RAID, RAIDER, Main),
            [Area([60, 60, 100, 100]), Area([90, 20, 140, 70])],
            (4, 1),
            "spread: 4m, waves: {}",
        ),
    ]
};

/// One version of the editable content. A spawner is identified by its index, whatever its name is.
#[derive(Clone, Copy)]
pub struct Content {
    /// Counts the contents that the operator has written, from 0.
    pub number: usize,
    spawners: [SpawnerEdits; SPAWNERS.len()],
    /// The witch's `summons`.
    pub summons: u16,
    renames_archetypes: bool,
    pub has_optional_imp: bool,
    pub has_cave: bool,
    pub has_crypt: bool,
}

#[derive(Clone, Copy)]
struct SpawnerEdits {
    is_present: bool,
    is_renamed: bool,
    is_moved: bool,
    groups: u32,
    size: u16,
}

/// A spawner, as one version of the world has it.
pub struct Spawner {
    pub index: usize,
    pub base: &'static BaseSpawner,
    pub name: String,
    pub former_name: Option<&'static str>,
    pub place: Place,
    pub groups: u32,
    pub size: u16,
    /// How many more members each group has, for summons.
    pub reserve: u16,
}

impl Content {
    pub fn first(rng: &mut Rng, features: Features) -> Content {
        let unedited = |&BaseSpawner { archetype, groups, size, .. }: &BaseSpawner| SpawnerEdits {
            is_present: archetype != "wolf"
                && (archetype != "witch" || features.summons)
                && (features.directed || ![STALKER, RAIDER].contains(&archetype)),
            is_renamed: false,
            is_moved: false,
            groups,
            size,
        };
        Content {
            number: 0,
            spawners: SPAWNERS.each_ref().map(unedited),
            summons: 1,
            renames_archetypes: false,
            has_optional_imp: true,
            has_cave: features.edits && rng.chance(0.3),
            has_crypt: features.instances,
        }
    }

    /// Makes one random edit, which may change nothing.
    pub fn edit(&mut self, rng: &mut Rng, features: Features) {
        let index = rng.below(SPAWNERS.len() as u64) as usize;
        let (base, spawner, is_tough) = (&SPAWNERS[index], &mut self.spawners[index], index < TOUGH_SPAWNERS);
        let (least_groups, least_size) = if is_tough { (base.groups, base.size) } else { (1, 1) };
        match rng.below(22) {
            0..=3 => spawner.is_present ^= !is_tough,
            4 | 5 => spawner.is_renamed ^= true,
            6..=8 => spawner.is_moved ^= true,
            9 | 10 => spawner.groups = least_groups.max(1 + rng.below(MAX_GROUPS.into()) as u32),
            11..=14 => spawner.size = least_size.max(1 + rng.below(MAX_SIZE.into()) as u16),
            15 | 16 => self.summons = rng.below(u64::from(MAX_SUMMONS) + 1) as u16,
            17 => self.renames_archetypes ^= true,
            18 | 20 => self.has_optional_imp ^= true,
            19 => self.has_cave ^= true,
            _ => self.has_crypt ^= features.instances,
        }
    }

    pub fn spawners(&self) -> impl Iterator<Item = Spawner> {
        let bases: &'static [BaseSpawner] = &SPAWNERS;
        let all = bases.iter().zip(self.spawners).enumerate();
        all.filter(|(_, (base, edits))| edits.is_present && self.has_map(base.map)).map(
            |(index, (base, edits))| Spawner {
                index,
                base,
                name: rename(base.name, edits.is_renamed),
                former_name: edits.is_renamed.then_some(base.name),
                place: base.places[usize::from(edits.is_moved)],
                groups: edits.groups,
                size: edits.size,
                reserve: if base.archetype == "witch" { edits.size * self.summons } else { 0 },
            },
        )
    }

    /// Counts the changes to maps and archetypes that a push makes, if the push replaces `old` with this content.
    pub fn count_changes_from(&self, old: &Content, run: &mut Run) {
        for (had, has) in [(old.has_cave, self.has_cave), (old.has_crypt, self.has_crypt)] {
            run.count(Counter::MapsAdded, usize::from(has && !had));
            run.count(Counter::MapsRemoved, usize::from(had && !has));
        }
        run.count(Counter::ArchetypesRenamed, usize::from(old.renames_archetypes != self.renames_archetypes));
        run.count(Counter::ArchetypesRemoved, usize::from(old.has_optional_imp && !self.has_optional_imp));
    }

    /// The name of the spawner that takes waves, even if this version lacks it.
    pub fn raid_name(&self) -> String {
        self.spawners()
            .find(|spawner| spawner.base.name == RAID)
            .map_or(RAID.to_owned(), |spawner| spawner.name)
    }

    pub fn has_map(&self, map: MapKind) -> bool {
        match map {
            MapKind::Main => true,
            MapKind::Cave => self.has_cave,
            MapKind::Crypt => self.has_crypt,
        }
    }

    /// What this version calls the archetype that the first version calls `name`.
    pub fn archetype_name(&self, name: &str) -> String {
        rename(name, self.renames_archetypes && ["rat", RENAMED_IMP].contains(&name))
    }
}

impl BaseSpawner {
    pub fn is_directed(&self) -> bool {
        [STALKER, RAIDER].contains(&self.archetype)
    }
}

impl Place {
    /// Whether a group of a spawner in this place may have its home at `point`.
    pub fn contains(self, point: Vec2) -> bool {
        /// Covers the rounding of positions, and the distance at which a home still counts as on its route.
        const SLACK_M: f32 = 1.1;
        match self {
            Place::Area(corners) => {
                let [min_x, min_y, max_x, max_y] = corners.map(f32::from);
                Rect::new(Vec2::new(min_x, min_y), Vec2::new(max_x, max_y)).padded(SLACK_M).contains(point)
            }
            Place::Ring(half_m) => {
                ((point - SIDE_M / 2.0).abs().max_element() - f32::from(half_m)).abs() <= SLACK_M
            }
        }
    }
}

fn rename(name: &str, is_renamed: bool) -> String {
    [name, if is_renamed { RENAMED_SUFFIX } else { "" }].concat()
}

/// The name that an archetype has in the first version.
pub fn first_name(name: &str) -> &str {
    name.trim_end_matches(RENAMED_SUFFIX)
}
