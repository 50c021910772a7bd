//! The types that cross the C boundary. No struct has padding, so each is laid out alike on every platform.

/// The ABI version. It rises only for a change that breaks older callers. Compare it with throng_abi_version.
pub const THRONG_ABI_VERSION: u32 = 1;
/// The most entities in view.
pub const THRONG_MAX_ENTITIES: usize = 16384;
/// The longest payload of an input.
pub const THRONG_MAX_PAYLOAD_BYTES: usize = 256;
/// The longest message from a game server.
pub const THRONG_MAX_MESSAGE_BYTES: usize = 65536;
/// The most public facts of one NPC.
pub const THRONG_MAX_FACTS: usize = 8;
/// The most telegraphs of one NPC at any one time.
pub const THRONG_MAX_TELEGRAPHS: usize = 18;
/// The most public modifiers of one NPC.
pub const THRONG_MAX_MODIFIERS: usize = 32;

/// The bits of ThrongEvent.changes. MOTION: the entity has turned, stopped, changed speed or been moved.
pub const THRONG_CHANGED_MOTION: u32 = 1;
/// The entity has begun an action, which may be the same action again.
pub const THRONG_CHANGED_ACTION: u32 = 2;
pub const THRONG_CHANGED_HEALTH: u32 = 4;
/// The entity has respawned.
pub const THRONG_CHANGED_LIFE: u32 = 8;
pub const THRONG_CHANGED_ARCHETYPE: u32 = 16;
/// The NPC's public facts or plan generation have changed.
pub const THRONG_CHANGED_FACTS: u32 = 32;
/// The NPC has turned where it stands. A turn that comes with a new motion is only MOTION.
pub const THRONG_CHANGED_FACING: u32 = 64;
pub const THRONG_CHANGED_TARGET: u32 = 128;
pub const THRONG_CHANGED_TELEGRAPHS: u32 = 256;
pub const THRONG_CHANGED_MODIFIERS: u32 = 512;

#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongState {
    #[default]
    Connecting = 0,
    Connected = 1,
    /// To connect again, call throng_reconnect with a new ticket.
    Closed = 2,
}

/// Why a connection could not be made, or has ended. throng_get_close_reason gives the cause as text.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongCause {
    /// The connection has not closed.
    #[default]
    None = 0,
    /// The URL, address or pin is not well formed.
    InvalidAddress = 1,
    /// No ready gateway answered.
    Unreachable = 2,
    /// The gateway's certificate does not match the pin. The ticket was not sent.
    WrongCertificate = 3,
    /// The ticket is malformed, forged, expired or already used.
    BadTicket = 4,
    /// The gateway does not support this library's protocol version.
    Version = 5,
    /// The client or the gateway sent a malformed or unexpected message.
    Protocol = 6,
    /// The gateway received nothing from this client for too long.
    Idle = 7,
    /// The same player has logged in again.
    Replaced = 8,
    /// The network did not carry the gateway's messages fast enough.
    TooSlow = 9,
    /// The gateway has reached its limit of clients, or is overloaded.
    Full = 10,
    /// The gateway is stopping.
    Stopping = 11,
    /// The network failed, or the gateway stopped answering.
    Lost = 12,
    /// Any other cause.
    Other = 13,
}

/// The kind of an entity. An NPC and a player may have the same id, so a kind and an id together name an entity.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongKind {
    /// The event is not about an entity, or the entity has no target.
    #[default]
    None = 0,
    Npc = 1,
    Player = 2,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongEventKind {
    /// The login was accepted. This is a connection's first event, unless the login fails with CLOSED.
    #[default]
    Connected = 0,
    /// A connection's last event. ThrongFrame.close_cause says why. The entities keep their last state.
    Closed = 1,
    /// The player was placed, or has changed space. This event follows a LEFT for every entity of the old space, and
    /// comes before any ENTERED of the new space.
    Space = 2,
    /// A door of this space has opened or shut.
    Doors = 3,
    /// An entity came into view, and can be read in this frame.
    Entered = 4,
    /// An entity has changed since the last frame. Moving on in a straight line is not a change.
    Changed = 5,
    /// An entity went out of view.
    Left = 6,
    /// An NPC died. This event comes once for each life, and is final. The NPC may have LEFT already.
    Died = 7,
    /// The game server sent a message. Read it with throng_get_message.
    Message = 8,
    /// Over 4,096 deaths and messages, or 4 MiB, came between two updates, and the newest were lost.
    Overflowed = 9,
    /// An NPC has a new telegraph, or has come into view with one. This event follows the NPC's ENTERED or CHANGED. To
    /// read the telegraph, pass the event's `time_s` to throng_get_telegraphs.
    Telegraph = 10,
}

