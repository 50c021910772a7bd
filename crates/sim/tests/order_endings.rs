//! Every order ends, exactly once.

use throng_sim::{Command, EntityRef, GameEvent, Input, OrderKind, OrderResult, Outcome, Slot};
use throng_spatial::Vec2;

use crate::harness::{HOME, PLAYER, Run, compile};

fn give_order(run: &mut Run, slot: Slot, order_kind: OrderKind) {
    let command_target = run.command_target(slot);
    let command = Command::Order { order_kind: Some(order_kind), timeout_ticks: None };
    assert!(matches!(
        run.sim.apply(run.now.after(1), Input::Command(command_target, command)),
        Outcome::Applied(_)
    ));
}

fn results(run: &Run) -> Vec<OrderResult> {
    let ended = |(_, game_event): &(_, GameEvent)| {
        if let GameEvent::OrderEnded(_, result) = game_event { Some(*result) } else { None }
    };
    run.game_events.iter().filter_map(ended).collect()
}

#[track_caller]
fn assert_ends(run: &mut Run, result: OrderResult) {
    run.until(1_000, |run| !results(run).is_empty());
    run.steps(100);
    assert_eq!(results(run), [result]);
}

#[test]
fn an_attack_order_turns_round_an_npc_that_is_going_home() {
    let mut run = Run::pack("", "");
    run.until(300, |run| {
        run.put_player(run.position(0) + Vec2::X * 10.0);
        run.state(0) == "returning"
    });
    give_order(&mut run, 0, OrderKind::Attack(EntityRef::Player(PLAYER)));
    run.until(100, |run| !run.strikes().is_empty());
    (run.players[0].health, run.players[0].targetable) = (0.0, false);
    assert_ends(&mut run, OrderResult::Done);
}

#[test]
fn a_member_cannot_be_sent_beyond_its_leaders_reach() {
    let mut run = Run::pack("", "size: 2");
    give_order(&mut run, 1, OrderKind::GoTo((HOME + Vec2::X * 400.0).extend(0.0)));
    assert_ends(&mut run, OrderResult::Unreachable);
}

#[test]
fn an_order_fails_if_the_npc_cannot_move_or_must_attack_itself() {
    let mut run = Run::lone("run: 0m/s", "walls: [{ from: [505, 490], to: [506, 510] }]");
    give_order(&mut run, 0, OrderKind::GoTo((HOME + Vec2::X * 10.0).extend(0.0)));
    assert_ends(&mut run, OrderResult::Unreachable);
    run.game_events.clear();
    let itself = run.sim.npc(0).entity_ref();
    give_order(&mut run, 0, OrderKind::Attack(itself));
    assert_ends(&mut run, OrderResult::TargetLost);
}

#[test]
fn a_pet_gives_up_a_victim_who_is_too_far_from_its_owner() {
    let yaml = "size: 1km\narchetypes: { hound: { extends: std.companion }, post: { sight: 0m, wander: 0m } }
spawners: [{ archetype: hound, area: [500, 500] }, { archetype: post, area: [600, 500] }]";
    let mut run = Run::new(&compile(yaml).unwrap());
    run.put_player(HOME);
    run.write("owner", throng_sim::Value::Entity(Some(PLAYER)));
    let victim = run.sim.npc(1).entity_ref();
    give_order(&mut run, 0, OrderKind::Attack(victim));
    assert_ends(&mut run, OrderResult::Unreachable);
}
