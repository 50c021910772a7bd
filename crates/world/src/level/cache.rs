//! Keeps the last bake of each map on disk. Any failure to read or write the cache only costs a bake.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use throng_level::{FORMAT_VERSION, Level};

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

    pub fn store(&self, encoded: &[u8]) {
        let temporary = self.path.with_extension(std::process::id().to_string());
        if self.write(&temporary, encoded).is_err() {
            fs::remove_file(temporary).ok();
        }
    }

    /// Another process may be reading the entry, so the file is replaced whole.
    fn write(&self, temporary: &Path, encoded: &[u8]) -> io::Result<()> {
        if let Some(dir) = self.path.parent()
            && fs::create_dir(dir).is_ok()
        {
            fs::write(dir.join(".gitignore"), "*\n")?;
        }
        fs::write(temporary, [&self.checksum(encoded), encoded].concat())?;
        fs::rename(temporary, &self.path)
    }

    /// Covers the key and the release too, so that a stale entry fails in the same way as a damaged entry.
    fn checksum(&self, encoded: &[u8]) -> Digest {
        digest([&self.key[..], &FORMAT_VERSION.to_le_bytes(), env!("CARGO_PKG_VERSION").as_bytes(), encoded])
    }
}
