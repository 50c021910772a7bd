//! A real nats-server for tests. Every failure here panics, so no test is ever skipped.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::test_process::TestProcess;

const START_LIMIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// The servers of [`NatsServer::start_cluster`], in order.
pub const CLUSTER_SERVER_NAMES: [&str; 3] = ["first", "second", "third"];
const JETSTREAM: &str = "jetstream { store_dir: data }";

/// Runs `$NATS_SERVER`, or else `nats-server` from `PATH`, on loopback. Killed on drop.
pub struct NatsServer {
    // Declared first, so that the process is killed before its directory is removed.
    process: Option<TestProcess>,
    directory: TempDir,
    port: Option<u16>,
}

impl NatsServer {
    /// Returns once the server accepts clients, with JetStream in a temporary directory.
    pub fn start() -> NatsServer {
        NatsServer::start_with("")
    }

    /// Like [`start`](Self::start), with more lines for the server's configuration file.
    pub fn start_with(configuration: &str) -> NatsServer {
        NatsServer::configured(&format!("{JETSTREAM}\n{configuration}"))
    }

    pub fn start_without_jetstream() -> NatsServer {
        NatsServer::configured("jetstream: false")
    }

    /// Starts three servers in one JetStream cluster, which may still be electing its leader. Only the first server's
    /// address is configured as a route, so the first server cannot rejoin after a restart.
    pub fn start_cluster() -> [NatsServer; 3] {
        let member = |name: &str, route_port: u16| {
            NatsServer::start_with(&format!(
                "server_name: {name}\n\
                 cluster {{ name: test, host: 127.0.0.1, port: -1, routes: [\"nats://127.0.0.1:{route_port}\"] }}"
            ))
        };
        // JetStream requires a route even for the first server, which has no peer yet, so give it an unused port.
        let unused_port = TcpListener::bind("127.0.0.1:0").expect("a port is free");
        let mut first =
            member(CLUSTER_SERVER_NAMES[0], unused_port.local_addr().expect("it is bound").port());
        let route_port = first.wait_for_port("route");
        let (second, third) =
            (member(CLUSTER_SERVER_NAMES[1], route_port), member(CLUSTER_SERVER_NAMES[2], route_port));
        [first, second, third]
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port.expect("the server has started"))
    }

    /// The server's `store_dir`, for a test to copy, empty or damage.
    pub fn data_dir(&self) -> PathBuf {
        self.directory.path().join("data")
    }

    /// Kills the server without warning, as a crash would.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Stops the server gracefully, so that it writes its index first.
    pub fn shut_down(&mut self) {
        let mut process = self.process.take().expect("the server runs");
        let interrupt = format!("kill -INT {}", process.id());
        assert!(Command::new("sh").args(["-c", &interrupt]).status().expect("sh runs").success());
        let deadline = Instant::now() + START_LIMIT;
        while process.exit_status().is_none() {
            assert!(Instant::now() < deadline, "nats-server has not stopped after {START_LIMIT:?}");
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Stops the server if it runs, and starts it with the same port and data.
    pub fn restart(&mut self) {
        self.stop();
        self.spawn();
        self.port = Some(self.wait_for_port("client"));
    }

    fn wait_for_port(&mut self, kind: &str) -> u16 {
        let deadline = Instant::now() + START_LIMIT;
        loop {
            let log = fs::read_to_string(self.directory.path().join("log")).expect("the log is readable");
            if let Some(port) = port_when_ready(&log, kind) {
                return port;
            }
            assert!(Instant::now() < deadline, "nats-server is not ready after {START_LIMIT:?}:\n{log}");
            if self.process.as_mut().is_some_and(|process| process.exit_status().is_some()) {
                // Another test may have taken the port while it was free, so start the server again.
                assert!(self.port.is_some(), "nats-server exited:\n{log}");
                self.spawn();
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Like [`start`](Self::start), with the whole of the configuration file.
    pub fn configured(configuration: &str) -> NatsServer {
        let directory = tempfile::tempdir().expect("a temporary directory can be made");
        fs::write(directory.path().join("nats.conf"), configuration).expect("the directory is writable");
        let mut server = NatsServer { directory, process: None, port: None };
        server.restart();
        server
    }

    fn spawn(&mut self) {
        let program = std::env::var_os("NATS_SERVER").unwrap_or_else(|| "nats-server".into());
        // At -1 the server picks a free port itself, which no other test can take first.
        let port = self.port.map_or(-1, i32::from).to_string();
        let mut command = Command::new(&program);
        command
            .args(["--config", "nats.conf", "--addr", "127.0.0.1", "--port", &port])
            .current_dir(self.directory.path())
            // With more threads, 2.10.27 has a race at start-up that can leave it unable to send Raft messages.
            .env("GOMAXPROCS", "1")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(self.directory.path().join("log")).expect("the directory is writable"));
        self.process = Some(TestProcess::spawn(&mut command).unwrap_or_else(|cause| {
            panic!(
                "cannot run {program:?}: {cause}. Run the tests through scripts/test, which fetches it, \
                 or set NATS_SERVER to its absolute path"
            )
        }));
    }
}

fn port_when_ready(log: &str, kind: &str) -> Option<u16> {
    let (_, rest) = log.split_once(&format!("Listening for {kind} connections on 127.0.0.1:"))?;
    let (port, _) = rest.split_once('\n')?;
    port.trim().parse().ok().filter(|_| log.contains("Server is ready"))
}
