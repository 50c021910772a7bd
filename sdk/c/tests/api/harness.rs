use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::crypto::rustls::QuicServerConfig;
use quinn::{Connection, Endpoint, RecvStream, SendStream};
use rustls::pki_types::PrivateKeyDer;
use throng_c::*;
use throng_client::*;
use throng_wire::{
    ALPN, Addition, Change, ClientMessage, Entry, Header, InputPacket, Motion, SegmentEnds, ServerMessage,
    SnapshotWriter, VERSION,
};
use tokio::runtime::Runtime;

const TIMEOUT: Duration = Duration::from_secs(60);
/// At 20 ticks a second.
pub const START: Tick = Tick(2_000_000);
pub const START_S: f64 = 100_000.0;

/// Owns a handle.
pub struct Game {
    pub client: *mut ThrongClient,
    pub frame: ThrongFrame,
}

impl Game {
    pub fn connect(address: &str, pin: &str) -> Game {
        let (mut client, [address, pin]) =
            (null_mut(), [address, pin].map(|text| CString::new(text).unwrap()));
        ok(unsafe {
            throng_connect_pinned(address.as_ptr(), pin.as_ptr(), c"ticket\r\n".as_ptr(), &mut client)
        });
        Game { client, frame: ThrongFrame::default() }
    }

    pub fn update(&mut self) -> Vec<ThrongEvent> {
        ok(unsafe { throng_update(self.client, &mut self.frame, size_of::<ThrongFrame>()) });
        let get = |index| fill(|to, size| unsafe { throng_get_event(self.client, index, to, size) }).unwrap();
        (0..self.frame.event_count).map(get).collect()
    }

    /// The events up to the end of the first frame that has this kind.
    pub fn until(&mut self, kind: ThrongEventKind) -> Vec<ThrongEvent> {
        let (started, mut events) = (Instant::now(), self.update());
        while !events.iter().any(|event| event.kind == kind) {
            assert!(started.elapsed() < TIMEOUT, "no {kind:?} came, only {events:?}");
            std::thread::sleep(Duration::from_millis(2));
            events.extend(self.update());
        }
        events
    }

    pub fn npc(&self, id: u64, time_s: f64) -> Result<ThrongEntity, ThrongResult> {
        fill(|to, size| unsafe {
            throng_find_entity(self.client, ThrongKind::Npc as u32, id, time_s, to, size)
        })
    }

    pub fn name(&self, table: ThrongTable, index: u32) -> Result<String, ThrongResult> {
        text(|to, capacity| unsafe {
            throng_get_name(self.client, table as u32, index, to, capacity, null_mut())
        })
    }

    pub fn close_reason(&self) -> String {
        text(|to, capacity| unsafe { throng_get_close_reason(self.client, to, capacity, null_mut()) })
            .unwrap()
    }

    pub fn set_input(&self, input: ThrongInput, payload: &[u8]) -> ThrongResult {
        unsafe { throng_set_input(self.client, &input, size_of_val(&input), payload.as_ptr(), payload.len()) }
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        ok(unsafe { throng_destroy(self.client) });
    }
}

#[track_caller]
pub fn ok(result: ThrongResult) {
    assert_eq!(result, ThrongResult::Ok, "{}", last_error());
}

pub fn fill<T: Default>(call: impl FnOnce(*mut T, usize) -> ThrongResult) -> Result<T, ThrongResult> {
    let mut value = T::default();
    match call(&mut value, size_of::<T>()) {
        ThrongResult::Ok => Ok(value),
        failure => Err(failure),
    }
}

fn text(call: impl FnOnce(*mut c_char, usize) -> ThrongResult) -> Result<String, ThrongResult> {
    let mut buffer = [0xff_u8; 256];
    match call(buffer.as_mut_ptr().cast(), buffer.len()) {
        ThrongResult::Ok => Ok(CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().into()),
        failure => Err(failure),
    }
}

pub fn last_error() -> String {
    text(|to, capacity| unsafe { throng_last_error(to, capacity, null_mut()) }).unwrap()
}

pub fn kinds(events: &[ThrongEvent]) -> Vec<ThrongEventKind> {
    events.iter().map(|event| event.kind).collect()
}

pub struct Gateway {
    pub endpoint: Endpoint,
    pub address: String,
    pub pin: String,
    pub runtime: Runtime,
}

