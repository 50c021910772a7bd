//! Every command and flag. Scripts rely on these names, so none may change.

mod map;
mod nats;
mod tls;
mod web;

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Args, Parser, Subcommand, value_parser};
use throng_cluster::Role;

pub use self::map::{LevelFlags, MapCommand, MapPath, MapSource};
pub use self::nats::{Cluster, Nats, NatsServers};
pub use self::tls::{TlsCa, TlsIdentity};
use self::web::{GatewayWeb, Web};

pub const COORDINATOR: &str = "http://127.0.0.1:7410";

/// A sharded, server-authoritative NPC AI cluster for multiplayer games.
///
/// With no command it runs `dev`. The coordinator, nodes and gateways need the cluster's secret in THRONG_SECRET.
/// The rest need only their role's key, which `throng key` prints: THRONG_ADMIN_KEY for `status`, `drain`, `push`,
/// `rollback` and `explain`, THRONG_GAME_KEY for `referee`, and THRONG_TICKET_KEY for `ticket` and `bots`. Add _FILE to
/// any of these variables to name a file that holds the value.
#[derive(Parser)]
#[command(name = "throng", version, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten, next_help_heading = "Options of dev")]
    pub dev: Dev,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a whole cluster, the referee and a few bots in one process
    Dev(Dev),
    /// Assign regions to nodes. Of several, one leads and the others stand by
    Coordinator(Coordinator),
    /// Run NPCs. SIGTERM hands the node's regions over before it exits
    Node(Node),
    /// Serve clients and game servers
    Gateway(Gateway),
    /// Run the stock game server
    Referee(Referee),
    /// Join with real clients that walk and fight
    Bots(Bots),
    /// Show nodes, regions and load
    Status(Status),
    /// Move a node's regions to the others, and wait until it is empty
    Drain(Drain),
    /// Check a world, store it, and activate it once every node has it
    Push(Push),
    /// Undo the last push
    Rollback(CoordinatorUrl),
    /// Carry a stopped cluster over to a world that cannot be pushed, such as one with another region grid or tick rate
    Migrate(Migrate),
    /// Show why an NPC is doing what it is doing
    Explain(Explain),
    /// Replay the logs, changing nothing, and fail if an NPC is missing or owned twice
    Audit(Audit),
    /// Rebuild a damaged region's log from what can still be read, and say what is lost
    Recover(Recover),
    /// Rebuild the coordinator's state or world from the regions' logs, after NATS has lost it. Stop the coordinators first
    RecoverState(RecoverState),
    /// Make a stopped cluster's store accept the secret in THRONG_SECRET, and no other
    Rekey(NatsServers),
    /// Sign a ticket with which one client may join once
    Ticket(Ticket),
    /// Print the key for one role, derived from the secret
    Key(Key),
    /// Make a certificate for each machine of a cluster, and the authority that signs them
    Certs(Certs),
    /// Measure the open-field workload on one core
    Bench(Bench),
    /// Put a cluster through seeded faults on virtual time, and check that it keeps its guarantees
    Simulate(Simulate),
    /// Start a world, with scenarios that pass
    Init(WorldDir),
    /// Report every problem in a world and its scenario files
    Check(WorldDir),
    /// Print the JSON Schema of world files, for an editor's completion
    Schema,
    /// Run a world's scenario files on virtual time, with no cluster
    Test(Test),
    /// Set seeded players on a world, and write a failing scenario for each way that its NPCs look broken
    Playtest(Playtest),
    /// Look at a Tiled or Moving AI map, or at one of a world's maps
    #[command(subcommand)]
    Map(MapCommand),
    /// Print a script that completes commands and flags, as in `source <(throng completions bash)`
    Completions(Completions),
}

