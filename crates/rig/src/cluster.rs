//! Starts NATS, every service and the bots as processes. Each service keeps its address across restarts.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::net::{TcpListener, UdpSocket};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, bail, ensure};
use rustix::process::Signal;
use serde_json::Value;
use throng_cluster::Secret;

use crate::process::Process;
use crate::{Setup, eventually};

pub const BOTS: &str = "bots";
pub const REFEREE: &str = "referee";

/// How many processes of each kind to run. Processes are named like `node-1`.
#[derive(Clone, Copy)]
pub struct Layout {
    pub nats_servers: usize,
    pub coordinators: usize,
    pub nodes: usize,
    pub gateways: usize,
    pub bots: u32,
    /// The JetStream storage limit, for all replicas together.
    pub max_store_mb: u32,
}

pub struct Cluster {
    pub layout: Layout,
    pub processes: Vec<Process>,
    pub nats_urls: Vec<String>,
    pub gateway_grpc: Vec<String>,
    pub gateway_http: Vec<String>,
    pub directory: PathBuf,
    coordinator_urls: String,
    throng: PathBuf,
    secret: String,
    next_port: u16,
}

impl Cluster {
    /// Starts every process, and returns once all the bots have joined.
    pub async fn start(setup: &Setup, layout: Layout, world: &str) -> anyhow::Result<Cluster> {
        fs::create_dir(&setup.directory).context("cannot make the directory")?;
        let random = || RandomState::new().hash_one(());
        let mut cluster = Cluster {
            layout,
            processes: Vec::new(),
            nats_urls: Vec::new(),
            gateway_grpc: Vec::new(),
            gateway_http: Vec::new(),
            directory: setup.directory.canonicalize()?,
            coordinator_urls: String::new(),
            throng: setup.throng.canonicalize().with_context(|| format!("no {}", setup.throng.display()))?,
            secret: format!("{:016x}{:016x}", random(), random()),
            next_port: 10_000 + (random() % 20_000) as u16,
        };
        cluster.start_nats(setup)?;
        cluster.start_services(world)?;
        eventually("the cluster to form", async || cluster.check_healthy(0).await).await?;
        // At debug level the bots log each disconnection, and the soak counts those lines.
        let mut bots = cluster.throng(&format!("bots --json --count {}", layout.bots));
        bots.env("THRONG_JOIN", cluster.gateway_http.join(",")).env("THRONG_LOG", "info,throng_bots=debug");
        cluster.processes.push(Process::start(BOTS, bots, &cluster.directory, None)?);
        eventually("the bots to join", async || cluster.check_healthy(layout.bots).await).await?;
        Ok(cluster)
    }

    /// Finds an unused loopback address. The port is below the kernel's ephemeral range, so that nothing takes the port
    /// while its service is down.
    fn free_address(&mut self) -> String {
        loop {
            self.next_port += 1;
            let address = format!("127.0.0.1:{}", self.next_port);
            if TcpListener::bind(&address).is_ok() && UdpSocket::bind(&address).is_ok() {
                return address;
            }
        }
    }

    fn start_nats(&mut self, setup: &Setup) -> anyhow::Result<()> {
        let routes = Vec::from_iter((0..self.layout.nats_servers).map(|_| self.free_address()));
        for (number, route) in (1..).zip(&routes) {
            let (name, address, max_mb) =
                (format!("nats-{number}"), self.free_address(), self.layout.max_store_mb);
            // The storage limit is set on the account, because a replicated stream loses its leader when it reaches the
            // server's own limit.
            let mut text = format!(
                "server_name: {name}\nlisten: {address}\njetstream {{ store_dir: {name} }}\nno_auth_user: rig\n\
                 accounts {{ rig {{ jetstream {{ max_file: {max_mb}MB }}, users: [{{ user: rig, password: rig }}] }} }}\n"
            );
            if routes.len() > 1 {
                let urls = Vec::from_iter(routes.iter().map(|route| format!("nats://{route}")));
                text += &format!("cluster {{ name: rig, listen: {route}, routes: {urls:?} }}\n");
            }
            fs::write(self.directory.join(format!("{name}.conf")), text)?;
            let mut command =
                Command::new(setup.nats_server.canonicalize().context("there is no nats-server")?);
            command.current_dir(&self.directory).args(["--config", &format!("{name}.conf")]);
            if routes.len() > 1 {
                // With more threads, nats-server 2.10.27 sometimes starts unable to send Raft messages.
                command.env("GOMAXPROCS", "1");
            }
            self.processes.push(Process::start(&name, command, &self.directory, None)?);
            self.nats_urls.push(format!("nats://{address}"));
        }
        Ok(())
    }

