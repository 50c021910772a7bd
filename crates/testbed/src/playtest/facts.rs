//! Moves a world's facts through the values that its brains and spawners test, so that schedules run within one seed.

use std::sync::Arc;

use throng_sim::{Operand, Predicate, Rules, Value};

use super::controls::Controls;
use crate::rng::Rng;

/// How long the facts keep their values. Long enough for an NPC to walk somewhere and settle.
const PERIOD_S: f32 = 20.0;
/// How far from a player a fact's place may be.
const PLACE_WITHIN_M: f32 = 40.0;

pub struct FactSchedule {
    /// For each of the world's facts, the numbers to go through in order. Empty unless brains compare the fact.
    numbers: Vec<Vec<f32>>,
    /// Counts periods, from a random start.
    period: usize,
}

impl FactSchedule {
    pub fn new(rules: &Rules, rng: &mut Rng) -> FactSchedule {
        let numbers = (0..rules.facts.len()).map(|fact| numbers_round(thresholds(rules, fact))).collect();
        FactSchedule { numbers, period: rng.below(u16::MAX.into()) as usize }
    }

    /// At the start of each period, writes each number's next value, and now and then a flag or a place.
    pub fn update(&mut self, controls: &mut Controls) {
        let world = Arc::clone(&controls.run.world);
        if !controls.run.elapsed.is_multiple_of(world.rules.rate.ticks(PERIOD_S)) {
            return;
        }
        self.period += 1;
        for (fact, numbers) in world.rules.facts.iter().zip(&self.numbers) {
            let value = match fact.initial {
                Value::Number(_) if !numbers.is_empty() => {
                    Value::Number(numbers[self.period % numbers.len()])
                }
                Value::Flag(_) if controls.rng.chance(0.7) => Value::Flag(controls.rng.chance(0.5)),
                Value::Place(_) if controls.rng.chance(0.7) => {
                    let near = controls.position().filter(|_| controls.rng.chance(0.4));
                    Value::Place(near.and_then(|it| controls.find_spot(it, 0.0..PLACE_WITHIN_M, |_, _| true)))
                }
                _ => continue,
            };
            controls.set_fact(fact.name.clone(), value);
        }
    }
}

/// The numbers that any brain or spawner compares a fact with, sorted and without repeats.
fn thresholds(rules: &Rules, fact: usize) -> Vec<f32> {
    let layers = rules.archetypes.iter().flat_map(|it| std::iter::once(&it.machine).chain(&it.combat));
    let mut thresholds = Vec::new();
    for predicate in layers.flat_map(|layer| &layer.tables().predicates) {
        let (operand, numbers) = match *predicate {
            Predicate::Compare(operand, _, threshold) => (operand, [threshold; 2]),
            Predicate::Latch { operand, on, off, .. } => (operand, [on, off]),
            _ => continue,
        };
        thresholds.extend(numbers.into_iter().filter(|_| operand == Operand::World(fact as u8)));
    }
    let conditions = rules.spawners.iter().filter_map(|spawner| spawner.options.plan.as_ref()?.when.as_ref());
    let tests = conditions.flat_map(|when| &when.tests).filter(|&&(tested, ..)| usize::from(tested) == fact);
    thresholds.extend(tests.map(|&(.., threshold)| threshold));
    thresholds.sort_by(f32::total_cmp);
    thresholds.dedup();
    thresholds
}

/// The thresholds, with a number below them all, between each two, and above them all.
fn numbers_round(thresholds: Vec<f32>) -> Vec<f32> {
    let Some((&first, &last)) = thresholds.first().zip(thresholds.last()) else { return thresholds };
    let step = |threshold: f32| if threshold.fract() == 0.0 { 1.0 } else { 0.01 };
    let inner = thresholds.windows(2).flat_map(|pair| [pair[0], pair[0].midpoint(pair[1])]);
    [first - step(first)].into_iter().chain(inner).chain([last, last + step(last)]).collect()
}
