//! Compiles a scenario's groups into spawners. A group is described in the scenario, or taken from one of the world's
//! own spawners.

use std::sync::Arc;

use throng_sim::{
    Archetype, Group, NameHash, Placement, Route, Rules, SpawnDetails, SpawnOptions, Spawner,
    Value as SimValue, Waves,
};
use throng_spatial::NpcId;

use super::{MAX_NPCS, Reader, choose};
use crate::limits;

use crate::spawn_details::read_roster;
use crate::spawn_options::read_group_layout;
use crate::spawners::placement_in;
use crate::syntax::{Fields, Unit, Value, fold};

pub(super) const KEYS: &[&str] = &[
    "spawner",
    "group",
    "archetype",
    "pool",
    "members",
    "at",
    "area",
    "route",
    "groups",
    "size",
    "spread",
    "respawn",
    "formation",
    "heading",
    "floor",
    "owner",
    "variables",
];
const DEFAULT_SPREAD_M: f32 = 4.0;
/// A group that starts this near to a waypoint starts on the waypoint, since a route has no legs of zero length.
const ON_WAYPOINT_M: f32 = 0.25;

/// A spawner whose indexes refer to the rules that the scenario was read against.
pub(super) struct GroupSpawner {
    pub spawner: Spawner,
    /// On a route, the fraction of the route's length at which the first group starts.
    route_start: f32,
}

impl GroupSpawner {
    /// `first_id` is for a group that the scenario describes. The world's own NPCs keep their ids, which decide their
    /// random choices.
    pub fn read(reader: &Reader, fields: &Fields, name: &str, first_id: NpcId) -> Option<GroupSpawner> {
        let (spawner, route_start) = match fields.get("spawner") {
            Some(spawner) => read_world_spawner(reader, fields, spawner)?,
            None => (read_described(reader, fields, first_id)?, 0.0),
        };
        Some(GroupSpawner { spawner: Spawner { name: name.to_owned(), map: 0, ..spawner }, route_start })
    }

    /// The ids of the NPCs, without those of the reserve for summons.
    pub fn ids(&self) -> impl Iterator<Item = NpcId> + use<> {
        let (first, size) = (self.spawner.first_id.0, u64::from(self.spawner.size));
        let members = size - u64::from(self.spawner.options.reserve);
        (0..u64::from(self.spawner.groups) * members)
            .map(move |number| NpcId(first + number / members * size + number % members))
    }

    /// Adds the spawner to `new`, which may order its archetypes and routes differently from `old`. The error is the
    /// name that `new` lacks.
    pub fn add_to(&self, old: &Rules, new: &mut Rules) -> Result<(), String> {
        let mut spawner = self.spawner.clone();
        let pool = spawner.options.pool.iter_mut().map(|(archetype, _)| archetype);
        let roster =
            spawner.options.details.iter_mut().flat_map(|details| &mut Arc::make_mut(details).roster);
        for archetype in pool.chain(roster).chain([&mut spawner.archetype]) {
            let Archetype { name, overrides_hash, .. } = &old.archetypes[usize::from(*archetype)];
            *archetype = new.find_archetype(name).ok_or(name)?;
            if *overrides_hash != 0 {
                let variant = new.variants.get(&(*archetype, *overrides_hash));
                *archetype = *variant.ok_or_else(|| format!("{name} with the same overrides"))?;
            }
        }
        let conditions = spawner.options.plan.iter_mut().flat_map(|plan| &mut Arc::make_mut(plan).when);
        for (fact, ..) in conditions.flat_map(|when| &mut when.tests) {
            let name = old.facts[usize::from(*fact)].name.as_str();
            *fact = new.facts.iter().position(|it| it.name.eq_ignore_ascii_case(name)).ok_or(name)? as u8;
        }
        if let Placement::Route(route) = &mut spawner.placement {
            let name = old.routes[*route].name.as_str();
            *route = new.routes.iter().position(|it| it.name == name).ok_or(name)?;
            if self.route_start > 0.0 {
                // Routes are stored and looked up by name, so the copy needs a name of its own.
                let name = format!("{name}@{}", new.routes.len());
                let copy = route_from(&new.routes[*route], self.route_start);
                new.routes.push(Route { name_hash: NameHash::of(&name), name, ..copy });
                *route = new.routes.len() - 1;
            }
        }
        new.spawners.push(spawner);
        Ok(())
    }
}