    fn start_services(&mut self, world: &str) -> anyhow::Result<()> {
        fs::create_dir(self.directory.join("world"))?;
        fs::write(self.directory.join("world/world.yaml"), world)?;
        let coordinators = Vec::from_iter((0..self.layout.coordinators).map(|_| self.free_address()));
        self.coordinator_urls = coordinators.join(",");
        for (number, grpc) in (1..).zip(coordinators) {
            self.start_service(
                &format!("coordinator-{number}"),
                &format!("coordinator --world world --grpc {grpc}"),
            )?;
        }
        for number in 1..=self.layout.nodes {
            self.start_service(&format!("node-{number}"), &format!("node --name node-{number}"))?;
        }
        (0..self.layout.gateways).try_for_each(|_| self.add_gateway())?;
        self.start_service(REFEREE, &format!("referee --gateway {}", self.gateway_grpc.join(","))).map(drop)
    }

    pub fn add_gateway(&mut self) -> anyhow::Result<()> {
        let (name, grpc, udp) =
            (format!("gateway-{}", self.gateway_grpc.len() + 1), self.free_address(), self.free_address());
        let http = self.start_service(&name, &format!("gateway --grpc {grpc} --udp {udp}"))?;
        self.gateway_grpc.push(grpc);
        self.gateway_http.push(http);
        Ok(())
    }

    /// Starts one `throng` service, and returns its HTTP address.
    fn start_service(&mut self, name: &str, line: &str) -> anyhow::Result<String> {
        let http = self.free_address();
        let command = self.throng(&format!("{line} --http {http}"));
        self.processes.push(Process::start(name, command, &self.directory, Some(http.clone()))?);
        Ok(http)
    }

    fn throng(&self, line: &str) -> Command {
        let mut command = Command::new(&self.throng);
        command.args(line.split_whitespace()).current_dir(&self.directory).env_clear().envs([
            ("THRONG_SECRET", &self.secret),
            ("THRONG_NATS", &self.nats_urls.join(",")),
            ("THRONG_REPLICAS", &self.layout.nats_servers.to_string()),
            ("THRONG_COORDINATOR", &self.coordinator_urls),
        ]);
        command
    }

    pub fn secret(&self) -> Secret {
        Secret::new(&self.secret)
    }

    pub fn process(&mut self, name: &str) -> anyhow::Result<&mut Process> {
        let found = self.processes.iter_mut().find(|process| process.name == name);
        found.with_context(|| format!("there is no {name}"))
    }

    /// The processes whose names start with `kind`.
    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Process> {
        self.processes.iter().filter(move |process| process.name.starts_with(kind))
    }

    /// Runs `throng status` or `throng audit` and returns its JSON output, whatever its exit status.
    pub async fn run_json(&self, command: &str) -> anyhow::Result<Value> {
        let mut throng = self.throng(&format!("{command} --json"));
        let output = tokio::task::spawn_blocking(move || throng.output()).await??;
        serde_json::from_slice(&output.stdout).with_context(|| {
            format!("`throng {command}` said: {}", String::from_utf8_lossy(&output.stderr).trim())
        })
    }

    /// Fails unless every node has regions, every region is running, and all gateways and `clients` clients are
    /// connected. Returns the status.
    pub async fn check_healthy(&self, clients: u32) -> anyhow::Result<Value> {
        let status = self.run_json("status").await?;
        let busy = rows(&status, "nodes").filter(|node| node["regions"] != 0).count();
        let moving =
            rows(&status, "placement").filter(|it| it["state"] == "claiming" || it["state"] == "releasing");
        let found = [&status["regions_unowned"], &status["gateways"], &status["clients"]];
        ensure!(
            (busy, moving.count()) == (self.layout.nodes, 0)
                && found == [0, self.layout.gateways as u32, clients],
            "the status is {status}"
        );
        Ok(status)
    }

    /// Fails unless the region logs hold `npcs` NPCs, each exactly once.
    pub async fn audit(&self, npcs: u64) -> anyhow::Result<Value> {
        let audit = eventually("the logs to be readable", async || self.run_json("audit").await).await?;
        let faults = ["missing", "doubled", "unknown", "damaged"].map(|key| &audit[key]);
        ensure!(audit["npcs"] == npcs && faults == [0; 4], "of {npcs} NPCs, the audit found {audit}");
        Ok(audit)
    }

    pub fn check_all_running(&mut self) -> anyhow::Result<()> {
        for process in &mut self.processes {
            if let Some(status) = process.exit_status() {
                bail!("{} ended by itself, with {status}", process.name);
            }
        }
        Ok(())
    }

    /// Stops the bots, and returns their JSON report.
    pub async fn stop_bots(&mut self) -> anyhow::Result<Value> {
        let bots = self.process(BOTS)?;
        bots.signal(Signal::TERM)?;
        eventually("the bots to stop", async || bots.exit_status().context("they still run")).await?;
        let report = bots.log()?.lines().find_map(|line| serde_json::from_str(line).ok());
        report.context("the bots made no report")
    }
}

pub fn rows<'a>(status: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    status[key].as_array().into_iter().flatten()
}
