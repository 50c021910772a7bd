//! Every order ends, exactly once.

use throng_sim::{Command, Ending, Instruction, News, Slot, Who};
use throng_spatial::Vec2;

use crate::harness::{HOME, PLAYER, Run, compile};

fn give(run: &mut Run, slot: Slot, instruction: Instruction) {
    let order = run.order(slot);
    let command = Command::Order { instruction: Some(instruction), timeout_ticks: None };
    run.sim.command(run.now.after(1), order, command).unwrap();
}

fn endings(run: &Run) -> Vec<Ending> {
    let ended =
        |(_, news): &(_, News)| if let News::OrderEnded(_, ending) = news { Some(*ending) } else { None };
    run.news.iter().filter_map(ended).collect()
}

#[track_caller]
fn assert_ends(run: &mut Run, ending: Ending) {
    run.until(1_000, |run| !endings(run).is_empty());
    run.steps(100);
    assert_eq!(endings(run), [ending]);
}

#[test]
fn one_that_is_going_home_turns_round_to_attack() {
    let mut run = Run::pack("", "");
    run.until(300, |run| {
        run.put_player(run.position(0) + Vec2::X * 10.0);
        run.state(0) == "returning"
    });
    give(&mut run, 0, Instruction::Attack(Who::Player(PLAYER)));
    run.until(100, |run| !run.strikes().is_empty());
    (run.players[0].health, run.players[0].targetable) = (0.0, false);
    assert_ends(&mut run, Ending::Done);
}

#[test]
fn a_member_cannot_be_sent_beyond_its_leaders_reach() {
    let mut run = Run::pack("", "size: 2");
    give(&mut run, 1, Instruction::GoTo(HOME + Vec2::X * 400.0));
    assert_ends(&mut run, Ending::Unreachable);
}

#[test]
fn one_that_cannot_move_or_is_told_to_attack_itself_says_so() {
    let mut run = Run::lone("run: 0m/s", "walls: [{ from: [505, 490], to: [506, 510] }]");
    give(&mut run, 0, Instruction::GoTo(HOME + Vec2::X * 10.0));
    assert_ends(&mut run, Ending::Unreachable);
    run.news.clear();
    let itself = run.sim.npc(0).who();
    give(&mut run, 0, Instruction::Attack(itself));
    assert_ends(&mut run, Ending::TargetLost);
}

#[test]
fn a_pet_gives_up_a_victim_who_is_too_far_from_its_owner() {
    let yaml = "size: 1km\narchetypes: { hound: { extends: std.companion }, post: { sight: 0m, wander: 0m } }
spawners: [{ archetype: hound, area: [500, 500] }, { archetype: post, area: [600, 500] }]";
    let mut run = Run::new(&compile(yaml).unwrap());
    run.put_player(HOME);
    run.write("owner", throng_sim::Value::Entity(Some(PLAYER)));
    let victim = run.sim.npc(1).who();
    give(&mut run, 0, Instruction::Attack(victim));
    assert_ends(&mut run, Ending::Unreachable);
}
