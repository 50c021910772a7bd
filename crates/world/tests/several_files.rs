//! Worlds that span several files.

use throng_world::{Files, STARTER, World};

fn load(files: &[(&str, &str)]) -> Result<(Files, World), String> {
    let dir = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = dir.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let loaded = Files::read(dir.path()).and_then(|files| World::compile(&files).map(|world| (files, world)));
    loaded.map_err(|error| error.to_string().replace(&format!("{}/", dir.path().display()), ""))
}

#[test]
fn files_refer_to_one_another_and_scenarios_are_no_part_of_the_world() {
    let (files, world) = load(&[
        ("world.yaml", "size: 1km\nspawners: [archetype: wolf]"),
        (
            "beasts/wolf.yml",
            "archetypes: { wolf: { tree: nap } }\nspawners: [{ archetype: wolf, area: den }]",
        ),
        ("common.yaml", "areas: { den: [5, 5] }\ntrees: { nap: { root: { do: stand } } }"),
        ("empty.yaml", "# Nothing yet."),
        ("tests/hunt.yaml", "["),
        ("hunt.test.yaml", "["),
        (".github/ci.yaml", "["),
        ("notes.txt", "["),
    ])
    .unwrap();
    let paths: Vec<&str> = files.texts().map(|(path, _)| path).collect();
    assert_eq!(paths, ["beasts/wolf.yml", "common.yaml", "empty.yaml", "world.yaml"]);
    assert_eq!(world.rules.spawners.len(), 2);
}

#[test]
fn a_problem_names_the_file_that_it_is_in() {
    for (text, problem) in [
        ("archetypes:\n  wolf: {}", "more/a.yaml:2:3: there is already an archetype named `wolf`"),
        ("seed: 4", "more/a.yaml:1:7: `seed` does not go with this file; it belongs in world.yaml"),
    ] {
        let error =
            load(&[("world.yaml", "size: 1km\narchetypes: { wolf }"), ("more/a.yaml", text)]).err().unwrap();
        assert!(error.starts_with(problem), "{error}");
    }
}

#[test]
fn a_world_past_the_limits_on_its_files_is_refused() {
    let (root, padding) = (("world.yaml", "size: 1km"), format!("name: {}", "a".repeat(1_100_000)));
    assert!(
        load(&[root, ("a.yaml", &padding), ("b.yaml", &padding)])
            .err()
            .unwrap()
            .contains("limit of 2048 KiB")
    );
    assert!(load(&[root, ("a/b/c/d/e/f/g/h/i/j.yaml", "")]).err().unwrap().contains("limit of 8"));
    let many = (0..256).map(|n| (format!("{n}.yaml"), String::new())).chain([(root.0.into(), root.1.into())]);
    assert!(World::compile(&Files::from_texts(many)).err().unwrap().to_string().contains("limit of 256"));
}

#[test]
fn the_built_in_starter_is_the_starter_directory() {
    let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/../../worlds/starter");
    let starter = Files::from_texts(STARTER.map(|(path, text)| (path.to_owned(), text.to_owned())));
    assert_eq!(Files::read(dir.as_ref()).unwrap(), starter);
}
