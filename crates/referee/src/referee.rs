//! The referee's core, which turns each response from the gateway into the next request.

use std::mem::replace;

use serde_json::json;
use throng_proto::Conversion;
use throng_proto::game::command::Kind;
use throng_proto::game::{
    Command, Death, Engine, Hello, ObstacleState, Outcome, PlayRequest, PlayResponse, Welcome,
};
use throng_server::Event;
use tracing::warn;

use crate::arcade::Arcade;
use crate::avatar::{Avatar, Avatars, HOME};
use crate::day::Day;
use crate::disconnected::DisconnectedPlayers;
use crate::maps::Maps;
use crate::names::Names;
use crate::npc_hits;
use crate::obstacle_feed::ObstacleFeed;
use crate::outbox::{EVERYONE, Outbox};
use crate::pets::Pets;
use crate::rules::Rules;
use crate::siege::Siege;
use crate::spaces::Spaces;
use crate::weapons::REACH_M;

/// How many attacks on players, and how many hits on NPCs, are held while maps load. Later ones are dropped.
const HELD_HITS: usize = 65_536;
/// After a stall, players advance by at most this long in one step.
const LONGEST_STEP_S: f32 = 1.0;

/// The game's logic, with no I/O.
///
/// Open each stream with [`Self::hello`], and answer its responses with [`Self::handle`]. Before handling a
/// response that has a welcome, fetch the maps that the welcome lists and call [`Self::handle_welcome`]. Or call
/// [`Self::await_maps`] and go on handling responses, and call `handle_welcome` when the maps have come.
#[derive(Default)]
pub struct Referee {
    rules: Option<Rules>,
    /// The cluster that all of `game` belongs to.
    cluster_id: u64,
    game: Game,
    /// While maps are awaited, the events that must be handled once the maps have come.
    held: Option<PlayResponse>,
}

#[derive(Default)]
struct Game {
    spaces: Spaces,
    avatars: Avatars,
    disconnected: DisconnectedPlayers,
    names: Names,
    pets: Pets,
    arcade: Arcade,
    siege: Siege,
    obstacle_feed: ObstacleFeed,
    day: Day,
    out: Outbox,
    stepped_at: u64,
}

impl Referee {
    pub(crate) fn stream_options() -> Hello {
        Hello {
            name: "referee".to_owned(),
            nearby_m: 3.0 * REACH_M,
            npc_hits: true,
            obstacles: true,
            local: false,
        }
    }

    pub fn hello(&mut self) -> PlayRequest {
        let game = &mut self.game;
        // The new stream resends the instances, the door states, the obstacles and the clients.
        (self.rules, self.held, game.siege.building.is_listed) = (None, None, false);
        game.spaces.reset_stream_state();
        game.out.session.handle_disconnect();
        PlayRequest { hello: Some(Referee::stream_options()), ..PlayRequest::default() }
    }

    /// After a push, the game goes on with the old maps and rules meanwhile.
    pub fn await_maps(&mut self) {
        self.held.get_or_insert_default();
    }

    /// `tick` is that of the latest response.
    pub fn handle_welcome(&mut self, tick: u64, welcome: &Welcome, maps: Maps) {
        // Another cluster reuses ticks and ids for different things, so the old state must be discarded.
        if replace(&mut self.cluster_id, welcome.cluster_id) != welcome.cluster_id {
            self.game = Game::default();
        }
        let (rules, game) = (Rules::new(welcome), &mut self.game);
        game.spaces.handle_maps(&welcome.maps, maps.terrains);
        game.stepped_at = tick;
        // Announce the hour again, because a push may have added the fact or changed the length of a day.
        game.day = Day::default();
        // A push may have changed the rules, or put a wall where a player stands.
        if self.rules.is_some() {
            game.out.send(EVERYONE, &rules.message());
        }
        for avatar in game.avatars.values_mut() {
            if let Some(space_terrain) = game.spaces.get(avatar.space) {
                avatar.move_to_free_ground(&rules, space_terrain);
            }
        }
        let mut held =
            PlayResponse { tick, welcome: Some(welcome.clone()), ..self.held.take().unwrap_or_default() };
        // The game, and so its session, works in Throng's own coordinates.
        Conversion::ToNative(rules.engine).response(&mut held);
        held.welcome.iter_mut().for_each(|welcome| welcome.set_engine(Engine::Unspecified));
        game.handle(&rules, held);
        self.rules = Some(rules);
    }

