//! Encoding and decoding of snapshots.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use throng_spatial::{MAX_COORDINATE_M, NpcId, PlayerId, SpaceId, Speed, Tick, Vec2, Vec3};
use throng_wire::*;

const NOW: Tick = Tick(1 << 36);
const HEADER: Header = Header { sequence: 1, tick: NOW, loading: false, space: SpaceId(0) };

/// A number whose bit width is uniformly distributed.
fn number(max_bits: u32) -> impl Strategy<Value = u64> {
    (any::<u64>(), 1..=max_bits).prop_map(|(value, bits)| value >> (64 - bits))
}

fn tick() -> impl Strategy<Value = Tick> {
    (number(36), any::<bool>()).prop_map(|(age, ahead)| Tick(if ahead { NOW.0 + age } else { NOW.0 - age }))
}

fn point() -> impl Strategy<Value = Vec3> {
    let axis = || prop_oneof![Just(0), -2000..2000, -1_600_000..=1_600_000];
    [axis(), axis(), axis()].prop_map(|steps| Vec3::from_array(steps.map(|steps| steps as f32 / 16.0)))
}

fn motion() -> impl Strategy<Value = Motion> {
    (point(), option::of(point()), tick(), option::of(number(32))).prop_map(|(from, to, start, speed)| {
        Motion {
            segment: SegmentEnds { from, to: to.unwrap_or(from), start },
            speed: speed.map(|speed| Speed(speed as u32)),
        }
    })
}

fn action() -> impl Strategy<Value = Action> {
    (number(16), tick()).prop_map(|(index, since)| Action { index: index as u16, since })
}

fn vitals() -> impl Strategy<Value = Vitals> {
    (any::<u8>(), number(32), number(16)).prop_map(|(health, life, archetype)| Vitals {
        health,
        life: life as u32,
        archetype: archetype as u16,
    })
}

fn blackboard() -> impl Strategy<Value = Option<Arc<Blackboard>>> {
    let value = prop_oneof![
        any::<bool>().prop_map(FactValue::Flag),
        (-1e30_f32..1e30).prop_map(FactValue::Number),
        number(64).prop_map(|id| FactValue::Player((id != 0).then_some(PlayerId(id)))),
    ];
    let fact = (number(16), value).prop_map(|(index, value)| Fact { index: index as u16, value });
    option::of(
        (number(32), vec(fact, 0..=MAX_PUBLIC_FACTS)).prop_map(|(generation, facts)| {
            Arc::new(Blackboard { plan_generation: generation as u32, facts })
        }),
    )
}

fn change() -> impl Strategy<Value = Change> {
    let id = prop_oneof![
        number(64).prop_map(|id| EntityId::Npc(NpcId(id))),
        number(64).prop_map(|id| EntityId::Player(PlayerId(id))),
    ];
    prop_oneof![
        Just(Change::Leave),
        (option::of(motion()), option::of(action()), option::of(vitals()), blackboard()).prop_map(
            |(motion, action, vitals, blackboard)| Change::Update(Update {
                motion,
                action,
                vitals,
                blackboard
            })
        ),
        (id, motion(), action(), vitals(), blackboard()).prop_map(
            |(id, motion, action, vitals, blackboard)| Change::Enter {
                id,
                motion,
                action,
                vitals,
                blackboard
            }
        ),
    ]
}

prop_compose! {
    /// A snapshot, with the centre and the slot count to write it with. Many have more entries than fit.
    fn snapshot()(
        (sequence, loading, space) in any::<(u16, bool, u32)>(),
        centre in point(),
        slots in number(14).prop_map(|highest| highest as u16 + 1),
        entries in vec((any::<u16>(), change()), 0..120),
    ) -> (Snapshot, Vec2, usize) {
        let header = Header { sequence, tick: NOW, loading, space: SpaceId(space) };
        let entries = entries.into_iter().map(|(slot, change)| Entry { slot: slot % slots, change }).collect();
        (Snapshot { header, entries }, centre.truncate(), slots.into())
    }
}

/// Encodes `snapshot`, and removes from it the entries that did not fit.
fn write(writer: &mut SnapshotWriter, snapshot: &mut Snapshot, centre: Vec2, slots: usize) -> Vec<u8> {
    writer.begin(snapshot.header, centre, slots);
    snapshot.entries.retain(|entry| writer.push(entry));
    writer.finish().to_vec()
}

proptest! {
    #[test]
    fn what_fits_is_read_back_exactly(snapshots in vec(snapshot(), 2), clock_error in -32_767..=32_767_i64) {
        let mut writer = SnapshotWriter::default();
        for (mut snapshot, centre, slots) in snapshots {
            let bytes = write(&mut writer, &mut snapshot, centre, slots);
            prop_assert!(bytes.len() <= MAX_DATAGRAM_BYTES);
            prop_assert_eq!(Snapshot::decode(&bytes, Tick(NOW.0.wrapping_add_signed(clock_error)))?, snapshot);
            prop_assert_eq!(Snapshot::decode(&bytes[..bytes.len() - 1], NOW), Err(WireError::Truncated));
        }
    }

    #[test]
    fn a_damaged_snapshot_never_panics(
        (mut snapshot, centre, slots) in snapshot(),
        damage in vec(any::<(usize, u8)>(), 1..6),
    ) {
        let mut bytes = write(&mut SnapshotWriter::default(), &mut snapshot, centre, slots);
        for (at, byte) in damage {
            let at = at % bytes.len();
            bytes[at] = byte;
            let _ = Snapshot::decode(&bytes, NOW);
        }
    }

    #[test]
    fn arbitrary_bytes_never_panic(
        rest in vec(prop_oneof![Just(0), Just(255), any::<u8>()], 0..1100),
        now in prop_oneof![Just(0), Just(u64::MAX), any::<u64>()],
    ) {
        let _ = Snapshot::decode(&[&[1], &rest[..]].concat(), Tick(now));
    }
}

