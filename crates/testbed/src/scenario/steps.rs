//! Turns a scenario's steps into game server requests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use throng_proto::game::command::Kind;
use throng_proto::game::{self, Control, Fact, Facts, Life, Reply, control, fact, march, order, who};
use throng_sim::Value;
use throng_spatial::{NpcId, RegionMap, Vec2, Vec3};
use throng_world::World;
use throng_world::scenario::{Actor, Command, Destination, Health, MarchGoal, OrderStep, Step, StepKind};

use super::run::ScenarioRun;
use super::scripted_player::ScriptedPlayer;
use crate::monitors::GameEvent;
use crate::walls::{Walls, as_place};

/// The commands that the scenario has sent so far.
#[derive(Default)]
pub struct SentCommands {
    count: u64,
    /// The target NPC of each command, by command number.
    pub targets: BTreeMap<u64, NpcId>,
    /// The index in `Scenario::spawns` of each spawn command, by command number.
    pub spawns: BTreeMap<u64, usize>,
    /// The command numbers of the answers to NPCs' hits that have no outcome yet.
    pub hit_answers: BTreeSet<u64>,
}

impl<'s> ScenarioRun<'s> {
    /// The scenario's steps for this tick.
    pub fn due_steps(&self) -> impl Iterator<Item = &'s Step> + use<'s> {
        let (steps, now) = (&self.scenario.steps, self.elapsed);
        steps[steps.partition_point(|step| step.at < now)..].iter().take_while(move |step| step.at == now)
    }

    /// Queues the scenario's steps for this tick, and returns their failures.
    pub fn apply_due_steps(&mut self) -> Vec<String> {
        self.due_steps()
            .filter_map(|step| self.apply_step(&step.kind).err().map(|cause| step.location.describe(&cause)))
            .collect()
    }

