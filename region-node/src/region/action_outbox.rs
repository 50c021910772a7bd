//! Sends NPCs' requests for external actions to game servers.
//!
//! A request is stored with its NPC before it is sent. So whichever region next holds the NPC repeats the request under
//! the same number.

use std::collections::BTreeSet;

use prost::Message;
use throng_proto::batches;
use throng_proto::bus::{Requests, envelope::Body};
use throng_proto::game::{ActionCancelled, ActionRequest, Life};
use throng_sim::{GroupKey, Simulation};
use throng_spatial::{NpcId, RegionId, RegionShape, SpaceId, Tick};

use super::staged::Staged;
use crate::effects::{Audience, Context};

const REPEAT_S: f32 = 1.0;
/// The most requests, and the most cancellations, that may wait for one append. A request over the limit is never sent,
/// and times out.
const MAX_WAITING: usize = 65_536;

/// An NPC, and the number of one of its requests.
type RequestKey = (NpcId, u64);

pub struct ActionOutbox {
    region: RegionId,
    space: SpaceId,
    requests: Staged<Vec<RequestKey>>,
    cancellations: Staged<Vec<ActionCancelled>>,
    /// Stored requests, which are repeated. Each repeat drops the requests that have finished or whose NPCs have left
    /// the region.
    stored: BTreeSet<RequestKey>,
    repeat_at: Tick,
}

impl ActionOutbox {
    pub fn new(shape: &RegionShape) -> ActionOutbox {
        ActionOutbox {
            region: shape.id,
            space: shape.space,
            requests: Staged::default(),
            cancellations: Staged::default(),
            stored: BTreeSet::new(),
            repeat_at: Tick(0),
        }
    }

    pub fn add_request(&mut self, npc: NpcId, request: u64) {
        if self.requests.unwritten.len() < MAX_WAITING {
            self.requests.unwritten.push((npc, request));
        }
    }

    pub fn add_cancellation(&mut self, npc: NpcId, life: u32, request: u64) {
        if self.cancellations.unwritten.len() < MAX_WAITING {
            self.cancellations
                .unwritten
                .push(ActionCancelled { npc: Some(Life { npc: npc.0, life }), request });
        }
    }

    /// Queues the open requests of a group that has just been loaded or handed to this region.
    pub fn add_open_requests(&mut self, sim: &Simulation, key: GroupKey) {
        for npc in sim.group(key).1.iter().filter(|npc| npc.brain.is_some()) {
            let open = sim.find(npc.id).into_iter().flat_map(|slot| sim.open_requests(slot));
            open.for_each(|request| self.add_request(npc.id, request.number));
        }
    }

    pub fn has_pending(&self) -> bool {
        !(self.requests.unwritten.is_empty() && self.cancellations.unwritten.is_empty())
    }

    pub fn write(&mut self) {
        self.requests.write();
        self.cancellations.write();
    }

    pub fn commit(&mut self, cx: &mut Context, sim: &Simulation) {
        let (requests, cancellations) = (self.requests.commit(), self.cancellations.commit());
        for cancellations in batches(cancellations, |_| 48) {
            let message = Requests { region: self.region.0, requests: Vec::new(), cancellations };
            cx.announce(self.region, Audience::Subscribers, Body::Requests(message));
        }
        if self.stored.is_empty() {
            self.repeat_at = cx.after(REPEAT_S);
        }
        self.announce(cx, sim, Audience::Subscribers, requests);
    }

    pub fn handle_timeout(&mut self, cx: &mut Context, sim: &Simulation) {
        if cx.now >= self.repeat_at && !self.stored.is_empty() {
            self.repeat_at = cx.after(REPEAT_S);
            let stored = std::mem::take(&mut self.stored);
            self.announce(cx, sim, Audience::AllGateways, stored);
        }
    }

    /// Sends the requests in `keys` that are still open, and keeps them to send again.
    fn announce(
        &mut self,
        cx: &mut Context,
        sim: &Simulation,
        audience: Audience,
        keys: impl IntoIterator<Item = RequestKey>,
    ) {
        let mut open = Vec::new();
        for key in keys {
            if let Some(request) = self.describe(cx.now, sim, key) {
                self.stored.insert(key);
                open.push(request);
            }
        }
        for requests in batches(open, |request| 4 + request.encoded_len()) {
            let message = Requests { region: self.region.0, requests, cancellations: Vec::new() };
            cx.announce(self.region, audience, Body::Requests(message));
        }
    }

    fn describe(&self, now: Tick, sim: &Simulation, (id, number): RequestKey) -> Option<ActionRequest> {
        let slot = sim.find(id)?;
        let open = sim.open_requests(slot).find(|open| open.number == number && now <= open.fail_at)?;
        let npc = sim.npc(slot);
        Some(ActionRequest {
            npc: Some(Life { npc: id.0, life: npc.life }),
            request: number,
            action: open.action.to_owned(),
            archetype: npc.archetype(sim.rules()).name.clone(),
            space: self.space.0,
            position: Some(npc.motion.position(now).into()),
            timeout_tick: open.fail_at.0,
        })
    }
}
