//! The files that a world names besides its YAML: maps, tilesets, templates and height images.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{limits, map};

/// By path from the world's directory, which may start with `../`. One that cannot be read keeps the reason, which
/// compiling then shows where the file is named.
pub type Attachments = BTreeMap<String, Result<Vec<u8>, String>>;

/// Reads `wanted` from under `dir`, and whatever those name in turn.
pub fn gather(dir: &Path, mut wanted: Vec<String>) -> Attachments {
    let (mut found, mut bytes_left) = (Attachments::new(), limits::ALL_BYTES);
    while let Some(path) = wanted.pop().filter(|_| found.len() <= limits::ATTACHMENTS) {
        if found.contains_key(&path) {
            continue;
        }
        let bytes = read(&dir.join(&path), bytes_left);
        if let Ok(bytes) = &bytes {
            bytes_left -= bytes.len();
            wanted.extend(map::references(&path, bytes));
        }
        found.insert(path, bytes);
    }
    found
}

/// Whether each of `found` still reads as it did. It parses none, so it is quick however large they are.
pub fn are_current(dir: &Path, found: &Attachments) -> bool {
    found.iter().all(|(path, before)| read(&dir.join(path), limits::ALL_BYTES) == *before)
}

fn read(path: &Path, most_bytes: usize) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("cannot read {}: {error}", path.display());
    // Opening a pipe would wait for ever.
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err(format!("{} is not a file", path.display()));
    }
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(unreadable)?;
    file.take(most_bytes as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > most_bytes {
        let limit_mb = limits::ALL_BYTES / 1_000_000;
        return Err(format!(
            "this passes the limit of {limit_mb} MB on all files together; save maps compressed"
        ));
    }
    Ok(bytes)
}

/// The path from the world's directory of what the file at `from` calls `written`.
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
