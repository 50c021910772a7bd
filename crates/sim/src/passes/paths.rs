//! Path searches, which share one budget per tick, and doors, which invalidate paths.

use std::sync::Arc;

use throng_spatial::{Rect, Tick, Vec2};
use throng_terrain::{Outcome, Path};

use crate::think::ThinkCtx;
use crate::{NavPath, PathStatus, Rules, Simulation, ThinkStats};

/// The smallest budget for one search, since a shorter search may lead nowhere. A world's budget is at least this.
pub const MIN_SEARCH_STEPS: u32 = 4_000;
/// One search gets the tick's budget divided by this, but at least [`MIN_SEARCH_STEPS`].
const SEARCHES_PER_BUDGET: u32 = 4;
/// How long a search that could not reach its goal waits to be repeated. Other searches wait half as long.
const RETRY_S: f32 = 1.0;
/// Checking this many cells for a reachable place near a goal costs as much as one step of a search.
const CELLS_PER_STEP: f32 = 8.0;

impl Simulation {
    /// Serves the oldest path requests first. NPCs left over request again on the next tick.
    pub(crate) fn search_paths(&mut self, rules: &Rules, now: Tick, stats: &mut ThinkStats) {
        let path_requests = self.path_requests.drain(..).filter_map(|slot| {
            let npc = &self.population.npcs[slot as usize];
            let PathStatus::Requested(since) = npc.path.as_ref()?.status else { return None };
            Some((since, npc.id, slot))
        });
        let mut path_requests: Vec<_> = path_requests.collect();
        path_requests.retain(|&(_, _, slot)| self.is_present(self.group_of(slot)));
        path_requests.sort_unstable();
        path_requests.dedup();
        let share = (rules.path_steps_per_tick / SEARCHES_PER_BUDGET).max(MIN_SEARCH_STEPS);
        let mut left = rules.path_steps_per_tick;
        for (_, _, slot) in path_requests {
            if left < MIN_SEARCH_STEPS {
                stats.paths_waiting += 1;
                continue;
            }
            let steps = ThinkCtx::new(self, rules, slot as usize, now).search(left.min(share));
            left -= steps;
            stats.path_steps += u64::from(steps);
        }
    }

    /// Opens or shuts the door with this name, if there is one. NPCs whose paths it blocks find new paths.
    pub fn set_door(&mut self, now: Tick, name: &str, open: bool) {
        let Some(index) = self.terrain.find_door(name) else { return };
        let Some(grid) = self.terrain.grid().filter(|_| self.terrain.is_open(index) != open) else { return };
        let (door, rules) = (&grid.doors[index], Arc::clone(&self.rules));
        let corner = |x: u32, y: u32| Vec2::new(x as f32, y as f32) * grid.cell_m;
        let doorway = Rect::new(corner(door.x, door.y), corner(door.x + door.width, door.y + door.height));
        self.terrain.set_door(index, open);
        for slot in 0..self.slot_count() {
            self.population.invalidate_chase(slot);
            let npc = &self.population.npcs[slot];
            let (archetype, position) = (npc.archetype(&rules), npc.motion.ground(now));
            let corners = npc.path.iter().flat_map(|path| &path.corners);
            let span = Rect::new(position, position).including(npc.motion.to().truncate());
            let span = corners.fold(span, |span, &corner| span.including(corner));
            if open
                || !npc.is_alive()
                || !span.padded(archetype.radius_m).overlaps(doorway)
                || !self.is_present(self.population.group_of(slot))
            {
                continue;
            }
            let mut ctx = ThinkCtx::new(self, &rules, slot, now);
            if archetype.projectile.is_some() { ctx.start_flight() } else { ctx.repair_path() }
        }
    }
}

impl ThinkCtx<'_> {
    /// Searches for the NPC's path. Returns the steps used, which are at most `max_steps`.
    fn search(&mut self, max_steps: u32) -> u32 {
        let Some(&NavPath { goal, slack_m, speed, .. }) = self.npc().path.as_deref() else { return 0 };
        let (sim, from, radius_m) = (&mut *self.sim, self.position, self.archetype.radius_m);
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
        let status = match outcome {
            Outcome::Complete if is_near => PathStatus::Near,
            Outcome::Complete => PathStatus::Complete,
            Outcome::Partial if !corners.is_empty() => PathStatus::Partial,
            Outcome::Partial | Outcome::None => PathStatus::Blocked,
        };
        corners.reverse();
        match corners.last() {
            // The first segment is not checked, since it may lead out of a gap that is too narrow for the NPC.
            Some(&corner) if !self.is_movement_blocked() => _ = self.start_segment(corner, speed),
            Some(_) => {}
            None => self.pause(),
        }
        let retry_at =
            self.after(if status == PathStatus::Blocked || is_near { RETRY_S } else { RETRY_S / 2.0 });
        self.npc_mut().path = Some(Box::new(NavPath { goal, slack_m, speed, corners, status, retry_at }));
        steps
    }
}
