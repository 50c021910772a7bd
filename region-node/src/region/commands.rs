//! Converts game servers' commands to the simulation's, executes them, and builds their outcomes.

use std::sync::Arc;

use throng_proto::bus::commands::{RoutedCommand, routed_command::What};
use throng_proto::game::{self, Life, Outcome, command::Kind, order, outcome, refusal::Reason};
use throng_sim::{
    Command, CommandId, CommandTarget, EntityRef, Group, GroupKey, Input, Modifier, ModifierChange, Receipt,
    Refusal, Rules, SpawnCommand, WaveCommand,
};
use throng_spatial::{NpcId, PlayerId, Tick, TickRate, Vec3};

use super::loaded::LoadedRegion;
use super::npc_details::npc_details;
use crate::convert::{self, finite, limit, player};
use crate::facts::named_values;

/// The result of a command that was applied or refused.
pub struct CommandResult {
    pub outcome: Outcome,
    /// The groups that must be stored before the outcome is sent.
    pub groups: Vec<GroupKey>,
}

/// `None` if the command was neither applied nor refused. Gateways have validated its numbers, and any that is not
/// finite counts as 0.
pub fn execute(loaded: &mut LoadedRegion, now: Tick, routed: &RoutedCommand) -> Option<CommandResult> {
    let Life { npc, life } = routed.target();
    let command = CommandId { source: routed.source, number: routed.number() };
    let (npc, receipt) = (NpcId(npc), Receipt::new(command, Tick(routed.expires_tick)));
    let to_npc = |command| Input::Command(CommandTarget { receipt, npc, life }, command);
    let (rules, facts) = (Arc::clone(loaded.sim.rules()), &mut Vec::new());
    let (rate, mut revived) = (rules.rate, None);
    let input = match routed.what.as_ref()? {
        What::Damage(damage) => to_npc(Command::Damage {
            amount: finite(damage.amount).max(0.0),
            attacker: (damage.attacker_npc.map(|it| EntityRef::Npc(NpcId(it.npc), it.life)))
                .or(player(damage.attacker).map(EntityRef::Player)),
            credit: player(damage.attacker),
            threat: damage.threat.map(finite),
        }),
        What::Command(command) => match command.kind.as_ref()? {
            Kind::Heal(heal) => to_npc(Command::Heal(finite(heal.amount).max(0.0))),
            Kind::Threat(threat) => to_npc(Command::Threat(PlayerId(threat.player), finite(threat.amount))),
            Kind::Taunt(taunt) => to_npc(Command::Taunt {
                player: PlayerId(taunt.player),
                ticks: convert::ticks(taunt.seconds, rate),
            }),
            Kind::Control(control) => to_npc(read_control(&rules, control)?),
            Kind::Modifier(modifier) => to_npc(read_modifier(modifier, rate)),
            Kind::Revive(revive) => {
                revived = Some(Life { npc: npc.0, life: life.wrapping_add(1) });
                to_npc(Command::Revive(if revive.health > 0.0 { revive.health.min(1.0) } else { 1.0 }))
            }
            Kind::Order(game::Order { kind: Some(order::Kind::Route(name)), timeout_s }) => {
                to_npc(Command::OrderRoute { name, timeout_ticks: limit(*timeout_s, rate) })
            }
            Kind::Order(order) => to_npc(Command::Order {
                order_kind: convert::read_order(order),
                timeout_ticks: limit(order.timeout_s, rate),
            }),
            Kind::Despawn(_) => to_npc(Command::Despawn),
            Kind::ChangeArchetype(name) => to_npc(Command::ChangeArchetype(name)),
            Kind::WriteFacts(batch) => {
                *facts = named_values(&batch.facts);
                to_npc(Command::WriteFacts(facts))
            }
            Kind::Reply(_) | Kind::Assist(_) if now > receipt.expires_at => return None,
            Kind::Reply(reply) => {
                Input::Reply { npc, life, request: reply.request, succeeded: reply.succeeded }
            }
            Kind::Assist(assist) => Input::Assist {
                receipt,
                healer: PlayerId(assist.healer),
                healed: PlayerId(assist.healed),
                amount: finite(assist.amount).max(0.0),
            },
            kind @ (Kind::Spawn(_) | Kind::Projectile(_)) => Input::Spawn(receipt, read_spawn(kind, rate)?),
            Kind::Wave(wave) => {
                let groups = (wave.groups > 0).then(|| wave.groups.min(u16::MAX.into()) as u16);
                Input::Wave(
                    receipt,
                    WaveCommand { spawner: &wave.spawner, groups, player: player(wave.player) },
                )
            }
            Kind::March(march) => return loaded.marches.apply(&mut loaded.sim, now, routed, march),
            Kind::ReadNpc(_) => return read_npc(loaded, now, routed),
            // A noise is never stored, and the region answers it without an append.
            Kind::Noise(_) => return None,
            // These are not addressed to one region's simulation.
            Kind::WriteWorldFacts(_)
            | Kind::ReadArea(_)
            | Kind::Door(_)
            | Kind::Obstacles(_)
            | Kind::CreateInstance(_)
            | Kind::DestroyInstance(_) => return None,
        },
    };
    let applied = outcome_of(routed, Ok(outcome::Result::Applied));
    let (outcome, groups) = match loaded.sim.apply(now, input) {
        throng_sim::Outcome::Applied(groups) => {
            if revived.is_some() {
                groups.iter().for_each(|&key| loaded.cancel_deletion(key));
            }
            (Outcome { spawned: Vec::from_iter(revived), ..applied }, groups)
        }
        throng_sim::Outcome::Spawned(made) => {
            let ids = made.first.0..made.first.0 + u64::from(made.size);
            (Outcome { spawned: ids.map(|npc| Life { npc, life: 1 }).collect(), ..applied }, Vec::new())
        }
        throng_sim::Outcome::WaveSent(groups) => (Outcome { groups: groups.into(), ..applied }, Vec::new()),
        throng_sim::Outcome::StaleLife => (outcome_of(routed, Ok(outcome::Result::StaleLife)), Vec::new()),
        throng_sim::Outcome::Refused(refusal) => (outcome_of(routed, Err(refusal)), Vec::new()),
        throng_sim::Outcome::NotTaken => return None,
    };
    Some(CommandResult { outcome, groups })
}

