//! Checks which changes to a world can be pushed to a running cluster.

use std::collections::BTreeMap;

use throng_sim::{Map, Rules, Spawner};
use throng_spatial::NpcId;

use crate::World;

impl World {
    /// Checks that living NPCs can be carried over from `old` to `new`. The error gives every reason why not.
    pub fn check_live_change(old: &World, new: &World) -> Result<(), String> {
        let (before, after) = (&*old.rules, &*new.rules);
        let mut reasons = Vec::new();
        if before.rate != after.rate {
            reasons.push(format!(
                "the tick rate would change from {}Hz to {}Hz",
                before.rate.hz(),
                after.rate.hz()
            ));
        }
        let rects = |world: &World| world.regions.shapes().iter().map(|shape| shape.rect).collect::<Vec<_>>();
        let reshaped = reshaped_maps(&before.maps, &after.maps);
        if reshaped.is_empty() && rects(old) != rects(new) {
            reasons.push("the region grid would change".to_owned());
        }
        reasons.extend(reshaped);
        let fixed_settings = [
            ("visibility", old.walls_hide != new.walls_hide),
            ("view", old.view_m != new.view_m),
            ("send_rate", before.rate == after.rate && old.send_every != new.send_every),
            ("border_margin", rects(old) == rects(new) && old.border_margin_m != new.border_margin_m),
        ];
        reasons.extend(
            fixed_settings
                .iter()
                .filter(|(_, differs)| *differs)
                .map(|(key, _)| format!("`{key}` would change")),
        );
        if after.archetypes.is_empty() && !before.archetypes.is_empty() {
            reasons.push("every archetype would go, though a game server may have spawned some".to_owned());
        }
        let mut added = spawners(after);
        for (id, spawner) in spawners(before) {
            let (name, archetype) = (&spawner.name, &before.archetypes[usize::from(spawner.archetype)].name);
            if after.find_archetype(archetype).is_none() {
                reasons
                    .push(format!("the archetype `{archetype}` would go while the spawner `{name}` uses it"));
            }
            match added.remove(&id).filter(|kept| kept.name.eq_ignore_ascii_case(name)) {
                None => reasons.push(format!("the spawner `{name}` would go, and its NPCs with it")),
                Some(kept) if kept.options.reserve != spawner.options.reserve => reasons.push(format!(
                    "the room for summons in each group of the spawner `{name}` would change from {} to {}",
                    spawner.options.reserve, kept.options.reserve
                )),
                Some(kept) if (kept.groups, kept.size) != (spawner.groups, spawner.size) => {
                    reasons.push(format!(
                        "the spawner `{name}` would change from {} groups of {} to {} of {}",
                        spawner.groups, spawner.size, kept.groups, kept.size
                    ))
                }
                Some(kept) if kept.map != spawner.map => {
                    reasons.push(format!("the spawner `{name}` would move to another map"))
                }
                Some(_) => {}
            }
        }
        reasons
            .extend(added.values().map(|spawner| format!("the spawner `{}` would add NPCs", spawner.name)));
        if reasons.is_empty() {
            Ok(())
        } else {
            Err(format!("this cannot be done live: {}", reasons.join("; ")))
        }
    }
}

/// Describes changes to the list of maps or to their sizes. Spaces, regions and running instances identify a map by
/// its index in the list.
fn reshaped_maps(before: &[Map], after: &[Map]) -> Vec<String> {
    let listed = |maps: &[Map]| {
        let name = |map: &Map| format!("`{}`{}", map.name, if map.instanced { " (instanced)" } else { "" });
        maps.iter().map(name).collect::<Vec<_>>().join(", ")
    };
    if !listed(before).eq_ignore_ascii_case(&listed(after)) {
        return vec![format!("the maps would change from {} to {}", listed(before), listed(after))];
    }
    let resized = before.iter().zip(after).enumerate().filter_map(|(index, (old, new))| {
        let (from, to) = (old.terrain.bounds().size(), new.terrain.bounds().size());
        let which = if index == 0 { String::new() } else { format!(" of `{}`", old.name) };
        (from != to).then(|| {
            format!("the size{which} would change from {}m by {}m to {}m by {}m", from.x, from.y, to.x, to.y)
        })
    });
    resized.collect()
}

/// The spawners that have NPCs, by first NPC id.
fn spawners(rules: &Rules) -> BTreeMap<NpcId, &Spawner> {
    rules
        .spawners
        .iter()
        .filter(|spawner| spawner.groups > 0)
        .map(|spawner| (spawner.first_id, spawner))
        .collect()
}
