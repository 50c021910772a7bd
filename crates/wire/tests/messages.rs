//! Encoding and decoding of stream messages and input packets.

use proptest::collection::vec;
use proptest::prelude::*;
use throng_spatial::{NpcId, PlayerId, Rect, SpaceId, Tick, TickRate, Vec2};
use throng_wire::*;

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..12).prop_map(String::from_iter)
}

prop_compose! {
    fn welcome()(
        (player, spectator, world_us) in any::<(u64, bool, u64)>(),
        (hz, send_every) in (1..=TickRate::MAX_HZ, 1_u16..),
        [view_m, a, b, c, d] in prop::array::uniform5(-1e5_f32..1e5),
        (archetypes, actions, facts) in (vec(text(), 0..5), vec(text(), 0..5), vec(text(), 0..5)),
    ) -> Welcome {
        let mut welcome = Welcome::new(PlayerId(player), TickRate::new(hz).unwrap());
        (welcome.spectator, welcome.send_every, welcome.world_us) = (spectator, send_every, world_us);
        (welcome.view_m, welcome.bounds) = (view_m, Rect::new(Vec2::new(a, b), Vec2::new(c, d)));
        (welcome.archetypes, welcome.actions, welcome.facts) = (archetypes, actions, facts);
        welcome
    }
}

fn server_message() -> impl Strategy<Value = ServerMessage> {
    prop_oneof![
        welcome().prop_map(ServerMessage::Welcome),
        any::<(u64, u64)>().prop_map(|(client_us, world_us)| ServerMessage::Pong { client_us, world_us }),
        (any::<(u64, u32, u64)>(), prop::option::of(1_u64..)).prop_map(|((npc, life, tick), killer)| {
            let killer = killer.map(PlayerId);
            ServerMessage::Death(Death::new(NpcId(npc), life, killer, Tick(tick)))
        }),
        (any::<u32>(), text(), [0.0..1e5_f32, 0.0..1e5], vec(text(), 0..5)).prop_map(
            |(id, map, size, doors)| {
                ServerMessage::Space(SpaceInfo::new(SpaceId(id), map, size.into(), doors))
            }
        ),
        any::<Vec<u8>>().prop_map(ServerMessage::Game),
    ]
}

fn client_message() -> impl Strategy<Value = ClientMessage> {
    prop_oneof![
        (any::<u16>(), text()).prop_map(|(version, ticket)| ClientMessage::Login { version, ticket }),
        any::<u64>().prop_map(|client_us| ClientMessage::Ping { client_us }),
        any::<u64>().prop_map(|npc| ClientMessage::Replan(NpcId(npc))),
    ]
}

prop_compose! {
    fn input_packet()(
        (sequence, latest, mask, movement, buttons) in any::<(u32, u16, u32, [i8; 2], u16)>(),
        target in prop::option::of((1_u64..).prop_map(NpcId)),
        payload in vec(any::<u8>(), 0..=MAX_INPUT_PAYLOAD_BYTES),
    ) -> InputPacket {
        InputPacket { sequence, acks: Acks { latest, mask }, input: Input { movement, buttons, target, payload }, render_delay_ms: None, ack_delay_ms: 0 }
    }
}

