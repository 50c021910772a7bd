//! Leads routes round walls.

use throng_spatial::Vec2;
use throng_terrain::Pathfinder;

use crate::defs::rules::Rules;
use crate::defs::spawner::Placement;

/// The body radius used for a route that no spawner uses.
const USUAL_RADIUS_M: f32 = 0.4;

impl Rules {
    /// Adds the corners that take each route round walls, with every door open. A group's home then never leaves
    /// the ground that its members can walk.
    pub fn add_route_corners(&mut self) {
        // For each route that spawners use, the radius of its widest archetype.
        let mut uses: Vec<Option<f32>> = vec![None; self.routes.len()];
        for spawner in &self.spawners {
            if let Placement::Route(route) = spawner.placement {
                let widest_m = uses[route].get_or_insert(0.0);
                let radii = spawner.archetypes().map(|it| self.archetypes[usize::from(it)].radius_m);
                *widest_m = radii.fold(*widest_m, f32::max);
            }
        }
        let mut pathfinder = Pathfinder::default();
        for (route, used) in self.routes.iter_mut().zip(uses) {
            let radius_m = used.unwrap_or(USUAL_RADIUS_M);
            let mut terrain = self.maps[usize::from(route.map)].terrain.clone();
            let Some(doors) = terrain.grid().map(|grid| grid.doors.len()) else { continue };
            (0..doors).for_each(|door| _ = terrain.set_door(door, true));
            let fit = |point| terrain.nearest_free(point, radius_m, 1.0 + 2.0 * radius_m).unwrap_or(point);
            let stops: Vec<Vec2> = route.waypoints.drain(..).map(fit).collect();
            let mut actions = std::mem::take(&mut route.actions).into_iter().peekable();
            for (stop, (&from, &to)) in (0..).zip(stops.iter().zip(stops.iter().cycle().skip(1))) {
                let action = actions.next_if(|&(waypoint, _)| waypoint == stop);
                route.actions.extend(action.map(|(_, action)| (route.waypoints.len() as u32, action)));
                route.waypoints.push(from);
                if route.is_one_way && stop as usize + 1 == stops.len() {
                    break;
                }
                let path = pathfinder.find(&terrain, from, to, radius_m, u32::MAX);
                if let (throng_terrain::Outcome::Complete, [corners @ .., _]) =
                    (path.outcome, &path.points[..])
                {
                    route.corners.extend((route.waypoints.len() as u32..).take(corners.len()));
                    route.waypoints.extend(corners);
                }
            }
        }
    }
}
