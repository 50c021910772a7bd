//! Fuzzes the readers of spawner tables. The input is read as CSV and as JSON.

use throng_world::{Files, World};

const ROOT: &str = "size: 2km
cell: 32m
heights: [[0, 4], [2, 6]]
areas: { den: [5, 5] }
routes: { road: { waypoints: [[10, 10], [90, 10]] } }
maps: { cave: { size: 100m } }
archetypes: { wolf: {}, bear: {} }";

pub fn check(input: &[u8]) -> bool {
    let [as_csv, as_json] = ["a.spawners.csv", "a.spawners.json"].map(|name| {
        let files = [("world.yaml", ROOT.as_bytes()), (name, input)];
        World::compile(&Files::from_contents(files.map(|(name, bytes)| (name.to_owned(), bytes.to_vec()))))
            .is_ok()
    });
    as_csv || as_json
}

pub fn seeds() -> Vec<Vec<u8>> {
    crate::read_each("fuzz/seeds/tables")
}
