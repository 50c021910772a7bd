//! Modifiers: their definitions, and the keys that give them to NPCs.

use throng_sim::{
    Effect, Modifier, ModifierChange, Protection, SensorInput, SensorOutput, Stacking, Stat, StatChange,
};

use crate::harness::{assert_refused, compile, lone_world, problems};

const MODIFIERS: &str = "facts: { hour: 12 }
modifiers:
  blessed: { damage_dealt: 125%, speed: +1m/s, for: 8s, public: true }
  hasted: { cooldowns: -30%, sight: +10m, damage_taken: -2, speed: +25%, stacks: per_source }
  burning: { health: -5, for: 6s, stacks: 3 }
  mending: { health: +2%, every: 3s, invulnerable: true, health_floor: 10% }
  banner: { aura: { radius: 10m, allies: blessed } }
  miasma: { aura: { radius: 4m, enemies: burning } }";

#[test]
fn a_percentage_scales_a_stat_and_a_signed_amount_adds_to_it() {
    let rules = compile(&lone_world("", MODIFIERS)).unwrap().rules;
    for (modifier, stat, add, scale) in [
        (1, Stat::DamageDealt, 0.0, 1.25),
        (1, Stat::Speed, 1.0, 1.0),
        (1, Stat::Sight, 0.0, 1.0),
        (2, Stat::Cooldowns, 0.0, 0.7),
        (2, Stat::Sight, 10.0, 1.0),
        (2, Stat::DamageTaken, -2.0, 1.0),
        (2, Stat::Speed, 0.0, 1.25),
    ] {
        assert_eq!(rules.modifiers[modifier].stats[stat as usize], StatChange { add, scale }, "{stat:?}");
    }
    assert!(rules.archetypes[0].max_sight_m >= 40.0);
    assert_eq!(compile(&lone_world("", "")).unwrap().rules.archetypes[0].max_sight_m, 30.0);
}

#[test]
fn durations_stacks_health_and_auras_are_compiled() {
    let rules = compile(&lone_world("", MODIFIERS)).unwrap().rules;
    let [slow, blessed, hasted, burning, mending, banner, miasma] = &rules.modifiers[..] else { panic!() };
    assert_eq!(&*slow.name, "slow");
    assert_eq!((blessed.ticks, blessed.public, blessed.stacking), (Some(80), true, Stacking::Strongest(1)));
    assert_eq!((hasted.ticks, hasted.public, hasted.stacking), (None, false, Stacking::PerSource));
    assert_eq!(burning.stacking, Stacking::Strongest(3));
    let health = |it: &Modifier| it.health_change.map(|it| (it.points, it.share, it.every_ticks));
    assert_eq!([burning, mending, hasted].map(health), [Some((-5.0, 0.0, 10)), Some((0.0, 0.02, 30)), None]);
    assert_eq!(mending.protection, Protection { invulnerable: true, health_floor: 0.1 });
    let aura = |it: &Modifier| it.aura.map(|it| (it.radius_m, it.modifier, it.on_enemies));
    assert_eq!([banner, miasma].map(aura), [Some((10.0, 1, false)), Some((4.0, 3, true))]);
    assert_eq!(rules.auras, [5, 6]);
}

#[test]
fn abilities_and_effects_remove_and_then_apply_modifiers() {
    let keys = "abilities: { hex: { apply: [Burning, hasted], remove: slow, slow: { by: 40%, for: 3s } } },
        phases: [{ name: one, enter: { apply: blessed } }]";
    let wolf = &compile(&lone_world(keys, MODIFIERS)).unwrap().rules.archetypes[0];
    let apply = |modifier, ticks, strength| ModifierChange::Apply { modifier, ticks, strength };
    assert_eq!(
        wolf.abilities[0].modifiers,
        [ModifierChange::Remove(0), apply(3, Some(60), 1.0), apply(2, None, 1.0), apply(0, Some(30), 0.4)]
    );
    assert!(
        matches!(wolf.script.phases[0].on_entry[..], [Effect::Modify(it)] if it == apply(1, Some(80), 1.0))
    );
}

