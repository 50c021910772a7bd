//! The keys of levels, the engines' coordinates, and what an author is told about a level that does not fit.

use throng_spatial::{Vec2, Vec3};
use throng_world::{UpdateOptions, World};

use crate::harness::{assert_refused, compile, compile_with};

/// An L-shaped yard with a loft 3 m above one corner, as `[x0, x1, y, z0, z1]` in Godot's coordinates.
const FLOORS: [[f32; 5]; 3] =
    [[2.0, 22.0, 0.0, -14.0, -4.0], [2.0, 8.0, 0.0, -4.0, 10.0], [16.0, 22.0, 3.0, -14.0, -8.0]];
const WORLD: &str = "engine: godot
level: yard.obj
links: { ladder: { from: [14, 0, -11], to: [17, 3, -11] } }
archetypes: { rat: {} }
spawners:
  - { archetype: rat, area: [19, 3, -10] }
  - { archetype: rat, area: [19, 0, -10] }
  - { archetype: rat, area: [5, 0, 8] }
  - { archetype: rat, area: [10, 0, -6] }
";

/// An OBJ file of `floors`, whose corners `change` moves. The objects are `floor_0`, `floor_1` and so on.
fn obj(floors: &[[f32; 5]], change: impl Fn(Vec3) -> Vec3) -> String {
    let floor = |(index, &[x0, x1, y, z0, z1]): (usize, &[f32; 5])| {
        let corners = [[x0, y, z0], [x0, y, z1], [x1, y, z1], [x1, y, z0]].map(|it| change(it.into()));
        let vertices = corners.map(|Vec3 { x, y, z }| format!("v {x} {y} {z}\n")).concat();
        format!("o floor_{index}\n{vertices}f -4 -3 -2 -1\n")
    };
    floors.iter().enumerate().map(floor).collect()
}

pub fn yard() -> String {
    obj(&FLOORS, |it| it)
}

fn on(level: &str, yaml: &str) -> Result<World, String> {
    compile_with(yaml, &[("yard.obj", level.as_bytes())])
}

#[track_caller]
fn problems(level: &str, yaml: &str) -> String {
    on(level, yaml).err().expect("the world is refused")
}

fn homes(world: &World) -> Vec<Vec3> {
    world.rules.spawn_points().map(|it| it.home.round()).collect()
}

#[test]
fn a_point_picks_its_floor_and_regions_cover_bounds_below_zero() {
    let world = on(&yard(), WORLD).unwrap();
    assert_eq!(world.warnings, [""; 0]);
    assert_eq!(homes(&world)[..2], [Vec3::new(19.0, -10.0, 3.0), Vec3::new(19.0, -10.0, 0.0)]);
    assert_eq!(world.regions.shapes()[0].rect, world.rules.maps[0].terrain.bounds());
    assert!(world.regions.shapes()[0].rect.min.y <= -14.0);
    assert_eq!(world.action_names[usize::from(world.rules.maps[0].links[0].animation)], "ladder");
    // An editor may give the height of a body's centre.
    assert_eq!(homes(&on(&yard(), &WORLD.replace("[19, 3,", "[19, 4,")).unwrap()), homes(&world));
}

#[test]
fn the_example_in_the_guide_compiles_without_a_warning() {
    let guide = include_str!("../../../docs/designer/levels.md");
    let example = guide.split("```").nth(1).unwrap().replacen("yaml", "", 1).replace("yard.glb", "yard.obj");
    let world = on(&yard().replace("floor_1", "Mud.001"), &example).unwrap();
    assert_eq!(world.warnings, [""; 0]);
    assert_eq!(homes(&world).iter().map(|home| home.z).collect::<Vec<_>>(), [3.0, 0.0]);
}

