//! Locations in a table, so that values built from its cells report their problems by row and column.

use super::diagnostics::{Diagnostics, Span};
use super::{Value, quoted};
use crate::error::printable;

/// One row of a table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowNumber {
    /// As a spreadsheet numbers the row. In JSON, the first object is row 1.
    pub row: u32,
    /// The line of the file on which the row starts.
    pub line: u32,
}

/// What problems in a table are described with.
pub(super) struct TableLabels {
    pub path: String,
    columns: Vec<String>,
}

impl TableLabels {
    pub fn describe(&self, RowNumber { row, line }: RowNumber, column: Option<u16>, cause: &str) -> String {
        let column = column.map(|column| format!(", {}", self.column(column))).unwrap_or_default();
        printable(&format!("{}:{line}: row {row}{column}: {cause}", self.path))
    }

    pub fn column(&self, column: u16) -> String {
        format!("column {}", self.columns[usize::from(column)])
    }
}

/// A table that is being read.
#[derive(Clone, Copy)]
pub struct TableSource<'a> {
    diagnostics: &'a Diagnostics,
    table: u32,
}

impl<'a> TableSource<'a> {
    pub fn new(diagnostics: &'a Diagnostics, path: String) -> TableSource<'a> {
        let mut tables = diagnostics.tables.borrow_mut();
        tables.push(TableLabels { path, columns: Vec::new() });
        TableSource { diagnostics, table: tables.len() as u32 - 1 }
    }

    /// Returns the new column's index. A column with no name is called by its number.
    pub fn add_column(self, name: &str) -> u16 {
        let columns = &mut self.diagnostics.tables.borrow_mut()[self.table as usize].columns;
        columns.push(if name.is_empty() { (columns.len() + 1).to_string() } else { quoted(name) });
        (columns.len() - 1) as u16
    }

    /// An empty value that is located at a whole row.
    pub fn row(self, row: RowNumber) -> Value<'a> {
        Value::empty(Span::Cell { table: self.table, row, column: None }, self.diagnostics)
    }

    /// An empty value that is located at a cell.
    pub fn cell(self, row: RowNumber, column: u16) -> Value<'a> {
        Value::empty(Span::Cell { table: self.table, row, column: Some(column) }, self.diagnostics)
    }

    /// An empty value that is located at the table as a whole.
    pub fn file(self) -> Value<'a> {
        Value::empty(Span::Table(self.table), self.diagnostics)
    }
}
