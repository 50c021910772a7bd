//! Obstacles on a level. The level never changes, so an `Overlay` holds the polygons that obstacles have cut.
//!
//! A *base polygon* is one of the level's own. A base polygon that an obstacle touches is replaced by a tree of cuts,
//! whose leaves are *pieces*. The upper cuts halve the polygon into *sections* of a few metres, only where there are
//! obstacles. The lower cuts follow the obstacles of one section, in the order of their ids. So a change cuts only the
//! sections that it touches, and the pieces depend only on the set of obstacles.
//!
//! Pieces are numbered after the base polygons. Their numbers do depend on the order of changes, so no query may sort by them.

mod join;
pub(crate) mod shape;
mod slab;
mod tree;
pub(crate) mod view;
mod zones;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use throng_spatial::Obstacle;

use self::join::Ways;
use self::slab::Slab;
use self::tree::Node;
use self::view::CarvedMesh;
use self::zones::CarvedZones;
use crate::geometry::Corners;
use crate::level::Level;
use crate::mesh::Mesh;

/// The obstacles on one level, carved into the mesh of each size of body. Every call must be given the same level.
#[derive(Clone, Debug, Default)]
pub struct Overlay {
    /// One for each size, from the first obstacle on.
    carvings: Vec<Carving>,
}

impl Overlay {
    pub(crate) const EMPTY: &Overlay = &Overlay { carvings: Vec::new() };

    /// The obstacle must pass `Obstacle::check`, and the overlay must hold no other with its id.
    pub fn add(&mut self, level: &Level, obstacle: &Obstacle) {
        self.edit(level, obstacle, Edit::Add);
    }

    /// The obstacle must have the place, footprint and heights with which it was added.
    pub fn remove(&mut self, level: &Level, obstacle: &Obstacle) {
        self.edit(level, obstacle, Edit::Remove);
    }

    /// How many pieces have been cut so far, which measures the work of changes.
    pub fn pieces_cut(&self) -> u64 {
        self.carvings.iter().map(|carving| carving.last_serial).sum()
    }

    /// `None` if no obstacle touches the mesh of that size.
    #[inline]
    pub(crate) fn carving(&self, size: usize) -> Option<&Carving> {
        self.carvings.get(size).filter(|carving| !carving.roots.is_empty())
    }

    fn edit(&mut self, level: &Level, obstacle: &Obstacle, edit: Edit) {
        for (size, body) in level.sizes().iter().enumerate() {
            let mesh = level.mesh(size);
            if size == self.carvings.len() {
                let first_piece = mesh.outlines.polygons.len() as u32;
                self.carvings.push(Carving { radius_m: body.radius_m, first_piece, ..Carving::default() });
            }
            let carving = &mut self.carvings[size];
            let change = carving.edit_trees(mesh, obstacle, edit);
            carving.apply(mesh, change);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edit {
    Add,
    Remove,
}

/// How obstacles change the mesh of one size of body.
#[derive(Clone, Debug, Default)]
pub(crate) struct Carving {
    radius_m: f32,
    /// The number of base polygons.
    first_piece: u32,
    /// The tree of each base polygon that is cut.
    roots: FxHashMap<u32, u32>,
    nodes: Slab<Node>,
    /// The obstacles that touch each section, by the section's node, in the order of their ids.
    sections: FxHashMap<u32, Vec<Obstacle>>,
    pieces: Slab<Piece>,
    last_serial: u64,
    /// The ways of the whole base polygons that lead to pieces.
    rejoined: FxHashMap<u32, Ways>,
    /// For bodies that every obstacle stops, and for bodies that breach.
    zones: [CarvedZones; 2],
}

/// A convex part of a base polygon, which is wholly inside or outside each grown footprint.
#[derive(Clone, Debug, Default)]
struct Piece {
    /// Never used for another piece, unlike the piece's number. 0 in a free slot.
    serial: u64,
    base: u32,
    node: u32,
    corners: Corners,
    cover: Cover,
    ways: Ways,
}

/// The obstacles that keep bodies off a piece.
#[derive(Clone, Debug, Default)]
struct Cover {
    ids: SmallVec<[u64; 2]>,
    is_unbreakable: bool,
}

/// The polygons that an edit has taken out of the mesh and put into it. A piece that lasted only for part of the edit is in both.
#[derive(Default)]
struct Change {
    removed: Vec<u32>,
    added: Vec<u32>,
}

impl Carving {
    #[inline]
    fn piece(&self, polygon: u32) -> Option<&Piece> {
        polygon.checked_sub(self.first_piece).map(|slot| &self.pieces[slot])
    }

    /// Brings the portals and the zones up to date with the trees.
    fn apply(&mut self, mesh: &Mesh, Change { removed, mut added }: Change) {
        let is_removed: FxHashSet<u32> = removed.iter().copied().collect();
        added.retain(|polygon| !is_removed.contains(polygon));
        let mut zones = std::mem::take(&mut self.zones);
        let before = CarvedMesh { base: mesh, carving: Some(self) };
        let rims = zones.each_mut().map(|zones| zones.remove(before, &removed, &is_removed));
        self.rejoin(mesh, &removed, &is_removed, &added);
        // With no obstacle left, the mesh's own zones are right again.
        if !self.roots.is_empty() {
            let after = CarvedMesh { base: mesh, carving: Some(self) };
            zones[0].add(after, &added, &rims[0], |cover| cover.ids.is_empty());
            zones[1].add(after, &added, &rims[1], |cover| !cover.is_unbreakable);
            self.zones = zones;
        }
    }
}
