//! The flow fields that a region's marchers share. They are a cache, not state.

use std::collections::BTreeMap;

use throng_spatial::{Area, Tick, Vec3};
use throng_terrain::{Flow, FlowField, Terrain, Walker};

use crate::defs::archetype::Archetype;
use crate::defs::rules::Rules;

/// Over this limit, a new field replaces the field that was used longest ago.
const MAX_FIELDS: usize = 256;
/// A field is dropped once no NPC has asked it for this long.
const UNUSED_S: f32 = 30.0;
/// The marchers in one square of this side take the leg that the field gives for the square's centre, if that leg is
/// longer than the side. So each such leg brings a marcher nearer, wherever in the square it starts.
const SQUARE_M: f32 = 8.0;
/// At this many answers, a field's answers are forgotten.
const MAX_ANSWERS: usize = 16_384;

/// A flow field with the answers that it has given, since choosing a leg costs about a hundred steps.
pub struct SharedField {
    goal: Area,
    /// The first archetype that asked. Every archetype that walks alike shares the field.
    archetype: u16,
    breaches: bool,
    used_at: Tick,
    field: FlowField,
    /// By the bits of the place that was asked about.
    answers: BTreeMap<[u32; 3], Flow>,
    /// The revisions of the terrain, and of its obstacles' health, that `answers` hold for.
    revisions: (u64, u64),
}

impl SharedField {
    /// As [`FlowField::lead`]. `walker` is on `terrain`.
    pub fn lead(&mut self, terrain: &Terrain, walker: Walker, from: Vec3, max_steps: u32) -> (Flow, u32) {
        let revisions = (terrain.revision(), if self.breaches { terrain.health_revision() } else { 0 });
        if std::mem::replace(&mut self.revisions, revisions) != revisions || self.answers.len() >= MAX_ANSWERS
        {
            self.answers.clear();
        }
        let centre = ((from.truncate() / SQUARE_M).floor() + 0.5) * SQUARE_M;
        let Some(centre) = walker.walk_to(from, centre) else { return self.answer(walker, from, max_steps) };
        match self.answer(walker, centre, max_steps) {
            (Flow::Walk { to, cost_m, breach, is_sealed }, steps)
                if to.link.is_none()
                    && to.at.distance(centre) >= SQUARE_M
                    && walker.should_walk_straight(from, to.at) =>
            {
                let cost_m = cost_m - to.at.distance(centre) + to.at.distance(from);
                (Flow::Walk { to, cost_m, breach, is_sealed }, steps)
            }
            (_, steps) => {
                let (flow, more) = self.answer(walker, from, max_steps - steps);
                (flow, steps + more)
            }
        }
    }

    fn answer(&mut self, walker: Walker, from: Vec3, max_steps: u32) -> (Flow, u32) {
        let key = from.to_array().map(f32::to_bits);
        if let Some(&flow) = self.answers.get(&key) {
            return (flow, 0);
        }
        let (flow, steps) = self.field.lead(walker, from, max_steps);
        // A field that has run out of steps may answer from before the latest change.
        if steps < max_steps && flow != Flow::Pending {
            self.answers.insert(key, flow);
        }
        (flow, steps)
    }
}

#[derive(Default)]
pub struct FlowFields(Vec<SharedField>);

impl FlowFields {
    /// The field that leads NPCs of an archetype to `goal`, which is created if there is none.
    pub fn get(&mut self, rules: &Rules, archetype: u16, goal: Area, now: Tick) -> &mut SharedField {
        let of = |index: u16| &rules.archetypes[usize::from(index)];
        let known =
            self.0.iter().position(|it| it.goal == goal && walk_alike(of(it.archetype), of(archetype)));
        let index = known.unwrap_or_else(|| {
            if self.0.len() >= MAX_FIELDS {
                self.0.sort_by_key(|entry| std::cmp::Reverse(entry.used_at));
                self.0.pop();
            }
            let (field, breaches) = (FlowField::new(goal), of(archetype).breach.is_some());
            let (answers, revisions) = Default::default();
            self.0.push(SharedField { goal, archetype, breaches, used_at: now, field, answers, revisions });
            self.0.len() - 1
        });
        self.0[index].used_at = now;
        &mut self.0[index]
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
