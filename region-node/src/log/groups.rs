//! Between the simulation's groups, which hold indexes, and stored ones, which hold names.

mod duty;
mod fields;
mod fight;
mod memory;
mod receipts;
#[cfg(test)]
mod tests;
mod way;

use prost::Message;
use throng_proto::log;
use throng_sim::{CommandId, Group, Npc, Placement, Receipt, Receipts, Rules};
use throng_spatial::{NpcId, Tick, Vec2};

use self::fields::Fields;
pub use self::receipts::inherit_receipts;

#[derive(Debug, thiserror::Error)]
#[error("group {id} {fault}")]
pub struct GroupError {
    id: u64,
    fault: String,
}

pub fn save_receipt(&Receipt { command, expires_at, is_refused: refused }: &Receipt) -> log::group::Receipt {
    log::group::Receipt {
        source: command.source,
        number: command.number,
        expires_tick: expires_at.0,
        refused,
    }
}

pub fn load_receipt(
    log::group::Receipt { source, number, expires_tick, refused }: log::group::Receipt,
) -> Receipt {
    Receipt { command: CommandId { source, number }, expires_at: Tick(expires_tick), is_refused: refused }
}

pub fn save_group(rules: &Rules, group: (&Group, &[Npc])) -> log::Group {
    let mut bytes = Vec::new();
    write_group(&mut Fields(&mut bytes), rules, group, None);
    log::Group::decode(&bytes[..]).expect("it was written as one")
}

/// Adds to the `groups` of an encoded [`log::Changes`]. Only a checkpoint repeats receipts that the log already has.
pub fn append_group(changes: &mut Vec<u8>, rules: &Rules, group: (&Group, &[Npc]), is_checkpoint: bool) {
    let added_receipts = group.0.receipts.unsaved().filter(|_| !is_checkpoint);
    Fields(changes).nested(3, |fields| write_group(fields, rules, group, added_receipts));
}

fn write_group(
    fields: &mut Fields,
    rules: &Rules,
    (group, members): (&Group, &[Npc]),
    added_receipts: Option<&[Receipt]>,
) {
    fields.fixed(1, group.id.0);
    fields.number(2, group.generation);
    group.spawner.iter().for_each(|&index| fields.text(3, &rules.spawners[index as usize].name));
    fields.number(4, group.number);
    fields.number(5, group.leader);
    fields.segment(6, &group.home);
    fields.number(7, group.waypoint);
    fields.deadline(8, group.depart_at);
    members.iter().for_each(|npc| fields.nested(10, |fields| write_npc(fields, rules, npc)));
    fields.fixed(11, if members.iter().any(|npc| npc.outdated) { 0 } else { rules.fingerprint });
    fields.number(12, group.origin.0);
    fields.number(13, group.reserve);
    if group.receipts.total() > 0 {
        fields.message(30, &receipts::save(&group.receipts, added_receipts));
    }
}

fn write_npc(fields: &mut Fields, rules: &Rules, npc: &Npc) {
    let archetype = npc.archetype(rules);
    fields.fixed(1, npc.id.0);
    fields.number(2, npc.life);
    fields.text(3, &archetype.name);
    fields.segment(4, &npc.motion);
    fields.float(5, npc.offset.x);
    fields.float(6, npc.offset.y);
    fields.float(7, npc.health);
    fields.number(8, npc.hidden);
    fields.text(9, &archetype.machine.state(npc.state).name);
    fields.text(10, &archetype.machine.state(npc.previous_state).name);
    fields.number(11, npc.entered_at.0);
    fields.deadline(12, npc.done_at);
    fields.deadline(13, npc.wake_at);
    fields.float(14, archetype.health);
    npc.memory.iter().for_each(|memory| fields.message(15, &memory::save(memory.save(archetype))));
    npc.fight.iter().for_each(|fight| fields.nested(16, |fields| fight::write(fields, fight)));
    npc.way.iter().for_each(|way| fields.message(17, &way::save(way)));
    npc.duty.iter().for_each(|duty| fields.message(18, &duty::save(rules, duty)));
    fields.signed(19, npc.facing[0].into());
    fields.signed(20, npc.facing[1].into());
}

