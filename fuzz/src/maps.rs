//! Fuzzes the map loaders. The input is a height image or a map. Form feeds may separate a map, its tileset and a
//! template.

use throng_terrain::Query;
use throng_world::{Files, World};

const FORM_FEED: u8 = 0x0c;
const NAMES: [&str; 3] = ["file", "ground.tsx", "thing.tx"];
const WITH_HEIGHTS: &str = "size: 8m\nheights: { image: file, low: -2m, high: 30m }";
const WITH_MAP: &str = "map: file\ncell: 4m\narchetypes: { rat: {}, bandit_chief: {} }";

pub fn check(input: &[u8]) -> bool {
    let is_image = input.starts_with(b"P") || input.starts_with(b"\x89");
    let (root, parts) = if is_image { (WITH_HEIGHTS, 1) } else { (WITH_MAP, NAMES.len()) };
    let files = NAMES.into_iter().zip(input.splitn(parts, |&byte| byte == FORM_FEED));
    let files = files.chain([("world.yaml", root.as_bytes())]);
    let files = Files::from_contents(files.map(|(name, bytes)| (name.to_owned(), bytes.to_vec())));
    World::compile_for_viewing(&files).is_ok() | Query::read_all(&String::from_utf8_lossy(input)).is_ok()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let [map, tileset, heights] =
        ["ford.tmx", "ground.tsx", "hills.pgm"].map(|name| crate::read(&format!("fixtures/v1/world/{name}")));
    [crate::read_each("fuzz/seeds/maps"), vec![[map, tileset].join(&FORM_FEED), heights]].concat()
}
