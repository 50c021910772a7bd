//! How a life begins and ends: respawning, summoning, dying and despawning.

use throng_spatial::{Facing, PlayerId, Segment, Tick, Vec3};

use crate::defs::spawn_plan::Toward;
use crate::defs::spawner::Spawner;
use crate::output::{CancelReason, Event, GameEvent, OrderResult};
use crate::rng::RngStream;
use crate::state::brain::BrainState;
use crate::state::extras::NpcExtras;
use crate::state::layer::Decision;
use crate::state::march::March;
use crate::state::npc::Npc;
use crate::state::receipts::CLOCK_SKEW_S;
use crate::think::brain::run_brain;
use crate::think::casting::cancel_cast;
use crate::think::context::ThinkCtx;
use crate::think::demand::may_respawn;
use crate::think::flight::{GHOST_DELAY_S, flight_heading, start_flight};
use crate::think::home::{home_position, on_floor, set_home};
use crate::think::layers::{restart_brain, set_previous_state};
use crate::think::links::fall_off_link;
use crate::think::locomotion::{jump_to, stand};
use crate::think::march::start_march;
use crate::think::orders::end_order;
use crate::think::sleep::sleep;
use crate::think::spawn_details::apply_spawn_details;
use crate::think::threat::add_threat;
use crate::think::variables::set_owner;

/// Summoned NPCs appear within this distance of their summoner.
const SUMMONS_M: f32 = 3.0;
/// A finished group repeats `Event::GroupFinished` this often, until its region deletes the group.
const FINISHED_EVENT_EVERY_S: f32 = 5.0;

/// Starts the brain of an NPC that has just been given its health and position.
pub fn begin_life(ctx: &mut ThinkCtx) {
    if let Some(ticks) = ctx.archetype.lifetime_ticks {
        let expires_at = ctx.now.after(ticks);
        ctx.npc_mut().extras.get_or_insert_default().expires_at.get_or_insert(expires_at);
    }
    ctx.npc_mut().facing = Facing::towards(flight_heading(ctx));
    if ctx.archetype.projectile.is_some() {
        // A projectile never enters a state, which is what normally sets `done_at`.
        ctx.npc_mut().done_at = ctx.now;
        return start_flight(ctx);
    }
    let previous = ctx.npc().state;
    restart_brain(ctx);
    run_brain(ctx);
    set_previous_state(ctx, previous);
    sleep(ctx);
    if let Some(Toward::Area(name)) = ctx.shared().plan(ctx.rules).and_then(|(_, plan)| plan.toward)
        && let Some(area) = ctx.rules.maps[usize::from(ctx.env.shape.map)].area(name)
        && !ctx.is_in_reserve()
    {
        start_march(ctx, March::to_area(area, true));
    }
}

/// Gives a dead NPC its next life, as the archetype at `index`.
fn revive(
    ctx: &mut ThinkCtx,
    index: u16,
    place: Option<Vec3>,
    summoner: Option<u16>,
    owner: Option<PlayerId>,
) {
    let (before, archetype) =
        (ctx.npc().replicated_state(ctx.rules), &ctx.rules.archetypes[usize::from(index)]);
    ctx.archetype = archetype;
    // Detach the NPCs that this slot's previous life summoned as it died, so that the new life cannot dismiss them.
    let member = ctx.member as u16;
    for (own, npc) in (0..).zip(ctx.members_mut()) {
        npc.extras
            .iter_mut()
            .filter(|extras| extras.summoner == Some(member))
            .for_each(|extras| extras.summoner = Some(own));
    }
    let npc = ctx.npc_mut();
    (npc.life, npc.health, npc.hidden) = (npc.life.wrapping_add(1), archetype.health, false);
    (npc.archetype, npc.state, npc.brain) = (index, archetype.machine.dead(), BrainState::new(archetype));
    npc.extras = summoner.map(|_| Box::new(NpcExtras { summoner, ..NpcExtras::default() }));
    apply_spawn_details(ctx);
    set_owner(ctx, owner);
    jump_to(ctx, place.unwrap_or(home_position(ctx)));
    promote_leader(ctx);
    begin_life(ctx);
    ctx.out.events.push(Event::Respawned { slot: ctx.slot(), before });
}

/// Gives a dead NPC of a spawner its next life, at `place` or else at its home.
pub fn respawn_at(ctx: &mut ThinkCtx, archetype: u16, place: Option<Vec3>) {
    dismiss_summons(ctx);
    // A directed spawner's NPC comes for whichever player needs it next, so it is no longer anyone's pet.
    let owner = ctx.npc().owner(ctx.rules).filter(|_| !ctx.spawner().is_some_and(Spawner::is_directed));
    revive(ctx, archetype, place, None, owner);
}

