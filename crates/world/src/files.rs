//! The set of files that make up a world, read from disk or received from the coordinator.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crate::assets::{self, Assets};
use crate::directory::{self, FileKind, Listed};
use crate::error::printable;
use crate::file_stamp::FileStamp;
use crate::level::{BakeProgress, LevelFiles};
use crate::syntax::{self, Diagnostics, Source, Value, fold};
use crate::text::{decode, decode_stored_map, read_bytes, read_text};
use crate::{ID_FILE, World, WorldError, limits, map};

const ROOT: &str = "world.yaml";
/// The directory, beside `world.yaml`, that keeps baked levels. It is hidden, so it is no part of the world.
const BAKE_CACHE: &str = ".throng-cache";
/// The room for each spawner in [`ID_FILE`]. That file is not the author's, so no limit counts it.
const ID_BYTES: usize = 40;
/// Further unread data files are only counted.
const MAX_UNREAD_WARNINGS: usize = 20;

/// A world's YAML, tables and map files by relative path: what the coordinator stores and sends to nodes.
///
/// Equality compares only contents, not where the files were read from, nor whether their levels are baked.
#[derive(Clone, Debug)]
pub struct Files {
    texts: BTreeMap<String, Arc<String>>,
    tables: BTreeMap<String, Arc<Vec<u8>>>,
    assets: Assets,
    pub(crate) levels: LevelFiles,
    /// The paths of the levels that the texts name.
    level_paths: Vec<String>,
    /// The stamps that the texts and tables had on disk just before they were read.
    stamps: BTreeMap<String, FileStamp>,
    /// The data files in the directory that are no part of the world.
    unread: Vec<String>,
    /// The root file's path as error messages show it.
    root_path: String,
    /// The error of a YAML file that could not be decoded. Compiling reports it, unless the world is stored.
    encoding_error: Option<WorldError>,
    /// Whether a cluster has accepted these files, perhaps in encodings that only an earlier release allowed.
    is_stored: bool,
}

impl PartialEq for Files {
    fn eq(&self, other: &Files) -> bool {
        // An `Arc` is equal to its own clone at once, so files that `read_again` kept are not compared byte by byte.
        self.texts == other.texts
            && self.tables == other.tables
            && self.readable_assets().eq(other.readable_assets())
            && self.levels.digests().eq(other.levels.digests())
    }
}

impl Files {
    /// The most bytes of paths and contents that [`Self::contents`] gives for a valid world.
    pub const MAX_BYTES: usize =
        limits::WORLD_BYTES + limits::ASSET_BYTES + limits::BAKED_BYTES + ID_BYTES * limits::SPAWNERS;

    /// Reads `dir/world.yaml` and the world's other files: every `.yaml`, `.yml` or table under `dir` that is not
    /// hidden and not a scenario. `dir` may also be the path of a `world.yaml`, or of a differently named file that is
    /// a whole world. Assets are read too, even from outside `dir`.
    pub fn read(dir: &Path) -> Result<Files, WorldError> {
        Files::read_again(dir, None)
    }

    /// Like [`Self::read`], but quick if nothing has changed since `before`.
    pub fn read_again(dir: &Path, before: Option<&Files>) -> Result<Files, WorldError> {
        let names_file = dir.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
        let root = if dir.is_file() || names_file && !dir.is_dir() { dir.to_owned() } else { dir.join(ROOT) };
        let mut files = Files { root_path: root.display().to_string(), ..Files::from_texts([]) };
        let mut bytes_left = limits::WORLD_BYTES;
        let dir = root.parent().unwrap_or(dir);
        files.add(
            Listed { name: ROOT.to_owned(), path: root.clone(), kind: FileKind::World },
            before,
            &mut bytes_left,
        )?;
        if root.ends_with(ROOT) {
            for listed in directory::list(dir, &[FileKind::World, FileKind::Table, FileKind::OtherData])? {
                if listed.kind == FileKind::OtherData {
                    files.unread.push(listed.name);
                } else if listed.name != ROOT {
                    files.add(listed, before, &mut bytes_left)?;
                }
            }
        }
        (files.assets, files.level_paths) =
            match before.filter(|before| before.texts == files.texts && before.tables == files.tables) {
                Some(before) if assets::are_current(dir, &before.assets) => {
                    (before.assets.clone(), before.level_paths.clone())
                }
                _ => {
                    let (assets, levels): (Vec<_>, Vec<_>) =
                        files.texts.values().map(|it| named_files(it).into()).unzip();
                    (assets::gather(dir, assets.concat()), levels.concat())
                }
            };
        files.levels = LevelFiles::read(dir, &files.level_paths, before.map(|before| &before.levels));
        files.assets.retain(|path, _| !files.tables.contains_key(path));
        // The file system may ignore the letter case in which a map is named.
        let named: HashSet<String> = files.assets.keys().map(|path| fold(path)).collect();
        files.unread.retain(|path| !named.contains(&fold(path)));
        Ok(files)
    }

