//! Runs the worlds that come with Throng: the manual's examples, the standard library, and the worlds under `worlds`.

use throng_spatial::Vec2;
use throng_world::{Files, World};

use crate::harness::{Crowd, HOME, Run, compile_with};

const PAGES: [&str; 6] = [
    include_str!("../../../docs/designer/worlds.md"),
    include_str!("../../../docs/designer/maps.md"),
    include_str!("../../../docs/designer/brains.md"),
    include_str!("../../../docs/designer/combat.md"),
    include_str!("../../../docs/designer/modifiers.md"),
    include_str!("../../../docs/designer/places.md"),
];
/// The map that the examples name.
const VILLAGE: &str = r#"<map orientation="orthogonal" width="9" height="9" tilewidth="1" tileheight="1">
  <objectgroup name="walls"/><objectgroup name="water"/><objectgroup>
  <object name="old_well"/><object type="patrol"><polyline points="1,1 5,5"/></object>
  <object name="snail" type="monster"><properties><property name="max_beings" value="2"/><property name="death" value="900"/></properties></object>
  </objectgroup></map>"#;

#[test]
fn every_example_in_the_reference_compiles_without_a_warning_and_runs() {
    for page in PAGES {
        let examples: Vec<&str> =
            page.split("```yaml").skip(1).filter_map(|rest| rest.split("```").next()).collect();
        assert!(!examples.is_empty());
        for example in examples {
            let world = compile_with(example, &[("village.tmx", VILLAGE.as_bytes())]).unwrap();
            assert_eq!(world.warnings, [""; 0]);
            let mut run = Run::new(&world);
            let mut crowd = Crowd::join(&mut run, 100, 30.0);
            (0..100).for_each(|_| crowd.play(&mut run));
        }
    }
}

#[test]
fn the_stock_machine_does_the_same_work_as_the_baseline() {
    let mut run = Run::new(&World::compile_scaled(&Files::open_field(), 100_000).unwrap());
    let mut crowd = Crowd::join(&mut run, 1_000, 20.0);
    (0..300).for_each(|_| crowd.play(&mut run));
    let mut shares = [
        (&["idle"][..], 0.262, 0.0),
        (&["patrol", "returning"], 0.585, 0.0),
        (&["chase"], 0.135, 0.0),
        (&["retaliate"], 0.0126, 0.0),
    ];
    for _ in 0..10 {
        (0..10).for_each(|_| crowd.play(&mut run));
        let states = run.states();
        for (names, _, share) in &mut shares {
            *share += states.iter().filter(|state| names.contains(state)).count() as f64 / 1e6;
        }
    }
    assert!(shares.iter().all(|(_, baseline, share)| (share / baseline - 1.0).abs() < 0.2), "{shares:?}");
}

#[test]
fn the_starter_and_the_demo_load_without_warnings_and_their_npcs_fight() {
    let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/../../worlds/starter");
    let starter = Files::read(dir.as_ref()).unwrap();
    for (files, fighters) in [(starter, ["wolf", "old_wolf"]), (Files::demo(), ["arrow", "wild_hound"])] {
        let world = World::compile(&files).unwrap();
        assert_eq!(world.warnings, [""; 0]);
        let mut run = Run::new(&world);
        let mut crowd = Crowd::join(&mut run, 300, 1.0);
        (0..300).for_each(|_| crowd.play(&mut run));
        for fighter in fighters {
            let is_fighter = |slot| run.sim.npc(slot).archetype(&world.rules).name == fighter;
            let mut events = run.events.iter().map(|(_, event)| event);
            assert!(events.any(
                |event| matches!(event, throng_sim::Event::AttackedPlayer { slot, .. } if is_fighter(*slot))
            ));
        }
    }
}

#[test]
fn the_standard_critter_bolts_and_the_standard_melee_bites() {
    for (parent, state) in [("std.critter", "bolting"), ("std.melee", "attack")] {
        let mut run = Run::lone(&format!("extends: {parent}"), "");
        run.put_player(HOME + Vec2::X * 5.0);
        run.until_state(0, state, 30);
        assert!(run.sim.npc(0).brain.is_none());
    }
}
