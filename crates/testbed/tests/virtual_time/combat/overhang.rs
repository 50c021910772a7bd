//! A group's members may stand far inside another region, whose NPCs must still be able to fight them.

use crate::harness::*;

#[test]
fn guard_fights_the_members_of_a_neighbours_group_that_stand_far_from_the_border() {
    let mut test = TestGame::new(&format!(
        "{TWO_REGIONS}routes: {{ east: {{ waypoints: [[510, 250], [900, 250]], pause: 1h }} }}
archetypes:
  post: {{ walk: 0m/s, run: 0m/s, wander: 0m }}
  guard: {{ extends: post, faction: guards, sight: 25m, attack: {{ range: 25m, damage: 100 }} }}
  monster: {{ wander: 0m, sight: none, attack: none }}
spawners:
  - {{ archetype: guard, area: [430, 250], spread: 1m }}
  - {{ archetype: monster, route: east, size: 20, formation: column, spread: 200m, respawn: never }}"
    ));
    let [guard, leader, ..] = test.ids()[..] else { unreachable!() };
    test.place(1, at(500.0, 140.0));
    test.seconds(5);
    assert_ne!(test.find(guard).unwrap().0, test.find(leader).unwrap().0);
    let deaths = test.received(|response| &response.deaths);
    assert_eq!(deaths.first().and_then(|death| death.killer_npc).map(|life| life.npc), Some(guard.0));
}
