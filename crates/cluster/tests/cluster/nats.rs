//! Behaviour that needs a real NATS server: outages, refusals and the streams left on the server.

use async_nats::jetstream::{self, stream};
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use throng_cluster::test_server::NatsServer;
use throng_cluster::{AppendError, Backend, BusError, Readiness};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket};

use crate::servers::HttpServer;
use crate::{in_time, until};

async fn connect(url: &str) -> anyhow::Result<Backend> {
    in_time(Backend::nats(url, 1, &Readiness::default())).await
}

async fn inspect(server: &NatsServer) -> jetstream::Context {
    jetstream::new(async_nats::connect(server.url()).await.unwrap())
}

#[track_caller]
fn assert_refused(result: anyhow::Result<Backend>, words: &str) -> String {
    let message = format!("{:#}", result.err().expect("it was not refused"));
    assert!(message.contains(words), "{message}");
    message
}

#[tokio::test]
async fn logs_values_and_subscriptions_survive_a_server_restart() {
    let mut server = NatsServer::start();
    let Backend { bus, store } = connect(&server.url()).await.unwrap();
    let mut subscription = bus.subscribe("news").await.unwrap();
    let first = store.append(1, 0, "before".into()).await.unwrap();
    let revision = store.put("key", 0, "value".into()).await.unwrap();

    server.stop();
    until(async || !bus.is_connected()).await;
    assert!(matches!(bus.publish("news", "lost".into()).await, Err(BusError::Unavailable(_))));
    assert!(matches!(store.append(1, first, "after".into()).await, Err(AppendError::Unavailable(_))));
    assert!(store.read(1).await.is_err());

    server.restart();
    until(async || !matches!(store.append(1, first, "after".into()).await, Err(AppendError::Unavailable(_))))
        .await;
    let records: Vec<_> = store.read(1).await.unwrap().into_iter().map(|entry| entry.record).collect();
    assert_eq!(records, ["before", "after"]);
    assert_eq!(store.get("key").await, Ok(Some((revision, "value".into()))));
    until(async || bus.publish("news", "back".into()).await.is_ok()).await;
    assert_eq!(in_time(subscription.next()).await.unwrap(), "back");
}

#[tokio::test]
async fn replicated_log_stays_fenced_and_readable_when_a_server_is_lost() {
    let mut servers = NatsServer::start_cluster();
    let url = servers.each_ref().map(NatsServer::url).join(",");
    let store = in_time(Backend::nats(&url, 3, &Readiness::default())).await.unwrap().store;
    let is_settled = async |after, record: &'static str| {
        !matches!(store.append(1, after, record.into()).await, Err(AppendError::Unavailable(_)))
    };
    until(async || is_settled(0, "before").await).await;
    // Nothing that the servers must agree on is made for a read.
    let client = async_nats::connect(servers[1].url()).await.unwrap();
    let mut consumers = client.subscribe("$JS.EVENT.ADVISORY.CONSUMER.>").await.unwrap();
    for _ in 0..100 {
        assert_eq!(store.read(1).await.unwrap().len(), 1);
    }
    assert!(consumers.next().now_or_never().is_none());

    servers[0].stop();
    until(async || is_settled(1, "after").await).await;
    until(async || is_settled(1, "stale").await).await;
    until(async || {
        let Ok(entries) = store.read_all().await else { return false };
        assert_eq!(entries.into_iter().map(|entry| entry.record).collect::<Vec<_>>(), ["before", "after"]);
        true
    })
    .await;
}

#[tokio::test]
async fn server_that_starts_later_is_waited_for_by_name() {
    let mut server = NatsServer::start();
    server.stop();
    let (url, readiness) = (server.url(), Readiness::default());
    let http = HttpServer::start(vec![readiness.clone()]).await;
    let awaited = format!("waiting for NATS at {url}: ");

    let (backend, ()) = tokio::join!(in_time(Backend::nats(&url, 1, &readiness)), async {
        until(async || http.get("/readyz").await.contains(&awaited)).await;
        server.restart();
    });
    assert_eq!(backend.unwrap().store.append(1, 0, "first".into()).await, Ok(1));
    assert!(http.get("/readyz").await.contains("waiting for start-up"));
}

#[tokio::test]
async fn services_that_race_to_create_the_cluster_all_succeed() {
    let server = NatsServer::start();
    let url = server.url();
    for backend in join_all((0..8).map(|_| connect(&url))).await {
        backend.unwrap();
    }
}

