use std::collections::BTreeMap;
use std::path::Path;

use crate::attachments::{self, Attachments};
use crate::directory::{self, Part};
use crate::syntax::{self, Report, Source, Value};
use crate::text::{check_size, read_text};
use crate::{WorldError, limits, map};

const ROOT: &str = "world.yaml";

/// A world's YAML and map files by relative path: what the coordinator stores and sends to nodes.
///
/// Two are equal if their contents are, wherever they were read from.
#[derive(Clone, Debug)]
pub struct Files {
    texts: BTreeMap<String, String>,
    attachments: Attachments,
    /// What errors call the root file.
    root_path: String,
}

impl PartialEq for Files {
    fn eq(&self, other: &Files) -> bool {
        self.contents().eq(other.contents())
    }
}

impl Files {
    /// Reads `dir/world.yaml` and the world's other files: every `.yaml` or `.yml` under `dir` that is not hidden
    /// and not a scenario. `dir` may also be a `world.yaml`, or a file by another name that is a whole world.
    /// It also reads the maps that they name, and what those name, wherever they lie.
    pub fn read(dir: &Path) -> Result<Files, WorldError> {
        Files::read_again(dir, None)
    }

    /// As [`Self::read`], but quick if nothing has changed since `before`.
    pub fn read_again(dir: &Path, before: Option<&Files>) -> Result<Files, WorldError> {
        let names_file = dir.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
        let root = if dir.is_file() || names_file && !dir.is_dir() { dir.to_owned() } else { dir.join(ROOT) };
        let root_text = (ROOT.to_owned(), read_text(&root)?);
        let mut files = Files { root_path: root.display().to_string(), ..Files::from_texts([root_text]) };
        if let Some(dir) = root.parent().filter(|_| root.ends_with(ROOT)) {
            for (name, path) in directory::list(dir, Part::World)? {
                if name != ROOT {
                    files.texts.insert(name, read_text(&path)?);
                    files.check_totals()?;
                }
            }
        }
        let dir = root.parent().unwrap_or(dir);
        files.attachments = match before.filter(|before| before.texts == files.texts) {
            Some(before) if attachments::are_current(dir, &before.attachments) => before.attachments.clone(),
            _ => attachments::gather(dir, files.texts.values().flat_map(|text| named_files(text)).collect()),
        };
        Ok(files)
    }

    /// The map file at `path` with what it names, and its own path among them.
    pub(crate) fn of_map(path: &Path) -> (Files, String) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let attachments = attachments::gather(path.parent().unwrap_or(path), vec![name.clone()]);
        (Files { attachments, ..Files::from_texts([]) }, name)
    }

    pub fn from_texts(texts: impl IntoIterator<Item = (String, String)>) -> Files {
        Files::from_contents(texts.into_iter().map(|(path, text)| (path, text.into_bytes())))
    }

    /// YAML that is no part of a world, such as a scenario, is left out.
    pub fn from_contents(contents: impl IntoIterator<Item = (String, Vec<u8>)>) -> Files {
        let mut files =
            Files { texts: BTreeMap::new(), attachments: Attachments::new(), root_path: ROOT.to_owned() };
        for (path, bytes) in contents {
            if Part::of(&path) == Some(Part::World) {
                files.texts.insert(path, String::from_utf8_lossy(&bytes).into_owned());
            } else if directory::yaml_stem(&path).is_none() {
                files.attachments.insert(path, Ok(bytes));
            }
        }
        files
    }

    /// Each YAML file's path with its text, in order of path.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// Every file's path with its bytes: all that [`Self::from_contents`] needs to make the same world.
    pub fn contents(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let attached =
            self.attachments.iter().filter_map(|(path, it)| Some((path.as_str(), it.as_deref().ok()?)));
        self.texts().map(|(path, text)| (path, text.as_bytes())).chain(attached)
    }

    pub(crate) fn attachment(&self, path: &str) -> Result<&[u8], String> {
        match self.attachments.get(path) {
            Some(found) => found.as_deref().map_err(String::clone),
            None if self.attachments.len() > limits::ATTACHMENTS => Err(too_many_attachments()),
            None => Err(format!("{path} is not among the world's files")),
        }
    }

    pub(crate) fn root_path(&self) -> &str {
        &self.root_path
    }

    /// The root file, then the others in order of path.
    pub(crate) fn sources(&self) -> Result<Vec<Source>, WorldError> {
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
        } else if self.attachments.len() > limits::ATTACHMENTS {
            too_many_attachments()
        } else if self.contents().map(|(path, it)| path.len() + it.len()).sum::<usize>() > limits::ALL_BYTES {
            let limit_mb = limits::ALL_BYTES / 1_000_000;
            format!("the world's files and maps together are larger than the limit of {limit_mb} MB")
        } else {
            return Ok(());
        };
        Err(WorldError::about(&self.root_path, cause))
    }
}

fn too_many_attachments() -> String {
    format!("more maps, tilesets, templates and images than the limit of {}", limits::ATTACHMENTS)
}

/// A broken file names none. Compiling reports it.
fn named_files(text: &str) -> Vec<String> {
    let report = Report::new(vec![Source::new("", text)]);
    syntax::parse(&report, 0).map(|root| map::named_files(Value::new(&root, &report))).unwrap_or_default()
}
