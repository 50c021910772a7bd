//! The coordinates that a game engine's editor shows, and their conversion to Throng's own.

use glam::{Vec2, Vec3};

use crate::Rect;

/// Whose axes and units a world's points are written in.
///
/// Throng's own coordinates are metres with `z` up, and `y` grows downwards when seen from above. Every conversion keeps
/// the origin and never mirrors the level, so the viewer shows what the editor's top view shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Throng's own coordinates, which a world uses unless it names an engine.
    #[default]
    Native,
    /// Left-handed, `y` up, metres.
    Unity,
    /// Left-handed, `z` up, centimetres.
    Unreal,
    /// Right-handed, `y` up, metres.
    Godot,
    /// Right-handed, `z` up, metres.
    Blender,
}

impl Engine {
    /// Every engine, in the order of the numbers that the wire and the game API give them.
    pub const ALL: [Engine; 5] =
        [Engine::Native, Engine::Unity, Engine::Unreal, Engine::Godot, Engine::Blender];

    /// The name in world files. Empty for Throng's own coordinates.
    pub fn name(self) -> &'static str {
        ["", "unity", "unreal", "godot", "blender"][self as usize]
    }

    /// Whether `y` is height, and `x` and `z` are the ground axes. Otherwise `z` is height, and `x` and `y` are the
    /// ground axes.
    #[inline]
    pub fn is_y_up(self) -> bool {
        matches!(self, Engine::Unity | Engine::Godot)
    }

    /// 100 for Unreal, and 1 for the others.
    #[inline]
    pub fn units_per_metre(self) -> f32 {
        if self == Engine::Unreal { 100.0 } else { 1.0 }
    }

    /// One of the engine's points or directions without its height: the values on the two ground axes.
    #[inline]
    pub fn ground(self, point: Vec3) -> Vec2 {
        Vec2::new(point.x, if self.is_y_up() { point.z } else { point.y })
    }

    /// Converts a direction between Throng's ground axes and the engine's. The conversion is the same both ways.
    #[inline]
    pub fn flip_ground(self, direction: Vec2) -> Vec2 {
        match self {
            Engine::Unity | Engine::Blender => Vec2::new(direction.x, 0.0 - direction.y),
            Engine::Native | Engine::Unreal | Engine::Godot => direction,
        }
    }

    /// Converts a point or a velocity from the engine's coordinates.
    #[inline]
    pub fn to_native(self, point: Vec3) -> Vec3 {
        let Vec3 { x, y, z } = point;
        // Subtracting from zero avoids the -0 that negating would give.
        match self {
            Engine::Native => point,
            Engine::Unity => Vec3::new(x, 0.0 - z, y),
            Engine::Unreal => point / 100.0,
            Engine::Godot => Vec3::new(x, z, y),
            Engine::Blender => Vec3::new(x, 0.0 - y, z),
        }
    }

    /// Converts a point or a velocity to the engine's coordinates.
    #[inline]
    pub fn from_native(self, point: Vec3) -> Vec3 {
        match self {
            Engine::Unity => Vec3::new(point.x, point.z, 0.0 - point.y),
            Engine::Unreal => point * 100.0,
            Engine::Native | Engine::Godot | Engine::Blender => self.to_native(point),
        }
    }

    /// Converts a direction from the engine's axes, and keeps its length.
    #[inline]
    pub fn direction_to_native(self, direction: Vec3) -> Vec3 {
        if self == Engine::Unreal { direction } else { self.to_native(direction) }
    }

    /// Converts a direction to the engine's axes, and keeps its length.
    #[inline]
    pub fn direction_from_native(self, direction: Vec3) -> Vec3 {
        if self == Engine::Unreal { direction } else { self.from_native(direction) }
    }

    /// Converts a box's least and greatest corners from the engine's coordinates.
    pub fn box_to_native(self, min: Vec3, max: Vec3) -> (Vec3, Vec3) {
        convert_box(min, max, |point| self.to_native(point))
    }

    /// Converts a box's least and greatest corners to the engine's coordinates.
    pub fn box_from_native(self, min: Vec3, max: Vec3) -> (Vec3, Vec3) {
        convert_box(min, max, |point| self.from_native(point))
    }

    /// Converts a rectangle to the engine's ground axes and units.
    pub fn rect_from_native(self, rect: Rect) -> Rect {
        let [a, b] = [rect.min, rect.max].map(|corner| self.flip_ground(corner) * self.units_per_metre());
        Rect::new(a.min(b), a.max(b))
    }
}

/// Swaps the corners on a reversed axis and does not sort them, so that an inside-out box stays inside out.
fn convert_box(min: Vec3, max: Vec3, convert: impl Fn(Vec3) -> Vec3) -> (Vec3, Vec3) {
    let (is_reversed, a, b) = (convert(Vec3::ONE).cmplt(Vec3::ZERO), convert(min), convert(max));
    (Vec3::select(is_reversed, b, a), Vec3::select(is_reversed, a, b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_engine_has_its_up_axis_and_converts_back() {
        let ups = [
            (Engine::Native, Vec3::Z),
            (Engine::Unity, Vec3::Y),
            (Engine::Unreal, Vec3::Z * 100.0),
            (Engine::Godot, Vec3::Y),
            (Engine::Blender, Vec3::Z),
        ];
        for (engine, one_metre_up) in ups {
            assert_eq!(engine.to_native(one_metre_up), Vec3::Z, "{engine:?}");
            let point = Vec3::new(1.5, -2.0, 3.25);
            assert_eq!(engine.to_native(engine.from_native(point)), point, "{engine:?}");
        }
    }

    #[test]
    fn boxes_rectangles_and_directions_agree_with_points() {
        let (min, max) = (Vec3::new(-4.0, 1.0, -2.0), Vec3::new(8.0, 3.0, 5.0));
        for engine in Engine::ALL {
            let (a, b) = (engine.from_native(min), engine.from_native(max));
            let (least, greatest) = engine.box_from_native(min, max);
            assert_eq!((least, greatest), (a.min(b), a.max(b)), "{engine:?}");
            assert_eq!(engine.box_to_native(least, greatest), (min, max), "{engine:?}");
            assert_eq!(engine.box_to_native(greatest, least), (max, min), "{engine:?}");

            let rect = Rect::new(min.truncate(), max.truncate());
            let converted = engine.rect_from_native(rect);
            assert_eq!(converted, Rect::new(engine.ground(least), engine.ground(greatest)), "{engine:?}");

            let direction = engine.direction_from_native(max);
            assert_eq!(direction * engine.units_per_metre(), b, "{engine:?}");
            assert_eq!(engine.direction_to_native(direction), max, "{engine:?}");
            assert_eq!(engine.flip_ground(max.truncate()), engine.ground(direction), "{engine:?}");
        }
    }
}
