//! Creates groups: for spawners, for a game server's spawn commands, and for projectiles.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Segment, Tick, Vec2, Vec3};

use crate::defs::spawn_points::SpawnPoint;
use crate::defs::spawner::{Formation, Placement, Spawner};
use crate::input::SpawnCommand;
use crate::outcome::{Outcome, Refusal};
use crate::output::{Event, Output, Placing, ProjectileRequest};
use crate::rng::{Rng, RngStream};
use crate::state::brain::BrainState;
use crate::state::extras::{NpcExtras, ProjectileState};
use crate::state::group::Group;
use crate::state::hit::HitPayload;
use crate::state::ids::{EntityRef, SpawnLedger, SpawnRecord};
use crate::state::npc::Npc;
use crate::state::receipts::Receipt;
use crate::state::replicated::ReplicatedState;
use crate::store::population::{GroupKey, Population};
use crate::store::slot_set::Slot;
use crate::think::context::{Env, ThinkCtx};
use crate::think::lifecycle::{begin_life, next_life};
use crate::think::locomotion::jump_to;
use crate::think::spawn_details::apply_spawn_details;
use crate::think::variables::set_owner;
use crate::think::with_npc;

/// The archetypes and arrangement of a new group's members.
pub struct GroupLayout<'a> {
    /// The archetype of each member outside the reserve.
    pub archetypes: &'a [u16],
    pub formation: Formation,
    pub spread_m: f32,
    /// The direction that the formation faces. `None` on a route, where it faces the direction of travel.
    pub heading: Option<Vec2>,
    /// The members stay hidden until their first wave, or until play calls for them.
    pub starts_hidden: bool,
}

/// The most NPCs with no spawner in one region. Dead NPCs count until their group is deleted.
const MAX_SPAWNED_NPCS: usize = 65_536;
/// The most spawn and wave commands that the ledger keeps for detecting repeats.
pub const MAX_SPAWNS: usize = 65_536;
/// How far from the requested position to look for free ground.
const PLACE_SLACK_M: f32 = 2.0;
/// The least length over the ground of a projectile's heading, so that a shot straight up has a finite climb.
const MIN_HEADING: f32 = 0.01;
/// A group is spread over a radius of this times the square root of its size.
const SPREAD_PER_MEMBER_M: f32 = 1.5;

