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

/// `path:line:column: cause`, then that line of `text` with `bytes` underlined.
pub(crate) fn describe(path: &str, text: &str, bytes: Range<usize>, cause: &str) -> String {
    let (head, tail) = text.split_at(text.floor_char_boundary(bytes.start));
    let before = head.rsplit('\n').next().unwrap_or_default();
    let after = tail.split('\n').next().unwrap_or_default();
    let (line, column) = line_and_column(head);

    let (marked, after) = after.split_at(after.floor_char_boundary(bytes.len()));
    let [before, marked, after, cause] = [before, marked, after, cause].map(printable);
    let underline = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    let snippet = Snippet::source(before + &marked + &after).line_start(line).annotation(underline);
    let rendered = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
    // The first rendered line is only padding.
    rendered.lines().skip(1).fold(format!("{path}:{line}:{column}: {cause}"), |all, line| all + "\n " + line)
}

/// The line and column of the character that follows `head`, both counted from 1.
pub(crate) fn line_and_column(head: &str) -> (usize, usize) {
    (head.matches('\n').count() + 1, head.chars().rev().take_while(|&letter| letter != '\n').count() + 1)
}

/// Replaces control characters, so that a file cannot control the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(['\t', '\n'], " ").replace(char::is_control, "\u{fffd}")
}
