//! Runs a future on a dedicated thread.

use anyhow::Context;
use tokio::sync::oneshot;

/// Runs `work` on its own thread, so that long computations and network I/O never block each other. Dropping the
/// returned future cancels `work` at its next `await`.
pub async fn on_own_thread(
    name: &str,
    work: impl Future<Output = anyhow::Result<()>> + Send + 'static,
) -> anyhow::Result<()> {
    let (runtime, (mut finish, finished)) = (tokio::runtime::Handle::current(), oneshot::channel());
    let until_unwanted = async move {
        tokio::select! {
            biased;
            () = finish.closed() => {}
            result = work => drop(finish.send(result)),
        }
    };
    std::thread::Builder::new().name(name.to_owned()).spawn(move || runtime.block_on(until_unwanted))?;
    finished.await.with_context(|| format!("the {name} thread panicked"))?
}
