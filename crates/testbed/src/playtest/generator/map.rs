//! Generates a map: buildings with doors, walls, a river, ponds with islands, bushes, hills and region borders.

use crate::rng::Rng;

/// Every corner lies on a grid this coarse, so that each cell size gives the same shapes.
const GRID_M: u64 = 2;
/// The map is cut into square plots of this side. Each holds at most one feature, clear of the plot's edges, so no
/// two features make a gap that is too narrow to walk.
const PLOT_M: u64 = 40;
const PLOT_MARGIN_M: u64 = 4;

#[derive(Default)]
struct Shapes {
    /// The thickness of a wall, which is one cell.
    cell_m: f32,
    walls: Vec<String>,
    pits: Vec<String>,
    screens: Vec<String>,
    clear: Vec<String>,
    doors: Vec<String>,
}

/// The map's keys, as YAML.
pub fn generate(rng: &mut Rng) -> String {
    let (columns, rows) = (2 + rng.below(3), 2 + rng.below(3));
    let (width, height) = (columns * PLOT_M, rows * PLOT_M);
    let mut text = format!(
        "size: [{width}, {height}]\nregions: {{ columns: {}, rows: {} }}\nborder_margin: {}m\n",
        1 + rng.below(3),
        1 + rng.below(2),
        [0, 2, 8][rng.below(3) as usize]
    );
    if rng.chance(0.1) {
        return text;
    }
    let mut shapes = Shapes { cell_m: [0.5, 1.0, 1.0, 2.0][rng.below(4) as usize], ..Shapes::default() };
    let river = rng.chance(0.5).then(|| rng.below(columns));
    for (column, row) in (0..columns).flat_map(|column| (0..rows).map(move |row| (column, row))) {
        if river != Some(column) {
            shapes.add_feature(rng, column * PLOT_M, row * PLOT_M);
        }
    }
    if let Some(column) = river {
        shapes.add_river(rng, column * PLOT_M, height);
    }
    text += &format!("cell: {}m\n", shapes.cell_m);
    let lists = [
        ("walls", shapes.walls),
        ("pits", shapes.pits),
        ("screens", shapes.screens),
        ("clear", shapes.clear),
    ];
    for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        text += &format!("{key}:\n  - {}\n", list.join("\n  - "));
    }
    if !shapes.doors.is_empty() {
        text += &format!("doors:\n  {}\n", shapes.doors.join("\n  "));
    }
    if rng.chance(0.3) {
        let mut row = || {
            format!("[{}]", (0..=columns).map(|_| rng.below(7).to_string()).collect::<Vec<_>>().join(", "))
        };
        text += &format!("heights: [{}]\n", (0..=rows).map(|_| row()).collect::<Vec<_>>().join(", "));
    }
    text
}

/// A random distance on the grid, from `min_m` to `max_m`.
fn metres(rng: &mut Rng, min_m: u64, max_m: u64) -> u64 {
    min_m + GRID_M * rng.below((max_m - min_m) / GRID_M + 1)
}

fn corners(left: f32, top: f32, width: f32, height: f32) -> String {
    format!("from: [{left}, {top}], to: [{}, {}]", left + width, top + height)
}

fn shape(left: f32, top: f32, width: f32, height: f32, what: &str) -> String {
    format!("{{ {} }}  # {what}", corners(left, top, width, height))
}

impl Shapes {
    fn add_feature(&mut self, rng: &mut Rng, plot_left: u64, plot_top: u64) {
        let room_m = PLOT_M - 2 * PLOT_MARGIN_M;
        let (width, height) = (metres(rng, 16, room_m), metres(rng, 16, room_m));
        let left = (plot_left + PLOT_MARGIN_M + metres(rng, 0, room_m - width)) as f32;
        let top = (plot_top + PLOT_MARGIN_M + metres(rng, 0, room_m - height)) as f32;
        let (width, height, cell_m) = (width as f32, height as f32, self.cell_m);
        match rng.below(9) {
            0..=2 => self.add_building(rng, left, top, width, height),
            3 => {
                self.walls.push(shape(left, top, cell_m, height, "a wall with a corner"));
                self.walls.push(shape(left, top, width, cell_m, "its other arm"));
            }
            4 => self.walls.push(format!(
                "{{ polygon: [[{left}, {top}], [{}, {}], [{}, {}]] }}  # a crag",
                left + width,
                top + 4.0,
                left + 6.0,
                top + height
            )),
            5 => {
                self.pits.push(shape(left, top, width, height, "a pond"));
                self.clear.push(shape(left + 6.0, top + 6.0, width - 12.0, height - 12.0, "its island"));
            }
            6 => {
                for (x, y) in [(0.0, 0.0), (width - 2.0, 4.0), (6.0, height - 2.0)] {
                    self.walls.push(shape(left + x, top + y, 2.0, 2.0, "a pillar"));
                }
            }
            7 => {
                self.screens.push(shape(left, top, 2.0, 2.0, "a bush"));
                self.screens.push(shape(left + 6.0, top + 6.0, width - 6.0, 4.0, "a hedge"));
            }
            _ => {}
        }
    }

    /// Four walls, with a door in the west wall and sometimes an open gateway in the east wall.
    fn add_building(&mut self, rng: &mut Rng, left: f32, top: f32, width: f32, height: f32) {
        let (right, bottom, cell_m) = (left + width - self.cell_m, top + height - self.cell_m, self.cell_m);
        let outline = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)];
        let outline = outline.map(|(x, y)| format!("[{}, {}]", x + cell_m / 2.0, y + cell_m / 2.0));
        self.walls.push(format!("{{ line: [{}] }}  # a building", outline.join(", ")));
        let doorway = corners(left, top + 4.0, cell_m, metres(rng, 2, 6) as f32);
        self.doors.push(format!("door_{}: {{ {doorway}, open: {} }}", self.doors.len() + 1, rng.chance(0.7)));
        if rng.chance(0.4) {
            self.clear.push(shape(right, top + height - 10.0, cell_m, 6.0, "a gateway"));
        }
    }

    /// A river from north to south, with up to two bridges.
    fn add_river(&mut self, rng: &mut Rng, plot_left: u64, length_m: u64) {
        let (left, width) = ((plot_left + metres(rng, 12, 20)) as f32, metres(rng, 2, 10) as f32);
        self.pits.push(shape(left, 0.0, width, length_m as f32, "a river"));
        for _ in 0..rng.below(3) {
            self.clear.push(shape(
                left,
                metres(rng, 2, length_m - 8) as f32,
                width,
                metres(rng, 4, 6) as f32,
                "a bridge",
            ));
        }
    }
}
