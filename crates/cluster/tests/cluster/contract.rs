//! The contracts of `Bus` and `Store`, each checked in memory and on a real NATS server. Each test gets two handles
//! on one cluster, as two processes would have.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use throng_cluster::test_server::NatsServer;
use throng_cluster::{AppendError, Backend, BusError, Entry, MAX_PAYLOAD_BYTES, PutError, Readiness};

use crate::in_time;

macro_rules! on_both_backends {
    ($($promise:ident,)*) => {$(
        mod $promise {
            use super::*;

            #[tokio::test]
            async fn in_memory() {
                let backend = Backend::in_memory();
                in_time($promise(&backend, &backend)).await;
            }

            #[tokio::test]
            async fn on_nats() {
                let server = NatsServer::start();
                let connect = async || Backend::nats(&server.url(), 1, &Readiness::default()).await.unwrap();
                in_time(async { $promise(&connect().await, &connect().await).await }).await;
            }
        }
    )*};
}

on_both_backends! {
    every_subscriber_hears_every_message_in_order,
    subscriber_hears_only_its_subject_from_when_it_subscribed,
    dropping_a_subscription_leaves_the_others,
    slow_subscriber_loses_messages_and_holds_nobody_up,
    subjects_and_keys_must_be_literal,
    size_limit_is_exact,
    logs_share_one_sequence,
    exactly_one_racing_writer_wins,
    stale_writer_is_shown_the_last_record,
    retry_of_a_landed_append_is_shown_its_own_bytes,
    purge_keeps_the_fence_and_other_logs,
    purge_never_empties_a_log,
    long_log_is_read_whole,
    many_logs_are_read_at_once,
    reads_are_consistent_while_others_append_and_purge,
    value_changes_only_from_its_current_revision,
    exactly_one_racing_put_wins,
}

fn entry(log: u32, sequence: u64, record: &'static str) -> Entry {
    Entry { log, sequence, record: record.into() }
}

fn numbered(number: usize) -> Bytes {
    number.to_string().into()
}

async fn every_subscriber_hears_every_message_in_order(us: &Backend, them: &Backend) {
    assert!(us.bus.is_connected());
    let subscribers = [us.bus.subscribe("news").await.unwrap(), them.bus.subscribe("news").await.unwrap()];
    let sent: Vec<Bytes> = (0..1000).map(numbered).collect();
    for message in &sent {
        us.bus.publish("news", message.clone()).await.unwrap();
    }
    for subscriber in subscribers {
        assert_eq!(subscriber.take(sent.len()).collect::<Vec<_>>().await, sent);
    }
}

async fn subscriber_hears_only_its_subject_from_when_it_subscribed(us: &Backend, _: &Backend) {
    us.bus.publish("news", "early".into()).await.unwrap();
    let mut subscription = us.bus.subscribe("news").await.unwrap();
    us.bus.publish("news.local", "elsewhere".into()).await.unwrap();
    us.bus.publish("news", "wanted".into()).await.unwrap();
    assert_eq!(subscription.next().await.unwrap(), "wanted");
}

async fn dropping_a_subscription_leaves_the_others(us: &Backend, them: &Backend) {
    let dropped = us.bus.subscribe("news").await.unwrap();
    let mut kept = us.bus.subscribe("news").await.unwrap();
    drop(dropped);
    them.bus.publish("news", "first".into()).await.unwrap();
    assert_eq!(kept.next().await.unwrap(), "first");

    drop(kept);
    us.bus.publish("news", "unheard".into()).await.unwrap();
    let mut renewed = us.bus.subscribe("news").await.unwrap();
    them.bus.publish("news", "second".into()).await.unwrap();
    assert_eq!(renewed.next().await.unwrap(), "second");
}

async fn slow_subscriber_loses_messages_and_holds_nobody_up(us: &Backend, them: &Backend) {
    const FLOOD: usize = 20_000;
    let mut slow = them.bus.subscribe("flood").await.unwrap();
    let mut done = them.bus.subscribe("done").await.unwrap();
    for number in 0..FLOOD {
        us.bus.publish("flood", numbered(number)).await.unwrap();
    }
    us.bus.publish("done", Bytes::new()).await.unwrap();
    done.next().await.unwrap();

    let queued = std::iter::from_fn(|| tokio::task::unconstrained(slow.next()).now_or_never()).count();
    assert!((1..FLOOD).contains(&queued), "{queued} were queued");
    us.bus.publish("flood", "caught up".into()).await.unwrap();
    assert_eq!(slow.next().await.unwrap(), "caught up");
}

async fn subjects_and_keys_must_be_literal(us: &Backend, _: &Backend) {
    for name in ["", "a.*", "a.>", "a b", "a..b", "a.", "a\r\nb", &"a".repeat(300)] {
        assert!(matches!(us.bus.publish(name, Bytes::new()).await, Err(BusError::BadSubject(_))));
        assert!(matches!(us.bus.subscribe(name).await, Err(BusError::BadSubject(_))));
        assert!(us.store.get(name).await.is_err());
        assert!(us.store.put(name, 0, Bytes::new()).await.is_err());
    }
}

