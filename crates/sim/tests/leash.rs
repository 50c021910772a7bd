//! How far an NPC may go from its home and from its leader.

use throng_spatial::Vec2;

use crate::harness::{HOME, Run, compile};

/// The leash settings of the benchmark world.
const PLAIN_LEASH: &str = "leash: { renew: 0s, reset: false, pace: walk }";

/// Lures the NPC in slot 0 eastwards until it starts to return home.
fn lure(run: &mut Run) {
    run.until(200, |run| {
        run.put_player(run.position(0) + Vec2::X * 10.0);
        run.state(0) == "returning"
    });
}

#[test]
fn past_its_leash_an_npc_walks_home_ignoring_players_and_their_hits() {
    let mut run = Run::pack(PLAIN_LEASH, "");
    lure(&mut run);
    assert!((60.0..60.5).contains(&run.position(0).distance(HOME)));
    run.hit(0, 10.0);
    let ticks = run.until(300, |run| {
        run.put_player(run.position(0) + Vec2::Y);
        assert_eq!(run.sim.npc(0).target(), None);
        run.state(0) != "returning"
    });
    assert!((220..=228).contains(&ticks), "45 m at 2 m/s took {ticks} ticks");
    assert!(run.state(0) == "patrol" && run.position(0).distance(HOME) <= 16.0 && run.strikes().is_empty());
    run.until_state(0, "chase", 4);
}

#[test]
fn a_fleeing_npc_runs_past_its_leash_and_goes_home_once_its_hunter_is_gone() {
    let mut run = Run::pack("settings: { flee_below: 95% }", "");
    run.put_player(HOME + Vec2::X);
    run.hit(0, 10.0);
    run.until(300, |run| {
        run.put_player(run.position(0) + Vec2::X * 5.0);
        assert_eq!(run.state(0), "fleeing");
        run.position(0).distance(HOME) > 80.0
    });
    run.players.clear();
    run.until(600, |run| run.position(0).distance(HOME) <= 16.0);
}

#[test]
fn a_stun_outranks_the_leash_and_the_npc_still_gets_home() {
    let mut run = Run::pack(PLAIN_LEASH, "");
    lure(&mut run);
    run.hit(0, 40.0);
    assert_eq!(run.until(10, |run| run.state(0) != "stunned"), 10);
    run.until_state(0, "returning", 1);
    run.until_state(0, "patrol", 230);
}

#[test]
fn a_member_beyond_reach_rejoins_its_leader() {
    let yaml = "size: 1km\nreach: 40m\narchetypes: { wolf: { sight: 3m, wander: 0m, leash: 500m } }\n\
                spawners: [{ archetype: wolf, area: [500, 500], size: 2, spread: 40m }]";
    let mut run = Run::new(&compile(yaml).unwrap());
    let (away, layout_version) = ((run.position(1) - run.position(0)).normalize(), run.sim.layout_version());
    run.until(150, |run| {
        run.put_player(run.position(1) + away * 2.9);
        assert!(run.position(0).distance(run.position(1)) <= 40.0);
        run.sim.layout_version() != layout_version
    });
    assert!(run.position(0).distance(run.position(1)) <= 20.1);
}
