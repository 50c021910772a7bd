//! The last phase of a run: one more node fails in the settled cluster, while clients' views are checked for jumps.

use super::checkers::Jumps;
use super::world::MAIN_REGIONS;
use super::{Counter, FaultSim, SECOND_US};
use crate::cluster::{Channel, Service};

/// Longer than a takeover takes, even if the coordinator has to be replaced first.
const TAKEOVER_LIMIT_US: u64 = 12 * SECOND_US;
/// Long enough for a silent node to be replaced.
const SILENCE_US: u64 = 3 * SECOND_US;
/// Time for the new owners' frames to arrive, and for any NPC missing from those frames to leave the views.
const AFTER_TAKEOVER_US: u64 = 2 * SECOND_US;

impl FaultSim<'_> {
    pub(super) fn check_last_takeover(&mut self) {
        let mut jumps = Jumps::default();
        jumps.sample(&mut self.testbed, &self.game);
        let region = self.rng.below(MAIN_REGIONS.into()) as usize;
        // Sometimes the next owner fails too, before or just after its first frames.
        for spare in 0..1 + u32::from(self.rng.chance(0.25)) {
            let before = self.testbed.cluster.status().regions.swap_remove(region);
            if !self.testbed.cluster.has_node(&before.node) {
                break;
            }
            self.testbed.cluster.start_node(&format!("spare-{spare}"));
            self.fail_node(&before.node);
            let limit_us = self.testbed.cluster.now_us() + TAKEOVER_LIMIT_US;
            while self.testbed.cluster.now_us() < limit_us {
                self.tick_and_sample(&mut jumps);
                let after = &self.testbed.cluster.status().regions[region];
                if after.epoch > before.epoch && after.state().is_owned() {
                    self.run.count(Counter::TakeoversJudged, 1);
                    break;
                }
            }
            (0..self.rng.below(3)).for_each(|_| self.tick_and_sample(&mut jumps));
        }
        let end_us = self.testbed.cluster.now_us() + AFTER_TAKEOVER_US;
        while self.testbed.cluster.now_us() < end_us {
            self.tick_and_sample(&mut jumps);
        }
        jumps.check(&self.checkers, self.run);
    }

    fn fail_node(&mut self, name: &str) {
        let cluster = &mut self.testbed.cluster;
        let (service, until_us) = (Service::Node(name.to_owned()), cluster.now_us() + SILENCE_US);
        let what = match self.rng.below(4) {
            0 => {
                cluster.crash_node(name);
                "is killed"
            }
            1 => {
                cluster.pause_node(name, SILENCE_US);
                "is paused"
            }
            2 => {
                Channel::ALL.into_iter().for_each(|channel| cluster.host(&service).cut(channel, until_us));
                "is cut off"
            }
            _ => {
                cluster.kill_node(name);
                cluster.restart_coordinator();
                "loses power with the coordinator"
            }
        };
        self.run.add_trace(format!("{name} {what}, while clients are watched for jumps"));
    }

    fn tick_and_sample(&mut self, jumps: &mut Jumps) {
        self.tick();
        jumps.sample(&mut self.testbed, &self.game);
    }
}
