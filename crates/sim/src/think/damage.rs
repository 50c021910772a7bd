//! Hits and healing, and the threat and alerts that they raise.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Tick};

use crate::state::receipts::DedupResult;
use crate::think::ThinkCtx;
use crate::{
    Archetype, CommandTarget, EntityRef, GroupKey, Leash, Npc, Receipt, Refusal, Simulation, Stance,
};

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub receipt: Receipt,
    pub npc: NpcId,
    pub life: u32,
    /// Finite, and not negative.
    pub damage: f32,
    pub attacker: Option<PlayerId>,
    /// Finite. With `None`, the threat equals `damage`.
    pub threat: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandOutcome {
    /// The command took effect, now or when it first arrived.
    Applied(GroupKey),
    /// The life that the command names is over.
    StaleLife,
    /// The NPC is not here, the command has expired, or the group has no room for its receipt. Nothing was decided.
    NotTaken,
}

impl Simulation {
    /// Drops expired receipts, which a group would otherwise keep until its next command.
    pub fn remove_expired_receipts(&mut self, now: Tick) {
        for key in self.groups().collect::<Vec<_>>() {
            self.population.entry_mut(key).group.receipts.remove_expired(now, self.rules.rate);
        }
        self.remove_expired_spawns(now);
    }

    /// Records that the log now has every receipt of the group, so its next append needs only later ones.
    pub fn mark_receipts_saved(&mut self, key: GroupKey) {
        self.population.entry_mut(key).group.receipts.mark_saved();
    }

    /// Applies a hit once, however often it is repeated. Call it before the [`Self::step`] of the same tick.
    pub fn hit(&mut self, now: Tick, hit: Hit) -> Result<CommandOutcome, Refusal> {
        let command_target = CommandTarget { receipt: hit.receipt, npc: hit.npc, life: hit.life };
        self.apply_once(now, command_target, |ctx| {
            ctx.check_vulnerable()?;
            let threat = hit.threat.unwrap_or(hit.damage);
            ctx.apply_damage(hit.damage, threat, hit.attacker.map(EntityRef::Player), hit.attacker);
            Ok(())
        })
    }

    /// Spreads threat for `amount` of healing over the NPCs that are fighting `healed`. Applies once, however often it
    /// is repeated. Returns the affected groups.
    pub fn assist(
        &mut self,
        now: Tick,
        receipt: Receipt,
        healer: PlayerId,
        healed: PlayerId,
        amount: f32,
    ) -> Vec<GroupKey> {
        let fights = |npc: &Npc| {
            npc.is_engaged()
                && npc
                    .combat
                    .iter()
                    .flat_map(|it| &it.threats)
                    .any(|it| it.entity == EntityRef::Player(healed))
        };
        let slots: Vec<usize> =
            self.keeps_region_awake.slots().filter(|&slot| fights(&self.population.npcs[slot])).collect();
        let (rules, share, mut keys) = (Arc::clone(&self.rules), amount / slots.len() as f32, Vec::new());
        let groups: Vec<_> = slots.iter().map(|&slot| (self.population.group_of(slot), slot)).collect();
        for members in groups.chunk_by(|a, b| a.0 == b.0) {
            let receipts = &mut self.population.entry_mut(members[0].0).group.receipts;
            if let DedupResult::New = receipts.deduplicate(receipt, now, rules.rate) {
                receipts.add(receipt);
                keys.push(members[0].0);
                for &(_, slot) in members {
                    self.with_ctx(&rules, slot, now, |ctx| {
                        ctx.add_threat(EntityRef::Player(healer), share * ctx.archetype.healing_threat);
                    });
                }
            }
        }
        keys
    }

    /// Alerts a group to an opponent. The members' brains decide what follows, so this cancels no stun and no fleeing.
    pub(crate) fn alert(&mut self, key: GroupKey, entity: EntityRef, now: Tick, wake_at: Tick) {
        let rules = Arc::clone(&self.rules);
        for slot in self.population.entry(key).slots() {
            let npc = &self.population.npcs[slot];
            if npc.is_alive() && npc.stance(&rules) != Stance::Returning {
                self.with_ctx(&rules, slot, now, |ctx| {
                    let (alerted_until, combat) = (now.after(ctx.archetype.alert_ticks), ctx.combat_mut());
                    combat.newly_alerted |=
                        now >= std::mem::replace(&mut combat.alerted_until, alerted_until);
                    ctx.add_threat(entity, 0.0);
                    ctx.wake_by(wake_at);
                });
            }
        }
    }
}

impl ThinkCtx<'_> {
    pub fn check_vulnerable(&self) -> Result<(), Refusal> {
        match self.archetype {
            Archetype { projectile: Some(_), .. } => Err(Refusal::Immune("it is a projectile")),
            Archetype { leash: Leash { resets: true, .. }, .. } if self.npc().is_evading() => {
                Err(Refusal::Immune("it is evading"))
            }
            _ => Ok(()),
        }
    }

    /// Adds to an opponent's threat, which never falls below 0, and keeps the opponent at any distance for a while.
    pub fn add_threat(&mut self, entity: EntityRef, more: f32) {
        let (now, until) = (self.now, self.now.after(self.archetype.alert_ticks));
        let is_own = entity == self.npc().entity_ref()
            || entity.player().is_some_and(|it| Some(it) == self.npc().owner(self.rules));
        if is_own || self.npc().stance(self.rules) == Stance::Returning {
            return;
        }
        let threat = self.combat_mut().threat(entity, now);
        threat.amount = (threat.amount + more).clamp(0.0, f32::MAX);
        threat.aggro_until = threat.aggro_until.max(until);
    }

    /// Alerts the group to `attacker`, and renews every member's leash.
    pub fn alert_group(&mut self, attacker: EntityRef) {
        self.sim.alert(self.key, attacker, self.now, self.now);
        for slot in self.entry().slots() {
            let npc = &mut self.sim.population.npcs[slot];
            let renewed_until = self.now.after(npc.archetype(self.rules).leash.renew_ticks);
            if let Some(combat) = &mut npc.combat {
                (combat.renewed_until, combat.is_helper) = (renewed_until, false);
            }
        }
    }

    /// Applies damage and its threat. `credit` is the attacking player, or the attacker's owner.
    pub fn apply_damage(
        &mut self,
        damage: f32,
        threat: f32,
        attacker: Option<EntityRef>,
        credit: Option<PlayerId>,
    ) {
        let health = self.npc().health;
        let is_unkillable = attacker.is_some() && self.is_unkillable() || self.sim.deaths_blocked;
        let left = if damage < health {
            health - damage
        } else if is_unkillable {
            health.min(1.0)
        } else {
            0.0
        };
        let (combat, owner) =
            (self.combat_mut(), credit.filter(|&player| attacker != Some(EntityRef::Player(player))));
        combat.heaviest_hit = combat.heaviest_hit.max(damage);
        if left < health {
            combat.credit(attacker, owner, health - left);
        }
        if let Some(attacker) = attacker {
            self.add_threat(attacker, threat);
            self.alert_group(attacker);
        }
        if left == 0.0 {
            return self.die(attacker, credit);
        }
        self.npc_mut().health = left;
        self.mark_changed();
        self.wake_by(self.now);
    }

    pub fn heal(&mut self, amount: f32) {
        let (full, npc) = (self.archetype.health, self.npc_mut());
        if npc.is_alive() {
            npc.health = (npc.health + amount).min(full);
            if let Some(combat) = npc.combat.as_mut().filter(|_| npc.health == full) {
                combat.damage_shares.clear();
            }
            self.mark_changed();
            self.wake_by(self.now.after(1));
        }
    }
}
