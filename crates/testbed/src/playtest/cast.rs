//! Chooses who takes part in one seed: a part of the world's NPCs, some players, and their pets.

use std::collections::BTreeSet;

use anyhow::ensure;
use throng_sim::{Archetype, Rules};
use throng_spatial::{Vec2, Vec3};
use throng_terrain::Terrain;
use throng_world::scenario::routes_of;
use throng_world::{World, write_point};

use super::ground::place_near;
use super::script::{Group, Script, quote, round, stem};
use crate::rng::Rng;
use crate::scenario::PLAYER_RADIUS_M;

const PLAYERS: [&str; 4] = ["ann", "bob", "cat", "dan"];
/// A seed takes the groups nearest to one group until it has this many NPCs, so its cost does not grow with the world.
const NPCS: usize = 48;
/// Groups farther apart than this do not meet in one seed.
const PART_M: f32 = 300.0;
/// How far from the first group the players start, and other groups stand in a world with no spawners.
const NEARBY_M: f32 = 40.0;
/// In a world with no spawners, the most groups of a seed, and the least distance between their homes.
const UNSPAWNED_GROUPS: u64 = 5;
const UNSPAWNED_APART_M: f32 = 10.0;
/// Routes that no spawner uses are laid for bodies up to this radius.
const ROUTE_RADIUS_M: f32 = 0.4;
const PLACE_TRIES: usize = 32;

/// One group of one of the world's spawners.
struct SpawnerGroup {
    spawner: usize,
    number: u32,
    home: Vec3,
}

pub struct Casting<'w> {
    rules: &'w Rules,
    /// In order of spawner.
    groups: Vec<SpawnerGroup>,
    /// The indexes of the spawners that have groups.
    spawners: Vec<usize>,
    /// Every archetype except projectiles.
    archetypes: Vec<&'w Archetype>,
}