#[test]
fn each_engine_puts_what_its_editor_shows_on_the_same_spot() {
    type Export = fn(Vec3) -> Vec3;
    let engines: [(&str, Export, &str, &str); 4] = [
        ("godot", |it| it, "19,3,-1e1", "0, 0, 1"),
        ("blender", |it| it, "19,10,3", "0, -1, 0"),
        ("unity", |it| it * Vec3::new(1.0, 1.0, -1.0), "19,3,10", "0, 0, -1"),
        ("unreal", |it| it * 100.0, "1900,-1000,3m", "0, 1, 0"),
    ];
    for (engine, export, point, heading) in engines {
        let yaml = format!(
            "engine: {engine}\nlevel: yard.obj\narchetypes: {{ rat: {{}} }}
spawners: [{{ archetype: rat, area: [{point}], heading: [{heading}] }}]"
        );
        let (level, table) = (obj(&FLOORS, export), format!("archetype,x,y,z\nrat,{point}\n"));
        let files = [("yard.obj", level.as_bytes()), ("more.spawners.csv", table.as_bytes())];
        let world = compile_with(&yaml, &files).unwrap();
        assert_eq!(homes(&world), [Vec3::new(19.0, -10.0, 3.0); 2], "{engine}");
        assert_eq!(world.rules.spawners[0].options.heading, Vec2::Y, "{engine}");
    }
}

#[test]
fn a_map_without_a_level_takes_the_engines_points_too() {
    let yaml = "engine: blender\nsize: 20m\narchetypes: { rat: {} }\nspawners: [{ archetype: rat, area: [5, -6, 9] }]";
    assert_eq!(homes(&compile(yaml).unwrap()), [Vec3::new(5.0, 6.0, 0.0)]);
    assert_refused(&yaml.replace("-6", "§6"), "outside the world, which runs from -20m to 0m");
    assert_refused(&yaml.replace("[5, -6, 9]", "§[5, 6]"), "expected a point `[x, y, z]`");
}

#[test]
fn a_level_that_does_not_fit_its_spawners_is_told_the_keys_that_mend_it() {
    let mistakes = [
        ("upside down", Vec3::new(1.0, -1.0, 1.0)),
        ("mirrored", Vec3::new(-1.0, 1.0, 1.0)),
        ("mirrored", Vec3::new(1.0, 1.0, -1.0)),
        ("in the wrong units", Vec3::splat(10.0)),
    ];
    for (mistake, scale) in mistakes {
        let level = obj(&FLOORS, |it| it * scale);
        let problems = problems(&level, WORLD);
        assert!(
            problems.starts_with(&format!("world.yaml:2:8: the level seems to be {mistake}")),
            "{problems}"
        );
        let mended = WORLD.replace("level: yard.obj", problems.split('`').nth(1).unwrap());
        assert_eq!(homes(&on(&level, &mended).unwrap()), homes(&on(&yard(), WORLD).unwrap()), "{mended}");
    }
    let tiny = problems(&obj(&FLOORS, |it| it / 100.0), WORLD);
    assert!(tiny.starts_with("world.yaml:2:8:") && tiny.contains("unit"), "{tiny}");
}

#[test]
fn a_level_that_hangs_from_its_ground_gets_a_warning_until_its_axes_are_given() {
    let level = obj(&FLOORS, |it| it * Vec3::new(1.0, -1.5, 1.0));
    let warnings = |level_key| on(&level, &format!("engine: godot\nlevel: {level_key}")).unwrap().warnings;
    assert!(warnings("yard.obj").concat().contains("the level may be upside down"));
    assert_eq!(warnings("{ file: yard.obj, axes: x y z }"), [""; 0]);
}

#[test]
fn a_level_in_pieces_gets_a_warning_until_a_link_joins_them() {
    let level = obj(&[[0.0, 10.0, 0.0, 0.0, 10.0], [12.0, 22.0, 0.0, 0.0, 10.0]], |it| it);
    let yaml = "engine: godot\nlevel: yard.obj\narchetypes: { rat: {} }
spawners: [{ archetype: rat, area: [5, 0, 5] }, { archetype: rat, area: [15, 0, 5] }]\n";
    let warning = on(&level, yaml).unwrap().warnings.concat();
    assert!(warning.contains("the level is in 2 pieces") && warning.contains("`links`"), "{warning}");
    let joined = format!("{yaml}links: {{ jump: {{ from: [9, 0, 5], to: [13, 0, 5] }} }}");
    assert_eq!(on(&level, &joined).unwrap().warnings, [""; 0]);
}

