//! Pushes and rollbacks: changing the world of a running cluster.
//!
//! A world is compiled, checked and stored. It is then staged for every node and gateway to fetch, and activated only
//! once all have fetched it. So a push that fails at any step changes nothing. A rollback is a push of a stored world.

mod orphans;
mod version;

use std::collections::BTreeMap;
use std::sync::Arc;

use throng_proto::coordinator::stored_state::Directory;
use throng_proto::coordinator::{
    OrphanQuery, OrphanReport, StoredState, StoredWorld, WorldChange, WorldVersions,
};
use throng_spatial::{NpcId, RegionId};
use throng_world::{ID_FILE, UpdateOptions};
use tonic::Status;

pub use self::orphans::orphan_refusal;
use self::orphans::{OrphanSearch, name_some};
pub use self::version::{Candidate, Plan, Upload, WorldVersion, without_ids, write_change};
use crate::members::Members;
use crate::regions::Region;
use crate::storage::WORLDS_KEPT;
use crate::{SECOND_US, directories};

/// How long a push waits for regions that have no owner.
const REGIONS_TIMEOUT_US: u64 = 15 * SECOND_US;
/// Members get a second more than [`FETCH_TIMEOUT_US`] for each this many bytes of a world, which they must also compile.
const FETCH_BYTES_PER_S: usize = 1_000_000;
const FETCH_TIMEOUT_US: u64 = 15 * SECOND_US;
/// Long enough for the largest node to migrate all its NPCs to the new world.
const SWITCH_TIMEOUT_US: u64 = 20 * SECOND_US;
/// Errors are cut to this length, because a gRPC status travels in a header and a long header would be refused.
const MAX_ERROR_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PushId(u64);

/// What a push needs its caller to do next.
#[derive(Clone, Debug)]
pub enum PushTask {
    /// Read this version from the store, and pass the result to [`Pushes::handle_loaded`].
    Load(u64),
    /// Call [`Candidate::compile`], and pass the result to [`Pushes::handle_compiled`].
    Compile(Candidate),
    /// Store the world under the first unused version from its own upwards, without overwriting the `active` version.
    /// Pass the version that was used to [`Pushes::handle_world_stored`].
    Store { stored: Arc<StoredWorld>, active: u64 },
    /// Answer the operator. This is a push's last task.
    Reply(Result<Pushed, Status>),
}

/// The result of a successful push or rollback.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pushed {
    /// The version that is now active.
    pub version: u64,
    /// False after a dry run, and if the pushed world was already the active world.
    pub changed: bool,
    /// The earlier version that `version` is a copy of, or 0 unless this was a rollback.
    pub restored: u64,
    pub changes: Vec<WorldChange>,
}

/// How far the latest push has got. The variants are in the order of the steps.
#[derive(Default)]
enum Step {
    /// The latest push has failed or is active, so another may start.
    #[default]
    Idle,
    /// The world of a rollback is being loaded.
    Loading,
    /// The push waits until the coordinator knows every member, and until the regions have stored the active world's new
    /// groups. Those groups' spawners may be about to move, which would change the regions that must create the groups.
    Waiting {
        stored: StoredWorld,
        deadline_us: Option<u64>,
    },
    Compiling,
    /// The nodes are searching for NPCs that the world would orphan.
    Searching {
        plan: Box<Plan>,
        search: OrphanSearch,
        deadline_us: Option<u64>,
    },
    Storing(Box<WorldVersion>),
    /// Members are fetching the world, and have until the deadline.
    Staged {
        world: Arc<WorldVersion>,
        deadline_us: u64,
    },
    /// The state that names the world as active is being stored.
    Activating(Arc<WorldVersion>),
}

/// What the latest push is, and what it has found.
#[derive(Default)]
struct PushDetails {
    /// The version that the push restores, or 0 unless the push is a rollback.
    restored: u64,
    is_dry_run: bool,
    directory: Option<Directory>,
    /// No region had ever run when the push was planned, so none may start before the push ends.
    holds_placement: bool,
    changes: Vec<WorldChange>,
}

/// The active world, and the push that is replacing it.
///
/// Start with [`Self::push`], [`Self::dry_run`] or [`Self::roll_back`]. Then carry out each task that [`Self::poll_task`]
/// returns, until the reply. A task may appear after any call to the [`crate::Coordinator`].
pub struct Pushes {
    active: Arc<WorldVersion>,
    latest: PushId,
    step: Step,
    details: PushDetails,
    /// See [`StoredState::populated_version`].
    populated_version: u64,
    /// See [`StoredState::migrated_version`].
    migrated_version: u64,
    directories: Vec<Directory>,
    /// The pushes that are active, and whose replies wait for the nodes to switch. Each has its reply and a deadline.
    switching: Vec<(PushId, Pushed, u64)>,
    tasks: BTreeMap<PushId, PushTask>,
    /// The highest version that this coordinator has stored or any member has reported.
    highest_version: u64,
    /// The highest version that the store is known to have lost.
    lost_version: u64,
}

