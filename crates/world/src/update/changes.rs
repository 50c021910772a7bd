//! Describes the differences between two versions of a world, for the designer who pushes the new version.

use std::collections::HashMap;
use std::hash::Hash;

use throng_sim::{Map, Modifier, Placement, Route, Rules, SpawnDetails, Spawner};

use super::maps::region_rects;
use super::spawners::{is_unnamed, place};
use super::{Matches, unmatched};
use crate::World;
use crate::syntax::fold;

/// One thing that a new version adds, removes or changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// `setting`, `map`, `route`, `modifier`, `archetype` or `spawner`.
    pub kind: &'static str,
    pub name: String,
    /// What happens, such as "added" or "moved, changed".
    pub description: String,
    /// How many of the spawners' NPCs the change touches. An instanced map's NPCs count once.
    pub npcs: u64,
    /// Set only for a spawner, and not on an instanced map.
    pub npcs_added: u64,
    pub npcs_removed: u64,
}

pub(super) fn list(old: &World, new: &World, matches: &Matches) -> Vec<Change> {
    let (before, after) = (&*old.rules, &*new.rules);
    let mut changes = setting_changes(old, new);
    changes.extend(map_changes(old, new, &matches.maps));
    changes.extend(route_changes(old, new));
    changes.extend(modifier_changes(before, after));
    changes.extend(archetype_changes(before, after, &matches.archetypes));
    changes.extend(spawner_changes(before, after, matches));
    changes
}

/// A change, unless `parts` is empty.
fn change(
    kind: &'static str,
    name: &str,
    parts: impl IntoIterator<Item = Option<String>>,
    npcs: u64,
) -> Option<Change> {
    let description = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    (!description.is_empty()).then(|| Change {
        kind,
        name: name.to_owned(),
        description,
        npcs,
        ..Change::default()
    })
}

fn part(applies: bool, words: &str) -> Option<String> {
    applies.then(|| words.to_owned())
}

fn renamed(old: &str, new: &str) -> Option<String> {
    (!old.eq_ignore_ascii_case(new)).then(|| format!("renamed from `{old}`"))
}

/// Counts the spawners' NPCs under each of the keys of their spawner.
fn npcs_by<'r, K: Hash + Ord + Copy, I: IntoIterator<Item = K>>(
    rules: &'r Rules,
    keys: impl Fn(&'r Spawner) -> I,
) -> impl Fn(K) -> u64 {
    let mut counts = HashMap::<K, u64>::new();
    for spawner in &rules.spawners {
        let mut keys: Vec<K> = keys(spawner).into_iter().collect();
        keys.sort_unstable();
        keys.dedup();
        keys.into_iter().for_each(|key| *counts.entry(key).or_default() += spawner.npc_count());
    }
    move |key| counts.get(&key).copied().unwrap_or(0)
}

fn setting_changes(old: &World, new: &World) -> Vec<Change> {
    let settings = |world: &World| {
        let (rules, npcs) = (&*world.rules, new.rules.spawners.iter().map(Spawner::npc_count).sum());
        [
            ("name", world.name.clone(), 0),
            ("seed", rules.seed.to_string(), npcs),
            ("engine", format!("{:?}", rules.engine), npcs),
            ("tick_rate", rules.rate.hz().to_string(), npcs),
            ("send_rate", (rules.rate.hz() / world.send_every).to_string(), 0),
            ("view", world.view_m.to_string(), 0),
            ("visibility", world.walls_hide.to_string(), 0),
            ("npc_hits", rules.game_server_decides_hits.to_string(), npcs),
            ("reach", rules.reach_m.to_string(), npcs),
            ("border_margin", world.border_margin_m.to_string(), 0),
            ("path_budget", rules.path_steps_per_tick.to_string(), npcs),
            ("factions", format!("{:?}", rules.factions), npcs),
            ("facts", format!("{:?}", rules.facts), npcs),
            ("game", format!("{:?}", world.game_settings), 0),
        ]
    };
    let pairs = settings(old).into_iter().zip(settings(new));
    pairs
        .filter_map(|((key, from, _), (_, to, npcs))| {
            change("setting", key, [part(from != to, "changed")], npcs)
        })
        .collect()
}

