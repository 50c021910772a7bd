//! Finds a world's scenario files.

use std::path::Path;

use super::Scenario;
use crate::directory::{self, FileKind, Listed};
use crate::text::read_text;
use crate::{World, WorldError, limits};

/// The scenarios of the world at `dir`, in order of path, or the problems of all their files.
///
/// With no `world`, only the problems that do not depend on the world are found.
pub fn read_all(dir: &Path, world: Option<&World>) -> Result<Vec<Scenario>, WorldError> {
    let dir = dir.parent().filter(|_| dir.is_file() && dir.ends_with("world.yaml")).unwrap_or(dir);
    let dir = if dir.as_os_str().is_empty() { Path::new(".") } else { dir };
    let found = if dir.is_dir() { directory::list(dir, &[FileKind::Scenarios])? } else { Vec::new() };
    if found.len() > limits::FILES {
        let cause = format!("more scenario files than the limit of {}", limits::FILES);
        return Err(WorldError::about(&dir.display().to_string(), cause));
    }
    let too_large = format!("the file is larger than the limit of {} KiB", limits::SCENARIO_BYTES / 1024);
    let (mut scenarios, mut problems) = (Vec::new(), Vec::new());
    for Listed { path, .. } in found {
        match read_text(&path, limits::SCENARIO_BYTES, &too_large)
            .and_then(|text| Scenario::parse(&path.display().to_string(), &text, dir, world))
        {
            Ok(read) => scenarios.extend(read),
            Err(error) => problems.push(error.to_string()),
        }
    }
    if problems.is_empty() { Ok(scenarios) } else { Err(WorldError::new(problems)) }
}
