//! Makes packs chase players who walk around a map, and checks every NPC on every tick.

use std::collections::BTreeMap;

use throng_spatial::Tick;
use throng_terrain::{Grid, Pathfinder, Terrain};
use throng_world::World;

use crate::harness::*;

const BUDGET: u64 = 6_000;
const REGIONS: usize = 16;
const PLAYER_M_PER_TICK: f32 = 0.25;
/// An NPC that moves less than this many metres in this many ticks is stuck, unless it has reached the crowd around its
/// target.
const STUCK: (f32, u64) = (1.0, 100);
const CROWD_M: f32 = 14.0;

/// Returns the world's YAML. `map` is the YAML that defines the map.
pub fn world(map: &str, npcs: usize) -> String {
    format!(
        "{map}\nregions: {{ columns: 4, rows: 4 }}\nborder_margin: 4m\nview: 600m\npath_budget: {BUDGET}
archetypes: {{ wolf: {{ sight: 0m, leash: none, alert: 1h, settings: {{ flee_below: 0% }} }} }}
spawners: [{{ archetype: wolf, groups: {}, size: 5, spread: 6m }}]",
        npcs / 5
    )
}

/// Uses only the map's cells, so that the check is independent of the simulation's own terrain queries.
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
    test: TestGame,
    terrain: Terrain,
    /// The waypoints that each player has yet to reach, in reverse order.
    walks: BTreeMap<u64, Vec<Vec2>>,
    /// Each NPC's last position, and the position and tick at which it last made progress.
    tracks: BTreeMap<NpcId, (Vec2, Vec2, Tick)>,
    waits: u64,
    handoffs: u64,
}

/// The players walk for `seconds` and then stop and hit again. Every NPC that is chasing a player must reach that player.
pub fn run(world: World, players: usize, seconds: u32) {
    let terrain = world.rules.maps[0].terrain.clone();
    let homes: Vec<Vec2> = world.rules.spawn_points().map(|point| point.home.truncate()).collect();
    let options = ClusterOptions { nodes: REGIONS, regions_rest: false, ..Default::default() };
    let test = TestGame::of(world, options);
    let mut chase =
        Chase { test, terrain, walks: BTreeMap::new(), tracks: BTreeMap::new(), waits: 0, handoffs: 0 };
    for (player, pair) in (1..).zip(homes.chunks(2).take(players)) {
        chase.test.place(player, pair[0]);
        let mut path = Pathfinder::default().find(&chase.terrain, pair[0], pair[1], 0.4, u32::MAX).points;
        path.reverse();
        chase.walks.insert(player, path);
    }
    let ids = chase.test.ids();
    let (mut hunters, mut hits) = (0, Vec::new());
    for batch in ids.chunks(5).zip(&homes).collect::<Vec<_>>().chunks(40) {
        for &(pack, &home) in batch {
            let reachable = chase
                .test
                .scripted_players
                .iter()
                .filter(|(_, it)| chase.terrain.can_reach(home, it.position, 0.4));
            let nearest =
                reachable.min_by(|a, b| a.1.position.distance(home).total_cmp(&b.1.position.distance(home)));
            if let Some((&player, _)) = nearest {
                chase.test.hit(player, pack[0], 1, 1.0);
                hunters += pack.len();
                hits.push((player, pack[0]));
            }
        }
        chase.tick();
    }
    assert!(hunters * 10 >= ids.len() * 9, "only {hunters} NPCs have a way to a player");
    (0..seconds * 10).for_each(|_| chase.tick());
    chase.walks.clear();
    // The wolves know only where they last saw or heard their victims.
    for batch in hits.chunks(40) {
        batch.iter().for_each(|&(player, npc)| _ = chase.test.hit(player, npc, 1, 1.0));
        chase.tick();
    }
    let arrived = (0..1_800).any(|_| {
        chase.tick();
        let npcs = chase.test.cluster.groups().flat_map(|(_, _, members)| members);
        npcs.filter(|npc| chase.has_arrived(npc) == Some(true)).count() == hunters
    });
    assert!(arrived, "some never reached their victims");
    assert!(chase.waits > 0 && chase.handoffs > 50, "{} waits and {} handoffs", chase.waits, chase.handoffs);
    assert!(chase.test.cluster.audit().is_clean());
    println!(
        "{hunters} of {} NPCs chased: {} handoffs, {} waits for a search",
        ids.len(),
        chase.handoffs,
        chase.waits
    );
}

impl Chase {
    /// `None` if the NPC has no player as its target.
    fn has_arrived(&self, npc: &Npc) -> Option<bool> {
        let victim = self.test.scripted_players[&npc.target().and_then(EntityRef::player)?.0].position;
        Some(npc.motion.ground(self.test.cluster.now()).distance(victim) <= CROWD_M)
    }

    fn tick(&mut self) {
        for (player, corners) in &mut self.walks {
            let at = &mut self.test.scripted_players.get_mut(player).unwrap().position;
            corners.pop_if(|corner| corner == at);
            *at = corners.last().map_or(*at, |&corner| at.move_towards(corner, PLAYER_M_PER_TICK));
        }
        self.test.tick();
        self.test.clear_responses();
        for name in (1..=REGIONS).map(|number| format!("node-{number}")) {
            let node = self.test.cluster.node(&name);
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
            (self.test.cluster.now(), self.terrain.grid().unwrap(), std::mem::take(&mut self.tracks));
        for npc in self.test.cluster.groups().flat_map(|(_, _, members)| members) {
            let at = npc.motion.ground(now);
            let (last, mark, marked_at) = tracks.entry(npc.id).or_insert((at, at, now));
            // After a jump or a handoff, check only the new position: the NPC did not walk there in a straight line.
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
