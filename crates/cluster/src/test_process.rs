//! A child process that cannot outlive its test.

use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};

/// A child process that is killed on drop, and also when the test's own process is killed.
pub struct TestProcess {
    child: Child,
    /// A shell that kills the child when our end of its pipe closes.
    watchdog: Child,
}

impl TestProcess {
    pub fn spawn(command: &mut Command) -> io::Result<TestProcess> {
        let mut child = command.spawn()?;
        let script = format!("read -r _; kill -9 {}", child.id());
        let watchdog = Command::new("sh").args(["-c", &script]).stdin(Stdio::piped()).spawn();
        let watchdog = watchdog.inspect_err(|_| kill_and_wait(&mut child))?;
        Ok(TestProcess { child, watchdog })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// `None` while the process runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().ok()??;
        // Stop the watchdog, because the child's id may now be reused by an unrelated process.
        kill_and_wait(&mut self.watchdog);
        Some(status)
    }
}

impl Drop for TestProcess {
    fn drop(&mut self) {
        kill_and_wait(&mut self.watchdog);
        kill_and_wait(&mut self.child);
    }
}

fn kill_and_wait(process: &mut Child) {
    // Both calls fail only if the process has already exited.
    let _ = process.kill();
    let _ = process.wait();
}
