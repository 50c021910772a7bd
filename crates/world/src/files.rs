//! The set of files that make up a world, read from disk or received from the coordinator.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use crate::assets::{self, Assets};
use crate::directory::{self, FileKind};
use crate::syntax::{self, Diagnostics, Source, Value};
use crate::text::{check_size, decode, decode_stored_map, read_text};
use crate::{WorldError, limits, map};

const ROOT: &str = "world.yaml";

/// A world's YAML and map files by relative path: what the coordinator stores and sends to nodes.
///
/// Equality compares only contents, not where the files were read from.
#[derive(Clone, Debug)]
pub struct Files {
    texts: BTreeMap<String, String>,
    assets: Assets,
    /// The root file's path as error messages show it.
    root_path: String,
    /// The error of a YAML file that could not be decoded. Compiling reports it, unless the world is stored.
    encoding_error: Option<WorldError>,
    /// Whether a cluster has accepted these files, perhaps in encodings that only an earlier release allowed.
    is_stored: bool,
}

impl PartialEq for Files {
    fn eq(&self, other: &Files) -> bool {
        self.contents().eq(other.contents())
    }
}

impl Files {
    /// Reads `dir/world.yaml` and the world's other files: every `.yaml` or `.yml` under `dir` that is not hidden
    /// and not a scenario. `dir` may also be the path of a `world.yaml`, or of a differently named file that is a
    /// whole world. Assets are read too, even from outside `dir`.
    pub fn read(dir: &Path) -> Result<Files, WorldError> {
        Files::read_again(dir, None)
    }

    /// Like [`Self::read`], but quick if nothing has changed since `before`.
    pub fn read_again(dir: &Path, before: Option<&Files>) -> Result<Files, WorldError> {
        let names_file = dir.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
        let root = if dir.is_file() || names_file && !dir.is_dir() { dir.to_owned() } else { dir.join(ROOT) };
        let root_text = (ROOT.to_owned(), read_text(&root)?);
        let mut files = Files { root_path: root.display().to_string(), ..Files::from_texts([root_text]) };
        if let Some(dir) = root.parent().filter(|_| root.ends_with(ROOT)) {
            for (name, path) in directory::list(dir, FileKind::World)? {
                if name != ROOT {
                    files.texts.insert(name, read_text(&path)?);
                    files.check_totals()?;
                }
            }
        }
        let dir = root.parent().unwrap_or(dir);
        files.assets = match before.filter(|before| before.texts == files.texts) {
            Some(before) if assets::are_current(dir, &before.assets) => before.assets.clone(),
            _ => assets::gather(dir, files.texts.values().flat_map(|text| named_files(text)).collect()),
        };
        Ok(files)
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
            assets: Assets::new(),
            root_path: ROOT.to_owned(),
            encoding_error: None,
            is_stored: false,
        };
        for (path, bytes) in contents {
            if FileKind::of(&path) == Some(FileKind::World) {
                let text = decode(&bytes).map(Cow::into_owned).unwrap_or_else(|error| {
                    files.encoding_error.get_or_insert_with(|| error.in_file(&path));
                    error.lossy
                });
                files.texts.insert(path, text);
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
        self.texts().map(|(path, text)| (path, text.as_bytes())).chain(self.assets())
    }

    /// The path and bytes of each asset that could be read.
    pub(crate) fn assets(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.assets.iter().filter_map(|(path, bytes)| Some((path.as_str(), bytes.as_deref().ok()?)))
    }

    pub(crate) fn asset(&self, path: &str) -> Result<&[u8], String> {
        match self.assets.get(path) {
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
        Files { encoding_error: None, is_stored: true, ..self.clone() }
    }

    pub(crate) fn root_path(&self) -> &str {
        &self.root_path
    }

    /// The root file, then the others in order of path.
    pub(crate) fn sources(&self) -> Result<Vec<Source>, WorldError> {
        self.encoding_error.clone().map_or(Ok(()), Err)?;
        let root =
            self.texts.get(ROOT).ok_or_else(|| WorldError::about(ROOT, "the world lacks this file"))?;
        let dir = self.root_path.strip_suffix(ROOT).unwrap_or_default();
        let others =
            self.texts().filter(|&(path, _)| path != ROOT).map(|(path, text)| (format!("{dir}{path}"), text));
        let sources = std::iter::once((self.root_path.clone(), root.as_str())).chain(others);
        let sources =
            sources.map(|(path, text)| check_size(&path, text.len()).map(|()| Source::new(&path, text)));
        let sources = sources.collect::<Result<_, _>>()?;
        self.check_totals().map(|()| sources)
    }

    fn check_totals(&self) -> Result<(), WorldError> {
        let bytes: usize = self.texts().map(|(path, text)| path.len() + text.len()).sum();
        let cause = if self.texts.len() > limits::FILES {
            format!("the world has more files than the limit of {}", limits::FILES)
        } else if bytes > limits::WORLD_BYTES {
            format!(
                "the world's files together are larger than the limit of {} KB",
                limits::WORLD_BYTES / 1000
            )
        } else if self.assets.len() > limits::ASSETS {
            too_many_assets()
        } else if self.contents().map(|(path, it)| path.len() + it.len()).sum::<usize>() > limits::ALL_BYTES {
            let limit_mb = limits::ALL_BYTES / 1_000_000;
            format!("the world's files and maps together are larger than the limit of {limit_mb} MB")
        } else {
            return Ok(());
        };
        Err(WorldError::about(&self.root_path, cause))
    }
}

fn too_many_assets() -> String {
    format!("more maps, tilesets, templates and images than the limit of {}", limits::ASSETS)
}

/// The assets that a YAML text names. Invalid YAML names none; compiling reports the error.
fn named_files(text: &str) -> Vec<String> {
    let diagnostics = Diagnostics::new(vec![Source::new("", text)]);
    syntax::parse(&diagnostics, 0)
        .map(|root| map::named_files(Value::new(&root, &diagnostics)))
        .unwrap_or_default()
}