/// Checks everything that the simulation takes on trust.
///
/// `rules` may differ from those that the group was saved under: it adopts them by name.
pub fn load_group(rules: &Rules, stored: &log::Group) -> Result<(Group, Vec<Npc>), GroupError> {
    let error = |fault: String| GroupError { id: stored.id, fault };
    let spawner =
        rules.spawners.iter().position(|spawner| spawner.name.eq_ignore_ascii_case(&stored.spawner));
    if spawner.is_none() && (!stored.spawner.is_empty() || rules.archetypes.is_empty()) {
        return Err(error(format!("is from the unknown spawner {:?}", stored.spawner)));
    }
    let waypoints = match spawner.map(|index| rules.spawners[index].placement) {
        Some(Placement::Route(route)) => rules.routes[route].waypoints.len(),
        Some(Placement::Area(_)) | None => 1,
    };
    let in_order =
        stored.members.iter().zip(0..).all(|(npc, place)| npc.id.checked_sub(stored.id) == Some(place));
    if stored.leader as usize >= stored.members.len() || stored.members.len() > u16::MAX.into() || !in_order {
        return Err(error("has no leader, or members out of order".to_owned()));
    }
    let packed = stored.packed_receipts.as_ref();
    let group = Group {
        id: NpcId(stored.id),
        generation: stored.generation,
        spawner: spawner.map(|index| index as u32),
        number: stored.number,
        origin: Tick(stored.origin_tick),
        reserve: stored.reserve.min(stored.members.len() as u32 - 1) as u16,
        leader: stored.leader as u16,
        home: stored.home.unwrap_or_default().at_rate(rules.rate),
        waypoint: stored.waypoint.min(waypoints as u32 - 1),
        depart_at: load_deadline(stored.depart_tick),
        receipts: Receipts::restore(
            receipts::unpack(stored).map(load_receipt),
            packed.map_or(0, |packed| packed.total),
            packed.and_then(|packed| packed.lost_until_tick).map(Tick),
        ),
    };
    let fallback = spawner.map(|index| rules.spawners[index].archetype);
    let members = stored.members.iter().map(|npc| load_npc(rules, fallback, npc));
    let mut members: Vec<Npc> = members.collect::<Result<_, _>>().map_err(error)?;
    if stored.rules_fingerprint != rules.fingerprint {
        members.iter_mut().for_each(Npc::outdate);
    }
    Ok((group, members))
}

/// An NPC whose archetype is gone takes its spawner's. With no spawner, it expires.
fn load_npc(rules: &Rules, spawners_archetype: Option<u16>, stored: &log::Npc) -> Result<Npc, String> {
    let found = rules.find_archetype(&stored.archetype).or(spawners_archetype);
    let index = found.unwrap_or(0);
    let archetype = &rules.archetypes[usize::from(index)];
    if ![stored.offset_x, stored.offset_y, stored.health, stored.full_health]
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
        archetype: index,
        state: 0,
        previous_state: 0,
        entered_at: Tick(stored.entered_tick),
        done_at: load_deadline(stored.done_tick),
        wake_at: load_deadline(stored.wake_tick),
        facing: [stored.facing_x, stored.facing_y].map(|part| part as i8),
        hidden: stored.hidden,
        outdated: false,
        memory: None,
        fight: stored.fight.as_deref().map(|fight| Box::new(fight::load(fight))),
        way: stored.way.as_deref().map(|way| Box::new(way::load(way))),
        duty: stored.duty.as_deref().map(|duty| Box::new(duty::load(rules, index, duty))),
    };
    if found.is_none() {
        npc.duty.get_or_insert_default().expires_at = Some(Tick(0));
    }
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
