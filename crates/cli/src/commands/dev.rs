//! `throng dev`: a whole cluster in one process. It runs the production services, over gRPC and QUIC on loopback.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use anyhow::Context;
use throng_cluster::{
    Backend, CoordinatorClient, Readiness, Role, Secret, Trust, bind_tcp, coordinator_client, stop_on_signal,
};
use throng_coordinator::{NeedsMigration, WorldSource};
use throng_proto::coordinator::{StatusRequest, StatusResponse};
use throng_wire::TicketKey;
use throng_world::Files;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use super::admin::Admin;
use super::migrate::migrate_store;
use super::nodes::Nodes;
use super::reload::{reload_on_save, report_refused, report_reloaded};
use super::services::Listeners;
use super::worlds::read_source;
use super::{counted, print, print_err, thousands};
use crate::arguments::Dev;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const PORT_RELEASE_TIMEOUT: Duration = Duration::from_secs(10);

/// Services that stop together.
#[derive(Default)]
struct ServiceGroup {
    tasks: JoinSet<anyhow::Result<()>>,
    stop: CancellationToken,
}

impl ServiceGroup {
    async fn finish(mut self) -> anyhow::Result<()> {
        self.stop.cancel();
        while let Some(ended) = self.tasks.join_next().await {
            ended??;
        }
        Ok(())
    }
}

struct Addresses {
    http: SocketAddr,
    /// The bearer token for the admin calls at `http`.
    token: String,
    public_http: Option<SocketAddr>,
    udp: SocketAddr,
    grpc: SocketAddr,
}

/// What lasts for the whole process, though a migration stops every service and starts it again.
struct DevCluster {
    /// Once a listener is bound, its flag holds the port that it was given.
    flags: Dev,
    secret: Secret,
    admin_token: String,
    admin_secrets: Vec<Secret>,
    /// `None` until the first run has connected.
    backend: Option<Backend>,
    signalled: CancellationToken,
    /// Cancelled by a signal, and by `--duration`.
    stop: CancellationToken,
    /// When the banner was printed.
    announced_at: Option<Instant>,
}

pub async fn dev(flags: Dev) -> anyhow::Result<()> {
    let demo = || Ok(WorldSource { files: Files::demo(), path: None });
    let mut source = flags.world.as_deref().map_or_else(demo, read_source)?;
    let (secret, signalled) = (choose_secret(&flags)?, stop_on_signal()?);
    let stop = signalled.child_token();
    if let Some(duration) = flags.duration {
        let stop = stop.clone();
        tokio::spawn(async move {
            tokio::time::sleep(duration).await;
            stop.cancel();
        });
    }
    let (admin_token, admin_secrets) = admin_credentials(&secret)?;
    let mut cluster = DevCluster {
        flags,
        secret,
        admin_token,
        admin_secrets,
        backend: None,
        signalled,
        stop,
        announced_at: None,
    };
    let mut saved = match run_services(&mut cluster, Some(source.clone()), &source.files).await {
        Err(error) if error.is::<NeedsMigration>() && source.path.is_some() => {
            migrate(&cluster, &source).await?;
            run_services(&mut cluster, None, &source.files).await?
        }
        ended => ended?,
    };
    while let Some(next) = saved {
        source = next;
        migrate(&cluster, &source).await.unwrap_or_else(|error| report_refused(&error));
        saved = run_services(&mut cluster, None, &source.files).await?;
    }
    Ok(())
}

/// Migrates the store once the services have stopped, and waits until they can start again.
async fn migrate(cluster: &DevCluster, source: &WorldSource) -> anyhow::Result<()> {
    print_err("\nMigrating the cluster, as the world has a change that cannot be made live.\n");
    let Backend { store, bus } = cluster.backend.clone().context("there is no store to migrate")?;
    let migrated = migrate_store(store, cluster.flags.nats.is_some().then_some(&*bus), source).await;
    // QUIC keeps its socket until the last connection has finished closing.
    let is_port_free = || UdpSocket::bind(cluster.flags.udp).is_ok();
    tokio::time::timeout(PORT_RELEASE_TIMEOUT, wait_until(is_port_free)).await.ok();
    migrated.map(|migrated| report_reloaded(migrated.version, &migrated.changes))
}

