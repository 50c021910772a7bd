//! Applies the commands of game servers, and the replan request that a client may send.

use throng_spatial::{PlayerId, Tick};

use crate::defs::archetype::Archetype;
use crate::defs::modifier::{Modifier, ModifierChange};
use crate::defs::name_hash::NameHash;
use crate::defs::rules::Rules;
use crate::defs::variable::{Value, Variable};
use crate::input::{Command, CommandTarget};
use crate::outcome::{Outcome, Refusal};
use crate::output::{CancelReason, GameEvent, OrderResult, Output};
use crate::state::brain::BrainState;
use crate::state::extras::{ActiveOrder, OrderKind};
use crate::state::ids::EntityRef;
use crate::state::layer::LayerState;
use crate::state::modifiers::StackCause;
use crate::state::npc::Npc;
use crate::state::receipts::{CommandId, DedupResult, Receipt};
use crate::store::population::Population;
use crate::think::casting::cancel_cast;
use crate::think::context::{Env, ThinkCtx};
use crate::think::damage::{alert_group, apply_damage};
use crate::think::health::{check_vulnerable, heal};
use crate::think::layers::restart_brain;
use crate::think::lifecycle::{despawn, revive_in_place};
use crate::think::modifiers::{StackOrigin, change_modifier, remove_stacks};
use crate::think::orders::end_order;
use crate::think::spawn_details::details_for;
use crate::think::status::apply_crowd_control;
use crate::think::threat::add_threat;
use crate::think::travel::forget_route;
use crate::think::variables::{edit_brain, set_owner, write_variable};
use crate::think::with_npc;

/// However many clients ask, one NPC replans for clients at most once in this long.
const REPLAN_EVERY_S: f32 = 1.0;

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

impl Rules {
    /// Whether all of `facts` are world facts, with values of their types.
    pub fn check_world_facts(&self, facts: &[(String, Value)]) -> Result<(), Refusal> {
        resolve(&self.facts, facts).map(drop)
    }
}

fn apply_taunt(ctx: &mut ThinkCtx, entity: EntityRef, ticks: u32) -> Result<(), Refusal> {
    check_vulnerable(ctx)?;
    ctx.archetype.immunities.against_taunts().map(Refusal::Immune).map_or(Ok(()), Err)?;
    add_threat(ctx, entity, 0.0);
    let (now, top) = (ctx.now, ctx.npc().threats().first().map_or(0.0, |&(_, amount)| amount));
    let combat = ctx.combat_mut();
    if let Some(threat) = combat.threats.iter_mut().find(|threat| threat.entity == entity) {
        (threat.amount, threat.aggro_until) = (top, threat.aggro_until.max(now.after(ticks)));
        (combat.target, combat.taunted_until) = (Some(entity), now.after(ticks));
        alert_group(ctx, entity);
    }
    Ok(())
}

/// Replaces the order of an NPC that is no projectile.
pub fn start_order(
    ctx: &mut ThinkCtx,
    command: CommandId,
    order_kind: Option<OrderKind>,
    timeout_ticks: Option<u32>,
) {
    end_order(ctx, OrderResult::Replaced);
    let fail_at = timeout_ticks.map(|ticks| ctx.now.after(ticks));
    let Some(order_kind) = order_kind else {
        return ctx.emit(GameEvent::OrderEnded(command, OrderResult::Done));
    };
    let is_own = |entity: EntityRef| {
        entity == ctx.npc().entity_ref()
            || entity.player().is_some_and(|it| Some(it) == ctx.npc().owner(ctx.rules))
    };
    if matches!(order_kind, OrderKind::Attack(victim) if is_own(victim)) {
        return ctx.emit(GameEvent::OrderEnded(command, OrderResult::TargetLost));
    }
    ctx.npc_mut().combat.iter_mut().for_each(|combat| {
        (combat.evading, combat.returning, combat.unreachable_deadline) = (None, false, None)
    });
    forget_route(ctx);
    let order_kind = match order_kind {
        OrderKind::GoTo(goal) => OrderKind::GoTo(ctx.env.nav.place_under(goal)),
        other => other,
    };
    ctx.npc_mut().extras.get_or_insert_default().order =
        Some(ActiveOrder { command, order_kind, fail_at, unknown_deadline: None });
    ctx.mark_changed();
}

