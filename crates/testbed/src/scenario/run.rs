//! One run of a scenario: its cluster, its players, and the record of what has happened.

use std::sync::Arc;

use throng_proto::game::{Hello, PlayRequest};
use throng_sim::{EntityRef, Explanation, Map};
use throng_spatial::{NpcId, RegionId, Tick, Vec2, Vec3};
use throng_world::World;
use throng_world::scenario::{Actor, Scenario};

use super::Mode;
use super::event_log::EventLog;
use super::scripted_player::ScriptedPlayer;
use super::steps::SentCommands;
use crate::{Cluster, ClusterOptions, GameIndex, Testbed};

/// One node holds both regions, so that rebalancing never pauses a run. Handoffs still use the bus and the logs.
const NODE: &str = "node-1";

pub struct Decision {
    pub at: u32,
    pub layer: &'static str,
    pub what: String,
}

/// A copy of an NPC's state at one tick.
pub struct NpcSample {
    pub npc: throng_sim::Npc,
    pub position: Vec2,
    pub home: Vec2,
    pub is_leader: bool,
    /// The position of the leader of the NPC's group.
    pub leader_position: Vec2,
    pub region: RegionId,
    /// How many of the NPC's summons are alive.
    pub summons: usize,
}

pub struct ScenarioRun<'s> {
    pub scenario: &'s Scenario,
    pub world: Arc<World>,
    /// Ticks since the scenario started. Every other time in a scenario is counted the same way.
    pub elapsed: u32,
    /// The scenario's players. `None` for a player who is absent.
    pub scripted_players: Vec<Option<ScriptedPlayer>>,
    /// Each NPC's decisions, collected from every region that the NPC has been in.
    pub decision_logs: Vec<Vec<Decision>>,
    /// Each NPC's id. `None` until the NPC is spawned.
    pub ids: Vec<Option<NpcId>>,
    /// The main map, with the door states that the game server has received.
    pub main_map: Map,
    pub sent: SentCommands,
    pub event_log: EventLog,
    /// The ticks that NPCs spent fighting an NPC in another region, summed over all NPCs.
    pub cross_border_fight_ticks: usize,
    pub request: PlayRequest,
    pub testbed: Testbed,
    game: GameIndex,
    start: Tick,
}

