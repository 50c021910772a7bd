//! Runs on maps from other games. `THRONG_TEST_DATA` names a directory that holds `movingai/`.

#[path = "virtual_time/combat/chase.rs"]
mod chase;
#[allow(dead_code, unused_imports, reason = "most of it is for the other tests")]
#[path = "virtual_time/harness.rs"]
mod harness;

use std::path::PathBuf;

use throng_world::{Files, World};

#[test]
fn five_thousand_npcs_chase_players_through_a_starcraft_map() {
    let data =
        std::env::var_os("THRONG_TEST_DATA").expect("THRONG_TEST_DATA must name the directory of real maps");
    let map = std::fs::read(PathBuf::from(data).join("movingai/Aftershock.map")).expect("the map is there");
    let files = [("world.yaml", chase::world("map: real.map", 5_000).into_bytes()), ("real.map", map)];
    let files = Files::from_contents(files.map(|(path, bytes)| (path.to_owned(), bytes)));
    chase::run(World::compile(&files).unwrap(), 100, 30);
}
