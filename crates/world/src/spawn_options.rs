//! Reads a spawner's options: pools, formations and waves.

use throng_sim::{Archetype, Formation, SpawnOptions, Waves};
use throng_spatial::{TickRate, Vec2};

use crate::syntax::{Fields, SymbolTable, Unit, Value};
use crate::{keys, limits};

pub const FORMATIONS: [(&str, Formation); 5] = [
    ("scatter", Formation::Scatter),
    ("line", Formation::Line),
    ("column", Formation::Column),
    ("wedge", Formation::Wedge),
    ("ring", Formation::Ring),
];

/// Returns the index of the spawner's archetype, which for a pool is the first entry, and the spawner's options.
pub fn read(
    fields: &Fields,
    archetypes: &SymbolTable<Archetype>,
    size: u16,
    rate: TickRate,
) -> Option<(usize, SpawnOptions)> {
    let find = |name: Value| match archetypes.find(name)? {
        index if archetypes.get(index).is_some_and(|archetype| archetype.projectile.is_some()) => {
            name.fail("a projectile is fired by an ability or a game server, not by a spawner")
        }
        index => Some(index as u16),
    };
    let mut options = SpawnOptions {
        waves: fields.get("waves").and_then(|waves| read_waves(waves, rate)),
        ..read_group_layout(fields)
    };
    if fields.get("waves").is_some() {
        fields.forbid(["respawn", "route"], "`waves`");
    }
    let first = match fields.one_of(&["archetype", "pool"])? {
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
        _ => find(fields.require("archetype")?)?,
    };
    let kinds = options.pool.iter().map(|&(index, _)| index).chain([first]);
    let summons = kinds.filter_map(|index| Some(archetypes.get(index.into())?.script.summons));
    options.reserve = throng_sim::Group::reserve_for(summons, size);
    Some((first.into(), options))
}

/// Reads how a group is laid out: its `formation`, `heading` and `floor`.
pub fn read_group_layout(fields: &Fields) -> SpawnOptions {
    SpawnOptions {
        formation: fields.or("formation", Formation::Scatter, |it| it.keyword("formation", &FORMATIONS)),
        heading: fields.or("heading", Vec2::ZERO, read_heading),
        floor_m: fields.or("floor", 0.0, |floor| floor.metres(-limits::RANGE_M..=limits::RANGE_M)),
        ..SpawnOptions::default()
    }
}

fn read_heading(value: Value) -> Option<Vec2> {
    let Some(&[x, y]) = value.as_list().as_deref() else { return value.mismatch("a direction `[x, y]`") };
    let part = |value: Value| value.amount(Unit::Number, Unit::Number.limits()).map(|part| part as f32);
    Vec2::from(part(x).zip(part(y))?).try_normalize().or_else(|| value.fail("a direction cannot be `[0, 0]`"))
}

fn read_waves(value: Value, rate: TickRate) -> Option<Waves> {
    let fields = value.fields(keys::WAVES)?;
    let ticks = |value: Value| Some(rate.ticks(value.seconds()? as f32));
    let every_ticks = fields.require("every").and_then(ticks)?;
    Some(Waves {
        first_ticks: fields.or("first", every_ticks, ticks),
        every_ticks,
        groups: fields.or("groups", 1, |groups| groups.whole(1..=limits::NPCS)) as u32,
        count: fields
            .get("count")
            .and_then(|count| count.whole(1..=limits::REPEATS))
            .map(|count| count as u32),
    })
}
