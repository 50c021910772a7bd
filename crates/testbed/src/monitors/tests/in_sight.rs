//! NPCs that come and go while Ann stands at [40, 20], west of the wall.

use super::*;

const WEST: f32 = 30.0;
const BEHIND_THE_WALL: f32 = 60.0;

/// The faults of a ring's wolf at `x`, which lives from tick 10 and vanishes at tick 30.
fn sentences(x: f32, edit: impl Fn(u32, &mut NpcView, &mut Vec<GameEvent>)) -> Vec<String> {
    let world = World::compile(&Files::from_texts([("world.yaml".to_owned(), WORLD.to_owned())])).unwrap();
    let (walls, mut monitors) = (Walls::new(&world.rules.maps[0].terrain), Monitors::default());
    for tick in 0..40 {
        let (archetype, position) = (world.rules.find_archetype("wolf").unwrap(), Vec3::new(x, 20.0, 0.0));
        let mut wolf = NpcView {
            id: WOLF,
            life: 1,
            archetype,
            position,
            place: position,
            is_in_ring: true,
            is_withdrawable: true,
            ..NpcView::default()
        };
        edit(tick, &mut wolf, &mut monitors.events);
        monitors.hidden = Vec::from_iter((!(10..30).contains(&tick)).then_some(WOLF));
        let (wolf, position) = (monitors.hidden.is_empty().then_some(wolf), Vec3::new(40.0, 20.0, 0.0));
        let ann =
            PlayerView { id: ANN, position, is_targetable: false, is_solid: false, has_own_faction: false };
        monitors.observe((&world, &walls, START.after(tick)), wolf.into_iter(), [ann].into_iter());
    }
    let faults = monitors.faults.into_iter().filter(|fault| fault.kind == InSight);
    faults.map(|fault| fault.sentence.split_once("] ").unwrap().1.to_owned()).collect()
}

#[test]
fn an_npc_may_come_and_go_behind_a_wall_but_not_in_the_open() {
    assert_eq!(sentences(WEST, |_, _, _| {}), ["appeared in plain sight.", "vanished in plain sight."]);
    assert_eq!(sentences(BEHIND_THE_WALL, |_, _, _| {}), [""; 0]);
}

#[test]
fn an_npc_may_not_vanish_from_a_fight_even_unseen() {
    let fights = |_, wolf: &mut NpcView, _: &mut _| wolf.is_engaged = true;
    assert_eq!(sentences(BEHIND_THE_WALL, fights), ["vanished in the middle of a fight."]);
}

#[test]
fn commands_and_other_spawners_may_do_either_in_the_open() {
    let commanded = |tick, _: &mut _, events: &mut Vec<_>| {
        events.extend([9, 29].contains(&tick).then_some(GameEvent::Commanded { npc: WOLF, hit_by: None }));
    };
    assert_eq!(sentences(WEST, commanded), [""; 0]);
    assert_eq!(
        sentences(WEST, |_, wolf, _| (wolf.is_in_ring, wolf.is_withdrawable) = (false, false)),
        [""; 0]
    );
}
