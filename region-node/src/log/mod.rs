//! A region's fenced log: writing, replay, and the stored form of groups.

mod damage;
mod groups;
mod obstacles;
mod record;
mod replay;
mod salvage;
mod writer;

pub use damage::{Damage, ExpectedLog};
pub use groups::{
    GroupError, UNPLACED, append_group, has_receipt, listed_id, load_group, load_receipt, must_park,
    save_group, save_receipt, spawned_by_command,
};
pub use obstacles::{Site, StoredIndex, StoredObstacles, by_owner, placed_by};
pub use record::{decode_record, encode_record, has_lost_start};
pub use replay::{LogPosition, StoredRegion, is_tombstone, replay};
pub use salvage::{Salvage, salvage};
pub use writer::{AppendResult, LogWriter, PART_BYTES, checkpoint_records};

/// The format of the records that this release writes. The release reads this format and all earlier formats.
const FORMAT_VERSION: u32 = 2;

#[cfg(test)]
mod fixtures;
#[cfg(test)]
mod tests;
