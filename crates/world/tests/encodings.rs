//! Text encodings, line endings and white space in world files.

use throng_world::{Files, World};

use crate::harness::summary;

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

#[test]
fn utf16_reads_like_utf8() {
    for text in [CLEAN.to_owned(), format!("\u{feff}{CLEAN}")] {
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(load(text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()), load(CLEAN));
        }
    }
}

#[test]
fn another_encoding_is_refused_at_its_first_odd_byte() {
    let latin1: Vec<u8> = CLEAN.chars().map(|letter| letter as u8).collect();
    let problem = load(latin1).unwrap_err();
    assert!(problem.contains("world.yaml:1:6: ") && problem.contains("save the file as UTF-8"), "{problem}");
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