/// A list of names, for throng_get_name.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThrongTable {
    /// Indexed by an NPC's ThrongEntity.archetype.
    Archetypes = 0,
    /// Indexed by an NPC's ThrongEntity.action.
    Actions = 1,
    /// Indexed by ThrongFact.index.
    Facts = 2,
    /// The name of the current space's map, at index 0.
    Map = 3,
    /// The current space's shut doors. There are ThrongSpace.shut_door_count. Every other door is open.
    ShutDoors = 4,
    /// Indexed by ThrongModifier.index.
    Modifiers = 5,
}

/// The outline of a telegraph, seen from above.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongShape {
    /// Centred on the origin.
    #[default]
    Circle = 0,
    /// A slice of a circle, with its point at the origin.
    Cone = 1,
    /// A rectangle, with the middle of one end at the origin.
    Line = 2,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongFactKind {
    #[default]
    Flag = 0,
    Number = 1,
    Player = 2,
}

/// Whose coordinates the world uses. Every point, velocity and direction is what that engine's editor shows.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThrongEngine {
    /// Throng's own coordinates: z up, in metres.
    #[default]
    Native = 0,
    /// y up, in metres.
    Unity = 1,
    /// z up, in centimetres.
    Unreal = 2,
    /// y up, in metres.
    Godot = 3,
    /// z up, in metres.
    Blender = 4,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongVector {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

/// The client's state after an update.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongFrame {
    /// The estimate of the server's clock. It needs a double's precision, and never runs backwards.
    pub world_time_s: f64,
    /// The time to draw entities at: world time minus latency, jitter and the send period. It never runs backwards.
    pub render_time_s: f64,
    /// The total payload received, without QUIC's overhead.
    pub bytes_received: u64,
    /// The median of recent pings, or 0 before the first.
    pub round_trip_s: f32,
    pub state: ThrongState,
    pub close_cause: ThrongCause,
    /// 1 while the view is incomplete, such as after joining or a teleport.
    pub is_loading: u32,
    pub entity_count: u32,
    /// The number of events since the previous update. The next update discards them.
    pub event_count: u32,
}

/// The gateway's reply to the login.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongWelcome {
    /// The player's own id. Once the game server places the player, it is an entity in view, unless it is a spectator.
    pub player: u64,
    /// 1 for a spectator, who is never seen or attacked.
    pub is_spectator: u32,
    pub tick_rate_hz: u32,
    /// The time between snapshots.
    pub send_period_s: f32,
    /// Half the width of the box that the player sees.
    pub view_m: f32,
    pub engine: ThrongEngine,
    /// The length of a metre in a point or a velocity: 100 for Unreal, and otherwise 1.
    pub units_per_m: f32,
}

/// The map, or the instance of a map, that the player is in.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongSpace {
    /// Two instances of one map have different ids.
    pub id: u32,
    pub shut_door_count: u32,
    /// The size on the two ground axes.
    pub size_x_m: f32,
    pub size_y_m: f32,
    /// The least and greatest corners. `min` is the origin, unless the world names an engine.
    pub min: ThrongVector,
    pub max: ThrongVector,
}

/// An NPC or a player in view. Its position, velocity, facing and count of telegraphs are for the requested time. The
/// other fields are the latest received.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongEntity {
    /// The id stays the same through respawns and across regions.
    pub id: u64,
    /// The world time at which the action began, which may be after the render time.
    pub action_start_s: f64,
    pub kind: ThrongKind,
    pub position: ThrongVector,
    /// The change of `position` in a second, for animation. It is 0 while the entity stands.
    pub velocity: ThrongVector,
    /// From 0 to 1, and 0 only when dead. After a server crash a 0 can rise again: only the DIED event is final.
    pub health: f32,
    /// For an NPC, an index into THRONG_TABLE_ARCHETYPES. For a player, the game's own number.
    pub archetype: u32,
    /// For an NPC, an index into THRONG_TABLE_ACTIONS. For a player, the game's own number.
    pub action: u32,
    /// Rises at each respawn.
    pub life: u32,
    /// Rises whenever an NPC makes a different plan.
    pub plan_generation: u32,
    /// A level unit vector, for an engine's look-at function. An NPC turns at its archetype's rate. A player faces the way
    /// that it last moved.
    pub facing: ThrongVector,
    /// The entity that the NPC is fighting, which may be out of view.
    pub target_kind: ThrongKind,
    pub target_id: u64,
    /// For throng_get_telegraphs and throng_get_modifiers.
    pub telegraph_count: u32,
    pub modifier_count: u32,
}

