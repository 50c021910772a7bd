//! The places and routes that brains name, waypoints' actions, and the built-in reactions to noises.

use throng_sim::{
    Anchor, Condition, NameHash, NodeKind, Predicate, SensorInput, Value, ValueSource, WaypointAction,
};
use throng_spatial::Vec2;
use throng_world::{Files, UpdateOptions, World};

use crate::harness::{assert_refused, compile, compile_with, lone_world};

const PLACES: &str = "facts: { fire: nowhere, hour: 12 }
areas: { smithy: { from: [10, 10], to: [20, 30] } }
routes: { rounds: { shape: one_way, waypoints: [[1, 1], [9, 9]] } }";

fn place(x: f32, y: f32) -> Value {
    Value::Place(Some(Vec2::new(x, y).extend(0.0)))
}

fn destination(to: &str, variables: &str, world: &str) -> Anchor {
    let keys = format!("variables: {{ {variables} }}, tree: {{ do: go_to, to: {to} }}");
    compile(&lone_world(&keys, world)).unwrap().rules.archetypes[0].machine.task(0).anchor
}

#[test]
fn every_kind_of_place_is_compiled() {
    for (to, anchor) in [
        ("Smithy", Anchor::Area(NameHash::of("smithy"))),
        ("[5, 6]", Anchor::Point(Vec2::new(5.0, 6.0).extend(0.0))),
        ("spot", Anchor::Variable(0)),
        ("owner", Anchor::Variable(1)),
        ("World.Fire", Anchor::World(0)),
        ("self", Anchor::Itself),
        ("target", Anchor::Target),
        ("home", Anchor::Home),
        ("leader", Anchor::Leader),
        ("spawn", Anchor::Spawn),
        ("last_seen", Anchor::LastSeen),
        ("noise", Anchor::Noise),
        ("{ nearest: monsters }", Anchor::Nearest(1)),
    ] {
        assert_eq!(destination(to, "spot: nowhere", PLACES), anchor, "{to}");
    }
}

#[test]
fn a_name_of_the_worlds_own_hides_a_built_in_place() {
    for word in ["spawn", "noise", "last_seen", "nowhere"] {
        assert_eq!(destination(word, &format!("{word}: nobody"), ""), Anchor::Variable(0));
        assert_eq!(
            destination(word, "", &format!("areas: {{ {word}: [1, 1] }}")),
            Anchor::Area(NameHash::of(word))
        );
        let keys =
            format!("variables: {{ {word}: nobody }}, tree: {{ when: {word}.distance < 5m, do: stand }}");
        let world = compile(&lone_world(&keys, "")).unwrap();
        let Predicate::Compare(operand, ..) = world.rules.archetypes[0].machine.tables().predicates[0] else {
            panic!()
        };
        assert_eq!(operand, Condition::find(".distance", true, 0).unwrap().0, "{word}");
    }
    let keys =
        "variables: { noise: 3, always: no }, abilities: { spawn: {}, bolt: {} }, modifiers: { a: always }";
    let world = compile(&lone_world(keys, "modifiers: { a: {} }")).unwrap();
    assert!(matches!(world.rules.archetypes[0].machine.tables().sensors[0].input, SensorInput::Holds(_)));
}

#[test]
fn only_travel_and_facing_need_brain_state_and_only_nearest_scans_npcs() {
    for (task, expected) in [
        ("do: investigate", (false, false)),
        ("do: bolt", (false, false)),
        ("do: face", (true, false)),
        ("do: take_route, route: Rounds", (true, false)),
        ("do: go_to, to: { nearest: guards }", (true, true)),
    ] {
        let keys = format!("machine: {{ initial: a, death: d, states: {{ a: {{ {task} }}, d: {{}} }} }}");
        let rules = compile(&lone_world(&keys, PLACES)).unwrap().rules;
        let wolf = &rules.archetypes[0];
        assert_eq!((wolf.needs_brain_state, wolf.scans_npcs), expected, "{task}");
        assert_eq!(wolf.machine.task(0).route, task.contains("route").then_some(rules.routes[0].name_hash));
    }
}

