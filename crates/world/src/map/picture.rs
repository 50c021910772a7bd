//! Draws a map as an SVG picture, so that people can check it.

mod level;

use std::collections::HashMap;

use throng_sim::{Map, Placement, Route};
use throng_spatial::{Rect, Vec2};
use throng_terrain::{Cell, Grid};

pub use self::level::{OffMeshSpawn, level_picture};
use super::MapFile;
use crate::World;
use crate::error::printable;

/// The length of the map's longer side.
const SIDE_PX: f32 = 1200.0;
const MARGIN_PX: f32 = 28.0;
const HEADING_PX: f32 = 36.0;
const LINE_PX: f32 = 18.0;
const LETTER_PX: f32 = 7.2;
const MIN_WIDTH_PX: f32 = 600.0;
/// With more groups than this, only an evenly spaced sample is drawn.
const MAX_HOMES: usize = 20_000;
/// If a map file's objects have more corners than this in total, only an evenly spaced sample is drawn.
const MAX_CORNERS: usize = 500_000;
/// The legend's length. Further archetypes or types of object are drawn, but not listed.
const MAX_LEGEND_ENTRIES: usize = 4_096;
/// Heights are drawn as this many shades.
const HEIGHT_BANDS: u32 = 10;
/// Archetypes and types of object take these colours in turn.
const COLOURS: [&str; 12] = [
    "#c0392b", "#7d3c98", "#d35400", "#1f618d", "#b7950b", "#c2185b", "#00796b", "#5d4037", "#3949ab",
    "#e57373", "#212121", "#0097a7",
];
const STYLE: &str = "text{font:12px system-ui,'DejaVu Sans',sans-serif;fill:#26302a}\
    .title{font-size:19px;font-weight:600}.label{font-weight:600}\
    .halo{fill:#f7f5ec;stroke:#f7f5ec;stroke-width:3.5;opacity:.85}path,text{stroke-linejoin:round}";

impl World {
    /// Draws the map at `index` in [`throng_sim::Rules::maps`], with its regions, areas, routes, doors and the
    /// homes of its groups.
    pub fn picture(&self, index: usize) -> String {
        let (rules, map) = (&*self.rules, &self.rules.maps[index]);
        if let Some(level) = map.terrain.level() {
            return self.level_picture(index, level);
        }
        let size = map.terrain.bounds().size();
        let mut picture = Picture::new(size, map.terrain.grid());
        for region in self.regions.shapes().iter().filter(|region| usize::from(region.map) == index) {
            picture.rect(
                region.rect,
                "fill='none' stroke='#1c2833' stroke-opacity='.35' stroke-dasharray='7 5'",
            );
        }
        for (name, area) in &map.areas {
            picture.rect(area.rect, "rx='5' fill='#fff' fill-opacity='.1' stroke='#fff' stroke-width='1.5'");
            picture.label(area.rect.min, name);
        }
        for route in &rules.routes {
            if self.map_of_route(route) == index {
                let points = route.waypoints.iter().chain(&route.waypoints[..1]).map(|at| at.truncate());
                picture.line(points, "stroke='#8a5a19' stroke-width='2' stroke-opacity='.8'");
                route.waypoints.iter().for_each(|&at| picture.dot(at.truncate(), 3.0, "#f7f5ec", "#8a5a19"));
                picture.label(route.waypoints[0].truncate(), &route.name);
            }
        }
        let spawners = || (0..).zip(&rules.spawners).filter(|(_, spawner)| usize::from(spawner.map) == index);
        let groups: usize = spawners().map(|(_, spawner)| spawner.groups as usize).sum();
        let mut npcs = vec![0; rules.archetypes.len()];
        spawners().for_each(|(_, it)| npcs[usize::from(it.archetype)] += it.npc_count());
        let (stride, mut colours) = (groups.div_ceil(MAX_HOMES).max(1), HashMap::new());
        let mut earlier_groups = 0;
        for (spawner_index, spawner) in spawners() {
            let archetype = usize::from(spawner.archetype);
            let colour = *colours
                .entry(archetype)
                .or_insert_with(|| picture.add_to_legend(&rules.archetypes[archetype].name, npcs[archetype]));
            // The sample is every `stride`th group of the whole map.
            let first = (stride - earlier_groups % stride) % stride;
            earlier_groups += spawner.groups as usize;
            if let Placement::Area(area) = spawner.placement
                && (stride == 1 || first < spawner.groups as usize)
                && area.rect.min != area.rect.max
                && map.areas.iter().all(|(_, named)| *named != area)
            {
                picture.rect(area.rect, &format!("rx='3' fill='none' stroke='{colour}' stroke-opacity='.4'"));
            }
            for number in (first as u32..spawner.groups).step_by(stride) {
                let home = rules.home_in_place((spawner_index, number)).truncate();
                picture.dot(home, 2.0 + f32::from(spawner.size.min(25)).sqrt(), colour, "#fff");
            }
        }
        picture.finish(&format!("{}: {}, {} m by {} m", self.name, map.name, size.x, size.y), &GRID_KEY)
    }

