//! Keeps a [`Referee`] connected to a gateway.

use std::time::{Duration, Instant};

use anyhow::bail;
use throng_cluster::{Bearer, MAX_GRPC_BYTES, RETRY_INTERVAL, Readiness, Trust, cause, is_refusal};
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::{GetMapRequest, Map, PlayRequest, Welcome};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::Referee;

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
    let (mut referee, mut grace_until) = (Referee::default(), Instant::now());
    let keep_playing = async {
        for (url, gateway) in config.gateway_urls.iter().zip(&gateways).cycle() {
            let started = Instant::now();
            let status = play(&mut gateway.clone(), &mut referee, &config)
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

async fn play(gateway: &mut Gateway, referee: &mut Referee, config: &Config) -> Result<(), Status> {
    // If the stream has ended, sending fails silently and the next response gives the reason.
    let (requests, outgoing) = mpsc::channel(UNSENT_REQUESTS);
    requests.send(referee.hello()).await.ok();
    let mut responses = gateway.play(ReceiverStream::new(outgoing)).await?.into_inner();
    while let Some(response) = responses.message().await? {
        if let Some(welcome) = &response.welcome {
            referee.handle_welcome(response.tick, welcome, &fetch_maps(gateway, welcome).await?);
            tracing::info!(world = welcome.world, "refereeing");
            config.readiness.ready();
        }
        let request = referee.handle(response);
        if request != PlayRequest::default() {
            requests.send(request).await.ok();
        }
    }
    Ok(())
}

async fn fetch_maps(gateway: &mut Gateway, welcome: &Welcome) -> Result<Vec<Map>, Status> {
    let mut maps = Vec::new();
    for heading in &welcome.maps {
        let response =
            gateway.get_map(GetMapRequest { name: heading.name.clone(), ..Default::default() }).await?;
        maps.push(response.into_inner().map.unwrap_or_default());
    }
    Ok(maps)
}
