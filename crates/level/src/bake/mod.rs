//! Turns a `Source` into a `Level`.

mod cut;
mod ground;
mod ready_made;
mod recast;
mod tiles;

use rustc_hash::FxHashMap;

use crate::error::{Result, ensure};
use crate::geometry::Box3;
use crate::level::{Description, Level};
use crate::limits::MAX_LINKS;
use crate::read::{Content, Kind, Source};
use crate::settings::Settings;
use crate::sight::Sight;

/// Changes whenever the same file and settings give another level, so that caches bake again.
pub const BAKE_VERSION: u32 = 1;

impl Level {
    /// Bakes on rayon's threads. The result does not depend on how many there are.
    ///
    /// `progress` is given the tiles done and the tiles in all, from any thread.
    pub fn bake(
        source: &Source,
        settings: &Settings,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Level> {
        settings.check()?;
        let mut description = Description {
            is_ready_made: !matches!(source.content, Content::Triangles(Kind::Geometry)),
            sizes: settings.distinct_sizes(),
            links: settings.links.clone(),
            surfaces: settings.surfaces.iter().map(|surface| surface.name.clone()).collect(),
            doors: settings.doors.clone(),
        };
        let surfaces = group_surfaces(source, settings);
        let sight = Sight::new(source.triangles.clone());
        let mut meshes = match &source.content {
            Content::Triangles(Kind::Geometry) => tiles::bake(source, &sight, settings, &surfaces, progress)?,
            Content::Triangles(Kind::Navmesh) => vec![ready_made::outlines(source, &surfaces)?],
            Content::Detour { outlines, groups, links } => {
                description.links.extend_from_slice(links);
                ensure!(
                    description.links.len() <= MAX_LINKS,
                    "the level has over {MAX_LINKS} links, the limit"
                );
                let mut outlines = outlines.clone();
                for (outline, &group) in outlines.polygons.iter_mut().zip(groups) {
                    outline.surface = surfaces[group as usize];
                }
                vec![outlines]
            }
        };
        // A size that fits nowhere is not an error, as long as the smallest fits somewhere.
        let (size, smallest) = (source.bounds().size(), description.sizes[0]);
        ensure!(
            !meshes[0].polygons.is_empty(),
            "nothing is walkable for a body of radius {} m and height {} m. The level is {:.2} by {:.2} m, and {:.2} m \
             high; are its units and its up axis right?",
            smallest.radius_m,
            smallest.height_m,
            size.x,
            size.y,
            size.z
        );
        for (outlines, size) in meshes.iter_mut().zip(&description.sizes) {
            cut::mark_boxes(outlines, settings, size.radius_m)?;
        }
        Level::new(description, sight, meshes)
    }

    /// Bakes a level that is made of solid boxes.
    pub fn from_boxes(boxes: &[Box3], settings: &Settings) -> Result<Level> {
        Level::bake(&Source::from_boxes(boxes)?, settings, &|_, _| {})
    }
}

/// The surface of each of the source's groups of triangles.
fn group_surfaces(source: &Source, settings: &Settings) -> Vec<Option<u8>> {
    let mut by_name = FxHashMap::default();
    for (number, surface) in (0_u8..).zip(&settings.surfaces) {
        by_name.extend(surface.parts.iter().map(|name| (name.to_ascii_lowercase(), number)));
    }
    let of_part = |&part: &u32| by_name.get(&source.parts[part as usize].to_ascii_lowercase()).copied();
    source.groups.iter().map(|parts| parts.iter().filter_map(of_part).max()).collect()
}
