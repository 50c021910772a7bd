//! The client's error types.

use throng_wire::{CloseCode, MAX_INPUT_PAYLOAD_BYTES};

/// The gateway's stream broke the protocol, so nothing more on it can be trusted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the gateway broke the protocol: {0}")]
pub struct ProtocolError(pub(crate) String);

/// Why an input was rejected. The previous input stays in force.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The payload has this many bytes, which is more than [`MAX_INPUT_PAYLOAD_BYTES`].
    #[error("the input's payload is {0} bytes, and the limit is {MAX_INPUT_PAYLOAD_BYTES}")]
    PayloadTooLong(usize),
}

/// Why a gateway could not be found or joined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// A URL, address, pin or authority is not well formed. Trying again will not help.
    #[error("{0}")]
    InvalidAddress(String),
    /// No ready gateway answered.
    #[error("cannot reach a gateway at {address}: {cause}")]
    Unreachable {
        /// The URL or UDP address that was tried.
        address: String,
        /// A human-readable description of the failure.
        cause: String,
    },
    /// The certificate is not the pinned one, and the ticket was not sent. Discover the gateway again.
    #[error("the certificate of the gateway at {address} is not the pinned one")]
    WrongCertificate {
        /// The UDP address that was tried.
        address: String,
    },
    /// The gateway turned the login down.
    #[error("the gateway refused the login: {reason}")]
    Refused {
        /// `None` if the code is newer than this library.
        code: Option<CloseCode>,
        /// The reason that the gateway gave.
        reason: String,
    },
    /// The function given to a [`ReconnectingClient`](crate::ReconnectingClient) failed, with this message.
    #[error("cannot get a ticket: {0}")]
    NoAdmission(String),
    /// The gateway's answer to the login broke the protocol.
    #[error(transparent)]
    Protocol(ProtocolError),
}

/// Why a connection ended. To go on, connect again with a new ticket.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Disconnect {
    /// The gateway closed it.
    #[error("the gateway closed the connection: {reason}")]
    Closed {
        /// `None` if the code is newer than this library.
        code: Option<CloseCode>,
        /// The reason that the gateway gave.
        reason: String,
    },
    /// The client closed the connection, because the gateway broke the protocol.
    #[error(transparent)]
    Protocol(ProtocolError),
    /// The network or the gateway went away, or was silent for 4 s. The text is for people.
    #[error("the connection was lost: {0}")]
    Lost(String),
}
