//! Checks that the logs follow the spawners of each active world: a push's NPCs are created once, only the NPCs that a
//! push removes are deleted, and the other NPCs keep their ids.
//!
//! The edits alone say which NPCs a version has, and which of them an earlier version had too. The compiled world only
//! supplies each NPC's id.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::log::Group;
use throng_spatial::{SpaceId, Vec2};
use throng_world::World;

use super::logs::{Logs, Origin, RecordDelta, StoredNpc};
use super::{Checker, PendingViolations};
use crate::fault_sim::content::{Content, MapKind, Place};
use crate::fault_sim::{Counter, Run};

/// What one version of the world asks of one group.
struct ListedGroup {
    spawner_name: String,
    is_in_instance: bool,
    /// The group has no fixed home.
    is_directed: bool,
    place: Place,
    /// The members' ids. An instance issues other ids, and stores the first of these as the group's `listed_id`.
    ids: Vec<u64>,
    reserve: usize,
}

/// The groups of one version, by their spawner's index and their number.
type Listing = BTreeMap<(usize, u32), ListedGroup>;

#[derive(Default)]
pub struct Spawners {
    listings: BTreeMap<u64, Listing>,
    active: u64,
    /// Each NPC that an active version has had.
    listed: BTreeSet<Origin>,
    /// Each NPC that an active version has had, and that a later active version has lacked.
    removed: BTreeSet<Origin>,
    /// Each spawner's NPC that a log has ever held, by id, with its origin when it was created.
    created: BTreeMap<u64, Origin>,
    /// Each instance, with each `listed_id` that the instance has created a group for.
    created_in_instances: BTreeSet<(u32, u64)>,
    /// The groups of a version that has just been replaced. A push waits until these are stored.
    due_groups: Vec<u64>,
}

impl ListedGroup {
    fn origins(&self) -> impl Iterator<Item = Origin> {
        self.ids.iter().enumerate().map(|(member, &id)| match self.is_in_instance {
            true => Origin::Instance { listed_id: self.ids[0], member },
            false => Origin::Spawner(id),
        })
    }

    /// The ids of the regular members, and those of the reserve.
    fn split_ids(&self) -> [&[u64]; 2] {
        self.ids.split_at(self.ids.len() - self.reserve).into()
    }
}

impl Spawners {
    pub fn handle_activation(&mut self, version: u64, content: &Content, world: &World, run: &mut Run) {
        let listing = list(content, world, run);
        for (key, old) in self.listings.get(&self.active).into_iter().flatten() {
            self.due_groups.extend((!old.is_in_instance).then_some(old.ids[0]));
            let Some(new) = listing.get(key) else { continue };
            let mut ids = old.split_ids().into_iter().zip(new.split_ids()).flat_map(|(a, b)| a.iter().zip(b));
            if let Some((id, _)) = ids.find(|(old, new)| old != new) {
                fail(run, format!("NPC {id} stays in version {version}, but under another id"));
            }
            run.count(Counter::GroupsRenamed, usize::from(old.spawner_name != new.spawner_name));
            run.count(Counter::GroupsMoved, usize::from(old.place != new.place));
            run.count(Counter::ReservesResized, usize::from(old.reserve != new.reserve));
        }
        self.listings.insert(version, listing);
        self.set_active(version);
    }

    pub fn set_active(&mut self, version: u64) {
        let origins: BTreeSet<Origin> =
            self.listings[&version].values().flat_map(ListedGroup::origins).collect();
        self.removed.extend(self.listed.difference(&origins));
        self.listed.extend(origins);
        self.active = version;
    }

    pub fn was_removed(&self, npc: u64) -> bool {
        self.created.get(&npc).is_some_and(|origin| self.removed.contains(origin))
    }

    /// How many NPCs the active version's spawners have, outside instances.
    pub fn npc_count(&self) -> usize {
        let groups = self.listings[&self.active].values().filter(|group| !group.is_in_instance);
        groups.map(|group| group.ids.len()).sum()
    }

