//! Decodes a file's bytes to text.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{describe, line_and_column};
use crate::{WorldError, limits};

const NOT_UTF8: &str = "this is not UTF-8 text; save the file as UTF-8";

/// The error for bytes that are not text in a supported encoding.
#[derive(Debug)]
pub struct NotUtf8 {
    /// The text, with U+FFFD in place of each bad byte.
    pub(crate) lossy: String,
    /// The offset of the first bad character in `lossy`.
    offset: usize,
}

impl NotUtf8 {
    pub(crate) fn in_file(&self, path: &str) -> WorldError {
        WorldError::new(vec![describe(path, &self.lossy, self.offset..self.offset, NOT_UTF8)])
    }
}

impl fmt::Display for NotUtf8 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = line_and_column(&self.lossy[..self.offset]);
        write!(f, "line {line}, column {column}: {NOT_UTF8}")
    }
}

impl std::error::Error for NotUtf8 {}

/// Decodes UTF-8, or UTF-16 that starts with a byte order mark. A zero byte is refused, because UTF-16 without the mark
/// would otherwise pass as UTF-8.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotUtf8> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    match text.find(|letter| letter == '\0' || is_malformed && letter == char::REPLACEMENT_CHARACTER) {
        Some(offset) => Err(NotUtf8 { lossy: text.into_owned(), offset }),
        None => Ok(text),
    }
}

/// Decodes a map of a stored world. Maps are stored as bytes, and earlier releases also accepted Latin-1 and UTF-16
/// without a byte order mark. The names in such a map must not change, because NPC ids are derived from them.
pub fn decode_stored_map(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = match bytes {
        [1..=0xff, 0, ..] => UTF_16LE,
        [0, 1..=0xff, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, is_malformed) = encoding.decode(bytes);
    if is_malformed { encoding_rs::mem::decode_latin1(bytes) } else { text }
}

pub fn read_text(path: &Path) -> Result<String, WorldError> {
    let shown = path.display().to_string();
    let bytes = read_capped(path, limits::FILE_BYTES)
        .map_err(|error| WorldError::about(&shown, format!("cannot read the world file: {error}")))?;
    check_size(&shown, bytes.len())?;
    decode(&bytes).map(Cow::into_owned).map_err(|error| error.in_file(&shown))
}

/// Reads at most one byte more than `limit`, which is enough to tell that a file is too large.
pub fn read_capped(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn check_size(path: &str, bytes: usize) -> Result<(), WorldError> {
    if bytes > limits::FILE_BYTES {
        let cause = format!("the file is larger than the limit of {} KiB", limits::FILE_BYTES / 1024);
        return Err(WorldError::about(path, cause));
    }
    Ok(())
}