fn map_changes(old: &World, new: &World, kept: &[Option<usize>]) -> Vec<Change> {
    let ([old_rects, new_rects], old, new) = ([old, new].map(region_rects), &*old.rules, &*new.rules);
    let [old_npcs, new_npcs] = [old, new].map(|rules| npcs_by(rules, |spawner| [usize::from(spawner.map)]));
    let link_speeds = |map: &Map| map.links.iter().map(|link| link.speed).collect::<Vec<_>>();
    let describe = |index: usize| {
        let (before, after) = (old.maps.get(index).filter(|map| !map.is_removed()), &new.maps[index]);
        match before {
            Some(before) if kept[index].is_some() => {
                let [from, to] = [before, after].map(|map| (map.terrain.bounds(), map.terrain.fingerprint()));
                let (old_rects, new_rects) = (&old_rects[index], &new_rects[index]);
                let parts = [
                    renamed(&before.name, &after.name),
                    part(from != to, if from.0 == to.0 { "ground changed" } else { "resized" }),
                    part(
                        old_rects != new_rects,
                        &format!("regions changed, from {} to {}", old_rects.len(), new_rects.len()),
                    ),
                    part(before.areas != after.areas, "areas changed"),
                    part(from == to && link_speeds(before) != link_speeds(after), "links changed"),
                ];
                change(
                    "map",
                    &after.name,
                    parts,
                    if from == to && old_rects == new_rects { 0 } else { new_npcs(index) },
                )
            }
            Some(before) => change("map", &before.name, [part(true, "removed")], old_npcs(index)),
            None => change("map", &after.name, [part(!after.is_removed(), "added")], new_npcs(index)),
        }
    };
    (0..new.maps.len()).filter_map(describe).collect()
}

/// A route as text for comparison, with the names of its animations, because their indexes may differ between versions.
fn route_summary(world: &World, route: &Route) -> String {
    let actions = route.actions.iter().map(|(waypoint, action)| {
        let plays = action.animation.map(|index| &world.action_names[usize::from(index)]);
        (waypoint, action.pause_ticks, plays, action.heading, &action.signal)
    });
    format!("{:?}", (&route.waypoints, route.pause_ticks, route.is_one_way, actions.collect::<Vec<_>>()))
}

fn route_changes(old_world: &World, new_world: &World) -> Vec<Change> {
    let (old, new) = (&*old_world.rules, &*new_world.rules);
    let npcs = npcs_by(new, |it| if let Placement::Route(route) = it.placement { Some(route) } else { None });
    let mut gone: HashMap<&str, _> = old.routes.iter().map(|route| (route.name.as_str(), route)).collect();
    let mut changes = Vec::new();
    for (index, route) in new.routes.iter().enumerate() {
        let described = match gone.remove(route.name.as_str()) {
            Some(it) => part(route_summary(old_world, it) != route_summary(new_world, route), "changed"),
            None => part(true, "added"),
        };
        changes.extend(change("route", &route.name, [described], npcs(index)));
    }
    let removed = |name: &str| change("route", name, [part(gone.contains_key(name), "removed")], 0);
    changes.extend(old.routes.iter().filter_map(|route| removed(&route.name)));
    changes
}

/// A modifier as text for comparison, with the name of the modifier that its aura gives.
fn modifier_summary(rules: &Rules, modifier: &Modifier) -> String {
    let given = |index: u16| fold(&rules.modifiers[usize::from(index)].name);
    let aura = modifier.aura.map(|aura| (aura.radius_m, aura.on_enemies, given(aura.modifier)));
    format!("{:?}", (Modifier { name: "".into(), aura: None, ..modifier.clone() }, aura))
}

/// Which NPCs have a modifier is known only at run time, so these changes count no NPCs.
fn modifier_changes(old: &Rules, new: &Rules) -> Vec<Change> {
    let kept_or_added = new.modifiers.iter().filter_map(|after| {
        let described = match old.find_modifier(&after.name).map(|index| &old.modifiers[usize::from(index)]) {
            Some(before) => part(modifier_summary(old, before) != modifier_summary(new, after), "changed"),
            None => part(true, "added"),
        };
        change("modifier", &after.name, [described], 0)
    });
    let removed = |it: &Modifier| {
        change("modifier", &it.name, [part(new.find_modifier(&it.name).is_none(), "removed")], 0)
    };
    kept_or_added.chain(old.modifiers.iter().filter_map(removed)).collect()
}

fn archetype_changes(old: &Rules, new: &Rules, matches: &[Option<usize>]) -> Vec<Change> {
    let [old_npcs, new_npcs] = [old, new]
        .map(|rules| npcs_by(rules, |it| it.archetypes().map(|index| usize::from(rules.named_index(index)))));
    let kept_or_added =
        new.named_archetypes().iter().zip(matches).enumerate().filter_map(|(index, (after, matched))| {
            let parts = match matched.map(|index| &old.archetypes[index]) {
                Some(before) => [
                    renamed(&before.name, &after.name),
                    part(before.definition_hash != after.definition_hash, "changed"),
                ],
                None => [part(true, "added"), None],
            };
            change("archetype", &after.name, parts, new_npcs(index))
        });
    let removed = |index: usize| {
        change("archetype", &old.archetypes[index].name, [part(true, "removed")], old_npcs(index))
    };
    kept_or_added.chain(unmatched(old.named_archetypes().len(), matches).filter_map(removed)).collect()
}

