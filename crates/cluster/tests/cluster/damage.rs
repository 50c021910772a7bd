//! What the store returns when a server's files are damaged, replaced by an earlier copy, or gone.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_nats::jetstream::{self, stream::ClusterInfo};
use bytes::Bytes;
use futures_util::future::join_all;
use throng_cluster::test_server::{CLUSTER_SERVER_NAMES, NatsServer};
use throng_cluster::{AppendError, Backend, Entry, PutError, Readiness, Store};

use crate::{in_time, until};

async fn connect(url: &str) -> Arc<dyn Store> {
    in_time(Backend::nats(url, None, &Readiness::default())).await.unwrap().store
}

async fn stream(server: &NatsServer, name: &str) -> jetstream::stream::Stream {
    jetstream::new(async_nats::connect(server.url()).await.unwrap()).get_stream(name).await.unwrap()
}

fn entry(log: u32, sequence: u64, record: &'static str) -> Entry {
    Entry { log, sequence, record: record.into() }
}

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn flip_a_bit_in(server: &NatsServer, text: &str) {
    let mut flipped = 0;
    for path in files_under(&server.data_dir().join("jetstream/$G")) {
        let mut bytes = fs::read(&path).unwrap();
        if let Some(at) = bytes.windows(text.len()).position(|window| window == text.as_bytes()) {
            bytes[at] ^= 1;
            fs::write(path, bytes).unwrap();
            flipped += 1;
        }
    }
    assert_eq!(flipped, 1, "{text}");
}

async fn restart(server: &mut NatsServer, store: &dyn Store) {
    let before = store.reconnections();
    server.restart();
    until(async || store.reconnections() > before && store.read(0).await.is_ok()).await;
}

/// Log 1 holds sequences 1, 3 and 5, log 2 holds 2, log 3 holds 4, and there is one key.
async fn fill(store: &dyn Store) {
    for (log, after, record) in
        [(1, 0, "the-first"), (2, 0, "the-only"), (1, 1, "the-middle"), (3, 0, "sound"), (1, 3, "the-last")]
    {
        store.append(log, after, record.into()).await.unwrap();
    }
    store.put("other", 0, "other".into()).await.unwrap();
    store.put("key", 0, "the-value".into()).await.unwrap();
    store.put("later", 0, "later".into()).await.unwrap();
    store.append(4, 0, "later".into()).await.unwrap();
}

/// Starts a server whose files are damaged at `texts`. It was stopped gracefully, so it trusts its index and finds
/// the damage only when it loads a record.
async fn damaged(texts: &[&str]) -> (NatsServer, Arc<dyn Store>) {
    let mut server = NatsServer::start();
    let store = connect(&server.url()).await;
    fill(&*store).await;
    server.shut_down();
    texts.iter().for_each(|text| flip_a_bit_in(&server, text));
    restart(&mut server, &*store).await;
    (server, store)
}

async fn assert_log_is(store: &dyn Store, log: u32, expected: &[Entry]) {
    assert_eq!(store.read(log).await.unwrap(), expected);
    let mut all = store.read_all().await.unwrap();
    all.retain(|entry| entry.log == log);
    assert_eq!(all, expected);
}

#[tokio::test]
async fn damaged_last_record_is_read_as_empty_bytes_at_its_sequence() {
    let (_server, store) = damaged(&["the-last", "the-only"]).await;
    assert_log_is(&*store, 1, &[entry(1, 1, "the-first"), entry(1, 3, "the-middle"), entry(1, 5, "")]).await;
    assert_log_is(&*store, 2, &[entry(2, 2, "")]).await;
    assert_log_is(&*store, 3, &[entry(3, 4, "sound")]).await;
}

#[tokio::test]
async fn damaged_middle_record_is_read_as_empty_bytes_at_its_sequence() {
    let (_server, store) = damaged(&["the-middle"]).await;
    assert_log_is(&*store, 1, &[entry(1, 1, "the-first"), entry(1, 3, ""), entry(1, 5, "the-last")]).await;
}

#[tokio::test]
async fn log_with_a_damaged_record_stays_fenced_and_can_be_replaced() {
    for text in ["the-first", "the-middle", "the-last"] {
        let (mut server, store) = damaged(&[text]).await;
        let last = store.read_with_lost_start(1).await.unwrap().pop();
        for stale in [0, 3, 6] {
            let refusal = Err(AppendError::Conflict { last: last.clone() });
            assert_eq!(store.append(1, stale, "stale".into()).await, refusal, "{text}");
        }
        let results = join_all((0..4).map(|_| store.append(1, 5, "checkpoint".into()))).await;
        let [&checkpoint] = results.iter().flatten().collect::<Vec<_>>()[..] else {
            panic!("{text}: {results:?}")
        };
        store.purge(1, checkpoint).await.unwrap();
        let next = store.append(1, checkpoint, "next".into()).await.unwrap();
        let expected = [entry(1, checkpoint, "checkpoint"), entry(1, next, "next")];
        assert_log_is(&*store, 1, &expected).await;

        // After a crash NATS cuts its file off at the damaged record, which may bring purged records back.
        restart(&mut server, &*store).await;
        assert!(store.read(1).await.unwrap().ends_with(&expected), "{text}");
    }
}