impl<'w> Casting<'w> {
    pub fn new(world: &'w World) -> anyhow::Result<Casting<'w>> {
        let rules = &*world.rules;
        let numbers = rules
            .spawners
            .iter()
            .enumerate()
            .flat_map(|(index, it)| (0..it.groups).map(move |number| (index, number)));
        let groups = numbers.map(|(spawner, number)| SpawnerGroup {
            spawner,
            number,
            home: rules.home_in_place((spawner as u32, number)),
        });
        let archetypes: Vec<_> =
            rules.named_archetypes().iter().filter(|it| it.projectile.is_none()).collect();
        ensure!(
            !archetypes.is_empty(),
            "the world has no NPCs to play with; give it an archetype and a spawner"
        );
        let spawners = (0..rules.spawners.len()).filter(|&index| rules.spawners[index].groups > 0).collect();
        Ok(Casting { rules, groups: groups.collect(), spawners, archetypes })
    }

    /// The start of one seed's script, which has no steps yet.
    pub fn draw(&self, rng: &mut Rng) -> Script {
        let mut script = Script::default();
        let (map, focus) = match rng.pick(&self.spawners) {
            Some(&spawner) => self.add_spawner_groups(&mut script, spawner, rng),
            None => (0, self.add_unspawned_groups(&mut script, rng)),
        };
        script.map = (map != 0).then(|| self.rules.maps[map].name.clone());
        let terrain = &self.rules.maps[map].terrain;
        // A pet is an archetype that follows an owner and leaves players alone.
        let is_pet = |it: &&Archetype| {
            it.owner.is_some() && self.rules.factions[usize::from(it.faction)].enemies & 1 == 0
        };
        let pets: Vec<_> = self.archetypes.iter().copied().filter(is_pet).collect();
        for name in PLAYERS.into_iter().take(1 + rng.below(PLAYERS.len() as u64) as usize) {
            let start =
                free_place(terrain, focus, PLAYER_RADIUS_M, rng).unwrap_or(round(focus, terrain.bounds()));
            script.players.push((name, start));
            for _ in 0..rng.below(3) {
                let Some(pet) = rng.pick(&pets).filter(|pet| terrain.walker(pet.radius_m).is_free(start))
                else {
                    break;
                };
                let size = if rng.chance(0.25) { ", size: 3" } else { "" };
                let yaml = format!(
                    "archetype: {}, at: {}{size}, owner: {name}",
                    quote(&pet.name),
                    write_point(self.rules.engine, start)
                );
                add_group(&mut script, &pet.name, yaml, Some(name));
            }
        }
        script
    }

    /// Adds one group of `spawner`, and the groups nearest to it. Returns the map, and that group's home.
    fn add_spawner_groups(&self, script: &mut Script, spawner: usize, rng: &mut Rng) -> (usize, Vec3) {
        let spawners = &self.rules.spawners;
        let first = self.groups.partition_point(|group| group.spawner < spawner);
        let (chosen, map) =
            (first + rng.below(spawners[spawner].groups.into()) as usize, spawners[spawner].map);
        let focus = self.groups[chosen].home;
        let mut near: Vec<_> = (self.groups.iter().enumerate())
            .filter(|(_, group)| spawners[group.spawner].map == map && group.home.distance(focus) <= PART_M)
            .map(|(index, group)| (index != chosen, group.home.distance(focus).to_bits(), index))
            .collect();
        near.sort_unstable();
        let (mut npcs, mut taken_whole) = (0, BTreeSet::new());
        for (.., index) in near {
            let SpawnerGroup { spawner, number, .. } = self.groups[index];
            let spawner = &spawners[spawner];
            let size = usize::from(spawner.size - spawner.options.reserve);
            let (groups, group) = match spawner.chooses_groups() {
                true if !taken_whole.insert(spawner.first_id) => continue,
                true => {
                    let groups = (spawner.groups as usize).min((NPCS / 2).div_ceil(size));
                    (groups, format!(", groups: {groups}"))
                }
                false if spawner.groups > 1 => (1, format!(", group: {}", number + 1)),
                false => (1, String::new()),
            };
            let archetype = &self.rules.archetypes[usize::from(spawner.archetype)].name;
            add_group(script, archetype, format!("spawner: {}{group}", quote(&spawner.name)), None);
            npcs += groups * size;
            if npcs >= NPCS {
                break;
            }
        }
        (map.into(), focus)
    }

    /// Places a few groups on the main map, as the game server of a world with no spawners would. Returns where.
    fn add_unspawned_groups(&self, script: &mut Script, rng: &mut Rng) -> Vec3 {
        let terrain = &self.rules.maps[0].terrain;
        let focus = (terrain.bounds().min + terrain.bounds().size() * Vec2::new(rng.unit(), rng.unit()))
            .extend(terrain.level().map_or(0.0, |level| level.bounds().min.z));
        let loops = routes_of(self.rules, 0).filter(|&(route, _)| !self.rules.routes[route].is_one_way);
        let (mut routes, mut homes): (Vec<_>, Vec<Vec3>) = (loops.collect(), Vec::new());
        for _ in 0..=rng.below(UNSPAWNED_GROUPS) {
            let archetype = self.archetypes[rng.below(self.archetypes.len() as u64) as usize];
            let is_mobile = archetype.walk.min(archetype.run).0 > 0;
            let size = if is_mobile { 1 + rng.below(3) } else { 1 };
            let anywhere =
                || terrain.walker(archetype.radius_m).nearest_free(focus, terrain.bounds().size().length());
            let home = free_place(terrain, focus, archetype.radius_m, rng).or_else(anywhere).unwrap_or(focus);
            let place =
                if is_mobile && archetype.radius_m <= ROUTE_RADIUS_M && !routes.is_empty() && rng.chance(0.3)
                {
                    format!(
                        "route: {}, formation: column",
                        quote(routes.swap_remove(rng.below(routes.len() as u64) as usize).1)
                    )
                } else if homes.iter().all(|other| other.distance(home) >= UNSPAWNED_APART_M) {
                    homes.push(home);
                    format!("at: {}", write_point(self.rules.engine, home))
                } else {
                    continue;
                };
            let yaml = format!("archetype: {}, {place}, size: {size}, respawn: 20s", quote(&archetype.name));
            add_group(script, &archetype.name, yaml, None);
        }
        homes.first().copied().unwrap_or(focus)
    }
}

fn add_group(script: &mut Script, archetype: &str, yaml: String, owner: Option<&'static str>) {
    script.groups.push(Group {
        name: format!("{}_{}", stem(archetype), script.groups.len() + 1),
        yaml,
        owner,
    });
}

fn free_place(terrain: &Terrain, near: Vec3, radius_m: f32, rng: &mut Rng) -> Option<Vec3> {
    let mut places = (0..PLACE_TRIES).map(|_| place_near(terrain, near, |rng| NEARBY_M * rng.unit(), rng));
    places.find(|&place| terrain.walker(radius_m).is_free(place))
}
