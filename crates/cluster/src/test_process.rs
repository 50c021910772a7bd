//! A child process that cannot outlive its test.

use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};

/// Killed on drop, and also if the test's own process is killed and drops nothing.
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
        let watchdog = watchdog.inspect_err(|_| end(&mut child))?;
        Ok(TestProcess { child, watchdog })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().ok()??;
        // Its id may now be given to a stranger.
        end(&mut self.watchdog);
        Some(status)
    }
}

impl Drop for TestProcess {
    fn drop(&mut self) {
        end(&mut self.watchdog);
        end(&mut self.child);
    }
}

fn end(process: &mut Child) {
    // Both fail only if it has already gone.
    let _ = process.kill();
    let _ = process.wait();
}
