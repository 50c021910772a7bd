//! One run of a scenario: its cluster, its players, and the record of what has happened.

use std::collections::BTreeMap;
use std::sync::Arc;

use throng_proto::game::{
    Command, Damage, Fact, Facts, Hello, Life, PlayRequest, Reply, command::Kind, fact,
};
use throng_sim::{Explanation, Value};
use throng_spatial::{NpcId, PlayerId, Tick, Vec2};
use throng_world::World;
use throng_world::scenario::{Act, Destination, Scenario};

use super::Mode;
use super::puppet::Puppet;
use crate::{Cluster, ClusterOptions, GameIndex, Testbed};

/// One node holds both regions, so that no rebalancing pauses a run. Handoffs still cross the bus and the logs.
const NODE: &str = "node-1";

pub struct Decision {
    pub at: u32,
    pub layer: &'static str,
    pub what: String,
}

pub struct Attack {
    pub at: u32,
    pub npc: NpcId,
    pub player: PlayerId,
}

/// An NPC at one tick.
pub struct Seen {
    pub npc: throng_sim::Npc,
    pub position: Vec2,
    pub home: Vec2,
    pub leads: bool,
}

pub struct Stage<'s> {
    pub scenario: &'s Scenario,
    pub world: Arc<World>,
    /// Ticks since the start, as are all times here.
    pub elapsed: u32,
    /// `None` for a player who is absent.
    pub puppets: Vec<Option<Puppet>>,
    /// For each NPC, from whichever regions it has been in.
    pub trails: Vec<Vec<Decision>>,
    /// As the game server heard of them.
    pub attacks: Vec<Attack>,
    /// When each life ended.
    pub deaths: BTreeMap<(NpcId, u32), u32>,
    testbed: Testbed,
    game: GameIndex,
    start: Tick,
    request: PlayRequest,
    commands: u64,
    /// The external actions under way: each NPC's request numbers, with the lives that made them.
    awaited: BTreeMap<(NpcId, u64), Life>,
}