#[test]
fn the_longest_entry_is_turned_away_cleanly_at_every_fill() {
    let (corner, far_off) = (Vec3::splat(MAX_COORDINATE_M), Tick(1 << 62));
    let longest = Change::Enter {
        id: EntityId::Player(PlayerId(u64::MAX)),
        motion: Motion {
            segment: SegmentEnds { from: corner, to: -corner, start: far_off },
            speed: Some(Speed(u32::MAX)),
        },
        action: Action { index: u16::MAX, since: far_off },
        vitals: Vitals { health: 255, life: u32::MAX, archetype: u16::MAX },
        blackboard: Some(Arc::new(Blackboard {
            plan_generation: u32::MAX,
            facts: vec![
                Fact { index: u16::MAX, value: FactValue::Player(Some(PlayerId(u64::MAX))) };
                MAX_PUBLIC_FACTS
            ],
        })),
    };
    let mut writer = SnapshotWriter::default();
    let mut fullest = 0;
    // Each slot width makes the full packet end on a different bit.
    for slots in (0..=MAX_SLOTS.ilog2()).map(|width| 1 << width) {
        writer.begin(HEADER, -corner.truncate(), slots);
        let mut leaves = 0;
        while writer.push(&Entry { slot: 0, change: Change::Leave }) {
            leaves += 1;
        }
        assert!(!writer.push(&Entry { slot: 0, change: longest.clone() }));
        let bytes = writer.finish();
        fullest = fullest.max(bytes.len());
        assert_eq!(Snapshot::decode(bytes, NOW).unwrap().entries.len(), leaves);
    }
    assert_eq!(fullest, MAX_DATAGRAM_BYTES);
}

#[test]
fn an_age_too_great_to_send_stays_in_the_past() {
    let header = Header { tick: Tick(1 << 50), ..HEADER };
    let change = Change::Update(Update { action: Some(Action::default()), ..Update::default() });
    let mut snapshot = Snapshot { header, entries: vec![Entry { slot: 0, change }] };
    let bytes = write(&mut SnapshotWriter::default(), &mut snapshot, Vec2::ZERO, 1);
    let read = Snapshot::decode(&bytes, header.tick).unwrap().entries.remove(0).change;
    assert!(
        matches!(read, Change::Update(Update { action: Some(action), .. }) if action.since < header.tick)
    );
}

#[test]
fn an_oversized_or_foreign_datagram_is_refused() {
    assert_eq!(Snapshot::decode(&[1; MAX_DATAGRAM_BYTES + 1], NOW), Err(WireError::Oversized));
    assert_eq!(Snapshot::decode(&[2; 30], NOW), Err(WireError::UnknownKind));
}

#[test]
fn only_the_dead_have_no_health() {
    assert_eq!([-1.0, 0.0, 1e-9, 0.5, 1.0, 2.0].map(Vitals::health_byte), [0, 0, 1, 128, 255, 255]);
}

#[test]
fn the_worked_snapshot_in_the_docs_is_what_the_code_writes() {
    let walk = SegmentEnds {
        from: Vec3::new(110.5, 190.0, 0.0),
        to: Vec3::new(118.0, 186.25, 0.0),
        start: Tick(69_998),
    };
    let stand = SegmentEnds {
        from: Vec3::new(100.0, 200.0, 2.5),
        to: Vec3::new(100.0, 200.0, 2.5),
        start: Tick(70_001),
    };
    let enter = Change::Enter {
        id: EntityId::Npc(NpcId(1234)),
        motion: Motion { segment: walk, speed: Some(Speed(350)) },
        action: Action { index: 2, since: Tick(69_990) },
        vitals: Vitals { health: 255, life: 1, archetype: 3 },
        blackboard: None,
    };
    let facts = vec![
        Fact { index: 0, value: FactValue::Flag(true) },
        Fact { index: 4, value: FactValue::Number(0.5) },
    ];
    let blackboard = Some(Arc::new(Blackboard { plan_generation: 6, facts }));
    let replanned = Change::Update(Update { blackboard, ..Update::default() });
    let update =
        Change::Update(Update { motion: Some(Motion { segment: stand, speed: None }), ..Update::default() });
    let mut snapshot = Snapshot {
        header: Header { sequence: 7, tick: Tick(70_000), loading: false, space: SpaceId(0) },
        entries: [(5, enter), (0, update), (2, Change::Leave), (3, replanned)]
            .map(|(slot, change)| Entry { slot, change })
            .into(),
    };
    let bytes = write(&mut SnapshotWriter::default(), &mut snapshot, Vec2::new(100.0, 200.0), 8);
    let hex = bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
    assert!(include_str!("../../../docs/reference/wire.md").lines().any(|line| line == hex), "{hex}");
}
