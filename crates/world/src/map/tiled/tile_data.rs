//! The encodings of a tile layer.

use std::io::Read;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::read::{GzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::decoding::errors::FrameDecoderError;

use super::document::Element;
use crate::syntax::{fold, quoted};

/// The high four bits of a tile's number say how it is flipped and turned, which moves no wall.
pub const GID_BITS: u32 = 0x0fff_ffff;
/// zstd fills its window before it yields a byte. Encoders that are not told the size ask for up to this.
const ZSTD_WINDOW_BYTES: u64 = 8 << 20;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The `count` tiles that `holder` has: `layer` itself, or one of its chunks.
pub fn decode(layer: Element, holder: Element, count: usize) -> Result<Vec<u32>, String> {
    let (encoding, text) = (fold(layer.text("encoding")), holder.text("data"));
    let mut gids: Vec<u32> = match encoding.as_str() {
        _ if text.is_empty() => holder.list("data").map(listed_gid).collect::<Result<_, _>>()?,
        "csv" => {
            let words = text.split(|letter: char| letter == ',' || letter.is_whitespace());
            words.filter(|word| !word.is_empty()).map(parse_gid).collect::<Result<_, _>>()?
        }
        "base64" => {
            let bytes = expand(text, layer.text("compression"), 4 * (count as u64 + 1))?;
            bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
        }
        _ => return Err(format!("the encoding {} is not one of: csv, base64", quoted(&encoding))),
    };
    if gids.len() < count {
        return Err(format!("the data is cut short: it has {} of its {count} tiles", gids.len()));
    } else if gids.len() > count {
        return Err(format!("the data holds more than the {count} tiles that its width and height allow"));
    }
    gids.iter_mut().for_each(|gid| *gid &= GID_BITS);
    Ok(gids)
}

fn listed_gid(item: Element) -> Result<u32, String> {
    item.0.as_u64().and_then(|gid| gid.try_into().ok()).map_or_else(|| parse_gid(&item.written()), Ok)
}

/// Some exporters write a flipped tile as a negative number, and some write `1.0`.
fn parse_gid(word: &str) -> Result<u32, String> {
    let digits = word.strip_suffix(".0").unwrap_or(word);
    let gid = digits.parse().or_else(|_| digits.parse().map(i32::cast_unsigned));
    gid.map_err(|_| format!("{} is not a tile's number", quoted(word)))
}

fn expand(text: &str, compression: &str, most_bytes: u64) -> Result<Vec<u8>, String> {
    let letters: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let damaged = |form: &str, error: String| format!("the {form} data is cut short or damaged: {error}");
    let packed = BASE64.decode(letters).map_err(|error| damaged("base64", error.to_string()))?;
    let source: Box<dyn Read> = match fold(compression).as_str() {
        "" => return Ok(packed),
        "gzip" => Box::new(GzDecoder::new(&packed[..])),
        "zlib" => Box::new(ZlibDecoder::new(&packed[..])),
        "zstd" => {
            let most_window = most_bytes.next_power_of_two().max(ZSTD_WINDOW_BYTES);
            match StreamingDecoder::new_with_max_window_size(&packed[..], most_window) {
                Ok(decoder) => Box::new(decoder),
                Err(FrameDecoderError::WindowSizeTooBig { requested, .. }) => {
                    return Err(format!(
                        "the zstd data asks for {requested} bytes, far more than its tiles need"
                    ));
                }
                Err(error) => return Err(damaged("zstd", error.to_string())),
            }
        }
        _ => return Err(format!("the compression {} is not one of: gzip, zlib, zstd", quoted(compression))),
    };
    let mut bytes = Vec::new();
    source
        .take(most_bytes)
        .read_to_end(&mut bytes)
        .map_err(|error| damaged(compression, error.to_string()))?;
    Ok(bytes)
}
