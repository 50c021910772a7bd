//! Line of sight, checked against the reference.

use throng_spatial::Vec2;
use throng_terrain::{Cell, Terrain};

use crate::reference::{cases, drawn};

fn sees(terrain: &Terrain, from: impl Into<Vec2>, to: impl Into<Vec2>) -> bool {
    let (from, to) = (from.into().extend(1.5), to.into().extend(1.5));
    assert_eq!(terrain.sees(from, to), terrain.sees(to, from));
    terrain.sees(from, to)
}

#[test]
fn sight_is_stopped_by_exactly_the_cells_on_the_line() {
    let mut outcomes = [0; 2];
    for mut case in cases(200) {
        for _ in 0..100 {
            let (from, cells) = (case.anywhere(), case.random.pick(&[3.0, 10.0, 100.0]));
            let to = case.near(from, cells);
            let ends = [from, to].map(|end| case.cell_at(end));
            let hides = |cell| match case.cell(cell) {
                Cell::Screen => !ends.contains(&cell),
                other => other.stops_sight(),
            };
            let expected = !case.cells_met(from, to, 0.0).any(hides);
            let context = format!("{}: {from} to {to}", case.seed);
            assert_eq!(sees(&case.terrain, from, to), expected, "{context}");
            outcomes[usize::from(expected)] += 1;

            let end = case.terrain.sight_towards(from, to);
            assert_eq!(end == to, expected, "{context}");
            assert!(end == from || !case.cells_met(from, end, 0.0).any(hides), "{context} ends at {end}");
            assert!(end == to || case.cells_met(end, end, 0.03).any(hides), "{context} ends at {end}");
        }
    }
    assert!(outcomes.iter().all(|&count| count > 4000), "{outcomes:?}");
}

#[test]
fn sight_does_not_leak_between_cells_that_touch() {
    let terrain = drawn(&["..#.", "..#.", "##..", "...."], 1.0);
    assert!(!sees(&terrain, [1.5, 1.5], [2.5, 2.5]) && !sees(&terrain, [1.0, 1.5], [3.0, 2.5]));
    assert!(!sees(&terrain, [0.5, 2.0], [3.5, 2.0]) && !sees(&terrain, [0.5, 1.0], [3.5, 1.0]));
    assert!(!sees(&terrain, [0.5, 0.0], [3.5, 0.0]));
}

#[test]
fn an_eye_on_the_face_of_a_wall_or_the_edge_of_the_map_still_sees() {
    let terrain = drawn(&["#..#", "...."], 1.0);
    assert!(sees(&terrain, [1.0, 0.5], [3.0, 0.5]) && sees(&terrain, [0.0, 1.5], [4.0, 2.0]));
}

#[test]
fn a_bush_hides_what_is_behind_it_and_a_chasm_nothing() {
    let terrain = drawn(&[".~.*."], 1.0);
    assert!(sees(&terrain, [0.5, 0.5], [3.5, 0.5]) && sees(&terrain, [3.1, 0.5], [3.9, 0.5]));
    assert!(!sees(&terrain, [0.5, 0.5], [4.5, 0.5]));
}
