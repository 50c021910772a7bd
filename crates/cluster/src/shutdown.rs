//! Signal handling and graceful shutdown.

use std::io;
use std::time::Duration;

use anyhow::Context;
use tokio_util::sync::CancellationToken;

/// How long a stopping server lets requests finish. A limit is needed because an open stream never finishes.
const GRACE: Duration = Duration::from_millis(500);

/// A token that the first signal cancels. A second signal exits at once, with status 1.
///
/// The signals are SIGINT and SIGTERM. On Windows they are Ctrl-C, Ctrl-Break, the closing of the console, and shutdown.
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
struct Signals {
    interrupt: tokio::signal::windows::CtrlC,
    break_key: tokio::signal::windows::CtrlBreak,
    close: tokio::signal::windows::CtrlClose,
    shutdown: tokio::signal::windows::CtrlShutdown,
}

#[cfg(windows)]
impl Signals {
    fn install() -> io::Result<Signals> {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
        Ok(Signals {
            interrupt: ctrl_c()?,
            break_key: ctrl_break()?,
            close: ctrl_close()?,
            shutdown: ctrl_shutdown()?,
        })
    }

    async fn next(&mut self) -> Option<()> {
        tokio::select! {
            signal = self.interrupt.recv() => signal,
            signal = self.break_key.recv() => signal,
            signal = self.close.recv() => signal,
            signal = self.shutdown.recv() => signal,
        }
    }
}
