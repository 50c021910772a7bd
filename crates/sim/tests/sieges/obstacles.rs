//! What NPCs do when obstacles are placed and removed.

use throng_sim::{Command, CrowdControl, Input, OrderResult, SpawnCommand};
use throng_spatial::{Obstacle, Vec3};

use super::{GROUNDS, at, base, wall, zombies};

#[test]
fn a_walker_goes_round_a_wall_that_is_placed_across_its_way() {
    for ground in GROUNDS {
        let mut run = zombies(ground, "", "area: [100, 200]");
        run.send_first_to(at(140.0, 200.0));
        run.steps(20);
        run.place(&[wall(1, [120.0, 190.0], [121.0, 210.0])]);
        run.besiege_until(200, |run| !run.order_ends().is_empty());
        assert_eq!(run.order_ends(), [OrderResult::Done]);
    }
}

#[test]
fn an_npc_that_arrives_from_another_region_checks_its_segment() {
    let mut run = zombies("", "", "area: [100, 200]");
    run.send_first_to(at(140.0, 200.0));
    run.steps(20);
    let (group, members) = run.sim.group(run.sim.group_of(0));
    let (group, members) = (group.clone(), members.to_vec());
    run.place(&[wall(1, [120.0, 190.0], [121.0, 210.0])]);
    run.sim.insert(group, &members);
    run.besiege_until(200, |run| run.order_ends() == [OrderResult::Done]);
}

#[test]
fn a_change_leaves_npcs_that_it_does_not_touch_alone() {
    let mut run = zombies("", "wander: 5m", "area: { from: [50, 50], to: [100, 100] }, groups: 50");
    run.place(&base(Some(100.0)));
    run.steps(50);
    let before = run.npcs();
    run.place(&[wall(9, [150.0, 150.0], [151.0, 160.0])]);
    run.place(&base(Some(50.0)));
    run.remove(1);
    assert_eq!(run.npcs(), before);
}

#[test]
fn an_npc_steps_out_of_a_wall_that_is_dropped_on_it() {
    for ground in GROUNDS {
        let mut run = zombies(ground, "", "area: [100, 200]");
        run.step();
        run.place(&[wall(1, [99.0, 190.0], [103.0, 210.0])]);
        run.besiege_for(100);
        assert!(run.position(0).distance(at(100.0, 200.0)) < 2.0);
    }
}

#[test]
fn an_npc_that_was_cut_off_goes_home_when_the_wall_is_removed() {
    let mut run = zombies("", "", "area: [200, 200]");
    run.send_first_to(at(170.0, 200.0));
    run.until(100, |run| !run.order_ends().is_empty());
    run.place(&base(None));
    run.besiege_for(150);
    assert!(run.position(0).x < 189.0);
    run.remove(1);
    run.besiege_until(200, |run| run.position(0).distance(at(200.0, 200.0)) < 1.5);
}

#[test]
fn a_wall_on_open_ground_stops_sight_and_hits_only_if_it_blocks_sight() {
    for (blocks_sight, is_struck) in [(true, false), (false, true)] {
        let mut run = zombies("", "", "area: [188, 200]");
        run.place(&base(None).into_iter().map(|it| Obstacle { blocks_sight, ..it }).collect::<Vec<_>>());
        run.put_player(at(190.6, 200.0));
        run.besiege_for(50);
        assert_eq!(!run.strikes().is_empty(), is_struck);
    }
}

#[test]
fn a_cached_chase_notices_a_new_wall() {
    let mut run = zombies("", "keep_apart: false", "area: [100, 200]");
    run.put_player(at(114.0, 200.0));
    run.until(20, |run| run.sim.npc(0).wake_at.0 == 0);
    run.place(&[Obstacle { blocks_sight: false, ..wall(1, [107.0, 195.0], [108.0, 205.0]) }]);
    run.besiege_until(100, |run| !run.strikes().is_empty());
}

#[test]
fn a_knockback_stops_at_a_wall() {
    let mut run = zombies("", "", "area: [100, 200]");
    run.place(&[wall(1, [103.0, 190.0], [104.0, 210.0])]);
    let (target, knockback) =
        (run.command_target(0), CrowdControl::Knockback { from: at(99.0, 200.0), distance_m: 10.0 });
    run.sim.apply(run.now.after(1), Input::Command(target, Command::CrowdControl(knockback)));
    run.besiege_for(5);
    assert!((102.0..103.0).contains(&run.position(0).x), "{}", run.position(0));
}

#[test]
fn a_charge_stops_when_a_wall_is_placed_in_its_way() {
    let rush = "abilities: { rush: { range: [4m, 15m], windup: 0.5s, shape: { line: 2m }, charge: 10m/s } }";
    let mut run = zombies("", rush, "area: [100, 200]");
    run.put_player(at(113.0, 200.0));
    run.until(30, |run| run.sim.npc(0).is_dashing(run.now));
    run.place(&[wall(1, [108.0, 180.0], [109.0, 220.0])]);
    run.besiege_for(15);
    assert!(run.position(0).x < 108.0 && run.strikes().is_empty());
}

#[test]
fn a_projectile_in_flight_stops_at_a_new_wall_and_passes_a_removed_one() {
    for ground in GROUNDS {
        let mut run = zombies(ground, "", "area: [50, 50]");
        let (position, heading) = (Vec3::new(100.0, 200.0, 0.0), Vec3::X);
        let (player, lifetime_ticks, damage) = (None, None, None);
        let bolt = SpawnCommand {
            archetype: "bolt",
            position,
            size: 1,
            player,
            lifetime_ticks,
            heading,
            is_projectile: true,
            damage,
        };
        let receipt = run.command_target(0).receipt;
        run.sim.apply(run.now, Input::Spawn(receipt, bolt));
        run.steps(3);
        run.place(&[wall(1, [120.25, 190.0], [120.27, 210.0]), wall(2, [130.0, 190.0], [131.0, 210.0])]);
        assert!((run.sim.npc(1).motion.to().x - 120.25).abs() < 0.2);
        run.remove(1);
        assert!((run.sim.npc(1).motion.to().x - 130.0).abs() < 0.2);
    }
}
