//! Removes, resizes and moves the groups whose spawners a push has changed. A group that is fighting finishes its fight
//! first, but waits only a limited time for a fight with no player in it.

use throng_spatial::{NpcId, Segment, Tick, Vec3};

use crate::defs::spawner::{Placement, Spawner};
use crate::output::{Event, Output};
use crate::passes::spawn::{GroupLayout, first_archetypes, insert_group, report_new_npc, start_member};
use crate::state::group::{Group, PendingChange, PushState};
use crate::state::ids::SpawnLedger;
use crate::state::npc::Npc;
use crate::store::population::{GroupKey, Population};
use crate::store::slot_set::Slot;
use crate::think::context::{Env, ThinkCtx};
use crate::think::home::{forget_own_home, home_position};
use crate::think::homing::is_home;
use crate::think::lifecycle::despawn;
use crate::think::locomotion::{hold_still, jump_to};
use crate::think::with_npc;

/// The corpse of a removed group's member lies this long at most, so that players still see the death.
const LAST_CORPSE_S: f32 = 5.0;
/// A fight against NPCs alone delays a change this long at most, because a guard among respawning enemies is never calm.
const NPC_FIGHT_S: f32 = 15.0;
/// A home within this distance of its route counts as on the route.
const ON_ROUTE_M: f32 = 1.0;

/// Applies the pending changes that no fight delays, except in groups with a member that `is_held`. Returns whether any NPC has
/// changed slots.
pub fn apply_spawner_changes(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    ledger: &mut SpawnLedger,
    is_held: impl Fn(Slot) -> bool,
) -> bool {
    let mut has_resized = false;
    let first_slots = population.changing_groups.iter().map(|&key| population.entry(key).slots().start);
    for first_slot in population.in_id_order(first_slots) {
        let mut key = population.group_of(first_slot);
        if waits_for_fight(env, population, key)
            || population.entry(key).slots().any(|slot| is_held(slot as Slot))
        {
            continue;
        }
        let Some(spawner) = population.group(key).0.spawner else {
            // The group is then deleted as any group with no spawner is.
            population.entry(key).slots().for_each(|slot| with_npc(env, population, out, slot, vanish));
            continue;
        };
        let spawner = &env.rules.spawners[spawner as usize];
        let group = &mut population.entry_mut(key).group;
        if group.pending_change() == Some(&PendingChange::Moved) && !spawner.is_directed() {
            move_home(env, spawner, group);
        }
        group.set_push_state(PushState { removed_below: group.removed_below(), ..PushState::default() });
        population.changing_groups.remove(&key);
        let archetypes = first_archetypes(env.rules.seed, spawner, population.group(key).0.id);
        let layout = GroupLayout::of(spawner, &archetypes);
        if !spawner.lists(population.group(key))
            && let Some(ids) = resized_ids(env, spawner, population.group(key), ledger)
        {
            key = resize(env, population, out, key, (&layout, &ids));
            has_resized = true;
        }
        for (member, slot) in (0..).zip(population.entry(key).slots()) {
            let offset = layout.offset(env.rules.seed, member, population.npcs[slot].id);
            let is_summoned = usize::from(member) >= archetypes.len();
            with_npc(env, population, out, slot, |ctx| {
                if !is_summoned {
                    ctx.npc_mut().offset = offset;
                }
                leave_for_new_home(ctx);
            });
        }
        out.events.push(Event::NeedsSave { slot: population.entry(key).slots().start as Slot });
    }
    has_resized
}

impl Spawner {
    /// Whether one of the spawner's groups has exactly the members that the spawner lists for the group.
    pub fn lists(&self, (group, members): (&Group, &[Npc])) -> bool {
        let is_in_instance = SpawnLedger::origin(group.id).is_some();
        (members.len(), group.reserve) == (self.size.into(), self.options.reserve)
            && (is_in_instance || self.member_ids(group.number).eq(members.iter().map(|npc| npc.id)))
    }
}

/// Whether the group's pending change must wait for a fight. Records when the wait began.
fn waits_for_fight(env: &Env, population: &mut Population, key: GroupKey) -> bool {
    let mut fighters = population.group(key).1.iter().filter(|npc| npc.is_fighting()).peekable();
    if fighters.peek().is_none() {
        return false;
    }
    let mut threats = fighters.flat_map(|npc| &npc.combat).flat_map(|combat| combat.threats.iter());
    let fights_player = threats.any(|threat| threat.entity.player().is_some());
    let group = &mut population.entry_mut(key).group;
    let since = group.edit_extras(|extras| *extras.push_state.delayed_since.get_or_insert(env.now));
    fights_player || env.now < since.after(env.rules.rate.ticks(NPC_FIGHT_S))
}

fn vanish(ctx: &mut ThinkCtx) {
    let corpse_until = ctx.npc().entered_at.after(ctx.rules.rate.ticks(LAST_CORPSE_S));
    if ctx.npc().is_alive() {
        despawn(ctx);
    } else if !ctx.npc().hidden && ctx.now >= corpse_until {
        (ctx.npc_mut().hidden, ctx.out.layout_changed) = (true, true);
        ctx.wake_by(ctx.now);
    } else if ctx.npc().wake_at == Tick::NEVER {
        // Only a think finishes a group. A rollback can remove a group under the very rules that it was stored with, and
        // then nothing else wakes a member that was never to respawn.
        ctx.wake_by(ctx.now);
    }
}