    fn map_of_route(&self, route: &Route) -> usize {
        let is_owner = |map: &Map| route.name.starts_with(&format!("{}/", map.name));
        self.rules.maps[1..].iter().position(is_owner).map_or(0, |owner| owner + 1)
    }
}

impl MapFile {
    /// Draws the map with its objects, coloured by type.
    pub fn picture(&self, title: &str) -> String {
        let Grid { width, height, .. } = self.grid;
        let mut picture = Picture::new(Vec2::new(width as f32, height as f32), Some(&self.grid));
        let corners: usize = self.outlines.iter().map(|(_, points)| points.len()).sum();
        let stride = corners.div_ceil(MAX_CORNERS).max(1);
        for (kind, points) in &self.outlines {
            let colour = picture.add_to_legend(if kind.is_empty() { "(no type)" } else { kind }, 1);
            let drawn = points[..points.len() - 1].iter().step_by(stride).chain(points.last());
            let points = drawn.map(|point| Vec2::from(point.map(|it| it as f32)));
            let extent = points.clone().fold(Rect::EMPTY, Rect::including);
            if extent.size().max_element() * picture.scale < 4.0 {
                picture.dot(extent.centre(), 4.0, colour, "#fff");
            } else {
                picture.line(points, &format!("stroke='{colour}' stroke-width='2'"));
            }
        }
        picture.finish(&format!("{title}, {width} by {height} cells"), &GRID_KEY)
    }
}

struct Picture {
    size_px: Vec2,
    /// Pixels per metre.
    scale: f32,
    drawing: String,
    /// Labels are collected separately, so that they are drawn on top.
    labels: String,
    /// The name that each colour stands for, and its count.
    legend: Vec<(String, u64)>,
}

impl Picture {
    fn new(size: Vec2, grid: Option<&Grid>) -> Picture {
        let scale = SIDE_PX / size.max_element();
        let (drawing, labels, legend) = Default::default();
        let mut picture = Picture { size_px: size * scale, scale, drawing, labels, legend };
        picture.rect(Rect::new(Vec2::ZERO, size), "fill='#c9d8a8'");
        if let Some(grid) = grid {
            let cell_px = grid.cell_m * scale;
            picture.drawing += &format!("<g transform='scale({cell_px})'>{}</g>", grid_svg(grid, cell_px));
        }
        picture
    }

    fn rect(&mut self, area: Rect, style: &str) {
        let (Vec2 { x, y }, size) = (area.min * self.scale, area.size() * self.scale);
        self.drawing +=
            &format!("<rect x='{x:.1}' y='{y:.1}' width='{:.1}' height='{:.1}' {style}/>\n", size.x, size.y);
    }

    fn line(&mut self, points: impl Iterator<Item = Vec2>, style: &str) {
        let points: String =
            points.map(|at| format!(" {:.1},{:.1}", at.x * self.scale, at.y * self.scale)).collect();
        self.drawing += &format!("<path d='M{points}' fill='none' {style}/>\n");
    }

