//! Linux and macOS.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

/// `OPEN_MAX` of macOS, which reports no hard limit on open files and yet may refuse a soft limit above this value.
const MACOS_OPEN_FILES: u64 = 10_240;

/// Raises the limit on open files. The usual soft limit is below Throng's connection limits, which would then never
/// apply.
pub fn prepare_process() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let raise_to = |current| setrlimit(Resource::Nofile, Rlimit { current, maximum });
    raise_to(maximum).or_else(|_| raise_to(Some(MACOS_OPEN_FILES))).ok();
}

/// The CPU time that this process has used, on all its threads.
pub fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}

pub fn host_name() -> Option<String> {
    rustix::system::uname().nodename().to_str().ok().map(str::to_owned)
}

/// Creates a directory for private files, with its parents. Other users cannot enter the new directories.
pub fn create_key_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a new file that other users can at no time read.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

/// Creates a new file that other users may read, but not write.
pub fn create_public_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o644).open(path)
}
