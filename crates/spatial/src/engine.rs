//! The coordinates that a game engine's editor shows, and their conversion to Throng's own.

use glam::Vec3;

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
    /// Converts a point or a direction from the engine's coordinates.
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

    /// Converts a point or a direction to the engine's coordinates.
    #[inline]
    pub fn from_native(self, point: Vec3) -> Vec3 {
        match self {
            Engine::Unity => Vec3::new(point.x, point.z, 0.0 - point.y),
            Engine::Unreal => point * 100.0,
            Engine::Native | Engine::Godot | Engine::Blender => self.to_native(point),
        }
    }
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
}
