//! Measures how wrong a client's picture is in a crowd, how long a joiner waits for it, and what overload does to it.
//!
//! The true positions come through a second gateway, which has no clients and so is never late.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::value_parser;
use throng_client::{Client, EntityId, GatewayAddress, NpcId, Vec3};
use tokio::time::sleep;

use super::observer::Observer;
use super::{MetricsSample, levels, open_field, print_costs};
use crate::cluster::{Cluster, Layout};
use crate::cpu_limit::CpuLimit;
use crate::metrics::Metrics;
use crate::{Setup, TIMEOUT, eventually, quantile};

const GATEWAY: &str = "gateway-1";
const VIEW_M: f32 = 150.0;
const DISTANCES_M: [f32; 3] = [15.0, 50.0, VIEW_M];
/// Not a multiple of the tick, so that samples fall in every part of a tick.
const SAMPLE_GAP: Duration = Duration::from_millis(130);
/// The start of an overload is reported apart, since the gateway has yet to shed anything.
const ONSET: Duration = Duration::from_secs(3);
const JOINERS: usize = 5;
/// A gateway carries its clients at level 0 while it is busy for this share of the time.
const FULL_LOAD: f64 = 0.8;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_name = "N", default_value_t = 4000, value_parser = value_parser!(u64).range(2500..))]
    npcs: u64,
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = value_parser!(u32).range(1..=8000))]
    bots: u32,
    /// The world's side in metres
    #[arg(long, value_name = "M", default_value_t = 300, value_parser = value_parser!(u32).range(250..))]
    side: u32,
    /// How long to warm up, and how long to measure
    #[arg(long, value_name = "D", default_value = "20s", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// Then limit the gateway's processor time, so that the bots are this many times what it can carry
    #[arg(long, value_name = "TIMES", value_parser = value_parser!(u8).range(1..=20))]
    overload: Option<u8>,
}

pub async fn run(setup: &Setup, options: Options) -> anyhow::Result<()> {
    let Options { npcs, bots, side, duration, overload } = options;
    let layout = Layout { nats_servers: 1, coordinators: 1, nodes: 1, gateways: 1, bots, max_store_mb: 4096 };
    let mut cluster = Cluster::start(setup, layout, &open_field(npcs, Some(side))?).await?;
    cluster.add_gateway()?;
    let mut observer =
        eventually("the second gateway", async || Observer::connect(&cluster, VIEW_M).await).await?;
    observer.place(Vec3::new(side as f32 / 2.0, side as f32 / 2.0, 0.0), Vec3::ZERO);
    let address = GatewayAddress::discover(&cluster.gateway_http[0]).await?;
    let mut client = observer.join(&address).await?;
    sleep(duration).await;

    let (first, cpu_s) = (MetricsSample::take(&cluster).await?, cluster.process(GATEWAY)?.cpu_s()?);
    let (bytes, npcs_seen) = (client.stats().bytes_received, client.view().len());
    println!("{npcs} NPCs and {bots} bots. The client sees {npcs_seen} of them.\n");
    print_errors(&observer, &mut client, duration).await?;
    let (last, seconds) = (MetricsSample::take(&cluster).await?, first.at.elapsed().as_secs_f64());
    let cores = (cluster.process(GATEWAY)?.cpu_s()? - cpu_s) / seconds;
    println!("payload: {:.0} bytes a second", (client.stats().bytes_received - bytes) as f64 / seconds);
    let mut waits_s = Vec::new();
    for _ in 0..JOINERS {
        waits_s.push(time_a_join(&mut observer, &address).await?.as_secs_f64());
    }
    println!("until a joiner has its whole view: {waits_s:.2?} s");
    println!("the gateway's levels so far: {:?}\n", levels(cluster.process(GATEWAY)?)?);
    print_costs(&cluster, &first, &last)?;

    if let Some(times) = overload {
        let limit = cores / FULL_LOAD / f64::from(times);
        println!("\nWith the gateway limited to {:.1}% of a core:", 100.0 * limit);
        let cpu_limit = CpuLimit::start(cluster.process(GATEWAY)?, limit)?;
        println!("the first {ONSET:?}");
        print_errors(&observer, &mut client, ONSET).await?;
        println!("the next {:?}", 2 * duration);
        print_errors(&observer, &mut client, 2 * duration).await?;
        let newcomer = observer.join(&address).await;
        println!(
            "a newcomer: {}",
            newcomer.map_or_else(|error| error.to_string(), |_| "admitted".to_owned())
        );
        drop(cpu_limit);
        let lifted_at = Instant::now();
        eventually("level 0", async || {
            let level =
                Metrics::scrape(cluster.process(GATEWAY)?).await?.sum("throng_gateway_degradation_level")?;
            ensure!(level == 0.0, "the level is {level}");
            Ok(())
        })
        .await?;
        let levels = levels(cluster.process(GATEWAY)?)?;
        println!(
            "levels: {levels:?}, and 0 again {:.0} s after the limit was lifted",
            lifted_at.elapsed().as_secs_f64()
        );
    }
    cluster.check_all_running()?;
    let report = cluster.stop_bots().await?;
    println!("\nbots, since they joined: {} disconnects, {} kills", report["disconnects"], report["kills"]);
    ensure!(report["disconnects"] == 0, "a bot was disconnected");
    Ok(())
}