    fn dot(&mut self, at: Vec2, radius_px: f32, fill: &str, rim: &str) {
        self.drawing += &circle(at * self.scale, radius_px, fill, rim);
    }

    fn label(&mut self, at: Vec2, text: &str) {
        let room =
            Vec2::new(self.size_px.x - LETTER_PX * text.chars().count() as f32 - 4.0, self.size_px.y - 4.0);
        let (Vec2 { x, y }, text) = ((at * self.scale + Vec2::new(6.0, 15.0)).min(room), escaped(text));
        for class in ["label halo", "label"] {
            self.labels += &format!("<text class='{class}' x='{x:.1}' y='{y:.1}'>{text}</text>\n");
        }
    }

    /// Adds `count` to the legend's entry for `name`, and returns the entry's colour.
    fn add_to_legend(&mut self, name: &str, count: u64) -> &'static str {
        let place = self.legend.iter().position(|(it, _)| it == name).unwrap_or_else(|| {
            self.legend.push((name.to_owned(), 0));
            self.legend.len() - 1
        });
        self.legend[place].1 += count;
        self.legend.truncate(MAX_LEGEND_ENTRIES);
        COLOURS[place % COLOURS.len()]
    }

    /// `key` gives the name and colour of each kind of ground.
    fn finish(self, title: &str, key: &[(&str, &str)]) -> String {
        let Picture { size_px, drawing, labels, legend, .. } = self;
        let ground = key.iter().map(|&(name, colour)| (name.to_owned(), colour, false));
        let counted = legend.iter().zip(COLOURS.iter().cycle());
        let counted = counted.map(|((name, count), &colour)| (format!("{name} {count}"), colour, true));
        let width_px = size_px.x.max(MIN_WIDTH_PX);
        let (mut at, mut legend_svg) = (Vec2::new(0.0, size_px.y + LINE_PX + 4.0), String::new());
        for (text, colour, is_dot) in ground.chain(counted) {
            let length_px = 30.0 + LETTER_PX * text.chars().count() as f32;
            if at.x > 0.0 && at.x + length_px > width_px {
                at = Vec2::new(0.0, at.y + LINE_PX);
            }
            let (Vec2 { x, y }, rounding_px) = (at, if is_dot { 5 } else { 1 });
            legend_svg += &format!(
                "<rect x='{x}' y='{}' width='10' height='10' rx='{rounding_px}' fill='{colour}'/>",
                y - 9.0
            );
            legend_svg += &format!("<text x='{}' y='{y}'>{}</text>\n", x + 14.0, escaped(&text));
            at.x += length_px;
        }
        let (top_px, title) = (MARGIN_PX + HEADING_PX / 2.0, escaped(title));
        let Vec2 { x: width, y: height } =
            Vec2::new(width_px + 2.0 * MARGIN_PX, at.y + top_px + MARGIN_PX).ceil();
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}'>\n\
             <title>{title}</title><style>{STYLE}</style><rect width='100%' height='100%' fill='#f7f5ec'/>\n\
             <g transform='translate({MARGIN_PX} {top_px})'><text class='title' y='-14'>{title}</text>\n\
             <svg width='{}' height='{}'>{drawing}{labels}</svg>\n{legend_svg}</g></svg>\n",
            size_px.x, size_px.y
        )
    }
}

const WALL: &str = "#77716a";
const PIT: &str = "#79b4d6";
const SCREEN: &str = "#8fb573";
const OPEN_DOOR: &str = "#e9c46a";
const SHUT_DOOR: &str = "#9c4a1a";
const GRID_KEY: [(&str, &str); 5] =
    [("wall", WALL), ("pit", PIT), ("screen", SCREEN), ("open door", OPEN_DOOR), ("shut door", SHUT_DOOR)];

