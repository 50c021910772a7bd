//! A version of the world, and how a pushed world becomes the version after the active one.

use std::fmt;
use std::sync::Arc;

use throng_proto::coordinator::stored_state::Directory;
use throng_proto::coordinator::world_files::File;
use throng_proto::coordinator::{StoredWorld, WorldChange, WorldFiles, WorldSummary};
use throng_world::{Change, ID_FILE, UpdateOptions, World, WorldUpdate};
use tonic::Status;

use crate::directories::{describe, hash_files};
use crate::storage::decode_files;
use crate::summarize;

/// One version of the world.
pub struct WorldVersion {
    pub stored: Arc<StoredWorld>,
    pub world: Arc<World>,
    pub summary: WorldSummary,
    pub(super) files_hash: u64,
}

/// The files of a push. Hashing a large world takes a while, so make this before locking the coordinator.
pub struct Upload {
    pub(super) files: Vec<File>,
    pub(super) directory: Directory,
}

/// A world that is to follow the active world.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The world's own files, with no ids.
    pub stored: Arc<StoredWorld>,
    /// False if a cluster has run these files before.
    pub is_new: bool,
    pub(super) active: Arc<WorldVersion>,
    pub(super) options: UpdateOptions,
}

/// A candidate that a running cluster can take, unless it would orphan NPCs.
pub struct Plan {
    pub(super) version: WorldVersion,
    pub(super) changes: Vec<WorldChange>,
    pub(super) removed_archetypes: Vec<String>,
    pub(super) removed_maps: Vec<u16>,
}

impl WorldVersion {
    /// `world` must have been compiled from `stored`.
    pub fn new(stored: Arc<StoredWorld>, world: Arc<World>) -> WorldVersion {
        let files_hash = hash_files(&decode_files(&stored.files));
        WorldVersion { summary: summarize(&world, stored.version), files_hash, stored, world }
    }

    pub(super) fn renumber(&mut self, version: u64) {
        (Arc::make_mut(&mut self.stored).version, self.summary.version) = (version, version);
    }
}

impl fmt::Debug for WorldVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "version {} of {:?}", self.stored.version, self.world.name)
    }
}

impl Upload {
    /// `path` is the directory that the files were read from, or empty.
    pub fn new(WorldFiles { mut files }: WorldFiles, path: &str) -> Upload {
        files.retain(|file| file.path != ID_FILE);
        Upload { directory: describe(path, &decode_files(&files)), files }
    }
}

impl Candidate {
    /// Compiles the files and plans the change, which takes seconds for a large world.
    pub fn compile(self) -> Result<Plan, Status> {
        let compiler = if self.is_new { World::compile } else { World::compile_stored };
        let world = compiler(&decode_files(&self.stored.files))
            .map_err(|error| Status::invalid_argument(error.to_string()))?;
        self.plan(world)
    }

    /// `world` must have been compiled from the candidate's files.
    pub fn plan(self, world: World) -> Result<Plan, Status> {
        let update =
            world.update_from(&self.active.world, self.options).map_err(Status::failed_precondition)?;
        update.check_live().map_err(Status::failed_precondition)?;
        let WorldUpdate { world, changes, removed_archetypes, removed_maps, .. } = update;
        let mut stored = Arc::unwrap_or_clone(self.stored);
        stored.files.push(File { path: ID_FILE.to_owned(), contents: world.id_file() });
        let (version, changes) = (
            WorldVersion::new(Arc::new(stored), Arc::new(world)),
            changes.into_iter().map(write_change).collect(),
        );
        Ok(Plan { version, changes, removed_archetypes, removed_maps })
    }
}

/// A stored or pushed world's own files.
pub fn without_ids(files: &[File]) -> Vec<File> {
    files.iter().filter(|file| file.path != ID_FILE).cloned().collect()
}

pub fn write_change(
    Change { kind, name, description, npcs, npcs_added, npcs_removed }: Change,
) -> WorldChange {
    WorldChange { kind: kind.to_owned(), name, description, npcs, npcs_added, npcs_removed }
}
