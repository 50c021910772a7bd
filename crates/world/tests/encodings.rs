//! Text encodings, line endings and white space in world files.

use throng_world::{Files, World};

use crate::harness::{compile_with, summary};

const CLEAN: &str = "\
# Forêt
name: wood
size: 1km
tick_rate: 20Hz
archetypes:
  wolf:
    run: 5m/s
    minion: true
spawners:
  - archetype: wolf
    respawn: never
";

fn load(bytes: impl AsRef<[u8]>) -> Result<String, String> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("world.yaml"), bytes).unwrap();
    let world = Files::read(dir.path()).and_then(|files| World::compile(&files));
    world.map(|world| summary(&world)).map_err(|error| error.to_string())
}

#[test]
fn line_endings_marks_blank_lines_and_letter_case_read_like_a_clean_file() {
    let shouted = CLEAN.to_uppercase().replace("WOOD", "wood").replace("WOLF:", "wolf:");
    for text in [
        format!("\u{feff}{CLEAN}"),
        format!("---\n{CLEAN}---\n"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "  \n\n \n"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace("1km", "1_000 m").trim_end().to_owned(),
        CLEAN.replace(' ', "\u{a0}"),
        shouted,
    ] {
        assert_eq!(load(&text), Ok(load(CLEAN).unwrap()), "{text}");
    }
}

/// `text` as little-endian and as big-endian UTF-16.
fn utf16(text: &str) -> [Vec<u8>; 2] {
    [u16::to_le_bytes, u16::to_be_bytes].map(|to_bytes| text.encode_utf16().flat_map(to_bytes).collect())
}

/// `text` in each encoding that earlier releases guessed: Latin-1, and UTF-16 without a byte order mark.
fn guessed_encodings(text: &str) -> [Vec<u8>; 3] {
    let [little, big] = utf16(text);
    [text.chars().map(|letter| letter as u8).collect(), little, big]
}

#[test]
fn utf16_with_a_byte_order_mark_reads_like_utf8() {
    for bytes in utf16(&format!("\u{feff}{CLEAN}")) {
        assert_eq!(load(bytes), Ok(load(CLEAN).unwrap()));
    }
}

#[test]
fn another_encoding_is_refused_at_its_first_odd_byte() {
    for (bytes, column) in guessed_encodings(CLEAN).into_iter().zip([6, 2, 1]) {
        let expected = format!("world.yaml:1:{column}: this is not UTF-8 text; save the file as UTF-8");
        let pushed = Files::from_contents([("world.yaml".to_owned(), bytes.clone())]);
        for problem in [load(bytes).unwrap_err(), World::compile(&pushed).err().unwrap().to_string()] {
            assert!(problem.contains(&expected), "{problem}");
        }
    }
}

const MAP_WORLD: &str = "map: a.tmx\ncell: 10m\narchetypes: { wolf }";
const MAP: &str = r#"<map orientation="orthogonal" width="9" height="9" tilewidth="1" tileheight="1">
<objectgroup name="forêt"><object type="spawner" name="bête" x="1" y="1"><properties>
<property name="archetype" value="wolf"/></properties></object></objectgroup><tileset firstgid="1" source="a.tsx"/></map>"#;
const TILESET: &str = r#"<tileset name="forêt"/>"#;

#[test]
fn a_map_in_another_encoding_is_refused_at_its_first_odd_byte() {
    let places = ["line 2, column 23", "line 1, column 2", "line 1, column 1"];
    for (bytes, place) in guessed_encodings(MAP).into_iter().zip(places) {
        let problem = compile_with(MAP_WORLD, &[("a.tmx", &bytes)]).err().unwrap();
        assert!(problem.contains(&format!("`a.tmx`: {place}: this is not UTF-8 text; save")), "{problem}");
    }
}

/// Earlier releases stored a map as the bytes on disk, and YAML as the bytes that the pushing client sent.
#[test]
fn a_stored_world_opens_in_the_encodings_that_earlier_releases_accepted() {
    let expected =
        compile_with(MAP_WORLD, &[("a.tmx", MAP.as_bytes()), ("a.tsx", TILESET.as_bytes())]).unwrap();
    assert_eq!(expected.rules.spawners[0].name, "bête");
    for (map, tileset) in guessed_encodings(MAP).into_iter().zip(guessed_encodings(TILESET)) {
        let yaml = format!("\u{feff}{MAP_WORLD}").into_bytes();
        let contents = [("world.yaml", yaml), ("a.tmx", map), ("a.tsx", tileset)];
        let dir = tempfile::tempdir().unwrap();
        contents.iter().for_each(|(path, bytes)| std::fs::write(dir.path().join(path), bytes).unwrap());
        let stored = contents.into_iter().chain([("notes.yaml", b"# For\xeat".to_vec())]);
        let stored = Files::from_contents(stored.map(|(path, bytes)| (path.to_owned(), bytes)));
        for files in [stored, Files::read(dir.path()).unwrap()] {
            assert_eq!(summary(&World::compile_stored(&files).unwrap()), summary(&expected));
        }
    }
}

#[test]
fn indenting_with_tabs_is_refused_by_name() {
    for text in [CLEAN.replace("  ", "\t"), CLEAN.replace("    minion", "\tminion")] {
        let problem = load(text).unwrap_err();
        assert!(problem.contains("indent with spaces, not tabs"), "{problem}");
    }
}

#[test]
fn positions_are_the_same_after_a_mark_and_windows_line_endings() {
    let problem =
        load(format!("\u{feff}{}", CLEAN.replace("5m/s", "fast").replace('\n', "\r\n"))).unwrap_err();
    assert!(problem.contains("world.yaml:7:10: ") && !problem.contains('\r'), "{problem}");
}
