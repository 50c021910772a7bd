//! Decodes a tile layer's data: CSV or base64, with or without compression.

use std::borrow::Cow;
use std::io::Read;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::read::{GzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::decoding::errors::FrameDecoderError;

use super::document::{Element, Node};
use crate::syntax::{fold, quoted};

/// The window size that is always allowed. zstd fills its window before it yields a byte, and encoders that are not
/// told the input's size ask for up to this much.
const ZSTD_WINDOW_BYTES: u64 = 8 << 20;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A tile's global id in the map. The high four bits say how the tile is flipped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gid(pub u32);

impl Gid {
    /// The id without its flip bits. 0 for an empty cell.
    pub fn number(self) -> u32 {
        self.0 & 0x0fff_ffff
    }

    /// Whether x and y are swapped. Tiled does this before it mirrors them.
    pub fn is_transposed(self) -> bool {
        self.0 & 1 << 29 != 0
    }

    /// Whether x is mirrored, and whether y is.
    pub fn mirrors(self) -> [bool; 2] {
        [self.0 & 1 << 31 != 0, self.0 & 1 << 30 != 0]
    }
}

/// The tiles of a layer or a chunk. They stay compressed, since a small file may hold 256 MiB of them.
pub struct TileData {
    /// Once decompressed, four little-endian bytes per tile.
    bytes: Vec<u8>,
    compression: String,
    count: usize,
}

impl TileData {
    /// Reads the `count` tiles of `holder`, which is `layer` itself or one of its chunks.
    pub fn read(layer: Element, holder: Element, count: usize) -> Result<TileData, String> {
        let (written, encoding) = (holder.get("data"), layer.text("encoding"));
        let text = written.map_or("", Element::as_str);
        let is_listed = text.is_empty() || matches!(written, Some(Element(Node::Scalars(_))));
        let (bytes, compression) = if is_listed || encoding.eq_ignore_ascii_case("csv") {
            (from_csv(text)?, String::new())
        } else if encoding.eq_ignore_ascii_case("base64") {
            let letters: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
            (
                BASE64.decode(letters).map_err(|error| damaged("base64", error))?,
                fold(layer.text("compression")),
            )
        } else {
            return Err(format!("the encoding {} is not one of: csv, base64", quoted(encoding)));
        };
        let data = TileData { bytes, compression, count };
        let found = data.decompress()?.len() / 4;
        if found < count {
            return Err(format!("the data is cut short: it has {found} of its {count} tiles"));
        } else if found > count {
            return Err(format!(
                "the data holds more than the {count} tiles that its width and height allow"
            ));
        }
        Ok(data)
    }

    /// Each tile that is not empty, with its index.
    pub fn tiles(&self) -> impl Iterator<Item = (usize, Gid)> {
        let (bytes, mut next) = (self.decompress().expect("the data expanded when it was read"), 0);
        std::iter::from_fn(move || {
            let gids = bytes.as_chunks().0;
            while let Some(&gid) = gids.get(next) {
                let gid = Gid(u32::from_le_bytes(gid));
                next += 1;
                if gid.number() != 0 {
                    return Some((next - 1, gid));
                }
            }
            None
        })
    }

    /// Decompresses the data, stopping one tile past `count`.
    fn decompress(&self) -> Result<Cow<'_, [u8]>, String> {
        let (compressed, max_bytes) = (&self.bytes[..], 4 * (self.count as u64 + 1));
        let source: Box<dyn Read> = match self.compression.as_str() {
            "" => return Ok(compressed.into()),
            "gzip" => Box::new(GzDecoder::new(compressed)),
            "zlib" => Box::new(ZlibDecoder::new(compressed)),
            "zstd" => {
                let max_window = max_bytes.next_power_of_two().max(ZSTD_WINDOW_BYTES);
                match StreamingDecoder::new_with_max_window_size(compressed, max_window) {
                    Ok(decoder) => Box::new(decoder),
                    Err(FrameDecoderError::WindowSizeTooBig { requested, .. }) => {
                        return Err(format!(
                            "the zstd data asks for {requested} bytes, far more than its tiles need"
                        ));
                    }
                    Err(error) => return Err(damaged("zstd", error)),
                }
            }
            other => {
                return Err(format!("the compression {} is not one of: gzip, zlib, zstd", quoted(other)));
            }
        };
        let mut bytes = Vec::with_capacity(max_bytes as usize);
        source.take(max_bytes).read_to_end(&mut bytes).map_err(|error| damaged(&self.compression, error))?;
        Ok(bytes.into())
    }
}

fn from_csv(text: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    for word in text.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|it| !it.is_empty())
    {
        bytes.extend_from_slice(&parse_gid(word)?.to_le_bytes());
    }
    Ok(bytes)
}

/// Some exporters write a flipped tile as a negative number, and some write `1.0`.
fn parse_gid(word: &str) -> Result<u32, String> {
    let digits = word.strip_suffix(".0").unwrap_or(word);
    let gid = digits.parse().or_else(|_| digits.parse().map(i32::cast_unsigned));
    gid.map_err(|_| format!("{} is not a tile's number", quoted(word)))
}

fn damaged(form: &str, error: impl std::fmt::Display) -> String {
    format!("the {form} data is cut short or damaged: {error}")
}
