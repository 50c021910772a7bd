//! Between an NPC's duty and its stored form.

use throng_proto::log::{self, duty};
use throng_sim::{CommandId, Duty, Errand, Rules, Shot};
use throng_spatial::Tick;

use crate::terms::{self, finite, ground, player, read_who, vector, write_who};

pub fn save(rules: &Rules, duty: &Duty) -> log::Duty {
    let errand = duty.errand.map(|errand| duty::Errand {
        source: errand.command.source,
        command: errand.command.number,
        order: Some(terms::write_instruction(errand.instruction)),
        fail_tick: errand.fail_at.map(|at| at.0),
        unheard_tick: errand.unheard.map(|at| at.0),
    });
    let shot = duty.shot.as_ref().map(|shot| duty::Shot {
        shooter: shot.shooter.map(write_who),
        credit: shot.credit.unwrap_or_default().0,
        aimed_at: shot.aimed_at.map(write_who),
        side: rules.archetypes[usize::from(shot.side)].name.clone(),
        ability: shot.ability.to_string(),
        damage: shot.damage,
        controls: shot.controls.iter().map(|&control| terms::write_control(control, rules.rate)).collect(),
    });
    log::Duty {
        owner: duty.owner.unwrap_or_default().0,
        summoner: duty.summoner.map(u32::from),
        expires_tick: duty.expires_at.map(|at| at.0),
        heading: vector(duty.heading),
        errand,
        shot,
    }
}

/// `archetype` is its NPC's.
pub fn load(rules: &Rules, archetype: u16, stored: &log::Duty) -> Duty {
    let errand = stored.errand.and_then(|errand| {
        Some(Errand {
            command: CommandId { source: errand.source, number: errand.command },
            instruction: terms::read_instruction(&errand.order?)?,
            fail_at: errand.fail_tick.map(Tick),
            unheard: errand.unheard_tick.map(Tick),
        })
    });
    let shot = stored.shot.as_ref().map(|shot| Shot {
        shooter: read_who(shot.shooter),
        credit: player(shot.credit),
        aimed_at: read_who(shot.aimed_at),
        side: rules.find_archetype(&shot.side).unwrap_or(archetype),
        ability: shot.ability.as_str().into(),
        damage: finite(shot.damage).max(0.0),
        controls: shot
            .controls
            .iter()
            .filter_map(|control| terms::read_control(control, rules.rate))
            .collect(),
    });
    Duty {
        owner: player(stored.owner),
        summoner: stored.summoner.map(|member| member as u16),
        expires_at: stored.expires_tick.map(Tick),
        heading: ground(stored.heading),
        errand,
        shot,
    }
}
