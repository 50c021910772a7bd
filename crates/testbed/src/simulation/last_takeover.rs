//! The end of each run: one more node fails in the settled cluster, while the clients are watched for jumps.

use super::checkers::Jumps;
use super::{Count, SECOND_US, Simulation};
use crate::cluster::{Line, Service};

/// Longer than a takeover takes, even if the coordinator has to be replaced first.
const TAKEOVER_LIMIT_US: u64 = 12 * SECOND_US;
/// Long enough for a silent node to be replaced.
const SILENCE_US: u64 = 3 * SECOND_US;
/// For the new owners' frames to arrive, and for whatever they lack to leave the views.
const AFTERMATH_US: u64 = 2 * SECOND_US;

impl Simulation<'_> {
    pub(super) fn watch_last_takeover(&mut self) {
        let mut jumps = Jumps::default();
        jumps.look(&mut self.testbed, &self.game);
        let region = self.dice.below(self.testbed.cluster.status().regions.len() as u64) as usize;
        // Sometimes the next owner fails too, before or just after its first frames.
        for spare in 0..1 + u32::from(self.dice.chance(0.25)) {
            let before = self.testbed.cluster.status().regions.swap_remove(region);
            if !self.testbed.cluster.has_node(&before.node) {
                break;
            }
            self.testbed.cluster.start_node(&format!("spare-{spare}"));
            self.fail_node(&before.node);
            let limit_us = self.testbed.cluster.now_us() + TAKEOVER_LIMIT_US;
            while self.testbed.cluster.now_us() < limit_us {
                self.watch_tick(&mut jumps);
                let after = &self.testbed.cluster.status().regions[region];
                if after.epoch > before.epoch && after.state().is_owned() {
                    self.run.count(Count::TakeoversJudged, 1);
                    break;
                }
            }
            (0..self.dice.below(3)).for_each(|_| self.watch_tick(&mut jumps));
        }
        let end_us = self.testbed.cluster.now_us() + AFTERMATH_US;
        while self.testbed.cluster.now_us() < end_us {
            self.watch_tick(&mut jumps);
        }
        jumps.judge(&self.checkers, self.run);
    }

    fn fail_node(&mut self, name: &str) {
        let cluster = &mut self.testbed.cluster;
        let (service, until_us) = (Service::Node(name.to_owned()), cluster.now_us() + SILENCE_US);
        let what = match self.dice.below(4) {
            0 => {
                cluster.crash_node(name);
                "is killed"
            }
            1 => {
                cluster.pause_node(name, SILENCE_US);
                "is paused"
            }
            2 => {
                Line::ALL.into_iter().for_each(|line| cluster.host(&service).cut(line, until_us));
                "is cut off"
            }
            _ => {
                cluster.kill_node(name);
                cluster.restart_coordinator();
                "loses power with the coordinator"
            }
        };
        self.run.note(format!("{name} {what}, while clients are watched for jumps"));
    }

    fn watch_tick(&mut self, jumps: &mut Jumps) {
        self.tick();
        jumps.look(&mut self.testbed, &self.game);
    }
}
