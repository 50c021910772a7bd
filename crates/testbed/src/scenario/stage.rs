//! One run of a scenario: its cluster, its players, and the record of what has happened.

use std::sync::Arc;

use throng_proto::game::{Hello, PlayRequest};
use throng_sim::{Explanation, Map, Who};
use throng_spatial::{NpcId, RegionId, Tick, Vec2, Vec3};
use throng_world::World;
use throng_world::scenario::{Actor, Scenario};

use super::Mode;
use super::acting::Sent;
use super::hearing::Heard;
use super::puppet::Puppet;
use crate::{Cluster, ClusterOptions, GameIndex, Testbed};

/// One node holds both regions, so that no rebalancing pauses a run. Handoffs still cross the bus and the logs.
const NODE: &str = "node-1";

pub struct Decision {
    pub at: u32,
    pub layer: &'static str,
    pub what: String,
}

/// An NPC at one tick.
pub struct Seen {
    pub npc: throng_sim::Npc,
    pub position: Vec2,
    pub home: Vec2,
    pub leads: bool,
    /// Where its group's leader is.
    pub anchor: Vec2,
    pub region: RegionId,
    /// Those that it has alive.
    pub summons: usize,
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
    /// For each NPC. `None` until it is spawned.
    pub ids: Vec<Option<NpcId>>,
    /// The main map, with its doors as the game server has heard that they are.
    pub ground: Map,
    pub sent: Sent,
    pub heard: Heard,
    /// For each NPC, the ticks that it spent fighting one in another region.
    pub duels_across_regions: usize,
    pub request: PlayRequest,
    pub testbed: Testbed,
    game: GameIndex,
    start: Tick,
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
            ground: world.rules.maps[0].clone(),
            world,
            elapsed: 0,
            puppets: scenario.players.iter().map(|player| player.start.map(Puppet::new)).collect(),
            trails: scenario.npcs.iter().map(|_| Vec::new()).collect(),
            ids: scenario.npcs.iter().map(|npc| npc.id).collect(),
            sent: Sent::default(),
            heard: Heard::default(),
            duels_across_regions: 0,
            request: PlayRequest::default(),
            testbed,
            game,
            start,
        };
        stage.catch_up(Tick(0));
        stage.take_handoffs();
        Ok(stage)
    }

    pub fn now(&self) -> Tick {
        self.start.after(self.elapsed)
    }

    /// The groups that regions have taken in since the last call.
    pub fn take_handoffs(&mut self) -> u64 {
        self.testbed.cluster.node(NODE).take_stats().handoffs_in
    }

    /// `None` if no region holds it.
    pub fn look(&self, npc: usize) -> Option<Seen> {
        self.copies(self.ids[npc]).next()
    }

    /// An NPC in each region that holds it.
    pub fn copies(&self, id: Option<NpcId>) -> impl Iterator<Item = Seen> {
        let now = self.now();
        self.testbed.cluster.groups().filter_map(move |(region, group, members)| {
            let member = members.iter().position(|member| Some(member.id) == id)?;
            let (npc, leader) = (members[member].clone(), usize::from(group.leader));
            let summoned =
                members.iter().filter(|it| it.is_alive()).filter_map(|it| it.duty.as_ref()?.summoner);
            Some(Seen {
                position: npc.motion.ground(now),
                home: self.world.rules.bounds().clamp(group.home.ground(now) + npc.offset),
                leads: npc.is_alive() && leader == member,
                anchor: members[leader].motion.ground(now),
                region,
                summons: summoned.filter(|&summoner| usize::from(summoner) == member).count(),
                npc,
            })
        })
    }

    /// Each NPC that is fighting another, with that one.
    pub fn duels(&self) -> impl Iterator<Item = [Seen; 2]> {
        (0..self.ids.len()).filter_map(|npc| {
            let seen = self.look(npc).filter(|seen| seen.npc.is_engaged())?;
            let Who::Npc(opponent, _) = seen.npc.target()? else { return None };
            Some([seen, self.copies(Some(opponent)).next()?])
        })
    }

    pub fn explain(&mut self, npc: usize) -> Option<Explanation> {
        let (id, now_us) = (self.ids[npc]?, self.testbed.cluster.now_us());
        self.testbed.cluster.node(NODE).explain(now_us, id).map(|(_, explanation)| explanation)
    }

    /// `None` for an absent player, or an NPC that no region holds.
    pub fn point_of(&self, actor: Actor) -> Option<Vec3> {
        match actor {
            Actor::Npc(npc) => self.look(npc).map(|seen| seen.npc.motion.position(self.now())),
            Actor::Player(player) => self.puppets[player].as_ref().map(Puppet::point),
        }
    }

    pub fn index_of(&self, npc: NpcId) -> Option<usize> {
        self.ids.iter().position(|&id| id == Some(npc))
    }

    /// As the scenario calls it.
    pub fn name_of(&self, who: Option<Who>) -> String {
        let Some(who) = who else { return "nobody".to_owned() };
        let name = match who {
            Who::Player(id) => self.scenario.players.iter().find(|it| it.id == id).map(|it| &it.name),
            Who::Npc(id, _) => self.index_of(id).map(|npc| &self.scenario.npcs[npc].name),
        };
        name.cloned().unwrap_or_else(|| who.to_string())
    }

    /// Sends what was done and runs one tick. It fails if the gateway refuses anything, or the world is impossible.
    pub fn tick(&mut self) -> Result<(), String> {
        let (mut request, hz) = (std::mem::take(&mut self.request), self.world.rules.rate.hz() as f32);
        let puppets = self.puppets.iter_mut().zip(&self.scenario.players);
        request.players =
            puppets.filter_map(|(it, player)| Some(it.as_mut()?.advance(player.id, hz))).collect();
        self.testbed.request(self.game, request);
        self.elapsed += 1;
        self.catch_up(self.now());
        for response in std::mem::take(&mut self.testbed.game(self.game).responses) {
            self.hear(response)?;
        }
        self.duels_across_regions += self.duels().filter(|[a, b]| a.region != b.region).count();
        (0..self.ids.len()).try_for_each(|npc| self.check_sanity(npc))
    }

    fn check_sanity(&self, npc: usize) -> Result<(), String> {
        let walls = &self.world.rules.maps[0].terrain;
        let is_in_doorway = |position: Vec2| {
            walls.grid().is_some_and(|grid| {
                let cell = position / grid.cell_m;
                let holds = |from: u32, length: u32, at: f32| (from..from + length).contains(&(at as u32));
                grid.doors.iter().any(|it| holds(it.x, it.width, cell.x) && holds(it.y, it.height, cell.y))
            })
        };
        let fault = match &self.copies(self.ids[npc]).collect::<Vec<_>>()[..] {
            [_, _, ..] => "is in two regions".to_owned(),
            // A door shuts a tick or two before an NPC in it is put out.
            [seen]
                if seen.npc.is_alive()
                    && !walls.is_free(seen.position, 0.0)
                    && !is_in_doorway(seen.position) =>
            {
                format!("is in a wall, at [{:.1}, {:.1}],", seen.position.x, seen.position.y)
            }
            _ => return Ok(()),
        };
        Err(format!("{} {fault} at {}", self.scenario.npcs[npc].name, self.time(self.elapsed)))
    }

    /// Runs the cluster up to the present, and gathers the decisions made from `since` on.
    fn catch_up(&mut self, since: Tick) {
        // By then the gateway has answered game servers, and has yet to tell regions where players are.
        let rate = self.world.rules.rate;
        let pause_us = rate.start_us(self.now()) + rate.period_us() * 3 / 8;
        self.testbed.run_for(pause_us.saturating_sub(self.testbed.cluster.now_us()));
        let node = &*self.testbed.cluster.node(NODE);
        for (trail, id) in self.trails.iter_mut().zip(&self.ids) {
            let Some(id) = *id else { continue };
            let mut made: Vec<_> = node.simulations().flat_map(|(_, sim)| sim.decisions(id, since)).collect();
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
