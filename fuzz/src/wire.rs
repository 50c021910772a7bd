//! Fuzzes the wire protocol. The input is a stream of frames. Each frame is decoded as every kind of packet, and is
//! then passed to a client.

use serde_json::Value;
use throng_client::Session;
use throng_spatial::{Tick, Vec2};
use throng_wire::{
    Change, ClientMessage, Deframer, Entry, InputPacket, MAX_SERVER_MESSAGE_BYTES, MAX_SLOTS, ServerMessage,
    Snapshot, SnapshotWriter,
};

const NOW: Tick = Tick(70_000);
/// The writer clamps a time that is centuries away, although the reader accepts such a time.
const LATEST_WRITTEN: Tick = Tick(1 << 39);
const FRAME_US: u64 = 50_000;

pub fn check(stream: &[u8]) -> bool {
    let (mut deframer, mut session) = (Deframer::new(MAX_SERVER_MESSAGE_BYTES), Session::new("ticket"));
    let (mut now_us, mut is_accepted) = (0, false);
    deframer.push(stream);
    while let Ok(Some(frame)) = deframer.next_message() {
        now_us += FRAME_US;
        is_accepted |= round_trips(frame);
        if Snapshot::decode(frame, NOW).is_ok() {
            session.handle_datagram(now_us, frame);
        } else if session.handle_stream(now_us, &framed(frame)).is_err() {
            session = Session::new("ticket");
        }
        draw(&mut session, now_us);
    }
    is_accepted
}

/// Asserts that anything which decodes is unchanged by encoding and decoding it again. Returns whether anything
/// decoded.
fn round_trips(bytes: &[u8]) -> bool {
    let input = InputPacket::decode(bytes).map(|it| assert_eq!(InputPacket::decode(&it.encode()), Ok(it)));
    let from_client =
        ClientMessage::decode(bytes).map(|it| assert_eq!(ClientMessage::decode(&it.encode()[4..]), Ok(it)));
    let from_gateway =
        ServerMessage::decode(bytes).map(|it| assert_eq!(ServerMessage::decode(&it.encode()[4..]), Ok(it)));
    let snapshot = Snapshot::decode(bytes, NOW).map(round_trip_snapshot);
    [input, from_client, from_gateway, snapshot].iter().any(Result::is_ok)
}

fn round_trip_snapshot(mut snapshot: Snapshot) {
    let is_writable = |entry: &Entry| {
        let (motion, action) = match &entry.change {
            Change::Enter { motion, action, .. } => (Some(*motion), Some(*action)),
            Change::Update(update) => (update.motion, update.action),
            Change::Leave => (None, None),
        };
        motion.map(|it| it.segment.start).max(action.map(|it| it.since)) < Some(LATEST_WRITTEN)
    };
    // Additions are cut to what the writer sends, so only the entries are compared.
    snapshot.additions.clear();
    let mut writer = SnapshotWriter::default();
    writer.begin(snapshot.header, Vec2::ZERO, MAX_SLOTS);
    snapshot.entries.retain(|entry| is_writable(entry) && writer.push(entry));
    assert_eq!(Snapshot::decode(writer.finish(), NOW), Ok(snapshot));
}

/// Makes every call that a game makes on a client during one rendered frame.
fn draw(session: &mut Session, now_us: u64) {
    while session.poll_event().is_some() {}
    while session.poll_stream(now_us).is_some() {}
    session.poll_datagram(now_us);
    session.next_timeout_us();
    let time = session.render_time(now_us);
    for entity in session.view().entities() {
        assert!(entity.position_at(time).is_finite(), "{:?} cannot be drawn", entity.id());
        assert!(entity.facing_at(time).is_normalized(), "{:?} faces nowhere", entity.id());
        assert!(entity.telegraphs_at(time).all(|telegraph| (0.0..=1.0).contains(&telegraph.progress)));
    }
}

fn framed(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

/// One seed for each packet in the fixtures, preceded by a welcome.
pub fn seeds() -> Vec<Vec<u8>> {
    let packets: Value = serde_json::from_slice(&crate::read("fixtures/v1/packets.json")).unwrap();
    let group = |name: &str| {
        packets[name].as_array().unwrap().iter().map(|case| {
            let pairs = case["hex"].as_str().unwrap().as_bytes().chunks(2);
            pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap()).collect()
        })
    };
    let welcome: Vec<u8> = group("from_gateway").next().unwrap();
    let datagrams = group("snapshots").chain(group("inputs")).map(|bytes| framed(&bytes));
    let frames = datagrams.chain(group("from_gateway")).chain(group("from_client"));
    frames.map(|frame| [&welcome[..], &frame].concat()).collect()
}
