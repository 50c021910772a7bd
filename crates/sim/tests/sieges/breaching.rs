//! NPCs with `breach`, which break the obstacles in their way.

use std::collections::BTreeSet;

use throng_sim::{Command, EntityRef, GameEvent, Input, March, OrderKind, OrderResult};
use throng_spatial::{Obstacle, Vec2};

use super::{BASE, GROUNDS, at, base, wall, zombies};
use crate::harness::{PLAYER, Run, compile, problems};

const BREACH: &str = "breach: { damage: 20 }";

fn struck(run: &Run) -> BTreeSet<u64> {
    run.obstacle_hits().into_iter().map(|(.., obstacle)| obstacle).collect()
}

#[test]
fn a_breacher_picks_the_weak_wall_and_strikes_at_its_attacks_rhythm() {
    for (ground, marches) in GROUNDS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut run = zombies(ground, BREACH, "area: [160, 200]");
        run.place(&base(Some(2_000.0)));
        run.place(&[base(Some(100.0))[3]]);
        if marches {
            run.march(March::to_area(BASE.into(), false))
        } else {
            run.send_first_to(BASE.centre())
        }
        run.besiege_until(400, |run| !run.order_ends().is_empty());
        assert_eq!((run.order_ends(), struck(&run)), (vec![OrderResult::Done], [4].into()));
        let ticks: Vec<u64> = run.obstacle_hits().into_iter().map(|(tick, ..)| tick).collect();
        assert_eq!(ticks.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>(), [15; 4]);
        assert!(run.are_all_in(BASE));
    }
}

#[test]
fn a_breacher_walks_round_a_wall_if_that_is_quicker_than_breaking_it() {
    for (health, is_struck) in [(20.0, true), (1_000.0, false)] {
        let mut run = zombies("", BREACH, "area: [100, 200]");
        run.place(&[wall(1, [110.0, 180.0], [111.0, 220.0]).with_health(health)]);
        run.send_first_to(at(120.0, 200.0));
        run.besiege_until(300, |run| run.order_ends() == [OrderResult::Done]);
        assert_eq!(!struck(&run).is_empty(), is_struck);
    }
}

#[test]
fn a_breacher_stands_at_the_wall_faces_it_and_is_shown_each_hit() {
    let yaml = "size: 400m\nspawners: [{ archetype: ram, area: [186, 180] }]
archetypes: { ram: { wander: 0m, turn: 90deg/s, attack: none, breach: {} } }";
    let world = compile(yaml).unwrap();
    let mut run = Run::new(&world);
    run.place(&base(None));
    run.place(&[base(Some(50.0))[0]]);
    run.send_first_to(BASE.centre());
    for hits in 1..=5 {
        run.besiege_until(100, |run| run.obstacle_hits().len() == hits);
        let npc = run.sim.npc(0);
        let towards = base(None)[0].nearest_point(run.position(0)) - run.position(0);
        assert!(npc.motion.is_standing() && towards.length() < 1.1);
        assert!(npc.facing_direction().dot(towards.normalize()) > 0.7);
        assert_eq!(
            (run.animation(&world), npc.replicated_state(&world.rules).animation_since),
            ("attack", run.now)
        );
    }
    run.besiege_for(4);
    assert_eq!(run.animation(&world), "patrol");
}

#[test]
fn a_chaser_breaks_into_a_sealed_base_and_never_evades() {
    for (ground, blocks_sight) in GROUNDS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut run = zombies(ground, BREACH, "area: [184, 200]");
        run.place(
            &base(Some(300.0)).into_iter().map(|it| Obstacle { blocks_sight, ..it }).collect::<Vec<_>>(),
        );
        run.put_player(at(197.0, 200.0));
        if blocks_sight {
            run.hit(0, 1.0);
        }
        run.besiege_until(400, |run| !run.strikes().is_empty());
        assert_eq!(run.obstacle_hits().len(), 15);
        assert!(!run.game_events.iter().any(|(_, event)| matches!(event, GameEvent::CombatLeft { .. })));
    }
}

#[test]
fn a_brain_that_goes_to_a_place_breaches_and_one_that_goes_home_does_not() {
    let areas = "areas: { yard: { from: [195, 195], to: [205, 205] } }";
    let brain = format!("{BREACH}, tree: {{ sequence: [{{ do: go_to, to: yard }}, {{ do: stand }}] }}");
    let mut run = zombies(areas, &brain, "area: [170, 200]");
    run.place(&base(Some(60.0)));
    run.besiege_until(300, |run| run.are_all_in(BASE));

    let mut run = zombies("", BREACH, "area: [200, 200]");
    run.send_first_to(at(170.0, 200.0));
    run.until(100, |run| !run.order_ends().is_empty());
    run.place(&base(Some(20.0)));
    run.besiege_for(300);
    assert_eq!(run.obstacle_hits(), []);
}

