//! A compiled world: the shared tables that NPCs index into.

use std::collections::BTreeMap;

use throng_spatial::{Area, Engine, Rect, Speed, TickRate};
use throng_terrain::Terrain;

use crate::bits::set_bits;
use crate::defs::archetype::Archetype;
use crate::defs::id_blocks::{GroupIndex, IdCounter};
use crate::defs::modifier::{Aura, Modifier};
use crate::defs::name_hash::NameHash;
use crate::defs::route::Route;
use crate::defs::spawn_details::SpawnDetails;
use crate::defs::spawner::Spawner;
use crate::defs::variable::Variable;

#[derive(Clone, Debug)]
pub struct Rules {
    pub seed: u64,
    pub rate: TickRate,
    /// The coordinates in which explanations give points. The rules themselves are native.
    pub engine: Engine,
    /// The main map is first. The index of a map that is not instanced is also its space id, so a map that a push has
    /// removed keeps its place in the list.
    pub maps: Vec<Map>,
    /// The budget of all path searches in one region, per tick.
    pub path_steps_per_tick: u32,
    /// The first faction is `players`.
    pub factions: Vec<Faction>,
    /// A member farther than this from its group's leader is teleported back to the leader.
    pub reach_m: f32,
    /// Half the width of the box that a client sees. No NPC strikes a player from outside that box.
    pub view_m: f32,
    /// The archetypes that the world names, and then the variants.
    pub archetypes: Vec<Archetype>,
    /// The index of each variant, by its `named_index` and `overrides_hash`. A variant is an archetype extended with a
    /// spawner's `overrides`. Clients, game servers and logs know only the named archetype.
    pub variants: BTreeMap<(u16, u64), u16>,
    /// The names that archetypes had in earlier versions of the world, in lower case, each with its archetype's index.
    pub former_archetypes: Vec<(String, u16)>,
    pub spawners: Vec<Spawner>,
    pub id_counter: IdCounter,
    pub group_index: GroupIndex,
    pub routes: Vec<Route>,
    /// The first is [`Modifier::slow`].
    pub modifiers: Vec<Modifier>,
    /// The index of each modifier that has an aura. At most [`Modifier::MAX_AURAS`].
    pub auras: Vec<u16>,
    /// Game servers decide the damage of hits on NPCs, as they do for hits on players.
    pub game_server_decides_hits: bool,
    /// The world facts: global variables that game servers set.
    pub facts: Vec<Variable>,
    /// The names of every archetype's public variables, sorted, without duplicates.
    pub public_facts: Vec<String>,
    /// A hash of the rules, which shows whether the world has changed since a group was stored. Never 0.
    pub fingerprint: u64,
}

#[derive(Clone, Debug)]
pub struct Map {
    /// Empty if the map has been removed.
    pub name: String,
    /// The terrain, with its doors in their initial states.
    pub terrain: Terrain,
    /// The map is not a space itself, only the template of instances.
    pub instanced: bool,
    pub areas: Vec<(String, Area)>,
    /// The index in `areas` of each name.
    pub area_indexes: BTreeMap<NameHash, u16>,
    /// One for each link of the map's level, in the level's order.
    pub links: Vec<LinkMotion>,
}

/// How NPCs cross one link of a level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkMotion {
    /// An index into the world's action names.
    pub animation: u16,
    /// The speed along the link, in three dimensions. With `None`, an NPC keeps its own speed.
    pub speed: Option<Speed>,
}

#[derive(Clone, Debug)]
pub struct Faction {
    pub name: String,
    /// A bit for each faction whose members this faction attacks on sight.
    pub enemies: u64,
}

impl Map {
    pub fn is_removed(&self) -> bool {
        self.name.is_empty()
    }

    pub fn area(&self, name_hash: NameHash) -> Option<Area> {
        Some(self.areas[usize::from(*self.area_indexes.get(&name_hash)?)].1)
    }
}

impl Faction {
    pub const LIMIT: usize = u64::BITS as usize;
}