async fn size_limit_is_exact(us: &Backend, them: &Backend) {
    let too_large = Bytes::from(vec![7; MAX_PAYLOAD_BYTES + 1]);
    let largest = too_large.slice(1..);

    let mut subscription = them.bus.subscribe("news").await.unwrap();
    let refusal = BusError::TooLarge { bytes: too_large.len() };
    assert_eq!(us.bus.publish("news", too_large.clone()).await, Err(refusal));
    us.bus.publish("news", largest.clone()).await.unwrap();
    assert!(subscription.next().await.unwrap() == largest);

    assert!(matches!(us.store.append(1, 0, too_large.clone()).await, Err(AppendError::Unavailable(_))));
    us.store.append(1, 0, largest.clone()).await.unwrap();
    assert!(them.store.read(1).await.unwrap()[0].record == largest);

    assert!(matches!(us.store.put("key", 0, too_large).await, Err(PutError::Unavailable(_))));
    us.store.put("key", 0, largest.clone()).await.unwrap();
    assert!(them.store.get("key").await.unwrap().unwrap().1 == largest);
}

async fn logs_share_one_sequence(us: &Backend, them: &Backend) {
    assert_eq!(them.store.read_all().await.unwrap(), []);
    assert_eq!(us.store.append(u32::MAX, 0, "a".into()).await, Ok(1));
    assert_eq!(us.store.append(0, 0, "".into()).await, Ok(2));
    assert_eq!(us.store.append(u32::MAX, 1, "c".into()).await, Ok(3));

    let (a, b, c) = (entry(u32::MAX, 1, "a"), entry(0, 2, ""), entry(u32::MAX, 3, "c"));
    assert_eq!(them.store.read(u32::MAX).await.unwrap(), [a.clone(), c.clone()]);
    assert_eq!(them.store.read(5).await.unwrap(), []);
    assert_eq!(them.store.read_all().await.unwrap(), [a, b, c]);
}

async fn exactly_one_racing_writer_wins(us: &Backend, them: &Backend) {
    let mut after = 0;
    for _ in 0..50 {
        let writers = [us, them, us, them].into_iter().enumerate();
        let results = join_all(writers.map(|(id, writer)| writer.store.append(1, after, numbered(id)))).await;
        let winner = results.iter().position(Result::is_ok).expect("nobody won");
        after = results[winner].clone().unwrap();
        let last = Some(Entry { log: 1, sequence: after, record: numbered(winner) });
        let loss = Err(AppendError::Conflict { last });
        assert_eq!(results.iter().filter(|result| **result == loss).count(), 3, "{results:?}");
    }
    assert_eq!(us.store.read(1).await.unwrap().len(), 50);
}

async fn stale_writer_is_shown_the_last_record(us: &Backend, them: &Backend) {
    let ours = us.store.append(1, 0, "ours".into()).await.unwrap();
    let claim = them.store.append(1, ours, "claim".into()).await.unwrap();
    for after in [0, ours, claim + 1] {
        let last = Some(entry(1, claim, "claim"));
        assert_eq!(us.store.append(1, after, "stale".into()).await, Err(AppendError::Conflict { last }));
    }
    assert_eq!(us.store.append(2, claim, "stale".into()).await, Err(AppendError::Conflict { last: None }));
}

async fn retry_of_a_landed_append_is_shown_its_own_bytes(us: &Backend, _: &Backend) {
    let landed = entry(1, us.store.append(1, 0, "once".into()).await.unwrap(), "once");
    let retry = us.store.append(1, 0, "once".into()).await;
    assert_eq!(retry, Err(AppendError::Conflict { last: Some(landed.clone()) }));
    assert_eq!(us.store.read(1).await.unwrap(), [landed]);
}

async fn purge_keeps_the_fence_and_other_logs(us: &Backend, them: &Backend) {
    let other = us.store.append(2, 0, "other".into()).await.unwrap();
    let old = us.store.append(1, 0, "old".into()).await.unwrap();
    let checkpoint = us.store.append(1, old, "checkpoint".into()).await.unwrap();
    let newest = us.store.append(1, checkpoint, "newest".into()).await.unwrap();
    us.store.purge(1, checkpoint).await.unwrap();

    let kept = [entry(2, other, "other"), entry(1, checkpoint, "checkpoint"), entry(1, newest, "newest")];
    assert_eq!(them.store.read_all().await.unwrap(), kept);
    assert_eq!(them.store.read(1).await.unwrap(), kept[1..]);
    for after in [0, old] {
        assert!(matches!(
            them.store.append(1, after, "stale".into()).await,
            Err(AppendError::Conflict { .. })
        ));
    }
    us.store.append(1, newest, "next".into()).await.unwrap();
}

