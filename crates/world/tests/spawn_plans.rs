//! The keys with which a spawner follows play.

use throng_sim::{Ring, SpawnPlan, Toward};
use throng_world::{UpdateOptions, World};

use crate::harness::{assert_refused, compile, compile_with};

const WORLD: &str = "size: 1km
view: 50m
facts: { night: false, hour: 12 }
areas: { base: { from: [400, 400], to: [450, 450] } }
routes: { road: { waypoints: [[1, 1], [90, 90]] } }
archetypes: { zombie: {} }
";
const RING: &str = "ring: 60m..80m, per_player: 5, groups: 20";

fn with(keys: &str) -> String {
    format!("{WORLD}spawners: [{{ name: horde, archetype: zombie, {keys} }}]")
}

fn plan(world: &World) -> &SpawnPlan {
    world.rules.spawners[0].options.plan.as_ref().unwrap()
}

#[test]
fn defaults_follow_from_the_other_keys() {
    let ring = compile(&with(RING)).unwrap();
    assert_eq!(plan(&ring).ring, Some(Ring { min_m: 60.0, max_m: 80.0, remove_m: 120.0 }));
    assert_eq!(ring.warnings, [""; 0]);
    assert_eq!(plan(&compile(&with("per_player: 2, groups: 9")).unwrap()).near_m, 50.0);
    let raid = compile(&with("waves: { groups: 100 }, toward: base")).unwrap();
    assert_eq!((raid.rules.spawners[0].groups, plan(&raid).commanded_groups), (200, Some(100)));
    assert!(
        matches!(plan(&raid).toward, Some(Toward::Area(name)) if raid.rules.maps[0].area(name).is_some())
    );
    assert_eq!(plan(&compile(&with("waves: {}, per_player: 3")).unwrap()).commanded_groups, Some(0));
    assert!(compile(&with("waves: { every: 5s }")).unwrap().rules.spawners[0].options.plan.is_none());
}

#[test]
fn each_mistake_is_reported_once_at_its_place() {
    for (keys, cause) in [
        ("when: §night", "write a world fact as `world.night`"),
        ("when: §world.nigt", "did you mean `night`"),
        ("when: §world.night and health < 50%", "a spawner cannot test `health < 50%`"),
        ("when: §world.night for 5s", "no `for` or `until`"),
        ("ring: §60m, per_player: 1, groups: 1", "a ring is a range of distances"),
        ("ring: §60m..9km, per_player: 1, groups: 1", "up to 2000m"),
        ("ring: §60m..80m, per_player: 1, groups: 1, area: [5, 5]", "does not fit in the spawner's area"),
        ("ring: 60m..80m, per_player: 1, groups: 1, remove_beyond: §70m", "above the ring's outer distance"),
        ("ring: 60m..80m, per_player: 1, groups: 1, respawn: §never", "a `ring` replaces its dead"),
        ("ring: 60m..80m, per_player: 1, groups: 1, route: §road", "does not go with `ring`"),
        ("remove_beyond: §70m", "a spawner that has no `ring`"),
        ("min_groups: §1", "a spawner that has no `per_player`"),
        ("per_player: 1, groups: 4, near: §60m", "must fit in the world's `view` (50m)"),
        ("per_player: §0, groups: 4", "1"),
        ("per_player: 1, waves: {}, min_groups: §1", "give the waves `groups`"),
        ("waves: §{ first: 5s }", "`every` is missing"),
        ("toward: §player", "only the groups of a `ring` have a player"),
        ("toward: §bsae", "did you mean `base`"),
        ("toward: base, route: §road", "does not go with `toward`"),
        ("toward: §base, overrides: { walk: 0m/s, run: 0m/s }", "needs `walk` or `run` above 0m/s"),
    ] {
        assert_refused(&with(keys), cause);
    }
    for (keys, cause) in [
        ("ring: 60m..80m, groups: 9", "needs `per_player` or `waves`"),
        ("ring: 60m..80m, per_player: 9", "a `ring` needs `groups`"),
        ("per_player: 9", "`per_player` needs `groups`"),
    ] {
        assert_refused(&with(keys).replace("[{ name", "[§{ name"), cause);
    }
}

#[test]
fn a_ring_that_nothing_hides_gets_a_warning() {
    let in_view = with("ring: 20m..50m, per_player: 5, groups: 20");
    assert!(compile(&in_view).unwrap().warnings[0].contains("reach past 55m"));
    assert_eq!(compile(&format!("walls: [[9, 9]]\n{in_view}")).unwrap().warnings, [""; 0]);
}

#[test]
fn tables_and_tiled_objects_take_the_same_keys() {
    let describe = |world: Result<World, String>| format!("{:?}", plan(&world.unwrap()));
    let expected =
        describe(compile_with(&with(&format!("{RING}, when: world.hour > 20, toward: player")), &[]));
    let table = "archetype,ring,per_player,groups,when,toward\nzombie,60m..80m,5,20,world.hour > 20,player\n";
    assert_eq!(describe(compile_with(WORLD, &[("a.spawners.csv", table.as_bytes())])), expected);
    let map = r#"<map orientation="orthogonal" width="1000" height="1000" tilewidth="1" tileheight="1"><objectgroup name="a">
        <object id="1" name="zombie" type="spawner" x="0" y="0" width="900" height="900"><properties>
        <property name="ring" value="60m..80m"/><property name="per_player" value="5"/><property name="groups" value="20"/>
        <property name="when" value="world.hour &gt; 20"/><property name="toward" value="player"/>
        </properties></object></objectgroup></map>"#;
    let world = WORLD.replace("size: 1km", "map: t.tmx");
    assert_eq!(describe(compile_with(&world, &[("t.tmx", map.as_bytes())])), expected);
}

#[test]
fn a_push_lists_a_changed_plan() {
    let old = compile(&with(RING)).unwrap();
    let changes = |keys: &str| {
        let update = compile(&with(keys)).unwrap().update_from(&old, UpdateOptions::default()).unwrap();
        update.changes.into_iter().map(|change| change.description).collect::<Vec<_>>()
    };
    assert_eq!(changes(RING), [""; 0]);
    assert_eq!(changes(&format!("{RING}, when: world.night")), ["changed"]);
}
