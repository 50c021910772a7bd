//! Encoding and decoding of snapshots.

use std::f32::consts::TAU;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use throng_spatial::{
    ActiveModifier, AimedShape, Facing, MAX_COORDINATE_M, NpcId, PlayerId, Shape, SpaceId, Speed, Telegraph,
    Tick, Vec2, Vec3,
};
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

fn id() -> impl Strategy<Value = EntityId> {
    prop_oneof![
        number(64).prop_map(|id| EntityId::Npc(NpcId(id))),
        number(64).prop_map(|id| EntityId::Player(PlayerId(id))),
    ]
}

prop_compose! {
    /// A telegraph whose values the wire carries exactly.
    fn telegraph()(
        (kind, origin, action, is_helpful) in (0..3, point(), number(16), any::<bool>()),
        sizes in [number(20), number(20)],
        angles in [0..4096_u16, 1..4097],
        [age, windup, duration] in [number(21), number(21), number(21)],
    ) -> Telegraph {
        let [length_m, width_m] = sizes.map(|steps| steps as f32 / 16.0);
        let [direction, angle] = angles.map(|steps| f32::from(steps) / 4096.0 * TAU);
        let (shape, direction) = match kind {
            0 => (Shape::Circle { radius_m: length_m }, 0.0),
            1 => (Shape::Cone { length_m, angle }, direction),
            _ => (Shape::Line { length_m, width_m }, direction),
        };
        let [starts_at, lands_at, ends_at] = [0, windup, windup + duration].map(|ticks| Tick(NOW.0 - age + ticks));
        let area = AimedShape { shape, origin, direction: Vec2::from_angle(direction) };
        Telegraph { area, action: action as u16, starts_at, lands_at, ends_at, is_helpful }
    }
}

fn addition() -> impl Strategy<Value = Addition<'static>> {
    let modifier = (number(16), any::<u8>(), option::of(number(26))).prop_map(|(index, stacks, ticks)| {
        ActiveModifier { modifier: index as u16, stacks, ends_at: ticks.map(|ticks| Tick(NOW.0 + ticks)) }
    });
    let lists = (option::of(vec(telegraph(), 0..3)), option::of(vec(modifier, 0..4)));
    (option::of(any::<u8>()), option::of(option::of(id())), lists).prop_map(|(facing, target, lists)| {
        Addition {
            facing: facing.map(Facing),
            target,
            telegraphs: lists.0.map(Into::into),
            modifiers: lists.1.map(Into::into),
        }
    })
}

fn change() -> impl Strategy<Value = Change> {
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
        (id(), motion(), action(), vitals(), blackboard()).prop_map(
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
        entries in vec((any::<u16>(), change(), option::of(addition())), 0..120),
    ) -> (Snapshot, Vec2, usize) {
        let header = Header { sequence, tick: NOW, loading, space: SpaceId(space) };
        let additions = entries.iter().enumerate().filter_map(|(index, (_, change, addition))| {
            Some((index, addition.clone().filter(|it| !it.is_empty() && *change != Change::Leave)?))
        });
        let additions = additions.collect();
        let entries = entries.into_iter().map(|(slot, change, _)| Entry { slot: slot % slots, change }).collect();
        (Snapshot { header, entries, additions }, centre.truncate(), slots.into())
    }
}

/// Encodes `snapshot`, and removes from it the entries and additions that did not fit.
fn write(writer: &mut SnapshotWriter, snapshot: &mut Snapshot, centre: Vec2, slots: usize) -> Vec<u8> {
    writer.begin(snapshot.header, centre, slots);
    let mut additions = std::mem::take(&mut snapshot.additions).into_iter().peekable();
    for (index, entry) in std::mem::take(&mut snapshot.entries).into_iter().enumerate() {
        let addition = additions.next_if(|(of, _)| *of == index).map(|(_, addition)| addition);
        if writer.push_with(&entry, &addition.clone().unwrap_or_default()) {
            snapshot.additions.extend(addition.map(|addition| (snapshot.entries.len(), addition)));
            snapshot.entries.push(entry);
        }
    }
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

    /// The first release's decoder stops at the bit that ends the entries, which is in the last byte of a snapshot
    /// without additions. After that bit comes the set bit that announces the additions.
    #[test]
    fn a_client_that_ignores_additions_reads_the_same_bits((mut snapshot, centre, slots) in snapshot()) {
        let mut writer = SnapshotWriter::default();
        let mut with = write(&mut writer, &mut snapshot, centre, slots);
        snapshot.additions.clear();
        let without = write(&mut writer, &mut snapshot, centre, slots);
        let last = without.len() - 1;
        with.truncate(without.len());
        let first_difference = (with[last] ^ without[last]).trailing_zeros();
        with[last] &= ((1_u16 << first_difference) - 1) as u8;
        prop_assert_eq!(&with, &without);
        prop_assert_eq!(Snapshot::decode(&with, NOW)?, snapshot);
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
fn the_longest_entry_fits_alone_and_is_turned_away_cleanly_at_every_fill() {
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
    let shape = Shape::Line { length_m: f32::MAX, width_m: f32::MAX };
    let (area, ends_at) = (AimedShape { shape, origin: corner, direction: Vec2::NAN }, Tick::NEVER);
    let telegraph =
        Telegraph { area, action: u16::MAX, starts_at: Tick(0), lands_at: NOW, ends_at, is_helpful: true };
    let addition = Addition {
        facing: Some(Facing(1)),
        target: Some(Some(EntityId::Npc(NpcId(u64::MAX)))),
        telegraphs: Some(vec![telegraph; 20].into()),
        modifiers: Some(
            vec![ActiveModifier { modifier: u16::MAX, stacks: u8::MAX, ends_at: Some(far_off) }; 128].into(),
        ),
    };
    let mut writer = SnapshotWriter::default();
    writer.begin(Header { space: SpaceId(u32::MAX), ..HEADER }, -corner.truncate(), MAX_SLOTS);
    let entry = Entry { slot: 0, change: longest.clone() };
    assert!(writer.push_with(&entry, &addition) && !writer.push_with(&entry, &addition));
    let read = Snapshot::decode(writer.finish(), NOW).unwrap();
    assert_eq!((read.entries.len(), read.additions.len()), (1, 1));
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
    let mut snapshot = Snapshot { header, entries: vec![Entry { slot: 0, change }], additions: Vec::new() };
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
        additions: Vec::new(),
    };
    let bytes = write(&mut SnapshotWriter::default(), &mut snapshot, Vec2::new(100.0, 200.0), 8);
    let hex = bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
    assert!(include_str!("../../../docs/reference/wire.md").lines().any(|line| line == hex), "{hex}");
}
