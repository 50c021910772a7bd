//! Keeps new records out of a file block that holds a damaged record.
//!
//! NATS cannot remove a record that fails its checksum. After its next crash it cuts the block off at that record, and
//! even before then a purge can lose the block's later records. A checkpoint that repairs a log must therefore go into
//! another block, and the only way to have NATS start one is to fill the present block.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use tokio::sync::Mutex;

use super::stream::Stream;
use crate::MAX_PAYLOAD_BYTES;

/// The largest block that NATS makes.
const BLOCK_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct DamagedBlock {
    /// The highest sequence at which a read has found damage.
    damaged_sequence: AtomicU64,
    /// The highest `damaged_sequence` for which the block has been filled.
    filled_through: Mutex<u64>,
}

impl DamagedBlock {
    pub fn record_damage(&self, sequence: u64) {
        self.damaged_sequence.fetch_max(sequence, Ordering::Relaxed);
    }

    /// If damage was found, fills the stream's last block with messages on `filler_subject`, and purges those again.
    pub async fn fill_if_damaged(&self, stream: &Stream, filler_subject: impl FnOnce() -> String) {
        let damaged_sequence = self.damaged_sequence.load(Ordering::Relaxed);
        if damaged_sequence == 0 {
            return;
        }
        let mut filled_through = self.filled_through.lock().await;
        if damaged_sequence <= *filled_through {
            return;
        }
        *filled_through = damaged_sequence;
        let filler = Bytes::from(vec![0; MAX_PAYLOAD_BYTES]);
        let messages = std::iter::repeat_n(filler, BLOCK_BYTES / MAX_PAYLOAD_BYTES + 1);
        // With no room for the filler, a record at some risk is still better than no record.
        if let Err(error) = stream.publish_and_purge(&filler_subject(), messages).await {
            tracing::warn!(
                "new records share a file with a damaged record, and a crash of NATS can lose them: {error}"
            );
        }
    }
}
