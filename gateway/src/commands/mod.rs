//! Routes game servers' commands to regions, and resends each command until it is answered or expires.

mod area_queries;
mod npc_locations;
mod outcome_cache;
mod route;
mod validate;
mod validate_obstacles;

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::Address;
use throng_proto::bus::commands::{RoutedCommand, routed_command::What};
use throng_proto::bus::{self, envelope::Body, proposals::Proposal};
use throng_proto::game::{Command, Outcome, Refusal, command::Kind, outcome, refusal::Reason};
use throng_spatial::{RegionId, SpaceId, Tick};

use self::area_queries::AreaQueries;
use self::npc_locations::NpcLocationCache;
use self::outcome_cache::{Fingerprint, OutcomeCache};
use self::route::{CommandRoute, kind_of};
use self::validate::validate;
use crate::effects::Context;
use crate::frame_merger::FrameMerger;
use crate::players::Players;
use crate::request_error::RequestError;

const MAX_PENDING: usize = 65_536;
/// The most changes to obstacles in all pending commands.
const MAX_PENDING_OBSTACLE_CHANGES: usize = 262_144;
/// The most ids of NPCs in all pending marches. An id counts once for each region that its march goes to.
const MAX_PENDING_LISTED_NPCS: usize = 1 << 20;
/// A march that lists more NPCs than this, counted in the same way, is retried less often.
const FEW_LISTED_NPCS: usize = 16_384;
const EXPIRY_S: f32 = 10.0;
/// A noise that comes later than this would only mislead NPCs. It is long enough to wake a dormant region.
const NOISE_EXPIRY_S: f32 = 2.0;
/// A command is abandoned this long after it expires, so that an outcome from its last moment can still arrive.
const OUTCOME_GRACE_S: f32 = 1.0;
const RETRY_S: f32 = 0.3;
/// A command for an NPC in an unknown region is broadcast to every node, so it is retried less often.
const SEARCH_RETRY_S: f32 = 1.0;
/// A command with more changes to obstacles than this is large, so it too is retried less often.
const FEW_OBSTACLE_CHANGES: usize = 256;
/// A broadcast costs each node a pass over its regions, however few commands it holds. After this many broadcasts
/// in one tick, further commands wait for the next tick and are sent together.
const MAX_BROADCASTS_PER_TICK: u32 = 16;

/// A game server's source id, and the command's number.
type CommandKey = (u64, u64);

struct PendingCommand {
    routed: RoutedCommand,
    route: CommandRoute,
    /// Set only if the game server supplied `issued_tick`, which means that it may repeat the command.
    fingerprint: Option<Fingerprint>,
    /// [`CommandRoute::listed_npcs`] at the first try.
    listed_npcs: usize,
    is_first_try: bool,
    retry_at: Tick,
}

#[derive(Default)]
pub struct Commands {
    pending: BTreeMap<CommandKey, PendingCommand>,
    /// How many changes to obstacles `pending` holds.
    obstacle_changes: usize,
    /// The sum of `listed_npcs` in `pending`.
    listed_npcs: usize,
    /// The commands in `pending` that the next flush sends.
    ready: Vec<CommandKey>,
    /// The number of flushes in this tick that broadcast to every node.
    broadcasts: u32,
    outcome_cache: OutcomeCache,
    pub area_queries: AreaQueries,
    pub npc_locations: NpcLocationCache,
}

