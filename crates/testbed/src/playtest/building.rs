//! Seeded players who build: walls in an NPC's way, obstacles on top of NPCs, and bases round themselves. They also
//! knock obstacles down, and have whole groups march on them.

use throng_spatial::{Area, Footprint, Obstacle, Rect, Vec2, Vec3};
use throng_world::scenario::MarchGoal;

use super::controls::Controls;
use crate::rng::Rng;
use crate::scenario::PLAYER_RADIUS_M;

/// The share of seeds in which players build. The other seeds test the map as its designer made it.
const SEED_SHARE: f32 = 0.5;
/// Long enough for an NPC that a change has left stuck to be found.
const PERIOD_S: f32 = 9.0;
/// NPCs this near to the player are built against, and are sent on marches.
const NEAR_M: f32 = 60.0;
const HEALTHS: [Option<f32>; 4] = [None, Some(30.0), Some(100.0), Some(400.0)];

pub struct Builder {
    /// The number of obstacles placed so far, which is also the latest id.
    placed: u64,
}

impl Builder {
    /// `None` in a seed without building.
    pub fn new(rng: &mut Rng) -> Option<Builder> {
        rng.chance(SEED_SHARE).then_some(Builder { placed: 0 })
    }

    pub fn update(&mut self, controls: &mut Controls) {
        let period = controls.run.world.rules.rate.ticks(PERIOD_S);
        if controls.run.elapsed % period != period / 2 {
            return;
        }
        controls.player = controls.rng.below(controls.run.scenario.players.len() as u64) as usize;
        let Some(here) = controls.position() else { return };
        let npcs = npcs_near(controls, here);
        let nearest =
            npcs.iter().map(|&(_, at)| at).min_by(|a, b| a.distance(here).total_cmp(&b.distance(here)));
        let health = HEALTHS[controls.rng.below(HEALTHS.len() as u64) as usize];
        match (controls.rng.below(8), nearest) {
            (0 | 1, Some(npc)) => self.bar_the_way(controls, npc, here, health),
            (2, Some(npc)) => {
                let footprint = match controls.rng.chance(0.5) {
                    true => Footprint::Circle { radius_m: 0.5 * (1 + controls.rng.below(5)) as f32 },
                    false => Footprint::Box {
                        size: Vec2::new(1.0, 1.0 + controls.rng.below(6) as f32),
                        angle: 0.0,
                    },
                };
                self.place(controls, npc, footprint, health);
            }
            (3 | 4, _) => {
                self.build_base(controls, here, health);
                if controls.rng.chance(0.6) {
                    march(controls, &npcs, here);
                }
            }
            (5, _) => march(controls, &npcs, here),
            _ => knock_down(controls),
        }
    }

    /// Places a wall across the line from an NPC to the player.
    fn bar_the_way(&mut self, controls: &mut Controls, npc: Vec3, here: Vec3, health: Option<f32>) {
        let size = Vec2::new(0.5 * (1 + controls.rng.below(3)) as f32, 4.0 + controls.rng.below(16) as f32);
        let degrees = (here - npc).truncate().to_angle().to_degrees().round().rem_euclid(180.0);
        self.place(
            controls,
            npc.midpoint(here),
            Footprint::Box { size, angle: degrees.to_radians() },
            health,
        );
    }

    /// Places four walls round the player. The first may be weaker than the rest, and may leave a gap.
    fn build_base(&mut self, controls: &mut Controls, here: Vec3, health: Option<f32>) {
        let half_m = 3.0 + controls.rng.below(5) as f32;
        let mut sides = [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y];
        sides.rotate_left(controls.rng.below(4) as usize);
        let mut first =
            Some(([0.0, 0.0, 3.0, 4.0][controls.rng.below(4) as usize], controls.rng.chance(0.4)));
        for side in sides {
            let (shortened_m, is_weak) = first.take().unwrap_or_default();
            let size = side.abs() + side.perp().abs() * (2.0 * half_m + 1.0 - shortened_m);
            let centre = snap(here) + (side * half_m + side.perp() * shortened_m / 2.0).extend(0.0);
            let health = if is_weak { HEALTHS[1] } else { health };
            self.place(controls, centre, Footprint::Box { size, angle: 0.0 }, health);
        }
    }

    /// Places an obstacle, unless it would stand on a player, which a game server would not allow.
    fn place(&mut self, controls: &mut Controls, at: Vec3, footprint: Footprint, health: Option<f32>) {
        let (at, blocks_sight) = (snap(at), controls.rng.chance(0.6));
        let obstacle = Obstacle { blocks_sight, ..Obstacle::new(self.placed + 1, at.truncate(), footprint) };
        let mut players = controls.run.scripted_players.iter().flatten();
        if players.all(|player| obstacle.distance_m(player.position.truncate()) > PLAYER_RADIUS_M)
            && controls.place(health.map_or(obstacle, |full| obstacle.with_health(full)), at.z)
        {
            self.placed += 1;
        }
    }
}

/// Rounds to half a metre, and the height downwards, so that a scenario's text gives exactly the same obstacle.
fn snap(point: Vec3) -> Vec3 {
    (point * 2.0).truncate().round().extend((point.z * 2.0).floor()) / 2.0
}

/// The index and the place of each living NPC near `here` that is nobody's pet.
fn npcs_near(controls: &Controls, here: Vec3) -> Vec<(usize, Vec3)> {
    let run = &*controls.run;
    let wild = (0..run.ids.len()).filter(|&npc| run.scenario.npcs[npc].id.is_some());
    let living =
        wild.filter_map(|npc| Some((npc, run.sample_npc(npc).filter(|it| it.npc.is_alive())?.position)));
    living.filter(|(_, at)| at.distance(here) <= NEAR_M).collect()
}

/// Sends the NPCs to the ground round the player, or after the player.
fn march(controls: &mut Controls, npcs: &[(usize, Vec3)], here: Vec3) {
    let (bounds, here) = (controls.run.world.rules.bounds(), snap(here));
    let corner = |way: f32| controls.round(bounds.clamp(here.truncate() + way * 2.0).extend(0.0)).truncate();
    let mut area = Area::from(Rect::new(corner(-1.0), corner(1.0)));
    if controls.run.walls.terrain.is_level() {
        (area.low_m, area.high_m) = (here.z - 1.0, here.z + 2.0);
    }
    let goal =
        if controls.rng.chance(0.3) { MarchGoal::Player(controls.id()) } else { MarchGoal::Area(area) };
    let fights = controls.rng.chance(0.6);
    controls.march(npcs.iter().map(|&(npc, _)| npc).collect(), goal, fights);
}

/// Removes about half of the obstacles, or damages those that have health.
fn knock_down(controls: &mut Controls) {
    let mut standing: Vec<_> =
        controls.run.walls.terrain.obstacles().map(|it| (it.id, it.health.is_some())).collect();
    standing.sort_unstable();
    for (id, has_health) in standing {
        match controls.rng.below(4) {
            0 if has_health => controls.damage_obstacle(id, 50.0),
            0 | 1 => controls.remove_obstacle(id),
            _ => {}
        }
    }
}
