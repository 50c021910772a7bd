//! Runs a scenario on one node and one gateway, with the scenario acting as the game server.

mod check_events;
mod check_state;
mod check_view;
mod evaluator;
mod event_log;
mod history;
mod layout;
mod obstacles;
mod run;
mod scripted_player;
mod steps;

use std::fmt;

use serde::Serialize;
use throng_world::World;
use throng_world::scenario::Scenario;

use self::evaluator::Evaluator;
use self::layout::GroupTracks;
pub(crate) use self::run::{ScenarioRun, format_time};
pub(crate) use self::scripted_player::PLAYER_RADIUS_M;

/// Adding a border can move a fight away from that border. The run is then repeated with the border where the fight
/// went, up to this many times.
const MAX_CUTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    OneRegion,
    /// A border runs through the fight.
    Border,
    /// Every group changes region after every tick.
    EveryTick,
    /// The world's own borders, with their margin.
    WorldRegions,
}

#[derive(Debug, Serialize)]
pub struct ModeReport {
    pub mode: Mode,
    pub ok: bool,
    pub handoffs: u64,
    /// One message per failure, with the scenario's line, the value found, and the NPC's decision log.
    pub failures: Vec<String>,
}

/// The result of a scenario in every mode. `Display` formats it for a terminal.
#[derive(Debug, Serialize)]
pub struct ScenarioReport {
    pub name: String,
    pub ok: bool,
    pub modes: Vec<ModeReport>,
}

/// Runs `scenario` once in each of its modes. The scenario must have been parsed against `world`.
pub fn run_scenario(world: &World, scenario: &Scenario) -> anyhow::Result<ScenarioReport> {
    let modes = match scenario.keeps_regions {
        true => vec![run_mode(world, scenario, Mode::WorldRegions, &GroupTracks::new(scenario))?.0],
        false => run_three_modes(world, scenario)?,
    };
    Ok(ScenarioReport { name: scenario.name.clone(), ok: modes.iter().all(|mode| mode.ok), modes })
}

fn run_three_modes(world: &World, scenario: &Scenario) -> anyhow::Result<Vec<ModeReport>> {
    // The one-region run shows where the fight goes, and so where the next run's border belongs.
    let (one_region, mut tracks) = run_mode(world, scenario, Mode::OneRegion, &GroupTracks::new(scenario))?;
    let (needs_npc_fights, mut cuts) = (tracks.has_npc_fights(), 0);
    let border = loop {
        let (mut report, next) = run_mode(world, scenario, Mode::Border, &tracks)?;
        (tracks, cuts) = (next, cuts + 1);
        if !report.ok || !needs_npc_fights || tracks.has_fight_across_border {
            break report;
        } else if cuts == MAX_CUTS {
            let cause = "no NPCs fought across the border, so this run proves nothing";
            (report.ok, report.failures) = (false, vec![scenario.location.describe(cause)]);
            break report;
        }
    };
    Ok(vec![one_region, border, run_mode(world, scenario, Mode::EveryTick, &tracks)?.0])
}

/// Runs one mode. Also returns where the groups went.
fn run_mode(
    world: &World,
    scenario: &Scenario,
    mode: Mode,
    before: &GroupTracks,
) -> anyhow::Result<(ModeReport, GroupTracks)> {
    let (mut run, mut tracks) = (start_run(world, scenario, mode, before)?, GroupTracks::new(scenario));
    let mut failures = run_steps(&mut run, &mut tracks);
    let handoffs = run.take_handoffs();
    // Spare groups stay with their director, so a scenario that expects none to appear has no handoffs.
    if mode == Mode::EveryTick && handoffs == 0 && !scenario.has_only_directed_groups() {
        failures.push(scenario.location.describe("no group changed region, so this run proves nothing"));
    }
    Ok((ModeReport { mode, ok: failures.is_empty(), handoffs, failures }, tracks))
}

/// Starts a run with the world's regions, for the playtester to drive. It collects no decisions, which only a failure
/// message would show.
pub(crate) fn start_playtest<'s>(world: &World, scenario: &'s Scenario) -> anyhow::Result<ScenarioRun<'s>> {
    let mut run = start_run(world, scenario, Mode::WorldRegions, &GroupTracks::new(scenario))?;
    run.histories.iter_mut().for_each(|history| history.decisions = None);
    Ok(run)
}

fn start_run<'s>(
    world: &World,
    scenario: &'s Scenario,
    mode: Mode,
    before: &GroupTracks,
) -> anyhow::Result<ScenarioRun<'s>> {
    let staged =
        scenario.build_world(world, before.regions(mode, world, scenario)).map_err(anyhow::Error::msg)?;
    ScenarioRun::start(staged, scenario, mode)
}

/// Runs the steps, and returns the failures of the first tick that has any. Later failures would mostly follow from
/// those.
fn run_steps(run: &mut ScenarioRun, tracks: &mut GroupTracks) -> Vec<String> {
    let scenario = run.scenario;
    let mut evaluator = Evaluator::new(scenario);
    let last = scenario.expectations.iter().map(|expectation| expectation.until).max().unwrap_or(0);
    for _ in 0..=last {
        tracks.record(run);
        let mut failures = evaluator.evaluate_tick(run);
        failures.extend(run.apply_due_steps());
        failures.extend(run.tick().err().map(|cause| scenario.location.describe(&cause)));
        if !failures.is_empty() {
            return failures;
        }
    }
    Vec::new()
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Mode::OneRegion => "in one region",
            Mode::Border => "across a border",
            Mode::EveryTick => "changing region every tick",
            Mode::WorldRegions => "in the world's regions",
        })
    }
}

impl fmt::Display for ScenarioReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let crossed = self.modes.iter().filter(|report| report.mode != Mode::OneRegion);
        let handoffs: Vec<_> = crossed.map(|report| format!("{} {}", report.handoffs, report.mode)).collect();
        write!(
            f,
            "{} {} (handoffs: {})",
            if self.ok { "ok  " } else { "FAIL" },
            self.name,
            handoffs.join(", ")
        )?;
        for same in self.modes.chunk_by(|a, b| a.failures == b.failures).filter(|same| !same[0].ok) {
            let modes: Vec<_> = same.iter().map(|report| report.mode.to_string()).collect();
            write!(f, "\n\nIt fails {}:\n{}\n", modes.join(", and "), same[0].failures.join("\n\n"))?;
        }
        Ok(())
    }
}
