//! The files of a world's levels. A level's own file stays on the author's machine, because the file may be mostly
//! textures. A cluster is sent the baked level and a digest of the file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ring::digest::{Context, SHA256};
use throng_level::{Format, MAX_FILE_BYTES, fetch_gltf_buffers};

use crate::assets::resolve;
use crate::file_stamp::FileStamp;
use crate::limits;
use crate::text::read_capped;

/// Followed by the path of a level's file.
const DIGESTS: &str = ".levels/digests/";
/// Followed by the name of a map.
const BAKED: &str = ".levels/baked/";

pub type Digest = [u8; 32];

/// Called with a map's name and how many of all its tiles are baked. The last call has the two counts equal.
pub type BakeProgress = fn(map: &str, done: usize, total: usize);

#[derive(Clone, Debug, Default)]
pub struct LevelFiles {
    /// By the path of the level's file. Empty unless the world was read from a directory.
    sources: BTreeMap<String, Arc<LevelSource>>,
    /// The digests and the baked levels, by their paths among a stored world's files.
    stored: BTreeMap<String, Arc<Vec<u8>>>,
    /// The directory of the bake cache, if baking is to use it.
    pub cache: Option<(PathBuf, BakeProgress)>,
    /// Set for the files that a service has received.
    pub forbids_baking: bool,
}

/// A level's file, and the buffers that it names.
#[derive(Default)]
struct LevelSource {
    /// By path from the world's directory. An unreadable file keeps its error.
    files: BTreeMap<String, Result<Vec<u8>, String>>,
    stamps: Vec<(PathBuf, Option<FileStamp>)>,
    digest: Digest,
}

/// Whether `path`, among a stored world's files, holds a baked level.
pub fn is_baked_level(path: &str) -> bool {
    path.starts_with(BAKED)
}

pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Digest {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.as_ref().len() as u64).to_le_bytes());
        context.update(part.as_ref());
    }
    context.finish().as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

/// The path from the world's directory of a buffer that the glTF file at `level` names.
pub fn resolve_buffer(level: &str, written: &str) -> Result<String, String> {
    Some(resolve(level, written)?).filter(|path| path.split('/').next() != Some("..")).ok_or_else(outside)
}

fn outside() -> String {
    "a glTF file may not reach outside the world's directory; export a `.glb`, or move the buffer in"
        .to_owned()
}

impl LevelFiles {
    /// Reads the levels at `paths` under `dir`. A level is taken from `before` if its files have not changed.
    pub fn read(dir: &Path, paths: &[String], before: Option<&LevelFiles>) -> LevelFiles {
        let (mut levels, mut bytes_left) = (LevelFiles::default(), limits::LEVEL_FILE_BYTES);
        for path in paths.iter().take(limits::MAPS) {
            if levels.sources.contains_key(path) {
                continue;
            }
            let source = match before.and_then(|it| it.sources.get(path)).filter(|it| it.is_current()) {
                Some(unchanged) => Arc::clone(unchanged),
                None => Arc::new(LevelSource::read(dir, path, bytes_left)),
            };
            bytes_left = bytes_left.saturating_sub(source.bytes());
            levels.stored.insert(format!("{DIGESTS}{path}"), Arc::new(source.digest.to_vec()));
            levels.sources.insert(path.clone(), source);
        }
        levels
    }

    /// Whether `path` is one of the files that [`Self::contents`] gives.
    pub fn is_own(path: &str) -> bool {
        path.starts_with(DIGESTS) || is_baked_level(path)
    }

    pub fn insert(&mut self, path: String, bytes: Vec<u8>) {
        self.stored.insert(path, Arc::new(bytes));
    }

    pub fn contents(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.stored.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    pub fn digests(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.contents().filter(|(path, _)| !is_baked_level(path))
    }

    pub fn digest_of(&self, level: &str) -> Option<&[u8]> {
        self.stored.get(&format!("{DIGESTS}{level}")).map(|bytes| bytes.as_slice())
    }

    pub fn baked(&self, map: &str) -> Option<&[u8]> {
        self.stored.get(&format!("{BAKED}{map}")).map(|bytes| bytes.as_slice())
    }

    pub fn set_baked(&mut self, map: &str, bytes: Vec<u8>) {
        self.insert(format!("{BAKED}{map}"), bytes);
    }

    /// Whether a level's file has been read, and nothing has been baked.
    pub fn need_baking(&self) -> bool {
        !self.sources.is_empty() && !self.stored.keys().any(|path| is_baked_level(path))
    }

    /// The file at `path`, which is `level` itself or one of its buffers.
    pub fn source(&self, level: &str, path: &str) -> Option<Result<&[u8], String>> {
        Some(self.sources.get(level)?.files.get(path)?.as_deref().map_err(String::clone))
    }
}

impl LevelSource {
    fn read(dir: &Path, level: &str, max_bytes: usize) -> LevelSource {
        let mut source = LevelSource::default();
        let file = source.read_file(&dir.join(level), max_bytes);
        if let Ok(bytes) = &file
            && Format::of(level, bytes) == Some(Format::Gltf)
        {
            let max_bytes = max_bytes - bytes.len();
            let mut fetch =
                |written: &str| source.add_buffer(dir, resolve_buffer(level, written)?, max_bytes);
            // Compiling parses the file again, and reports any error.
            _ = fetch_gltf_buffers(bytes, &mut fetch);
        }
        source.files.insert(level.to_owned(), file);
        source.digest = digest(source.files.values().map(|it| it.as_deref().unwrap_or_default()));
        source
    }

    fn add_buffer(&mut self, dir: &Path, path: String, max_bytes: usize) -> Result<Vec<u8>, String> {
        if !self.files.contains_key(&path) {
            // A symbolic link may lead out of the directory too.
            let [buffer, root] = [path.as_str(), "."].map(|it| dir.join(it).canonicalize());
            let bytes = match (buffer, root) {
                _ if self.files.len() >= limits::ASSETS => {
                    return Err(format!("more buffers than the limit of {}", limits::ASSETS));
                }
                (Ok(buffer), Ok(root)) if !buffer.starts_with(&root) => {
                    self.stamps.push((dir.join(&path), None));
                    Err(outside())
                }
                _ => self.read_file(&dir.join(&path), max_bytes - self.bytes()),
            };
            self.files.insert(path.clone(), bytes);
        }
        self.files[&path].clone()
    }

    fn read_file(&mut self, path: &Path, max_bytes: usize) -> Result<Vec<u8>, String> {
        self.stamps.push((path.to_owned(), FileStamp::of(path)));
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        // Opening a named pipe would block forever.
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(format!("{} is not a file", path.display()));
        }
        read_capped(path, max_bytes.min(MAX_FILE_BYTES)).map_err(unreadable)?.ok_or_else(|| {
            format!(
                "{} passes the limit of {} MiB on a level's file, or of {} MiB on all together; export only what \
                 collides, without textures",
                path.display(),
                MAX_FILE_BYTES >> 20,
                limits::LEVEL_FILE_BYTES >> 20
            )
        })
    }

    fn bytes(&self) -> usize {
        self.files.values().flatten().map(Vec::len).sum()
    }

    fn is_current(&self) -> bool {
        self.stamps.iter().all(|(path, stamp)| stamp.is_some() && FileStamp::of(path) == *stamp)
    }
}

impl fmt::Debug for LevelSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.files.keys()).finish()
    }
}
