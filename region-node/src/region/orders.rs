//! Between game servers' commands and the simulation's.

use throng_proto::bus::commands::{Order, order::What};
use throng_proto::game::{self, Life, Outcome, command::Kind, outcome, refusal::Reason};
use throng_sim::{CommandId, Hit, HitOutcome, Receipt, Refusal, Simulation};
use throng_spatial::{NpcId, PlayerId, Tick};

use crate::facts::named_values;

pub fn carry_out(sim: &mut Simulation, now: Tick, order: &Order) -> Result<HitOutcome, Refusal> {
    let Life { npc, life } = order.target();
    let command = CommandId { source: order.source, number: order.number() };
    let (npc, receipt) = (NpcId(npc), Receipt { command, expires_at: Tick(order.expires_tick) });
    let target = throng_sim::Order { receipt, npc, life };
    match &order.what {
        Some(What::Damage(damage)) if damage.amount.is_finite() && damage.amount >= 0.0 => {
            let attacker = Some(PlayerId(damage.attacker)).filter(|player| player.0 != 0);
            Ok(sim.hit(now, Hit { receipt, npc, life, damage: damage.amount, attacker }))
        }
        Some(What::Command(command)) => match &command.kind {
            Some(Kind::Reply(reply)) if now <= receipt.expires_at => {
                Ok(sim.reply(now, npc, life, reply.request, reply.succeeded))
            }
            Some(Kind::WriteFacts(batch)) => sim.write_facts(now, target, &named_values(&batch.facts)),
            Some(Kind::ChangeArchetype(name)) => sim.change_archetype(now, target, name),
            _ => Ok(HitOutcome::NotTaken),
        },
        _ => Ok(HitOutcome::NotTaken),
    }
}

/// What the game server is told of an order that was decided.
pub fn outcome_of(order: &Order, decided: Result<outcome::Result, Refusal>) -> Outcome {
    let refusal = decided.as_ref().err().map(|refusal| {
        let reason = match refusal {
            Refusal::UnknownFact(_) => Reason::UnknownFact,
            Refusal::WrongType { .. } => Reason::WrongType,
            Refusal::UnknownArchetype(_) => Reason::UnknownArchetype,
            Refusal::Immobile(_) => Reason::Immobile,
        };
        game::Refusal { reason: reason.into(), message: refusal.to_string() }
    });
    Outcome {
        command: order.number(),
        result: decided.unwrap_or(outcome::Result::Refused).into(),
        refusal,
        ..Default::default()
    }
}
