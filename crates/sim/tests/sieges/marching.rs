//! The order for many.

use std::collections::BTreeSet;
use std::sync::Arc;

use throng_sim::{GameEvent, Input, March, MarchCommand, OrderResult, Outcome, Refusal, Simulation};
use throng_spatial::{Obstacle, Rect, RegionId, RegionShape};

use super::{BASE, GROUNDS, at, base, wall, zombies};
use crate::harness::{PLAYER, Run, compile};

const WEST: &str = "area: { from: [100, 170], to: [140, 230] }";

fn to_base(fights: bool) -> March {
    March::to_area(BASE.into(), fights)
}

/// The base with a gap of 4 m in its east wall.
fn base_with_gap() -> Vec<Obstacle> {
    let mut walls = base(None);
    walls[1] = wall(2, [210.0, 189.0], [211.0, 198.0]);
    walls.push(wall(5, [210.0, 202.0], [211.0, 211.0]));
    walls
}

#[test]
fn a_horde_finds_the_gap_spreads_over_the_area_and_stays() {
    for (ground, archetype) in GROUNDS.into_iter().zip(["solid: true", ""]) {
        let mut run = zombies(ground, archetype, &format!("{WEST}, groups: 100"));
        run.place(&base_with_gap());
        run.march(to_base(false));
        run.besiege_until(1_200, |run| run.order_ends().len() == 100);
        assert_eq!(run.order_ends(), [OrderResult::Done; 100]);
        run.besiege_for(200);
        assert!(run.are_all_in(BASE.padded(1.0)));
        let cells: BTreeSet<_> =
            run.slots().map(|slot| (run.position(slot) / 4.0).as_ivec2().to_array()).collect();
        assert!(cells.len() >= 22, "only {} cells of 4 m", cells.len());
    }
}

#[test]
fn a_horde_waits_at_a_sealed_area_and_goes_on_when_a_way_opens() {
    for (ground, archetype) in GROUNDS.into_iter().zip(["solid: true", ""]) {
        let mut run = zombies(ground, archetype, &format!("{WEST}, groups: 40"));
        run.place(&base(None));
        run.march(to_base(true));
        run.besiege_for(500);
        assert!(run.order_ends().is_empty() && run.are_all_in(BASE.padded(10.0)));
        let before = run.npcs();
        run.besiege_for(250);
        let restless = run.npcs().into_iter().zip(before).filter(|(now, before)| now.motion != before.motion);
        assert_eq!(restless.count(), 0);
        run.remove(2);
        run.besiege_until(600, |run| run.order_ends() == [OrderResult::Done; 40]);
    }
}

#[test]
fn a_horde_queues_through_a_gate_on_its_way_to_a_sealed_area() {
    let mut run = zombies("", "solid: true", "area: { from: [140, 192], to: [155, 208] }, groups: 50");
    run.place(&base(None));
    run.place(&[wall(5, [160.0, 100.0], [161.0, 199.3]), wall(6, [160.0, 200.7], [161.0, 300.0])]);
    run.march(to_base(false));
    run.besiege_until(700, |run| {
        run.npcs().iter().all(|npc| npc.march().is_some_and(|march| march.is_waiting))
    });
    assert!(run.are_all_in(BASE.padded(12.0)));

    run.besiege_for(300);
    run.sim.drain_unsaved();
    run.besiege_for(100);
    assert_eq!(run.sim.drain_unsaved(), []);
}

#[test]
fn a_brain_that_goes_home_when_far_from_it_still_fights_on_a_march() {
    let brain = "tree: { selector: [{ when: home.distance > 60m until 16m, do: go_home },
    { when: target.in_range, do: attack }, { do: chase }, { do: stand }] }";
    let mut run = zombies("", brain, "area: [20, 200]");
    run.put_player(at(130.0, 206.0));
    run.march(to_base(true));
    run.until(400, |run| !run.strikes().is_empty());
}

#[test]
fn a_member_that_respawns_far_from_its_marched_group_joins_it_and_stays() {
    let mut run = zombies("reach: 60m", "wander: 3m", "area: [20, 200], size: 2, respawn: 1s");
    run.march(to_base(false));
    run.until(600, |run| run.npcs().iter().all(|npc| npc.march().is_none()));
    run.hit(1, 1_000.0);
    run.steps(100);
    for _ in 0..300 {
        assert!(run.sim.npc(1).is_alive() && run.are_all_in(BASE.padded(10.0)), "{}", run.position(1));
        run.step();
    }
}

