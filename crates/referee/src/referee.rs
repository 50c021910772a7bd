use std::collections::{BTreeMap, BTreeSet};

use throng_proto::game::client_event::Event;
use throng_proto::game::{
    ClientEvent, ClientMessage, Damage, Death, Hello, PlayRequest, PlayResponse, Welcome,
};

use crate::avatar::{Arena, Avatar, REACH_M, ground};

const SWING_DAMAGE: f32 = 20.0;
/// How many deaths are remembered, to tell a repeat from a new one. A real game would keep them with its loot.
const REMEMBERED_DEATHS: usize = 65_536;
/// After a stall, players move on by no more than this at once.
const LONGEST_STEP_S: f32 = 1.0;

/// The game, with no I/O. Open each stream with [`Self::hello`], and answer its responses with [`Self::handle`].
#[derive(Default)]
pub struct Referee {
    arena: Option<Arena>,
    avatars: BTreeMap<u64, Avatar>,
    /// The players of an earlier stream, until the new one says who is still there.
    absent: BTreeMap<u64, Avatar>,
    tick: u64,
    last_command: u64,
    /// By tick, NPC and life, so that the first is the oldest.
    counted_deaths: BTreeSet<(u64, u64, u32)>,
}

impl Referee {
    pub fn hello() -> PlayRequest {
        PlayRequest {
            hello: Some(Hello { name: "referee".to_owned(), nearby_m: 3.0 * REACH_M }),
            ..PlayRequest::default()
        }
    }

    pub fn handle(&mut self, response: PlayResponse) -> PlayRequest {
        let (tick, mut request) = (response.tick, PlayRequest::default());
        if let Some(welcome) = &response.welcome {
            self.begin(tick, welcome);
        }
        let Some(arena) = self.arena else { return request };
        response.clients.into_iter().for_each(|event| self.handle_client(&arena, event, &mut request));
        for nearby in response.nearby {
            if let Some(avatar) = self.avatars.get_mut(&nearby.player) {
                avatar.handle_nearby(tick, nearby);
            }
        }
        for attack in response.attacks {
            self.avatars.entry(attack.player).and_modify(|avatar| avatar.hurt(&arena, tick, attack.damage));
        }
        response.deaths.iter().for_each(|death| self.handle_death(death, &mut request));
        response
            .errors
            .iter()
            .for_each(|error| tracing::warn!("the gateway refused {:?}: {}", error.item, error.message));
        if tick > self.tick {
            self.step(&arena, tick, &mut request);
        }
        request
    }

    fn begin(&mut self, tick: u64, welcome: &Welcome) {
        self.arena = Some(Arena {
            min: ground(welcome.min),
            max: ground(welcome.max),
            tick_hz: welcome.tick_hz as f32,
        });
        self.absent.append(&mut self.avatars);
        self.absent.values_mut().for_each(Avatar::forget_stream);
        // Numbers follow the clock, so a referee that restarts never uses one twice.
        (self.tick, self.last_command) = (tick, self.last_command.max(tick << 20));
    }

    fn handle_client(
        &mut self,
        arena: &Arena,
        ClientEvent { player, event }: ClientEvent,
        request: &mut PlayRequest,
    ) {
        match event {
            Some(Event::Joined(joined)) => {
                let known = self.avatars.remove(&player).or_else(|| self.absent.remove(&player));
                let avatar =
                    self.avatars.entry(player).or_insert(known.unwrap_or_else(|| Avatar::new(player, arena)));
                avatar.spectator = joined.spectator;
                avatar.handle_input(Default::default());
                request.removed_players.retain(|&removed| removed != player);
            }
            Some(Event::Input(input)) => {
                self.avatars.entry(player).and_modify(|avatar| avatar.handle_input(input));
            }
            Some(Event::Left(_)) => {
                request.removed_players.extend(self.avatars.remove(&player).map(|_| player))
            }
            None => {}
        }
    }

    /// A death may come more than once. It is acknowledged each time, and counted once.
    fn handle_death(&mut self, death: &Death, request: &mut PlayRequest) {
        let Some(id) = death.id else { return };
        request.acknowledged_deaths.push(id);
        if self.counted_deaths.insert((death.tick, id.npc, id.life))
            && let Some(killer) = self.avatars.get_mut(&death.killer)
        {
            killer.score += 1;
            let payload = format!(r#"{{"score":{}}}"#, killer.score).into_bytes();
            request.messages.push(ClientMessage { player: death.killer, payload });
        }
        if self.counted_deaths.len() > REMEMBERED_DEATHS {
            self.counted_deaths.pop_first();
        }
    }

    fn step(&mut self, arena: &Arena, tick: u64, request: &mut PlayRequest) {
        let seconds =
            ((tick - std::mem::replace(&mut self.tick, tick)) as f32 / arena.tick_hz).min(LONGEST_STEP_S);
        self.absent.clear();
        for (&player, avatar) in &mut self.avatars {
            avatar.advance(arena, tick, seconds);
            if let target @ Some(_) = avatar.swing(arena, tick) {
                self.last_command += 1;
                request.damage.push(Damage {
                    command: self.last_command,
                    target,
                    amount: SWING_DAMAGE,
                    attacker: player,
                    issued_tick: tick,
                    ..Default::default()
                });
            }
            request.players.extend(avatar.report(arena, tick));
        }
    }
}
