//! Remembers the directories that a cluster has taken its world from, to tell whether `--world` has changed since.

use std::hash::Hasher;

use fnv::FnvHasher;
use throng_proto::coordinator::stored_state::Directory;
use throng_world::{Files, ID_FILE, is_baked_level};

/// A directory that is forgotten counts as changed, unless it matches a directory that is remembered.
const DIRECTORIES_KEPT: usize = 256;
/// The `path_hash` of files whose directory has been taken again since.
const SUPERSEDED: u64 = 0;

/// A world's files, and where they were read from.
#[derive(Clone)]
pub struct WorldSource {
    pub files: Files,
    /// The absolute path of the directory. `None` for a built-in world, which only ever starts a new cluster.
    pub path: Option<String>,
}

impl WorldSource {
    pub fn directory(&self) -> Option<Directory> {
        Some(describe(self.path.as_ref()?, &self.files))
    }
}

pub fn describe(path: &str, files: &Files) -> Directory {
    Directory { path_hash: hash([path.as_bytes()].into_iter()), files_hash: hash_files(files) }
}

/// A hash of the author's files, without the ids that a cluster adds and the levels that are baked from the files.
pub fn hash_files(files: &Files) -> u64 {
    hash(
        files
            .contents()
            .filter(|&(path, _)| path != ID_FILE && !is_baked_level(path))
            .flat_map(|(path, bytes)| [path.as_bytes(), bytes]),
    )
}

/// The hashes are stored, so this function must never change.
fn hash<'a>(parts: impl Iterator<Item = &'a [u8]>) -> u64 {
    let mut hasher = FnvHasher::default();
    for part in parts {
        hasher.write(&(part.len() as u64).to_le_bytes());
        hasher.write(part);
    }
    hasher.finish()
}

/// Whether the cluster has taken the directory's present files: the last time that it read this path, or from another path
/// since. A container and its host have different paths to one directory.
pub fn has_taken(taken: &[Directory], directory: Directory) -> bool {
    let has_the_files = |it: &Directory| it.files_hash == directory.files_hash;
    match taken.iter().rposition(|it| it.path_hash == directory.path_hash) {
        Some(last_read) => {
            taken[last_read..].iter().filter(|it| it.path_hash != SUPERSEDED).any(has_the_files)
        }
        // A standby's directory is not recorded until the standby leads.
        None => taken.iter().any(has_the_files),
    }
}

pub fn record(taken: &mut Vec<Directory>, directory: Directory) {
    taken.retain(|it| *it != directory);
    taken
        .iter_mut()
        .filter(|it| it.path_hash == directory.path_hash)
        .for_each(|it| it.path_hash = SUPERSEDED);
    taken.push(directory);
    if taken.len() > DIRECTORIES_KEPT {
        // Keep the oldest, which is probably a coordinator's `--world`. Build servers push from a new path each time.
        taken.remove(DIRECTORIES_KEPT / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_is_taken_until_its_files_change() {
        let at = |path_hash, files_hash| Directory { path_hash, files_hash };
        let (container, host) = (1, 2);
        let mut taken = vec![at(container, 10)];
        record(&mut taken, at(host, 11));
        assert!(has_taken(&taken, at(container, 10)), "a later push stands");
        assert!(has_taken(&taken, at(container, 11)), "the same files were pushed from the host");
        assert!(!has_taken(&taken, at(container, 12)));
        record(&mut taken, at(container, 12));
        assert!(
            !has_taken(&taken, at(container, 10)) && !has_taken(&taken, at(container, 11)),
            "an edit was undone"
        );
        assert!(has_taken(&taken, at(3, 10)), "a standby has its own copy of the first files");
        (100..1000).for_each(|path| record(&mut taken, at(path, path)));
        assert!(has_taken(&taken, at(container, 12)) && taken.len() == DIRECTORIES_KEPT);
    }
}