/// Gives a dead NPC its next life where it died, with this fraction of full health.
pub fn revive_in_place(ctx: &mut ThinkCtx, share: f32) {
    // A revived summon answers to no summoner, like one whose summoner has respawned.
    let summoner = ctx.is_in_reserve().then_some(ctx.member as u16);
    revive(ctx, ctx.npc().archetype, Some(ctx.place()), summoner, ctx.npc().owner(ctx.rules));
    if ctx.npc().is_alive() {
        ctx.npc_mut().health = (share * ctx.full_health()).max(f32::MIN_POSITIVE);
    }
    ctx.mark_maybe_outside();
}

/// Summons up to `count` NPCs into free slots of the group's reserve, within the summoner's own limit. They share the
/// summoner's opponents.
pub fn summon(ctx: &mut ThinkCtx, archetype: u16, count: u16) {
    let (size, allowed) = (
        ctx.members().len(),
        usize::from(ctx.archetype.script.summons).saturating_sub(ctx.summons().count()),
    );
    let reserve = size - usize::from(ctx.shared().reserve)..size;
    let mut free: Vec<usize> =
        reserve.filter(|&member| member != ctx.member && !ctx.members()[member].is_alive()).collect();
    free.sort_by_key(|&member| !ctx.members()[member].hidden);
    let (summoner, owner) = (Some(ctx.member as u16), ctx.npc().owner(ctx.rules));
    let (offset, opponents) = (ctx.npc().offset, ctx.npc().threats());
    let walker = ctx.env.nav.walker(&ctx.rules.archetypes[usize::from(archetype)]);
    let walker = walker.with_radius(walker.radius_m().min(ctx.archetype.radius_m));
    for member in free.into_iter().take(allowed.min(count.into())) {
        let spot = ctx.position
            + ctx.rng(RngStream::Summons).keyed(member as u64).in_circle(SUMMONS_M + ctx.archetype.radius_m);
        let place = walker.walk_towards(ctx.place(), spot);
        ctx.with_member(member, |summoned| {
            summoned.npc_mut().offset = offset;
            revive(summoned, archetype, Some(place), summoner, owner);
            opponents.iter().for_each(|&(entity, _)| add_threat(summoned, entity, 0.0));
            summoned.wake_by(summoned.now.after(1));
        });
    }
}

pub fn dismiss_summons(ctx: &mut ThinkCtx) {
    if ctx.shared().reserve > 0 {
        ctx.summons().collect::<Vec<_>>().into_iter().for_each(|member| ctx.with_member(member, despawn));
    }
}

/// Ends the NPC's life with no death and no corpse.
pub fn despawn(ctx: &mut ThinkCtx) {
    (ctx.npc_mut().health, ctx.npc_mut().hidden) = (0.0, true);
    dismiss_summons(ctx);
    end_life(ctx);
    ctx.out.layout_changed = true;
    ctx.out.events.push(Event::NeedsSave { slot: ctx.slot() });
}

pub fn end_life(ctx: &mut ThinkCtx) {
    fall_off_link(ctx);
    cancel_cast(ctx, CancelReason::Interrupted);
    end_order(ctx, OrderResult::Died);
    if ctx.npc().is_engaged() {
        ctx.emit(GameEvent::CombatLeft { evaded: false });
    }
    let owner = ctx.npc().extras.as_ref().and_then(|extras| extras.owner);
    let (own_health, npc) = (ctx.npc().own_health(), ctx.npc_mut());
    (npc.combat, npc.extras) = (None, owner.map(|_| Box::new(NpcExtras { owner, ..NpcExtras::default() })));
    npc.set_own_health(own_health);
    ctx.target = None;
    restart_brain(ctx);
    let (dead, now, npc) = (ctx.archetype.machine.dead(), ctx.now, ctx.npc_mut());
    (npc.previous_state, npc.state, npc.entered_at) = (npc.state, dead, now);
    ctx.mark_changed();
    ctx.record(0, Decision::Entered { state: ctx.npc().state, because: None });
    stand(ctx);
    ctx.npc_mut().done_at = next_life(ctx, ctx.now.after(1));
    let corpse_ticks = if ctx.npc().hidden { 1 } else { ctx.archetype.corpse_ticks };
    ctx.set_wake(ctx.npc().done_at.min(ctx.now.after(corpse_ticks)));
    promote_leader(ctx);
    if ctx.spawner().is_some_and(Spawner::is_directed) && !ctx.members().iter().any(Npc::is_alive) {
        // The group never respawns at its old home, so its corpses stay in the region where they lie.
        set_home(ctx, ctx.place());
    }
    // When all members are dead the group's anchor is its home, which may lie in another region.
    ctx.mark_maybe_outside();
}

