//! Creates groups: for spawners, for a game server's spawn commands, and for projectiles.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Segment, Tick, Vec2, Vec3};

use crate::rng::{Rng, RngStream};
use crate::state::receipts::CLOCK_SKEW_S;
use crate::{
    BrainState, EntityRef, Event, Formation, Group, GroupKey, Npc, NpcExtras, Placement, ProjectileState,
    Receipt, Refusal, ReplicatedState, Route, Rules, Simulation, Slot, SpawnLedger, SpawnRecord, Spawner,
};

/// How many points in a spawner's area are tried for a home, before the nearest free ground is used.
const HOME_TRIES: usize = 32;
/// How far outside its spawner's area a home may lie, if the area has no room.
const HOME_SLACK_M: f32 = 4.0;

/// Where one group first appears. It depends on the world alone, so every node agrees on it.
#[derive(Clone, Copy, Debug)]
pub struct SpawnPoint {
    pub home: Vec2,
    /// An index into [`Rules::maps`].
    pub map: u16,
    spawner: u32,
    number: u32,
    waypoint: u32,
}

/// The archetypes and arrangement of a new group's members.
pub struct GroupLayout<'a> {
    /// The archetype of each member outside the reserve.
    pub archetypes: &'a [u16],
    pub formation: Formation,
    pub spread_m: f32,
    /// The direction that the formation faces. `None` on a route, where it faces the direction of travel.
    pub heading: Option<Vec2>,
    /// The members stay hidden until their first wave.
    pub awaits_wave: bool,
}

impl Spawner {
    pub(crate) fn draw_archetype(&self, rng: &mut Rng) -> u16 {
        let pool = &self.options.pool;
        let mut sample = rng.below(pool.iter().map(|&(_, weight)| u64::from(weight)).sum::<u64>().max(1));
        let drawn = pool
            .iter()
            .find(|&&(_, weight)| sample.checked_sub(weight.into()).map(|left| sample = left).is_none());
        drawn.map_or(self.archetype, |&(archetype, _)| archetype)
    }
}

impl Rules {
    pub fn spawn_points(&self) -> impl Iterator<Item = SpawnPoint> {
        (0..).zip(&self.spawners).flat_map(move |(index, spawner)| {
            (0..spawner.groups).map(move |number| {
                let mut rng = Rng::new(self.seed, spawner.first_id, Tick(number.into()), RngStream::Home);
                let (home, waypoint) = self.draw_home(spawner, &mut rng, number);
                SpawnPoint { home, map: spawner.map, spawner: index, number, waypoint }
            })
        })
    }

    /// A home on free ground for one of a spawner's groups, and on a route the waypoint after it.
    pub(crate) fn draw_home(&self, spawner: &Spawner, rng: &mut Rng, number: u32) -> (Vec2, u32) {
        let terrain = &self.maps[usize::from(spawner.map)].terrain;
        let radii = spawner.archetypes().map(|index| self.archetypes[usize::from(index)].radius_m);
        let radius_m = radii.fold(0.0, f32::max);
        let (home, waypoint, within_m) = match spawner.placement {
            Placement::Area(area) => {
                let mut tries = std::iter::repeat_with(|| area.min + area.size() * rng.in_square());
                let free = tries.by_ref().take(HOME_TRIES).find(|&home| terrain.is_free(home, radius_m));
                (free.or_else(|| tries.next()).unwrap_or(area.min), 0, area.size().length())
            }
            Placement::Route(route) => {
                let (home, waypoint) = along(&self.routes[route], number as f32 / spawner.groups as f32);
                (home, waypoint, 0.0)
            }
        };
        let home = terrain.bounds().clamp(home);
        (terrain.nearest_free(home, radius_m, within_m + radius_m + HOME_SLACK_M).unwrap_or(home), waypoint)
    }
}

/// The point at fraction `share` of a route's length, and the waypoint after it.
fn along(route: &Route, share: f32) -> (Vec2, u32) {
    let points = &route.waypoints;
    let legs = || (0..points.len()).map(|from| (points[from], (from + 1) % points.len()));
    let mut left_m = share * legs().map(|(from, to)| from.distance(points[to])).sum::<f32>();
    for (from, to) in legs() {
        let length_m = from.distance(points[to]);
        if left_m < length_m {
            return (from.lerp(points[to], left_m / length_m), to as u32);
        }
        left_m -= length_m;
    }
    (points[0], 1)
}

