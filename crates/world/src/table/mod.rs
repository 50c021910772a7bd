//! Reads tables of spawners: `*.spawners.csv` and `*.spawners.json`. `docs/designer/spawner-tables.md` is the guide.
//!
//! Each row becomes the mapping that YAML would have given, so tables need no reader of their own for any key. Only one
//! row's mapping is in memory at a time.

mod column;
mod csv_rows;
mod csv_table;
mod json_table;
mod number;
mod row;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::ControlFlow;

use self::row::RowSink;
use crate::Files;
use crate::map::{self, CompiledMap};
use crate::syntax::{Value, fold};
use crate::text::{decode, decode_windows_1252};

/// The first bytes of a ZIP archive, such as an `.xlsx` or `.ods` file, and of an `.xls` file.
const WORKBOOK_SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// Takes a map's index and a spawner's mapping, and says whether to read on.
pub type AddSpawner<'f> = dyn FnMut(u16, Value) -> ControlFlow<()> + 'f;

/// A world's tables, in order of path.
pub struct Tables<'a> {
    /// Each table's path as messages show it, and its bytes.
    files: Vec<(String, &'a [u8])>,
    /// The top of `world.yaml`. The tables' problems go to its diagnostics.
    root: Value<'a>,
}

impl<'a> Tables<'a> {
    /// A file that one of `documents` names as a map is not a table, whatever its name.
    pub fn find(files: &'a Files, documents: &[Value<'a>]) -> Tables<'a> {
        let maps: HashSet<String> = documents.iter().flat_map(|&it| map::named_files(it).concat()).collect();
        let tables = files.tables().filter(|&(path, _)| !maps.contains(path));
        Tables {
            files: tables.map(|(path, bytes)| (files.shown_path(path), bytes)).collect(),
            root: documents[0],
        }
    }

    /// An empty value at the location of `value`, which can be kept after its row is dropped.
    pub fn location_of(&self, value: Value) -> Value<'a> {
        self.root.located_at(value)
    }

    /// Calls `add` for each row that holds a spawner, and reports the rows that cannot be converted.
    pub fn for_each_spawner(&self, maps: &[CompiledMap], add: &mut AddSpawner) {
        for (path, bytes) in &self.files {
            let source = self.root.add_table(path.clone());
            let Some(text) = text_of(source.file(), path, bytes) else { continue };
            let mut sink = RowSink::new(source, maps, add);
            let read = if fold(path).ends_with(".json") { json_table::read } else { csv_table::read };
            if read(&text, &mut sink).is_break() {
                return;
            }
            sink.warn_of_swapped_axes();
        }
    }
}

/// A table's text, with `\n` for every line end.
fn text_of<'t>(file: Value, path: &str, bytes: &'t [u8]) -> Option<Cow<'t, str>> {
    if WORKBOOK_SIGNATURES.iter().any(|signature| bytes.starts_with(signature)) {
        return file.fail("this is a workbook or an archive, not text; save the sheet as CSV");
    }
    let text = match decode(bytes) {
        Ok(text) => text,
        Err(error) => {
            let text = decode_windows_1252(bytes).or_else(|| file.fail(error.to_string()))?;
            file.note(format!(
                "{path}: this is not UTF-8, so it was read as Windows-1252. If names look wrong, \
                 save it as UTF-8"
            ));
            text
        }
    };
    if text.trim().is_empty() {
        // An export that failed must not remove every spawner.
        return file.fail("the file is empty; export it again, or delete it");
    }
    Some(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text })
}
