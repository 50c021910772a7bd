//! Pushes and rollbacks: changing the world of a running cluster.
//!
//! A world is compiled, checked and stored. It is then staged for every node and gateway to fetch, and activated only
//! once all have fetched it. So a push that fails at any step changes nothing. A rollback is a push of a stored world.

use std::collections::BTreeMap;
use std::sync::Arc;

use throng_proto::coordinator::{StoredWorld, WorldFiles, WorldSummary, WorldVersions};
use throng_world::World;
use tonic::Status;

use crate::members::Members;
use crate::storage::{WORLDS_KEPT, decode_files};
use crate::{SECOND_US, summarize};

const FETCH_TIMEOUT_US: u64 = 15 * SECOND_US;
/// Long enough for the largest node to migrate all its NPCs to the new world.
const SWITCH_TIMEOUT_US: u64 = 20 * SECOND_US;
/// Errors are cut to this length, because a gRPC status travels in a header and a long header would be refused.
const MAX_ERROR_BYTES: usize = 2000;

/// One version of the world.
pub struct WorldVersion {
    pub stored: Arc<StoredWorld>,
    pub world: Arc<World>,
    pub summary: WorldSummary,
}

impl WorldVersion {
    /// `world` must have been compiled from `stored`.
    pub fn new(stored: Arc<StoredWorld>, world: Arc<World>) -> WorldVersion {
        WorldVersion { summary: summarize(&world, stored.version), stored, world }
    }

