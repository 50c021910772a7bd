//! The error type for world files, and the formatting of a problem with its line underlined.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// Every problem found in a world, in file order.
#[derive(Clone)]
pub struct WorldError(String);

impl WorldError {
    pub(crate) fn new(problems: Vec<String>) -> WorldError {
        WorldError(problems.join("\n\n"))
    }

    /// A problem with a file as a whole.
    pub(crate) fn about(path: &str, cause: impl fmt::Display) -> WorldError {
        WorldError(format!("{path}: {cause}"))
    }
}

impl fmt::Display for WorldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The same as `Display`, so that the panic message of an `unwrap` is readable.
impl fmt::Debug for WorldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for WorldError {}

/// How much of a long line is kept on each side of a problem. The renderer shows still less.
const CONTEXT_BYTES: usize = 1_024;

/// `path:line:column: cause`, then that line of `text` with `bytes` underlined.
pub(crate) fn describe(path: &str, text: &str, bytes: Range<usize>, cause: &str) -> String {
    LineCounter::new(text).describe(path, bytes, cause)
}

/// Finds the lines and columns of rising offsets in one pass over a text.
pub(crate) struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    column: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> LineCounter<'a> {
        LineCounter { text, offset: 0, line: 1, column: 1 }
    }

    /// The line and column of the character at `offset`, both counted from 1. `offset` must not be less than before.
    pub fn advance_to(&mut self, offset: usize) -> (usize, usize) {
        let passed = &self.text[self.offset..self.text.floor_char_boundary(offset)];
        match passed.rsplit_once('\n') {
            Some((lines, rest)) => {
                self.line += 1 + lines.matches('\n').count();
                self.column = 1 + rest.chars().count();
            }
            None => self.column += passed.chars().count(),
        }
        self.offset += passed.len();
        (self.line, self.column)
    }

    /// Like [`describe`], for ranges in rising order.
    pub fn describe(&mut self, path: &str, bytes: Range<usize>, cause: &str) -> String {
        let (line, column) = self.advance_to(bytes.start);
        let (head, tail) = self.text.split_at(self.offset);
        let head = &head[head.floor_char_boundary(head.len().saturating_sub(CONTEXT_BYTES))..];
        let before = head.rsplit('\n').next().unwrap_or_default();
        let after = tail[..tail.floor_char_boundary(CONTEXT_BYTES)].split('\n').next().unwrap_or_default();

        let (marked, after) = after.split_at(after.floor_char_boundary(bytes.len()));
        let [before, marked, after, cause] = [before, marked, after, cause].map(printable);
        let underline = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
        let snippet = Snippet::source(before + &marked + &after).line_start(line).annotation(underline);
        let rendered = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        // The first rendered line is only padding.
        rendered
            .lines()
            .skip(1)
            .fold(format!("{path}:{line}:{column}: {cause}"), |all, line| all + "\n " + line)
    }
}

/// Replaces control characters, so that a file cannot control the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(['\t', '\n'], " ").replace(char::is_control, "\u{fffd}")
}
