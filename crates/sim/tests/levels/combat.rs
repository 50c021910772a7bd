//! Fights on stacked floors.

use throng_sim::{Command, CrowdControl, GameEvent};

use super::{SHUT_STAIRS, guard_world, native};
use crate::harness::Run;

const ARCHER: &str =
    "attack: none, abilities: { shot: { range: 20m, cooldown: 1s, damage: 1, projectile: bolt } }";

#[test]
fn nobody_is_seen_or_hit_through_a_floor() {
    let blast =
        "abilities: { nova: { target: self, radius: 10m, cooldown: 1s, damage: 1 } }, attack: { range: 6m }";
    for (archetype, npc_m, player_m) in
        [(blast, 0.0, 4.0), (blast, 4.0, 0.0), (ARCHER, 0.0, 4.0), (ARCHER, 4.0, 0.0)]
    {
        let mut run =
            Run::new(&guard_world(&format!("{archetype}, walk: 0m/s, run: 0m/s"), [30.0, 10.0, npc_m], ""));
        run.put_player_at([31.0, 10.0, player_m]);
        run.steps(30);
        assert_eq!(run.sim.npc(0).target(), None);
        run.hit(0, 1.0);
        run.steps(50);
        assert_eq!(run.strikes(), [0; 0]);
        run.put_player_at([31.0, 10.0, npc_m]);
        run.until(50, |run| !run.strikes().is_empty());
    }
}

#[test]
fn a_player_whose_head_is_at_the_ceiling_is_not_seen_from_the_floor_above() {
    let mut run = Run::new(&guard_world("walk: 0m/s, run: 0m/s", [30.0, 10.0, 4.0], ""));
    run.put_player_at([30.5, 10.0, 2.8]);
    run.steps(30);
    assert_eq!((run.sim.npc(0).target(), run.strikes().len()), (None, 0));
}

#[test]
fn a_guard_chases_a_player_up_the_stairs_and_goes_home() {
    let mut run = Run::new(&guard_world("", [4.0, 2.0, 0.0], ""));
    for step in 0..70_u8 {
        let x = 8.0 + 0.4 * f32::from(step);
        run.put_player_at([x, 2.0, (0.4 * (x - 9.75)).clamp(0.0, 4.0)]);
        run.walk_for(1, |_| {});
    }
    run.events.clear();
    run.walk_until(50, |run| !run.strikes().is_empty());
    assert!(run.feet(0).z > 3.5 && run.feet(0).x > 32.0);
    run.players[0].targetable = false;
    run.walk_until(400, |run| run.is_at(0, [4.0, 2.0, 0.0]));
}

#[test]
fn a_hit_from_the_floor_above_brings_the_npc_up_the_stairs() {
    let mut run = Run::new(&guard_world("", [30.0, 10.0, 0.0], ""));
    // At the very edge of the floor, where the walkable surface has ended.
    run.put_player_at([30.0, 19.95, 4.0]);
    run.hit(0, 1.0);
    run.walk_until(300, |run| !run.strikes().is_empty());
    assert!(run.feet(0).z > 3.5);
}

#[test]
fn a_player_who_jumps_or_stands_on_a_crate_is_still_struck() {
    let mut run = Run::new(&guard_world("", [15.0, 25.0, 0.0], ""));
    run.put_player_at([5.0, 25.0, 1.2]);
    run.walk_until(100, |run| run.strikes().len() >= 3);
    run.events.clear();
    run.walk_until(150, |run| {
        run.put_player_at([15.0, 15.0, [0.0, 0.7, 1.1, 1.2, 1.1, 0.7][run.now.0 as usize % 6]]);
        run.strikes().len() >= 3
    });
    assert!(!run.game_events.iter().any(|(_, it)| matches!(it, GameEvent::CombatLeft { .. })));
}

#[test]
fn an_archer_shoots_from_below_at_a_player_on_the_edge_and_then_stands_still() {
    let mut run = Run::new(&guard_world(ARCHER, [30.0, 10.0, 0.0], SHUT_STAIRS));
    run.put_player_at([30.0, 19.0, 4.0]);
    run.hit(0, 1.0);
    run.until(200, |run| !run.strikes().is_empty());
    let stood_at = run.feet(0);
    run.steps(50);
    assert!(run.feet(0) == stood_at && run.strikes().len() >= 5, "{:?}", run.strikes());
}

#[test]
fn a_shot_that_misses_stops_at_the_floor() {
    let mut run = Run::new(&guard_world(&format!("{ARCHER}, walk: 0m/s, run: 0m/s"), [22.0, 2.0, 4.0], ""));
    run.put_player_at([5.0, 2.0, 0.0]);
    run.until(50, |run| run.sim.slot_count() > 1);
    let end = run.sim.npc(1).motion.to();
    assert!(end.x < 5.0 && end.z > -1.6, "{end}");
}

#[test]
fn a_knockback_follows_the_stairs_for_its_whole_distance() {
    let mut run = Run::new(&guard_world("", [6.0, 2.0, 0.0], ""));
    let from = native([5.0, 2.0, 0.0]).truncate();
    run.give(0, Command::CrowdControl(CrowdControl::Knockback { from, distance_m: 18.0 }));
    run.walk_until(10, |run| run.is_at(0, [24.0, 2.0, 4.0]));
}

#[test]
fn a_charge_follows_the_stairs_and_hits_once() {
    let rush = "attack: none, abilities: { rush: { range: [6m, 20m], windup: 1s, cooldown: 60s, damage: 1, shape: { line: 2m }, charge: 10m/s } }";
    let mut run = Run::new(&guard_world(rush, [5.0, 2.0, 0.0], ""));
    run.put_player_at([17.0, 2.0, 3.0]);
    run.walk_until(60, |run| {
        run.game_events.iter().any(|(_, it)| matches!(it, GameEvent::AbilityLanded { .. }))
    });
    assert!(run.strikes().len() == 1 && run.feet(0).x > 23.0 && run.feet(0).z > 3.5, "{}", run.feet(0));
}

#[test]
fn a_fleeing_npc_keeps_to_its_floor() {
    let mut run = Run::new(&super::world(
        "archetypes: { hare: { wander: 0m, tree: { selector: [{ do: flee }, { do: stand }] } } }
spawners: [{ archetype: hare, area: [30, 15, 4] }]",
    ));
    run.put_player_at([30.0, 10.0, 4.0]);
    run.walk_for(60, |run| assert!(run.feet(0).z > 3.5));
    assert!(run.feet(0).distance([30.0, 10.0, 4.0].into()) > 10.0);
}
