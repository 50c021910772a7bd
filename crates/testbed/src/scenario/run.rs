//! One run of a scenario: its cluster, its players, and the record of what has happened.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use throng_proto::game::{Hello, PlayRequest};
use throng_sim::{EntityRef, Explanation, Group, Npc, OwnHome};
use throng_spatial::{NpcId, Quadtree, RegionId, Tick, TickRate, Vec2, Vec3};
use throng_terrain::Pathfinder;
use throng_world::World;
use throng_world::scenario::{Actor, Check, Scenario};

use super::Mode;
use super::event_log::EventLog;
use super::history::History;
use super::scripted_player::ScriptedPlayer;
use super::steps::SentCommands;
use crate::monitors::{Fault, GameEvent, Monitors, NpcView};
use crate::walls::{Walls, as_place, describe_point};
use crate::{Cluster, ClusterOptions, GameIndex, Testbed};

/// One node holds every region, so that rebalancing never pauses a run. Handoffs still use the bus and the logs.
pub const NODE: &str = "node-1";

/// An NPC at the current tick, as one region holds it.
pub struct NpcSample<'r> {
    pub npc: &'r Npc,
    /// At height 0, except on a level.
    pub position: Vec3,
    pub region: RegionId,
    pub group: &'r Group,
    members: &'r [Npc],
    /// The NPC's index in `members`.
    member: usize,
}

impl NpcSample<'_> {
    pub fn home(&self, now: Tick) -> Vec3 {
        match self.npc.extras.as_ref().and_then(|extras| extras.own_home) {
            Some(OwnHome::At(place)) => place,
            Some(OwnHome::Travelling) => self.position,
            None => self.group.home.position(now) + self.npc.offset.extend(0.0),
        }
    }

    pub fn is_leader(&self) -> bool {
        self.npc.is_alive() && usize::from(self.group.leader) == self.member
    }

    pub fn leader_position(&self, now: Tick) -> Vec2 {
        self.members[usize::from(self.group.leader)].motion.ground(now)
    }

    /// How many of the NPC's summons are alive.
    pub fn summons(&self) -> usize {
        let summoners =
            self.members.iter().filter(|it| it.is_alive()).filter_map(|it| it.extras.as_ref()?.summoner);
        summoners.filter(|&summoner| usize::from(summoner) == self.member).count()
    }
}

pub struct ScenarioRun<'s> {
    pub scenario: &'s Scenario,
    pub world: Arc<World>,
    /// Ticks since the scenario started. Every other time in a scenario is counted the same way.
    pub elapsed: u32,
    /// The scenario's players. `None` for a player who is absent.
    pub scripted_players: Vec<Option<ScriptedPlayer>>,
    /// Whether the game server is sent what each player sees.
    pub relays_views: bool,
    pub pathfinder: Pathfinder,
    pub histories: Vec<History>,
    /// Each NPC's id. `None` until the NPC is spawned.
    pub ids: Vec<Option<NpcId>>,
    /// The index in `ids` of each id.
    pub indexes: FxHashMap<NpcId, usize>,
    /// The living NPCs of this tick, keyed by index in `ids`. Built on first use.
    pub living: OnceCell<Quadtree>,
    pub walls: Walls,
    pub sent: SentCommands,
    pub event_log: EventLog,
    /// `None` unless an expectation looks for findings.
    pub monitors: Option<Monitors>,
    pub request: PlayRequest,
    pub testbed: Testbed,
    game: GameIndex,
    start: Tick,
}

