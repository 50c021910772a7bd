//! Turns failures and panics into a code, and keeps their text.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The result of a call. After any result but OK, throng_last_error gives a message.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThrongResult {
    Ok = 0,
    /// A required pointer is NULL.
    NullPointer = 1,
    /// A pointer is misaligned, a number is out of range, or text is not UTF-8.
    InvalidArgument = 2,
    /// The size passed for a struct matches no version of this header.
    WrongSize = 3,
    /// The output does not fit in the buffer.
    BufferTooSmall = 4,
    /// This frame has no such entity, event, fact, name or space.
    NotFound = 5,
    /// The login has not been accepted, or the connection has closed.
    NotConnected = 6,
    /// The call cannot succeed yet. Try again later.
    Busy = 7,
    /// The operating system could not start a thread.
    System = 8,
    /// The library caught a bug of its own. Destroy the client or server.
    Panic = 9,
}

#[derive(Debug)]
pub(crate) struct Failure {
    result: ThrongResult,
    text: String,
}

impl ThrongResult {
    pub(crate) fn because(self, text: impl Into<String>) -> Failure {
        Failure { result: self, text: text.into() }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<String> = const { RefCell::new(String::new()) };
}

pub(crate) fn last_error() -> String {
    LAST_ERROR.try_with(|text| text.borrow().clone()).unwrap_or_default()
}

/// Runs the body of an exported function: catches panics, and stores a failure's text for `throng_last_error`.
pub(crate) fn guard(body: impl FnOnce() -> Result<(), Failure>) -> ThrongResult {
    let Err(Failure { result, text }) = catch_panic(body) else { return ThrongResult::Ok };
    // A thread that is exiting may have lost its thread-local storage already.
    let _ = LAST_ERROR.try_with(|last| last.replace(text));
    result
}

/// As [`guard`], but leaves the last error as it is.
pub(crate) fn guard_quietly(body: impl FnOnce() -> Result<(), Failure>) -> ThrongResult {
    catch_panic(body).map_or_else(|failure| failure.result, |()| ThrongResult::Ok)
}

fn catch_panic(body: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
    // Half-changed state is never seen after a panic: the client's lock is poisoned, so every later call fails.
    let body = AssertUnwindSafe(|| {
        #[cfg(test)]
        tests::panic_if_asked();
        body()
    });
    catch_unwind(body).unwrap_or_else(|panic| Err(ThrongResult::Panic.because(describe(&*panic))))
}

fn describe(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<&str>().copied().or_else(|| Some(panic.downcast_ref::<String>()?));
    format!("the library panicked: {}", text.unwrap_or("no reason was given"))
}

#[cfg(test)]
mod tests;
