//! How many copies of its store a cluster has.

use async_nats::jetstream;
use throng_cluster::test_server::NatsServer;
use throng_cluster::{Backend, Readiness};

use crate::{in_time, until};

async fn connect(server: &NatsServer, replicas: Option<usize>) -> anyhow::Result<Backend> {
    in_time(Backend::nats(&server.url(), replicas, &Readiness::default())).await
}

/// How many servers hold the logs, and how many the values.
async fn copies(server: &NatsServer) -> [usize; 2] {
    let jetstream = jetstream::new(async_nats::connect(server.url()).await.unwrap());
    let count = async |name| {
        let stream = jetstream.get_stream(name).await.unwrap();
        1 + stream.cached_info().cluster.as_ref().map_or(0, |cluster| cluster.replicas.len())
    };
    [count("THRONG_LOGS").await, count("KV_throng").await]
}

#[tokio::test]
async fn lone_server_keeps_one_copy_and_refuses_a_service_that_asks_for_more() {
    let server = NatsServer::start();
    connect(&server, None).await.unwrap();
    assert_eq!(copies(&server).await, [1, 1]);
    connect(&server, None).await.unwrap();
    let refusal = connect(&server, Some(3)).await.err().unwrap().to_string();
    assert!(refusal.contains("a lone server cannot replicate"), "{refusal}");
}

#[tokio::test]
async fn service_waits_for_the_other_servers_and_makes_three_copies() {
    let [first, mut second, mut third] = NatsServer::start_cluster();
    second.stop();
    third.stop();
    let (url, readiness) = (first.url(), Readiness::default());
    let (backend, ()) = tokio::join!(in_time(Backend::nats(&url, None, &readiness)), async {
        until(async || readiness.awaited().is_some_and(|what| what.contains("NATS"))).await;
        second.restart();
        third.restart();
    });
    backend.unwrap();
    assert_eq!(copies(&first).await, [3, 3]);
}

#[tokio::test]
async fn store_with_one_copy_on_three_servers_gains_two_and_keeps_its_records() {
    let servers = NatsServer::start_cluster();
    let store = connect(&servers[0], Some(1)).await.unwrap().store;
    store.append(1, 0, "record".into()).await.unwrap();
    store.put("key", 0, "value".into()).await.unwrap();
    assert_eq!(copies(&servers[0]).await, [1, 1]);

    for (asked, kept) in [(Some(2), 2), (None, 3), (Some(1), 3)] {
        let store = connect(&servers[0], asked).await.unwrap().store;
        assert_eq!(copies(&servers[0]).await, [kept, kept]);
        assert_eq!(store.read(1).await.unwrap()[0].record, "record");
        assert_eq!(store.get("key").await, Ok(Some((1, "value".into()))));
    }
}