/// One of the world's spawners, or the one group of it that `group` picks. Also returns where on its route that group
/// starts.
fn read_world_spawner(reader: &Reader, fields: &Fields, name: Value) -> Option<(Spawner, f32)> {
    fields.forbid(
        KEYS.iter().copied().filter(|key| !["spawner", "group", "groups"].contains(key)),
        "`spawner`",
    );
    let rules = &reader.world?.rules;
    let index = choose(name, "spawner", &rules.spawners.iter().map(|it| &*it.name).collect::<Vec<_>>())?;
    let mut spawner = rules.spawners[index].clone();
    if spawner.groups > 0 {
        // The world has just been compiled, so the ids are consecutive even if they do not come from the name.
        (spawner.first_id, spawner.assigned_ids) = (spawner.group_id(0), Vec::new());
    }
    let map = usize::from(spawner.map);
    if map != reader.map {
        return name.fail(format!(
            "this spawner is on another map; give the scenario `map: {}`",
            rules.maps[map].name
        ));
    } else if spawner.groups == 0 {
        return name.fail("this spawner has no groups");
    }
    let Some(group) = fields.get("group") else {
        spawner.groups =
            fields.or("groups", spawner.groups.into(), |it| it.whole(1..=spawner.groups.into())) as u32;
        return Some((spawner, 0.0));
    };
    fields.forbid(["groups"], "`group`");
    if spawner.chooses_groups() {
        return group.fail("this spawner chooses among its groups; to have fewer, give `groups`");
    }
    let number = group.whole(1..=spawner.groups.into())? as u32 - 1;
    let groups = std::mem::replace(&mut spawner.groups, 1);
    spawner.first_id.0 += u64::from(number) * u64::from(spawner.size);
    match (&mut spawner.options.waves, &mut spawner.placement) {
        (Some(waves), _) => *waves = waves_of_one_group(*waves, number, groups),
        (None, Placement::Area(area)) => {
            let home = rules.spawn_point((index as u32, number)).home;
            *area = reader.coordinates().between(home, home);
        }
        (None, Placement::Route(_)) => {}
    }
    Some((spawner, number as f32 / groups as f32))
}

/// The waves that bring group `number` of `groups`, when the groups take turns.
fn waves_of_one_group(waves: Waves, number: u32, groups: u32) -> Waves {
    let (first, stride) = (number / waves.groups, groups.div_ceil(waves.groups));
    Waves {
        first_ticks: waves.first_ticks.saturating_add(first.saturating_mul(waves.every_ticks)),
        every_ticks: waves.every_ticks.saturating_mul(stride),
        groups: 1,
        count: waves.count.map(|count| count.saturating_sub(first).div_ceil(stride)),
    }
}

/// The same loop, starting at the fraction `share` of its length.
fn route_from(route: &Route, share: f32) -> Route {
    let (points, count) = (&route.waypoints, route.waypoints.len());
    let length_m = |leg: usize| points[leg].distance(points[(leg + 1) % count]);
    let (mut leg, mut left_m) = (0, share * (0..count).map(length_m).sum::<f32>());
    while left_m > length_m(leg) - ON_WAYPOINT_M && leg < count - 1 {
        (leg, left_m) = (leg + 1, left_m - length_m(leg));
    }
    let stop = |index: usize| {
        let index = (index % count) as u32;
        let action = route.actions.iter().find(|(waypoint, _)| *waypoint == index).map(|(_, action)| action);
        (points[index as usize], route.corners.contains(&index), action)
    };
    let mut stops: Vec<_> = (leg..leg + count).map(stop).collect();
    if left_m > ON_WAYPOINT_M {
        let start = stops[0].0.move_towards(stops[1].0, left_m.min(length_m(leg) - ON_WAYPOINT_M));
        stops.rotate_left(1);
        stops.insert(0, (start, true, None));
    }
    let corners =
        (0..).zip(&stops).filter_map(|(index, &(_, is_corner, _))| is_corner.then_some(index)).collect();
    let actions =
        (0..).zip(&stops).filter_map(|(index, &(.., action))| Some((index, action?.clone()))).collect();
    Route {
        waypoints: stops.into_iter().map(|(point, ..)| point).collect(),
        corners,
        actions,
        ..route.clone()
    }
}

fn read_described(reader: &Reader, fields: &Fields, first_id: NpcId) -> Option<Spawner> {
    fields.forbid(["group"], "a group that has no `spawner`");
    let rules = reader.world.map(|world| &*world.rules);
    let groups = fields.or("groups", 1, |groups| groups.whole(1..=MAX_NPCS as u64)) as u32;
    let mut size = fields.or("size", 1, |size| size.whole(1..=limits::GROUP_SIZE)) as u16;
    let reach_m = rules.map_or(limits::RANGE_M as f32, |rules| rules.reach_m);
    let spread_m = fields.or("spread", DEFAULT_SPREAD_M.min(reach_m), |it| it.metres(0.0..=reach_m.into()));
    let respawn = fields.get("respawn").filter(|respawn| !respawn.is_word("never"));
    let respawn = respawn.and_then(|respawn| respawn.interval(Unit::Duration));
    let layout = read_group_layout(fields, reader.coordinates());
    let (mut pool, placement) = read_pool(rules, fields).zip(read_placement(reader, fields))?;
    let rules = rules?;
    let archetypes = || pool.iter().map(|&(index, _)| &rules.archetypes[usize::from(index)]);
    if let Placement::Route(_) = placement
        && let Some(Archetype { name, .. }) = archetypes().find(|it| it.walk.min(it.run).0 == 0)
    {
        let cause = format!("to follow a route, `{name}` needs `walk` and `run` above 0m/s");
        return fields.error_site(&["route"]).fail(cause);
    }
    if let Placement::Route(route) = placement
        && rules.routes[route].is_one_way
    {
        return fields
            .error_site(&["route"])
            .fail("a group cannot patrol a one-way route; give it an `order`");
    }
    let variables =
        fields.get("variables").map(|it| read_variables(reader, it, archetypes())).unwrap_or_default();
    let (archetype, summons) = (pool[0].0, archetypes().map(|it| it.script.summons));
    let (reserve, roster) = if fields.get("members").is_some() {
        size = pool.len() as u16;
        let reserve = Group::reserve_for_roster(summons);
        (reserve, pool.drain(..).map(|(index, _)| index).collect())
    } else {
        (Group::reserve_for(summons, size), Vec::new())
    };
    let details = SpawnDetails { roster, variables, ..SpawnDetails::default() };
    let details = (details != SpawnDetails::default()).then(|| Arc::new(details));
    Some(Spawner {
        name: String::new(),
        former_names: Vec::new(),
        first_id,
        assigned_ids: Vec::new(),
        archetype,
        placement,
        groups,
        size: size + reserve,
        spread_m,
        respawn: respawn.map(|respawn| respawn.ticks(rules.rate)),
        map: 0,
        options: SpawnOptions {
            reserve,
            details,
            pool: if pool.len() > 1 { pool } else { Vec::new() },
            ..layout
        },
    })
}

