//! Runs bots against real gateways, one task each.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{bail, ensure};
use throng_client::{
    Admission, AdmissionError, Authorities, Client, ConnectError, Connector, Disconnect, EntityId, Event,
    GatewayAddress, LinkEvent, PlayerId, ReconnectingClient,
};
use throng_wire::{Ticket, TicketKey};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tokio_util::sync::CancellationToken;
use tracing::{debug, info, warn};

use crate::deaths::RecentDeaths;
use crate::report::Totals;
use crate::{Bot, Report, RoundResult};

const MAX_BOTS: u32 = 100_000;
/// One send period's snapshots for this many bots fit several times over in a socket's default buffer.
const BOTS_PER_SOCKET: usize = 16;
/// Together with `JOIN_PAUSE`, this allows at most 200 handshakes a second.
const CONCURRENT_JOINS: usize = 8;
const JOIN_PAUSE: Duration = Duration::from_millis(40);
const THINK_PERIOD: Duration = Duration::from_millis(200);
/// Half the longest lifetime that a gateway accepts, to allow for clock skew in either direction.
const TICKET_LIFETIME_S: u64 = 300;
const LOG_GAP: Duration = Duration::from_secs(5);

pub struct Options {
    /// The gateways' HTTP addresses. Bots are spread among the gateways, and a bot tries the next gateway when its
    /// own fails.
    pub join_urls: Vec<String>,
    /// The certificate authorities to trust for `https://` addresses.
    pub authorities: Authorities,
    pub count: u32,
    /// How long to run, including the wait for the gateway. With `None` the bots play until stopped.
    pub duration: Option<Duration>,
    pub ticket_key: TicketKey,
}

/// Plays until the duration has passed or `stop` is cancelled.
///
/// Fails if the gateway permanently refuses a bot, or if the duration passes and no bot ever joined.
pub async fn run(options: Options, stop: CancellationToken) -> anyhow::Result<Report> {
    ensure!(options.count <= MAX_BOTS, "one process runs at most {MAX_BOTS} bots, not {}", options.count);
    ensure!(!options.join_urls.is_empty(), "bots need a gateway to join");
    let swarm = Arc::new(Swarm {
        options,
        end: stop.child_token(),
        joins: Semaphore::new(CONCURRENT_JOINS),
        progress: Mutex::default(),
    });
    let Options { join_urls, count, duration, .. } = &swarm.options;
    let first_id = random_first_id();
    let mut bots = JoinSet::new();
    for first in (0..*count).step_by(BOTS_PER_SOCKET) {
        let connector = Arc::new(Connector::default());
        for number in (first..*count).take(BOTS_PER_SOCKET) {
            bots.spawn(swarm.clone().run_bot(PlayerId(first_id + u64::from(number)), connector.clone()));
        }
    }

    swarm.end.run_until_cancelled(sleep(duration.unwrap_or(Duration::MAX))).await;
    swarm.end.cancel();
    bots.join_all().await.into_iter().collect::<anyhow::Result<()>>()?;
    let progress = swarm.progress();
    let report = progress.totals.report();
    if *count > 0 && report.connected == 0 && report.disconnects == 0 && !stop.is_cancelled() {
        let cause = progress.last_failure.as_ref().map_or("nothing answered".into(), ToString::to_string);
        bail!("no bot could join {} in time: {cause}", join_urls.join(" or "));
    }
    Ok(report)
}

/// Picks the first bot's id: far above a studio's own ids, and with every bot's id below 2^53 so that JavaScript
/// can hold it.
fn random_first_id() -> u64 {
    (1 << 52) + RandomState::new().hash_one(()) % ((1 << 52) - u64::from(MAX_BOTS))
}

struct Swarm {
    options: Options,
    end: CancellationToken,
    joins: Semaphore,
    progress: Mutex<Progress>,
}

/// One bot, and the state that it keeps from one connection to the next.
struct BotSession {
    player: PlayerId,
    link: ReconnectingClient,
    bot: Bot,
    deaths: RecentDeaths,
    is_connected: bool,
    has_joined: bool,
}

#[derive(Default)]
struct Progress {
    totals: Totals,
    last_failure: Option<ConnectError>,
    waiting_log: Throttle,
    disconnect_log: Throttle,
}

