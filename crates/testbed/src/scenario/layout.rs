//! Chooses how each scenario mode splits the world into regions.

use throng_spatial::{Rect, RegionId, RegionMap, RegionShape, Vec2};
use throng_world::World;
use throng_world::scenario::Scenario;

use super::Mode;
use super::run::ScenarioRun;

/// No region is narrower than this.
const MIN_WIDTH_M: f32 = 1.0;

/// Of the world's own borders, a scenario keeps those this near to where its NPCs start. Each region costs time on
/// every tick, and a world may have thousands.
const KEPT_BORDERS_M: f32 = 200.0;
/// At most this many positions between fighting NPCs are tried for the border.
const MAX_CUTS_TRIED: usize = 64;
/// A shorter fight between NPCs may end before any update about it has crossed a border.
const MIN_FIGHT_TICKS: usize = 20;

/// Where a scenario's groups have been during one run. A group's position is its leader's position.
pub struct GroupTracks {
    /// For each NPC, the bounding box of its positions while it was its group's leader.
    leader_bounds: Vec<Option<Rect>>,
    /// Like `leader_bounds`, but only while the NPC was in combat.
    combat_bounds: Vec<Option<Rect>>,
    /// The positions of both groups, for every tick in which an NPC fought an NPC of another group.
    npc_fights: Vec<[Vec2; 2]>,
    /// Whether an NPC has fought an NPC in another region.
    pub has_fight_across_border: bool,
    first_player: Option<Vec2>,
}

impl GroupTracks {
    pub fn new(scenario: &Scenario) -> GroupTracks {
        let first_player = scenario.players.iter().find_map(|player| Some(player.start?.truncate()));
        let nowhere = vec![None; scenario.npcs.len()];
        GroupTracks {
            leader_bounds: nowhere.clone(),
            combat_bounds: nowhere,
            npc_fights: Vec::new(),
            has_fight_across_border: false,
            first_player,
        }
    }

    pub fn record(&mut self, run: &ScenarioRun) {
        for npc in 0..self.leader_bounds.len() {
            let Some(sample) = run.sample_npc(npc).filter(|sample| sample.is_leader()) else { continue };
            let at = sample.position.truncate();
            let widen =
                |rect: &mut Option<Rect>| *rect = Some(rect.unwrap_or(Rect::new(at, at)).including(at));
            widen(&mut self.leader_bounds[npc]);
            if sample.npc.is_engaged() {
                widen(&mut self.combat_bounds[npc]);
            }
        }
        for pair in run.npc_fights() {
            self.has_fight_across_border |= pair[0].region != pair[1].region;
            self.npc_fights.push(pair.map(|sample| sample.leader_position(run.now())));
        }
    }

    pub fn has_npc_fights(&self) -> bool {
        self.npc_fights.iter().filter(|[a, b]| a != b).count() >= MIN_FIGHT_TICKS
    }

    pub fn regions(&self, mode: Mode, world: &World, scenario: &Scenario) -> RegionMap {
        let bounds = world.rules.maps[scenario.map].terrain.bounds();
        let rects = match mode {
            Mode::OneRegion => vec![bounds],
            Mode::Border => self.halves(bounds).to_vec(),
            // Both regions cover the whole world, so that both receive every player wherever the groups are.
            Mode::EveryTick => vec![bounds, bounds],
            Mode::WorldRegions => world_regions(world, scenario, bounds),
        };
        let shape = |(id, rect)| RegionShape::new(RegionId(id), rect);
        RegionMap::new((0..).zip(rects).map(shape).collect())
    }

    fn halves(&self, bounds: Rect) -> [Rect; 2] {
        let (axis, cut) = self.cut_between_fighters().unwrap_or_else(|| self.cut_across_travel(bounds));
        let cut = bounds.padded(-MIN_WIDTH_M).clamp(Vec2::splat(cut))[axis];
        let (mut low, mut high) = (bounds, bounds);
        (low.max[axis], high.min[axis]) = (cut, cut);
        [low, high]
    }

    /// The axis and coordinate of the border that separates fighting NPCs for the most ticks.
    fn cut_between_fighters(&self) -> Option<(usize, f32)> {
        let tried = self.npc_fights.iter().step_by(1 + self.npc_fights.len() / MAX_CUTS_TRIED);
        let cuts = tried.flat_map(|[a, b]| [0, 1].map(|axis| (axis, a[axis].midpoint(b[axis]))));
        cuts.max_by_key(|&(axis, cut)| {
            self.npc_fights.iter().filter(|[a, b]| (a[axis] < cut) != (b[axis] < cut)).count()
        })
    }

    /// The axis and coordinate of a border across the longest distance travelled in combat. Failing that, the border
    /// crosses the longest distance travelled at all, or else lies between an NPC and a player.
    fn cut_across_travel(&self, bounds: Rect) -> (usize, f32) {
        let length = |rect: &Rect| rect.size().max_element();
        let longest = |rects: &[Option<Rect>]| {
            rects.iter().flatten().copied().max_by(|a, b| length(a).total_cmp(&length(b)))
        };
        let journey = longest(&self.combat_bounds)
            .filter(|it| length(it) >= MIN_WIDTH_M)
            .or(longest(&self.leader_bounds));
        let fight = match (journey.unwrap_or(bounds), self.first_player) {
            (still, Some(player)) if length(&still) == 0.0 => still.including(player),
            (journey, _) => journey,
        };
        let axis = usize::from(fight.size().y > fight.size().x);
        (axis, fight.centre()[axis])
    }
}

/// The world's grid of regions on the scenario's map, without the borders that are far from the scenario's NPCs.
fn world_regions(world: &World, scenario: &Scenario, bounds: Rect) -> Vec<Rect> {
    let near = scenario.spawn_bounds().padded(KEPT_BORDERS_M);
    let shapes = || world.regions.shapes().iter().filter(|shape| usize::from(shape.map) == scenario.map);
    let [xs, ys] = [0, 1].map(|axis| {
        let borders = shapes()
            .map(|shape| shape.rect.min[axis])
            .filter(|at| (near.min[axis]..near.max[axis]).contains(at));
        let mut edges: Vec<f32> = borders.chain([bounds.min[axis], bounds.max[axis]]).collect();
        edges.sort_by(f32::total_cmp);
        edges.dedup();
        edges
    });
    let cell = |x: &[f32], y: &[f32]| Rect::new(Vec2::new(x[0], y[0]), Vec2::new(x[1], y[1]));
    ys.windows(2).flat_map(|y| xs.windows(2).map(move |x| cell(x, y))).collect()
}
