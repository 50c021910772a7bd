//! Where groups start, and how the dead come back.

use std::sync::Arc;

use throng_spatial::{NpcId, Segment, Tick, Vec2};

use super::think::Mind;
use crate::random::{Dice, Purpose};
use crate::{Event, Group, Memory, Npc, Placement, Route, Rules, Simulation, Slot, Value};

/// Where one group first appears. It depends on the world alone, so every node agrees on it.
#[derive(Clone, Copy, Debug)]
pub struct SpawnPoint {
    pub home: Vec2,
    /// One of [`Rules::maps`].
    pub map: u16,
    spawner: u32,
    number: u32,
    waypoint: u32,
}

impl Rules {
    pub fn spawn_points(&self) -> impl Iterator<Item = SpawnPoint> {
        (0..).zip(&self.spawners).flat_map(move |(index, spawner)| {
            (0..spawner.groups).map(move |number| {
                let (home, waypoint) = match spawner.placement {
                    Placement::Area(area) => {
                        let mut dice =
                            Dice::new(self.seed, spawner.first_id, Tick(number.into()), Purpose::Home);
                        (area.min + area.size() * dice.in_square(), 0)
                    }
                    Placement::Route(route) => {
                        along(&self.routes[route], number as f32 / spawner.groups as f32)
                    }
                };
                let home = self.maps[usize::from(spawner.map)].terrain.bounds().clamp(home);
                SpawnPoint { home, map: spawner.map, spawner: index, number, waypoint }
            })
        })
    }
}

/// The point `share` of the way round a route, and the waypoint after it.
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
    /// Brings groups into the world, each at its first life.
    pub fn populate(&mut self, now: Tick, points: &[SpawnPoint]) {
        let rules = Arc::clone(&self.rules);
        let sizes = points.iter().map(|point| usize::from(rules.spawners[point.spawner as usize].size));
        self.reserve(points.len(), sizes.sum());
        for point in points {
            let (group, members) = new_group(&rules, *point, now);
            let key = self.insert(group, &members);
            for slot in self.population.entry(key).slots() {
                Mind::new(self, &rules, slot, now).begin_life();
            }
        }
        self.changed = Vec::new();
    }
}

fn new_group(rules: &Rules, point: SpawnPoint, now: Tick) -> (Group, Vec<Npc>) {
    let spawner = &rules.spawners[point.spawner as usize];
    let archetype = &rules.archetypes[usize::from(spawner.archetype)];
    let first_id = spawner.first_id.0 + u64::from(point.number) * u64::from(spawner.size);
    let standing = |at: Vec2| {
        Segment::standing(
            rules.maps[usize::from(point.map)].terrain.bounds().clamp(at).extend(0.0),
            archetype.walk,
            now,
        )
    };
    let radius_m = if spawner.size > 1 { spawner.spread_m / 2.0 } else { 0.0 };
    let members = (first_id..first_id + u64::from(spawner.size)).map(NpcId).map(|id| {
        let offset = Dice::new(rules.seed, id, Tick(0), Purpose::Offset).in_circle(radius_m);
        Npc {
            motion: standing(point.home + offset),
            id,
            offset,
            life: 1,
            health: archetype.health,
            heaviest_hit: 0.0,
            archetype: spawner.archetype,
            state: archetype.machine.initial(),
            previous_state: archetype.machine.initial(),
            entered_at: now,
            done_at: Tick::NEVER,
            wake_at: Tick::NEVER,
            target: None,
            give_up_at: Tick::NEVER,
            alerted_until: Tick(0),
            attack_ready_at: Tick(0),
            newly_alerted: false,
            hidden: false,
            outdated: false,
            memory: Memory::new(archetype),
        }
    });
    let group = Group {
        id: NpcId(first_id),
        generation: 0,
        spawner: point.spawner,
        leader: 0,
        home: standing(point.home),
        waypoint: point.waypoint,
        depart_at: Tick::NEVER,
        receipts: Vec::new(),
    };
    (group, members.collect())
}

impl Mind<'_> {
    fn begin_life(&mut self) {
        if self.npc().memory.is_some() {
            return self.think_in_layers();
        }
        self.enter(self.archetype.machine.initial());
        self.sleep(true);
    }

    /// A dead NPC wakes twice: to take its corpse away, and to respawn.
    pub fn lie_dead(&mut self) {
        let npc = self.npc();
        let (respawn_at, vanish_at) = (npc.done_at, npc.entered_at.after(self.archetype.corpse_ticks));
        if self.now >= respawn_at {
            return self.respawn();
        }
        if self.now >= vanish_at && !npc.hidden {
            self.npc_mut().hidden = true;
            self.sim.rearrange();
        }
        let wake_at = if self.npc().hidden { respawn_at } else { respawn_at.min(vanish_at) };
        self.sim.population.wake(self.slot, wake_at);
    }

    fn respawn(&mut self) {
        let (before, owner) = (self.npc().appearance(self.rules), self.npc().owner(self.archetype));
        let index = self.rules.spawners[self.entry().group.spawner as usize].archetype;
        let archetype = &self.rules.archetypes[usize::from(index)];
        self.archetype = archetype;
        self.recounted(|npc| {
            (npc.life, npc.health, npc.hidden) = (npc.life.wrapping_add(1), archetype.health, false);
            (npc.archetype, npc.state, npc.memory) =
                (index, archetype.machine.dead(), Memory::new(archetype));
        });
        if let Some(variable) = archetype.owner {
            self.write_variable(variable.into(), Value::Entity(owner));
        }
        self.jump_to(self.home());
        self.promote();
        self.begin_life();
        self.sim.events.push(Event::Respawned { slot: self.slot as Slot, before });
    }
}
