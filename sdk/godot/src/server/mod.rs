//! `ThrongServer`.

mod json;

use std::error::Error;

use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use throng_server::{Config, Event, GameServer, Json, NearbyNpc, Ticket, game};

use crate::convert::{godot_id, throng_id};

const KEY_VARIABLE: &str = "THRONG_GAME_KEY";

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Connects a game server to Throng, and keeps it connected.
///
/// The node reconnects, repeats unanswered commands and renews players by itself. Dictionaries have the fields of
/// game.proto's messages, with a Vector3 for each vector. A method that is given a bad value reports an error.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct ThrongServer {
    /// The `--grpc` addresses of the gateways, which are tried in turn. Begin an address with `https://` for TLS.
    #[export]
    #[init(val = Config::default().gateways.iter().map(GString::from).collect())]
    gateways: PackedStringArray,
    /// Unique among the cluster's game servers, and the same after a restart.
    #[export]
    #[init(val = GString::from(&Config::default().name))]
    server_name: GString,
    /// NPCs within this many metres of a player are in `get_nearby`.
    #[export]
    #[init(val = Config::default().nearby_m)]
    nearby_distance: f32,
    /// Emit `npc_hit`, to decide the damage that NPCs do to NPCs.
    #[export]
    follow_npc_hits: bool,
    /// Emit `obstacles_changed`.
    #[export]
    follow_obstacles: bool,
    /// Receive only what is near this gateway's players, in a large world.
    #[export]
    local: bool,
    /// The certificate authorities to trust, as PEM. If empty, the system's are trusted.
    #[export(multiline)]
    authorities: GString,
    server: Option<GameServer>,
    base: Base<Node>,
}

#[godot_api]
impl INode for ThrongServer {
    // Internal processing, because a script's `_process` would replace an override of `process`.
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            NodeNotification::READY => self.base_mut().set_process_internal(true),
            NodeNotification::INTERNAL_PROCESS => self.poll(),
            _ => {}
        }
    }
}

#[godot_api]
impl ThrongServer {
    /// A gateway has welcomed the server. In a new cluster, every id from before is void.
    #[signal]
    fn connected(is_new_cluster: bool);

    /// The stream was lost, or an attempt to connect has failed. The node keeps trying.
    #[signal]
    fn disconnected(cause: GString);

    /// The node has stopped for good: the key is wrong, or another server has taken `server_name`.
    #[signal]
    fn failed(cause: GString);

    /// A push has changed the world. See `get_welcome`.
    #[signal]
    fn world_changed();

    /// A client has joined. It sees nothing until you call `set_player`. The signal can come again with no
    /// `player_left` between, when the client or this server has reconnected.
    #[signal]
    fn player_joined(player: i64, player_name: GString, is_spectator: bool);

    /// A client has left. Its player stays until you call `remove_player`.
    #[signal]
    fn player_left(player: i64);

    /// A client's input has changed. `input` is as from `get_input`.
    #[signal]
    fn input_changed(player: i64, input: VarDictionary);

    /// An NPC has struck one of your players: an `Attack`.
    #[signal]
    fn player_attacked(attack: VarDictionary);

    /// An NPC has died: a `Death`, and its `key`. Store the key with the loot, unless you have the key already, and
    /// then call `acknowledge`.
    #[signal]
    fn npc_died(death: VarDictionary);

    /// An ability, a fight, a phase, a signal, the end of an order or a hit on an obstacle: an `Event`. If it has a
    /// `key`, call `acknowledge`. While nothing is connected to this signal, the node acknowledges events itself.
    #[signal]
    fn npc_event(event: VarDictionary);

    /// An NPC or a projectile has hit an NPC: an `NpcHit`.
    #[signal]
    fn npc_hit(hit: VarDictionary);

    /// A command is settled: an `Outcome`. It comes once for each command.
    #[signal]
    fn command_settled(outcome: VarDictionary);

    /// An NPC has started an external action: an `ActionRequest`. Answer with a `reply` command.
    #[signal]
    fn action_requested(request: VarDictionary);

    /// An unanswered request is over: an `ActionCancelled`.
    #[signal]
    fn action_cancelled(cancellation: VarDictionary);

    /// A relayed player's view has changed: a `View`.
    #[signal]
    fn view_changed(view: VarDictionary);

    /// A door has moved: a `DoorState`.
    #[signal]
    fn door_moved(door: VarDictionary);

    /// An instance has begun or ended: an `Instance`.
    #[signal]
    fn instance_changed(instance: VarDictionary);

    /// Obstacles were placed, damaged or removed: `changes` is an array of `ObstacleState`.
    #[signal]
    fn obstacles_changed(obstacles: VarDictionary);

