//! Runs the horde benchmark on a cluster of real processes, to show whether one node carries it without shedding work.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::value_parser;
use throng_cluster::{Bearer, Role, grpc_channel};
use throng_proto::game::game_service_client::GameServiceClient;
use throng_testbed::{HordeGame, HordeOptions};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::{MetricsSample, print_costs, print_levels, print_times};
use crate::cluster::{Cluster, Layout};
use crate::{Setup, TIMEOUT};

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_name = "N", default_value_t = 5_000, value_parser = value_parser!(u32).range(1..=100_000))]
    npcs: u32,
    /// The side of the base, in metres
    #[arg(long, value_name = "M", default_value_t = 100, value_parser = value_parser!(u16).range(20..=1_000))]
    base: u16,
    /// Shut the gates with walls that the horde has to break
    #[arg(long)]
    sealed: bool,
    /// The horde attacks the defenders and the bots. The run then lasts for the whole limit
    #[arg(long)]
    fight: bool,
    /// Clients that roam the map
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(1..=8000))]
    bots: u32,
    /// The longest run, in seconds
    #[arg(long, value_name = "S", default_value_t = 400)]
    limit: u32,
}

pub async fn run(setup: &Setup, options: Options) -> anyhow::Result<()> {
    let Options { npcs, base, sealed, fight, bots, limit } = options;
    let mut game = HordeGame::new(HordeOptions {
        npcs,
        base_m: base.into(),
        is_sealed: sealed,
        fights: fight,
        limit_s: limit,
    });
    let layout = Layout { nats_servers: 1, coordinators: 1, nodes: 1, gateways: 1, bots, max_store_mb: 4096 };
    let mut cluster = Cluster::start(setup, layout, &game.world()).await?;
    let (requests, outgoing) = mpsc::unbounded_channel();
    requests.send(HordeGame::hello())?;
    let key = Bearer::new(&cluster.secret().key(Role::Game))?;
    let mut gateway = GameServiceClient::with_interceptor(grpc_channel(&cluster.gateway_grpc[0])?, key);
    let mut responses = gateway.play(UnboundedReceiverStream::new(outgoing)).await?.into_inner();

    let first = MetricsSample::take(&cluster).await?;
    let end = Instant::now() + Duration::from_secs(limit.into());
    while !game.have_all_ended() && Instant::now() < end {
        let response = tokio::time::timeout(TIMEOUT, responses.message()).await??;
        requests.send(game.handle([response.context("the gateway ended the stream")?])?)?;
    }
    ensure!(game.is_marching(), "the base was not built");
    cluster.check_all_running()?;
    let last = MetricsSample::take(&cluster).await?;
    let (seconds, npcs) = ((last.at - first.at).as_secs_f64(), game.npcs());
    println!(
        "Of {npcs} NPCs, {} arrived and {} were killed in {seconds:.0} s. {} walls fell.\n",
        game.arrived, game.killed, game.walls_fallen
    );
    print_costs(&cluster, &first, &last)?;
    print_levels(&cluster, &first)?;
    let (nodes, gateway) = (last.nodes.since(&first.nodes), last.gateway.since(&first.gateway));
    println!("ticks over their period: {}", nodes.sum("throng_tick_overruns_total")?);
    print_times("tick", &nodes, "throng_tick_duration_seconds")?;
    let bytes = gateway.sum("throng_client_sent_bytes_total")? / f64::from(bots) / seconds;
    println!("payload: {bytes:.0} bytes a second for each client");
    println!("audit: {}", cluster.audit(npcs.into()).await?);
    Ok(())
}
