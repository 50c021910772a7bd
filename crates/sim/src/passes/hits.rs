//! Hits by NPCs on NPCs. They are applied after all thinks, so that the order of thinks never decides a fight.

use std::collections::BTreeSet;
use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, RegionId, Tick};

use crate::state::receipts::DedupResult;
use crate::think::ThinkCtx;
use crate::{CommandId, CrowdControl, EntityRef, NpcHit, Receipt, Rules, Simulation};

/// A hit that has not reached its victim in this long is dropped.
const HIT_EXPIRY_S: f32 = 2.0;
/// The most hits that wait for a neighbour's acknowledgement. More are dropped.
const MAX_UNACKED_HITS: usize = 4_096;
/// A hit's number is its tick times this, plus its index within the tick.
const HITS_PER_TICK: u64 = 1 << 20;

impl ThinkCtx<'_> {
    /// Queues a hit. `blamed` gains the victim's threat, and `owner` is the player who is credited.
    pub fn queue_hit(
        &mut self,
        victim: (NpcId, u32),
        damage: f32,
        (blamed, owner): (Option<EntityRef>, Option<PlayerId>),
        controls: Vec<CrowdControl>,
    ) {
        let (attacker, expires_at) = ((self.npc().id, self.npc().life), self.after(HIT_EXPIRY_S));
        let number =
            self.now.0.wrapping_mul(HITS_PER_TICK) + self.sim.queued_hits.len() as u64 % HITS_PER_TICK;
        self.sim.queued_hits.push(NpcHit {
            attacker,
            number,
            expires_at,
            victim,
            damage,
            owner,
            blamed,
            controls,
        });
    }

    fn apply_npc_hit(&mut self, hit: &NpcHit) {
        if self.npc().life != hit.victim.1 || !self.npc().is_alive() || self.check_vulnerable().is_err() {
            return;
        }
        self.sim.mark_unsaved(self.key);
        self.apply_damage(hit.damage, hit.damage, hit.blamed, hit.owner);
        for &control in &hit.controls {
            if self.npc().is_alive() && self.archetype.immunities.against(control).is_none() {
                self.apply_crowd_control(control);
            }
        }
    }
}

impl Simulation {
    pub(crate) fn apply_queued_hits(&mut self, rules: &Rules, now: Tick) {
        // The victim of an unacknowledged hit may have entered this region since.
        let mut unacked = std::mem::take(&mut self.unacked_hits);
        unacked.retain(|hit| now <= hit.expires_at && !self.apply_npc_hit(now, hit));
        for hit in std::mem::take(&mut self.queued_hits) {
            match self.find(hit.victim.0) {
                Some(slot) => self.with_ctx(rules, slot as usize, now, |victim| victim.apply_npc_hit(&hit)),
                None if unacked.len() < MAX_UNACKED_HITS => unacked.push(hit),
                None => {}
            }
        }
        self.unacked_hits = unacked;
    }

    /// Applies a hit once, however often it is repeated. Returns false if the victim is not in this region.
    pub fn apply_npc_hit(&mut self, now: Tick, hit: &NpcHit) -> bool {
        let Some(slot) = self.find(hit.victim.0) else { return false };
        let command = CommandId { source: hit.attacker.0.0, number: hit.number };
        let (rules, receipt) = (Arc::clone(&self.rules), Receipt::new(command, hit.expires_at));
        let receipts = &mut self.population.entry_mut(self.group_of(slot)).group.receipts;
        if let DedupResult::New = receipts.deduplicate(receipt, now, rules.rate) {
            receipts.add(receipt);
            self.with_ctx(&rules, slot as usize, now, |victim| victim.apply_npc_hit(hit));
        }
        true
    }

    /// The hits that wait for an acknowledgement, each with the region that last sent its victim's ghost.
    pub fn unacked_hits(&self) -> impl Iterator<Item = (RegionId, &NpcHit)> {
        self.unacked_hits.iter().filter_map(|hit| Some((self.ghosts.get(hit.victim.0)?.1, hit)))
    }

    /// Stops resending the hits with these attackers and numbers.
    pub fn acknowledge_hits(&mut self, acknowledged: &BTreeSet<(NpcId, u64)>) {
        self.unacked_hits.retain(|hit| !acknowledged.contains(&(hit.attacker.0, hit.number)));
    }

    /// While `blocked`, no NPC dies. For a region that can store no more deaths.
    pub fn set_deaths_blocked(&mut self, blocked: bool) {
        self.deaths_blocked = blocked;
    }
}
