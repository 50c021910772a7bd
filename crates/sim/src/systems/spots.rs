//! Where to stand. The task with the legs gives an area, spots are sampled in it, main and then combat veto or
//! score each, and one is drawn by weight.

use throng_spatial::Vec2;

use super::actions::FLIGHT_LEG_M;
use super::think::Mind;
use crate::random::Purpose;
use crate::{Action, Anchor, Layer, Pathing, SpotRule, Task, Vantage};

const SAMPLES: usize = 16;
/// Covers a spot's move to the nearest grid point.
const SLACK_M: f32 = 0.1;
/// What one degree of preference leaves of the weight of the worst spot.
const WORST_SCORE: f32 = 0.1;

/// A rule, with where its anchor is.
type Placed = (SpotRule, Vec2);

impl Mind<'_> {
    /// Heads for a spot, unless the one it has will do. `None` if the task chooses its own way.
    pub fn take_position(&mut self, task: &Task, layers: &[Layer], starting: bool) -> Option<Pathing> {
        let (mut rules, mut main_rules, mut afresh) = (Vec::new(), 0, starting);
        for (index, layer) in layers.iter().enumerate() {
            for activity in &layer.running {
                let spots = &self.archetype.layer(index).task(activity.task).spots;
                rules.extend(spots.iter().filter_map(|&rule| Some((rule, self.place_of(rule.from)?))));
                afresh |= !spots.is_empty() && activity.started_at == self.now;
            }
            if index == 0 {
                main_rules = rules.len();
            }
        }
        let (centre, radius_m) = self.area(task, !rules.is_empty())?;
        let goal = self.npc().destination();
        // A follower that is near enough stays put when it starts. A patrol is a walk to somewhere new.
        let stays_put = task.action == Action::TakeCover || task.action == Action::Follow && rules.is_empty();
        let may_stay = (stays_put || !afresh) && goal.distance(centre) <= radius_m + SLACK_M;
        let was_walking = !self.has_arrived();
        if may_stay && self.allows(&rules, goal, SLACK_M) {
            let pathing = self.npc().memory.as_ref().map(|memory| memory.pathing);
            return Some(match pathing {
                _ if !was_walking => Pathing::None,
                Some(Pathing::Repathing) => Pathing::Repathing,
                _ => Pathing::Pathing,
            });
        }
        let mut dice = self.dice(Purpose::Spot);
        let spots: [Vec2; SAMPLES] = std::array::from_fn(|_| {
            let (terrain, spot) = (&self.sim.terrain, centre + dice.in_circle(radius_m));
            // A follower keeps to its own side of a wall. Cover may well lie round a corner.
            match task.action {
                Action::Follow => terrain.walk_towards(centre, spot, self.archetype.radius_m),
                _ => terrain.bounds().clamp(spot),
            }
        });
        let luck = dice.in_square().x;
        if let Some(spot) = self.draw(&spots, &rules, luck) {
            self.go_to(spot, self.speed());
            return Some(if was_walking && !starting { Pathing::Repathing } else { Pathing::Pathing });
        }
        let main_rules = &rules[..main_rules];
        if !(may_stay && self.allows(main_rules, goal, SLACK_M)) {
            match self.draw(&spots, main_rules, luck) {
                Some(spot) => self.go_to(spot, self.speed()),
                // It finds out by a search whether there is no way at all.
                None if task.action == Action::Follow && main_rules.is_empty() => {
                    self.make_for(centre, self.speed())
                }
                None => self.stand(),
            }
        }
        Some(Pathing::Searching)
    }

    /// The circle in which a task is content to be.
    fn area(&self, task: &Task, has_rules: bool) -> Option<(Vec2, f32)> {
        match task.action {
            // Making for where the leader is going lets a follower sleep until the leader changes course.
            Action::Follow if task.anchor == Anchor::Leader => {
                let leader = Some(self.leader_slot()).filter(|&leader| leader != self.slot)?;
                Some((self.sim.population.npcs[leader].destination(), task.distance_m))
            }
            Action::Follow => Some((self.place_of(task.anchor)?, task.distance_m)),
            Action::TakeCover if has_rules => Some((self.here, task.distance_m)),
            Action::Patrol if has_rules && self.route().is_none() => {
                Some((self.home(), self.archetype.wander_m))
            }
            Action::Flee | Action::KeepAway if has_rules => {
                Some((self.sim.terrain.bounds().clamp(self.away_from(self.quarry()?)), FLIGHT_LEG_M / 2.0))
            }
            _ => None,
        }
    }

    fn vantage(&self, spot: Vec2, place: Vec2) -> Vantage {
        let is_exposed = self.has_line_between(self.on_floor(spot), self.on_floor(place));
        if is_exposed { Vantage::LineOfFire } else { Vantage::Cover }
    }

    fn allows(&self, rules: &[Placed], spot: Vec2, slack_m: f32) -> bool {
        rules.iter().all(|&(rule, place)| {
            (rule.at_least_m - slack_m..=rule.at_most_m + slack_m).contains(&spot.distance(place))
                && rule.needs.is_none_or(|needed| self.vantage(spot, place) == needed)
        })
    }

    /// `luck` is from 0 up to 1.
    fn draw(&self, spots: &[Vec2; SAMPLES], rules: &[Placed], luck: f32) -> Option<Vec2> {
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        let is_open = |spot| terrain.is_free(spot, radius_m) && terrain.can_reach(self.here, spot, radius_m);
        let mut weights = spots.map(|spot| f64::from(is_open(spot) && self.allows(rules, spot, 0.0)));
        for &(rule, place) in rules.iter().filter(|(rule, _)| rule.preference != 0) {
            let distances = spots.map(|spot| spot.distance(place));
            let nearest = distances.into_iter().fold(f32::INFINITY, f32::min);
            let span = distances.into_iter().fold(0.0, f32::max) - nearest;
            for ((weight, distance), &spot) in weights.iter_mut().zip(distances).zip(spots) {
                let farness = (distance - nearest) / span.max(SLACK_M);
                let merit = match rule.prefers {
                    Some(preferred) => f32::from(self.vantage(spot, place) == preferred),
                    None if rule.preference > 0 => farness,
                    None => 1.0 - farness,
                };
                let score = f64::from(WORST_SCORE + (1.0 - WORST_SCORE) * merit);
                // Multiplied out, since `powi` may round differently from one platform to the next.
                *weight *= std::iter::repeat_n(score, rule.preference.unsigned_abs().into()).product::<f64>();
            }
        }
        let mut left = f64::from(luck) * weights.iter().sum::<f64>();
        spots.iter().zip(weights).find_map(|(&spot, weight)| {
            left -= weight;
            (left < 0.0).then_some(spot)
        })
    }
}