#[tokio::test]
async fn existing_stream_is_left_as_it_is() {
    let server = NatsServer::start();
    let jetstream = inspect(&server).await;
    let config = stream::Config {
        name: "THRONG_LOGS".to_owned(),
        subjects: vec!["throng.log.*".to_owned()],
        description: Some("made by the operator".to_owned()),
        ..stream::Config::default()
    };
    let before = jetstream.create_stream(config).await.unwrap();
    connect(&server.url()).await.unwrap();
    assert_eq!(before.get_info().await.unwrap().config, before.cached_info().config);
}

#[tokio::test]
async fn existing_stream_that_would_evict_records_is_refused_with_the_cure() {
    let server = NatsServer::start();
    let (jetstream, name) = (inspect(&server).await, "THRONG_LOGS");
    let sound = || stream::Config {
        name: name.to_owned(),
        subjects: vec!["throng.log.*".into()],
        ..Default::default()
    };
    for (config, cure) in [
        (stream::Config { max_age: std::time::Duration::from_secs(3600), ..sound() }, "max_age"),
        (stream::Config { max_bytes: 1 << 20, ..sound() }, "set discard to new"),
        (stream::Config { max_messages_per_subject: 9, ..sound() }, "max_msgs_per_subject"),
        (stream::Config { storage: stream::StorageType::Memory, ..sound() }, "file storage"),
    ] {
        jetstream.create_stream(config).await.unwrap();
        let error = connect(&server.url()).await.err().unwrap().to_string();
        assert!(error.contains(name) && error.contains(cure), "{error}");
        jetstream.delete_stream(name).await.unwrap();
    }
}

#[tokio::test]
async fn log_that_has_lost_a_record_or_gained_a_stranger_is_read_as_it_stands() {
    let server = NatsServer::start();
    let (jetstream, subjects) = (inspect(&server).await, vec!["throng.log.*".to_owned()]);
    let config = stream::Config { name: "THRONG_LOGS".to_owned(), subjects, ..Default::default() };
    let logs = jetstream.create_stream(config).await.unwrap();
    let store = connect(&server.url()).await.unwrap().store;
    for after in 0..3 {
        store.append(1, after, "record".into()).await.unwrap();
    }
    logs.delete_message(2).await.unwrap();
    jetstream.publish("throng.log.1", "junk".into()).await.unwrap().await.unwrap();
    for log in [store.read(1).await.unwrap(), store.read_all().await.unwrap()] {
        assert_eq!(log.iter().map(|entry| entry.sequence).collect::<Vec<_>>(), [1, 3, 4]);
    }
}

#[tokio::test]
async fn values_are_in_an_ordinary_bucket_and_reads_leave_no_consumer() {
    let server = NatsServer::start();
    let store = connect(&server.url()).await.unwrap().store;
    store.put("key", 0, "value".into()).await.unwrap();
    store.append(1, 0, "record".into()).await.unwrap();
    store.read(1).await.unwrap();
    store.read_all().await.unwrap();

    let jetstream = inspect(&server).await;
    assert_eq!(jetstream.get_key_value("throng").await.unwrap().get("key").await.unwrap().unwrap(), "value");
    assert_eq!(jetstream.get_stream("THRONG_LOGS").await.unwrap().cached_info().state.consumer_count, 0);
}

#[tokio::test]
async fn unfit_server_is_refused_with_the_cure() {
    assert_refused(connect(&NatsServer::start_without_jetstream().url()).await, "--jetstream");
    assert_refused(connect(&NatsServer::start_with("max_payload: 64KB").url()).await, "max_payload to 1MB");
    let lone = NatsServer::start();
    assert_refused(in_time(Backend::nats(&lone.url(), 3, &Readiness::default())).await, "1 replica");
    assert_refused(in_time(Backend::nats(&lone.url(), 0, &Readiness::default())).await, "1 to 5");
}

fn server_with_account(settings: &str) -> NatsServer {
    NatsServer::start_with(&format!("no_auth_user: ada\naccounts {{ game {{ {settings} }} }}"))
}

#[tokio::test]
async fn unfit_account_is_refused_with_the_cause() {
    let user = "users: [{ user: ada, password: sesame }]";
    let may_not_create = r#"permissions: { publish: { deny: "$JS.API.STREAM.CREATE.>" } }"#;
    for (settings, cause) in [
        (format!("{user}, jetstream {{ max_bytes_required: true }}"), "max_bytes_required; remove it"),
        (format!("{user}, jetstream {{ max_streams: 1 }}"), "maximum number of streams"),
        (
            format!("users: [{{ user: ada, password: sesame, {may_not_create} }}], jetstream: on"),
            "STREAM.CREATE",
        ),
    ] {
        assert_refused(connect(&server_with_account(&settings).url()).await, cause);
    }
    // The account's limit comes after the handshake, so a check made too early passes only now and then.
    let server = server_with_account(&format!("{user}, jetstream: on, limits {{ max_payload: 64KB }}"));
    for _ in 0..20 {
        assert_refused(connect(&server.url()).await, "max_payload is 65536");
    }
}