#[derive(Args)]
pub struct Dev {
    /// The world's directory, reloaded whenever a file is saved [default: the built-in demo]
    #[arg(long, env = "THRONG_WORLD", value_name = "DIR")]
    pub world: Option<PathBuf>,
    /// Region nodes to run
    #[arg(long, env = "THRONG_NODES", value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(1..=64))]
    pub nodes: u32,
    /// Bots to run
    #[arg(long, env = "THRONG_BOTS", value_name = "N", default_value_t = 8, value_parser = value_parser!(u32).range(..=8000))]
    pub bots: u32,
    /// Use this NATS server, and keep the world in it [default: a bus and a store in memory]
    #[arg(long, env = "THRONG_NATS", value_name = "URL", hide_env_values = true)]
    pub nats: Option<String>,
    #[command(flatten)]
    pub cluster: Cluster,
    /// For operators: serves what --public-http does, and also admin calls, /metrics, /healthz and /readyz
    #[arg(long, env = "THRONG_HTTP", value_name = "ADDR", default_value = "127.0.0.1:7400", value_parser = address)]
    pub http: SocketAddr,
    /// Clients connect here
    #[arg(long, env = "THRONG_UDP", value_name = "ADDR", default_value = "127.0.0.1:7401", value_parser = address)]
    pub udp: SocketAddr,
    /// Serves the game API and the coordinator's
    #[arg(long, env = "THRONG_GRPC", value_name = "ADDR", default_value = "127.0.0.1:7402", value_parser = address)]
    pub grpc: SocketAddr,
    /// Leave the referee out, to connect a game server of your own
    #[arg(long, env = "THRONG_NO_REFEREE", value_parser = BoolishValueParser::new())]
    pub no_referee: bool,
    /// Stop after this long, such as 20s [default: run until interrupted]
    #[arg(long, env = "THRONG_DURATION", value_name = "D", value_parser = duration)]
    pub duration: Option<Duration>,
    #[command(flatten)]
    pub web: Web,
}

#[derive(Args)]
pub struct CoordinatorUrl {
    /// The coordinator's --grpc. With standbys, give them all, with commas between
    #[arg(long, env = "THRONG_COORDINATOR", value_name = "URL", default_value = COORDINATOR)]
    pub coordinator: String,
    #[command(flatten)]
    pub ca: TlsCa,
}

#[derive(Args)]
pub struct Json {
    /// Print JSON, and nothing else, on standard output
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Coordinator {
    /// The world's directory. A stored cluster is pushed this world if the directory has changed since the cluster last took it
    #[arg(long, env = "THRONG_WORLD", value_name = "DIR")]
    pub world: Option<PathBuf>,
    #[command(flatten)]
    pub nats: Nats,
    /// Nodes, gateways and operators connect here
    #[arg(long, env = "THRONG_GRPC", value_name = "ADDR", default_value = "127.0.0.1:7410", value_parser = address)]
    pub grpc: SocketAddr,
    #[command(flatten)]
    pub tls: TlsIdentity,
    /// Serves /metrics, /healthz and /readyz
    #[arg(long, env = "THRONG_HTTP", value_name = "ADDR", default_value = "127.0.0.1:7411", value_parser = address)]
    pub http: SocketAddr,
}

#[derive(Args)]
pub struct Node {
    /// Unique in the cluster [default: the host's name]
    #[arg(long, env = "THRONG_NAME")]
    pub name: Option<String>,
    #[command(flatten)]
    pub coordinator: CoordinatorUrl,
    #[command(flatten)]
    pub nats: Nats,
    /// Serves /metrics, /healthz and /readyz
    #[arg(long, env = "THRONG_HTTP", value_name = "ADDR", default_value = "127.0.0.1:7420", value_parser = address)]
    pub http: SocketAddr,
    /// Regions that tick at once [default: one for each core]
    #[arg(long, env = "THRONG_THREADS", value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Args)]
pub struct Gateway {
    #[command(flatten)]
    pub coordinator: CoordinatorUrl,
    #[command(flatten)]
    pub nats: Nats,
    /// Clients connect here
    #[arg(long, env = "THRONG_UDP", value_name = "ADDR", default_value = "127.0.0.1:7401", value_parser = address)]
    pub udp: SocketAddr,
    /// Where /join tells clients to connect, if they cannot reach --udp as it is
    #[arg(long, env = "THRONG_ADVERTISE", value_name = "HOST:PORT", value_parser = host_and_port)]
    pub advertise: Option<String>,
    /// Game servers connect here
    #[arg(long, env = "THRONG_GRPC", value_name = "ADDR", default_value = "127.0.0.1:7402", value_parser = address)]
    pub grpc: SocketAddr,
    /// For operators: serves what --public-http does, and also admin calls, /metrics, /healthz and /readyz
    #[arg(long, env = "THRONG_HTTP", value_name = "ADDR", default_value = "127.0.0.1:7400", value_parser = address)]
    pub http: SocketAddr,
    /// Workers that build, encrypt and send clients' packets [default: one for each core]
    #[arg(long, env = "THRONG_THREADS", value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    #[command(flatten)]
    pub tls: TlsIdentity,
    #[command(flatten)]
    pub web: GatewayWeb,
}

#[derive(Args)]
pub struct Referee {
    /// A gateway's --grpc, or several with commas between, to be tried in turn
    #[arg(
        long,
        env = "THRONG_GATEWAY",
        value_name = "URL",
        default_value = "http://127.0.0.1:7402",
        value_delimiter = ','
    )]
    pub gateway: Vec<String>,
    #[command(flatten)]
    pub ca: TlsCa,
    /// Serve /metrics, /healthz and /readyz here
    #[arg(long, env = "THRONG_HTTP", value_name = "ADDR", value_parser = address)]
    pub http: Option<SocketAddr>,
}