    /// The ids of the groups of each of the active version's directed spawners, by the spawner's name.
    pub fn directed_groups(&self) -> BTreeMap<&str, Vec<u64>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for group in self.listings[&self.active].values().filter(|group| group.is_directed) {
            groups.entry(group.spawner_name.as_str()).or_default().push(group.ids[0]);
        }
        groups
    }

    pub fn handle_delta(&mut self, region: u32, delta: &RecordDelta, run: &mut Run) {
        for (before, after) in delta.npcs.iter().filter(|_| !delta.is_tombstone) {
            match (before, after) {
                (None, Some(npc)) => self.handle_creation(region, npc, run),
                (Some(before), Some(after)) if before.created_tick != after.created_tick => {
                    fail(run, format!("the group of NPC {} was created again over itself", after.id))
                }
                (Some(npc), None) if self.was_removed(npc.id) => {
                    run.count(if npc.is_first { Counter::GroupsRemoved } else { Counter::MembersRemoved }, 1)
                }
                (Some(npc), None) if npc.origin.is_some() => {
                    fail(run, format!("NPC {} was deleted, though no version removed it", npc.id))
                }
                _ => {}
            }
        }
    }

    fn handle_creation(&mut self, region: u32, npc: &StoredNpc, run: &mut Run) {
        let Some(origin) = npc.origin else { return };
        let is_second_copy = match origin {
            Origin::Instance { listed_id, member: 0 } => {
                !self.created_in_instances.insert((region, listed_id))
            }
            _ => false,
        };
        if self.created.insert(npc.id, origin).is_some() || is_second_copy {
            fail(run, format!("NPC {} was created a second time, in region {region}", npc.id));
        } else if !self.listed.contains(&origin) {
            fail(run, format!("NPC {} was created, though no active version has had it", npc.id));
        } else if self.listings[&1].values().flat_map(ListedGroup::origins).all(|first| first != origin) {
            run.count(if npc.is_first { Counter::GroupsAdded } else { Counter::MembersAdded }, 1);
        }
    }

    /// Checks that no version was replaced before its groups were created. Check the new records first.
    pub fn check_due_groups(&mut self, run: &mut Run) {
        if let Some(id) = self.due_groups.drain(..).find(|id| !self.created.contains_key(id)) {
            fail(run, format!("a push became active before group {id}, of the version before, was stored"));
        }
    }

    /// Once faults have stopped, the logs must hold exactly the active version's groups, each with its home in its place.
    /// `instances` are the instances that have not been destroyed.
    pub fn check(&self, logs: &Logs, instances: &BTreeSet<u32>, pending: &mut PendingViolations) {
        // By instance, or 0, and by the id under which the spawner lists the group.
        let mut stored = BTreeMap::<(u32, u64), &Group>::new();
        let mut add_violation = |(instance, id): (u32, u64), what: String| {
            let place = if instance == 0 { String::new() } else { format!(" in instance {instance}") };
            let what = format!("group {id}{place} {what}");
            pending.insert((Checker::SpawnersFollowPushes, [instance.into(), id]), what);
        };
        for (group, region) in logs.groups().filter(|(group, _)| !group.spawner.is_empty()) {
            match region.filter(|&region| SpaceId(region).is_instance()) {
                None => _ = stored.insert((0, group.id), group),
                Some(instance) if instances.contains(&instance) => {
                    stored
                        .insert((instance, group.listed_id), group)
                        .into_iter()
                        .for_each(|other| add_violation((instance, other.id), "is one too many".to_owned()));
                }
                Some(_) => {}
            }
        }
        for listed in self.listings[&self.active].values() {
            let copies =
                if listed.is_in_instance { Vec::from_iter(instances.iter().copied()) } else { vec![0] };
            for key in copies.into_iter().map(|instance| (instance, listed.ids[0])) {
                let fault =
                    stored.remove(&key).map_or(Some("is in no log".to_owned()), |it| difference(listed, it));
                fault
                    .into_iter()
                    .for_each(|fault| add_violation(key, format!("of `{}` {fault}", listed.spawner_name)));
            }
        }
        stored.into_keys().for_each(|key| add_violation(key, "outlives its spawner".to_owned()));
    }
}

fn difference(listed: &ListedGroup, stored: &Group) -> Option<String> {
    let ids: Vec<u64> = stored.members.iter().map(|npc| npc.id).collect();
    let home = stored.home.unwrap_or_default();
    let home = Vec2::new(home.to_x, home.to_y);
    let has_its_members =
        if listed.is_in_instance { ids.len() == listed.ids.len() } else { ids == listed.ids };
    if !has_its_members || stored.reserve as usize != listed.reserve {
        Some(format!("has the members {ids:?}, and not {:?}", listed.ids))
    } else {
        (!listed.is_directed && !listed.place.contains(home))
            .then(|| format!("has its home at {home}, outside its spawner's place"))
    }
}

fn list(content: &Content, world: &World, run: &mut Run) -> Listing {
    let mut listing = Listing::new();
    for spawner in content.spawners() {
        let compiled = world.rules.spawners.iter().find(|compiled| compiled.name == spawner.name);
        let compiled = compiled.expect("the world was compiled from the content");
        for number in 0..spawner.groups {
            let group = ListedGroup {
                spawner_name: spawner.name.clone(),
                is_in_instance: spawner.base.map == MapKind::Crypt,
                is_directed: spawner.base.is_directed(),
                place: spawner.place,
                ids: compiled.member_ids(number).map(|id| id.0).collect(),
                reserve: spawner.reserve.into(),
            };
            if group.ids.len() == usize::from(spawner.size + spawner.reserve) {
                listing.insert((spawner.index, number), group);
            } else {
                fail(run, format!("group {number} of `{}` is given {} ids", spawner.name, group.ids.len()));
            }
        }
    }
    listing
}

fn fail(run: &mut Run, what: String) {
    run.fail(Checker::SpawnersFollowPushes, what);
}
