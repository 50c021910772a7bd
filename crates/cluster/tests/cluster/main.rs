//! One test binary, since each would link the whole network stack again.

mod contract;
mod damage;
mod keys;
mod names;
mod nats;
mod replicas;
mod servers;

use std::time::Duration;

/// Turns a hang into a failure. No test that passes waits for it.
const PATIENCE: Duration = Duration::from_secs(120);

async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("the test hung")
}

async fn until(mut holds: impl AsyncFnMut() -> bool) {
    in_time(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}
