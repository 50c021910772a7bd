//! Worlds beyond the limits.

use throng_world::{Files, World};

use crate::harness::{compile, problems};

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn machine(states: usize, when: &str) -> String {
    let states = joined(states - 1, ", ", |n| format!("s{n}: {{}}"));
    let transitions = format!("[{{ from: any, to: s0, when: \"{when}\" }}]");
    format!("{{ initial: s0, death: dead, states: {{ dead: {{}}, {states} }}, transitions: {transitions} }}")
}

fn tests(count: usize, separator: &str) -> String {
    joined(count, separator, |n| format!("hit>{n}%"))
}

#[test]
fn a_world_past_a_limit_is_refused_with_the_limit() {
    let with_machine = |states, when: &str| format!("machines: {{ m: {} }}", machine(states, when));
    let many_actions = joined(17, ", ", |m| {
        let states = joined(255, ", ", |n| format!("s{n}: {{ plays: p{m}_{n} }}"));
        format!("m{m}: {{ initial: s0, death: s1, states: {{ {states} }} }}")
    });
    let copies = joined(300, ", ", |n| format!("a{n}: {{ machine: m }}"));
    let bomb = joined(30, "\n", |n| format!("k{}: &k{} [*k{n}, *k{n}, *k{n}]", n + 1, n + 1));
    for (rest, cause) in [
        ("regions: { columns: 129, rows: 128 }".to_owned(), "limit of 16384"),
        ("regions: { columns: 9000, rows: 1 }".to_owned(), "narrower than the limit of 8m"),
        ("view: 2001m".to_owned(), "1m to 2000m"),
        (format!("reach: 1{}m", "0".repeat(400)), "1m to 2000m"),
        (format!("name: {}", "é".repeat(33)), "1 to 64 bytes"),
        ("archetypes: { a: { run: 2001m/s } }".to_owned(), "to 2000m/s"),
        ("archetypes: { a: { corpse: 721h } }".to_owned(), "to 2592000s"),
        (format!("archetypes: {{ {} }}", joined(4_097, ", ", |n| format!("a{n}"))), "limit of 4096"),
        ("archetypes: { a }\nspawners: [{ archetype: a, size: 257 }]".to_owned(), "1 to 256"),
        (
            "archetypes: { a }\nspawners: [{ archetype: a, groups: 5000001, size: 2 }]".to_owned(),
            "limit of 10000000",
        ),
        (
            format!("routes: {{ r: {{ waypoints: [{}] }} }}", joined(1_025, ", ", |n| format!("[{n}, 0]"))),
            "limit of 1024",
        ),
        (with_machine(256, "done"), "states than the limit of 255"),
        (format!("machines: {{ {many_actions} }}"), "action names than the limit of 4096"),
        (with_machine(2, &tests(65, " and ")), "tests than the limit of 64"),
        (with_machine(2, &"done or ".repeat(200)), "at most 1024 bytes"),
        (with_machine(2, &"(".repeat(1_000)), "deeper than the limit of 16"),
        (
            with_machine(2, &joined(7, " and ", |n| format!("(hit>{n}% or health>{n}%)"))),
            "alternatives than the limit of 64",
        ),
        (with_machine(255, &tests(17, " or ")), "past the limit of 4096"),
        (
            format!("{}\narchetypes: {{ {copies} }}", with_machine(255, &tests(16, " or "))),
            "limit of 1000000",
        ),
        (format!("name: {}{}", "[".repeat(100), "]".repeat(100)), "deeper than the limit of 64"),
        (format!("k0: &k0 boom\n{bomb}"), "aliases expand the file"),
        ("name: &a [*a]".to_owned(), "inside its own anchor"),
        (joined(1_000, "\n", |n| format!("key{n}: 1")), "stopped after 200 problems"),
        (format!("name: {}", "a".repeat(2 << 20)), "limit of 2048 KiB"),
        (format!("spawners:\n  k0: &k0 boom\n  {}", bomb.replace('\n', "\n  ")), "limit of 128 MB"),
    ] {
        let problems = problems(&format!("size: 65536m\n{rest}"));
        assert!(problems.contains(cause), "{cause}?\n{problems}");
    }
    assert!(problems("size: 65537m").contains("8m to 65536m"));
}

#[test]
fn an_oversized_file_is_refused_as_it_is_read() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::File::create(dir.path().join("world.yaml")).unwrap().set_len(1 << 30).unwrap();
    assert!(Files::read(dir.path()).unwrap_err().to_string().contains("limit of 128 MB"));
}

#[test]
fn spawners_in_yaml_may_be_larger_than_the_rest_of_a_world() {
    let spawners = |map: &str| {
        let spawner = |n| format!("{{ name: {map}_{n:056}, archetype: a, area: [5, 5], respawn: 30s..60s }}");
        format!("spawners: [{}]", joined(20_000, ",\n  ", spawner))
    };
    let yaml = format!(
        "size: 1km\n{}\nmaps: {{ cave: {{ size: 8m, {} }} }}\narchetypes: {{ a }}",
        spawners("main"),
        spawners("cave")
    );
    assert_eq!(compile(&yaml).unwrap().rules.spawners.len(), 40_000);
}

#[test]
fn the_clusters_table_of_ids_is_carried_and_not_counted() {
    let contents =
        [("world.yaml".to_owned(), b"size: 1km".to_vec()), (".ids".to_owned(), vec![0xff; 17_000_000])];
    let files = Files::from_contents(contents.clone());
    assert!(files.contents().eq(contents.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))));
    World::compile(&files).unwrap();
}
