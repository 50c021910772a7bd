//! Feeds the monitors doctored traces, which stay faulty however the simulation changes. Each fault is paired with the
//! nearest behaviour that is allowed.

use throng_spatial::Vec2;
use throng_world::Files;
use throng_world::scenario::FindingKind::*;

use super::*;

/// A wall along x = 50 with a shut door in it, a river along x = 80 with no bridge, and a road.
const WORLD: &str = "
size: 100m
reach: 60m
walls: [{ from: [50, 0], to: [51, 40] }]
pits: [{ from: [80, 0], to: [86, 100] }]
doors: { gate: { from: [50, 10], to: [51, 14] } }
routes: { road: { waypoints: [[10, 60], [70, 60]], pause: 3s } }
archetypes:
  wolf: { run: 4m/s }
  ghost: { keep_apart: false, leash: { reset: false } }
";
const ANN: PlayerId = PlayerId(1);
const WOLF: NpcId = NpcId(1);

/// One tick of a trace, for a test to edit. It starts with one idle wolf, and Ann far away.
struct Frame<'w> {
    world: &'w World,
    /// Ticks from the start, at 10 Hz.
    tick: u32,
    wolf: NpcView,
    other: Option<NpcView>,
    ann: Vec3,
    events: Vec<GameEvent>,
}

impl Frame<'_> {
    fn runs(&mut self, action: &'static str, plays: &str) {
        let plays = self.world.action_names.iter().position(|name| name == plays).unwrap() as u16;
        (self.wolf.action, self.wolf.plays) = (action, plays);
    }

    fn stands_at(&mut self, x: f32, y: f32) {
        self.wolf.position = Vec3::new(x, y, 0.0);
    }

    fn fights_ann_at(&mut self, x: f32, y: f32, z: f32) {
        (self.wolf.target, self.wolf.is_engaged, self.ann) =
            (Some(EntityRef::Player(ANN)), true, Vec3::new(x, y, z));
    }

    fn bites_every(&mut self, ticks: u32) {
        let bite = GameEvent::Attacked { npc: WOLF, ability: "attack".to_owned(), player: ANN };
        self.events.extend((self.tick % ticks == ticks - 1).then_some(bite));
    }

    fn has_neighbour(&mut self, apart_m: f32) {
        self.other =
            Some(NpcView { id: NpcId(2), position: self.wolf.position + Vec3::Y * apart_m, ..self.wolf });
    }

    fn is_ghost(&mut self) {
        self.wolf.archetype = self.world.rules.find_archetype("ghost").unwrap();
    }
}

