//! Compiles spawners: where NPCs appear, and the ids that they get.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use throng_sim::{Placement, Spawner};
use throng_spatial::{Area, NpcId, TickRate};

use crate::map::{CompiledMap, SpawnSite};
use crate::place_names::PlaceUse;
use crate::places::Places;
use crate::spawn_options::Membership;
use crate::spawn_plan::PlanReader;
use crate::syntax::{Fields, Interval, Unit, Value, fold};
use crate::table::Tables;
use crate::update::read_former_names;
use crate::variants::SpawnerArchetypes;
use crate::{hash, keys, limits, spawn_options};

const DEFAULT_RESPAWN_S: Interval = Interval { min: 30.0, max: 30.0 };
/// The default for how many groups of a spawner with waves may exist at once.
const DEFAULT_WAVE_GROUPS: u64 = 32;
/// An editor may give the height of a body's centre, and not of its feet.
const MARKER_HEIGHT_M: f32 = 0.75;
/// The bits of an NPC id that hash the spawner's name. With the bits that number its NPCs, ids stay below 2^53.
const HASH_BITS: u32 = 28;

/// The parts of the world that spawners refer to.
pub struct SpawnerReader<'a, 'm> {
    pub archetypes: &'a SpawnerArchetypes<'a>,
    pub maps: &'m [CompiledMap<'a>],
    pub plan_reader: PlanReader<'m>,
    pub reach_m: f32,
    pub rate: TickRate,
}

