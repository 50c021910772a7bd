//! Spatial queries of a region's NPCs.

use throng_spatial::{Rect, Vec2};
use throng_world::{Files, World};

use crate::harness::{Crowd, Run};

#[test]
fn a_query_finds_what_a_scan_finds_at_every_tick() {
    // Few players let the index grow old; many invalidate it with deaths and respawns.
    for players in [5, 200] {
        let mut run = Run::new(&World::compile(&Files::demo()).unwrap());
        let mut crowd = Crowd::join(&mut run, players, 60.0);
        for _ in 0..600 {
            let before: Vec<Vec2> = run.slots().map(|slot| run.position(slot)).collect();
            let layout_version = run.sim.layout_version();
            crowd.play(&mut run);
            let farthest_m = (0..)
                .zip(before)
                .map(|(slot, before)| run.position(slot).distance(before))
                .fold(0.0, f32::max);
            assert!(
                farthest_m <= run.sim.top_speed_m_per_tick() || run.sim.layout_version() != layout_version
            );

            for viewer in 0..5 {
                let inner = Rect::around(run.players[viewer].position, 150.0);
                let (outer, mut found) = (inner.padded(10.0), Vec::new());
                run.sim.query(run.now, outer, inner, |slot, is_inner| found.push((slot, is_inner)));
                found.sort_unstable();
                let shown = run
                    .slots()
                    .filter(|&slot| !run.sim.npc(slot).hidden && outer.contains(run.position(slot)));
                assert_eq!(
                    found,
                    shown.map(|slot| (slot, inner.contains(run.position(slot)))).collect::<Vec<_>>()
                );
            }
        }
    }
}
