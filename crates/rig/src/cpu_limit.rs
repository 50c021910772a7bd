//! Limits a process's processor time, as a container's quota does, by stopping it whenever it has had its share.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustix::process::{Signal, kill_process};

use crate::process::Process;

const CHECK_GAP: Duration = Duration::from_millis(1);
/// Unused time is kept for this long, which is the usual period of a container's quota.
const PERIOD_S: f64 = 0.1;

/// The limit is lifted on drop.
pub struct CpuLimit {
    stop: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl CpuLimit {
    /// Only the threads that the process has now are counted.
    pub fn start(process: &Process, cores: f64) -> anyhow::Result<CpuLimit> {
        let (pid, (stop, stopped)) = (process.pid(), mpsc::channel());
        let threads = fs::read_dir(format!("/proc/{}/task", pid.as_raw_nonzero()))?;
        let files: Vec<File> =
            threads.map(|thread| File::open(thread?.path().join("schedstat"))).collect::<Result<_, _>>()?;
        let thread = std::thread::spawn(move || {
            let mut run_times_s: Vec<f64> =
                files.iter().map(|file| run_time_s(file).unwrap_or(0.0)).collect();
            let (mut checked_at, mut credit_s, mut is_running) = (Instant::now(), 0.0, true);
            while stopped.recv_timeout(CHECK_GAP) == Err(RecvTimeoutError::Timeout) {
                credit_s +=
                    cores * std::mem::replace(&mut checked_at, Instant::now()).elapsed().as_secs_f64();
                for (file, before_s) in files.iter().zip(&mut run_times_s) {
                    credit_s -=
                        run_time_s(file).map_or(0.0, |now_s| now_s - std::mem::replace(before_s, now_s));
                }
                credit_s = f64::min(credit_s, cores * PERIOD_S);
                if std::mem::replace(&mut is_running, credit_s > 0.0) != is_running {
                    kill_process(pid, if is_running { Signal::CONT } else { Signal::STOP }).ok();
                }
            }
            kill_process(pid, Signal::CONT).ok();
        });
        Ok(CpuLimit { stop, thread: Some(thread) })
    }
}

impl Drop for CpuLimit {
    fn drop(&mut self) {
        self.stop.send(()).ok();
        self.thread.take().map(JoinHandle::join);
    }
}

/// How long a thread has run. `None` if the thread has ended.
fn run_time_s(schedstat: &File) -> Option<f64> {
    let mut bytes = [0; 64];
    let length = schedstat.read_at(&mut bytes, 0).ok()?;
    Some(str::from_utf8(&bytes[..length]).ok()?.split(' ').next()?.parse::<f64>().ok()? / 1e9)
}