    /// Queues one step, which takes effect in the next tick.
    pub fn apply_step(&mut self, act: &StepKind) -> Result<(), String> {
        if let StepKind::Set { .. } | StepKind::Reply { .. } = act {
            self.notify_monitors(|| GameEvent::FactsChanged);
        }
        match *act {
            StepKind::Walk { player, to, m_per_s, obeys_walls } => {
                self.scripted_player(player)?;
                let goal = self.locate(to)?;
                if let Some(player) = &mut self.scripted_players[player] {
                    player.walk_to(
                        goal,
                        m_per_s,
                        obeys_walls.then_some((&self.walls.terrain, &mut self.pathfinder)),
                    );
                }
            }
            StepKind::Move { player, offset } => {
                let moved = self.scripted_player(player)?.position + offset;
                let place = self.inside_map(moved);
                self.scripted_player(player)?.jump_to(place);
            }
            StepKind::Teleport { player, to } => {
                let (position, relay) = (self.locate(to)?, self.relays_views);
                self.scripted_players[player]
                    .get_or_insert_with(|| ScriptedPlayer::new(position, relay))
                    .jump_to(position);
            }
            StepKind::Remove { player } => {
                self.scripted_player(player)?;
                self.scripted_players[player] = None;
                self.request.removed_players.push(self.scenario.players[player].id.0);
                self.event_log.views.remove(&self.scenario.players[player].id);
            }
            StepKind::Change { player, ref change } => self.scripted_player(player)?.change(change),
            StepKind::Command { npc, ref command } => self.command(npc, command.clone())?,
            StepKind::March { ref npcs, goal, fights, seconds } => self.march(npcs, goal, fights, seconds)?,
            StepKind::Assist { healer, healed, amount } => {
                self.send(None, Kind::Assist(game::Assist { healer: healer.0, healed: healed.0, amount }));
            }
            StepKind::Spawn { group, seconds } => self.spawn(group, seconds),
            StepKind::Wave { spawner: (ref spawner, first), groups, around } => {
                let (spawner, player) = (spawner.clone(), around.unwrap_or_default().0);
                self.send(None, Kind::Wave(game::Wave { spawner, space: 0, groups, player }));
                self.sent.targets.insert(self.sent.count, first);
            }
            StepKind::Shoot { ref archetype, player, to, damage } => {
                let from = self.scripted_player(player)?.point();
                let projectile = game::Projectile {
                    archetype: archetype.clone(),
                    space: 0,
                    position: Some(from.into()),
                    heading: Some(as_place(&self.walls.terrain, self.locate(to)? - from).into()),
                    player: self.scenario.players[player].id.0,
                    damage,
                };
                self.send(None, Kind::Projectile(projectile));
            }
            StepKind::Noise { at, radius_m } => {
                let position = self.locate(at)?;
                let height_m = match at {
                    Destination::Actor(actor) => self.point_of(actor).map_or(0.0, |point| point.z),
                    Destination::Point(point) => point.z,
                };
                let position = position.with_z(height_m.max(self.walls.terrain.floor_m(position)));
                self.notify_monitors(|| GameEvent::FactsChanged);
                let noise = game::Noise { space: 0, position: Some(position.into()), radius: radius_m };
                self.send(None, Kind::Noise(noise));
            }
            StepKind::Door { ref name, open } => {
                self.walls.unsettle(self.now(), self.world.rules.rate);
                self.send(None, Kind::Door(game::DoorState { space: 0, name: name.clone(), open }));
            }
            StepKind::PlaceObstacle(obstacle) => self.place_obstacle(obstacle),
            StepKind::RemoveObstacle(id) => self.remove_obstacle(id),
            StepKind::DamageObstacle { id, amount, by } => self.damage_obstacle(id, amount, by),
            StepKind::Push(ref world) => self.push(world)?,
            StepKind::Set { npc: None, ref name, value } => {
                self.send(None, Kind::WriteWorldFacts(one_fact(name, value)))
            }
            StepKind::Set { npc: Some(npc), ref name, value } => {
                self.send(Some(self.life_of(npc)?), Kind::WriteFacts(one_fact(name, value)));
            }
            StepKind::Reply { npc, succeeded } => {
                let id = self.ids[npc];
                let pending_actions: Vec<_> =
                    self.event_log.pending_actions.extract_if(.., |&(npc, _), _| Some(npc) == id).collect();
                if pending_actions.is_empty() {
                    let name = &self.scenario.npcs[npc].name;
                    return Err(format!("`{name}` is waiting on no external action at this time"));
                }
                for ((_, request), life) in pending_actions {
                    self.send(Some(life), Kind::Reply(Reply { request, succeeded }));
                }
            }
        }
        Ok(())
    }

