//! Movement round walls, doors, hills and other NPCs.

use throng_sim::{Input, Outcome, Pathing};
use throng_spatial::Vec2;

use crate::harness::{Run, compile};

/// A wall from north to south, with a door in the middle and a gap at the far south.
fn divided(more: &str, wolf: &str, spawner: &str) -> Run {
    let yaml = format!(
        "size: 60m\nwalls: [{{ from: [30, 0], to: [31, 56] }}]\n{more}
doors: {{ gate: {{ from: [30, 9], to: [31, 11], open: true }} }}
archetypes: {{ wolf: {{ wander: 0m, leash: none, alert: 5min, settings: {{ flee_below: 0% }}, {wolf} }} }}
spawners: [{{ archetype: wolf, {spawner} }}]"
    );
    let mut run = Run::new(&compile(&yaml).unwrap());
    run.put_player(Vec2::new(40.0, 4.0));
    run
}

/// Runs until the first NPC has struck, and returns how far south it went.
fn southmost_on_the_way(run: &mut Run) -> f32 {
    let mut southmost = 0.0_f32;
    run.until(600, |run| {
        assert!(run.sim.terrain().is_free(run.position(0), 0.0), "it is in a wall at {}", run.position(0));
        southmost = southmost.max(run.position(0).y);
        !run.strikes().is_empty()
    });
    southmost
}

#[test]
fn a_wall_hides_a_player_and_a_hit_brings_the_npc_round_it() {
    let mut run = divided("", "", "area: [20, 4]");
    run.steps(50);
    assert_eq!(run.sim.npc(0).target(), None);
    run.hit(0, 1.0);
    run.steps(12);
    assert!(run.explain(0).path.len() > 2 && run.explain(0).pathing == Pathing::Pathing);
    assert!((9.0..11.0).contains(&southmost_on_the_way(&mut run)));
}

#[test]
fn a_door_that_shuts_across_a_path_sends_the_npc_another_way() {
    let mut run = divided("", "", "area: [20, 4]");
    run.hit(0, 1.0);
    run.until(50, |run| run.position(0).x > 28.0);
    run.sim.apply(run.now, Input::Door { name: "gate", open: false });
    assert!(southmost_on_the_way(&mut run) > 56.0);
}

#[test]
fn an_npc_that_a_door_shuts_on_steps_out_of_it() {
    let mut run = divided("", "", "area: [30.5, 10]");
    run.sim.apply(run.now, Input::Door { name: "gate", open: false });
    assert!(
        run.sim.terrain().is_free(run.position(0), 0.4)
            && run.position(0).distance(Vec2::new(30.5, 10.0)) < 2.0
    );
}

#[test]
fn a_body_too_wide_for_a_door_goes_round() {
    let mut run = divided("", "radius: 1.2m", "area: [20, 4]");
    run.hit(0, 1.0);
    assert!(southmost_on_the_way(&mut run) > 56.0);
}

#[test]
fn searches_keep_to_their_budget_and_every_npc_gets_its_turn() {
    let mut run = divided(
        "path_budget: 4000",
        "keep_apart: false",
        "area: { from: [2, 20], to: [20, 50] }, groups: 200",
    );
    for slot in run.slots() {
        let hit = run.command(slot, 1.0);
        assert!(matches!(run.sim.apply(run.now.after(1), hit.input()), Outcome::Applied(_)));
    }
    run.until(900, |run| {
        assert!(std::mem::take(&mut run.stats.path_steps) <= 4000);
        run.states().iter().all(|&state| state == "attack")
    });
    assert!(run.stats.paths_waiting > 0);
}

#[test]
fn a_walker_keeps_to_the_ground_of_a_hill() {
    let hill = "heights: [[0, 0, 0, 0, 0], [0, 6, 0, 8, 0], [0, 0, 0, 0, 0]]";
    let mut run = divided(hill, "", "area: [4, 30]");
    run.put_player(Vec2::new(56.0, 30.0));
    run.hit(0, 1.0);
    let mut highest_m = 0.0_f32;
    run.until(600, |run| {
        let at = run.sim.npc(0).motion.position(run.now);
        assert!((at.z - run.sim.terrain().height(at.truncate())).abs() < 0.4, "{at} is off the ground");
        highest_m = highest_m.max(at.z);
        !run.strikes().is_empty()
    });
    assert!(highest_m > 2.0);
}

#[test]
fn a_route_is_laid_round_walls_and_its_group_waits_at_a_shut_door() {
    let sealed =
        "routes: { round: { waypoints: [[10, 30], [50, 30]] } }\npits: [{ from: [30, 56], to: [31, 60] }]";
    let mut run = divided(sealed, "sight: 0m", "route: round, size: 3, spread: 4m");
    run.sim.apply(run.now, Input::Door { name: "gate", open: false });
    run.steps(400);
    assert!(run.slots().all(|slot| run.position(slot).x < 30.0));
    run.sim.apply(run.now, Input::Door { name: "gate", open: true });
    run.until(400, |run| run.slots().all(|slot| run.position(slot).distance(Vec2::new(50.0, 30.0)) < 4.0));
}

fn closest_pair_m(run: &Run) -> f32 {
    let pairs = run.slots().flat_map(|a| (0..a).map(move |b| run.position(a).distance(run.position(b))));
    pairs.fold(f32::INFINITY, f32::min)
}

#[test]
fn attackers_spread_round_their_victim_and_then_stand_still() {
    for (keys, are_apart) in [("", true), ("keep_apart: false", false)] {
        let mut run = Run::pack(keys, "size: 24, spread: 1m");
        let victim = crate::harness::HOME + Vec2::X * 20.0;
        run.put_player(victim);
        run.steps(200);
        let beyond = run.slots().filter(|&slot| run.position(slot).x > victim.x).count();
        assert_eq!(
            (closest_pair_m(&run) > 0.6, beyond >= 3),
            (are_apart, are_apart),
            "{}",
            closest_pair_m(&run)
        );
        assert!(run.states().iter().filter(|&&state| state == "attack").count() >= 8);
        let courses: Vec<_> = run.npcs().iter().map(|npc| npc.motion).collect();
        run.steps(50);
        assert!(run.npcs().iter().map(|npc| npc.motion).eq(courses), "a crowd at rest costs no bytes");
    }
}

#[test]
fn an_evade_ends_though_a_door_has_shut_just_before_home() {
    let yaml = "size: 80m\nwalls: [{ from: [10, 0], to: [11, 80] }]\ndoors: { gate: { from: [10, 9], to: [11, 11], open: true } }
archetypes: { wolf: { wander: 0m, leash: 20m } }\nspawners: [{ archetype: wolf, area: [9.4, 10] }]";
    let mut run = Run::new(&compile(yaml).unwrap());
    run.until(200, |run| {
        run.put_player(run.position(0) + Vec2::X * 5.0);
        run.sim.npc(0).is_evading()
    });
    run.sim.apply(run.now, Input::Door { name: "gate", open: false });
    run.until(200, |run| !run.sim.npc(0).is_evading());
}
