//! Joins a [`Referee`] to the SDK's connection, and loads its maps.

use anyhow::{anyhow, bail};
use throng_cluster::{Readiness, Trust, cause};
use throng_proto::game::get_map_request::Content;
use throng_proto::game::{GetMapRequest, PlayRequest, Welcome};
use throng_server::transport::{Gateway, LinkEvent, Stream, keep_connected};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{Maps, Referee};

pub struct Config {
    /// When a stream breaks, the next gateway in this list is tried.
    pub gateway_urls: Vec<String>,
    pub trust: Trust,
    /// The game key, which is the only key that a game server needs.
    pub key: String,
    pub readiness: Readiness,
}

pub async fn run(config: Config, stop: CancellationToken) -> anyhow::Result<()> {
    let connect = |url: &String| Ok(Gateway::new(url, config.trust.channel(url)?, &config.key)?);
    let gateways = config.gateway_urls.iter().map(connect).collect::<anyhow::Result<Vec<_>>>()?;
    let (hello, (sender, mut events)) = (Referee::stream_options(), mpsc::channel(1));
    tokio::select! {
        refusal = keep_connected(&gateways, &hello, &sender) => bail!(refusal),
        () = play(&mut events, &config.readiness) => Ok(()),
        () = stop.cancelled() => Ok(()),
    }
}

async fn play(events: &mut mpsc::Receiver<LinkEvent>, readiness: &Readiness) {
    // `maps` are the latest that any stream has loaded.
    let (mut referee, mut maps, mut tick) = (Referee::default(), Maps::default(), 0);
    let mut stream: Option<Box<Stream>> = None;
    // Maps load in a task of their own, because a large level takes seconds and the stream must be read meanwhile.
    // Replacing the set cancels the loading.
    let mut loading = JoinSet::<anyhow::Result<(Welcome, Maps)>>::new();
    loop {
        tokio::select! {
            Some(loaded) = loading.join_next() => match loaded.map_err(anyhow::Error::from).flatten() {
                Ok((welcome, loaded)) => {
                    maps = loaded;
                    referee.handle_welcome(tick, &welcome, maps.clone());
                    tracing::info!(world = welcome.world, "refereeing");
                    readiness.ready();
                }
                Err(error) => {
                    let Some(stream) = stream.take() else { continue };
                    stream.abandon(format!("{error:#}"));
                }
            },
            event = events.recv() => match event {
                Some(LinkEvent::Opened(opened)) => {
                    referee.hello();
                    stream = Some(opened);
                }
                Some(LinkEvent::Response(mut response)) => {
                    let Some(stream) = &stream else { continue };
                    tick = response.tick;
                    if let Some(welcome) = response.welcome.take() {
                        loading = JoinSet::new();
                        loading.spawn(load_maps(stream.gateway.clone(), welcome, maps.clone()));
                        referee.await_maps();
                    }
                    let request = referee.handle(*response);
                    if request != PlayRequest::default() {
                        stream.requests.send(request).await.ok();
                    }
                }
                Some(LinkEvent::Closed(cause)) => {
                    (stream, loading) = (None, JoinSet::new());
                    readiness.waiting_for(cause);
                }
                None => return,
            },
        }
    }
}

async fn load_maps(gateway: Gateway, welcome: Welcome, known: Maps) -> anyhow::Result<(Welcome, Maps)> {
    let mut maps = Vec::new();
    for heading in &welcome.maps {
        let request = GetMapRequest {
            name: heading.name.clone(),
            content: Content::Baked.into(),
            ..Default::default()
        };
        let map = gateway.get_map(request, |hash| known.has_level(hash)).await;
        maps.push(map.map_err(|status| anyhow!(cause(&status)))?);
    }
    tokio::task::spawn_blocking(move || Maps::new(&welcome, maps, &known).map(|maps| (welcome, maps))).await?
}
