//! Progress bars on standard error, which are shown only if that is a terminal.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicU64, Ordering};

use super::print_err;

const BAR_WIDTH: u64 = 30;

/// Dropping the bar erases it.
pub struct ProgressBar {
    label: &'static str,
    done: AtomicU64,
    total: u64,
}

impl ProgressBar {
    pub fn new(label: &'static str, total: u64) -> ProgressBar {
        draw(label, 0, total);
        ProgressBar { label, done: AtomicU64::new(0), total }
    }

    pub fn advance(&self) {
        draw(self.label, self.done.fetch_add(1, Ordering::Relaxed) + 1, self.total);
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        erase();
    }
}

/// Shows how far the bake of a map's level has got, and erases the bar at the end.
pub fn show_bake(map: &str, done: usize, total: usize) {
    if done < total { draw(&format!("Baking {map}"), done as u64, total as u64) } else { erase() }
}

fn draw(label: &str, done: u64, total: u64) {
    if total > 0 && std::io::stderr().is_terminal() {
        let (filled, width) = ("#".repeat((done * BAR_WIDTH / total) as usize), BAR_WIDTH as usize);
        print_err(format!("\r{label} [{filled:width$}] {done}/{total}"));
    }
}

fn erase() {
    if std::io::stderr().is_terminal() {
        print_err("\r\x1b[K");
    }
}