impl<'s> ScenarioRun<'s> {
    pub fn start(world: World, scenario: &'s Scenario, mode: Mode) -> anyhow::Result<ScenarioRun<'s>> {
        let churn = mode == Mode::EveryTick;
        let options = ClusterOptions { nodes: 1, regions_rest: false, churn, ..ClusterOptions::default() };
        let cluster = Cluster::start(world, options)?;
        let (world, start) = (Arc::clone(&cluster.world), cluster.now().after(1));
        let mut testbed = Testbed::new(cluster, options.seed);
        let game = testbed.open_game(0);
        let hello = Some(Hello { name: "scenario".to_owned(), nearby_m: 0.0 });
        testbed.request(game, PlayRequest { hello, ..PlayRequest::default() });
        let mut run = ScenarioRun {
            scenario,
            main_map: world.rules.maps[0].clone(),
            world,
            elapsed: 0,
            scripted_players: scenario
                .players
                .iter()
                .map(|player| player.start.map(ScriptedPlayer::new))
                .collect(),
            decision_logs: scenario.npcs.iter().map(|_| Vec::new()).collect(),
            ids: scenario.npcs.iter().map(|npc| npc.id).collect(),
            sent: SentCommands::default(),
            event_log: EventLog::default(),
            cross_border_fight_ticks: 0,
            request: PlayRequest::default(),
            testbed,
            game,
            start,
        };
        run.catch_up(Tick(0));
        run.take_handoffs();
        Ok(run)
    }

    pub fn now(&self) -> Tick {
        self.start.after(self.elapsed)
    }

    /// How many groups have been handed off since the last call.
    pub fn take_handoffs(&mut self) -> u64 {
        self.testbed.cluster.node(NODE).take_stats().handoffs_in
    }

    /// The NPC's current state, or `None` if no region holds it.
    pub fn sample_npc(&self, npc: usize) -> Option<NpcSample> {
        self.copies(self.ids[npc]).next()
    }

    /// One sample of the NPC from each region that holds it.
    pub fn copies(&self, id: Option<NpcId>) -> impl Iterator<Item = NpcSample> {
        let now = self.now();
        self.testbed.cluster.groups().filter_map(move |(region, group, members)| {
            let member = members.iter().position(|member| Some(member.id) == id)?;
            let (npc, leader) = (members[member].clone(), usize::from(group.leader));
            let summoned =
                members.iter().filter(|it| it.is_alive()).filter_map(|it| it.extras.as_ref()?.summoner);
            Some(NpcSample {
                position: npc.motion.ground(now),
                home: self.world.rules.bounds().clamp(group.home.ground(now) + npc.offset),
                is_leader: npc.is_alive() && leader == member,
                leader_position: members[leader].motion.ground(now),
                region,
                summons: summoned.filter(|&summoner| usize::from(summoner) == member).count(),
                npc,
            })
        })
    }

    /// Each NPC that is fighting another NPC, paired with its opponent.
    pub fn npc_fights(&self) -> impl Iterator<Item = [NpcSample; 2]> {
        (0..self.ids.len()).filter_map(|npc| {
            let sample = self.sample_npc(npc).filter(|sample| sample.npc.is_engaged())?;
            let EntityRef::Npc(opponent, _) = sample.npc.target()? else { return None };
            Some([sample, self.copies(Some(opponent)).next()?])
        })
    }

    pub fn explain(&mut self, npc: usize) -> Option<Explanation> {
        let (id, now_us) = (self.ids[npc]?, self.testbed.cluster.now_us());
        self.testbed.cluster.node(NODE).explain(now_us, id).map(|(_, explanation)| explanation)
    }

    /// An actor's position. `None` for an absent player, or an NPC that no region holds.
    pub fn point_of(&self, actor: Actor) -> Option<Vec3> {
        match actor {
            Actor::Npc(npc) => self.sample_npc(npc).map(|sample| sample.npc.motion.position(self.now())),
            Actor::Player(player) => self.scripted_players[player].as_ref().map(ScriptedPlayer::point),
        }
    }

    pub fn index_of(&self, npc: NpcId) -> Option<usize> {
        self.ids.iter().position(|&id| id == Some(npc))
    }

    /// The name that the scenario gives to a player or an NPC.
    pub fn name_of(&self, who: Option<EntityRef>) -> String {
        let Some(who) = who else { return "nobody".to_owned() };
        let name = match who {
            EntityRef::Player(id) => self.scenario.players.iter().find(|it| it.id == id).map(|it| &it.name),
            EntityRef::Npc(id, _) => self.index_of(id).map(|npc| &self.scenario.npcs[npc].name),
        };
        name.cloned().unwrap_or_else(|| who.to_string())
    }

    /// Sends the queued request and runs one tick. Fails if the gateway refuses anything, or if an NPC is in a wall or
    /// in two regions.
    pub fn tick(&mut self) -> Result<(), String> {
        let (mut request, hz) = (std::mem::take(&mut self.request), self.world.rules.rate.hz() as f32);
        let scripted_players = self.scripted_players.iter_mut().zip(&self.scenario.players);
        request.players =
            scripted_players.filter_map(|(it, player)| Some(it.as_mut()?.advance(player.id, hz))).collect();
        self.testbed.request(self.game, request);
        self.elapsed += 1;
        self.catch_up(self.now());
        for response in std::mem::take(&mut self.testbed.game(self.game).responses) {
            self.handle_response(response)?;
        }
        self.cross_border_fight_ticks += self.npc_fights().filter(|[a, b]| a.region != b.region).count();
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
            // A door shuts a tick or two before an NPC in the doorway is pushed out.
            [sample]
                if sample.npc.is_alive()
                    && !walls.is_free(sample.position, 0.0)
                    && !is_in_doorway(sample.position) =>
            {
                format!("is in a wall, at [{:.1}, {:.1}],", sample.position.x, sample.position.y)
            }
            _ => return Ok(()),
        };
        Err(format!("{} {fault} at {}", self.scenario.npcs[npc].name, self.time(self.elapsed)))
    }

    /// Runs the cluster up to the current tick, and collects the decisions made from `since` on.
    fn catch_up(&mut self, since: Tick) {
        // At 3/8 of a tick the gateway has replied to game servers, but has not yet sent players' positions to regions.
        let rate = self.world.rules.rate;
        let pause_us = rate.start_us(self.now()) + rate.period_us() * 3 / 8;
        self.testbed.run_for(pause_us.saturating_sub(self.testbed.cluster.now_us()));
        let node = &*self.testbed.cluster.node(NODE);
        for (decision_log, id) in self.decision_logs.iter_mut().zip(&self.ids) {
            let Some(id) = *id else { continue };
            let mut made: Vec<_> = node.simulations().flat_map(|(_, sim)| sim.decisions(id, since)).collect();
            made.sort_by_key(|&(tick, ..)| tick);
            decision_log.extend(made.into_iter().map(|(_, layer, what)| Decision {
                at: self.elapsed,
                layer,
                what,
            }));
        }
    }

    /// Formats a number of ticks as a scenario file writes a time.
    pub fn time(&self, ticks: u32) -> String {
        let seconds = f64::from(ticks) / f64::from(self.world.rules.rate.hz());
        format!("{}s", (seconds * 1000.0).round() / 1000.0)
    }
}
