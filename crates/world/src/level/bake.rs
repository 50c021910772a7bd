//! Finds a map's baked level: among the world's files, in the cache, or by baking.

use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use throng_level::{Box3, Format, Kind, Level, MAX_SIZES, Settings, Source, Surface};
use throng_spatial::Vec3;

use super::cache::CacheEntry;
use super::files::{Digest, digest, resolve_buffer};
use super::keys::{GROUND, WrittenLevel, WrittenSurface};
use crate::syntax::{Value, quoted, unknown};
use crate::{Files, limits};

/// A level always has a mesh for this radius, which the players of game servers and scenarios walk on.
const PLAYER_RADIUS_M: f32 = 0.4;
/// Radii are rounded up to a whole number of these steps in a metre, so that a small change needs no new bake.
const RADIUS_STEPS_PER_M: f32 = 10.0;

#[derive(Clone)]
pub struct BakedLevel {
    pub map: String,
    pub level: Arc<Level>,
    /// The digest of the files and the settings that the level was baked from.
    key: Digest,
}

/// The radii to bake a mesh for, ascending. Of too many radii, the radius that is nearest to the next larger goes
/// first, and its bodies use that larger mesh.
pub fn body_radii(radii_m: impl Iterator<Item = f32>) -> Vec<f32> {
    let rounded = radii_m.map(|it| (it * RADIUS_STEPS_PER_M - 0.01).ceil() / RADIUS_STEPS_PER_M);
    let mut radii: Vec<f32> = rounded.chain([PLAYER_RADIUS_M]).collect();
    radii.sort_by(f32::total_cmp);
    radii.dedup();
    while radii.len() > MAX_SIZES {
        let growth = |&index: &usize| radii[index + 1] / radii[index];
        let optional = (0..radii.len() - 1).filter(|&index| radii[index] != PLAYER_RADIUS_M);
        radii.remove(optional.min_by(|a, b| growth(a).total_cmp(&growth(b))).unwrap_or(0));
    }
    radii
}

impl BakedLevel {
    /// The form that is stored with a world: the key, and then the encoded level.
    pub fn encode(&self) -> Vec<u8> {
        [&self.key[..], &self.level.encode()].concat()
    }
}

