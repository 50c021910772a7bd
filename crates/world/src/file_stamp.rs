//! Tells whether a file has changed, without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// File systems round times, FAT to 2 s. A file that was written more recently could change and keep its time.
const SETTLING_TIME: Duration = Duration::from_secs(3);

/// What the file system records about a file's last change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    bytes: u64,
    modified: SystemTime,
    /// Tells apart a file that a tool replaced or rewrote, and then gave the same time.
    identity: [i128; 3],
}

impl FileStamp {
    /// `None` if an equal stamp would not prove the file unchanged.
    pub fn of(path: &Path) -> Option<FileStamp> {
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().ok()?;
        // A time in the future comes from another machine's clock.
        let distance = modified.elapsed().unwrap_or_else(|future| future.duration());
        (distance > SETTLING_TIME).then(|| FileStamp {
            bytes: metadata.len(),
            modified,
            identity: identity(&metadata),
        })
    }
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> [i128; 3] {
    use std::os::unix::fs::MetadataExt;
    [metadata.ino().into(), metadata.ctime().into(), metadata.ctime_nsec().into()]
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> [i128; 3] {
    [0; 3]
}
