//! Reads and bakes a 3D level's file that is named on the command line.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use throng_level::{Axes, Format, Kind, Level, MAX_FILE_BYTES, Settings, Source};
use throng_spatial::Engine;

use super::Loaded;
use crate::arguments::{LevelFlags, MapSource};

pub(super) struct LevelFile<'a> {
    path: &'a Path,
    pub format: Format,
}

impl LevelFile<'_> {
    /// `None` if the source is not a level's file.
    pub fn open(source: &MapSource) -> anyhow::Result<Option<LevelFile<'_>>> {
        let MapSource { file: path, map, blocked, walkable, opaque, see_through, .. } = source;
        let mut magic = Vec::new();
        // A file that cannot be read is reported by whichever reader its name selects.
        if path.is_file() {
            _ = File::open(path).and_then(|file| file.take(4).read_to_end(&mut magic));
        }
        let format = Format::of(&path.to_string_lossy(), &magic).filter(|_| !path.is_dir());
        let has_rules = [blocked, walkable, opaque, see_through].iter().any(|rules| !rules.is_empty());
        ensure!(
            format.is_none() || !(has_rules || map.is_some()),
            "{} is a 3D level, which takes neither --map nor rules for cells",
            path.display()
        );
        Ok(format.map(|format| LevelFile { path, format }))
    }

    /// Bakes the level for a body of the default size.
    pub fn load(&self, flags: &LevelFlags) -> anyhow::Result<Loaded> {
        let engine = flags.engine.unwrap_or(Engine::Godot);
        let usual = Axes::usual(engine, self.format);
        let kind = if flags.navmesh { Kind::Navmesh } else { Kind::Geometry };
        let (level, source) =
            self.bake(kind, flags.scale.map_or(usual, |it| usual.with_unit(it)), &Settings::default())?;
        Ok(Loaded::Level(Box::new(level), engine, source.parts().to_vec()))
    }

    pub fn bake(&self, kind: Kind, axes: Axes, settings: &Settings) -> anyhow::Result<(Level, Source)> {
        let bake = || {
            let mut fetch = |buffer: &str| self.read_buffer(buffer).map_err(|cause| cause.to_string());
            let source = Source::read(&read(self.path)?, self.format, kind, axes, &mut fetch)?;
            anyhow::Ok((Level::bake(&source, settings, &|_, _| {})?, source))
        };
        bake().with_context(|| self.path.display().to_string())
    }

    /// Reads a glTF's buffer, which must be in the level's directory or below it, even through symbolic links.
    fn read_buffer(&self, buffer: &str) -> anyhow::Result<Vec<u8>> {
        let directory = self.path.canonicalize()?.with_file_name("");
        let path = directory.join(buffer).canonicalize()?;
        ensure!(path.starts_with(&directory), "it is outside the level's directory");
        read(&path)
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    // Opening a named pipe would block forever.
    ensure!(metadata.is_file(), "it is not a file");
    ensure!(metadata.len() <= MAX_FILE_BYTES as u64, "it is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
    Ok(std::fs::read(path)?)
}
