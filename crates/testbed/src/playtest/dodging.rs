//! Seeded players who step out of telegraphs: at once, at the last moment, or never.

use throng_spatial::{Telegraph, Tick, Vec3};
use throng_terrain::Terrain;

use super::controls::Controls;
use crate::rng::Rng;
use crate::scenario::{PLAYER_RADIUS_M, ScenarioRun};

/// A late player sets off this long before the attack lands, and so is often at the shape's edge when it does.
const LATE_S: f32 = 0.3;
const DODGE_M_PER_S: f32 = 8.0;
/// How far outside every shape a player wants to be.
const SAFE_M: f32 = 1.5;
/// A player looks for safe ground within each of these distances in turn.
const SEARCH_M: [f32; 3] = [3.0, 6.0, 12.0];

#[derive(Clone, Copy)]
enum Reaction {
    AtOnce,
    Late,
    Never,
}

pub struct Dodger {
    reaction: Reaction,
    /// The player does nothing else until this tick.
    busy_until: Tick,
}

impl Dodger {
    pub fn new(rng: &mut Rng) -> Dodger {
        let reaction = [Reaction::AtOnce, Reaction::Late, Reaction::Never][rng.below(3) as usize];
        Dodger { reaction, busy_until: Tick(0) }
    }

    /// Steps out of any of `telegraphs` that covers the player. Returns whether the player is busy dodging.
    pub fn dodge(&mut self, controls: &mut Controls, telegraphs: &[Telegraph]) -> bool {
        let (now, late_ticks) = (controls.run.now(), controls.run.world.rules.rate.ticks(LATE_S));
        let Some(here) = controls.position().filter(|_| now >= self.busy_until) else {
            return now < self.busy_until;
        };
        let is_noticed = |telegraph: &Telegraph| match self.reaction {
            Reaction::AtOnce => true,
            Reaction::Late => telegraph.lands_at <= now.after(late_ticks),
            Reaction::Never => false,
        };
        let covers = |telegraph: &&Telegraph| telegraph.area.distance_m(here.truncate()) <= PLAYER_RADIUS_M;
        let Some(danger) = telegraphs.iter().filter(covers).find(|it| is_noticed(it)) else { return false };
        let is_safe = |terrain: &Terrain, spot: Vec3| {
            telegraphs.iter().all(|telegraph| telegraph.area.distance_m(spot.truncate()) >= SAFE_M)
                && terrain.walker(PLAYER_RADIUS_M).can_walk(here, spot)
        };
        if let Some(spot) =
            SEARCH_M.iter().find_map(|&within_m| controls.find_spot(here, 0.0..within_m, is_safe))
        {
            controls.travel(spot, DODGE_M_PER_S);
        }
        self.busy_until = danger.lands_at.max(now).after(late_ticks + 1);
        true
    }
}

/// Every NPC's telegraphs that can hurt.
pub fn harmful_telegraphs(run: &ScenarioRun) -> Vec<Telegraph> {
    let npcs = run.testbed.cluster.groups().flat_map(|(.., members)| members);
    npcs.flat_map(|npc| npc.telegraphs(&run.world.rules)).filter(|it| !it.is_helpful).collect()
}
