//! Finds the files under a world's directory, and tells their kinds by their names.

use std::path::{Path, PathBuf};

use crate::{WorldError, limits};

/// The endings of data files that an author may expect to be read.
const DATA_ENDINGS: [&str; 12] = [
    ".csv",
    ".tsv",
    ".csv.txt",
    ".json",
    ".jsonl",
    ".ndjson",
    ".xls",
    ".xlsx",
    ".xlsm",
    ".ods",
    ".spawners.txt",
    ".spawners.xml",
];
/// The endings of data files that editors and other commands read.
const TOOL_ENDINGS: [&str; 2] = ["schema.json", ".queries.json"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// YAML that is part of the world.
    World,
    Scenarios,
    /// A table of spawners.
    Table,
    /// A data file that is read only if the world names it as a map.
    OtherData,
}

impl FileKind {
    /// Classifies `path`, which is relative to the world's directory. `None` if the file is hidden or of no known kind.
    pub fn of(path: &str) -> Option<FileKind> {
        let is_in_tests = path.split('/').any(holds_scenarios);
        if path.split('/').any(is_hidden) {
            return None;
        } else if let Some(stem) = yaml_stem(path) {
            return Some(if stem.ends_with(".test") || is_in_tests {
                FileKind::Scenarios
            } else {
                FileKind::World
            });
        }
        let name = path.rsplit('/').next()?.to_ascii_lowercase();
        let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        // Excel keeps a lock file, whose name starts with `~$`, beside an open workbook.
        if is_in_tests || name.starts_with("~$") || ends_with_any(&TOOL_ENDINGS) {
            None
        } else if ends_with_any(&[".spawners.csv", ".spawners.json"]) {
            Some(FileKind::Table)
        } else {
            ends_with_any(&DATA_ENDINGS).then_some(FileKind::OtherData)
        }
    }
}

pub struct Listed {
    /// The path relative to the world's directory.
    pub name: String,
    pub path: PathBuf,
    pub kind: FileKind,
}

pub fn yaml_stem(path: &str) -> Option<String> {
    let folded = path.to_ascii_lowercase();
    folded.strip_suffix(".yaml").or_else(|| folded.strip_suffix(".yml")).map(str::to_owned)
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

fn holds_scenarios(name: &str) -> bool {
    name.eq_ignore_ascii_case("tests")
}

/// The files of the given kinds, in order of name.
pub fn list(dir: &Path, kinds: &[FileKind]) -> Result<Vec<Listed>, WorldError> {
    let (mut found, mut entries) = (Vec::new(), 0);
    let mut unlisted = vec![(String::new(), dir.to_owned())];
    while let Some((prefix, dir)) = unlisted.pop() {
        let listed = if dir.as_os_str().is_empty() { Path::new(".") } else { &dir };
        let fail = |cause: String| WorldError::about(&listed.display().to_string(), cause);
        if prefix.matches('/').count() > limits::DIRECTORY_DEPTH {
            return Err(fail(format!(
                "directories nest deeper than the limit of {}",
                limits::DIRECTORY_DEPTH
            )));
        }
        let unreadable = |error| fail(format!("cannot list the directory: {error}"));
        for entry in listed.read_dir().map_err(unreadable)? {
            entries += 1;
            if entries > limits::DIRECTORY_ENTRIES {
                let (limit, advice) = (limits::DIRECTORY_ENTRIES, "give the world a directory of its own");
                return Err(fail(format!("more entries than the limit of {limit}; {advice}")));
            }
            let name = entry.map_err(unreadable)?.file_name();
            let (path, name) = (dir.join(&name), name.to_string_lossy());
            let relative = format!("{prefix}{name}");
            if is_hidden(&name) || !kinds.contains(&FileKind::Scenarios) && holds_scenarios(&name) {
                continue;
            } else if path.is_dir() {
                unlisted.push((format!("{relative}/"), path));
            } else if let Some(kind) =
                FileKind::of(&relative).filter(|kind| kinds.contains(kind) && path.is_file())
            {
                found.push(Listed { name: relative, path, kind });
            }
        }
    }
    found.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(found)
}
