//! Connectivity between free nodes, for bodies of one span. `body.rs` defines nodes and spans.
//!
//! Free nodes form *runs* along each row. Runs that touch form an *area*, which stays within one sector of the
//! map and lies under one set of doors. Areas that touch with no door between them form a *zone*, and zones joined
//! by open doors form a *component*. Only the last step is done again when a door moves.

use std::collections::BTreeMap;

use glam::{DVec2, IVec2};

use crate::blocked::{BlockedCells, BlockedLines};
use crate::doors::DoorState;

/// Bounds the work of a search over areas, whatever the size of the map.
const MAX_SECTORS_ACROSS: u32 = 32;
const MIN_SECTOR_SIDE: u32 = 32;
const COST_PER_SECTOR: f64 = 4.0;

#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub first: i16,
    pub last: i16,
    pub area: u32,
}

struct Area {
    /// Index into `Areas::door_sets`.
    door_set: u32,
    zone: u32,
    centre: IVec2,
}

pub(crate) struct Areas {
    span: i32,
    sector_side: i32,
    rows: Vec<Box<[Run]>>,
    areas: Vec<Area>,
    /// The distinct sets of doors that cover an area. Set 0 is empty.
    door_sets: Vec<Vec<u32>>,
    /// The pairs of adjacent areas, in both orders and sorted.
    borders: Vec<(u32, u32)>,
    /// The `borders` between areas under different sets of doors, in one order only.
    door_borders: Vec<(u32, u32)>,
    /// Zones that touch a door border are numbered below this count. Only they can join other zones.
    doored_zone_count: u32,
}

impl Areas {
    pub fn new(nodes: &BlockedCells, span: i32) -> Areas {
        let side =
            (nodes.size().max_element() as u32).div_ceil(MAX_SECTORS_ACROSS).max(MIN_SECTOR_SIDE) as i32;
        let mut door_sets = BTreeMap::from([(Vec::new(), 0)]);
        // Until the runs are merged, `Run::area` holds the run's own index.
        let mut run_door_sets = Vec::new();
        let mut rows: Vec<_> = (0..nodes.size().y)
            .map(|y| split_row(&nodes.rows, y, side, &mut door_sets, &mut run_door_sets))
            .collect();

        let mut merged = UnionFind::new(run_door_sets.len());
        let mut borders = Vec::new();
        for (y, row) in rows.iter().enumerate() {
            let beside = row.windows(2).filter(|pair| pair[0].last + 1 == pair[1].first);
            borders.extend(beside.map(|pair| (pair[0].area, pair[1].area)));
            for (one, other) in overlaps(y.checked_sub(1).map_or(&[], |y| &rows[y]), row) {
                if y as i32 % side != 0 && run_door_sets[one as usize] == run_door_sets[other as usize] {
                    merged.join(one, other);
                } else {
                    borders.push((one, other));
                }
            }
        }
        let area_of_run = merged.numbered();
        let areas = build_areas(&mut rows, &area_of_run, &run_door_sets);
        let mut borders: Vec<_> = (borders.into_iter())
            .map(|(one, other)| (area_of_run[one as usize], area_of_run[other as usize]))
            .flat_map(|(one, other)| [(one, other), (other, one)])
            .collect();
        borders.sort_unstable();
        borders.dedup();

        let mut door_sets: Vec<_> = door_sets.into_iter().collect();
        door_sets.sort_unstable_by_key(|&(_, index)| index);
        let door_sets = door_sets.into_iter().map(|(doors, _)| doors).collect();
        Areas {
            span,
            sector_side: side,
            rows,
            areas,
            door_sets,
            borders,
            door_borders: Vec::new(),
            doored_zone_count: 0,
        }
        .with_zones()
    }

