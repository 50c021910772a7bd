//! Reads of an area. Each is a view that lasts until every region there has spoken once.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::game::{Npc, Outcome, ReadArea, error::Code, outcome, refusal::Reason};
use throng_spatial::{Rect, SpaceId, Tick, Vec3};

use super::{CommandKey, ended, instance_is_gone, refused};
use crate::effects::Context;
use crate::fault::Fault;
use crate::games::describe;
use crate::merge::{Eye, Lookout, Merge, Walls};

const MAX_READS: usize = 256;
/// It leaves room in a response, which gRPC limits to 4 MiB.
const MAX_ANSWER_BYTES: usize = 3 << 20;

struct Read {
    space: SpaceId,
    area: Rect,
    /// `None` until regions have been asked.
    lookout: Option<Lookout>,
    expires_at: Tick,
}

#[derive(Default)]
pub struct Reads {
    reads: BTreeMap<CommandKey, Read>,
}

impl Reads {
    pub fn begin(&mut self, key: CommandKey, area: &ReadArea, expires_at: Tick) -> Result<(), Fault> {
        if self.reads.len() >= MAX_READS && !self.reads.contains_key(&key) {
            return Err(Fault::new(
                Code::OverLimit,
                format!("{MAX_READS} reads of areas are under way, which is the limit"),
            ));
        }
        let [min, max] = [area.min, area.max].map(|corner| Vec3::from(corner.unwrap_or_default()).truncate());
        let (space, area) = (SpaceId(area.space), Rect { min, max });
        self.reads.entry(key).or_insert(Read { space, area, lookout: None, expires_at });
        Ok(())
    }

    pub fn look(&mut self, cx: &Context, merge: &mut Merge) {
        for Read { space, area, lookout, .. } in self.reads.values_mut() {
            let lookout = lookout.get_or_insert_with(|| merge.open(Walls::Ignored));
            let eye = Eye { space: *space, position: area.centre().extend(0.0) };
            merge.look(lookout, cx, eye, area.size().max_element() / 2.0);
        }
    }

    /// Ends those that can be answered, and returns each one's source and outcome.
    pub fn finish(&mut self, cx: &Context, merge: &mut Merge) -> Vec<(u64, Outcome)> {
        let mut outcomes = Vec::new();
        self.reads.retain(|&(source, command), read| {
            let Some(outcome) = read.answer(cx, merge) else { return true };
            read.lookout.iter().for_each(|lookout| merge.close(lookout, cx.now));
            outcomes.push((source, Outcome { command, ..outcome }));
            false
        });
        outcomes
    }
}

impl Read {
    fn answer(&self, cx: &Context, merge: &Merge) -> Option<Outcome> {
        if cx.setting.spaces.bounds(self.space).is_none() {
            return Some(instance_is_gone());
        }
        let Some(lookout) = self.lookout.as_ref().filter(|lookout| merge.has_heard_all(lookout)) else {
            return (cx.now > self.expires_at).then(|| ended(outcome::Result::Expired));
        };
        let inside = merge
            .scene
            .seen_by(lookout.viewer)
            .filter(|entity| self.area.contains(entity.looks.motion.ground(cx.now)));
        let mut npcs: Vec<Npc> = inside.map(|entity| describe(cx, entity)).collect();
        npcs.sort_unstable_by_key(|npc| npc.id);
        let outcome = Outcome { npcs, ..ended(outcome::Result::Applied) };
        if merge.is_full(lookout) || outcome.encoded_len() > MAX_ANSWER_BYTES {
            return Some(refused(
                Reason::OverLimit,
                "there are too many NPCs for one answer; read a smaller area",
            ));
        }
        Some(outcome)
    }
}