    fn command(&mut self, npc: usize, command: Command) -> Result<(), String> {
        let target = self.life_of(npc)?;
        let hit_by = if let Command::Hit { by, .. } = command { by } else { None };
        self.notify_monitors(|| GameEvent::Commanded { npc: NpcId(target.npc), hit_by });
        let full_health =
            self.sample_npc(npc).map_or(0.0, |it| it.npc.full_health(it.npc.archetype(&self.world.rules)));
        let points = |health| match health {
            Health::Points(points) => points,
            Health::Fraction(fraction) => fraction * full_health,
        };
        let timed_control =
            |kind: control::Kind, seconds| Control { kind: kind.into(), seconds, ..Control::default() };
        let kind = match command {
            Command::Hit { damage, threat, by } => {
                let (target, attacker) = (Some(target), by.unwrap_or_default().0);
                let command = self.next_command_number(target);
                self.request.damage.push(game::Damage {
                    command,
                    target,
                    amount: points(damage),
                    attacker,
                    issued_tick: 0,
                    threat,
                    attacker_npc: None,
                });
                return Ok(());
            }
            Command::Heal(amount) => Kind::Heal(game::Heal { amount: points(amount) }),
            Command::Threaten { by, amount } => Kind::Threat(game::Threat { player: by.0, amount }),
            Command::Taunt { by, seconds } => Kind::Taunt(game::Taunt { player: by.0, seconds }),
            Command::Stun { seconds } => Kind::Control(timed_control(control::Kind::Stun, seconds)),
            Command::Root { seconds } => Kind::Control(timed_control(control::Kind::Root, seconds)),
            Command::Silence { seconds } => Kind::Control(timed_control(control::Kind::Silence, seconds)),
            Command::Slow { seconds, strength } => {
                Kind::Control(Control { strength, ..timed_control(control::Kind::Slow, seconds) })
            }
            Command::Knockback { from, distance_m: distance } => {
                let from = Some(self.locate(from)?.into());
                Kind::Control(Control { from, distance, ..timed_control(control::Kind::Knockback, 0.0) })
            }
            Command::Interrupt => Kind::Control(timed_control(control::Kind::Interrupt, 0.0)),
            Command::Order { order, seconds } => {
                Kind::Order(game::Order { kind: Some(self.order(order)?), timeout_s: seconds })
            }
            Command::Despawn => Kind::Despawn(game::Despawn {}),
            Command::ApplyModifier { name, seconds, strength, by } => {
                let (source, strength) = (by.unwrap_or_default().0, Some(strength));
                Kind::Modifier(game::Modifier { name, seconds, strength, source, remove: false })
            }
            Command::RemoveModifier { name, by } => {
                let source = by.unwrap_or_default().0;
                Kind::Modifier(game::Modifier { name, source, remove: true, ..game::Modifier::default() })
            }
            Command::Revive(health) => Kind::Revive(game::Revive { health }),
        };
        self.send(Some(target), kind);
        Ok(())
    }

    /// Answers an NPC's hit on an NPC with the damage unchanged.
    pub fn answer_hit(&mut self, hit: &game::NpcHit) {
        let command = self.next_command_number(None);
        self.sent.hit_answers.insert(command);
        self.request.damage.push(game::Damage {
            command,
            target: hit.victim,
            amount: hit.damage,
            attacker: hit.player,
            attacker_npc: hit.attacker,
            ..game::Damage::default()
        });
    }

    fn order(&self, order: OrderStep) -> Result<order::Kind, String> {
        Ok(match order {
            OrderStep::Follow(player) => order::Kind::Follow(player.0),
            OrderStep::Stay => order::Kind::Stay(order::Stay {}),
            OrderStep::Attack(victim) => {
                let kind = match victim {
                    Actor::Npc(npc) => who::Kind::Npc(self.life_of(npc)?),
                    Actor::Player(player) => who::Kind::Player(self.scenario.players[player].id.0),
                };
                order::Kind::Attack(game::Who { kind: Some(kind) })
            }
            OrderStep::GoTo(to) => order::Kind::GoTo(self.locate(to)?.into()),
            OrderStep::Route(name) => order::Kind::Route(name),
            OrderStep::Release => order::Kind::Release(order::Release {}),
        })
    }

    fn march(&mut self, npcs: &[usize], goal: MarchGoal, fight: bool, timeout_s: f32) -> Result<(), String> {
        let ids = npcs.iter().map(|&npc| self.ids[npc].ok_or_else(|| self.missing(Actor::Npc(npc))));
        let ids = ids.collect::<Result<Vec<NpcId>, _>>()?;
        ids.iter().for_each(|&npc| self.notify_monitors(|| GameEvent::Commanded { npc, hit_by: None }));
        let goal = Some(match goal {
            MarchGoal::Area(area) => march::Goal::Area(area.into()),
            MarchGoal::Player(player) => march::Goal::Player(player.0),
        });
        let npcs = ids.into_iter().map(|id| id.0).collect();
        self.send(
            None,
            Kind::March(game::March {
                goal,
                npcs,
                fight,
                timeout_s,
                report_ends: true,
                ..Default::default()
            }),
        );
        Ok(())
    }