    /// Connects in the background, and returns whether the settings are valid. `key` is what `throng key game` prints,
    /// and by default is read from the environment variable `THRONG_GAME_KEY`.
    #[func]
    fn start(&mut self, #[opt(default = "")] key: GString) -> bool {
        let key = if key.is_empty() { std::env::var(KEY_VARIABLE).ok() } else { Some(key.to_string()) };
        let Some(key) = key else {
            godot_error!("ThrongServer.start: set {KEY_VARIABLE} to what `throng key game` prints");
            return false;
        };
        self.stop();
        let started = GameServer::start(Config {
            gateways: self.gateways.as_slice().iter().map(GString::to_string).collect(),
            key,
            authorities_pem: (!self.authorities.is_empty()).then(|| self.authorities.to_string()),
            name: self.server_name.to_string(),
            nearby_m: self.nearby_distance,
            npc_hits: self.follow_npc_hits,
            obstacles: self.follow_obstacles,
            local: self.local,
        });
        self.server = started.inspect_err(|error| godot_error!("ThrongServer.start: {error}")).ok();
        self.server.is_some()
    }

    /// Sends what is queued and disconnects, in a second at most. Freeing the node does the same.
    #[func]
    fn stop(&mut self) {
        self.server = None;
    }

    /// The world's names and settings: a `Welcome`. It is empty until `connected`.
    #[func]
    fn get_welcome(&self) -> VarDictionary {
        let welcome = self.server.as_ref().and_then(|server| server.welcome());
        welcome.map(|welcome| json::dictionary(&welcome.to_value())).unwrap_or_default()
    }

    /// Adds or replaces a player, with the fields of a `Player`, such as `position`, `velocity` and `health_lost`. Call
    /// it as often as you like: only changes are sent.
    #[func]
    fn set_player(&mut self, player: i64, fields: AnyDictionary) {
        self.attempt("set_player", |server| {
            let fields = game::Player::from_json(&json::text(&fields)?)?;
            Ok(server.set_player(game::Player { id: throng_id(player), ..fields })?)
        });
    }

    /// Takes a player out of the world.
    #[func]
    fn remove_player(&mut self, player: i64) {
        self.server.iter_mut().for_each(|server| server.remove_player(throng_id(player)));
    }

    /// The `movement`, `buttons`, `target` and `payload` of the player's `ThrongClient`. All are zero if the player has
    /// no client. The movement is at most 1 long.
    #[func]
    fn get_input(&self, player: i64) -> VarDictionary {
        let input = self.server.as_ref().and_then(|server| server.input(throng_id(player)));
        input_dictionary(input.unwrap_or(&game::Input::default()))
    }

    /// The living NPCs near a player, nearest first, each with its `id`, `archetype`, `health`, `position` and
    /// `distance`. With `as_seen` they are where the player's client drew them, which is the fair test of a hit.
    #[func]
    fn get_nearby(&self, player: i64, #[opt(default = false)] as_seen: bool) -> Array<VarDictionary> {
        let mut npcs: Vec<NearbyNpc> = match &self.server {
            Some(server) if as_seen => server.nearby_as_seen(throng_id(player)).collect(),
            Some(server) => server.nearby(throng_id(player)).collect(),
            None => Vec::new(),
        };
        npcs.sort_by(|a, b| a.distance_m.total_cmp(&b.distance_m));
        npcs.iter().map(nearby_dictionary).collect()
    }

    /// The latest report of an NPC near a player: an `Npc`. It is empty if the NPC is dead or not near.
    #[func]
    fn get_nearby_npc(&self, player: i64, npc: i64) -> VarDictionary {
        let mut npcs = self.server.iter().flat_map(|server| server.nearby(throng_id(player)));
        let found = npcs.find(|nearby| nearby.id.npc == throng_id(npc));
        found.map(|nearby| json::dictionary(&nearby.npc.to_value())).unwrap_or_default()
    }

    /// Damages an NPC once, in a player's name. `target` has `npc` and `life`, as an `id` from `get_nearby` does.
    /// Returns the command's number, or 0 after an error.
    #[func]
    fn damage(&mut self, target: AnyDictionary, amount: f32, attacker: i64) -> i64 {
        self.attempt("damage", |server| {
            let damage = vdict! { "target" => target, "amount" => amount, "attacker" => attacker };
            Ok(godot_id(server.damage(game::Damage::from_json(&json::text(&damage)?)?)?))
        })
    }

    /// Sends a `Command`, such as `{"door": {"name": "gate", "open": false}}`, which takes effect once. Returns the
    /// command's number, or 0 after an error.
    #[func]
    fn command(&mut self, command: AnyDictionary) -> i64 {
        self.attempt("command", |server| Ok(godot_id(server.command_json(&json::text(&command)?)?)))
    }

    /// Sends up to 64 KiB to a player's client, reliably. Player 0 is every client.
    #[func]
    fn send_message(&mut self, player: i64, bytes: PackedByteArray) {
        self.attempt("send_message", |server| Ok(server.send_message(throng_id(player), bytes.to_vec())?));
    }