#[test]
fn a_marcher_turns_on_a_shooter_off_its_way_only_if_told_to_fight() {
    for fights in [false, true] {
        let mut run = zombies("", "leash: 10m, sight: 0m", "area: [20, 200]");
        run.put_player(at(100.0, 206.0));
        run.march(March::to_area(Rect::around(at(200.0, 200.0), 1.0).into(), fights));
        run.until(300, |run| run.position(0).x >= 100.0);
        run.hit(0, 5.0);
        run.steps(40);
        assert_eq!(!run.strikes().is_empty(), fights);
        run.players.clear();
        run.until(400, |run| {
            assert!(run.position(0).x > 95.0, "it has turned back");
            run.order_ends() == [OrderResult::Done]
        });
    }
}

#[test]
fn a_marcher_gives_up_a_target_that_it_cannot_reach_and_goes_on_without_evading() {
    let mut run = zombies("", "", "area: [170, 185]");
    run.place(&base(None).into_iter().map(|it| Obstacle { blocks_sight: false, ..it }).collect::<Vec<_>>());
    run.put_player(BASE.centre());
    run.march(March::to_area(Rect::around(at(300.0, 185.0), 2.0).into(), true));
    run.until(100, |run| run.position(0).x >= 195.0);
    run.hit(0, 5.0);
    run.besiege_until(600, |run| run.order_ends() == [OrderResult::Done]);
    assert!(run.game_events.iter().any(|(_, it)| *it == GameEvent::CombatLeft { evaded: false }));
    assert!(!run.game_events.iter().any(|(_, it)| *it == GameEvent::CombatLeft { evaded: true }));
}

#[test]
fn a_march_after_a_player_breaks_in_follows_and_ends_when_the_player_dies() {
    let mut run = zombies("", "breach: { damage: 50 }", &format!("{WEST}, groups: 10"));
    run.place(&base(Some(200.0)));
    run.put_player(at(120.0, 300.0));
    run.march(March::to_player(PLAYER, true));
    run.besiege_for(50);
    run.put_player(at(191.0, 200.0));
    run.besiege_until(600, |run| !run.strikes().is_empty());
    assert!(!run.obstacle_hits().is_empty() && run.order_ends().is_empty());
    (run.players[0].health, run.players[0].targetable) = (0.0, false);
    run.besiege_until(20, |run| run.order_ends() == [OrderResult::Done; 10]);
}

#[test]
fn a_group_reports_one_end() {
    let mut run = zombies("", "", "area: [150, 200], size: 4");
    run.march(to_base(false));
    run.hit(0, 1_000.0);
    run.march(to_base(false));
    run.step();
    assert_eq!(run.order_ends(), [OrderResult::Replaced]);
    run.until(300, |run| run.npcs().iter().all(|npc| npc.march().is_none()));
    assert_eq!(run.order_ends(), [OrderResult::Replaced, OrderResult::Done]);

    let far = run.march_command(March::to_area(Rect::around(at(20.0, 20.0), 5.0).into(), false));
    run.sim.apply(run.now, Input::March(&MarchCommand { timeout_ticks: Some(30), ..far }));
    assert_eq!(run.until(40, |run| run.order_ends().len() == 3), 30);
    assert_eq!(run.order_ends()[2], OrderResult::TimedOut);

    let unreported = MarchCommand { march: to_base(false), ..run.march_command(to_base(false)) };
    run.sim.apply(run.now, Input::March(&unreported));
    run.until(300, |run| run.npcs().iter().all(|npc| npc.march().is_none()));
    assert_eq!(run.order_ends().len(), 3);
}