/// Requests a replan. However many requests come in one tick, the NPC plans once, at its think.
fn replan(ctx: &mut ThinkCtx) {
    edit_brain(ctx, |brain| brain.layers.iter_mut().for_each(LayerState::request_replan));
    ctx.wake_by(ctx.now);
}

/// Applies a command once, however often it is repeated.
pub fn apply_command(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    target: CommandTarget,
    command: Command,
) -> Outcome {
    let Some(slot) = population.find_present(target.npc) else { return Outcome::NotTaken };
    let (key, npc) = (population.group_of(slot), &population.npcs[slot]);
    let is_current =
        npc.life == target.life && (npc.is_alive() || matches!(command, Command::Revive(_)) && npc.life > 0);
    match population.entry_mut(key).group.receipts.deduplicate(target.receipt, env.now, env.rules.rate) {
        DedupResult::Repeat => Outcome::Applied(vec![key]),
        DedupResult::Refused => Outcome::Refused(Refusal::Repeat),
        DedupResult::NotTaken => Outcome::NotTaken,
        DedupResult::New if !is_current => Outcome::StaleLife,
        DedupResult::New => {
            let result =
                with_npc(env, population, out, slot, |ctx| execute(ctx, target.receipt.command, command));
            population
                .entry_mut(key)
                .group
                .receipts
                .add(Receipt { is_refused: result.is_err(), ..target.receipt });
            if let Command::Revive(_) = command {
                population.update_planned_group(&env.rules, key);
            }
            result.map_or_else(Outcome::Refused, |()| Outcome::Applied(vec![key]))
        }
    }
}

fn execute(ctx: &mut ThinkCtx, id: CommandId, command: Command) -> Result<(), Refusal> {
    match command {
        Command::Damage { amount, attacker, credit, threat } => {
            check_vulnerable(ctx)?;
            if ctx.npc().protection(ctx.rules).invulnerable {
                return Err(Refusal::Immune("it is invulnerable"));
            }
            apply_damage(ctx, amount, threat.unwrap_or(amount), attacker, credit);
        }
        Command::Heal(amount) => heal(ctx, amount),
        Command::Despawn => despawn(ctx),
        Command::Threat(player, amount) => {
            check_vulnerable(ctx)?;
            let is_known = ctx.npc().threats().iter().any(|&(entity, _)| entity == EntityRef::Player(player));
            if amount >= 0.0 || is_known {
                add_threat(ctx, EntityRef::Player(player), amount);
            }
        }
        Command::Taunt { player, ticks } => apply_taunt(ctx, EntityRef::Player(player), ticks)?,
        Command::CrowdControl(control) => {
            check_vulnerable(ctx)?;
            ctx.archetype.immunities.against(control).map(Refusal::Immune).map_or(Ok(()), Err)?;
            apply_crowd_control(ctx, control);
        }
        Command::Order { .. } if ctx.archetype.projectile.is_some() => check_vulnerable(ctx)?,
        Command::Order { order_kind, timeout_ticks } => start_order(ctx, id, order_kind, timeout_ticks),
        Command::WriteFacts(facts) => {
            for (index, value) in resolve(&ctx.archetype.variables, facts)? {
                let value = match value {
                    Value::Place(point) => Value::Place(point.map(|point| ctx.env.nav.place_of(point))),
                    other => other,
                };
                write_variable(ctx, index, value);
            }
            replan(ctx);
        }
        Command::ChangeArchetype(name) => change_archetype(ctx, name)?,
        Command::OrderRoute { name, timeout_ticks } => {
            let route = ctx.rules.find_route(ctx.env.shape.map, NameHash::of(name));
            let route = route.ok_or_else(|| Refusal::UnknownRoute(name.into()))?;
            if !ctx.archetype.can_move() {
                return Err(Refusal::Immobile(ctx.archetype.name.clone()));
            } else if ctx.archetype.projectile.is_some() {
                return check_vulnerable(ctx);
            }
            start_order(ctx, id, Some(OrderKind::Route(route)), timeout_ticks);
        }
        Command::ApplyModifier { name, ticks, strength, source } => {
            let modifier = find_modifier(ctx, name)?;
            check_vulnerable(ctx)?;
            if let Some(immunity) =
                ctx.archetype.immunities.against_slows().filter(|_| modifier == Modifier::SLOW)
            {
                return Err(Refusal::Immune(immunity));
            }
            let ticks = ticks.or(ctx.rules.modifiers[usize::from(modifier)].ticks).filter(|&ticks| ticks > 0);
            let origin = StackOrigin {
                cause: StackCause::Command,
                source: source.map(EntityRef::Player),
                credit: source,
            };
            change_modifier(ctx, ModifierChange::Apply { modifier, ticks, strength }, origin);
        }
        Command::RemoveModifier { name, source } => {
            let (modifier, source) = (find_modifier(ctx, name)?, source.map(EntityRef::Player));
            remove_stacks(ctx, |stack| {
                stack.modifier == modifier && (source.is_none() || stack.source == source)
            });
        }
        Command::Revive(_) if ctx.npc().is_alive() => return Err(Refusal::Alive),
        Command::Revive(_) if ctx.archetype.projectile.is_some() => check_vulnerable(ctx)?,
        Command::Revive(share) => revive_in_place(ctx, share),
    }
    if ctx.npc().is_alive() {
        ctx.wake_by(ctx.now);
    }
    Ok(())
}

