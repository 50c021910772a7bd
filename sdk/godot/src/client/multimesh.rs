//! The instance buffer of a `MultiMesh` of NPCs.

use godot::prelude::*;
use throng_client::EntityId;

use super::mirror::Mirror;

/// A 3D transform in rows, a white colour, and the custom data.
const FLOATS_PER_INSTANCE: usize = 12 + 4 + 4;
/// Godot takes the whole buffer in each frame, so spare instances cost time.
const GROWTH_STEP: usize = 256;

/// Writes the NPCs whose archetype's index is true in `is_drawn`. The `MultiMesh` grows if it must.
pub fn fill(multimesh: &mut Gd<Resource>, mirror: &Mirror, is_drawn: &[bool], actions: &Array<StringName>) {
    let npcs = mirror.poses.iter().filter_map(|(id, pose)| match id {
        EntityId::Npc(npc) if *is_drawn.get(usize::from(pose.archetype))? => Some((npc, pose)),
        _ => None,
    });
    let count = npcs.clone().count();
    let mut capacity = multimesh.get("instance_count").try_to::<u32>().unwrap_or(0) as usize;
    if capacity < count {
        capacity = count.next_multiple_of(GROWTH_STEP);
        multimesh.set("instance_count", &(capacity as u32).to_variant());
    }
    multimesh.set("visible_instance_count", &(count as u32).to_variant());
    if count == 0 {
        return;
    }

    let frame = mirror.frame.borrow();
    let number_of = |name| actions.find(name, None).map_or(-1.0, |index| index as f32);
    let action_numbers: Vec<f32> = frame.actions.names().iter().map(number_of).collect();
    let mut buffer = PackedFloat32Array::new();
    buffer.resize(capacity * FLOATS_PER_INSTANCE);
    for (instance, (npc, pose)) in buffer.as_mut_slice().chunks_exact_mut(FLOATS_PER_INSTANCE).zip(npcs) {
        let Transform3D { basis: Basis { rows: [x, y, z] }, origin } = pose.transform_at(frame.render_time);
        let action = action_numbers.get(usize::from(pose.action.index)).copied().unwrap_or(-1.0);
        let rows = [
            [x.x, x.y, x.z, origin.x],
            [y.x, y.y, y.z, origin.y],
            [z.x, z.y, z.z, origin.z],
            [1.0; 4],
            [action, frame.seconds_since(pose.action.since).max(0.0), pose.health, variation(npc.0)],
        ];
        instance.copy_from_slice(rows.as_flattened());
    }
    multimesh.set("buffer", &buffer.to_variant());
}

/// A number from 0 to 1 that is always the same for an NPC, and far from the numbers of the next ids.
fn variation(id: u64) -> f32 {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    f32::from((id.wrapping_mul(GOLDEN_RATIO) >> 56) as u8) / 256.0
}
