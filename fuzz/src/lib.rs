//! Each fuzz target's check function and seeds. Internal to Throng.
//!
//! Each `check` panics on a bug, and otherwise returns whether its input was accepted. Seeds are made from the
//! repository's own files, so they stay current when the formats change.

pub mod baked;
pub mod expressions;
pub mod levels;
pub mod log;
pub mod maps;
mod protobuf;
mod single_node;
pub mod tables;
pub mod ticket;
pub mod wire;

use std::fs;
use std::path::{Path, PathBuf};

pub struct Target {
    pub name: &'static str,
    pub check: fn(&[u8]) -> bool,
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 8] = [
    Target { name: "wire", check: wire::check, seeds: wire::seeds },
    Target { name: "ticket", check: ticket::check, seeds: ticket::seeds },
    Target { name: "expressions", check: expressions::check, seeds: expressions::seeds },
    Target { name: "maps", check: maps::check, seeds: maps::seeds },
    Target { name: "tables", check: tables::check, seeds: tables::seeds },
    Target { name: "log", check: log::check, seeds: log::seeds },
    Target { name: "levels", check: levels::check, seeds: levels::seeds },
    Target { name: "baked", check: baked::check, seeds: baked::seeds },
];

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn read(path: &str) -> Vec<u8> {
    fs::read(in_repository(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
}

/// Reads every file in `dir`, in order of name.
fn read_each(dir: &str) -> Vec<Vec<u8>> {
    let entries = in_repository(dir).read_dir().unwrap_or_else(|error| panic!("cannot list {dir}: {error}"));
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    names.iter().map(|name| read(&format!("{dir}/{}", name.display()))).collect()
}
