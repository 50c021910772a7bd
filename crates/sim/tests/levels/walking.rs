//! Spawning and walking on stacked floors.

use throng_sim::{Command, CommandId, GameEvent, Input, March, OrderResult, Outcome, Receipt, SpawnCommand};
use throng_spatial::{Area, Obstacle, Rect, Vec3};

use super::{SHUT_STAIRS, guard_world, native, world};
use crate::harness::{PLAYER, Run};

fn order_result(run: &Run) -> Option<OrderResult> {
    run.game_events
        .iter()
        .find_map(|(_, it)| if let GameEvent::OrderEnded(_, result) = it { Some(*result) } else { None })
}

#[test]
fn npcs_spawn_and_wander_on_the_floor_of_their_area() {
    let mut run = Run::new(&world(
        "archetypes: { rat: { wander: 6m } }
spawners:
  - { name: below, archetype: rat, groups: 10, area: { from: [28, 8, 0], to: [38, 18, 1] } }
  - { name: above, archetype: rat, groups: 10, area: { from: [28, 8, 4], to: [38, 18, 5] } }",
    ));
    let starts: Vec<Vec3> = run.slots().map(|slot| run.feet(slot)).collect();
    run.walk_for(300, |run| {
        for slot in run.slots() {
            let floor_m = if run.explain(slot).spawner.unwrap() == "above" { 4.0 } else { 0.0 };
            assert!((run.feet(slot).z - floor_m).abs() < 0.3, "{}", run.feet(slot));
        }
    });
    assert!(run.slots().all(|slot| run.feet(slot) != starts[slot as usize]));
}

#[test]
fn bodies_on_different_floors_do_not_push_each_other() {
    let mut run = Run::new(&world(
        "archetypes: { post: { wander: 0m, radius: 1m } }
spawners: [{ name: a, archetype: post, area: [30, 10, 0] }, { name: b, archetype: post, area: [30, 10, 4] }]",
    ));
    run.steps(50);
    assert!(run.slots().all(|slot| run.feet(slot).truncate() == [30.0, 10.0].into()));
    assert!((run.feet(0).z - run.feet(1).z).abs() > 3.5);
}

#[test]
fn an_order_to_the_point_overhead_leads_up_the_stairs() {
    let mut run = Run::new(&guard_world("", [30.0, 10.0, 0.0], ""));
    run.send_to(0, [30.0, 10.0, 4.0]);
    run.walk_until(300, |run| order_result(run).is_some());
    assert!(order_result(&run) == Some(OrderResult::Done) && run.is_at(0, [30.0, 10.0, 4.0]));
}

#[test]
fn a_door_that_shuts_on_the_stairs_cuts_off_the_upper_floor_until_it_opens() {
    let mut run = Run::new(&guard_world("", [5.0, 2.0, 0.0], &SHUT_STAIRS.replace("false", "true")));
    run.send_to(0, [30.0, 10.0, 4.0]);
    run.walk_until(100, |run| run.feet(0).x > 12.0);
    run.sim.apply(run.now, Input::Door { name: "hatch", open: false });
    run.walk_for(100, |run| assert!(run.feet(0).x < 19.5));
    assert_eq!(order_result(&run), Some(OrderResult::Unreachable));

    run.sim.apply(run.now, Input::Door { name: "hatch", open: true });
    run.send_to(0, [30.0, 10.0, 4.0]);
    run.walk_until(300, |run| run.is_at(0, [30.0, 10.0, 4.0]));
}

#[test]
fn a_formation_patrols_between_floors() {
    let mut run = Run::new(&world(
        "archetypes: { guard: { walk: 3m/s, run: 5m/s } }
routes: { round: { waypoints: [[30, 10, 0], [30, 10, 4]], pause: 2s } }
spawners: [{ archetype: guard, route: round, size: 3, spread: 3m, formation: wedge }]",
    ));
    for stop in [[30.0, 10.0, 4.0], [30.0, 10.0, 0.0], [30.0, 10.0, 4.0]] {
        run.walk_until(400, |run| run.slots().all(|slot| run.feet(slot).distance(stop.into()) < 2.5));
    }
}

