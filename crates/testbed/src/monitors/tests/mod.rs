//! Feeds the monitors doctored traces, which stay faulty however the simulation changes. Each fault is paired with the
//! nearest behaviour that is allowed.

use throng_spatial::{AimedShape, Obstacle, Shape, Telegraph, Vec2};
use throng_world::Files;
use throng_world::scenario::FindingKind::*;

use super::*;
use crate::walls::as_place;

mod in_sight;
mod levels;
mod obstacles;

/// A wall along x = 50 with a shut door in it, a river along x = 80 with no bridge, and a road.
const WORLD: &str = "
size: 100m
reach: 60m
walls: [{ from: [50, 0], to: [51, 40] }]
pits: [{ from: [80, 0], to: [86, 100] }]
doors: { gate: { from: [50, 10], to: [51, 14] } }
routes: { road: { waypoints: [[10, 60], { at: [40, 60], pause: 20s }, [70, 60]], pause: 3s } }
archetypes:
  wolf: { run: 4m/s }
  ogre:
    run: 4m/s
    abilities:
      fire: { range: 20m, windup: 1s, shape: { circle: 4m }, linger: { for: 6s, every: 1s } }
      pounce: { range: 12m, windup: 1s, shape: { circle: 3m }, leap: 15m/s }
  zombie: { run: 4m/s, solid: true, breach: { damage: 10 } }
  deer: { run: 4m/s, attack: none }
  ghost: { keep_apart: false, leash: { reset: false } }
";
const ANN: PlayerId = PlayerId(1);
const WOLF: NpcId = NpcId(1);
const START: Tick = Tick(100);

/// One tick of a trace, for a test to edit. It starts with one idle wolf, and Ann far away.
struct Frame<'w> {
    world: &'w World,
    /// Ticks from the start, at 10 Hz.
    tick: u32,
    wolf: NpcView,
    other: Option<NpcView>,
    ann: Vec3,
    is_ann_solid: bool,
    events: Vec<GameEvent>,
    /// The obstacles that stand at this tick.
    obstacles: Vec<Obstacle>,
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
        self.other = Some(NpcView {
            id: NpcId(2),
            position: self.wolf.position + Vec3::Y * apart_m,
            ..self.wolf.clone()
        });
    }

    fn is_ghost(&mut self) {
        self.wolf.archetype = self.world.rules.find_archetype("ghost").unwrap();
    }

    fn is_ogre(&mut self) {
        self.wolf.archetype = self.world.rules.find_archetype("ogre").unwrap();
    }

    /// The NPC is an ogre whose `fire` lands on `centre` at tick 20, and lingers until the tick `end`.
    fn casts_fire(&mut self, centre: Vec2, end: u32) {
        self.is_ogre();
        let area = AimedShape {
            shape: Shape::Circle { radius_m: 4.0 },
            origin: centre.extend(0.0),
            direction: Vec2::X,
        };
        let action = self.world.action_names.iter().position(|name| name == "fire").unwrap() as u16;
        let [starts_at, lands_at, ends_at] = [10, 20, end].map(|tick| START.after(tick));
        let telegraph = Telegraph { area, action, starts_at, lands_at, ends_at, is_helpful: false };
        self.wolf.telegraphs = (10..end).contains(&self.tick).then_some(telegraph).into_iter().collect();
        let landed =
            GameEvent::Landed { npc: WOLF, ability: "fire".to_owned(), victim: EntityRef::Player(ANN) };
        self.events.extend((self.tick == 20).then_some(landed));
    }

    fn burns_ann_at(&mut self, ticks: &[u32]) {
        let hit = GameEvent::Attacked { npc: WOLF, ability: "fire".to_owned(), player: ANN };
        self.events.extend(ticks.contains(&self.tick).then_some(hit));
    }
}

/// The kinds of fault in 12 s of the trace that `edit` writes.
fn kinds(edit: impl Fn(&mut Frame)) -> Vec<FindingKind> {
    kinds_in(
        &World::compile(&Files::from_texts([("world.yaml".to_owned(), WORLD.to_owned())])).unwrap(),
        edit,
    )
}