fn read_control<'a>(rules: &'a Rules, control: &game::Control) -> Option<Command<'a>> {
    let (name, source) = (&*rules.modifiers[usize::from(Modifier::SLOW)].name, None);
    Some(match convert::read_slow(control, rules.rate) {
        Some(ModifierChange::Apply { ticks, strength, .. }) => {
            Command::ApplyModifier { name, ticks, strength, source }
        }
        Some(ModifierChange::Remove(_)) => Command::RemoveModifier { name, source },
        None => Command::CrowdControl(convert::read_control(control, rules.rate)?),
    })
}

fn read_modifier(modifier: &game::Modifier, rate: TickRate) -> Command<'_> {
    let (name, source) = (&*modifier.name, player(modifier.source));
    if modifier.remove {
        return Command::RemoveModifier { name, source };
    }
    let ticks = modifier.seconds.map(|seconds| convert::ticks(seconds, rate));
    Command::ApplyModifier {
        name,
        ticks,
        strength: modifier.strength.map_or(1.0, convert::modifier_strength),
        source,
    }
}

fn read_npc(loaded: &LoadedRegion, now: Tick, routed: &RoutedCommand) -> Option<CommandResult> {
    let (LoadedRegion { sim, action_names, space, .. }, Life { npc, life }) = (loaded, routed.target());
    let slot = sim.find(NpcId(npc))?;
    let (group, found) = (sim.group(sim.group_of(slot)).0, sim.npc(slot));
    let outcome = if life != 0 && found.life != life {
        outcome_of(routed, Ok(outcome::Result::StaleLife))
    } else {
        let npcs = vec![npc_details((group, found), (sim.rules(), action_names), *space, now)];
        Outcome { npcs, ..outcome_of(routed, Ok(outcome::Result::Applied)) }
    };
    Some(CommandResult { outcome, groups: Vec::new() })
}

fn read_spawn(kind: &Kind, rate: TickRate) -> Option<SpawnCommand<'_>> {
    let place =
        |position: Option<game::Vector>| position.map(Vec3::from).filter(|position| position.is_finite());
    match kind {
        Kind::Spawn(spawn) => Some(SpawnCommand {
            archetype: &spawn.archetype,
            position: place(spawn.position)?,
            size: spawn.size.clamp(1, Group::MAX_SIZE.into()) as u16,
            player: player(spawn.owner),
            lifetime_ticks: limit(spawn.lifetime_s, rate),
            heading: place(spawn.heading).unwrap_or_default(),
            is_projectile: false,
            damage: None,
        }),
        Kind::Projectile(projectile) => Some(SpawnCommand {
            archetype: &projectile.archetype,
            position: place(projectile.position)?,
            size: 1,
            player: player(projectile.player),
            lifetime_ticks: None,
            heading: place(projectile.heading).unwrap_or_default(),
            is_projectile: true,
            damage: projectile.damage.map(|damage| finite(damage).max(0.0)),
        }),
        _ => None,
    }
}

/// The outcome that the game server receives for a command that was applied or refused.
pub fn outcome_of(routed: &RoutedCommand, decided: Result<outcome::Result, Refusal>) -> Outcome {
    let refusal = decided.as_ref().err().map(|refusal| {
        let reason = match refusal {
            Refusal::UnknownFact(_) => Reason::UnknownFact,
            Refusal::WrongType { .. } => Reason::WrongType,
            Refusal::UnknownArchetype(_) | Refusal::NoProjectile(_) => Reason::UnknownArchetype,
            Refusal::UnknownModifier(_) => Reason::UnknownModifier,
            Refusal::UnknownRoute(_) => Reason::UnknownRoute,
            Refusal::UnknownSpawner(_) => Reason::UnknownSpawner,
            Refusal::Alive => Reason::Alive,
            Refusal::Immobile(_) => Reason::Immobile,
            Refusal::Immune(_) => Reason::Immune,
            Refusal::Blocked => Reason::Blocked,
            Refusal::OverLimit | Refusal::NoSpareGroups => Reason::OverLimit,
            Refusal::TakesNoWaves(_) => Reason::UnknownSpawner,
            Refusal::SpawnerInactive(_) => Reason::SpawnerInactive,
            Refusal::Repeat => Reason::Unspecified,
        };
        game::Refusal { reason: reason.into(), message: refusal.to_string() }
    });
    let result = decided.unwrap_or(outcome::Result::Refused).into();
    Outcome { command: routed.number(), result, refusal, ..Outcome::default() }
}
