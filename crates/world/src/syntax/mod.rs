//! From text to checked values, knowing nothing of what a world holds.
//!
//! A reader that meets a problem reports it and returns `None`, and its caller goes on with a default. So one
//! run finds every problem, which deriving `Deserialize` could not: that stops at the first.

mod fields;
mod forge;
mod names;
mod report;
mod units;
mod value;
mod yaml;

pub use fields::Fields;
pub use forge::Forge;
pub use names::{Names, closest, distinct, fold, quoted, unknown};
pub use report::{Report, Source};
pub use units::{Interval, Unit};
pub use value::Value;
pub use yaml::{Node, parse};
