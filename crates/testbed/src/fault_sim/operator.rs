//! The operator, who edits the world, pushes and rolls back, and pushes again whatever NATS loses.

use std::collections::VecDeque;
use std::sync::Arc;

use throng_world::World;

use super::content::Content;
use super::world::{WorldParams, content_number};
use super::{Counter, Run, SECOND_US};
use crate::Cluster;
use crate::cluster::PushCommand;
use crate::rng::Rng;

/// Longer than a request takes to reach the coordinator.
const RETRY_US: u64 = 2 * SECOND_US;
const MAX_EDITS: u64 = 6;

pub struct Operator {
    params: WorldParams,
    /// Every content that has been written, by number.
    contents: Vec<Content>,
    /// Each version that has been active and is not lost, with its content, oldest first.
    history: Vec<(u64, Content)>,
    /// The contents of the lost versions that have yet to be pushed again, oldest first.
    lost: VecDeque<Content>,
    /// The world that repeats the first lost version, and when to send that world next.
    repeat: Option<(Arc<World>, u64)>,
}

impl Operator {
    pub fn new(params: WorldParams, first: Content) -> Operator {
        Operator {
            params,
            contents: vec![first],
            history: vec![(1, first)],
            lost: VecDeque::new(),
            repeat: None,
        }
    }

    pub fn active(&self) -> &Content {
        &self.history.last().expect("the first version is never lost").1
    }

    pub fn has_lost_pushes(&self) -> bool {
        !self.lost.is_empty()
    }

    /// Sends a random push or a rollback, and describes it.
    pub fn push(&mut self, rng: &mut Rng, cluster: &mut Cluster) -> &'static str {
        let (mut params, mut content) = (self.params, *self.active());
        let (command, what) = match rng.below(12) {
            0 => (PushCommand::PushBroken, "a broken world is pushed"),
            1 => {
                params.view_m += 1;
                (PushCommand::Push(self.write(params, content)), "a world that cannot be live is pushed")
            }
            2..=4 => (PushCommand::Rollback, "a rollback is asked for"),
            _ => {
                if params.features.edits {
                    (0..=rng.below(MAX_EDITS)).for_each(|_| content.edit(rng, params.features));
                }
                (PushCommand::Push(self.write(params, content)), "a world is pushed")
            }
        };
        cluster.send_push(command);
        what
    }

    fn write(&mut self, params: WorldParams, mut content: Content) -> Arc<World> {
        content.number = self.contents.len();
        self.contents.push(content);
        Arc::new(params.world(&content))
    }

    pub fn handle_activation(&mut self, version: u64, world: &World, run: &mut Run) {
        self.history.push((version, self.contents[content_number(world)]));
        if self.repeat.take_if(|(repeat, _)| repeat.name == world.name).is_some() {
            self.lost.pop_front();
            run.count(Counter::LostPushesRepeated, 1);
        }
    }

    /// The coordinator has restarted on an earlier state, which names `version` as active.
    pub fn handle_lost_state(&mut self, version: u64) {
        while let Some((_, content)) = self.history.pop_if(|(later, _)| *later > version) {
            self.lost.push_front(content);
            self.repeat = None;
        }
    }

    /// Pushes the first lost version again, until that push succeeds.
    pub fn repeat_lost_push(&mut self, cluster: &mut Cluster, run: &mut Run) {
        let Some(mut content) = self.lost.front().copied() else { return };
        if self.repeat.is_none() {
            // The game server may have used these since the loss, and the push would then be refused for ever.
            content.has_optional_imp |= self.active().has_optional_imp;
            content.has_crypt |= self.active().has_crypt;
            self.repeat = Some((self.write(self.params, content), 0));
        }
        if let Some((world, due_us)) = &mut self.repeat
            && cluster.now_us() >= *due_us
            && !cluster.is_pushing()
        {
            *due_us = cluster.now_us() + RETRY_US;
            cluster.send_push(PushCommand::Push(Arc::clone(world)));
            run.add_trace("a lost world is pushed again".to_owned());
        }
    }
}
