//! The referee's core, which turns each response from the gateway into the next request.

use std::collections::BTreeSet;
use std::mem::{replace, take};

use serde_json::json;
use throng_proto::Conversion;
use throng_proto::game::client_event::Event;
use throng_proto::game::command::Kind;
use throng_proto::game::error::Item;
use throng_proto::game::{
    ClientEvent, Command, Death, Hello, ObstacleState, Outcome, PlayRequest, PlayResponse, Welcome,
};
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

/// How many deaths are remembered, to recognise a repeated death. A real game would store deaths with their loot.
const REMEMBERED_DEATHS: usize = 65_536;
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
    /// The players from an earlier stream that the new stream has not yet reported as connected.
    unconfirmed: BTreeSet<u64>,
    disconnected: DisconnectedPlayers,
    names: Names,
    pets: Pets,
    arcade: Arcade,
    siege: Siege,
    obstacle_feed: ObstacleFeed,
    day: Day,
    out: Outbox,
    stepped_at: u64,
    /// The deaths already counted, as (tick, NPC, life), so that the first entry is the oldest.
    counted_deaths: BTreeSet<(u64, u64, u32)>,
}

impl Referee {
    pub fn hello(&mut self) -> PlayRequest {
        let game = &mut self.game;
        // The new stream resends the instances, the door states, the obstacles and the clients.
        (self.rules, self.held, game.siege.building.is_listed) = (None, None, false);
        game.spaces.reset_stream_state();
        game.unconfirmed = game.avatars.keys().copied().collect();
        game.avatars.values_mut().for_each(Avatar::reset_stream_state);
        let hello = Hello {
            name: "referee".to_owned(),
            nearby_m: 3.0 * REACH_M,
            npc_hits: true,
            obstacles: true,
            local: false,
        };
        PlayRequest { hello: Some(hello), ..PlayRequest::default() }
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
        } else {
            game.out.repeat_unanswered();
        }
        for avatar in game.avatars.values_mut() {
            if let Some(space_terrain) = game.spaces.get(avatar.space) {
                avatar.move_to_free_ground(&rules, space_terrain);
            }
        }
        if let Some(mut held) = self.held.take() {
            Conversion::ToNative(rules.engine).response(&mut held);
            game.handle(&rules, PlayResponse { tick, ..held });
        }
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
        self.game.handle(rules, response);
        let mut request = self.game.out.take_request();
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
        self.out.tick = tick;
        response.instances.iter().for_each(|instance| self.spaces.handle_instance(instance));
        response.doors.iter().for_each(|door| self.spaces.handle_door(door));
        self.handle_obstacles(rules, &response.obstacles);
        if response.obstacles_listed {
            let gone = self.spaces.take_unlisted();
            self.handle_obstacles(rules, &gone);
            self.siege.building.is_listed = true;
        }
        response.clients.into_iter().for_each(|event| self.handle_client(rules, event));
        response.outcomes.iter().for_each(|outcome| self.handle_outcome(rules, outcome));
        for error in response.errors {
            warn!("the gateway refused {:?}: {}", error.item, error.message);
            if let Some(Item::Command(command)) = error.item {
                self.handle_outcome(rules, &Outcome { command, ..Outcome::default() });
            }
        }
        for nearby in response.nearby {
            nearby.npcs.iter().for_each(|npc| self.pets.handle_nearby_npc(rules, npc, &mut self.out));
            self.avatars.entry(nearby.player).and_modify(|avatar| avatar.nearby.handle(rules, tick, nearby));
        }
        for attack in response.attacks {
            self.avatars.entry(attack.player).and_modify(|avatar| avatar.hurt(rules, tick, attack.damage));
        }
        response.npc_hits.iter().for_each(|hit| self.out.damage(npc_hits::damage(hit)));
        response.deaths.iter().for_each(|death| self.handle_death(rules, death));
        response.events.iter().for_each(|event| self.obstacle_feed.handle_event(event));
        // This game ignores phases and signals, but stored events repeat until they are acknowledged.
        let stored_events = response.events.iter().map(|event| event.id).filter(|&id| id != 0);
        self.out.request.acknowledged_events.extend(stored_events);
        if tick > self.stepped_at {
            let seconds = (tick - replace(&mut self.stepped_at, tick)) as f32 / rules.tick_hz;
            self.step(rules, seconds.min(LONGEST_STEP_S));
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

    fn handle_client(&mut self, rules: &Rules, ClientEvent { player, event }: ClientEvent) {
        match event {
            Some(Event::Joined(joined)) => {
                let Some(home) = self.spaces.get(HOME) else { return };
                let avatar = self.avatars.entry(player).or_insert_with(|| {
                    self.disconnected
                        .take(player, rules, home)
                        .unwrap_or_else(|| Avatar::new(player, rules, home))
                });
                (avatar.name, avatar.spectator, avatar.is_new) = (joined.name, joined.spectator, true);
                avatar.controls = Default::default();
                self.unconfirmed.remove(&player);
                self.names.changed.insert(player);
                self.out.send(player, &rules.message());
            }
            Some(Event::Input(input)) => {
                self.avatars
                    .entry(player)
                    .and_modify(|avatar| avatar.controls.handle_input(input, rules.engine));
            }
            Some(Event::Left(_)) => self.remove(player),
            None => {}
        }
    }

    fn remove(&mut self, player: u64) {
        if let Some(avatar) = self.avatars.remove(&player) {
            self.out.request.removed_players.push(player);
            self.disconnected.keep(self.out.tick, avatar);
        }
        self.names.changed.insert(player);
    }

    fn handle_outcome(&mut self, rules: &Rules, outcome: &Outcome) {
        let out = &mut self.out;
        let Some(Command { kind: Some(kind), target, .. }) = out.handle_outcome(outcome.command) else {
            return;
        };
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

    /// Handles a death, which may arrive more than once. The death is acknowledged each time, and counted once.
    fn handle_death(&mut self, rules: &Rules, death: &Death) {
        let Some(id) = death.id else { return };
        self.out.request.acknowledged_deaths.push(id);
        if !self.counted_deaths.insert((death.tick, id.npc, id.life)) {
            return;
        }
        if self.counted_deaths.len() > REMEMBERED_DEATHS {
            self.counted_deaths.pop_first();
        }
        self.pets.handle_death(rules, self.out.tick, id.npc);
        let Some(&points) = rules.points.get(&death.archetype) else { return };
        if rules.arcade.is_some() {
            self.arcade.handle_kill(death, points);
        } else if let Some(killer) = self.avatars.get_mut(&death.killer) {
            killer.score += points;
            self.out.send(killer.id, &json!({"type": "score", "score": killer.score}));
        }
    }

    fn step(&mut self, rules: &Rules, seconds: f32) {
        take(&mut self.unconfirmed).into_iter().for_each(|player| self.remove(player));
        self.disconnected.step(rules, self.out.tick);
        let out = &mut self.out;
        self.names.step(&self.avatars, out);
        self.day.step(rules, &self.avatars, out);
        self.arcade.step(rules, &self.spaces, &mut self.avatars, out);
        self.siege.step(rules, &self.spaces, &self.avatars, out);
        self.obstacle_feed.step(rules, &self.spaces, &self.avatars, out);
        for avatar in self.avatars.values_mut() {
            let Some(space_terrain) = self.spaces.get(avatar.space) else { continue };
            avatar.advance(rules, space_terrain, out.tick, seconds);
            let is_in_lobby = rules.arcade.is_some() && avatar.space == HOME;
            if avatar.is_playing() && !is_in_lobby {
                avatar.use_door_or_link(rules, space_terrain, out);
                avatar.fight(rules, space_terrain, &self.pets, out);
            }
            out.request.players.extend(avatar.report(rules, space_terrain, out.tick));
            avatar.controls.end_tick();
            avatar.is_new = false;
        }
        self.pets.step(rules, &self.spaces, &self.avatars, out);
    }
}
