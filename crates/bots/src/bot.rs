use std::f32::consts::TAU;
use std::ops::Range;

use throng_client::{Entity, EntityId, Input, NpcId, Rect, Session, Vec2, View, WorldTime};

/// The referee's own reach.
const REACH_M: f32 = 3.0;
/// Well inside the reach, since both positions are a little stale.
const STAND_OFF_M: f32 = 1.5;
const HUNT_RANGE_M: f32 = 25.0;
const HUNT_CHANCE: f32 = 0.3;
/// Long enough for a kill, and short enough to give up on an NPC that outruns it.
const HUNT_US: u64 = 15_000_000;
const STROLL_S: Range<f32> = 2.0..6.0;
/// Turns are gentle, so that a bot covers ground and crosses borders.
const MAX_TURN: f32 = TAU / 6.0;
const EDGE_MARGIN_M: f32 = 10.0;
const ATTACK_BUTTON: u16 = 1;

/// The mind of one bot. The same seed and the same sights give the same input.
#[derive(Clone, Debug)]
pub struct Bot {
    dice: Dice,
    heading: Vec2,
    prey: Option<NpcId>,
    decide_at_us: u64,
}

#[derive(Clone, Copy)]
struct Sighting {
    npc: NpcId,
    /// From the bot.
    offset: Vec2,
}

impl Bot {
    pub fn new(seed: u64) -> Bot {
        let mut dice = Dice(seed);
        Bot { heading: Vec2::from_angle(dice.roll(0.0..TAU)), dice, prey: None, decide_at_us: 0 }
    }

    /// Looks over the whole view, so a few calls a second is the right pace.
    pub fn think(&mut self, session: &Session, now_us: u64) -> Input {
        let (view, time) = (session.view(), session.world_time(now_us));
        let Some(welcome) = session.welcome() else { return Input::default() };
        let Some(me) = view.get(EntityId::Player(welcome.player)).filter(|me| !me.is_dead()) else {
            return Input::default();
        };
        let here = me.position_at(time).truncate();
        let nearest = view
            .entities()
            .filter_map(|entity| sight(entity, here, time))
            .min_by(|a, b| a.offset.length_squared().total_cmp(&b.offset.length_squared()));

        let lost_its_prey = self.prey.is_some() && self.sight_prey(view, here, time).is_none();
        if lost_its_prey || now_us >= self.decide_at_us {
            self.decide(nearest, now_us);
        }
        self.turn_from_edges(here, welcome.bounds);
        let prey = self.sight_prey(view, here, time);
        let direction = match prey {
            Some(prey) if prey.offset.length() <= STAND_OFF_M => Vec2::ZERO,
            Some(prey) => prey.offset.normalize(),
            None => self.heading,
        };
        let victim = prey.into_iter().chain(nearest).find(|seen| seen.offset.length() <= REACH_M);
        Input {
            movement: (direction * 127.0).round().to_array().map(|axis| axis as i8),
            buttons: if victim.is_some() { ATTACK_BUTTON } else { 0 },
            target: victim.map(|victim| victim.npc),
            payload: Vec::new(),
        }
    }

    fn decide(&mut self, nearest: Option<Sighting>, now_us: u64) {
        let wants_a_fight = self.prey.is_none() && self.dice.roll(0.0..1.0) < HUNT_CHANCE;
        self.prey =
            nearest.filter(|seen| wants_a_fight && seen.offset.length() <= HUNT_RANGE_M).map(|seen| seen.npc);
        self.heading = Vec2::from_angle(self.dice.roll(-MAX_TURN..MAX_TURN)).rotate(self.heading).normalize();
        let stroll_us = (self.dice.roll(STROLL_S) * 1e6) as u64;
        self.decide_at_us = now_us + if self.prey.is_some() { HUNT_US } else { stroll_us };
    }

    fn sight_prey(&self, view: &View, here: Vec2, time: WorldTime) -> Option<Sighting> {
        sight(view.get(EntityId::Npc(self.prey?))?, here, time)
    }

    fn turn_from_edges(&mut self, here: Vec2, bounds: Rect) {
        let inside = bounds.padded(-EDGE_MARGIN_M.min(bounds.size().min_element() / 4.0));
        let inwards = inside.clamp(here) - here;
        self.heading = Vec2::select((inwards * self.heading).cmplt(Vec2::ZERO), -self.heading, self.heading);
    }
}

/// `None` unless it is a living NPC.
fn sight(entity: &Entity, here: Vec2, time: WorldTime) -> Option<Sighting> {
    let EntityId::Npc(npc) = entity.id() else { return None };
    (!entity.is_dead()).then(|| Sighting { npc, offset: entity.position_at(time).truncate() - here })
}

/// SplitMix64, which gives unrelated rolls even from neighbouring seeds.
#[derive(Clone, Debug)]
struct Dice(u64);

impl Dice {
    fn roll(&mut self, range: Range<f32>) -> f32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        range.start + (range.end - range.start) * ((mixed >> 40) as f32 / (1 << 24) as f32)
    }
}
