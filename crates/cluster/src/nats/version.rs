//! The oldest supported versions of nats-server.

use anyhow::{Context, ensure};

const OLDEST: [u64; 3] = [2, 10, 0];

/// Older servers acknowledge both of two racing writers to a replicated stream.
const OLDEST_REPLICATED: [u64; 3] = [2, 10, 27];

/// Refuses a server that cannot be trusted to fence a stream with this many replicas.
pub(super) fn check_version(version: &str, replicas: usize) -> anyhow::Result<()> {
    let number = parse(version).with_context(|| format!("its version, {version:?}, is unreadable"))?;
    ensure!(number >= OLDEST, "version {version} is too old; upgrade nats-server to 2.10.27 or newer");
    ensure!(
        replicas <= 1 || number >= OLDEST_REPLICATED,
        "version {version} can accept two owners for a region when a stream is replicated; \
         upgrade nats-server to 2.10.27 or newer"
    );
    Ok(())
}

fn parse(version: &str) -> Option<[u64; 3]> {
    let mut parts = version.split(['.', '-', '+']).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replication_needs_a_newer_server_than_a_single_copy() {
        for (version, single, replicated) in [
            ("2.9.10", false, false),
            ("2.10.0", true, false),
            ("2.10.26", true, false),
            ("2.10.27", true, true),
            ("2.11.0-RC.1", true, true),
            ("3.0.0", true, true),
            ("2.10", false, false),
            ("", false, false),
        ] {
            assert_eq!(check_version(version, 1).is_ok(), single, "{version}");
            assert_eq!(check_version(version, 3).is_ok(), replicated, "{version}");
        }
    }
}
