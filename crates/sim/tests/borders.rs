//! Finding the groups that have left a region.

use std::collections::BTreeSet;

use throng_sim::{BorderScan, GroupKey};
use throng_spatial::{Rect, SpaceId, Vec2};
use throng_world::{Files, World};

use crate::harness::{Crowd, Run, crossing};

fn anchor(run: &Run, key: GroupKey) -> Vec2 {
    let (group, members) = run.sim.group(key);
    let leader = &members[usize::from(group.leader)];
    if leader.is_alive() { leader.motion } else { group.home }.ground(run.now)
}

#[test]
fn a_border_scan_finds_every_handoff_candidate_and_bounds_every_npc() {
    let territory = Rect::new(Vec2::splat(80.0), Vec2::splat(360.0));
    let mut run = Run::within(&World::compile(&Files::demo()).unwrap(), territory);
    let mut crowd = Crowd::join(&mut run, 300, 60.0);
    for _ in 0..700 {
        crowd.play(&mut run);
        let BorderScan { bounds, candidates } = run.sim.scan_borders(run.now);
        let anchors = run.sim.groups().map(|key| (key, anchor(&run, key)));
        let candidates: Vec<_> =
            candidates.iter().map(|candidate| (candidate.group, candidate.anchor.truncate())).collect();
        assert_eq!(candidates, anchors.filter(|&(_, at)| !territory.contains(at)).collect::<Vec<_>>());
        let shown = run.slots().filter(|&slot| !run.sim.npc(slot).hidden);
        assert_eq!(bounds, shown.fold(territory, |bounds, slot| bounds.including(run.position(slot))));
    }
}

#[test]
fn caravans_cross_every_border_both_ways_several_times_a_second() {
    let world = crossing();
    assert_eq!((world.rules.npc_ids().count(), world.regions.shapes().len()), (10_000, 16));
    let mut run = Run::new(&world);
    let locate = |point| world.regions.locate(SpaceId(0), point).unwrap();
    let mut owners: Vec<_> = run.sim.groups().map(|key| (key, locate(anchor(&run, key)))).collect();
    let mut borders = BTreeSet::new();
    run.steps(100);
    for _ in 0..12 {
        let mut handoffs = 0;
        run.steps(50);
        for (key, owner) in &mut owners {
            let (at, region) = (anchor(&run, *key), world.regions.shape(*owner).unwrap().rect);
            if !region.padded(world.border_margin_m).contains(at) {
                borders.insert((std::mem::replace(owner, locate(at)), locate(at)));
                handoffs += 1;
            }
        }
        assert!(handoffs >= 15, "only {handoffs} handoffs in 5 s");
    }
    assert_eq!(borders.len(), 48);
}
