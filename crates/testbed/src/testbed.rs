//! A simulated cluster together with its clients and game servers.

use bytes::Bytes;
use throng_client::{Event, Session};
use throng_gateway::{ConnectionId, Output, StreamId};
use throng_proto::game::get_map_request::Content;
use throng_proto::game::{GetMapRequest, PlayRequest, PlayResponse, Welcome};
use throng_referee::{Maps, Referee};
use throng_wire::CloseCode;

use crate::cluster::{Cluster, Service};
use crate::network::{NetworkFaults, SimNetwork};

const STEP_US: u64 = 5_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientIndex(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GameIndex(usize);

struct Client {
    gateway: usize,
    session: Session,
    events: Vec<Event>,
    closed: Option<(CloseCode, String)>,
}

/// A game server's stream, driven by the referee or by the test itself.
pub struct GameStream {
    gateway: usize,
    referee: Option<Referee>,
    /// Every response so far, for the test to read and clear.
    pub responses: Vec<PlayResponse>,
    /// Why the gateway closed this stream.
    pub closed: Option<String>,
}

enum Packet {
    DatagramUp(Bytes),
    DatagramDown(Bytes),
    StreamUp(Bytes),
    StreamDown(Bytes),
}

pub struct Testbed {
    pub cluster: Cluster,
    /// Faults between clients and gateways. Only the delay applies to streams.
    pub internet: NetworkFaults,
    /// The size of the largest datagram that a gateway has sent.
    pub largest_datagram: usize,
    /// The bytes that gateways have sent to clients, in datagrams and on streams.
    pub bytes_to_clients: u64,
    /// How often clients and game servers are polled.
    pub(crate) step_us: u64,
    clients: Vec<Client>,
    games: Vec<GameStream>,
    network: SimNetwork<(usize, Packet)>,
}

impl Testbed {
    pub fn new(cluster: Cluster, seed: u64) -> Testbed {
        Testbed {
            cluster,
            internet: NetworkFaults::default(),
            largest_datagram: 0,
            bytes_to_clients: 0,
            step_us: STEP_US,
            clients: Vec::new(),
            games: Vec::new(),
            network: SimNetwork::new(seed),
        }
    }

    pub fn connect(&mut self, gateway: usize, ticket: &str) -> ClientIndex {
        let index = self.clients.len();
        self.cluster
            .with_gateway(gateway, |core, now_us| core.handle_connect(now_us, ConnectionId(index as u64)));
        self.clients.push(Client {
            gateway,
            session: Session::new(ticket),
            events: Vec::new(),
            closed: None,
        });
        ClientIndex(index)
    }

    pub fn disconnect(&mut self, client: ClientIndex) {
        self.clients[client.0].closed = Some((CloseCode::Goodbye, String::new()));
        let gateway = self.clients[client.0].gateway;
        self.cluster.with_gateway(gateway, |core, now_us| {
            core.handle_disconnect(now_us, ConnectionId(client.0 as u64))
        });
    }

    pub fn session(&mut self, client: ClientIndex) -> &mut Session {
        &mut self.clients[client.0].session
    }

    pub fn take_events(&mut self, client: ClientIndex) -> Vec<Event> {
        std::mem::take(&mut self.clients[client.0].events)
    }

    pub fn closed(&self, client: ClientIndex) -> Option<&(CloseCode, String)> {
        self.clients[client.0].closed.as_ref()
    }

    /// Sends arbitrary bytes to the gateway as a datagram from `client`.
    pub fn send_datagram(&mut self, client: ClientIndex, bytes: &[u8]) {
        self.network
            .deliver_at(self.cluster.now_us(), (client.0, Packet::DatagramUp(Bytes::copy_from_slice(bytes))));
    }

    /// Opens a game stream, on which the caller sends with [`Self::request`].
    pub fn open_game(&mut self, gateway: usize) -> GameIndex {
        self.games.push(GameStream { gateway, referee: None, responses: Vec::new(), closed: None });
        GameIndex(self.games.len() - 1)
    }

    pub fn start_referee(&mut self, gateway: usize) -> GameIndex {
        let game = self.open_game(gateway);
        self.game(game).referee = Some(Referee::default());
        self.send_referee_hello(game)
    }

    /// Moves the referee of a closed stream to a new stream.
    pub fn reconnect_referee(&mut self, closed: GameIndex, gateway: usize) -> GameIndex {
        let game = self.open_game(gateway);
        self.game(game).referee = self.game(closed).referee.take();
        self.send_referee_hello(game)
    }

    fn send_referee_hello(&mut self, game: GameIndex) -> GameIndex {
        let hello = self.game(game).referee.as_mut().expect("the stream is a referee's").hello();
        self.request(game, hello);
        game
    }

    pub fn close_game(&mut self, game: GameIndex) {
        let gateway = self.game(game).gateway;
        self.cluster
            .with_gateway(gateway, |core, now_us| core.handle_game_closed(now_us, StreamId(game.0 as u64)));
    }

    pub fn game(&mut self, game: GameIndex) -> &mut GameStream {
        &mut self.games[game.0]
    }

    pub fn request(&mut self, game: GameIndex, request: PlayRequest) {
        let gateway = self.game(game).gateway;
        self.cluster.with_gateway(gateway, |core, now_us| {
            core.handle_game_request(now_us, StreamId(game.0 as u64), request)
        });
    }

    /// Kills a gateway, which closes its clients and game streams. A new gateway replaces it after `down_us`.
    pub fn crash_gateway(&mut self, gateway: usize, down_us: u64) {
        self.cluster.take_external_outputs().into_iter().for_each(|output| self.route(output));
        let why = || "the gateway has died".to_owned();
        for client in self.clients.iter_mut().filter(|client| client.gateway == gateway) {
            client.closed.get_or_insert((CloseCode::Goodbye, why()));
        }
        for game in self.games.iter_mut().filter(|game| game.gateway == gateway) {
            game.closed.get_or_insert(why());
        }
        self.cluster.restart_gateway(gateway, down_us);
    }

    pub fn run_for(&mut self, micros: u64) {
        let end_us = self.cluster.now_us() + micros;
        while self.cluster.now_us() < end_us {
            self.cluster.run_until(end_us.min(self.cluster.now_us() + self.step_us));
            self.cluster.take_external_outputs().into_iter().for_each(|output| self.route(output));
            while let Some((client, packet)) = self.network.receive(self.cluster.now_us()) {
                self.deliver(client, packet);
            }
            self.poll_clients();
        }
    }

    /// Fetches the maps of a welcome from a gateway, as the referee does.
    pub fn referee_maps(&mut self, gateway: usize, welcome: &Welcome) -> Maps {
        let mut get = |name: &String, part| {
            let request =
                GetMapRequest { name: name.clone(), part, content: Content::Baked.into(), radius: 0.0 };
            self.cluster
                .with_gateway(gateway, |core, _| core.get_map(&request))
                .expect("the welcome lists the map")
        };
        let fetch = |name| {
            let first = get(name, 0);
            let mut map = first.map.unwrap_or_default();
            for more in (1..first.parts).filter_map(|part| get(name, part).map?.level) {
                map.level.get_or_insert_default().baked.extend(more.baked);
            }
            map
        };
        let maps = welcome.maps.iter().map(|heading| &heading.name).map(fetch).collect();
        Maps::new(welcome, maps, &Maps::default()).expect("a gateway's maps are sound")
    }

    fn route(&mut self, output: Output) {
        let now_us = self.cluster.now_us();
        if let Output::Datagram(_, bytes) | Output::Stream(_, bytes) = &output {
            self.bytes_to_clients += bytes.len() as u64;
        }
        match output {
            Output::Datagram(ConnectionId(id), bytes) => {
                self.largest_datagram = self.largest_datagram.max(bytes.len());
                self.network
                    .send(now_us, self.internet, || (id as usize, Packet::DatagramDown(bytes.clone())));
            }
            Output::Stream(ConnectionId(id), bytes) => {
                self.network
                    .deliver_at(now_us + self.internet.delay_us, (id as usize, Packet::StreamDown(bytes)));
            }
            Output::Close(ConnectionId(id), code, reason) => {
                self.clients[id as usize].closed = Some((code, reason))
            }
            Output::Game(StreamId(id), response) => {
                let GameStream { gateway, ref referee, .. } = self.games[id as usize];
                let welcome = response.welcome.as_ref().filter(|_| referee.is_some());
                let maps = welcome.map(|welcome| self.referee_maps(gateway, welcome));
                let game = &mut self.games[id as usize];
                if let (Some(referee), Some(welcome), Some(maps)) = (&mut game.referee, welcome, maps) {
                    referee.handle_welcome(response.tick, welcome, maps);
                }
                let request = game.referee.as_mut().map(|referee| referee.handle((*response).clone()));
                game.responses.push(*response);
                request.into_iter().for_each(|request| self.request(GameIndex(id as usize), request));
            }
            Output::CloseGame(StreamId(id), status) => {
                self.games[id as usize].closed = Some(status.message().to_owned())
            }
            Output::Send(_) => unreachable!("the cluster carries its own bus messages"),
        }
    }

    fn deliver(&mut self, index: usize, packet: Packet) {
        let (client, id, now_us) =
            (&mut self.clients[index], ConnectionId(index as u64), self.cluster.now_us());
        let resumes_us = self.cluster.host(&Service::Gateway(client.gateway)).paused_until_us;
        match packet {
            _ if client.closed.is_some() => {}
            Packet::DatagramUp(_) | Packet::StreamUp(_) if now_us < resumes_us => {
                self.network.deliver_at(resumes_us, (index, packet))
            }
            Packet::DatagramUp(bytes) => self
                .cluster
                .with_gateway(client.gateway, |core, clock_us| core.handle_datagram(clock_us, id, &bytes)),
            Packet::StreamUp(bytes) => self
                .cluster
                .with_gateway(client.gateway, |core, clock_us| core.handle_stream(clock_us, id, &bytes)),
            Packet::DatagramDown(bytes) => client.session.handle_datagram(now_us, &bytes),
            Packet::StreamDown(bytes) => {
                client.session.handle_stream(now_us, &bytes).expect("the gateway keeps to the protocol")
            }
        }
    }

    fn poll_clients(&mut self) {
        let now_us = self.cluster.now_us();
        for (index, client) in
            self.clients.iter_mut().enumerate().filter(|(_, client)| client.closed.is_none())
        {
            while let Some(bytes) = client.session.poll_stream(now_us) {
                self.network
                    .deliver_at(now_us + self.internet.delay_us, (index, Packet::StreamUp(bytes.into())));
            }
            if let Some(bytes) = client.session.poll_datagram(now_us).map(Bytes::from) {
                self.network.send(now_us, self.internet, || (index, Packet::DatagramUp(bytes.clone())));
            }
            client.events.extend(std::iter::from_fn(|| client.session.poll_event()));
        }
    }
}
