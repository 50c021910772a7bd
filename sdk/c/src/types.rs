//! The types that cross the C boundary. No struct has padding, so each is laid out alike on every platform.

/// Rises only for a change that an older caller could not skip. Compare it with throng_abi_version.
pub const THRONG_ABI_VERSION: u32 = 1;
/// The most entities in view.
pub const THRONG_MAX_ENTITIES: usize = 16384;
/// The longest payload of an input.
pub const THRONG_MAX_PAYLOAD_BYTES: usize = 256;
/// The longest message from a game server.
pub const THRONG_MAX_MESSAGE_BYTES: usize = 65536;
/// The most public facts of one NPC.
pub const THRONG_MAX_FACTS: usize = 8;

/// In ThrongEvent.changes: it has turned, stopped, changed speed or been moved.
pub const THRONG_CHANGED_MOTION: u32 = 1;
/// It has begun an action, which may be the same one again.
pub const THRONG_CHANGED_ACTION: u32 = 2;
pub const THRONG_CHANGED_HEALTH: u32 = 4;
/// It has respawned.
pub const THRONG_CHANGED_LIFE: u32 = 8;
pub const THRONG_CHANGED_ARCHETYPE: u32 = 16;
/// Its public facts or its plan generation have changed.
pub const THRONG_CHANGED_FACTS: u32 = 32;

#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongState {
    #[default]
    Connecting = 0,
    Connected = 1,
    /// To go on, call throng_reconnect with a new ticket.
    Closed = 2,
}

/// Why a connection could not be made, or has ended. throng_get_close_reason says it in words.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongCause {
    /// It has not closed.
    #[default]
    None = 0,
    /// The URL, address or pin is not well formed.
    InvalidAddress = 1,
    /// No ready gateway answered.
    Unreachable = 2,
    /// The certificate is not the pinned one. The ticket was not sent.
    WrongCertificate = 3,
    /// The ticket is malformed, forged, expired or already used.
    BadTicket = 4,
    /// The gateway does not speak this library's protocol.
    Version = 5,
    /// One side sent what it should not.
    Protocol = 6,
    /// The gateway heard nothing for too long.
    Idle = 7,
    /// The same player has logged in again.
    Replaced = 8,
    /// The network did not carry the gateway's messages fast enough.
    TooSlow = 9,
    /// The gateway has all the clients that it takes.
    Full = 10,
    /// The gateway is stopping.
    Stopping = 11,
    /// The network or the gateway went away.
    Lost = 12,
    /// Any other cause.
    Other = 13,
}

/// NPCs and players have separate ids, so it takes a kind and an id to name an entity.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongKind {
    /// In an event that is about no entity.
    #[default]
    None = 0,
    Npc = 1,
    Player = 2,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongEventKind {
    /// The login was accepted. It is the first event, unless CLOSED is the only one.
    #[default]
    Connected = 0,
    /// A connection's last event. ThrongFrame.close_cause says why. The entities stay as they last were.
    Closed = 1,
    /// The player was placed, or has changed space. All of the old space has LEFT, and none of the new ENTERED.
    Space = 2,
    /// A door of this space has opened or shut.
    Doors = 3,
    /// An entity came into view. It is in this frame.
    Entered = 4,
    /// An entity is not as it was in the last frame. Walking straight on is no change.
    Changed = 5,
    /// An entity went out of view.
    Left = 6,
    /// An NPC died. It comes once for each life, and nothing undoes it. The NPC may have LEFT already.
    Died = 7,
    /// The game server sent bytes, which throng_get_message gives.
    Message = 8,
    /// Over 4,096 deaths and messages, or 4 MiB, came between two updates, and the newest were lost.
    Overflowed = 9,
}

