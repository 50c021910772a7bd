//! Converts an NPC's extras (owner, summoner, lifetime, order, projectile and travel) to and from their stored form.

use throng_proto::game::order;
use throng_proto::log::{self, npc_extras};
use throng_sim::{
    ActiveOrder, CommandId, Crossing, EntityRef, March, NpcExtras, OrderKind, OwnHome, ProjectileState,
    RouteProgress, Rules,
};
use throng_spatial::{NpcId, Tick};

use super::{crowd, modifiers};
use crate::convert::{
    self, finite, ground, player, point, read_area, read_place, read_who, vector, write_place, write_who,
};

pub fn save(rules: &Rules, extras: &NpcExtras) -> log::NpcExtras {
    let active_order = extras.order.map(|active_order| npc_extras::ActiveOrder {
        source: active_order.command.source,
        command: active_order.command.number,
        order: convert::write_order(rules, active_order.order_kind),
        march: if let OrderKind::March(march) = active_order.order_kind {
            Some(save_march(march))
        } else {
            None
        },
        fail_tick: active_order.fail_at.map(|at| at.0),
        unknown_tick: active_order.unknown_deadline.map(|at| at.0),
        route_map: match active_order.order_kind {
            OrderKind::Route(route) => map_name(rules, route),
            _ => String::new(),
        },
    });
    let projectile = extras.projectile.as_ref().map(|projectile| npc_extras::ProjectileState {
        shooter: projectile.shooter.map(write_who),
        credit: projectile.credit.unwrap_or_default().0,
        aimed_at: projectile.aimed_at.map(write_who),
        payload: Some(convert::write_payload(rules, &projectile.payload)),
        climb: projectile.climb,
        swept_tick: projectile.swept_to.map(|at| at.0),
        ..npc_extras::ProjectileState::default()
    });
    let route_progress = extras.route_progress.map(|progress| {
        let route = &rules.routes[progress.route as usize];
        npc_extras::RouteProgress {
            map: map_name(rules, progress.route),
            route: route.name.clone(),
            waypoint: progress.waypoint,
            position: Some(route.waypoints[progress.waypoint as usize].into()),
            arrived_tick: progress.arrived_at.map(|at| at.0),
            pausing: progress.is_pausing,
        }
    });
    log::NpcExtras {
        owner: extras.owner.unwrap_or_default().0,
        summoner: extras.summoner.map(u32::from),
        expires_tick: extras.expires_at.map(|at| at.0),
        heading: vector(extras.heading),
        active_order,
        projectile,
        modifiers: extras.modifiers.0.iter().map(|stack| modifiers::save(rules, stack)).collect(),
        own_home: extras.own_home.map(|home| match home {
            OwnHome::Travelling => write_place(None),
            OwnHome::At(place) => write_place(Some(place)),
        }),
        route_progress,
        crowd: crowd::save(&extras.crowd),
        crossing: extras
            .crossing
            .map(|Crossing { map, link }| npc_extras::Crossing { map: map.into(), link }),
    }
}

/// Loads all but the own health and the modifiers. `archetype` is the NPC's own, used if the archetype of a projectile's
/// shooter no longer exists.
pub fn load(rules: &Rules, archetype: u16, stored: &log::NpcExtras) -> NpcExtras {
    NpcExtras {
        owner: player(stored.owner),
        summoner: stored.summoner.map(|member| member as u16),
        expires_at: stored.expires_tick.map(Tick),
        heading: ground(stored.heading),
        order: stored.active_order.as_ref().and_then(|order| load_order(rules, order)),
        projectile: stored.projectile.as_ref().and_then(|it| load_projectile(rules, archetype, it)),
        own_home: stored.own_home.map(|home| read_place(home).map_or(OwnHome::Travelling, OwnHome::At)),
        route_progress: stored.route_progress.as_ref().and_then(|progress| load_progress(rules, progress)),
        crossing: stored.crossing.map(|it| Crossing { map: it.map as u16, link: it.link }),
        crowd: stored.crowd.as_ref().map(crowd::load).unwrap_or_default(),
        ..NpcExtras::default()
    }
}

