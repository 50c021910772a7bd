use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::describe;
use crate::syntax::Source;
use crate::{WorldError, limits};

const ROOT: &str = "world.yaml";

/// A world's source texts by relative path: what the coordinator stores and sends to nodes.
///
/// Two are equal if their texts are, wherever they were read from.
#[derive(Clone, Debug)]
pub struct Files {
    texts: BTreeMap<String, String>,
    /// What errors call the root file.
    root_path: String,
}

impl PartialEq for Files {
    fn eq(&self, other: &Files) -> bool {
        self.texts == other.texts
    }
}

impl Files {
    /// Reads `dir/world.yaml`, or `dir` itself if that is a file. It is UTF-8 or UTF-16, of at most 512 KiB.
    pub fn read(dir: &Path) -> Result<Files, WorldError> {
        let names_file = dir.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
        let path = if dir.is_file() || names_file && !dir.is_dir() { dir.to_owned() } else { dir.join(ROOT) };
        let root_path = path.display().to_string();
        let mut bytes = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| WorldError::about(&root_path, format!("cannot read the world file: {error}")))?;
        check_size(&root_path, bytes.len())?;
        let text = decode(&bytes).map_err(|good| {
            let cause = "this is not valid UTF-8 or UTF-16 text; save the file as UTF-8";
            WorldError::new(vec![describe(&root_path, &good, good.len()..good.len(), cause)])
        })?;
        Ok(Files { root_path, ..Files::from_root(&text) })
    }

    pub fn from_texts(texts: impl IntoIterator<Item = (String, String)>) -> Files {
        Files { texts: texts.into_iter().collect(), root_path: ROOT.to_owned() }
    }

    /// Each path with its text, in order of path.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// `worlds/demo`.
    pub fn demo() -> Files {
        Files::from_root(include_str!("../../../worlds/demo/world.yaml"))
    }

    /// `worlds/open-field`, the benchmark's world.
    pub fn open_field() -> Files {
        Files::from_root(include_str!("../../../worlds/open-field/world.yaml"))
    }

    fn from_root(text: &str) -> Files {
        Files::from_texts([(ROOT.to_owned(), text.to_owned())])
    }

    pub(crate) fn root_path(&self) -> &str {
        &self.root_path
    }

    pub(crate) fn root(&self) -> Result<Source, WorldError> {
        let text =
            self.texts.get(ROOT).ok_or_else(|| WorldError::about(ROOT, "the world lacks this file"))?;
        check_size(&self.root_path, text.len())?;
        Ok(Source::new(&self.root_path, text))
    }
}

fn check_size(path: &str, bytes: usize) -> Result<(), WorldError> {
    if bytes > limits::FILE_BYTES {
        let cause = format!("the file is larger than the limit of {} KiB", limits::FILE_BYTES / 1024);
        return Err(WorldError::about(path, cause));
    }
    Ok(())
}

/// The text, or as much of it as could be decoded. YAML tells UTF-16 by its mark or by a zero byte.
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