/// When the NPC is to respawn. A wave is never earlier than `from`.
pub fn next_life(ctx: &ThinkCtx, from: Tick) -> Tick {
    let (Some(spawner), false) = (ctx.spawner(), ctx.is_in_reserve()) else { return Tick::NEVER };
    let group = ctx.shared();
    match (spawner.options.waves, spawner.respawn) {
        (Some(_), _) if spawner.is_directed() => Tick::NEVER,
        // The size of a wave that grows with the players is known only when it comes.
        (Some(waves), _) if spawner.options.plan.as_ref().is_some_and(|plan| plan.per_player > 0) => {
            waves.next_wave_of_any(group.origin, from)
        }
        (Some(waves), _) => waves.next_wave(group.origin, group.number, spawner.groups, from),
        (None, Some(range)) => ctx.now.after(ctx.rng(RngStream::Respawn).ticks(range)),
        (None, None) => Tick::NEVER,
    }
}

/// If the leader is dead, the next living member takes over.
pub fn promote_leader(ctx: &mut ThinkCtx) {
    let (members, leader) = (ctx.members(), usize::from(ctx.shared().leader));
    let next = (leader..members.len()).chain(0..leader).find(|&member| members[member].is_alive());
    if let Some(next) = next.filter(|&next| next != leader) {
        ctx.shared_mut().leader = next as u16;
        ctx.wake_group();
    }
}

/// A dead NPC's think. The NPC wakes twice: to hide its corpse, and to respawn.
pub fn tick_dead(ctx: &mut ThinkCtx) {
    let waves = ctx.spawner().and_then(|spawner| spawner.options.waves);
    if waves.is_some_and(|waves| ctx.now >= ctx.npc().done_at.after(waves.every_ticks)) {
        // The region was dormant. Skip the missed waves, rather than spawn them all at once.
        ctx.npc_mut().done_at = next_life(ctx, ctx.now);
    }
    let is_held_back = ctx.now >= ctx.npc().done_at && !may_respawn(ctx);
    if is_held_back && waves.is_some() {
        ctx.npc_mut().done_at = next_life(ctx, ctx.now.after(1));
    }
    let npc = ctx.npc();
    // The review of its group wakes an NPC that is held back, once the group is wanted.
    let due_at = if is_held_back && waves.is_none() { Tick::NEVER } else { npc.done_at };
    let hide_at = npc.entered_at.after(ctx.archetype.corpse_ticks);
    if let Some(spawner) = ctx.spawner().filter(|_| ctx.now >= due_at) {
        if waves.is_some() && !ctx.members().iter().any(Npc::is_alive) {
            let home = ctx.rules.draw_home(spawner, &mut ctx.rng(RngStream::Home), ctx.shared().number).0;
            let home = Segment::standing(on_floor(ctx, home), ctx.archetype.walk, ctx.now);
            ctx.shared_mut().home = home;
        }
        let archetype = spawner.draw_archetype(ctx.member, &mut ctx.rng(RngStream::Pool));
        return respawn_at(ctx, archetype, None);
    }
    if ctx.now >= hide_at && !npc.hidden {
        ctx.npc_mut().hidden = true;
        ctx.out.layout_changed = true;
    }
    let wake_at = if ctx.npc().hidden { due_at.min(check_group_finished(ctx)) } else { due_at.min(hide_at) };
    ctx.set_wake(wake_at);
}

/// Emits `Event::GroupFinished` if a group with no spawner can be deleted. Returns when to check again.
fn check_group_finished(ctx: &mut ThinkCtx) -> Tick {
    if ctx.spawner().is_some() || !ctx.members().iter().all(|npc| npc.hidden) {
        return Tick::NEVER;
    }
    let (now, rate, receipts) = (ctx.now, ctx.rules.rate, &mut ctx.shared_mut().receipts);
    receipts.remove_expired(now, rate);
    if !receipts.is_empty() {
        // Keep the group while it has receipts, so that a repeated command still gets its outcome.
        return ctx.after(CLOCK_SKEW_S);
    }
    ctx.out.events.push(Event::GroupFinished { slot: ctx.slot() });
    ctx.after(FINISHED_EVENT_EVERY_S)
}

/// A projectile's think. In the tick in which the flight ends, this runs after the collision pass.
pub fn tick_projectile(ctx: &mut ThinkCtx) {
    let (npc, rect) =
        (ctx.npc(), ctx.env.shape.rect.padded(-ctx.env.widest_box_m - ctx.archetype.box_m.max_element()));
    let expires_at = npc.extras.as_ref().and_then(|extras| extras.expires_at).unwrap_or(Tick::NEVER);
    let mut ends_at = expires_at.min(npc.motion.arrival());
    if [npc.motion.from(), npc.motion.position(ends_at)].iter().any(|end| !rect.contains(end.truncate())) {
        // A neighbour's NPC may be in the way, and its ghost has not had time to arrive.
        ends_at = ends_at.max(npc.entered_at.after(ctx.rules.rate.ticks(GHOST_DELAY_S)));
    }
    if ctx.now >= ends_at { despawn(ctx) } else { ctx.set_wake(ends_at) }
}
