//! How the world answers a brain's questions.

use throng_spatial::Vec2;

use super::think::Mind;
use crate::{Anchor, Flag, Npc, Quantity, Test, Value};

impl Mind<'_> {
    #[inline]
    pub fn answer(&self, test: Test) -> bool {
        match test {
            Test::Flag(flag) => self.flag(flag),
            Test::Previous(state) => self.npc().previous_state == state,
            Test::Compare(quantity, comparison, value) => comparison.holds(self.quantity(quantity), value),
            // An archetype that makes any other test has a memory, whose layers answer it.
            _ => false,
        }
    }

    #[inline]
    pub fn flag(&self, flag: Flag) -> bool {
        let npc = self.npc();
        let within = |point: Vec2, range_m: f32| point.distance_squared(self.here) <= range_m * range_m;
        match flag {
            Flag::Target => npc.target.is_some(),
            Flag::TargetInRange => {
                self.quarry.is_some_and(|quarry| within(quarry, self.archetype.attack.range_m))
            }
            Flag::Leader => self.leader_slot() == self.slot,
            Flag::Alerted => self.now < npc.alerted_until,
            Flag::NewlyAlerted => npc.newly_alerted,
            Flag::Leashed => !within(self.home(), self.archetype.leash_m),
            Flag::Done => self.now >= npc.done_at || self.action_is_finished(self.action),
            Flag::Failed => false,
            Flag::TargetIs(variable) => {
                npc.target.is_some() && npc.target() == self.variable(variable).entity()
            }
        }
    }

    #[inline]
    pub fn quantity(&self, quantity: Quantity) -> f32 {
        let npc = self.npc();
        match quantity {
            Quantity::Health => npc.health / self.archetype.health,
            Quantity::Hit => npc.heaviest_hit / self.archetype.health,
            Quantity::TargetDistance => {
                self.quarry.map_or(f32::INFINITY, |quarry| quarry.distance(self.here))
            }
            Quantity::HomeDistance => self.home().distance(self.here),
            Quantity::StateTime => self.now.since(npc.entered_at) as f32,
            Quantity::Distance(anchor) => self.distance_to(anchor),
            Quantity::GroupAlive => self.group_sum(|npc| f32::from(npc.is_alive())),
            Quantity::GroupHealth => {
                self.group_sum(|npc| npc.health) / self.group_sum(|npc| npc.archetype(self.rules).health)
            }
            Quantity::Variable(index) => self.variable(index).number(),
            Quantity::World(index) => self.sim.world_values[usize::from(index)].number(),
        }
    }

    fn group_sum(&self, amount: impl Fn(&Npc) -> f32) -> f32 {
        self.sim.population.npcs[self.entry().slots()].iter().map(amount).sum()
    }

    fn distance_to(&self, anchor: Anchor) -> f32 {
        self.place_of(anchor).map_or(f32::INFINITY, |place| place.distance(self.here))
    }

    pub fn variable(&self, index: u8) -> Value {
        self.npc().memory.as_ref().map_or(Value::Flag(false), |memory| memory.values[usize::from(index)])
    }

    pub fn place_of(&self, anchor: Anchor) -> Option<Vec2> {
        match anchor {
            Anchor::Itself => Some(self.here),
            Anchor::Target => self.quarry,
            Anchor::Home => Some(self.home()),
            Anchor::Leader => Some(self.sim.population.npcs[self.leader_slot()].motion.ground(self.now)),
            Anchor::Entity(variable) => {
                self.players?.get(self.variable(variable).entity()?).map(|player| player.position)
            }
        }
    }
}