#[test]
fn variables_and_sensors_hold_places() {
    let keys = "variables: { work: smithy, spot: nowhere, well: { initial: [5, 5] } },
        sensors: { spot: { read: last_seen } },
        tree: { when: spot and smithy.inside and work.distance > 5m, set: { spot: nowhere, well: self } }";
    let rules = compile(&lone_world(keys, PLACES)).unwrap().rules;
    let (wolf, tables) = (&rules.archetypes[0], rules.archetypes[0].machine.tables());
    let initial = Vec::from_iter(wolf.variables.iter().map(|it| it.initial));
    assert_eq!(initial, [place(15.0, 20.0), Value::Place(None), place(5.0, 5.0)]);
    assert!(matches!(tables.sensors[0].input, SensorInput::Source(ValueSource::Position(Anchor::LastSeen))));
    let NodeKind::Assign(changes) = &tables.nodes[0].kind else { panic!() };
    assert!(matches!(changes[0].source, ValueSource::Constant(Value::Place(None))));
    assert!(matches!(changes[1].source, ValueSource::Position(Anchor::Itself)));
    assert_eq!(rules.maps[0].area(NameHash::of("Smithy")).unwrap().rect.max, Vec2::new(20.0, 30.0));
}

#[test]
fn a_spawners_place_is_found_on_its_own_map_also_in_a_table() {
    let yaml = "size: 1km\nareas: { inn: [1, 1] }\nmaps: { cave: { size: 90m, areas: { inn: [7, 8] } } }
archetypes: { wolf: { variables: { work: nowhere } } }";
    let table = b"archetype,map,variables.work\nwolf,,inn\nwolf,cave,Inn\nwolf,,\"[3, 4]\"\nwolf,,nowhere\n";
    let world = compile_with(yaml, &[("a.spawners.csv", table)]).unwrap();
    let values = world.rules.spawners.iter().map(|it| it.options.details.as_ref().unwrap().variables[0].1);
    assert_eq!(
        Vec::from_iter(values),
        [place(1.0, 1.0), place(7.0, 8.0), place(3.0, 4.0), Value::Place(None)]
    );
}

#[test]
fn a_spawner_whose_map_lacks_a_named_place_gets_one_warning() {
    for (keys, spawner, expected) in [
        (
            "tree: { do: go_to, to: smithy }",
            "",
            Some("the area `smithy`, which the map `cave` does not have"),
        ),
        ("tree: { do: take_route, route: rounds }", "", Some("the route `rounds`")),
        ("variables: { work: smithy }", "", Some("the area `smithy`")),
        ("variables: { work: smithy }", "variables: { work: [1, 1] }", None),
    ] {
        let spawner = format!("{{ archetype: wolf, {spawner} }}");
        let world = format!("{PLACES}\nmaps: {{ cave: {{ size: 90m, spawners: [{spawner}, {spawner}] }} }}");
        let warnings = compile(&lone_world(keys, &world)).unwrap().warnings;
        assert_eq!(warnings.len(), usize::from(expected.is_some()), "{warnings:?}");
        assert!(expected.is_none_or(|it| warnings[0].contains(it)), "{warnings:?}");
    }
}

#[test]
fn a_waypoints_action_happens_in_both_directions() {
    let routes = "routes: { r: { shape: there_and_back, waypoints:
        [[1, 1], { at: [9, 1], pause: 3s, plays: Hammer, heading: [0, 2], signal: at_anvil }, { at: [9, 9] }] } }";
    let world = compile(&lone_world("", routes)).unwrap();
    let action = WaypointAction {
        pause_ticks: Some(30),
        animation: Some(world.action_names.iter().position(|it| it == "Hammer").unwrap() as u16),
        heading: Some(Vec2::Y),
        signal: Some("at_anvil".into()),
    };
    assert_eq!(world.rules.routes[0].actions, [(1, action.clone()), (3, action)]);
    assert!(!world.rules.routes[0].is_one_way);
}

#[test]
fn a_route_stays_on_its_map_when_a_push_reorders_the_maps() {
    let cave = "cave: { size: 90m, routes: { r: { shape: one_way, waypoints: [[1, 1], [9, 9]] } } }";
    let [old, new] = ["", "attic: { size: 90m }, "]
        .map(|it| compile(&format!("size: 1km\nmaps: {{ {it}{cave} }}")).unwrap());
    assert_eq!(new.rules.find_route(2, NameHash::of("r")), Some(0));
    let rules = new.update_from(&old, UpdateOptions::default()).unwrap().world.rules;
    assert_eq!((&*rules.maps[1].name, rules.find_route(1, NameHash::of("r"))), ("cave", Some(0)));
    assert!(rules.routes[0].is_one_way);
}

