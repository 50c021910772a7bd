//! A fake gateway for one session, on virtual time.

#![allow(dead_code, reason = "each test file uses a part")]

use throng_client::*;
use throng_wire::{
    Addition, Change, Entry, Header, Motion, SegmentEnds, ServerMessage, SnapshotWriter, Update,
};

pub const TICK_US: u64 = 50_000;
pub const SEND_PERIOD_US: u64 = 2 * TICK_US;
/// World time when the local clock reads 0: years after the origin, and just before the tick's low 16 bits wrap.
pub const ORIGIN: Tick = Tick((1 << 32) - 40);
pub const WOLF: EntityId = EntityId::Npc(NpcId(1));
pub const BOAR: EntityId = EntityId::Npc(NpcId(2));
pub const ALIVE: Vitals = Vitals { health: 255, life: 0, archetype: 0 };

pub fn rate() -> TickRate {
    TickRate::new(20).unwrap()
}

pub fn world_us(local_us: u64) -> u64 {
    ORIGIN.0 * TICK_US + local_us
}

pub fn welcome() -> Welcome {
    let mut welcome = Welcome::new(PlayerId(7), rate());
    (welcome.send_every, welcome.world_us, welcome.view_m) = (2, world_us(0), 50.0);
    welcome.bounds = Rect::around(Vec2::ZERO, 500.0);
    [welcome.archetypes, welcome.actions, welcome.facts] =
        ["wolf", "idle", "mood"].map(|name| vec![name.into()]);
    welcome
}

/// A segment at 5 m/s.
pub fn walk(from: Vec3, to: Vec3, start: Tick) -> Segment {
    Segment::new(from, to, Speed(500), start, rate())
}

pub fn eastwards() -> Segment {
    walk(Vec3::ZERO, Vec3::X * 400.0, ORIGIN)
}

pub fn motion(segment: Segment) -> Motion {
    Motion { segment: SegmentEnds::of(&segment), speed: Some(segment.speed()) }
}

pub fn enter(id: EntityId, segment: Segment) -> Change {
    Change::Enter { id, motion: motion(segment), action: Action::default(), vitals: ALIVE, blackboard: None }
}

pub fn turn(segment: Segment) -> Change {
    Change::Update(Update { motion: Some(motion(segment)), ..Update::default() })
}

pub fn snapshot(sequence: u16, tick: Tick, changes: &[(u16, Change)]) -> Vec<u8> {
    snapshot_of(SpaceId(3), sequence, tick, changes, &Addition::default())
}

fn snapshot_of(
    space: SpaceId,
    sequence: u16,
    tick: Tick,
    changes: &[(u16, Change)],
    addition: &Addition,
) -> Vec<u8> {
    let mut writer = SnapshotWriter::default();
    writer.begin(Header { sequence, tick, loading: false, space }, Vec2::ZERO, 16);
    for (slot, change) in changes.iter().cloned() {
        assert!(writer.push_with(&Entry { slot, change }, addition));
    }
    writer.finish().to_vec()
}

pub struct Harness {
    pub session: Session,
    pub now_us: u64,
    pub space: SpaceId,
    sequence: u16,
}

impl Harness {
    pub fn joined() -> Harness {
        Harness::welcomed(welcome())
    }

    pub fn welcomed(welcome: Welcome) -> Harness {
        let mut harness =
            Harness { session: Session::new("ticket"), now_us: 0, space: SpaceId(3), sequence: u16::MAX - 1 };
        harness.session.poll_stream(0).unwrap();
        harness.send_message(ServerMessage::Welcome(welcome));
        harness
    }

    pub fn tick(&self) -> Tick {
        rate().tick_at(world_us(self.now_us))
    }

    pub fn send_message(&mut self, message: ServerMessage) {
        self.session.handle_stream(self.now_us, &message.encode()).unwrap();
    }

    /// The next snapshot, not yet delivered.
    pub fn write(&mut self, changes: &[(u16, Change)]) -> Vec<u8> {
        self.sequence = self.sequence.wrapping_add(1);
        snapshot_of(self.space, self.sequence, self.tick(), changes, &Addition::default())
    }

    /// Sends one entry for slot 0, with an addition.
    pub fn send_with(&mut self, change: Change, addition: Addition) {
        self.sequence = self.sequence.wrapping_add(1);
        let bytes = snapshot_of(self.space, self.sequence, self.tick(), &[(0, change)], &addition);
        self.session.handle_datagram(self.now_us, &bytes);
    }

    pub fn send(&mut self, changes: &[(u16, Change)]) {
        let bytes = self.write(changes);
        self.session.handle_datagram(self.now_us, &bytes);
    }

    pub fn events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.session.poll_event()).collect()
    }

    pub fn wolf(&self) -> &Entity {
        self.session.view().get(WOLF).unwrap()
    }
}