fn find_modifier(ctx: &ThinkCtx, name: &str) -> Result<u16, Refusal> {
    ctx.rules.find_modifier(name).ok_or_else(|| Refusal::UnknownModifier(name.into()))
}

/// Changes the archetype and halts the tasks. The NPC keeps its fraction of health, and the variables, cooldowns and
/// state that the new archetype has by the same name.
fn change_archetype(ctx: &mut ThinkCtx, name: &str) -> Result<(), Refusal> {
    let index = ctx.rules.find_archetype(name).ok_or_else(|| Refusal::UnknownArchetype(name.into()))?;
    let (index, details) = details_for(ctx, index).map_or((index, None), |(index, it)| (index, Some(it)));
    let (old, new) = (ctx.archetype, &ctx.rules.archetypes[usize::from(index)]);
    if ctx.route().is_some() && new.walk.min(new.run).0 == 0 {
        return Err(Refusal::Immobile(new.name.clone()));
    }
    let mut saved = ctx.npc().brain.as_ref().map(|brain| brain.save(old)).unwrap_or_default();
    saved.layers.iter_mut().for_each(|layer| layer.running.clear());
    saved.variables.extend(details.iter().flat_map(|details| details.variables.clone()));
    restart_brain(ctx);
    cancel_cast(ctx, CancelReason::Interrupted);
    let owner = ctx.npc().owner(ctx.rules);
    let npc = ctx.npc_mut();
    let [state, previous] = [npc.state, npc.previous_state].map(|state| &old.machine.state(state).name);
    let old_health = npc.full_health(old);
    npc.archetype = index;
    npc.set_own_health(details.and_then(|details| details.health));
    npc.rescale_health(old_health, npc.full_health(new));
    npc.restore_brain(new, state, previous, &saved);
    npc.mark_outdated();
    ctx.archetype = new;
    set_owner(ctx, owner);
    ctx.mark_changed();
    ctx.set_wake(ctx.now);
    Ok(())
}