#[test]
fn what_is_off_the_mesh_or_cannot_be_walked_is_reported_at_its_line() {
    let route = |waypoints: &str| format!("{WORLD}routes: {{ r: {{ waypoints: [{waypoints}] }} }}");
    let mistakes = [
        (
            WORLD.replace("[5, 0, 8]", "[11, 0, 8]"),
            "8:29: this spawner is off the navigation mesh: no ground at [11, 0, 8]",
        ),
        (
            WORLD.replace("[5, 0, 8]", "{ from: [3, 1, 0], to: [7, 9, 9] }"),
            "8:29: this spawner is off the navigation mesh",
        ),
        (
            WORLD.replace("[17, 3, -11]", "[12, 3, -11]"),
            "3:44: this end of the link is off the navigation mesh",
        ),
        (
            route("[5, 0, 8], [5, 2.5, 0]"),
            "10:39: the route `r` cannot be walked: the waypoint [5, 2.5, 0] is off",
        ),
        (
            route("[5, 0, 8], [19, 3, -10]").replace("-11] } }", "-11], one_way: true } }"),
            "10:28: the route `r` cannot be walked: no way leads from [19, 3, -10] to [5, 0, 8]",
        ),
    ];
    for (yaml, expected) in mistakes {
        let problems = problems(&yard(), &yaml);
        assert!(problems.starts_with(&format!("world.yaml:{expected}")), "{problems}");
        assert_eq!(problems.matches("world.yaml:").count(), 1, "{problems}");
    }
    let files = [
        ("yard.obj", yard().into_bytes()),
        ("a.spawners.csv", b"archetype,x,y,z\nrat,5,0,8\nrat,11,0,8".to_vec()),
    ];
    let problem =
        compile_with(WORLD, &files.each_ref().map(|(path, bytes)| (*path, &bytes[..]))).err().unwrap();
    assert!(
        problem.starts_with("a.spawners.csv:3") && problem.contains("the nearest ground is at [7."),
        "{problem}"
    );
}

#[test]
fn mistakes_in_the_keys_of_a_level_name_their_cause() {
    let mistakes = [
        (WORLD.replace("engine: godot\n", ""), "a `level` needs the world's `engine`"),
        (WORLD.replace("godot", "godo"), "did you mean `godot`?"),
        (WORLD.replace("yard.obj", "https://example.com/yard.obj"), "nothing is ever downloaded"),
        (WORLD.replace("yard.obj", "{ file: yard.obj, axes: x x z }"), "x x z"),
        (format!("{WORLD}walls: []"), "`walls` does not go with a `level`"),
        (format!("{WORLD}surfaces: {{ mud: {{ objects: flor_1 }} }}"), "did you mean `floor_1`?"),
        (WORLD.replace("rat: {}", "rat: { costs: { mud: 2 } }"), "unknown surface `mud`"),
        (WORLD.replace("rat: {}", "rat: { costs: { ground: 0 } }"), "a cost from 0.01 to 100, or `never`"),
        (WORLD.replace("8] }", "8], floor: 1m }"), "`floor` does not go with a level"),
    ];
    for (yaml, cause) in mistakes {
        let problems = problems(&yard(), &yaml);
        assert!(
            problems.contains(cause) && problems.matches("world.yaml:").count() == 1,
            "{cause}?\n{problems}"
        );
    }
}

