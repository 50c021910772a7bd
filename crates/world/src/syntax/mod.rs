//! Parses YAML text into checked values, with no knowledge of what a world contains.
//!
//! A reader that meets a problem reports it and returns `None`, and its caller continues with a default. So one run
//! finds every problem, whereas a derived `Deserialize` would stop at the first.

mod diagnostics;
mod fields;
mod names;
mod synthetic;
mod table_source;
mod units;
mod value;
mod yaml;

pub use diagnostics::{Diagnostics, Source};
pub use fields::Fields;
pub use names::{SymbolTable, closest, fold, quoted, unique_name, unknown};
pub use synthetic::ValueBuilder;
pub use table_source::{RowNumber, TableSource};
pub use units::{Interval, Unit};
pub use value::Value;
pub use yaml::{Node, parse, parse_cell};