#[test]
fn a_march_chooses_the_groups_that_meet_all_its_conditions() {
    let yaml = "size: 400m\narchetypes: { rat: { wander: 0m }, bat: { wander: 0m } }\nspawners:
  - { name: a, archetype: rat, area: [10, 10] }
  - { name: b, archetype: bat, area: [20, 10] }
  - { name: c, members: [{ archetype: bat }, { archetype: rat }], area: [300, 10] }";
    let world = compile(yaml).unwrap();
    let chosen = |edit: &dyn Fn(&mut MarchCommand, &Run)| {
        let mut run = Run::new(&world);
        let mut command = run.march_command(to_base(false));
        edit(&mut command, &run);
        if let Outcome::Refused(refusal) = run.sim.apply(run.now, Input::March(&command)) {
            return Err(refusal);
        }
        let marchers = run.slots().filter(|&slot| run.sim.npc(slot).march().is_some());
        let mut names: Vec<_> = marchers
            .map(|slot| {
                run.sim
                    .group(run.sim.group_of(slot))
                    .0
                    .spawner_name_and_data(&world.rules)
                    .unwrap()
                    .0
                    .to_owned()
            })
            .collect();
        names.sort();
        Ok(names.concat())
    };
    let (name, west) = (|name: &str| Some(name.to_owned()), Some(Rect::around(at(0.0, 0.0), 50.0).into()));
    let is_in_c = |run: &Run, slot| run.position(slot).x > 200.0;
    assert_eq!(chosen(&|it, _| it.spawner = name("B")).unwrap(), "b");
    assert_eq!(chosen(&|it, _| it.archetype = name("rat")).unwrap(), "acc");
    assert_eq!(chosen(&|it, _| (it.archetype, it.within) = (name("rat"), west)).unwrap(), "a");
    let one_of_c = |run: &Run| run.sim.npc(run.slots().find(|&slot| is_in_c(run, slot)).unwrap()).id;
    assert_eq!(chosen(&|it, run| it.npcs = vec![one_of_c(run)]).unwrap(), "cc");
    assert_eq!(chosen(&|it, _| it.spawner = name("d")), Err(Refusal::UnknownSpawner("d".to_owned())));
    assert_eq!(chosen(&|it, _| it.archetype = name("cat")), Err(Refusal::UnknownArchetype("cat".to_owned())));
}

/// The search steps, thinks and segments of a march of this many NPCs, until they have passed a long wall.
fn cost_of_march(npcs: u32) -> [u64; 3] {
    let spawner = format!("area: {{ from: [20, 120], to: [100, 280] }}, groups: {npcs}");
    let mut run = zombies("", "keep_apart: false, run: 12m/s, tree: { do: stand }", &spawner);
    run.place(&[wall(1, [150.0, 100.0], [151.0, 200.0]), wall(2, [150.0, 200.0], [151.0, 300.0])]);
    run.march(March::to_area(Rect::around(at(200.0, 200.0), 20.0).into(), true));
    let mut segments = 0;
    run.until(400, |run| {
        segments += run.slots().filter(|&slot| run.sim.npc(slot).motion.start() == run.now).count() as u64;
        !run.sim.keeps_region_awake()
    });
    assert_eq!(run.order_ends().len(), npcs as usize);
    [run.stats.path_steps, run.think_count(), segments]
}

#[test]
fn five_thousand_marchers_search_little_more_than_fifty_and_mostly_sleep() {
    let ([few_steps, ..], [steps, thinks, segments]) = (cost_of_march(50), cost_of_march(5_000));
    println!("50: {few_steps} steps. 5,000: {steps} steps, {thinks} thinks, {segments} segments");
    assert!(few_steps > 0 && steps < 3 * few_steps, "{steps} steps against {few_steps}");
    assert!(thinks < 15 * 5_000 && segments < 6 * 5_000, "{thinks} thinks, {segments} segments");
}

#[test]
fn a_new_region_on_every_tick_changes_nothing_in_a_siege() {
    let [stayed, moved] = [false, true].map(|moves| {
        let mut run =
            zombies("", "breach: { damage: 50 }", "area: { from: [178, 195], to: [184, 205] }, groups: 8");
        run.place(&base(Some(300.0)));
        run.march(to_base(true));
        run.besiege_until(300, |run| {
            if moves {
                let (rules, old) = (run.sim.rules(), &run.sim);
                let mut next =
                    Simulation::new(Arc::clone(rules), RegionShape::new(RegionId(0), rules.bounds()), 0.0);
                let set: Vec<Obstacle> = old.terrain().obstacles().copied().collect();
                next.apply(run.now, Input::Obstacles { set: &set, removed: &[] });
                for (group, members) in old.groups().map(|key| old.group(key)) {
                    next.insert(group.clone(), members);
                }
                run.sim = next;
            }
            run.order_ends().len() == 8
        });
        (run.obstacle_hits(), run.npcs())
    });
    assert!(!stayed.0.is_empty());
    assert_eq!(stayed, moved);
}