impl Pushes {
    pub(crate) fn new(active: WorldVersion, stored: &StoredState) -> Pushes {
        Pushes {
            latest: PushId(0),
            step: Step::Idle,
            details: PushDetails::default(),
            populated_version: stored.populated_version,
            migrated_version: stored.migrated_version,
            directories: stored.directories.clone(),
            switching: Vec::new(),
            tasks: BTreeMap::new(),
            highest_version: active.stored.version,
            lost_version: 0,
            active: Arc::new(active),
        }
    }

    pub fn active(&self) -> &Arc<WorldVersion> {
        &self.active
    }

    fn staged(&self) -> Option<&Arc<WorldVersion>> {
        match &self.step {
            Step::Staged { world, .. } | Step::Activating(world) => Some(world),
            _ => None,
        }
    }

    /// `None` unless the version is active or staged.
    pub fn find(&self, version: u64) -> Option<&Arc<WorldVersion>> {
        std::iter::once(&self.active).chain(self.staged()).find(|world| world.stored.version == version)
    }

    /// The versions to send to nodes and gateways.
    pub fn versions(&self) -> WorldVersions {
        let staged = self.staged().map_or(0, |world| world.stored.version);
        WorldVersions { active: self.active.stored.version, staged }
    }

    pub fn push(&mut self, upload: Upload) -> Result<PushId, Status> {
        self.begin_with(upload, false)
    }

    /// Makes the checks of a push, and replies with its changes.
    pub fn dry_run(&mut self, upload: Upload) -> Result<PushId, Status> {
        self.begin_with(upload, true)
    }

    fn begin_with(
        &mut self,
        Upload { files, directory }: Upload,
        is_dry_run: bool,
    ) -> Result<PushId, Status> {
        let (active, is_active) =
            (self.active.stored.version, directory.files_hash == self.active.files_hash);
        let directory = (!is_dry_run).then_some(directory);
        self.begin(PushDetails { is_dry_run, directory, ..PushDetails::default() })?;
        if is_active {
            directory.into_iter().for_each(|directory| self.record_directory(directory));
            self.end(Ok(Pushed { version: active, ..Pushed::default() }));
        } else {
            self.step = Step::Waiting {
                stored: StoredWorld { files, version: 0, previous: active },
                deadline_us: None,
            };
        }
        Ok(self.latest)
    }

    pub fn roll_back(&mut self) -> Result<PushId, Status> {
        let restored = self.active.stored.previous;
        self.begin(PushDetails { restored, ..PushDetails::default() })?;
        if restored == 0 {
            let why = if self.migrated_version == 0 {
                "the cluster is running its first world, so there is nothing to undo"
            } else {
                "a rollback cannot undo a migration. Stop the cluster, and run `throng migrate` with the earlier world"
            };
            self.end(Err(Status::failed_precondition(why)));
        } else {
            self.request(PushTask::Load(restored));
        }
        Ok(self.latest)
    }

    /// Records that the cluster has taken a directory's files.
    pub fn record_directory(&mut self, directory: Directory) {
        directories::record(&mut self.directories, directory);
    }

    pub fn poll_task(&mut self, push: PushId) -> Option<PushTask> {
        self.tasks.remove(&push)
    }

    pub fn handle_loaded(&mut self, result: anyhow::Result<Option<StoredWorld>>) {
        match result {
            Ok(Some(mut stored)) => {
                stored.files.retain(|file| file.path != ID_FILE);
                self.step = Step::Waiting { stored, deadline_us: None };
            }
            Ok(None) => self.end(Err(Status::failed_precondition(format!(
                "version {} is gone, as only the last {WORLDS_KEPT} are kept; push it again",
                self.details.restored
            )))),
            Err(error) => self.end(Err(store_failed(&error))),
        }
    }

    pub fn handle_compiled(&mut self, result: Result<Plan, Status>) {
        match result {
            Ok(plan) => {
                let search = OrphanSearch::new(self.latest.0, &plan);
                self.step = Step::Searching { plan: Box::new(plan), search, deadline_us: None };
            }
            Err(refusal) => self.end(Err(refusal)),
        }
    }

    /// The query that nodes must answer, if a push is waiting for it.
    pub(crate) fn orphan_query(&self) -> Option<OrphanQuery> {
        if let Step::Searching { search, .. } = &self.step { Some(search.query.clone()) } else { None }
    }