/// The first values of variables, in the form of [`SpawnDetails::variables`].
fn read_variables<'a>(
    reader: &Reader,
    values: Value,
    archetypes: impl Iterator<Item = &'a Archetype>,
) -> Vec<(String, SimValue)> {
    let variables: Vec<_> = archetypes.flat_map(|archetype| &archetype.variables).collect();
    let nobody = |name: Value| name.keyword("first value", &[("nobody", None)]);
    let values = reader.values(values, ("variable", &variables), nobody);
    let mut values: Vec<_> = values.into_iter().map(|(name, value)| (fold(&name), value)).collect();
    values.sort_by(|a, b| a.0.cmp(&b.0));
    values
}

/// The archetypes with their weights. A plain `archetype` is a pool of one, and `members` has an entry for each member.
fn read_pool(rules: Option<&Rules>, fields: &Fields) -> Option<Vec<(u16, u32)>> {
    let find = |name: Value| {
        let names: Vec<_> = rules?.named_archetypes().iter().map(|it| &*it.name).collect();
        choose(name, "archetype", &names).map(|index| index as u16)
    };
    let pool = match fields.one_of(&["archetype", "pool", "members"])? {
        Some(("pool", pool)) => pool,
        Some(("members", members)) => {
            fields.forbid(["size"], "`members`");
            return Some(read_roster(members, find)?.into_iter().map(|index| (index, 1)).collect());
        }
        _ => return Some(vec![(find(fields.require("archetype")?)?, 1)]),
    };
    let entries = pool.entries();
    if !(1..=limits::POOL).contains(&entries.len()) {
        return pool.fail(format!("a pool gives weights to between 1 and {} archetypes", limits::POOL));
    }
    let read = |(name, weight): (Value, Value)| Some((find(name)?, weight.whole(1..=limits::WEIGHT)? as u32));
    entries.into_iter().map(read).collect()
}

fn read_placement(reader: &Reader, fields: &Fields) -> Option<Placement> {
    let coordinates = reader.coordinates();
    match fields.one_of(&["at", "area", "route"])? {
        None => fields.fail_missing("say where it starts, with `at`, `area` or `route`"),
        Some(("at", at)) => coordinates.point(at).map(|at| placement_in(coordinates.between(at, at))),
        Some(("area", area)) if area.as_text().is_none() => coordinates.area(area).map(placement_in),
        Some(("area", name)) => reader.area(name).map(|(_, area)| placement_in(area)),
        Some((_, name)) => reader.route(name).map(|(index, _)| Placement::Route(index)),
    }
}

/// The routes of one map, each with its index in the rules and its name within the map.
pub fn routes_of(rules: &Rules, map: usize) -> impl Iterator<Item = (usize, &str)> {
    rules.routes.iter().enumerate().filter_map(move |(index, route)| {
        let within =
            |map: usize| Some((map, route.name.strip_prefix(&rules.maps[map].name)?.strip_prefix('/')?));
        let (own_map, name) = (1..rules.maps.len()).find_map(within).unwrap_or((0, &route.name));
        (own_map == map).then_some((index, name))
    })
}

/// How many members a group with errors appears to have, so that naming a member causes no further error.
pub(super) fn apparent_size(fields: &Fields) -> usize {
    let count = |value: Option<Value>| value.and_then(|it| it.as_text()?.parse::<usize>().ok()).unwrap_or(1);
    let size = match fields.get("members").and_then(Value::as_list) {
        Some(members) => members.into_iter().map(|it| count(it.peek("count"))).fold(0, usize::saturating_add),
        None => count(fields.get("size")),
    };
    size.saturating_mul(count(fields.get("groups"))).clamp(1, MAX_NPCS)
}
