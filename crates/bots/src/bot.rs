//! One bot's decisions: turns what its client sees into input.

use std::f32::consts::TAU;
use std::ops::Range;

use fastrand::Rng;
use throng_client::{EntityId, Input, NpcId, PlayerId, Rect, Session, SpaceId, Vec2};

use crate::dodge::Dangers;
use crate::messages::{Message, RoundResult, Rules};
use crate::{arcade, dodge};

/// The referee's melee reach.
const REACH_M: f32 = 3.0;
/// How close a bot walks to its target. Well inside the reach, because both positions are slightly stale.
const STAND_OFF_M: f32 = 1.5;
const SHOT_RANGE_M: f32 = 15.0;
const HUNT_RANGE_M: f32 = 25.0;
const HUNT_CHANCE: f32 = 0.3;
/// How long a bot hunts one NPC: long enough for a kill, and short enough to abandon an NPC that outruns the bot.
const HUNT_US: u64 = 15_000_000;
const WANDER_S: Range<f32> = 2.0..6.0;
/// Turns are gentle, so that a bot covers ground and crosses borders.
const MAX_TURN: f32 = TAU / 6.0;
const EDGE_MARGIN_M: f32 = 10.0;
/// A bot has no map, so it detects a wall by moving slower than this: half the referee's default speed.
const BLOCKED_M_PER_S: f32 = 2.5;
/// How long a bot must be slow to count as blocked. Longer than an input takes to show in a snapshot.
const BLOCKED_US: u64 = 600_000;
/// On a level, an NPC this much higher or lower than a bot is on another floor, and the bot ignores it.
const OTHER_FLOOR_M: f32 = 2.5;
/// A slope may add this much height for each metre of distance.
const SLOPE: f32 = 0.1;
const USE_CHANCE: f32 = 0.5;
const STRIKE_BUTTON: u16 = 1;
const SHOOT_BUTTON: u16 = 2;
const USE_BUTTON: u16 = 4;
const READY_BUTTON: u16 = 8;

/// One bot's decision state. The same seed, views and messages always give the same input.
#[derive(Clone, Debug)]
pub struct Bot {
    rng: Rng,
    rules: Rules,
    heading: Vec2,
    target: Option<NpcId>,
    decide_at_us: u64,
    last_step: Step,
    unblocked_at_us: u64,
    /// The space of the last round that the bot saw end.
    last_round: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Step {
    from: Vec2,
    direction: Vec2,
    at_us: u64,
}

#[derive(Clone, Copy)]
struct NearbyNpc {
    npc: NpcId,
    /// The NPC's position relative to the bot.
    offset: Vec2,
}

impl Bot {
    pub fn new(seed: u64) -> Bot {
        let mut rng = Rng::with_seed(seed);
        Bot {
            heading: Vec2::from_angle(rng.f32() * TAU),
            rng,
            rules: Rules::default(),
            target: None,
            decide_at_us: 0,
            last_step: Step::default(),
            unblocked_at_us: 0,
            last_round: None,
        }
    }

    /// Handles a message from the game server. Returns a round's result the first time that the round is reported
    /// over.
    pub fn handle_message(&mut self, me: PlayerId, bytes: &[u8]) -> Option<RoundResult> {
        match serde_json::from_slice(bytes).ok()? {
            Message::Rules(rules) => {
                self.rules = rules;
                None
            }
            Message::Round { space, over, score, players } => {
                let own_score = players.iter().find(|player| player.id == me.0.to_string())?.score;
                let result = RoundResult { space, ending: over?, players: players.len(), score, own_score };
                (self.last_round.replace(space) != Some(space)).then_some(result)
            }
        }
    }

    /// Chooses the bot's input. This method scans the whole view, so call it only a few times a second.
    pub fn think(&mut self, session: &Session, now_us: u64) -> Input {
        let (view, time) = (session.view(), session.world_time(now_us));
        let Some(welcome) = session.welcome() else { return Input::default() };
        let Some(me) = view.get(EntityId::Player(welcome.player)).filter(|me| !me.is_dead()) else {
            return Input::default();
        };
        // A bot thinks in metres on the engine's ground axes, which are also the axes of its input.
        let (engine, own_point) = (welcome.engine, me.position_at(time));
        let ground = |point| engine.ground(point) / engine.units_per_metre();
        let position = ground(own_point);
        let is_on_level =
            view.space_info().is_some_and(|space| engine.to_native(space.max - space.min).z > 0.0);
        let friendly_archetypes = [&self.rules.shot, &self.rules.pet]
            .map(|name| welcome.archetypes.iter().position(|known| Some(known) == name.as_ref()));
        let enemies = view.entities().filter_map(|entity| {
            let EntityId::Npc(npc) = entity.id() else { return None };
            let is_enemy =
                !entity.is_dead() && !friendly_archetypes.contains(&Some(entity.vitals().archetype.into()));
            let point = is_enemy.then(|| entity.position_at(time))?;
            let (offset, rise_m) = (ground(point) - position, engine.to_native(point - own_point).z);
            (!is_on_level || rise_m.abs() < OTHER_FLOOR_M + SLOPE * offset.length())
                .then_some(NearbyNpc { npc, offset })
        });
        match (self.rules.mode == "arcade", view.space()) {
            (true, SpaceId(0)) => Input { buttons: READY_BUTTON, ..Input::default() },
            (true, _) => {
                let movement = axes(arcade::steer(enemies.map(|enemy| enemy.offset)));
                Input { movement, buttons: SHOOT_BUTTON, ..Input::default() }
            }
            (false, _) => {
                // A level may have a ladder to use.
                let tries_use =
                    is_on_level || view.space_info().is_some_and(|space| !space.shut_doors.is_empty());
                let near = Vec::from_iter(enemies.filter(|seen| {
                    seen.offset.length_squared() <= HUNT_RANGE_M.powi(2) || Some(seen.npc) == self.target
                }));
                let telegraphs = view.entities().flat_map(|entity| entity.telegraphs_at(time));
                let shapes = Vec::from_iter(telegraphs.filter(|telegraph| !telegraph.is_helpful));
                let dangers = Dangers { shapes, units_per_metre: engine.units_per_metre() };
                let [min, max] =
                    [welcome.bounds.min, welcome.bounds.max].map(|it| it / engine.units_per_metre());
                self.roam(position, Rect::new(min, max), &near, &dangers, tries_use, now_us)
            }
        }
    }

