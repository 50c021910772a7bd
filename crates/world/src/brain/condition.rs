//! Compiles a `when` expression to alternatives, each a pair of masks (disjunctive normal form).
//!
//! ```text
//! any    = all { "or" all }
//! all    = term { "and" term }
//! term   = factor [ "for" duration ]
//! factor = "not" factor | "(" any ")" | clause
//! ```
//!
//! Negation is passed down as the parser descends, by De Morgan's laws, so no tree is ever built.

use std::ops::Range;

use throng_sim::{Clause, Guard, Predicate, PredicateBits, PredicateMask};

use super::scope::Scope;
use crate::limits;
use crate::syntax::{Unit, Value, quoted};

/// The keywords that end an amount or a name.
const KEYWORDS: [&str; 4] = ["and", "or", "for", "until"];

impl<'a> Scope<'_, 'a> {
    /// Compiles a condition, and returns the index of its guard.
    pub fn condition(&mut self, value: Value<'a>) -> Option<u16> {
        let text = value.as_text().or_else(|| value.mismatch("a condition such as `health < 30%`"))?;
        if text.len() > limits::CONDITION_BYTES {
            return value.fail(format!("a condition is at most {} bytes long", limits::CONDITION_BYTES));
        }
        let mut parser = Parser { scope: self, value, text, next: token_after(text, 0), clauses: Vec::new() };
        let alternatives = parser.any(false, 0)?;
        if !parser.next.is_empty() {
            return parser.expected("`and` or `or`");
        }
        let clauses = parser.clauses;
        self.add_guard(value, Guard { alternatives, text: text.to_owned(), clauses })
    }

    /// Adds a guard that holds when `guard` holds and `predicate` evaluates to `expected`. `text` is the
    /// predicate's source text.
    pub fn guard_with(
        &mut self,
        at: Value,
        guard: Option<u16>,
        (predicate, expected, text): (Predicate, bool, &str),
    ) -> Option<u16> {
        let bit = self.add_predicate(at, predicate, text)?;
        let clauses = vec![Clause { bit, text: text.to_owned(), is_inverse: false }];
        let mut joint = Guard { alternatives: literal(bit, expected), text: text.to_owned(), clauses };
        if let Some(guard) = guard.map(|guard| &self.tables.guards[usize::from(guard)]) {
            joint.alternatives = conjunction(&joint.alternatives, &guard.alternatives);
            joint.clauses.extend(guard.clauses.iter().cloned());
            joint.text.clone_from(&guard.text);
        }
        if joint.alternatives.is_empty() {
            let not = if expected { "" } else { "not " };
            return at.fail(format!("this action needs `{not}{text}`, which its condition rules out"));
        }
        self.add_guard(at, joint)
    }
}

pub(super) struct Parser<'p, 's, 'a> {
    pub scope: &'p mut Scope<'s, 'a>,
    value: Value<'a>,
    text: &'a str,
    /// The byte range of the next token. Empty at the end of the text.
    next: Range<usize>,
    clauses: Vec<Clause>,
}

impl<'a> Parser<'_, '_, 'a> {
    fn any(&mut self, negated: bool, depth: usize) -> Option<Vec<PredicateMask>> {
        let mut left = self.all(negated, depth)?;
        while self.eat("or") {
            let right = self.all(negated, depth)?;
            left =
                self.within_limit(if negated { conjunction(&left, &right) } else { [left, right].concat() })?;
        }
        Some(left)
    }

    fn all(&mut self, negated: bool, depth: usize) -> Option<Vec<PredicateMask>> {
        let mut left = self.term(negated, depth)?;
        while self.eat("and") {
            let right = self.term(negated, depth)?;
            left =
                self.within_limit(if negated { [left, right].concat() } else { conjunction(&left, &right) })?;
        }
        Some(left)
    }

    fn factor(&mut self, negated: bool, depth: usize) -> Option<Vec<PredicateMask>> {
        if depth > limits::CONDITION_DEPTH {
            return self
                .location()
                .fail(format!("this is nested deeper than the limit of {}", limits::CONDITION_DEPTH));
        } else if self.eat("not") {
            return self.factor(!negated, depth + 1);
        } else if self.eat("(") {
            let inner = self.any(negated, depth + 1)?;
            return if self.eat(")") { Some(inner) } else { self.expected("`)`") };
        }
        let (at, start) = (self.location(), self.next.start);
        let (predicate, expected) = self.clause()?;
        let text = self.text_since(start);
        let bit = self.scope.add_predicate(at, predicate, text)?;
        self.clauses.push(Clause { bit, text: text.to_owned(), is_inverse: !expected });
        Some(literal(bit, expected != negated))
    }

