//! How the world answers a brain's questions.

use throng_spatial::Vec2;

use super::think::Mind;
use crate::{Anchor, Fight, Flag, Npc, Quantity, Test, Value, Who};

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
        let fight = |holds: fn(&Fight) -> bool| self.fight().is_some_and(holds);
        match flag {
            Flag::Target => npc.target().is_some(),
            Flag::TargetVisible => {
                self.foe.is_some_and(|foe| foe.in_sight)
                    && self.quantity(Quantity::TargetDistance) <= self.archetype.sight_m
            }
            Flag::TargetReachable => fight(|fight| fight.target.is_some() && fight.thwarted.is_none()),
            Flag::TargetInRange => self
                .foe
                .zip(self.archetype.main_ability())
                .is_some_and(|(foe, ability)| foe.in_sight && self.is_in_range(ability, foe.figure.position)),
            Flag::Leader => self.leader_slot() == self.slot,
            Flag::Alerted => self.fight().is_some_and(|fight| self.now < fight.alerted_until),
            Flag::NewlyAlerted => fight(|fight| fight.newly_alerted),
            Flag::Leashed => self.is_leashed(),
            Flag::Done => self.now >= npc.done_at || self.action_is_finished(self.action),
            Flag::Failed => false,
            Flag::TargetIs(variable) => {
                npc.target().is_some() && npc.target() == self.variable(variable).entity().map(Who::Player)
            }
            Flag::InCombat => npc.is_engaged(),
            Flag::Casting => fight(|fight| fight.cast.is_some()),
            Flag::Rooted => fight(|fight| fight.controls.rooted.is_some()),
            Flag::Silenced => fight(|fight| fight.controls.silenced.is_some()),
            Flag::Slowed => fight(|fight| fight.controls.slowed.is_some()),
            Flag::Ordered => npc.instruction().is_some(),
            Flag::Phase(phase) => {
                self.archetype.script.phase(self.fight().and_then(|fight| fight.phase)) == usize::from(phase)
            }
            Flag::Ready(key) => self.archetype.ability(key).is_some_and(|ability| self.is_ready(ability)),
            Flag::CanUse(key) => self.can_use(key),
        }
    }

    #[inline]
    pub fn quantity(&self, quantity: Quantity) -> f32 {
        let npc = self.npc();
        match quantity {
            Quantity::Health => npc.health / self.archetype.health,
            Quantity::Hit => self.fight().map_or(0.0, |fight| fight.heaviest_hit) / self.archetype.health,
            Quantity::TargetDistance => {
                self.quarry().map_or(f32::INFINITY, |quarry| quarry.distance(self.here))
            }
            Quantity::TargetHealth => self.foe.map_or(0.0, |foe| foe.figure.health),
            Quantity::Summons => self.ranks().1.iter().filter(|npc| npc.is_alive()).count() as f32,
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
        self.ranks().0.iter().map(amount).sum()
    }

    /// Its group's own members, and its reserve.
    fn ranks(&self) -> (&[Npc], &[Npc]) {
        self.members().split_at(self.members().len() - usize::from(self.entry().group.reserve))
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
            Anchor::Target => self.quarry(),
            Anchor::Home => Some(self.home()),
            Anchor::Leader => Some(self.sim.population.npcs[self.leader_slot()].motion.ground(self.now)),
            Anchor::Entity(variable) => {
                let player = self.players?.get(self.variable(variable).entity()?)?;
                (player.space == self.sim.shape.space).then_some(player.position)
            }
        }
    }
}
