//! A level's triangles.

use glam::Vec3;

use crate::geometry::Box3;

/// The front of a triangle `[a, b, c]` is the side that `(b - a).cross(c - a)` points to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Triangles {
    pub vertices: Vec<Vec3>,
    pub indices: Vec<[u32; 3]>,
}

impl Triangles {
    #[inline]
    pub fn corners(&self, triangle: usize) -> [Vec3; 3] {
        self.indices[triangle].map(|vertex| self.vertices[vertex as usize])
    }

    pub fn iter(&self) -> impl Iterator<Item = [Vec3; 3]> {
        (0..self.indices.len()).map(|triangle| self.corners(triangle))
    }

    pub fn bounds(&self) -> Box3 {
        Box3::around(self.vertices.iter().copied())
    }

    /// Whether the fronts of triangles are clearly the sides to walk on: either most area faces up, as on terrain, or
    /// the triangles enclose solids. Otherwise the file may be wound clockwise, and both sides count.
    pub fn is_walked_on_the_front(&self) -> bool {
        let (mut up, mut down, mut up_heights, mut down_heights) = (0.0, 0.0, 0.0, 0.0);
        for corners in self.iter() {
            let area = f64::from(normal(corners).z);
            let height = f64::from(corners[0].z + corners[1].z + corners[2].z);
            let (areas, heights) =
                if area > 0.0 { (&mut up, &mut up_heights) } else { (&mut down, &mut down_heights) };
            *areas += area.abs();
            *heights += area.abs() * height;
        }
        let tops_face_up = up_heights * down > down_heights * up;
        down < 0.5 * up || (down < 1.1 * up && tops_face_up)
    }
}

/// Points to the front, and is twice as long as the triangle's area.
#[inline]
pub(crate) fn normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a)
}
