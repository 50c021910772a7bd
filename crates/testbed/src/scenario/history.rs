//! Records what each of a scenario's NPCs has done: its decisions, its stops and its changes of action.

use throng_spatial::{Tick, Vec3};
use throng_world::scenario::{Check, NpcCheck, Scenario};

use super::run::{NODE, ScenarioRun};

/// Collecting an NPC's decisions reads its region's whole log on every tick. So beyond this many NPCs, they are
/// collected only for the checks that count them.
const MAX_TRAILS_FOR_FAILURES: usize = 64;

pub struct Decision {
    pub at: u32,
    pub layer: &'static str,
    pub what: String,
}

#[derive(Default)]
pub struct History {
    /// The decisions, from every region that the NPC has been in. `None` if they are not collected.
    pub decisions: Option<Vec<Decision>>,
    /// The ticks at which the NPC came to a standstill.
    pub stops: Vec<u32>,
    /// The ticks at which the action that clients are shown changed.
    pub action_changes: Vec<u32>,
    /// Whether a check needs `stops` or `action_changes`.
    is_counted: bool,
    previous: Option<Shown>,
}

/// What clients are shown of a living NPC at one tick.
#[derive(Clone, Copy)]
struct Shown {
    position: Vec3,
    has_moved: bool,
    animation: u16,
}

impl History {
    /// One history for each NPC, which records what the scenario's checks and failure messages need.
    pub fn for_scenario(scenario: &Scenario) -> Vec<History> {
        let mut histories: Vec<_> = scenario.npcs.iter().map(|_| History::default()).collect();
        histories.iter_mut().take(MAX_TRAILS_FOR_FAILURES).for_each(|it| it.decisions = Some(Vec::new()));
        for check in scenario.checks() {
            let Check::Npc(check, npc) = check else { continue };
            match **check {
                NpcCheck::Decisions(..) | NpcCheck::Trail(_) => histories[*npc].decisions = Some(Vec::new()),
                NpcCheck::Stops(_) | NpcCheck::ActionChanges(_) => histories[*npc].is_counted = true,
                _ => {}
            }
        }
        histories
    }
}

impl ScenarioRun<'_> {
    /// Adds the current tick to the histories, with the decisions made from `since` on.
    pub fn record_histories(&mut self, since: Tick) {
        let (at, node) = (self.elapsed, &*self.testbed.cluster.node(NODE));
        for (history, id) in self.histories.iter_mut().zip(&self.ids) {
            let (Some(decisions), &Some(id)) = (&mut history.decisions, id) else { continue };
            let mut made: Vec<_> = node.simulations().flat_map(|(_, sim)| sim.decisions(id, since)).collect();
            made.sort_by_key(|&(tick, ..)| tick);
            decisions.extend(made.into_iter().map(|(_, layer, what)| Decision { at, layer, what }));
        }
        for npc in 0..self.histories.len() {
            let History { is_counted: true, previous, .. } = self.histories[npc] else { continue };
            let shown = self.sample_npc(npc).filter(|sample| sample.npc.is_alive()).map(|sample| Shown {
                position: sample.position,
                has_moved: previous.is_some_and(|previous| previous.position != sample.position),
                animation: sample.npc.replicated_state(&self.world.rules).animation,
            });
            let history = &mut self.histories[npc];
            if let Some((previous, shown)) = previous.zip(shown) {
                history.stops.extend((previous.has_moved && !shown.has_moved).then_some(at));
                history.action_changes.extend((previous.animation != shown.animation).then_some(at));
            }
            history.previous = shown;
        }
    }
}
