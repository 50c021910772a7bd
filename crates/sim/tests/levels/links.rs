//! Crossing links, and what interrupts a crossing.

use throng_sim::{Command, CrowdControl, Input};
use throng_world::World;

use super::{LADDER, SHUT_STAIRS, guard_world, native, world};
use crate::harness::Run;

const TOP: [f32; 3] = [30.0, 15.0, 4.0];

fn ladder_world(archetype: &str) -> World {
    guard_world(archetype, [30.0, 25.0, 0.0], &format!("{LADDER}\n{SHUT_STAIRS}"))
}

/// A guard that is halfway up the ladder, on its way to [`TOP`].
fn halfway_up(world: &World) -> Run {
    let mut run = Run::new(world);
    run.send_to(0, TOP);
    run.walk_until(100, |run| run.feet(0).z > 2.0);
    run
}

#[test]
fn a_ladder_is_climbed_at_its_own_speed_with_its_action() {
    let world = ladder_world("");
    let mut run = Run::new(&world);
    run.send_to(0, TOP);
    run.walk_until(100, |run| run.animation(&world) == "climb");
    assert!(run.is_at(0, [30.0, 20.8, 0.0]));
    let ticks = run.walk_until(100, |run| run.animation(&world) != "climb");
    assert!((40..=47).contains(&ticks) && run.is_at(0, [30.0, 19.2, 4.0]), "{ticks}");
    run.walk_until(50, |run| run.is_at(0, TOP));
}

#[test]
fn an_upright_ladder_is_climbed_both_ways_on_a_route() {
    let mut run = Run::new(&world(&format!(
        "{SHUT_STAIRS}\nlinks: {{ trapdoor: {{ from: [30, 10, 0], to: [30, 10, 4], speed: 2m/s }} }}
routes: {{ round: {{ waypoints: [[25, 10, 0], [35, 10, 4]], pause: 1s }} }}
archetypes: {{ guard: {{ walk: 2m/s }} }}\nspawners: [{{ archetype: guard, route: round }}]"
    )));
    for stop in [[35.0, 10.0, 4.0], [25.0, 10.0, 0.0], [35.0, 10.0, 4.0]] {
        let mut height_m = run.feet(0).z;
        run.walk_until(200, |run| {
            assert!((run.feet(0).z - std::mem::replace(&mut height_m, run.feet(0).z)).abs() < 0.3);
            run.is_at(0, stop)
        });
    }
}

#[test]
fn an_archetype_without_links_stays_below() {
    let mut run = Run::new(&ladder_world("links: false"));
    run.send_to(0, TOP);
    run.walk_for(150, |run| assert!(run.feet(0).z < 0.5));
}

#[test]
fn a_chaser_climbs_to_its_target_and_strikes_only_from_the_top() {
    let mut run = Run::new(&ladder_world(""));
    run.put_player_at([31.0, 19.0, 4.0]);
    run.hit(0, 1.0);
    run.walk_until(150, |run| !run.strikes().is_empty());
    assert!(run.feet(0).z > 3.8 && run.sim.npc(0).link().is_none());
}

#[test]
fn a_stun_takes_hold_at_the_end_of_a_link_and_a_knockback_is_ignored() {
    let mut run = halfway_up(&ladder_world(""));
    run.give(0, Command::CrowdControl(CrowdControl::Stun { ticks: 60 }));
    let from = native([25.0, 20.0, 0.0]).truncate();
    run.give(0, Command::CrowdControl(CrowdControl::Knockback { from, distance_m: 5.0 }));
    run.walk_for(55, |_| {});
    assert!(run.is_at(0, [30.0, 19.2, 4.0]));
    run.walk_until(50, |run| run.is_at(0, TOP));
}

#[test]
fn an_npc_that_dies_on_a_ladder_lies_at_its_foot() {
    let mut run = halfway_up(&ladder_world(""));
    run.hit(0, 1_000.0);
    assert!(!run.sim.npc(0).is_alive() && run.is_at(0, [30.0, 20.8, 0.0]) && run.sim.npc(0).link().is_none());
}

#[test]
fn a_new_order_waits_for_the_end_of_a_link() {
    let mut run = halfway_up(&ladder_world(""));
    run.send_to(0, [35.0, 25.0, 0.0]);
    run.walk_until(30, |run| run.feet(0).z > 3.8);
    run.walk_until(100, |run| run.is_at(0, [35.0, 25.0, 0.0]));
}

#[test]
fn a_crossing_goes_on_in_another_region() {
    let world = ladder_world("");
    let (mut run, mut other) = (halfway_up(&world), Run::new(&world));
    let (group, members) = run.sim.group(run.sim.groups().next().unwrap());
    other.sim.insert(group.clone(), members);
    other.now = run.now;
    let slot = other.slots().find(|&slot| other.sim.npc(slot).link().is_some()).unwrap();
    run.until(60, |run| {
        assert_eq!(other.feet(slot), run.feet(0));
        other.step();
        run.is_at(0, TOP)
    });
}

#[test]
fn a_chaser_takes_a_drop_only_if_it_could_come_back() {
    let drop = "links: { drop: { from: [30, 19.2, 4], to: [30, 21, 0], one_way: true } }";
    for (stairs, takes_drop) in [("", true), (SHUT_STAIRS, false)] {
        let mut run = Run::new(&guard_world("", TOP, &format!("{drop}\n{stairs}")));
        run.put_player_at([30.0, 27.0, 0.0]);
        run.hit(0, 1.0);
        run.steps(60);
        assert_eq!(run.feet(0).z < 0.5, takes_drop);
    }
}

#[test]
fn a_takeover_puts_an_npc_that_was_shown_on_a_link_at_its_end() {
    let world = ladder_world("");
    let (shown, mut run) = (halfway_up(&world), Run::new(&world));
    run.now = shown.now;
    run.sim.apply(run.now, Input::ShownMotion(shown.sim.npc(0).id, &shown.sim.npc(0).motion));
    assert!(run.is_at(0, [30.0, 19.2, 4.0]));
}
