use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use crate::WorldError;
use crate::error::describe;

/// Past this many, a file is more likely something else than a world with mistakes.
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

/// Bytes of one of a report's sources.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub source: usize,
    pub start: usize,
    pub end: usize,
    /// One of the report's subjects, if the value stands for something in another file.
    pub subject: Option<u32>,
}

/// The files being read, and the problems found in them so far.
pub struct Report {
    sources: Vec<Source>,
    /// A set, because a value with several aliases is read several times.
    problems: RefCell<BTreeSet<(Span, String)>>,
    warnings: RefCell<BTreeSet<(Span, String)>>,
    /// Such as `village.tmx, object 12`.
    pub(super) subjects: RefCell<Vec<String>>,
    /// What was decided for the author, and is no fault.
    pub(super) remarks: RefCell<Vec<String>>,
    overflowed: Cell<bool>,
    /// Roughly how much has been read since this was last taken. One value may be read many times.
    pub(super) bytes_read: Cell<usize>,
}

impl Report {
    pub fn new(sources: Vec<Source>) -> Report {
        Report {
            sources,
            problems: RefCell::default(),
            warnings: RefCell::default(),
            subjects: RefCell::default(),
            remarks: RefCell::default(),
            overflowed: Cell::new(false),
            bytes_read: Cell::new(0),
        }
    }

    pub fn text(&self, source: usize) -> &str {
        &self.sources[source].text
    }

    /// `cause` is asked for only if there is room, since a suggestion is costly to find.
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

    pub fn remarks(&self) -> Vec<String> {
        self.remarks.take()
    }

    fn describe(&self, (span, cause): &(Span, String)) -> String {
        let Source { path, text, .. } = &self.sources[span.source];
        let subject = span.subject.map(|subject| format!("{}: ", self.subjects.borrow()[subject as usize]));
        describe(path, text, span.start..span.end, &format!("{}{cause}", subject.unwrap_or_default()))
    }

    /// `result` if nothing was reported. It is `None` only if something was.
    pub fn finish<T>(&self, result: Option<T>) -> Result<T, WorldError> {
        let problems = self.problems.borrow();
        result.filter(|_| problems.is_empty()).ok_or_else(|| {
            let described = problems.iter().map(|problem| self.describe(problem));
            let more = self.overflowed.get().then(|| format!("stopped after {MAX_PROBLEMS} problems"));
            WorldError::new(described.chain(more).collect())
        })
    }
}
