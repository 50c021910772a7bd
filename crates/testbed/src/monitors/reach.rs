//! Finds blows that land from too far away, or through a wall.
//!
//! A region acts on positions that are a few ticks old. So a blow is a fault only if it is wrong for every recent
//! position of the attacker and of the victim.

use throng_sim::{Ability, Dash, EntityRef, TargetSelector};
use throng_spatial::{Rect, Shape, Vec2, Vec3};
use throng_terrain::{Cell, Door, Terrain};

use super::GameEvent;
use super::scene::{Body, Scene, Track};
use super::telegraphs::telegraphs_of;

/// An attack that has begun may land this far beyond its range.
const FOLLOW_THROUGH_M: f32 = 1.0;
/// A player this deep in a wall counts as standing at its face.
const WALL_DEPTH_M: f32 = 0.5;
/// Allows for the grid that NPCs move on.
const ROUNDING_M: f32 = 0.1;
/// The distance between the points of a line that are tested for walls. The thinnest wall is 0.25 m.
const SAMPLE_M: f32 = 0.1;
/// On a level, a blow needs a clear line at one of these heights above both bodies' feet.
const BLOW_HEIGHTS_M: [f32; 3] = [1.5, 1.0, 0.5];

pub struct Blow<'a> {
    attacker: &'a Track,
    /// Where the blow may have come from: the attacker's recent positions, or the origins of its shapes.
    origins: Vec<Vec3>,
    attacker_radius_m: f32,
    victim: Body<'a>,
    ability: &'a str,
    /// How far the blow may go between the two bodies' edges, as the world gives it.
    range_m: f32,
    /// What may be added to `range_m` without a fault.
    slack_m: f32,
    /// False for a blast round somebody else, which may go round a corner that hides its victim from the attacker.
    needs_line: bool,
}

