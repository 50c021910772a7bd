//! Clusters that share a NATS.

use futures_util::StreamExt;
use throng_cluster::test_server::NatsServer;
use throng_cluster::{Backend, ClusterName, NatsAccess, Readiness};

use crate::in_time;

#[tokio::test]
async fn clusters_share_no_message_record_or_value() {
    let server = NatsServer::start();
    let mut clusters = Vec::new();
    // Some names are tokens of Throng's own subjects, and some are prefixes of other names.
    for name in ["", "throng", "log", "eu", "eu-1", "eu_1", &"x".repeat(32)] {
        let access = NatsAccess { cluster: name.parse().ok(), ..NatsAccess::from(&server.url()) };
        let backend = in_time(Backend::nats(access, None, &Readiness::default())).await.unwrap();
        clusters.push((name.to_owned(), backend.bus.subscribe("throng.nodes").await.unwrap(), backend));
    }
    for (name, subscription, Backend { bus, store }) in &mut clusters {
        assert_eq!(store.append(1, 0, name.clone().into()).await, Ok(1));
        assert_eq!(store.put("key", 0, name.clone().into()).await, Ok(1));
        bus.publish("throng.nodes", name.clone().into()).await.unwrap();
        assert_eq!(in_time(subscription.next()).await.unwrap(), *name);
    }
    for (name, _, Backend { store, .. }) in &clusters {
        let entries = store.read_all().await.unwrap();
        assert_eq!(Vec::from_iter(entries.iter().map(|entry| &entry.record)), [name]);
        assert_eq!(store.get("key").await, Ok(Some((1, name.clone().into()))));
    }
}

#[test]
fn name_that_could_overlap_another_is_refused() {
    for name in ["", "a.b", "*", ">", "a b", "a/b", "Staging", "$js", "é", &"x".repeat(33)] {
        assert!(name.parse::<ClusterName>().unwrap_err().contains("1 to 32"), "{name}");
    }
}
