//! A game server and its players, which do as `docs/game-server.md` asks and tell the checkers all that they hear.

use std::collections::BTreeMap;

use throng_client::Event;
use throng_proto::game::{self, Command, Damage, PlayRequest, command::Kind};
use throng_spatial::{PlayerId, Vec2};

use super::checkers::{Checkers, Intent};
use super::world::{PETS, SIDE_M, TOUGH_HEALTH};
use super::{Count, Run, SECOND_US};
use crate::cluster::Service;
use crate::dice::Dice;
use crate::{ClientIndex, GameIndex, Testbed};

const PLAYERS: u64 = 3;
const PLAYER_M_PER_S: f32 = 6.0;
/// A kill's attacker is this plus its command's number, so a death tells which command it came of.
pub const KILLERS: u64 = 1000;
/// A command that has had no outcome for this long is given again.
const REPEAT_US: u64 = 12 * SECOND_US;

pub struct Player {
    pub id: u64,
    pub position: Vec2,
    pub client: Option<ClientIndex>,
    goal: Vec2,
}

pub struct GameServer {
    pub players: Vec<Player>,
    /// With its gateway.
    stream: Option<(GameIndex, usize)>,
    away_until_us: u64,
    /// As of the last response.
    tick: u64,
    roamed_us: Option<u64>,
    is_resting: bool,
    logins: u64,
    /// By number, each as a request of its own and with when it is next to be sent.
    unanswered: BTreeMap<u64, (PlayRequest, u64)>,
}

impl GameServer {
    pub fn new(dice: &mut Dice) -> GameServer {
        let player = |id| Player { id, position: place(dice), client: None, goal: place(dice) };
        GameServer {
            players: (1..=PLAYERS).map(player).collect(),
            stream: None,
            away_until_us: 0,
            tick: 0,
            roamed_us: None,
            is_resting: false,
            logins: 0,
            unanswered: BTreeMap::new(),
        }
    }

    pub fn leave(&mut self, testbed: &mut Testbed, until_us: u64) {
        if let Some((stream, _)) = self.stream.take() {
            testbed.close_game(stream);
        }
        self.away_until_us = until_us;
    }

    /// From now on its players stand still, and NPCs leave them alone.
    pub fn rest(&mut self) {
        self.is_resting = true;
    }

    pub fn roam(&mut self, dice: &mut Dice, now_us: u64) {
        let seconds = (now_us - self.roamed_us.replace(now_us).unwrap_or(now_us)) as f32 / SECOND_US as f32;
        for player in &mut self.players {
            player.position = player.position.move_towards(player.goal, PLAYER_M_PER_S * seconds);
            if dice.chance(0.004) {
                player.position = place(dice);
            } else if player.position == player.goal {
                player.goal = place(dice);
            }
        }
    }

    pub fn give_commands(&mut self, dice: &mut Dice, checkers: &mut Checkers) {
        if self.tick == 0 {
            return;
        }
        let hit = dice.chance(0.35).then(|| checkers.pick_hit(dice)).flatten();
        let kill = dice.chance(0.12).then(|| checkers.pick_mortal(dice)).flatten().map(Intent::Kill);
        let despawn = dice.chance(0.05).then(|| checkers.pick_mortal(dice)).flatten().map(Intent::Despawn);
        let spawn = dice.chance(0.05).then(|| checkers.pick_spawn(dice)).flatten();
        for intent in [hit, kill, despawn, spawn].into_iter().flatten() {
            self.give(dice, checkers, intent);
        }
    }

    /// Hits every tough NPC once more. With no fault left, each of these must be applied.
    pub fn probe(&mut self, checkers: &mut Checkers) {
        for intent in checkers.probes() {
            self.give(&mut Dice(0), checkers, intent);
        }
    }

    fn give(&mut self, dice: &mut Dice, checkers: &mut Checkers, intent: Intent) {
        let (command, issued_tick, player) = (checkers.register(intent), self.tick, 1 + dice.below(PLAYERS));
        let damage = |target, amount, attacker| PlayRequest {
            damage: vec![Damage {
                command,
                target: Some(target),
                amount,
                attacker,
                issued_tick,
                threat: None,
            }],
            ..PlayRequest::default()
        };
        let other = |target, kind| PlayRequest {
            commands: vec![Command { command, target, issued_tick, kind: Some(kind) }],
            ..PlayRequest::default()
        };
        let request = match intent {
            // A hit from nobody leaves its target on its route, and so crossing borders.
            Intent::Hit { target, amount } => damage(target, amount as f32, player * dice.below(2)),
            Intent::Kill(target) => damage(target, TOUGH_HEALTH, KILLERS + command),
            Intent::Despawn(target) => other(Some(target), Kind::Despawn(game::Despawn {})),
            Intent::Spawn { archetype, size } => {
                let spawn = game::Spawn {
                    archetype: archetype.to_owned(),
                    position: Some(place(dice).extend(0.0).into()),
                    size,
                    owner: if PETS.contains(&archetype) { player } else { 0 },
                    ..game::Spawn::default()
                };
                other(None, Kind::Spawn(spawn))
            }
        };
        self.unanswered.insert(command, (request, 0));
    }

