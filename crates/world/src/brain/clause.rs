//! Parses clauses, the smallest parts of a condition.
//!
//! ```text
//! clause = fact
//!        | quantity sign amount [ "until" amount ]
//!        | ("previous" | "phase" | "target") ("==" | "!=") name
//!        | "chance" percentage [ "/s" ]
//! ```

use throng_sim::{Comparison, Flag, Predicate, Quantity, StateIndex};

use super::condition::Parser;
use super::vocabulary::{COMPARISONS, Operand};
use crate::syntax::Unit;

impl Parser<'_, '_, '_> {
    /// Parses a clause. Returns its predicate, and the value that the predicate must have for the clause to hold.
    pub fn clause(&mut self) -> Option<(Predicate, bool)> {
        let (word, at) = (self.peek(), self.location());
        if !word.starts_with(|letter: char| letter.is_alphabetic() || letter == '_') {
            return self.expected("a fact such as `target` or `health < 30%`");
        }
        let operand = self.scope.operand(word, at)?;
        self.eat(word);
        match operand {
            Operand::Flag(Flag::Target) if matches!(self.peek(), "==" | "!=") => {
                let equal = self.equality()?;
                let (name, at) = self.take_words("a variable that holds a player")?;
                Some((Predicate::Flag(Flag::TargetIs(self.scope.entity(name, at)?)), equal))
            }
            Operand::Flag(flag) => Some((Predicate::Flag(flag), true)),
            Operand::IsSet(quantity) => Some((Predicate::Compare(quantity, Comparison::Greater, 0.0), true)),
            Operand::Phase => {
                let equal = self.equality()?;
                let (name, at) = self.take_words("the name of a phase")?;
                let phase = self.scope.phases.index_of(name);
                let phase =
                    phase.or_else(|| self.scope.fail_unknown(at, || self.scope.phases.unknown(name)))?;
                Some((Predicate::Flag(Flag::Phase(phase as u8)), equal))
            }
            Operand::Previous => {
                let equal = self.equality()?;
                let (name, at) = self.take_words("the name of a state")?;
                let state = self.scope.states.index_of(name);
                let state =
                    state.or_else(|| self.scope.fail_unknown(at, || self.scope.states.unknown(name)))?;
                Some((Predicate::Previous(state as StateIndex), equal))
            }
            Operand::Chance => self.chance().map(|predicate| (predicate, true)),
            Operand::Quantity(quantity, unit) => self.comparison(quantity, unit),
        }
    }

    fn equality(&mut self) -> Option<bool> {
        let equal = self.eat("==");
        if equal || self.eat("!=") { Some(equal) } else { self.expected("`==` or `!=`") }
    }

    fn comparison(&mut self, quantity: Quantity, unit: Unit) -> Option<(Predicate, bool)> {
        // Only plain numbers take `==` and `!=`, because measurements are almost never exactly equal.
        if unit == Unit::Number && matches!(self.peek(), "==" | "!=") {
            let equal = self.equality()?;
            return Some((
                Predicate::Compare(quantity, Comparison::Equal, self.threshold(quantity, unit)?),
                equal,
            ));
        }
        let Some(&(_, comparison)) = COMPARISONS.iter().find(|(sign, _)| self.eat(sign)) else {
            return self.expected("`<`, `<=`, `>=` or `>`");
        };
        let (on, until) = (self.threshold(quantity, unit)?, self.location());
        if !self.eat("until") {
            return Some((Predicate::Compare(quantity, comparison, on), true));
        }
        let (at, off) = (self.location(), self.threshold(quantity, unit)?);
        if quantity == Quantity::StateTime {
            return until.fail("`time_in_state` only rises, so it takes no `until`");
        } else if off != on && comparison.holds(off, on) {
            return at.fail(
                "`until` must lie on the side where the comparison fails, as in `health < 30% until 50%`",
            );
        }
        Some((Predicate::Latch { quantity, comparison, on, off, counter: 0 }, true))
    }

    fn threshold(&mut self, quantity: Quantity, unit: Unit) -> Option<f32> {
        let amount = self.amount(unit)?;
        let hz = f64::from(self.scope.compiler.rate.hz());
        Some(if quantity == Quantity::StateTime { (amount * hz) as f32 } else { unit.simulated(amount) })
    }

    fn chance(&mut self) -> Option<Predicate> {
        let (text, at) = self.take_words("a chance such as `30%` or `5%/s`")?;
        let per_second = text.strip_suffix("/s").or_else(|| text.strip_suffix("/S"));
        if per_second.is_none() && text.contains('/') {
            return at.fail("a chance is per attempt, as in `30%`, or per second, as in `5%/s`");
        }
        let share = self.scope.single(per_second.unwrap_or(text).trim_end(), at, Unit::Percentage)?;
        let (share, salt) = (Unit::Percentage.simulated(share), self.scope.tables.predicates.len() as u8);
        match per_second {
            Some(_) => Some(Predicate::ChancePerSecond { share, salt, hz: self.scope.compiler.rate.hz() }),
            None if self.scope.in_transition => Some(Predicate::ChancePerVisit { share, salt }),
            None => at.fail(
                "only a transition takes this; write a chance per second (`5%/s`), or give a node `chance`",
            ),
        }
    }
}
