//! Decodes a file's bytes to text.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::WorldError;
use crate::error::{LineCounter, describe};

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
        let (line, column) = LineCounter::new(&self.lossy).advance_to(self.offset);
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

/// Decodes bytes that [`decode`] refused as Windows-1252, which Excel's plain CSV uses in western countries. `None` for
/// damaged UTF-8 or UTF-16, in which every accented name would otherwise change.
pub fn decode_windows_1252(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let is_unicode = bytes.contains(&0) || bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    (!is_unicode).then(|| WINDOWS_1252.decode_without_bom_handling(bytes).0)
}

/// Reads a YAML file. `too_large` is the error's cause if the file has more than `max_bytes`.
pub fn read_text(path: &Path, max_bytes: usize, too_large: &str) -> Result<String, WorldError> {
    let bytes = read_bytes(path, max_bytes, too_large)?;
    decode(&bytes).map(Cow::into_owned).map_err(|error| error.in_file(&path.display().to_string()))
}

/// Like [`read_text`], with nothing decoded.
pub fn read_bytes(path: &Path, max_bytes: usize, too_large: &str) -> Result<Vec<u8>, WorldError> {
    let fail = |cause: &str| WorldError::about(&path.display().to_string(), cause);
    let read =
        read_capped(path, max_bytes).map_err(|error| fail(&format!("cannot read the world file: {error}")));
    read?.ok_or_else(|| fail(too_large))
}

/// `None` if the file has more than `max_bytes`.
pub fn read_capped(path: &Path, max_bytes: usize) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    if length > max_bytes as u64 {
        return Ok(None);
    }
    // A device or a file that is being written may hold more than its length.
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= max_bytes).then_some(bytes))
}
