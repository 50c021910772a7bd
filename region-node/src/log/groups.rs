//! Between the simulation's groups, which hold indexes, and stored ones, which hold names.

mod memory;
#[cfg(test)]
mod tests;

use std::num::NonZeroU64;

use throng_proto::log;
use throng_sim::{CommandId, Group, Npc, Placement, Receipt, Rules};
use throng_spatial::{NpcId, Tick, Vec2};

#[derive(Debug, thiserror::Error)]
#[error("group {id} {fault}")]
pub struct GroupError {
    id: u64,
    fault: String,
}

pub fn save_group(rules: &Rules, (group, members): (&Group, &[Npc])) -> log::Group {
    let receipt = |receipt: &Receipt| log::group::Receipt {
        source: receipt.command.source,
        number: receipt.command.number,
        expires_tick: receipt.expires_at.0,
    };
    log::Group {
        id: group.id.0,
        generation: group.generation,
        spawner: rules.spawners[group.spawner as usize].name.clone(),
        space: 0,
        leader: group.leader.into(),
        home: Some(group.home.into()),
        waypoint: group.waypoint,
        depart_tick: save_deadline(group.depart_at),
        receipts: group.receipts.iter().map(receipt).collect(),
        members: members.iter().map(|npc| save_npc(rules, npc)).collect(),
        rules_fingerprint: if members.iter().any(|npc| npc.outdated) { 0 } else { rules.fingerprint },
    }
}

fn save_npc(rules: &Rules, npc: &Npc) -> log::Npc {
    let archetype = npc.archetype(rules);
    log::Npc {
        id: npc.id.0,
        life: npc.life,
        archetype: archetype.name.clone(),
        motion: Some(npc.motion.into()),
        offset_x: npc.offset.x,
        offset_y: npc.offset.y,
        health: npc.health,
        heaviest_hit: npc.heaviest_hit,
        state: archetype.machine.state(npc.state).name.clone(),
        previous_state: archetype.machine.state(npc.previous_state).name.clone(),
        entered_tick: npc.entered_at.0,
        done_tick: save_deadline(npc.done_at),
        wake_tick: save_deadline(npc.wake_at),
        target: npc.target.map_or(0, NonZeroU64::get),
        give_up_tick: save_deadline(npc.give_up_at),
        alerted_until_tick: npc.alerted_until.0,
        attack_ready_tick: npc.attack_ready_at.0,
        newly_alerted: npc.newly_alerted,
        hidden: npc.hidden,
        full_health: archetype.health,
        memory: npc.memory.as_ref().map(|memory| memory::save(memory.save(archetype))),
    }
}

/// Checks everything that the simulation takes on trust.
///
/// `rules` may differ from those that the group was saved under: it adopts them by name.
pub fn load_group(rules: &Rules, stored: &log::Group) -> Result<(Group, Vec<Npc>), GroupError> {
    let error = |fault: String| GroupError { id: stored.id, fault };
    let spawner =
        rules.spawners.iter().position(|spawner| spawner.name.eq_ignore_ascii_case(&stored.spawner));
    let spawner =
        spawner.ok_or_else(|| error(format!("is from the unknown spawner {:?}", stored.spawner)))?;
    let waypoints = match rules.spawners[spawner].placement {
        Placement::Route(route) => rules.routes[route].waypoints.len(),
        Placement::Area(_) => 1,
    };
    let in_order =
        stored.members.iter().zip(0..).all(|(npc, place)| npc.id.checked_sub(stored.id) == Some(place));
    if stored.leader as usize >= stored.members.len() || stored.members.len() > u16::MAX.into() || !in_order {
        return Err(error("has no leader, or members out of order".to_owned()));
    }
    let receipt = |receipt: &log::group::Receipt| Receipt {
        command: CommandId { source: receipt.source, number: receipt.number },
        expires_at: Tick(receipt.expires_tick),
    };
    let group = Group {
        id: NpcId(stored.id),
        generation: stored.generation,
        spawner: spawner as u32,
        leader: stored.leader as u16,
        home: stored.home.unwrap_or_default().at_rate(rules.rate),
        waypoint: stored.waypoint.min(waypoints as u32 - 1),
        depart_at: load_deadline(stored.depart_tick),
        receipts: stored.receipts.iter().map(receipt).collect(),
    };
    let members = stored.members.iter().map(|npc| load_npc(rules, rules.spawners[spawner].archetype, npc));
    let mut members: Vec<Npc> = members.collect::<Result<_, _>>().map_err(error)?;
    if stored.rules_fingerprint != rules.fingerprint {
        members.iter_mut().for_each(Npc::outdate);
    }
    Ok((group, members))
}

/// An NPC whose archetype is gone takes its spawner's.
fn load_npc(rules: &Rules, spawners_archetype: u16, stored: &log::Npc) -> Result<Npc, String> {
    let index = rules.find_archetype(&stored.archetype).unwrap_or(spawners_archetype);
    let archetype = &rules.archetypes[usize::from(index)];
    if ![stored.offset_x, stored.offset_y, stored.health, stored.heaviest_hit, stored.full_health]
        .iter()
        .all(|number| number.is_finite())
    {
        return Err("has a number that is not finite".to_owned());
    }
    let mut npc = Npc {
        motion: stored.motion.unwrap_or_default().at_rate(rules.rate),
        id: NpcId(stored.id),
        offset: Vec2::new(stored.offset_x, stored.offset_y),
        life: stored.life,
        health: stored.health,
        heaviest_hit: stored.heaviest_hit,
        archetype: index,
        state: 0,
        previous_state: 0,
        entered_at: Tick(stored.entered_tick),
        done_at: load_deadline(stored.done_tick),
        wake_at: load_deadline(stored.wake_tick),
        target: NonZeroU64::new(stored.target),
        give_up_at: load_deadline(stored.give_up_tick),
        alerted_until: Tick(stored.alerted_until_tick),
        attack_ready_at: Tick(stored.attack_ready_tick),
        newly_alerted: stored.newly_alerted,
        hidden: stored.hidden,
        outdated: false,
        memory: None,
    };
    if stored.full_health > 0.0 {
        npc.rescale_health(stored.full_health, archetype.health);
    }
    let memory = stored.memory.as_ref().map(memory::load).unwrap_or_default();
    npc.restore_brain(archetype, &stored.state, &stored.previous_state, &memory);
    Ok(npc)
}

fn save_deadline(deadline: Tick) -> Option<u64> {
    (deadline != Tick::NEVER).then_some(deadline.0)
}

fn load_deadline(tick: Option<u64>) -> Tick {
    tick.map_or(Tick::NEVER, Tick)
}