impl Rules {
    /// The bounds of the main map.
    pub fn bounds(&self) -> Rect {
        self.maps[0].terrain.bounds()
    }

    /// A copy with no spawners, whose cost does not depend on their number.
    pub fn without_spawners(&self) -> Rules {
        Rules {
            maps: self.maps.clone(),
            factions: self.factions.clone(),
            archetypes: self.archetypes.clone(),
            variants: self.variants.clone(),
            former_archetypes: self.former_archetypes.clone(),
            spawners: Vec::new(),
            group_index: GroupIndex::default(),
            routes: self.routes.clone(),
            modifiers: self.modifiers.clone(),
            auras: self.auras.clone(),
            facts: self.facts.clone(),
            public_facts: self.public_facts.clone(),
            ..*self
        }
    }

    /// The highest walking or running speed of any archetype but projectiles.
    pub(crate) fn top_speed(&self) -> Speed {
        let walkers = self.archetypes.iter().filter(|archetype| archetype.projectile.is_none());
        walkers.map(|archetype| archetype.walk.max(archetype.run)).max().unwrap_or_default()
    }

    /// The archetypes without the variants.
    pub fn named_archetypes(&self) -> &[Archetype] {
        &self.archetypes[..self.archetypes.len() - self.variants.len()]
    }

    /// The [`Archetype::named_index`] of the archetype at `index`.
    #[inline]
    pub fn named_index(&self, index: u16) -> u16 {
        self.archetypes[usize::from(index)].named_index
    }

    /// The variant of a named archetype, or the named archetype itself if the world has no such variant.
    pub fn variant_or_named(&self, named_index: u16, overrides_hash: u64) -> u16 {
        self.variants.get(&(named_index, overrides_hash)).copied().unwrap_or(named_index)
    }

    pub fn find_archetype(&self, name: &str) -> Option<u16> {
        let index =
            self.named_archetypes().iter().position(|archetype| archetype.name.eq_ignore_ascii_case(name));
        index.map(|index| index as u16)
    }

    /// Finds the archetype of a stored NPC, which may have been renamed since.
    pub fn find_stored_archetype(&self, name: &str) -> Option<u16> {
        let former = || self.former_archetypes.iter().find(|(former, _)| former.eq_ignore_ascii_case(name));
        self.find_archetype(name).or_else(|| Some(former()?.1))
    }

    pub fn find_modifier(&self, name: &str) -> Option<u16> {
        let index = self.modifiers.iter().position(|modifier| modifier.name.eq_ignore_ascii_case(name));
        index.map(|index| index as u16)
    }

    /// The auras in a set that has a bit for each of `auras`.
    pub(crate) fn auras_in(&self, bits: u64) -> impl Iterator<Item = Aura> {
        set_bits(bits).filter_map(|bit| self.modifiers[usize::from(*self.auras.get(bit)?)].aura)
    }

    /// The index of a map's route.
    pub fn find_route(&self, map: u16, name_hash: NameHash) -> Option<u32> {
        let index = self.routes.iter().position(|route| (route.map, route.name_hash) == (map, name_hash));
        index.map(|index| index as u32)
    }

    pub fn find_faction(&self, name: &str) -> Option<u8> {
        self.factions
            .iter()
            .position(|faction| faction.name.eq_ignore_ascii_case(name))
            .map(|index| index as u8)
    }

    #[inline]
    pub(crate) fn is_enemy(&self, of: u8, other: u8) -> bool {
        // A player's faction may come from another version of the world, and be out of range.
        self.factions.get(usize::from(of)).is_some_and(|faction| faction.enemies >> other & 1 == 1)
    }
}

impl Spawner {
    /// How a member outside the reserve differs while it has the archetype `named_index`: the index that it uses instead,
    /// and the spawner's details. `None` if the spawner has no details, or does not list the archetype.
    pub fn details_for(&self, rules: &Rules, named_index: u16) -> Option<(u16, &SpawnDetails)> {
        let details = self.options.details.as_deref()?;
        Some((self.archetypes().find(|&index| rules.named_index(index) == named_index)?, details))
    }
}
