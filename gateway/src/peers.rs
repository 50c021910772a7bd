//! Sends this gateway's shared state to the other gateways. While no other gateway is known, only heartbeats are
//! sent.

use prost::Message;
use throng_proto::bus::{Shared, envelope::Body};
use throng_proto::{Address, batches};
use throng_spatial::Tick;

use crate::effects::Context;

const HEARTBEAT_S: f32 = 1.0;
const PEER_TIMEOUT_S: f32 = 5.0;

#[derive(Default)]
pub struct Peers {
    /// The changes collected since the last [`Self::flush`].
    pub pending: Shared,
    peer_alive_until: Tick,
    heartbeat_at: Tick,
}

impl Peers {
    pub fn record_contact(&mut self, cx: &Context) {
        if cx.now >= std::mem::replace(&mut self.peer_alive_until, cx.after(PEER_TIMEOUT_S)) {
            self.heartbeat_at = cx.now;
        }
    }

    pub fn flush(&mut self, cx: &mut Context) {
        let Shared { clients, players, removed_players, messages, settled_deaths } =
            std::mem::take(&mut self.pending);
        let mut outgoing = Vec::new();
        if cx.now < self.peer_alive_until {
            let blank = Shared::default;
            outgoing.extend(parts(clients).map(|clients| Shared { clients, ..blank() }));
            outgoing
                .extend(parts(removed_players).map(|removed_players| Shared { removed_players, ..blank() }));
            outgoing.extend(parts(players).map(|players| Shared { players, ..blank() }));
            outgoing.extend(parts(messages).map(|messages| Shared { messages, ..blank() }));
            outgoing.extend(parts(settled_deaths).map(|settled_deaths| Shared { settled_deaths, ..blank() }));
        }
        if cx.now >= self.heartbeat_at {
            self.heartbeat_at = cx.after(HEARTBEAT_S);
            outgoing.push(Shared::default());
        }
        outgoing.into_iter().for_each(|shared| cx.send(Address::AllGateways, Body::Shared(shared)));
    }
}

fn parts<T: Message>(items: Vec<T>) -> impl Iterator<Item = Vec<T>> {
    batches(items, |item| 8 + item.encoded_len())
}
