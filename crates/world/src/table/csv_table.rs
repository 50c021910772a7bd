//! Reads a `*.spawners.csv` file: finds its separator, its header and its decimal mark, and converts its rows.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::ControlFlow;

use super::column::Column;
use super::csv_rows::{CsvRows, check_quotes};
use super::number::{Convention, DecimalMark, shown_mark};
use super::row::RowSink;
use crate::limits;
use crate::syntax::{RowNumber, TableSource, quoted};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Unreal's name for the column of a DataTable's row names.
const UNREAL_ROW_NAME: &str = "---";

/// A table's text, and how to split it.
#[derive(Clone, Copy)]
struct Layout<'t> {
    text: &'t str,
    separator: u8,
    /// 1 if the file starts with Excel's `sep=;` line, which is not in `text`.
    skipped_lines: usize,
}

/// How much a row looks like the header.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum HeaderScore {
    None,
    /// This many cells name columns.
    Possible(usize),
    /// Several cells name columns, and one of those says who is spawned. A title does not.
    Certain,
}

pub fn read(text: &str, sink: &mut RowSink) -> ControlFlow<()> {
    let (layout, source) = (Layout::detect(text), sink.source);
    let checked = check_quotes(layout.text, layout.separator, layout.skipped_lines);
    let Ok(text) = checked.map_err(|(row, cause)| source.row(row).report(cause)) else {
        return ControlFlow::Continue(());
    };
    let layout = Layout { text: &text, ..layout };
    match Header::read(layout, source) {
        Some(header) => header.read_rows(layout, sink),
        None => ControlFlow::Continue(()),
    }
}

impl<'t> Layout<'t> {
    fn detect(text: &'t str) -> Layout<'t> {
        let (first_line, rest) = text.split_once('\n').unwrap_or((text, ""));
        if let Some((word, stated)) = first_line.trim_start_matches('"').split_once('=')
            && word.eq_ignore_ascii_case("sep")
            && let Some(separator) = stated.bytes().next().filter(|it| it.is_ascii() && *it != b'"')
        {
            return Layout { text: rest, separator, skipped_lines: 1 };
        }
        let layouts = SEPARATORS.map(|separator| Layout { text, separator, skipped_lines: 0 });
        layouts.into_iter().min_by_key(|layout| Reverse(layout.find_header().0)).unwrap_or(layouts[0])
    }

    fn rows(self) -> CsvRows<'t> {
        CsvRows::new(self.text, self.separator, self.skipped_lines)
    }

    /// The first of the rows that look most like a header.
    fn find_header(self) -> (HeaderScore, u32) {
        let head = &self.text[..self.text.floor_char_boundary(2 * limits::ROW_BYTES)];
        let (mut rows, mut best) = (Layout { text: head, ..self }.rows(), (HeaderScore::None, 0));
        for _ in 0..=limits::TITLE_ROWS {
            let Some(number) = rows.advance().filter(|_| best.0 != HeaderScore::Certain) else { break };
            let names = rows.cells().take(limits::COLUMNS).filter(|name| !name.is_empty());
            // Quotes remain if a space comes before them, because the separator is found before `check_quotes` runs.
            let columns = names.filter_map(|name| Column::named(name.trim_matches('"')).ok());
            let columns: Vec<Column> = columns.filter(|column| *column != Column::Ignored).collect();
            let score = match columns.len() {
                0 => HeaderScore::None,
                2.. if columns.iter().any(Column::names_archetypes) => HeaderScore::Certain,
                count => HeaderScore::Possible(count),
            };
            if score > best.0 {
                best = (score, number.row);
            }
        }
        best
    }
}

struct Header {
    number: RowNumber,
    names: Vec<String>,
    /// `None` for a column with no name.
    columns: Vec<Option<Column>>,
}

