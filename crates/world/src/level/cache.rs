//! Keeps the last bake of each map on disk. Any failure to read or write the cache only costs a bake.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use throng_level::{BAKE_VERSION, FORMAT_VERSION, Level};

use super::files::{Digest, digest};
use crate::text::read_capped;
use crate::{hash, limits};

/// One map's file in the cache. The file holds a checksum, and then the encoded level.
pub struct CacheEntry {
    path: PathBuf,
    key: Digest,
}

impl CacheEntry {
    /// `key` is the digest of the level's files and settings.
    pub fn new(dir: &Path, map: &str, key: Digest) -> CacheEntry {
        CacheEntry { path: dir.join(format!("{:016x}.level", hash::of_text(map))), key }
    }

    pub fn load(&self) -> Option<Level> {
        // Opening a named pipe would block forever.
        let bytes = read_capped(Some(&self.path).filter(|it| it.is_file())?, limits::BAKED_BYTES).ok()??;
        let (checksum, encoded) = bytes.split_first_chunk()?;
        (*checksum == self.checksum(encoded)).then(|| Level::decode(encoded).ok())?
    }

    /// Follows no symbolic link, because a link may lead out of the world's directory.
    pub fn store(&self, encoded: &[u8]) {
        let Some(dir) = self.path.parent() else { return };
        if fs::create_dir(dir).is_ok() {
            write_new(&dir.join(".gitignore"), b"*\n").ok();
        }
        if !dir.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            return;
        }
        // Another process may be reading the entry, so the file is replaced whole.
        let temporary = self.path.with_extension(std::process::id().to_string());
        fs::remove_file(&temporary).ok();
        let written = write_new(&temporary, &[&self.checksum(encoded), encoded].concat());
        if written.and_then(|()| fs::rename(&temporary, &self.path)).is_err() {
            fs::remove_file(temporary).ok();
        }
    }

    /// Covers the key and the release too, so that a stale entry fails in the same way as a damaged entry.
    fn checksum(&self, encoded: &[u8]) -> Digest {
        let versions = [FORMAT_VERSION, BAKE_VERSION].map(u32::to_le_bytes);
        digest([&self.key[..], versions.as_flattened(), env!("CARGO_PKG_VERSION").as_bytes(), encoded])
    }
}

/// Fails if anything is at `path`, even a symbolic link.
fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    File::create_new(path)?.write_all(bytes)
}
