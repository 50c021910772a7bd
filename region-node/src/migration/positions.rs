//! Keeps a stored group inside its map, and finds its region in the new grid.

use throng_proto::game::{Vector, order::Kind};
use throng_proto::log::{self, Group};
use throng_sim::Rules;
use throng_spatial::{RegionId, Segment, SpaceId, Tick, Vec2, Vec3};
use throng_world::World;

use crate::convert::ground;
use crate::log::{UNPLACED, listed_id};

/// Brings the parts of a group that a smaller map has cut off back inside. A home goes to its spawn point, or else to the
/// nearest edge, and an NPC goes to its home.
pub fn move_inside(rules: &Rules, map: u16, now: Tick, group: &mut Group) {
    let terrain = &rules.maps[usize::from(map)].terrain;
    let bounds = terrain.bounds();
    let load = |stored: Option<log::Segment>| stored.unwrap_or_default().at_rate(rules.rate);
    let is_inside =
        |segment: &Segment| [segment.from(), segment.to()].iter().all(|end| bounds.contains(end.truncate()));
    let standing = |old: &Segment, point: Vec3| {
        let point = bounds.clamp(point.truncate()).extend(point.z);
        let z = if terrain.has_heights() { terrain.floor_m(point) } else { old.to().z };
        Segment::standing(point.with_z(z), old.speed(), now)
    };

    let mut home = load(group.home);
    if !is_inside(&home) {
        let listed = listed_id(group).and_then(|id| rules.find_group(id));
        let place = listed.map_or(home.position(now), |listed| rules.spawn_point(listed).home);
        home = standing(&home, place);
        group.home = Some(home.into());
        // The group then takes its spawner's place as after a push, which also finds its next waypoint.
        listed.into_iter().for_each(|_| group.placement_hash = UNPLACED);
    }
    for npc in &mut group.members {
        let motion = load(npc.motion);
        if !is_inside(&motion) {
            let at_home = home.position(now) + Vec3::new(npc.offset_x, npc.offset_y, 0.0);
            let place = Some(motion.position(now)).filter(|place| bounds.contains(place.truncate()));
            npc.motion = Some(standing(&motion, place.unwrap_or(at_home)).into());
        }
        let path_leaves = |path: &log::NavPath| {
            let corners = path.corners.as_chunks().0.iter().copied().map(Vec2::from_array);
            corners
                .chain(path.goal.map(|goal| Vec3::from(goal).truncate()))
                .any(|point| !bounds.contains(point))
        };
        npc.path.take_if(|path| !is_inside(&motion) || path_leaves(path));
        let is_outside = |point: Option<Vector>| point.is_some_and(|it| !bounds.contains(ground(Some(it))));
        if let Some(extras) = &mut npc.extras {
            extras.own_home.take_if(|home| is_outside(home.position));
        }
        if let Some(combat) = &mut npc.combat
            && combat.aim.take_if(|aim| aim.dash.as_ref().is_some_and(|dash| is_outside(dash.end))).is_some()
        {
            combat.cast = None;
        }
        let order = npc
            .extras
            .as_mut()
            .and_then(|extras| extras.active_order.as_mut()?.order.as_mut()?.kind.as_mut());
        if let Some(Kind::GoTo(goal)) = order {
            [goal.x, goal.y] = bounds.clamp(Vec2::new(goal.x, goal.y)).to_array();
        }
    }
}

/// The point that decides the group's region: its leader, or its home once all members are dead.
pub fn anchor(rules: &Rules, now: Tick, group: &Group) -> Vec2 {
    let leader = group.members.get(group.leader as usize).filter(|leader| leader.health > 0.0);
    leader.map_or(group.home, |leader| leader.motion).unwrap_or_default().at_rate(rules.rate).ground(now)
}

/// The region that is nearest to a point. `None` if the space has no regions.
pub fn nearest_region(world: &World, space: SpaceId, point: Vec2) -> Option<RegionId> {
    let bounds = world.rules.maps.get(space.0 as usize)?.terrain.bounds();
    world.regions.locate(space, bounds.clamp(point))
}
