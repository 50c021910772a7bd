//! The stacks of modifiers that an NPC has, and the rule for which of them count.

use thin_vec::ThinVec;
use throng_spatial::{PlayerId, Tick};

use crate::defs::modifier::Stacking;
use crate::defs::rules::Rules;
use crate::state::ids::EntityRef;

/// One application of a modifier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModifierStack {
    /// An index into [`Rules::modifiers`].
    pub modifier: u16,
    pub cause: StackCause,
    /// The entity that applied the stack, and that is blamed for its damage.
    pub source: Option<EntityRef>,
    /// The player who is credited with the stack's damage.
    pub credit: Option<PlayerId>,
    /// Finite, and not negative.
    pub strength: f32,
    /// [`Tick::NEVER`] if the stack has no duration.
    pub until: Tick,
    /// When the modifier next changes the NPC's health. [`Tick::NEVER`] if it never does.
    pub next_change_at: Tick,
}

/// Why an NPC has a stack, which decides what removes the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackCause {
    /// An ability or an effect. A reset removes the stack.
    Effect,
    /// A game server. A reset removes the stack only if it has a duration.
    Command,
    /// The archetype's condition for the modifier holds.
    Condition,
    /// An aura, which renews the stack while the NPC is within its radius.
    Aura,
}

/// An NPC's stacks. Those of one modifier are adjacent, and the strongest come first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModifierStacks(pub ThinVec<ModifierStack>);

impl ModifierStack {
    /// Whether only the stronger of two stacks may count, if the modifier has no room for both.
    fn competes_with(&self, other: &ModifierStack, stacking: Stacking) -> bool {
        self.modifier == other.modifier && (stacking != Stacking::PerSource || self.source == other.source)
    }
}

impl Stacking {
    /// How many competing stacks count.
    fn room(self) -> usize {
        match self {
            Stacking::Strongest(count) => count.into(),
            Stacking::PerSource => 1,
        }
    }
}

impl ModifierStacks {
    /// The most stacks on one NPC. At the limit a new stack replaces the stack that ends first.
    pub const LIMIT: usize = 128;

    /// Adds a stack, and drops any stack that could then never count. The new stack takes over the dropped stack's
    /// rhythm, so renewing a poison neither delays its next damage nor repeats the last.
    pub(crate) fn add(&mut self, mut new: ModifierStack, rules: &Rules) {
        let (stacks, stacking) = (&mut self.0, rules.modifiers[usize::from(new.modifier)].stacking);
        // A stack with another cause may be removed at any time, so it makes no stack needless.
        let is_rival =
            |stack: &ModifierStack| stack.competes_with(&new, stacking) && stack.cause == new.cause;
        let covers = |a: &ModifierStack, b: &ModifierStack| a.strength >= b.strength && a.until >= b.until;
        let rivals = || stacks.iter().enumerate().filter(|(_, stack)| is_rival(stack));
        let is_needless = |&(index, stack): &(usize, &ModifierStack)| {
            let covering = rivals().filter(|&(other, rival)| other != index && covers(rival, stack));
            covers(&new, stack) && covering.count() + 1 >= stacking.room()
        };
        let dropped =
            rivals().filter(is_needless).min_by_key(|(_, stack)| stack.until).map(|(index, _)| index);
        if dropped.is_none() && rivals().filter(|(_, rival)| covers(rival, &new)).count() >= stacking.room() {
            return;
        }
        if let Some(index) = dropped {
            new.next_change_at = stacks.remove(index).next_change_at;
        } else if stacks.len() >= Self::LIMIT {
            stacks.remove((0..stacks.len()).min_by_key(|&index| stacks[index].until).unwrap_or(0));
        }
        stacks.push(new);
        self.sort();
    }

    pub fn sort(&mut self) {
        self.0.sort_by(|a, b| {
            a.modifier.cmp(&b.modifier).then(b.strength.total_cmp(&a.strength)).then(b.until.cmp(&a.until))
        });
    }

    /// Whether the stack at `index` counts.
    pub(crate) fn counts(&self, index: usize, rules: &Rules) -> bool {
        let stack = &self.0[index];
        let stacking = rules.modifiers[usize::from(stack.modifier)].stacking;
        let stronger = self.0[..index].iter().rev().take_while(|other| other.modifier == stack.modifier);
        stronger.filter(|other| other.competes_with(stack, stacking)).count() < stacking.room()
    }
}
