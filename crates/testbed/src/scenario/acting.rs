//! Turns steps into what a game server would send.

use std::collections::BTreeMap;
use std::sync::Arc;

use throng_proto::game::command::Kind;
use throng_proto::game::{self, Control, Fact, Facts, Life, Reply, control, fact, order, who};
use throng_sim::Value;
use throng_spatial::{NpcId, RegionMap, Vec2};
use throng_world::World;
use throng_world::scenario::{Act, Actor, Command, Destination, Order};

use super::puppet::Puppet;
use super::stage::Stage;

/// The commands so far.
#[derive(Default)]
pub struct Sent {
    count: u64,
    /// By command, the NPC that it was for.
    pub targets: BTreeMap<u64, NpcId>,
    /// By command, which of the scenario's spawns it was.
    pub spawns: BTreeMap<u64, usize>,
}

impl Stage<'_> {
    /// It takes effect in the next tick.
    pub fn act(&mut self, act: &Act) -> Result<(), String> {
        match *act {
            Act::Walk { player, to, m_per_s } => {
                self.puppet(player)?.course = Some((self.locate(to)?, m_per_s))
            }
            Act::Move { player, offset } => {
                let (bounds, puppet) = (self.world.rules.bounds(), self.puppet(player)?);
                (puppet.position, puppet.course) = (bounds.clamp(puppet.position + offset), None);
            }
            Act::Teleport { player, to } => {
                let position = self.locate(to)?;
                let puppet = self.puppets[player].get_or_insert_with(|| Puppet::new(position));
                (puppet.position, puppet.course) = (position, None);
            }
            Act::Remove { player } => {
                self.puppet(player)?;
                self.puppets[player] = None;
                self.request.removed_players.push(self.scenario.players[player].id.0);
                self.heard.views.remove(&self.scenario.players[player].id);
            }
            Act::Change { player, ref change } => self.puppet(player)?.change(change),
            Act::Command { npc, command } => self.command(self.life_of(npc)?, command)?,
            Act::Assist { healer, healed, amount } => {
                self.send(None, Kind::Assist(game::Assist { healer: healer.0, healed: healed.0, amount }));
            }
            Act::Spawn { group, seconds } => self.spawn(group, seconds),
            Act::Shoot { ref archetype, player, to, damage } => {
                let from = self.puppet(player)?.point();
                let projectile = game::Projectile {
                    archetype: archetype.clone(),
                    space: 0,
                    position: Some(from.into()),
                    heading: Some((self.locate(to)? - from.truncate()).extend(0.0).into()),
                    player: self.scenario.players[player].id.0,
                    damage,
                };
                self.send(None, Kind::Projectile(projectile));
            }
            Act::Door { ref name, open } => {
                self.send(None, Kind::Door(game::DoorState { space: 0, name: name.clone(), open }));
            }
            Act::Push(ref world) => self.push(world)?,
            Act::Set { npc: None, ref name, value } => {
                self.send(None, Kind::WriteWorldFacts(one_fact(name, value)))
            }
            Act::Set { npc: Some(npc), ref name, value } => {
                self.send(Some(self.life_of(npc)?), Kind::WriteFacts(one_fact(name, value)));
            }
            Act::Reply { npc, succeeded } => {
                let id = self.ids[npc];
                let awaited: Vec<_> =
                    self.heard.awaited.extract_if(.., |&(npc, _), _| Some(npc) == id).collect();
                if awaited.is_empty() {
                    let name = &self.scenario.npcs[npc].name;
                    return Err(format!("`{name}` is waiting on no external action at this time"));
                }
                for ((_, request), life) in awaited {
                    self.send(Some(life), Kind::Reply(Reply { request, succeeded }));
                }
            }
        }
        Ok(())
    }

    fn command(&mut self, target: Life, command: Command) -> Result<(), String> {
        let lasting =
            |kind: control::Kind, seconds| Control { kind: kind.into(), seconds, ..Control::default() };
        let kind = match command {
            Command::Hit { damage: amount, threat, by } => {
                let (target, attacker) = (Some(target), by.unwrap_or_default().0);
                let command = self.number(target);
                self.request.damage.push(game::Damage {
                    command,
                    target,
                    amount,
                    attacker,
                    issued_tick: 0,
                    threat,
                });
                return Ok(());
            }
            Command::Heal(amount) => Kind::Heal(game::Heal { amount }),
            Command::Threaten { by, amount } => Kind::Threat(game::Threat { player: by.0, amount }),
            Command::Taunt { by, seconds } => Kind::Taunt(game::Taunt { player: by.0, seconds }),
            Command::Stun { seconds } => Kind::Control(lasting(control::Kind::Stun, seconds)),
            Command::Root { seconds } => Kind::Control(lasting(control::Kind::Root, seconds)),
            Command::Silence { seconds } => Kind::Control(lasting(control::Kind::Silence, seconds)),
            Command::Slow { seconds, strength } => {
                Kind::Control(Control { strength, ..lasting(control::Kind::Slow, seconds) })
            }
            Command::Knockback { from, distance_m: distance } => {
                let from = Some(self.locate(from)?.extend(0.0).into());
                Kind::Control(Control { from, distance, ..lasting(control::Kind::Knockback, 0.0) })
            }
            Command::Interrupt => Kind::Control(lasting(control::Kind::Interrupt, 0.0)),
            Command::Order { order, seconds } => {
                Kind::Order(game::Order { kind: Some(self.order(order)?), timeout_s: seconds })
            }
            Command::Despawn => Kind::Despawn(game::Despawn {}),
        };
        self.send(Some(target), kind);
        Ok(())
    }

    fn order(&self, order: Order) -> Result<order::Kind, String> {
        Ok(match order {
            Order::Follow(player) => order::Kind::Follow(player.0),
            Order::Stay => order::Kind::Stay(order::Stay {}),
            Order::Attack(victim) => {
                let kind = match victim {
                    Actor::Npc(npc) => who::Kind::Npc(self.life_of(npc)?),
                    Actor::Player(player) => who::Kind::Player(self.scenario.players[player].id.0),
                };
                order::Kind::Attack(game::Who { kind: Some(kind) })
            }
            Order::GoTo(to) => order::Kind::GoTo(self.locate(to)?.extend(0.0).into()),
            Order::Release => order::Kind::Release(order::Release {}),
        })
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
        let staged = self.scenario.stage(world, RegionMap::new(self.world.regions.shapes().to_vec()))?;
        self.testbed.cluster.push(staged).map_err(|error| error.to_string())?;
        self.world = Arc::clone(&self.testbed.cluster.world);
        self.ground = self.world.rules.maps[0].clone();
        Ok(())
    }

    fn number(&mut self, target: Option<Life>) -> u64 {
        self.sent.count += 1;
        self.sent.targets.extend(target.map(|life| (self.sent.count, NpcId(life.npc))));
        self.sent.count
    }

    fn send(&mut self, target: Option<Life>, kind: Kind) {
        let command = self.number(target);
        self.request.commands.push(game::Command { command, target, issued_tick: 0, kind: Some(kind) });
    }

    fn puppet(&mut self, player: usize) -> Result<&mut Puppet, String> {
        let absent = self.missing(Actor::Player(player));
        self.puppets[player].as_mut().ok_or(absent)
    }

    fn life_of(&self, npc: usize) -> Result<Life, String> {
        let seen = self.look(npc).ok_or_else(|| self.missing(Actor::Npc(npc)))?;
        Ok(Life { npc: seen.npc.id.0, life: seen.npc.life })
    }

    fn locate(&self, destination: Destination) -> Result<Vec2, String> {
        match destination {
            Destination::Point(point) => Ok(point),
            Destination::Actor(actor) => {
                let point = self.point_of(actor).ok_or_else(|| self.missing(actor))?;
                Ok(self.world.rules.bounds().clamp(point.truncate()))
            }
        }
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
    });
    Facts { facts: vec![Fact { name: name.to_owned(), value }] }
}
