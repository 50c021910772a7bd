//! Classifies and describes failed gRPC calls.

use tonic::{Code, Status};

/// Whether the error is permanent, so that a retry would fail the same way.
pub fn is_refusal(status: &Status) -> bool {
    matches!(
        status.code(),
        Code::Unauthenticated | Code::FailedPrecondition | Code::InvalidArgument | Code::Unimplemented
    )
}

/// The innermost cause of a failed call, such as "Connection refused".
pub fn cause(status: &Status) -> String {
    let innermost = std::iter::successors(std::error::Error::source(status), |error| error.source()).last();
    innermost.map_or_else(|| status.message().to_owned(), ToString::to_string)
}
