//! Playtests generated worlds on every core, and prints a table of what the monitors found.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use rayon::prelude::*;
use throng_os::cpu_time;
use throng_testbed::{Playtest, generate_world};
use throng_world::{Files, World};

/// Playtests generated worlds. Exits 1 if anything is found
#[derive(Parser)]
struct Flags {
    /// How many worlds to play
    #[arg(long, value_name = "N", default_value_t = 100)]
    worlds: u64,
    /// The seed of the first world
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    from: u64,
    /// How many seeds to play in each world
    #[arg(long, value_name = "N", default_value_t = 1)]
    seeds: u64,
    /// Show only the findings with this text in their kind, archetype or sentence
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// Give each wording of a sentence a row of its own, whatever the archetype
    #[arg(long)]
    by_sentence: bool,
    /// Shrink each row's example, and write it with its world to DIR/SEED, ready for `throng test`
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

struct Played {
    seed: u64,
    text: String,
    playtest: Playtest,
}

fn compile(text: &str) -> anyhow::Result<World> {
    Ok(World::compile(&Files::from_texts([("world.yaml".to_owned(), text.to_owned())]))?)
}

fn play(seed: u64, flags: &Flags) -> anyhow::Result<Played> {
    let text = generate_world(seed)?;
    // Each world has players of its own, and `throng playtest --from` can play them again.
    let playtest = Playtest::run(&compile(&text)?, seed..seed + flags.seeds, || ())?;
    Ok(Played { seed, text, playtest })
}

fn main() -> anyhow::Result<ExitCode> {
    let flags = Flags::parse();
    let seeds = flags.from..flags.from + flags.worlds;
    let results: Vec<_> = seeds
        .into_par_iter()
        .map(|seed| play(seed, &flags).with_context(|| format!("world {seed}")))
        .collect();
    let cpu_minutes = cpu_time().as_secs_f64() / 60.0;
    let errors =
        results.iter().filter_map(|it| it.as_ref().err()).inspect(|error| eprintln!("{error:#}")).count();

    // Each row has its NPCs, its worlds, and the example from its first world.
    let mut rows = BTreeMap::new();
    for played in results.iter().flatten() {
        for finding in played.playtest.findings() {
            let key =
                (finding.kind, if flags.by_sentence { finding.wording() } else { finding.archetype.clone() });
            if format!("{} {}", finding.kind.name(), finding.sentence).contains(&flags.only) {
                let (npcs, worlds, ..) = rows.entry(key).or_insert((0, 0, played, finding));
                (*npcs, *worlds) = (*npcs + finding.count, *worlds + 1);
            }
        }
    }
    println!("{:15} {:9} {:>5} {:>6} {:>5}  example", "kind", "archetype", "NPCs", "worlds", "first");
    for (npcs, worlds, played, finding) in rows.values() {
        let (kind, archetype) = (finding.kind.name(), &finding.archetype);
        println!("{kind:15} {archetype:9} {npcs:5} {worlds:6} {:5}  {}", played.seed, finding.sentence);
    }
    let npc_hours: f64 = results.iter().flatten().map(|played| played.playtest.npc_hours()).sum();
    let faulty = results.iter().flatten().filter(|played| played.playtest.findings().len() > 0).count();
    println!(
        "{faulty} of {} worlds have findings. {npc_hours:.0} NPC-hours, {:.0} a CPU-minute.",
        flags.worlds,
        npc_hours / cpu_minutes
    );

    if let Some(out) = &flags.out {
        rows.par_iter().try_for_each(|(_, (.., played, finding))| {
            let (dir, file) = (out.join(played.seed.to_string()), finding.shrink(&compile(&played.text)?)?);
            fs::create_dir_all(dir.join("tests"))?;
            fs::write(dir.join("world.yaml"), &played.text)?;
            fs::write(dir.join("tests").join(&file.name), file.text)?;
            println!("{}  {}", dir.join("tests").join(file.name).display(), file.sentence);
            anyhow::Ok(())
        })?;
    }
    Ok(if errors == 0 && rows.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