fn kinds_in(world: &World, edit: impl Fn(&mut Frame)) -> Vec<FindingKind> {
    let (mut walls, mut monitors) = (Walls::new(&world.rules.maps[0].terrain), Monitors::default());
    for tick in 0..120 {
        let (archetype, home) = (world.rules.find_archetype("wolf").unwrap(), Vec3::new(20.0, 20.0, 0.0));
        let wolf = NpcView {
            id: WOLF,
            life: 1,
            archetype,
            m_per_s: 4.0,
            least_m_per_s: 2.0,
            top_m_per_s: 4.0,
            facing: Vec2::X,
            health: 1.0,
            home,
            leader: home,
            ..NpcView::default()
        };
        let mut frame = Frame {
            world,
            tick,
            wolf,
            other: None,
            ann: Vec3::new(5.0, 95.0, 0.0),
            is_ann_solid: false,
            events: Vec::new(),
            obstacles: Vec::new(),
        };
        frame.stands_at(home.x, home.y);
        frame.runs("stand", "idle");
        edit(&mut frame);
        monitors.events = frame.events;
        let ann = PlayerView {
            id: ANN,
            position: frame.ann,
            is_targetable: true,
            is_solid: frame.is_ann_solid,
            has_own_faction: false,
        };
        let now = START.after(tick);
        // The first tick's obstacles have stood since before the trace.
        let changed_at = if tick == 0 { Tick(0) } else { now };
        frame.obstacles.into_iter().for_each(|it| walls.set_obstacle(it, changed_at, world.rules.rate));
        walls.settle_obstacles(now);
        monitors.observe(
            (world, &walls, now),
            [frame.wolf]
                .into_iter()
                .chain(frame.other)
                .map(|npc| NpcView { place: as_place(&walls.terrain, npc.position), ..npc }),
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
    let excuses: [fn(&mut Frame); 6] = [
        |frame| frame.wolf.is_pinned = true,
        |frame| frame.wolf.least_m_per_s = 0.0,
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
    let excuses: [fn(&mut Frame); 3] = [
        |frame| frame.bites_every(15),
        |frame| frame.wolf.has_long_cooldowns = true,
        |frame| frame.wolf.facing = Vec2::from_angle(0.1 * frame.tick as f32),
    ];
    assert_finds(Stuck, stares, &excuses);
}

#[test]
fn a_member_that_its_route_leaves_behind_is_stuck_and_a_member_that_is_ahead_waits() {
    let left_behind = |frame: &mut Frame| {
        frame.runs("patrol", "patrol");
        frame.stands_at(10.0, 60.0);
        (frame.wolf.route, frame.wolf.home) = (Some(0), Vec3::new(20.0 + 0.2 * frame.tick as f32, 60.0, 0.0));
    };
    assert_finds(Stuck, left_behind, &[|frame| frame.stands_at(70.0, 60.0)]);
}

#[test]
fn a_leader_that_overstays_its_pause_is_stuck_and_the_pause_begins_when_its_group_arrives() {
    let lingers = |frame: &mut Frame| {
        frame.runs("patrol", "patrol");
        frame.stands_at(70.0, 60.0);
        (frame.wolf.route, frame.wolf.is_leader, frame.wolf.home) =
            (Some(0), true, Vec3::new(70.0, 60.0, 0.0));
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
fn an_npc_that_solid_bodies_hem_in_is_stuck_only_if_it_could_fight_back() {
    let is_cornered = |frame: &mut Frame| {
        frame.runs("flee", "idle");
        frame.wolf.archetype = frame.world.rules.find_archetype("deer").unwrap();
        frame.fights_ann_at(21.0, 20.0, 0.0);
    };
    assert_finds(Stuck, is_cornered, &[|frame| frame.is_ann_solid = true]);
    let is_armed = |frame: &mut Frame| {
        frame.runs("flee", "idle");
        frame.fights_ann_at(21.0, 20.0, 0.0);
        frame.is_ann_solid = true;
    };
    assert_finds(Stuck, is_armed, &[]);
}

#[test]
fn walking_through_a_body_is_found_if_either_is_solid() {
    fn walks(frame: &mut Frame) {
        frame.runs("patrol", "patrol");
        frame.stands_at(10.0 + 0.3 * frame.tick as f32, 20.0);
    }
    let through_a_zombie = |frame: &mut Frame| {
        frame.has_neighbour(0.0);
        frame.other.as_mut().unwrap().archetype = frame.world.rules.find_archetype("zombie").unwrap();
        walks(frame);
    };
    let is_not_solid = |frame: &mut Frame| frame.other.as_mut().unwrap().archetype = frame.wolf.archetype;
    let is_upstairs = |frame: &mut Frame| frame.other.as_mut().unwrap().position.z = 3.0;
    assert_finds(ThroughBody, through_a_zombie, &[is_not_solid, is_upstairs, |it| it.wolf.is_thrown = true]);

    let through_ann = |frame: &mut Frame| {
        walks(frame);
        (frame.ann, frame.is_ann_solid) = (Vec3::new(20.0, 20.0, 0.0), true);
    };
    let ann_runs_at_it = |frame: &mut Frame| frame.ann.x = 30.0 - 0.3 * frame.tick as f32;
    assert_finds(ThroughBody, through_ann, &[|frame| frame.is_ann_solid = false, ann_runs_at_it]);
}

#[test]
fn a_jump_is_too_fast_unless_the_rules_allow_it() {
    let excuses: [fn(&mut Frame); 4] = [
        |frame| frame.wolf.owner = Some(ANN),
        |frame| frame.wolf.life += u32::from(frame.tick >= 50),
        |frame| frame.wolf.is_thrown = frame.tick == 50,
        |frame| frame.wolf.leader = Vec3::new(20.0, 85.0, 0.0),
    ];
    assert_finds(TooFast, |frame| frame.stands_at(20.0, if frame.tick < 50 { 20.0 } else { 30.0 }), &excuses);
}

#[test]
fn a_run_slightly_above_the_top_speed_is_too_fast() {
    fn runs_at(frame: &mut Frame, m_per_s: f32) {
        frame.runs("chase", "chase");
        frame.stands_at(20.0, 20.0 + m_per_s * frame.tick as f32 / 10.0);
        frame.wolf.m_per_s = m_per_s;
        frame.wolf.leader = frame.wolf.position;
    }
    assert_finds(
        TooFast,
        |frame| runs_at(frame, 4.5),
        &[|frame| runs_at(frame, 4.0), |frame| frame.wolf.top_m_per_s = 5.0],
    );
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
    let excuses: [fn(&mut Frame); 5] = [
        |frame| frame.is_ghost(),
        // An ally has another fight, until the killing blow turns it on Ann.
        |frame| {
            frame.has_neighbour(5.0);
            if let Some(ally) = frame.other.as_mut().filter(|_| (35..41).contains(&frame.tick)) {
                ally.target = Some(EntityRef::Player(PlayerId(2)));
                frame.events.clear();
            }
        },
        |frame| frame.wolf.is_protected = frame.tick < 35,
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

#[test]
fn a_traveller_that_stands_is_stuck_unless_its_waypoint_has_a_long_pause() {
    let dawdles = |frame: &mut Frame| {
        frame.runs("take_route", "idle");
        frame.stands_at(70.0, 60.0);
        frame.wolf.own_route = Some(0);
    };
    assert_finds(Stuck, dawdles, &[|frame| frame.stands_at(40.0, 60.0)]);
    for action in ["go_to", "investigate", "bolt"] {
        assert_finds(Stuck, |frame| frame.runs(action, "patrol"), &[]);
    }
}

#[test]
fn a_leap_may_cross_a_pit_at_its_own_speed_but_not_a_wall() {
    fn leaps(frame: &mut Frame, from_x: f32, m_per_s: f32) {
        frame.is_ogre();
        frame.stands_at(from_x + m_per_s / 10.0 * (frame.tick.clamp(50, 56) - 50) as f32, 30.0);
        (frame.wolf.is_dashing, frame.wolf.leader) = ((50..56).contains(&frame.tick), frame.wolf.position);
    }
    assert_finds(InWall, |frame| leaps(frame, 46.0, 15.0), &[|frame| leaps(frame, 78.0, 15.0)]);
    assert_finds(TooFast, |frame| leaps(frame, 10.0, 20.0), &[|frame| leaps(frame, 10.0, 15.0)]);
}

#[test]
fn a_hit_outside_a_telegraph_or_without_one_is_found_and_a_late_dodge_is_not() {
    let hits_beside = |frame: &mut Frame| {
        frame.casts_fire(Vec2::new(30.0, 20.0), 20);
        frame.ann = Vec3::new(35.3, 20.0, 0.0);
        frame.burns_ann_at(&[20]);
    };
    let excuses: [fn(&mut Frame); 2] =
        [|frame| frame.ann.x = 34.4, |frame| frame.ann.x = if frame.tick < 19 { 34.0 } else { 36.0 }];
    assert_finds(WrongTelegraph, hits_beside, &excuses);
    let hits_unannounced = |frame: &mut Frame| {
        frame.is_ogre();
        frame.ann = Vec3::new(30.0, 20.0, 0.0);
        frame.burns_ann_at(&[20]);
    };
    assert_finds(WrongTelegraph, hits_unannounced, &[|frame| frame.casts_fire(Vec2::new(30.0, 20.0), 20)]);
}

#[test]
fn a_shape_that_misses_a_player_inside_is_found_unless_the_player_has_cover_or_has_just_come() {
    let misses = |frame: &mut Frame| {
        frame.stands_at(40.0, 30.0);
        frame.casts_fire(Vec2::new(49.0, 30.0), 20);
        frame.ann = Vec3::new(47.0, 30.0, 0.0);
    };
    let excuses: [fn(&mut Frame); 5] = [
        |frame| frame.burns_ann_at(&[20]),
        |frame| frame.ann.x = 52.0,
        |frame| frame.ann.z = 6.0,
        |frame| frame.ann.x = if frame.tick < 18 { 44.0 } else { 47.0 },
        |frame| frame.events.clear(),
    ];
    assert_finds(WrongTelegraph, misses, &excuses);
}

#[test]
fn a_pool_must_keep_hitting_and_reaches_as_far_as_it_lies_but_not_through_a_wall() {
    fn burns(frame: &mut Frame, ann_x: f32, ticks: &[u32]) {
        frame.casts_fire(Vec2::new(49.0, 30.0), 60);
        frame.ann = Vec3::new(ann_x, 30.0, 0.0);
        frame.burns_ann_at(ticks);
    }
    assert_finds(
        WrongTelegraph,
        |frame| burns(frame, 47.0, &[20]),
        &[|frame| frame.burns_ann_at(&[30, 40, 50])],
    );
    assert_finds(ThroughWall, |frame| burns(frame, 52.0, &[20, 30, 40, 50]), &[|frame| frame.ann.x = 47.0]);
}

#[test]
fn a_blow_over_the_shoulder_is_found_unless_the_npc_turns_with_it() {
    let bites_backwards = |frame: &mut Frame| {
        frame.fights_ann_at(18.0, 20.0, 0.0);
        frame.bites_every(15);
    };
    let turns_late = |frame: &mut Frame| frame.wolf.facing *= if frame.tick < 17 { 1.0 } else { -1.0 };
    assert_finds(WrongFacing, bites_backwards, &[turns_late, |frame| frame.wolf.facing = Vec2::Y]);
}

#[test]
fn turning_round_and_round_is_a_spin_unless_the_target_circles() {
    let spins = |frame: &mut Frame| frame.wolf.facing = Vec2::from_angle(0.7 * frame.tick as f32);
    let follows = |frame: &mut Frame| {
        let ann = frame.wolf.ground() + 2.0 * frame.wolf.facing;
        frame.fights_ann_at(ann.x, ann.y, 0.0);
    };
    assert_finds(WrongFacing, spins, &[follows]);
}
