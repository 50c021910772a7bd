//! Death, respawning, leadership, and hits that are repeated or late.

use throng_sim::{Event, Outcome};
use throng_spatial::{Tick, Vec2};

use crate::harness::{HOME, PLAYER, Run};

fn leader(run: &Run) -> u16 {
    run.sim.group(run.sim.group_of(0)).0.leader
}

#[test]
fn a_corpse_stays_where_it_fell_then_goes_and_the_npc_respawns_with_a_new_life() {
    let mut run = Run::pack("corpse: 3s", "respawn: 10s");
    run.until_state(0, "patrol", 50);
    run.steps(5);
    run.hit(0, 100.0);
    let fell_at = run.position(0);
    assert!(matches!(run.events[..], [(_, Event::Died { slot: 0, credit: Some(PLAYER), .. })]));
    assert!(run.state(0) == "dead" && fell_at != HOME && !run.sim.keeps_region_awake());

    assert_eq!(run.until(30, |run| run.sim.npc(0).hidden), 30);
    assert_eq!(run.position(0), fell_at);
    assert_eq!(run.until_state(0, "idle", 70), 70);
    let npc = run.sim.npc(0);
    assert_eq!((npc.life, npc.health, npc.hidden, run.position(0)), (2, 100.0, false, HOME));
    assert!(matches!(run.events[1].1, Event::Respawned { slot: 0, before } if before.life == 1));
}

#[test]
fn a_respawn_is_on_time_however_old_the_world() {
    // Each wait spans a moment at which a count of ticks could run out of bits.
    for bits in [29, 30, 31, 32, 40] {
        let mut run = Run::pack("", "respawn: 10s");
        run.now = Tick((1 << bits) - 50);
        run.steps(5);
        run.hit(0, 100.0);
        assert_eq!(run.until_state(0, "idle", 200), 100, "{bits}");
    }
}

#[test]
fn with_respawn_never_the_dead_stay_dead() {
    let mut run = Run::pack("", "respawn: never");
    run.hit(0, 100.0);
    run.steps(5_000);
    assert_eq!((run.state(0), run.sim.npc_count()), ("dead", 1));
}

#[test]
fn the_next_living_member_leads_and_keeps_the_lead_when_the_first_returns() {
    let mut run = Run::pack("", "size: 4, respawn: 20s");
    run.put_player(Vec2::ZERO);
    run.hit(1, 100.0);
    assert_eq!(leader(&run), 0);
    run.steps(100);
    run.hit(0, 100.0);
    assert_eq!((leader(&run), run.state(2)), (2, "rallying"));
    run.until(200, |run| run.sim.npc(0).is_alive());
    assert_eq!(leader(&run), 2);
}

#[test]
fn the_first_to_respawn_leads_a_group_that_was_wiped_out() {
    let mut run = Run::pack("", "size: 3");
    for slot in [1, 0, 2] {
        run.hit(slot, 100.0);
    }
    run.until(300, |run| run.sim.npc(1).is_alive());
    assert_eq!(leader(&run), 1);
}

#[test]
fn a_hit_applies_once_however_often_it_comes() {
    let mut run = Run::pack("leash: none", "");
    let hit = run.command(0, 10.0);
    for _ in 0..200 {
        assert_ne!(run.apply(hit), Outcome::StaleLife);
    }
    assert_eq!((run.sim.npc(0).health, run.apply(hit)), (90.0, Outcome::NotTaken));
}

#[test]
fn a_hit_on_an_earlier_life_does_nothing() {
    let mut run = Run::pack("", "respawn: 1s");
    let (lethal, late) = (run.command(0, 100.0), run.command(0, 10.0));
    run.apply(lethal);
    assert_eq!(run.apply(late), Outcome::StaleLife);
    run.until_state(0, "idle", 10);
    assert_eq!(run.apply(late), Outcome::StaleLife);
    assert!(matches!(run.apply(lethal), Outcome::Applied(_)));
    assert_eq!(run.sim.npc(0).health, 100.0);
}
