//! Matches the spawners of two versions of a world.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use throng_sim::{Placement, Rules, Spawner};

use super::renames::{Renames, match_names};
use super::unmatched;
use crate::World;
use crate::syntax::fold;

/// For each new spawner, the index of the same spawner in `old`. The maps must already have their slots. `archetypes`
/// gives each new archetype's old index.
///
/// An unnamed spawner's name changes with its archetype's name and with its place. So such a spawner also matches a spawner
/// with the same archetype in the same place, or else the only other unnamed spawner of its archetype that has no match.
pub fn match_spawners(
    old: &World,
    (new, renames): (&Rules, &mut Renames),
    archetypes: &[Option<usize>],
) -> Vec<Option<usize>> {
    for spawner in &new.spawners {
        renames.extend(spawner.former_names.iter().map(|former| (former.clone(), fold(&spawner.name))));
    }
    let new_names: Vec<&str> = new.spawners.iter().map(|spawner| spawner.name.as_str()).collect();
    let old_names: Vec<String> =
        old.rules.spawners.iter().map(|it| with_new_prefix(it, &old.rules, new)).collect();
    let mut matches = match_names((&old_names, &old.history.spawners), (&new_names, renames));
    let old = &*old.rules;
    // NPCs cannot walk to another map, so a spawner that moves there is replaced.
    for (spawner, matched) in new.spawners.iter().zip(&mut matches) {
        matched.take_if(|index| old.spawners[*index].map != spawner.map);
    }

    let old_kind = |spawner: &Spawner| (spawner.map, Some(usize::from(old.named_index(spawner.archetype))));
    let new_kind =
        |spawner: &Spawner| (spawner.map, archetypes[usize::from(new.named_index(spawner.archetype))]);
    let old_left = |matches: &[Option<usize>]| {
        unmatched(old.spawners.len(), matches).map(|index| (index, &old.spawners[index]))
    };
    let new_left = |matches: &[Option<usize>]| {
        new.spawners.iter().enumerate().filter(|&(index, _)| matches[index].is_none()).collect::<Vec<_>>()
    };

    let mut by_place = group(old_left(&matches), |it| (old_kind(it), place(old, it), is_unnamed(it)));
    for (index, spawner) in new_left(&matches) {
        let mut take =
            |unnamed| by_place.get_mut(&(new_kind(spawner), place(new, spawner), unnamed))?.pop_front();
        matches[index] = take(true).or_else(|| is_unnamed(spawner).then(|| take(false))?);
    }
    let gone = group(old_left(&matches).filter(|(_, it)| is_unnamed(it)), old_kind);
    for (kind, added) in group(new_left(&matches).into_iter().filter(|(_, it)| is_unnamed(it)), new_kind) {
        if let Some(gone) = gone.get(&kind).filter(|gone| gone.len() == 1 && added.len() == 1) {
            matches[added[0]] = Some(gone[0]);
        }
    }
    matches
}

pub fn is_unnamed(spawner: &Spawner) -> bool {
    spawner.name.contains('@')
}

/// The name that a spawner from a map's file has once that map is renamed.
fn with_new_prefix(spawner: &Spawner, old: &Rules, new: &Rules) -> String {
    let [from, to] = [old, new].map(|rules| &rules.maps[usize::from(spawner.map)].name);
    match spawner.name.strip_prefix(from).filter(|rest| rest.starts_with('/') && !to.is_empty()) {
        Some(rest) => format!("{to}{rest}"),
        None => spawner.name.clone(),
    }
}

/// The corners of a spawner's area, or the first and last waypoints of its route.
pub fn place(rules: &Rules, spawner: &Spawner) -> [[u32; 3]; 2] {
    let points = match spawner.placement {
        Placement::Area(area) => [area.rect.min.extend(area.low_m), area.rect.max.extend(area.high_m)],
        Placement::Route(route) => {
            let waypoints = &rules.routes[route].waypoints;
            [waypoints[0], waypoints[waypoints.len() - 1]]
        }
    };
    points.map(|point| point.to_array().map(f32::to_bits))
}

fn group<'a, K: Hash + Eq>(
    spawners: impl Iterator<Item = (usize, &'a Spawner)>,
    key: impl Fn(&Spawner) -> K,
) -> HashMap<K, VecDeque<usize>> {
    let mut groups = HashMap::<K, VecDeque<usize>>::new();
    spawners.for_each(|(index, spawner)| groups.entry(key(spawner)).or_default().push_back(index));
    groups
}