    /// Says that the death or the event with this `key` is stored, so that Throng stops repeating it.
    #[func]
    fn acknowledge(&mut self, key: GString) {
        self.attempt("acknowledge", |server| {
            server.acknowledge(key.to_string().parse()?);
            Ok(())
        });
    }

    /// Says that the death or the event with this `key` could not be stored. It comes again in about a second.
    #[func]
    fn redeliver(&mut self, key: GString) {
        self.attempt("redeliver", |server| {
            server.redeliver(key.to_string().parse()?);
            Ok(())
        });
    }

    /// A ticket for `ThrongClient.join`, which lasts a minute, or an empty string after an error. `ticket_key` is what
    /// `throng key ticket` prints, and must never be in a client.
    #[func]
    fn sign_ticket(
        ticket_key: GString,
        player: i64,
        #[opt(default = "")] player_name: GString,
        #[opt(default = false)] is_spectator: bool,
    ) -> GString {
        let (player, name) = (throng_id(player), player_name.to_string());
        let signed = Ticket { player, name, spectator: is_spectator, ..Ticket::default() }
            .sign(&ticket_key.to_string());
        GString::from(
            &signed
                .inspect_err(|error| godot_error!("ThrongServer.sign_ticket: {error}"))
                .unwrap_or_default(),
        )
    }
}

impl ThrongServer {
    /// Reports a failure as an error of the named method, and then gives the default value.
    fn attempt<T: Default>(&mut self, method: &str, call: impl FnOnce(&mut GameServer) -> Fallible<T>) -> T {
        let result = self.server.as_mut().map_or_else(|| Err("call `start` first".into()), call);
        result.inspect_err(|error| godot_error!("ThrongServer.{method}: {error}")).unwrap_or_default()
    }

    fn poll(&mut self) {
        while let Some(event) = self.server.as_mut().and_then(GameServer::poll_event) {
            self.handle(event);
        }
    }

    fn handle(&mut self, event: Event) {
        let message = || vec![json::dictionary(&event.to_value()).to_variant()];
        let (signal, arguments) = match &event {
            Event::Connected { is_new_cluster } => ("connected", vslice![*is_new_cluster].to_vec()),
            Event::Disconnected { cause } => {
                if !self.has_handler("disconnected") {
                    godot_warn!("ThrongServer: {cause}");
                }
                ("disconnected", vec![cause.to_variant()])
            }
            Event::Failed { cause } => {
                godot_error!("ThrongServer: {cause}");
                ("failed", vec![cause.to_variant()])
            }
            Event::Error(error) => return godot_error!("ThrongServer: {}", error.message),
            Event::WorldChanged => ("world_changed", Vec::new()),
            Event::Joined { player, name, spectator, .. } => {
                ("player_joined", vslice![godot_id(*player), name.as_str(), *spectator].to_vec())
            }
            Event::Left { player } => ("player_left", vslice![godot_id(*player)].to_vec()),
            Event::Input { player, input } => {
                ("input_changed", vslice![godot_id(*player), input_dictionary(input)].to_vec())
            }
            Event::Npc { key, .. } if !self.has_handler("npc_event") => {
                if let Some((key, server)) = key.zip(self.server.as_mut()) {
                    server.acknowledge(key);
                }
                return;
            }
            Event::Npc { .. } => ("npc_event", message()),
            Event::Attack(_) => ("player_attacked", message()),
            Event::Death { .. } => ("npc_died", message()),
            Event::NpcHit(_) => ("npc_hit", message()),
            Event::Outcome { .. } => ("command_settled", message()),
            Event::ActionRequest { .. } => ("action_requested", message()),
            Event::ActionCancelled(_) => ("action_cancelled", message()),
            Event::View(_) => ("view_changed", message()),
            Event::Door(_) => ("door_moved", message()),
            Event::Instance(_) => ("instance_changed", message()),
            Event::Obstacles { .. } => ("obstacles_changed", message()),
            _ => return,
        };
        // `base_mut` lets the signal's handlers call the server.
        self.base_mut().emit_signal(signal, &arguments);
    }

    fn has_handler(&self, signal: &str) -> bool {
        self.base().has_connections(signal)
    }
}

fn input_dictionary(input: &game::Input) -> VarDictionary {
    vdict! {
        "movement" => Vector2::new(input.move_x, input.move_y).limit_length(Some(1.0)),
        "buttons" => input.buttons,
        "target" => godot_id(input.target),
        "payload" => &PackedByteArray::from(input.payload.as_slice()),
    }
}

fn nearby_dictionary(nearby: &NearbyNpc) -> VarDictionary {
    let game::Vector { x, y, z } = nearby.position;
    vdict! {
        "id" => &vdict! { "npc" => godot_id(nearby.id.npc), "life" => nearby.id.life },
        "archetype" => nearby.npc.archetype.as_str(),
        "health" => nearby.npc.health,
        "position" => Vector3::new(x, y, z),
        "distance" => nearby.distance_m,
    }
}