/// The SVG for a grid's heights, cells and doors, in units of cells.
fn grid_svg(grid: &Grid, cell_px: f32) -> String {
    let width = grid.width as usize;
    let mut drawing = String::new();
    let (low_m, high_m) =
        grid.heights.iter().fold((f32::MAX, f32::MIN), |(low, high), &it| (low.min(it), high.max(it)));
    for band in (1..HEIGHT_BANDS).filter(|_| low_m < high_m) {
        let floor_m = low_m + (high_m - low_m) * band as f32 / HEIGHT_BANDS as f32;
        let above = boxes(grid, |index| grid.heights[index] >= floor_m);
        drawing += &format!("<path d='{above}' fill='#fff6d8' opacity='.14'/>\n");
    }
    let is_tree = |index: usize| {
        let (x, is_wall) =
            (index % width, |at: Option<usize>| at.and_then(|at| grid.cells.get(at)) == Some(&Cell::Wall));
        let sides = [
            (x > 0).then(|| index - 1),
            (x + 1 < width).then(|| index + 1),
            index.checked_sub(width),
            Some(index + width),
        ];
        cell_px >= 3.0 && is_wall(Some(index)) && !sides.into_iter().any(is_wall)
    };
    for (kind, fill, rim) in
        [(Cell::Pit, PIT, "#e8ecd0"), (Cell::Screen, SCREEN, "#a9c58b"), (Cell::Wall, WALL, "#3f3b37")]
    {
        let shape = boxes(grid, |index| grid.cells[index] == kind && !is_tree(index));
        let rim_cells = (if kind == Cell::Wall { 1.6 } else { 5.0 } / cell_px).min(1.0);
        drawing += &format!("<path d='{shape}' fill='none' stroke='{rim}' stroke-width='{rim_cells}'/>\n");
        drawing += &format!("<path d='{shape}' fill='{fill}'/>\n");
    }
    let trees = (0..grid.cells.len()).filter(|&index| is_tree(index));
    let trees: String = trees.map(|index| format!("M{}.5 {}.5h.01", index % width, index / width)).collect();
    for (shift, colour, across) in [(0.15, "#0003", 1.3), (0.0, "#35683f", 1.3), (-0.12, "#4f8a52", 0.7)] {
        let style = format!("stroke='{colour}' stroke-width='{across}' stroke-linecap='round'");
        drawing += &format!("<path d='{trees}' transform='translate({shift} {shift})' {style}/>\n");
    }
    for door in &grid.doors {
        let (fill, name) = (if door.open { OPEN_DOOR } else { SHUT_DOOR }, escaped(&door.name));
        let place = format!("x='{}' y='{}' width='{}' height='{}'", door.x, door.y, door.width, door.height);
        drawing += &format!("<rect {place} fill='{fill}'><title>{name}</title></rect>\n");
    }
    drawing
}

/// An SVG path over the `wanted` cells. A run of cells merges with identical runs in the rows below.
fn boxes(grid: &Grid, wanted: impl Fn(usize) -> bool) -> String {
    let (width, height) = (grid.width as usize, grid.height as usize);
    let (mut path, mut above, mut tops) = (String::new(), Vec::new(), HashMap::new());
    for y in 0..=height {
        let row: Vec<bool> = (0..width).map(|x| y < height && wanted(y * width + x)).collect();
        let (mut runs, mut x) = (Vec::new(), 0);
        for run in row.chunk_by(|one, other| one == other) {
            runs.extend(run[0].then_some((x, run.len())));
            x += run.len();
        }
        for run @ (x, length) in above.iter().filter(|run| runs.binary_search(run).is_err()) {
            let top = tops.remove(run).unwrap_or(y);
            path += &format!("M{x} {top}h{length}V{y}H{x}z");
        }
        runs.iter().for_each(|&run| _ = tops.entry(run).or_insert(y));
        above = runs;
    }
    path
}

fn circle(Vec2 { x, y }: Vec2, radius_px: f32, fill: &str, rim: &str) -> String {
    format!("<circle cx='{x:.1}' cy='{y:.1}' r='{radius_px:.1}' fill='{fill}' stroke='{rim}'/>\n")
}

fn escaped(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}
