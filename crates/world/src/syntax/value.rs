//! Typed access to a YAML value, reporting each problem at the value's location.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};

use super::diagnostics::{Diagnostics, Span};
use super::names::{fold, quoted, unknown};
use super::yaml::{Content, Node};
use super::{Fields, Interval, TableSource, Unit, ValueBuilder};
use crate::error::printable;
use crate::limits;

/// One value of a YAML file, with its location and the diagnostics that its problems are reported to.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    content: &'a Content,
    pub(super) span: Span,
    pub(super) diagnostics: &'a Diagnostics,
}

impl<'a> Value<'a> {
    pub fn new(node: &'a Node, diagnostics: &'a Diagnostics) -> Value<'a> {
        Value { content: &node.content, span: node.span, diagnostics }
    }

    pub(super) fn empty(span: Span, diagnostics: &'a Diagnostics) -> Value<'a> {
        Value { content: const { &Content::Empty }, span, diagnostics }
    }

    /// An empty value at the location of `other`. Problems can be reported there after `other`'s node is dropped.
    pub fn located_at(self, other: Value) -> Value<'a> {
        Value::empty(other.span, self.diagnostics)
    }

    /// Adds a table whose problems go to the same diagnostics.
    pub fn add_table(self, path: String) -> TableSource<'a> {
        TableSource::new(self.diagnostics, path)
    }

    /// A value for `node` that reports to the same diagnostics.
    pub fn with_node<'n>(self, node: &'n Node) -> Value<'n>
    where
        'a: 'n,
    {
        Value::new(node, self.diagnostics)
    }

    /// The same value, with `subject` named at the start of each of its problems.
    pub fn with_subject(mut self, subject: String) -> Value<'a> {
        if let Span::Text { subject: index, .. } = &mut self.span {
            let mut subjects = self.diagnostics.subjects.borrow_mut();
            *index = Some(subjects.len() as u32);
            subjects.push(subject);
        }
        self
    }

    /// Whether the value was converted from something in another file, such as a Tiled object.
    pub fn is_synthetic(self) -> bool {
        matches!(self.span, Span::Text { subject: Some(_), .. })
    }

    /// A builder of synthetic values whose problems are reported at this value.
    pub fn builder(self) -> ValueBuilder {
        ValueBuilder { span: self.span }
    }

    pub fn note(self, note: String) {
        self.diagnostics.notes.borrow_mut().push(printable(&note));
    }

    pub fn report(self, cause: impl Into<String>) {
        self.diagnostics.add(self.span, || cause.into());
    }

    /// Warns of something that is allowed, but probably a mistake.
    pub fn warn(self, cause: String) {
        self.diagnostics.warn(self.span, cause);
    }

    /// Whether a problem has been reported in any file.
    pub fn has_any_problem(self) -> bool {
        self.diagnostics.has_problems()
    }

    /// Roughly how many bytes of any file have been read since the last call.
    pub fn take_bytes_read(self) -> usize {
        self.diagnostics.bytes_read.take()
    }

    /// A hash of the text that has been read from any file since the last call.
    pub fn take_text_hash(self) -> u64 {
        self.diagnostics.text_hash.take()
    }

    fn count_bytes_read(self) {
        self.diagnostics.text_hash.update(|hash| crate::hash::fingerprint(hash, self.as_text()));
        let bytes = 1 + self.as_text().map_or(0, str::len);
        self.diagnostics.bytes_read.set(self.diagnostics.bytes_read.get() + bytes);
    }

    pub fn is_built_in(self) -> bool {
        matches!(self.span, Span::Text { source, .. } if self.diagnostics.is_built_in(source as usize))
    }

    /// The value's byte range in its source. Empty for a value from a table.
    pub fn bytes(self) -> Range<usize> {
        match self.span {
            Span::Text { start, end, .. } => start as usize..end as usize,
            Span::Table(_) | Span::Cell { .. } => 0..0,
        }
    }

    pub fn is_map(self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    /// Whether the value is null or an empty list.
    pub fn is_empty(self) -> bool {
        matches!(self.content, Content::Empty)
            || matches!(self.content, Content::List(items) if items.is_empty())
    }

    pub fn fail<T>(self, cause: impl Into<String>) -> Option<T> {
        self.fail_with(|| cause.into())
    }

    pub fn fail_with<T>(self, cause: impl FnOnce() -> String) -> Option<T> {
        self.diagnostics.add(self.span, cause);
        None
    }

    /// Reports the error of `result`, if it has one.
    pub fn check<T>(self, result: Result<T, String>) -> Option<T> {
        result.map_err(|cause| self.report(cause)).ok()
    }

    /// The same value, with its location narrowed to `bytes` of its text. The location is unchanged if escapes or
    /// line folding make the text differ from the source.
    pub fn at(self, bytes: Range<usize>) -> Value<'a> {
        let Span::Text { source, start, subject, .. } = self.span else { return self };
        let written = self.diagnostics.text(source as usize).get(self.bytes());
        let found = written.zip(self.as_text()).and_then(|(written, text)| written.find(text));
        let Some(found) = found else { return self };
        let [start, end] = [bytes.start, bytes.end].map(|offset| start + (found + offset) as u32);
        Value { span: Span::Text { source, start, end, subject }, ..self }
    }

    pub fn mismatch<T>(self, expected: &str) -> Option<T> {
        let found = match self.content {
            Content::Empty => "nothing".to_owned(),
            Content::Text(text) => quoted(text),
            Content::List(items) => format!("a list of {}", items.len()),
            Content::Map(_) => "a mapping".to_owned(),
        };
        self.fail(format!("expected {expected}, found {found}"))
    }

    pub fn as_text(self) -> Option<&'a str> {
        match self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(self) -> Option<Vec<Value<'a>>> {
        match self.content {
            Content::List(items) => Some(
                items
                    .iter()
                    .map(|item| Value::new(item, self.diagnostics))
                    .inspect(|item| item.count_bytes_read())
                    .collect(),
            ),
            _ => None,
        }
    }

    pub fn is_word(self, word: &str) -> bool {
        self.as_text().is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    pub fn text(self) -> Option<&'a str> {
        self.as_text().or_else(|| self.mismatch("a name"))
    }

    pub fn name(self) -> Option<&'a str> {
        let name = self.text()?;
        if name.is_empty() || name.len() > limits::NAME_BYTES {
            return self.fail(format!("a name is 1 to {} bytes long", limits::NAME_BYTES));
        } else if name.chars().any(char::is_control) {
            return self.fail("a name cannot hold control characters");
        }
        Some(name)
    }

    pub fn keyword<T: Copy>(self, what: &str, choices: &[(&str, T)]) -> Option<T> {
        let words: Vec<&str> = choices.iter().map(|&(word, _)| word).collect();
        let text = self.as_text().or_else(|| self.mismatch(&format!("one of: {}", words.join(", "))))?;
        let choice = choices.iter().find(|(word, _)| self.is_word(word));
        choice.map(|&(_, choice)| choice).or_else(|| self.fail_with(|| unknown(what, text, &words)))
    }

    pub fn flag(self) -> Option<bool> {
        self.as_flag().or_else(|| self.mismatch("`true` or `false`"))
    }

    pub fn as_flag(self) -> Option<bool> {
        let is_any = |words: [&str; 2]| words.iter().any(|word| self.is_word(word));
        match (is_any(["true", "yes"]), is_any(["false", "no"])) {
            (false, false) => None,
            (flag, _) => Some(flag),
        }
    }

    pub fn whole(self, allowed: RangeInclusive<u64>) -> Option<u64> {
        let number = self.as_text().and_then(|text| text.replace('_', "").parse().ok());
        number.filter(|number| allowed.contains(number)).or_else(|| {
            self.mismatch(&format!("a whole number from {} to {}", allowed.start(), allowed.end()))
        })
    }

    pub fn amount(self, unit: Unit, allowed: RangeInclusive<f64>) -> Option<f64> {
        let text = self.as_text().or_else(|| self.mismatch(unit.description()))?;
        self.check(unit.parse(text, allowed))
    }

    pub fn metres(self, allowed: RangeInclusive<f64>) -> Option<f32> {
        self.amount(Unit::Distance, allowed).map(|metres| metres as f32)
    }

    pub fn seconds(self) -> Option<f64> {
        self.amount(Unit::Duration, Unit::Duration.limits())
    }

    pub fn interval(self, unit: Unit) -> Option<Interval> {
        let text = self.as_text().or_else(|| self.mismatch(unit.description()))?;
        self.check(unit.parse_interval(text))
    }

    /// The items of a list, up to `limit` of them. A null value counts as an empty list.
    pub fn list(self, what: &str, limit: usize) -> Vec<Value<'a>> {
        if matches!(self.content, Content::Empty) {
            return Vec::new();
        }
        let mut items =
            self.as_list().or_else(|| self.mismatch(&format!("a list of {what}"))).unwrap_or_default();
        if let Some(extra) = items.get(limit) {
            extra.report(format!("more {what} than the limit of {limit}"));
        }
        items.truncate(limit);
        items
    }

    /// Like [`Self::list`], but a single item counts as a list of one.
    pub fn one_or_list(self, what: &str, limit: usize) -> Vec<Value<'a>> {
        if self.as_text().is_some() || self.is_map() { vec![self] } else { self.list(what, limit) }
    }

    /// The keys and values of a mapping. A null value counts as an empty mapping.
    pub fn entries(self) -> Vec<(Value<'a>, Value<'a>)> {
        self.checked_entries().unwrap_or_default()
    }

    /// Reads a mapping that may have `keys` and no others.
    pub fn fields(self, keys: &'static [&'static str]) -> Option<Fields<'a>> {
        Some(Fields::new(self, self.checked_entries()?, keys))
    }

    /// The value of one key of a mapping, with nothing checked.
    pub fn peek(self, key: &str) -> Option<Value<'a>> {
        let Content::Map(entries) = self.content else { return None };
        let (_, value) = entries.iter().find(|(name, _)| Value::new(name, self.diagnostics).is_word(key))?;
        Some(Value::new(value, self.diagnostics))
    }

    fn checked_entries(self) -> Option<Vec<(Value<'a>, Value<'a>)>> {
        let entries = match self.content {
            Content::Map(entries) => entries,
            Content::Empty => return Some(Vec::new()),
            Content::Text(_) | Content::List(_) => return self.mismatch("a mapping of `key: value`"),
        };
        let mut seen = HashSet::new();
        let checked = entries.iter().filter_map(|(key, value)| {
            let (key, mut value) = (Value::new(key, self.diagnostics), Value::new(value, self.diagnostics));
            key.count_bytes_read();
            value.count_bytes_read();
            let name = key.text()?;
            if !seen.insert(fold(name)) {
                return key.fail(format!("{} is given twice", quoted(name)));
            }
            if matches!(value.content, Content::Empty) {
                // A null value has no text to underline, so its problems are reported at its key.
                value.span = key.span;
            }
            Some((key, value))
        });
        Some(checked.collect())
    }
}
