//! Counts the UDP packets and bytes that one client on a calm field sends and receives, with a relay between the two ends.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Context;
use throng_client::{GatewayAddress, Input, Vec3};
use tokio::net::UdpSocket;
use tokio::sync::watch;
use tokio::time::sleep;

use super::observer::Observer;
use super::open_field;
use crate::Setup;
use crate::cluster::{Cluster, Layout};

const NPCS: u64 = 10_000;
const START: Vec3 = Vec3::new(500.0, 1000.0, 0.0);
const WALK_M_PER_S: f32 = 5.0;
/// Long enough for the view to load, and for the first quick pings.
const SETTLING_TIME: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Options {
    /// How long to measure a player who stands, and then one who walks
    #[arg(long, value_name = "D", default_value = "30s", value_parser = humantime::parse_duration)]
    duration: Duration,
}

/// Packets and their UDP payload.
#[derive(Clone, Copy, Default)]
struct Count {
    packets: usize,
    bytes: usize,
}

pub async fn run(setup: &Setup, Options { duration }: Options) -> anyhow::Result<()> {
    let layout =
        Layout { nats_servers: 1, coordinators: 1, nodes: 1, gateways: 1, bots: 0, max_store_mb: 4096 };
    let mut cluster = Cluster::start(setup, layout, &open_field(NPCS, None)?).await?;
    let mut observer = Observer::connect(&cluster, 0.0).await?;
    let join: serde_json::Value = serde_json::from_str(&cluster.process("gateway-1")?.get("/join").await?)?;
    let [udp, pin] = ["udp", "certificate_sha256"].map(|key| join[key].as_str().unwrap_or_default());
    let (relay, counts) = (UdpSocket::bind("127.0.0.1:0").await?, watch::Sender::default());
    let through_relay = GatewayAddress::new(&relay.local_addr()?.to_string(), pin)?;
    tokio::spawn(run_relay(relay, udp.parse()?, counts.clone()));
    let mut client = observer.join(&through_relay).await?;
    for (name, velocity) in [("standing", Vec3::ZERO), ("walking", Vec3::X * WALK_M_PER_S)] {
        observer.place(START, velocity);
        client.set_input(Input { movement: [velocity.x as i8, 0], ..Input::default() })?;
        sleep(SETTLING_TIME).await;
        counts.send_replace(Default::default());
        sleep(duration).await;
        let [down, up] = counts.borrow().map(|Count { packets, bytes }| {
            let [packets, bytes] = [packets, bytes].map(|count| count as f64 / duration.as_secs_f64());
            format!("{bytes:.0} B/s in {packets:.1} packets")
        });
        println!("{name}, with {} in view: down {down}, up {up}", client.view().len());
    }
    client.disconnect_reason().is_none().then_some(()).context("the client was disconnected")
}

/// Counts the packets down in the first count, and the packets up in the second.
async fn run_relay(
    socket: UdpSocket,
    gateway: SocketAddr,
    counts: watch::Sender<[Count; 2]>,
) -> std::io::Result<()> {
    let (mut buffer, mut client) = ([0; 2048], gateway);
    loop {
        let (bytes, from) = socket.recv_from(&mut buffer).await?;
        let is_up = from != gateway;
        client = if is_up { from } else { client };
        counts.send_modify(|counts| {
            let count = &mut counts[usize::from(is_up)];
            *count = Count { packets: count.packets + 1, bytes: count.bytes + bytes };
        });
        socket.send_to(&buffer[..bytes], if is_up { gateway } else { client }).await?;
    }
}
