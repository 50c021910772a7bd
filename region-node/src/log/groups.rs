//! Between the simulation's groups, which hold indexes, and stored ones, which hold names.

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
    }
}

/// Checks everything that the simulation takes on trust.
pub fn load_group(rules: &Rules, stored: &log::Group) -> Result<(Group, Vec<Npc>), GroupError> {
    let error = |fault: String| GroupError { id: stored.id, fault };
    let spawner = rules.spawners.iter().position(|spawner| spawner.name == stored.spawner);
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
    } else if stored.waypoint as usize >= waypoints {
        return Err(error(format!("is at waypoint {} of {waypoints}", stored.waypoint)));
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
        waypoint: stored.waypoint,
        depart_at: load_deadline(stored.depart_tick),
        receipts: stored.receipts.iter().map(receipt).collect(),
    };
    let members = stored.members.iter().map(|npc| load_npc(rules, npc).map_err(error));
    Ok((group, members.collect::<Result<_, _>>()?))
}

fn load_npc(rules: &Rules, stored: &log::Npc) -> Result<Npc, String> {
    let archetype = rules.archetypes.iter().position(|archetype| archetype.name == stored.archetype);
    let archetype = archetype.ok_or_else(|| format!("has the unknown archetype {:?}", stored.archetype))?;
    let machine = &rules.archetypes[archetype].machine;
    let state = |name: &str| machine.find(name).ok_or_else(|| format!("has the unknown state {name:?}"));
    if ![stored.offset_x, stored.offset_y, stored.health, stored.heaviest_hit]
        .iter()
        .all(|number| number.is_finite())
    {
        return Err("has a number that is not finite".to_owned());
    }
    Ok(Npc {
        motion: stored.motion.unwrap_or_default().at_rate(rules.rate),
        id: NpcId(stored.id),
        offset: Vec2::new(stored.offset_x, stored.offset_y),
        life: stored.life,
        health: stored.health,
        heaviest_hit: stored.heaviest_hit,
        archetype: archetype as u16,
        state: state(&stored.state)?,
        previous_state: state(&stored.previous_state)?,
        entered_at: Tick(stored.entered_tick),
        done_at: load_deadline(stored.done_tick),
        wake_at: load_deadline(stored.wake_tick),
        target: NonZeroU64::new(stored.target),
        give_up_at: load_deadline(stored.give_up_tick),
        alerted_until: Tick(stored.alerted_until_tick),
        attack_ready_at: Tick(stored.attack_ready_tick),
        newly_alerted: stored.newly_alerted,
        hidden: stored.hidden,
    })
}

fn save_deadline(deadline: Tick) -> Option<u64> {
    (deadline != Tick::NEVER).then_some(deadline.0)
}

fn load_deadline(tick: Option<u64>) -> Tick {
    tick.map_or(Tick::NEVER, Tick)
}
