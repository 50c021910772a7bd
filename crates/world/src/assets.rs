//! Assets are the files that a world names besides its YAML: maps, tilesets, templates and height images.

use std::collections::BTreeMap;
use std::path::Path;

use crate::text::{decode_stored_map, read_capped};
use crate::{limits, map};

/// Each asset's bytes, by its path from the world's directory, which may start with `../`. An unreadable asset
/// keeps its error, which compiling then reports where the file is named.
pub type Assets = BTreeMap<String, Result<Vec<u8>, String>>;

/// Reads the `wanted` paths from under `dir`, and the files that they name in turn.
pub fn gather(dir: &Path, mut wanted: Vec<String>) -> Assets {
    let (mut found, mut bytes_left) = (Assets::new(), limits::ASSET_BYTES);
    while let Some(path) = wanted.pop().filter(|_| found.len() <= limits::ASSETS) {
        if found.contains_key(&path) {
            continue;
        }
        let bytes = read(&dir.join(&path), bytes_left);
        if let Ok(bytes) = &bytes {
            bytes_left -= bytes.len();
            // A coordinator may be restarted on the directory of a stored world. Compiling checks the encoding.
            wanted.extend(map::references(&path, &decode_stored_map(bytes)));
        }
        found.insert(path, bytes);
    }
    found
}

/// Whether each asset of `found` is unchanged on disk. Nothing is parsed, so this is quick even for large maps.
pub fn are_current(dir: &Path, found: &Assets) -> bool {
    found.iter().all(|(path, before)| read(&dir.join(path), limits::ASSET_BYTES) == *before)
}

fn read(path: &Path, max_bytes: usize) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("cannot read {}: {error}", path.display());
    // Opening a named pipe would block forever.
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err(format!("{} is not a file", path.display()));
    }
    read_capped(path, max_bytes).map_err(unreadable)?.ok_or_else(|| {
        let limit_mb = limits::ASSET_BYTES / 1_000_000;
        format!("this passes the limit of {limit_mb} MB on all maps together; save maps compressed")
    })
}

/// Resolves the path `written`, found in the file at `from`, to a path from the world's directory.
pub fn resolve(from: &str, written: &str) -> Result<String, String> {
    let written = written.trim().replace('\\', "/");
    if written.contains("://") {
        return Err("this is a URL, and nothing is ever downloaded; save the file beside the map".to_owned());
    } else if written.starts_with('/') || written.as_bytes().get(1) == Some(&b':') {
        return Err(
            "this path is absolute, so it would hold on one machine only; make it relative".to_owned()
        );
    } else if written.len() > limits::PATH_BYTES {
        return Err(format!("this path is longer than the limit of {} bytes", limits::PATH_BYTES));
    }
    let mut parts: Vec<&str> = from.split('/').collect();
    parts.pop();
    for part in written.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    Ok(parts.join("/"))
}
