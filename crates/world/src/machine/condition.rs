//! Compiles a `when` expression to alternatives, each a pair of masks (disjunctive normal form).
//!
//! ```text
//! any    = all { "or" all }
//! all    = term { "and" term }
//! term   = "not" term | "(" any ")" | clause
//! clause = fact | quantity ("<" | "<=" | ">=" | ">") amount | "previous" ("==" | "!=") state
//! ```
//!
//! Negation is passed down as the parser descends, by De Morgan's laws, so no tree is ever built.

use std::ops::Range;

use throng_sim::{Condition, Facts, StateIndex};

use super::settings::Settings;
use super::states::StatePlan;
use super::vocabulary::{COMPARISONS, Question, SUBJECTS, Subject};
use crate::limits;
use crate::syntax::{Names, Value, quoted, unknown};

/// What one machine's conditions can name, and what they have asked so far.
pub struct Scope<'a> {
    pub states: &'a Names<StatePlan>,
    pub settings: &'a Settings,
    /// The `n`th is answered by fact bit `n`.
    pub questions: Vec<Question>,
}

impl Scope<'_> {
    /// The expression holds when any of the result does.
    pub fn compile(&mut self, value: Value) -> Option<Vec<Condition>> {
        let text = value.as_text().or_else(|| value.mismatch("a condition such as `health < 30%`"))?;
        if text.len() > limits::CONDITION_BYTES {
            return value.fail(format!("a condition is at most {} bytes long", limits::CONDITION_BYTES));
        }
        let mut parser = Parser { scope: self, value, text, next: token_after(text, 0) };
        let alternatives = parser.any(false, 0)?;
        if !parser.next.is_empty() {
            return parser.expected("`and` or `or`");
        } else if alternatives.is_empty() {
            return value.fail("this condition contradicts itself, so it can never hold");
        }
        Some(alternatives)
    }
}

struct Parser<'p, 's> {
    scope: &'p mut Scope<'s>,
    value: Value<'p>,
    text: &'p str,
    /// Empty at the end.
    next: Range<usize>,
}

