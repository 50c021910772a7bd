//! A region's fenced log: how it is written, how it is read back, and how groups are put in it.

mod damage;
mod groups;
mod record;
mod replay;
mod salvage;
mod writer;

pub use damage::{Damage, ExpectedLog};
pub use groups::{GroupError, append_group, load_group, load_receipt, save_group, save_receipt};
pub use record::encode_record;
pub use replay::{Position, Stored, is_tombstone, replay};
pub use salvage::{Salvage, salvage};
pub use writer::{Appended, Writer, checkpoint_records};

/// Of the records that this release writes. It reads these and all before.
const FORMAT_VERSION: u32 = 2;

#[cfg(test)]
mod fixtures;
#[cfg(test)]
mod tests;