/// Whether a spawner uses the same archetype with the same overrides. A change to the archetype itself is listed on its own.
fn is_same_archetype((old, from): (&Rules, u16), (new, to): (&Rules, u16), matches: &Matches) -> bool {
    let [[before, named_before], [after, named_after]] = [(old, from), (new, to)]
        .map(|(rules, index)| [index, rules.named_index(index)].map(|it| &rules.archetypes[usize::from(it)]));
    // A tree that only the overrides name changes the variant alone.
    let has_changed_alone = before.definition_hash != after.definition_hash
        && named_before.definition_hash == named_after.definition_hash;
    matches.archetypes[usize::from(after.named_index)] == Some(before.named_index.into())
        && before.overrides_hash == after.overrides_hash
        && !has_changed_alone
}

/// Whether two spawners give the same health, variables and data.
fn has_same_values(before: &Spawner, after: &Spawner) -> bool {
    let none = SpawnDetails::default();
    let [from, to] = [before, after].map(|it| it.options.details.as_deref().unwrap_or(&none));
    (from.health, &from.variables, &from.data) == (to.health, &to.variables, &to.data)
}

fn spawner_changes(old: &Rules, new: &Rules, matches: &Matches) -> Vec<Change> {
    let with_counts =
        |rules: &Rules, spawner: &Spawner, parts: &[Option<String>], [added, removed, kept]: [u64; 3]| {
            let change = change("spawner", &spawner.name, parts.to_vec(), added + removed + kept)?;
            let is_counted = u64::from(!rules.maps[usize::from(spawner.map)].instanced);
            Some(Change { npcs_added: added * is_counted, npcs_removed: removed * is_counted, ..change })
        };
    let kept_or_added = new.spawners.iter().zip(&matches.spawners).filter_map(|(after, matched)| {
        let Some(before) = matched.map(|index| &old.spawners[index]) else {
            return with_counts(new, after, &[part(true, "added")], [after.npc_count(), 0, 0]);
        };
        let [(old_groups, old_size, old_reserve), (groups, size, reserve)] =
            [before, after].map(|it| (it.groups, it.size - it.options.reserve, it.options.reserve));
        let is_moved = match (before.placement, after.placement) {
            // A change to the route itself is listed under the route.
            (Placement::Route(from), Placement::Route(to)) => {
                let (from, to) = (&old.routes[from], &new.routes[to]);
                from.name != to.name && from.waypoints != to.waypoints
            }
            _ => place(old, before) != place(new, after),
        };
        let has_same_archetypes = before.archetypes().count() == after.archetypes().count()
            && before
                .archetypes()
                .zip(after.archetypes())
                .all(|(from, to)| is_same_archetype((old, from), (new, to), matches));
        let weights =
            |spawner: &Spawner| spawner.options.pool.iter().map(|&(_, weight)| weight).collect::<Vec<_>>();
        let settings = |it: &Spawner| {
            let options = &it.options;
            (
                it.respawn,
                options.waves,
                it.spread_m,
                options.formation,
                options.heading,
                options.floor_m,
                weights(it),
                options.plan.as_ref().map(|plan| {
                    let when = plan.when.as_ref().map(|when| when.guard.text.clone());
                    (
                        when,
                        plan.per_player,
                        plan.min_groups,
                        plan.near_m,
                        plan.ring,
                        plan.commanded_groups,
                        plan.toward,
                    )
                }),
            )
        };
        let parts = [
            renamed(&before.name, &after.name).filter(|_| !(is_unnamed(before) && is_unnamed(after))),
            part(is_moved, "moved"),
            ((old_groups, old_size) != (groups, size))
                .then(|| format!("resized from {old_groups} x {old_size} to {groups} x {size}")),
            (old_reserve != reserve)
                .then(|| format!("room for summons changed from {old_reserve} to {reserve}")),
            part(
                !has_same_archetypes
                    || settings(before) != settings(after)
                    || !has_same_values(before, after),
                "changed",
            ),
        ];
        let kept =
            u64::from(old_groups.min(groups)) * u64::from(old_size.min(size) + old_reserve.min(reserve));
        let touches_kept = parts[..2].iter().chain(&parts[4..]).any(Option::is_some);
        let counts =
            [after.npc_count() - kept, before.npc_count() - kept, if touches_kept { kept } else { 0 }];
        with_counts(new, after, &parts, counts)
    });
    let removed = unmatched(old.spawners.len(), &matches.spawners).map(|index| &old.spawners[index]);
    kept_or_added
        .chain(
            removed.filter_map(|it| with_counts(old, it, &[part(true, "removed")], [0, it.npc_count(), 0])),
        )
        .collect()
}