    fn spawn(&mut self, group: usize, lifetime_s: f32) {
        let spawn = &self.scenario.spawns[group];
        let spawn = game::Spawn {
            archetype: spawn.archetype.clone(),
            space: 0,
            position: Some(spawn.position.into()),
            size: spawn.members.len() as u32,
            owner: spawn.owner.unwrap_or_default().0,
            lifetime_s,
            heading: (spawn.heading != Vec2::ZERO).then(|| spawn.heading.extend(0.0).into()),
        };
        self.send(None, Kind::Spawn(spawn));
        self.sent.spawns.insert(self.sent.count, group);
    }

    fn push(&mut self, world: &World) -> Result<(), String> {
        let staged =
            self.scenario.build_world(world, RegionMap::new(self.world.regions.shapes().to_vec()))?;
        self.testbed.cluster.push(staged).map_err(|error| error.to_string())?;
        self.world = Arc::clone(&self.testbed.cluster.world);
        self.monitors.iter_mut().for_each(|monitors| monitors.restart());
        let old = std::mem::replace(&mut self.walls, Walls::new(&self.world.rules.maps[0].terrain));
        let (now, rate) = (self.now(), self.world.rules.rate);
        old.terrain.obstacles().for_each(|&obstacle| self.walls.set_obstacle(obstacle, now, rate));
        self.event_log.doors.iter().for_each(|(name, &open)| self.walls.set_door(name, open));
        self.walls.unsettle(now, rate);
        Ok(())
    }

    fn next_command_number(&mut self, target: Option<Life>) -> u64 {
        self.sent.count += 1;
        self.sent.targets.extend(target.map(|life| (self.sent.count, NpcId(life.npc))));
        self.sent.count
    }

    pub(super) fn send(&mut self, target: Option<Life>, kind: Kind) {
        let command = self.next_command_number(target);
        self.request.commands.push(game::Command { command, target, issued_tick: 0, kind: Some(kind) });
    }

    fn scripted_player(&mut self, player: usize) -> Result<&mut ScriptedPlayer, String> {
        let absent = self.missing(Actor::Player(player));
        self.scripted_players[player].as_mut().ok_or(absent)
    }

    fn life_of(&self, npc: usize) -> Result<Life, String> {
        let sample = self.sample_npc(npc).ok_or_else(|| self.missing(Actor::Npc(npc)))?;
        Ok(Life { npc: sample.npc.id.0, life: sample.npc.life })
    }

    pub fn locate(&self, destination: Destination) -> Result<Vec3, String> {
        match destination {
            Destination::Point(point) => Ok(point),
            Destination::Actor(actor) => {
                let point = self.point_of(actor).ok_or_else(|| self.missing(actor))?;
                Ok(self.inside_map(point))
            }
        }
    }

    /// The nearest place within the map's bounds.
    pub fn inside_map(&self, point: Vec3) -> Vec3 {
        as_place(&self.walls.terrain, self.world.rules.bounds().clamp(point.truncate()).extend(point.z))
    }

    fn missing(&self, actor: Actor) -> String {
        match actor {
            Actor::Npc(npc) => format!("no region holds `{}` at this time", self.scenario.npcs[npc].name),
            Actor::Player(player) => {
                let name = &self.scenario.players[player].name;
                format!("`{name}` is absent at this time; `teleport` brings a player in")
            }
        }
    }
}

fn one_fact(name: &str, value: Value) -> Facts {
    let value = Some(match value {
        Value::Flag(flag) => fact::Value::Flag(flag),
        Value::Number(number) => fact::Value::Number(number),
        Value::Entity(player) => fact::Value::Player(player.unwrap_or_default().0),
        Value::Place(place) => fact::Value::Place(game::Place { position: place.map(Into::into) }),
    });
    Facts { facts: vec![Fact { name: name.to_owned(), value }] }
}
