//! Reads a spawner's `members`, `variables` and `data`.

use throng_sim::Value as SimValue;
use throng_spatial::Vec3;

use crate::archetypes::CompiledArchetype;
use crate::map::CompiledMap;
use crate::places::Places;
use crate::syntax::{Unit, Value, fold, unknown};
use crate::{keys, limits};

/// The archetype of each member. `find` looks up an archetype's name.
pub fn read_roster(members: Value, find: impl Fn(Value) -> Option<u16>) -> Option<Vec<u16>> {
    if members.is_empty() {
        return members.fail("`members` needs at least one entry, such as `{ archetype: wolf }`");
    }
    let read = |member: Value| {
        let fields = member.fields(keys::MEMBER)?;
        let count = fields.get("count").map_or(Some(1), |count| count.whole(1..=limits::GROUP_SIZE));
        Some(std::iter::repeat_n(fields.require("archetype").and_then(&find)?, count? as usize))
    };
    let entries: Vec<_> =
        members.one_or_list("members", limits::GROUP_SIZE as usize).into_iter().map(read).collect();
    let roster: Vec<u16> = entries.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
    if roster.len() as u64 > limits::GROUP_SIZE {
        return members.fail(format!(
            "this makes {} members, over the limit of {}",
            roster.len(),
            limits::GROUP_SIZE
        ));
    }
    // Only a value that is no list leaves the roster empty, and that has been reported.
    Some(roster).filter(|roster| !roster.is_empty())
}

/// Each variable must be declared by one of `archetypes`, and its value must suit every archetype that declares it.
pub fn read_variables(
    variables: Value,
    archetypes: &[&CompiledArchetype],
    map: &CompiledMap,
) -> Vec<(String, SimValue)> {
    let declared = || archetypes.iter().flat_map(|it| it.archetype.variables.iter().zip(&it.variable_units));
    let read = |(key, value): (Value, Value)| {
        let (name, mut first_value) = (key.text()?, None);
        for (variable, &unit) in declared().filter(|(variable, _)| key.is_word(&variable.name)) {
            first_value = Some(read_first_value(value, variable.initial, unit, map)?);
        }
        let first_value = first_value.or_else(|| {
            key.fail_with(|| {
                let mut names: Vec<&str> = declared().map(|(variable, _)| variable.name.as_str()).collect();
                names.sort_unstable();
                names.dedup();
                unknown("variable", name, &names)
            })
        })?;
        Some((fold(name), first_value))
    };
    let mut values: Vec<_> = variables.entries().into_iter().filter_map(read).collect();
    values.sort_by(|a, b| a.0.cmp(&b.0));
    values.shrink_to_fit();
    values
}

fn read_first_value(value: Value, initial: SimValue, unit: Unit, map: &CompiledMap) -> Option<SimValue> {
    match initial {
        SimValue::Flag(_) => value.flag().map(SimValue::Flag),
        SimValue::Number(_) => {
            value.amount(unit, unit.limits()).map(|it| SimValue::Number(unit.simulated(it)))
        }
        SimValue::Place(_) => read_place(value, map).map(SimValue::Place),
        SimValue::Entity(_) if value.is_word("nobody") => Some(initial),
        SimValue::Entity(_) => value.fail("this variable holds a player, so it starts as `nobody`"),
    }
}

/// Reads a point, the middle of an area of `map`, or `nowhere`.
fn read_place(value: Value, map: &CompiledMap) -> Option<Option<Vec3>> {
    let Places { coordinates, areas, .. } = &map.places;
    let Some(name) = value.as_text() else { return coordinates.point(value).map(Some) };
    match areas.index_of(name) {
        Some(index) => Some(Some(areas.get(index)?.centre())),
        None if value.is_word("nowhere") => Some(None),
        None if map.is_broken() => None,
        None => {
            value.fail_with(|| unknown("area", name, &areas.names().chain(["nowhere"]).collect::<Vec<_>>()))
        }
    }
}

pub fn read_data(data: Value) -> Vec<(String, String)> {
    let entries = data.entries();
    if let Some((extra, _)) = entries.get(limits::DATA_ENTRIES) {
        extra.report(format!("more entries in `data` than the limit of {}", limits::DATA_ENTRIES));
    }
    let read = |(key, value): (Value, Value)| {
        let text = value.as_text().or_else(|| value.mismatch("text or a number"));
        Some((key.name()?.to_owned(), text?.to_owned()))
    };
    let mut entries: Vec<_> = entries.into_iter().filter_map(read).collect();
    let bytes: usize = entries.iter().map(|(key, value)| key.len() + value.len()).sum();
    if bytes > limits::DATA_BYTES {
        data.report(format!(
            "the keys and values of `data` take {bytes} bytes, over the limit of {}",
            limits::DATA_BYTES
        ));
    }
    entries.sort();
    entries.shrink_to_fit();
    entries
}