impl<'s> ScenarioRun<'s> {
    pub fn start(world: World, scenario: &'s Scenario, mode: Mode) -> anyhow::Result<ScenarioRun<'s>> {
        let churn = mode == Mode::EveryTick;
        let options = ClusterOptions {
            nodes: 1,
            regions_rest: false,
            churn,
            native_points: true,
            ..ClusterOptions::default()
        };
        let cluster = Cluster::start(world, options)?;
        let (world, start) = (Arc::clone(&cluster.world), cluster.now().after(1));
        let mut testbed = Testbed::new(cluster, options.seed);
        let game = testbed.open_game(0);
        let hello = Some(Hello {
            name: "scenario".to_owned(),
            nearby_m: 0.0,
            npc_hits: true,
            obstacles: true,
            local: false,
        });
        testbed.request(game, PlayRequest { hello, ..PlayRequest::default() });
        // Views cost more than the rest of a run, so a run with the world's regions has them only if they are checked.
        let relays_views =
            !scenario.keeps_regions || scenario.checks().any(|it| matches!(it, Check::Shown(..)));
        let mut run = ScenarioRun {
            scenario,
            walls: Walls::new(&world.rules.maps[0].terrain),
            world,
            elapsed: 0,
            scripted_players: scenario
                .players
                .iter()
                .map(|player| player.start.map(|start| ScriptedPlayer::new(start, relays_views)))
                .collect(),
            relays_views,
            pathfinder: Pathfinder::default(),
            histories: History::for_scenario(scenario),
            ids: scenario.npcs.iter().map(|npc| npc.id).collect(),
            indexes: scenario
                .npcs
                .iter()
                .zip(0..)
                .filter_map(|(npc, index)| Some((npc.id?, index)))
                .collect(),
            living: OnceCell::new(),
            sent: SentCommands::default(),
            event_log: EventLog::default(),
            monitors: scenario.checks().any(|it| matches!(it, Check::Finding { .. })).then(Monitors::default),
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
    pub fn sample_npc(&self, npc: usize) -> Option<NpcSample<'_>> {
        self.copies(self.ids[npc]).next()
    }

    /// One sample of the NPC from each region that holds it.
    pub fn copies(&self, id: Option<NpcId>) -> impl Iterator<Item = NpcSample<'_>> {
        let copies = id.into_iter().flat_map(|id| self.testbed.cluster.find_npc(id));
        copies.map(|(region, group, members, member)| {
            let npc = &members[member];
            NpcSample {
                npc,
                position: as_place(&self.walls.terrain, npc.motion.position(self.now())),
                region,
                group,
                members,
                member,
            }
        })
    }

    /// Each NPC that is fighting another NPC, paired with its opponent.
    pub fn npc_fights(&self) -> impl Iterator<Item = [NpcSample<'_>; 2]> {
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
        self.indexes.get(&npc).copied()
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
        let terrain = &self.walls.terrain;
        request.players = scripted_players
            .filter_map(|(it, player)| Some(it.as_mut()?.advance(player.id, hz, terrain)))
            .collect();
        self.testbed.request(self.game, request);
        self.elapsed += 1;
        self.catch_up(self.now());
        for response in std::mem::take(&mut self.testbed.game(self.game).responses) {
            self.handle_response(response)?;
        }
        self.walls.settle_obstacles(self.now());
        if let Some(monitors) = &mut self.monitors {
            let (now, rules, terrain) =
                (self.start.after(self.elapsed), &*self.world.rules, &self.walls.terrain);
            let npcs = self
                .testbed
                .cluster
                .groups()
                .flat_map(|(_, group, members)| NpcView::of_group(rules, now, group, members));
            let players = self.scripted_players.iter().zip(&self.scenario.players);
            let players = players.filter_map(|(it, player)| Some(it.as_ref()?.view(player.id, terrain)));
            let members = self.testbed.cluster.groups().flat_map(|(_, _, members)| members);
            monitors.hidden = members.filter(|npc| npc.hidden).map(|npc| npc.id).collect();
            monitors.observe((&self.world, &self.walls, now), npcs, players);
        }
        (0..self.ids.len()).try_for_each(|npc| self.check_sanity(npc))
    }

    /// Passes an event to the monitors, if they run.
    pub fn notify_monitors(&mut self, event: impl FnOnce() -> GameEvent) {
        if let Some(monitors) = &mut self.monitors {
            monitors.events.push(event());
        }
    }

    /// What the monitors have found so far, each fault with its time.
    pub fn faults(&self) -> impl Iterator<Item = (u32, &Fault)> {
        let faults = self.monitors.as_ref().map_or(&[][..], |monitors| &monitors.faults);
        faults.iter().map(|fault| (fault.at.since(self.start) as u32, fault))
    }

    fn check_sanity(&self, npc: usize) -> Result<(), String> {
        let mut copies = self.copies(self.ids[npc]);
        let fault = match (copies.next(), copies.next()) {
            (_, Some(_)) => "is in two regions".to_owned(),
            // A scenario that looks for one kind of finding must not fail for another.
            _ if self.monitors.is_some() => return Ok(()),
            (Some(sample), None)
                if sample.npc.is_alive()
                    && !sample.npc.is_dashing(self.now())
                    && sample.npc.link().is_none()
                    && self.walls.holds(
                        sample.position,
                        sample.npc.archetype(&self.world.rules).radius_m,
                        self.now(),
                    ) =>
            {
                format!("is in a wall, at {},", describe_point(self.world.rules.engine, sample.position))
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
        self.living.take();
        self.record_histories(since);
    }

    pub fn time(&self, ticks: u32) -> String {
        format_time(ticks, self.world.rules.rate)
    }
}

/// Formats a number of ticks as a scenario file writes a time.
pub fn format_time(ticks: u32, rate: TickRate) -> String {
    let seconds = f64::from(ticks) / f64::from(rate.hz());
    format!("{}s", (seconds * 1000.0).round() / 1000.0)
}