/// A list of names, for throng_get_name.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThrongTable {
    /// By an NPC's ThrongEntity.archetype.
    Archetypes = 0,
    /// By an NPC's ThrongEntity.action.
    Actions = 1,
    /// By ThrongFact.index.
    Facts = 2,
    /// One name, at 0: that of the present space's map.
    Map = 3,
    /// The present space's shut doors, below ThrongSpace.shut_door_count. Its other doors are open.
    ShutDoors = 4,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongFactKind {
    #[default]
    Flag = 0,
    Number = 1,
    Player = 2,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongVector {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

/// How things stand after an update.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongFrame {
    /// The server's clock, as best known. It is large, so keep it in a double. It never runs backwards.
    pub world_time_s: f64,
    /// The time to draw: world time less the latency, its jitter and the send period. It never runs backwards.
    pub render_time_s: f64,
    /// In all, without QUIC's own.
    pub bytes_received: u64,
    /// The median of recent pings, or 0 before the first.
    pub round_trip_s: f32,
    pub state: ThrongState,
    pub close_cause: ThrongCause,
    /// 1 while some of the view has yet to arrive, as after joining or being moved far.
    pub is_loading: u32,
    pub entity_count: u32,
    /// How many things have happened since the last update. The next update forgets them.
    pub event_count: u32,
}

/// What the gateway answered to the login.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongWelcome {
    /// The player's own id. Once placed, it is in view like any other, unless it is a spectator.
    pub player: u64,
    /// 1 for a spectator, who is never seen or attacked.
    pub is_spectator: u32,
    pub tick_rate_hz: u32,
    /// The time between snapshots.
    pub send_period_s: f32,
    /// Half the width of the box that the player sees.
    pub view_m: f32,
}

/// The map, or instance of one, that the player is in.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongSpace {
    /// Two instances of one map have different ids.
    pub id: u32,
    pub shut_door_count: u32,
    /// It runs from the origin to here.
    pub size_x_m: f32,
    pub size_y_m: f32,
}

/// An NPC or a player in view. Its position and velocity are for the time asked. The rest is the latest known.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongEntity {
    /// It stays the same through respawns and across regions.
    pub id: u64,
    /// The world time at which its action began. It may be after the render time.
    pub action_start_s: f64,
    pub kind: ThrongKind,
    pub position: ThrongVector,
    /// In metres a second, for facing and animation. It is 0 while the entity stands.
    pub velocity: ThrongVector,
    /// From 0 to 1, and 0 only when dead. A node's crash can undo that: only DIED is final.
    pub health: f32,
    /// For an NPC, an index of THRONG_TABLE_ARCHETYPES. For a player, the game's own number.
    pub archetype: u32,
    /// For an NPC, an index of THRONG_TABLE_ACTIONS. For a player, the game's own number.
    pub action: u32,
    /// Rises at each respawn.
    pub life: u32,
    /// Rises whenever an NPC makes a different plan.
    pub plan_generation: u32,
}

/// Something that has happened. A field that its kind does not use is 0.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongEvent {
    pub kind: ThrongEventKind,
    /// ENTERED, CHANGED, LEFT and DIED: who.
    pub entity_kind: ThrongKind,
    pub entity_id: u64,
    /// DIED: the player who killed it, or 0.
    pub killer: u64,
    /// DIED: when, in world time.
    pub time_s: f64,
    /// DIED: which of its lives ended.
    pub life: u32,
    /// CHANGED: THRONG_CHANGED_ bits.
    pub changes: u32,
    /// MESSAGE: its length.
    pub message_bytes: u32,
    /// OVERFLOWED: how many deaths and messages were lost.
    pub lost_count: u32,
}

/// One public variable of an NPC.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongFact {
    /// An index of THRONG_TABLE_FACTS.
    pub index: u32,
    /// Which of the three below holds its value.
    pub kind: ThrongFactKind,
    /// 0 or 1.
    pub flag: u32,
    /// In metres, seconds or shares of 1.
    pub number: f32,
    /// 0 is nobody.
    pub player: u64,
}

/// What the player is doing. All zeros is nothing. Throng passes it to the game server.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongInput {
    /// The direction of travel. Each is clamped to run from -1 to 1.
    pub move_x: f32,
    pub move_y: f32,
    /// The NPC aimed at, or 0. News of it goes first when packets are full.
    pub target: u64,
    /// A bit for each button held, in the low 16.
    pub buttons: u32,
    /// Leave it 0.
    pub reserved: u32,
}

// These are the sizes that callers have been built with. If a struct grows, `memory.rs` must be changed to keep
// accepting its old size.
const _: () = {
    assert!(size_of::<ThrongFrame>() == 48 && size_of::<ThrongWelcome>() == 24);
    assert!(size_of::<ThrongSpace>() == 16 && size_of::<ThrongEntity>() == 64);
    assert!(size_of::<ThrongEvent>() == 48 && size_of::<ThrongFact>() == 24);
    assert!(size_of::<ThrongInput>() == 24);
    assert!(THRONG_MAX_PAYLOAD_BYTES == throng_client::MAX_INPUT_PAYLOAD_BYTES);
};
