//! Runs bots against a real gateway, one task each.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{bail, ensure};
use throng_client::{Client, CloseCode, ConnectError, Connector, EntityId, Event, GatewayAddress, PlayerId};
use throng_wire::{Ticket, TicketKey};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tokio_util::sync::CancellationToken;
use tracing::{debug, info, warn};

use crate::deaths::RecentDeaths;
use crate::report::Tally;
use crate::{Bot, Report, RoundResult};

const MAX_BOTS: u32 = 100_000;
/// A send period's snapshots for this many fit a socket's default buffer several times over.
const BOTS_PER_SOCKET: usize = 16;
/// With the pause, at most 200 handshakes a second.
const CONCURRENT_JOINS: usize = 8;
const JOIN_PAUSE: Duration = Duration::from_millis(40);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const THINK_PERIOD: Duration = Duration::from_millis(200);
/// Half the limit, to allow for a gateway whose clock is off either way.
const TICKET_LIFETIME_S: u64 = 300;
const LOG_GAP: Duration = Duration::from_secs(5);

pub struct Options {
    /// The gateway's HTTP address.
    pub join_url: String,
    pub count: u32,
    /// From the start, the wait for the gateway included. With `None` the bots play until stopped.
    pub duration: Option<Duration>,
    pub ticket_key: TicketKey,
}

/// Plays until the duration has passed or `stop` is cancelled.
///
/// Fails if the gateway refuses a ticket, or if the duration passes and no bot ever got in.
pub async fn run(options: Options, stop: CancellationToken) -> anyhow::Result<Report> {
    ensure!(options.count <= MAX_BOTS, "one process runs at most {MAX_BOTS} bots, not {}", options.count);
    let swarm = Arc::new(Swarm {
        options,
        end: stop.child_token(),
        joins: Semaphore::new(CONCURRENT_JOINS),
        progress: Mutex::default(),
    });
    let Options { join_url, count, duration, .. } = &swarm.options;
    let first_id = random_first_id();
    let mut bots = JoinSet::new();
    for first in (0..*count).step_by(BOTS_PER_SOCKET) {
        let connector = Arc::new(Connector::default());
        for number in (first..*count).take(BOTS_PER_SOCKET) {
            bots.spawn(swarm.clone().live(PlayerId(first_id + u64::from(number)), connector.clone()));
        }
    }

    swarm.end.run_until_cancelled(sleep(duration.unwrap_or(Duration::MAX))).await;
    swarm.end.cancel();
    bots.join_all().await.into_iter().collect::<anyhow::Result<()>>()?;
    let progress = swarm.progress();
    let report = progress.tally.report();
    if *count > 0 && report.connected == 0 && report.disconnects == 0 && !stop.is_cancelled() {
        let cause = progress.last_failure.as_ref().map_or("nothing answered".into(), ToString::to_string);
        bail!("no bot could join {join_url} in time: {cause}");
    }
    Ok(report)
}

/// Far above a studio's own ids, and with every bot's id below 2^53 so that JavaScript can hold it.
fn random_first_id() -> u64 {
    (1 << 52) + RandomState::new().hash_one(()) % ((1 << 52) - u64::from(MAX_BOTS))
}

struct Swarm {
    options: Options,
    end: CancellationToken,
    joins: Semaphore,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    tally: Tally,
    last_failure: Option<ConnectError>,
    waiting_log: Throttle,
    disconnect_log: Throttle,
}

impl Swarm {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One bot, through all its connections.
    async fn live(self: Arc<Self>, player: PlayerId, connector: Arc<Connector>) -> anyhow::Result<()> {
        // A bot that fails ends the run.
        let _end_all = self.end.clone().drop_guard();
        let (mut bot, mut deaths) = (Bot::new(player.0), RecentDeaths::default());
        while let Some(joined) = self.end.run_until_cancelled(self.join(player, &connector)).await {
            let mut client = joined?;
            self.count_connection();
            self.play(&mut client, &mut bot, &mut deaths).await?;
            self.count_ending(&client);
            client.close().await;
        }
        Ok(())
    }