#[test]
fn conditional_modifiers_are_inherited_and_overridden_under_any_brain() {
    let yaml = format!(
        "size: 1km\n{MODIFIERS}
archetypes:
  wolf: {{ modifiers: {{ hasted: world.hour >= 20, banner: always }} }}
  cub: {{ extends: wolf, modifiers: {{ Banner: none }}, tree: {{ do: stand }} }}
spawners: [{{ archetype: cub, overrides: {{ modifiers: {{ miasma: burning.stacks >= 2 or blessed.active }} }} }}]"
    );
    let rules = compile(&yaml).unwrap().rules;
    let expected: [&[_]; 3] = [&[(2, true), (5, false)], &[(2, true)], &[(6, true), (2, true)]];
    assert_eq!(rules.archetypes.len(), expected.len());
    for (archetype, expected) in rules.archetypes.iter().zip(expected) {
        let sensors = archetype.machine.tables().sensors.iter();
        let found = sensors.map(|it| (it.output, matches!(it.input, SensorInput::Holds(_)), it.every_ticks));
        let expected = expected
            .iter()
            .map(|&(index, is_conditional)| (SensorOutput::Modifier(index), is_conditional, 1));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
        assert!(archetype.needs_brain_state);
    }
}

#[test]
fn a_modifier_and_a_sensor_of_one_name_have_separate_counters() {
    let keys =
        "variables: { hasted: no }, sensors: { hasted: { when: target } }, modifiers: { hasted: hasted }";
    let world = compile(&lone_world(keys, MODIFIERS)).unwrap();
    assert_eq!(world.rules.archetypes[0].machine.tables().counters, ["sensor:hasted", "modifier:hasted"]);
}

#[test]
fn a_bad_definition_names_its_place_and_cause() {
    for (modifiers, cause) in [
        ("§Slow: {}", "`slow` is built in"),
        ("a: { speed: §1m/s }", "starts with `+` or `-`"),
        ("a: { speed: §+1 }", "the unit is missing"),
        ("a: { speed: §-101% }", "outside the limits of -100%"),
        ("a: { sight: §10001% }", "outside the limits"),
        ("a: { health: §5 }", "with a sign"),
        ("a: { every: §1s }", "a modifier with no `health`"),
        ("a: { stacks: §33 }", "from 1 to 32"),
        ("a: { stacks: §per_sorce }", "did you mean `per_source`?"),
        ("a: { aura: §{ radius: 1m } }", "needs `allies` or `enemies`"),
        ("a: {}, b: { aura: { radius: 1m, allies: a, enemies: §a } }", "not both"),
        ("a: {}, b: { aura: §{ allies: a } }", "`radius` is missing"),
        ("a: { aura: { radius: 1m, allies: §a } }", "has an aura itself"),
        ("a: { aura: { radius: 1m, allies: §blesed } }, blessed: {}", "did you mean `blessed`?"),
        ("a: { aura: { radius: 1m, enemies: §slow } }", "`slow` needs a strength"),
    ] {
        assert_refused(&lone_world("", &format!("modifiers: {{ {modifiers} }}")), cause);
    }
}

#[test]
fn a_bad_use_of_a_modifier_names_its_place_and_cause() {
    for (keys, cause) in [
        ("abilities: { a: { apply: §burnin } }", "did you mean `burning`?"),
        ("abilities: { a: { apply: §slow } }", "`slow` needs a strength"),
        ("abilities: { a: { target: ally, radius: 3m, apply: §blessed } }", "give a `shape`"),
        ("on: { death: { apply: §blessed } }", "does not go with `death`"),
        ("on: { death: { remove: §blessed } }", "does not go with `death`"),
        ("modifiers: { §hastd: always }", "did you mean `hasted`?"),
        ("modifiers: { hasted: §alerte }", "did you mean `alerted`?"),
        ("tree: { when: §blesed.active, do: stand }", "did you mean `blessed`?"),
    ] {
        assert_refused(&lone_world(keys, MODIFIERS), cause);
    }
}

#[test]
fn modifiers_auras_and_conditional_modifiers_stop_at_their_limits() {
    let entries = |count, value: &str| String::from_iter((0..count).map(|it| format!("m{it}: {value}, ")));
    let defined = |count, value| format!("modifiers: {{ {} base: {{}} }}", entries(count, value));
    let plain = |count| lone_world("", &defined(count, "{}"));
    let auras = |count| lone_world("", &defined(count, "{ aura: { radius: 1m, allies: base } }"));
    let held =
        |count| lone_world(&format!("modifiers: {{ {} }}", entries(count, "always")), &defined(65, "{}"));
    for (within, over, cause) in [
        (plain(1022), plain(1023), "more modifiers than the limit of 1024"),
        (auras(64), auras(65), "more auras than the limit of 64"),
        (held(64), held(65), "more entries in `modifiers` than the limit of 64"),
    ] {
        compile(&within).unwrap();
        assert!(problems(&over).contains(cause), "{cause}");
    }
}