    fn roam(
        &mut self,
        position: Vec2,
        bounds: Rect,
        near: &[NearbyNpc],
        dangers: &Dangers,
        tries_use: bool,
        now_us: u64,
    ) -> Input {
        let nearest =
            near.iter().min_by(|a, b| a.offset.length_squared().total_cmp(&b.offset.length_squared()));
        let find = |target: Option<NpcId>| near.iter().find(|seen| Some(seen.npc) == target);
        let mut buttons = 0;
        if self.is_blocked(position, now_us) {
            if tries_use && self.rng.f32() < USE_CHANCE {
                buttons |= USE_BUTTON;
            } else {
                self.heading = -self.last_step.direction;
                self.decide(None, TAU / 4.0, now_us);
            }
            self.unblocked_at_us = now_us;
        } else if (self.target.is_some() && find(self.target).is_none()) || now_us >= self.decide_at_us {
            self.decide(nearest, MAX_TURN, now_us);
        }
        self.turn_from_edges(position, bounds);
        let target = find(self.target);
        let wanted = match target {
            Some(target) if target.offset.length() <= STAND_OFF_M => Vec2::ZERO,
            Some(target) => target.offset.normalize(),
            None => self.heading,
        };
        let direction = dodge::steer(position, wanted, dangers, bounds);
        self.last_step = Step { from: position, direction, at_us: now_us };

        let victim = target.into_iter().chain(nearest).find(|seen| seen.offset.length() <= REACH_M);
        let can_shoot = victim.is_none() && self.rules.shot.is_some();
        let shot_target = target.filter(|target| can_shoot && target.offset.length() <= SHOT_RANGE_M);
        Input {
            movement: axes(direction),
            buttons: buttons | victim.map_or(0, |_| STRIKE_BUTTON) | shot_target.map_or(0, |_| SHOOT_BUTTON),
            target: victim.map(|victim| victim.npc),
            payload: shot_target.map_or(Vec::new(), |_| axes(wanted).map(|axis| axis as u8).to_vec()),
        }
    }

    fn is_blocked(&mut self, position: Vec2, now_us: u64) -> bool {
        let Step { from, direction, at_us } = self.last_step;
        let least_m = BLOCKED_M_PER_S * now_us.saturating_sub(at_us) as f32 / 1e6;
        if direction == Vec2::ZERO || (position - from).dot(direction) >= least_m {
            self.unblocked_at_us = now_us;
        }
        now_us >= self.unblocked_at_us + BLOCKED_US
    }

    fn decide(&mut self, nearest: Option<&NearbyNpc>, max_turn: f32, now_us: u64) {
        let wants_a_fight = self.target.is_none() && self.rng.f32() < HUNT_CHANCE;
        self.target = nearest.filter(|_| wants_a_fight).map(|seen| seen.npc);
        self.heading = Vec2::from_angle(self.random_in(-max_turn..max_turn)).rotate(self.heading).normalize();
        let wander_us = (self.random_in(WANDER_S) * 1e6) as u64;
        self.decide_at_us = now_us + if self.target.is_some() { HUNT_US } else { wander_us };
    }

    fn random_in(&mut self, range: Range<f32>) -> f32 {
        range.start + (range.end - range.start) * self.rng.f32()
    }

    fn turn_from_edges(&mut self, position: Vec2, bounds: Rect) {
        let inside = bounds.padded(-EDGE_MARGIN_M.min(bounds.size().min_element() / 4.0));
        let inwards = inside.clamp(position) - position;
        self.heading = Vec2::select((inwards * self.heading).cmplt(Vec2::ZERO), -self.heading, self.heading);
    }
}

fn axes(direction: Vec2) -> [i8; 2] {
    (direction * 127.0).round().to_array().map(|axis| axis as i8)
}