    pub(crate) fn handle_orphan_report(&mut self, report: &OrphanReport) {
        if let Step::Searching { search, .. } = &mut self.step {
            search.handle_report(report);
        }
    }

    pub(crate) fn holds_placement(&self) -> bool {
        self.details.holds_placement && !matches!(self.step, Step::Idle)
    }

    pub fn handle_world_stored(&mut self, now_us: u64, result: anyhow::Result<u64>) {
        let Step::Storing(world) = std::mem::take(&mut self.step) else { return };
        let mut world = *world;
        match result {
            Ok(version) => {
                world.renumber(version);
                self.note_version(version);
                let bytes: usize = world.stored.files.iter().map(|file| file.contents.len()).sum();
                let deadline_us = now_us + FETCH_TIMEOUT_US + (bytes / FETCH_BYTES_PER_S) as u64 * SECOND_US;
                self.step = Step::Staged { world: Arc::new(world), deadline_us };
            }
            Err(error) => self.end(Err(store_failed(&error))),
        }
    }

    /// Keeps new worlds from reusing a version that is in use, even if the store has lost that version.
    pub(crate) fn note_version(&mut self, version: u64) {
        self.highest_version = self.highest_version.max(version);
    }

    /// Logs an error and returns true the first time that a node runs a version that the store has lost. Nodes do not
    /// keep a world's files, so the operator has to push again.
    pub(crate) fn detect_lost_push(&mut self, running: u64) -> bool {
        let is_lost = running > self.version_to_store().max(self.lost_version);
        if is_lost {
            tracing::error!("NATS has lost version {running} of the world, which was live. Push it again");
            self.lost_version = running;
        }
        is_lost
    }

    /// Takes each step that waits for the members or for a deadline.
    pub(crate) fn decide(&mut self, now_us: u64, members: &Members, regions: &[Region]) {
        let unpopulated = self.unpopulated_regions(regions);
        if unpopulated.is_empty() {
            self.populated_version = self.active.stored.version;
        }
        match std::mem::take(&mut self.step) {
            Step::Waiting { stored, deadline_us } if members.are_all_known(now_us) => {
                let has_never_run = self.active.world.rules.id_counter.added_from == NpcId(0)
                    && regions.iter().all(|region| region.stored.epoch == 0);
                if unpopulated.is_empty() || has_never_run || self.details.is_dry_run {
                    self.start_compiling(stored, regions, has_never_run);
                } else if let Some(deadline_us) =
                    self.wait_for(now_us, deadline_us, &unpopulated, "stored the NPCs of the active world")
                {
                    self.step = Step::Waiting { stored, deadline_us: Some(deadline_us) };
                }
            }
            Step::Searching { plan, search, deadline_us } => {
                let unsearched = search.unsearched(regions);
                if !unsearched.is_empty() {
                    if let Some(deadline_us) =
                        self.wait_for(now_us, deadline_us, &unsearched, "been searched for orphans")
                    {
                        self.step = Step::Searching { plan, search, deadline_us: Some(deadline_us) };
                    }
                } else if let Some(why) = search.refusal(&self.active.world, regions) {
                    self.end(Err(Status::failed_precondition(why)));
                } else {
                    self.start_storing(*plan);
                }
            }
            Step::Staged { world, deadline_us } if members.are_all_known(now_us) => {
                let missing = members.outdated(WorldVersions { active: 0, staged: world.stored.version });
                if missing.is_empty() {
                    self.step = Step::Activating(world);
                } else if now_us < deadline_us {
                    self.step = Step::Staged { world, deadline_us };
                } else {
                    let missing = missing.join(" and ");
                    let why =
                        format!("nothing was changed, as {missing} did not take the world; see its log");
                    self.end(Err(Status::deadline_exceeded(why)));
                }
            }
            step => self.step = step,
        }
        for (push, pushed, deadline_us) in std::mem::take(&mut self.switching) {
            let slow = members.outdated(WorldVersions { active: pushed.version, staged: pushed.version });
            if now_us < deadline_us && !(slow.is_empty() && self.populated_version >= pushed.version) {
                self.switching.push((push, pushed, deadline_us));
                continue;
            } else if !slow.is_empty() {
                tracing::warn!("{} is slow to change worlds", slow.join(" and "));
            }
            self.tasks.insert(push, PushTask::Reply(Ok(pushed)));
        }
    }

