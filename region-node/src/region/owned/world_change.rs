//! Brings a region up to date with a pushed world.

use throng_proto::coordinator::{OrphanQuery, SpawnedNpcs};
use throng_sim::{Input, NameHash, Rules, SpawnPoint};
use throng_spatial::NpcId;

use super::{AfterCheckpoint, LoadState, OwnedRegion};
use crate::effects::Context;
use crate::region::census::count_spawned;

/// The region has created each group that was its to create, and whose id is below this id.
#[derive(Clone, Copy)]
pub struct PopulatedBelow {
    pub current: NpcId,
    /// As of the append in flight.
    pub writing: NpcId,
    pub stored: NpcId,
}

impl OwnedRegion {
    /// Migrates the NPCs to the node's world. Waits until everything is stored, so that `CommittedView` holds back no
    /// death.
    pub(super) fn switch_world(&mut self, cx: &Context) {
        let LoadState::Live(loaded) = &mut self.load_state else { return };
        self.switching_world = loaded.world_version != cx.world_version;
        if self.switching_world && self.writer.is_idle() && !loaded.has_pending() {
            *loaded = loaded.migrate_world(cx, &self.shape);
            loaded.restore_departed(&self.handoff_channels);
            self.doors.apply_all(cx.now, &mut loaded.sim);
            self.obstacles.iter_mut().for_each(|obstacles| obstacles.apply_all(cx.now, &mut loaded.sim));
            self.interest.restart();
            self.switching_world = false;
            self.add_new_groups(cx);
        }
    }

    /// Creates the groups that pushes have added to this region. The NPCs must have just been loaded under the node's
    /// world. The groups are stored in one append with `populated_below`, so they are created exactly once.
    pub(super) fn add_new_groups(&mut self, cx: &Context) {
        let (LoadState::Starting(loaded) | LoadState::Live(loaded)) = &mut self.load_state else { return };
        let (rules, from) = (&*cx.world.rules, self.populated_below.current);
        if from >= rules.id_counter.next {
            return;
        }
        let points: Vec<SpawnPoint> = if self.shape.space.is_instance() {
            let is_here = |&(spawner, _): &(u32, u32)| rules.spawners[spawner as usize].map == self.shape.map;
            rules.groups_from(from).filter(is_here).map(|group| rules.spawn_point(group)).collect()
        } else {
            cx.world.added_groups.get(&self.shape.id).cloned().unwrap_or_default()
        };
        self.populated_below.current = rules.id_counter.next;
        loaded.sim.apply(cx.now, Input::AddGroups(&points));
        loaded.route_sim_events(cx.now, &mut self.interest, &mut self.event_outbox);
    }

    /// Removes, resizes and moves the calm groups whose spawners have changed.
    pub(super) fn apply_spawner_changes(&mut self, cx: &Context) {
        let LoadState::Live(loaded) = &mut self.load_state else { return };
        if !loaded.sim.has_spawner_changes() {
            return;
        }
        if loaded.sim.apply_spawner_changes(cx.now, |slot| loaded.committed.is_held(slot)) {
            self.interest.restart();
        }
        loaded.route_sim_events(cx.now, &mut self.interest, &mut self.event_outbox);
    }

    /// Wakes the region if it is dormant, and the node's switch from the rules `old` adds, removes or moves any of its NPCs,
    /// or changes whether they keep the region awake.
    pub fn handle_new_world(&mut self, cx: &Context, old: &Rules) {
        let new = &*cx.world.rules;
        let is_changed = |id: u64| {
            let describe = |rules: &Rules| {
                let (spawner, number) = rules.find_group(NpcId(id))?;
                let spawner = &rules.spawners[spawner as usize];
                let archetypes = spawner.archetypes().map(|index| &rules.archetypes[usize::from(index)]);
                let archetypes: Vec<_> =
                    archetypes.map(|it| (NameHash::of(&it.name), it.always_awake)).collect();
                Some((
                    spawner.placement_hash(&rules.routes),
                    spawner.size,
                    spawner.member_ids(number).max(),
                    archetypes,
                ))
            };
            describe(old) != describe(new)
        };
        let must_wake = match &self.load_state {
            LoadState::Dormant { ids, spawned, has_parked_groups, .. } => {
                *has_parked_groups
                    || cx.world.added_groups.contains_key(&self.shape.id)
                    || spawned.iter().any(|npcs| new.find_archetype(&npcs.archetype).is_none())
                    || ids.iter().any(|ids| is_changed(ids.start))
            }
            LoadState::Starting(_) | LoadState::Live(_) => {
                self.after_checkpoint == AfterCheckpoint::GoDormant
            }
        };
        if must_wake {
            self.keep_awake(cx.now);
        }
    }

    pub fn populated_below(&self) -> NpcId {
        self.populated_below.stored
    }

    pub fn find_orphans(&self, query: &OrphanQuery) -> Vec<SpawnedNpcs> {
        let mut spawned = match &self.load_state {
            LoadState::Starting(loaded) | LoadState::Live(loaded) => {
                count_spawned(self.shape.id, loaded, &self.handoff_channels)
            }
            LoadState::Dormant { spawned, .. } => spawned.clone(),
        };
        let loses_its_map = query.maps.contains(&self.shape.map.into());
        spawned.retain(|npcs| {
            loses_its_map || query.archetypes.iter().any(|name| name.eq_ignore_ascii_case(&npcs.archetype))
        });
        spawned.retain(|_| self.ends_by.is_none());
        spawned
    }
}
