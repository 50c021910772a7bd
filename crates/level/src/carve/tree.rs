//! The trees that cut base polygons into pieces.

use glam::{Vec2, Vec3};
use smallvec::{SmallVec, smallvec};
use throng_spatial::Obstacle;

use super::shape::{Halves, Shape, Side};
use super::{Carving, Change, Cover, Edit, Piece};
use crate::geometry::{Box3, Corners, centre};
use crate::mesh::Mesh;

/// The longest side of a section's bounds. Smaller sections make changes cheaper, and give searches more pieces to visit.
const SECTION_M: f32 = 6.0;
/// A piece under this many obstacles is cut by no more, which bounds the pieces under a heap of obstacles. The piece
/// is blocked all the same, and the other obstacles count again when these go.
const MAX_COVER: usize = 8;
/// Rounding leaves the corners of a piece less than this beyond the cuts that made it.
const ROUNDING_M: f32 = 0.1;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Node {
    pub parent: Option<u32>,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Content {
    /// Only in a free slot, or during an edit.
    #[default]
    Empty,
    Polygon(u32),
    /// The children are the inside and the outside.
    Cut {
        side: Side,
        seam: [Vec3; 2],
        children: [u32; 2],
    },
}

/// A node, and the piece that it is to hold.
type Part = (u32, Corners, Cover);

/// The halves to take, from a base polygon down to one of its sections.
type SectionPath = SmallVec<[u8; 16]>;

impl Carving {
    /// The top of a base polygon's tree, or else the base polygon itself.
    #[inline]
    pub(super) fn top(&self, base: u32) -> Content {
        self.roots.get(&base).map_or(Content::Polygon(base), |&root| self.nodes[root].content)
    }

    /// The piece of a base polygon that holds a point, or else the base polygon itself.
    pub(super) fn locate(&self, base: u32, at: Vec3) -> u32 {
        let mut content = self.top(base);
        while let Content::Cut { side, children, .. } = content {
            content = self.nodes[children[side.half(at)]].content;
        }
        if let Content::Polygon(polygon) = content { polygon } else { base }
    }

    /// Visits the pieces of a base polygon that may overlap `query`, or else the base polygon itself.
    pub(super) fn each_piece(&self, base: u32, query: Box3, visit: &mut dyn FnMut(u32)) {
        match self.roots.get(&base) {
            Some(&root) => self.each_leaf(root, query, visit),
            None => visit(base),
        }
    }

    fn each_leaf(&self, root: u32, query: Box3, visit: &mut dyn FnMut(u32)) {
        let (middle, half) = (query.min.midpoint(query.max), query.size().truncate() / 2.0);
        let mut stack: SmallVec<[u32; 32]> = smallvec![root];
        while let Some(node) = stack.pop() {
            match self.nodes[node].content {
                Content::Empty => {}
                Content::Polygon(polygon) => visit(polygon),
                Content::Cut { side, children: [inside, outside], .. } => {
                    let (beyond_m, reach_m) = (side.beyond_m(middle), side.normal.abs().dot(half));
                    stack.extend((beyond_m >= -reach_m).then_some(outside));
                    stack.extend((beyond_m <= reach_m).then_some(inside));
                }
            }
        }
    }

    /// Adds an obstacle to the sections that it touches, or removes it from them, and cuts those sections again.
    pub(super) fn edit_trees(&mut self, mesh: &Mesh, obstacle: &Obstacle, edit: Edit) -> Change {
        let (shape, mut change) = (Shape::blocked_by(obstacle, self.radius_m), Change::default());
        mesh.index.each_overlapping(shape.bounds, |base| {
            for path in touched_sections(mesh, base, &shape) {
                let mut editor = Editor { carving: self, mesh, base, change: &mut change };
                editor.edit_section(&path, obstacle, edit);
            }
        });
        change
    }
}

/// The sections of a base polygon that a shape touches. They do not depend on other obstacles.
fn touched_sections(mesh: &Mesh, base: u32, shape: &Shape) -> Vec<SectionPath> {
    let is_at_its_heights = |inside: Corners| {
        let on_mesh = |point: Vec3| mesh.point(base, point.truncate()).at;
        let Box3 { min, max } = Box3::around(inside.iter().copied().chain([centre(&inside)]).map(on_mesh));
        min.z <= shape.bounds.max.z && max.z >= shape.bounds.min.z
    };
    let (mut touched, mut stack) =
        (Vec::new(), vec![(mesh.outline(base).corners.clone(), SectionPath::new())]);
    while let Some((corners, path)) = stack.pop() {
        if let Some(halves) = halve(&corners) {
            for (half, part) in (0..).zip(halves.parts).filter(|(_, part)| shape.is_near(part)) {
                stack.push((part, path.iter().copied().chain([half]).collect()));
            }
        } else if shape.overlap(&corners).is_some_and(is_at_its_heights) {
            touched.push(path);
        }
    }
    touched
}

/// Cuts a polygon across its longer side, unless it is small enough for a section.
fn halve(corners: &[Vec3]) -> Option<Halves> {
    let bounds = Box3::around(corners.iter().copied());
    let (size, point) = (bounds.size().truncate(), bounds.min.midpoint(bounds.max).truncate());
    let normal = if size.x >= size.y { Vec2::X } else { Vec2::Y };
    (size.max_element() > SECTION_M).then(|| Side { point, normal }.cut(corners))
}

/// Changes the tree of one base polygon.
struct Editor<'a> {
    carving: &'a mut Carving,
    mesh: &'a Mesh,
    base: u32,
    change: &'a mut Change,
}

