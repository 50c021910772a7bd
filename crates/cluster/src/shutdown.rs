//! Signal handling and graceful shutdown.

use std::io;
use std::time::Duration;

use anyhow::Context;
use tokio_util::sync::CancellationToken;

/// How long a stopping server lets requests finish. A limit is needed because an open stream never finishes.
const GRACE: Duration = Duration::from_millis(500);

/// A token that the first SIGINT or SIGTERM cancels. A second signal exits at once, with status 1.
pub fn stop_on_signal() -> anyhow::Result<CancellationToken> {
    let mut signals = Signals::install().context("cannot install signal handlers")?;
    let stop = CancellationToken::new();
    let stopping = stop.clone();
    tokio::spawn(async move {
        if signals.next().await.is_some() {
            tracing::info!("stopping; signal again to exit at once");
            stopping.cancel();
        }
        if signals.next().await.is_some() {
            std::process::exit(1);
        }
    });
    Ok(stop)
}

/// Runs a server that shuts down on `stop`, and drops it if it is still running `GRACE` after `stop`.
pub(crate) async fn within_grace<E>(
    server: impl IntoFuture<Output = Result<(), E>>,
    stop: &CancellationToken,
) -> Result<(), E> {
    let grace = async {
        stop.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        result = server => result,
        () = grace => Ok(()),
    }
}

#[cfg(unix)]
struct Signals {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
}

#[cfg(unix)]
impl Signals {
    fn install() -> io::Result<Signals> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Signals {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    async fn next(&mut self) -> Option<()> {
        tokio::select! {
            signal = self.interrupt.recv() => signal,
            signal = self.terminate.recv() => signal,
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn install() -> io::Result<Signals> {
        tokio::signal::windows::ctrl_c().map(Signals)
    }

    async fn next(&mut self) -> Option<()> {
        self.0.recv().await
    }
}