impl Gateway {
    pub fn start() -> Gateway {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let identity = rcgen::generate_simple_self_signed(["throng".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring is the provider that the client uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = rustls::ServerConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let mut tls = builder.with_single_cert(vec![identity.cert.der().clone()], key).unwrap();
        tls.alpn_protocols = vec![ALPN.to_vec()];
        let config = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).unwrap()));
        let endpoint =
            runtime.block_on(async { Endpoint::server(config, ([127, 0, 0, 1], 0).into()) }).unwrap();
        let hash = ring::digest::digest(&ring::digest::SHA256, identity.cert.der());
        let pin = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        Gateway { address: endpoint.local_addr().unwrap().to_string(), endpoint, pin, runtime }
    }

    pub fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(async { tokio::time::timeout(TIMEOUT, future).await.unwrap() })
    }

    pub fn read_login(self) -> Peer {
        let (connection, send, receive) = self.wait(async {
            let connection = self.endpoint.accept().await.unwrap().await.unwrap();
            let (send, mut receive) = connection.accept_bi().await.unwrap();
            let expected = ClientMessage::Login { version: VERSION, ticket: "ticket".into() }.encode();
            let mut login = vec![0; expected.len()];
            receive.read_exact(&mut login).await.unwrap();
            assert_eq!(login, expected);
            (connection, send, receive)
        });
        Peer { connection, send, receive, sequence: 0, space: SpaceId(0), gateway: self }
    }
}

/// The gateway's end of one connection.
pub struct Peer {
    pub connection: Connection,
    send: SendStream,
    receive: RecvStream,
    sequence: u16,
    pub space: SpaceId,
    pub gateway: Gateway,
}

impl Peer {
    pub fn tell(&mut self, message: ServerMessage) {
        self.gateway.runtime.block_on(self.send.write_all(&message.encode())).unwrap();
    }

    pub fn welcome(&mut self) {
        self.welcome_with(Engine::Native);
    }

    pub fn welcome_with(&mut self, engine: Engine) {
        let mut welcome = Welcome::new(PlayerId(7), rate());
        welcome.engine = engine;
        (welcome.send_every, welcome.world_us, welcome.view_m) = (2, START_S as u64 * 1_000_000, 50.0);
        welcome.archetypes = vec!["wolf".into(), "大鹿".into()];
        welcome.actions = vec!["idle".into()];
        (welcome.modifiers, welcome.turn_rates) = (vec!["slow".into(), "burning".into()], vec![720.0, 90.0]);
        welcome.facts = ["angry", "alarms", "foe"].map(String::from).into();
        self.tell(ServerMessage::Welcome(welcome));
    }

    pub fn describe_space(&mut self, map: &str, shut_doors: &[&str]) {
        let doors = shut_doors.iter().map(|&door| door.into()).collect();
        self.tell(ServerMessage::Space(SpaceInfo::new(self.space, map.into(), Vec2::new(60.0, 40.0), doors)));
    }

    /// Returns once the client has acknowledged it.
    pub fn show(&mut self, changes: &[(u16, Change)]) {
        self.show_with(changes, &Addition::default());
    }

    /// Every entry gets the addition.
    pub fn show_with(&mut self, changes: &[(u16, Change)], addition: &Addition) {
        self.sequence += 1;
        let mut writer = SnapshotWriter::default();
        let header = Header { sequence: self.sequence, tick: START, loading: false, space: self.space };
        writer.begin(header, Vec2::ZERO, 16);
        for (slot, change) in changes.iter().cloned() {
            assert!(writer.push_with(&Entry { slot, change }, addition));
        }
        self.connection.send_datagram(writer.finish().to_vec().into()).unwrap();
        self.await_packet(|packet| packet.acks.mask != 0 && packet.acks.latest == self.sequence);
    }

    pub fn await_packet(&self, is_wanted: impl Fn(InputPacket) -> bool) {
        self.gateway.wait(async {
            while !is_wanted(InputPacket::decode(&self.connection.read_datagram().await.unwrap()).unwrap()) {}
        });
    }

    pub fn await_message(&mut self, message: ClientMessage) {
        let (wanted, mut bytes) = (message.encode(), Vec::new());
        self.gateway.wait(async {
            while !bytes.ends_with(&wanted) {
                let mut byte = [0];
                self.receive.read_exact(&mut byte).await.unwrap();
                bytes.extend(byte);
            }
        });
    }
}

pub fn logging_in() -> (Game, Peer) {
    let gateway = Gateway::start();
    (Game::connect(&gateway.address, &gateway.pin), gateway.read_login())
}

/// In the village, where NPC 1 walks east from the origin at 5 m/s.
pub fn playing() -> (Game, Peer) {
    let (mut game, mut peer) = logging_in();
    peer.welcome();
    game.until(ThrongEventKind::Connected);
    peer.describe_space("village", &["gate"]);
    peer.show(&[(0, enter(1))]);
    game.until(ThrongEventKind::Entered);
    (game, peer)
}

pub fn rate() -> TickRate {
    TickRate::new(20).unwrap()
}

/// At 5 m/s.
pub fn walk(from: Vec3, to: Vec3, start: Tick) -> Motion {
    let segment = Segment::new(from, to, Speed(500), start, rate());
    Motion { segment: SegmentEnds::of(&segment), speed: Some(segment.speed()) }
}

pub fn enter(npc: u64) -> Change {
    Change::Enter {
        id: EntityId::Npc(NpcId(npc)),
        motion: walk(Vec3::ZERO, Vec3::X * 5000.0, START),
        action: Action { index: 0, since: START },
        vitals: Vitals { health: 255, life: 1, archetype: 1 },
        blackboard: None,
    }
}