#[test]
fn scaling_moves_every_point() {
    let yaml = "size: 1km\nfacts: { fire: [7, 7] }
spawners: [{ archetype: wolf, variables: { spot: [7, 7] } }]
archetypes:
  wolf:
    variables: { spot: [7, 7] }
    sensors: { spot: { read: [7, 7] } }
    on: { engage: { set: { spot: [7, 7] } } }
    tree: { sequence: [{ set: { spot: [7, 7] } }, { do: go_to, to: [7, 7] }, { do: patrol, spots: [{ from: [7, 7] }] }] }";
    let files = Files::from_texts([("world.yaml".to_owned(), yaml.to_owned())]);
    let rules = format!("{:?}", World::compile_scaled(&files, 4).unwrap().rules);
    assert_eq!(
        rules.matches(&format!("{:?}", Vec2::splat(14.0).extend(0.0))).count(),
        yaml.matches("[7, 7]").count()
    );
}

#[test]
fn the_stock_machine_answers_a_noise_only_while_calm_and_stays_plain() {
    let rules = compile(&lone_world("", "")).unwrap().rules;
    let (wolf, machine) = (&rules.archetypes[0], &rules.archetypes[0].machine);
    assert!(!wolf.needs_brain_state);
    for (from, flags, to) in [
        ("idle", &["noise.heard", "self.armed"][..], Some("investigating")),
        ("patrol", &["noise.heard"], Some("startled")),
        ("idle", &["noise.heard", "self.armed", "target"], Some("chase")),
        ("investigating", &["noise.heard", "self.armed"], None),
        ("investigating", &["noise.heard", "self.armed", "target"], Some("chase")),
        ("investigating", &["self.armed"], Some("idle")),
        ("startled", &["noise.heard", "target"], Some("fleeing")),
        ("chase", &["noise.heard", "self.armed", "target"], None),
    ] {
        let holds =
            |it| flags.iter().any(|flag| it == Predicate::is_set(Condition::find(flag, false, 0).unwrap().0));
        let chosen = machine.choose(machine.find(from).unwrap(), holds);
        assert_eq!(chosen.map(|it| &*machine.state(it).name), to, "{from} with {flags:?}");
    }
}

#[test]
fn a_bad_place_names_its_line_and_cause() {
    for (keys, cause) in [
        ("tree: §{ do: go_to }", "`to` is missing"),
        ("tree: §{ do: take_route }", "`route` is missing"),
        ("tree: { do: go_to, to: §smity }", "did you mean `smithy`?"),
        ("tree: { do: go_to, to: [§2000, 1] }", "outside the world"),
        ("tree: { do: go_to, to: §world.fir }", "did you mean `fire`?"),
        ("tree: { do: go_to, to: §world.hour }", "does not hold a player or a place"),
        ("tree: { do: go_to, to: §n }, variables: { n: 1 }", "does not hold a player or a place"),
        ("tree: { do: face, to: { nearest: §gards } }", "did you mean `guards`?"),
        ("tree: { do: take_route, route: §round }", "did you mean `rounds`?"),
        ("tree: { do: stand, to: §home }", "does not go with `stand`"),
        ("tree: { do: patrol, route: §rounds }", "does not go with `patrol`"),
        ("tree: { sequence: [do: stand], to: §home }", "does not go with a `sequence` node"),
        ("tree: { do: follow, who: §smithy }", "`who` is `owner`"),
        ("tree: { do: follow, who: §spot }, variables: { spot: nowhere }", "does not hold a player"),
        ("tree: { when: §smity.inside, do: stand }", "did you mean `smithy`?"),
        ("tree: { when: §smithy.distance < 1m, do: stand }", "only a variable has a `.distance`"),
        ("variables: { work: §smity }", "did you mean `smithy`?"),
        ("variables: { spot: { initial: nowhere, public: §true } }", "cannot be `public`"),
    ] {
        assert_refused(&lone_world(keys, PLACES), cause);
    }
    for (yaml, cause) in [
        ("spawners: [{ archetype: wolf, route: §rounds }]", "take_route"),
        ("spawners: [{ archetype: wolf, variables: { work: §smity } }]", "did you mean `smithy`?"),
        (
            "maps: { m: { size: 9m, routes: { r: { waypoints: [[1, 1], §{ pause: 1s }] } } } }",
            "`at` is missing",
        ),
    ] {
        let wolf = "archetypes: { wolf: { variables: { work: nowhere } } }";
        assert_refused(&format!("size: 1km\n{PLACES}\n{wolf}\n{yaml}"), cause);
    }
    let two_smithies = format!("{PLACES}\nmaps: {{ cave: {{ size: 90m, areas: {{ smithy: [1, 1] }} }} }}");
    assert_refused(&lone_world("variables: { work: §smithy }", &two_smithies), "several maps");
}
