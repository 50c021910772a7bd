//! The value of `--cluster`.

use std::fmt;
use std::str::FromStr;

const MAX_BYTES: usize = 32;

/// The name that keeps a cluster's subjects, streams and keys apart from those of others on the same NATS.
///
/// It is one token of a subject and part of a directory's name. Capitals are refused because some disks would take
/// `Staging` and `staging` for the same directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterName(String);

impl FromStr for ClusterName {
    type Err = String;

    fn from_str(name: &str) -> Result<ClusterName, String> {
        let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        if (1..=MAX_BYTES).contains(&name.len()) && name.bytes().all(is_allowed) {
            Ok(ClusterName(name.to_owned()))
        } else {
            Err(format!("a cluster's name is 1 to {MAX_BYTES} lower-case letters, digits, `-` and `_`"))
        }
    }
}

impl fmt::Display for ClusterName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
