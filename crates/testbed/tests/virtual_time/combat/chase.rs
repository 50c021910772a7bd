//! Sets packs on players who walk about a map, and watches every NPC on every tick.

use std::collections::BTreeMap;

use throng_spatial::Tick;
use throng_terrain::{Grid, Pathfinder, Terrain};
use throng_world::World;

use crate::harness::*;

const BUDGET: u64 = 6_000;
const REGIONS: usize = 16;
const PLAYER_M_PER_TICK: f32 = 0.25;
/// One that has not got this far in this many ticks is stuck, unless it has reached the crowd round its victim.
const STUCK: (f32, u64) = (1.0, 100);
const CROWD_M: f32 = 14.0;

/// `map` is the keys that give the map.
pub fn world(map: &str, npcs: usize) -> String {
    format!(
        "{map}\nregions: {{ columns: 4, rows: 4 }}\nborder_margin: 4m\nview: 600m\npath_budget: {BUDGET}
archetypes: {{ wolf: {{ sight: 0m, leash: none, alert: 1h, settings: {{ flee_below: 0% }} }} }}
spawners: [{{ archetype: wolf, groups: {}, size: 5, spread: 6m }}]",
        npcs / 5
    )
}

/// By the map's cells alone, and not by anything that the simulation uses.
fn is_in_a_wall(grid: &Grid, at: Vec2) -> bool {
    let [x, y] = (at / grid.cell_m).to_array().map(|part| part as u32);
    let is_shut = |door: &throng_terrain::Door| {
        !door.open
            && (door.x..door.x + door.width).contains(&x)
            && (door.y..door.y + door.height).contains(&y)
    };
    grid.cells[(y * grid.width + x) as usize].stops_walking() || grid.doors.iter().any(is_shut)
}

struct Chase {
    play: Play,
    terrain: Terrain,
    /// The corners that each player has yet to reach, the last first.
    walks: BTreeMap<u64, Vec<Vec2>>,
    /// Where each NPC last was, and where and when it last made headway.
    tracks: BTreeMap<NpcId, (Vec2, Vec2, Tick)>,
    waits: u64,
    handoffs: u64,
}

/// The players walk for `seconds` and then stand, and every NPC that was set on one has to get to them.
pub fn run(world: World, players: usize, seconds: u32) {
    let terrain = world.rules.maps[0].terrain.clone();
    let homes: Vec<Vec2> = world.rules.spawn_points().map(|point| point.home).collect();
    let options = ClusterOptions { nodes: REGIONS, regions_rest: false, ..Default::default() };
    let play = Play::of(world, options);
    let mut chase =
        Chase { play, terrain, walks: BTreeMap::new(), tracks: BTreeMap::new(), waits: 0, handoffs: 0 };
    for (player, pair) in (1..).zip(homes.chunks(2).take(players)) {
        chase.play.place(player, pair[0]);
        let mut path = Pathfinder::default().find(&chase.terrain, pair[0], pair[1], 0.4, u32::MAX).points;
        path.reverse();
        chase.walks.insert(player, path);
    }
    let ids = chase.play.ids();
    let mut hunters = 0;
    for batch in ids.chunks(5).zip(&homes).collect::<Vec<_>>().chunks(40) {
        for &(pack, &home) in batch {
            let reachable =
                chase.play.puppets.iter().filter(|(_, it)| chase.terrain.can_reach(home, it.position, 0.4));
            let nearest =
                reachable.min_by(|a, b| a.1.position.distance(home).total_cmp(&b.1.position.distance(home)));
            if let Some((&player, _)) = nearest {
                chase.play.hit(player, pack[0], 1, 1.0);
                hunters += pack.len();
            }
        }
        chase.tick();
    }
    assert!(hunters * 10 >= ids.len() * 9, "only {hunters} NPCs have a way to a player");
    (0..seconds * 10).for_each(|_| chase.tick());
    chase.walks.clear();
    let arrived = (0..1_800).any(|_| {
        chase.tick();
        let npcs = chase.play.cluster.groups().flat_map(|(_, _, members)| members);
        npcs.filter(|npc| chase.has_arrived(npc) == Some(true)).count() == hunters
    });
    assert!(arrived, "some never reached their victims");
    assert!(chase.waits > 0 && chase.handoffs > 50, "{} waits and {} handoffs", chase.waits, chase.handoffs);
    assert!(chase.play.cluster.audit().is_clean());
    println!(
        "{hunters} of {} NPCs chased: {} handoffs, {} waits for a search",
        ids.len(),
        chase.handoffs,
        chase.waits
    );
}

impl Chase {
    /// `None` if it is after nobody.
    fn has_arrived(&self, npc: &Npc) -> Option<bool> {
        let victim = self.play.puppets[&npc.target().and_then(Who::player)?.0].position;
        Some(npc.motion.ground(self.play.cluster.now()).distance(victim) <= CROWD_M)
    }

    fn tick(&mut self) {
        for (player, corners) in &mut self.walks {
            let at = &mut self.play.puppets.get_mut(player).unwrap().position;
            corners.pop_if(|corner| corner == at);
            *at = corners.last().map_or(*at, |&corner| at.move_towards(corner, PLAYER_M_PER_TICK));
        }
        self.play.tick();
        self.play.forget_responses();
        for name in (1..=REGIONS).map(|number| format!("node-{number}")) {
            let node = self.play.cluster.node(&name);
            let (stats, regions) = (node.take_stats(), node.simulations().count().max(1) as u64);
            assert!(
                stats.thinks.path_steps <= regions * BUDGET,
                "{name} took {} steps",
                stats.thinks.path_steps
            );
            self.waits += stats.thinks.paths_waiting;
            self.handoffs += stats.handoffs_in;
        }
        let (now, grid, mut tracks) =
            (self.play.cluster.now(), self.terrain.grid().unwrap(), std::mem::take(&mut self.tracks));
        for npc in self.play.cluster.groups().flat_map(|(_, _, members)| members) {
            let at = npc.motion.ground(now);
            let (last, mark, marked_at) = tracks.entry(npc.id).or_insert((at, at, now));
            // After a jump or a handoff only the place itself counts: the ground between was not walked straight.
            let from = if last.distance(at) < 0.5 { *last } else { at };
            let way = (0..=4).map(|part| from.lerp(at, part as f32 / 4.0));
            assert!(
                !way.into_iter().any(|point| is_in_a_wall(grid, point)),
                "{} is in a wall at {at}",
                npc.id
            );
            if mark.distance(at) >= STUCK.0 || self.has_arrived(npc) != Some(false) {
                (*mark, *marked_at) = (at, now);
            }
            assert!(now.since(*marked_at) < STUCK.1, "stuck at {at}: {npc:?}");
            *last = at;
        }
        self.tracks = tracks;
    }
}

#[test]
fn the_check_for_walls_tells_a_wall_and_a_shut_door_from_free_ground() {
    let world =
        crate::harness::world("size: 10m\nwalls: [[2, 2]]\ndoors: { gate: { from: [5, 5], to: [6, 6] } }");
    let grid = world.rules.maps[0].terrain.grid().unwrap();
    assert_eq!(
        [at(2.5, 2.5), at(5.5, 5.5), at(3.0, 2.5)].map(|it| is_in_a_wall(grid, it)),
        [true, true, false]
    );
}
