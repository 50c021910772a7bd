//! Compiles worlds from text. Tests that run a world are in `crates/sim/tests`.

use throng_sim::{Archetype, Rules};
use throng_world::{Files, World, WorldError};

pub fn compile(yaml: &str) -> Result<World, WorldError> {
    World::compile(&Files::from_texts([("world.yaml".to_owned(), yaml.to_owned())]))
}

/// Compiles `yaml` as the `world.yaml` among `files`.
pub fn compile_with(yaml: &str, files: &[(&str, &[u8])]) -> Result<World, String> {
    let all = files.iter().copied().chain([("world.yaml", yaml.as_bytes())]);
    let files = Files::from_contents(all.map(|(path, bytes)| (path.to_owned(), bytes.to_vec())));
    World::compile(&files).map_err(|error| error.to_string())
}

pub fn lone_world(archetype: &str, world: &str) -> String {
    let spawners = "spawners: [{ archetype: wolf, area: [500, 500] }]";
    format!(
        "size: 1km\n{spawners}\n{world}\narchetypes:\n  wolf: {{ {} }}",
        archetype.replace('\n', "\n    ")
    )
}

pub fn problems(yaml: &str) -> String {
    compile(yaml).err().unwrap_or_else(|| panic!("this was accepted:\n{yaml}")).to_string()
}

/// Asserts that the world has exactly one problem, with `cause`, reported where `§` marks.
#[track_caller]
pub fn assert_refused(marked: &str, cause: &str) {
    let (before, _) = marked.split_once('§').unwrap();
    let (line, column) =
        (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let problems = problems(&marked.replace('§', ""));
    let headline = problems.lines().next().unwrap();
    assert!(headline.starts_with(&format!("world.yaml:{line}:{column}: ")), "{line}:{column}?\n{problems}");
    assert!(headline.contains(cause) && problems.lines().count() == 3, "{cause}?\n{problems}");
}

/// What a world compiled to, as text for comparison. The fingerprint and the archetypes' hashes are left out, because they
/// hash the files.
pub fn summary(world: &World) -> String {
    let World { name, regions, send_every, view_m, border_margin_m, walls_hide, action_names, .. } = world;
    let Rules { seed, rate, path_steps_per_tick, reach_m, game_server_decides_hits, modifiers, .. } =
        &*world.rules;
    let Rules { maps, factions, archetypes, spawners, routes, facts, public_facts, .. } = &*world.rules;
    let archetypes =
        Vec::from_iter(archetypes.iter().map(|it| Archetype { definition_hash: 0, ..it.clone() }));
    format!(
        "{:?}\n{:?}\n{:?}",
        (name, regions.shapes(), send_every, view_m, border_margin_m, walls_hide, action_names),
        (seed, rate, path_steps_per_tick, reach_m, game_server_decides_hits, modifiers),
        (maps, factions, archetypes, spawners, routes, facts, public_facts)
    )
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}
