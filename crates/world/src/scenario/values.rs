//! Parses the values that a scenario gives to variables and facts, and the names of areas, routes and modifiers.

use throng_sim::{Value as SimValue, Variable};
use throng_spatial::{Area, PlayerId, Vec3};

use super::bound::unit_of;
use super::{Reader, choose, one_of, routes_of};

use crate::syntax::Value;

impl Reader<'_> {
    /// Reads a mapping from names among `variables` to their values. `player` reads the name of a player, or `nobody`.
    pub fn values(
        &self,
        values: Value,
        (what, variables): (&str, &[&Variable]),
        player: impl Fn(Value) -> Option<Option<PlayerId>>,
    ) -> Vec<(String, SimValue)> {
        let names: Vec<&str> = variables.iter().map(|variable| variable.name.as_str()).collect();
        let read_one = |(name, value): (Value, Value)| {
            let variable = variables[choose(name, what, &names)?];
            let value = match variable.initial {
                SimValue::Flag(_) => SimValue::Flag(value.flag()?),
                SimValue::Entity(_) => SimValue::Entity(player(value)?),
                SimValue::Place(_) => SimValue::Place(self.place(value)?),
                SimValue::Number(_) => {
                    let unit = unit_of(value);
                    SimValue::Number(unit.simulated(value.amount(unit, unit.limits())?))
                }
            };
            Some((variable.name.clone(), value))
        };
        values.entries().into_iter().filter_map(read_one).collect()
    }

    /// Reads a point, the name of an area, which stands for its middle, or `nowhere`.
    pub fn place(&self, value: Value) -> Option<Option<Vec3>> {
        match value.as_text() {
            Some(_) if value.is_word("nowhere") => Some(None),
            Some(_) => self.area(value).map(|(_, area)| Some(area.centre())),
            None => self.coordinates().point(value).map(Some),
        }
    }

    /// Looks up an area of the scenario's map.
    pub fn area(&self, name: Value) -> Option<(String, Area)> {
        let areas = &self.map()?.areas;
        let index = choose(name, "area", &areas.iter().map(|(name, _)| &**name).collect::<Vec<_>>())?;
        Some(areas[index].clone())
    }

    /// Looks up a route of the scenario's map. Returns its index in the rules, and its name within the map.
    pub fn route(&self, name: Value) -> Option<(usize, &str)> {
        let (indexes, names): (Vec<_>, Vec<_>) = routes_of(&self.world?.rules, self.map).unzip();
        choose(name, "route", &names).map(|index| (indexes[index], names[index]))
    }

    pub fn modifier(&self, name: Value) -> Option<String> {
        one_of(name, "modifier", self.world?.rules.modifiers.iter().map(|modifier| &*modifier.name))
    }
}
