//! The implementation of each command, and shared output helpers.

mod admin;
mod audit;
mod bench;
mod bots;
mod certs;
mod changes;
mod completions;
mod dev;
mod keys;
mod live;
mod map;
mod migrate;
mod nodes;
mod playtest;
mod progress;
mod recover;
mod reload;
mod services;
mod simulate;
mod status;
mod stored_state;
mod worlds;

use std::io::Write;
use std::time::SystemTime;

use throng_cluster::{Role, Secret};

pub use self::audit::audit;
pub use self::bench::bench;
pub use self::bots::bots;
pub use self::certs::certs;
pub use self::completions::completions;
pub use self::dev::dev;
pub use self::keys::{key, ticket};
pub use self::live::{explain, push, rollback};
pub use self::map::map;
pub use self::migrate::migrate;
pub use self::playtest::playtest;
pub use self::recover::recover;
pub use self::services::{coordinator, gateway, node, referee};
pub use self::simulate::simulate;
pub use self::status::{drain, status};
pub use self::stored_state::{recover_state, rekey};
pub use self::worlds::{check, init, schema, test};

/// The role's key. With no key or secret set it is the key of `throng dev`, so that tools work against `dev` with no
/// set-up.
fn key_or_development(role: Role) -> anyhow::Result<String> {
    Ok(role.key_from_env()?.unwrap_or_else(|| Secret::development().key(role)))
}

fn unix_us() -> anyhow::Result<u64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as u64)
}

/// Prints a line to standard output. Unlike `println!`, it does not panic on a closed pipe, as after `head` exits.
fn print(text: impl std::fmt::Display) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes to standard error. Unlike `eprint!`, it does not panic when standard error is closed.
pub fn print_err(text: impl std::fmt::Display) {
    write!(std::io::stderr(), "{text}").ok();
}

/// Writes 1234567 as 1,234,567.
fn thousands(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        high => format!("{},{:03}", thousands(high), number % 1000),
    }
}

fn counted(number: u64, thing: &str) -> String {
    format!("{} {thing}{}", thousands(number), if number == 1 { "" } else { "s" })
}