    /// Has compiling keep baked levels in the world's directory, and report how far a bake has got.
    pub fn with_bake_cache(mut self, progress: BakeProgress) -> Files {
        self.levels.cache = Some((Path::new(&self.root_path).with_file_name(BAKE_CACHE), progress));
        self
    }

    /// Has compiling fail where it would bake, because a service must not spend minutes on a world that it is sent.
    pub fn without_baking(mut self) -> Files {
        self.levels.forbids_baking = true;
        self
    }

    /// Whether the world has levels, and [`Self::with_baked_levels`] has yet to add them.
    pub fn need_baking(&self) -> bool {
        self.levels.need_baking()
    }

    /// Adds the baked levels of `world`, for a cluster to store. Compiling uses them if they fit these files.
    pub fn with_baked_levels(mut self, world: &World) -> Result<Files, WorldError> {
        world.levels.iter().for_each(|baked| self.levels.set_baked(&baked.map, baked.encode()));
        self.check_sizes().map(|()| self)
    }

    /// The same files, with some YAML files replaced.
    pub(crate) fn with_texts(&self, texts: impl Iterator<Item = (String, String)>) -> Files {
        let mut files = self.clone();
        files.texts.extend(texts.map(|(path, text)| (path, Arc::new(text))));
        files
    }

    /// Adds a YAML file or a table, from `before` if the file has not changed since then.
    fn add(
        &mut self,
        listed: Listed,
        before: Option<&Files>,
        bytes_left: &mut usize,
    ) -> Result<(), WorldError> {
        let Listed { name, path, kind } = listed;
        let stamp = FileStamp::of(&path);
        let unchanged = before.filter(|before| stamp.is_some() && before.stamps.get(&name) == stamp.as_ref());
        let bytes = if kind == FileKind::Table {
            let bytes = match unchanged.and_then(|before| before.tables.get(&name)) {
                Some(bytes) => Arc::clone(bytes),
                None => Arc::new(read_bytes(&path, *bytes_left, &too_large())?),
            };
            self.tables.entry(name.clone()).or_insert(bytes).len()
        } else {
            let text = match unchanged.and_then(|before| before.texts.get(&name)) {
                Some(text) => Arc::clone(text),
                None => Arc::new(read_text(&path, *bytes_left, &too_large())?),
            };
            self.texts.entry(name.clone()).or_insert(text).len()
        };
        *bytes_left = bytes_left.saturating_sub(bytes);
        self.stamps.extend(stamp.map(|stamp| (name, stamp)));
        self.check_counts()
    }

    /// A warning for each data file in the world's directory that nothing reads.
    pub fn warnings(&self) -> Vec<String> {
        let named = self.unread.iter().take(MAX_UNREAD_WARNINGS).map(|path| {
            printable(&format!(
                "{}: warning: nothing reads this file. If it lists spawners, save it as CSV or JSON with a name that \
                 ends in `.spawners.csv` or `.spawners.json`. If not, move it or start its name with a dot",
                self.shown_path(path)
            ))
        });
        let more = self.unread.len().saturating_sub(MAX_UNREAD_WARNINGS);
        named.chain((more > 0).then(|| format!("warning: nothing reads {more} more data files"))).collect()
    }

