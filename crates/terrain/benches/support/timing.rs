//! Timing for the benchmarks.

use rustix::time::{ClockId, clock_gettime};

/// This thread's CPU time. On a busy machine, wall-clock time would penalise the search that runs longer.
fn cpu_time_us() -> f64 {
    let now = clock_gettime(ClockId::ThreadCPUTime);
    now.tv_sec as f64 * 1e6 + now.tv_nsec as f64 / 1e3
}

/// Lowers `fastest_us` to the time that `work` takes. The fastest round is the one least disturbed.
pub fn timed<T>(fastest_us: &mut f64, work: impl FnOnce() -> T) -> T {
    let start_us = cpu_time_us();
    let result = work();
    *fastest_us = fastest_us.min(cpu_time_us() - start_us);
    result
}
