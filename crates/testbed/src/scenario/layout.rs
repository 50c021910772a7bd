//! How each mode cuts the world into regions.

use throng_spatial::{Rect, RegionId, RegionMap, RegionShape, Vec2};
use throng_world::scenario::Scenario;

use super::Mode;
use super::stage::Stage;

/// No region is cut thinner than this.
const MIN_WIDTH_M: f32 = 1.0;

/// Where a scenario's groups have been.
pub struct Travels {
    /// For each NPC, round everywhere that it stood as leader. A group belongs where its leader is.
    led: Vec<Option<Rect>>,
    first_player: Option<Vec2>,
}

impl Travels {
    pub fn new(scenario: &Scenario) -> Travels {
        let first_player = scenario.players.iter().find_map(|player| player.start);
        Travels { led: vec![None; scenario.npcs.len()], first_player }
    }

    pub fn note(&mut self, stage: &Stage) {
        for (npc, led) in self.led.iter_mut().enumerate() {
            if let Some(seen) = stage.look(npc).filter(|seen| seen.leads) {
                *led = Some(led.unwrap_or(Rect::new(seen.position, seen.position)).including(seen.position));
            }
        }
    }

    pub fn regions(&self, mode: Mode, bounds: Rect) -> RegionMap {
        let rects = match mode {
            Mode::OneRegion => vec![bounds],
            Mode::Border => self.halves(bounds).to_vec(),
            // Both must hear of every player, wherever the groups are.
            Mode::EveryTick => vec![bounds, bounds],
        };
        let shape = |(id, rect)| RegionShape::new(RegionId(id), rect);
        RegionMap::new((0..).zip(rects).map(shape).collect())
    }

    /// Cuts across the longest journey or, if nobody moved, between an NPC and a player.
    fn halves(&self, bounds: Rect) -> [Rect; 2] {
        let length = |rect: &Rect| rect.size().max_element();
        let longest = self.led.iter().flatten().copied().max_by(|a, b| length(a).total_cmp(&length(b)));
        let fight = match (longest.unwrap_or(bounds), self.first_player) {
            (still, Some(player)) if length(&still) == 0.0 => still.including(player),
            (journey, _) => journey,
        };
        let axis = usize::from(fight.size().y > fight.size().x);
        let cut = bounds.padded(-MIN_WIDTH_M).clamp(fight.centre())[axis];
        let (mut low, mut high) = (bounds, bounds);
        (low.max[axis], high.min[axis]) = (cut, cut);
        [low, high]
    }
}