impl<'s> Stage<'s> {
    pub fn open(world: World, scenario: &'s Scenario, mode: Mode) -> anyhow::Result<Stage<'s>> {
        let churn = mode == Mode::EveryTick;
        let options = ClusterOptions { nodes: 1, regions_rest: false, churn, ..ClusterOptions::default() };
        let cluster = Cluster::start(world, options)?;
        let (world, start) = (Arc::clone(&cluster.world), cluster.now().after(1));
        let mut testbed = Testbed::new(cluster, options.seed);
        let game = testbed.open_game(0);
        let hello = Some(Hello { name: "scenario".to_owned(), nearby_m: 0.0 });
        testbed.request(game, PlayRequest { hello, ..PlayRequest::default() });
        let mut stage = Stage {
            scenario,
            world,
            elapsed: 0,
            puppets: scenario.players.iter().map(|player| player.start.map(Puppet::new)).collect(),
            trails: scenario.npcs.iter().map(|_| Vec::new()).collect(),
            attacks: Vec::new(),
            deaths: BTreeMap::new(),
            testbed,
            game,
            start,
            request: PlayRequest::default(),
            commands: 0,
            awaited: BTreeMap::new(),
        };
        stage.catch_up(Tick(0));
        stage.take_handoffs();
        Ok(stage)
    }

    fn now(&self) -> Tick {
        self.start.after(self.elapsed)
    }

    /// The groups that regions have taken in since the last call.
    pub fn take_handoffs(&mut self) -> u64 {
        self.testbed.cluster.node(NODE).take_stats().handoffs_in
    }

    /// `None` if no region holds it.
    pub fn look(&self, npc: usize) -> Option<Seen> {
        let (id, now) = (self.scenario.npcs[npc].id, self.now());
        self.testbed.cluster.groups().find_map(|(_, group, members)| {
            let npc = members.iter().find(|member| member.id == id)?.clone();
            let leads = npc.is_alive() && members[usize::from(group.leader)].id == id;
            let home = self.world.rules.bounds().clamp(group.home.ground(now) + npc.offset);
            Some(Seen { position: npc.motion.ground(now), home, leads, npc })
        })
    }

    pub fn explain(&mut self, npc: usize) -> Option<Explanation> {
        let (id, now_us) = (self.scenario.npcs[npc].id, self.testbed.cluster.now_us());
        self.testbed.cluster.node(NODE).explain(now_us, id).map(|(_, explanation)| explanation)
    }

    /// It takes effect in the next tick.
    pub fn act(&mut self, act: Act) -> Result<(), String> {
        match act {
            Act::Walk { player, to, m_per_s } => {
                self.puppet(player)?.course = Some((self.locate(to)?, m_per_s))
            }
            Act::Move { player, offset } => {
                let (bounds, puppet) = (self.world.rules.bounds(), self.puppet(player)?);
                (puppet.position, puppet.course) = (bounds.clamp(puppet.position + offset), None);
            }
            Act::Teleport { player, to } => {
                let alive = self.puppets[player].as_ref().is_none_or(|puppet| puppet.alive);
                self.puppets[player] = Some(Puppet { alive, ..Puppet::new(self.locate(to)?) });
                // The gateway applies removals last.
                self.request.removed_players.retain(|&id| id != self.scenario.players[player].id.0);
            }
            Act::Remove { player } => {
                self.puppet(player)?;
                self.puppets[player] = None;
                self.request.removed_players.push(self.scenario.players[player].id.0);
            }
            Act::SetAlive { player, alive } => self.puppet(player)?.alive = alive,
            Act::Hit { npc, damage: amount, by } => {
                let npc = self.find(npc)?.npc;
                self.commands += 1;
                let (target, attacker) =
                    (Some(Life { npc: npc.id.0, life: npc.life }), by.unwrap_or_default().0);
                self.request.damage.push(Damage {
                    command: self.commands,
                    target,
                    amount,
                    attacker,
                    issued_tick: 0,
                    ..Default::default()
                });
            }
            Act::Set { npc: None, variable, value } => {
                self.command(
                    None,
                    Kind::WriteWorldFacts(one_fact(&self.world.rules.facts[variable].name, value)),
                );
            }
            Act::Set { npc: Some(npc), variable, value } => {
                let npc = self.find(npc)?.npc;
                let facts = one_fact(&npc.archetype(&self.world.rules).variables[variable].name, value);
                self.command(Some(Life { npc: npc.id.0, life: npc.life }), Kind::WriteFacts(facts));
            }
            Act::Reply { npc, succeeded } => {
                let member = &self.scenario.npcs[npc];
                let awaited: Vec<_> = self.awaited.extract_if(.., |&(npc, _), _| npc == member.id).collect();
                if awaited.is_empty() {
                    return Err(format!("`{}` is waiting on no external action at this time", member.name));
                }
                for ((_, request), life) in awaited {
                    self.command(Some(life), Kind::Reply(Reply { request, succeeded }));
                }
            }
        }
        Ok(())
    }

    fn command(&mut self, target: Option<Life>, kind: Kind) {
        self.commands += 1;
        self.request.commands.push(Command {
            command: self.commands,
            target,
            issued_tick: 0,
            kind: Some(kind),
        });
    }

    fn puppet(&mut self, player: usize) -> Result<&mut Puppet, String> {
        let name = &self.scenario.players[player].name;
        self.puppets[player]
            .as_mut()
            .ok_or_else(|| format!("`{name}` is absent at this time; `teleport` brings a player in"))
    }

    fn find(&self, npc: usize) -> Result<Seen, String> {
        self.look(npc).ok_or_else(|| format!("no region holds `{}`", self.scenario.npcs[npc].name))
    }

    fn locate(&self, destination: Destination) -> Result<Vec2, String> {
        match destination {
            Destination::Point(point) => Ok(point),
            Destination::Npc(npc) => Ok(self.world.rules.bounds().clamp(self.find(npc)?.position)),
        }
    }

    /// Sends what was done and runs one tick. It fails if the gateway refuses anything.
    pub fn tick(&mut self) -> Result<(), String> {
        let (mut request, hz) = (std::mem::take(&mut self.request), self.world.rules.rate.hz() as f32);
        let puppets = self.puppets.iter_mut().zip(&self.scenario.players);
        request.players =
            puppets.filter_map(|(it, player)| Some(it.as_mut()?.advance(player.id, hz))).collect();
        self.testbed.request(self.game, request);
        self.elapsed += 1;
        self.catch_up(self.now());

        for response in std::mem::take(&mut self.testbed.game(self.game).responses) {
            if let Some(error) = response.errors.first() {
                return Err(format!("the gateway refused a step: {}", error.message));
            }
            self.attacks.extend(response.attacks.iter().map(|attack| Attack {
                at: self.elapsed,
                npc: NpcId(attack.attacker.unwrap_or_default().npc),
                player: PlayerId(attack.player),
            }));
            for request in &response.requests {
                let life = request.npc.unwrap_or_default();
                self.awaited.insert((NpcId(life.npc), request.request), life);
            }
            for cancelled in &response.cancellations {
                self.awaited.remove(&(NpcId(cancelled.npc.unwrap_or_default().npc), cancelled.request));
            }
            for life in response.deaths.iter().filter_map(|death| death.id) {
                self.deaths.entry((NpcId(life.npc), life.life)).or_insert(self.elapsed);
                self.request.acknowledged_deaths.push(life);
            }
        }
        Ok(())
    }

    /// Runs the cluster up to the present, and gathers the decisions made from `since` on.
    fn catch_up(&mut self, since: Tick) {
        // By then the gateway has answered game servers, and has yet to tell regions where players are.
        let rate = self.world.rules.rate;
        let pause_us = rate.start_us(self.now()) + rate.period_us() * 3 / 8;
        self.testbed.run_for(pause_us.saturating_sub(self.testbed.cluster.now_us()));
        let node = &*self.testbed.cluster.node(NODE);
        for (trail, member) in self.trails.iter_mut().zip(&self.scenario.npcs) {
            let mut made: Vec<_> =
                node.simulations().flat_map(|(_, sim)| sim.decisions(member.id, since)).collect();
            made.sort_by_key(|&(tick, ..)| tick);
            trail.extend(made.into_iter().map(|(_, layer, what)| Decision { at: self.elapsed, layer, what }));
        }
    }

    /// As a scenario file writes it.
    pub fn time(&self, ticks: u32) -> String {
        let seconds = f64::from(ticks) / f64::from(self.world.rules.rate.hz());
        format!("{}s", (seconds * 1000.0).round() / 1000.0)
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
