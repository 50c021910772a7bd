//! The store's record of used tickets, from which a gateway that starts learns those used before.
//!
//! Logins do not wait for it, or none would succeed while NATS elects a leader. Each ten seconds of wall time since
//! the cluster's origin have a page, and pages take turns in a ring of keys that outlasts any ticket, so nothing needs to
//! expire.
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
use crate::clients::TicketMark;

const PAGE_S: u64 = 10;
const PAGES: u64 = 72;
const MARKS_PER_PAGE: usize = (MAX_PAYLOAD_BYTES - size_of::<u64>()) / size_of::<TicketMark>();
const RECORD_INTERVAL: Duration = Duration::from_millis(500);

const _: () =
    assert!((PAGES - 1) * PAGE_S > MAX_TICKET_LIFETIME.as_secs() + 60, "a page must outlast its tickets");

struct Page {
    revision: u64,
    number: u64,
    marks: Vec<TicketMark>,
}

pub fn current_page(origin_unix_us: u64) -> u64 {
    unix_us().saturating_sub(origin_unix_us) / 1_000_000 / PAGE_S
}

fn key(number: u64) -> String {
    format!("tickets.{}", number % PAGES)
}

/// Whatever page is in the place of this one.
async fn read(store: &dyn Store, number: u64) -> Result<Page, StoreError> {
    let (revision, value) = store.get(&key(number)).await?.unwrap_or_default();
    let (number, marks) = value.split_first_chunk().unwrap_or((&[0; 8], &[]));
    Ok(Page { revision, number: u64::from_le_bytes(*number), marks: marks.as_chunks().0.to_vec() })
}

/// The tickets that have been used and may still be in date. It waits for the store.
pub async fn recall(store: &dyn Store, current_page: u64, readiness: &Readiness) -> Vec<TicketMark> {
    loop {
        match try_join_all((0..PAGES).map(|number| read(store, number))).await {
            Ok(pages) => {
                let oldest = current_page.saturating_sub(PAGES);
                return pages
                    .into_iter()
                    .filter(|page| page.number >= oldest)
                    .flat_map(|page| page.marks)
                    .collect();
            }
            Err(error) => readiness.waiting_for(format!("JetStream: {error}")),
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}

async fn record(store: &dyn Store, number: u64, marks: &[TicketMark]) -> Result<(), PutError> {
    let mut page = read(store, number).await?;
    if page.number < number {
        (page.number, page.marks) = (number, Vec::new());
    }
    page.marks.extend(marks);
    page.marks.truncate(MARKS_PER_PAGE);
    let value = [&page.number.to_le_bytes(), page.marks.as_flattened()].concat();
    store.put(&key(number), page.revision, value.into()).await.map(drop)
}

/// Never returns. What cannot be stored now is kept, up to a page of it, and tried again.
pub async fn keep_recording(store: &dyn Store, origin_unix_us: u64, inbox: &mpsc::Sender<Event>) {
    let mut unrecorded = Vec::new();
    loop {
        tokio::time::sleep(RECORD_INTERVAL).await;
        let (asker, answer) = oneshot::channel();
        inbox.send(Event::SpentTickets(asker)).await.ok();
        unrecorded.extend(answer.await.unwrap_or_default());
        unrecorded.drain(..unrecorded.len().saturating_sub(MARKS_PER_PAGE));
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
    async fn ticket_is_recalled_while_it_could_be_in_date_and_then_makes_room() {
        let store = Backend::in_memory().store;
        let recall_at = async |page: u64| recall(&*store, page, &Readiness::default()).await;
        record(&*store, 5, &[[1; 16]]).await.unwrap();
        record(&*store, 5, &[[2; 16]]).await.unwrap();
        record(&*store, 6, &[[3; 16]]).await.unwrap();
        assert_eq!(recall_at(5 + PAGES - 1).await, [[1; 16], [2; 16], [3; 16]]);

        record(&*store, 5 + PAGES, &vec![[4; 16]; MARKS_PER_PAGE + 1]).await.unwrap();
        assert!(recall_at(7 + PAGES).await == vec![[4; 16]; MARKS_PER_PAGE]);
    }
}
