//! The fingerprint of the rules, by which a node sees that a stored group last thought under other rules.

use std::collections::HashSet;

use throng_spatial::RegionMap;
use throng_world::{Files, World, scenario};

use crate::harness::compile_with;

const WORLD: &str = "map: a.tmx\ncell: 10m\narchetypes: { wolf: { health: 80 } }";
const MAP: &str = r#"<map orientation="orthogonal" width="9" height="9" tilewidth="1" tileheight="1">
  <objectgroup><object type="area" name="den" x="1" y="1"/></objectgroup></map>"#;

#[test]
fn the_same_files_give_the_same_fingerprint_wherever_they_come_from() {
    let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/../../worlds/demo");
    let [read, built_in] = [Files::read(dir.as_ref()).unwrap(), Files::demo()];
    assert_eq!(
        World::compile(&read).unwrap().rules.fingerprint,
        World::compile_stored(&built_in).unwrap().rules.fingerprint
    );
}

#[test]
fn the_fingerprint_changes_with_any_file_and_with_scaling() {
    let worlds = [
        compile_with(WORLD, &[("a.tmx", MAP.as_bytes())]).unwrap(),
        compile_with(&WORLD.replace("80", "81"), &[("a.tmx", MAP.as_bytes())]).unwrap(),
        compile_with(WORLD, &[("a.tmx", MAP.replace("den", "pen").as_bytes())]).unwrap(),
        compile_with(WORLD, &[("a.tmx", MAP.as_bytes()), ("b.yaml", b"facts: { night: no }")]).unwrap(),
        World::compile(&Files::open_field()).unwrap(),
        World::compile_scaled(&Files::open_field(), 100).unwrap(),
        World::compile_scaled(&Files::open_field(), 200).unwrap(),
    ];
    let fingerprints: HashSet<u64> = worlds.iter().map(|world| world.rules.fingerprint).collect();
    assert!(fingerprints.len() == worlds.len() && !fingerprints.contains(&0));
}

#[test]
fn each_scenario_has_a_fingerprint_of_its_own() {
    let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/../../worlds/starter");
    let world = World::compile(&Files::read(dir.as_ref()).unwrap()).unwrap();
    let scenarios = scenario::read_all(dir.as_ref(), Some(&world)).unwrap();
    assert!(scenarios.len() > 1);
    let mut fingerprints = HashSet::from([0, world.rules.fingerprint]);
    for scenario in scenarios {
        let built = scenario.build_world(&world, RegionMap::new(world.regions.shapes().to_vec())).unwrap();
        assert!(fingerprints.insert(built.rules.fingerprint), "{}", scenario.name);
    }
}
