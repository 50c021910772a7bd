//! `throng playtest`.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::json;
use throng_os::cpu_time;

use super::progress::ProgressBar;
use super::worlds::load_world;
use super::{counted, print, print_err, thousands};
use crate::arguments::Playtest;

pub fn playtest(flags: &Playtest) -> anyhow::Result<()> {
    let (dir, seeds) = (&flags.world.dir, u64::from(flags.seeds));
    let world = load_world(dir)?;
    let (first, started, bar) = (u64::from(flags.from), cpu_time(), ProgressBar::new("Playing", seeds));
    let playtest = throng_testbed::Playtest::run(&world, first..first + seeds, || bar.advance())?;
    let (npc_hours, cpu_minutes) = (playtest.npc_hours(), (cpu_time() - started).as_secs_f64() / 60.0);
    drop(bar);
    let bar = ProgressBar::new("Shrinking", playtest.findings().len() as u64);
    let files = playtest.shrink(&world, || bar.advance())?;
    drop(bar);

    let world_dir = if dir.is_file() { dir.parent().unwrap_or(Path::new("")) } else { dir };
    let out = flags.out.clone().unwrap_or_else(|| world_dir.join("tests").join("playtest"));
    let (mut lines, mut findings) = (Vec::new(), Vec::new());
    for (finding, file) in playtest.findings().zip(files) {
        let path = out.join(file.name);
        fs::create_dir_all(&out)
            .and_then(|()| fs::write(&path, file.text))
            .with_context(|| format!("cannot write {}", path.display()))?;
        let (kind, archetype, path) = (finding.kind.name(), &finding.archetype, path.display().to_string());
        lines.push(format!(
            "{kind}: {archetype}, {}\n  {}\n  {path}\n",
            counted(finding.count, "time"),
            file.sentence
        ));
        findings.push(json!({
            "kind": kind,
            "archetype": archetype,
            "count": finding.count,
            "seed": finding.seed,
            "sentence": file.sentence,
            "scenario": path,
        }));
    }
    let found = counted(findings.len() as u64, "finding");
    lines.push(format!("{found} in {} and {npc_hours:.1} NPC-hours", counted(seeds, "seed")));
    print(match flags.output.json {
        true => json!({ "seeds": seeds, "npc_hours": npc_hours, "findings": findings }).to_string(),
        false => lines.join("\n"),
    })?;
    // The speed goes to standard error, so that standard output depends only on the world and the seeds.
    print_err(format!("{} NPC-hours a CPU-minute\n", thousands((npc_hours / cpu_minutes) as u64)));
    ensure!(
        findings.is_empty(),
        "{found}; the scenarios in {} fail until the causes are gone",
        out.display()
    );
    Ok(())
}