/// The kinds of fault in 12 s of the trace that `edit` writes.
fn kinds(edit: impl Fn(&mut Frame)) -> Vec<FindingKind> {
    let world = World::compile(&Files::from_texts([("world.yaml".to_owned(), WORLD.to_owned())])).unwrap();
    let (walls, mut monitors) = (Walls::new(&world.rules.maps[0].terrain), Monitors::default());
    for tick in 0..120 {
        let (archetype, home) = (world.rules.find_archetype("wolf").unwrap(), Vec2::new(20.0, 20.0));
        let wolf = NpcView {
            id: WOLF,
            life: 1,
            archetype,
            m_per_s: 4.0,
            health: 1.0,
            home,
            leader: home,
            ..NpcView::default()
        };
        let mut frame = Frame {
            world: &world,
            tick,
            wolf,
            other: None,
            ann: Vec3::new(5.0, 95.0, 0.0),
            events: Vec::new(),
        };
        frame.stands_at(home.x, home.y);
        frame.runs("stand", "idle");
        edit(&mut frame);
        monitors.events = frame.events;
        let ann = PlayerView { id: ANN, position: frame.ann, is_targetable: true };
        let now = Tick(100 + u64::from(tick));
        monitors.observe(
            (&world, &walls, now),
            [frame.wolf].into_iter().chain(frame.other),
            [ann].into_iter(),
        );
    }
    monitors.faults.iter().map(|fault| fault.kind).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Asserts that `fault` is found as `kind` alone, and that it is not found after any of the `excuses`.
#[track_caller]
fn assert_finds(kind: FindingKind, fault: impl Fn(&mut Frame), excuses: &[fn(&mut Frame)]) {
    assert_eq!(kinds(&fault), [kind]);
    for (index, excuse) in excuses.iter().enumerate() {
        let excused = kinds(|frame| {
            fault(frame);
            excuse(frame);
        });
        assert_eq!(excused, [], "excuse {index}");
    }
}

#[test]
fn a_chaser_that_stands_is_stuck_unless_it_is_held_queuing_or_as_near_as_it_can_get() {
    let stands_off = |frame: &mut Frame| {
        frame.runs("chase", "chase");
        frame.fights_ann_at(35.0, 20.0, 0.0);
    };
    let at_the_bank = |frame: &mut Frame| {
        frame.stands_at(79.0, 20.0);
        frame.fights_ann_at(90.0, 20.0, 0.0);
    };
    let excuses: [fn(&mut Frame); 5] = [
        |frame| frame.wolf.is_pinned = true,
        |frame| frame.wolf.is_casting = true,
        |frame| frame.has_neighbour(1.0),
        |frame| frame.fights_ann_at(60.0, 20.0, 0.0),
        at_the_bank,
    ];
    assert_finds(Stuck, stands_off, &excuses);
}

#[test]
fn an_attacker_that_never_strikes_is_stuck() {
    let stares = |frame: &mut Frame| {
        frame.runs("attack", "attack");
        frame.fights_ann_at(21.5, 20.0, 0.0);
    };
    assert_finds(Stuck, stares, &[|frame| frame.bites_every(15)]);
}

#[test]
fn a_member_that_its_route_leaves_behind_is_stuck_and_a_member_that_is_ahead_waits() {
    let left_behind = |frame: &mut Frame| {
        frame.runs("patrol", "patrol");
        frame.stands_at(10.0, 60.0);
        (frame.wolf.route, frame.wolf.home) = (Some(0), Vec2::new(20.0 + 0.2 * frame.tick as f32, 60.0));
    };
    assert_finds(Stuck, left_behind, &[|frame| frame.stands_at(70.0, 60.0)]);
}

#[test]
fn a_leader_that_overstays_its_pause_is_stuck_and_the_pause_begins_when_its_group_arrives() {
    let lingers = |frame: &mut Frame| {
        frame.runs("patrol", "patrol");
        frame.stands_at(70.0, 60.0);
        (frame.wolf.route, frame.wolf.is_leader, frame.wolf.home) = (Some(0), true, Vec2::new(70.0, 60.0));
    };
    assert_finds(
        Stuck,
        lingers,
        &[|frame| frame.wolf.home.x -= 0.2 * 50_u32.saturating_sub(frame.tick) as f32],
    );
}

#[test]
fn an_npc_that_does_not_go_home_is_stuck_unless_it_is_shut_away() {
    let dawdles = |frame: &mut Frame| {
        frame.runs("go_home", "returning");
        frame.stands_at(20.0, 70.0);
    };
    assert_finds(Stuck, dawdles, &[|frame| frame.stands_at(90.0, 20.0)]);
}

#[test]
fn an_npc_that_walks_as_soon_as_it_is_woken_had_work_to_do() {
    let is_woken = |frame: &mut Frame| {
        frame.wolf.wake_at = Tick::NEVER;
        if frame.tick > 80 {
            frame.runs("patrol", "patrol");
            frame.stands_at(20.0 + 0.2 * (frame.tick - 80) as f32, 20.0);
        }
    };
    let excuses: [fn(&mut Frame); 2] = [
        |frame| frame.wolf.wake_at = Tick(181),
        |frame| frame.events.extend((frame.tick == 79).then_some(GameEvent::FactsChanged)),
    ];
    assert_finds(Stuck, is_woken, &excuses);
}

#[test]
fn changing_action_many_times_a_blow_is_a_flicker_and_twice_a_blow_is_not() {
    fn alternates(frame: &mut Frame, ticks: u32) {
        let name = if (frame.tick / ticks).is_multiple_of(2) { "chase" } else { "attack" };
        frame.runs(name, name);
        frame.fights_ann_at(21.5, 20.0, 0.0);
    }
    let jitters = |frame: &mut Frame| {
        alternates(frame, 2);
        frame.bites_every(20);
    };
    assert_finds(Flicker, jitters, &[|frame| alternates(frame, 10)]);
}

#[test]
fn entering_combat_over_and_over_is_a_flicker_unless_a_player_provokes_it() {
    let provoked = |frame: &mut Frame| {
        frame.events.extend(
            frame.tick.is_multiple_of(10).then_some(GameEvent::Commanded { npc: WOLF, hit_by: Some(ANN) }),
        );
    };
    assert_finds(Flicker, |frame| frame.wolf.is_engaged = frame.tick % 4 < 2, &[provoked]);
}

#[test]
fn turning_between_two_targets_is_a_flicker_and_working_through_many_is_not() {
    fn targets(frame: &mut Frame, count: u32) {
        let player = PlayerId((frame.tick / 3 % count + 1).into());
        (frame.wolf.target, frame.wolf.is_engaged) = (Some(EntityRef::Player(player)), true);
    }
    assert_finds(Flicker, |frame| targets(frame, 2), &[|frame| targets(frame, 100)]);
}

#[test]
fn stopping_and_starting_is_a_flicker_unless_the_npc_is_queuing() {
    let stutters = |frame: &mut Frame| {
        frame.runs("chase", "chase");
        frame.stands_at(5.0 + 0.4 * (frame.tick / 3) as f32, 20.0);
        frame.wolf.is_engaged = true;
    };
    assert_finds(Flicker, stutters, &[|frame| frame.has_neighbour(1.0)]);
}

#[test]
fn an_npc_in_a_wall_a_pit_or_a_shut_door_is_found() {
    for (x, y) in [(50.5, 30.0), (83.0, 30.0), (50.5, 12.0)] {
        assert_finds(InWall, |frame| frame.stands_at(x, y), &[|frame| frame.stands_at(49.5, 12.0)]);
    }
}

#[test]
fn two_npcs_on_one_spot_are_stacked_unless_they_may_be() {
    let excuses: [fn(&mut Frame); 3] =
        [|frame| frame.has_neighbour(0.7), |frame| frame.is_ghost(), |frame| frame.runs("stay", "idle")];
    assert_finds(Stacked, |frame| frame.has_neighbour(0.1), &excuses);
}

#[test]
fn a_jump_is_too_fast_unless_the_rules_allow_it() {
    let excuses: [fn(&mut Frame); 4] = [
        |frame| frame.wolf.owner = Some(ANN),
        |frame| frame.wolf.life += u32::from(frame.tick >= 50),
        |frame| frame.wolf.is_thrown = frame.tick == 50,
        |frame| frame.wolf.leader = Vec2::new(20.0, 85.0),
    ];
    assert_finds(TooFast, |frame| frame.stands_at(20.0, if frame.tick < 50 { 20.0 } else { 30.0 }), &excuses);
}

#[test]
fn a_run_slightly_above_the_top_speed_is_too_fast() {
    fn runs_at(frame: &mut Frame, m_per_s: f32) {
        frame.runs("chase", "chase");
        frame.stands_at(20.0, 20.0 + m_per_s * frame.tick as f32 / 10.0);
        frame.wolf.m_per_s = m_per_s;
        frame.wolf.leader = frame.wolf.ground();
    }
    assert_finds(TooFast, |frame| runs_at(frame, 4.5), &[|frame| runs_at(frame, 4.0)]);
}

#[test]
fn a_bite_is_measured_in_three_dimensions_between_the_bodies_edges() {
    let bites_upwards = |frame: &mut Frame| {
        frame.fights_ann_at(21.0, 20.0, 6.0);
        frame.bites_every(15);
    };
    assert_finds(OutOfReach, bites_upwards, &[|frame| frame.fights_ann_at(23.8, 20.0, 0.0)]);
}

#[test]
fn a_bite_through_a_wall_is_found_and_a_bite_at_its_face_or_over_a_pit_is_not() {
    let bites_through = |frame: &mut Frame| {
        frame.stands_at(49.5, 30.0);
        frame.fights_ann_at(51.5, 30.0, 0.0);
        frame.bites_every(15);
    };
    let over_a_pit = |frame: &mut Frame| {
        frame.stands_at(79.5, 30.0);
        frame.fights_ann_at(82.0, 30.0, 0.0);
    };
    assert_finds(ThroughWall, bites_through, &[|frame| frame.fights_ann_at(50.4, 30.0, 0.0), over_a_pit]);
}

#[test]
fn a_chaser_killed_from_over_a_river_died_to_a_safe_spot() {
    let is_shot_dead = |frame: &mut Frame| {
        frame.runs("chase", "chase");
        frame.stands_at(79.0, 20.0);
        frame.fights_ann_at(95.0, 20.0, 0.0);
        frame.events.extend(
            frame.tick.is_multiple_of(10).then_some(GameEvent::Commanded { npc: WOLF, hit_by: Some(ANN) }),
        );
        frame.events.extend((frame.tick == 41).then_some(GameEvent::Killed { npc: WOLF, by: ANN }));
    };
    let excuses: [fn(&mut Frame); 3] = [
        |frame| frame.is_ghost(),
        |frame| frame.runs("flee", "fleeing"),
        |frame| frame.fights_ann_at(79.0, 22.0, 0.0),
    ];
    assert_finds(SafeSpot, is_shot_dead, &excuses);
}

#[test]
fn walking_while_idle_and_standing_while_chasing_are_wrong_animations() {
    let slides = |frame: &mut Frame| {
        frame.runs("patrol", "idle");
        frame.stands_at(20.0, 20.0 + 0.2 * frame.tick as f32);
    };
    assert_finds(WrongAnimation, slides, &[|frame| frame.runs("strike", "attack")]);
    assert_finds(
        WrongAnimation,
        |frame| frame.runs("stand", "chase"),
        &[|frame| frame.wolf.is_pinned = true],
    );
}
