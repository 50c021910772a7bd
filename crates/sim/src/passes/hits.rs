//! Hits by NPCs on NPCs. They are applied after all thinks, so that the order of thinks never decides a fight.

use crate::outcome::Outcome;
use crate::output::{Event, Output};
use crate::state::modifiers::StackCause;
use crate::state::receipts::{CommandId, DedupResult, Receipt};
use crate::store::ghosts::NpcHit;
use crate::store::population::Population;
use crate::think::context::{Env, ThinkCtx};
use crate::think::damage::apply_damage;
use crate::think::health::check_vulnerable;
use crate::think::modifiers::{StackOrigin, change_modifier};
use crate::think::status::apply_crowd_control;
use crate::think::with_npc;

/// The most hits that wait for a neighbour's acknowledgement. More are dropped.
const MAX_UNACKED_HITS: usize = 4_096;
/// A hit's number is its tick times this, plus its index among its attacker's hits in that tick.
const HITS_PER_TICK: u64 = 1 << 20;

fn take_hit(ctx: &mut ThinkCtx, hit: &NpcHit) {
    if ctx.npc().life != hit.victim.1 || !ctx.npc().is_alive() || check_vulnerable(ctx).is_err() {
        return;
    }
    ctx.mark_unsaved();
    let mut damage = hit.payload.damage;
    if ctx.rules.game_server_decides_hits && damage > 0.0 {
        ctx.out.events.push(Event::WasHit { slot: ctx.slot(), hit: hit.clone() });
        damage = 0.0;
    }
    apply_damage(ctx, damage, damage, hit.blamed, hit.owner);
    let origin = StackOrigin { cause: StackCause::Effect, source: hit.blamed, credit: hit.owner };
    hit.payload.modifiers.iter().for_each(|&change| change_modifier(ctx, change, origin));
    for &control in &hit.payload.controls {
        if ctx.npc().is_alive() && ctx.archetype.immunities.against(control).is_none() {
            apply_crowd_control(ctx, control);
        }
    }
}

/// Applies this tick's hits. A hit on an NPC outside the region joins `unacked`, until it is acknowledged or expires.
pub fn apply_queued_hits(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    unacked: &mut Vec<NpcHit>,
) {
    // The victim of an unacknowledged hit may have entered this region since.
    unacked.retain(|hit| {
        env.now <= hit.expires_at && apply_remote_hit(env, population, out, hit) == Outcome::NotTaken
    });
    let mut hits = std::mem::take(&mut out.hits);
    hits.sort_by_key(|hit| hit.attacker.0);
    for own in hits.chunk_by_mut(|a, b| a.attacker.0 == b.attacker.0) {
        (env.now.0.wrapping_mul(HITS_PER_TICK)..).zip(own).for_each(|(number, hit)| hit.number = number);
    }
    for hit in hits {
        match population.find_present(hit.victim.0) {
            Some(slot) => with_npc(env, population, out, slot, |victim| take_hit(victim, &hit)),
            None if unacked.len() < MAX_UNACKED_HITS => unacked.push(hit),
            None => {}
        }
    }
}

/// Applies a hit from another region once, however often it is repeated.
pub fn apply_remote_hit(env: &Env, population: &mut Population, out: &mut Output, hit: &NpcHit) -> Outcome {
    let Some(slot) = population.find_present(hit.victim.0) else { return Outcome::NotTaken };
    let receipt = Receipt::new(CommandId { source: hit.attacker.0.0, number: hit.number }, hit.expires_at);
    let key = population.group_of(slot);
    let receipts = &mut population.entry_mut(key).group.receipts;
    if let DedupResult::New = receipts.deduplicate(receipt, env.now, env.rules.rate) {
        receipts.add(receipt);
        with_npc(env, population, out, slot, |victim| take_hit(victim, hit));
    }
    Outcome::Applied(vec![key])
}
