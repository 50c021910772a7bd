//! Tests of saving and loading groups on a 3D level.

use throng_sim::OrderKind;
use throng_spatial::{Engine, Vec3};

use super::*;

#[test]
fn reloading_on_every_tick_changes_nothing_on_stairs_and_ladders() {
    let files = Files::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../worlds/keep").as_ref()).unwrap();
    let rules = World::compile(&files).unwrap().rules;
    let tower = Engine::Godot.to_native(Vec3::new(16.0, 5.0, -26.0));
    let [mut kept, mut reloaded] = [(); 2].map(|()| {
        let mut run = Run::new(&rules);
        // New NPCs are placed in the first tick, and requests for placement are not stored.
        run.steps(1);
        for npc in run.npcs().iter().filter(|npc| npc.archetype(&rules).name == "guard") {
            let order = Command::Order { order_kind: Some(OrderKind::GoTo(tower)), timeout_ticks: None };
            run.sim.apply(run.now, Input::Command(run.order(npc, npc.id.0), order));
        }
        run
    });
    let mut climbers = BTreeSet::new();
    for _ in 0..300 {
        reloaded.reload(&rules);
        kept.steps(1);
        reloaded.steps(1);
        for (npc, copy) in kept.npcs().iter().zip(reloaded.npcs()) {
            assert_eq!((npc.motion, &npc.path, &npc.extras), (copy.motion, &copy.path, &copy.extras));
            climbers.extend(npc.link().map(|_| npc.id));
        }
    }
    assert_eq!(climbers.len(), 5);
}