    fn with_zones(mut self) -> Areas {
        let mut zones = UnionFind::new(self.areas.len());
        for &(one, other) in self.borders.iter().filter(|(one, other)| one < other) {
            if self.areas[one as usize].door_set == self.areas[other as usize].door_set {
                zones.join(one, other);
            } else {
                self.door_borders.push((one, other));
            }
        }
        let mut doored = BTreeMap::new();
        for area in self.door_borders.iter().flat_map(|&(one, other)| [one, other]) {
            let next = doored.len() as u32;
            doored.entry(zones.root(area)).or_insert(next);
        }
        self.doored_zone_count = doored.len() as u32;
        for (area, index) in self.areas.iter_mut().zip(0..) {
            let root = zones.root(index);
            area.zone = doored.get(&root).copied().unwrap_or(self.doored_zone_count + root);
        }
        self
    }

    /// The runs of row `y` that end at `x` or after it.
    pub fn runs_from(&self, x: i32, y: i32) -> &[Run] {
        let row = self.rows.get(y as usize).map_or(&[][..], |row| row);
        &row[row.partition_point(|run| i32::from(run.last) < x)..]
    }

    /// The area that contains `node`, or `None` if the node is blocked.
    pub fn at(&self, doors: &DoorState, node: IVec2) -> Option<u32> {
        let run = self.runs_from(node.x, node.y).first()?;
        (i32::from(run.first) <= node.x && self.is_open(doors, run.area)).then_some(run.area)
    }

    pub fn is_open(&self, doors: &DoorState, area: u32) -> bool {
        !self.door_sets[self.areas[area as usize].door_set as usize].iter().any(|&door| doors.is_shut(door))
    }

    /// The area's connected component. Two open areas have the same component if a path joins them.
    pub fn component(&self, doors: &DoorState, area: u32) -> u32 {
        let zone = self.areas[area as usize].zone;
        if zone >= self.doored_zone_count {
            return zone;
        }
        doors.zone_links(self.span).get_or_init(|| self.join(doors))[zone as usize]
    }

    fn join(&self, doors: &DoorState) -> Box<[u32]> {
        let mut components = UnionFind::new(self.doored_zone_count as usize);
        for &(one, other) in &self.door_borders {
            if self.is_open(doors, one) && self.is_open(doors, other) {
                components.join(self.areas[one as usize].zone, self.areas[other as usize].zone);
            }
        }
        components.numbered().into()
    }

    /// The area's node that is nearest to the mean of its nodes.
    pub fn centre(&self, area: u32) -> IVec2 {
        self.areas[area as usize].centre
    }

    pub fn count(&self) -> usize {
        self.areas.len()
    }

    /// The cost of going from an area to a neighbour. It is rounded coarsely so that routes tie, because the search
    /// need not try every tied route.
    pub fn cost(&self, one: u32, other: u32) -> u32 {
        let cells = (self.centre(one) - self.centre(other)).as_dvec2().length();
        ((cells * COST_PER_SECTOR / f64::from(self.sector_side) + 0.5) as u32).max(1)
    }

    pub fn neighbours(&self, area: u32) -> impl ExactSizeIterator<Item = u32> {
        let first = self.borders.partition_point(|&(one, _)| one < area);
        let count = self.borders[first..].iter().take_while(|&&(one, _)| one == area).count();
        self.borders[first..][..count].iter().map(|&(_, other)| other)
    }
}

