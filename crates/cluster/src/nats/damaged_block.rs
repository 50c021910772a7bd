//! Keeps new records out of a file block that holds a damaged record.
//!
//! NATS cannot remove a record that fails its checksum. After its next crash it cuts the block off at that record, and
//! even before then a purge can lose the block's later records. A checkpoint that repairs a log must therefore go into
//! another block, and the only way to have NATS start one is to fill the present block.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::Mutex;

use super::stream::Stream;
use crate::MAX_PAYLOAD_BYTES;

/// The largest block that NATS makes.
const BLOCK_BYTES: usize = 8 << 20;
/// Damage is often found just after NATS has restarted, when a request may time out or meet an election.
const FILL_ATTEMPTS: u32 = 4;
const FILL_RETRY_PAUSE: Duration = Duration::from_millis(500);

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
        let (filler, subject) = (Bytes::from(vec![0; MAX_PAYLOAD_BYTES]), filler_subject());
        for attempt in 1..=FILL_ATTEMPTS {
            let messages = std::iter::repeat_n(filler.clone(), BLOCK_BYTES / MAX_PAYLOAD_BYTES + 1);
            match stream.publish_and_purge(&subject, messages).await {
                Ok(()) => return,
                Err(_) if attempt < FILL_ATTEMPTS => tokio::time::sleep(FILL_RETRY_PAUSE).await,
                // With no room for the filler, a record at some risk is still better than no record.
                Err(error) => tracing::warn!(
                    "new records share a file with a damaged record, and a crash of NATS can lose them: {error}"
                ),
            }
        }
    }
}