/// Runs every service until the process must stop, or until a world is saved that needs a migration. Returns that world.
/// `seed` is the coordinator's `--world`, and `files` are the directory's files as they were last taken or refused.
async fn run_services(
    cluster: &mut DevCluster,
    seed: Option<WorldSource>,
    files: &Files,
) -> anyhow::Result<Option<WorldSource>> {
    let DevCluster { flags, secret, admin_token, admin_secrets, backend, signalled, stop, announced_at } =
        cluster;
    let mut listeners = Listeners::new()?;
    let mut all_readiness = Vec::new();
    let mut new_readiness = || all_readiness.push_mut(Readiness::default()).clone();

    let grpc = bind_tcp("--grpc", flags.grpc).await?;
    flags.grpc = grpc.local_addr()?;
    let grpc_address = reachable(flags.grpc);
    let grpc_url = format!("http://{grpc_address}");
    let (coordinator_ready, gateway_ready) = (new_readiness(), new_readiness());
    let nodes_ready: Vec<Readiness> = (0..flags.nodes).map(|_| new_readiness()).collect();
    let referee_ready = (!flags.no_referee).then(new_readiness);
    let coordinator = throng_coordinator::Server::new(secret, coordinator_ready.clone());
    let gateway = throng_gateway::Server::bind(throng_gateway::Config {
        coordinator_url: grpc_url.clone(),
        trust: Trust::default(),
        udp: flags.udp,
        advertise: None,
        threads: 0,
        secret: secret.clone(),
        readiness: gateway_ready.clone(),
    })?;
    listeners.grpc(grpc, gateway.grpc_routes(coordinator.routes(Routes::default())), secret.clone(), None);
    let (dev_nodes, node_requests) = tokio::sync::mpsc::channel(1);
    let access = throng_gateway::Access { guests: true, origins: flags.web.origins.clone() };
    if let Some(address) = &mut flags.web.public_http {
        *address = listeners.public_http(*address, gateway.http_routes(access.clone(), None)?).await?;
    }
    let admin = throng_gateway::AdminAccess { secrets: admin_secrets.clone(), dev_nodes: Some(dev_nodes) };
    let routes = gateway.http_routes(access, Some(admin))?;
    (flags.http, flags.udp) =
        (listeners.http(flags.http, all_readiness.clone(), routes).await?, gateway.udp_address());
    let (http, public_http) = (reachable(flags.http), flags.web.public_http.map(reachable));
    let addresses =
        Addresses { http, token: admin_token.clone(), public_http, udp: flags.udp, grpc: grpc_address };

    if backend.is_none() {
        *backend = match &flags.nats {
            Some(url) => {
                let backend = Backend::nats(flags.cluster.on(url.into()), None, &coordinator_ready);
                stop.run_until_cancelled(backend).await.transpose()?
            }
            None => Some(Backend::in_memory()),
        };
    }
    let Some(backend) = backend else {
        let awaited = coordinator_ready.awaited().unwrap_or_default();
        anyhow::ensure!(signalled.is_cancelled(), "--duration ran out while waiting for {awaited}");
        return Ok(None);
    };
    let connected = || std::future::ready(Ok(backend.clone()));

    // Each group stops before the groups that it depends on, so shutdown logs no errors.
    let [mut players, mut edge, mut nodes, mut core] = std::array::from_fn(|_| ServiceGroup::default());
    core.tasks.spawn(coordinator.run(connected(), seed, core.stop.clone()));
    let start_the_rest = async {
        wait_until(|| coordinator_ready.is_ready()).await;
        let mut pool = Nodes::new(grpc_url.clone(), secret.clone(), backend.clone(), nodes.stop.clone());
        for readiness in nodes_ready {
            pool.add(readiness);
        }
        nodes.tasks.spawn(pool.run(node_requests));
        edge.tasks.spawn(gateway.run(connected(), edge.stop.clone()));
        if let Some(readiness) = referee_ready {
            let config = throng_referee::Config {
                gateway_urls: vec![grpc_url.clone()],
                trust: Trust::default(),
                key: secret.key(Role::Game),
                readiness,
            };
            let (stop, gateway_ready) = (players.stop.clone(), gateway_ready.clone());
            players.tasks.spawn(async move {
                stop.run_until_cancelled(wait_until(|| gateway_ready.is_ready())).await;
                throng_referee::run(config, stop).await
            });
        }
        if flags.bots > 0 {
            let (join_urls, ticket_key) =
                (vec![format!("http://{http}")], TicketKey::new(&secret.key(Role::Ticket)));
            let options = throng_bots::Options {
                join_urls,
                authorities: Default::default(),
                count: flags.bots,
                duration: None,
                ticket_key,
            };
            let (stop, all_readiness) = (players.stop.clone(), all_readiness.clone());
            players.tasks.spawn(async move {
                match stop
                    .run_until_cancelled(wait_until(|| all_readiness.iter().all(Readiness::is_ready)))
                    .await
                {
                    Some(()) => throng_bots::run(options, stop).await.map(drop),
                    None => Ok(()),
                }
            });
        }
        let admin = Admin::new(&grpc_url, &Trust::default(), &secret.key(Role::Admin))?;
        let reload = async {
            let dir = flags.world.as_deref()?;
            Some(reload_on_save(&admin, &*backend.store, dir, files.clone()).await)
        };
        let status_client = coordinator_client(&grpc_url, secret, Role::Admin)?;
        tokio::select! {
            Some(saved) = reload => return Ok(Some(saved)),
            result = watch(status_client, &all_readiness, &addresses, announced_at) => result,
            Some(ended) = players.tasks.join_next() => ended?,
            Some(ended) = edge.tasks.join_next() => ended?,
            Some(ended) = nodes.tasks.join_next() => ended?,
        }
        .map(|()| None)
    };
    let result = tokio::select! {
        result = start_the_rest => result,
        Some(ended) = core.tasks.join_next() => ended?.map(|()| None),
        () = stop.cancelled() => Ok(None),
    };
    if std::io::stderr().is_terminal() {
        print_err("\n");
    }
    let shut_down = async {
        for group in [players, edge, nodes, core] {
            group.finish().await?;
        }
        Ok(())
    };
    let shut_down = listeners.serve(shut_down).await;
    result.and_then(|saved| shut_down.map(|()| saved))
}

