//! Why a call did nothing.

/// Why a call did nothing. Whatever Throng itself refuses comes later, as an [`Event`](crate::Event).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is wrong, as the text explains.
    #[error("{0}")]
    Invalid(String),
    /// The named queue or table is at its limit, usually because no gateway has answered for a long time.
    #[error("there are too many {0}")]
    Full(&'static str),
    /// The call needs an open stream.
    #[error("no gateway is connected")]
    NotConnected,
    /// The system gave no thread or event loop.
    #[error("cannot start the network thread: {0}")]
    Thread(#[source] std::io::Error),
}

/// Returns [`Error::Invalid`] with the formatted text unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($text:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($text)+)));
        }
    };
}

pub(crate) use ensure;
