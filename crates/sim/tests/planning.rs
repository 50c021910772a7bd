//! Goal planners and sensors.

use throng_sim::Value::{Flag, Number};
use throng_spatial::Vec2;

use crate::harness::{HOME, Run, compile, lone_world};

const WARMTH: &str = "
variables: { warm: false, axe: false, logs: 0, shop_open: false },
planner: { goals: { keep_warm: { want: warm } }, actions: {
  gather: { for: 1s, cost: 5, add: { logs: 1 } },
  buy_axe: { for: 1s, cost: 2, needs: shop_open, set: { axe: true } },
  chop: { for: 1s, needs: axe, add: { logs: 1 } },
  burn: { for: 1s, needs: logs >= 2, set: { warm: true }, add: { logs: -2 } } } }";

fn plan(run: &Run) -> String {
    run.explain(0).layers[0].plans.iter().map(|(_, steps)| steps.join(" ")).collect()
}

fn generation(run: &Run) -> u32 {
    run.sim.npc(0).replicated_state(run.sim.rules()).blackboard.plan_generation
}

#[test]
fn the_cheapest_plan_is_followed_and_then_the_npc_sleeps() {
    let mut run = Run::lone(WARMTH, "");
    assert_eq!((plan(&run).as_str(), generation(&run)), ("gather gather burn", 1));
    run.steps(6);
    run.write("shop_open", Flag(true));
    assert_eq!((plan(&run).as_str(), generation(&run)), ("buy_axe chop chop burn", 2));
    assert_eq!(run.until(100, |run| run.variable("warm") == Flag(true)), 40);
    let stats = run.think_count();
    run.steps(1_000);
    assert_eq!((run.variable("logs"), generation(&run)), (Number(0.0), 2));
    assert!(run.think_count() <= stats + 1);
}

#[test]
fn a_plan_is_found_once_one_exists() {
    let mut run = Run::lone(&WARMTH.replace("gather: { for: 1s,", "gather: { for: 1s, needs: axe,"), "");
    run.steps(200);
    assert!(run.explain(0).to_string().contains("rejected goal keep_warm: no plan leads to warm"));
    run.write("shop_open", Flag(true));
    assert_eq!(plan(&run), "buy_axe chop chop burn");
}

#[test]
fn a_search_stops_at_its_limit() {
    let far = |search: u32| {
        WARMTH.replace("logs >= 2", "logs >= 9").replace("goals:", &format!("search: {search}, goals:"))
    };
    assert_eq!(plan(&Run::lone(&far(8), "")), "");
    assert_eq!(plan(&Run::lone(&far(64), "")), "gather ".repeat(9) + "burn");
}

/// The ticks at which the action changes, while a player steps back and forth across the 10 m mark on every tick.
fn changes_under_jitter(sensed: &str, hold: &str) -> Vec<u64> {
    let keys = format!(
        "variables: {{ near: false, calm: false }}, sensors: {{ near: {{ when: {sensed}, every: 100ms }} }},
         planner: {{ hold: {hold}, goals: {{ settle: {{ want: calm }} }}, actions: {{
           growl: {{ do: stand, stance: combat, needs: near, gives: calm }},
           watch: {{ do: stand, stance: combat, needs: not near, gives: calm }} }} }}"
    );
    let world = compile(&lone_world(&keys, "")).unwrap();
    let (mut run, mut changes) = (Run::new(&world), Vec::new());
    for tick in 0..200 {
        let before = run.animation(&world);
        run.put_player(HOME + Vec2::X * if tick % 2 == 0 { 9.9 } else { 10.1 });
        run.step();
        changes.extend((run.animation(&world) != before).then_some(run.now.0));
    }
    changes
}

#[test]
fn a_jittering_fact_changes_the_action_no_more_often_than_the_hold_allows() {
    let changes = changes_under_jitter("target.distance < 10m", "2s");
    assert!(changes.len() > 2 && changes.windows(2).all(|pair| pair[1] - pair[0] >= 20), "{changes:?}");
    assert_eq!(changes_under_jitter("target.distance < 10m until 12m", "0s").len(), 1);
}

#[test]
fn with_anti_flap_off_a_jittering_fact_flaps() {
    assert_eq!(changes_under_jitter("target.distance < 10m", "0s").len(), 200);
}

#[test]
fn a_goal_must_win_by_the_margin_to_take_over() {
    for (priority, expected) in [(15, "eat"), (16, "drink")] {
        let keys = format!(
            "variables: {{ hungry: true, thirsty: false }}, planner: {{ margin: 5,
               goals: {{ water: {{ want: not thirsty, priority: {priority} }}, food: {{ want: not hungry, priority: 10 }} }},
               actions: {{ eat: {{ gives: not hungry }}, drink: {{ gives: not thirsty }} }} }}"
        );
        let mut run = Run::lone(&keys, "");
        run.steps(10);
        run.write("thirsty", Flag(true));
        assert_eq!(plan(&run), expected);
    }
}

#[test]
fn a_failed_action_is_left_alone_until_its_retry() {
    let keys = "variables: { in: false }, planner: { retry: 3s, goals: { enter: { want: in } },
        actions: { door: { gives: in, timeout: 1s }, window: { gives: in, cost: 9 } } }";
    let mut run = Run::lone(keys, "");
    assert_eq!(run.until(100, |run| plan(run) == "window"), 10);
    assert_eq!(run.until(100, |run| plan(run) == "door"), 30);
}

#[test]
fn a_stun_and_death_interrupt_whatever_the_hold() {
    let mut run = Run::lone(&WARMTH.replace("goals:", "hold: 1h, goals:"), "");
    run.hit(0, 40.0);
    assert_eq!((run.state(0), run.decision_log()[2].as_str()), ("stunned", "halted gather"));
    run.until(20, |run| !plan(run).is_empty());
    run.hit(0, 60.0);
    assert_eq!((run.state(0), run.decision_log().last().unwrap().as_str()), ("dead", "halted gather"));
}

#[test]
fn a_planner_also_runs_in_a_state_as_a_leaf_and_in_the_combat_layer() {
    let planners = "planners: { hunt: { goals: { kill: { want: not target } }, actions: {
      close_in: { do: chase, gives: target.in_range },
      bite: { do: attack, needs: target.in_range, gives: not target } } } }";
    for keys in [
        "planner: hunt",
        "tree: { selector: [planner: hunt, do: stand] }",
        "tree: { do: stand }, combat: { planner: hunt }",
        "machine: { initial: a, death: z, states: { a: {}, b: { planner: hunt }, z: {} },
           transitions: [{ from: a, to: b, when: target }, { from: b, to: a, when: done }] }",
    ] {
        let mut run = Run::lone(keys, planners);
        run.put_player(HOME + Vec2::X * 20.0);
        run.until(100, |run| run.strikes().len() == 2);
        run.players.clear();
        run.until(60, |run| !run.sim.keeps_region_awake());
    }
}

#[test]
fn a_sensor_samples_no_more_often_than_its_period_and_lets_its_npc_sleep() {
    let keys =
        "variables: { gap: 0m }, sensors: { gap: { read: target.distance, every: 2s } }, tree: { do: stand }";
    let (mut run, mut samples) = (Run::lone(keys, ""), Vec::new());
    run.steps(100);
    assert_eq!(run.think_count(), 0);
    for tick in 0..100 {
        run.put_player(HOME + Vec2::X * (1.0 + tick as f32 / 10.0));
        run.step();
        samples.push(run.variable("gap"));
    }
    samples.dedup();
    assert!((5..=6).contains(&samples.len()), "{samples:?}");
}
