//! Collects the errors, warnings and notes found while reading files.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use super::table_source::{RowNumber, TableLabels};
use super::yaml::ParsedSize;
use crate::WorldError;
use crate::error::{LineCounter, printable};

/// Reporting stops after this many problems, since such a file is probably not a world file at all.
const MAX_PROBLEMS: usize = 200;
/// Further problems in one column of a table are only counted, since one mistake is often repeated in every row.
const MAX_PROBLEMS_PER_COLUMN: usize = 10;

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

/// Where a value is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Span {
    /// A byte range in one of the sources of [`Diagnostics`].
    Text {
        source: u32,
        start: u32,
        end: u32,
        /// An index into the diagnostics' `subjects`, if the value stands for something in another file.
        subject: Option<u32>,
    },
    /// A whole table, by its index in the diagnostics' `tables`.
    Table(u32),
    /// A cell of a table, or with no column a whole row.
    Cell { table: u32, row: RowNumber, column: Option<u16> },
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
    pub(super) tables: RefCell<Vec<TableLabels>>,
    /// The number of problems by table and column, including those that were not kept.
    problems_by_column: RefCell<BTreeMap<(u32, Option<u16>), usize>>,
    /// The size of all the sources that have been parsed.
    pub(super) parsed_size: Cell<ParsedSize>,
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
            tables: RefCell::default(),
            problems_by_column: RefCell::default(),
            parsed_size: Cell::default(),
            overflowed: Cell::new(false),
            bytes_read: Cell::new(0),
            text_hash: Cell::new(0),
        }
    }

    pub fn text(&self, source: usize) -> &str {
        &self.sources[source].text
    }

    /// Adds a problem. `cause` is called only if the problem is kept, since a suggestion is costly to find.
    pub(super) fn add(&self, span: Span, cause: impl FnOnce() -> String) {
        if let Span::Cell { table, column, .. } = span {
            let mut counts = self.problems_by_column.borrow_mut();
            let count = counts.entry((table, column)).or_default();
            *count += 1;
            if *count > MAX_PROBLEMS_PER_COLUMN {
                return;
            }
        }
        if self.problems.borrow().len() < MAX_PROBLEMS {
            let cause = cause();
            self.problems.borrow_mut().insert((span, cause));
        } else {
            self.overflowed.set(true);
        }
    }

    pub(super) fn has_problems(&self) -> bool {
        !self.problems.borrow().is_empty()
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
        self.describe(&self.warnings.borrow())
    }

    pub fn notes(&self) -> Vec<String> {
        self.notes.take()
    }

    fn describe(&self, problems: &BTreeSet<(Span, String)>) -> Vec<String> {
        let (tables, mut line_counters) = (self.tables.borrow(), BTreeMap::new());
        let describe = |(span, cause): &(Span, String)| match *span {
            Span::Text { source, start, end, subject } => {
                let Source { path, text, .. } = &self.sources[source as usize];
                let subject = subject.map(|it| format!("{}: ", self.subjects.borrow()[it as usize]));
                let cause = format!("{}{cause}", subject.unwrap_or_default());
                let lines = line_counters.entry(source).or_insert_with(|| LineCounter::new(text));
                lines.describe(path, start as usize..end as usize, &cause)
            }
            Span::Table(table) => printable(&format!("{}: {cause}", tables[table as usize].path)),
            Span::Cell { table, row, column } => tables[table as usize].describe(row, column, cause),
        };
        problems.iter().map(describe).collect()
    }

    /// A line for each column of a table that has more problems than were kept.
    fn describe_counted_problems(&self) -> Vec<String> {
        let (tables, counts) = (self.tables.borrow(), self.problems_by_column.borrow());
        let over_limit = counts.iter().filter(|&(_, &count)| count > MAX_PROBLEMS_PER_COLUMN);
        let described = over_limit.map(|(&(table, column), count)| {
            let (table, more) = (&tables[table as usize], count - MAX_PROBLEMS_PER_COLUMN);
            let place = column.map_or("later rows".to_owned(), |column| table.column(column));
            printable(&format!("{}: and {more} more in {place}", table.path))
        });
        described.take(MAX_PROBLEMS).collect()
    }

    /// Returns `result` if no problem was reported. `result` may be `None` only if a problem was reported.
    pub fn finish<T>(&self, result: Option<T>) -> Result<T, WorldError> {
        let problems = self.problems.borrow();
        result.filter(|_| problems.is_empty()).ok_or_else(|| {
            let described = self.describe(&problems).into_iter().chain(self.describe_counted_problems());
            let more = self.overflowed.get().then(|| format!("stopped after {MAX_PROBLEMS} problems"));
            WorldError::new(described.chain(more).collect())
        })
    }
}