#[test]
fn go_to_and_inside_tell_floors_apart() {
    let mut run = Run::new(&world(
        "areas: { loft: { from: [28, 8, 4], to: [32, 12, 6] } }
archetypes:
  maid: { tree: { selector: [{ when: loft.inside, do: stand }, { do: go_to, to: loft }] } }
spawners: [{ archetype: maid, area: [30, 10, 0] }]",
    ));
    run.walk_until(600, |run| run.running_tasks().contains("stand"));
    assert!(run.feet(0).z > 3.5 && run.feet(0).x >= 28.0);
}

#[test]
fn a_noise_overhead_is_investigated_on_its_own_floor() {
    let mut run = Run::new(&guard_world("", [30.0, 10.0, 0.0], ""));
    run.sim.apply(run.now, Input::Noise { position: native([30.0, 10.0, 5.0]), radius_m: 20.0 });
    run.walk_until(600, |run| run.feet(0).distance([30.0, 10.0, 4.0].into()) < 3.0);
}

/// How far north a walker goes between two points that water lies between. A road leads round the water's north end.
fn northmost(costs: &str) -> f32 {
    let surfaces = "surfaces:
  water: { boxes: [{ from: [24, -1, -1], to: [32, 14, 1] }] }
  road: { boxes: [{ from: [21, 22, -1], to: [39, 25, 1] }, { from: [21, 6, -1], to: [23, 25, 1] }, { from: [36, 6, -1], to: [39, 25, 1] }] }";
    let mut run = Run::new(&guard_world(&format!("costs: {{ {costs} }}"), [22.0, 8.0, 0.0], surfaces));
    let mut northmost = 0.0_f32;
    run.send_to(0, [37.0, 8.0, 0.0]);
    run.walk_until(300, |run| {
        northmost = northmost.max(run.feet(0).y);
        run.is_at(0, [37.0, 8.0, 0.0])
    });
    northmost
}

#[test]
fn costs_keep_npcs_out_of_water_and_on_roads() {
    assert!(northmost("water: 1") < 8.5);
    assert!((13.5..16.0).contains(&northmost("water: never")));
    assert!(northmost("water: 10, ground: 10, road: 1") > 21.5);
}

#[test]
fn a_route_whose_corners_are_in_water_is_walked_by_an_npc_that_does_not_swim() {
    // The shortest way bends round the pedestal, which stands in the water.
    for walker in ["{ archetype: hen, route: way }", "{ archetype: lone_hen, area: [5, 6, 0] }"] {
        let mut run = Run::new(&world(&format!(
            "surfaces: {{ water: {{ boxes: [{{ from: [-1, 9, -1], to: [9, 15, 1] }}] }} }}
routes: {{ way: {{ waypoints: [[5, 6, 0], [5, 18, 0]], pause: 1s }} }}
archetypes:
  duck: {{ walk: 2m/s }}
  hen: {{ walk: 2m/s, costs: {{ water: never }} }}
  lone_hen: {{ extends: hen, tree: {{ do: take_route, route: way }} }}
spawners: [{{ archetype: duck, route: way }}, {walker}]"
        )));
        for stop in [[5.0, 18.0, 0.0], [5.0, 6.0, 0.0], [5.0, 18.0, 0.0]] {
            run.until(400, |run| run.feet(1).distance(stop.into()) < 2.0);
        }
    }
}

fn with_pet(keys: &str, at: [f32; 3]) -> Run {
    let mut run = Run::new(&world(&format!("{keys}\narchetypes: {{ dog: {{ extends: std.companion }} }}")));
    run.put_player_at(at);
    let spawn = SpawnCommand {
        archetype: "dog",
        position: native(at),
        size: 1,
        player: Some(PLAYER),
        lifetime_ticks: None,
        heading: Vec3::ZERO,
        is_projectile: false,
        damage: None,
    };
    let receipt = Receipt::new(CommandId { source: 2, number: 1 }, run.now.after(100));
    assert!(matches!(run.sim.apply(run.now, Input::Spawn(receipt, spawn)), Outcome::Spawned(_)));
    run.steps(20);
    run
}

