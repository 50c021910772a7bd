//! Stores used tickets, so that a starting gateway can reject tickets that were used earlier.
//!
//! Logins do not wait for the write, or no login would succeed while NATS elects a leader. Each ten seconds of wall
//! time since the cluster's origin has one page. Pages reuse a ring of keys that outlasts any ticket, so no key
//! needs to expire.
//!
//! ```text
//! tickets.N   the page's number, as a little-endian u64 | 16 bytes for each ticket
//! ```

use std::time::Duration;

use futures_util::future::try_join_all;
use throng_cluster::{MAX_PAYLOAD_BYTES, PutError, RETRY_INTERVAL, Readiness, Store, StoreError};
use throng_wire::MAX_TICKET_LIFETIME;
use tokio::sync::{mpsc, oneshot};

use super::{Event, unix_us};
use crate::clients::TicketHash;

const PAGE_S: u64 = 10;
const PAGES: u64 = 72;
const TICKETS_PER_PAGE: usize = (MAX_PAYLOAD_BYTES - size_of::<u64>()) / size_of::<TicketHash>();
const RECORD_INTERVAL: Duration = Duration::from_millis(500);

const _: () =
    assert!((PAGES - 1) * PAGE_S > MAX_TICKET_LIFETIME.as_secs() + 60, "a page must outlast its tickets");

struct TicketPage {
    revision: u64,
    number: u64,
    hashes: Vec<TicketHash>,
}

pub fn current_page(origin_unix_us: u64) -> u64 {
    unix_us().saturating_sub(origin_unix_us) / 1_000_000 / PAGE_S
}

fn key(number: u64) -> String {
    format!("tickets.{}", number % PAGES)
}

/// Reads the page stored under the key for `number`, which may be a different page in the ring.
async fn read(store: &dyn Store, number: u64) -> Result<TicketPage, StoreError> {
    let (revision, value) = store.get(&key(number)).await?.unwrap_or_default();
    let (number, hashes) = value.split_first_chunk().unwrap_or((&[0; 8], &[]));
    Ok(TicketPage { revision, number: u64::from_le_bytes(*number), hashes: hashes.as_chunks().0.to_vec() })
}

/// Loads the used tickets that may not have expired yet. Retries until the store answers.
pub async fn load_used(store: &dyn Store, current_page: u64, readiness: &Readiness) -> Vec<TicketHash> {
    loop {
        match try_join_all((0..PAGES).map(|number| read(store, number))).await {
            Ok(pages) => {
                let oldest = current_page.saturating_sub(PAGES);
                return pages
                    .into_iter()
                    .filter(|page| page.number >= oldest)
                    .flat_map(|page| page.hashes)
                    .collect();
            }
            Err(error) => readiness.waiting_for(format!("JetStream: {error}")),
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}

async fn record(store: &dyn Store, number: u64, hashes: &[TicketHash]) -> Result<(), PutError> {
    let mut page = read(store, number).await?;
    if page.number < number {
        (page.number, page.hashes) = (number, Vec::new());
    }
    page.hashes.extend(hashes);
    page.hashes.truncate(TICKETS_PER_PAGE);
    let value = [&page.number.to_le_bytes(), page.hashes.as_flattened()].concat();
    store.put(&key(number), page.revision, value.into()).await.map(drop)
}

/// Stores newly used tickets in a loop, and never returns. If a write fails, up to a page of tickets is kept and
/// retried.
pub async fn keep_recording(store: &dyn Store, origin_unix_us: u64, inbox: &mpsc::Sender<Event>) {
    let mut unrecorded = Vec::new();
    loop {
        tokio::time::sleep(RECORD_INTERVAL).await;
        let (reply_to, answer) = oneshot::channel();
        inbox.send(Event::UsedTickets(reply_to)).await.ok();
        unrecorded.extend(answer.await.unwrap_or_default());
        unrecorded.drain(..unrecorded.len().saturating_sub(TICKETS_PER_PAGE));
        if !unrecorded.is_empty() && record(store, current_page(origin_unix_us), &unrecorded).await.is_ok() {
            unrecorded.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use throng_cluster::Backend;

    use super::*;

    #[tokio::test]
    async fn ticket_is_loaded_until_it_must_have_expired_and_then_its_page_is_reused() {
        let store = Backend::in_memory().store;
        let load_at = async |page: u64| load_used(&*store, page, &Readiness::default()).await;
        record(&*store, 5, &[[1; 16]]).await.unwrap();
        record(&*store, 5, &[[2; 16]]).await.unwrap();
        record(&*store, 6, &[[3; 16]]).await.unwrap();
        assert_eq!(load_at(5 + PAGES - 1).await, [[1; 16], [2; 16], [3; 16]]);

        record(&*store, 5 + PAGES, &vec![[4; 16]; TICKETS_PER_PAGE + 1]).await.unwrap();
        assert!(load_at(7 + PAGES).await == vec![[4; 16]; TICKETS_PER_PAGE]);
    }
}
