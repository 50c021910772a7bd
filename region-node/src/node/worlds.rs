//! The node's part in a push: fetches the worlds that the coordinator names, and switches to the active world.

use std::sync::Arc;

use throng_proto::coordinator::{OrphanQuery, OrphanReport, WorldVersions};
use throng_world::World;

use super::{ExitError, Node};
use crate::effects::Output;
use crate::spawn_points::SpawnPoints;

/// Limits the list of orphans: spawned NPCs that a push would leave with no archetype or map. One is enough for a refusal.
const MAX_ORPHAN_ENTRIES: usize = 4096;

/// The result of an [`Output::FetchWorld`].
#[derive(Clone)]
pub enum FetchedWorld {
    Compiled(Arc<World>),
    /// The world does not compile, for the given reason.
    Unreadable(String),
    /// The coordinator did not send the world. The node asks again if the world is still wanted.
    Unavailable,
}

impl Node {
    pub fn handle_world(&mut self, version: u64, world: FetchedWorld) {
        let Some(fetch) = self.fetches.get_mut(&version) else { return };
        match &world {
            FetchedWorld::Compiled(_) => self.heartbeats.is_urgent = true,
            // The coordinator then fails the push, naming this node.
            FetchedWorld::Unreadable(why) => tracing::error!("a pushed world is refused: {why}"),
            FetchedWorld::Unavailable => {}
        }
        *fetch = Some(world);
    }

    /// Switches to the active world if it has been fetched, and starts to fetch each wanted world that is missing.
    pub(super) fn follow_world_versions(
        &mut self,
        now_us: u64,
        WorldVersions { active, staged }: WorldVersions,
    ) {
        match self.fetches.get(&active).cloned().flatten() {
            Some(FetchedWorld::Compiled(world)) => self.switch_world(now_us, world, active),
            Some(FetchedWorld::Unreadable(why)) => self.exit = Some(Err(ExitError::UnreadableWorld(why))),
            Some(FetchedWorld::Unavailable) | None => {}
        }
        let wanted =
            [active, staged].into_iter().filter(|&version| version != 0 && version != self.world_version);
        let wanted: Vec<u64> = wanted.collect();
        self.fetches.retain(|version, fetch| {
            wanted.contains(version) && !matches!(fetch, Some(FetchedWorld::Unavailable))
        });
        for version in wanted {
            self.fetches.entry(version).or_insert_with(|| {
                self.effects.outputs.push(Output::FetchWorld(version));
                None
            });
        }
    }

    /// Switches to a world that has its ids from [`World::update_from`]. Regions convert their NPCs over the next few ticks.
    pub fn switch_world(&mut self, now_us: u64, world: Arc<World>, version: u64) {
        tracing::info!(version, "changing worlds");
        let old = std::mem::replace(&mut self.world, world);
        let could_sleep =
            |name: &str| old.rules.named_archetypes().iter().all(|old| old.name != name || !old.always_awake);
        let all_must_wake =
            self.world.rules.named_archetypes().iter().any(|new| new.always_awake && could_sleep(&new.name));
        (self.world_version, self.spawn_points) = (version, SpawnPoints::default());
        let cx = &mut context!(self, now_us);
        for region in self.regions.values_mut() {
            region.with_owned(cx, |owned, cx| {
                if all_must_wake { owned.keep_awake(cx.now) } else { owned.handle_new_world(cx, &old.rules) }
            });
        }
    }

    pub(super) fn find_orphans(&self, query: &OrphanQuery) -> OrphanReport {
        let owned = || self.regions.iter().filter_map(|(id, region)| Some((id.0, region.owned()?)));
        OrphanReport {
            query: query.id,
            regions: owned().map(|(id, _)| id).collect(),
            orphans: owned()
                .flat_map(|(_, owned)| owned.find_orphans(query))
                .take(MAX_ORPHAN_ENTRIES)
                .collect(),
        }
    }

    /// The oldest version that any loaded region is running, and the latest version that the node could run.
    pub fn world_versions(&self) -> WorldVersions {
        let running = self.regions.values().filter_map(|region| region.owned()?.world_version());
        let compiled =
            self.fetches.iter().filter(|(_, fetch)| matches!(fetch, Some(FetchedWorld::Compiled(_))));
        WorldVersions {
            active: running.fold(self.world_version, u64::min),
            staged: compiled.map(|(&version, _)| version).fold(self.world_version, u64::max),
        }
    }
}