    /// Reads the map file at `path` and the assets that it names. Also returns the map's path within the result.
    pub(crate) fn of_map(path: &Path) -> (Files, String) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let assets = assets::gather(path.parent().unwrap_or(path), vec![name.clone()]);
        (Files { assets, ..Files::from_texts([]) }, name)
    }

    pub fn from_texts(texts: impl IntoIterator<Item = (String, String)>) -> Files {
        Files::from_contents(texts.into_iter().map(|(path, text)| (path, text.into_bytes())))
    }

    /// Builds the set from paths and bytes. YAML that is not part of a world, such as a scenario, is left out.
    pub fn from_contents(contents: impl IntoIterator<Item = (String, Vec<u8>)>) -> Files {
        let mut files = Files {
            texts: BTreeMap::new(),
            tables: BTreeMap::new(),
            assets: Assets::new(),
            levels: LevelFiles::default(),
            level_paths: Vec::new(),
            stamps: BTreeMap::new(),
            unread: Vec::new(),
            root_path: ROOT.to_owned(),
            encoding_error: None,
            is_stored: false,
        };
        for (path, bytes) in contents {
            if LevelFiles::is_own(&path) {
                files.levels.insert(path, bytes);
            } else if FileKind::of(&path) == Some(FileKind::World) {
                let text = decode(&bytes).map(Cow::into_owned).unwrap_or_else(|error| {
                    files.encoding_error.get_or_insert_with(|| error.in_file(&path));
                    error.lossy
                });
                files.texts.insert(path, Arc::new(text));
            } else if FileKind::of(&path) == Some(FileKind::Table) {
                files.tables.insert(path, Arc::new(bytes));
            } else if directory::yaml_stem(&path).is_none() {
                files.assets.insert(path, Ok(bytes));
            }
        }
        files
    }

    /// Each YAML file's path with its text, in order of path.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// Every file's path and bytes: all that [`Self::from_contents`] needs to rebuild the same world.
    pub fn contents(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.texts()
            .map(|(path, text)| (path, text.as_bytes()))
            .chain(self.assets())
            .chain(self.levels.contents())
    }

    /// The path and bytes of every file that is neither YAML nor a level's.
    pub(crate) fn assets(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.readable_assets().chain(self.tables())
    }

    /// The path and bytes of each file that is named like a table of spawners, in order of path.
    pub(crate) fn tables(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.tables.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    fn readable_assets(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.assets.iter().filter_map(|(path, bytes)| Some((path.as_str(), bytes.as_deref().ok()?)))
    }

    pub(crate) fn asset(&self, path: &str) -> Result<&[u8], String> {
        match self.assets.get(path) {
            // A map may be named like a table.
            None if self.tables.contains_key(path) => Ok(&self.tables[path]),
            Some(found) => found.as_deref().map_err(String::clone),
            None if self.assets.len() > limits::ASSETS => Err(too_many_assets()),
            None => Err(format!("{path} is not among the world's files")),
        }
    }

    /// The text of a map, tileset or template.
    pub(crate) fn asset_text(&self, path: &str) -> Result<Cow<'_, str>, String> {
        let bytes = self.asset(path)?;
        if self.is_stored {
            Ok(decode_stored_map(bytes))
        } else {
            decode(bytes).map_err(|error| error.to_string())
        }
    }

    pub(crate) fn to_stored(&self) -> Files {
        Files { encoding_error: None, is_stored: true, ..self.clone() }.without_baking()
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.is_stored
    }

    pub(crate) fn root_path(&self) -> &str {
        &self.root_path
    }

    /// The path that messages show for the file at `path` in the world's directory.
    pub(crate) fn shown_path(&self, path: &str) -> String {
        format!("{}{path}", self.root_path.strip_suffix(ROOT).unwrap_or_default())
    }

    /// The root file, then the others in order of path.
    pub(crate) fn sources(&self) -> Result<Vec<Source>, WorldError> {
        self.encoding_error.clone().map_or(Ok(()), Err)?;
        let root =
            self.texts.get(ROOT).ok_or_else(|| WorldError::about(ROOT, "the world lacks this file"))?;
        self.check_counts()?;
        self.check_sizes()?;
        let others = self.texts().filter(|&(path, _)| path != ROOT);
        let others = others.map(|(path, text)| Source::new(&self.shown_path(path), text));
        Ok(std::iter::once(Source::new(&self.root_path, root)).chain(others).collect())
    }

    fn check_counts(&self) -> Result<(), WorldError> {
        let cause = if self.texts.len() > limits::FILES {
            format!("the world has more files than the limit of {}", limits::FILES)
        } else if self.tables.len() > limits::TABLES {
            format!("the world has more tables than the limit of {}", limits::TABLES)
        } else if self.assets.keys().filter(|&path| path != ID_FILE).count() > limits::ASSETS {
            too_many_assets()
        } else {
            return Ok(());
        };
        Err(WorldError::about(&self.root_path, cause))
    }

    fn check_sizes(&self) -> Result<(), WorldError> {
        let size = |(path, bytes): (&str, &[u8])| if path == ID_FILE { 0 } else { path.len() + bytes.len() };
        let asset_bytes: usize = self.readable_assets().map(size).sum();
        let level_bytes: usize = self.levels.contents().map(size).sum();
        let cause =
            if self.contents().map(size).sum::<usize>() - asset_bytes - level_bytes > limits::WORLD_BYTES {
                too_large()
            } else if level_bytes > limits::BAKED_BYTES {
                let limit_mb = limits::BAKED_BYTES / 1_000_000;
                format!("the world's baked levels together are larger than the limit of {limit_mb} MB")
            } else if asset_bytes > limits::ASSET_BYTES {
                let limit_mb = limits::ASSET_BYTES / 1_000_000;
                format!("the world's maps together are larger than the limit of {limit_mb} MB")
            } else {
                return Ok(());
            };
        Err(WorldError::about(&self.root_path, cause))
    }
}

fn too_large() -> String {
    let limit_mb = limits::WORLD_BYTES / 1_000_000;
    format!("the world's YAML files and tables together are larger than the limit of {limit_mb} MB")
}

fn too_many_assets() -> String {
    format!("more maps, tilesets, templates and images than the limit of {}", limits::ASSETS)
}

/// The assets and the levels that a YAML text names. Invalid YAML names none; compiling reports the error.
fn named_files(text: &str) -> [Vec<String>; 2] {
    let diagnostics = Diagnostics::new(vec![Source::new("", text)]);
    syntax::parse(&diagnostics, 0)
        .map(|root| map::named_files(Value::new(&root, &diagnostics)))
        .unwrap_or_default()
}
