//! An NPC's stats and protection, after its modifiers.

use throng_spatial::{ActiveModifier, Tick};

use crate::defs::archetype::Archetype;
use crate::defs::modifier::{Modifier, Protection, Stat};
use crate::defs::rules::Rules;
use crate::state::modifiers::{ModifierStack, StackCause};
use crate::state::npc::Npc;

impl Npc {
    #[inline]
    pub fn modifier_stacks(&self) -> &[ModifierStack] {
        self.extras.as_ref().map_or(&[], |extras| &extras.modifiers.0)
    }

    /// The stacks that count, each with its modifier.
    fn counted_stacks<'a>(
        &'a self,
        rules: &'a Rules,
    ) -> impl Iterator<Item = (&'a ModifierStack, &'a Modifier)> {
        self.extras.iter().map(|extras| &extras.modifiers).flat_map(move |stacks| {
            let counted = (0..stacks.0.len()).filter(move |&index| stacks.counts(index, rules));
            counted
                .map(move |index| (&stacks.0[index], &rules.modifiers[usize::from(stacks.0[index].modifier)]))
        })
    }

    /// Each modifier that the NPC has, public or not.
    pub fn modifiers<'a>(&'a self, rules: &'a Rules) -> impl Iterator<Item = ActiveModifier> {
        self.modifier_stacks().chunk_by(|a, b| a.modifier == b.modifier).map(|stacks| {
            let end = |stack: &ModifierStack| {
                if stack.cause == StackCause::Aura { Tick::NEVER } else { stack.until }
            };
            ActiveModifier {
                modifier: stacks[0].modifier,
                stacks: self.stack_count(rules, stacks[0].modifier),
                ends_at: stacks.iter().map(end).max().filter(|&end| end != Tick::NEVER),
            }
        })
    }

    /// How many stacks of a modifier count.
    pub fn stack_count(&self, rules: &Rules, modifier: u16) -> u8 {
        self.counted_stacks(rules).filter(|(stack, _)| stack.modifier == modifier).count() as u8
    }

    /// The value of a stat whose value is `base` without modifiers. A stat of 0 stays 0, and no stat is negative.
    #[inline]
    pub(crate) fn stat(&self, rules: &Rules, stat: Stat, base: f32) -> f32 {
        if self.modifier_stacks().is_empty() || base == 0.0 { base } else { self.modified(rules, stat, base) }
    }

    fn modified(&self, rules: &Rules, stat: Stat, base: f32) -> f32 {
        let cannot_fall = stat == Stat::Speed && self.archetype(rules).immunities.against_slows().is_some();
        let (least_add, least_scale) = if cannot_fall { (0.0, 1.0) } else { (f64::MIN, 0.0) };
        let (mut sum, mut scale) = (f64::from(base), 1.0);
        for (stack, modifier) in self.counted_stacks(rules) {
            let (change, strength) = (modifier.stats[stat as usize], f64::from(stack.strength));
            sum += (f64::from(change.add) * strength).max(least_add);
            scale = (scale * (1.0 + f64::from(change.scale - 1.0) * strength).max(least_scale))
                .min(f32::MAX.into());
        }
        (sum.max(0.0) * scale).min(f32::MAX.into()) as f32
    }

    /// `archetype` must be the NPC's.
    #[inline]
    pub fn sight_m(&self, rules: &Rules, archetype: &Archetype) -> f32 {
        self.stat(rules, Stat::Sight, archetype.sight_m).min(archetype.max_sight_m)
    }

    /// The protection of the NPC's archetype and modifiers together.
    pub fn protection(&self, rules: &Rules) -> Protection {
        self.counted_stacks(rules).fold(self.archetype(rules).protection, |all, (_, modifier)| Protection {
            invulnerable: all.invulnerable || modifier.protection.invulnerable,
            health_floor: all.health_floor.max(modifier.protection.health_floor),
        })
    }

    /// A bit for each of [`Rules::auras`] that the NPC has.
    #[inline]
    pub(crate) fn auras(&self, rules: &Rules) -> u64 {
        let bit_of = |stack: &ModifierStack| rules.auras.iter().position(|&aura| aura == stack.modifier);
        self.modifier_stacks().iter().filter_map(bit_of).fold(0, |all, bit| all | 1 << bit)
    }
}
