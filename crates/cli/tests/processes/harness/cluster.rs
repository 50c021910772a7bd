use std::collections::BTreeMap;
use std::ops::Deref;

use serde_json::Value;

use super::{Process, Site, start};

/// A coordinator, some nodes and a gateway, all ready, with the regions spread out.
pub struct Cluster {
    pub gateway: Process,
    pub nodes: BTreeMap<&'static str, Process>,
    pub coordinator: Process,
    pub site: Site,
}

impl Cluster {
    /// `names` are the nodes', in order.
    pub fn start(site: Site, names: &[&'static str]) -> Cluster {
        let coordinator = site.coordinator().ready();
        let nodes = names.iter().map(|&name| (name, site.node(name))).collect();
        let cluster = Cluster { gateway: site.gateway().ready(), nodes, coordinator, site };
        cluster.spreads_over(names);
        cluster
    }

    pub fn referee(&self) -> Process {
        start(&format!("referee --http 127.0.0.1:0 --gateway http://{}", self.gateway.address("--grpc")))
            .ready()
    }

    /// Returns once they are all playing.
    pub fn bots(&self, count: u32) -> Bots {
        let referee = self.referee();
        let process =
            start(&format!("bots --json --count {count} --join http://{}", self.gateway.address("--http")));
        process.says("bots are connected");
        Bots { process, count, referee }
    }
}

impl Deref for Cluster {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

/// With a referee to move them.
pub struct Bots {
    process: Process,
    count: u32,
    pub referee: Process,
}

impl Bots {
    /// Ends their run, and gives their report.
    #[track_caller]
    pub fn assert_none_was_disconnected(self) -> Value {
        let report = self.process.stop().json();
        let counts = [&report["connected"], &report["disconnects"], &report["deaths_repeated"]];
        assert_eq!(counts, [self.count, 0, 0], "{report}");
        report
    }
}
