//! Commands from game servers, their refusals, and the replan request that a client may send.

use std::fmt;
use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Tick};

use crate::state::receipts::DedupResult;
use crate::think::ThinkCtx;
use crate::think::layers::request_number;
use crate::{
    Action, ActiveOrder, Archetype, CommandOutcome, CrowdControl, EntityRef, GameEvent, LayerState,
    OrderKind, OrderResult, Receipt, Rules, Simulation, Slot, Value, Variable,
};

/// However many clients ask, one NPC replans for clients at most once in this long.
const REPLAN_EVERY_S: f32 = 1.0;

/// The NPC and life that a command is for, with the command's receipt.
#[derive(Clone, Copy, Debug)]
pub struct CommandTarget {
    pub receipt: Receipt,
    pub npc: NpcId,
    pub life: u32,
}

/// A game server's command to one NPC. Its numbers must be finite.
#[derive(Clone, Copy, Debug)]
pub enum Command {
    Heal(f32),
    Threat(PlayerId, f32),
    Taunt {
        player: PlayerId,
        ticks: u32,
    },
    CrowdControl(CrowdControl),
    /// With no `order_kind`, this only ends the current order.
    Order {
        order_kind: Option<OrderKind>,
        timeout_ticks: Option<u32>,
    },
    Despawn,
}

/// An external action that waits for the game server's reply.
#[derive(Clone, Copy, Debug)]
pub struct OpenRequest<'a> {
    pub number: u64,
    pub action: &'a str,
    pub fail_at: Tick,
}

/// Each value with the index of its variable, or the refusal of the first unknown name or wrong type.
fn resolve(variables: &[Variable], facts: &[(String, Value)]) -> Result<Vec<(usize, Value)>, Refusal> {
    let resolved = facts.iter().map(|(name, value)| {
        let index = Variable::find(variables, name).ok_or_else(|| Refusal::UnknownFact(name.clone()))?;
        if !variables[index].accepts(*value) {
            return Err(Refusal::WrongType {
                fact: name.clone(),
                expected: variables[index].initial.type_name(),
            });
        }
        Ok((index, *value))
    });
    resolved.collect()
}

/// Like [`Simulation::hit`], each of these must be called before the [`Simulation::step`] of its tick.
impl Simulation {
    /// Applies a command once, however often it is repeated.
    pub fn command(
        &mut self,
        now: Tick,
        command_target: CommandTarget,
        command: Command,
    ) -> Result<CommandOutcome, Refusal> {
        self.apply_once(now, command_target, |ctx| {
            match command {
                Command::Heal(amount) => ctx.heal(amount),
                Command::Despawn => {
                    ctx.despawn();
                    return Ok(());
                }
                Command::Threat(player, amount) => {
                    ctx.check_vulnerable()?;
                    let is_known =
                        ctx.npc().threats().iter().any(|&(entity, _)| entity == EntityRef::Player(player));
                    if amount >= 0.0 || is_known {
                        ctx.add_threat(EntityRef::Player(player), amount);
                    }
                }
                Command::Taunt { player, ticks } => ctx.apply_taunt(EntityRef::Player(player), ticks)?,
                Command::CrowdControl(control) => {
                    ctx.check_vulnerable()?;
                    ctx.archetype.immunities.against(control).map(Refusal::Immune).map_or(Ok(()), Err)?;
                    ctx.apply_crowd_control(control);
                }
                Command::Order { order_kind, timeout_ticks } => {
                    ctx.start_order(command_target, order_kind, timeout_ticks)?
                }
            }
            ctx.wake_by(now);
            Ok(())
        })
    }

    /// Writes all of `facts` to an NPC's variables, or none. Applies once, however often it is repeated.
    pub fn write_facts(
        &mut self,
        now: Tick,
        command_target: CommandTarget,
        facts: &[(String, Value)],
    ) -> Result<CommandOutcome, Refusal> {
        self.apply_once(now, command_target, |ctx| {
            for (index, value) in resolve(&ctx.archetype.variables, facts)? {
                ctx.write_variable(index, value);
            }
            ctx.replan();
            Ok(())
        })
    }

    /// Changes an NPC's archetype until it respawns, and halts its tasks. The NPC keeps its fraction of health, and the
    /// variables, cooldowns and state that the new archetype has by the same name.
    pub fn change_archetype(
        &mut self,
        now: Tick,
        command_target: CommandTarget,
        name: &str,
    ) -> Result<CommandOutcome, Refusal> {
        self.apply_once(now, command_target, |ctx| {
            let index =
                ctx.rules.find_archetype(name).ok_or_else(|| Refusal::UnknownArchetype(name.into()))?;
            let (old, new) = (ctx.archetype, &ctx.rules.archetypes[usize::from(index)]);
            if ctx.route().is_some() && new.walk.min(new.run).0 == 0 {
                return Err(Refusal::Immobile(new.name.clone()));
            }
            let mut saved = ctx.npc().brain.as_ref().map(|brain| brain.save(old)).unwrap_or_default();
            saved.layers.iter_mut().for_each(|layer| layer.running.clear());
            ctx.interrupt();
            ctx.cancel_cast(crate::CancelReason::Interrupted);
            let owner = ctx.npc().owner(ctx.rules);
            let npc = ctx.npc_mut();
            let [state, previous] =
                [npc.state, npc.previous_state].map(|state| &old.machine.state(state).name);
            npc.archetype = index;
            npc.rescale_health(old.health, new.health);
            npc.restore_brain(new, state, previous, &saved);
            npc.mark_outdated();
            ctx.archetype = new;
            ctx.set_owner(owner);
            ctx.mark_changed();
            ctx.sim.population.wake(ctx.slot, now);
            Ok(())
        })
    }

