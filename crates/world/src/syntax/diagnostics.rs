//! Collects the errors, warnings and notes found while reading files.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use crate::WorldError;
use crate::error::describe;

/// Reporting stops after this many problems, since such a file is probably not a world file at all.
const MAX_PROBLEMS: usize = 200;

pub struct Source {
    path: String,
    text: String,
    is_built_in: bool,
}

impl Source {
    pub fn new(path: &str, text: &str) -> Source {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        // Text copied from a web page has no-break spaces, which YAML would not count as indentation.
        Source { path: path.to_owned(), text: text.replace('\u{a0}', " "), is_built_in: false }
    }

    pub fn built_in(name: &str, text: &str) -> Source {
        Source { is_built_in: true, ..Source::new(&format!("{name} (built in)"), text) }
    }
}

/// A byte range in one of the sources of [`Diagnostics`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub source: usize,
    pub start: usize,
    pub end: usize,
    /// An index into the diagnostics' `subjects`, if the value stands for something in another file.
    pub subject: Option<u32>,
}

/// The files being read, and the problems found in them so far.
pub struct Diagnostics {
    sources: Vec<Source>,
    /// A set, because a value with several aliases is read several times.
    problems: RefCell<BTreeSet<(Span, String)>>,
    warnings: RefCell<BTreeSet<(Span, String)>>,
    /// What synthetic values stand for, such as `village.tmx, object 12`.
    pub(super) subjects: RefCell<Vec<String>>,
    /// Notes on what the loader decided for the author. They are neither errors nor warnings.
    pub(super) notes: RefCell<Vec<String>>,
    overflowed: Cell<bool>,
    /// Roughly how many bytes have been read since the count was last taken. One value may be read many times.
    pub(super) bytes_read: Cell<usize>,
    /// A hash of the text that has been read since the hash was last taken.
    pub(super) text_hash: Cell<u64>,
}

impl Diagnostics {
    pub fn new(sources: Vec<Source>) -> Diagnostics {
        Diagnostics {
            sources,
            problems: RefCell::default(),
            warnings: RefCell::default(),
            subjects: RefCell::default(),
            notes: RefCell::default(),
            overflowed: Cell::new(false),
            bytes_read: Cell::new(0),
            text_hash: Cell::new(0),
        }
    }

    pub fn text(&self, source: usize) -> &str {
        &self.sources[source].text
    }

    /// Adds a problem. `cause` is called only below [`MAX_PROBLEMS`], since a suggestion is costly to find.
    pub(super) fn add(&self, span: Span, cause: impl FnOnce() -> String) {
        if self.problems.borrow().len() < MAX_PROBLEMS {
            let cause = cause();
            self.problems.borrow_mut().insert((span, cause));
        } else {
            self.overflowed.set(true);
        }
    }

    pub(super) fn is_built_in(&self, source: usize) -> bool {
        self.sources[source].is_built_in
    }

    pub(super) fn warn(&self, span: Span, cause: String) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_PROBLEMS {
            warnings.insert((span, format!("warning: {cause}")));
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.borrow().iter().map(|warning| self.describe(warning)).collect()
    }

    pub fn notes(&self) -> Vec<String> {
        self.notes.take()
    }

    fn describe(&self, (span, cause): &(Span, String)) -> String {
        let Source { path, text, .. } = &self.sources[span.source];
        let subject = span.subject.map(|subject| format!("{}: ", self.subjects.borrow()[subject as usize]));
        describe(path, text, span.start..span.end, &format!("{}{cause}", subject.unwrap_or_default()))
    }

    /// Returns `result` if no problem was reported. `result` may be `None` only if a problem was reported.
    pub fn finish<T>(&self, result: Option<T>) -> Result<T, WorldError> {
        let problems = self.problems.borrow();
        result.filter(|_| problems.is_empty()).ok_or_else(|| {
            let described = problems.iter().map(|problem| self.describe(problem));
            let more = self.overflowed.get().then(|| format!("stopped after {MAX_PROBLEMS} problems"));
            WorldError::new(described.chain(more).collect())
        })
    }
}