#[derive(Args)]
pub struct Bots {
    /// A gateway's http:// or https:// address, or several with commas between. A bot that loses one goes on to the next
    #[arg(
        long,
        env = "THRONG_JOIN",
        value_name = "URL",
        default_value = "http://127.0.0.1:7400",
        value_delimiter = ','
    )]
    pub join: Vec<String>,
    #[command(flatten)]
    pub ca: TlsCa,
    /// Bots to run
    #[arg(long, env = "THRONG_COUNT", value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=8000))]
    pub count: u32,
    /// Stop after this long, such as 20s [default: run until interrupted]
    #[arg(long, env = "THRONG_DURATION", value_name = "D", value_parser = duration)]
    pub duration: Option<Duration>,
    #[command(flatten)]
    pub output: Json,
}

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    pub coordinator: CoordinatorUrl,
    #[command(flatten)]
    pub output: Json,
}

#[derive(Args)]
pub struct Drain {
    /// The node, as `throng status` names it
    pub name: String,
    #[command(flatten)]
    pub coordinator: CoordinatorUrl,
    /// Fail if it is not empty by then. It goes on draining
    #[arg(long, value_name = "D", default_value = "60s", value_parser = duration)]
    pub timeout: Duration,
}

#[derive(Args)]
pub struct Push {
    /// The world's directory
    pub dir: PathBuf,
    /// List what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub coordinator: CoordinatorUrl,
    #[command(flatten)]
    pub output: Json,
}

#[derive(Args)]
pub struct Explain {
    /// An id, or the name of a spawner or an archetype for its first NPC. NAME:7 is its seventh
    pub npc: String,
    #[command(flatten)]
    pub coordinator: CoordinatorUrl,
    #[command(flatten)]
    pub output: Json,
}

#[derive(Args)]
pub struct Audit {
    #[command(flatten)]
    pub nats: NatsServers,
    #[command(flatten)]
    pub output: Json,
}

