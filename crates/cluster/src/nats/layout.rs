//! The names of Throng's subjects, streams and buckets in NATS. Existing clusters depend on every name.

use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy, StorageType};

use super::ClusterName;

const LOG_STREAM: &str = "THRONG_LOGS";

/// The header that holds the sequence of the previous record in the same log. It lets a reader detect a missing
/// record.
pub(super) const AFTER_HEADER: &str = "Throng-After";

/// One cluster's names.
///
/// | | With no name | Named `eu` |
/// |---|---|---|
/// | Subjects of the bus and the logs | `throng.…` | `eu.throng.…` |
/// | Stream of the logs | `THRONG_LOGS` | `THRONG_LOGS_eu` |
/// | Key-value bucket | `throng` | `throng_eu` |
#[derive(Clone)]
pub(super) struct Layout {
    subject_prefix: String,
    stream_suffix: String,
}

impl Layout {
    pub fn new(cluster: Option<&ClusterName>) -> Layout {
        Layout {
            subject_prefix: cluster.map_or_else(String::new, |name| format!("{name}.")),
            stream_suffix: cluster.map_or_else(String::new, |name| format!("_{name}")),
        }
    }

    pub fn bus_subject(&self, subject: &str) -> String {
        [&self.subject_prefix, subject].concat()
    }

    pub fn log_subject(&self, log: u32) -> String {
        format!("{}throng.log.{log}", self.subject_prefix)
    }

    pub fn every_log(&self) -> String {
        format!("{}throng.log.*", self.subject_prefix)
    }

    /// The subject of the filler messages that `DamagedBlock` writes. It is in the log stream, but is not a log.
    pub fn filler_subject(&self) -> String {
        format!("{}throng.log.filler", self.subject_prefix)
    }

    pub fn log_of(&self, subject: &str) -> Option<u32> {
        subject.strip_prefix(&self.subject_prefix)?.strip_prefix("throng.log.")?.parse().ok()
    }

    pub fn key_subject(&self, key: &str) -> String {
        format!("$KV.throng{}.{key}", self.stream_suffix)
    }

    pub fn log_stream(&self) -> Config {
        lossless(format!("{LOG_STREAM}{}", self.stream_suffix), self.every_log())
    }

    /// The stream of the key-value bucket, configured as NATS clients do, so that `nats kv` can inspect it.
    pub fn bucket_stream(&self) -> Config {
        Config {
            max_messages_per_subject: 1,
            allow_rollup: true,
            allow_direct: true,
            ..lossless(format!("KV_throng{}", self.stream_suffix), self.key_subject(">"))
        }
    }
}

/// A stream with no limit on age, count or size. A full server refuses new writes instead of evicting old messages.
fn lossless(name: String, subject: String) -> Config {
    Config {
        name,
        subjects: vec![subject],
        storage: StorageType::File,
        discard: DiscardPolicy::New,
        deny_delete: true,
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
            config.name.starts_with(LOG_STREAM) && config.max_messages_per_subject > 0,
            "has a max_msgs_per_subject; remove it",
        ),
    ];
    let fault = faults.into_iter().find(|&(is_so, _)| is_so);
    fault.map_or(Ok(()), |(_, fault)| {
        Err(format!("the stream {} would lose data, as it {fault}", config.name))
    })
}
