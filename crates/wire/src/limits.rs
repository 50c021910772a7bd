//! The protocol's version, size limits and timeouts.

use std::time::Duration;

/// The protocol version, sent in the login. It rises only for a change that an older client could not ignore.
pub const VERSION: u16 = 1;
pub const ALPN: &[u8] = b"throng";

/// The largest snapshot or input packet. It fits the smallest datagram that QUIC allows, on any path.
pub const MAX_DATAGRAM_BYTES: usize = 1024;
/// The most snapshots that a client is sent in a second, unless the world's send rate is higher.
pub const MAX_SNAPSHOTS_PER_SECOND: usize = 100;
/// The most snapshots that a client is sent at once.
pub const MAX_SNAPSHOTS_PER_SEND: usize = 16;
/// The length of the ids by which both ends' QUIC packets find their connection. The usual 8 bytes would be a tenth of a
/// calm client's traffic.
pub const CONNECTION_ID_BYTES: usize = 4;
pub const MAX_INPUT_PAYLOAD_BYTES: usize = 256;
pub const MAX_TICKET_BYTES: usize = 2048;
pub const MAX_NAME_BYTES: usize = 64;
/// The largest stream message from a client.
pub const MAX_CLIENT_MESSAGE_BYTES: usize = 4096;
/// The largest stream message from the gateway, which is a welcome with every name table full.
pub const MAX_SERVER_MESSAGE_BYTES: usize = 1 << 20;
/// The largest payload that a game server may send a client in one message.
pub const MAX_GAME_MESSAGE_BYTES: usize = 64 * 1024;
/// The most entities in one view.
pub const MAX_SLOTS: usize = 1 << 14;
/// The most public facts of one NPC.
pub const MAX_PUBLIC_FACTS: usize = 8;
/// The most public modifiers of one NPC that a client is sent.
pub const MAX_PUBLIC_MODIFIERS: usize = 32;
/// The most replan requests a second from one client. The gateway drops the rest.
pub const MAX_REPLANS_PER_SECOND: usize = 5;

/// A client that sends no valid input packet for this long is dropped.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
pub const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);
/// Used tickets are remembered until they expire, so none may last long.
pub const MAX_TICKET_LIFETIME: Duration = Duration::from_secs(600);

const _: () = assert!(MAX_TICKET_BYTES + 16 <= MAX_CLIENT_MESSAGE_BYTES);
const _: () = assert!(MAX_GAME_MESSAGE_BYTES + 16 <= MAX_SERVER_MESSAGE_BYTES);
