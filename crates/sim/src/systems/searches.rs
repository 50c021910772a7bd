//! The searches for paths, which share one budget, and doors, which spoil their results.

use std::sync::Arc;

use throng_spatial::{Rect, Tick, Vec2};
use throng_terrain::{Outcome, Path};

use super::think::Mind;
use crate::{Progress, Rules, Simulation, Thinks, Way};

/// No search is begun with less, since a shorter one may lead nowhere. A world's budget is at least this.
pub const MIN_SEARCH_STEPS: u32 = 4_000;
/// One search takes at most this share of the budget, unless that is under the minimum.
const SEARCHES_PER_BUDGET: u32 = 4;
/// A search that found no way is not made again for this long, nor any other for half of it.
const RETRY_S: f32 = 1.0;
/// How many cells are looked at for a place near a goal in the time of one step of a search.
const CELLS_PER_STEP: f32 = 8.0;

impl Simulation {
    /// Serves those who have waited longest first. The rest ask again on the next tick.
    pub(super) fn search(&mut self, rules: &Rules, now: Tick, thinks: &mut Thinks) {
        let seekers = self.seekers.drain(..).filter_map(|slot| {
            let npc = &self.population.npcs[slot as usize];
            let Progress::Seeking(since) = npc.way.as_ref()?.progress else { return None };
            Some((since, npc.id, slot))
        });
        let mut seekers: Vec<_> = seekers.collect();
        seekers.retain(|&(_, _, slot)| self.is_present(self.group_of(slot)));
        seekers.sort_unstable();
        seekers.dedup();
        let share = (rules.path_steps_per_tick / SEARCHES_PER_BUDGET).max(MIN_SEARCH_STEPS);
        let mut left = rules.path_steps_per_tick;
        for (_, _, slot) in seekers {
            if left < MIN_SEARCH_STEPS {
                thinks.paths_waiting += 1;
                continue;
            }
            let steps = Mind::new(self, rules, slot as usize, now).search(left.min(share));
            left -= steps;
            thinks.path_steps += u64::from(steps);
        }
    }

    /// Opens or shuts the door with this name, if there is one. NPCs whose ways it crosses find others.
    pub fn set_door(&mut self, now: Tick, name: &str, open: bool) {
        let Some(index) = self.terrain.find_door(name) else { return };
        let Some(grid) = self.terrain.grid().filter(|_| self.terrain.is_open(index) != open) else { return };
        let (door, rules) = (&grid.doors[index], Arc::clone(&self.rules));
        let corner = |x: u32, y: u32| Vec2::new(x as f32, y as f32) * grid.cell_m;
        let doorway = Rect::new(corner(door.x, door.y), corner(door.x + door.width, door.y + door.height));
        self.terrain.set_door(index, open);
        for slot in 0..self.slot_count() {
            self.population.end_pursuit(slot);
            let npc = &self.population.npcs[slot];
            let (archetype, here) = (npc.archetype(&rules), npc.motion.ground(now));
            let corners = npc.way.iter().flat_map(|way| &way.corners);
            let span = Rect::new(here, here).including(npc.motion.to().truncate());
            let span = corners.fold(span, |span, &corner| span.including(corner));
            if open
                || !npc.is_alive()
                || !span.padded(archetype.radius_m).overlaps(doorway)
                || !self.is_present(self.population.group_of(slot))
            {
                continue;
            }
            let mut mind = Mind::new(self, &rules, slot, now);
            if archetype.projectile.is_some() { mind.take_flight() } else { mind.repair_way() }
        }
    }
}

impl Mind<'_> {
    /// Returns the steps that it took, which are at most `max_steps`.
    fn search(&mut self, max_steps: u32) -> u32 {
        let Some(&Way { goal, slack_m, speed, .. }) = self.npc().way.as_deref() else { return 0 };
        let (sim, from, radius_m) = (&mut *self.sim, self.here, self.archetype.radius_m);
        let mut path = sim.pathfinder.find(&sim.terrain, from, goal, radius_m, max_steps);
        let is_near = path.outcome == Outcome::None;
        if is_near {
            let cell_m = sim.terrain.grid().map_or(1.0, |grid| grid.cell_m);
            let widest_m = ((max_steps / 2) as f32 * CELLS_PER_STEP).sqrt() * cell_m / 2.0;
            let slack_m = slack_m.min(widest_m);
            let looking = (((2.0 * slack_m / cell_m).powi(2) / CELLS_PER_STEP) as u32).min(max_steps / 2);
            if let Some(near) = sim.terrain.nearest_reachable(from, goal, radius_m, slack_m) {
                path = sim.pathfinder.find(&sim.terrain, from, near, radius_m, max_steps - looking);
            }
            path.steps += looking;
        }
        let Path { outcome, points: mut corners, steps } = path;
        let progress = match outcome {
            Outcome::Complete if is_near => Progress::Near,
            Outcome::Complete => Progress::Complete,
            Outcome::Partial if !corners.is_empty() => Progress::Partial,
            Outcome::Partial | Outcome::None => Progress::Blocked,
        };
        corners.reverse();
        match corners.last() {
            // Unchecked, since it may lead out of a place that is too tight.
            Some(&corner) if !self.is_held() => _ = self.start_leg(corner, speed),
            Some(_) => {}
            None => self.pause(),
        }
        let retry_at =
            self.after(if progress == Progress::Blocked || is_near { RETRY_S } else { RETRY_S / 2.0 });
        self.npc_mut().way = Some(Box::new(Way { goal, slack_m, speed, corners, progress, retry_at }));
        steps
    }
}