impl Swarm {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs one bot until the run ends, reconnecting as needed.
    async fn run_bot(self: Arc<Self>, player: PlayerId, connector: Arc<Connector>) -> anyhow::Result<()> {
        // A bot that fails ends the run.
        let _end_all = self.end.clone().drop_guard();
        let swarm = self.clone();
        let link =
            ReconnectingClient::start_on(connector, move |attempt| swarm.clone().admit(player, attempt));
        let (bot, deaths) = (Bot::new(player.0), RecentDeaths::default());
        let mut session = BotSession { player, link, bot, deaths, is_connected: false, has_joined: false };
        let mut think_timer = interval(THINK_PERIOD);
        think_timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let is_last = self.end.run_until_cancelled(think_timer.tick()).await.is_none();
            while let Some(event) = session.link.poll_event() {
                self.handle(&mut session, event)?;
            }
            if let Some(client) = session.link.client().filter(|_| session.is_connected) {
                self.count_view(client);
                if is_last {
                    self.count_traffic(client);
                }
                let now_us = client.now_us();
                let input = session.bot.think(&client.session(), now_us);
                session.link.set_input(input)?;
            }
            if is_last {
                session.link.close().await;
                return Ok(());
            }
        }
    }

    async fn admit(self: Arc<Self>, player: PlayerId, attempt: usize) -> Result<Admission, AdmissionError> {
        // The permit is released before discovery, or a gateway that hangs would keep bots from joining the other
        // gateways.
        let permit = self.joins.acquire().await?;
        sleep(JOIN_PAUSE).await;
        drop(permit);
        let urls = &self.options.join_urls;
        let url = &urls[((player.0 + attempt as u64) % urls.len() as u64) as usize];
        let gateway = GatewayAddress::discover_trusting(url, &self.options.authorities).await?;
        let expires_at_s = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() + TICKET_LIFETIME_S;
        let name = format!("bot-{:05}", player.0 % u64::from(MAX_BOTS));
        Ok(Admission {
            gateway,
            ticket: self.options.ticket_key.sign(&Ticket::new(player, &name, expires_at_s)),
        })
    }

    fn handle(&self, session: &mut BotSession, event: LinkEvent) -> anyhow::Result<()> {
        match event {
            LinkEvent::Connected => {
                self.count_connection(session.has_joined);
                (session.is_connected, session.has_joined) = (true, true);
            }
            LinkEvent::Disconnected { reason, will_retry } => {
                session.is_connected = false;
                session.link.client().into_iter().for_each(|client| self.count_traffic(client));
                self.count_disconnection(session.player, &reason);
                ensure!(will_retry, reason);
            }
            LinkEvent::Failed { error, will_retry: true } => self.record_failure(error),
            LinkEvent::Failed { error, .. } => return Err(error.into()),
            LinkEvent::World(Event::Died(death)) => {
                let counts = &mut self.progress().totals.counts;
                if session.deaths.insert(death) {
                    // Every nearby bot is sent the death, so only the killer counts the kill.
                    counts.kills += u64::from(death.killer == Some(session.player));
                } else {
                    counts.deaths_repeated += 1;
                }
            }
            LinkEvent::World(Event::Message(bytes)) => {
                if let Some(result) = session.bot.handle_message(session.player, &bytes)
                    && self.progress().totals.count_round(&result)
                {
                    let RoundResult { space, ending, players, score, .. } = result;
                    info!(space, ending, players, score, "a round is over");
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn record_failure(&self, error: ConnectError) {
        let mut progress = self.progress();
        if progress.waiting_log.allows() {
            info!("bots are waiting for the gateway: {error}");
        }
        progress.last_failure = Some(error);
    }

    fn count_connection(&self, is_reconnect: bool) {
        let counts = &mut self.progress().totals.counts;
        counts.connected += 1;
        counts.reconnects += u32::from(is_reconnect);
        if counts.connected == self.options.count {
            info!(reconnects = counts.reconnects, "all {} bots are connected", counts.connected);
        }
    }

    fn count_disconnection(&self, player: PlayerId, reason: &Disconnect) {
        let mut progress = self.progress();
        progress.totals.counts.connected -= 1;
        progress.totals.counts.disconnects += 1;
        if !self.end.is_cancelled() && progress.disconnect_log.allows() {
            warn!(disconnects = progress.totals.counts.disconnects, "a bot was disconnected: {reason}");
        } else {
            debug!(%player, "a bot was disconnected: {reason}");
        }
    }

    fn count_view(&self, client: &mut Client) {
        let npcs = Some(client.view())
            .filter(|view| !view.is_loading())
            .map(|view| view.entities().filter(|entity| matches!(entity.id(), EntityId::Npc(_))).count());
        if let Some(npcs) = npcs {
            let totals = &mut self.progress().totals;
            totals.views += 1;
            totals.npcs_in_views += npcs as u64;
        }
    }

    /// Adds a connection's traffic to the totals. Call this method once for each connection, at its end.
    fn count_traffic(&self, client: &Client) {
        let (stats, totals) = (client.stats(), &mut self.progress().totals);
        totals.bytes += stats.bytes_received;
        totals.connected_us += client.now_us();
        totals.counts.datagrams_rejected += stats.datagrams_rejected;
    }
}

/// Keeps hundreds of bots from all logging the same thing.
#[derive(Default)]
struct Throttle(Option<Instant>);

impl Throttle {
    fn allows(&mut self) -> bool {
        let allows = self.0.is_none_or(|last| last.elapsed() >= LOG_GAP);
        if allows {
            self.0 = Some(Instant::now());
        }
        allows
    }
}
