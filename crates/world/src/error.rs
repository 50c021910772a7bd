//! The error type for world files, and the formatting of a problem with its line underlined.

use std::fmt;
use std::ops::Range;

/// An underlined line is cropped to this many characters on either side of the problem's start.
const CONTEXT_CHARS: usize = 100;

/// Every problem found in a world, in file order.
#[derive(Clone)]
pub struct WorldError {
    problems: Vec<String>,
}

impl WorldError {
    pub(crate) fn new(problems: Vec<String>) -> WorldError {
        WorldError { problems }
    }

    /// A problem with a file as a whole.
    pub(crate) fn about(path: &str, cause: impl fmt::Display) -> WorldError {
        WorldError::new(vec![format!("{path}: {cause}")])
    }
}

impl fmt::Display for WorldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.join("\n\n"))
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
    let (line, column) = (head.matches('\n').count() + 1, before.chars().count() + 1);

    let before: String = printable(before).skip((column - 1).saturating_sub(CONTEXT_CHARS)).collect();
    let marked = after.char_indices().take_while(|&(at, _)| at < bytes.len()).count();
    let after: String = printable(after).take(CONTEXT_CHARS).collect();
    let (gutter, indent) = (" ".repeat(line.to_string().len()), " ".repeat(before.chars().count()));
    let (cause, underline): (String, _) =
        (printable(cause).collect(), "^".repeat(marked.clamp(1, CONTEXT_CHARS)));
    format!("{path}:{line}:{column}: {cause}\n {line} | {before}{after}\n {gutter} | {indent}{underline}")
}

/// Replaces control characters, so that a file cannot control the terminal and tabs do not shift the underline.
pub(crate) fn printable(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|letter| match letter {
        '\t' | '\n' => ' ',
        _ if letter.is_control() => char::REPLACEMENT_CHARACTER,
        _ => letter,
    })
}