impl Header {
    /// `None` if the header has problems, since they would recur in every row.
    fn read(layout: Layout, source: TableSource) -> Option<Header> {
        let ((score, row), mut rows) = (layout.find_header(), layout.rows());
        if score == HeaderScore::None {
            return source.file().fail(format!(
                "no header: none of the first {} rows names columns, such as `archetype`, `x` and `y`",
                limits::TITLE_ROWS
            ));
        }
        let number = std::iter::from_fn(|| rows.advance()).find(|number| number.row == row)?;
        let names: Vec<String> = rows.cells().map(str::to_owned).collect();
        if names.len() > limits::COLUMNS {
            return source.row(number).fail(format!("more columns than the limit of {}", limits::COLUMNS));
        }
        let has_name = names.iter().any(|name| name.eq_ignore_ascii_case("name"));
        let mut seen = HashSet::new();
        let mut read_column = |name: &String| {
            let cell = source.cell(number, source.add_column(name));
            let name = match name.as_str() {
                "" => return Some(None),
                UNREAL_ROW_NAME if has_name => return Some(Some(Column::Ignored)),
                UNREAL_ROW_NAME => "name",
                name => name,
            };
            match Column::named(name) {
                Ok(column) if column == Column::Ignored || seen.insert(column.clone()) => Some(Some(column)),
                Ok(_) => cell.fail("an earlier column has the same meaning; remove one of them"),
                Err(unknown) => cell.fail_with(|| unknown.describe()),
            }
        };
        let columns: Vec<_> = names.iter().map(&mut read_column).collect();
        let columns: Vec<_> = columns.into_iter().collect::<Option<_>>()?;
        if !columns.iter().flatten().any(Column::names_archetypes) {
            return source.row(number).fail("the header needs an `archetype` column");
        }
        Some(Header { number, names, columns })
    }

    fn read_rows(&self, layout: Layout, sink: &mut RowSink) -> ControlFlow<()> {
        let (source, mut rows) = (sink.source, layout.rows());
        let convention = LazyCell::new(|| self.convention(layout));
        while let Some(number) = rows.advance() {
            if number < self.number && self.has_point(&rows) {
                let cause =
                    format!("this spawner is above the header; move row {} to the top", self.number.row);
                source.row(number).report(cause);
            }
            // Exports that were joined into one file repeat the header.
            if number <= self.number || rows.cells().eq(&self.names) {
                continue;
            }
            let mut row = sink.begin_row(number);
            for (index, text) in rows.cells().enumerate().filter(|(_, text)| !text.is_empty()) {
                match self.columns.get(index) {
                    Some(Some(column)) => {
                        row.add_text(column, source.cell(number, index as u16), text, &|| *convention)
                    }
                    // Data frames save their row numbers in a first column with no name.
                    Some(None) if index == 0 && text.parse::<u64>().is_ok() => {}
                    _ => {
                        row.is_broken = true;
                        source.row(number).report(format!(
                            "column {} holds {}, but has no name in the header. Name the column, or quote any cell \
                             that holds a `{}`",
                            index + 1,
                            quoted(text),
                            layout.separator.escape_ascii()
                        ));
                        break;
                    }
                }
            }
            sink.end_row(row)?;
        }
        ControlFlow::Continue(())
    }

    /// Whether the current row has numbers under both `x` and `y`.
    fn has_point(&self, rows: &CsvRows) -> bool {
        let is_number = |text: &str| text.replace(',', ".").parse::<f64>().is_ok();
        let cells = self.columns.iter().zip(rows.cells());
        cells.filter(|&(column, text)| matches!(column, Some(Column::Axis(0 | 1))) && is_number(text)).count()
            == 2
    }

    /// Looks through every number in the table.
    fn convention(&self, layout: Layout) -> Convention {
        let (mut rows, mut shown) = (layout.rows(), None);
        while let Some(number) = rows.advance() {
            let cells = self.columns.iter().zip(rows.cells()).filter(|_| number > self.number);
            let numbers = cells.filter(|(column, _)| column.as_ref().is_some_and(Column::holds_numbers));
            if numbers.filter_map(|(_, text)| shown_mark(text)).any(|mark| *shown.get_or_insert(mark) != mark)
            {
                return Convention::Unknown;
            }
        }
        match (shown, layout.separator) {
            (Some(mark), _) => Convention::Shown(mark),
            (None, b',') => Convention::Usual(DecimalMark::Point),
            (None, b';') => Convention::Usual(DecimalMark::Comma),
            (None, _) => Convention::Unknown,
        }
    }
}
