//! What a player can see, or is about to.

use throng_sim::{SightTarget, ViewPoints};
use throng_spatial::{AimedShape, Engine, Shape, Vec2, Vec3};
use throng_world::{Files, World};

#[test]
fn a_floor_hides_npcs_and_shapes_from_viewers_above_and_below_even_in_a_jump() {
    let files = Files::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../worlds/keep").as_ref()).unwrap();
    let rules = World::compile(&files).unwrap().rules;
    let terrain = &rules.maps[0].terrain;
    let in_hall = |east_m: f32, up_m: f32| Engine::Godot.to_native(Vec3::new(east_m, up_m, -20.0));
    for (viewer_m, npc_m, is_seen) in
        [(0.0, 0.0, true), (4.0, 4.0, true), (0.0, 4.0, false), (4.0, 0.0, false), (2.8, 4.0, false)]
    {
        let view_points = ViewPoints::new(terrain, in_hall(-8.0, viewer_m), Vec2::ZERO, 0.3).unwrap();
        let position = in_hall(-7.0, npc_m);
        let target = SightTarget { position, ahead: position.truncate(), breadth_m: 1.0 };
        let area =
            AimedShape { shape: Shape::Circle { radius_m: 2.0 }, origin: position, direction: Vec2::X };
        assert_eq!(view_points.can_see(terrain, target, &mut 0), is_seen, "{viewer_m} {npc_m}");
        assert_eq!(view_points.can_notice(terrain, &area, &mut 0), is_seen, "{viewer_m} {npc_m}");
    }
}