#[test]
fn a_pet_walks_up_to_an_owner_who_is_overhead() {
    let mut run = with_pet("", [30.0, 10.0, 0.0]);
    run.put_player_at([30.0, 10.0, 4.0]);
    let ticks = run.walk_until(300, |run| run.feet(0).distance([30.0, 10.0, 4.0].into()) < 3.5);
    assert!(ticks > 30, "the pet walks, and does not teleport");
}

#[test]
fn a_pet_stays_on_the_ground_under_a_flying_owner() {
    let mut run = with_pet(SHUT_STAIRS, [10.0, 15.0, 0.0]);
    run.put_player_at([12.0, 24.0, 15.0]);
    run.walk_until(100, |run| run.feet(0).distance([12.0, 24.0, 0.0].into()) < 3.5);
    run.put_player_at([25.0, 15.0, 15.0]);
    run.walk_for(50, |run| assert!(run.feet(0).z < 0.5, "the owner has not landed on the upper floor"));
    run.put_player_at([25.0, 15.0, 4.0]);
    run.walk_until(20, |run| run.feet(0).z > 3.5);
}

#[test]
fn a_pet_waits_below_an_owner_who_is_on_a_ledge() {
    let mut run = with_pet("", [15.0, 12.0, 0.0]);
    run.put_player_at([5.0, 12.0, 2.5]);
    run.walk_for(100, |run| assert!(run.feet(0).z < 0.5));
    assert!(run.feet(0).distance([5.0, 12.0, 0.0].into()) < 5.0, "{}", run.feet(0));
}

#[test]
fn a_revived_npc_stays_on_its_floor() {
    let mut run = Run::new(&guard_world("", [30.0, 10.0, 4.0], ""));
    run.hit(0, 1_000.0);
    run.give(0, Command::Revive(1.0));
    run.steps(10);
    assert!(run.sim.npc(0).is_alive() && run.is_at(0, [30.0, 10.0, 4.0]));
}

#[test]
fn explain_gives_places_as_the_editor_shows_them() {
    let run = Run::new(&guard_world("variables: { post: [30, 10, 4] }", [5.0, 5.0, 0.0], ""));
    assert!(run.explain(0).to_string().contains("[30.0, 10.0, 4.0]"), "{}", run.explain(0));
}

#[test]
fn a_march_takes_the_stairs_to_the_floor_of_its_area_and_breaks_a_barricade_there() {
    let keys = "spawners: [{ archetype: zombie, area: { from: [22, 8, 0], to: [38, 18, 0] }, groups: 8 }]
archetypes: { zombie: { wander: 0m, breach: { damage: 20 } } }";
    let mut run = Run::new(&world(keys));
    let area_between = |one, other| {
        let (min, max) = (native(one).min(native(other)), native(one).max(native(other)));
        Area { rect: Rect::new(min.truncate(), max.truncate()), low_m: min.z, high_m: max.z }
    };
    let (barricade, hall) = (
        area_between([24.0, -1.0, 4.0], [25.0, 21.0, 6.0]),
        area_between([30.0, 8.0, 3.5], [38.0, 18.0, 4.5]),
    );
    let (low_m, high_m) = (barricade.low_m, barricade.high_m);
    run.place(&[Obstacle { low_m, high_m, ..Obstacle::filling(1, barricade.rect).with_health(400.0) }]);
    run.march(March::to_area(hall, false));
    run.walk_until(600, |run| {
        run.apply_obstacle_hits();
        run.npcs().iter().all(|npc| npc.march().is_none())
    });
    assert!(run.obstacle_hits().len() >= 20);
    assert!(run.npcs().iter().all(|npc| hall.contains(npc.motion.position(run.now))));
}
