use anyhow::Context;
use tokio::sync::oneshot;

/// Runs `work` on a thread of its own, so that its long computations and the network never hold each other up.
/// Dropping the future ends the work where it next waits.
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