/// Gives the group its spawn point as its home, unless its home is still in its spawner's area or on its route.
fn move_home(env: &Env, spawner: &Spawner, group: &mut Group) {
    let mut home = env.nav.place_of(group.home.position(env.now));
    let may_stay = match spawner.placement {
        Placement::Area(area) => area.contains(home) && !group.has_spare_home(&env.rules, spawner),
        Placement::Route(route) => {
            let (waypoints, next) = (&env.rules.routes[route].waypoints, group.waypoint as usize);
            let (from, to) = (waypoints[(next + waypoints.len() - 1) % waypoints.len()], waypoints[next]);
            let along_m = (home - from).dot((to - from).normalize_or(Vec3::X)).max(0.0);
            from.move_towards(to, along_m).distance(home) <= ON_ROUTE_M
        }
    };
    if let Some(index) = group.spawner.filter(|_| !may_stay) {
        let point = env.rules.spawn_point((index, group.number));
        (home, group.waypoint) = (point.home, point.waypoint);
    }
    let home = env.nav.raised(env.nav.place_under(home), spawner.options.floor_m);
    (group.home, group.depart_at) = (Segment::standing(home, group.home.speed(), env.now), Tick::NEVER);
}

/// The ids that the group's members must have. `None` if an instance has run out of ids, or if the spawner
/// lists a member that the group has already lost.
fn resized_ids(
    env: &Env,
    spawner: &Spawner,
    (group, members): (&Group, &[Npc]),
    ledger: &mut SpawnLedger,
) -> Option<Vec<NpcId>> {
    if !env.shape.space.is_instance() {
        let ids: Vec<NpcId> = spawner.member_ids(group.number).collect();
        let was_removed = |&id: &NpcId| id < group.removed_below() && members.iter().all(|npc| npc.id != id);
        // Only a damaged log holds an instance's group outside an instance.
        return (ids[0] == group.id && !ids.iter().any(was_removed)).then_some(ids);
    }
    let (regulars, reserve) = members.split_at(members.len() - usize::from(group.reserve));
    let parts = [(regulars, spawner.size - spawner.options.reserve), (reserve, spawner.options.reserve)];
    let added = parts.iter().map(|&(old, count)| count.saturating_sub(old.len() as u16)).sum();
    // Only a damaged ledger gives out an id that a member has.
    let first =
        ledger.allocate_ids(env.shape.id, added).filter(|&first| members.iter().all(|npc| npc.id < first))?;
    let mut new_ids = (first.0..).map(NpcId);
    let mut ids = Vec::new();
    for (old, count) in parts {
        ids.extend(old.iter().map(|npc| npc.id).chain(&mut new_ids).take(count.into()));
    }
    ledger.deleted += (members.len() + usize::from(added) - ids.len()) as u64;
    Some(ids)
}

/// Replaces a group with a copy whose members have `ids`. The members that stay keep their whole state.
fn resize(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    key: GroupKey,
    (layout, ids): (&GroupLayout, &[NpcId]),
) -> GroupKey {
    for slot in population.entry(key).slots() {
        if population.npcs[slot].is_alive() && !ids.contains(&population.npcs[slot].id) {
            with_npc(env, population, out, slot, despawn);
        }
    }
    let (group, old) = population.group(key);
    let new_index = |member: u16| {
        let old_id = old.get(usize::from(member))?.id;
        Some(ids.iter().position(|&id| id == old_id)? as u16)
    };
    let (mut members, mut added) = (Vec::new(), Vec::new());
    for (member, &id) in (0..).zip(ids) {
        let mut npc = old.iter().find(|npc| npc.id == id).cloned().unwrap_or_else(|| {
            added.push(usize::from(member));
            layout.create_member(env, group.home.position(env.now), member, id)
        });
        if let Some(summoner) = npc.extras.as_mut().and_then(|extras| extras.summoner.as_mut()) {
            *summoner = new_index(*summoner).unwrap_or(member);
        }
        members.push(npc);
    }
    let leader = new_index(group.leader).filter(|&leader| members[usize::from(leader)].is_alive());
    let leader = leader.unwrap_or(members.iter().position(Npc::is_alive).unwrap_or(0) as u16);
    let mut group = Group { leader, reserve: (ids.len() - layout.archetypes.len()) as u16, ..group.clone() };
    if old.iter().any(|npc| !ids.contains(&npc.id)) {
        let removed_below = group.removed_below().max(env.rules.id_counter.next);
        group.set_push_state(PushState { removed_below, ..PushState::default() });
    }
    let key = insert_group(env, population, out, group, &members);
    for member in added {
        let slot = population.entry(key).slots().start + member;
        with_npc(env, population, out, slot, start_member);
        report_new_npc(env, population, out, slot);
    }
    key
}

/// Sends the NPC to its home as after a fight. An NPC that cannot walk there is put there.
fn leave_for_new_home(ctx: &mut ThinkCtx) {
    ctx.mark_maybe_outside();
    if !ctx.npc().is_alive() || ctx.npc().has_order() || ctx.npc().owner(ctx.rules).is_some() {
        return;
    }
    forget_own_home(ctx);
    let (home, floor_z) = (home_position(ctx), ctx.shared().home.to().z);
    if !ctx.env.nav.has_heights() && ctx.feet().z != floor_z {
        ctx.set_motion(Segment::standing(ctx.position.extend(floor_z), ctx.npc().motion.speed(), ctx.now));
    }
    if !ctx.archetype.can_move() || !ctx.walker().can_reach(ctx.place(), home) {
        jump_to(ctx, home);
    } else if ctx.route().is_none() && !is_home(ctx) && !ctx.npc().is_engaged() {
        ctx.combat_mut().returning = true;
        hold_still(ctx);
        ctx.mark_changed();
    }
    ctx.npc_mut().outdated = true;
    ctx.wake_by(ctx.now);
}
