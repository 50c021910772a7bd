//! Keeps a [`Referee`] connected to a gateway.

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

type Gateway = GameServiceClient<InterceptedService<Channel, Bearer>>;

pub struct Config {
    pub gateway_url: String,
    pub trust: Trust,
    /// The game key. A game server needs no other.
    pub key: String,
    pub readiness: Readiness,
}

pub async fn run(config: Config, stop: CancellationToken) -> anyhow::Result<()> {
    let url = &config.gateway_url;
    let mut gateway =
        GameServiceClient::with_interceptor(config.trust.channel(url)?, Bearer::new(&config.key)?)
            .max_decoding_message_size(MAX_GRPC_BYTES);
    let mut referee = Referee::default();
    let keep_playing = async {
        loop {
            let status = play(&mut gateway, &mut referee, &config)
                .await
                .err()
                .unwrap_or_else(|| Status::unavailable("it closed the stream"));
            if is_refusal(&status) || status.code() == Code::Aborted {
                bail!("the gateway at {url} refused: {}", status.message());
            }
            config.readiness.waiting_for(format!("the gateway at {url}: {}", cause(&status)));
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    };
    stop.run_until_cancelled(keep_playing).await.unwrap_or(Ok(()))
}

async fn play(gateway: &mut Gateway, referee: &mut Referee, config: &Config) -> Result<(), Status> {
    // If the stream has ended, sending fails quietly and the next response says why.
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
        let response = gateway.get_map(GetMapRequest { name: heading.name.clone() }).await?;
        maps.push(response.into_inner().map.unwrap_or_default());
    }
    Ok(maps)
}