async fn purge_never_empties_a_log(us: &Backend, _: &Backend) {
    us.store.purge(1, u64::MAX).await.unwrap();
    us.store.append(1, 0, "first".into()).await.unwrap();
    us.store.purge(1, u64::MAX).await.unwrap();
    us.store.append(1, 1, "second".into()).await.unwrap();
    us.store.purge(1, 0).await.unwrap();
    us.store.purge(1, 1).await.unwrap();
    assert_eq!(us.store.read(1).await.unwrap().len(), 2);
    us.store.purge(1, u64::MAX).await.unwrap();
    assert_eq!(us.store.read(1).await.unwrap(), [entry(1, 2, "second")]);
}

async fn long_log_is_read_whole(us: &Backend, them: &Backend) {
    let mut written = Vec::new();
    let mut sequence = 0;
    for number in 0..1000 {
        let record = Bytes::from(vec![number as u8; if number % 100 == 0 { MAX_PAYLOAD_BYTES } else { 10 }]);
        sequence = us.store.append(1, sequence, record.clone()).await.unwrap();
        written.push(Entry { log: 1, sequence, record });
    }
    assert!(them.store.read(1).await.unwrap() == written);
    assert!(them.store.read_all().await.unwrap() == written);
}

async fn many_logs_are_read_at_once(us: &Backend, them: &Backend) {
    let mut written = Vec::new();
    for log in 0..200 {
        written.push(Ok(vec![entry(log, us.store.append(log, 0, "claim".into()).await.unwrap(), "claim")]));
    }
    assert_eq!(join_all((0..200).map(|log| them.store.read(log))).await, written);
}

async fn reads_are_consistent_while_others_append_and_purge(us: &Backend, them: &Backend) {
    const LOGS: u32 = 8;
    const CHECKPOINT_PARTS: usize = 3;
    const CHECKPOINT_EVERY: usize = 5;
    let is_reading = Cell::new(true);
    let history: RefCell<HashMap<u32, Vec<u64>>> = RefCell::default();

    let write = async |log: u32, index: usize| {
        let after = history.borrow().get(&log).map_or(0, |sequences| sequences[index - 1]);
        let sequence = us.store.append(log, after, numbered(index)).await.unwrap();
        history.borrow_mut().entry(log).or_default().push(sequence);
        if index % CHECKPOINT_EVERY == CHECKPOINT_PARTS - 1 {
            let start = history.borrow()[&log][index + 1 - CHECKPOINT_PARTS];
            us.store.purge(log, start).await.unwrap();
        }
    };
    for log in 0..LOGS {
        for index in 0..CHECKPOINT_PARTS {
            write(log, index).await;
        }
    }
    let writers = join_all((0..LOGS).map(async |log| {
        for index in (CHECKPOINT_PARTS..).take_while(|_| is_reading.get()) {
            write(log, index).await;
            tokio::task::yield_now().await;
        }
    }));
    let reader = async {
        let mut reads = Vec::new();
        for _ in 0..40 {
            reads.push((0..LOGS, them.store.read_all().await.unwrap()));
            reads.push((0..1, them.store.read(0).await.unwrap()));
            tokio::task::yield_now().await;
        }
        is_reading.set(false);
        reads
    };
    let (_, reads) = tokio::join!(writers, reader);

    for (logs, entries) in reads {
        assert!(entries.is_sorted_by(|earlier, later| earlier.sequence < later.sequence));
        let cut = entries.last().unwrap().sequence;
        for log in logs {
            let read: Vec<u64> =
                entries.iter().filter(|entry| entry.log == log).map(|entry| entry.sequence).collect();
            let written: Vec<u64> = history.borrow()[&log].iter().copied().filter(|at| *at <= cut).collect();
            assert!(written.ends_with(&read), "log {log} has a gap or stops short of {cut}: {read:?}");
            let checkpoint = (written.len() - read.len()).next_multiple_of(CHECKPOINT_EVERY);
            assert!(checkpoint + CHECKPOINT_PARTS <= written.len(), "log {log} holds no whole checkpoint");
        }
    }
}

async fn value_changes_only_from_its_current_revision(us: &Backend, them: &Backend) {
    assert_eq!(us.store.get("world").await, Ok(None));
    assert_eq!(us.store.put("world", 9, "early".into()).await, Err(PutError::Conflict));
    let first = us.store.put("world", 0, "one".into()).await.unwrap();
    us.store.put("world.other", 0, "other".into()).await.unwrap();
    assert_eq!(them.store.get("world").await, Ok(Some((first, "one".into()))));

    let second = them.store.put("world", first, "two".into()).await.unwrap();
    for stale in [0, first] {
        assert_eq!(us.store.put("world", stale, "stale".into()).await, Err(PutError::Conflict));
    }
    assert_eq!(us.store.get("world").await, Ok(Some((second, "two".into()))));
}

async fn exactly_one_racing_put_wins(us: &Backend, them: &Backend) {
    let mut revision = 0;
    for _ in 0..50 {
        let puts = [us, them].map(|writer| writer.store.put("leader", revision, Bytes::new()));
        revision = match join_all(puts).await[..] {
            [Ok(won), Err(PutError::Conflict)] | [Err(PutError::Conflict), Ok(won)] => won,
            ref results => panic!("{results:?}"),
        };
    }
}
