//! A child process that can be signalled, restarted and measured.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// The unit of CPU times in `/proc`, which is the same on every Linux system.
const CLOCK_TICKS_PER_S: f64 = 100.0;
const HTTP_TIMEOUT: Duration = Duration::from_secs(10);

/// A child process, which is killed on drop.
pub struct Process {
    pub name: String,
    /// The address of the process's `/metrics` endpoint, if it has one.
    pub http: Option<String>,
    command: Command,
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts `command`, with its stdout and stderr appended to `NAME.log` in `directory`.
    pub fn start(
        name: &str,
        mut command: Command,
        directory: &Path,
        http: Option<String>,
    ) -> anyhow::Result<Process> {
        let log = directory.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let child = command.spawn().with_context(|| format!("cannot run {:?}", command.get_program()))?;
        Ok(Process { name: name.to_owned(), http, command, child, log })
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) -> anyhow::Result<()> {
        kill_process(self.pid(), signal).with_context(|| format!("cannot signal {}", self.name))
    }

    pub fn kill(&mut self) {
        // Both calls fail only if the process has already exited.
        self.child.kill().ok();
        self.child.wait().ok();
    }

    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.kill();
        self.child = self.command.spawn()?;
        Ok(())
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok()?
    }

    /// The body of the answer to an HTTP request.
    pub async fn get(&self, path: &str) -> anyhow::Result<String> {
        let fetch = async {
            let mut stream = TcpStream::connect(self.http.as_ref().context("it has no address")?).await?;
            stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
            let mut text = String::new();
            stream.read_to_string(&mut text).await?;
            anyhow::Ok(text.split_once("\r\n\r\n").context("the answer has no body")?.1.to_owned())
        };
        let answer = tokio::time::timeout(HTTP_TIMEOUT, fetch).await.unwrap_or_else(|late| Err(late.into()));
        answer.with_context(|| format!("cannot read {path} of {}", self.name))
    }

    pub fn log(&self) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.log)?).into_owned())
    }

    /// The user and system CPU time of all the process's threads.
    pub fn cpu_s(&self) -> anyhow::Result<f64> {
        let stat = self.proc_file("stat")?;
        let after_name = stat.rsplit_once(')').context("its stat has no name")?.1;
        let ticks = after_name.split_whitespace().skip(11).take(2).map(str::parse::<f64>);
        Ok(ticks.sum::<Result<f64, _>>()? / CLOCK_TICKS_PER_S)
    }

    /// Reads a memory figure from `/proc`. `field` is `VmHWM` for peak resident memory, or `RssAnon` for allocated
    /// memory.
    pub fn memory_mb(&self, field: &str) -> anyhow::Result<f64> {
        let status = self.proc_file("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        let kibibytes = line.with_context(|| format!("{} has exited", self.name))?.trim_end_matches("kB");
        Ok(kibibytes.trim().parse::<f64>()? * 1024.0 / 1e6)
    }

    fn proc_file(&self, name: &str) -> anyhow::Result<String> {
        fs::read_to_string(format!("/proc/{}/{name}", self.child.id()))
            .with_context(|| format!("{} has exited", self.name))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
