//! A game server and its players. The server follows `docs/programmer/game-server.md`, and passes everything it receives to the
//! checkers.

use std::collections::{BTreeMap, BTreeSet};

use throng_client::Event;
use throng_proto::game::{self, Command, Damage, PlayRequest, command::Kind};
use throng_spatial::{PlayerId, SpaceId, Vec2};

use super::checkers::{Checkers, CommandKind, revived_share};
use super::content::Content;
use super::obstacles::random_obstacle_changes;
use super::world::{
    DOORS, Features, INSTANCED_MAP, MARK, NIGHT, PETS, ROUTES, SIDE_M, SMALL_SIDE_M, TOUGH_HEALTH,
};
use super::{Counter, Run, SECOND_US};
use crate::cluster::Service;
use crate::rng::Rng;
use crate::{ClientIndex, GameIndex, Testbed};

const PLAYERS: u64 = 3;
const PLAYER_M_PER_S: f32 = 6.0;
/// A kill's attacker id is this base plus the command's number, so that a death identifies the command that caused it.
pub const KILLER_ID_BASE: u64 = 1000;
/// A command that has had no outcome for this long is sent again.
const RESEND_US: u64 = 12 * SECOND_US;
/// More than any clock skew. A gateway lowers an `issued_tick` that is ahead of its clock, which would reorder writes
/// to doors and obstacles.
const BACKDATE_TICKS: u64 = 12;

pub struct Player {
    pub id: u64,
    pub position: Vec2,
    pub client: Option<ClientIndex>,
    goal: Vec2,
}

/// A stream that only listens, to learn what one gateway has.
pub struct Observer {
    stream: GameIndex,
    pub open_doors: BTreeSet<String>,
    pub instances: BTreeSet<u32>,
}

pub struct GameServer {
    pub players: Vec<Player>,
    /// One for each gateway, after [`Self::open_observers`].
    pub observers: Vec<Observer>,
    /// The obstacles that the open stream has been told of, by id.
    pub obstacles: BTreeMap<u64, game::Obstacle>,
    /// The open stream, and the index of its gateway.
    stream: Option<(GameIndex, usize)>,
    away_until_us: u64,
    /// The tick of the last response.
    tick: u64,
    moved_at_us: Option<u64>,
    players_stopped: bool,
    logins: u64,
    /// The commands that have no outcome yet, by number. Each has a request of its own and the time of its next send.
    unanswered: BTreeMap<u64, (PlayRequest, u64)>,
}

