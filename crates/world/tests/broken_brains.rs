//! Errors and warnings for invalid conditions, trees and planners.

use crate::harness::{assert_refused, compile, lone_world, problems};

#[test]
fn a_bad_expression_points_at_the_word() {
    for (when, cause) in [
        ("§hungy", "did you mean `hungry`?"),
        ("§world.nihgt", "did you mean `night`?"),
        ("hungry §> 1", "expected `and` or `or`"),
        ("gap < §3s", "expected a distance"),
        ("health < 50% until §30%", "on the side where the comparison fails"),
        ("hungry for §3", "the unit is missing"),
        ("target == §gap", "does not hold a player"),
        ("chance §5%/tick", "per attempt"),
        ("chance §5%", "only a transition"),
    ] {
        let keys =
            format!("variables: {{ hungry: false, gap: 1m }}, tree: {{ when: \"{when}\", do: stand }}");
        assert_refused(&lone_world(&keys, "facts: { night: false }"), cause);
    }
}

#[test]
fn a_bad_tree_planner_or_variable_names_its_line_and_cause() {
    for (keys, cause) in [
        ("tree: §hnut", "unknown tree"),
        ("tree: §{}", "a node needs one of"),
        ("tree: { §selecter: [] }", "did you mean `selector`?"),
        ("tree: { selector: §[] }", "at least one node"),
        ("tree: { do: stand, sequence: §[] }", "not both"),
        ("tree: { sequence: [do: stand], pace: §run }", "does not go with a `sequence` node"),
        ("tree: { do: chase, distance: §3m }", "does not go with `chase`"),
        ("tree: { do: §external }", "needs a `name`"),
        ("tree: { when: not target, do: §chase }", "needs `target`"),
        ("tree: { parallel: [do: chase, §{ do: patrol }] }", "move the NPC at once"),
        ("tree: { set: { §n: 1 } }", "unknown variable `n`"),
        ("tree: { do: patrol, spots: [{ from: §hom }] }", "did you mean `home`?"),
        ("tree: { do: stand }, planner: §p", "not both"),
        ("combat: §{}", "give a `machine`"),
        ("variables: { health: §1 }", "already means something"),
        ("variables: { mood: §cross }", "`true`, `false`, `nobody`"),
        ("variables: { a: false }, tree: { add: { §a: 1 } }", "only a number"),
        ("variables: { gap: 1m }, sensors: { gap: { read: §health } }", "expected a distance"),
        ("planner: { goals: {}, actions: { a: { gives: §target or leader } } }", "cannot hold an `or`"),
        ("planner: { goals: { g: §{} }, actions: {} }", "`want` is missing"),
    ] {
        assert_refused(&lone_world(keys, ""), cause);
    }
    assert_refused(
        &lone_world("tree: t", "trees: { t: { root: { sequence: [tree: §t] } } }"),
        "contain itself",
    );
    let nap = "trees: { nap: { settings: { time: 1s }, root: { do: wait, for: time } } }";
    assert_refused(&lone_world("tree: { tree: nap, with: { §tim: 1s } }", nap), "did you mean `time`?");
}

#[test]
fn trees_that_multiply_out_or_nest_too_far_are_refused() {
    for (children, count, cause) in
        [("tree: tN, tree: tN, tree: tN, tree: tN", 14, "limit of 4096"), ("tree: tN", 99, "limit of 32")]
    {
        let trees = (0..count).map(|n| {
            format!("t{n}: {{ root: {{ sequence: [{}] }} }}", children.replace('N', &(n + 1).to_string()))
        });
        let trees = format!(
            "trees: {{ {}, t{count}: {{ root: {{ do: stand }} }} }}",
            trees.collect::<Vec<_>>().join(", ")
        );
        let problems = problems(&lone_world("tree: t0", &trees));
        assert!(problems.contains(cause), "{problems}");
    }
}

#[test]
fn a_huge_parent_is_not_read_again_for_every_child() {
    let variables: String = (0..20_000).map(|n| format!("v{n}: 1, ")).collect();
    let children: String = (0..4_000).map(|n| format!("\n  c{n}: {{ extends: wolf }}")).collect();
    let yaml = lone_world(&format!("variables: {{ {variables} }}"), "") + &children;
    assert!(problems(&yaml).contains("limit of 1000000"));
}

#[test]
fn thousands_of_archetypes_fit_within_the_limit() {
    let children: String = (1..4_096).map(|n| format!("\n  c{n}: {{ extends: wolf }}")).collect();
    assert_eq!(compile(&(lone_world("", "") + &children)).unwrap().rules.archetypes.len(), 4_096);
}

#[test]
fn what_can_never_happen_is_warned_of_with_its_line() {
    for (keys, world, warning) in [
        (
            "machine: { initial: a, death: z, states: { a: {}, b: {}, z: {} } }",
            "",
            "world.yaml:5:64: warning: the state `b` cannot be reached from `a`",
        ),
        (
            "planner: { goals: { g: { want: target } }, actions: { a: { gives: not target } } }",
            "",
            "no plan can meet the goal `g`",
        ),
        ("", "trees: { spare: { root: { when: anything } } }", "no archetype uses the tree `spare`"),
    ] {
        let warnings = compile(&lone_world(keys, world)).unwrap().warnings;
        assert!(warnings.len() == 1 && warnings[0].contains(warning), "{warnings:?}");
    }
}
