//! Level file formats, and the axes and units that files are written in.

use glam::Vec3;
use throng_spatial::Engine;

use crate::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Obj,
    /// Both `.gltf` and `.glb`.
    Gltf,
    /// Detour's `MSET` tile set.
    Detour,
}

impl Format {
    /// Recognises a file by its first bytes, or else by its extension.
    pub fn of(file_name: &str, bytes: &[u8]) -> Option<Format> {
        let extension = file_name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
        match (bytes.first_chunk(), extension.as_deref()) {
            (Some(b"TESM" | b"MSET"), _) => Some(Format::Detour),
            (Some(b"glTF"), _) | (_, Some("gltf" | "glb")) => Some(Format::Gltf),
            (_, Some("obj")) => Some(Format::Obj),
            (_, Some("bin" | "mset" | "navmesh")) => Some(Format::Detour),
            _ => None,
        }
    }
}

/// The conversion from a file's coordinates to Throng's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axes {
    /// Where the file's x, y and z point. Each is a native axis or its opposite.
    pub(crate) directions: [Vec3; 3],
    unit_m: f32,
}

impl Axes {
    /// What the engine's usual exporter writes. Every one of them writes `y` up.
    pub fn usual(engine: Engine, format: Format) -> Axes {
        let (x, y, z) = (Vec3::X, Vec3::Y, Vec3::Z);
        let in_editor = match (engine, format) {
            (Engine::Unity, Format::Gltf) => [-x, y, z],
            (Engine::Unity | Engine::Godot, _) => [x, y, z],
            (Engine::Unreal, Format::Detour) => [-x, z, -y],
            (Engine::Unreal | Engine::Native, _) => [x, z, y],
            (Engine::Blender, _) => [x, z, -y],
        };
        let unit_m = if engine == Engine::Unreal && format != Format::Gltf { 0.01 } else { 1.0 };
        Axes { directions: in_editor.map(|direction| unit(engine.to_native(direction))), unit_m }
    }

    /// Parses the file's axes that give the editor's x, y and z, such as `-x y z`. The unit is the usual one.
    pub fn named(engine: Engine, format: Format, text: &str) -> Result<Axes> {
        let invalid =
            || error!("write the file's axes that give the editor's x, y and z, each once, like `-x y z`");
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
        let mut directions = [Vec3::ZERO; 3];
        for in_editor in Vec3::AXES {
            let word = words.next().ok_or_else(invalid)?;
            let (sign, name) = word.strip_prefix('-').map_or((1.0, word), |name| (-1.0, name));
            let axis = NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(invalid)?;
            directions[axis] = unit(engine.to_native(in_editor * sign));
        }
        if words.next().is_some() || directions.contains(&Vec3::ZERO) {
            return Err(invalid());
        }
        Ok(Axes { directions, ..Axes::usual(engine, format) })
    }

    /// The text that `named` takes for these axes.
    pub fn text(self, engine: Engine) -> String {
        let word = |in_editor| {
            let in_file = self.from_native(engine.to_native(in_editor));
            let axis = in_file.abs().max_position();
            format!("{}{}", if in_file[axis] < 0.0 { "-" } else { "" }, NAMES[axis])
        };
        Vec3::AXES.map(word).join(" ")
    }

    pub fn with_unit(self, metres_per_unit: f32) -> Axes {
        Axes { unit_m: metres_per_unit, ..self }
    }

    pub fn unit_m(self) -> f32 {
        self.unit_m
    }

    pub fn to_native(self, point: Vec3) -> Vec3 {
        let [x, y, z] = self.directions;
        (x * point.x + y * point.y + z * point.z) * self.unit_m
    }

    pub fn from_native(self, point: Vec3) -> Vec3 {
        Vec3::from(self.directions.map(|direction| direction.dot(point))) / self.unit_m
    }

    /// Whether the conversion reverses the winding of triangles.
    pub(crate) fn is_reflection(self) -> bool {
        let [x, y, z] = self.directions;
        x.cross(y).dot(z) < 0.0
    }

    pub(crate) fn with_directions(self, directions: [Vec3; 3]) -> Axes {
        Axes { directions, ..self }
    }
}

const NAMES: [&str; 3] = ["x", "y", "z"];

/// Scales a direction along an axis to length 1. Adding zero removes any -0, so that equal axes print alike.
fn unit(direction: Vec3) -> Vec3 {
    direction / direction.abs().max_element() + Vec3::ZERO
}
