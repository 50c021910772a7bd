//! Finds a world's scenario files.

use std::path::{Path, PathBuf};

use super::Scenario;
use crate::files::read_text;
use crate::{World, WorldError, limits};

/// The path and the text of the scenarios that go with [`crate::starter_files`].
pub const STARTER_SCENARIOS: (&str, &str) =
    ("tests/wolves.yaml", include_str!("../../../../worlds/starter/tests/wolves.yaml"));

/// The scenarios of the world at `dir`, in order of path, or the problems of all their files.
///
/// With no `world`, it finds only the problems that need none.
pub fn read_all(dir: &Path, world: Option<&World>) -> Result<Vec<Scenario>, WorldError> {
    let dir = dir.parent().filter(|_| dir.is_file() && dir.ends_with("world.yaml")).unwrap_or(dir);
    let dir = if dir.as_os_str().is_empty() { Path::new(".") } else { dir };
    let mut search = Search { found: Vec::new(), entries: 0 };
    if dir.is_dir() {
        search.enter(dir, 0, false)?;
    }
    search.found.sort();
    let (mut scenarios, mut problems) = (Vec::new(), Vec::new());
    for path in search.found {
        match read_text(&path)
            .and_then(|text| Scenario::parse(&path.display().to_string(), &text, dir, world))
        {
            Ok(read) => scenarios.extend(read),
            Err(error) => problems.push(error.to_string()),
        }
    }
    if problems.is_empty() { Ok(scenarios) } else { Err(WorldError::new(problems)) }
}

struct Search {
    found: Vec<PathBuf>,
    entries: usize,
}

impl Search {
    fn enter(&mut self, dir: &Path, depth: usize, in_tests: bool) -> Result<(), WorldError> {
        let fail = |cause: String| WorldError::about(&dir.display().to_string(), cause);
        let within = |count: usize, limit: usize, what: &str| {
            if count > limit { Err(fail(format!("{what} than the limit of {limit}"))) } else { Ok(()) }
        };
        within(depth, limits::DIRECTORY_DEPTH, "directories nest deeper")?;
        let unreadable = |error| fail(format!("cannot list the directory: {error}"));
        for entry in dir.read_dir().map_err(unreadable)? {
            self.entries += 1;
            within(self.entries, limits::DIRECTORY_ENTRIES, "more entries")?;
            let entry = entry.map_err(unreadable)?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_ascii_lowercase());
            let stem = name.strip_suffix(".yaml").or_else(|| name.strip_suffix(".yml"));
            if name.starts_with('.') {
                continue;
            } else if path.is_dir() {
                self.enter(&path, depth + 1, in_tests || name == "tests")?;
            } else if stem.is_some_and(|stem| in_tests || stem.ends_with(".test")) && path.is_file() {
                self.found.push(path);
                within(self.found.len(), limits::FILES, "more scenario files")?;
            }
        }
        Ok(())
    }
}
