//! Carries a cluster's ids from one version of its world to the next, and lists what changes.
//!
//! A world's files alone decide the ids of a new cluster. After a push, the ids of NPCs, spaces and regions also depend on
//! the earlier versions, so they are stored beside the files, in [`ID_FILE`].

mod changes;
mod id_file;
mod maps;
mod recovery;
mod renames;
mod spawners;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use throng_sim::Rules;
use throng_spatial::{NpcId, SpaceId};

pub use self::changes::Change;
pub use self::id_file::ID_FILE;
pub use self::recovery::{LoggedGroup, LoggedRegion};
use self::renames::match_names;
pub use self::renames::{History, read_former_names};
use crate::{World, limits, write_point};

/// What the coordinator knows of the cluster that is to run the new version.
#[derive(Clone, Copy, Debug, Default)]
pub struct UpdateOptions {
    /// How many later versions were stored, and then failed or were lost. Their ids may be in logs, so they are skipped.
    pub skipped_versions: u64,
    /// The highest counter that a region has stored. It is above the old version's counter if a push has been lost.
    pub populated_below: NpcId,
    /// No region has ever run, so every group is still to be created.
    pub is_unpopulated: bool,
}

/// A new version of a cluster's world.
pub struct WorldUpdate {
    pub world: World,
    pub changes: Vec<Change>,
    /// The changes that a running cluster cannot take, in words.
    pub offline_changes: Vec<String>,
    /// The archetypes that go, by their names in the old version.
    pub removed_archetypes: Vec<String>,
    /// The maps that go, by index.
    pub removed_maps: Vec<u16>,
}

/// For each map, archetype and spawner of the new version, its index in the old version. `None` if it is new.
struct Matches {
    maps: Vec<Option<usize>>,
    archetypes: Vec<Option<usize>>,
    spawners: Vec<Option<usize>>,
}

impl WorldUpdate {
    /// Fails if the update needs a stopped cluster.
    pub fn check_live(&self) -> Result<(), String> {
        if self.offline_changes.is_empty() {
            return Ok(());
        }
        Err(format!(
            "this cannot be done live: {}. Stop the cluster, and run `throng migrate`",
            self.offline_changes.join("; ")
        ))
    }
}

impl World {
    /// Makes this world, which must come straight from its files, the version that follows `old`.
    pub fn update_from(mut self, old: &World, options: UpdateOptions) -> Result<WorldUpdate, String> {
        let maps = maps::keep_slots(old, &mut self)?;
        let rules = Arc::make_mut(&mut self.rules);
        let names =
            |rules: &Rules| rules.named_archetypes().iter().map(|it| it.name.clone()).collect::<Vec<_>>();
        let archetypes = match_names(
            (&names(&old.rules), &old.history.archetypes),
            (&names(rules), &mut self.history.archetypes),
        );
        let spawners = spawners::match_spawners(old, (rules, &mut self.history.spawners), &archetypes);
        self.history.apply_to(rules);

        let mut counter = old.rules.id_counter;
        counter.take(options.skipped_versions.saturating_mul(limits::NPCS));
        counter.next = counter.next.max(options.populated_below);
        if !options.is_unpopulated {
            counter.added_from = counter.next;
        }
        for (spawner, &before) in rules.spawners.iter_mut().zip(&spawners) {
            spawner.assign_ids(before.map(|index| &old.rules.spawners[index]), &mut counter);
        }
        if counter.has_run_out() {
            return Err("pushes have used every id that a spawner's NPC can have".to_owned());
        }
        rules.id_counter = counter;
        self.find_added_groups();

        let matches = Matches { maps, archetypes, spawners };
        let archetypes = unmatched(old.rules.named_archetypes().len(), &matches.archetypes);
        let maps = unmatched(old.rules.maps.len(), &matches.maps);
        Ok(WorldUpdate {
            changes: changes::list(old, &self, &matches),
            offline_changes: offline_changes(old, &self, &matches),
            removed_archetypes: archetypes.map(|index| old.rules.archetypes[index].name.clone()).collect(),
            removed_maps: maps
                .filter(|&index| !old.rules.maps[index].is_removed())
                .map(|it| it as u16)
                .collect(),
            world: self,
        })
    }