impl<'a> GroupLayout<'a> {
    pub fn of(spawner: &Spawner, archetypes: &'a [u16]) -> GroupLayout<'a> {
        let options = &spawner.options;
        GroupLayout {
            archetypes,
            formation: options.formation,
            spread_m: spawner.spread_m,
            heading: matches!(spawner.placement, Placement::Area(_))
                .then(|| options.heading.normalize_or(Vec2::X)),
            starts_hidden: options.waves.is_some() || options.plan.is_some(),
        }
    }

    /// The offset of a member's home from its group's home.
    pub fn offset(&self, seed: u64, member: u16, id: NpcId) -> Vec2 {
        let size = self.archetypes.len() as u16;
        let scatter_m = if size > 1 { self.spread_m / 2.0 } else { 0.0 };
        match self.formation.place(member, size, self.spread_m) {
            Some(place) => self.heading.map_or(place, |heading| heading.rotate(place)),
            None => Rng::new(seed, id, Tick(0), RngStream::Offset).in_circle(scatter_m),
        }
    }

    /// A new member of the group whose home is `home`. The caller must then call `begin_life`, if the member is alive.
    pub fn create_member(&self, env: &Env, home: Vec3, member: u16, id: NpcId) -> Npc {
        let (rules, now) = (&*env.rules, env.now);
        let listed = self.archetypes.get(usize::from(member));
        let index = listed.copied().unwrap_or_else(|| rules.named_index(self.archetypes[0]));
        let (archetype, is_alive) =
            (&rules.archetypes[usize::from(index)], listed.is_some() && !self.starts_hidden);
        let offset = self.offset(rules.seed, member, id);
        let nav = &env.nav;
        let place = nav.walker(archetype).walk_towards(home, home.truncate() + offset);
        let place =
            if nav.is_level() { place } else { place.with_z(home.z + nav.height(place) - nav.height(home)) };
        let state = if is_alive { archetype.machine.initial() } else { archetype.machine.dead() };
        Npc {
            motion: Segment::standing(place, archetype.walk, now),
            id,
            offset,
            life: is_alive.into(),
            health: if is_alive { archetype.health } else { 0.0 },
            archetype: index,
            state,
            previous_state: state,
            hidden: !is_alive,
            entered_at: now,
            done_at: Tick::NEVER,
            wake_at: Tick::NEVER,
            brain: BrainState::new(archetype),
            ..Npc::default()
        }
    }
}

/// The archetype of each member's first life, outside the reserve, in the spawner's group with this id.
pub fn first_archetypes(seed: u64, spawner: &Spawner, group: NpcId) -> Vec<u16> {
    let mut rng = Rng::new(seed, group, Tick(0), RngStream::Pool);
    let members = 0..usize::from(spawner.size - spawner.options.reserve);
    members.map(|member| spawner.draw_archetype(member, &mut rng)).collect()
}

/// Creates the groups at these spawn points, and returns their keys. In an instance they get newly issued ids.
pub fn populate(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    ledger: &mut SpawnLedger,
    points: &[SpawnPoint],
) -> Vec<GroupKey> {
    let (rules, now) = (&*env.rules, env.now);
    let sizes = points.iter().map(|point| usize::from(rules.spawners[point.spawner as usize].size));
    population.reserve_with_spare(points.len(), sizes.sum());
    let mut keys = Vec::with_capacity(points.len());
    for point in points {
        let spawner = &rules.spawners[point.spawner as usize];
        let ids: Vec<NpcId> = if env.shape.space.is_instance() {
            let Some(first) = ledger.allocate_ids(env.shape.id, spawner.size) else { break };
            (first.0..).map(NpcId).take(spawner.size.into()).collect()
        } else {
            spawner.member_ids(point.number).collect()
        };
        let archetypes = first_archetypes(rules.seed, spawner, ids[0]);
        let home = env.nav.raised(point.home, spawner.options.floor_m);
        let group = Group {
            spawner: Some(point.spawner),
            number: point.number,
            waypoint: point.waypoint,
            ..Group::new(ids[0], home, spawner.options.reserve, now)
        };
        let key = create_group(env, population, out, group, &GroupLayout::of(spawner, &archetypes), ids);
        population.entry(key).slots().for_each(|slot| with_npc(env, population, out, slot, start_member));
        keys.push(key);
    }
    keys
}

/// Starts the first life of a spawner's new NPC, or has the NPC wait for that life.
pub fn start_member(ctx: &mut ThinkCtx) {
    apply_spawn_details(ctx);
    if ctx.npc().is_alive() {
        // A push may add the NPC where an obstacle stands.
        if ctx.env.nav.terrain().obstacle_count() > 0 && !ctx.walker().is_free(ctx.place()) {
            jump_to(ctx, ctx.place());
        }
        ctx.request_placement(Placing::Settle);
        begin_life(ctx);
    } else {
        let is_due = !ctx.is_in_reserve() && ctx.spawner().is_some_and(|it| it.options.waves.is_none());
        ctx.npc_mut().done_at = if is_due { ctx.now } else { next_life(ctx, ctx.now) };
        ctx.set_wake(ctx.npc().done_at);
    }
}

/// Reports an NPC that was created in a running region, so that the NPC is stored before clients are shown it.
pub fn report_new_npc(env: &Env, population: &Population, out: &mut Output, slot: usize) {
    let before = ReplicatedState { hidden: true, ..population.npcs[slot].replicated_state(&env.rules) };
    out.events.push(Event::Respawned { slot: slot as Slot, before });
}

/// Adds a new group. The caller must then call `begin_life` for each living member.
fn create_group(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    group: Group,
    group_layout: &GroupLayout,
    ids: impl IntoIterator<Item = NpcId>,
) -> GroupKey {
    let members =
        (0..).zip(ids).map(|(member, id)| group_layout.create_member(env, group.home.to(), member, id));
    let members: Vec<Npc> = members.collect();
    insert_group(env, population, out, group, &members)
}

/// Spawns a group once, however often the command is repeated. Not taken if the ledger is full.
pub fn spawn_by_command(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    ledger: &mut SpawnLedger,
    receipt: Receipt,
    spawn: &SpawnCommand,
) -> Outcome {
    if let Some(&record) = ledger.spawns.get(&receipt.command) {
        return if record.size == 0 { Outcome::Refused(Refusal::Repeat) } else { Outcome::Spawned(record) };
    } else if env.now > receipt.expires_at || ledger.spawns.len() >= MAX_SPAWNS {
        return Outcome::NotTaken;
    }
    let made = make_group(env, population, out, ledger, spawn);
    let (first, size) = made.as_ref().map_or((NpcId(0), 0), |&first| (first, spawn.size));
    let record = SpawnRecord { first, size, expires_at: receipt.expires_at };
    ledger.spawns.insert(receipt.command, record);
    made.map_or_else(Outcome::Refused, |_| Outcome::Spawned(record))
}

fn make_group(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    ledger: &mut SpawnLedger,
    spawn: &SpawnCommand,
) -> Result<NpcId, Refusal> {
    let (rules, now) = (&*env.rules, env.now);

    let index = rules
        .find_archetype(spawn.archetype)
        .ok_or_else(|| Refusal::UnknownArchetype(spawn.archetype.into()))?;
    let (archetype, place) =
        (&rules.archetypes[usize::from(index)], env.nav.place_under(env.nav.clamp(spawn.position)));
    if spawn.is_projectile && archetype.projectile.is_none() {
        return Err(Refusal::NoProjectile(archetype.name.clone()));
    }
    let projectile = archetype.projectile.map(|projectile| ProjectileState {
        shooter: spawn.player.map(EntityRef::Player),
        credit: spawn.player,
        aimed_at: None,
        payload: HitPayload::new(
            Arc::from(archetype.name.as_str()),
            index,
            spawn.damage.unwrap_or(projectile.damage),
        ),
        climb: env
            .nav
            .is_level()
            .then(|| spawn.heading.z / spawn.heading.truncate().length().max(MIN_HEADING)),
        swept_to: None,
    });
    let free = || env.nav.walker(archetype).nearest_free(place, archetype.radius_m + PLACE_SLACK_M);
    let place = if projectile.is_some() { place } else { free().ok_or(Refusal::Blocked)? };
    let is_in_the_air = projectile.is_some() && env.nav.is_level();
    let z = if env.nav.has_heights() && !is_in_the_air { env.nav.height(place) } else { spawn.position.z };
    let owner = spawn.player.filter(|_| projectile.is_none());
    let expires_at = spawn.lifetime_ticks.map(|ticks| now.after(ticks));
    let extras =
        NpcExtras { expires_at, heading: spawn.heading.truncate(), projectile, ..NpcExtras::default() };
    spawn_group(env, population, out, ledger, (index, spawn.size), place.with_z(z), (extras, owner))
        .ok_or(Refusal::OverLimit)
}

/// Spawns the projectiles fired in this tick. A projectile is dropped if the region has no room for it.
pub fn spawn_projectiles(env: &Env, population: &mut Population, out: &mut Output, ledger: &mut SpawnLedger) {
    out.projectiles.sort_by_key(|request| request.projectile.shooter);
    for ProjectileRequest { archetype, from, heading, projectile } in std::mem::take(&mut out.projectiles) {
        spawn_group(
            env,
            population,
            out,
            ledger,
            (archetype, 1),
            from,
            (NpcExtras { heading, projectile: Some(projectile), ..NpcExtras::default() }, None),
        );
    }
}

fn spawn_group(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    ledger: &mut SpawnLedger,
    (archetype, size): (u16, u16),
    home: Vec3,
    (extras, owner): (NpcExtras, Option<PlayerId>),
) -> Option<NpcId> {
    let (rules, now) = (&*env.rules, env.now);
    let reserve =
        Group::reserve_for([rules.archetypes[usize::from(archetype)].script.summons].into_iter(), size);
    if population.spawned_count + usize::from(size + reserve) > MAX_SPAWNED_NPCS {
        return None;
    }
    let id = ledger.allocate_ids(env.shape.id, size + reserve)?;
    let group_layout = GroupLayout {
        archetypes: &vec![archetype; size.into()],
        formation: Formation::Scatter,
        spread_m: (2.0 * SPREAD_PER_MEMBER_M * f32::from(size).sqrt()).min(rules.reach_m),
        heading: None,
        starts_hidden: false,
    };
    let ids = (id.0..).map(NpcId).take((size + reserve).into());
    let key = create_group(env, population, out, Group::new(id, home, reserve, now), &group_layout, ids);
    for slot in population.entry(key).slots().take(size.into()) {
        with_npc(env, population, out, slot, |ctx| {
            ctx.npc_mut().extras = (extras != NpcExtras::default()).then(|| Box::new(extras.clone()));
            set_owner(ctx, owner);
            let before = ReplicatedState { hidden: true, ..ctx.npc().replicated_state(rules) };
            ctx.request_placement(Placing::Settle);
            begin_life(ctx);
            ctx.out.events.push(Event::Respawned { slot: slot as Slot, before });
        });
    }
    Some(id)
}

/// Adds a group, or replaces the group with its id.
pub fn insert_group(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    group: Group,
    members: &[Npc],
) -> GroupKey {
    let key = population.insert(&env.rules, group, members);
    out.changed.extend(population.entry(key).slots().map(|slot| slot as Slot));
    if env.nav.terrain().obstacle_count() > 0 {
        out.arrivals.push(key);
    }
    if env.reaches_outside(population.group(key)) {
        out.mark_maybe_outside(key, population.entry_mut(key));
    }
    key
}
