//! All of the crate's integration tests, in one binary, because each binary would link the whole network stack again.

mod contract;
mod damage;
mod keys;
mod names;
mod nats;
mod replicas;
mod servers;

use std::time::Duration;

/// Turns a hang into a failure. A passing test never waits this long.
const TEST_TIMEOUT: Duration = Duration::from_secs(120);

async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(TEST_TIMEOUT, work).await.expect("the test hung")
}

async fn until(mut holds: impl AsyncFnMut() -> bool) {
    in_time(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}
