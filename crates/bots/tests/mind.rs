use throng_bots::Bot;
use throng_client::*;
use throng_wire::{Change, Course, Entry, Header, Motion, ServerMessage, SnapshotWriter};

const STEP_US: u64 = 200_000;
const ME: PlayerId = PlayerId(7);
const BOUNDS: Rect = Rect { min: Vec2::ZERO, max: Vec2::splat(200.0) };

/// One bot, moved as the referee would move it, among NPCs that stand still.
struct Field {
    bot: Bot,
    session: Session,
    here: Vec2,
    step: u16,
}

impl Field {
    fn new(seed: u64) -> Field {
        let mut welcome = Welcome::new(ME, TickRate::new(5).unwrap());
        (welcome.view_m, welcome.bounds) = (50.0, BOUNDS);
        let mut session = Session::new("ticket");
        session.handle_stream(0, &ServerMessage::Welcome(welcome).encode()).unwrap();
        Field { bot: Bot::new(seed), session, here: BOUNDS.centre(), step: 0 }
    }

    /// Each NPC is an offset from the bot and a health. Their ids count from 1.
    fn step(&mut self, npcs: &[(Vec2, u8)]) -> Input {
        self.step += 1;
        let (tick, now_us) = (Tick(self.step.into()), u64::from(self.step) * STEP_US);
        let mut writer = SnapshotWriter::default();
        writer.begin(Header { sequence: self.step, tick, loading: false, space: SpaceId(0) }, self.here, 8);
        for (slot, &(offset, health)) in (0..).zip([(Vec2::ZERO, 255)].iter().chain(npcs)) {
            let id = if slot == 0 { EntityId::Player(ME) } else { EntityId::Npc(NpcId(slot.into())) };
            let at = (self.here + offset).extend(0.0);
            let motion = Motion { course: Course { from: at, to: at, start: tick }, speed: Some(Speed(0)) };
            // A new life each step, so that nothing is blended.
            let vitals = Vitals { health, life: self.step.into(), archetype: 0 };
            writer.push(&Entry {
                slot,
                change: Change::Enter { id, motion, action: Action::default(), vitals, blackboard: None },
            });
        }
        self.session.handle_datagram(now_us, writer.finish());
        let input = self.bot.think(&self.session, now_us);
        self.here += Vec2::from_array(input.movement.map(f32::from)) / 127.0;
        input
    }
}

#[test]
fn a_bot_that_cannot_see_itself_does_nothing() {
    assert_eq!(Bot::new(1).think(&Session::new("ticket"), 0), Input::default());
    assert_eq!(Bot::new(1).think(&Field::new(1).session, 0), Input::default());
}

#[test]
fn a_bot_roams_the_world_and_stays_inside_it() {
    for seed in 0..20 {
        let (mut field, mut roamed) = (Field::new(seed), Rect::EMPTY);
        for _ in 0..5000 {
            field.step(&[]);
            roamed = roamed.including(field.here);
        }
        assert!(BOUNDS.covers(roamed) && roamed.size().min_element() > 150.0, "{roamed:?}");
    }
}

#[test]
fn a_bot_hits_only_the_living_within_reach() {
    let mut field = Field::new(1);
    assert_eq!(field.step(&[(Vec2::X, 0), (Vec2::X * 4.0, 255)]).buttons, 0);
    let input = field.step(&[(Vec2::X, 0), (Vec2::X * 2.5, 255)]);
    assert_eq!((input.buttons, input.target), (1, Some(NpcId(2))));
}

#[test]
fn some_bots_go_for_a_near_npc_and_move_on_when_it_dies() {
    let npc = BOUNDS.centre() + Vec2::X * 20.0;
    let mut hunters = 0;
    for seed in 0..40 {
        let mut field = Field::new(seed);
        let last = (0..25).map(|_| field.step(&[(npc - field.here, 255)])).last().unwrap();
        if last.movement == [0, 0] && last.buttons == 1 {
            hunters += 1;
            assert_ne!(field.step(&[(npc - field.here, 0)]).movement, [0, 0]);
        }
    }
    assert!((5..30).contains(&hunters), "{hunters}");
}
