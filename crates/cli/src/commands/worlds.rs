//! `throng init`, `check`, `schema` and `test`, none of which needs a cluster.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::json;
use throng_coordinator::WorldSource;
use throng_testbed::run_scenario;
use throng_world::scenario::{self, Scenario};
use throng_world::{Files, STARTER, World, WorldError};

use super::progress::show_bake;
use super::{counted, print, print_err};
use crate::arguments::{Test, WorldDir};

pub fn init(WorldDir { dir }: &WorldDir) -> anyhow::Result<()> {
    let files = STARTER.map(|(path, text)| (dir.join(path), text));
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        bail!("{} already exists, so nothing was written; name a new directory", path.display());
    }
    // Create the deepest directories first, so that if a file is in the way the command fails before writing
    // anything.
    for parent in files.iter().rev().filter_map(|(path, _)| path.parent()) {
        fs::create_dir_all(parent).with_context(|| format!("cannot create {}", parent.display()))?;
    }
    for (path, text) in &files {
        File::create_new(path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?;
        print(format!("wrote {}", path.display()))?;
    }
    let dir = dir.display();
    print(format!(
        "\nNext, edit them and:\n  throng check {dir}\n  throng test {dir}\n  throng dev --world {dir}"
    ))
}

pub fn check(WorldDir { dir }: &WorldDir) -> anyhow::Result<()> {
    let (world, scenarios) = load(dir)?;
    let maps = &world.rules.maps;
    let spawners = world.rules.spawners.iter().filter(|spawner| !maps[usize::from(spawner.map)].instanced);
    let counts = [
        counted(spawners.map(|spawner| spawner.npc_count()).sum(), "NPC"),
        counted(world.rules.named_archetypes().len() as u64, "archetype"),
        counted(world.regions.shapes().len() as u64, "region"),
        counted(scenarios.len() as u64, "scenario"),
        counted(world.warnings.len() as u64, "warning"),
    ];
    print(format!("{} is good: {}", world.name, counts.join(", ")))
}

pub fn schema() -> anyhow::Result<()> {
    print(throng_world::schema().trim_end())
}

pub fn test(Test { world: WorldDir { dir }, only, output }: &Test) -> anyhow::Result<()> {
    let (world, mut scenarios) = load(dir)?;
    let (found, only) = (scenarios.len(), only.as_deref().unwrap_or_default());
    scenarios.retain(|scenario| scenario.name.to_lowercase().contains(&only.to_lowercase()));
    let mut reports = Vec::new();
    for scenario in &scenarios {
        let report =
            run_scenario(&world, scenario).with_context(|| format!("cannot run `{}`", scenario.name))?;
        if !output.json {
            print(&report)?;
        }
        reports.push(report);
    }
    let passed = reports.iter().filter(|report| report.ok).count();
    let failed = reports.len() - passed;
    if output.json {
        print(json!({ "passed": passed, "failed": failed, "scenarios": reports }))?;
    } else if !reports.is_empty() {
        print(format!("{passed} passed, {failed} failed"))?;
    }
    ensure!(
        found > 0,
        "{} has no scenarios; put them under tests/, or in files named *.test.yaml",
        dir.display()
    );
    ensure!(!reports.is_empty(), "no scenario has `{only}` in its name");
    ensure!(failed == 0, "{} failed", counted(failed as u64, "scenario"));
    Ok(())
}

/// Reads a world's files. Compiling them uses the bake cache, and shows a bake's progress.
pub fn read_files(dir: &Path) -> Result<Files, WorldError> {
    Ok(Files::read(dir)?.with_bake_cache(show_bake))
}

/// Reads a world's files, checks that they compile, prints the warnings, and adds the baked levels.
pub fn read_world(dir: &Path) -> anyhow::Result<Files> {
    let files = read_files(dir)?;
    let world = World::compile(&files)?;
    world.warnings.iter().for_each(|warning| print_err(format!("{warning}\n")));
    Ok(files.with_baked_levels(&world)?)
}

/// Like [`read_world`], but also keeps the directory's path.
pub fn read_source(dir: &Path) -> anyhow::Result<WorldSource> {
    Ok(WorldSource { files: read_world(dir)?, path: Some(absolute_path(dir)?) })
}

/// Reads the files of a coordinator's `--world`, with only the checks that a stored world must pass, because an
/// earlier release may have stored them. The coordinator makes the other checks if the files are new to the cluster.
/// Only then does it bake, so a world with levels is not checked here at all.
pub fn read_seed(dir: &Path) -> anyhow::Result<WorldSource> {
    let files = read_files(dir)?;
    if !files.need_baking() {
        World::compile_stored(&files)?;
    }
    Ok(WorldSource { files, path: Some(absolute_path(dir)?) })
}

/// The path by which a cluster remembers a world's directory. Links are not followed, because a deployment may point one
/// link at a new directory for each release.
pub fn absolute_path(dir: &Path) -> anyhow::Result<String> {
    Ok(std::path::absolute(dir)?.components().collect::<PathBuf>().display().to_string())
}

/// Loads a world, and prints the notes and warnings.
pub fn load_world(dir: &Path) -> anyhow::Result<World> {
    Ok(compile(&read_files(dir)?)?)
}

fn compile(files: &Files) -> Result<World, WorldError> {
    let (world, notes) = World::compile_with_notes(files)?;
    notes.iter().for_each(|note| print_err(format!("{note}\n")));
    world.warnings.iter().for_each(|warning| print_err(format!("{warning}\n\n")));
    Ok(world)
}

/// Loads a world and its scenarios, and prints the warnings. An error lists the problems of both.
fn load(dir: &Path) -> anyhow::Result<(World, Vec<Scenario>)> {
    let world = compile(&read_files(dir)?);
    let scenarios = scenario::read_all(dir, world.as_ref().ok());
    match (world, scenarios) {
        (Err(in_world), Err(in_scenarios)) => bail!("{in_world}\n\n{in_scenarios}"),
        (world, scenarios) => Ok((world?, scenarios?)),
    }
}