    fn renumber(&mut self, version: u64) {
        (Arc::make_mut(&mut self.stored).version, self.summary.version) = (version, version);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PushId(u64);

/// What a push needs its caller to do next.
#[derive(Clone, Debug)]
pub enum PushTask {
    /// Read this version from the store, and pass the result to [`Pushes::handle_loaded`].
    Load(u64),
    /// Compile the world, and pass the result to [`Pushes::handle_compiled`]. Use [`World::compile`] if the world is
    /// new, and otherwise [`World::compile_stored`].
    Compile { stored: Arc<StoredWorld>, is_new: bool },
    /// Store the world under the first unused version from its own upwards, without overwriting the `active` version.
    /// Pass the version that was used to [`Pushes::handle_world_stored`].
    Store { stored: Arc<StoredWorld>, active: u64 },
    /// Answer the operator. This is a push's last task.
    Reply(Result<Pushed, Status>),
}

/// The result of a successful push or rollback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pushed {
    /// The version that is now active.
    pub version: u64,
    /// False if the pushed world was already the active world.
    pub changed: bool,
    /// The earlier version that `version` is a copy of, or 0 unless this was a rollback.
    pub restored: u64,
}

/// How far the latest push has got. The variants are in the order of the steps.
#[derive(Default)]
enum Step {
    /// The latest push has failed or is active, so another may start.
    #[default]
    Idle,
    /// The world is being loaded or compiled.
    Compiling,
    /// The world may run, and waits until the coordinator knows every member.
    Checked(WorldVersion),
    Storing(WorldVersion),
    /// Members are fetching the world, and have until the deadline.
    Staged {
        world: Arc<WorldVersion>,
        deadline_us: u64,
    },
    /// The state that names the world as active is being stored.
    Activating(Arc<WorldVersion>),
}

/// The active world, and the push that is replacing it.
///
/// Start a push with [`Self::push`] or [`Self::roll_back`]. Then carry out each task that [`Self::poll_task`] returns,
/// until the reply. A task may appear after any call to the [`crate::Coordinator`].
pub struct Pushes {
    active: Arc<WorldVersion>,
    latest: PushId,
    step: Step,
    /// The version that the latest push restores, or 0 unless that push is a rollback.
    restored: u64,
    /// The pushes that are active, and whose replies wait for the nodes to switch. Each has its reply and a deadline.
    switching: Vec<(PushId, Pushed, u64)>,
    tasks: BTreeMap<PushId, PushTask>,
    /// The highest version that this coordinator has stored or any member has reported.
    highest_version: u64,
    /// The highest version that the store is known to have lost.
    lost_version: u64,
}

impl Pushes {
    pub(crate) fn new(active: WorldVersion) -> Pushes {
        Pushes {
            latest: PushId(0),
            step: Step::Idle,
            restored: 0,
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
            Step::Idle | Step::Compiling | Step::Checked(_) | Step::Storing(_) => None,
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

    pub fn push(&mut self, WorldFiles { files }: WorldFiles) -> Result<PushId, Status> {
        self.begin(0)?;
        let active = self.active.stored.version;
        if decode_files(&files) == decode_files(&self.active.stored.files) {
            self.end(Ok(Pushed { version: active, changed: false, restored: 0 }));
        } else {
            let stored = Arc::new(StoredWorld { files, version: 0, previous: active });
            self.request(PushTask::Compile { stored, is_new: true });
        }
        Ok(self.latest)
    }

    pub fn roll_back(&mut self) -> Result<PushId, Status> {
        self.begin(self.active.stored.previous)?;
        if self.restored == 0 {
            let why = "the cluster is running its first world, so there is nothing to undo";
            self.end(Err(Status::failed_precondition(why)));
        } else {
            self.request(PushTask::Load(self.restored));
        }
        Ok(self.latest)
    }

    pub fn poll_task(&mut self, push: PushId) -> Option<PushTask> {
        self.tasks.remove(&push)
    }

    pub fn handle_loaded(&mut self, result: anyhow::Result<Option<StoredWorld>>) {
        match result {
            Ok(Some(stored)) => self.request(PushTask::Compile { stored: Arc::new(stored), is_new: false }),
            Ok(None) => self.end(Err(Status::failed_precondition(format!(
                "version {} is gone, as only the last {WORLDS_KEPT} are kept; push it again",
                self.restored
            )))),
            Err(error) => self.end(Err(store_failed(&error))),
        }
    }

    pub fn handle_compiled(&mut self, result: anyhow::Result<WorldVersion>) {
        match result {
            Ok(new) => match World::check_live_change(&self.active.world, &new.world) {
                Ok(()) => self.step = Step::Checked(new),
                Err(why) => self.end(Err(Status::failed_precondition(why))),
            },
            Err(error) => self.end(Err(Status::invalid_argument(error.to_string()))),
        }
    }

    pub fn handle_world_stored(&mut self, now_us: u64, result: anyhow::Result<u64>) {
        let Step::Storing(mut world) = std::mem::take(&mut self.step) else { return };
        match result {
            Ok(version) => {
                world.renumber(version);
                self.note_version(version);
                self.step = Step::Staged { world: Arc::new(world), deadline_us: now_us + FETCH_TIMEOUT_US };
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
    pub(crate) fn decide(&mut self, now_us: u64, members: &Members) {
        match std::mem::take(&mut self.step) {
            Step::Checked(mut world) if members.are_all_known(now_us) => {
                world.renumber(self.highest_version + 1);
                let (stored, active) = (Arc::clone(&world.stored), self.active.stored.version);
                self.step = Step::Storing(world);
                self.request(PushTask::Store { stored, active });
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
        self.switching.retain(|&(push, pushed, deadline_us)| {
            let slow = members.outdated(WorldVersions { active: pushed.version, staged: pushed.version });
            if !slow.is_empty() {
                if now_us < deadline_us {
                    return true;
                }
                tracing::warn!("{} is slow to change worlds", slow.join(" and "));
            }
            self.tasks.insert(push, PushTask::Reply(Ok(pushed)));
            false
        });
    }

    /// The version that the next stored state must name as active.
    pub(crate) fn version_to_store(&self) -> u64 {
        if let Step::Activating(world) = &self.step { world } else { &self.active }.stored.version
    }

    /// A state that names `version` as active has been stored, so members may now be told of that version.
    pub(crate) fn handle_state_stored(&mut self, now_us: u64, version: u64) {
        if let Step::Activating(world) = &self.step
            && world.stored.version == version
        {
            tracing::info!(version, "a new world is active");
            (self.active, self.step) = (Arc::clone(world), Step::Idle);
            let pushed = Pushed { version, changed: true, restored: self.restored };
            self.switching.push((self.latest, pushed, now_us + SWITCH_TIMEOUT_US));
        }
    }

    fn begin(&mut self, restored: u64) -> Result<(), Status> {
        if !matches!(self.step, Step::Idle) {
            return Err(Status::aborted("another push or rollback is under way; try again"));
        }
        (self.latest, self.step, self.restored) = (PushId(self.latest.0 + 1), Step::Compiling, restored);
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
