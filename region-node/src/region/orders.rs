//! Between game servers' commands and the simulation's.

use throng_proto::bus::commands::{Order, order::What};
use throng_proto::game::{self, Life, Outcome, command::Kind, outcome, refusal::Reason};
use throng_sim::{Command, CommandId, Group, GroupKey, Hit, HitOutcome, Receipt, Refusal, Spawn};
use throng_spatial::{NpcId, PlayerId, Tick, TickRate, Vec3};

use super::herd::Herd;
use super::portrait::portray;
use crate::facts::named_values;
use crate::terms::{self, finite, ground, player};

/// What came of an order that was decided.
pub struct Done {
    pub outcome: Outcome,
    /// They must be stored before the outcome is sent.
    pub groups: Vec<GroupKey>,
}

/// `None` if nothing was decided. Gateways have checked its numbers, and those that are not finite count as 0.
pub fn carry_out(herd: &mut Herd, now: Tick, order: &Order) -> Option<Done> {
    let Herd { sim, action_names, space, .. } = herd;
    let Life { npc, life } = order.target();
    let command = CommandId { source: order.source, number: order.number() };
    let (npc, receipt) = (NpcId(npc), Receipt::new(command, Tick(order.expires_tick)));
    let (target, rate) = (throng_sim::Order { receipt, npc, life }, sim.rules().rate);
    let applied = outcome_of(order, Ok(outcome::Result::Applied));
    let kind = match order.what.as_ref()? {
        What::Damage(damage) => {
            let (amount, threat) = (finite(damage.amount).max(0.0), damage.threat.map(finite));
            let hit = Hit { receipt, npc, life, damage: amount, attacker: player(damage.attacker), threat };
            return decided(order, sim.hit(now, hit));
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
            found if life != 0 && found.life != life => Ok(HitOutcome::StaleLife),
            found => {
                let outcome = Outcome {
                    npcs: vec![portray(found, (sim.rules(), action_names), *space, now)],
                    ..applied
                };
                return Some(Done { outcome, groups: Vec::new() });
            }
        },
        Kind::Assist(assist) if now <= receipt.expires_at => {
            let amount = finite(assist.amount).max(0.0);
            let groups = sim.assist(now, receipt, PlayerId(assist.healer), PlayerId(assist.healed), amount);
            return Some(Done { outcome: applied, groups });
        }
        Kind::Spawn(_) | Kind::Projectile(_) => {
            let outcome = match sim.spawn(now, receipt, &read_spawn(kind, rate)?).transpose()? {
                Ok(made) => {
                    let ids = made.first.0..made.first.0 + u64::from(made.size);
                    Outcome { spawned: ids.map(|npc| Life { npc, life: 1 }).collect(), ..applied }
                }
                Err(refusal) => outcome_of(order, Err(refusal)),
            };
            return Some(Done { outcome, groups: Vec::new() });
        }
        _ => sim.command(now, target, read_command(kind, rate)?),
    };
    decided(order, result)
}

fn decided(order: &Order, result: Result<HitOutcome, Refusal>) -> Option<Done> {
    let (result, group) = match result {
        Ok(HitOutcome::Applied(key)) => (Ok(outcome::Result::Applied), Some(key)),
        Ok(HitOutcome::StaleLife) => (Ok(outcome::Result::StaleLife), None),
        Ok(HitOutcome::NotTaken) => return None,
        Err(refusal) => (Err(refusal), None),
    };
    Some(Done { outcome: outcome_of(order, result), groups: group.into_iter().collect() })
}

fn read_command(kind: &Kind, rate: TickRate) -> Option<Command> {
    Some(match kind {
        Kind::Heal(heal) => Command::Heal(finite(heal.amount).max(0.0)),
        Kind::Threat(threat) => Command::Threat(PlayerId(threat.player), finite(threat.amount)),
        Kind::Taunt(taunt) => {
            Command::Taunt { player: PlayerId(taunt.player), ticks: terms::ticks(taunt.seconds, rate) }
        }
        Kind::Control(control) => Command::Control(terms::read_control(control, rate)?),
        Kind::Order(order) => Command::Order {
            instruction: terms::read_instruction(order),
            timeout_ticks: limit(order.timeout_s, rate),
        },
        Kind::Despawn(_) => Command::Despawn,
        _ => return None,
    })
}

fn read_spawn(kind: &Kind, rate: TickRate) -> Option<Spawn<'_>> {
    let place =
        |position: Option<game::Vector>| position.map(Vec3::from).filter(|position| position.is_finite());
    match kind {
        Kind::Spawn(spawn) => Some(Spawn {
            archetype: &spawn.archetype,
            position: place(spawn.position)?,
            size: spawn.size.clamp(1, Group::MAX_SIZE.into()) as u16,
            player: player(spawn.owner),
            lifetime_ticks: limit(spawn.lifetime_s, rate),
            heading: ground(spawn.heading),
            is_shot: false,
            damage: None,
        }),
        Kind::Projectile(shot) => Some(Spawn {
            archetype: &shot.archetype,
            position: place(shot.position)?,
            size: 1,
            player: player(shot.player),
            lifetime_ticks: None,
            heading: ground(shot.heading),
            is_shot: true,
            damage: shot.damage.map(|damage| finite(damage).max(0.0)),
        }),
        _ => None,
    }
}

/// 0 is no limit.
fn limit(seconds: f32, rate: TickRate) -> Option<u32> {
    (seconds > 0.0).then(|| rate.ticks(seconds))
}

/// What the game server is told of an order that was decided.
pub fn outcome_of(order: &Order, decided: Result<outcome::Result, Refusal>) -> Outcome {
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
    Outcome { command: order.number(), result, refusal, ..Outcome::default() }
}
