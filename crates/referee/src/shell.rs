//! Keeps a [`Referee`] connected to a gateway.

use std::time::{Duration, Instant};

use anyhow::bail;
use throng_cluster::{Bearer, MAX_GRPC_BYTES, RETRY_INTERVAL, Readiness, Trust, cause, is_refusal};
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::get_map_request::Content;
use throng_proto::game::{GetMapRequest, GetMapResponse, Map, PlayRequest, Welcome};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::{Maps, Referee};

const UNSENT_REQUESTS: usize = 16;
/// A gateway that resumes after a pause also reads this referee's abandoned streams, in any order, and one of them
/// may replace the live stream. So being replaced this soon after a gateway was unresponsive does not mean that
/// another referee is running.
const OWN_STREAM_GRACE: Duration = Duration::from_secs(10);
/// A call that takes longer than this to fail counts as unanswered, not as refused.
const UNANSWERED_AFTER: Duration = Duration::from_secs(2);

type Gateway = GameServiceClient<InterceptedService<Channel, Bearer>>;

pub struct Config {
    /// When a stream breaks, the next gateway in this list is tried.
    pub gateway_urls: Vec<String>,
    pub trust: Trust,
    /// The game key, which is the only key that a game server needs.
    pub key: String,
    pub readiness: Readiness,
}

pub async fn run(config: Config, stop: CancellationToken) -> anyhow::Result<()> {
    let connect = |url: &String| -> anyhow::Result<Gateway> {
        let gateway =
            GameServiceClient::with_interceptor(config.trust.channel(url)?, Bearer::new(&config.key)?);
        Ok(gateway.max_decoding_message_size(MAX_GRPC_BYTES))
    };
    let gateways = config.gateway_urls.iter().map(connect).collect::<anyhow::Result<Vec<_>>>()?;
    let (mut referee, mut maps, mut grace_until) = (Referee::default(), Maps::default(), Instant::now());
    let keep_playing = async {
        for (url, gateway) in config.gateway_urls.iter().zip(&gateways).cycle() {
            let started = Instant::now();
            let status = play(&mut gateway.clone(), &mut referee, &mut maps, &config)
                .await
                .err()
                .unwrap_or_else(|| Status::unavailable("it closed the stream"));
            let has_rival = status.code() == Code::Aborted && Instant::now() >= grace_until;
            if is_refusal(&status) || has_rival {
                bail!("the gateway at {url} refused: {}", status.message());
            }
            if !config.readiness.is_ready() && started.elapsed() >= UNANSWERED_AFTER {
                grace_until = Instant::now() + OWN_STREAM_GRACE;
            }
            config.readiness.waiting_for(format!("the gateway at {url}: {}", cause(&status)));
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
        bail!("the referee needs a gateway")
    };
    stop.run_until_cancelled(keep_playing).await.unwrap_or(Ok(()))
}

/// Plays one stream. `maps` are the latest that any stream has loaded.
async fn play(
    gateway: &mut Gateway,
    referee: &mut Referee,
    maps: &mut Maps,
    config: &Config,
) -> Result<(), Status> {
    // If the stream has ended, sending fails silently and the next response gives the reason.
    let (requests, outgoing) = mpsc::channel(UNSENT_REQUESTS);
    requests.send(referee.hello()).await.ok();
    let mut responses = gateway.play(ReceiverStream::new(outgoing)).await?.into_inner();
    // Maps load in a task of their own, because a large level takes seconds and the stream must be read meanwhile.
    let (mut loading, mut tick) = (JoinSet::new(), 0);
    loop {
        tokio::select! {
            Some(loaded) = loading.join_next() => {
                let welcome;
                (welcome, *maps) = loaded.map_err(|error| Status::internal(error.to_string())).flatten()?;
                referee.handle_welcome(tick, &welcome, maps.clone());
                tracing::info!(world = welcome.world, "refereeing");
                config.readiness.ready();
            }
            response = responses.message() => {
                let Some(mut response) = response? else { return Ok(()) };
                tick = response.tick;
                if let Some(welcome) = response.welcome.take() {
                    // Replacing the set cancels the loading for an earlier welcome.
                    loading = JoinSet::new();
                    loading.spawn(load_maps(gateway.clone(), welcome, maps.clone()));
                    referee.await_maps();
                }
                let request = referee.handle(response);
                if request != PlayRequest::default() {
                    requests.send(request).await.ok();
                }
            }
        }
    }
}

async fn load_maps(mut gateway: Gateway, welcome: Welcome, known: Maps) -> Result<(Welcome, Maps), Status> {
    let mut maps = Vec::new();
    for heading in &welcome.maps {
        maps.push(fetch_map(&mut gateway, &heading.name, &known).await?);
    }
    let build = move || Maps::new(&welcome, maps, &known).map(|maps| (welcome, maps));
    let built = tokio::task::spawn_blocking(build).await.unwrap_or_else(|error| Err(error.into()));
    built.map_err(|error| Status::internal(format!("{error:#}")))
}

/// Fetches a map, with every part of its level unless the level is `known`.
async fn fetch_map(gateway: &mut Gateway, name: &str, known: &Maps) -> Result<Map, Status> {
    let request =
        |part| GetMapRequest { name: name.to_owned(), part, content: Content::Baked.into(), radius: 0.0 };
    let hash = |map: &Map| map.heading.as_ref().map_or(0, |heading| heading.level);
    let GetMapResponse { map, parts } = gateway.get_map(request(0)).await?.into_inner();
    let mut map = map.unwrap_or_default();
    if known.has_level(hash(&map)) {
        return Ok(map);
    }
    for part in 1..parts {
        let more = gateway.get_map(request(part)).await?.into_inner().map.unwrap_or_default();
        if hash(&more) != hash(&map) {
            return Err(Status::unavailable("a push replaced the level while it was being fetched"));
        }
        map.level.get_or_insert_default().baked.extend(more.level.unwrap_or_default().baked);
    }
    Ok(map)
}