fn choose_secret(flags: &Dev) -> anyhow::Result<Secret> {
    Ok(Secret::from_env()?.unwrap_or_else(|| {
        if [flags.http, flags.udp, flags.grpc]
            .iter()
            .chain(&flags.web.public_http)
            .any(|address| !address.ip().is_loopback())
        {
            tracing::warn!(
                "other machines can connect, and the development secret is public: set THRONG_SECRET"
            );
        }
        Secret::development()
    }))
}

/// Generates this run's admin token, and lists the secrets whose admin key authorises the HTTP admin calls.
///
/// The development secret is never listed: it is public, and a proxy can forward anyone to a loopback address.
fn admin_credentials(secret: &Secret) -> anyhow::Result<(String, Vec<Secret>)> {
    let run_secret = Secret::random()?;
    let is_private = secret.key(Role::Admin) != Secret::development().key(Role::Admin);
    let token = run_secret.key(Role::Admin);
    Ok((token, [run_secret].into_iter().chain(is_private.then(|| secret.clone())).collect()))
}

/// Where this machine can reach a listener that is bound to `address`.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}

async fn wait_until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Prints where to connect once the world is running, and then keeps a status line up to date.
async fn watch(
    mut coordinator: CoordinatorClient,
    all_readiness: &[Readiness],
    addresses: &Addresses,
    announced_at: &mut Option<Instant>,
) -> anyhow::Result<()> {
    wait_until(|| all_readiness.iter().all(Readiness::is_ready)).await;
    let on_terminal = std::io::stderr().is_terminal();
    loop {
        // A call can fail when the process wakes from being suspended, which is no reason to stop.
        let status = coordinator.status(StatusRequest {}).await.ok().map(tonic::Response::into_inner);
        let is_running =
            |status: &StatusResponse| status.regions.iter().all(|region| !region.node.is_empty());
        let Some(status) = status.filter(|status| announced_at.is_some() || is_running(status)) else {
            tokio::time::sleep(POLL_INTERVAL).await;
            continue;
        };
        if announced_at.is_none() {
            print(banner(&status, addresses))?;
        }
        let line = status_line(&status, announced_at.get_or_insert_with(Instant::now).elapsed());
        print_err(if on_terminal { format!("\r\x1b[K{line}\r") } else { line + "\n" });
        tokio::time::sleep(Duration::from_secs(if on_terminal { 1 } else { 5 })).await;
    }
}

fn banner(status: &StatusResponse, Addresses { http, token, public_http, udp, grpc }: &Addresses) -> String {
    let for_players = public_http.unwrap_or(*http);
    format!(
        "Throng is running the world {:?}. Ctrl-C stops it.

  Play and watch at http://{http}/#token={token}

  Clients       http://{for_players}/join, then QUIC on udp://{udp}
  Game servers  http://{grpc}
  Metrics       http://{http}/metrics

  More bots     throng bots --join http://{for_players} --count 100
  Region map    throng status --coordinator http://{grpc}
",
        status.world
    )
}

fn status_line(status: &StatusResponse, running: Duration) -> String {
    let awake = status.regions.iter().filter(|region| region.state().label() == "awake").count();
    format!(
        "{}s | {} NPCs | {} | {awake}/{} regions awake | {} | tick {:.1} ms",
        running.as_secs(),
        thousands(status.npcs),
        counted(status.nodes.len() as u64, "node"),
        status.regions.len(),
        counted(status.clients.into(), "client"),
        f64::from(status.nodes.iter().map(|node| node.tick_us).max().unwrap_or(0)) / 1000.0,
    )
}