fn load_order(rules: &Rules, stored: &npc_extras::ActiveOrder) -> Option<ActiveOrder> {
    let (order, unknown_deadline) = (stored.order.as_ref(), stored.unknown_tick.map(Tick));
    let (order_kind, unknown_deadline) = match (stored.march, order.and_then(|order| order.kind.as_ref())) {
        (Some(march), _) => (OrderKind::March(load_march(march)), unknown_deadline),
        (None, Some(order::Kind::Route(name))) => match find_route(rules, &stored.route_map, name) {
            Some(route) => (OrderKind::Route(route), unknown_deadline),
            // A push has removed the route. The game server is still owed the order's ending, so the order is given a
            // target that is lost already.
            None => (OrderKind::Attack(EntityRef::Npc(NpcId(0), 0)), Some(Tick(0))),
        },
        _ => (convert::read_order(order?)?, unknown_deadline),
    };
    let command = CommandId { source: stored.source, number: stored.command };
    Some(ActiveOrder { command, order_kind, fail_at: stored.fail_tick.map(Tick), unknown_deadline })
}

fn save_march(
    March { area, player, fights, reports_end, is_sealed, is_waiting }: March,
) -> npc_extras::March {
    let (area, player) = (area.map(Into::into), player.unwrap_or_default().0);
    npc_extras::March { area, player, fights, reports_end, sealed: is_sealed, waiting: is_waiting }
}

fn load_march(stored: npc_extras::March) -> March {
    let npc_extras::March { area, fights, reports_end, sealed, waiting, .. } = stored;
    March {
        area: area.map(read_area),
        player: player(stored.player),
        fights,
        reports_end,
        is_sealed: sealed,
        is_waiting: waiting,
    }
}

fn load_projectile(
    rules: &Rules,
    archetype: u16,
    stored: &npc_extras::ProjectileState,
) -> Option<ProjectileState> {
    let payload = stored.payload.clone().unwrap_or_else(|| log::HitPayload {
        ability: stored.ability.clone(),
        archetype: stored.side.clone(),
        overrides_hash: stored.side_overrides_hash,
        damage: stored.damage,
        controls: stored.controls.clone(),
        ..log::HitPayload::default()
    });
    Some(ProjectileState {
        shooter: read_who(stored.shooter),
        credit: player(stored.credit),
        aimed_at: read_who(stored.aimed_at),
        payload: convert::read_payload(rules, &payload, Some(archetype))?,
        climb: stored.climb.map(finite),
        swept_to: stored.swept_tick.map(Tick),
    })
}

/// If a push has moved or removed the NPC's waypoint, the NPC sets off for the waypoint that now has that index, or for the last.
fn load_progress(rules: &Rules, stored: &npc_extras::RouteProgress) -> Option<RouteProgress> {
    let route = find_route(rules, &stored.map, &stored.route)?;
    let (waypoints, position) =
        (&rules.routes[route as usize].waypoints, point(stored.position.unwrap_or_default()));
    let same = (0_u32..).zip(waypoints).filter(|&(_, &point)| point == position).map(|(index, _)| index);
    let kept = same.min_by_key(|index| index.abs_diff(stored.waypoint));
    let arrived_at = kept.and(stored.arrived_tick).map(Tick);
    Some(RouteProgress {
        route,
        waypoint: kept.unwrap_or(stored.waypoint.min(waypoints.len() as u32 - 1)),
        arrived_at,
        is_pausing: stored.pausing && arrived_at.is_some(),
    })
}

fn map_name(rules: &Rules, route: u32) -> String {
    rules.maps[usize::from(rules.routes[route as usize].map)].name.clone()
}

fn find_route(rules: &Rules, map: &str, name: &str) -> Option<u32> {
    let map = rules.maps.iter().position(|it| it.name.eq_ignore_ascii_case(map))?;
    let mut routes = rules.routes.iter();
    let index =
        routes.position(|route| usize::from(route.map) == map && route.name.eq_ignore_ascii_case(name));
    index.map(|index| index as u32)
}