impl Commands {
    pub fn submit(
        &mut self,
        cx: &Context,
        merger: &FrameMerger,
        players: &Players,
        source: u64,
        mut what: What,
    ) -> Result<(), RequestError> {
        let may_repeat = *issued_tick(&mut what) != 0;
        let fingerprint = may_repeat.then(|| Fingerprint::of(&what));
        let is_noise = matches!(what, What::Command(Command { kind: Some(Kind::Noise(_)), .. }));
        let issued = issued_tick(&mut what);
        *issued = if may_repeat { cx.now.0.min(*issued) } else { cx.now.0 };
        let expires_at =
            Tick(*issued).after(cx.world_info.rate.ticks(if is_noise { NOISE_EXPIRY_S } else { EXPIRY_S }));
        let routed = RoutedCommand {
            region: None,
            source,
            expires_tick: expires_at.0,
            what: Some(what),
            verdict: None,
        };
        let key = (source, routed.number());
        let route = match fingerprint.and_then(|fingerprint| self.outcome_cache.get(key, fingerprint)) {
            Some(outcome) => CommandRoute::Answered(Box::new(outcome.clone())),
            None => {
                let target_region =
                    self.npc_locations.find(cx, &merger.scene.entities, routed.target().npc, false);
                let target_space = target_region.and_then(|region| merger.routing.space_of(region));
                routed
                    .what
                    .iter()
                    .try_for_each(|what| validate(&cx.world_info.spaces, what, target_space))?;
                if let Some(Kind::ReadArea(area)) = kind_of(&routed) {
                    return self.area_queries.begin(cx, key, area, expires_at);
                }
                CommandRoute::of(cx, &merger.routing, players, &routed)
            }
        };
        if self.pending.len() >= MAX_PENDING && !self.pending.contains_key(&key) {
            return Err(RequestError::over_limit(format!(
                "{MAX_PENDING} commands are under way, which is the limit"
            )));
        }
        if self.obstacle_changes + obstacle_changes(&routed) > MAX_PENDING_OBSTACLE_CHANGES
            && !self.pending.contains_key(&key)
        {
            return Err(RequestError::over_limit(format!(
                "more changes to obstacles would be under way than the limit of {MAX_PENDING_OBSTACLE_CHANGES}"
            )));
        }
        let listed_npcs = route.listed_npcs(&routed);
        if self.listed_npcs + listed_npcs > MAX_PENDING_LISTED_NPCS && !self.pending.contains_key(&key) {
            return Err(RequestError::over_limit(format!(
                "the marches under way would list more than {MAX_PENDING_LISTED_NPCS} NPCs, counted once for each region; \
                 narrow the march with `within`, or choose its NPCs by spawner or archetype"
            )));
        }
        self.pending.entry(key).or_insert_with(|| {
            self.listed_npcs += listed_npcs;
            self.obstacle_changes += obstacle_changes(&routed);
            self.ready.push(key);
            PendingCommand {
                routed,
                route,
                fingerprint,
                listed_npcs,
                is_first_try: true,
                retry_at: Tick::NEVER,
            }
        });
        Ok(())
    }

    pub fn handle_outcome(&mut self, cx: &Context, source: u64, region: RegionId, outcome: Outcome) {
        let Some(pending) = self.pending.get_mut(&(source, outcome.command)) else { return };
        for npc in outcome.spawned.iter().map(|life| life.npc).chain([pending.routed.target().npc]) {
            self.npc_locations.record(cx, npc, region);
        }
        pending.route.handle_outcome(region, outcome);
    }

    /// Chooses the first verdict that a node proposes for a write to world facts or a door. Call [`Self::flush`] after.
    pub fn handle_proposal(&mut self, Proposal { source, command, verdict }: Proposal) {
        if let Some(pending) = self.pending.get_mut(&(source, command))
            && matches!(pending.route, CommandRoute::World)
            && pending.routed.verdict.is_none()
        {
            pending.routed.verdict = verdict;
            self.ready.push((source, command));
        }
    }

    pub fn handle_instance_ended(&mut self, space: SpaceId) {
        self.pending.values_mut().for_each(|pending| pending.route.handle_instance_ended(RegionId(space.0)));
    }

    /// Queues the commands that are due for a retry. Returns the source and outcome of each command that has
    /// finished.
    pub fn handle_timeout(&mut self, cx: &mut Context, merger: &mut FrameMerger) -> Vec<(u64, Outcome)> {
        self.npc_locations.handle_timeout(cx);
        self.outcome_cache.prune(cx.now);
        self.broadcasts = 0;
        let mut outcomes = self.area_queries.finish(cx, merger);
        for (key @ (source, command), pending) in
            self.pending.extract_if(.., |_, pending| pending.is_finished(cx))
        {
            self.obstacle_changes -= obstacle_changes(&pending.routed);
            self.listed_npcs -= pending.listed_npcs;
            let is_read = matches!(kind_of(&pending.routed), Some(Kind::ReadNpc(_)));
            let outcome = match pending.route {
                CommandRoute::Answered(outcome) => *outcome,
                _ => outcome_with(outcome::Result::Expired),
            };
            if let Some(fingerprint) =
                pending.fingerprint.filter(|_| !is_read && outcome.result() != outcome::Result::Expired)
            {
                self.outcome_cache.insert(cx, key, fingerprint, &outcome);
            }
            outcomes.push((source, Outcome { command, ..outcome }));
        }
        let expired = outcomes.iter().filter(|(_, outcome)| outcome.result() == outcome::Result::Expired);
        cx.effects.stats.commands_expired += expired.count() as u64;
        self.ready.extend(
            self.pending.iter().filter(|(_, pending)| cx.now >= pending.retry_at).map(|(&key, _)| key),
        );
        outcomes
    }

