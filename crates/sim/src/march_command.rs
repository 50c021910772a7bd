//! Applies a game server's order for many: chooses the groups, and starts their march.

use crate::commands::start_order;
use crate::input::MarchCommand;
use crate::outcome::{Outcome, Refusal};
use crate::output::Output;
use crate::state::extras::OrderKind;
use crate::state::npc::Npc;
use crate::state::receipts::DedupResult;
use crate::store::population::{GroupKey, Population};
use crate::think::context::Env;
use crate::think::march::{can_march, fit_to_map};
use crate::think::with_npc;

/// Orders every present group that the command chooses, unless the command names something that the world lacks.
pub fn march_region(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    command: &MarchCommand,
) -> Outcome {
    let rules = &*env.rules;
    if let Some(name) = command.archetype.as_ref().filter(|name| rules.find_archetype(name).is_none()) {
        return Outcome::Refused(Refusal::UnknownArchetype(name.clone()));
    }
    let is_known = |name: &String| rules.spawners.iter().any(|spawner| spawner.answers_to(name));
    if let Some(name) = command.spawner.as_ref().filter(|name| !is_known(name)) {
        return Outcome::Refused(Refusal::UnknownSpawner(name.clone()));
    }
    let mut keys: Vec<GroupKey> = population.present().collect();
    keys.retain(|&key| march_group(env, population, out, command, key));
    Outcome::Applied(keys)
}

/// Orders a group, if the command chooses it and no other region has judged it. Returns whether it did.
pub fn march_group(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    command: &MarchCommand,
    key: GroupKey,
) -> bool {
    if !is_chosen(env, population, command, key) {
        return false;
    }
    let receipts = &mut population.entry_mut(key).group.receipts;
    if !matches!(receipts.deduplicate(command.receipt, env.now, env.rules.rate), DedupResult::New) {
        return false;
    }
    for slot in population.entry(key).slots() {
        with_npc(env, population, out, slot, |ctx| {
            if can_march(ctx.npc(), ctx.rules) {
                let order_kind = Some(OrderKind::March(fit_to_map(ctx, command.march)));
                start_order(ctx, command.receipt.command, order_kind, command.timeout_ticks);
                ctx.wake_by(ctx.now);
            }
        });
    }
    true
}

/// Whether the group has a living member that meets all of the command's conditions.
fn is_chosen(env: &Env, population: &Population, command: &MarchCommand, key: GroupKey) -> bool {
    let (rules, (group, members)) = (&*env.rules, population.group(key));
    let spawner = group.spawner.map(|index| &rules.spawners[index as usize]);
    let is_within = |npc: &Npc| {
        let feet = npc.motion.position(env.now);
        command.within.is_none_or(|it| {
            if env.nav.is_level() { it.contains(feet) } else { it.rect.contains(feet.truncate()) }
        })
    };
    let is_member_chosen = |npc: &Npc| {
        let is_listed = match command.npcs.is_empty() {
            // A pet leaves its owner only if the command lists it.
            true => npc.owner(rules).is_none(),
            false => command.npcs.binary_search(&npc.id).is_ok(),
        };
        is_listed
            && can_march(npc, rules)
            && command
                .archetype
                .as_ref()
                .is_none_or(|name| npc.archetype(rules).name.eq_ignore_ascii_case(name))
            && is_within(npc)
    };
    command.spawner.as_ref().is_none_or(|name| spawner.is_some_and(|spawner| spawner.answers_to(name)))
        && members.iter().any(is_member_chosen)
}
