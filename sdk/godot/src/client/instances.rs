//! The instance buffer of a `MultiMesh` of NPCs.

use godot::prelude::*;
use throng_client::{EntityId, View};

use super::entity::{health, transform_at};
use super::frame::Frame;

/// A 3D transform in rows, a white colour, and the custom data.
const FLOATS_PER_INSTANCE: usize = 12 + 4 + 4;
/// Godot takes the whole buffer in each frame, so spare instances cost time.
const GROWTH_STEP: usize = 256;

#[derive(Default)]
pub struct Instances {
    floats: Vec<f32>,
}

impl Instances {
    /// Takes the NPCs whose archetype's index is true in `is_drawn`.
    pub fn collect(view: &View, frame: &Frame, is_drawn: &[bool], actions: &Array<StringName>) -> Instances {
        let number_of = |name| actions.find(name, None).map_or(-1.0, |index| index as f32);
        let action_numbers: Vec<f32> = frame.actions.names().iter().map(number_of).collect();
        let mut floats = Vec::with_capacity(view.len() * FLOATS_PER_INSTANCE);
        for entity in view.entities() {
            let EntityId::Npc(npc) = entity.id() else { continue };
            if is_drawn.get(usize::from(entity.vitals().archetype)) != Some(&true) {
                continue;
            }
            let Transform3D { basis: Basis { rows: [x, y, z] }, origin } =
                transform_at(entity, frame.render_time);
            let action = entity.action();
            floats.extend([x.x, x.y, x.z, origin.x, y.x, y.y, y.z, origin.y, z.x, z.y, z.z, origin.z]);
            floats.extend([1.0; 4]);
            floats.extend([
                action_numbers.get(usize::from(action.index)).copied().unwrap_or(-1.0),
                frame.seconds_since(action.since).max(0.0),
                health(entity),
                variation(npc.0),
            ]);
        }
        Instances { floats }
    }

    /// Writes the instances to a `MultiMesh`, which grows if it must.
    pub fn write(mut self, multimesh: &mut Gd<Resource>) {
        let count = self.floats.len() / FLOATS_PER_INSTANCE;
        let mut capacity = multimesh.get("instance_count").try_to::<u32>().unwrap_or(0) as usize;
        if capacity < count {
            capacity = count.next_multiple_of(GROWTH_STEP);
            multimesh.set("instance_count", &(capacity as u32).to_variant());
        }
        multimesh.set("visible_instance_count", &(count as u32).to_variant());
        if count > 0 {
            self.floats.resize(capacity * FLOATS_PER_INSTANCE, 0.0);
            multimesh.set("buffer", &PackedFloat32Array::from(self.floats.as_slice()).to_variant());
        }
    }
}

/// A number from 0 to 1 that is always the same for an NPC, and far from the numbers of the next ids.
fn variation(id: u64) -> f32 {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    f32::from((id.wrapping_mul(GOLDEN_RATIO) >> 56) as u8) / 256.0
}
