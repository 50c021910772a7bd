//! The region nodes of `throng dev`, which the viewer can add to and kill.

use std::collections::HashMap;
use std::future::ready;

use throng_cluster::{Backend, Readiness, Secret, Trust};
use throng_gateway::{NodeChange, NodeRequest};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio_util::sync::CancellationToken;

/// The same limit as `--nodes` has.
const MAX_NODES: usize = 64;

pub struct Nodes {
    coordinator_url: String,
    secret: Secret,
    backend: Backend,
    stop: CancellationToken,
    tasks: JoinSet<anyhow::Result<()>>,
    running: HashMap<String, AbortHandle>,
    started: u32,
}

impl Nodes {
    pub fn new(coordinator_url: String, secret: Secret, backend: Backend, stop: CancellationToken) -> Nodes {
        let (tasks, running) = Default::default();
        Nodes { coordinator_url, secret, backend, stop, tasks, running, started: 0 }
    }

    pub fn add(&mut self, readiness: Readiness) -> String {
        self.started += 1;
        let name = format!("node-{}", self.started);
        let (coordinator_url, secret) = (self.coordinator_url.clone(), self.secret.clone());
        let config = throng_region_node::Config {
            name: name.clone(),
            coordinator_url,
            trust: Trust::default(),
            secret,
            threads: 0,
            readiness,
        };
        let node = throng_region_node::run(config, ready(Ok(self.backend.clone())), self.stop.clone());
        self.running.insert(name.clone(), self.tasks.spawn(node));
        name
    }

    /// Serves requests until a node fails, or all have stopped.
    pub async fn run(mut self, mut requests: mpsc::Receiver<NodeRequest>) -> anyhow::Result<()> {
        while !(self.stop.is_cancelled() && self.tasks.is_empty()) {
            let is_running = !self.stop.is_cancelled();
            tokio::select! {
                Some(NodeRequest { change, reply: answer }) = requests.recv(), if is_running => {
                    answer.send(self.apply(change)).ok();
                }
                Some(ended) = self.tasks.join_next() => match ended {
                    Err(error) if error.is_cancelled() => {}
                    ended => ended??,
                },
                () = self.stop.cancelled(), if is_running => {}
            }
        }
        Ok(())
    }

    fn apply(&mut self, change: NodeChange) -> Result<String, String> {
        match change {
            NodeChange::Add if self.running.len() >= MAX_NODES => {
                Err(format!("{MAX_NODES} nodes is the limit"))
            }
            NodeChange::Add => Ok(self.add(Readiness::default())),
            NodeChange::Kill(name) => {
                let node = self.running.remove(&name).ok_or(format!("this process runs no node {name:?}"))?;
                // Abort the task, so that as in a crash the node stores nothing and notifies nobody.
                node.abort();
                Ok(name)
            }
        }
    }
}