    /// The regions that have yet to store groups that the active world added.
    fn unpopulated_regions(&self, regions: &[Region]) -> Vec<u32> {
        let world = &self.active.world;
        let counter = world.rules.id_counter;
        let is_unpopulated = |region: &&Region| match counter.added_from {
            NpcId(0) => !region.is_instance() && !region.stored.existed,
            _ => {
                world.added_groups.contains_key(&RegionId(region.shape.region))
                    && region.last_report.populated_below < counter.next.0
            }
        };
        let unknown = if self.populated_version == self.active.stored.version { &[] } else { regions };
        unknown.iter().filter(is_unpopulated).map(|region| region.shape.region).collect()
    }

    /// Returns the deadline for `regions`, or fails the push if the deadline has passed.
    fn wait_for(
        &mut self,
        now_us: u64,
        deadline_us: Option<u64>,
        regions: &[u32],
        what: &str,
    ) -> Option<u64> {
        let deadline_us = deadline_us.unwrap_or(now_us + REGIONS_TIMEOUT_US);
        if now_us >= deadline_us {
            let regions = name_some(regions, regions.len() as u64);
            let why = format!(
                "nothing was changed, as these regions have not {what}: {regions}. See `throng status`"
            );
            self.end(Err(Status::deadline_exceeded(why)));
        }
        (now_us < deadline_us).then_some(deadline_us)
    }

    fn start_compiling(&mut self, stored: StoredWorld, regions: &[Region], is_unpopulated: bool) {
        let marks = regions.iter().map(|region| region.last_report.populated_below);
        let options = UpdateOptions {
            skipped_versions: self.highest_version - self.active.stored.version,
            populated_below: NpcId(marks.max().unwrap_or(0)),
            is_unpopulated,
        };
        let (stored, is_new, active) =
            (Arc::new(stored), self.details.restored == 0, Arc::clone(&self.active));
        (self.step, self.details.holds_placement) = (Step::Compiling, is_unpopulated);
        self.request(PushTask::Compile(Candidate { stored, is_new, active, options }));
    }

    fn start_storing(&mut self, Plan { mut version, changes, .. }: Plan) {
        let active = self.active.stored.version;
        if self.details.is_dry_run {
            return self.end(Ok(Pushed { version: active, changes, ..Pushed::default() }));
        }
        version.renumber(self.highest_version + 1);
        self.request(PushTask::Store { stored: Arc::clone(&version.stored), active });
        (self.step, self.details.changes) = (Step::Storing(Box::new(version)), changes);
    }

    /// Sets the fields of the next stored state that pushes decide.
    pub(crate) fn write_state(&self, state: &mut StoredState) {
        (state.world_version, state.populated_version) = (self.version_to_store(), self.populated_version);
        state.migrated_version = self.migrated_version;
        state.directories.clone_from(&self.directories);
        if let (Step::Activating(_), Some(directory)) = (&self.step, self.details.directory) {
            directories::record(&mut state.directories, directory);
        }
    }

    /// The version that the next stored state must name as active.
    fn version_to_store(&self) -> u64 {
        if let Step::Activating(world) = &self.step { world } else { &self.active }.stored.version
    }

    /// A state that names `version` as active has been stored, so members may now be told of that version. Returns whether
    /// the active world has changed.
    pub(crate) fn handle_state_stored(&mut self, now_us: u64, version: u64) -> bool {
        let Step::Activating(world) = &self.step else { return false };
        if world.stored.version != version {
            return false;
        }
        tracing::info!(version, "a new world is active");
        (self.active, self.step) = (Arc::clone(world), Step::Idle);
        let PushDetails { restored, directory, changes, .. } = std::mem::take(&mut self.details);
        directory.into_iter().for_each(|directory| self.record_directory(directory));
        self.switching.push((
            self.latest,
            Pushed { version, changed: true, restored, changes },
            now_us + SWITCH_TIMEOUT_US,
        ));
        true
    }

    fn begin(&mut self, details: PushDetails) -> Result<(), Status> {
        if !matches!(self.step, Step::Idle) {
            return Err(Status::aborted("another push or rollback is under way; try again"));
        }
        (self.latest, self.step, self.details) = (PushId(self.latest.0 + 1), Step::Loading, details);
        Ok(())
    }

    fn request(&mut self, task: PushTask) {
        self.tasks.insert(self.latest, task);
    }

    /// Ends the latest push without changing the world.
    fn end(&mut self, reply: Result<Pushed, Status>) {
        let shortened = |status: Status| {
            let text = status.message();
            Status::new(status.code(), &text[..text.floor_char_boundary(MAX_ERROR_BYTES)])
        };
        self.step = Step::Idle;
        self.request(PushTask::Reply(reply.map_err(shortened)));
    }
}

fn store_failed(error: &anyhow::Error) -> Status {
    Status::unavailable(format!("nothing was changed, as the store failed: {error:#}"))
}