#[derive(Args)]
pub struct Recover {
    /// The region, as `throng audit` names it
    pub region: u32,
    #[command(flatten)]
    pub nats: NatsServers,
    /// First copy the damaged log to this new file
    #[arg(long, value_name = "FILE", required_unless_present = "dry_run")]
    pub backup: Option<PathBuf>,
    /// Only say what would be kept and lost
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Migrate {
    /// The directory of the new world
    pub dir: PathBuf,
    #[command(flatten)]
    pub nats: NatsServers,
    /// Only list the changes. The cluster may be running
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub output: Json,
}

#[derive(Args)]
pub struct RecoverState {
    /// The directory of the world that the cluster was running
    pub dir: PathBuf,
    #[command(flatten)]
    pub nats: NatsServers,
}

#[derive(Args)]
pub struct Ticket {
    /// The player's id [default: a random one]
    #[arg(long, value_name = "ID", value_parser = value_parser!(u64).range(1..))]
    pub player: Option<u64>,
    /// The player's name, passed to the game server
    #[arg(long, default_value = "")]
    pub name: String,
    /// See the world without being seen
    #[arg(long)]
    pub spectator: bool,
    /// Be a spectator who shares this player's view
    #[arg(long, value_name = "ID", value_parser = value_parser!(u64).range(1..))]
    pub follow: Option<u64>,
    /// How long it stays good: at most 10min
    #[arg(long, value_name = "D", default_value = "60s", value_parser = duration)]
    pub lifetime: Duration,
}

#[derive(Args)]
pub struct Key {
    /// `game` for game servers, `ticket` for the backend that signs tickets, `admin` or `cluster`
    pub role: Role,
}

#[derive(Args)]
pub struct Certs {
    /// Holds the authority, which is made if it is not there, and a directory for each machine
    pub dir: PathBuf,
    /// A machine's IP address or name. If it is reached by several, give them with commas between
    #[arg(value_name = "MACHINE", required = true)]
    pub machines: Vec<String>,
}

#[derive(Args)]
pub struct Bench {
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = value_parser!(u64).range(1..))]
    pub npcs: u64,
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub players: u32,
    /// How many gateways share the players, each with a part of the world and at most 8,192 players
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=256))]
    pub gateways: u16,
    /// Workers that the nodes and gateways use in turn
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: u16,
    /// How many nodes share the regions
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=256))]
    pub nodes: u16,
    /// Empty the processor's caches before each part of a tick, to compare clusters of different sizes
    #[arg(long)]
    pub cold_cache: bool,
    /// A world to scale to --npcs, in place of the open field
    #[arg(long, value_name = "DIR")]
    pub world: Option<PathBuf>,
    /// Ticks to run before measuring
    #[arg(long, value_name = "TICKS", default_value_t = 300)]
    pub warmup: u32,
    /// Ticks to measure
    #[arg(long, value_name = "TICKS", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    pub ticks: u32,
    /// For where players start and which way they turn
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    #[command(flatten)]
    pub output: Json,
}

#[derive(Args)]
pub struct Simulate {
    /// How many seeds to run
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    pub seeds: u32,
    /// The first of them
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    pub from: u32,
    /// Replay this one seed instead, and show its faults
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seeds", "from"])]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub output: Json,
}

#[derive(Args)]
pub struct Completions {
    pub shell: clap_complete::Shell,
}

#[derive(Args)]
pub struct WorldDir {
    /// The world's directory
    pub dir: PathBuf,
}

#[derive(Args)]
pub struct Test {
    #[command(flatten)]
    pub world: WorldDir,
    /// Run only the scenarios with this in their names
    #[arg(long, value_name = "TEXT")]
    pub only: Option<String>,
    #[command(flatten)]
    pub output: Json,
}

#[derive(Args)]
pub struct Playtest {
    #[command(flatten)]
    pub world: WorldDir,
    /// How many seeds to play, each two minutes of one part of the world
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    pub seeds: u32,
    /// The first of them
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub from: u32,
    /// Where to write the scenarios [default: tests/playtest in the world's directory]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub output: Json,
}

fn duration(text: &str) -> Result<Duration, String> {
    let longest = Duration::from_secs(366 * 24 * 3600);
    let duration =
        humantime::parse_duration(text).map_err(|error| format!("{error}; write it like 20s or 5min"))?;
    if duration > longest { Err("it is longer than a year".to_owned()) } else { Ok(duration) }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let hint = "write it like 127.0.0.1:7400, or 0.0.0.0:7400 to let other machines in";
    let found = text.to_socket_addrs().map_err(|error| format!("{error}; {hint}"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| format!("the name has no address; {hint}"))
}

fn host_and_port(text: &str) -> Result<String, String> {
    let is_whole =
        text.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok());
    if is_whole { Ok(text.to_owned()) } else { Err("write it like play.example.com:7401".to_owned()) }
}
