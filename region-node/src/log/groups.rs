//! Converts between the simulation's groups, which hold indexes, and stored groups, which hold names.

mod brain;
mod combat;
mod crowd;
mod extras;
mod modifiers;
mod path;
mod proto_writer;
mod receipts;
mod shapes;
mod spawner;
#[cfg(test)]
mod tests;

use prost::Message;
use throng_proto::log;
use throng_sim::{
    Activation, CommandId, Group, GroupExtras, Npc, NpcExtras, PendingChange, Placement, PlainTask,
    PushState, Receipt, Receipts, Rules, Spawner,
};
use throng_spatial::{Facing, NpcId, Tick, Vec2};

use self::proto_writer::ProtoWriter;
pub use self::receipts::{has_receipt, inherit_receipts};
pub use self::spawner::{UNPLACED, listed_id, must_park, spawned_by_command};
use crate::convert::player;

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
    write_group(&mut ProtoWriter(&mut bytes), rules, group, None);
    log::Group::decode(&bytes[..]).expect("it was written as one")
}

/// Adds a group to the `groups` of an encoded [`log::Changes`]. Only a checkpoint repeats receipts that the log already
/// has.
pub fn append_group(changes: &mut Vec<u8>, rules: &Rules, group: (&Group, &[Npc]), is_checkpoint: bool) {
    let added_receipts = group.0.receipts.unsaved().filter(|_| !is_checkpoint);
    ProtoWriter(changes).nested(3, |out| write_group(out, rules, group, added_receipts));
}

fn write_group(
    out: &mut ProtoWriter,
    rules: &Rules,
    (group, members): (&Group, &[Npc]),
    added_receipts: Option<&[Receipt]>,
) {
    out.fixed(1, group.id.0);
    out.number(2, group.generation);
    spawner::write(out, rules, group);
    out.number(4, group.number);
    out.number(5, group.leader);
    out.segment(6, &group.home);
    out.number(7, group.waypoint);
    out.deadline(8, group.depart_at);
    members.iter().for_each(|npc| out.nested(10, |out| write_npc(out, rules, npc)));
    out.fixed(11, if members.iter().any(|npc| npc.outdated) { 0 } else { rules.fingerprint });
    out.number(12, group.origin.0);
    out.number(13, group.reserve);
    if let Some(GroupExtras { push_state: state, activation, unwanted_since }) = group.extras.as_deref() {
        if let Some(Activation { player, is_waiting: waiting }) = *activation {
            out.message(40, &log::group::Activation { player: player.unwrap_or_default().0, waiting });
        }
        out.deadline(41, unwanted_since.unwrap_or(Tick::NEVER));
        out.fixed(20, state.removed_below.0);
        out.deadline(21, state.delayed_since.unwrap_or(Tick::NEVER));
    }
    if group.receipts.total() > 0 {
        out.message(30, &receipts::save(&group.receipts, added_receipts));
    }
}

fn write_npc(out: &mut ProtoWriter, rules: &Rules, npc: &Npc) {
    let archetype = npc.archetype(rules);
    out.fixed(1, npc.id.0);
    out.number(2, npc.life);
    out.text(3, &archetype.name);
    out.segment(4, &npc.motion);
    out.float(5, npc.offset.x);
    out.float(6, npc.offset.y);
    out.float(7, npc.health);
    out.number(8, npc.hidden);
    out.text(9, &archetype.machine.state(npc.state).name);
    out.text(10, &archetype.machine.state(npc.previous_state).name);
    out.number(11, npc.entered_at.0);
    out.deadline(12, npc.done_at);
    out.deadline(13, npc.wake_at);
    out.float(14, npc.full_health(archetype));
    npc.brain.iter().for_each(|brain| out.message(15, &brain::save(brain.save(archetype))));
    npc.combat.iter().for_each(|combat| out.nested(16, |out| combat::write(out, combat)));
    npc.path.iter().for_each(|path| out.message(17, &path::save(path)));
    let extras = npc.extras.iter().filter(|extras| !extras.is_only_health());
    extras.for_each(|extras| out.message(18, &extras::save(rules, extras)));
    out.number(21, npc.plain_task as u8);
    out.number(22, npc.own_health().is_some());
    out.number(23, npc.facing.0);
}

