//! Behaviour trees.

use throng_sim::Value::{Flag, Number};
use throng_spatial::Vec2;

use crate::harness::{HOME, Run, compile, lone_world};

fn tree(root: &str) -> Run {
    Run::lone(&format!("variables: {{ a: false, b: false, n: 0 }}, tree: {root}"), "")
}

#[test]
fn a_pre_empted_action_is_halted_once_before_the_next_starts() {
    let mut run = tree("{ selector: [{ when: a, do: stand, name: high }, { do: stand, name: low }] }");
    run.write("a", Flag(true));
    run.steps(20);
    run.write("a", Flag(false));
    run.steps(20);
    assert_eq!(
        run.decision_log(),
        ["started low", "halted low", "started high", "halted high", "started low"]
    );
}

#[test]
fn only_a_reactive_node_reevaluates_earlier_conditions() {
    for (reactive, sequence, selector) in [(true, "", "high"), (false, "stand", "low")] {
        let mut run = tree(&format!("{{ reactive: {reactive}, sequence: [when: not a, do: stand] }}"));
        run.write("a", Flag(true));
        assert_eq!(run.running_tasks(), sequence);
        let branches = "[{ when: a, do: stand, name: high }, { do: stand, name: low }]";
        let mut run = tree(&format!("{{ reactive: {reactive}, selector: {branches} }}"));
        run.write("a", Flag(true));
        assert_eq!(run.running_tasks(), selector);
    }
}

#[test]
fn a_sequence_does_each_action_once_in_order_and_the_tree_starts_again() {
    let mut run = tree("{ sequence: [add: { n: 1 }, { do: wait, for: 1s }, { do: stand, for: 2s }] }");
    assert_eq!(run.until(100, |run| run.running_tasks() == "stand"), 10);
    assert_eq!(run.variable("n"), Number(1.0));
    assert_eq!(run.until(100, |run| run.running_tasks() == "wait"), 20);
    assert_eq!(run.variable("n"), Number(2.0));
}

#[test]
fn a_parallel_waits_for_all_and_a_race_for_the_first() {
    for (kind, ticks) in [("parallel", 30), ("race", 10)] {
        let both = format!("{kind}: [{{ do: wait, for: 1s }}, {{ do: stand, for: 3s }}]");
        let mut run = tree(&format!("{{ sequence: [{both}, {{ do: stand, name: after }}] }}"));
        assert_eq!(run.running_tasks(), "wait stand");
        assert_eq!(run.until(100, |run| run.running_tasks() == "after"), ticks);
        assert_eq!(run.decision_log().contains(&"halted stand".to_owned()), kind == "race");
    }
    let mut run = tree("{ parallel: [do: wait, when: not a, do: stand] }");
    run.write("a", Flag(true));
    assert_eq!(run.decision_log(), ["started wait", "started stand", "halted wait", "halted stand"]);
}

#[test]
fn repeat_timeout_and_invert_end_when_they_say() {
    for (first, ticks) in [
        ("{ repeat: 3, do: wait, for: 1s }", 30),
        ("{ invert: true, do: wait, timeout: 2s }", 20),
        ("{ invert: true, timeout: 2.5s, sequence: [{ do: wait, for: 1s, repeat: forever }] }", 25),
        ("{ invert: true, when: a }", 0),
        ("{ repeat: forever, add: { n: 1 } }", 0),
    ] {
        let mut run = tree(&format!("{{ sequence: [{first}, {{ do: stand, name: after }}] }}"));
        assert_eq!(run.until(100, |run| run.running_tasks() == "after"), ticks, "{first}");
    }
}

#[test]
fn a_sleeping_npc_wakes_only_when_a_cooldown_ends() {
    let mut run = tree("{ selector: [{ do: wait, for: 1s, cooldown: 10s, add: { n: 1 } }, do: stand] }");
    run.steps(995);
    assert_eq!((run.variable("n"), run.think_count()), (Number(10.0), 19));
}

#[test]
fn a_chance_is_drawn_once_an_attempt_however_often_the_npc_thinks() {
    for stance in ["calm", "combat"] {
        let lucky = "{ chance: 25%, do: wait, for: 1s, add: { n: 1 } }";
        let mut run = tree(&format!("{{ selector: [{lucky}, {{ do: stand, for: 1s, stance: {stance} }}] }}"));
        run.steps(10_000);
        assert!(matches!(run.variable("n"), Number(200.0..300.0)), "{:?}", run.variable("n"));
    }
}

#[test]
fn a_named_tree_is_shared_and_takes_its_callers_settings() {
    let trees = "trees: { nap: { settings: { time: 1s }, root: { do: wait, for: time } } }";
    let naps = "{ sequence: [{ tree: nap, with: { time: 4s } }, tree: nap, { do: stand, name: after }] }";
    for (settings, ticks) in [("", 50), ("time: 2s", 60)] {
        let mut run = Run::lone(&format!("settings: {{ {settings} }}, tree: {naps}"), trees);
        assert_eq!(run.until(100, |run| run.running_tasks() == "after"), ticks);
    }
}

#[test]
fn a_state_is_done_or_has_failed_with_its_tree() {
    for (ending, state) in [("for", "won"), ("timeout", "lost")] {
        let machine = format!(
            "machine: {{ initial: trying, death: dead,
               states: {{ trying: {{ tree: {{ do: wait, {ending}: 2s }} }}, won: {{}}, lost: {{}}, dead: {{}} }},
               transitions: [{{ from: trying, to: lost, when: failed }}, {{ from: trying, to: won, when: done }}] }}"
        );
        assert_eq!(Run::lone(&machine, "").until_state(0, state, 100), 20);
    }
}

#[test]
fn a_tree_hunts_kites_and_calms_down_when_its_target_is_lost() {
    let keys = "attack: { range: 10m }, tree: { selector: [
        { when: target.distance < 4m until 8m, do: keep_away, distance: 8m },
        { when: target.in_range, do: attack }, do: chase, do: go_home ] }";
    let world = compile(&lone_world(keys, "")).unwrap();
    let mut run = Run::new(&world);
    run.put_player(HOME + Vec2::X * 29.0);
    run.until(100, |run| !run.strikes().is_empty());
    assert_eq!(run.animation(&world), "attack");
    let close = run.position(0) - Vec2::X;
    run.put_player(close);
    run.step();
    assert_eq!(run.animation(&world), "keep_away");
    run.until(50, |run| run.running_tasks() == "attack");
    assert!(run.position(0).distance(close) >= 8.0);
    run.players.clear();
    run.until(200, |run| !run.sim.keeps_region_awake());
    let stats = run.think_count();
    run.steps(500);
    assert!(run.position(0).distance(HOME) <= 16.0 && run.think_count() <= stats + 1);
}