    /// Hears, reconnects and speaks.
    pub fn serve(&mut self, dice: &mut Dice, testbed: &mut Testbed, checkers: &mut Checkers, run: &mut Run) {
        self.serve_clients(dice, testbed, checkers, run);
        let (mut request, now_us) = (self.hear(testbed, checkers, run), testbed.cluster.now_us());
        if self.stream.is_none_or(|(stream, _)| testbed.game(stream).closed.is_some()) {
            let gateway = running_gateway(dice, testbed).filter(|_| now_us >= self.away_until_us);
            self.stream = gateway.map(|gateway| (testbed.open_game(gateway), gateway));
            request.hello = Some(game::Hello { name: "game".to_owned(), nearby_m: 0.0 });
            self.unanswered.values_mut().for_each(|(_, due_us)| *due_us = now_us.min(*due_us));
        }
        let Some((stream, _)) = self.stream.filter(|&(_, gateway)| is_running(testbed, gateway)) else {
            return;
        };
        request.players.extend(self.players.iter().map(|player| game::Player {
            id: player.id,
            position: Some(player.position.extend(0.0).into()),
            ignored: self.is_resting,
            ..game::Player::default()
        }));
        for (command, due_us) in self.unanswered.values_mut() {
            if now_us >= *due_us || dice.chance(0.01) {
                run.count(Count::CommandsRepeated, usize::from(*due_us != 0));
                *due_us = now_us + REPEAT_US;
                request.damage.extend_from_slice(&command.damage);
                request.commands.extend_from_slice(&command.commands);
            }
        }
        testbed.request(stream, request);
    }

    /// Returns its acknowledgements.
    fn hear(&mut self, testbed: &mut Testbed, checkers: &mut Checkers, run: &mut Run) -> PlayRequest {
        let mut request = PlayRequest::default();
        let Some((stream, _)) = self.stream else { return request };
        for response in std::mem::take(&mut testbed.game(stream).responses) {
            assert_eq!(response.errors, [], "the game server asks for nothing wrong");
            self.tick = response.tick;
            run.count(Count::Attacks, response.attacks.len());
            for outcome in &response.outcomes {
                self.unanswered.remove(&outcome.command);
                checkers.hear_outcome(outcome, run);
            }
            for death in &response.deaths {
                request.acknowledged_deaths.extend(death.id);
                checkers.hear_death(death, run);
            }
        }
        request
    }

    fn serve_clients(
        &mut self,
        dice: &mut Dice,
        testbed: &mut Testbed,
        checkers: &mut Checkers,
        run: &mut Run,
    ) {
        for player in &mut self.players {
            for event in player.client.map(|client| testbed.take_events(client)).unwrap_or_default() {
                if let Event::Died(death) = event {
                    checkers.show_death(player.id, game::Life { npc: death.npc.0, life: death.life }, run);
                }
            }
            if player.client.is_none_or(|client| testbed.closed(client).is_some())
                && let Some(gateway) = running_gateway(dice, testbed)
            {
                self.logins += 1;
                let nonce = self.logins.to_string();
                let ticket = testbed.cluster.ticket(PlayerId(player.id), |ticket| ticket.nonce = nonce);
                player.client = Some(testbed.connect(gateway, &ticket));
                checkers.begin_session(player.id);
            }
        }
    }
}

/// Away from the edges, so that players are often near a border.
fn place(dice: &mut Dice) -> Vec2 {
    Vec2::new(0.15 + 0.7 * dice.unit(), 0.15 + 0.7 * dice.unit()) * SIDE_M
}

fn is_running(testbed: &mut Testbed, gateway: usize) -> bool {
    let now_us = testbed.cluster.now_us();
    !testbed.cluster.host(&Service::Gateway(gateway)).is_paused(now_us)
}

/// Tries one, as a load balancer would.
fn running_gateway(dice: &mut Dice, testbed: &mut Testbed) -> Option<usize> {
    let gateway = dice.below(testbed.cluster.gateway_count() as u64) as usize;
    is_running(testbed, gateway).then_some(gateway)
}
