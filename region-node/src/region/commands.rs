//! Converts game servers' commands to the simulation's, executes them, and builds their outcomes.

use throng_proto::bus::commands::{RoutedCommand, routed_command::What};
use throng_proto::game::{self, Life, Outcome, command::Kind, outcome, refusal::Reason};
use throng_sim::{Command, CommandId, CommandOutcome, Group, GroupKey, Hit, Receipt, Refusal, SpawnCommand};
use throng_spatial::{NpcId, PlayerId, Tick, TickRate, Vec3};

use super::loaded::LoadedRegion;
use super::npc_details::npc_details;
use crate::convert::{self, finite, ground, player};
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
    let LoadedRegion { sim, action_names, space, .. } = loaded;
    let Life { npc, life } = routed.target();
    let command = CommandId { source: routed.source, number: routed.number() };
    let (npc, receipt) = (NpcId(npc), Receipt::new(command, Tick(routed.expires_tick)));
    let (target, rate) = (throng_sim::CommandTarget { receipt, npc, life }, sim.rules().rate);
    let applied = outcome_of(routed, Ok(outcome::Result::Applied));
    let kind = match routed.what.as_ref()? {
        What::Damage(damage) => {
            let (amount, threat) = (finite(damage.amount).max(0.0), damage.threat.map(finite));
            let hit = Hit { receipt, npc, life, damage: amount, attacker: player(damage.attacker), threat };
            return decided(routed, sim.hit(now, hit));
        }
        What::Command(command) => command.kind.as_ref()?,
    };
    let result = match kind {
        Kind::Reply(reply) if now <= receipt.expires_at => {
            Ok(sim.reply(now, npc, life, reply.request, reply.succeeded))
        }
        Kind::WriteFacts(batch) => sim.write_facts(now, target, &named_values(&batch.facts)),
        Kind::ChangeArchetype(name) => sim.change_archetype(now, target, name),
        Kind::ReadNpc(_) => match sim.npc(sim.find(npc)?) {
            found if life != 0 && found.life != life => Ok(CommandOutcome::StaleLife),
            found => {
                let outcome = Outcome {
                    npcs: vec![npc_details(found, (sim.rules(), action_names), *space, now)],
                    ..applied
                };
                return Some(CommandResult { outcome, groups: Vec::new() });
            }
        },
        Kind::Assist(assist) if now <= receipt.expires_at => {
            let amount = finite(assist.amount).max(0.0);
            let groups = sim.assist(now, receipt, PlayerId(assist.healer), PlayerId(assist.healed), amount);
            return Some(CommandResult { outcome: applied, groups });
        }
        Kind::Spawn(_) | Kind::Projectile(_) => {
            let outcome = match sim.spawn(now, receipt, &read_spawn(kind, rate)?).transpose()? {
                Ok(made) => {
                    let ids = made.first.0..made.first.0 + u64::from(made.size);
                    Outcome { spawned: ids.map(|npc| Life { npc, life: 1 }).collect(), ..applied }
                }
                Err(refusal) => outcome_of(routed, Err(refusal)),
            };
            return Some(CommandResult { outcome, groups: Vec::new() });
        }
        _ => sim.command(now, target, read_command(kind, rate)?),
    };
    decided(routed, result)
}

fn decided(routed: &RoutedCommand, result: Result<CommandOutcome, Refusal>) -> Option<CommandResult> {
    let (result, group) = match result {
        Ok(CommandOutcome::Applied(key)) => (Ok(outcome::Result::Applied), Some(key)),
        Ok(CommandOutcome::StaleLife) => (Ok(outcome::Result::StaleLife), None),
        Ok(CommandOutcome::NotTaken) => return None,
        Err(refusal) => (Err(refusal), None),
    };
    Some(CommandResult { outcome: outcome_of(routed, result), groups: group.into_iter().collect() })
}

fn read_command(kind: &Kind, rate: TickRate) -> Option<Command> {
    Some(match kind {
        Kind::Heal(heal) => Command::Heal(finite(heal.amount).max(0.0)),
        Kind::Threat(threat) => Command::Threat(PlayerId(threat.player), finite(threat.amount)),
        Kind::Taunt(taunt) => {
            Command::Taunt { player: PlayerId(taunt.player), ticks: convert::ticks(taunt.seconds, rate) }
        }
        Kind::Control(control) => Command::CrowdControl(convert::read_control(control, rate)?),
        Kind::Order(order) => Command::Order {
            order_kind: convert::read_instruction(order),
            timeout_ticks: limit(order.timeout_s, rate),
        },
        Kind::Despawn(_) => Command::Despawn,
        _ => return None,
    })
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
            heading: ground(spawn.heading),
            is_projectile: false,
            damage: None,
        }),
        Kind::Projectile(projectile) => Some(SpawnCommand {
            archetype: &projectile.archetype,
            position: place(projectile.position)?,
            size: 1,
            player: player(projectile.player),
            lifetime_ticks: None,
            heading: ground(projectile.heading),
            is_projectile: true,
            damage: projectile.damage.map(|damage| finite(damage).max(0.0)),
        }),
        _ => None,
    }
}

/// Converts a time limit to ticks. 0 means no limit.
fn limit(seconds: f32, rate: TickRate) -> Option<u32> {
    (seconds > 0.0).then(|| rate.ticks(seconds))
}

/// The outcome that the game server receives for a command that was applied or refused.
pub fn outcome_of(routed: &RoutedCommand, decided: Result<outcome::Result, Refusal>) -> Outcome {
    let refusal = decided.as_ref().err().map(|refusal| {
        let reason = match refusal {
            Refusal::UnknownFact(_) => Reason::UnknownFact,
            Refusal::WrongType { .. } => Reason::WrongType,
            Refusal::UnknownArchetype(_) | Refusal::NoProjectile(_) => Reason::UnknownArchetype,
            Refusal::Immobile(_) => Reason::Immobile,
            Refusal::Immune(_) => Reason::Immune,
            Refusal::Blocked => Reason::Blocked,
            Refusal::OverLimit => Reason::OverLimit,
            Refusal::Repeat => Reason::Unspecified,
        };
        game::Refusal { reason: reason.into(), message: refusal.to_string() }
    });
    let result = decided.unwrap_or(outcome::Result::Refused).into();
    Outcome { command: routed.number(), result, refusal, ..Outcome::default() }
}
