//! Shaped abilities, and the other keys of an archetype that action fights use.

use throng_sim::{Ability, Dash, Protection, TargetSelector};
use throng_spatial::{Shape, Speed};

use crate::harness::{assert_refused, compile, lone_world};

fn world_with(keys: &str) -> String {
    lone_world(keys, "modifiers: { blessed: {} }") + "\n  dart: { projectile: {} }"
}

fn ability(keys: &str) -> Ability {
    let world = compile(&world_with(&format!("abilities: {{ a: {{ {keys} }} }}"))).unwrap();
    world.rules.archetypes[0].abilities[0].clone()
}

#[test]
fn shapes_dashes_and_lingering_are_compiled() {
    let shaped = |keys| {
        let shaped = ability(keys).shaped.unwrap();
        (shaped.shape, shaped.dash, shaped.linger.map(|it| (it.ticks, it.every_ticks)))
    };
    let (circle, speed) = (Shape::Circle { radius_m: 3.0 }, Speed::from_metres_per_second(18.0));
    let cone = Shape::Cone { length_m: 0.0, angle: std::f32::consts::FRAC_PI_2 };
    assert_eq!(shaped("shape: { cone: 90deg }"), (cone, None, None));
    assert_eq!(
        shaped("shape: { line: 2m }, charge: 18m/s"),
        (Shape::Line { length_m: 0.0, width_m: 2.0 }, Some(Dash::Charge(speed)), None)
    );
    assert_eq!(shaped("shape: { circle: 3m }, leap: 18m/s"), (circle, Some(Dash::Leap(speed)), None));
    assert_eq!(
        shaped("shape: { circle: 3m }, linger: { for: 6s, every: 2s }"),
        (circle, None, Some((60, 20)))
    );
    assert_eq!(ability("projectile: dart, lead: 50%").lead, 0.5);
}

#[test]
fn the_default_target_and_range_follow_from_what_an_ability_does() {
    for (keys, selector, range_m) in [
        ("apply: blessed", TargetSelector::Itself, 2.0),
        ("apply: blessed, range: 9m", TargetSelector::Target, 9.0),
        ("apply: blessed, damage: 1", TargetSelector::Target, 2.0),
        ("apply: blessed, heal: 5%, range: 9m", TargetSelector::Ally, 9.0),
        ("slow: { by: 5%, for: 1s }", TargetSelector::Target, 2.0),
        ("shape: { cone: 90deg }", TargetSelector::Target, 2.0),
        ("shape: { circle: 3m }, heal: 5%", TargetSelector::Ally, 30.0),
        ("shape: { circle: 3m }, target: self, damage: 5", TargetSelector::Itself, 2.0),
        ("shape: { line: 2m }, charge: 9m/s", TargetSelector::Target, 10.0),
    ] {
        let ability = ability(keys);
        assert_eq!((ability.selector, ability.range_m), (selector, range_m), "{keys}");
    }
}

#[test]
fn the_plain_attack_takes_a_shape_that_a_child_can_remove() {
    let yaml = world_with("attack: { shape: { cone: 90deg } }, tree: { do: stand }")
        + "\n  archer: { extends: wolf, attack: { shape: none, projectile: dart, lead: 100% } }";
    let world = compile(&yaml).unwrap();
    let [wolf, _, archer] = &world.rules.archetypes[..] else { panic!() };
    assert!(wolf.abilities[0].shaped.is_some() && archer.abilities[0].shaped.is_none());
    assert_eq!(archer.abilities[0].lead, 1.0);
    let names = [wolf.attack_animation, wolf.idle_animation].map(|it| &world.action_names[usize::from(it)]);
    assert_eq!(names, ["attack", "idle"]);
}

#[test]
fn turning_hearing_protection_and_weights_are_compiled() {
    let keys = "turn: 90deg/s, hearing: 40m, invulnerable: true, health_floor: 10%,
        threat: { weights: { players: 300%, guards: 20%, critters: 300% } }";
    let yaml = world_with(keys)
        + "\n  boss: { extends: std.boss }\n  boar: { threat: { weights: { players: 100% } } }";
    let rules = compile(&format!("npc_hits: game_server\n{yaml}")).unwrap().rules;
    let [wolf, _, boss, boar] = &rules.archetypes[..] else { panic!() };
    assert!(rules.game_server_decides_hits);
    assert_eq!((wolf.turn_steps_per_s, boar.turn_steps_per_s), (64, 512));
    assert_eq!([wolf, boss, boar].map(|it| it.hearing_m), [40.0, 0.0, f32::INFINITY]);
    assert_eq!(wolf.protection, Protection { invulnerable: true, health_floor: 0.1 });
    assert_eq!(wolf.target_weights, [(3.0, 0b001001), (1.0, 0b100110), (0.2, 0b010000)]);
    assert_eq!(boar.target_weights, []);
}

#[test]
fn a_bad_shape_names_its_place_and_cause() {
    for (keys, cause) in [
        ("shape: §{}", "needs `cone`, `line` or `circle`"),
        ("shape: { §cirle: 1m }", "did you mean `circle`?"),
        ("shape: { cone: 9deg, line: §1m }", "not both"),
        ("shape: { cone: §400deg }", "to `360deg`"),
        ("shape: { circle: §0m }", "outside the limits"),
        ("shape: { cone: 9deg }, radius: §1m", "does not go with a `shape`"),
        ("shape: { cone: 9deg }, projectile: §dart", "does not go with a `shape`"),
        ("shape: { cone: 9deg }, charge: §9m/s", "needs a line"),
        ("shape: { line: 1m }, leap: §9m/s", "needs a circle"),
        ("shape: { line: 1m }, charge: 9m/s, leap: §9m/s", "not both"),
        ("shape: { line: 1m }, charge: §0m/s", "outside the limits"),
        ("shape: { circle: 1m }, target: ally, leap: §9m/s", "needs an opponent"),
        ("shape: { circle: 1m }, target: ally, damage: §1", "on an `ally`"),
        ("shape: { circle: 1m }, linger: §{ every: 1s }", "`for` is missing"),
        ("charge: §9m/s", "with no `shape`"),
        ("linger: §{ for: 1s }", "with no `shape`"),
        ("damage: 1, lead: §50%", "needs `projectile`"),
    ] {
        assert_refused(&world_with(&format!("abilities: {{ a: {{ {keys} }} }}")), cause);
    }
}

#[test]
fn a_bad_archetype_key_names_its_place_and_cause() {
    for (keys, cause) in [
        ("attack: { lead: §50% }", "needs `projectile`"),
        ("attack: { shape: §{ cone: 9deg }, projectile: dart }", "does not go with a `projectile`"),
        ("turn: §90deg", "a rate from `1deg/s`"),
        ("turn: §0deg/s", "a rate from `1deg/s`"),
        ("hearing: §far", "expected a distance"),
        ("health_floor: §101%", "outside the limits"),
        ("threat: { weights: { §playrs: 5% } }", "did you mean `players`?"),
        ("threat: { weights: { players: §0% } }", "outside the limits"),
    ] {
        assert_refused(&world_with(keys), cause);
    }
}
