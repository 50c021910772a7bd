//! Reads a spawner's options: pools, rosters and formations.

use std::sync::Arc;

use throng_sim::{Formation, Group, SpawnDetails, SpawnOptions};
use throng_spatial::Vec2;

use crate::coordinates::Coordinates;
use crate::limits;
use crate::map::CompiledMap;
use crate::spawn_details::{read_data, read_roster, read_variables};
use crate::spawn_plan::PlanReader;
use crate::syntax::{Fields, Value};
use crate::variants::{Overrides, SpawnerArchetypes};

pub const FORMATIONS: [(&str, Formation); 5] = [
    ("scatter", Formation::Scatter),
    ("line", Formation::Line),
    ("column", Formation::Column),
    ("wedge", Formation::Wedge),
    ("ring", Formation::Ring),
];

/// Who is in each of a spawner's groups, and the spawner's options.
pub struct Membership {
    /// The spawner's archetype, or the first entry of its pool or roster.
    pub archetype: u16,
    /// The members outside the reserve.
    pub size: u16,
    pub options: SpawnOptions,
}

pub fn read(
    fields: &Fields,
    archetypes: &SpawnerArchetypes,
    map: &CompiledMap,
    plan_reader: &PlanReader,
) -> Option<Membership> {
    let overrides = fields.get("overrides").and_then(Overrides::read);
    let find = |name: Value| match archetypes.named.find(name)? {
        index if archetypes.get(index).is_some_and(|archetype| archetype.projectile.is_some()) => {
            name.fail("a projectile is fired by an ability or a game server, not by a spawner")
        }
        index => overrides.as_ref().map_or(Some(index as u16), |it| archetypes.overridden(index as u16, it)),
    };
    let mut size = fields.or("size", 1, |size| size.whole(1..=limits::GROUP_SIZE)) as u16;
    let (waves, plan) = plan_reader.read(fields, map);
    let mut options =
        SpawnOptions { waves, plan: plan.map(Arc::new), ..read_group_layout(fields, map.places.coordinates) };
    if fields.get("waves").is_some() {
        fields.forbid(["respawn", "route"], "`waves`");
    }
    let mut details = SpawnDetails {
        health: overrides.as_ref().and_then(|overrides| overrides.health),
        data: fields.get("data").map(read_data).unwrap_or_default(),
        ..SpawnDetails::default()
    };
    let archetype = match fields.one_of(&["archetype", "pool", "members"])? {
        Some(("pool", pool)) => {
            let entries = pool.entries();
            if !(1..=limits::POOL).contains(&entries.len()) {
                return pool
                    .fail(format!("a pool gives weights to between 1 and {} archetypes", limits::POOL));
            }
            let read = |(name, weight): (Value, Value)| {
                Some((find(name)?, weight.whole(1..=limits::WEIGHT)? as u32))
            };
            options.pool =
                entries.into_iter().map(read).collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
            options.pool[0].0
        }
        Some(("members", members)) => {
            fields.forbid(["size"], "`members`");
            details.roster = read_roster(members, find)?;
            size = details.roster.len() as u16;
            details.roster[0]
        }
        _ => find(fields.require("archetype")?)?,
    };
    let kinds = || options.pool.iter().map(|(index, _)| index).chain(&details.roster).chain([&archetype]);
    let summons = |&index: &u16| archetypes.get(index.into()).map_or(0, |it| it.script.summons);
    let reserve = match &details.roster[..] {
        [] => Group::reserve_for(kinds().map(summons), size),
        roster => Group::reserve_for_roster(roster.iter().map(summons)),
    };
    // The variables of an archetype with errors are unknown.
    if let Some(variables) = fields.get("variables")
        && let Some(kinds) =
            kinds().map(|&index| archetypes.compiled(index.into())).collect::<Option<Vec<_>>>()
    {
        details.variables = read_variables(variables, &kinds, map);
    }
    let details = (overrides.is_some() || details != SpawnDetails::default()).then(|| Arc::new(details));
    Some(Membership { archetype, size, options: SpawnOptions { reserve, details, ..options } })
}

/// Reads how a group is laid out: its `formation`, `heading` and `floor`.
pub fn read_group_layout(fields: &Fields, coordinates: Coordinates) -> SpawnOptions {
    if coordinates.has_floors && coordinates.engine.is_some() {
        fields.forbid(["floor"], "a level, where the height of a point or an area picks the floor");
    }
    SpawnOptions {
        formation: fields.or("formation", Formation::Scatter, |it| it.keyword("formation", &FORMATIONS)),
        heading: fields.or("heading", Vec2::ZERO, |heading| coordinates.heading(heading)),
        floor_m: fields.or("floor", 0.0, |floor| floor.metres(-limits::RANGE_M..=limits::RANGE_M)),
        ..SpawnOptions::default()
    }
}
