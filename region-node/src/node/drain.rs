//! Draining: how a node that was told to stop gets its regions stored before it exits.

use throng_proto::coordinator::RegionReport;

use super::Node;
use super::heartbeat::HEARTBEAT_US;

/// A stopping node waits this long for the coordinator to move its regions, and then stores them by itself.
const DRAIN_TIMEOUT_US: u64 = 20_000_000;
const STORE_TIMEOUT_US: u64 = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DrainState {
    Running,
    /// The coordinator is moving the node's regions to other nodes.
    Draining {
        since_us: u64,
    },
    /// The node has given up on the coordinator, and is storing its regions by itself.
    Storing {
        since_us: u64,
    },
}

/// Why a node exits with a failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExitError {
    #[error("stopped with {0} regions not stored, as NATS does not answer; they will resume from their logs")]
    RegionsNotStored(usize),
    /// The cluster's active world does not compile, for the given reason.
    #[error("{0}")]
    UnreadableWorld(String),
}

impl Node {
    /// Starts to drain. The node keeps running until [`Self::poll_exit`] returns a result.
    pub fn stop(&mut self, now_us: u64) {
        if self.drain_state == DrainState::Running {
            tracing::info!("stopping: handing over regions");
            self.drain_state = DrainState::Draining { since_us: now_us };
            self.heartbeats.is_urgent = true;
        }
    }

    pub fn drain_state(&self) -> DrainState {
        self.drain_state
    }

    /// `Some` once the process should exit.
    pub fn poll_exit(&mut self) -> Option<Result<(), ExitError>> {
        self.exit.take()
    }

    /// Stores and releases every region.
    pub fn release_all(&mut self, now_us: u64) {
        let cx = &mut context!(self, now_us);
        self.regions.values_mut().for_each(|region| region.release(cx));
    }

    /// Takes the drain's next step, given the reports in the heartbeat that is about to be sent.
    pub(super) fn advance_drain(&mut self, now_us: u64, reports: &[RegionReport]) {
        let unstored = reports.iter().filter(|report| report.state().is_owned()).count();
        match self.drain_state {
            DrainState::Running => {}
            // A node with no regions stays for one heartbeat, so that the coordinator learns that the stop is
            // deliberate.
            DrainState::Draining { since_us } if reports.is_empty() => {
                if now_us >= since_us + HEARTBEAT_US {
                    self.exit = Some(Ok(()));
                }
            }
            DrainState::Draining { since_us } => {
                if !self.heartbeats.reach_coordinator || now_us >= since_us + DRAIN_TIMEOUT_US {
                    self.drain_state = DrainState::Storing { since_us: now_us };
                    self.heartbeats.is_urgent = true;
                    self.release_all(now_us);
                }
            }
            DrainState::Storing { .. } if unstored == 0 => self.exit = Some(Ok(())),
            DrainState::Storing { since_us } if now_us >= since_us + STORE_TIMEOUT_US => {
                self.exit = Some(Err(ExitError::RegionsNotStored(unstored)));
            }
            // Release again, because a region whose claim was refused starts afresh and forgets the earlier request.
            DrainState::Storing { .. } => self.release_all(now_us),
        }
    }
}
