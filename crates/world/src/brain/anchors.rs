//! Resolves the places and the routes that a brain names.

use throng_sim::{Anchor, NameHash, Value as SimValue};

use super::scope::Scope;
use super::variables::OWNER;
use crate::keys;
use crate::place_names::{PlaceKind, PlaceUse};

use crate::syntax::{Value, fold, unknown};

/// The places whose names no variable may have.
pub const RESERVED_ANCHORS: [(&str, Anchor); 4] = [
    ("self", Anchor::Itself),
    ("target", Anchor::Target),
    ("home", Anchor::Home),
    ("leader", Anchor::Leader),
];

/// The places that a variable or an area of the same name hides.
const UNRESERVED_ANCHORS: [(&str, Anchor); 3] =
    [("spawn", Anchor::Spawn), ("last_seen", Anchor::LastSeen), ("noise", Anchor::Noise)];

fn has_position(value: SimValue) -> bool {
    matches!(value, SimValue::Entity(_) | SimValue::Place(_))
}

impl Scope<'_, '_> {
    pub fn anchor(&mut self, value: Value) -> Option<Anchor> {
        if value.as_list().is_some() {
            return self.compiler.places.coordinates.point(value).map(Anchor::Point);
        } else if value.is_map() {
            let faction = self.compiler.factions.find(value.fields(keys::NEAREST)?.require("nearest")?)?;
            self.scans_npcs = true;
            return Some(Anchor::Nearest(faction as u8));
        }
        let name = value.as_text().or_else(|| value.mismatch("a place"))?;
        let among = |words: &[(&str, Anchor)]| Some(words.iter().find(|(word, _)| value.is_word(word))?.1);
        if let Some(anchor) = among(&RESERVED_ANCHORS) {
            Some(anchor)
        } else if self.holds_position(name) {
            self.position_variable(name, value).map(Anchor::Variable)
        } else if self.compiler.places.has_area(name) {
            self.named_place(PlaceKind::Area, name, value).map(Anchor::Area)
        } else if let Some(anchor) = among(&UNRESERVED_ANCHORS) {
            Some(anchor)
        } else if self.variable_index(name).is_some() {
            self.position_variable(name, value).map(Anchor::Variable)
        } else if let Some(fact) = fold(name).strip_prefix("world.") {
            self.position_fact(fact, value).map(Anchor::World)
        } else if self.compiler.places.may_be_incomplete {
            None
        } else {
            self.fail_unknown(value, || {
                let words = RESERVED_ANCHORS.iter().chain(&UNRESERVED_ANCHORS).map(|&(word, _)| word);
                let known = words.chain([OWNER]).chain(self.variables.names());
                unknown("place", name, &known.chain(self.compiler.places.area_names()).collect::<Vec<_>>())
            })
        }
    }

    /// Reads the `who` of `follow`.
    pub fn followed(&mut self, who: Value) -> Option<Anchor> {
        let name = who.text()?;
        if self.variable_index(name).is_some() {
            return self.entity(name, who).map(Anchor::Variable);
        }
        match self.anchor(who)? {
            anchor @ (Anchor::Target | Anchor::Leader) => Some(anchor),
            _ => who.fail("`who` is `owner`, `leader`, `target` or a variable that holds a player"),
        }
    }

    /// The hash of the name of an area or a route, which some map must have.
    pub fn named_place(&mut self, kind: PlaceKind, name: &str, at: Value) -> Option<NameHash> {
        self.compiler.places.check(kind, name, at)?;
        self.place_uses.insert(PlaceUse { kind, name: fold(name), variable: None });
        Some(NameHash::of(name))
    }

    /// Whether `name` is a variable that holds a player or a place.
    pub fn holds_position(&mut self, name: &str) -> bool {
        let declared = self.variable_index(name).and_then(|index| self.variables.get(index));
        declared.is_some_and(|it| has_position(it.variable.initial))
    }

    /// The index of the variable `name`, which must hold a player or a place.
    pub fn position_variable(&mut self, name: &str, at: Value) -> Option<u8> {
        let index = self.find_variable(name, at)?;
        if !has_position(self.variables.get(index)?.variable.initial) {
            return at.fail(format!(
                "the variable `{name}` does not hold a player or a place; declare it as `nobody` or `nowhere`"
            ));
        }
        Some(index as u8)
    }

    fn position_fact(&self, name: &str, at: Value) -> Option<u8> {
        let facts = &self.compiler.facts;
        let index = facts.index_of(name).or_else(|| at.fail_with(|| facts.unknown(name)))?;
        if !has_position(facts.get(index)?.variable.initial) {
            return at.fail(format!(
                "the fact `{name}` does not hold a player or a place; declare it as `nobody` or `nowhere`"
            ));
        }
        Some(index as u8)
    }
}
