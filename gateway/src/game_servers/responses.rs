//! Splits one tick's response into parts that are small enough for gRPC.

use prost::Message;
use throng_proto::game::PlayResponse;

/// The size limit of a part. A larger item gets a part of its own, and no item exceeds gRPC's usual limit of 4 MiB.
const PART_BYTES: usize = 1 << 20;

/// The most deaths and events in a part, so that one request can acknowledge them all and still hold other items.
const PART_ACKS: usize = 4096;

struct ResponseSplitter {
    full: Vec<PlayResponse>,
    last: PlayResponse,
    last_bytes: usize,
}

/// Returns at least one part. Each list keeps its order, and a list comes before the lists that refer to its items.
pub fn split(whole: PlayResponse) -> Vec<PlayResponse> {
    if whole.encoded_len() <= PART_BYTES && ack_count(&whole) <= PART_ACKS {
        return vec![whole];
    }
    let PlayResponse {
        tick,
        welcome,
        instances,
        doors,
        obstacles,
        obstacles_listed,
        clients,
        nearby,
        views,
        attacks,
        npc_hits,
        events,
        deaths,
        outcomes,
        errors,
        requests,
        cancellations,
    } = whole;
    let last = PlayResponse { tick, welcome, ..PlayResponse::default() };
    let mut splitter = ResponseSplitter { full: Vec::new(), last_bytes: last.encoded_len(), last };
    splitter.add(instances, |part| &mut part.instances);
    splitter.add(doors, |part| &mut part.doors);
    splitter.add(obstacles, |part| &mut part.obstacles);
    splitter.last.obstacles_listed = obstacles_listed;
    splitter.add(clients, |part| &mut part.clients);
    splitter.add(nearby, |part| &mut part.nearby);
    splitter.add(views, |part| &mut part.views);
    splitter.add(attacks, |part| &mut part.attacks);
    splitter.add(npc_hits, |part| &mut part.npc_hits);
    splitter.add(events, |part| &mut part.events);
    splitter.add(deaths, |part| &mut part.deaths);
    splitter.add(outcomes, |part| &mut part.outcomes);
    splitter.add(errors, |part| &mut part.errors);
    splitter.add(requests, |part| &mut part.requests);
    splitter.add(cancellations, |part| &mut part.cancellations);
    splitter.full.push(splitter.last);
    splitter.full
}

fn ack_count(response: &PlayResponse) -> usize {
    response.deaths.len() + response.events.len()
}

impl ResponseSplitter {
    fn add<T: Message>(&mut self, items: Vec<T>, list: fn(&mut PlayResponse) -> &mut Vec<T>) {
        for item in items {
            let bytes = 8 + item.encoded_len();
            if self.last_bytes + bytes > PART_BYTES || ack_count(&self.last) == PART_ACKS {
                let next = PlayResponse { tick: self.last.tick, ..PlayResponse::default() };
                self.full.push(std::mem::replace(&mut self.last, next));
                self.last_bytes = 0;
            }
            self.last_bytes += bytes;
            list(&mut self.last).push(item);
        }
    }
}
