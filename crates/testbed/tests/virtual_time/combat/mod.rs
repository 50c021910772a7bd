//! Fights and journeys that span regions.

mod chase;
mod ghosts;
mod overhang;
mod pets;
mod spawned;

use throng_world::{Files, World};

#[test]
fn a_thousand_npcs_chase_players_through_the_demos_map() {
    let demo = Files::demo();
    let map = demo.contents().find(|(path, _)| *path == "valley.tmx").unwrap();
    let keys = "map: valley.tmx\ncell: 2m\nblocked: [layer:walls, layer:water]\nwalkable: layer:bridges
objects: [{ take: layer:*, as: nothing }]";
    let files = [
        ("world.yaml".to_owned(), chase::world(keys, 1_000).into_bytes()),
        (map.0.to_owned(), map.1.to_vec()),
    ];
    chase::run(World::compile(&Files::from_contents(files)).unwrap(), 20, 20);
}