#[tokio::test]
async fn stream_whose_subjects_another_stream_has_taken_is_refused() {
    let server = NatsServer::start();
    let config =
        stream::Config { name: "OTHER".into(), subjects: vec!["throng.>".into()], ..Default::default() };
    inspect(&server).await.create_stream(config).await.unwrap();
    assert_refused(connect(&server.url()).await, "subjects overlap");
}

#[tokio::test]
async fn logs_are_read_whatever_the_limits_on_consumers() {
    let server = NatsServer::configured(
        "jetstream { store_dir: data, limits { max_request_batch: 1000 } }
         no_auth_user: ada
         accounts { game { users: [{ user: ada, password: sesame }], jetstream { max_consumers: 1 } } }",
    );
    let store = connect(&server.url()).await.unwrap().store;
    store.append(1, 0, "record".into()).await.unwrap();
    for log in join_all((0..8).map(|_| store.read(1))).await.into_iter().chain([store.read_all().await]) {
        assert_eq!(log.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn copy_of_an_earlier_record_hides_none_of_the_records_after_its_original() {
    let server = NatsServer::start();
    let (store, jetstream) = (connect(&server.url()).await.unwrap().store, inspect(&server).await);
    for after in 0..4 {
        store.append(1, after, "record".into()).await.unwrap();
    }
    let mut headers = async_nats::HeaderMap::new();
    headers.insert("Throng-After", "1");
    jetstream.publish_with_headers("throng.log.1", headers, "record".into()).await.unwrap().await.unwrap();
    assert_eq!(Vec::from_iter(store.read(1).await.unwrap().iter().map(|it| it.sequence)), [1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn old_server_is_refused_with_the_cure() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        let (mut socket, _) = listener.accept().await.unwrap();
        let (reader, mut writer) = socket.split();
        writer.write_all(b"INFO {\"version\":\"2.9.10\",\"jetstream\":true}\r\n").await.unwrap();
        let mut lines = BufReader::new(reader).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if line == "PING" {
                writer.write_all(b"PONG\r\n").await.unwrap();
            }
        }
    });
    assert_refused(connect(&url).await, "2.9.10 is too old; upgrade");
}

#[tokio::test]
async fn credentials_in_the_url_are_used_but_never_shown() {
    let server = NatsServer::start_with(r#"authorization { user: ada, password: "open@sesame" }"#);
    let url_with = |credentials: &str| server.url().replace("://", &format!("://{credentials}@"));
    connect(&url_with("ada:open%40sesame")).await.unwrap();
    assert_refused(connect(&server.url()).await, "refused the credentials");
    assert!(!assert_refused(connect(&url_with("ada:hunter2")).await, &server.url()).contains("hunter2"));

    let server = NatsServer::start_with("authorization { token: sesame }");
    connect(&server.url().replace("://", "://sesame@")).await.unwrap();
}

#[tokio::test]
async fn malformed_url_is_refused_without_being_repeated() {
    let server = NatsServer::start();
    let url = server.url();
    let with_password = url.replace("://", "://ada:hunter2@");
    for bad in
        [String::new(), format!("{url},"), format!("{with_password}x"), with_password.replace("nats", "ftp")]
    {
        assert!(!assert_refused(connect(&bad).await, "malformed").contains("hunter2"));
    }
}

#[tokio::test]
async fn unreachable_address_is_named_and_passed_over_in_a_list() {
    // Bound but not listening, so the port is ours and refuses connections.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let dead = format!("nats://{}", socket.local_addr().unwrap());
    assert_refused(in_time(Backend::existing_nats(&dead)).await, &format!("cannot reach NATS at {dead}"));

    let server = NatsServer::start();
    connect(&format!("{dead}, {}", server.url())).await.unwrap();
}

#[tokio::test]
async fn joining_an_existing_cluster_creates_nothing() {
    let server = NatsServer::start();
    assert_refused(Backend::existing_nats(&server.url()).await, "holds no Throng cluster");
    assert_eq!(inspect(&server).await.stream_names().count().await, 0);

    connect(&server.url()).await.unwrap().store.append(1, 0, "record".into()).await.unwrap();
    assert_eq!(Backend::existing_nats(&server.url()).await.unwrap().store.read_all().await.unwrap().len(), 1);
}