    pub fn handle(&mut self, mut response: PlayResponse) -> PlayRequest {
        if let Some(held) = &mut self.held {
            // Instances, doors and obstacles may belong to the awaited maps.
            // Deaths and stored events come again by themselves.
            held.instances.extend_from_slice(&response.instances);
            held.doors.extend_from_slice(&response.doors);
            held.obstacles.extend_from_slice(&response.obstacles);
            held.obstacles_listed |= response.obstacles_listed;
            if self.rules.is_none() {
                held.clients.append(&mut response.clients);
                hold_hits(&mut held.attacks, &mut response.attacks);
                hold_hits(&mut held.npc_hits, &mut response.npc_hits);
            }
        }
        let Some(rules) = &self.rules else { return PlayRequest::default() };
        Conversion::ToNative(rules.engine).response(&mut response);
        self.game.handle(rules, PlayResponse { welcome: None, ..response });
        let mut request = self.game.out.session.next_request().unwrap_or_default();
        Conversion::FromNative(rules.engine).request(&mut request);
        request
    }
}

fn hold_hits<T>(held: &mut Vec<T>, hits: &mut Vec<T>) {
    hits.truncate(HELD_HITS - held.len());
    held.append(hits);
}

impl Game {
    fn handle(&mut self, rules: &Rules, response: PlayResponse) {
        let tick = response.tick;
        self.out.session.handle_response(response);
        while let Some(event) = self.out.session.next_event() {
            // This game stores nothing. A game with loot would acknowledge a death only once the loot is stored.
            event.key().into_iter().for_each(|key| self.out.session.acknowledge(key));
            self.handle_event(rules, event);
        }
        if tick > self.stepped_at {
            let seconds = (tick - replace(&mut self.stepped_at, tick)) as f32 / rules.tick_hz;
            self.step(rules, seconds.min(LONGEST_STEP_S));
        }
    }

    fn handle_event(&mut self, rules: &Rules, event: Event) {
        let tick = self.out.tick();
        match event {
            Event::Instance(instance) => self.spaces.handle_instance(&instance),
            Event::Door(door) => self.spaces.handle_door(&door),
            Event::Obstacles { changes, are_listed } => {
                self.handle_obstacles(rules, &changes);
                if are_listed {
                    let gone = self.spaces.take_unlisted();
                    self.handle_obstacles(rules, &gone);
                    self.siege.building.is_listed = true;
                }
            }
            Event::Joined { player, name, spectator, .. } => self.join(rules, player, name, spectator),
            Event::Input { player, input } => {
                self.avatars
                    .entry(player)
                    .and_modify(|avatar| avatar.controls.handle_input(input, rules.engine));
            }
            Event::Left { player } => self.remove(player),
            Event::Outcome { outcome, command: Some(command) } => {
                self.handle_outcome(rules, &outcome, command)
            }
            Event::Error(error) => warn!("the gateway refused {:?}: {}", error.item, error.message),
            Event::Nearby(nearby) => {
                nearby.npcs.iter().for_each(|npc| self.pets.handle_nearby_npc(rules, npc, &mut self.out));
            }
            Event::Attack(attack) => {
                self.avatars
                    .entry(attack.player)
                    .and_modify(|avatar| avatar.hurt(rules, tick, attack.damage));
            }
            Event::NpcHit(hit) => self.out.damage(npc_hits::damage(&hit)),
            Event::Death { death, .. } => self.handle_death(rules, &death),
            Event::Npc { event, .. } => self.obstacle_feed.handle_event(&event),
            _ => {}
        }
    }

