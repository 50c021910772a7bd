//! Splits CSV text into numbered rows.

use std::borrow::Cow;

use csv::{Reader, ReaderBuilder, StringRecord};

use crate::error::LineCounter;
use crate::limits;
use crate::syntax::RowNumber;

/// The rows of a text whose lines end in `\n`.
pub struct CsvRows<'t> {
    text: &'t str,
    reader: Reader<&'t [u8]>,
    record: StringRecord,
    lines: LineCounter<'t>,
    row: usize,
    /// The lines of the file that come before `text`.
    skipped_lines: usize,
}

impl<'t> CsvRows<'t> {
    pub fn new(text: &'t str, separator: u8, skipped_lines: usize) -> CsvRows<'t> {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        CsvRows {
            text,
            reader,
            record: StringRecord::new(),
            lines: LineCounter::new(text),
            row: 0,
            skipped_lines,
        }
    }

    /// Moves to the next row that is not an empty line.
    pub fn advance(&mut self) -> Option<RowNumber> {
        let start = self.reader.position().byte() as usize;
        // Valid text in memory, with rows of any length, gives the reader no cause for an error.
        self.reader.read_record(&mut self.record).ok().filter(|&has_row| has_row)?;
        let empty_lines = self.text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        self.row += 1 + empty_lines;
        let (line, _) = self.lines.advance_to(start + empty_lines);
        Some(RowNumber { row: self.row as u32, line: (self.skipped_lines + line) as u32 })
    }

    /// The current row's cells, trimmed.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(|cell| {
            cell.trim_matches(|it: char| it.is_whitespace() || "\u{feff}\u{200b}\u{1a}".contains(it))
        })
    }
}

/// Removes the spaces before each opening quote, which the `csv` crate would take as the start of an unquoted cell.
/// Refuses a row that is too long, and a stray quote, which the crate would let swallow the rows after it.
pub fn check_quotes(
    text: &str,
    separator: u8,
    skipped_lines: usize,
) -> Result<Cow<'_, str>, (RowNumber, String)> {
    let bytes = text.as_bytes();
    let skip = |from: usize, is_skipped: &dyn Fn(u8) -> bool| {
        from + bytes[from..].iter().take_while(|&&it| is_skipped(it)).count()
    };
    let (mut tidied, mut copied) = (String::new(), 0);
    let (mut at, mut row, mut row_start) = (0, 1, 0);
    while at < bytes.len() {
        let fail = |cause: String| {
            let line = skipped_lines + LineCounter::new(text).advance_to(row_start).0;
            Err((RowNumber { row, line: line as u32 }, cause))
        };
        let first = skip(at, &|byte| byte == b' ');
        let is_quoted = bytes.get(first) == Some(&b'"');
        let closed = if is_quoted { end_of_quotes(text, first) } else { Some(first) };
        let Some(closed) = closed else { return fail(STRAY_QUOTE.to_owned()) };
        let end = skip(closed, &|byte| byte != separator && byte != b'\n');
        if text[first..closed].contains('\n') && !text[closed..end].trim().is_empty() {
            return fail(STRAY_QUOTE.to_owned());
        } else if end - row_start > limits::ROW_BYTES {
            return fail(format!("this row is longer than the limit of {} KiB", limits::ROW_BYTES / 1024));
        }
        if is_quoted && first > at {
            tidied.push_str(&text[copied..at]);
            copied = first;
        }
        at = end + 1;
        if bytes.get(end) == Some(&b'\n') {
            (row, row_start) = (row + 1, at);
        }
    }
    Ok(if copied == 0 { text.into() } else { (tidied + &text[copied..]).into() })
}

const STRAY_QUOTE: &str = "a quote (`\"`) opens a cell in this row, but none closes the cell";

/// The offset after the quote that closes the one at `opening`. A doubled quote closes nothing.
fn end_of_quotes(text: &str, opening: usize) -> Option<usize> {
    let mut at = opening;
    while text[at..].starts_with('"') {
        at += text[at + 1..].find('"')? + 2;
    }
    Some(at)
}
