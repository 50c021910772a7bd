//! The flow fields that a region's marchers share. They are a cache, not state.

use throng_spatial::{Area, Tick};
use throng_terrain::FlowField;

use crate::defs::archetype::Archetype;
use crate::defs::rules::Rules;

/// Over this limit, a new field replaces the field that was used longest ago.
const MAX_FIELDS: usize = 256;
/// A field is dropped once no NPC has asked it for this long.
const UNUSED_S: f32 = 30.0;

struct Entry {
    goal: Area,
    /// The first archetype that asked. Every archetype that walks alike shares the field.
    archetype: u16,
    used_at: Tick,
    field: FlowField,
}

#[derive(Default)]
pub struct FlowFields(Vec<Entry>);

impl FlowFields {
    /// The field that leads NPCs of an archetype to `goal`, which is created if there is none.
    pub fn get(&mut self, rules: &Rules, archetype: u16, goal: Area, now: Tick) -> &mut FlowField {
        let of = |index: u16| &rules.archetypes[usize::from(index)];
        let known =
            self.0.iter().position(|it| it.goal == goal && walk_alike(of(it.archetype), of(archetype)));
        let index = known.unwrap_or_else(|| {
            if self.0.len() >= MAX_FIELDS {
                self.0.sort_by_key(|entry| std::cmp::Reverse(entry.used_at));
                self.0.pop();
            }
            self.0.push(Entry { goal, archetype, used_at: now, field: FlowField::new(goal) });
            self.0.len() - 1
        });
        self.0[index].used_at = now;
        &mut self.0[index].field
    }

    #[inline]
    pub fn remove_unused(&mut self, rules: &Rules, now: Tick) {
        self.0.retain(|entry| now <= entry.used_at.after(rules.rate.ticks(UNUSED_S)));
    }
}

fn walk_alike(one: &Archetype, other: &Archetype) -> bool {
    (one.radius_m, one.uses_links, one.breach_m_per_health())
        == (other.radius_m, other.uses_links, other.breach_m_per_health())
        && one.costs == other.costs
}
