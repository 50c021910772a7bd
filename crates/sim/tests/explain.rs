//! The report that explains an NPC's decisions.

use throng_sim::Tier;
use throng_spatial::Vec2;
use throng_world::{Files, World};

use crate::harness::{Crowd, HOME, Run};

#[test]
fn a_machine_names_each_transition_that_it_did_not_take_with_the_failing_clause() {
    let mut run = Run::lone("", "");
    run.put_player(HOME + Vec2::X * 20.0);
    run.until_state(0, "chase", 10);
    let explanation = run.explain(0);
    let text = explanation.to_string();
    assert_eq!(explanation.tier, Tier::Combat);
    for line in [
        "rejected to fleeing: not self.armed; health < flee_below (is 100%)",
        "main: entered chase because target",
    ] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn a_tree_gives_its_running_path_and_each_rejected_branch_with_its_values() {
    let keys = "variables: { n: 3 }, tree: { selector: [
        { when: n != 3 or not health > 50%, do: patrol },
        { when: target and target.distance < 6m, do: keep_away },
        { name: idling, sequence: [do: stand] } ] }";
    let mut run = Run::lone(keys, "");
    run.put_player(HOME + Vec2::X * 12.5);
    run.steps(5);
    let text = run.explain(0).to_string();
    let expected = "
main: active
  running active/selector/idling/stand
  rejected to stunned: hit > stun_above (is 0%)
  rejected active/selector/patrol: n != 3 (is 3); not health > 50% (is 100%)
  rejected active/selector/keep_away: target.distance < 6m (is 12.5m)
";
    assert!(text.contains(expected) && text.contains("tier: Near"), "{text}");
}

#[test]
fn a_calm_machine_logs_no_decisions_and_a_busy_brain_a_bounded_number() {
    for (keys, length) in [("", 0), ("tree: { do: wait, for: 100ms }", 32)] {
        let mut run = Run::lone(keys, "");
        run.steps(2_000);
        assert_eq!(run.explain(0).decisions.len(), length);
    }
}

#[test]
fn explaining_changes_nothing() {
    let play = |explains: bool| {
        let mut run = Run::new(&World::compile_scaled(&Files::demo(), 500).unwrap());
        let mut crowd = Crowd::join(&mut run, 100, 40.0);
        for _ in 0..100 {
            crowd.play(&mut run);
            assert!(!explains || run.slots().all(|slot| !run.explain(slot).layers.is_empty()));
        }
        run.npcs()
    };
    assert!(play(true) == play(false));
}

#[test]
fn the_report_names_the_spawner_and_measures_health_against_its_override() {
    let mut run = Run::pack("", "name: den, overrides: { health: 400 }");
    run.hit(0, 100.0);
    let text = run.explain(0).to_string();
    assert!(text.contains("health 75%\nspawner: den\n"), "{text}");
}
