//! The monitors on a level, where floors are stacked.

use std::sync::LazyLock;

use super::*;

/// In the hall of `worlds/keep`, and right above that on the upper floor.
const BELOW: Vec3 = Vec3::new(-10.0, -20.0, 0.0);
const ABOVE: Vec3 = Vec3::new(-10.0, -20.0, 4.0);

static KEEP: LazyLock<World> = LazyLock::new(|| {
    let yaml = "
engine: godot
level: keep.obj
links: { ladder: { from: [14.5, 0, -19.5], to: [14.5, 5, -22] } }
archetypes: { wolf: { run: 4m/s, attack: { range: 3m } }, pike: { attack: { range: 6m } } }";
    let files = [("world.yaml", yaml), ("keep.obj", include_str!("../../../../../worlds/keep/keep.obj"))];
    World::compile(&Files::from_texts(files.map(|(path, text)| (path.to_owned(), text.to_owned())))).unwrap()
});

/// The kinds of fault of an NPC that stands in the hall, unless `edit` moves it.
fn kinds(edit: impl Fn(&mut Frame)) -> Vec<FindingKind> {
    kinds_in(&KEEP, |frame| {
        (frame.wolf.position, frame.wolf.home, frame.wolf.leader) = (BELOW, BELOW, BELOW);
        edit(frame);
    })
}

#[test]
fn an_npc_may_leave_the_ground_only_on_a_link_or_in_a_leap() {
    let floats = |frame: &mut Frame| frame.wolf.position.z = 1.5;
    assert_eq!(kinds(floats), [OffGround]);
    assert_eq!(kinds(|frame| frame.wolf.position.z = -0.7), [OffGround]);
    assert_eq!(kinds(|frame| frame.wolf.position = ABOVE), []);
    let excuses: [fn(&mut Frame); 2] =
        [|frame| frame.wolf.link = Some(0), |frame| frame.wolf.is_dashing = true];
    for excuse in excuses {
        assert_eq!(kinds(|frame| [floats, excuse].iter().for_each(|edit| edit(frame))), []);
    }
}

#[test]
fn an_npc_in_a_wall_of_a_level_is_found() {
    assert_eq!(kinds(|frame| frame.wolf.position = Vec3::new(-1.3, -20.0, 0.0)), [InWall]);
}

#[test]
fn bodies_on_different_floors_are_not_stacked() {
    let beside = |position| {
        kinds(|frame| frame.other = Some(NpcView { id: NpcId(2), position, ..frame.wolf.clone() }))
    };
    assert_eq!((beside(BELOW), beside(ABOVE)), (vec![Stacked], vec![]));
}

#[test]
fn a_blow_through_a_floor_is_found_even_within_range() {
    let strikes = |archetype: &str, victim: Vec3| {
        kinds(|frame| {
            frame.wolf.archetype = frame.world.rules.find_archetype(archetype).unwrap();
            frame.fights_ann_at(victim.x, victim.y, victim.z);
            frame.bites_every(15);
        })
    };
    assert_eq!(strikes("pike", ABOVE), [ThroughWall]);
    assert_eq!(strikes("pike", BELOW + 4.0 * Vec3::X), []);
    assert_eq!(strikes("wolf", ABOVE + 4.0 * Vec3::X), [ThroughWall, OutOfReach]);
}

#[test]
fn a_chaser_that_stands_below_its_attacker_is_stuck_if_stairs_lead_up() {
    let stands = kinds(|frame| {
        frame.runs("chase", "chase");
        frame.wolf.position.x = -12.0;
        frame.fights_ann_at(ABOVE.x + 1.0, ABOVE.y, ABOVE.z);
        frame.events.push(GameEvent::Commanded { npc: WOLF, hit_by: Some(ANN) });
    });
    assert_eq!(stands, [Stuck]);
}
