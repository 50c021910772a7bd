//! Reads what an archetype pays to walk on each surface of each level.

use crate::level::GROUND;
use crate::limits;
use crate::place_names::PlaceNames;
use crate::syntax::{Fields, Unit, Value, unknown};

/// The costs by map and then by surface. Empty if the archetype gives none.
pub fn read_costs(inheritance_chain: &[Fields], places: &PlaceNames) -> Vec<Vec<f32>> {
    let read = |(name, cost): (Value, Value)| {
        let (text, known) =
            (name.text()?, || places.surfaces.iter().flatten().map(String::as_str).chain([GROUND]));
        if !known().any(|it| name.is_word(it)) && !places.may_be_incomplete {
            let mut known: Vec<_> = known().collect();
            known.sort_unstable();
            known.dedup();
            return name.fail_with(|| unknown("surface", text, &known));
        }
        Some((text.to_owned(), read_cost(cost)?))
    };
    let given: Vec<_> = Fields::merged(inheritance_chain, "costs").into_iter().filter_map(read).collect();
    let cost_of = |surface: &String| {
        given.iter().find(|(it, _)| it.eq_ignore_ascii_case(surface)).map_or(1.0, |it| it.1)
    };
    let on_map = |surfaces: &Vec<String>| {
        // Only the ratios matter, and a search's estimate of the way that is left assumes that no cost is below 1.
        let least = surfaces.iter().map(cost_of).fold(limits::COST as f32, f32::min);
        surfaces.iter().map(|surface| cost_of(surface) / least).collect()
    };
    if given.is_empty() { Vec::new() } else { places.surfaces.iter().map(on_map).collect() }
}

fn read_cost(cost: Value) -> Option<f32> {
    if cost.is_word("never") {
        return Some(f32::INFINITY);
    }
    let allowed = 1.0 / limits::COST..=limits::COST;
    let number = cost.as_text().and_then(|text| Unit::Plain.parse(text, allowed.clone()).ok());
    let expected = format!("a cost from {} to {}, or `never`", allowed.start(), allowed.end());
    number.map(|it| it as f32).or_else(|| cost.mismatch(&expected))
}