impl Simulation {
    /// Creates the groups at these spawn points. In an instance they get newly issued ids.
    pub fn populate(&mut self, now: Tick, points: &[SpawnPoint]) {
        let rules = Arc::clone(&self.rules);
        let sizes = points.iter().map(|point| usize::from(rules.spawners[point.spawner as usize].size));
        self.reserve(points.len(), sizes.sum());
        let mut archetypes = Vec::new();
        for point in points {
            let spawner = &rules.spawners[point.spawner as usize];
            let (options, size) = (&spawner.options, u64::from(spawner.size));
            let own = NpcId(spawner.first_id.0 + u64::from(point.number) * size);
            let issued =
                self.shape.space.is_instance().then(|| self.ledger.allocate_ids(self.shape.id, spawner.size));
            let Some(id) = issued.unwrap_or(Some(own)) else { break };
            let mut rng = Rng::new(rules.seed, id, Tick(0), RngStream::Pool);
            archetypes.clear();
            archetypes.extend((options.reserve..spawner.size).map(|_| spawner.draw_archetype(&mut rng)));
            let home = point.home.extend(self.terrain.height(point.home) + options.floor_m);
            let group = Group {
                spawner: Some(point.spawner),
                number: point.number,
                waypoint: point.waypoint,
                ..Group::new(id, home, options.reserve, now)
            };
            let group_layout = GroupLayout {
                archetypes: &archetypes,
                formation: options.formation,
                spread_m: spawner.spread_m,
                heading: matches!(spawner.placement, Placement::Area(_))
                    .then(|| options.heading.normalize_or(Vec2::X)),
                awaits_wave: options.waves.is_some(),
            };
            let key = self.create_group(&rules, now, group, &group_layout);
            for slot in self.population.entry(key).slots() {
                self.with_ctx(&rules, slot, now, |ctx| {
                    if ctx.npc().is_alive() {
                        ctx.begin_life();
                    } else {
                        ctx.npc_mut().done_at = ctx.next_life(now);
                        ctx.sim.population.wake(slot, ctx.npc().done_at);
                    }
                });
            }
        }
        self.changed = Vec::new();
    }

    /// Adds a new group. The caller must then call `begin_life` for each living member.
    pub(crate) fn create_group(
        &mut self,
        rules: &Rules,
        now: Tick,
        group: Group,
        group_layout: &GroupLayout,
    ) -> GroupKey {
        let (home, size) = (group.home.to(), group_layout.archetypes.len() as u16);
        let scatter_m = if size > 1 { group_layout.spread_m / 2.0 } else { 0.0 };
        let members = (0..size + group.reserve).map(|member| {
            let id = NpcId(group.id.0 + u64::from(member));
            let index =
                *group_layout.archetypes.get(usize::from(member)).unwrap_or(&group_layout.archetypes[0]);
            let (archetype, is_alive) =
                (&rules.archetypes[usize::from(index)], member < size && !group_layout.awaits_wave);
            let offset = match group_layout.formation.place(member, size, group_layout.spread_m) {
                Some(place) => group_layout.heading.map_or(place, |heading| heading.rotate(place)),
                None => Rng::new(rules.seed, id, Tick(0), RngStream::Offset).in_circle(scatter_m),
            };
            let (terrain, middle) = (&self.terrain, home.truncate());
            let place = terrain.walk_towards(middle, middle + offset, archetype.radius_m);
            let place = place.extend(home.z + terrain.height(place) - terrain.height(middle));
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
        });
        let members: Vec<Npc> = members.collect();
        self.insert(group, &members)
    }
}

impl Group {
    /// A group with no spawner.
    pub(crate) fn new(id: NpcId, home: Vec3, reserve: u16, now: Tick) -> Group {
        Group {
            id,
            generation: 0,
            spawner: None,
            number: 0,
            origin: now,
            reserve,
            leader: 0,
            home: Segment::standing(home, Default::default(), now),
            waypoint: 0,
            depart_at: Tick::NEVER,
            receipts: crate::Receipts::default(),
        }
    }
}

/// The most NPCs with no spawner in one region. Dead NPCs count until their group is deleted.
const MAX_SPAWNED_NPCS: usize = 65_536;
/// The most spawn commands that the ledger keeps for detecting repeats.
const MAX_SPAWNS: usize = 65_536;
/// How far from the requested position to look for free ground.
const PLACE_SLACK_M: f32 = 2.0;
/// A group is spread over a radius of this times the square root of its size.
const SPREAD_PER_MEMBER_M: f32 = 1.5;

/// A game server's command to spawn a group.
#[derive(Clone, Debug)]
pub struct SpawnCommand<'a> {
    pub archetype: &'a str,
    /// Finite.
    pub position: Vec3,
    /// From 1 to [`Group::MAX_SIZE`].
    pub size: u16,
    /// A pet's owner, or a projectile's shooter.
    pub player: Option<PlayerId>,
    pub lifetime_ticks: Option<u32>,
    pub heading: Vec2,
    /// The archetype has to be a projectile.
    pub is_projectile: bool,
    /// Overrides the damage of a projectile's archetype.
    pub damage: Option<f32>,
}

/// A projectile that an NPC has fired in this tick.
pub struct ProjectileRequest {
    pub archetype: u16,
    pub from: Vec3,
    pub heading: Vec2,
    pub projectile: ProjectileState,
}

impl Simulation {
    pub fn ledger(&self) -> &SpawnLedger {
        &self.ledger
    }

    pub fn restore_ledger(&mut self, ledger: SpawnLedger) {
        self.ledger = ledger;
    }

