//! Groups that patrol a route.

use throng_sim::{LoadShedding, Slot};
use throng_spatial::Vec2;

use crate::harness::{Run, compile};

const CORNERS: [Vec2; 3] = [Vec2::new(100.0, 100.0), Vec2::new(200.0, 100.0), Vec2::new(200.0, 200.0)];

fn caravan(pause: &str, archetype: &str) -> Run {
    let yaml = format!(
        "size: 1km
routes: {{ road: {{ waypoints: [[100, 100], [200, 100], [200, 200]], pause: {pause} }} }}
archetypes: {{ trader: {{ {archetype} }} }}
spawners: [{{ archetype: trader, route: road, size: 3, spread: 10m, respawn: 20s }}]"
    );
    Run::new(&compile(&yaml).unwrap())
}

/// The tolerance allows for a member being half a second, or a metre, behind its position.
fn is_at(run: &Run, slot: Slot, corner: usize) -> bool {
    run.position(slot).distance(CORNERS[corner] + run.sim.npc(slot).offset) < 1.5
}

/// Runs until each of `slots` has stood in its place at the corner.
#[track_caller]
fn visit(run: &mut Run, slots: &[Slot], corner: usize) {
    let mut due = slots.to_vec();
    run.until(1_000, |run| {
        due.retain(|&slot| !is_at(run, slot, corner));
        due.is_empty()
    });
}

#[test]
fn a_group_visits_each_waypoint_in_turn_lap_after_lap() {
    for pause in ["0s", "3s"] {
        let mut run = caravan(pause, "");
        for corner in [1, 2, 0, 1, 2, 0] {
            visit(&mut run, &[0, 1, 2], corner);
        }
        assert!(run.stats.distant < 100, "walking took {} thinks", run.stats.distant);
    }
}

#[test]
fn a_group_rests_at_a_waypoint_for_the_pause() {
    let mut run = caravan("3s", "");
    visit(&mut run, &[0], 1);
    run.until(10, |run| run.now >= run.sim.npc(0).motion.arrival());
    let stood_at = run.position(0);
    assert!(run.until(32, |run| run.position(0) != stood_at) >= 30);
}

#[test]
fn a_group_takes_up_its_route_again_after_a_fight() {
    let mut run = caravan("1s", "");
    run.steps(250);
    run.put_player(run.position(0) - Vec2::Y * 20.0);
    run.until(100, |run| run.states() == ["attack"; 3]);
    run.steps(600);
    assert_eq!(run.states(), ["attack"; 3], "its home and its leash wait for it");
    run.players.clear();
    for corner in [1, 2] {
        visit(&mut run, &[0, 1, 2], corner);
    }
}

#[test]
fn a_leader_that_fought_ahead_of_its_group_waits_for_it_at_the_waypoint() {
    let mut run = caravan("1s", "sight: 3m");
    run.steps(100);
    run.until(200, |run| {
        run.put_player(run.position(0) + Vec2::X * 2.9);
        run.position(0).x > 165.0
    });
    run.players.clear();
    visit(&mut run, &[0, 1, 2], 1);
}

#[test]
fn a_group_goes_on_after_its_leader_dies_and_the_dead_rejoin_it() {
    let mut run = caravan("1s", "");
    run.steps(200);
    run.hit(0, 100.0);
    visit(&mut run, &[1, 2], 1);
    visit(&mut run, &[0, 1, 2], 2);
}

#[test]
fn a_group_that_was_wiped_out_respawns_where_it_fell_and_goes_on() {
    let mut run = caravan("1s", "");
    run.steps(300);
    let fell_at = run.position(0);
    (0..3).for_each(|slot| run.hit(slot, 100.0));
    run.until_state(0, "idle", 200);
    assert!(run.position(0).distance(fell_at) < 1.0);
    visit(&mut run, &[0, 1, 2], 1);
}

#[test]
fn paused_minions_keep_their_home_with_them_and_miss_no_waypoint() {
    let mut run = caravan("1s", "minion: true");
    run.steps(100);
    run.shedding = LoadShedding::PauseMinions;
    run.hit(0, 1.0);
    run.steps(600);
    let home = run.sim.group(run.sim.group_of(0)).0.home.ground(run.now);
    assert!(home.distance(run.position(0)) < 6.0);
    run.shedding = LoadShedding::Nothing;
    visit(&mut run, &[0, 1, 2], 1);
}

#[test]
fn an_always_awake_group_keeps_its_region_running() {
    assert!(
        caravan("0s", "always_awake: true").sim.keeps_region_awake()
            && !caravan("0s", "").sim.keeps_region_awake()
    );
}