#[tokio::test]
async fn damaged_value_is_not_absent_and_can_be_replaced() {
    let (server, store) = damaged(&["the-value"]).await;
    assert_eq!(store.get("key").await, Ok(Some((2, Bytes::new()))));
    for stale in [0, 1] {
        assert_eq!(store.put("key", stale, "stale".into()).await, Err(PutError::Conflict));
    }
    let revision = store.put("key", 2, "new".into()).await.unwrap();
    assert_eq!(store.put("key", 2, "stale".into()).await, Err(PutError::Conflict));
    let revision = store.put("key", revision, "newer".into()).await.unwrap();
    assert_eq!(store.get("key").await, Ok(Some((revision, "newer".into()))));
    assert_eq!(store.get("later").await, Ok(Some((3, "later".into()))));

    // Old values do not pile up, whichever process writes. Only the damaged value stays.
    connect(&server.url()).await.put("key", revision, "newest".into()).await.unwrap();
    assert_eq!(stream(&server, "KV_throng").await.cached_info().state.messages, 4);
}

#[tokio::test]
async fn record_that_is_damaged_on_the_leader_is_read_from_another_server() {
    assert_first_record_is_read_from_another_server(&[entry(1, 1, "the-first")], 2).await;
}

#[tokio::test]
async fn lost_start_of_a_log_is_read_from_another_server() {
    assert_first_record_is_read_from_another_server(&[entry(1, 1, "the-first"), entry(1, 2, "later")], 1)
        .await;
}

async fn assert_first_record_is_read_from_another_server(expected: &[Entry], second_log: u32) {
    let mut servers = NatsServer::start_cluster();
    let store = connect(&servers[0].url()).await;
    let logs = stream(&servers[0], "THRONG_LOGS").await;
    let cluster = async || logs.get_info().await.ok()?.cluster;
    let is_settled = |cluster: &ClusterInfo| cluster.replicas.iter().all(|it| it.current && it.lag.is_none());
    store.append(1, 0, "the-first".into()).await.unwrap();
    store.append(second_log, u64::from(second_log == 1), "later".into()).await.unwrap();
    until(async || cluster().await.is_some_and(|cluster| is_settled(&cluster))).await;
    let (client, damaged) = (async_nats::connect(servers[0].url()).await.unwrap(), CLUSTER_SERVER_NAMES[1]);
    let make_it_lead = async || {
        until(async || match cluster().await {
            Some(cluster) if cluster.leader.as_deref() == Some(damaged) => true,
            Some(cluster) if is_settled(&cluster) => {
                client.request("$JS.API.STREAM.LEADER.STEPDOWN.THRONG_LOGS", Bytes::new()).await.ok();
                false
            }
            _ => false,
        })
        .await;
    };
    // Making the server leader ensures that it has written both records to its file.
    make_it_lead().await;
    servers[1].shut_down();
    flip_a_bit_in(&servers[1], "the-first");
    servers[1].restart();
    make_it_lead().await;

    until(async || {
        let read = if second_log == 1 { store.read_with_lost_start(1) } else { store.read(1) };
        let Ok(log) = read.await else { return false };
        assert_eq!(log, expected);
        true
    })
    .await;
    assert_ne!(cluster().await.unwrap().leader.unwrap(), damaged);
}

#[tokio::test]
async fn service_finds_an_empty_store_when_nats_restarts_empty_and_a_tool_creates_nothing() {
    let mut server = NatsServer::start();
    let store = connect(&server.url()).await;
    let tool = Backend::existing_nats(&server.url()).await.unwrap().store;
    assert_eq!(store.reconnections(), 0);
    for operation in 0..4 {
        fill(&*store).await;
        server.stop();
        fs::remove_dir_all(server.data_dir()).unwrap();
        server.restart();
        until(async || store.reconnections() > operation && tool.reconnections() > operation).await;
        assert!(tool.read(1).await.is_err() && tool.get("key").await.is_err());
        assert!(matches!(tool.append(1, 0, "tool".into()).await, Err(AppendError::Unavailable(_))));
        match operation {
            0 => {
                assert_eq!(store.append(1, 5, "next".into()).await, Err(AppendError::Conflict { last: None }))
            }
            1 => assert_eq!(store.read(1).await, Ok(Vec::new())),
            2 => assert_eq!(store.get("key").await, Ok(None)),
            _ => assert_eq!(store.put("key", 2, "next".into()).await, Err(PutError::Conflict)),
        }
        assert_eq!(tool.read_all().await, Ok(Vec::new()));
    }
}

#[tokio::test]
async fn store_shows_where_a_log_ends_when_nats_restarts_on_an_earlier_copy() {
    let mut server = NatsServer::start();
    let store = connect(&server.url()).await;
    store.append(1, 0, "kept".into()).await.unwrap();
    let files = files_under(&server.data_dir());
    let copy: Vec<_> = files.iter().map(|path| fs::read(path).unwrap()).collect();
    store.append(1, 1, "lost".into()).await.unwrap();
    assert_eq!(store.read(1).await.unwrap().len(), 2);

    server.stop();
    files.iter().zip(copy).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    restart(&mut server, &*store).await;
    // Another log's record takes the lost record's sequence.
    assert_eq!(store.append(2, 0, "other".into()).await, Ok(2));
    assert_log_is(&*store, 1, &[entry(1, 1, "kept")]).await;
    let refusal = Err(AppendError::Conflict { last: Some(entry(1, 1, "kept")) });
    assert_eq!(store.append(1, 2, "next".into()).await, refusal);
}