    /// Spawns a group once, however often the command is repeated. `None` if it has expired, or the ledger is full.
    pub fn spawn(
        &mut self,
        now: Tick,
        receipt: Receipt,
        spawn: &SpawnCommand,
    ) -> Result<Option<SpawnRecord>, Refusal> {
        if let Some(&record) = self.ledger.spawns.get(&receipt.command) {
            return if record.size == 0 { Err(Refusal::Repeat) } else { Ok(Some(record)) };
        } else if now > receipt.expires_at || self.ledger.spawns.len() >= MAX_SPAWNS {
            return Ok(None);
        }
        let made = self.make_group(now, spawn);
        let (first, size) = made.as_ref().map_or((NpcId(0), 0), |&first| (first, spawn.size));
        let record = SpawnRecord { first, size, expires_at: receipt.expires_at };
        self.ledger.spawns.insert(receipt.command, record);
        made.map(|_| Some(record))
    }

    fn make_group(&mut self, now: Tick, spawn: &SpawnCommand) -> Result<NpcId, Refusal> {
        let rules = Arc::clone(&self.rules);
        let index = rules
            .find_archetype(spawn.archetype)
            .ok_or_else(|| Refusal::UnknownArchetype(spawn.archetype.into()))?;
        let (archetype, place) =
            (&rules.archetypes[usize::from(index)], self.terrain.bounds().clamp(spawn.position.truncate()));
        if spawn.is_projectile && archetype.projectile.is_none() {
            return Err(Refusal::NoProjectile(archetype.name.clone()));
        }
        let projectile = archetype.projectile.map(|projectile| ProjectileState {
            shooter: spawn.player.map(EntityRef::Player),
            credit: spawn.player,
            aimed_at: None,
            side: index,
            ability: Arc::from(archetype.name.as_str()),
            damage: spawn.damage.unwrap_or(projectile.damage),
            controls: Vec::new(),
        });
        let free =
            || self.terrain.nearest_free(place, archetype.radius_m, archetype.radius_m + PLACE_SLACK_M);
        let place = if projectile.is_some() { place } else { free().ok_or(Refusal::Blocked)? };
        let z = if self.terrain.has_heights() { self.terrain.height(place) } else { spawn.position.z };
        let owner = spawn.player.filter(|_| projectile.is_none());
        let expires_at = spawn.lifetime_ticks.map(|ticks| now.after(ticks));
        let extras = NpcExtras { expires_at, heading: spawn.heading, projectile, ..NpcExtras::default() };
        self.spawn_group(&rules, now, (index, spawn.size), place.extend(z), extras, owner)
            .ok_or(Refusal::OverLimit)
    }

    /// Spawns the projectiles fired in this tick. A projectile is dropped if the region has no room for it.
    pub(crate) fn spawn_projectiles(&mut self, rules: &Rules, now: Tick) {
        for ProjectileRequest { archetype, from, heading, projectile } in
            std::mem::take(&mut self.projectile_requests)
        {
            self.spawn_group(
                rules,
                now,
                (archetype, 1),
                from,
                NpcExtras { heading, projectile: Some(projectile), ..NpcExtras::default() },
                None,
            );
        }
    }

    fn spawn_group(
        &mut self,
        rules: &Rules,
        now: Tick,
        (archetype, size): (u16, u16),
        home: Vec3,
        extras: NpcExtras,
        owner: Option<PlayerId>,
    ) -> Option<NpcId> {
        let reserve =
            Rules::reserve([rules.archetypes[usize::from(archetype)].script.summons].into_iter(), size);
        if self.spawned_count + usize::from(size + reserve) > MAX_SPAWNED_NPCS {
            return None;
        }
        let id = self.ledger.allocate_ids(self.shape.id, size + reserve)?;
        let group_layout = GroupLayout {
            archetypes: &vec![archetype; size.into()],
            formation: Formation::Scatter,
            spread_m: (2.0 * SPREAD_PER_MEMBER_M * f32::from(size).sqrt()).min(rules.reach_m),
            heading: None,
            awaits_wave: false,
        };
        let key = self.create_group(rules, now, Group::new(id, home, reserve, now), &group_layout);
        for slot in self.population.entry(key).slots().take(size.into()) {
            self.with_ctx(rules, slot, now, |ctx| {
                ctx.npc_mut().extras = (extras != NpcExtras::default()).then(|| Box::new(extras.clone()));
                ctx.set_owner(owner);
                let before = ReplicatedState { hidden: true, ..ctx.npc().replicated_state(rules) };
                ctx.begin_life();
                ctx.sim.events.push(Event::Respawned { slot: slot as Slot, before });
            });
        }
        Some(id)
    }

    /// Deletes an NPC's group after [`Event::GroupFinished`], if the group is still here. Returns the group's id.
    pub fn delete_group(&mut self, npc: NpcId) -> Option<NpcId> {
        let key = self.group_of(self.find(npc)?);
        let (group, members) = self.group(key);
        let id = group.id;
        self.ledger.deleted += members.len() as u64;
        self.depart(key);
        self.population.remove(key);
        Some(id)
    }

    /// Reads every spawn's receipt, so call it now and then rather than for each command.
    pub fn remove_expired_spawns(&mut self, now: Tick) {
        let skew = self.rules.rate.ticks(CLOCK_SKEW_S);
        self.ledger.spawns.retain(|_, record| now <= record.expires_at.after(skew));
    }
}