    /// Tries until it is in, or until trying again cannot help.
    async fn join(&self, player: PlayerId, connector: &Connector) -> anyhow::Result<Client> {
        // Held through the retries too, so that a gateway that is down is not stormed.
        let _turn = self.joins.acquire().await?;
        sleep(JOIN_PAUSE).await;
        loop {
            let attempt = match GatewayAddress::discover(&self.options.join_url).await {
                Ok(gateway) => connector.connect(&gateway, &self.ticket(player)?).await,
                Err(error) => Err(error),
            };
            match attempt {
                Ok(client) => return Ok(client),
                Err(error) if is_final(&error) => return Err(error.into()),
                Err(error) => self.note_failure(error),
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    fn ticket(&self, player: PlayerId) -> anyhow::Result<String> {
        let expires_at_s = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() + TICKET_LIFETIME_S;
        let name = format!("bot-{:05}", player.0 % u64::from(MAX_BOTS));
        Ok(self.options.ticket_key.sign(&Ticket::new(player, &name, expires_at_s)))
    }

    /// Until the connection or the run ends.
    async fn play(
        &self,
        client: &mut Client,
        bot: &mut Bot,
        deaths: &mut RecentDeaths,
    ) -> anyhow::Result<()> {
        let mut thoughts = interval(THINK_PERIOD);
        thoughts.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let is_last = self.end.run_until_cancelled(thoughts.tick()).await.is_none()
                || client.disconnect_reason().is_some();
            self.count_sights(client, bot, deaths);
            if is_last {
                return Ok(());
            }
            let now_us = client.now_us();
            let input = bot.think(&client.session(), now_us);
            client.set_input(input)?;
        }
    }

    fn note_failure(&self, error: ConnectError) {
        let mut progress = self.progress();
        if progress.waiting_log.admits() {
            info!("bots are waiting for the gateway: {error}");
        }
        progress.last_failure = Some(error);
    }

    fn count_connection(&self) {
        let counts = &mut self.progress().tally.counts;
        counts.connected += 1;
        if counts.connected == self.options.count {
            info!("all {} bots are connected", counts.connected);
        }
    }

    fn count_sights(&self, client: &mut Client, bot: &mut Bot, deaths: &mut RecentDeaths) {
        let (mut kills, mut repeated) = (0, 0);
        while let Some(event) = client.poll_event() {
            match event {
                Event::Died(death) if !deaths.insert(death) => repeated += 1,
                // Every bot near by is told, so only the killer counts it.
                Event::Died(death) if death.killer == Some(client.welcome().player) => kills += 1,
                Event::Message(bytes) => {
                    if let Some(result) = bot.handle_message(client.welcome().player, &bytes)
                        && self.progress().tally.count_round(&result)
                    {
                        let RoundResult { space, ending, players, score, .. } = result;
                        info!(space, ending, players, score, "a round is over");
                    }
                }
                _ => {}
            }
        }
        let npcs = Some(client.view())
            .filter(|view| !view.is_loading())
            .map(|view| view.entities().filter(|entity| matches!(entity.id(), EntityId::Npc(_))).count());
        let tally = &mut self.progress().tally;
        tally.counts.kills += kills;
        tally.counts.deaths_repeated += repeated;
        if let Some(npcs) = npcs {
            tally.views += 1;
            tally.npcs_in_views += npcs as u64;
        }
    }

    fn count_ending(&self, client: &Client) {
        let (stats, mut progress) = (client.stats(), self.progress());
        progress.tally.bytes += stats.bytes_received;
        progress.tally.connected_us += client.now_us();
        progress.tally.counts.datagrams_rejected += stats.datagrams_rejected;
        let Some(reason) = client.disconnect_reason() else { return };
        progress.tally.counts.connected -= 1;
        progress.tally.counts.disconnects += 1;
        if !self.end.is_cancelled() && progress.disconnect_log.admits() {
            warn!(disconnects = progress.tally.counts.disconnects, "a bot will join again: {reason}");
        } else {
            debug!(player = %client.welcome().player, "{reason}");
        }
    }
}

fn is_final(error: &ConnectError) -> bool {
    matches!(
        error,
        ConnectError::InvalidAddress(_)
            | ConnectError::Refused { code: Some(CloseCode::BadTicket | CloseCode::Version), .. }
    )
}

/// Keeps hundreds of bots from all logging the same thing.
#[derive(Default)]
struct Throttle(Option<Instant>);

impl Throttle {
    fn admits(&mut self) -> bool {
        let admits = self.0.is_none_or(|last| last.elapsed() >= LOG_GAP);
        if admits {
            self.0 = Some(Instant::now());
        }
        admits
    }
}
