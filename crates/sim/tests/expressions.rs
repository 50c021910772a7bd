//! Condition expressions, evaluated in a running simulation.

use throng_sim::Value::{Entity, Flag, Number};
use throng_spatial::Vec2;

use crate::harness::{HOME, PLAYER, Run};

/// The keys of an archetype that is in the state `on` while `when` holds.
fn switch(when: &str) -> String {
    format!(
        "variables: {{ a: false, n: 0, gap: 1m, foe: nobody }},
         machine: {{ initial: 'off', death: dead, states: {{ 'off': {{}}, 'on': {{}}, dead: {{}} }},
           transitions: [{{ from: 'off', to: 'on', when: '{when}' }}, {{ from: 'on', to: 'off', when: 'not ({when})' }}] }}"
    )
}

#[test]
fn variables_compare_in_their_own_units() {
    for (when, name, value) in [
        ("a", "a", Flag(true)),
        ("n == -2", "n", Number(-2.0)),
        ("n != 0", "n", Number(0.5)),
        ("gap >= 0.1km", "gap", Number(100.0)),
        ("foe and target == foe", "foe", Entity(Some(PLAYER))),
        ("foe.distance < 6m", "foe", Entity(Some(PLAYER))),
        ("owner.distance < 6m and not target", "owner", Entity(Some(PLAYER))),
    ] {
        let mut run = Run::lone(&switch(when), "");
        run.put_player(HOME + Vec2::X * 5.0);
        run.steps(10);
        assert_eq!(run.state(0), "off", "{when}");
        run.write(name, value);
        assert_eq!(run.state(0), "on", "{when}");
    }
}

#[test]
fn until_holds_a_comparison_to_its_second_threshold() {
    let mut run = Run::lone(&switch("n < 3 until 6"), "");
    for (n, state) in [(5.0, "on"), (6.0, "off"), (4.0, "off"), (2.0, "on")] {
        run.write("n", Number(n));
        assert_eq!(run.state(0), state, "{n}");
    }
}

#[test]
fn for_needs_an_unbroken_run_and_wakes_a_sleeper_on_time() {
    for when in ["not a for 3s", "(not a or n > 5) for 3s and health > 0%"] {
        let mut run = Run::lone(&switch(when), "");
        run.steps(20);
        run.write("a", Flag(true));
        run.write("a", Flag(false));
        assert_eq!((run.until_state(0, "on", 100), run.think_count()), (30, 3), "{when}");
    }
}

#[test]
fn a_chance_per_second_does_not_depend_on_how_often_the_npc_thinks() {
    let ticks_on = |stance: &str| {
        let branches =
            "{ when: chance 10%/s, do: stand, stance: S }, { do: wait, stance: S }".replace('S', stance);
        let mut run = Run::lone(&format!("tree: {{ selector: [{branches}] }}"), "");
        let leaves = (0..10_000).map(|_| {
            run.step();
            run.running_tasks()
        });
        (leaves.filter(|leaf| leaf == "stand").count(), run.think_count())
    };
    let ((calm, calm_thinks), (alert, alert_thinks)) = (ticks_on("calm"), ticks_on("combat"));
    assert!((700..1_300).contains(&calm) && calm == alert, "{calm} {alert}");
    assert!(calm_thinks < 300 && alert_thinks == 10_000);
}

#[test]
fn a_chance_in_a_transition_is_drawn_once_a_visit() {
    let mut run = Run::pack(&switch("chance 30%").replace("not (chance 30%)", "a"), "groups: 1000");
    run.steps(10);
    let lucky = run.states().iter().filter(|&&state| state == "on").count();
    run.put_player(HOME);
    run.steps(100);
    assert!((250..350).contains(&lucky));
    assert_eq!(run.states().iter().filter(|&&state| state == "on").count(), lucky);
}

#[test]
fn an_npc_can_ask_how_its_group_fares() {
    for when in ["group.alive <= 2", "group.health < 70%"] {
        let mut run = Run::pack(&switch(when), "size: 3");
        run.steps(20);
        assert_eq!(run.state(0), "off");
        run.hit(2, 100.0);
        run.until_state(0, "on", 10);
    }
}
