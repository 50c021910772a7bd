//! Links a stored group to its spawner, which a push may have renamed, changed or removed since the group was stored.

use throng_proto::log;
use throng_sim::{Group, PendingChange, Placement, Rules, SpawnLedger, Spawner};
use throng_spatial::NpcId;

use super::proto_writer::ProtoWriter;

/// The `listed_id` of a removed group. No spawner lists this id.
const UNLISTED: u64 = 1;
/// The `placement_hash` of a group that has not yet taken its spawner's place.
pub const UNPLACED: u32 = u32::MAX;
/// A format 1 group with its home farther than this outside its spawner's area counts as moved.
const OUTSIDE_AREA_M: f32 = 8.0;

pub fn write(out: &mut ProtoWriter, rules: &Rules, group: &Group) {
    let is_in_instance = SpawnLedger::origin(group.id).is_some();
    for (key, value) in group.spawner_name_and_data(rules).unwrap_or_default().1 {
        out.nested(16, |out| {
            out.text(1, key);
            out.text(2, value);
        });
    }
    match (group.pending_change(), group.spawner) {
        (Some(PendingChange::Removed { spawner, .. }), _) => {
            out.text(3, spawner);
            is_in_instance.then(|| out.fixed(14, UNLISTED));
        }
        (change, Some(index)) => {
            let spawner = &rules.spawners[index as usize];
            let hash = if change == Some(&PendingChange::Moved) {
                UNPLACED
            } else {
                spawner.placement_hash(&rules.routes)
            };
            out.text(3, &spawner.name);
            is_in_instance.then(|| out.fixed(14, spawner.group_id(group.number).0));
            out.number(15, hash);
        }
        (_, None) => {}
    }
}

/// The index of the group's spawner, and the group's number. `None` if the world does not list the group.
pub fn find(rules: &Rules, stored: &log::Group) -> Option<(u32, u32)> {
    rules.find_group(listed_id(stored)?)
}

/// The id under which a spawner lists the group. `None` if the group has no spawner.
pub fn listed_id(stored: &log::Group) -> Option<NpcId> {
    Some(NpcId(match stored.listed_id {
        _ if stored.spawner.is_empty() => return None,
        0 if SpawnLedger::origin(NpcId(stored.id)).is_none() => stored.id,
        // Format 1 has no `listed_id`, and all its ids come from names.
        0 => {
            throng_world::first_id(&stored.spawner).0 + u64::from(stored.number) * stored.members.len() as u64
        }
        UNLISTED => return None,
        listed_id => listed_id,
    }))
}

/// Whether a group that the world does not list cannot have been removed by a push, because there has been no push.
pub fn is_from_another_world(rules: &Rules, stored: &log::Group) -> bool {
    !stored.spawner.is_empty() && stored.listed_id != UNLISTED && rules.id_counter.added_from == NpcId(0)
}

pub fn has_moved(rules: &Rules, spawner: &Spawner, stored: &log::Group) -> bool {
    match (stored.placement_hash, spawner.placement) {
        (0, Placement::Area(area)) => !area
            .rect
            .padded(OUTSIDE_AREA_M)
            .contains(stored.home.unwrap_or_default().at_rate(rules.rate).to().truncate()),
        (0, Placement::Route(_)) => false,
        (hash, _) => hash != spawner.placement_hash(&rules.routes),
    }
}

/// Whether the group must be parked: kept in the log as it is, and not simulated, until a world knows the group.
///
/// A game server may spawn an NPC just after a push has checked for orphans, and NATS may lose a push that regions have
/// already taken. Parking keeps those NPCs for a rollback, or for the repeated push.
pub fn must_park(rules: &Rules, stored: &log::Group) -> bool {
    let mut ids = stored.members.iter().map(|npc| npc.id).chain([stored.listed_id]);
    rules.archetypes.is_empty()
        || ids.any(|id| rules.id_counter.is_ahead(NpcId(id)))
        || spawned_by_command(stored).any(|npc| rules.find_stored_archetype(&npc.archetype).is_none())
}

/// The group's living members that a game server spawned, other than projectiles.
pub fn spawned_by_command(stored: &log::Group) -> impl Iterator<Item = &log::Npc> {
    let is_temporary = |extras: &log::NpcExtras| extras.summoner.is_some() || extras.projectile.is_some();
    let members = stored.members.iter().filter(|_| stored.spawner.is_empty());
    members.filter(move |npc| npc.health > 0.0 && !npc.extras.as_deref().is_some_and(is_temporary))
}
