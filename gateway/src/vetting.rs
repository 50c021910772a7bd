//! What can be found wrong with a command without knowing the world's rules.

use throng_proto::bus::commands::order::What;
use throng_proto::game::{Fact, Life, command::Kind};
use throng_wire::MAX_NAME_BYTES;

/// As many as an archetype or a world can declare.
const MAX_FACTS: usize = 64;

pub fn vet(what: &What) -> Result<(), String> {
    match what {
        What::Damage(damage) if !(0.0..=f32::MAX).contains(&damage.amount) => {
            Err("the amount must be a number, and not negative".to_owned())
        }
        What::Damage(damage) => vet_target(damage.target),
        What::Command(command) => match &command.kind {
            Some(Kind::Reply(_)) => vet_target(command.target),
            Some(Kind::WriteFacts(batch)) => vet_target(command.target).and(vet_facts(&batch.facts)),
            Some(Kind::ChangeArchetype(name)) => vet_target(command.target).and(vet_name(name)),
            Some(Kind::WriteWorldFacts(_)) if command.target.is_some() => {
                Err("a write to the world's facts takes no target".to_owned())
            }
            Some(Kind::WriteWorldFacts(batch)) => vet_facts(&batch.facts),
            _ => Err("the command has no kind that this gateway knows".to_owned()),
        },
    }
}

fn vet_target(target: Option<Life>) -> Result<(), String> {
    if target.is_none_or(|target| target.npc == 0 || target.life == 0) {
        return Err("the target needs an NPC and a life".to_owned());
    }
    Ok(())
}

fn vet_name(name: &str) -> Result<(), String> {
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Err(format!("a name must be from 1 to {MAX_NAME_BYTES} bytes"));
    }
    Ok(())
}

fn vet_facts(facts: &[Fact]) -> Result<(), String> {
    if !(1..=MAX_FACTS).contains(&facts.len()) {
        return Err(format!("a batch must hold from 1 to {MAX_FACTS} facts"));
    }
    for (index, Fact { name, value }) in facts.iter().enumerate() {
        vet_name(name)?;
        if value.is_none() {
            return Err(format!("the fact {name:?} has no value"));
        } else if facts[..index].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(name)) {
            return Err(format!("the fact {name:?} is in the batch twice"));
        }
    }
    Ok(())
}