impl<'a> SpawnerReader<'a, '_> {
    /// Reads the spawners of all maps, then those of the tables. Also returns their spawn sites, for the placement
    /// check.
    pub fn read(&self, tables: &Tables<'a>) -> (Vec<Spawner>, Vec<SpawnSite<'a>>) {
        let (mut spawners, mut spawn_sites) = (Vec::<Spawner>::new(), Vec::new());
        let (mut repeats, mut indexes_by_name, mut count, mut npcs) = (HashMap::new(), HashMap::new(), 0, 0);
        let (mut former_names, mut warned, mut directed) = (HashSet::new(), HashSet::new(), 0);
        let mut add = |map: u16, value: Value| {
            if count == limits::SPAWNERS {
                value.report(format!("more spawners than the limit of {count}"));
                return ControlFlow::Break(());
            }
            count += 1;
            let Some(fields) = value.fields(keys::SPAWNER) else { return ControlFlow::Continue(()) };
            let Some(spawner) = self.read_spawner(&fields, map, &mut repeats) else {
                return ControlFlow::Continue(());
            };
            if let Some(other) = indexes_by_name.insert(fold(&spawner.name), spawners.len()) {
                let other = &spawners[other].name;
                fields
                    .error_site(&["name"])
                    .report(format!("there is already a spawner named `{other}`; rename this one"));
            }
            let is_taken = |former: &&String| {
                indexes_by_name.contains_key(*former) || !former_names.insert((*former).clone())
            };
            let taken = spawner.former_names.iter().find(is_taken).cloned();
            if let Some(name) = taken.or_else(|| former_names.get(&fold(&spawner.name)).cloned()) {
                let cause = format!(
                    "`{name}` is a former name of one spawner, so it cannot be a name or a former name of another"
                );
                fields.error_site(&["renamed_from", "name"]).report(cause);
            }
            let was_within_limit = npcs <= limits::NPCS;
            npcs += spawner.npc_count();
            if was_within_limit && npcs > limits::NPCS {
                let cause =
                    format!("this brings the world to {npcs} NPCs, over the limit of {}", limits::NPCS);
                fields.error_site(&["groups"]).report(cause);
            }
            directed += usize::from(spawner.is_directed());
            if spawner.is_directed() && directed == limits::DIRECTED_SPAWNERS + 1 {
                fields.error_site(&["ring", "waves"]).report(format!(
                    "more spawners with a `ring` or with waves on command than the limit of {}",
                    limits::DIRECTED_SPAWNERS
                ));
            }
            self.warn_of_missing_places(&spawner, &fields, &mut warned);
            let (placement, written) = (spawner.placement, tables.location_of(fields.error_site(&["area"])));
            let kinds = spawner.archetypes().filter_map(|index| self.archetypes.get(index.into()));
            let archetype = kinds.max_by(|a, b| a.radius_m.total_cmp(&b.radius_m));
            spawn_sites.extend(archetype.map(|archetype| SpawnSite { map, placement, archetype, written }));
            spawners.push(spawner);
            ControlFlow::Continue(())
        };
        let mut in_yaml = (0..)
            .zip(self.maps)
            .flat_map(|(map, compiled_map)| compiled_map.spawners.iter().map(move |it| (map, *it)));
        if in_yaml.try_for_each(|(map, value)| add(map, value)).is_continue() {
            tables.for_each_spawner(self.maps, &mut add);
        }
        (spawners, spawn_sites)
    }

    /// Warns if the spawner's map lacks an area or a route that one of its archetypes names. `warned` holds the pairs
    /// of a map and an archetype that have had their warning.
    fn warn_of_missing_places(&self, spawner: &Spawner, fields: &Fields, warned: &mut HashSet<(u16, u16)>) {
        let map = &self.maps[usize::from(spawner.map)];
        let given = spawner.options.details.as_ref().map_or(&[][..], |details| &details.variables);
        let is_replaced = |it: &PlaceUse| given.iter().any(|(name, _)| Some(name) == it.variable.as_ref());
        for index in spawner.archetypes() {
            let Some(compiled) = self.archetypes.compiled(index.into()) else { continue };
            let mut uses = compiled.place_uses.iter().filter(|it| !is_replaced(it));
            if let Some(missing) = uses.find_map(|it| it.missing_from(&map.places))
                && warned.insert((spawner.map, index))
            {
                let (archetype, map) = (&compiled.archetype.name, map.name);
                fields
                    .error_site(&["archetype", "pool", "members"])
                    .warn(format!("`{archetype}` names {missing}, which the map `{map}` does not have"));
            }
        }
    }

    /// `repeats` counts the unnamed spawners so far, by archetype and place.
    fn read_spawner(&self, fields: &Fields, map: u16, repeats: &mut HashMap<String, u32>) -> Option<Spawner> {
        let compiled_map = &self.maps[usize::from(map)];
        let membership = spawn_options::read(fields, self.archetypes, compiled_map, &self.plan_reader);
        // A wave may be sent while the corpses of the last still lie.
        let commanded = membership.as_ref().and_then(|it| it.options.plan.as_ref()?.commanded_groups);
        let wave_groups = DEFAULT_WAVE_GROUPS.max(2 * u64::from(commanded.unwrap_or(0)));
        let default_groups = if fields.get("waves").is_some() { wave_groups } else { 1 };
        let groups = fields.or("groups", default_groups, |groups| groups.whole(0..=limits::NPCS)) as u32;
        let spread_m = fields.or("spread", 30.0, |spread| spread.metres(Unit::Distance.limits()));
        if membership.as_ref().is_some_and(|it| it.size > 1) && spread_m > self.reach_m {
            let cause = format!("`spread` ({spread_m}m) must fit in the world's `reach` ({}m)", self.reach_m);
            fields.error_site(&["spread", "size", "members"]).report(cause);
        }
        let respawn = match fields.get("respawn") {
            Some(respawn) if respawn.is_word("never") => None,
            _ => Some(fields.or("respawn", DEFAULT_RESPAWN_S, |respawn| respawn.interval(Unit::Duration))),
        };
        // The name of a Tiled object gets the map's prefix, because several maps may share one map file.
        let prefix = |name: Value| if name.is_synthetic() { compiled_map.prefix.as_str() } else { "" };
        let prefixed_names = |names: Value| {
            let prefix = fold(prefix(names));
            let prefixed =
                |name: String| if name.starts_with(&prefix) { name } else { format!("{prefix}{name}") };
            read_former_names(names).into_iter().map(prefixed).collect()
        };
        let name = fields.get("name").and_then(|name| Some(format!("{}{}", prefix(name), name.name()?)));
        let (Membership { archetype, size, options }, (placement, place)) =
            membership.zip(read_place(fields, compiled_map))?;
        let name = name.unwrap_or_else(|| {
            let name = format!("{}@{}{place}", self.archetypes.name(archetype), compiled_map.prefix);
            match *repeats.entry(fold(&name)).and_modify(|count| *count += 1).or_insert(1) {
                1 => name,
                count => format!("{name}#{count}"),
            }
        });
        let (first_id, respawn) = (first_id(&name), respawn.map(|respawn| respawn.ticks(self.rate)));
        let spawner = Spawner {
            name,
            former_names: fields.get("renamed_from").map(prefixed_names).unwrap_or_default(),
            first_id,
            assigned_ids: Vec::new(),
            archetype,
            map,
            placement,
            groups,
            size: size + options.reserve,
            spread_m,
            respawn,
            options,
        };
        if let Placement::Route(_) = placement
            && let Some(walker) = spawner
                .archetypes()
                .filter_map(|it| self.archetypes.get(it.into()))
                .find(|it| it.walk.min(it.run).0 == 0)
        {
            let cause = format!("to follow a route, `{}` needs `walk` and `run` above 0m/s", walker.name);
            fields.error_site(&["route"]).report(cause);
        }
        self.check_plan(&spawner, fields);
        Some(spawner)
    }

    /// Checks that the spawner's area and archetypes suit its plan.
    fn check_plan(&self, spawner: &Spawner, fields: &Fields) {
        let Some(plan) = &spawner.options.plan else { return };
        if let (Some(ring), Placement::Area(area)) = (plan.ring, spawner.placement)
            && area.rect.size().length() < ring.min_m
        {
            let cause =
                "the ring does not fit in the spawner's area, which must hold both the player and the NPCs";
            fields.error_site(&["ring"]).report(cause);
        }
        let mut kinds = spawner.archetypes().filter_map(|index| self.archetypes.get(index.into()));
        if let Some(archetype) = kinds.find(|it| plan.toward.is_some() && it.walk.max(it.run).0 == 0) {
            fields
                .error_site(&["toward"])
                .report(format!("to march, `{}` needs `walk` or `run` above 0m/s", archetype.name));
        }
    }
}

