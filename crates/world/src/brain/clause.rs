//! Parses clauses, the smallest parts of a condition.
//!
//! ```text
//! clause = fact
//!        | quantity sign amount [ "until" amount ]
//!        | word ("==" | "!=") name
//!        | "chance" percentage [ "/s" ]
//! ```

use throng_sim::{Comparison, Operand, Parameter, Predicate, StateIndex};

use super::condition::Parser;
use super::vocabulary::{COMPARISONS, Subject, flag};
use crate::syntax::Unit;

impl Parser<'_, '_, '_> {
    /// Parses a clause. Returns its predicate, and the value that the predicate must have for the clause to hold.
    pub fn clause(&mut self) -> Option<(Predicate, bool)> {
        let (word, at) = (self.peek(), self.location());
        if !word.starts_with(|letter: char| letter.is_alphabetic() || letter == '_') {
            return self.expected("a fact such as `target` or `health < 30%`");
        }
        self.eat(word);
        match self.scope.subject(word, matches!(self.peek(), "==" | "!="), at)? {
            Subject::Predicate(predicate) => Some((predicate, true)),
            Subject::Equality(condition) => {
                let equal = self.equality()?;
                let (name, at) = self.take_words(match condition.parameter? {
                    Parameter::Ability => "the name of an ability",
                    Parameter::Faction => "the name of a faction",
                    Parameter::Phase => "the name of a phase",
                    Parameter::Area => "the name of an area",
                    Parameter::Modifier => "the name of a modifier",
                    Parameter::Position => "a variable that holds a player or a place",
                    Parameter::Player => "a variable that holds a player",
                })?;
                Some((flag(condition.name, Some(self.scope.argument(condition, name, at)?)), equal))
            }
            Subject::Previous => {
                let equal = self.equality()?;
                let (name, at) = self.take_words("the name of a state")?;
                let state = self.scope.states.index_of(name);
                let state =
                    state.or_else(|| self.scope.fail_unknown(at, || self.scope.states.unknown(name)))?;
                Some((Predicate::Previous(state as StateIndex), equal))
            }
            Subject::Chance => self.chance().map(|predicate| (predicate, true)),
            Subject::Quantity(operand, unit) => self.comparison(operand, unit),
        }
    }

    fn equality(&mut self) -> Option<bool> {
        let equal = self.eat("==");
        if equal || self.eat("!=") { Some(equal) } else { self.expected("`==` or `!=`") }
    }

    fn comparison(&mut self, operand: Operand, unit: Unit) -> Option<(Predicate, bool)> {
        // Only plain numbers take `==` and `!=`, because measurements are almost never exactly equal.
        if unit == Unit::Number && matches!(self.peek(), "==" | "!=") {
            let equal = self.equality()?;
            return Some((
                Predicate::Compare(operand, Comparison::Equal, self.threshold(operand, unit)?),
                equal,
            ));
        }
        let Some(&(_, comparison)) = COMPARISONS.iter().find(|(sign, _)| self.eat(sign)) else {
            return self.expected("`<`, `<=`, `>=` or `>`");
        };
        let (on, until) = (self.threshold(operand, unit)?, self.location());
        if !self.eat("until") {
            return Some((Predicate::Compare(operand, comparison, on), true));
        }
        let (at, off) = (self.location(), self.threshold(operand, unit)?);
        if operand == Operand::StateTime {
            return until.fail("`time_in_state` only rises, so it takes no `until`");
        } else if off != on && comparison.holds(off, on) {
            return at.fail(
                "`until` must lie on the side where the comparison fails, as in `health < 30% until 50%`",
            );
        }
        Some((Predicate::Latch { operand, comparison, on, off, counter: 0 }, true))
    }

    fn threshold(&mut self, operand: Operand, unit: Unit) -> Option<f32> {
        let amount = self.amount(unit)?;
        let hz = f64::from(self.scope.compiler.rate.hz());
        Some(if operand == Operand::StateTime { (amount * hz) as f32 } else { unit.simulated(amount) })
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
