//! Archetypes that extend other archetypes.

use crate::harness::{assert_refused, compile, problems, summary};

#[test]
fn an_archetype_inherits_key_by_key_and_may_come_before_its_parent() {
    let world = |alpha: &str| {
        let wolf = "{ extends: std.melee, run: 5m/s, attack: { range: 3m, damage: 4 }, settings: { stun_time: 2s } }";
        summary(
            &compile(&format!("size: 1km\narchetypes: {{ alpha: {{ {alpha} }}, wolf: {wolf} }}")).unwrap(),
        )
    };
    assert_eq!(
        world("extends: wolf, attack: { damage: 9 }, settings: { flee_below: 0% }"),
        world("run: 5m/s, attack: { range: 3m, damage: 9 }, settings: { flee_below: 0%, stun_time: 2s }")
    );
}

#[test]
fn a_child_may_replace_the_brain_and_drop_the_combat_layer() {
    let yaml = "size: 1km\narchetypes:
  parent: { settings: { flee_below: 5% }, variables: { a: 1, b: 2 }, combat: { tree: { do: strike } } }
  child: { extends: parent, tree: { do: stand }, variables: { a: 3 }, combat: none }";
    let child = &compile(yaml).unwrap().rules.archetypes[1];
    let variables: Vec<_> = child.variables.iter().map(|it| format!("{} {}", it.name, it.initial)).collect();
    assert!(child.combat.is_none() && child.machine.find("active").is_some());
    assert_eq!(variables, ["a 3", "b 2"]);
}

#[test]
fn a_missing_or_circular_parent_is_refused() {
    assert_refused("size: 1km\narchetypes: { a: { extends: §std.mele } }", "did you mean `std.melee`?");
    assert_refused("size: 1km\narchetypes: { a: { extends: §a }, b: { extends: a } }", "circle: a extends a");
}

#[test]
fn a_misspelt_parent_hides_no_other_mistake() {
    let problems = problems("size: 1km\narchetypes: { a: { extends: std.mele, tree: { do: chaze } } }");
    assert!(problems.contains("`std.melee`?") && problems.contains("`chase`?"), "{problems}");
}
