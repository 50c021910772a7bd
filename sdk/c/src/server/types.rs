//! The game server's types that cross the C boundary. No struct has padding.

use std::ffi::c_char;

use crate::ThrongVector;

/// The room for a name or a key inside a struct, with its NUL.
pub const THRONG_TEXT_BYTES: usize = 104;

/// Which fields of a ThrongServerEvent are set. throng_server_get_event_json gives all that any event holds.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThrongServerEventKind {
    /// A gateway has accepted a new stream. Doors, instances, obstacles and views come afresh. `name` is the world's.
    /// If `is_new_cluster` is 1, forget every id that you hold.
    Connected = 0,
    /// A push has changed the world.
    WorldChanged = 1,
    /// The stream was lost, or an attempt to connect failed. The library keeps trying.
    Disconnected = 2,
    /// The key is wrong, or another game server has taken this name. Destroy the server.
    Failed = 3,
    /// The client of `player` has logged in as `name`. It sees nothing until you set its player.
    Joined = 4,
    /// The client of `player` has gone. The player stays until you remove it.
    Left = 5,
    /// The input of `player` has changed. `buttons` and the target `npc` are those of this change.
    Input = 6,
    /// `attacker_npc`, which is an `archetype`, has hit `player` with the ability `name` for `damage`.
    Attack = 7,
    /// As ATTACK, but the victim is `npc`, and `player` is the attacker's owner.
    NpcHit = 8,
    /// `npc`, which is an `archetype`, has died at `position`. `player` is its killer, or 0, and `name` its spawner.
    /// Store `key` together with the loot, and then acknowledge the key.
    Death = 9,
    /// `npc` has used an ability, begun or left a fight or a phase, given a signal, ended an order or hit an obstacle.
    /// `name` is the phase or the signal. Acknowledge `key` unless it is empty, even if you ignore the event.
    Npc = 10,
    /// `command` is settled as `outcome`, which `name` gives as text. `npc` is the first NPC that it has spawned, and
    /// `space` the instance that it has created.
    Outcome = 11,
    /// The gateway has refused `player` or `command`.
    Error = 12,
    /// `npc` waits for the external action `name`. Answer `request` with a `reply` command.
    ActionRequest = 13,
    /// `npc` no longer waits for `request`.
    ActionCancelled = 14,
    /// The view of the relayed `player` has changed.
    View = 15,
    /// The door `name` of `space` has opened or shut.
    Door = 16,
    /// `space`, an instance of the map `name`, has begun or ended.
    Instance = 17,
    /// Obstacles have changed.
    Obstacles = 18,
    /// The answer to throng_server_request_map for the map `name`.
    Map = 19,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThrongOutcome {
    /// The event is not an OUTCOME.
    None = 0,
    /// The effect is stored, and no crash undoes it.
    Applied = 1,
    /// The life that the command names was already over.
    StaleLife = 2,
    /// Nothing answered in time. The command may have taken effect, but will not from now on.
    Expired = 3,
    /// Nothing has changed. throng_server_get_event_reason says why.
    Refused = 4,
}

/// What a game server asks to be sent.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongServerOptions {
    /// NPCs within this distance of a player are kept for throng_server_get_nearby. 0 keeps none.
    pub nearby_m: f32,
    /// 1 for NPC_HIT events, in a world with `npc_hits: game_server`.
    pub wants_npc_hits: u32,
    /// 1 for OBSTACLES events.
    pub wants_obstacles: u32,
    /// 1 to hear only of this server's own part of a large world.
    pub is_local: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongServerStatus {
    /// The latest tick received.
    pub tick: u64,
    /// 0 until the first CONNECTED event.
    pub tick_rate_hz: u32,
    pub is_connected: u32,
}

/// A player, as the game server shows it to NPCs and clients. Every field but `id` may be 0.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongPlayer {
    pub id: u64,
    pub space: u32,
    pub position: ThrongVector,
    /// The change of `position` in a second. Clients keep the player moving at this velocity.
    pub velocity: ThrongVector,
    /// From 0 to 1. At 1 the player is dead, and NPCs stop attacking.
    pub health_lost: f32,
    /// The share of their sight range that NPCs lose against this player.
    pub stealth: f32,
    /// The game's own numbers, below 65,536, which clients are sent.
    pub archetype: u32,
    pub action: u32,
    /// Raise it on a respawn or a teleport, and clients snap rather than glide.
    pub life: u32,
    /// The sides of the hit box over the ground. With both 0, each is 1 m.
    pub box_x_m: f32,
    pub box_y_m: f32,
    /// 1 if neither NPCs nor other clients see the player.
    pub is_hidden: u32,
    /// 1 if NPCs ignore the player.
    pub is_ignored: u32,
    /// 1 if no NPC may walk through the player.
    pub is_solid: u32,
    /// 1 for VIEW events, for a game with its own netcode.
    pub is_relayed: u32,
}

/// A living NPC near a player.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ThrongNpc {
    pub id: u64,
    pub life: u32,
    /// A share of `full_health`.
    pub health: f32,
    /// In points, as damage is.
    pub full_health: f32,
    /// From the player, as last set, to `position`.
    pub distance_m: f32,
    pub position: ThrongVector,
    /// A unit vector.
    pub facing: ThrongVector,
    pub archetype: [c_char; THRONG_TEXT_BYTES],
    pub action: [c_char; THRONG_TEXT_BYTES],
}

/// Fields that the event's kind does not use are 0 or empty. Each NPC comes with its life.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ThrongServerEvent {
    pub kind: ThrongServerEventKind,
    pub outcome: ThrongOutcome,
    pub player: u64,
    pub command: u64,
    pub request: u64,
    pub npc: u64,
    pub attacker_npc: u64,
    pub life: u32,
    pub attacker_life: u32,
    pub space: u32,
    pub position: ThrongVector,
    pub damage: f32,
    pub buttons: u32,
    pub is_new_cluster: u32,
    /// JOINED: 1 for a spectator.
    pub is_spectator: u32,
    /// JOINED: 1 if the player had joined already, and has logged in again or is listed by a new stream.
    pub is_repeat: u32,
    /// DOOR: 1 if the door is open. INSTANCE: 1 unless the instance has ended.
    pub is_open: u32,
    /// Names this death, event or request among those of every cluster, in ASCII.
    pub key: [c_char; THRONG_TEXT_BYTES],
    pub archetype: [c_char; THRONG_TEXT_BYTES],
    pub name: [c_char; THRONG_TEXT_BYTES],
}

/// Whom a ticket lets in.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrongTicket {
    pub player: u64,
    /// The player whose view a spectator shares, or 0.
    pub follow: u64,
    /// 1 for a spectator.
    pub is_spectator: u32,
    /// 0 means 60.
    pub lifetime_s: u32,
}

// These are the sizes that callers have been built with. If a struct grows, give its first size in `memory.rs`.
const _: () = {
    assert!(size_of::<ThrongServerOptions>() == 16 && size_of::<ThrongServerStatus>() == 16);
    assert!(size_of::<ThrongPlayer>() == 80 && size_of::<ThrongNpc>() == 256);
    assert!(size_of::<ThrongServerEvent>() == 408 && size_of::<ThrongTicket>() == 24);
    assert!(throng_server::MAX_KEY_BYTES < THRONG_TEXT_BYTES);
};
