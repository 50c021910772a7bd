//! The world's spaces (maps and their instances), and the state of each space's doors.

use std::collections::BTreeMap;
use std::sync::Arc;

use throng_proto::bus::Instances;

use throng_proto::game::{DoorState, Instance, Map, MapHeading, map::Door};
use throng_proto::log::DoorWrite;
use throng_spatial::{Rect, SpaceId, Vec2, Vec3};
use throng_wire::SpaceInfo;

use crate::catalog::{Catalog, name_of};

struct Space {
    bounds: Rect,
    map: String,
    /// The latest write to each door that has been written, keyed by the door's name in lower case.
    doors: BTreeMap<String, DoorWrite>,
}

pub struct Spaces {
    spaces: BTreeMap<SpaceId, Space>,
    /// The revision of the latest list of instances.
    revision: Option<u64>,
    catalog: Arc<Catalog>,
}

impl Spaces {
    pub fn new(catalog: Arc<Catalog>) -> Spaces {
        let mut spaces = Spaces { spaces: BTreeMap::new(), revision: None, catalog: Arc::clone(&catalog) };
        spaces.switch_to(catalog);
        spaces
    }

    /// The active world's catalog.
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    /// Takes the maps of another version of the world. Returns the spaces whose maps that version has removed.
    pub fn switch_to(&mut self, catalog: Arc<Catalog>) -> Vec<SpaceId> {
        let old = std::mem::replace(&mut self.catalog, catalog);
        let name_at = |index: usize| self.catalog.maps.get(index).map_or("", name_of);
        for space in self.spaces.values_mut() {
            let index = old.maps.iter().position(|map| name_of(map) == space.map);
            space.map = index.map_or("", name_at).to_owned();
        }
        let removed = self.spaces.extract_if(..SpaceId::FIRST_INSTANCE, |_, space| space.map.is_empty());
        let removed = removed.map(|(id, _)| id).collect();
        for shape in self.catalog.regions.iter().filter(|shape| !name_at(shape.map.into()).is_empty()) {
            let new = || Space::new(shape.rect, name_at(shape.map.into()));
            let space = self.spaces.entry(shape.space).or_insert_with(new);
            space.bounds = space.bounds.union(shape.rect);
        }
        removed
    }

    /// The bounds of `space`, or `None` if there is no such space.
    pub fn bounds(&self, space: SpaceId) -> Option<Rect> {
        self.spaces.get(&space).map(|space| space.bounds)
    }

    pub fn first_bounds(&self) -> Rect {
        self.bounds(SpaceId(0)).unwrap_or(Rect::new(Vec2::ZERO, Vec2::ZERO))
    }

    /// The least and greatest corners of `space`, which differ in height only on a level.
    pub fn corners(&self, space: SpaceId) -> (Vec3, Vec3) {
        let bounds = self.bounds(space).unwrap_or(Rect::new(Vec2::ZERO, Vec2::ZERO));
        let (min, max) = self.level_heading(space).map(MapHeading::corners).unwrap_or_default();
        (bounds.min.extend(min.z), bounds.max.extend(max.z))
    }

    pub fn is_level(&self, space: SpaceId) -> bool {
        self.level_heading(space).is_some()
    }

    fn level_heading(&self, space: SpaceId) -> Option<&MapHeading> {
        self.map(space)?.heading.as_ref().filter(|heading| heading.level != 0)
    }

    /// The union of the bounds of every space.
    pub fn widest_bounds(&self) -> Rect {
        self.spaces.values().fold(Rect::EMPTY, |all, space| all.union(space.bounds))
    }

    pub fn may_be_unlisted_instance(&self, space: SpaceId) -> bool {
        space.is_instance() && self.revision.is_none()
    }

    pub fn ids(&self) -> impl Iterator<Item = SpaceId> {
        self.spaces.keys().copied()
    }

    /// False while the world may have instances that the gateway has yet to hear of.
    pub fn are_all_known(&self) -> bool {
        let mut headings = self.catalog.maps.iter().flat_map(|map| &map.heading);
        self.revision.is_some() || !headings.any(|heading| heading.instanced)
    }

