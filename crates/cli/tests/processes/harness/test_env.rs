//! The environment of one test: NATS, a world and reserved ports.

use std::process::Command;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use serde_json::Value;
use tempfile::TempDir;
use throng_cluster::test_server::NatsServer;

use super::{Port, Process, start, throng, wait_for, wait_until};

/// Light tests share the machine, and a heavy test locks it exclusively. So a test may hold only one `TestEnv`.
static MACHINE: RwLock<()> = RwLock::new(());

type MachineLock = (Option<RwLockReadGuard<'static, ()>>, Option<RwLockWriteGuard<'static, ()>>);

/// What a cluster needs to run: a NATS, a world, and an address for the coordinator. No service is started.
pub struct TestEnv {
    pub nats: NatsServer,
    /// The other servers, if NATS is a cluster.
    pub nats_peers: Vec<NatsServer>,
    pub world: TempDir,
    pub coordinator_port: Port,
    standby_ports: Vec<Port>,
    _lock: MachineLock,
}

impl TestEnv {
    pub fn new(world: &str) -> TestEnv {
        TestEnv::with_lock(world, (Some(MACHINE.read().unwrap_or_else(PoisonError::into_inner)), None))
    }

    /// An environment for a heavy test, during which no other test runs.
    pub fn exclusive(world: &str) -> TestEnv {
        TestEnv::with_lock(world, (None, Some(MACHINE.write().unwrap_or_else(PoisonError::into_inner))))
    }

    fn with_lock(text: &str, lock: MachineLock) -> TestEnv {
        let world = tempfile::tempdir().unwrap();
        std::fs::write(world.path().join("world.yaml"), text).unwrap();
        TestEnv {
            nats: NatsServer::start(),
            nats_peers: Vec::new(),
            world,
            coordinator_port: Port::reserve(),
            standby_ports: Vec::new(),
            _lock: lock,
        }
    }

    /// The URLs of every NATS server, separated by commas.
    pub fn nats_url(&self) -> String {
        self.nats_peers.iter().fold(self.nats.url(), |urls, peer| format!("{urls},{}", peer.url()))
    }

    fn nats_flags(&self) -> String {
        format!("{} --replicas {}", self.nats_url(), 1 + self.nats_peers.len())
    }

    /// Reserves addresses for `count` more coordinators, which [`Self::standby`] starts. Every service and command is
    /// given those addresses too.
    pub fn with_standbys(self, count: usize) -> TestEnv {
        TestEnv { standby_ports: (0..count).map(|_| Port::reserve()).collect(), ..self }
    }

    fn coordinator_urls(&self) -> String {
        let ports = [&self.coordinator_port].into_iter().chain(&self.standby_ports);
        Vec::from_iter(ports.map(|port| format!("http://{port}"))).join(",")
    }

    pub fn coordinator(&self) -> Process {
        self.coordinator_at(&self.coordinator_port, &self.nats_flags())
    }

    pub fn standby(&self, index: usize) -> Process {
        self.coordinator_at(&self.standby_ports[index], &self.nats_flags())
    }

    pub fn coordinator_at(&self, grpc: &Port, nats: &str) -> Process {
        let line = format!("coordinator --nats {nats} --grpc {grpc} --http 127.0.0.1:0 --world");
        Process::start(throng(&line).arg(self.world.path()))
    }

    /// `line` with the flags that a node or a gateway needs to join this environment's cluster.
    pub fn member(&self, line: &str) -> Command {
        let (nats, coordinators) = (self.nats_flags(), self.coordinator_urls());
        throng(&format!("{line} --nats {nats} --coordinator {coordinators} --http 127.0.0.1:0"))
    }

    pub fn node(&self, name: &str) -> Process {
        Process::start(&mut self.member(&format!("node --name {name}")))
    }

    pub fn gateway(&self) -> Process {
        Process::start(&mut self.member("gateway --udp 127.0.0.1:0 --grpc 127.0.0.1:0"))
    }

    /// A command that takes `--coordinator`.
    pub fn admin(&self, line: &str) -> Process {
        start(&format!("{line} --coordinator {}", self.coordinator_urls()))
    }

    pub fn audit(&self) -> Process {
        start(&format!("audit --json --nats {}", self.nats_url()))
    }

    /// Migrates the store to this environment's world.
    pub fn migrate(&self, flags: &str) -> Process {
        Process::start(throng(&format!("migrate {flags} --nats {}", self.nats_url())).arg(self.world.path()))
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.admin("status --json").exits_with(0).json()
    }

    /// Waits until every region is owned and the nodes and their region counts equal `shares`. Returns that status.
    #[track_caller]
    pub fn wait_for_region_counts(&self, shares: &[(&str, u64)]) -> Value {
        let is_settled = |status: &Value| {
            let nodes = status["nodes"].as_array().unwrap().iter();
            let held = nodes.map(|node| (node["name"].as_str().unwrap(), node["regions"].as_u64().unwrap()));
            status["regions_unowned"] == 0 && held.eq(shares.iter().copied())
        };
        wait_for(&format!("the regions to be held as {shares:?}"), || self.status(), is_settled)
    }

    /// Waits until every region is owned, the nodes are exactly `names`, and each has a fair share. Returns that
    /// status.
    #[track_caller]
    pub fn wait_for_balance(&self, names: &[&str]) -> Value {
        let is_spread = |status: &Value| {
            let nodes = status["nodes"].as_array().unwrap();
            let load_ratio = |node: &Value| node["load_share"].as_f64().unwrap() * names.len() as f64;
            status["regions_unowned"] == 0
                && nodes.iter().map(|node| &node["name"]).eq(names)
                && nodes.iter().all(|node| (0.5..=1.5).contains(&load_ratio(node)))
        };
        wait_for(&format!("the regions to spread over {names:?}"), || self.status(), is_spread)
    }

    /// The number of dead NPCs in the logs. An audit that cannot read the logs, as during an election, is retried.
    #[track_caller]
    pub fn count_dead(&self) -> u64 {
        let count = || {
            let audit = self.audit();
            wait_until("the audit to end", || audit.exit_status().is_some());
            (!audit.stdout().is_empty()).then(|| audit.exits_with(0).json()["dead"].as_u64().unwrap())
        };
        wait_for("the logs to be readable", count, Option::is_some).unwrap()
    }

    /// Waits for four more deaths, which shows that clients, the game server, the gateway, a node and NATS all work.
    #[track_caller]
    pub fn wait_for_kills(&self) {
        let before = self.count_dead();
        wait_for("bots to kill", || self.count_dead(), |&dead| dead >= before + 4);
    }

    #[track_caller]
    pub fn assert_each_npc_is_stored_once(&self, npcs: u64) {
        let audit = self.audit().exits_with(0).json();
        assert_eq!([&audit["npcs"], &audit["missing"], &audit["doubled"]], [npcs, 0, 0]);
    }
}
