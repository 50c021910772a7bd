//! How the stock state machine chases, attacks, rallies, flees and is stunned.

use throng_sim::{EntityRef, Event, Player};
use throng_spatial::{PlayerId, Vec2};

use crate::harness::{HOME, PLAYER, Run};

/// Out of sight of [`HOME`] and of the packs round it.
const AFAR: Vec2 = Vec2::new(600.0, 500.0);

#[test]
fn a_player_is_chased_within_30_m_and_not_beyond() {
    let mut run = Run::pack("wander: 0m", "");
    run.put_player(HOME + Vec2::X * 30.1);
    for _ in 0..200 {
        run.step();
        assert_ne!(run.state(0), "chase");
    }
    run.put_player(HOME + Vec2::X * 29.9);
    run.until_state(0, "chase", 4);
    run.steps(20);
    assert!(run.position(0).abs_diff_eq(HOME + Vec2::X * 8.0, 0.1) && run.sim.keeps_region_awake());

    run.put_player(AFAR);
    run.step();
    assert_eq!(run.state(0), "patrol");
    assert!(
        run.until(50, |run| !run.sim.keeps_region_awake()) >= 30,
        "it stays awake until it has been reset"
    );
    assert!(run.position(0).abs_diff_eq(HOME, 0.1));
}

#[test]
fn a_target_within_2_m_is_struck_every_one_and_a_half_seconds() {
    let mut run = Run::pack("attack: { damage: 7 }", "");
    let player = HOME + Vec2::Y * 10.0;
    run.put_player(player);
    run.until_state(0, "attack", 30);
    assert!((1.5..=2.0).contains(&run.position(0).distance(player)));
    let began = run.now.0;
    run.steps(50);
    assert_eq!(run.strikes(), [0, 15, 30, 45].map(|ticks| began + ticks));
    assert!(
        matches!(run.events[0].1, Event::AttackedPlayer { slot: 0, player: PLAYER, ref payload, .. } if payload.damage == 7.0)
    );
}

#[test]
fn stepping_in_and_out_of_range_does_not_hasten_strikes() {
    let mut run = Run::pack("", "");
    for tick in 0..200 {
        run.put_player(run.position(0) + Vec2::X * if tick % 2 == 0 { 1.0 } else { -3.0 });
        run.step();
    }
    assert!(run.strikes().len() > 10 && run.strikes().windows(2).all(|pair| pair[1] - pair[0] >= 15));
}

#[test]
fn a_player_who_cannot_be_targeted_is_dropped_at_once() {
    let mut run = Run::pack("", "");
    run.put_player(HOME + Vec2::X * 20.0);
    run.until_state(0, "chase", 4);
    run.players[0].targetable = false;
    run.step();
    assert_eq!((run.state(0), run.sim.npc(0).target()), ("patrol", None));
}

#[test]
fn a_target_unknown_to_the_region_is_kept_for_a_second() {
    let mut run = Run::pack("", "");
    run.put_player(HOME + Vec2::X * 20.0);
    run.until_state(0, "chase", 4);
    run.players.clear();
    assert!(run.until_state(0, "patrol", 11) >= 10);
}

#[test]
fn a_hit_on_one_member_has_the_leader_rally_and_the_rest_retaliate() {
    let mut run = Run::pack("", "size: 3");
    run.put_player(AFAR);
    run.hit(2, 10.0);
    assert_eq!(run.states(), ["rallying", "retaliate", "retaliate"]);
    let stood_at = run.position(0);
    assert_eq!(run.until_state(0, "retaliate", 10), 10);
    assert_eq!(run.position(0), stood_at);

    run.hit(1, 10.0);
    assert_eq!(run.states(), ["retaliate"; 3], "a group that is alert does not rally again");
    assert_eq!(run.until_state(1, "chase", 50), 50);
    run.step();
    assert_eq!(run.states(), ["patrol"; 3]);
}

#[test]
fn retaliation_is_against_the_attacker_and_not_the_nearest_player() {
    let mut run = Run::pack("", "size: 2, spread: 2m");
    run.put_player(AFAR);
    run.players.push(Player::new(PlayerId(2), HOME - Vec2::X * 10.0));
    run.hit(1, 10.0);
    run.steps(20);
    assert!(run.sim.npc(1).target() == Some(EntityRef::Player(PLAYER)) && run.position(1).x > HOME.x + 6.0);
}

#[test]
fn an_npc_flees_below_30_per_cent_until_it_has_no_target() {
    let mut run = Run::pack("", "");
    let player = HOME + Vec2::X;
    run.put_player(player);
    run.hit(0, 35.0);
    run.hit(0, 35.0);
    run.until_state(0, "attack", 12);
    run.hit(0, 1.0);
    assert_eq!(run.state(0), "fleeing");
    run.until_state(0, "idle", 90);
    assert!(run.position(0).distance(player) > 33.0 && run.position(0).x < HOME.x);
}

#[test]
fn only_a_hit_of_more_than_35_per_cent_stuns() {
    let mut run = Run::pack("health: 200", "");
    run.put_player(HOME + Vec2::X * 20.0);
    run.hit(0, 70.0);
    run.until_state(0, "retaliate", 10);
    run.hit(0, 70.5);
    let stood_at = run.position(0);
    assert_eq!(run.until(10, |run| run.state(0) != "stunned"), 10);
    assert_eq!(run.position(0), stood_at);
}

#[test]
fn a_stun_outranks_rallying_and_fleeing_and_another_renews_it() {
    let mut run = Run::pack("settings: { stun_above: 5%, flee_below: 95% }", "");
    run.put_player(HOME + Vec2::X * 5.0);
    run.hit(0, 10.0);
    assert_eq!(run.state(0), "stunned");
    run.until_state(0, "fleeing", 11);
    run.hit(0, 10.0);
    run.steps(5);
    run.hit(0, 10.0);
    assert_eq!(run.until(10, |run| run.state(0) != "stunned"), 10);
}

#[test]
fn an_alert_cancels_no_stun_and_no_flight() {
    for (damage, state) in [(40.0, "stunned"), (30.0, "fleeing")] {
        let mut run = Run::pack("alert: 200ms, settings: { flee_below: 80% }", "size: 2, spread: 2m");
        run.put_player(HOME + Vec2::X * 10.0);
        run.hit(0, damage);
        run.steps(4);
        run.hit(1, 1.0);
        assert!(run.state(0) == state && run.sim.npc(0).entered_at < run.now, "{:?}", run.states());
    }
}
