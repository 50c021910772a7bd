//! The error of reading, baking or decoding a level.

/// A sentence that gives the cause and the place. The caller adds the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LevelError(pub(crate) String);

pub(crate) type Result<T> = std::result::Result<T, LevelError>;

/// Makes a `LevelError` from a format string.
macro_rules! error {
    ($($message:tt)+) => { $crate::error::LevelError(format!($($message)+)) };
}

/// Returns a `LevelError` unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($($message)+));
        }
    };
}

pub(crate) use {ensure, error};
