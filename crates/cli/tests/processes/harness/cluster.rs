//! A running cluster of separate processes.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde_json::Value;

use super::{Process, TestEnv, start};

/// A coordinator, some nodes and a gateway, all ready, with the regions spread out.
pub struct Cluster {
    pub gateway: Process,
    pub nodes: BTreeMap<&'static str, Process>,
    pub coordinator: Process,
    pub env: TestEnv,
}

impl Cluster {
    /// Starts a cluster with one node for each of `names`, which must be sorted.
    pub fn start(env: TestEnv, names: &[&'static str]) -> Cluster {
        let coordinator = env.coordinator().ready();
        let nodes = names.iter().map(|&name| (name, env.node(name))).collect();
        let cluster = Cluster { gateway: env.gateway().ready(), nodes, coordinator, env };
        cluster.wait_for_balance(names);
        cluster
    }

    pub fn referee(&self) -> Process {
        start(&format!("referee --http 127.0.0.1:0 --gateway http://{}", self.gateway.address("--grpc")))
            .ready()
    }

    /// Starts a referee and `count` bots, and returns once all the bots are playing.
    pub fn bots(&self, count: u32) -> Bots {
        let referee = self.referee();
        let process =
            start(&format!("bots --json --count {count} --join http://{}", self.gateway.address("--http")));
        process.wait_for_output("bots are connected");
        Bots { process, count, referee }
    }
}

impl Deref for Cluster {
    type Target = TestEnv;

    fn deref(&self) -> &TestEnv {
        &self.env
    }
}

/// Running bots, and the referee that moves them.
pub struct Bots {
    process: Process,
    count: u32,
    pub referee: Process,
}

impl Bots {
    /// Stops the bots, checks that none was disconnected, and returns their report.
    #[track_caller]
    pub fn assert_none_was_disconnected(self) -> Value {
        let report = self.process.stop().json();
        let counts = [&report["connected"], &report["disconnects"], &report["deaths_repeated"]];
        assert_eq!(counts, [self.count, 0, 0], "{report}");
        report
    }
}