/// The free runs of a row, split at the edges of sectors and doors. Appends each run's door set to `run_door_sets`.
fn split_row(
    layer: &BlockedLines,
    y: i32,
    sector_side: i32,
    door_sets: &mut BTreeMap<Vec<u32>, u32>,
    run_door_sets: &mut Vec<u32>,
) -> Box<[Run]> {
    let (doorways, width) = (layer.doorways(y), layer.fixed.length());
    let mut cuts: Vec<i32> = (0..width).step_by(sector_side as usize).chain([width]).collect();
    cuts.extend(doorways.iter().flat_map(|doorway| [doorway.cells.start, doorway.cells.end]));
    cuts.sort_unstable();
    cuts.dedup();
    let mut runs = Vec::new();
    for piece in cuts.windows(2) {
        let (mut x, end) = (piece[0], piece[1]);
        let over = doorways.iter().filter(|doorway| doorway.cells.contains(&x));
        let next = door_sets.len() as u32;
        let door_set = *door_sets.entry(over.map(|doorway| doorway.door).collect()).or_insert(next);
        while x < end {
            let first = x;
            while x < end && layer.fixed.window(y, x) & 1 == 0 {
                x = end.min(x + layer.fixed.window(y, x).trailing_zeros() as i32);
            }
            if x > first {
                runs.push(Run { first: first as i16, last: x as i16 - 1, area: run_door_sets.len() as u32 });
                run_door_sets.push(door_set);
            }
            x += layer.fixed.window(y, x).trailing_ones() as i32;
        }
    }
    runs.into()
}

/// The areas of every pair of runs, one from each row, that share a column.
fn overlaps(mut above: &[Run], mut below: &[Run]) -> impl Iterator<Item = (u32, u32)> {
    std::iter::from_fn(move || {
        loop {
            let (one, other) = (*above.first()?, *below.first()?);
            (above, below) = if one.last < other.last { (&above[1..], below) } else { (above, &below[1..]) };
            if one.first <= other.last && other.first <= one.last {
                return Some((one.area, other.area));
            }
        }
    })
}

/// Writes each run's final area into `rows`, and returns the areas with their centres.
fn build_areas(rows: &mut [Box<[Run]>], area_of_run: &[u32], run_door_sets: &[u32]) -> Vec<Area> {
    let (mut areas, mut totals) = (Vec::new(), Vec::new());
    for (row, y) in rows.iter_mut().zip(0..) {
        for run in row {
            let door_set = run_door_sets[run.area as usize];
            run.area = area_of_run[run.area as usize];
            if run.area as usize == areas.len() {
                areas.push(Area { door_set, zone: 0, centre: IVec2::new(run.first.into(), y) });
                totals.push((DVec2::ZERO, 0.0));
            }
            let (sum, count) = totals[run.area as usize];
            let middle = DVec2::new(f64::from(run.first + run.last) / 2.0, f64::from(y));
            let length = f64::from(run.last - run.first + 1);
            totals[run.area as usize] = (sum + middle * length, count + length);
        }
    }
    let means: Vec<_> = totals.into_iter().map(|(sum, count)| (sum * (1.0 / count)).as_ivec2()).collect();
    for (row, y) in rows.iter().zip(0..) {
        for run in row {
            let (mean, centre) = (means[run.area as usize], &mut areas[run.area as usize].centre);
            let node = IVec2::new(mean.x.clamp(run.first.into(), run.last.into()), y);
            if (node - mean).dot(node - mean) < (*centre - mean).dot(*centre - mean) {
                *centre = node;
            }
        }
    }
    areas
}

/// Disjoint sets. Each member points to a lower member of its set, or to itself if it is the lowest.
pub(crate) struct UnionFind(Vec<u32>);

impl UnionFind {
    pub fn new(count: usize) -> UnionFind {
        UnionFind((0..count as u32).collect())
    }

    pub fn root(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            self.0[member as usize] = self.0[self.0[member as usize] as usize];
            member = self.0[member as usize];
        }
        member
    }

    pub fn join(&mut self, one: u32, other: u32) {
        let (one, other) = (self.root(one), self.root(other));
        self.0[one.max(other) as usize] = one.min(other);
    }

    /// The number of each member's set. Sets are numbered from 0 in order of their lowest members.
    fn numbered(mut self) -> Vec<u32> {
        let mut count = 0;
        for member in 0..self.0.len() {
            let lower = self.0[member] as usize;
            self.0[member] = if lower == member { count } else { self.0[lower] };
            count += u32::from(lower == member);
        }
        self.0
    }
}