impl<'p> Parser<'p, '_> {
    fn any(&mut self, negated: bool, depth: usize) -> Option<Vec<Condition>> {
        let mut left = self.all(negated, depth)?;
        while self.eat("or") {
            let right = self.all(negated, depth)?;
            left = self.within_limit(if negated { both(&left, &right) } else { [left, right].concat() })?;
        }
        Some(left)
    }

    fn all(&mut self, negated: bool, depth: usize) -> Option<Vec<Condition>> {
        let mut left = self.term(negated, depth)?;
        while self.eat("and") {
            let right = self.term(negated, depth)?;
            left = self.within_limit(if negated { [left, right].concat() } else { both(&left, &right) })?;
        }
        Some(left)
    }

    fn term(&mut self, negated: bool, depth: usize) -> Option<Vec<Condition>> {
        if depth > limits::CONDITION_DEPTH {
            return self
                .here()
                .fail(format!("this is nested deeper than the limit of {}", limits::CONDITION_DEPTH));
        } else if self.eat("not") {
            return self.term(!negated, depth + 1);
        } else if self.eat("(") {
            let inner = self.any(negated, depth + 1)?;
            return if self.eat(")") { Some(inner) } else { self.expected("`)`") };
        }
        let start = self.here();
        let (question, answer) = self.clause()?;
        let questions = &mut self.scope.questions;
        let bit = questions.iter().position(|&asked| asked == question).unwrap_or(questions.len());
        if bit == Facts::CAPACITY {
            return start.fail(format!("the machine makes more different tests than the limit of {bit}"));
        } else if bit == questions.len() {
            questions.push(question);
        }
        let (fact, none) = (Facts(1 << bit), Facts::default());
        let (required, forbidden) = if answer != negated { (fact, none) } else { (none, fact) };
        Some(vec![Condition { required, forbidden }])
    }

    /// The question that a clause asks, and the answer that makes it true.
    fn clause(&mut self) -> Option<(Question, bool)> {
        let Some(&(_, subject)) = SUBJECTS.iter().find(|(name, _)| self.eat(name)) else {
            if !self.peek().starts_with(char::is_alphabetic) {
                return self.expected("a fact such as `target` or `health < 30%`");
            }
            let names: Vec<&str> = SUBJECTS.iter().map(|&(name, _)| name).collect();
            return self.here().fail(unknown("fact", self.peek(), &names));
        };
        match subject {
            Subject::Fact(question) => Some((question, true)),
            Subject::Previous => {
                let equal = self.eat("==");
                if !equal && !self.eat("!=") {
                    return self.expected("`==` or `!=`");
                }
                let ((name, at), states) = (self.operand("the name of a state")?, self.scope.states);
                let state = states.index_of(name).or_else(|| at.fail_with(|| states.unknown(name)))?;
                Some((Question::Previous(state as StateIndex), equal))
            }
            Subject::Quantity(quantity, unit) => {
                let Some(&(_, comparison)) = COMPARISONS.iter().find(|(sign, _)| self.eat(sign)) else {
                    return self.expected("`<`, `<=`, `>=` or `>`");
                };
                let (text, at) = self.operand(unit.description())?;
                let amount = self.scope.settings.amount(text, at, unit)?;
                if self.scope.settings.is_range(amount) {
                    return at.fail("a comparison takes one amount, not a range");
                }
                Some((Question::Compare(quantity, comparison, amount), true))
            }
        }
    }

    /// The words up to the end of the clause, since `30 %` and a state's name may hold spaces.
    fn operand(&mut self, what: &str) -> Option<(&'p str, Value<'p>)> {
        let mut bytes = self.next.start..self.next.start;
        while self.peek().starts_with(is_word_letter) && !self.is_at("and") && !self.is_at("or") {
            bytes.end = self.next.end;
            self.next = token_after(self.text, self.next.end);
        }
        if bytes.is_empty() {
            return self.expected(what);
        }
        Some((&self.text[bytes.clone()], self.value.at(bytes)))
    }

    fn within_limit(&self, alternatives: Vec<Condition>) -> Option<Vec<Condition>> {
        if alternatives.len() > limits::CONDITION_ALTERNATIVES {
            let limit = limits::CONDITION_ALTERNATIVES;
            return self
                .value
                .fail(format!("this multiplies out to more alternatives than the limit of {limit}"));
        }
        Some(alternatives)
    }

    fn peek(&self) -> &'p str {
        &self.text[self.next.clone()]
    }

    fn here(&self) -> Value<'p> {
        self.value.at(self.next.clone())
    }

    fn is_at(&self, token: &str) -> bool {
        self.peek().eq_ignore_ascii_case(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.is_at(token);
        if found {
            self.next = token_after(self.text, self.next.end);
        }
        found
    }

    fn expected<T>(&self, what: &str) -> Option<T> {
        let found =
            if self.next.is_empty() { "the end of the condition".to_owned() } else { quoted(self.peek()) };
        self.here().fail(format!("expected {what}, found {found}"))
    }
}

/// Every way for one of `left` and one of `right` to hold together.
fn both(left: &[Condition], right: &[Condition]) -> Vec<Condition> {
    let pairs = left.iter().flat_map(|left| right.iter().map(move |right| (left, right)));
    pairs
        .map(|(left, right)| Condition {
            required: Facts(left.required.0 | right.required.0),
            forbidden: Facts(left.forbidden.0 | right.forbidden.0),
        })
        .filter(|both| both.required.0 & both.forbidden.0 == 0)
        .collect()
}

fn is_sign(letter: char) -> bool {
    "<>=!&|".contains(letter)
}

fn is_word_letter(letter: char) -> bool {
    !(letter.is_whitespace() || is_sign(letter) || "()".contains(letter))
}

/// The first word, run of signs or parenthesis from byte `from` on.
fn token_after(text: &str, from: usize) -> Range<usize> {
    let rest = text[from..].trim_start();
    let after = match rest.chars().next() {
        Some('(' | ')') => &rest[1..],
        Some(first) if is_sign(first) => rest.trim_start_matches(is_sign),
        _ => rest.trim_start_matches(is_word_letter),
    };
    text.len() - rest.len()..text.len() - after.len()
}
