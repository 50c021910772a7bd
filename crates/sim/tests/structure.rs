//! The shape of the crate's source: no import cycle, and one file that extends `Simulation`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each file's module path, such as `think::threat`, with its text.
fn modules(dir: &Path, prefix: &str) -> Vec<(String, String)> {
    let entries = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| match path.file_stem().unwrap().to_str().unwrap() {
            name if path.is_dir() => modules(&path, &format!("{name}::")),
            "mod" => vec![(prefix.trim_end_matches(':').to_owned(), std::fs::read_to_string(&path).unwrap())],
            name => vec![(format!("{prefix}{name}"), std::fs::read_to_string(&path).unwrap())],
        })
        .collect()
}

fn sources() -> Vec<(String, String)> {
    modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "")
}

/// The modules that are in an import cycle or depend on one, after `group` has merged modules.
fn cyclic(sources: &[(String, String)], group: fn(&str) -> &str) -> Vec<String> {
    let mut imports = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (name, text) in sources {
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for path in code.flat_map(|line| line.split("crate::").skip(1)) {
            let named =
                sources.iter().map(|(name, _)| name).filter(|it| path.starts_with(&format!("{it}::")));
            let used = named.max_by_key(|it| it.len());
            let used =
                used.unwrap_or_else(|| panic!("{name} must import {path} from the module that defines it"));
            imports.entry(group(name)).or_default().extend(Some(group(used)).filter(|&it| it != group(name)));
        }
    }
    while let Some(leaf) =
        imports.keys().copied().find(|it| imports[it].iter().all(|used| !imports.contains_key(used)))
    {
        imports.remove(leaf);
    }
    imports.into_keys().map(str::to_owned).collect()
}

#[test]
fn no_file_and_no_folder_is_in_an_import_cycle() {
    let mut sources = sources();
    assert_eq!(cyclic(&sources, |name| name), [""; 0]);
    assert_eq!(cyclic(&sources, |name| name.split("::").next().unwrap()), [""; 0]);

    sources.iter_mut().find(|(name, _)| name == "rng").unwrap().1 += "use crate::simulation::Simulation;";
    assert!(cyclic(&sources, |name| name).contains(&"rng".to_owned()));
}

#[test]
fn only_its_own_file_extends_the_simulation() {
    let extending = sources().into_iter().filter(|(_, text)| text.contains("impl Simulation"));
    assert_eq!(extending.map(|(name, _)| name).collect::<Vec<_>>(), ["simulation"]);
}