/// The ground that an NPC's attack is about to hit, or is still hitting.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongTelegraph {
    /// The world time at which the wind-up began. With `action`, it identifies the telegraph among those of its NPC.
    pub start_s: f64,
    /// The world time at which the attack first hits.
    pub lands_s: f64,
    /// The world time at which the attack is over. Later than `lands_s` for a charge, and for a shape that lingers.
    pub end_s: f64,
    pub shape: ThrongShape,
    /// On the floor.
    pub origin: ThrongVector,
    /// A unit vector along a cone or a line, on the two ground axes.
    pub direction_x: f32,
    pub direction_y: f32,
    /// The radius of a circle or a cone, or the length of a line.
    pub length_m: f32,
    /// A line's width, or else 0.
    pub width_m: f32,
    /// A cone's full angle, or else 0.
    pub angle_radians: f32,
    /// The share of the wind-up that has passed at the requested time, from 0 to 1.
    pub progress: f32,
    /// The action that the ability plays: an index into THRONG_TABLE_ACTIONS.
    pub action: u32,
    /// 1 if the shape helps the NPC's allies, and hurts nobody.
    pub is_helpful: u32,
}

/// One public modifier of an NPC.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongModifier {
    /// The world time at which the last stack ends, or 0 if no end is known.
    pub end_s: f64,
    /// An index into THRONG_TABLE_MODIFIERS.
    pub index: u32,
    pub stacks: u32,
}

/// An event since the previous update. Fields that the event's kind does not use are 0.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongEvent {
    pub kind: ThrongEventKind,
    /// ENTERED, CHANGED, LEFT, DIED and TELEGRAPH: the entity.
    pub entity_kind: ThrongKind,
    pub entity_id: u64,
    /// DIED: the player who killed the NPC, or 0.
    pub killer: u64,
    /// DIED: the world time of the death. TELEGRAPH: a world time just inside the start of the wind-up.
    pub time_s: f64,
    /// DIED: the life that ended.
    pub life: u32,
    /// CHANGED: THRONG_CHANGED_ bits.
    pub changes: u32,
    /// MESSAGE: the message's length.
    pub message_bytes: u32,
    /// OVERFLOWED: how many deaths and messages were lost.
    pub lost_count: u32,
}

/// One public variable of an NPC.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongFact {
    /// An index into THRONG_TABLE_FACTS.
    pub index: u32,
    /// Which of `flag`, `number` and `player` holds the value.
    pub kind: ThrongFactKind,
    /// 0 or 1.
    pub flag: u32,
    /// In metres or seconds. A percentage is a fraction of 1.
    pub number: f32,
    /// A player's id, or 0 for nobody.
    pub player: u64,
}

/// The player's input, which Throng passes to the game server. All zeros means no input.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongInput {
    /// The direction of travel. Each axis is clamped to the range -1 to 1.
    pub move_x: f32,
    pub move_y: f32,
    /// The targeted NPC, or 0. Its updates are sent first when packets are full.
    pub target: u64,
    /// One bit for each held button. Only the low 16 bits may be set.
    pub buttons: u32,
    /// Must be 0.
    pub reserved: u32,
}

// These are the sizes that callers have been built with. If a struct grows, give its first size in `memory.rs`.
const _: () = {
    assert!(size_of::<ThrongFrame>() == 48 && size_of::<ThrongWelcome>() == 32);
    assert!(size_of::<ThrongSpace>() == 40 && size_of::<ThrongEntity>() == 96);
    assert!(size_of::<ThrongTelegraph>() == 72 && size_of::<ThrongModifier>() == 16);
    assert!(size_of::<ThrongEvent>() == 48 && size_of::<ThrongFact>() == 24);
    assert!(size_of::<ThrongInput>() == 24);
    assert!(THRONG_MAX_PAYLOAD_BYTES == throng_client::MAX_INPUT_PAYLOAD_BYTES);
};