#[test]
fn every_order_that_moves_an_npc_breaches() {
    let routes = "routes: { raid: { waypoints: [[180, 200], [200, 200]], shape: one_way } }";
    let order = |kind| Command::Order { order_kind: Some(kind), timeout_ticks: None };
    for command in [
        order(OrderKind::Follow(PLAYER)),
        order(OrderKind::Attack(EntityRef::Player(PLAYER))),
        Command::OrderRoute { name: "raid", timeout_ticks: None },
    ] {
        let mut run = zombies(routes, BREACH, "area: [170, 200]");
        run.place(&base(Some(200.0)));
        run.put_player(BASE.centre());
        let target = run.command_target(0);
        run.sim.apply(run.now, Input::Command(target, command));
        run.besiege_until(400, |run| run.are_all_in(BASE));
        assert_eq!((run.obstacle_hits().len(), run.order_ends()), (10, vec![]), "{command:?}");
    }
}

#[test]
fn chasers_that_wait_behind_the_breachers_do_not_give_up() {
    for solid in [false, true] {
        let mut run =
            zombies("", &format!("{BREACH}, solid: {solid}"), "area: [182, 200], size: 12, spread: 8m");
        run.place(&base(None));
        let (south, north) =
            (wall(5, [189.0, 189.0], [190.0, 198.5]), wall(6, [189.0, 201.5], [190.0, 211.0]));
        run.place(&[south, north, wall(1, [189.0, 198.5], [190.0, 201.5]).with_health(1_400.0)]);
        run.put_player(at(196.0, 200.0));
        run.hit(0, 1.0);
        let ticks = run.besiege_until(600, |run| run.sim.terrain().obstacle(1).is_none());
        let strikers: BTreeSet<_> = run.obstacle_hits().into_iter().map(|(_, slot, _)| slot).collect();
        assert!(ticks > 150 && (3..12).contains(&strikers.len()), "{ticks} ticks, {strikers:?}");
        run.besiege_until(300, |run| run.are_all_in(BASE));
        assert!(!run.game_events.iter().any(|(_, event)| matches!(event, GameEvent::CombatLeft { .. })));
    }
}

#[test]
fn an_npc_without_breach_strikes_nothing() {
    let mut run = zombies("", "breach: none", "area: [170, 200]");
    run.place(&base(Some(20.0)));
    run.send_first_to(BASE.centre());
    run.besiege_until(100, |run| !run.order_ends().is_empty());
    assert_eq!((run.order_ends(), run.obstacle_hits()), (vec![OrderResult::Unreachable], vec![]));
}

#[test]
fn many_breachers_spread_along_the_wall() {
    for solid in [false, true] {
        let archetype = format!("{BREACH}, solid: {solid}");
        let mut run = zombies("", &archetype, "area: { from: [150, 197], to: [165, 203] }, groups: 30");
        run.place(&base(None));
        let panels = (0..11_u8).map(|it| (u64::from(it) + 10, 189.0 + 2.0 * f32::from(it)));
        let panels: Vec<_> =
            panels.map(|(id, y)| wall(id, [189.0, y], [190.0, y + 2.0]).with_health(2_000.0)).collect();
        run.remove(1);
        run.place(&panels);
        run.march(March::to_area(BASE.into(), false));
        run.besiege_for(250);
        let lately = run.obstacle_hits().into_iter().filter(|&(tick, ..)| tick + 15 > run.now.0);
        let strikers: Vec<Vec2> = lately.map(|(_, slot, _)| run.position(slot)).collect();
        assert!(strikers.len() >= 14 && struck(&run).len() >= 7, "{strikers:?} struck {:?}", struck(&run));
        for (index, striker) in strikers.iter().enumerate() {
            assert!(strikers[..index].iter().all(|other| other.distance(*striker) > 0.6), "{strikers:?}");
        }
        run.besiege_until(1_500, |run| run.order_ends().len() == 30);
        assert!(run.order_ends() == [OrderResult::Done; 30] && run.are_all_in(BASE.padded(1.0)));
    }
}

#[test]
fn a_horde_that_queues_for_one_gap_breaks_the_walls_beside_it_and_a_few_do_not() {
    for (npcs, widens) in [(5, false), (120, true)] {
        let spawner = format!("area: {{ from: [165, 190], to: [182, 210] }}, groups: {npcs}");
        let mut run = zombies("", &format!("{BREACH}, solid: true"), &spawner);
        run.place(&base(None));
        let (south, north) =
            (wall(1, [189.0, 189.0], [190.0, 199.3]), wall(5, [189.0, 200.7], [190.0, 211.0]));
        run.place(&[south.with_health(600.0), north.with_health(600.0)]);
        run.march(March::to_area(BASE.into(), false));
        run.besiege_until(900, |run| run.order_ends().len() == npcs);
        assert_eq!(run.sim.terrain().obstacle_count() < 5, widens, "{} hits", run.obstacle_hits().len());
        assert_eq!(run.obstacle_hits().is_empty(), !widens);
    }
}

#[test]
fn a_breach_that_does_no_damage_is_refused() {
    assert!(problems("size: 50m\narchetypes: { ram: { breach: { damage: 0 } } }").contains("0.001"));
}
