//! The flags that locate NATS and select a cluster on it.

use clap::{Args, value_parser};
use throng_cluster::{ClusterName, NatsAccess};

use super::tls::NatsFiles;

const NATS: &str = "nats://127.0.0.1:4222";

#[derive(Args)]
pub struct Cluster {
    /// Keeps this cluster apart from others on the same NATS: up to 32 of a-z, 0-9, - and _ [default: no name]
    #[arg(long = "cluster", env = "THRONG_CLUSTER", value_name = "NAME")]
    cluster_name: Option<ClusterName>,
}

impl Cluster {
    pub fn on(&self, nats: NatsAccess) -> NatsAccess {
        NatsAccess { cluster: self.cluster_name.clone(), ..nats }
    }
}

#[derive(Args)]
pub struct NatsServers {
    /// A NATS server with JetStream, or several with commas between
    #[arg(long = "nats", env = "THRONG_NATS", value_name = "URL", default_value = NATS, hide_env_values = true)]
    url: String,
    #[command(flatten)]
    cluster: Cluster,
    #[command(flatten)]
    files: NatsFiles,
}

impl NatsServers {
    pub fn access(&self) -> NatsAccess {
        self.cluster.on(self.files.access(&self.url))
    }
}

#[derive(Args)]
pub struct Nats {
    #[command(flatten)]
    pub servers: NatsServers,
    /// The fewest copies that NATS must keep of the store. Missing copies are added [default: 1 on a lone server, 3
    /// on a NATS cluster]
    #[arg(long, env = "THRONG_REPLICAS", value_name = "N", value_parser = value_parser!(u8).range(1..=5))]
    pub replicas: Option<u8>,
}
