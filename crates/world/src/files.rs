use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::attachments::{self, Attachments};
use crate::error::describe;
use crate::syntax::{self, Report, Source, Value};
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
        let mut files =
            Files { root_path: root.display().to_string(), ..Files::from_root(&read_text(&root)?) };
        if let Some(dir) = root.parent().filter(|_| root.ends_with(ROOT)) {
            let mut entries_left = limits::DIRECTORY_ENTRIES;
            files.gather(dir, "", &mut entries_left)?;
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

    /// Adds the world files under `dir`, whose path within the world is `prefix`.
    fn gather(&mut self, dir: &Path, prefix: &str, entries_left: &mut usize) -> Result<(), WorldError> {
        let listed = if dir.as_os_str().is_empty() { Path::new(".") } else { dir };
        let fail = |cause: String| WorldError::about(&listed.display().to_string(), cause);
        if prefix.matches('/').count() > limits::DIRECTORY_DEPTH {
            return Err(fail(format!(
                "directories nest deeper than the limit of {}",
                limits::DIRECTORY_DEPTH
            )));
        }
        let unreadable = |error| fail(format!("cannot list the directory: {error}"));
        for entry in listed.read_dir().map_err(unreadable)? {
            *entries_left = entries_left.checked_sub(1).ok_or_else(|| {
                let limit = limits::DIRECTORY_ENTRIES;
                fail(format!("more entries than the limit of {limit}; give the world a directory of its own"))
            })?;
            let name = entry.map_err(unreadable)?.file_name();
            let (path, relative) = (dir.join(&name), format!("{prefix}{}", name.to_string_lossy()));
            if is_set_aside(&relative) || relative == ROOT {
                continue;
            } else if path.is_dir() {
                self.gather(&path, &format!("{relative}/"), entries_left)?;
            } else if is_world_file(&relative) && path.is_file() {
                self.texts.insert(relative, read_text(&path)?);
                self.check_totals()?;
            }
        }
        Ok(())
    }

    pub fn from_texts(texts: impl IntoIterator<Item = (String, String)>) -> Files {
        Files::from_contents(texts.into_iter().map(|(path, text)| (path, text.into_bytes())))
    }

    /// YAML that is no part of a world, such as a scenario, is left out.
    pub fn from_contents(contents: impl IntoIterator<Item = (String, Vec<u8>)>) -> Files {
        let mut files =
            Files { texts: BTreeMap::new(), attachments: Attachments::new(), root_path: ROOT.to_owned() };
        for (path, bytes) in contents {
            if is_world_file(&path) {
                files.texts.insert(path, String::from_utf8_lossy(&bytes).into_owned());
            } else if yaml_stem(&path).is_none() {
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

    /// `worlds/demo`.
    pub fn demo() -> Files {
        let texts = [
            (ROOT, include_str!("../../../worlds/demo/world.yaml")),
            ("wolves.yaml", include_str!("../../../worlds/demo/wolves.yaml")),
            ("matron.yaml", include_str!("../../../worlds/demo/matron.yaml")),
            ("valley.tmx", include_str!("../../../worlds/demo/valley.tmx")),
        ];
        Files::from_texts(texts.map(|(path, text)| (path.to_owned(), text.to_owned())))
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

/// `worlds/starter`, a small commented world to begin from.
pub fn starter_files() -> Files {
    let texts = [
        (ROOT, include_str!("../../../worlds/starter/world.yaml")),
        ("wolves.yaml", include_str!("../../../worlds/starter/wolves.yaml")),
    ];
    Files::from_texts(texts.map(|(path, text)| (path.to_owned(), text.to_owned())))
}

/// Whether `path` is hidden or holds scenarios, or lies in a directory that is or does.
fn is_set_aside(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.') || part.eq_ignore_ascii_case("tests"))
}

fn is_world_file(path: &str) -> bool {
    yaml_stem(path).is_some_and(|stem| !stem.ends_with(".test")) && !is_set_aside(path)
}

fn yaml_stem(path: &str) -> Option<String> {
    let folded = path.to_ascii_lowercase();
    folded.strip_suffix(".yaml").or_else(|| folded.strip_suffix(".yml")).map(str::to_owned)
}

/// A file is UTF-8 or UTF-16.
pub(crate) fn read_text(path: &Path) -> Result<String, WorldError> {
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

fn check_size(path: &str, bytes: usize) -> Result<(), WorldError> {
    if bytes > limits::FILE_BYTES {
        let cause = format!("the file is larger than the limit of {} KiB", limits::FILE_BYTES / 1024);
        return Err(WorldError::about(path, cause));
    }
    Ok(())
}

/// Text that is neither UTF-8 nor UTF-16 is taken for Latin-1, in which old editors saved maps.
pub fn decode_leniently(bytes: &[u8]) -> String {
    let text = decode(bytes).unwrap_or_else(|_| bytes.iter().copied().map(char::from).collect());
    text.trim_start_matches('\u{feff}').to_owned()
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
