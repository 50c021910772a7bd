//! Leads routes round walls.

use throng_spatial::Vec3;
use throng_terrain::Pathfinder;

use crate::defs::archetype::Archetype;
use crate::defs::rules::Rules;
use crate::defs::spawner::Placement;

/// The body radius used for a route that no spawner uses.
const USUAL_RADIUS_M: f32 = 0.4;

impl Rules {
    /// Adds the corners that take each route round walls, with every door open. A group's home then never leaves
    /// the ground that its members can walk.
    pub fn add_route_corners(&mut self) {
        // For each route that spawners use, its widest archetype.
        let mut uses: Vec<Option<&Archetype>> = vec![None; self.routes.len()];
        let mut routes = std::mem::take(&mut self.routes);
        for spawner in &self.spawners {
            if let Placement::Route(route) = spawner.placement {
                let widest = self.widest_archetype(spawner);
                uses[route] = uses[route].filter(|it| it.radius_m >= widest.radius_m).or(Some(widest));
            }
        }
        let mut pathfinder = Pathfinder::default();
        for (route, used) in routes.iter_mut().zip(uses) {
            let terrain = self.maps[usize::from(route.map)].terrain.with_doors_open();
            if !terrain.has_walls() {
                continue;
            }
            let walker = used.map_or(terrain.walker(USUAL_RADIUS_M), |it| it.walker(&terrain, route.map));
            let fit = |point| {
                let place = terrain.place_under(point);
                walker.nearest_free(place, 1.0 + 2.0 * walker.radius_m()).unwrap_or(place)
            };
            let stops: Vec<Vec3> = route.waypoints.drain(..).map(fit).collect();
            let mut actions = std::mem::take(&mut route.actions).into_iter().peekable();
            for (stop, (&from, &to)) in (0..).zip(stops.iter().zip(stops.iter().cycle().skip(1))) {
                let action = actions.next_if(|&(waypoint, _)| waypoint == stop);
                route.actions.extend(action.map(|(_, action)| (route.waypoints.len() as u32, action)));
                route.waypoints.push(from);
                if route.is_one_way && stop as usize + 1 == stops.len() {
                    break;
                }
                let path = walker.find_path(&mut pathfinder, from, to, u32::MAX);
                if let (throng_terrain::Outcome::Complete, [corners @ .., _]) =
                    (path.outcome, &path.points[..])
                {
                    route.corners.extend((route.waypoints.len() as u32..).take(corners.len()));
                    route.waypoints.extend(corners.iter().map(|corner| corner.at));
                }
            }
        }
        self.routes = routes;
    }
}