/// Gives an external task its reply. Only the first reply counts.
pub fn reply(ctx: &mut ThinkCtx, life: u32, request: u64, succeeded: bool) -> Outcome {
    if ctx.npc().life != life || !ctx.npc().is_alive() {
        return Outcome::StaleLife;
    }
    let (archetype, now, mut wake_at) = (ctx.archetype, ctx.now, Tick::NEVER);
    for (index, layer) in ctx.npc_mut().brain.iter_mut().flat_map(|brain| &mut brain.layers).enumerate() {
        for running_task in &mut layer.running {
            if archetype.layer(index).task(running_task.task).action.is_external
                && running_task.request_number(index) == request
                && running_task.reply.is_none()
                && now <= running_task.fail_at
            {
                (running_task.reply, wake_at) = (Some(succeeded), now);
            }
        }
    }
    ctx.wake_by(wake_at);
    Outcome::Applied(vec![ctx.group.key])
}

pub fn replan_for_client(ctx: &mut ThinkCtx) -> Outcome {
    let may_replan = |brain: &BrainState| {
        ctx.now >= brain.replan_ready_at && brain.layers.iter().any(|layer| !layer.plans.is_empty())
    };
    if !ctx.npc().is_alive() || !ctx.npc().brain.as_deref().is_some_and(may_replan) {
        return Outcome::NotTaken;
    }
    let ready_at = ctx.after(REPLAN_EVERY_S);
    edit_brain(ctx, |brain| brain.replan_ready_at = ready_at);
    replan(ctx);
    Outcome::Applied(Vec::new())
}

/// Spreads threat for `amount` of healing over the NPCs that are fighting `healed`.
pub fn assist(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    receipt: Receipt,
    (healer, healed): (PlayerId, PlayerId),
    amount: f32,
) -> Outcome {
    let fights = |npc: &Npc| {
        let mut threats = npc.combat.iter().flat_map(|combat| &combat.threats);
        npc.is_engaged() && threats.any(|threat| threat.entity == EntityRef::Player(healed))
    };
    let slots = population.keeps_region_awake.slots().filter(|&slot| fights(&population.npcs[slot]));
    let fighters: Vec<_> =
        population.in_id_order(slots).into_iter().map(|slot| (population.group_of(slot), slot)).collect();
    let (share, mut keys) = (amount / fighters.len() as f32, Vec::new());
    for members in fighters.chunk_by(|a, b| a.0 == b.0) {
        let receipts = &mut population.entry_mut(members[0].0).group.receipts;
        if let DedupResult::New = receipts.deduplicate(receipt, env.now, env.rules.rate) {
            receipts.add(receipt);
            keys.push(members[0].0);
            for &(_, slot) in members {
                with_npc(env, population, out, slot, |ctx| {
                    add_threat(ctx, EntityRef::Player(healer), share * ctx.archetype.healing_threat);
                });
            }
        }
    }
    Outcome::Applied(keys)
}

/// Wakes the NPCs that read world facts, even if no fact differs, since their last think may predate the region's
/// restore.
pub fn wake_readers_of_world_facts(env: &Env, population: &mut Population) {
    let reads: Vec<bool> = env.rules.archetypes.iter().map(Archetype::reads_world_facts).collect();
    for slot in 0..population.npcs.len() {
        let npc = &population.npcs[slot];
        if reads[usize::from(npc.archetype)] && npc.is_alive() && population.is_present(slot) {
            population.wake(slot, npc.wake_at.min(env.now));
        }
    }
}

pub fn open_requests<'a>(npc: &'a Npc, rules: &'a Rules) -> impl Iterator<Item = OpenRequest<'a>> {
    let layers = npc.brain.iter().flat_map(|brain| &brain.layers).enumerate();
    layers.flat_map(move |(index, layer)| {
        layer.running.iter().filter_map(move |running_task| {
            let task = npc.archetype(rules).layer(index).task(running_task.task);
            (task.action.is_external && running_task.reply.is_none()).then(|| OpenRequest {
                number: running_task.request_number(index),
                action: &task.name,
                fail_at: running_task.fail_at,
            })
        })
    })
}