impl Editor<'_> {
    fn edit_section(&mut self, path: &[u8], obstacle: &Obstacle, edit: Edit) {
        let mut trail = self.descend(path);
        let (node, corners) = trail[path.len()].clone();
        let mut obstacles = self.carving.sections.remove(&node).unwrap_or_default();
        obstacles.retain(|other| other.id != obstacle.id);
        if edit == Edit::Add {
            obstacles.insert(obstacles.partition_point(|other| other.id < obstacle.id), *obstacle);
        }
        if !obstacles.is_empty() {
            // The highest id is cut last, so the cuts of the others can stay. Obstacles often come in the order of their ids.
            if edit == Edit::Add && obstacles.len() > 1 && obstacles.last() == Some(obstacle) {
                self.carve(self.parts_under(node, obstacle), &[*obstacle]);
            } else {
                self.carve(vec![(node, corners, Cover::default())], &obstacles);
            }
            self.carving.sections.insert(node, obstacles);
            return;
        }
        // Undo the halving, up to the first half that still has an obstacle.
        while let Some((node, corners)) = trail.pop() {
            self.clear(node);
            match trail.last() {
                Some(&(parent, _)) if self.has_no_obstacle(parent) => {}
                Some(_) => return self.fill(node, corners, Cover::default()),
                None => {
                    self.carving.nodes.remove(node);
                    self.carving.roots.remove(&self.base);
                    self.change.added.push(self.base);
                }
            }
        }
    }

    /// Halves the polygon where it is still whole. Returns each node from the root to the section, with its corners.
    fn descend(&mut self, path: &[u8]) -> Vec<(u32, Corners)> {
        let Carving { roots, nodes, .. } = &mut *self.carving;
        let whole = Node { parent: None, content: Content::Polygon(self.base) };
        let root = *roots.entry(self.base).or_insert_with(|| nodes.insert(whole));
        let mut trail = vec![(root, self.mesh.outline(self.base).corners.clone())];
        for half in path.iter().copied().map(usize::from) {
            let (node, corners) = &trail[trail.len() - 1];
            let halves = halve(corners).expect("the path was found by the same halving");
            let children = match self.carving.nodes[*node].content {
                Content::Cut { children, .. } => children,
                _ => {
                    self.clear(*node);
                    let children = self.cut(*node, &halves);
                    self.fill(children[1 - half], halves.parts[1 - half].clone(), Cover::default());
                    children
                }
            };
            trail.push((children[half], halves.parts[half].clone()));
        }
        trail
    }

    /// Whether both halves of a node are whole, and have no obstacle.
    fn has_no_obstacle(&self, node: u32) -> bool {
        let Carving { nodes, sections, .. } = &*self.carving;
        let is_plain = |child: &u32| {
            !matches!(nodes[*child].content, Content::Cut { .. }) && !sections.contains_key(child)
        };
        matches!(nodes[node].content, Content::Cut { children, .. } if children.iter().all(is_plain))
    }

    /// The pieces of a section that an obstacle overlaps.
    fn parts_under(&self, section: u32, obstacle: &Obstacle) -> Vec<Part> {
        let (shape, mut parts) = (Shape::blocked_by(obstacle, self.carving.radius_m), Vec::new());
        self.carving.each_leaf(section, shape.bounds.grown(ROUNDING_M, 0.0), &mut |polygon| {
            let piece = self.carving.piece(polygon).filter(|piece| shape.cuts(&piece.corners).is_some());
            parts.extend(piece.map(|piece| (piece.node, piece.corners.clone(), piece.cover.clone())));
        });
        parts
    }

    /// Replaces the contents of some nodes with pieces that are cut along the sides of obstacles.
    fn carve(&mut self, mut parts: Vec<Part>, obstacles: &[Obstacle]) {
        parts.iter().for_each(|&(node, ..)| self.clear(node));
        for obstacle in obstacles {
            let shape = Shape::blocked_by(obstacle, self.carving.radius_m);
            for index in 0..parts.len() {
                let (_, corners, cover) = &parts[index];
                let Some(cuts) = (cover.ids.len() < MAX_COVER).then(|| shape.cuts(corners)).flatten() else {
                    continue;
                };
                for halves in cuts {
                    let [inside, outside] = self.cut(parts[index].0, &halves);
                    let [inside_corners, outside_corners] = halves.parts;
                    parts.push((outside, outside_corners, parts[index].2.clone()));
                    (parts[index].0, parts[index].1) = (inside, inside_corners);
                }
                let cover = &mut parts[index].2;
                cover.ids.push(obstacle.id);
                cover.is_unbreakable |= obstacle.health.is_none();
            }
        }
        parts.into_iter().for_each(|(node, corners, cover)| self.fill(node, corners, cover));
    }

    /// Gives an empty node two empty children.
    fn cut(&mut self, node: u32, halves: &Halves) -> [u32; 2] {
        let nodes = &mut self.carving.nodes;
        let children = [(); 2].map(|()| nodes.insert(Node { parent: Some(node), content: Content::Empty }));
        let seam = halves.seam.map(|end| self.mesh.point(self.base, end.truncate()).at);
        nodes[node].content = Content::Cut { side: halves.side, seam, children };
        children
    }

    /// Puts a new piece in an empty node.
    fn fill(&mut self, node: u32, corners: Corners, cover: Cover) {
        let carving = &mut *self.carving;
        carving.last_serial += 1;
        let (serial, base) = (carving.last_serial, self.base);
        let slot =
            carving.pieces.insert(Piece { serial, base, node, corners, cover, ways: Default::default() });
        carving.nodes[node].content = Content::Polygon(carving.first_piece + slot);
        self.change.added.push(carving.first_piece + slot);
    }

    /// Empties a node. Its pieces keep their slots, because their old portals show which neighbours to join again.
    fn clear(&mut self, node: u32) {
        let nodes = &mut self.carving.nodes;
        let mut stack = vec![std::mem::take(&mut nodes[node].content)];
        while let Some(content) = stack.pop() {
            match content {
                Content::Empty => {}
                Content::Polygon(polygon) => self.change.removed.push(polygon),
                Content::Cut { children, .. } => {
                    stack.extend(children.map(|child| nodes.remove(child).content))
                }
            }
        }
    }
}
