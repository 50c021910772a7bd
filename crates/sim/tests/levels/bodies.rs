//! Solid bodies block each other only on their own floor.

use super::*;

const ZOMBIE: &str = "archetypes: { zombie: { solid: true, sight: none, tree: { do: stand } } }";

#[test]
fn an_npc_walks_under_a_solid_player_upstairs_and_round_one_on_its_own_floor() {
    for (height_m, passes_through) in [(4.0, true), (0.0, false)] {
        let spawners = "spawners: [{ archetype: zombie, area: [24, 10, 0], spread: 0m }]";
        let (mut run, mut nearest_m) = (Run::new(&world(&format!("{ZOMBIE}\n{spawners}"))), f32::MAX);
        run.put_player_at([30.0, 10.0, height_m]);
        run.send_to(0, [36.0, 10.0, 0.0]);
        run.walk_until(100, |run| {
            nearest_m = nearest_m.min(run.position(0).distance(run.players[0].position));
            run.is_at(0, [36.0, 10.0, 0.0])
        });
        assert_eq!(nearest_m < 0.8, passes_through, "{nearest_m}");
    }
}

#[test]
fn a_solid_crowd_climbs_the_stairs_on_the_ground_and_apart() {
    let spawners = "spawners: [{ archetype: zombie, area: [5, 5, 0], size: 24, spread: 3m }]";
    let mut run = Run::new(&world(&format!("{ZOMBIE}\n{spawners}")));
    run.step();
    run.slots().for_each(|slot| run.send_to(slot, [32.0, 12.0, 4.0]));
    run.walk_until(600, |run| {
        let feet = Vec::from_iter(run.slots().map(|slot| run.feet(slot)));
        let is_apart = |(index, a): (usize, &Vec3)| feet[..index].iter().all(|b| a.distance(*b) > 0.68);
        assert!(feet.iter().enumerate().all(is_apart), "{feet:?}");
        feet.iter().all(|it| it.distance(Vec3::new(32.0, 12.0, 4.0)) < 5.0 && it.z > 3.5)
    });
}
