//! Load shedding: which thinks an overloaded node skips.

use throng_sim::{LoadShedding, ThinkStats};
use throng_spatial::Vec2;

use crate::harness::{HOME, Run};

const LEVELS: [LoadShedding; 4] =
    [LoadShedding::Nothing, LoadShedding::SlowCalm, LoadShedding::PauseMinions, LoadShedding::CombatOnly];

#[test]
fn calm_npcs_notice_a_player_within_4_ticks_or_10_when_slowed() {
    for (shedding, ticks) in
        [(LoadShedding::Nothing, 4), (LoadShedding::SlowCalm, 10), (LoadShedding::PauseMinions, 10)]
    {
        let mut run = Run::pack("", "groups: 200");
        run.shedding = shedding;
        run.put_player(HOME + Vec2::X * 20.0);
        assert_eq!(run.until(ticks, |run| run.states().iter().all(|&state| state == "chase")), ticks);
    }
}

#[test]
fn minions_pause_from_the_second_level_and_resume_after() {
    let mut run = Run::pack("minion: true", "");
    run.shedding = LoadShedding::SlowCalm;
    run.put_player(HOME + Vec2::X * 25.0);
    run.until_state(0, "chase", 10);
    run.shedding = LoadShedding::PauseMinions;
    run.step();
    let stood_at = run.position(0);
    run.steps(100);
    assert_eq!(run.position(0), stood_at);
    run.shedding = LoadShedding::Nothing;
    run.until_state(0, "attack", 80);
}

#[test]
fn at_the_last_level_calm_npcs_do_not_think_until_it_ends() {
    let mut run = Run::pack("", "groups: 20");
    run.shedding = LoadShedding::CombatOnly;
    run.put_player(HOME + Vec2::X * 20.0);
    run.steps(200);
    assert_eq!(run.stats, ThinkStats::default());
    run.players.clear();
    run.shedding = LoadShedding::Nothing;
    let mut still_idle: Vec<_> = run.slots().collect();
    run.until(10, |run| {
        still_idle.retain(|&slot| run.state(slot) == "idle");
        still_idle.is_empty()
    });
}

#[test]
fn hits_attacks_and_deaths_are_never_shed() {
    for shedding in LEVELS {
        let mut run = Run::pack("", "");
        run.shedding = shedding;
        run.put_player(HOME + Vec2::X);
        run.hit(0, 10.0);
        assert_eq!(run.state(0), "rallying");
        run.steps(60);
        assert_eq!(run.strikes().len(), 4);
        run.hit(0, 90.0);
        assert_eq!(run.state(0), "dead");
    }
}