/// Prints how far from their true positions the client draws NPCs. A missing NPC counts as an error of the whole view.
async fn print_errors(observer: &Observer, client: &mut Client, duration: Duration) -> anyhow::Result<()> {
    let (end, centre) = (Instant::now() + duration, observer.position());
    let mut errors_m = DISTANCES_M.map(|_| Vec::new());
    while Instant::now() < end {
        sleep(SAMPLE_GAP).await;
        ensure!(client.disconnect_reason().is_none(), "the client was disconnected");
        while client.poll_event().is_some() {}
        let time = client.render_time();
        let view = client.view();
        for (&id, npc) in observer.nearby.borrow().iter() {
            let Some(position) = npc.position(time.ticks()) else { continue };
            let drawn = view.get(EntityId::Npc(NpcId(id))).map(|entity| entity.position_at(time));
            let error_m = f64::from(drawn.map_or(VIEW_M, |drawn| drawn.distance(position)));
            let within = DISTANCES_M
                .iter()
                .zip(&mut errors_m)
                .filter(|(limit_m, _)| position.distance(centre) <= **limit_m);
            within.for_each(|(_, errors_m)| errors_m.push(error_m));
        }
    }
    for (limit_m, errors_m) in DISTANCES_M.iter().zip(errors_m) {
        let at =
            |share| quantile(&errors_m, share).with_context(|| format!("no NPC came within {limit_m} m"));
        let (median, p99, largest, count) = (at(0.5)?, at(0.99)?, at(1.0)?, errors_m.len());
        println!(
            "error within {limit_m} m: p50 {median:.2} m, p99 {p99:.2} m, largest {largest:.2} m, of {count}"
        );
    }
    Ok(())
}

/// The time from the first packet of the handshake until the client has loaded, and holds every NPC within the view.
async fn time_a_join(observer: &mut Observer, address: &GatewayAddress) -> anyhow::Result<Duration> {
    let (started, centre) = (Instant::now(), observer.position());
    let mut client = observer.join(address).await?;
    loop {
        sleep(Duration::from_millis(20)).await;
        ensure!(started.elapsed() < TIMEOUT, "a joiner never had its whole view");
        let ticks = client.render_time().ticks();
        let (view, nearby) = (client.view(), observer.nearby.borrow());
        let mut in_view = nearby
            .iter()
            .filter(|(_, npc)| npc.position(ticks).is_some_and(|it| it.distance(centre) <= VIEW_M));
        if !view.is_loading() && in_view.all(|(&id, _)| view.get(EntityId::Npc(NpcId(id))).is_some()) {
            return Ok(started.elapsed());
        }
    }
}
