//! Each of a world's maps is a space of its own.

use std::collections::BTreeSet;

use crate::harness::*;

const TWO_MAPS: &str = "size: 100m
regions: { columns: 2, rows: 2 }
archetypes: { statue: { sight: 0m, wander: 0m } }
spawners: [{ name: above, archetype: statue, groups: 30 }]
maps:
  cellar:
    size: 100m
    regions: { columns: 2, rows: 2 }
    spawners: [{ name: below, archetype: statue, groups: 30 }]";

#[test]
fn npcs_start_on_their_own_map_and_a_player_sees_only_those_of_the_map_that_it_is_on() {
    let mut test = TestGame::new(TWO_MAPS);
    let client = test.join(1, at(50.0, 50.0));
    for space in [0, 1, 0] {
        test.place_in(space, 1, at(50.0, 50.0));
        test.seconds(2);
        let spawners = test.cluster.world.rules.spawners.clone();
        let first = spawners.iter().find(|spawner| u32::from(spawner.map) == space).unwrap().first_id.0;
        assert_eq!(test.npcs_in_view(client), 30);
        assert!((first..first + 30).all(|id| test.entity_in_view(client, NpcId(id)).is_some()));
    }
    assert!(test.cluster.audit().is_clean());
}

#[test]
fn regions_of_one_map_are_placed_together() {
    let test = TestGame::new(TWO_MAPS);
    let status = test.cluster.status();
    let holders = status.regions.iter().map(|region| (region.shape.unwrap().space, &region.node));
    assert_eq!(holders.collect::<BTreeSet<_>>().len(), 2);
    assert_eq!(status.maps, ["main", "cellar"]);
}