impl<'a> Blow<'a> {
    /// `None` unless the event is a blow, a blast, a touch or the launch of a projectile.
    pub fn of(scene: &Scene<'a>, attacker: &'a Track, event: &'a GameEvent) -> Option<Blow<'a>> {
        let (name, victim, is_chosen) = match event {
            GameEvent::Landed { ability, victim, .. } => (ability, *victim, true),
            GameEvent::Attacked { ability, player, .. } => (ability, EntityRef::Player(*player), false),
            _ => return None,
        };
        let (archetype, victim) = (scene.archetype(attacker), scene.body(victim)?);
        let mut slack_m = FOLLOW_THROUGH_M + ROUNDING_M;
        if !scene.terrain.walker(0.0).is_free(victim.position()) {
            slack_m += WALL_DEPTH_M;
        }
        if attacker.seen_at != scene.now {
            // The attacker died as it struck, after a move that its track lacks.
            slack_m += attacker.npc.m_per_s * scene.tick_s() * scene.now.since(attacker.seen_at) as f32;
        }
        // A blast may be centred on another victim, whose own body may be wide.
        let radii = scene.world.rules.archetypes.iter().map(|it| it.radius_m);
        let widest_m = || 2.0 * radii.fold(victim.radius_m, f32::max);
        let mut origins: Vec<Vec3> = attacker.trail.iter().copied().collect();
        let (range_m, needs_line) = match archetype.abilities.iter().find(|ability| *ability.name == **name) {
            // A touch is two boxes that meet, perhaps at their corners.
            None if name == "touch" => {
                let corners_m = archetype.box_m.length() / 2.0 + victim.radius_m * std::f32::consts::SQRT_2;
                ((corners_m - archetype.radius_m - victim.radius_m).max(0.0), true)
            }
            // A shape lands where it was aimed, wherever its chosen victim has gone.
            Some(ability) if is_chosen && ability.shaped.is_some() => return None,
            Some(ability @ &Ability { shaped: Some(shaped), .. }) => {
                let areas: Vec<_> = telegraphs_of(scene, attacker, ability).map(|it| it.area).collect();
                if !areas.is_empty() && !matches!(shaped.dash, Some(Dash::Charge(_))) {
                    origins.clear();
                }
                origins.extend(areas.iter().map(|area| area.origin));
                match (areas.iter().map(|area| area.shape.extent_m()).reduce(f32::max), shaped.shape) {
                    (Some(extent_m), _) => (extent_m - archetype.radius_m, true),
                    (None, Shape::Circle { radius_m }) => (ability.range_m + radius_m + widest_m(), false),
                    (None, Shape::Line { width_m, .. }) => (ability.range_m + width_m / 2.0, true),
                    (None, Shape::Cone { .. }) => (ability.range_m, true),
                }
            }
            Some(ability) if is_chosen && ability.selector.is_hostile() => (ability.range_m, true),
            Some(ability) if is_chosen || ability.projectile.is_some() => return None,
            Some(ability) if ability.selector == TargetSelector::Itself => (ability.radius_m, true),
            Some(ability) if ability.radius_m > 0.0 => {
                slack_m += widest_m();
                (ability.range_m + ability.radius_m, false)
            }
            Some(ability) => (ability.range_m, true),
            None => return None,
        };
        Some(Blow {
            attacker,
            origins,
            attacker_radius_m: archetype.radius_m,
            victim,
            ability: name,
            range_m,
            slack_m,
            needs_line,
        })
    }

    fn positions(&self) -> impl Iterator<Item = (Vec3, Vec3)> {
        self.origins.iter().flat_map(|&from| self.victim.trail.iter().map(move |&to| (from, to)))
    }

    pub fn out_of_reach(&self) -> Option<String> {
        let nearest_m = self.positions().map(|(from, to)| from.distance(to)).fold(f32::INFINITY, f32::min);
        let gap_m = nearest_m - self.attacker_radius_m - self.victim.radius_m;
        let height_m = self.victim.position().z - self.attacker.npc.position.z;
        (gap_m > self.range_m + self.slack_m).then(|| {
            let Blow { ability, range_m, .. } = self;
            let overhead =
                if height_m > *range_m { format!(" and {height_m:.0} m above it") } else { String::new() };
            format!("used `{ability}`, which reaches {range_m:.1} m, on a victim {gap_m:.1} m away{overhead}")
        })
    }

    pub fn through_wall(&self, scene: &Scene) -> Option<String> {
        let terrain = scene.walls.certain(scene.now);
        let is_walled_off = |(from, mut to): (Vec3, Vec3)| {
            if is_wall(terrain, to.truncate()) {
                let Some(face) = terrain.walker(ROUNDING_M).nearest_free(to, 2.0 * WALL_DEPTH_M) else {
                    return false;
                };
                to = face;
            }
            // A blow may pass a corner along either side of the two bodies.
            let side = (to - from).truncate().normalize_or_zero().perp().extend(0.0);
            [0.0, 1.0, -1.0].into_iter().all(|way| {
                crosses_wall(
                    terrain,
                    from + side * way * self.attacker_radius_m,
                    to + side * way * self.victim.radius_m,
                )
            })
        };
        let obstacle = if terrain.level().is_some() { "a wall or a floor" } else { "a wall" };
        (self.needs_line && terrain.has_walls() && self.positions().all(is_walled_off))
            .then(|| format!("used `{}` on a victim on the other side of {obstacle}", self.ability))
    }
}

/// Checks a hit on an obstacle. An NPC strikes an obstacle from no farther than its attack reaches.
pub fn obstacle_out_of_reach(scene: &Scene, track: &Track, id: u64) -> Option<String> {
    let (archetype, obstacle) = (scene.archetype(track), scene.walls.certain(scene.now).obstacle(id)?);
    let range_m = archetype.abilities.iter().find(|it| it.is_plain).map_or(0.0, |attack| attack.range_m);
    let distance_m = track.trail.iter().map(|it| obstacle.distance_m(it.truncate())).reduce(f32::min)?;
    let gap_m = distance_m - archetype.radius_m;
    (gap_m > range_m + FOLLOW_THROUGH_M + ROUNDING_M).then(|| format!("hit an obstacle {gap_m:.1} m away"))
}

fn crosses_wall(terrain: &Terrain, from: Vec3, to: Vec3) -> bool {
    if terrain.level().is_some() {
        return BLOW_HEIGHTS_M.iter().all(|&up_m| !terrain.sees(from + Vec3::Z * up_m, to + Vec3::Z * up_m));
    }
    let (from, to) = (from.truncate(), to.truncate());
    let samples = (from.distance(to) / SAMPLE_M) as u32;
    (1..samples).any(|sample| is_wall(terrain, from.lerp(to, sample as f32 / samples as f32)))
}

/// Whether `point` is in a wall, a shut door or an obstacle, on a grid or open ground. Pits, screens and obstacles that
/// can be seen through stop no hit.
pub fn is_wall(terrain: &Terrain, point: Vec2) -> bool {
    let obstacles = terrain.obstacles_in(Rect::around(point, ROUNDING_M));
    if !terrain.is_level() && obstacles.iter().any(|it| it.blocks_sight && it.distance_m(point) == 0.0) {
        return true;
    }
    let Some(grid) = terrain.grid().filter(|_| terrain.bounds().contains(point)) else { return false };
    let [x, y] = (point / grid.cell_m).to_array().map(|cells| cells as u32);
    let holds = |door: &Door| {
        (door.x..door.x + door.width).contains(&x) && (door.y..door.y + door.height).contains(&y)
    };
    match grid.cells[(y.min(grid.height - 1) * grid.width + x.min(grid.width - 1)) as usize] {
        Cell::Wall => true,
        Cell::Pit => false,
        // The first test spares a look at every door for most points.
        Cell::Open | Cell::Screen => {
            !terrain.is_free(point, 0.0)
                && grid.doors.iter().enumerate().any(|(index, it)| holds(it) && !terrain.is_open(index))
        }
    }
}