impl WrittenLevel<'_> {
    /// `radii_m` come from [`body_radii`].
    pub fn bake(&self, map: &str, files: &Files, radii_m: &[f32]) -> Option<BakedLevel> {
        let settings = self.settings(if self.kind == Kind::Navmesh { &[PLAYER_RADIUS_M] } else { radii_m });
        let key = self.key(files, &settings);
        let stored = files.levels.baked(map).and_then(<[u8]>::split_first_chunk::<32>);
        // Another release may compute another key for a world that a cluster has already accepted.
        let level = match stored.filter(|(stored_key, _)| files.is_stored() || **stored_key == key) {
            Some((_, encoded)) => self.check(Level::decode(encoded).map_err(|error| error.to_string()))?,
            None if files.levels.forbids_baking => {
                return self.file.fail(
                    "this level has not been baked for these files, and a service bakes nothing; \
                     use `throng push` of the cluster's own release",
                );
            }
            None => self.load_or_bake(map, files, settings, key)?,
        };
        Some(BakedLevel { map: map.to_owned(), level: Arc::new(level), key })
    }

    fn key(&self, files: &Files, settings: &Settings) -> Digest {
        let surfaces: Vec<_> = self.surfaces.iter().map(|it| &it.surface).collect();
        let described =
            format!("{:?}", (self.engine, self.kind, &self.axes, self.unit_m, settings, surfaces));
        let file = files.levels.digest_of(&self.path).or_else(|| files.asset(&self.path).ok());
        digest([described.as_bytes(), file.unwrap_or_default()])
    }

    fn load_or_bake(&self, map: &str, files: &Files, mut settings: Settings, key: Digest) -> Option<Level> {
        let cache = files.levels.cache.as_ref();
        let entry = cache.map(|(dir, _)| CacheEntry::new(dir, map, key));
        if let Some(level) = entry.as_ref().and_then(CacheEntry::load) {
            return Some(level);
        }
        let source = self.check(self.read_source(files))?;
        settings.surfaces = self.find_surfaces(&source)?;
        let report = |done, total| cache.into_iter().for_each(|(_, progress)| progress(map, done, total));
        let level = Level::bake(&source, &settings, &report);
        report(1, 1);
        let level = self.check(level.map_err(|error| error.to_string()))?;
        let encoded = level.encode();
        if encoded.len() > limits::BAKED_BYTES {
            return self.check(Err(format!(
                "the baked level is larger than the limit of {} MB; give it a larger `cell`, or use fewer radii",
                limits::BAKED_BYTES / 1_000_000
            )));
        }
        entry.inspect(|entry| entry.store(&encoded));
        Some(level)
    }

    /// The format of the level's file. Fails on a service, which does not have the file.
    pub fn format(&self, files: &Files) -> Result<Format, String> {
        Format::of(&self.path, self.bytes_of(files, &self.path)?).ok_or_else(|| {
            "a level is an OBJ, glTF, GLB or Detour (MSET) file; export one of these".to_owned()
        })
    }

    fn read_source(&self, files: &Files) -> Result<Source, String> {
        let (bytes, format) = (self.bytes_of(files, &self.path)?, self.format(files)?);
        let mut fetch =
            |written: &str| Ok(self.bytes_of(files, &resolve_buffer(&self.path, written)?)?.to_vec());
        let source = Source::read(bytes, format, self.kind, self.axes_for(format), &mut fetch);
        let source = source.map_err(|it| it.to_string())?;
        let Box3 { min, max } = source.bounds();
        if f64::from(max.z.max(-min.z)) > limits::HEIGHT_M {
            return Err(format!(
                "the level's heights run from {:.0}m to {:.0}m, and the limit is {}m up or down; check its `unit` and \
                 `axes`, or move the level nearer to the origin",
                min.z,
                max.z,
                limits::HEIGHT_M
            ));
        }
        Ok(source)
    }

    fn bytes_of<'f>(&self, files: &'f Files, path: &str) -> Result<&'f [u8], String> {
        files.levels.source(&self.path, path).unwrap_or_else(|| files.asset(path))
    }

    /// The surfaces with their patterns resolved. The first is the ground, which every later surface overrides.
    fn find_surfaces(&self, source: &Source) -> Option<Vec<Surface>> {
        if self.surfaces.is_empty() {
            return Some(Vec::new());
        }
        let Box3 { min, max } = source.bounds();
        let everywhere = Box3 { min: min - Vec3::ONE, max: max + Vec3::ONE };
        let ground = Surface { name: GROUND.to_owned(), boxes: vec![everywhere], parts: Vec::new() };
        let resolve = |WrittenSurface { surface, patterns, .. }: &WrittenSurface| {
            let found: Vec<_> = patterns.iter().map(|&pattern| find_parts(pattern, source.parts())).collect();
            Some(Surface {
                parts: found.into_iter().collect::<Option<Vec<_>>>()?.concat(),
                ..surface.clone()
            })
        };
        let surfaces: Vec<_> =
            std::iter::once(Some(ground)).chain(self.surfaces.iter().map(resolve)).collect();
        surfaces.into_iter().collect()
    }

    fn check<T>(&self, result: Result<T, String>) -> Option<T> {
        self.file.check(result.map_err(|cause| format!("{}: {cause}", quoted(&self.path))))
    }
}

/// The names among `parts` that `pattern` matches. In a pattern only `*` is special.
fn find_parts(pattern: Value, parts: &[String]) -> Option<Vec<String>> {
    let text = pattern.text()?;
    let literals = text.split('*').map(Pattern::escape).collect::<Vec<_>>();
    let glob = pattern.check(Pattern::new(&literals.join("*")).map_err(|error| error.msg.to_owned()))?;
    let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    let found: Vec<_> = parts.iter().filter(|part| glob.matches_with(part, options)).cloned().collect();
    if found.is_empty() {
        let names: Vec<_> = parts.iter().map(String::as_str).collect();
        return pattern.fail_with(|| unknown("object or material", text, &names));
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_body_gets_a_mesh_that_is_wide_enough_however_many_radii_there_are() {
        assert_eq!(body_radii([0.3, 0.25, 0.31, 1.2].into_iter()), [0.3, 0.4, 1.2]);
        let radii = body_radii((1..=160).map(|tenths| tenths as f32 / 10.0));
        assert_eq!((radii.len(), radii[MAX_SIZES - 1]), (MAX_SIZES, 16.0));
        assert!(radii.contains(&PLAYER_RADIUS_M), "{radii:?}");
    }
}