    fn handle_obstacles(&mut self, rules: &Rules, states: &[ObstacleState]) {
        let mut is_any_new = false;
        for state in states {
            is_any_new |= self.spaces.handle_obstacle(state);
            self.obstacle_feed.handle_state(state);
            self.siege.building.handle_state(state);
        }
        for avatar in self.avatars.values_mut().filter(|_| is_any_new) {
            if let Some(space_terrain) = self.spaces.get(avatar.space) {
                avatar.move_to_free_ground(rules, space_terrain);
            }
        }
    }

    fn join(&mut self, rules: &Rules, player: u64, name: String, spectator: bool) {
        let Some(home) = self.spaces.get(HOME) else { return };
        let avatar = self.avatars.entry(player).or_insert_with(|| {
            self.disconnected.take(player, rules, home).unwrap_or_else(|| Avatar::new(player, rules, home))
        });
        (avatar.name, avatar.spectator, avatar.is_new) = (name, spectator, true);
        avatar.controls = Default::default();
        self.names.changed.insert(player);
        self.out.send(player, &rules.message());
    }

    fn remove(&mut self, player: u64) {
        if let Some(avatar) = self.avatars.remove(&player) {
            self.out.session.remove_player(player);
            self.disconnected.keep(self.out.tick(), avatar);
        }
        self.names.changed.insert(player);
    }

    fn handle_outcome(&mut self, rules: &Rules, outcome: &Outcome, command: Command) {
        let (out, Command { kind: Some(kind), target, .. }) = (&mut self.out, command) else { return };
        if let Some(refusal) = &outcome.refusal {
            warn!("{kind:?} was refused: {}", refusal.message);
        }
        match kind {
            Kind::Spawn(spawn) => self.pets.handle_spawn(rules, spawn.owner, outcome, out),
            Kind::ReadNpc(_) => self.pets.handle_read_outcome(target.unwrap_or_default(), outcome, out),
            Kind::Wave(_) => self.siege.horde.handle_wave_outcome(outcome),
            Kind::ReadArea(_) => self.siege.horde.handle_read_outcome(rules, outcome),
            Kind::CreateInstance(_) => {
                self.arcade.handle_instance(rules, outcome, &self.spaces, &mut self.avatars)
            }
            _ => {}
        }
    }

    fn handle_death(&mut self, rules: &Rules, death: &Death) {
        let Some(id) = death.id else { return };
        self.pets.handle_death(rules, self.out.tick(), id.npc);
        let Some(&points) = rules.points.get(&death.archetype) else { return };
        if rules.arcade.is_some() {
            self.arcade.handle_kill(death, points);
        } else if let Some(killer) = self.avatars.get_mut(&death.killer) {
            killer.score += points;
            self.out.send(killer.id, &json!({"type": "score", "score": killer.score}));
        }
    }

    fn step(&mut self, rules: &Rules, seconds: f32) {
        self.disconnected.step(rules, self.out.tick());
        let out = &mut self.out;
        self.names.step(&self.avatars, out);
        self.day.step(rules, &self.avatars, out);
        self.arcade.step(rules, &self.spaces, &mut self.avatars, out);
        self.siege.step(rules, &self.spaces, &self.avatars, out);
        self.obstacle_feed.step(rules, &self.spaces, &self.avatars, out);
        for avatar in self.avatars.values_mut() {
            let Some(space_terrain) = self.spaces.get(avatar.space) else {
                out.session.release_player(avatar.id);
                continue;
            };
            avatar.advance(rules, space_terrain, &out.session, seconds);
            let is_in_lobby = rules.arcade.is_some() && avatar.space == HOME;
            if avatar.is_playing() && !is_in_lobby {
                avatar.use_door_or_link(rules, space_terrain, out);
                avatar.fight(rules, space_terrain, &self.pets, out);
            }
            out.set_player(avatar.report(rules, space_terrain, out.tick()));
            avatar.controls.end_tick();
            avatar.is_new = false;
        }
        self.pets.step(rules, &self.spaces, &self.avatars, out);
    }
}