#[test]
fn a_surface_that_an_archetype_never_enters_is_no_place_for_its_spawner() {
    let yaml = format!("{WORLD}surfaces: {{ mud: {{ objects: '*_1' }} }}");
    let with_costs =
        |costs: &str| on(&yard(), &yaml.replace("rat: {}", &format!("rat: {{ costs: {costs} }}")));
    assert_eq!(with_costs("{ mud: 0.5 }").unwrap().rules.archetypes[0].costs, [[2.0, 1.0]]);
    assert!(with_costs("{ mud: never }").err().unwrap().starts_with("world.yaml:8:29: this spawner is off"));
}

#[test]
fn costs_follow_their_map_when_a_push_reorders_the_maps() {
    let maps = |first: &str| {
        let yard_map = "yard: { level: yard.obj, surfaces: { mud: { objects: floor_1 } } }";
        let yaml = format!(
            "engine: godot\nsize: 20m\nmaps: {{ {first}{yard_map} }}\narchetypes: {{ rat: {{ costs: {{ mud: 3 }} }} }}"
        );
        on(&yard(), &yaml).unwrap()
    };
    let rules =
        maps("field: { size: 20m }, ").update_from(&maps(""), UpdateOptions::default()).unwrap().world.rules;
    assert_eq!(rules.maps[1].name, "yard");
    assert_eq!(rules.archetypes[0].costs, [vec![], vec![1.0, 3.0], vec![]]);
}

#[test]
fn a_push_may_change_a_level_within_its_bounds_and_add_a_body_size() {
    let old = on(&yard(), WORLD).unwrap();
    let update = |level: &str, yaml: &str| {
        on(level, yaml).unwrap().update_from(&old, UpdateOptions::default()).unwrap()
    };
    let filled = obj(&[&FLOORS[..], &[[8.0, 12.0, 0.0, -4.0, 0.0]]].concat(), |it| it);
    for update in
        [update(&filled, WORLD), update(&yard(), &WORLD.replace("rat: {}", "rat: { radius: 0.9m }"))]
    {
        assert_eq!((update.check_live(), &*update.changes[0].description), (Ok(()), "ground changed"));
    }
    let moved = update(&obj(&FLOORS, |it| it + Vec3::X), WORLD).check_live().unwrap_err();
    assert!(moved.contains("the corner would move from") && moved.contains("throng migrate"), "{moved}");
    let in_blender = update(&yard(), "engine: blender\nlevel: yard.obj").check_live().unwrap_err();
    assert!(in_blender.contains("`engine` would change"), "{in_blender}");
}

#[test]
fn ground_may_be_forbidden_on_a_level_that_names_no_surfaces() {
    let with_cost = |cost| WORLD.replace("rat: {}", &format!("rat: {{ costs: {{ ground: {cost} }} }}"));
    assert!(problems(&yard(), &with_cost("never")).contains("is free for `rat`"));
    assert_eq!(on(&yard(), &with_cost("4")).unwrap().warnings, [""; 0]);
}

#[test]
fn the_search_for_free_ground_ends_where_low_blocks_stand_above_the_mesh() {
    let blocks = [10.0, 13.1, 16.2].map(|x| [x, x + 0.6, 0.7, -10.0, -9.4]);
    let yaml = "engine: godot\nlevel: { file: yard.obj, step: 1m }
archetypes: { rat: { costs: { ground: never } } }\nspawners: [{ archetype: rat }]";
    let level = obj(&[&FLOORS[..1], &blocks].concat(), |it| it);
    assert!(problems(&level, yaml).contains("is free for `rat`"));
}

#[test]
fn a_level_beyond_the_limit_on_heights_is_refused() {
    let (yaml, raised) =
        ("engine: godot\nlevel: yard.obj", |by_m: f32| obj(&FLOORS, |it| it + Vec3::Y * by_m));
    assert!(on(&raised(1990.0), yaml).is_ok());
    for by_m in [1998.0, -2001.0] {
        assert!(problems(&raised(by_m), yaml).contains("the limit is 2000m up or down"), "{by_m}");
    }
}