    pub(crate) fn apply_once(
        &mut self,
        now: Tick,
        command_target: CommandTarget,
        effect: impl FnOnce(&mut ThinkCtx) -> Result<(), Refusal>,
    ) -> Result<CommandOutcome, Refusal> {
        let Some(slot) = self.find(command_target.npc) else { return Ok(CommandOutcome::NotTaken) };
        let (rules, key) = (Arc::clone(&self.rules), self.group_of(slot));
        let is_current = self.npc(slot).life == command_target.life && self.npc(slot).is_alive();
        Ok(
            match self.population.entry_mut(key).group.receipts.deduplicate(
                command_target.receipt,
                now,
                rules.rate,
            ) {
                DedupResult::Repeat => CommandOutcome::Applied(key),
                DedupResult::Refused => return Err(Refusal::Repeat),
                DedupResult::NotTaken => CommandOutcome::NotTaken,
                DedupResult::New if !is_current => CommandOutcome::StaleLife,
                DedupResult::New => {
                    let result = self.with_ctx(&rules, slot as usize, now, effect);
                    let receipt = Receipt { is_refused: result.is_err(), ..command_target.receipt };
                    self.population.entry_mut(key).group.receipts.add(receipt);
                    result.map(|()| CommandOutcome::Applied(key))?
                }
            },
        )
    }

    /// Answers an [`crate::Event::Requested`]. Only the first reply counts: a repeat, or one to a request that is
    /// over, changes nothing and is still `Applied`.
    pub fn reply(
        &mut self,
        now: Tick,
        npc: NpcId,
        life: u32,
        request: u64,
        succeeded: bool,
    ) -> CommandOutcome {
        let Some(slot) = self.find(npc) else { return CommandOutcome::NotTaken };
        let (key, npc) = (self.group_of(slot), &mut self.population.npcs[slot as usize]);
        if npc.life != life || !npc.is_alive() {
            return CommandOutcome::StaleLife;
        }
        let (archetype, mut wake_at) = (npc.archetype(&self.rules), npc.wake_at);
        for (index, layer) in npc.brain.iter_mut().flat_map(|brain| &mut brain.layers).enumerate() {
            for running_task in &mut layer.running {
                if archetype.layer(index).task(running_task.task).action == Action::External
                    && request_number(index, running_task) == request
                    && running_task.reply.is_none()
                    && now <= running_task.fail_at
                {
                    (running_task.reply, wake_at) = (Some(succeeded), wake_at.min(now));
                }
            }
        }
        self.population.wake(slot as usize, wake_at);
        CommandOutcome::Applied(key)
    }

    /// A client's request to replan. False if the NPC is not here, is dead, has no planner, or was asked too recently.
    pub fn request_replan(&mut self, now: Tick, npc: NpcId) -> bool {
        let Some(slot) = self.find(npc).filter(|&slot| self.npc(slot).is_alive()) else { return false };
        let is_taken = self.npc(slot).brain.as_ref().is_some_and(|brain| {
            now >= brain.replan_ready_at && brain.layers.iter().any(|layer| !layer.plans.is_empty())
        });
        if is_taken {
            let rules = Arc::clone(&self.rules);
            let mut ctx = ThinkCtx::new(self, &rules, slot as usize, now);
            ctx.edit_brain(|brain| brain.replan_ready_at = now.after(rules.rate.ticks(REPLAN_EVERY_S)));
            ctx.replan();
        }
        is_taken
    }

    /// The NPC's unanswered [`crate::Event::Requested`] events, whichever region emitted them.
    pub fn open_requests(&self, slot: Slot) -> impl Iterator<Item = OpenRequest<'_>> {
        let npc = self.npc(slot);
        let layers = npc.brain.iter().flat_map(|brain| &brain.layers).enumerate();
        layers.flat_map(move |(index, layer)| {
            layer.running.iter().filter_map(move |running_task| {
                let task = npc.archetype(&self.rules).layer(index).task(running_task.task);
                (task.action == Action::External && running_task.reply.is_none()).then(|| OpenRequest {
                    number: request_number(index, running_task),
                    action: &task.name,
                    fail_at: running_task.fail_at,
                })
            })
        })
    }

    /// Replaces this region's copy of the world facts. A fact that no longer exists or has changed type is ignored.
    ///
    /// NPCs that read world facts wake even if nothing differs, since their last think may predate the region's
    /// restore.
    pub fn set_world_facts(&mut self, now: Tick, facts: &[(String, Value)]) {
        self.world_values = Variable::restore(&self.rules.facts, facts);
        self.wake_readers_of_world_facts(now);
    }

    fn wake_readers_of_world_facts(&mut self, now: Tick) {
        let reads: Vec<bool> = self.rules.archetypes.iter().map(Archetype::reads_world_facts).collect();
        for slot in 0..self.slot_count() {
            let npc = &self.population.npcs[slot];
            if reads[usize::from(npc.archetype)]
                && npc.is_alive()
                && self.is_present(self.population.group_of(slot))
            {
                self.population.wake(slot, npc.wake_at.min(now));
            }
        }
    }
}