    fn term(&mut self, negated: bool, depth: usize) -> Option<Vec<PredicateMask>> {
        if !self.is_timed() {
            return self.factor(negated, depth);
        }
        let (at, start) = (self.location(), self.next.start);
        let alternatives = self.factor(false, depth)?;
        let guard = Guard { alternatives, text: self.text_since(start).to_owned(), clauses: Vec::new() };
        let guard = self.scope.add_guard(at, guard)?;
        if !self.eat("for") {
            return self.expected("`for`");
        }
        let seconds = self.amount(Unit::Duration)?;
        let predicate =
            Predicate::Held { guard, ticks: self.scope.compiler.rate.ticks(seconds as f32), counter: 0 };
        let text = self.text_since(start);
        let bit = self.scope.add_predicate(at, predicate, text)?;
        self.clauses.push(Clause { bit, text: text.to_owned(), is_inverse: false });
        Some(literal(bit, !negated))
    }

    /// Whether the next term ends in `for`. This must be known before negation is passed into the term.
    fn is_timed(&self) -> bool {
        let (mut token, mut open) = (self.next.clone(), 0);
        while !token.is_empty() {
            match self.text[token.clone()].to_ascii_lowercase().as_str() {
                "for" if open == 0 => return true,
                "and" | "or" | ")" if open == 0 => return false,
                "(" => open += 1,
                ")" => open -= 1,
                _ => {}
            }
            token = token_after(self.text, token.end);
        }
        false
    }

    fn text_since(&self, start: usize) -> &'a str {
        self.text[start..self.next.start].trim_end()
    }

    /// Parses one amount of `unit`, or the name of a setting that holds such an amount.
    pub fn amount(&mut self, unit: Unit) -> Option<f64> {
        let (text, at) = self.take_words(unit.description())?;
        self.scope.single(text, at, unit)
    }

    /// Takes the words up to the end of the clause, since `30 %` and a state's name may contain spaces.
    pub fn take_words(&mut self, what: &str) -> Option<(&'a str, Value<'a>)> {
        let mut bytes = self.next.start..self.next.start;
        while self.peek().starts_with(is_word_char) && !KEYWORDS.iter().any(|word| self.is_at(word)) {
            bytes.end = self.next.end;
            self.next = token_after(self.text, self.next.end);
        }
        if bytes.is_empty() {
            return self.expected(what);
        }
        Some((&self.text[bytes.clone()], self.value.at(bytes)))
    }

    fn within_limit(&self, alternatives: Vec<PredicateMask>) -> Option<Vec<PredicateMask>> {
        if alternatives.len() > limits::CONDITION_ALTERNATIVES {
            let limit = limits::CONDITION_ALTERNATIVES;
            return self
                .value
                .fail(format!("this multiplies out to more alternatives than the limit of {limit}"));
        }
        Some(alternatives)
    }

    pub fn peek(&self) -> &'a str {
        &self.text[self.next.clone()]
    }

    pub fn location(&self) -> Value<'a> {
        self.value.at(self.next.clone())
    }

    fn is_at(&self, token: &str) -> bool {
        self.peek().eq_ignore_ascii_case(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.is_at(token);
        if found {
            self.next = token_after(self.text, self.next.end);
        }
        found
    }

    pub fn expected<T>(&self, what: &str) -> Option<T> {
        let found =
            if self.next.is_empty() { "the end of the condition".to_owned() } else { quoted(self.peek()) };
        self.location().fail(format!("expected {what}, found {found}"))
    }
}

fn literal(bit: u8, expected: bool) -> Vec<PredicateMask> {
    let (fact, none) = (PredicateBits(1 << bit), PredicateBits::default());
    let (required, forbidden) = if expected { (fact, none) } else { (none, fact) };
    vec![PredicateMask { required, forbidden }]
}

/// The AND of two lists of alternatives: every pair from `left` and `right` that is not contradictory.
fn conjunction(left: &[PredicateMask], right: &[PredicateMask]) -> Vec<PredicateMask> {
    let pairs = left.iter().flat_map(|left| right.iter().map(move |right| (left, right)));
    pairs
        .map(|(left, right)| PredicateMask {
            required: PredicateBits(left.required.0 | right.required.0),
            forbidden: PredicateBits(left.forbidden.0 | right.forbidden.0),
        })
        .filter(|conjunction| conjunction.required.0 & conjunction.forbidden.0 == 0)
        .collect()
}

fn is_sign(letter: char) -> bool {
    "<>=!&|".contains(letter)
}

fn is_word_char(letter: char) -> bool {
    !(letter.is_whitespace() || is_sign(letter) || "()".contains(letter))
}

/// The byte range of the first token at or after `from`: a word, a run of operator signs or a parenthesis.
fn token_after(text: &str, from: usize) -> Range<usize> {
    let rest = text[from..].trim_start();
    let after = match rest.chars().next() {
        Some('(' | ')') => &rest[1..],
        Some(first) if is_sign(first) => rest.trim_start_matches(is_sign),
        _ => rest.trim_start_matches(is_word_char),
    };
    text.len() - rest.len()..text.len() - after.len()
}