    pub fn flush(&mut self, cx: &mut Context, merger: &FrameMerger) {
        let mut by_address = BTreeMap::<Address, Vec<RoutedCommand>>::new();
        for key in self.ready.drain(..) {
            let Some(pending) = self.pending.get_mut(&key) else { continue };
            let mut send = |address, region: Option<RegionId>| {
                let routed =
                    RoutedCommand { region: region.map(|region| region.0), ..pending.routed.clone() };
                by_address.entry(address).or_default().push(routed);
            };
            let mut send_to = |region| send(merger.routing.address(region, cx.now), Some(region));
            let target_region = self.npc_locations.find(
                cx,
                &merger.scene.entities,
                pending.routed.target().npc,
                pending.is_first_try,
            );
            let is_large = obstacle_changes(&pending.routed) > FEW_OBSTACLE_CHANGES
                || pending.route.listed_npcs(&pending.routed) > FEW_LISTED_NPCS;
            let mut retry_s = if is_large { SEARCH_RETRY_S } else { RETRY_S };
            match (&pending.route, target_region) {
                (CommandRoute::Answered(_), _) => {}
                (&CommandRoute::Region(region), _) | (CommandRoute::Npc, Some(region)) => send_to(region),
                (CommandRoute::Regions { waiting, .. }, _) => waiting.iter().copied().for_each(send_to),
                (CommandRoute::Coordinator, _) => send(Address::Coordinator, None),
                (CommandRoute::Npc | CommandRoute::World, _)
                    if self.broadcasts >= MAX_BROADCASTS_PER_TICK =>
                {
                    pending.retry_at = cx.now;
                    continue;
                }
                (CommandRoute::World, _) => send(Address::AllNodes, None),
                (CommandRoute::Npc, None) => {
                    send(Address::AllNodes, None);
                    retry_s = SEARCH_RETRY_S;
                }
            }
            (pending.retry_at, pending.is_first_try) = (cx.after(retry_s), false);
        }
        self.broadcasts += u32::from(by_address.contains_key(&Address::AllNodes));
        let body = |routed_commands| Body::Commands(bus::Commands { routed_commands, ..Default::default() });
        cx.send_batched(by_address, |routed| 4 + routed.encoded_len(), body);
    }
}

impl PendingCommand {
    /// Whether the outcome can be reported, or the command has expired. The outcome of creating or destroying an
    /// instance waits until the gateway's list of instances shows the change, so that the game server can act on it
    /// at once.
    fn is_finished(&self, cx: &Context) -> bool {
        let exists = |space| cx.world_info.spaces.bounds(SpaceId(space)).is_some();
        let is_due = match (&self.route, kind_of(&self.routed)) {
            (CommandRoute::Answered(outcome), _) if outcome.result() != outcome::Result::Applied => true,
            (CommandRoute::Answered(outcome), Some(Kind::CreateInstance(_))) => exists(outcome.space),
            (CommandRoute::Answered(_), Some(&Kind::DestroyInstance(space))) => !exists(space),
            (route, _) => matches!(route, CommandRoute::Answered(_)),
        };
        is_due || cx.now > Tick(self.routed.expires_tick).after(cx.world_info.rate.ticks(OUTCOME_GRACE_S))
    }
}

fn obstacle_changes(routed: &RoutedCommand) -> usize {
    routed.obstacle_changes().map_or(0, |(_, changes)| changes.count())
}

fn issued_tick(what: &mut What) -> &mut u64 {
    match what {
        What::Damage(damage) => &mut damage.issued_tick,
        What::Command(command) => &mut command.issued_tick,
    }
}

/// An outcome with only a result. As with the two functions below, the caller fills in the command's number.
fn outcome_with(result: outcome::Result) -> Outcome {
    Outcome { result: result.into(), ..Outcome::default() }
}

fn refused(reason: Reason, message: &str) -> Outcome {
    let refusal = Some(Refusal { reason: reason.into(), message: message.to_owned() });
    Outcome { refusal, ..outcome_with(outcome::Result::Refused) }
}

fn instance_is_gone() -> Outcome {
    refused(Reason::UnknownInstance, "the instance has ended")
}
