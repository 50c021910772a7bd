//! Obstacles, breaching and marches. The tests play the region's part: they apply each hit to its obstacle.

mod breaching;
mod marching;
mod obstacles;

use throng_sim::{Event, GameEvent, Input, March, MarchCommand, OrderResult, Outcome, Slot};
use throng_spatial::{Obstacle, ObstacleHealth, Rect, Vec2};

use crate::harness::{Run, compile};

/// The inside of the base that [`base`] encloses.
const BASE: Rect = Rect { min: Vec2::splat(190.0), max: Vec2::splat(210.0) };
/// Open ground, and a grid with a wall far from everything.
const GROUNDS: [&str; 2] = ["", "walls: [{ from: [390, 390], to: [391, 391] }]"];

fn at(x: f32, y: f32) -> Vec2 {
    Vec2::new(x, y)
}

fn wall(id: u64, min: [f32; 2], max: [f32; 2]) -> Obstacle {
    Obstacle::filling(id, Rect::new(min.into(), max.into()))
}

/// Four walls round [`BASE`]: 1 is west, 2 east, 3 south and 4 north.
fn base(health: Option<f32>) -> Vec<Obstacle> {
    let walls = [
        wall(1, [189.0, 189.0], [190.0, 211.0]),
        wall(2, [210.0, 189.0], [211.0, 211.0]),
        wall(3, [190.0, 189.0], [210.0, 190.0]),
        wall(4, [190.0, 210.0], [210.0, 211.0]),
    ];
    walls.into_iter().map(|wall| health.map_or(wall, |health| wall.with_health(health))).collect()
}

/// A world of 400 m with one spawner of zombies, given the other keys of the world, the archetype and the spawner.
fn zombies(world: &str, archetype: &str, spawner: &str) -> Run {
    let yaml = format!(
        "size: 400m\n{world}\nspawners: [{{ name: horde, archetype: zombie, {spawner} }}]\narchetypes:
  bolt: {{ projectile: {{}}, run: 10m/s }}
  undead: {{ extends: std.melee, sight: 15m, wander: 0m, settings: {{ flee_below: 0% }} }}
  zombie: {{ extends: undead, {archetype} }}"
    );
    Run::new(&compile(&yaml).unwrap_or_else(|error| panic!("{error}")))
}

impl Run {
    pub fn place(&mut self, set: &[Obstacle]) {
        self.sim.apply(self.now.after(1), Input::Obstacles { set, removed: &[] });
    }

    pub fn remove(&mut self, id: u64) {
        self.sim.apply(self.now.after(1), Input::Obstacles { set: &[], removed: &[id] });
    }

    /// A march of every NPC, whose ends are reported.
    pub fn march_command(&mut self, march: March) -> MarchCommand {
        let (receipt, march) = (self.command_target(0).receipt, March { reports_end: true, ..march });
        MarchCommand {
            receipt,
            march,
            timeout_ticks: None,
            npcs: Vec::new(),
            spawner: None,
            archetype: None,
            within: None,
        }
    }

    pub fn march(&mut self, march: March) {
        let command = self.march_command(march);
        assert!(matches!(self.sim.apply(self.now.after(1), Input::March(&command)), Outcome::Applied(_)));
    }

    /// Every hit on an obstacle so far, as its tick, its NPC and its obstacle.
    pub fn obstacle_hits(&self) -> Vec<(u64, Slot, u64)> {
        let hits = self.events.iter().filter_map(|(tick, event)| match *event {
            Event::HitObstacle { slot, obstacle, .. } => Some((tick.0, slot, obstacle)),
            _ => None,
        });
        hits.collect()
    }

    fn order_ends(&self) -> Vec<OrderResult> {
        let ends = self.game_events.iter().filter_map(|(_, event)| match *event {
            GameEvent::OrderEnded(_, result) => Some(result),
            _ => None,
        });
        ends.collect()
    }

    fn are_all_in(&self, rect: Rect) -> bool {
        self.slots().all(|slot| rect.contains(self.position(slot)))
    }

    /// Applies the hits of the last tick to their obstacles.
    pub fn apply_obstacle_hits(&mut self) {
        let latest = self.events.iter().rev().take_while(|(tick, _)| *tick == self.now);
        for (_, event) in latest.cloned().collect::<Vec<_>>() {
            if let Event::HitObstacle { obstacle: id, damage, .. } = event
                && let Some(&obstacle @ Obstacle { health: Some(health), .. }) =
                    self.sim.terrain().obstacle(id)
            {
                match health.current - damage {
                    ..=0.0 => self.remove(id),
                    current => self.place(&[Obstacle {
                        health: Some(ObstacleHealth { current, ..health }),
                        ..obstacle
                    }]),
                }
            }
        }
    }

    /// As [`Run::until`]. Applies the hits on obstacles, and asserts on every tick that no NPC is inside an obstacle.
    #[track_caller]
    fn besiege_until(&mut self, limit: u32, mut done: impl FnMut(&mut Run) -> bool) -> u32 {
        let end = self.now.after(limit);
        self.until(limit, |run| {
            let marchers = run.slots().filter(|&slot| run.now == end && run.sim.npc(slot).march().is_some());
            marchers.for_each(|slot| {
                println!(
                    "{slot} still marches at {}: {:?} {:?}",
                    run.position(slot),
                    run.sim.npc(slot).path,
                    run.sim.npc(slot).detour()
                )
            });
            for slot in run.slots().filter(|&slot| run.sim.npc(slot).is_alive()) {
                let position = run.position(slot);
                let near = run.sim.terrain().obstacles_in(Rect::around(position, 0.1));
                assert!(
                    near.iter().all(|it| it.distance_m(position) > 0.0),
                    "{slot} is in an obstacle at {position}"
                );
            }
            done(run) || {
                run.apply_obstacle_hits();
                false
            }
        })
    }

    #[track_caller]
    fn besiege_for(&mut self, ticks: u32) {
        let end = self.now.after(ticks);
        self.besiege_until(ticks, |run| run.now == end);
    }

    fn send_first_to(&mut self, goal: Vec2) {
        let order_kind = Some(throng_sim::OrderKind::GoTo(goal.extend(0.0)));
        let target = self.command_target(0);
        self.sim.apply(
            self.now.after(1),
            Input::Command(target, throng_sim::Command::Order { order_kind, timeout_ticks: None }),
        );
    }
}
