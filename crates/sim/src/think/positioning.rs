//! Chooses where to stand. The task that controls movement gives an area, and spots are sampled in it. The main and
//! combat layers veto or score each spot, and one is drawn by weight.

use throng_spatial::Vec2;

use crate::actions::FLEE_DISTANCE_M;
use crate::rng::RngStream;
use crate::think::ThinkCtx;
use crate::{Action, Anchor, Exposure, LayerState, Pathing, SpotRule, Task};

const SAMPLES: usize = 16;
/// Allows for a spot's snap to the nearest grid point.
const SLACK_M: f32 = 0.1;
/// The factor by which each degree of preference multiplies the worst spot's weight.
const WORST_SCORE: f32 = 0.1;

/// A rule, with its anchor's position.
type AnchoredRule = (SpotRule, Vec2);

impl ThinkCtx<'_> {
    /// Moves to a new spot, unless the current spot is acceptable. `None` if the task does not use spots.
    pub fn take_position(&mut self, task: &Task, layers: &[LayerState], starting: bool) -> Option<Pathing> {
        let (mut rules, mut main_rules, mut afresh) = (Vec::new(), 0, starting);
        for (index, layer) in layers.iter().enumerate() {
            for running_task in &layer.running {
                let spots = &self.archetype.layer(index).task(running_task.task).spots;
                rules.extend(spots.iter().filter_map(|&rule| Some((rule, self.anchor_position(rule.from)?))));
                afresh |= !spots.is_empty() && running_task.started_at == self.now;
            }
            if index == 0 {
                main_rules = rules.len();
            }
        }
        let (centre, radius_m) = self.area(task, !rules.is_empty())?;
        let goal = self.npc().destination();
        // A follower that is near enough stays put when it starts. A patrol always starts by walking somewhere new.
        let stays_put = task.action == Action::TakeCover || task.action == Action::Follow && rules.is_empty();
        let may_stay = (stays_put || !afresh) && goal.distance(centre) <= radius_m + SLACK_M;
        let was_walking = !self.has_arrived();
        if may_stay && self.allows(&rules, goal, SLACK_M) {
            let pathing = self.npc().brain.as_ref().map(|brain| brain.pathing);
            return Some(match pathing {
                _ if !was_walking => Pathing::None,
                Some(Pathing::Repathing) => Pathing::Repathing,
                _ => Pathing::Pathing,
            });
        }
        let mut rng = self.rng(RngStream::Spot);
        let spots: [Vec2; SAMPLES] = std::array::from_fn(|_| {
            let (terrain, spot) = (&self.sim.terrain, centre + rng.in_circle(radius_m));
            // A follower stays on its anchor's side of a wall. Cover may well lie round a corner.
            match task.action {
                Action::Follow => terrain.walk_towards(centre, spot, self.archetype.radius_m),
                _ => terrain.bounds().clamp(spot),
            }
        });
        let sample = rng.in_square().x;
        if let Some(spot) = self.draw(&spots, &rules, sample) {
            self.go_to(spot, self.speed());
            return Some(if was_walking && !starting { Pathing::Repathing } else { Pathing::Pathing });
        }
        let main_rules = &rules[..main_rules];
        if !(may_stay && self.allows(main_rules, goal, SLACK_M)) {
            match self.draw(&spots, main_rules, sample) {
                Some(spot) => self.go_to(spot, self.speed()),
                // Request a path to the anchor, to find out whether it can be reached at all.
                None if task.action == Action::Follow && main_rules.is_empty() => {
                    self.move_to(centre, self.speed())
                }
                None => self.stand(),
            }
        }
        Some(Pathing::Searching)
    }

    /// The circle in which a task samples spots, as (centre, radius).
    fn area(&self, task: &Task, has_rules: bool) -> Option<(Vec2, f32)> {
        match task.action {
            // Moving to the leader's destination lets a follower sleep until the leader starts a new segment.
            Action::Follow if task.anchor == Anchor::Leader => {
                let leader = Some(self.leader_slot()).filter(|&leader| leader != self.slot)?;
                Some((self.sim.population.npcs[leader].destination(), task.distance_m))
            }
            Action::Follow => Some((self.anchor_position(task.anchor)?, task.distance_m)),
            Action::TakeCover if has_rules => Some((self.position, task.distance_m)),
            Action::Patrol if has_rules && self.route().is_none() => {
                Some((self.home(), self.archetype.wander_m))
            }
            Action::Flee | Action::KeepAway if has_rules => Some((
                self.sim.terrain.bounds().clamp(self.away_from(self.target_position()?)),
                FLEE_DISTANCE_M / 2.0,
            )),
            _ => None,
        }
    }

    fn exposure(&self, spot: Vec2, place: Vec2) -> Exposure {
        let is_exposed = self.has_line_between(self.on_floor(spot), self.on_floor(place));
        if is_exposed { Exposure::LineOfFire } else { Exposure::Cover }
    }

    fn allows(&self, rules: &[AnchoredRule], spot: Vec2, slack_m: f32) -> bool {
        rules.iter().all(|&(rule, place)| {
            (rule.at_least_m - slack_m..=rule.at_most_m + slack_m).contains(&spot.distance(place))
                && rule.needs.is_none_or(|needed| self.exposure(spot, place) == needed)
        })
    }

    /// Draws a spot by weight. `sample` is a random number from 0 up to 1.
    fn draw(&self, spots: &[Vec2; SAMPLES], rules: &[AnchoredRule], sample: f32) -> Option<Vec2> {
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        let is_open =
            |spot| terrain.is_free(spot, radius_m) && terrain.can_reach(self.position, spot, radius_m);
        let mut weights = spots.map(|spot| f64::from(is_open(spot) && self.allows(rules, spot, 0.0)));
        for &(rule, place) in rules.iter().filter(|(rule, _)| rule.preference != 0) {
            let distances = spots.map(|spot| spot.distance(place));
            let nearest = distances.into_iter().fold(f32::INFINITY, f32::min);
            let span = distances.into_iter().fold(0.0, f32::max) - nearest;
            for ((weight, distance), &spot) in weights.iter_mut().zip(distances).zip(spots) {
                let farness = (distance - nearest) / span.max(SLACK_M);
                let merit = match rule.prefers {
                    Some(preferred) => f32::from(self.exposure(spot, place) == preferred),
                    None if rule.preference > 0 => farness,
                    None => 1.0 - farness,
                };
                let score = f64::from(WORST_SCORE + (1.0 - WORST_SCORE) * merit);
                // Multiplied out, since `powi` may round differently from one platform to the next.
                *weight *= std::iter::repeat_n(score, rule.preference.unsigned_abs().into()).product::<f64>();
            }
        }
        let mut left = f64::from(sample) * weights.iter().sum::<f64>();
        spots.iter().zip(weights).find_map(|(&spot, weight)| {
            left -= weight;
            (left < 0.0).then_some(spot)
        })
    }
}
