//! Finds the YAML files under a world's directory.

use std::path::{Path, PathBuf};

use crate::{WorldError, limits};

/// Whether a YAML file is part of the world or holds scenarios.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    World,
    Scenarios,
}

impl FileKind {
    /// Classifies `path`, which is relative to the world's directory. `None` if the file is hidden or is not YAML.
    pub fn of(path: &str) -> Option<FileKind> {
        let stem = yaml_stem(path).filter(|_| !path.split('/').any(is_hidden))?;
        let is_scenario = stem.ends_with(".test") || path.split('/').any(holds_scenarios);
        Some(if is_scenario { FileKind::Scenarios } else { FileKind::World })
    }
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

/// The files of one kind, sorted, each as its path relative to `dir` and its full path.
pub fn list(dir: &Path, kind: FileKind) -> Result<Vec<(String, PathBuf)>, WorldError> {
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
            if is_hidden(&name) || kind == FileKind::World && holds_scenarios(&name) {
                continue;
            } else if path.is_dir() {
                unlisted.push((format!("{relative}/"), path));
            } else if FileKind::of(&relative) == Some(kind) && path.is_file() {
                found.push((relative, path));
            }
        }
    }
    found.sort();
    Ok(found)
}
