//! The playtester: seeded players try to break a world's NPCs while the monitors watch.
//!
//! Each seed is a scenario that writes its own steps as it runs. So a finding can be replayed, shrunk and handed to the
//! designer as a scenario file.

mod building;
mod cast;
mod controls;
mod dodging;
mod facts;
mod generator;
mod ground;
mod script;
mod shrink;
mod tactics;
mod waves;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Context;
use rayon::prelude::*;
use throng_world::World;
use throng_world::scenario::FindingKind;

use self::cast::Casting;
pub use self::generator::generate_world;
use self::script::Script;
pub use self::shrink::ScenarioFile;
use self::tactics::Bots;
use crate::rng::Rng;
use crate::scenario::start_playtest;

/// How long each seed plays. Long enough for a route's turn, an evade and a respawn, and short enough to replay often.
const SEED_S: f32 = 120.0;

/// All the faults of one kind in one archetype.
pub struct Finding {
    pub kind: FindingKind,
    pub archetype: String,
    /// How many NPCs had the fault, summed over the seeds.
    pub count: u64,
    /// The seed in which the fault came soonest. The other fields describe that fault.
    pub seed: u64,
    pub sentence: String,
    /// Ticks from the start of the seed.
    at: u32,
    script: Script,
}

#[derive(Default)]
pub struct Playtest {
    npc_seconds: u64,
    findings: BTreeMap<(FindingKind, String), Finding>,
}

impl Playtest {
    /// Plays `seeds` on every core, and calls `on_seed` after each. The result does not depend on the number of cores.
    pub fn run(world: &World, seeds: Range<u64>, on_seed: impl Fn() + Sync) -> anyhow::Result<Playtest> {
        let casting = Casting::new(world)?;
        let play = |seed| play(world, &casting, seed).with_context(|| format!("cannot play seed {seed}"));
        let played = seeds.into_par_iter().map(|seed| play(seed).inspect(|_| on_seed()));
        played.try_reduce(Playtest::default, |all, other| Ok(all.merge(other)))
    }

    /// The hours for which living NPCs were watched.
    pub fn npc_hours(&self) -> f64 {
        self.npc_seconds as f64 / 3600.0
    }

    /// In order of kind, and then of archetype.
    pub fn findings(&self) -> impl ExactSizeIterator<Item = &Finding> {
        self.findings.values()
    }

    /// Shrinks every finding on every core, and calls `on_finding` after each. The files are in the findings' order.
    pub fn shrink(&self, world: &World, on_finding: impl Fn() + Sync) -> anyhow::Result<Vec<ScenarioFile>> {
        let findings: Vec<_> = self.findings().collect();
        let files = findings.into_par_iter().map(|it| it.shrink(world).inspect(|_| on_finding()));
        let mut files: Vec<_> = files.collect::<anyhow::Result<_>>()?;
        // Two archetypes' names may differ only in characters that a file's name leaves out.
        let mut names = BTreeSet::new();
        for (index, file) in files.iter_mut().enumerate().filter(|(_, it)| !names.insert(it.name.clone())) {
            file.name = format!("{index}-{}", file.name);
        }
        Ok(files)
    }

    fn merge(mut self, other: Playtest) -> Playtest {
        self.npc_seconds += other.npc_seconds;
        for (key, mut finding) in other.findings {
            if let Some(own) = self.findings.remove(&key) {
                let count = own.count + finding.count;
                finding = Finding { count, ..std::cmp::min_by_key(own, finding, |it| (it.at, it.seed)) };
            }
            self.findings.insert(key, finding);
        }
        self
    }
}

fn play(world: &World, casting: &Casting, seed: u64) -> anyhow::Result<Playtest> {
    let mut rng = Rng(seed);
    let mut script = casting.draw(&mut rng);
    let ticks = world.rules.rate.ticks(SEED_S);
    let scenario = script.parse(world)?;
    let (mut run, mut bots) = (start_playtest(world, &scenario)?, Bots::new(rng, world, &scenario));
    for _ in 0..ticks {
        run.apply_due_steps().into_iter().try_for_each(|failure| Err(anyhow::Error::msg(failure)))?;
        bots.act(&mut run, &mut script.steps);
        run.tick().map_err(anyhow::Error::msg)?;
    }
    let npc_ticks = run.monitors.as_ref().map_or(0, |monitors| monitors.npc_ticks);
    let mut playtest =
        Playtest { npc_seconds: npc_ticks / u64::from(world.rules.rate.hz()), ..Playtest::default() };
    let mut counted = BTreeSet::new();
    for (at, fault) in run.faults().filter(|(_, it)| counted.insert((it.kind, it.npc, &it.archetype))) {
        let (kind, archetype) = (fault.kind, fault.archetype.clone());
        let first = || {
            let (archetype, sentence, script) = (archetype.clone(), fault.sentence.clone(), script.until(at));
            Finding { kind, archetype, count: 0, seed, sentence, at, script }
        };
        playtest.findings.entry((kind, archetype.clone())).or_insert_with(first).count += 1;
    }
    Ok(playtest)
}
