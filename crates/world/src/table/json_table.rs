//! Reads a `*.spawners.json` file. Each object is a row, and the keys of nested objects are dotted columns.

use std::collections::HashMap;
use std::fmt;
use std::ops::ControlFlow;
use std::rc::Rc;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::column::{Column, Key, UnknownColumn};
use super::number::{self, Convention, DecimalMark};
use super::row::{Row, RowSink};
use crate::error::LineCounter;
use crate::limits;
use crate::syntax::{Node, RowNumber, TableSource, Value, quoted};

/// How deep objects and arrays may nest in a row.
const MAX_DEPTH: usize = 8;
const EXPECTED: &str = "expected an array of objects, or an object that holds one such array";

/// The items of an array, with empty keys, or the entries of an object. They stay in order and unparsed, so that a row
/// is parsed only when it is converted, and a number keeps its digits.
struct Children<'t>(Vec<(String, &'t RawValue)>);

impl<'t> Children<'t> {
    fn of(value: &'t RawValue) -> Result<Vec<(String, &'t RawValue)>, String> {
        serde_json::from_str::<Children>(value.get()).map(|it| it.0).map_err(|error| cause_of(&error))
    }

    fn collect<E: Error>(
        mut next: impl FnMut() -> Result<Option<(String, &'t RawValue)>, E>,
    ) -> Result<Children<'t>, E> {
        let mut children = Vec::new();
        while let Some(child) = next()? {
            if children.len() == limits::SPAWNERS {
                return Err(E::custom(format!("more spawners than the limit of {}", limits::SPAWNERS)));
            }
            children.push(child);
        }
        Ok(Children(children))
    }
}

impl<'t> Deserialize<'t> for Children<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Children<'t>, D::Error> {
        deserializer.deserialize_any(ChildrenVisitor)
    }
}

struct ChildrenVisitor;

impl<'t> Visitor<'t> for ChildrenVisitor {
    type Value = Children<'t>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'t>>(self, mut items: A) -> Result<Children<'t>, A::Error> {
        Children::collect(|| Ok(items.next_element()?.map(|item| (String::new(), item))))
    }

    fn visit_map<A: MapAccess<'t>>(self, mut entries: A) -> Result<Children<'t>, A::Error> {
        Children::collect(|| entries.next_entry())
    }
}

/// The error without its line and column, which count from the start of one value and not of the file.
fn cause_of(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}

fn is_object(value: &RawValue) -> bool {
    value.get().starts_with('{')
}

fn is_array(value: &RawValue) -> bool {
    value.get().starts_with('[')
}

pub fn read(text: &str, sink: &mut RowSink) -> ControlFlow<()> {
    let source = sink.source;
    let (mut columns, mut lines) = (Columns { source, by_name: HashMap::new() }, LineCounter::new(text));
    for (row, (name, value)) in (1..).zip(source.file().check(find_rows(text)).unwrap_or_default()) {
        let (line, _) = lines.advance_to(value.get().as_ptr().addr() - text.as_ptr().addr());
        let number = RowNumber { row, line: line as u32 };
        let mut row = sink.begin_row(number);
        if value.get().len() > limits::ROW_BYTES {
            source
                .row(number)
                .report(format!("this row is longer than the limit of {} KiB", limits::ROW_BYTES / 1024));
        } else if is_object(value) {
            columns.add_entries(&mut row, number, "", value);
            if !name.is_empty() && !row.has_name() {
                row.add_name(source.row(number), &name);
            }
        } else if value.get() != "null" {
            source.row(number).report(format!("expected an object, found {}", quoted(value.get())));
        }
        sink.end_row(row)?;
    }
    ControlFlow::Continue(())
}

fn describe_invalid(text: &str, error: &serde_json::Error) -> String {
    if !error.is_syntax() && !error.is_eof() {
        return error.to_string();
    }
    let line_start: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let (before, after) =
        text.split_at(text.floor_char_boundary(line_start + error.column().saturating_sub(1)));
    let hint = match after.chars().next() {
        Some('`') => "; remove the Markdown fence",
        Some('/') => "; JSON has no comments",
        Some('N' | 'I') => "; write `null` instead of `NaN` or `Infinity`",
        Some(']' | '}') if before.trim_end().ends_with(',') => "; remove the trailing comma",
        _ => "",
    };
    format!("invalid JSON: {error}{hint}")
}

