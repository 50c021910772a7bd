//! Cuts one tick's news into responses that gRPC will carry.

use prost::Message;
use throng_proto::game::PlayResponse;

/// A larger item goes alone. None passes gRPC's usual limit of 4 MiB.
const PART_BYTES: usize = 1 << 20;

struct Parts {
    full: Vec<PlayResponse>,
    last: PlayResponse,
    last_bytes: usize,
}

/// There is always one. Each list keeps its order, and what others refer to comes first.
pub fn cut(whole: PlayResponse) -> Vec<PlayResponse> {
    if whole.encoded_len() <= PART_BYTES {
        return vec![whole];
    }
    let PlayResponse {
        tick,
        welcome,
        instances,
        doors,
        clients,
        nearby,
        views,
        attacks,
        events,
        deaths,
        outcomes,
        errors,
        requests,
        cancellations,
    } = whole;
    let last = PlayResponse { tick, welcome, ..PlayResponse::default() };
    let mut parts = Parts { full: Vec::new(), last_bytes: last.encoded_len(), last };
    parts.add(instances, |part| &mut part.instances);
    parts.add(doors, |part| &mut part.doors);
    parts.add(clients, |part| &mut part.clients);
    parts.add(nearby, |part| &mut part.nearby);
    parts.add(views, |part| &mut part.views);
    parts.add(attacks, |part| &mut part.attacks);
    parts.add(events, |part| &mut part.events);
    parts.add(deaths, |part| &mut part.deaths);
    parts.add(outcomes, |part| &mut part.outcomes);
    parts.add(errors, |part| &mut part.errors);
    parts.add(requests, |part| &mut part.requests);
    parts.add(cancellations, |part| &mut part.cancellations);
    parts.full.push(parts.last);
    parts.full
}

impl Parts {
    fn add<T: Message>(&mut self, items: Vec<T>, list: fn(&mut PlayResponse) -> &mut Vec<T>) {
        for item in items {
            let bytes = 8 + item.encoded_len();
            if self.last_bytes + bytes > PART_BYTES {
                let next = PlayResponse { tick: self.last.tick, ..PlayResponse::default() };
                self.full.push(std::mem::replace(&mut self.last, next));
                self.last_bytes = 0;
            }
            self.last_bytes += bytes;
            list(&mut self.last).push(item);
        }
    }
}