proptest! {
    #[test]
    fn server_messages_survive_a_stream_cut_anywhere(sent in vec(server_message(), 0..6), cut in 1..200_usize) {
        let stream: Vec<u8> = sent.iter().flat_map(ServerMessage::encode).collect();
        let (mut deframer, mut read) = (Deframer::new(MAX_SERVER_MESSAGE_BYTES), Vec::new());
        for piece in stream.chunks(cut) {
            deframer.push(piece);
            while let Some(bytes) = deframer.next_message()? {
                read.push(ServerMessage::decode(bytes)?);
            }
        }
        prop_assert_eq!(read, sent);
    }

    #[test]
    fn a_message_may_grow_but_not_shrink(server in server_message(), client in client_message(), extra: Vec<u8>) {
        let [from_server, from_client] = [server.encode(), client.encode()].map(|bytes| bytes[4..].to_vec());
        // A welcome's empty tables of modifiers and turn rates are not written, nor are the corners of a space that starts
        // at the origin. A later field comes after them.
        let unwritten = match &server {
            ServerMessage::Welcome(_) => vec![0; 4],
            ServerMessage::Space(it) => [it.min, it.max].map(|it| it.to_array().map(f32::to_le_bytes).concat()).concat(),
            _ => Vec::new(),
        };
        prop_assert_eq!(ServerMessage::decode(&[&from_server[..], &unwritten, &extra].concat())?, server);
        prop_assert_eq!(ClientMessage::decode(&[&from_client[..], &extra].concat())?, client);
        prop_assert!((0..from_server.len()).all(|end| ServerMessage::decode(&from_server[..end]).is_err()));
        prop_assert!((0..from_client.len()).all(|end| ClientMessage::decode(&from_client[..end]).is_err()));
    }

    #[test]
    fn input_survives_the_wire_and_is_refused_if_cut_short(packet in input_packet()) {
        let bytes = packet.encode();
        prop_assert_eq!(InputPacket::decode(&bytes)?, packet);
        prop_assert!((0..bytes.len()).all(|end| InputPacket::decode(&bytes[..end]) == Err(WireError::Truncated)));
    }

    #[test]
    fn new_fields_only_follow_those_that_version_1_began_with(
        mut welcome in welcome(),
        (modifiers, turn_rates) in (vec(text(), 0..5), vec(1.0_f32..1e4, 0..5)),
        mut packet in input_packet(),
        render_delay_ms: u16,
        ack_delay_ms: u16,
    ) {
        let (old_welcome, old_packet) = (ServerMessage::Welcome(welcome.clone()).encode(), packet.encode());
        (welcome.modifiers, welcome.turn_rates, packet.render_delay_ms) = (modifiers, turn_rates, Some(render_delay_ms));
        packet.ack_delay_ms = ack_delay_ms;
        let message = ServerMessage::Welcome(welcome);
        prop_assert!(message.encode()[4..].starts_with(&old_welcome[4..]) && packet.encode().starts_with(&old_packet));
        prop_assert_eq!(ServerMessage::decode(&message.encode()[4..])?, message);
        prop_assert_eq!(InputPacket::decode(&packet.encode())?, packet);
    }

    #[test]
    fn arbitrary_bytes_never_panic(kind in 0..10_u8, rest in vec(prop_oneof![0..3_u8, any::<u8>()], 0..120)) {
        let bytes = [&[kind], &rest[..]].concat();
        let _ = (InputPacket::decode(&bytes), ClientMessage::decode(&bytes), ServerMessage::decode(&bytes));
        let mut deframer = Deframer::new(64);
        deframer.push(&bytes);
        while let Ok(Some(_)) = deframer.next_message() {}
    }

    #[test]
    fn a_name_table_too_long_to_count_spares_the_next(mut welcome in welcome().no_shrink()) {
        welcome.archetypes = vec![String::new(); 1 << 16];
        let read = ServerMessage::decode(&ServerMessage::Welcome(welcome.clone()).encode()[4..])?;
        welcome.archetypes.pop();
        prop_assert!(read == ServerMessage::Welcome(welcome));
    }
}

#[test]
fn an_oversized_message_is_refused_by_its_length_alone() {
    let mut deframer = Deframer::new(MAX_CLIENT_MESSAGE_BYTES);
    deframer.push(&(MAX_CLIENT_MESSAGE_BYTES as u32 + 1).to_le_bytes());
    assert_eq!(deframer.next_message(), Err(WireError::Oversized));
}

#[test]
fn an_oversized_input_payload_is_refused() {
    let input = Input { payload: vec![0; MAX_INPUT_PAYLOAD_BYTES + 1], ..Input::default() };
    let bytes =
        InputPacket { sequence: 1, acks: Acks::default(), input, render_delay_ms: None, ack_delay_ms: 0 }
            .encode();
    assert_eq!(InputPacket::decode(&bytes), Err(WireError::Oversized));
}