/// The rows, in the order of the file. Each has its key, if the rows are the values of an object.
fn find_rows(text: &str) -> Result<Vec<(String, &RawValue)>, String> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let values = Children::collect(|| Ok(values.next().transpose()?.map(|value| (String::new(), value))));
    let Children(values) = values.map_err(|error| describe_invalid(text, &error))?;
    // Several values are JSON Lines.
    let &[(_, top)] = &values[..] else { return Ok(values) };
    if !is_array(top) && !is_object(top) {
        return Err(EXPECTED.to_owned());
    }
    let entries = Children::of(top)?;
    if is_array(top) {
        return Ok(entries);
    }
    let arrays_that = |is_wanted: &dyn Fn(&str, &str) -> bool| -> Vec<&RawValue> {
        let arrays = entries.iter().filter(|(_, it)| is_array(it));
        arrays.filter(|(key, it)| is_wanted(key, it.get()[1..].trim_start())).map(|&(_, it)| it).collect()
    };
    let named = arrays_that(&|key, _| key.eq_ignore_ascii_case("spawners"));
    let of_objects = arrays_that(&|_, items| items.starts_with('{'));
    let empty = arrays_that(&|_, items| items.starts_with(']'));
    // PowerShell saves an array of one object as that object.
    let is_spawner = entries.iter().any(|(key, _)| Column::named(key).is_ok_and(|it| it.names_archetypes()));
    match (&named[..], &of_objects[..], &empty[..]) {
        ([rows], ..) => Children::of(rows),
        _ if is_spawner => Ok(values),
        ([], [rows], _) | ([], [], [rows]) => Children::of(rows),
        _ if entries.iter().all(|(_, it)| is_object(it)) => Ok(entries),
        _ => Err(format!("{EXPECTED}; among several arrays, name the right one `spawners`")),
    }
}

/// The columns that the rows so far have named.
struct Columns<'a> {
    source: TableSource<'a>,
    /// Each column's index, and its meaning unless the name is unknown.
    by_name: HashMap<String, (u16, Option<Rc<Column>>)>,
}

impl<'a> Columns<'a> {
    /// The column and its cell in row `number`. An unknown name is reported only in the first row that has it.
    fn find(&mut self, name: &str, number: RowNumber) -> Option<(Rc<Column>, Value<'a>)> {
        if !self.by_name.contains_key(name) {
            if self.by_name.len() == limits::COLUMNS {
                return self
                    .source
                    .row(number)
                    .fail(format!("more columns than the limit of {}", limits::COLUMNS));
            }
            let index = self.source.add_column(name);
            let report =
                |unknown: UnknownColumn| self.source.cell(number, index).fail_with(|| unknown.describe());
            let column = Column::named(name).map_or_else(report, |column| Some(Rc::new(column)));
            self.by_name.insert(name.to_owned(), (index, column));
        }
        let (index, column) = &self.by_name[name];
        Some((Rc::clone(column.as_ref()?), self.source.cell(number, *index)))
    }

    /// Adds the entries of `object`, with `prefix` before each key.
    fn add_entries(&mut self, row: &mut Row<'a>, number: RowNumber, prefix: &str, object: &RawValue) {
        let entries = self.source.row(number).check(Children::of(object));
        row.is_broken |= entries.is_none();
        for (key, value) in entries.unwrap_or_default() {
            let name = if prefix.is_empty() { key } else { format!("{prefix}{key}") };
            let added = self.add_cell(row, number, name.trim(), value);
            row.is_broken |= added.is_none();
        }
    }

    fn add_cell(&mut self, row: &mut Row<'a>, number: RowNumber, name: &str, value: &RawValue) -> Option<()> {
        let (column, cell) = self.find(name, number)?;
        match (&*column, value.get().as_bytes()[0]) {
            (Column::Ignored, _) => {}
            (Column::Position | Column::Key(Key { has_keys: true, .. }), b'{')
                if name.matches('.').count() < MAX_DEPTH =>
            {
                self.add_entries(row, number, &format!("{name}."), value);
            }
            (Column::Key(key), b'{' | b'[') => row.add_node(key, cell, node(cell, value, 0)?),
            (column, b'"') => {
                row.add_text(column, cell, scalar(cell, value)?.trim(), &|| {
                    Convention::Usual(DecimalMark::Point)
                });
            }
            (column, _) => {
                row.add_text(column, cell, &scalar(cell, value)?, &|| Convention::Shown(DecimalMark::Point))
            }
        }
        Some(())
    }
}

/// A string's text, a number in the form that world files use, or else the value as it is written.
fn scalar(cell: Value, value: &RawValue) -> Option<String> {
    cell.check(match value.get() {
        text if text.starts_with('"') => serde_json::from_str(text).map_err(|error| cause_of(&error)),
        text => number::rewrite(text, false, &|| Convention::Shown(DecimalMark::Point)).map(String::from),
    })
}

/// Converts any value. In an object, a null or an empty string means that the key is absent, as it does in a row.
fn node(cell: Value, value: &RawValue, depth: usize) -> Option<Rc<Node>> {
    if !is_array(value) && !is_object(value) {
        return Some(cell.builder().text(&scalar(cell, value)?));
    } else if depth == MAX_DEPTH {
        return cell.fail(format!("this is nested deeper than the limit of {MAX_DEPTH}"));
    }
    let children = cell.check(Children::of(value))?.into_iter();
    Some(if is_array(value) {
        cell.builder().list(children.map(|(_, item)| node(cell, item, depth + 1)).collect::<Option<_>>()?)
    } else {
        let given = children.filter(|(_, value)| !["null", "\"\""].contains(&value.get()));
        cell.builder().mapping(
            given.map(|(key, value)| Some((key, node(cell, value, depth + 1)?))).collect::<Option<_>>()?,
        )
    })
}
