//! The names of the areas and routes of all maps. An archetype belongs to no map, so its brain may use any of them.

use throng_spatial::{Rect, Vec3};

use crate::coordinates::Coordinates;
use crate::level::WrittenLevel;
use crate::map::CompiledMap;
use crate::places::Places;
use crate::syntax::{SymbolTable, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PlaceKind {
    Area,
    Route,
}

/// An area or a route that an archetype names.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PlaceUse {
    pub kind: PlaceKind,
    pub name: String,
    /// Set if the area is only the first value of this variable, which a spawner may replace.
    pub variable: Option<String>,
}

pub struct PlaceNames {
    /// Accepts a point of any map.
    pub coordinates: Coordinates,
    /// The names of each map's surfaces.
    pub surfaces: Vec<Vec<String>>,
    /// A map has errors, so an unknown name may belong to an object that could not be read.
    pub may_be_incomplete: bool,
    areas: SymbolTable<()>,
    /// For each of `areas`, its middle on each map that has the area.
    middles: Vec<Vec<Vec3>>,
    routes: SymbolTable<()>,
}

impl PlaceUse {
    /// Describes the area or the route if `places` lacks it.
    pub fn missing_from(&self, places: &Places) -> Option<String> {
        let (what, index) = match self.kind {
            PlaceKind::Area => ("area", places.areas.index_of(&self.name)),
            PlaceKind::Route => ("route", places.routes.index_of(&self.name)),
        };
        index.is_none().then(|| format!("the {what} `{}`", self.name))
    }
}

impl PlaceNames {
    pub fn of(maps: &[CompiledMap]) -> PlaceNames {
        let (mut areas, mut routes) = (SymbolTable::new("area"), SymbolTable::new("route"));
        let mut middles: Vec<Vec<Vec3>> = Vec::new();
        for CompiledMap { places, .. } in maps {
            for (index, name) in places.areas.names().enumerate() {
                let shared_index = areas.index_of(name).unwrap_or_else(|| {
                    areas.push(name, Some(()));
                    middles.push(Vec::new());
                    middles.len() - 1
                });
                middles[shared_index].extend(places.areas.get(index).map(|area| area.centre()));
            }
            for name in places.routes.names() {
                if routes.index_of(name).is_none() {
                    routes.push(name, Some(()));
                }
            }
        }
        let coordinates = Coordinates {
            engine: maps[0].places.coordinates.engine,
            bounds: maps.iter().fold(Rect::EMPTY, |all, map| all.union(map.places.coordinates.bounds)),
            has_floors: maps.iter().any(|map| map.places.coordinates.has_floors),
        };
        let surfaces =
            maps.iter().map(|map| map.level.as_ref().map(WrittenLevel::surface_names).unwrap_or_default());
        let may_be_incomplete = maps.iter().any(CompiledMap::is_broken);
        PlaceNames { coordinates, surfaces: surfaces.collect(), may_be_incomplete, areas, middles, routes }
    }

    pub fn has_area(&self, name: &str) -> bool {
        self.areas.index_of(name).is_some()
    }

    pub fn area_names(&self) -> impl Iterator<Item = &str> {
        self.areas.names()
    }

    /// Fails unless some map has the area or the route.
    pub fn check(&self, kind: PlaceKind, name: &str, at: Value) -> Option<()> {
        match kind {
            PlaceKind::Area if self.has_area(name) => Some(()),
            PlaceKind::Route if self.routes.index_of(name).is_some() => Some(()),
            _ if self.may_be_incomplete => None,
            PlaceKind::Area => at.fail_with(|| self.areas.unknown(name)),
            PlaceKind::Route => at.fail_with(|| self.routes.unknown(name)),
        }
    }

    /// The middle of the area that `reference` names, which must be the same on every map that has the area.
    pub fn area_middle(&self, reference: Value) -> Option<Vec3> {
        let (first, others) = self.middles[self.areas.find(reference)?].split_first()?;
        if others.iter().any(|other| other != first) {
            return reference.fail(
                "several maps have an area of this name; write `nowhere` here, and name the area in a spawner's `variables`",
            );
        }
        Some(*first)
    }
}