impl GameServer {
    pub fn new(rng: &mut Rng) -> GameServer {
        let player =
            |id| Player { id, position: random_position(rng), client: None, goal: random_position(rng) };
        GameServer {
            players: (1..=PLAYERS).map(player).collect(),
            observers: Vec::new(),
            obstacles: BTreeMap::new(),
            stream: None,
            away_until_us: 0,
            tick: 0,
            moved_at_us: None,
            players_stopped: false,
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

    /// From now on the players stand still, and NPCs ignore them.
    pub fn stop_players(&mut self) {
        self.players_stopped = true;
    }

    pub fn open_observers(&mut self, testbed: &mut Testbed) {
        for gateway in 0..testbed.cluster.gateway_count() {
            let stream = open_stream(testbed, gateway, &format!("observer-{gateway}"));
            self.observers.push(Observer { stream, open_doors: BTreeSet::new(), instances: BTreeSet::new() });
        }
    }

    pub fn move_players(&mut self, rng: &mut Rng, now_us: u64) {
        let seconds = (now_us - self.moved_at_us.replace(now_us).unwrap_or(now_us)) as f32 / SECOND_US as f32;
        for player in &mut self.players {
            player.position = player.position.move_towards(player.goal, PLAYER_M_PER_S * seconds);
            if rng.chance(0.004) {
                player.position = random_position(rng);
            } else if player.position == player.goal {
                player.goal = random_position(rng);
            }
        }
    }

    pub fn queue_random_commands(
        &mut self,
        rng: &mut Rng,
        checkers: &mut Checkers,
        features: Features,
        active: &Content,
    ) {
        if self.tick == 0 {
            return;
        }
        let hit = rng.chance(0.35).then(|| checkers.pick_hit(rng)).flatten();
        let kill = rng.chance(0.12).then(|| checkers.pick_killable(rng)).flatten().map(CommandKind::Kill);
        let despawn =
            rng.chance(0.05).then(|| checkers.pick_killable(rng)).flatten().map(CommandKind::Despawn);
        let spawn = rng.chance(0.05).then(|| checkers.pick_spawn(rng)).flatten();
        let order = (features.orders && rng.chance(0.15)).then(|| checkers.pick_order(rng)).flatten();
        let door = (features.walls && rng.chance(0.1)).then(|| CommandKind::Door {
            door: rng.below(DOORS.len() as u64) as usize,
            open: rng.chance(0.5),
            issued_tick: self.tick.saturating_sub(BACKDATE_TICKS).max(1),
        });
        let instance = (features.instances && rng.chance(0.03)).then(|| checkers.pick_instance_command(rng));
        let mark = (features.fights && rng.chance(0.2)).then(|| checkers.pick_mark(rng)).flatten();
        let revive = (features.fights && rng.chance(0.2)).then(|| checkers.pick_revive(rng)).flatten();
        let noise = (features.fights && rng.chance(0.1)).then_some(CommandKind::Noise);
        if features.directed {
            let wave = rng.chance(0.1).then(|| CommandKind::Wave(1 + rng.below(2) as u32));
            let night = rng.chance(0.03).then(|| CommandKind::Night(rng.chance(0.7)));
            wave.into_iter().chain(night).for_each(|kind| self.queue_command(rng, checkers, kind, active));
        }
        for kind in
            [hit, kill, despawn, spawn, order, door, instance, mark, revive, noise].into_iter().flatten()
        {
            self.queue_command(rng, checkers, kind, active);
        }
        if features.obstacles && rng.chance(0.2) {
            // Some commands are older than the commands before them, as a delayed command is.
            let issued_tick = self.tick.saturating_sub(BACKDATE_TICKS + rng.below(12)).max(1);
            self.queue_command(rng, checkers, CommandKind::Obstacles { issued_tick }, active);
        }
    }

    /// Hits each tough NPC of the first world once more. Faults have stopped, so each hit must be applied.
    pub fn send_final_hits(&mut self, checkers: &mut Checkers, active: &Content) {
        for kind in checkers.final_hits() {
            self.queue_command(&mut Rng(0), checkers, kind, active);
        }
    }

    fn queue_command(&mut self, rng: &mut Rng, checkers: &mut Checkers, kind: CommandKind, active: &Content) {
        let (command, player) = (checkers.register(kind), 1 + rng.below(PLAYERS));
        let issued_tick = match kind {
            CommandKind::Door { issued_tick, .. } | CommandKind::Obstacles { issued_tick } => issued_tick,
            _ => self.tick,
        };
        let damage = |target, amount, attacker| PlayRequest {
            damage: vec![Damage {
                command,
                target: Some(target),
                amount,
                attacker,
                issued_tick,
                ..Damage::default()
            }],
            ..PlayRequest::default()
        };
        let other = |target, proto_kind| PlayRequest {
            commands: vec![Command { command, target, issued_tick, kind: Some(proto_kind) }],
            ..PlayRequest::default()
        };
        let request = match kind {
            // Half of the hits have no attacker, so that the target stays on its route and keeps crossing borders.
            CommandKind::Hit { target, amount } => damage(target, amount as f32, player * rng.below(2)),
            CommandKind::Kill(target) => damage(target, TOUGH_HEALTH, KILLER_ID_BASE + command),
            CommandKind::Despawn(target) => other(Some(target), Kind::Despawn(game::Despawn {})),
            CommandKind::Mark(target) => {
                let modifier =
                    game::Modifier { name: MARK.to_owned(), source: command, ..Default::default() };
                other(Some(target), Kind::Modifier(modifier))
            }
            CommandKind::Revive(target) => {
                other(Some(target), Kind::Revive(game::Revive { health: revived_share(command) }))
            }
            CommandKind::Noise => {
                let position = Some(random_position(rng).extend(0.0).into());
                other(None, Kind::Noise(game::Noise { space: 0, position, radius: rng.between(10.0..80.0) }))
            }
            CommandKind::Spawn { archetype, size } => {
                let spawn = game::Spawn {
                    archetype: active.archetype_name(archetype),
                    position: Some(random_position(rng).extend(0.0).into()),
                    size,
                    owner: if PETS.contains(&archetype) { player } else { 0 },
                    ..game::Spawn::default()
                };
                other(None, Kind::Spawn(spawn))
            }
            CommandKind::Order(target) => other(
                Some(target),
                Kind::Order(random_order(rng, player, checkers.is_on_main_map(target.npc))),
            ),
            CommandKind::Door { door, open, .. } => {
                other(None, Kind::Door(game::DoorState { space: 0, name: DOORS[door].to_owned(), open }))
            }
            CommandKind::Obstacles { .. } => {
                let changes = random_obstacle_changes(rng, command);
                checkers.obstacles.register(command, issued_tick, changes.clone());
                other(None, Kind::Obstacles(changes))
            }
            CommandKind::Wave(groups) => other(
                None,
                Kind::Wave(game::Wave { spawner: active.raid_name(), groups, ..Default::default() }),
            ),
            CommandKind::Night(is_night) => {
                let fact =
                    game::Fact { name: NIGHT.to_owned(), value: Some(game::fact::Value::Flag(is_night)) };
                other(None, Kind::WriteWorldFacts(game::Facts { facts: vec![fact] }))
            }
            CommandKind::CreateInstance => other(None, Kind::CreateInstance(INSTANCED_MAP.to_owned())),
            CommandKind::DestroyInstance(space) => other(None, Kind::DestroyInstance(space)),
        };
        self.unanswered.insert(command, (request, 0));
    }

    /// Handles responses, reconnects if necessary, and sends the next request.
    pub fn serve(&mut self, rng: &mut Rng, testbed: &mut Testbed, checkers: &mut Checkers, run: &mut Run) {
        self.serve_clients(rng, testbed, checkers, run);
        self.observers.iter_mut().for_each(|observer| observer.handle_responses(testbed));
        let (mut request, now_us) = (self.handle_responses(testbed, checkers, run), testbed.cluster.now_us());
        if self.stream.is_none_or(|(stream, _)| testbed.game(stream).closed.is_some()) {
            let gateway = running_gateway(rng, testbed).filter(|_| now_us >= self.away_until_us);
            self.stream = gateway.map(|gateway| (testbed.open_game(gateway), gateway));
            request.hello =
                Some(game::Hello { name: "game".to_owned(), obstacles: true, ..Default::default() });
            self.obstacles.clear();
            self.unanswered.values_mut().for_each(|(_, due_us)| *due_us = now_us.min(*due_us));
        }
        let Some((stream, _)) = self.stream.filter(|&(_, gateway)| is_running(testbed, gateway)) else {
            return;
        };
        request.players.extend(self.players.iter().map(|player| game::Player {
            id: player.id,
            position: Some(player.position.extend(0.0).into()),
            ignored: self.players_stopped,
            ..game::Player::default()
        }));
        for (command, due_us) in self.unanswered.values_mut() {
            if now_us >= *due_us || rng.chance(0.01) {
                run.count(Counter::CommandsRepeated, usize::from(*due_us != 0));
                *due_us = now_us + RESEND_US;
                request.damage.extend_from_slice(&command.damage);
                request.commands.extend_from_slice(&command.commands);
            }
        }
        testbed.request(stream, request);
    }

    /// Handles the responses received so far, and returns a request that acknowledges their deaths and events.
    fn handle_responses(
        &mut self,
        testbed: &mut Testbed,
        checkers: &mut Checkers,
        run: &mut Run,
    ) -> PlayRequest {
        let mut request = PlayRequest::default();
        let Some((stream, _)) = self.stream else { return request };
        for response in std::mem::take(&mut testbed.game(stream).responses) {
            assert_eq!(response.errors, [], "the game server asks for nothing wrong");
            self.tick = response.tick;
            run.count(Counter::Attacks, response.attacks.len());
            for state in &response.obstacles {
                let obstacle = state.obstacle.unwrap_or_default();
                self.obstacles.remove(&obstacle.id);
                self.obstacles.extend((!state.removed).then_some((obstacle.id, obstacle)));
            }
            for outcome in &response.outcomes {
                self.unanswered.remove(&outcome.command);
                checkers.handle_outcome(outcome, run);
            }
            for death in &response.deaths {
                request.acknowledged_deaths.extend(death.id);
                if SpaceId(death.space).is_instance() && death.killer > KILLER_ID_BASE {
                    // An instance ends only once the game server that reports each killer has acknowledged the death.
                    let position = Some(game::Vector::default());
                    request.players.push(game::Player {
                        id: death.killer,
                        position,
                        hidden: true,
                        ..Default::default()
                    });
                }
                checkers.handle_death(death, run);
            }
            for event in response.events.iter().filter(|event| event.id != 0) {
                request.acknowledged_events.push(event.id);
                checkers.handle_event(event, run);
            }
        }
        request
    }

    fn serve_clients(
        &mut self,
        rng: &mut Rng,
        testbed: &mut Testbed,
        checkers: &mut Checkers,
        run: &mut Run,
    ) {
        for player in &mut self.players {
            for event in player.client.map(|client| testbed.take_events(client)).unwrap_or_default() {
                if let Event::Died(death) = event {
                    checkers.handle_client_death(
                        player.id,
                        game::Life { npc: death.npc.0, life: death.life },
                        run,
                    );
                }
            }
            if player.client.is_none_or(|client| testbed.closed(client).is_some())
                && let Some(gateway) = running_gateway(rng, testbed)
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

impl Observer {
    fn handle_responses(&mut self, testbed: &mut Testbed) {
        for response in std::mem::take(&mut testbed.game(self.stream).responses) {
            for game::DoorState { name, open, .. } in response.doors {
                _ = if open { self.open_doors.insert(name) } else { self.open_doors.remove(&name) };
            }
            for game::Instance { space, ended, .. } in response.instances {
                _ = if ended { self.instances.remove(&space) } else { self.instances.insert(space) };
            }
        }
    }
}

/// Destroys instances through a stream of its own, and does not wait for the outcomes.
pub fn destroy_instances(testbed: &mut Testbed, spaces: &[u32]) {
    let destroy = |(command, &space)| Command {
        command,
        kind: Some(Kind::DestroyInstance(space)),
        ..Command::default()
    };
    let stream = open_stream(testbed, 0, "destroyer");
    testbed.request(
        stream,
        PlayRequest { commands: (1..).zip(spaces).map(destroy).collect(), ..PlayRequest::default() },
    );
}

fn open_stream(testbed: &mut Testbed, gateway: usize, name: &str) -> GameIndex {
    let (stream, hello) =
        (testbed.open_game(gateway), game::Hello { name: name.to_owned(), ..Default::default() });
    testbed.request(stream, PlayRequest { hello: Some(hello), ..PlayRequest::default() });
    stream
}

/// An order of any kind, which times out within a few seconds.
fn random_order(rng: &mut Rng, player: u64, is_on_main_map: bool) -> game::Order {
    use game::order::{Kind, Release, Stay};
    let goal = random_position(rng) * if is_on_main_map { 1.0 } else { SMALL_SIDE_M / SIDE_M };
    let kind = match rng.below(8) {
        0 => Kind::Follow(player),
        1 => Kind::Stay(Stay {}),
        2 => Kind::Attack(game::Who { kind: Some(game::who::Kind::Player(player)) }),
        3 => Kind::Release(Release {}),
        index @ (4 | 5) => Kind::Route(ROUTES[index as usize - 4].to_owned()),
        _ => Kind::GoTo(goal.extend(0.0).into()),
    };
    game::Order { kind: Some(kind), timeout_s: rng.between(1.0..6.0) }
}

/// A random position away from the world's edges, so that players are often near a border.
fn random_position(rng: &mut Rng) -> Vec2 {
    Vec2::new(0.15 + 0.7 * rng.unit(), 0.15 + 0.7 * rng.unit()) * SIDE_M
}

fn is_running(testbed: &mut Testbed, gateway: usize) -> bool {
    let now_us = testbed.cluster.now_us();
    !testbed.cluster.host(&Service::Gateway(gateway)).is_paused(now_us)
}

/// Picks one gateway at random, as a load balancer would. Returns `None` if that gateway is down.
fn running_gateway(rng: &mut Rng, testbed: &mut Testbed) -> Option<usize> {
    let gateway = rng.below(testbed.cluster.gateway_count() as u64) as usize;
    is_running(testbed, gateway).then_some(gateway)
}
