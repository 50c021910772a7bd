//! Where NPCs appear, and the ids that they get.

use std::collections::HashMap;

use throng_sim::{Archetype, Placement, Spawner};
use throng_spatial::{NpcId, TickRate};

use crate::map::{Claim, Site};
use crate::places::{Places, read_area};
use crate::syntax::{Fields, Interval, Names, Unit, Value, fold};
use crate::{hash, keys, limits, manner};

const DEFAULT_RESPAWN_S: Interval = Interval { min: 30.0, max: 30.0 };
/// How many groups of a spawner with waves may be about at once.
const DEFAULT_WAVE_GROUPS: u64 = 32;
/// With the bits that number a spawner's NPCs, ids stay below 2^53.
const HASH_BITS: u32 = 28;

/// What spawners refer to.
pub struct Context<'a> {
    pub archetypes: &'a Names<Archetype>,
    pub sites: &'a [Site<'a>],
    pub reach_m: f32,
    pub rate: TickRate,
}

impl<'a> Context<'a> {
    /// Also gives the ground that they need.
    pub fn read(&self) -> (Vec<Spawner>, Vec<Claim<'a>>) {
        let (mut spawners, mut claims, mut npcs) = (Vec::new(), Vec::new(), 0);
        let (mut repeats, mut names_by_id) = (HashMap::new(), HashMap::new());
        let written =
            (0..).zip(self.sites).flat_map(|(map, site)| site.spawners.iter().map(move |it| (map, *it)));
        for (count, (map, value)) in written.enumerate() {
            if count == limits::SPAWNERS {
                value.report(format!("more spawners than the limit of {count}"));
                break;
            }
            let Some(fields) = value.fields(keys::SPAWNER) else { continue };
            let Some(spawner) = self.read_spawner(&fields, map, &mut repeats) else { continue };
            if let Some(other) = names_by_id.insert(spawner.first_id, spawner.name.clone()) {
                fields.blame(&["name"]).report(if fold(&other) == fold(&spawner.name) {
                    format!("there is already a spawner named `{other}`; rename this one")
                } else {
                    format!(
                        "this spawner's ids would collide with those of `{other}`; give it another `name`"
                    )
                });
            }
            let was_within_limit = npcs <= limits::NPCS;
            npcs += spawner.npc_count();
            if was_within_limit && npcs > limits::NPCS {
                let cause =
                    format!("this brings the world to {npcs} NPCs, over the limit of {}", limits::NPCS);
                fields.blame(&["groups"]).report(cause);
            }
            let (placement, written) = (spawner.placement, fields.blame(&["area"]));
            let kinds = spawner.archetypes().filter_map(|index| self.archetypes.get(index.into()));
            let archetype = kinds.max_by(|a, b| a.radius_m.total_cmp(&b.radius_m));
            claims.extend(archetype.map(|archetype| Claim { map, placement, archetype, written }));
            spawners.push(spawner);
        }
        (spawners, claims)
    }

    /// `repeats` counts the unnamed spawners so far, by archetype and place.
    fn read_spawner(&self, fields: &Fields, map: u16, repeats: &mut HashMap<String, u32>) -> Option<Spawner> {
        let site = &self.sites[usize::from(map)];
        let usual_groups = if fields.get("waves").is_some() { DEFAULT_WAVE_GROUPS } else { 1 };
        let groups = fields.or("groups", usual_groups, |groups| groups.whole(0..=limits::NPCS)) as u32;
        let size = fields.or("size", 1, |size| size.whole(1..=limits::GROUP_SIZE)) as u16;
        let spread_m = fields.or("spread", 30.0, |spread| spread.metres(Unit::Distance.limits()));
        if size > 1 && spread_m > self.reach_m {
            let cause = format!("`spread` ({spread_m}m) must fit in the world's `reach` ({}m)", self.reach_m);
            fields.blame(&["spread", "size"]).report(cause);
        }
        let respawn = match fields.get("respawn") {
            Some(respawn) if respawn.is_word("never") => None,
            _ => Some(fields.or("respawn", DEFAULT_RESPAWN_S, |respawn| respawn.interval(Unit::Duration))),
        };
        // An object's name is its map file's, which several maps may share.
        let prefix = |name: Value| if name.is_forged() { site.prefix.as_str() } else { "" };
        let name = fields.get("name").and_then(|name| Some(format!("{}{}", prefix(name), name.name()?)));
        let archetype = manner::read(fields, self.archetypes, size, self.rate);
        let ((archetype, manner), (placement, place)) = archetype.zip(read_place(fields, site))?;
        let kinds = manner.pool.iter().map(|&(index, _)| usize::from(index)).chain([archetype]);
        if let Placement::Route(_) = placement
            && let Some(walker) =
                kinds.filter_map(|it| self.archetypes.get(it)).find(|it| it.walk.min(it.run).0 == 0)
        {
            let cause = format!("to follow a route, `{}` needs `walk` and `run` above 0m/s", walker.name);
            fields.blame(&["route"]).report(cause);
        }

        let name = name.unwrap_or_else(|| {
            let name = format!("{}@{}{place}", self.archetypes.name(archetype), site.prefix);
            match *repeats.entry(fold(&name)).and_modify(|count| *count += 1).or_insert(1) {
                1 => name,
                count => format!("{name}#{count}"),
            }
        });
        let (first_id, respawn) = (first_id(&name), respawn.map(|respawn| respawn.ticks(self.rate)));
        Some(Spawner {
            name,
            first_id,
            archetype: archetype as u16,
            map,
            placement,
            groups,
            size: size + manner.reserve,
            spread_m,
            respawn,
            manner,
        })
    }
}

/// Where it is, and what an unnamed spawner calls that.
fn read_place(fields: &Fields, site: &Site) -> Option<(Placement, String)> {
    let Places { bounds, areas, routes } = &site.places;
    match (fields.get("area"), fields.get("route")) {
        (None, None) => Some((Placement::Area(*bounds), "world".to_owned())),
        (Some(_), Some(route)) => route.fail("a spawner has an `area` or a `route`, not both"),
        (Some(name), None) | (None, Some(name)) if site.is_broken() && name.as_text().is_some() => None,
        (None, Some(route)) => routes
            .find(route)
            .map(|index| (Placement::Route(site.first_route + index), routes.name(index).to_owned())),
        (Some(area), None) if area.as_text().is_some() => {
            let index = areas.find(area)?;
            Some((Placement::Area(*areas.get(index)?), areas.name(index).to_owned()))
        }
        (Some(area), None) => {
            let area = read_area(area, *bounds)?;
            Some((Placement::Area(area), format!("{},{}", area.centre().x as u32, area.centre().y as u32)))
        }
    }
}

/// Ids come from the name alone, so editing other spawners leaves them be. Logs hold them: never change this.
fn first_id(name: &str) -> NpcId {
    let hash = hash::of_text(&fold(name));
    NpcId((hash % ((1 << HASH_BITS) - 1) + 1) << limits::SPAWNER_NPC_BITS)
}