    pub fn instances(&self) -> impl Iterator<Item = Instance> {
        self.spaces.range(SpaceId::FIRST_INSTANCE..).map(|(&id, space)| space.as_instance(id, false))
    }

    /// Applies a list of instances. Returns the instances that have ended, followed by the instances that have
    /// begun.
    pub fn handle_instances(&mut self, list: &Instances) -> Vec<Instance> {
        if self.revision > Some(list.revision) {
            return Vec::new();
        }
        self.revision = Some(list.revision);
        let listed: BTreeMap<SpaceId, &str> = list
            .instances
            .iter()
            .filter(|instance| !instance.ended)
            .map(|instance| (SpaceId(instance.space), &*instance.map))
            .collect();
        let ended = self.spaces.extract_if(SpaceId::FIRST_INSTANCE.., |id, _| !listed.contains_key(id));
        let mut changes: Vec<Instance> = ended.map(|(id, space)| space.as_instance(id, true)).collect();
        for (&id, name) in listed.range(SpaceId::FIRST_INSTANCE..) {
            if !self.spaces.contains_key(&id)
                && let Some(heading) = self.catalog.map(name).and_then(|map| map.heading.as_ref())
            {
                let space = Space::new(heading.bounds(), &heading.name);
                changes.push(space.as_instance(id, false));
                self.spaces.insert(id, space);
            }
        }
        changes
    }

    fn map(&self, space: SpaceId) -> Option<&Map> {
        self.catalog.map(&self.spaces.get(&space)?.map)
    }

    /// Finds a door by name, ignoring case.
    fn door(&self, space: SpaceId, name: &str) -> Option<&Door> {
        self.map(space)?.doors.iter().find(|door| door.name.eq_ignore_ascii_case(name))
    }

    /// Every door that has ever been written to.
    pub fn written_doors(&self) -> impl Iterator<Item = DoorState> {
        self.spaces.values().flat_map(|space| space.doors.values()).filter_map(|write| write.door.clone())
    }

    /// Applies a door write unless the door has a later write. Returns the door's state if the door opened or shut.
    pub fn handle_door(&mut self, write: &DoorWrite) -> Option<DoorState> {
        let write_order = |write: &DoorWrite| (write.issued_tick, write.source, write.command);
        let state = write.door.as_ref()?;
        let (space, key) = (SpaceId(state.space), state.name.to_ascii_lowercase());
        let last = self.spaces.get(&space)?.doors.get(&key);
        if last.is_some_and(|last| write_order(last) >= write_order(write)) {
            return None;
        }
        let door = self.door(space, &key)?;
        let was_open = last.and_then(|last| last.door.as_ref()).map_or(door.open, |last| last.open);
        let state = DoorState { name: door.name.clone(), ..*state };
        self.spaces.get_mut(&space)?.doors.insert(key, DoorWrite { door: Some(state.clone()), ..*write });
        (state.open != was_open).then_some(state)
    }

    /// The description of a space that clients in the space are sent.
    pub fn info(&self, id: SpaceId) -> Option<SpaceInfo> {
        let space = self.spaces.get(&id)?;
        let is_shut = |door: &&Door| {
            let written =
                space.doors.get(&door.name.to_ascii_lowercase()).and_then(|write| write.door.as_ref());
            !written.map_or(door.open, |state| state.open)
        };
        let shut = self.map(id).into_iter().flat_map(|map| &map.doors).filter(is_shut);
        let (shut, (min, max)) = (shut.map(|door| door.name.clone()).collect(), self.corners(id));
        Some(SpaceInfo::new(id, space.map.clone(), space.bounds.size(), shut).between(min, max))
    }
}

impl Space {
    fn new(bounds: Rect, map: &str) -> Space {
        Space { bounds, map: map.to_owned(), doors: BTreeMap::new() }
    }

    fn as_instance(&self, id: SpaceId, ended: bool) -> Instance {
        Instance { space: id.0, map: self.map.clone(), ended }
    }
}
