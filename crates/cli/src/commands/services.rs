//! The commands that each run one service: `coordinator`, `node`, `gateway` and `referee`.

use std::net::SocketAddr;

use anyhow::Context;
use throng_cluster::{
    Backend, Metrics, OldestTls, Readiness, Role, Secret, ServerIdentity, bind_tcp, serve_grpc, serve_http,
    serve_routes, stop_on_signal,
};
use throng_proto::DESCRIPTORS;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use super::worlds::read_seed;
use crate::arguments::{Coordinator, Gateway, Nats, Node, Referee};

/// A process's HTTP and gRPC listeners. They stop after the service does, so that it can be monitored while it
/// drains.
pub struct Listeners {
    metrics: Metrics,
    tasks: JoinSet<anyhow::Result<()>>,
    stop: CancellationToken,
}

impl Listeners {
    /// Installs the metrics recorder. Call it before starting any service, or that service's metrics are lost.
    pub fn new() -> anyhow::Result<Listeners> {
        Ok(Listeners { metrics: Metrics::install()?, tasks: JoinSet::new(), stop: CancellationToken::new() })
    }

    pub async fn http(
        &mut self,
        address: SocketAddr,
        readiness: Vec<Readiness>,
        routes: axum::Router,
    ) -> anyhow::Result<SocketAddr> {
        let listener = bind_tcp("--http", address).await?;
        let bound = listener.local_addr()?;
        self.tasks.spawn(serve_http(listener, self.metrics.clone(), readiness, routes, self.stop.clone()));
        Ok(bound)
    }

    /// Serves a gateway's routes for players, and nothing else.
    pub async fn public_http(
        &mut self,
        address: SocketAddr,
        routes: axum::Router,
    ) -> anyhow::Result<SocketAddr> {
        let listener = bind_tcp("--public-http", address).await?;
        let bound = listener.local_addr()?;
        self.tasks.spawn(serve_routes("public_http", listener, routes, self.stop.clone()));
        Ok(bound)
    }

    pub fn grpc(
        &mut self,
        listener: tokio::net::TcpListener,
        routes: Routes,
        secret: Secret,
        identity: Option<ServerIdentity>,
    ) {
        self.tasks.spawn(serve_grpc(listener, routes, DESCRIPTORS, secret, identity, self.stop.clone()));
    }

    /// Runs `service` to its end, or until a listener fails.
    pub async fn serve(mut self, service: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
        let result = tokio::select! {
            result = service => result,
            Some(ended) = self.tasks.join_next() => ended?,
        };
        self.stop.cancel();
        self.tasks.join_all().await;
        result
    }
}

async fn connect(nats: &Nats, readiness: &Readiness) -> anyhow::Result<Backend> {
    Backend::nats(nats.servers.access(), nats.replicas.map(usize::from), readiness).await
}

pub async fn coordinator(flags: Coordinator) -> anyhow::Result<()> {
    let (secret, seed) = (Secret::required()?, flags.world.as_deref().map(read_seed).transpose()?);
    let (stop, mut listeners, readiness) = (stop_on_signal()?, Listeners::new()?, Readiness::default());
    let server = throng_coordinator::Server::new(&secret, readiness.clone());
    listeners.grpc(
        bind_tcp("--grpc", flags.grpc).await?,
        server.routes(Routes::default()),
        secret,
        flags.tls.read(OldestTls::V1_3)?,
    );
    listeners.http(flags.http, vec![readiness.clone()], axum::Router::new()).await?;
    listeners.serve(server.run(connect(&flags.nats, &readiness), seed, stop)).await
}

pub async fn node(flags: Node) -> anyhow::Result<()> {
    let (secret, name) = (Secret::required()?, flags.name.map_or_else(host_name, Ok)?);
    let (stop, mut listeners, readiness) = (stop_on_signal()?, Listeners::new()?, Readiness::default());
    let (coordinator_url, threads) = (flags.coordinator.coordinator, flags.threads.map_or(0, usize::from));
    let trust = flags.coordinator.ca.read()?;
    let config = throng_region_node::Config {
        name,
        coordinator_url,
        trust,
        secret,
        threads,
        readiness: readiness.clone(),
    };
    listeners.http(flags.http, vec![readiness.clone()], axum::Router::new()).await?;
    listeners.serve(throng_region_node::run(config, connect(&flags.nats, &readiness), stop)).await
}

fn host_name() -> anyhow::Result<String> {
    let name = throng_os::host_name().filter(|name| !name.is_empty());
    name.context("this host has no name, so the node needs --name")
}

pub async fn gateway(flags: Gateway) -> anyhow::Result<()> {
    let (secret, coordinator_url) = (Secret::required()?, flags.coordinator.coordinator);
    let (stop, mut listeners, readiness) = (stop_on_signal()?, Listeners::new()?, Readiness::default());
    let config = throng_gateway::Config {
        coordinator_url,
        trust: flags.coordinator.ca.read()?,
        udp: flags.udp,
        advertise: flags.advertise,
        threads: flags.threads.map_or(0, usize::from),
        secret: secret.clone(),
        readiness: readiness.clone(),
    };
    let server = throng_gateway::Server::bind(config)?;
    listeners.grpc(
        bind_tcp("--grpc", flags.grpc).await?,
        server.grpc_routes(Routes::default()),
        secret.clone(),
        flags.tls.read(OldestTls::V1_2)?,
    );
    let access = throng_gateway::Access { guests: flags.web.guests, origins: flags.web.pages.origins };
    if let Some(address) = flags.web.pages.public_http {
        listeners.public_http(address, server.http_routes(access.clone(), None)?).await?;
    }
    let admin = throng_gateway::AdminAccess { secrets: vec![secret], dev_nodes: None };
    listeners.http(flags.http, vec![readiness.clone()], server.http_routes(access, Some(admin))?).await?;
    listeners.serve(server.run(connect(&flags.nats, &readiness), stop)).await
}

pub async fn referee(flags: Referee) -> anyhow::Result<()> {
    let key = Role::Game.required_key()?;
    let (stop, mut listeners, readiness) = (stop_on_signal()?, Listeners::new()?, Readiness::default());
    if let Some(address) = flags.http {
        listeners.http(address, vec![readiness.clone()], axum::Router::new()).await?;
    }
    listeners
        .serve(throng_referee::run(
            throng_referee::Config { gateway_urls: flags.gateway, trust: flags.ca.read()?, key, readiness },
            stop,
        ))
        .await
}
