//! Tests of one bot's decisions, with no network.

use throng_bots::Bot;
use throng_client::*;
use throng_wire::{Change, Entry, Header, Motion, SegmentEnds, ServerMessage, SnapshotWriter};

const STEP_US: u64 = 200_000;
const ME: PlayerId = PlayerId(7);
const BOUNDS: Rect = Rect { min: Vec2::ZERO, max: Vec2::splat(200.0) };

/// One bot, moved as the referee would move it, among NPCs that stand still.
struct TestWorld {
    bot: Bot,
    session: Session,
    position: Vec2,
    step: u16,
    engine: Engine,
    /// How far above the bot the NPCs stand.
    npc_height_m: f32,
}

impl TestWorld {
    fn new(seed: u64) -> TestWorld {
        TestWorld::on(seed, Engine::Native, BOUNDS)
    }

    /// With an engine, the map is a level.
    fn on(seed: u64, engine: Engine, bounds: Rect) -> TestWorld {
        let mut welcome = Welcome::new(ME, TickRate::new(5).unwrap());
        (welcome.view_m, welcome.bounds, welcome.engine) = (50.0, bounds, engine);
        let mut session = Session::new("ticket");
        session.handle_stream(0, &ServerMessage::Welcome(welcome).encode()).unwrap();
        if engine != Engine::Native {
            let space = SpaceInfo::new(SpaceId(0), "main".into(), Vec2::ZERO, Vec::new());
            let space = space.between(bounds.min.extend(0.0), bounds.max.extend(9.0));
            session.handle_stream(0, &ServerMessage::Space(space).encode()).unwrap();
        }
        TestWorld {
            bot: Bot::new(seed),
            session,
            position: bounds.centre(),
            step: 0,
            engine,
            npc_height_m: 0.0,
        }
    }

    /// Runs one step. Each NPC is given as an offset from the bot and a health. NPC ids count from 1.
    fn step(&mut self, npcs: &[(Vec2, u8)]) -> Input {
        self.step += 1;
        let (tick, now_us) = (Tick(self.step.into()), u64::from(self.step) * STEP_US);
        let mut writer = SnapshotWriter::default();
        writer.begin(
            Header { sequence: self.step, tick, loading: false, space: SpaceId(0) },
            self.position,
            8,
        );
        for (slot, &(offset, health)) in (0..).zip([(Vec2::ZERO, 255)].iter().chain(npcs)) {
            let id = if slot == 0 { EntityId::Player(ME) } else { EntityId::Npc(NpcId(slot.into())) };
            let at = (self.position + offset).extend(if slot == 0 { 0.0 } else { self.npc_height_m });
            let motion =
                Motion { segment: SegmentEnds { from: at, to: at, start: tick }, speed: Some(Speed(0)) };
            // Each step is a new life, so that the client does not interpolate positions.
            let vitals = Vitals { health, life: self.step.into(), archetype: 0 };
            writer.push(&Entry {
                slot,
                change: Change::Enter { id, motion, action: Action::default(), vitals, blackboard: None },
            });
        }
        self.session.handle_datagram(now_us, writer.finish());
        let input = self.bot.think(&self.session, now_us);
        self.position += self.engine.flip_ground(Vec2::from_array(input.movement.map(f32::from))) / 127.0;
        input
    }
}

#[test]
fn a_bot_that_cannot_see_itself_does_nothing() {
    assert_eq!(Bot::new(1).think(&Session::new("ticket"), 0), Input::default());
    assert_eq!(Bot::new(1).think(&TestWorld::new(1).session, 0), Input::default());
}

#[test]
fn a_bot_roams_the_world_and_stays_inside_it() {
    for seed in 0..20 {
        let (mut world, mut roamed) = (TestWorld::new(seed), Rect::EMPTY);
        for _ in 0..5000 {
            world.step(&[]);
            roamed = roamed.including(world.position);
        }
        assert!(BOUNDS.covers(roamed) && roamed.size().min_element() > 150.0, "{roamed:?}");
    }
}

#[test]
fn a_bot_roams_a_level_that_is_far_from_the_origin_in_every_engine() {
    let bounds = Rect::around(Vec2::new(-5000.0, 900.0), 100.0);
    for (seed, engine) in (0..).zip(Engine::ALL) {
        let (mut world, mut roamed) = (TestWorld::on(seed, engine, bounds), Rect::EMPTY);
        for _ in 0..5000 {
            world.step(&[]);
            roamed = roamed.including(world.position);
        }
        assert!(bounds.covers(roamed) && roamed.size().min_element() > 150.0, "{engine:?}: {roamed:?}");
    }
}

#[test]
fn a_bot_ignores_an_npc_on_another_floor() {
    for engine in [Engine::Unity, Engine::Unreal] {
        let mut world = TestWorld::on(1, engine, BOUNDS);
        assert_eq!(world.step(&[(Vec2::Y * 2.0, 255)]).target, Some(NpcId(1)));
        world.npc_height_m = 3.0;
        assert_eq!(world.step(&[(Vec2::Y * 2.0, 255)]).target, None);
    }
}

#[test]
fn a_bot_hits_only_the_living_within_reach() {
    let mut world = TestWorld::new(1);
    assert_eq!(world.step(&[(Vec2::X, 0), (Vec2::X * 4.0, 255)]).buttons, 0);
    let input = world.step(&[(Vec2::X, 0), (Vec2::X * 2.5, 255)]);
    assert_eq!((input.buttons, input.target), (1, Some(NpcId(2))));
}

#[test]
fn some_bots_go_for_a_near_npc_and_move_on_when_it_dies() {
    let npc = BOUNDS.centre() + Vec2::X * 20.0;
    let mut hunters = 0;
    for seed in 0..40 {
        let mut world = TestWorld::new(seed);
        let last = (0..25).map(|_| world.step(&[(npc - world.position, 255)])).last().unwrap();
        if last.movement == [0, 0] && last.buttons == 1 {
            hunters += 1;
            assert_ne!(world.step(&[(npc - world.position, 0)]).movement, [0, 0]);
        }
    }
    assert!((5..30).contains(&hunters), "{hunters}");
}