/// Loads a stored group, and validates everything that the simulation assumes.
///
/// `rules` may differ from the rules that the group was saved under. The spawner is found by the group's id, and
/// archetypes and states by name.
pub fn load_group(rules: &Rules, stored: &log::Group) -> Result<(Group, Vec<Npc>), GroupError> {
    let error = |fault: String| GroupError { id: stored.id, fault };
    let mut ids: Vec<u64> = stored.members.iter().map(|npc| npc.id).collect();
    let starts_with_its_id = ids.first() == Some(&stored.id);
    ids.sort_unstable();
    let are_distinct = ids.is_sorted_by(|a, b| a < b);
    if stored.leader as usize >= ids.len()
        || ids.len() > u16::MAX.into()
        || !starts_with_its_id
        || !are_distinct
    {
        return Err(error("has no leader, or members with the wrong ids".to_owned()));
    } else if rules.archetypes.is_empty() {
        return Err(error("is in a world with no archetypes".to_owned()));
    }
    let found = spawner::find(rules, stored);
    if found.is_none() && spawner::is_from_another_world(rules, stored) {
        return Err(error(format!("is from the unknown spawner {:?}", stored.spawner)));
    }
    let spawner = found.map(|(index, _)| &rules.spawners[index as usize]);
    let waypoints = match spawner.map(|spawner| spawner.placement) {
        Some(Placement::Route(route)) => rules.routes[route].waypoints.len(),
        Some(Placement::Area(_)) | None => 1,
    };
    let packed = stored.packed_receipts.as_ref();
    let mut group = Group {
        id: NpcId(stored.id),
        generation: stored.generation,
        spawner: found.map(|(index, _)| index),
        number: found.map_or(stored.number, |(_, number)| number),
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
        extras: None,
    };
    let regulars = stored.members.len() - usize::from(group.reserve);
    let members = (stored.members.iter().enumerate())
        .map(|(member, npc)| load_npc(rules, spawner.filter(|_| member < regulars), member, npc));
    let mut members: Vec<Npc> = members.collect::<Result<_, _>>().map_err(error)?;
    let pending_change = match spawner {
        None if stored.spawner.is_empty() => None,
        None => Some(PendingChange::Removed {
            spawner: stored.spawner.clone(),
            data: stored.data.clone().into_iter().collect(),
        }),
        Some(spawner) if spawner::has_moved(rules, spawner, stored) => Some(PendingChange::Moved),
        Some(spawner) => (!spawner.lists((&group, &members))).then_some(PendingChange::Resized),
    };
    let delayed_since = stored.change_delayed_tick.filter(|_| pending_change.is_some()).map(Tick);
    group.set_push_state(PushState {
        pending_change,
        delayed_since,
        removed_below: NpcId(stored.removed_below),
    });
    if let Some((_, plan)) = group.plan(rules) {
        let activation = stored.activation.filter(|_| plan.is_directed()).map(|it| Activation {
            player: player(it.player).filter(|_| plan.ring.is_some()),
            is_waiting: it.waiting,
        });
        group.edit_extras(|it| {
            (it.activation, it.unwanted_since) = (activation, stored.unwanted_tick.map(Tick))
        });
    }
    if stored.rules_fingerprint != rules.fingerprint {
        members.iter_mut().for_each(Npc::mark_outdated);
    }
    Ok((group, members))
}

/// `spawner` is `None` for a member of the reserve.
///
/// An NPC whose archetype no longer exists takes the archetype that its spawner lists for it. With no spawner, the NPC expires.
/// That happens only to a summon, a projectile or a removed group's member: see [`must_park`].
fn load_npc(
    rules: &Rules,
    spawner: Option<&Spawner>,
    member: usize,
    stored: &log::Npc,
) -> Result<Npc, String> {
    let listed = || Some(rules.named_index(spawner?.roster_archetype(member)));
    let found = rules.find_stored_archetype(&stored.archetype).or_else(listed);
    let (variant, details) =
        spawner.zip(found).and_then(|(spawner, it)| spawner.details_for(rules, it)).unzip();
    let index = variant.or(found).unwrap_or(0);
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
        facing: match (stored.facing_x, stored.facing_y) {
            (0, 0) => Facing(stored.facing as u8),
            (x, y) => Facing::towards(Vec2::new(x as f32, y as f32)),
        },
        hidden: stored.hidden,
        outdated: false,
        plain_task: match stored.plain_task() {
            log::npc::PlainTask::Unspecified => PlainTask::Moving,
            log::npc::PlainTask::Waiting => PlainTask::Waiting,
            log::npc::PlainTask::Halted => PlainTask::Halted,
            log::npc::PlainTask::Succeeded => PlainTask::Succeeded,
            log::npc::PlainTask::Interrupted => PlainTask::Interrupted,
        },
        brain: None,
        combat: stored.combat.as_deref().map(|combat| Box::new(combat::load(combat))),
        path: stored.path.as_deref().map(|path| Box::new(path::load(path))),
        extras: stored.extras.as_deref().map(|extras| Box::new(extras::load(rules, index, extras))),
    };
    npc.combat.iter_mut().for_each(|combat| shapes::drop_outdated(combat, archetype));
    let stacks = modifiers::load(rules, stored);
    if !stacks.0.is_empty() {
        npc.extras.get_or_insert_default().modifiers = stacks;
    }
    npc.extras.take_if(|extras| **extras == NpcExtras::default());
    if found.is_none() {
        npc.extras.get_or_insert_default().expires_at = Some(Tick(0));
        npc.hidden |= stored.health <= 0.0;
    }
    let is_listed = || spawner.is_some_and(|spawner| spawner.archetypes().any(|listed| listed == index));
    let keeps_health = stored.has_own_health && stored.full_health > 0.0 && !is_listed();
    npc.set_own_health(if keeps_health {
        Some(stored.full_health)
    } else {
        details.and_then(|it| it.health)
    });
    if stored.full_health > 0.0 {
        npc.rescale_health(stored.full_health, npc.full_health(archetype));
    }
    let mut brain = stored.brain.as_ref().map(brain::load).unwrap_or_default();
    // The first value under a name counts, so these are only for variables that a push has added.
    brain.variables.extend(details.iter().flat_map(|details| details.variables.clone()));
    npc.restore_brain(archetype, &stored.state, &stored.previous_state, &brain);
    Ok(npc)
}

fn save_deadline(deadline: Tick) -> Option<u64> {
    (deadline != Tick::NEVER).then_some(deadline.0)
}

fn load_deadline(tick: Option<u64>) -> Tick {
    tick.map_or(Tick::NEVER, Tick)
}
