//! Tests are plain functions that wait for conditions. What has to be `async` goes through [`block_on`].

mod cluster;
mod game;
mod port;
mod process;
mod relay;
mod sdk_game;
mod test_env;
pub mod worlds;

use std::fmt::Debug;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use throng_client::PlayerId;
use throng_cluster::{Role, Secret};
use throng_wire::{Ticket, TicketKey};
use tokio::runtime::Runtime;

pub use self::cluster::Cluster;
pub use self::game::{Game, Received, sheep_states};
pub use self::port::Port;
pub use self::process::{Process, start, throng};
pub use self::relay::Relay;
pub use self::sdk_game::SdkGame;
pub use self::test_env::TestEnv;

pub const ANY_PORTS: &str = "--http 127.0.0.1:0 --udp 127.0.0.1:0 --grpc 127.0.0.1:0";
pub const SECRET: &str = "the-secret-of-the-test-cluster";
/// Turns a hang into a failure. A passing test never waits this long.
const TEST_TIMEOUT: Duration = Duration::from_secs(90);
const POLL_INTERVAL: Duration = Duration::from_millis(40);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[track_caller]
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    RUNTIME.block_on(async { tokio::time::timeout(TEST_TIMEOUT, work).await }).expect("it finishes in time")
}

/// Calls `poll` until its result satisfies `holds`, and returns that result.
#[track_caller]
pub fn wait_for<T: Debug>(what: &str, mut poll: impl FnMut() -> T, holds: impl Fn(&T) -> bool) -> T {
    let deadline = Instant::now() + TEST_TIMEOUT;
    loop {
        let seen = poll();
        if holds(&seen) {
            return seen;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}; last saw {seen:?}");
        std::thread::sleep(POLL_INTERVAL);
    }
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    wait_for(what, holds, |&holds| holds);
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

pub fn secret() -> Secret {
    Secret::new(SECRET)
}

pub fn ticket(player: u64) -> Ticket {
    Ticket::new(PlayerId(player), "tester", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 300)
}

pub fn sign(ticket: &Ticket) -> String {
    TicketKey::new(&secret().key(Role::Ticket)).sign(ticket)
}
