//! Scaling a world to a number of NPCs, as the benchmark does.

use throng_spatial::Vec2;
use throng_world::{Files, World};

use crate::harness::summary;

#[test]
fn scaling_keeps_the_density_and_the_region_size() {
    for (asked, npcs, regions) in
        [(4, 5, 1), (1_002, 1_000, 1), (40_000, 40_000, 64), (1_000_000, 1_000_000, 1_600)]
    {
        let world = World::compile_scaled(&Files::open_field(), asked).unwrap();
        assert_eq!((world.rules.npc_ids().count(), world.regions.shapes().len()), (npcs, regions));
        let square_km = (world.rules.bounds().size() / 1000.0).element_product();
        assert!((npcs as f32 / square_km - 2_500.0).abs() < 1.0);
    }
    let unscaled = World::compile(&Files::open_field()).unwrap();
    assert_eq!(summary(&World::compile_scaled(&Files::open_field(), 10_000).unwrap()), summary(&unscaled));
}

#[test]
fn scaling_stretches_areas_and_routes_too() {
    let world = World::compile_scaled(&Files::demo(), 300).unwrap();
    assert!(world.rules.npc_ids().count().abs_diff(300) <= 6);
    let inside = |point: &Vec2| world.rules.bounds().padded(-1.0).contains(*point);
    assert!(world.rules.routes.iter().flat_map(|route| &route.waypoints).all(|at| inside(&at.truncate())));
    assert!(world.rules.spawn_points().filter(|point| !inside(&point.home.truncate())).count() < 5);
}

#[test]
fn an_impossible_scale_is_refused_with_the_reason() {
    let refusal = |files, npcs| World::compile_scaled(&files, npcs).err().unwrap().to_string();
    assert!(refusal(Files::open_field(), 0).contains("less than one group"));
    assert!(refusal(Files::open_field(), u64::MAX).contains("the limit is 10000000"));
    assert!(refusal(Files::from_texts([("world.yaml".into(), "size: 1km".into())]), 5).contains("no NPCs"));
}
