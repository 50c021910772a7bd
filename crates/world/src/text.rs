//! Decodes a file's bytes to text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::describe;
use crate::{WorldError, limits};

/// Reads a file of UTF-8 or UTF-16 text.
pub fn read_text(path: &Path) -> Result<String, WorldError> {
    let (shown, mut bytes) = (path.display().to_string(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| WorldError::about(&shown, format!("cannot read the world file: {error}")))?;
    check_size(&shown, bytes.len())?;
    decode(&bytes).map_err(|good| {
        let cause = "this is not valid UTF-8 or UTF-16 text; save the file as UTF-8";
        WorldError::new(vec![describe(&shown, &good, good.len()..good.len(), cause)])
    })
}

pub fn check_size(path: &str, bytes: usize) -> Result<(), WorldError> {
    if bytes > limits::FILE_BYTES {
        let cause = format!("the file is larger than the limit of {} KiB", limits::FILE_BYTES / 1024);
        return Err(WorldError::about(path, cause));
    }
    Ok(())
}

/// Decodes UTF-8 or UTF-16, and falls back to Latin-1, in which old editors saved maps.
pub fn decode_leniently(bytes: &[u8]) -> String {
    let text = decode(bytes).unwrap_or_else(|_| bytes.iter().copied().map(char::from).collect());
    text.trim_start_matches('\u{feff}').to_owned()
}

/// Decodes UTF-8 or UTF-16. The error holds the valid text before the first bad byte. As in YAML, UTF-16 is
/// recognised by its byte order mark or by a zero byte.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let unit = match bytes {
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => u16::from_be_bytes,
        _ => {
            return String::from_utf8(bytes.to_vec())
                .map_err(|error| String::from_utf8_lossy(&bytes[..error.utf8_error().valid_up_to()]).into());
        }
    };
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::new();
    for letter in char::decode_utf16(pairs.iter().copied().map(unit)) {
        let Ok(letter) = letter else { return Err(text) };
        text.push(letter);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(text) }
}
