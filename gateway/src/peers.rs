//! What this gateway tells the others. While it knows of none, it only says that it is there.

use prost::Message;
use throng_proto::bus::{Shared, envelope::Body};
use throng_proto::{Address, batches};
use throng_spatial::Tick;

use crate::effects::Context;

const HAIL_S: f32 = 1.0;
const SILENCE_S: f32 = 5.0;

#[derive(Default)]
pub struct Peers {
    /// Gathered since the last [`Self::flush`].
    pub news: Shared,
    heard_until: Tick,
    hail_at: Tick,
}

impl Peers {
    pub fn hear(&mut self, cx: &Context) {
        if cx.now >= std::mem::replace(&mut self.heard_until, cx.after(SILENCE_S)) {
            self.hail_at = cx.now;
        }
    }

    pub fn flush(&mut self, cx: &mut Context) {
        let Shared { clients, players, removed_players, messages, settled_deaths } =
            std::mem::take(&mut self.news);
        let mut letters = Vec::new();
        if cx.now < self.heard_until {
            let blank = Shared::default;
            letters.extend(parts(clients).map(|clients| Shared { clients, ..blank() }));
            letters
                .extend(parts(removed_players).map(|removed_players| Shared { removed_players, ..blank() }));
            letters.extend(parts(players).map(|players| Shared { players, ..blank() }));
            letters.extend(parts(messages).map(|messages| Shared { messages, ..blank() }));
            letters.extend(parts(settled_deaths).map(|settled_deaths| Shared { settled_deaths, ..blank() }));
        }
        if cx.now >= self.hail_at {
            self.hail_at = cx.after(HAIL_S);
            letters.push(Shared::default());
        }
        letters.into_iter().for_each(|shared| cx.send(Address::AllGateways, Body::Shared(shared)));
    }
}

fn parts<T: Message>(items: Vec<T>) -> impl Iterator<Item = Vec<T>> {
    batches(items, |item| 8 + item.encoded_len())
}