    /// Drops the regions of removed maps, which renumbers the regions of later maps. Only a migration can do that.
    pub fn drop_regions_of_removed_maps(&mut self) {
        maps::drop_removed_regions(self);
        self.find_added_groups();
    }

    /// Fills in `added_groups`, once the spawners have their ids.
    fn find_added_groups(&mut self) {
        Arc::make_mut(&mut self.rules).group_index = Default::default();
        let (rules, from) = (&*self.rules, self.rules.id_counter.added_from);
        self.added_groups = BTreeMap::new();
        // A region that has never run creates all its groups, and needs no list.
        for point in rules.groups_from(from).take_while(|_| from.0 > 0).map(|group| rules.spawn_point(group))
        {
            if let Some(region) = self.regions.locate(SpaceId(point.map.into()), point.home.truncate()) {
                self.added_groups.entry(region).or_default().push(point);
            }
        }
    }
}

/// Gives ids from the counter to each spawner whose name hashes to the same ids as an earlier spawner's name.
pub fn assign_first_ids(rules: &mut Rules) {
    let mut used = HashSet::with_capacity(rules.spawners.len());
    for spawner in rules.spawners.iter_mut().filter(|spawner| !used.insert(spawner.first_id)) {
        spawner.assign_ids(None, &mut rules.id_counter);
    }
}

/// The indexes below `count` that are not among `matches`.
fn unmatched(count: usize, matches: &[Option<usize>]) -> impl Iterator<Item = usize> + use<> {
    let mut is_matched = vec![false; count];
    matches.iter().flatten().for_each(|&index| is_matched[index] = true);
    (0..count).filter(move |&index| !is_matched[index])
}

fn offline_changes(old: &World, new: &World, matches: &Matches) -> Vec<String> {
    let [old_hz, new_hz] = [old, new].map(|world| world.rules.rate.hz());
    let mut reasons = Vec::new();
    if old_hz != new_hz {
        reasons.push(format!("the tick rate would change from {old_hz}Hz to {new_hz}Hz"));
    }
    let rects = [old, new].map(maps::region_rects);
    for index in matches.maps.iter().flatten().copied() {
        let bounds = [old, new].map(|world| world.rules.maps[index].terrain.bounds());
        let [from, to] = bounds.map(|it| it.size());
        let which = if index == 0 { String::new() } else { format!(" of `{}`", new.rules.maps[index].name) };
        if from != to {
            reasons.push(format!(
                "the size{which} would change from {}m by {}m to {}m by {}m",
                from.x, from.y, to.x, to.y
            ));
        } else if bounds[0] != bounds[1] {
            let [from, to] = bounds.map(|it| write_point(new.rules.engine, it.min.extend(0.0)));
            reasons.push(format!("the corner{which} would move from {from} to {to}"));
        } else if rects[0][index] != rects[1][index] {
            reasons.push(format!("the region grid{which} would change"));
        }
    }
    let settings = [
        ("engine", old.rules.engine != new.rules.engine),
        ("visibility", old.walls_hide != new.walls_hide),
        ("view", old.view_m != new.view_m),
        ("send_rate", old_hz == new_hz && old.send_every != new.send_every),
    ];
    if new.regions.shapes().len() as u64 > limits::REGIONS {
        reasons.push(format!(
            "with those of removed maps, there would be more regions than the limit of {}",
            limits::REGIONS
        ));
    }
    reasons.extend(
        settings.iter().filter(|(_, differs)| *differs).map(|(key, _)| format!("`{key}` would change")),
    );
    reasons
}