impl Rules {
    /// Whether all of `facts` are world facts, with values of their types.
    pub fn check_world_facts(&self, facts: &[(String, Value)]) -> Result<(), Refusal> {
        resolve(&self.facts, facts).map(drop)
    }
}

impl ThinkCtx<'_> {
    fn apply_taunt(&mut self, entity: EntityRef, ticks: u32) -> Result<(), Refusal> {
        self.check_vulnerable()?;
        self.archetype.immunities.against_taunts().map(Refusal::Immune).map_or(Ok(()), Err)?;
        self.add_threat(entity, 0.0);
        let (now, top) = (self.now, self.npc().threats().first().map_or(0.0, |&(_, amount)| amount));
        let combat = self.combat_mut();
        if let Some(threat) = combat.threats.iter_mut().find(|threat| threat.entity == entity) {
            (threat.amount, threat.aggro_until) = (top, threat.aggro_until.max(now.after(ticks)));
            (combat.target, combat.taunted_until) = (Some(entity), now.after(ticks));
            self.alert_group(entity);
        }
        Ok(())
    }

    fn start_order(
        &mut self,
        command_target: CommandTarget,
        order_kind: Option<OrderKind>,
        timeout_ticks: Option<u32>,
    ) -> Result<(), Refusal> {
        if self.archetype.projectile.is_some() {
            return self.check_vulnerable();
        }
        self.end_order(OrderResult::Replaced);
        let (command, fail_at) =
            (command_target.receipt.command, timeout_ticks.map(|ticks| self.now.after(ticks)));
        let Some(order_kind) = order_kind else {
            self.emit(GameEvent::OrderEnded(command, OrderResult::Done));
            return Ok(());
        };
        let is_own = |entity: EntityRef| {
            entity == self.npc().entity_ref()
                || entity.player().is_some_and(|it| Some(it) == self.npc().owner(self.rules))
        };
        if matches!(order_kind, OrderKind::Attack(victim) if is_own(victim)) {
            self.emit(GameEvent::OrderEnded(command, OrderResult::TargetLost));
            return Ok(());
        }
        self.npc_mut()
            .combat
            .iter_mut()
            .for_each(|combat| (combat.evading, combat.unreachable_deadline) = (None, None));
        self.npc_mut().extras.get_or_insert_default().order =
            Some(ActiveOrder { command, order_kind, fail_at, unknown_deadline: None });
        self.mark_changed();
        Ok(())
    }

    /// Requests a replan. However many requests come in one tick, the NPC plans once, at its think.
    fn replan(&mut self) {
        self.edit_brain(|brain| brain.layers.iter_mut().for_each(LayerState::request_replan));
        self.sim.population.wake(self.slot, self.npc().wake_at.min(self.now));
    }
}

/// Why a command does not take effect. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No variable or world fact has this name.
    UnknownFact(String),
    /// The value is not of the declared type.
    WrongType {
        fact: String,
        expected: &'static str,
    },
    UnknownArchetype(String),
    /// The NPC's group follows a route, and this archetype cannot move.
    Immobile(String),
    /// The command fires a projectile, and this archetype is not one.
    NoProjectile(String),
    /// Holds the reason, or the name of the immunity.
    Immune(&'static str),
    /// There is no ground to stand on.
    Blocked,
    OverLimit,
    /// The command was refused when it first arrived, perhaps by another region.
    Repeat,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::UnknownFact(name) => write!(f, "no fact named {name:?} is declared"),
            Refusal::WrongType { fact, expected } => write!(f, "the fact {fact:?} takes {expected}"),
            Refusal::UnknownArchetype(name) => write!(f, "the world has no archetype named {name:?}"),
            Refusal::Immobile(name) => write!(f, "the NPC follows a route, and {name:?} cannot move"),
            Refusal::NoProjectile(name) => write!(f, "the archetype {name:?} is not a projectile"),
            Refusal::Immune(why) => write!(f, "the NPC is immune: {why}"),
            Refusal::Blocked => f.write_str("there is no ground to stand on at or near the position"),
            Refusal::OverLimit => f.write_str("the region holds all the spawned NPCs that it can"),
            Refusal::Repeat => f.write_str("it was refused when it first came"),
        }
    }
}

impl std::error::Error for Refusal {}
