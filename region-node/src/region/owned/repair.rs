//! Handles an owner's read of its own log, by waking from the log, trimming the log, or repairing the log.
//!
//! A repair is a checkpoint of what is in memory, appended after whatever the log now ends with. A dormant region has
//! no NPCs in memory, so it can repair only a log that still holds the checkpoint with which it went dormant.

use throng_cluster::Entry;
use throng_proto::log::Changes;

use super::{LoadState, OwnedRegion};
use crate::effects::Context;
use crate::log::{Damage, ExpectedLog, StoredRegion};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repair {
    None,
    /// The next append must be a checkpoint.
    Needed,
    /// The repair's checkpoint is being appended.
    Writing,
}

impl OwnedRegion {
    /// Whether the region cannot go on until its log has been read, for [`Self::handle_own_log`].
    pub fn wants_log(&self) -> bool {
        let LoadState::Dormant { wanted, .. } = self.load_state else { return self.writer.wants_read() };
        self.writer.wants_read()
            || self.writer.is_idle() && !self.releasing && (wanted || self.writer.checkpoint_is_due(true))
    }

    /// `expected` is what had been acknowledged when the read began. No later owner may have written to `log`.
    /// Fails if the NPCs are neither in memory nor in the log.
    pub fn handle_own_log(
        &mut self,
        cx: &mut Context,
        log: &[Entry],
        expected: ExpectedLog,
    ) -> Result<(), Damage> {
        let LoadState::Dormant { wanted, checkpoint, .. } = self.load_state else {
            if self.writer.has_diverged() {
                self.begin_repair(cx);
                self.writer.restart_after(log);
                self.write(cx, true);
            } else if self.repair == Repair::None && expected.replay(log).is_err() {
                // An append may be in flight, so the checkpoint waits for its turn.
                self.begin_repair(cx);
                self.flush(cx);
            }
            return Ok(());
        };
        if checkpoint > expected.high_water_mark {
            // The read began before the region went dormant.
            return Ok(());
        }
        if self.repair == Repair::Writing && !self.writer.has_diverged() {
            // The log may end with a part of the checkpoint that repairs it.
            return Ok(());
        }
        let with_npcs = ExpectedLog { existed: true, high_water_mark: checkpoint };
        let (stored, position) = match with_npcs.replay(log) {
            Err(Damage::Replay(error)) => {
                let sound = &log[..log.partition_point(|entry| entry.sequence < error.sequence)];
                with_npcs.replay(sound).map_err(|_| error)?
            }
            replayed => replayed?,
        };
        let (stored, ours) = (stored.ok_or(Damage::Empty)?, self.writer.position());
        let last_sequence = log.last().map_or(0, |last| last.sequence);
        let is_damaged = position.id() < expected.high_water_mark
            || position.sequence != last_sequence
            || position.id() >= ours.id() && last_sequence != ours.sequence;
        if self.writer.has_diverged() || self.writer.is_idle() && is_damaged {
            self.begin_repair(cx);
            self.writer.restart_after(log);
            self.checkpoint_dormant(cx, stored);
        } else if !self.writer.is_idle() || !self.wants_log() || position.id() != ours.id() {
            // Nothing to do: the read was only a check, or an append has overtaken the read.
        } else if wanted {
            self.wake(cx, &stored)?;
        } else {
            self.checkpoint_dormant(cx, stored);
        }
        Ok(())
    }

    fn begin_repair(&mut self, cx: &mut Context) {
        if std::mem::replace(&mut self.repair, Repair::Needed) == Repair::None {
            tracing::error!(region = %self.shape.id, "NATS has lost or changed part of a log; repairing it from memory");
            cx.effects.stats.logs_repaired += 1;
            cx.effects.found_damage = true;
        }
    }

    /// Writes a checkpoint with the NPCs that the log holds, and everything else from memory.
    fn checkpoint_dormant(&mut self, cx: &mut Context, mut stored: StoredRegion) {
        (stored.outbox, stored.handoff_counters, stored.deaths, stored.events) = Default::default();
        stored.obstacles = None;
        self.append(cx, Changes { tick: cx.now.0, ..stored.into_changes() }, Vec::new(), true);
    }
}
