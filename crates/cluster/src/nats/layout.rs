//! What Throng keeps in JetStream, and under which names. Existing clusters depend on every one of them.

use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy, StorageType};

pub(super) const LOG_STREAM: &str = "THRONG_LOGS";
pub(super) const EVERY_LOG: &str = "throng.log.*";
const LOG_PREFIX: &str = "throng.log.";

/// On each record, the sequence of the one before it in its log. It shows a reader that a purge overtook it.
pub(super) const AFTER_HEADER: &str = "Throng-After";

/// The stream behind the key-value bucket `throng`.
pub(super) const BUCKET_STREAM: &str = "KV_throng";

pub(super) fn log_subject(log: u32) -> String {
    format!("{LOG_PREFIX}{log}")
}

pub(super) fn log_of(subject: &str) -> Option<u32> {
    subject.strip_prefix(LOG_PREFIX)?.parse().ok()
}

pub(super) fn key_subject(key: &str) -> String {
    format!("$KV.throng.{key}")
}

pub(super) fn log_stream(replicas: usize) -> Config {
    lossless(LOG_STREAM, EVERY_LOG.to_owned(), replicas)
}

/// Laid out as any NATS client lays out a bucket, so that `nats kv` can inspect it.
pub(super) fn bucket_stream(replicas: usize) -> Config {
    Config {
        max_messages_per_subject: 1,
        allow_rollup: true,
        allow_direct: true,
        ..lossless(BUCKET_STREAM, key_subject(">"), replicas)
    }
}

/// No limit by age, count or size, and a full server refuses new writes instead of evicting old ones.
fn lossless(name: &str, subject: String, replicas: usize) -> Config {
    Config {
        name: name.to_owned(),
        subjects: vec![subject],
        storage: StorageType::File,
        discard: DiscardPolicy::New,
        deny_delete: true,
        num_replicas: replicas,
        ..Config::default()
    }
}

/// Refuses a stream that an operator has made, or edited, so that NATS would drop what it has acknowledged.
pub(super) fn check_lossless(config: &Config) -> Result<(), String> {
    let has_limit = config.max_messages > 0 || config.max_bytes > 0;
    let faults = [
        (config.storage != StorageType::File, "is kept in memory; make it again with file storage"),
        (
            config.retention != RetentionPolicy::Limits,
            "drops what is read; make it again with limits retention",
        ),
        (!config.max_age.is_zero(), "has a max_age; remove it"),
        (has_limit && config.discard != DiscardPolicy::New, "evicts when it is full; set discard to new"),
        (
            config.name == LOG_STREAM && config.max_messages_per_subject > 0,
            "has a max_msgs_per_subject; remove it",
        ),
    ];
    let fault = faults.into_iter().find(|&(is_so, _)| is_so);
    fault.map_or(Ok(()), |(_, fault)| {
        Err(format!("the stream {} would lose data, as it {fault}", config.name))
    })
}
