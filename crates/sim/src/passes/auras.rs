//! Auras, which keep a modifier on the NPCs round their holders.
//!
//! Each region renews the stacks of its own NPCs, from local holders and from ghosts. So an aura crosses a border with
//! no message of its own, and its holder may sleep.

use throng_spatial::{Rect, Tick};

use crate::defs::modifier::{Aura, ModifierChange};
use crate::output::Output;
use crate::state::ids::EntityRef;
use crate::state::modifiers::StackCause;
use crate::store::ghosts::Ghost;
use crate::store::population::Population;
use crate::think::context::Env;
use crate::think::health::check_vulnerable;
use crate::think::modifiers::{StackOrigin, change_modifier};
use crate::think::with_npc;

const RENEW_EVERY_S: f32 = 0.5;
/// A stack lasts this many periods, so that it outlasts a handoff of its holder.
const PERIODS_PER_STACK: u32 = 3;

/// `first_tick` is the first tick that this step stands for.
pub fn spread_auras(env: &Env, population: &mut Population, out: &mut Output, first_tick: Tick) {
    if env.rules.auras.is_empty() {
        return;
    }
    let period = env.rules.rate.ticks(RENEW_EVERY_S);
    if env.now.0 % u64::from(period) > env.now.since(first_tick) {
        return;
    }
    let local = population.aura_holders.slots().map(|slot| population.ghost_of(&env.rules, slot));
    let remote = env.ghosts.all().iter().map(|&(ghost, _)| ghost);
    let remote = remote.filter(|ghost| ghost.auras != 0 && population.find_present(ghost.id).is_none());
    let mut holders: Vec<Ghost> = local.chain(remote).collect();
    holders.sort_unstable_by_key(|holder| holder.id);
    for holder in &holders {
        for aura in env.rules.auras_in(holder.auras) {
            spread_aura(env, population, out, (holder, aura), period * PERIODS_PER_STACK);
        }
    }
}

fn spread_aura(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    (holder, aura): (&Ghost, Aura),
    ticks: u32,
) {
    let (rules, from) = (&*env.rules, holder.motion.position(env.now));
    let archetype = &rules.archetypes[usize::from(holder.archetype)];
    let group = population.find_present(holder.id).map(|slot| population.group_of(slot));
    let source = Some(EntityRef::Npc(holder.id, holder.life));
    let origin = StackOrigin { cause: StackCause::Aura, source, credit: holder.owner };
    let reach_m = archetype.radius_m + aura.radius_m;
    for slot in population.query(env.now, Rect::around(from.truncate(), reach_m + env.widest_radius_m)) {
        let npc = &population.npcs[slot];
        let other = npc.archetype(rules);
        let is_ally = other.faction == archetype.faction || Some(population.group_of(slot)) == group;
        let is_enemy = rules.is_enemy(archetype.faction, other.faction)
            || rules.is_enemy(other.faction, archetype.faction)
            || npc.shown_target() == source;
        if npc.is_alive()
            && if aura.on_enemies { is_enemy && !is_ally } else { is_ally }
            && env.nav.can_strike(from, npc.motion.position(env.now), reach_m + other.radius_m)
        {
            let change = ModifierChange::Apply { modifier: aura.modifier, ticks: Some(ticks), strength: 1.0 };
            with_npc(env, population, out, slot, |ctx| {
                if check_vulnerable(ctx).is_ok() {
                    change_modifier(ctx, change, origin);
                }
            });
        }
    }
}