/// Reads a spawner's placement. Also returns the place's label, which goes into an unnamed spawner's name.
fn read_place(fields: &Fields, compiled_map: &CompiledMap) -> Option<(Placement, String)> {
    let Places { coordinates, areas, routes } = &compiled_map.places;
    match (fields.get("area"), fields.get("route")) {
        (None, None) => Some((Placement::Area(coordinates.bounds.into()), "world".to_owned())),
        (Some(_), Some(route)) => route.fail("a spawner has an `area` or a `route`, not both"),
        (Some(name), None) | (None, Some(name)) if compiled_map.is_broken() && name.as_text().is_some() => {
            None
        }
        (None, Some(route)) => {
            let index = routes.find(route)?;
            if routes.get(index).is_some_and(|written| written.route.is_one_way) {
                return route
                    .fail("a spawner's route cannot be `one_way`; have the brain `do: take_route` instead");
            }
            Some((Placement::Route(compiled_map.first_route + index), routes.name(index).to_owned()))
        }
        (Some(area), None) if area.as_text().is_some() => {
            let index = areas.find(area)?;
            Some((placement_in(*areas.get(index)?), areas.name(index).to_owned()))
        }
        (Some(area), None) => {
            let area = coordinates.area(area)?;
            let centre = area.rect.centre();
            let label = match coordinates.has_floors {
                true => coordinates.write(centre.extend(area.low_m).round()).replace(['[', ']', ' '], ""),
                false => format!("{},{}", centre.x as u32, centre.y as u32),
            };
            Some((placement_in(area), label))
        }
    }
}

/// Places NPCs in `area`. On a level, a point or a flat box also takes the floor a little below it.
pub fn placement_in(area: Area) -> Placement {
    Placement::Area(Area { low_m: area.low_m.min(area.high_m - MARKER_HEIGHT_M), ..area })
}

/// Ids come from the spawner's name alone, so editing other spawners does not change them. Logs store the ids:
/// never change this function.
pub fn first_id(name: &str) -> NpcId {
    let hash = hash::of_text(&fold(name));
    NpcId((hash % ((1 << HASH_BITS) - 1) + 1) << limits::SPAWNER_NPC_BITS)
}
