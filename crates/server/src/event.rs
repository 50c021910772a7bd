//! What a game server is told.

use throng_proto::game;

use crate::Key;

/// Something that has happened. `game.proto` documents the fields of each message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Event {
    /// A stream has opened, and [`Session::welcome`](crate::Session::welcome) describes the world. Forget doors,
    /// instances, obstacles and views, which all come again. `is_new_cluster` is set for the first stream, and when the
    /// cluster has started again on an empty store: then forget every tick and id too.
    Connected { is_new_cluster: bool },
    /// A push has changed the world, and so the welcome.
    WorldChanged,
    /// A stream has broken, or an attempt to open one has failed. The next gateway is being tried.
    Disconnected { cause: String },
    /// A gateway has refused this game server for good, as for a wrong key or a name that another game server has taken.
    Failed { cause: String },
    /// A client is connected. `is_repeat` means that no `Left` has come since the player's last `Joined`: the stream is
    /// new, or the player has logged in again. Keep such a player's state, and send the client whatever it may lack.
    Joined { player: u64, name: String, spectator: bool, is_repeat: bool },
    /// A client has gone, perhaps while no stream was open. Its player stays until the game removes it.
    Left { player: u64 },
    /// A client's input has changed. Trust none of it.
    Input { player: u64, input: game::Input },
    /// An NPC has hit one of this game server's players.
    Attack(game::Attack),
    /// An NPC has been hit, and this game server decides the damage.
    NpcHit(game::NpcHit),
    /// An NPC has died. Store the loot with `key`, and then [acknowledge](crate::Session::acknowledge) the key.
    Death { key: Key, death: game::Death },
    /// An NPC has done something, or an obstacle has been hit. If there is a `key`,
    /// [acknowledge](crate::Session::acknowledge) it, even for an event that the game ignores.
    Npc { key: Option<Key>, event: game::Event },
    /// A command is settled. Each command gets exactly one outcome. `command` is what was sent, or `None` for damage.
    Outcome { outcome: game::Outcome, command: Option<game::Command> },
    /// A player, a message or a command was invalid. A command also gets its outcome.
    Error(game::Error),
    /// An NPC waits for the game to perform an action, and to send a `reply` command. `key` needs no acknowledgement.
    ActionRequest { key: Key, request: game::ActionRequest },
    /// An NPC no longer waits for an action.
    ActionCancelled(game::ActionCancelled),
    /// The NPCs near a player have changed. [`Session::nearby`](crate::Session::nearby) already has the changes.
    Nearby(game::Nearby),
    /// A relayed player's view has changed.
    View(game::View),
    /// A door has moved.
    Door(game::DoorState),
    /// An instance has begun or ended.
    Instance(game::Instance),
    /// Obstacles have been placed, damaged or removed. `are_listed` is set once for each stream, when every standing
    /// obstacle has come.
    Obstacles { changes: Vec<game::ObstacleState>, are_listed: bool },
    /// The answer to [`GameServer::request_map`](crate::GameServer::request_map): the map, or why there is none.
    Map { name: String, map: Result<game::Map, String> },
}

impl Event {
    /// The kind of event, in snake case.
    pub fn name(&self) -> &'static str {
        match self {
            Event::Connected { .. } => "connected",
            Event::WorldChanged => "world_changed",
            Event::Disconnected { .. } => "disconnected",
            Event::Failed { .. } => "failed",
            Event::Joined { .. } => "joined",
            Event::Left { .. } => "left",
            Event::Input { .. } => "input",
            Event::Attack(_) => "attack",
            Event::NpcHit(_) => "npc_hit",
            Event::Death { .. } => "death",
            Event::Npc { .. } => "event",
            Event::Outcome { .. } => "outcome",
            Event::Error(_) => "error",
            Event::ActionRequest { .. } => "action_request",
            Event::ActionCancelled(_) => "action_cancelled",
            Event::Nearby(_) => "nearby",
            Event::View(_) => "view",
            Event::Door(_) => "door",
            Event::Instance(_) => "instance",
            Event::Obstacles { .. } => "obstacles",
            Event::Map { .. } => "map",
        }
    }

    /// The key of a death, a stored event or an action request.
    pub fn key(&self) -> Option<Key> {
        match *self {
            Event::Death { key, .. } | Event::ActionRequest { key, .. } => Some(key),
            Event::Npc { key, .. } => key,
            _ => None,
        }
    }
}
