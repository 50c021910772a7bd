//! How each mode cuts the world into regions.

use throng_spatial::{Rect, RegionId, RegionMap, RegionShape, Vec2};
use throng_world::scenario::Scenario;

use super::Mode;
use super::stage::Stage;

/// No region is cut thinner than this.
const MIN_WIDTH_M: f32 = 1.0;

/// Of the places between two NPCs at odds, this many are tried for the cut.
const MAX_CUTS_TRIED: usize = 64;
/// A shorter fight may be over before word of it has crossed a border.
const MIN_DUEL_TICKS: usize = 20;

/// Where a scenario's groups have been. A group belongs where its leader is.
pub struct Travels {
    /// For each NPC, round everywhere that it stood as leader.
    led: Vec<Option<Rect>>,
    /// The same, while it was in combat.
    fought: Vec<Option<Rect>>,
    /// For each tick of each NPC's fight with one of another group, where the two groups were.
    duels: Vec<[Vec2; 2]>,
    first_player: Option<Vec2>,
}

impl Travels {
    pub fn new(scenario: &Scenario) -> Travels {
        let first_player = scenario.players.iter().find_map(|player| player.start);
        let nowhere = vec![None; scenario.npcs.len()];
        Travels { led: nowhere.clone(), fought: nowhere, duels: Vec::new(), first_player }
    }

    pub fn note(&mut self, stage: &Stage) {
        for npc in 0..self.led.len() {
            let Some(seen) = stage.look(npc).filter(|seen| seen.leads) else { continue };
            let widen = |rect: &mut Option<Rect>| {
                *rect =
                    Some(rect.unwrap_or(Rect::new(seen.position, seen.position)).including(seen.position));
            };
            widen(&mut self.led[npc]);
            if seen.npc.is_engaged() {
                widen(&mut self.fought[npc]);
            }
        }
        self.duels.extend(stage.duels().map(|pair| pair.map(|seen| seen.anchor)));
    }

    pub fn has_duels(&self) -> bool {
        self.duels.iter().filter(|[a, b]| a != b).count() >= MIN_DUEL_TICKS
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

    fn halves(&self, bounds: Rect) -> [Rect; 2] {
        let (axis, cut) = self.between_duellists().unwrap_or_else(|| self.across_journey(bounds));
        let cut = bounds.padded(-MIN_WIDTH_M).clamp(Vec2::splat(cut))[axis];
        let (mut low, mut high) = (bounds, bounds);
        (low.max[axis], high.min[axis]) = (cut, cut);
        [low, high]
    }

    /// The axis and the place of the cut that keeps NPCs from their opponents for longest.
    fn between_duellists(&self) -> Option<(usize, f32)> {
        let tried = self.duels.iter().step_by(1 + self.duels.len() / MAX_CUTS_TRIED);
        let cuts = tried.flat_map(|[a, b]| [0, 1].map(|axis| (axis, a[axis].midpoint(b[axis]))));
        cuts.max_by_key(|&(axis, cut)| {
            self.duels.iter().filter(|[a, b]| (a[axis] < cut) != (b[axis] < cut)).count()
        })
    }

    /// Across the longest journey made in combat, or else the longest of all, or else between an NPC and a player.
    fn across_journey(&self, bounds: Rect) -> (usize, f32) {
        let length = |rect: &Rect| rect.size().max_element();
        let longest = |rects: &[Option<Rect>]| {
            rects.iter().flatten().copied().max_by(|a, b| length(a).total_cmp(&length(b)))
        };
        let journey = longest(&self.fought).filter(|it| length(it) >= MIN_WIDTH_M).or(longest(&self.led));
        let fight = match (journey.unwrap_or(bounds), self.first_player) {
            (still, Some(player)) if length(&still) == 0.0 => still.including(player),
            (journey, _) => journey,
        };
        let axis = usize::from(fight.size().y > fight.size().x);
        (axis, fight.centre()[axis])
    }
}
