//! Parsing Moving AI files.

use throng_terrain::Cell::{Open, Pit, Wall};
use throng_terrain::{Grid, Query};

const MAP: &str = "type octile\nheight 2\nwidth 4\nmap\n.GS@\nOTW.\n";

#[test]
fn a_map_reads_the_same_however_it_was_saved() {
    let grid = Grid::from_moving_ai(MAP, 2.0).unwrap();
    assert_eq!((grid.width, grid.height, grid.cell_m), (4, 2, 2.0));
    assert_eq!(grid.cells, [Open, Open, Open, Wall, Wall, Wall, Pit, Open]);
    let endings = ["\r\n", "\r", " \n\n"].map(|ending| MAP.replace('\n', ending));
    for text in endings.into_iter().chain([format!("\u{feff}{MAP}"), MAP.to_uppercase(), MAP.trim().into()]) {
        assert_eq!(Grid::from_moving_ai(&text, 2.0).as_ref(), Ok(&grid), "{text:?}");
    }
}

#[test]
fn a_bad_map_is_refused_with_its_line() {
    for (old, new, expected) in [
        (
            "width 4",
            "width 99999",
            "line 3: the width must be from 1 to the limit of 4096 cells, not `99999`",
        ),
        ("height 2", "height 0", "line 2: the height must be from 1"),
        ("height 2\n", "", "line 3: `height` and `width` must come before `map`"),
        ("type octile", "<?xml", "line 1: expected `type`, `height`, `width` or `map`, found `<?xml`"),
        ("OTW.\n", "", "line 5: the map ends after 1 rows, but its height is 2"),
        ("OTW.", "OT", "line 6: this row has 2 cells, but the width is 4"),
        ("OTW.", "OTé.", "line 6: 'é' in column 3"),
        ("OTW.", "....\n....", "line 7: the map has more rows than its height of 2"),
        (MAP, "", "line 1: the file ends before its `map` line"),
    ] {
        let error = Grid::from_moving_ai(&MAP.replace(old, new), 1.0).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn queries_are_split_on_any_space_and_a_bad_one_is_refused_with_its_line() {
    let text =
        "\u{feff}Version 1.0\r\n0\tmy maps/a.map\t4\t2\t0\t1\t2\t3\t1.5\r\n\r\n1 a.map 4 2 0 1 2 3 1.5\r\n";
    let query = Query { start: [0, 1], goal: [2, 3], map_size: [4, 2], optimal_length: 1.5 };
    assert_eq!(Query::read_all(text), Ok(vec![query; 2]));
    for (line, expected) in [
        ("0 a.map 4 2 0 1", "line 5: expected 9 fields"),
        ("0 a.map 4 2 -1 1 2 3 1", "line 5: the start x must be a whole number, not `-1`"),
        ("0 a.map 4 2 0 1 2 3 NaN", "line 5: the length must be a number"),
    ] {
        let error = Query::read_all(&format!("{text}{line}")).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}
