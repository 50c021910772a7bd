//! Hits and healing, and the threat and alerts that they raise.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Tick};

use super::think::Mind;
use crate::receipts::Admission;
use crate::{Archetype, GroupKey, Leash, Npc, Order, Receipt, Refusal, Simulation, Stance, Who};

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub receipt: Receipt,
    pub npc: NpcId,
    pub life: u32,
    /// Finite, and not negative.
    pub damage: f32,
    pub attacker: Option<PlayerId>,
    /// Finite. `damage` if `None`.
    pub threat: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HitOutcome {
    /// It took effect, now or when it first came.
    Applied(GroupKey),
    /// The life that it names is over.
    StaleLife,
    /// The NPC is not here, the command has expired, or the group can remember no more. Nothing was decided.
    NotTaken,
}

impl Simulation {
    /// A group otherwise keeps the receipts of its last fight until its next.
    pub fn forget_expired_receipts(&mut self, now: Tick) {
        for key in self.groups().collect::<Vec<_>>() {
            self.population.entry_mut(key).group.receipts.forget_expired(now, self.rules.rate);
        }
        self.forget_expired_spawns(now);
    }

    /// Notes that the log now has every receipt of the group, so its next append needs only later ones.
    pub fn mark_receipts_saved(&mut self, key: GroupKey) {
        self.population.entry_mut(key).group.receipts.mark_saved();
    }

    /// Applies a hit once, however often it is given. Call it before the [`Self::step`] of the same tick.
    pub fn hit(&mut self, now: Tick, hit: Hit) -> Result<HitOutcome, Refusal> {
        let order = Order { receipt: hit.receipt, npc: hit.npc, life: hit.life };
        self.carry_out(now, order, |mind| {
            mind.check_vulnerable()?;
            let threat = hit.threat.unwrap_or(hit.damage);
            mind.suffer(hit.damage, threat, hit.attacker.map(Who::Player), hit.attacker);
            Ok(())
        })
    }

    /// Spreads threat for `amount` of healing over the NPCs that are fighting `healed`, once however often it is
    /// given. Returns the groups that it concerns.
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
                && npc.fight.iter().flat_map(|it| &it.threats).any(|it| it.who == Who::Player(healed))
        };
        let slots: Vec<usize> =
            self.restless.slots().filter(|&slot| fights(&self.population.npcs[slot])).collect();
        let (rules, share, mut keys) = (Arc::clone(&self.rules), amount / slots.len() as f32, Vec::new());
        let groups: Vec<_> = slots.iter().map(|&slot| (self.population.group_of(slot), slot)).collect();
        for members in groups.chunk_by(|a, b| a.0 == b.0) {
            let receipts = &mut self.population.entry_mut(members[0].0).group.receipts;
            if let Admission::New = receipts.admit(receipt, now, rules.rate) {
                receipts.add(receipt);
                keys.push(members[0].0);
                for &(_, slot) in members {
                    self.with_mind(&rules, slot, now, |mind| {
                        mind.provoke(Who::Player(healer), share * mind.archetype.healing_threat);
                    });
                }
            }
        }
        keys
    }

    /// Sets a group on `who`. Their brains decide what follows, so this cancels no stun and no flight.
    pub(crate) fn alert(&mut self, key: GroupKey, who: Who, now: Tick, wake_at: Tick) {
        let rules = Arc::clone(&self.rules);
        for slot in self.population.entry(key).slots() {
            let npc = &self.population.npcs[slot];
            if npc.is_alive() && npc.stance(&rules) != Stance::Returning {
                self.with_mind(&rules, slot, now, |mind| {
                    let (alerted_until, fight) = (now.after(mind.archetype.alert_ticks), mind.fight_mut());
                    fight.newly_alerted |= now >= std::mem::replace(&mut fight.alerted_until, alerted_until);
                    mind.provoke(who, 0.0);
                    mind.wake_by(wake_at);
                });
            }
        }
    }
}

impl Mind<'_> {
    pub fn check_vulnerable(&self) -> Result<(), Refusal> {
        match self.archetype {
            Archetype { projectile: Some(_), .. } => Err(Refusal::Immune("it is a projectile")),
            Archetype { leash: Leash { resets: true, .. }, .. } if self.npc().is_evading() => {
                Err(Refusal::Immune("it is evading"))
            }
            _ => Ok(()),
        }
    }

    /// Adds to an opponent's threat, which never falls below 0, and keeps it in mind at any distance for a while.
    pub fn provoke(&mut self, who: Who, more: f32) {
        let (now, until) = (self.now, self.now.after(self.archetype.alert_ticks));
        let is_own = who == self.npc().who()
            || who.player().is_some_and(|it| Some(it) == self.npc().owner(self.rules));
        if is_own || self.npc().stance(self.rules) == Stance::Returning {
            return;
        }
        let threat = self.fight_mut().threat(who, now);
        threat.amount = (threat.amount + more).clamp(0.0, f32::MAX);
        threat.provoked_until = threat.provoked_until.max(until);
    }

    /// Turns its group on `attacker`, and lets all of it fight on beyond the leash.
    pub fn rouse_group(&mut self, attacker: Who) {
        self.sim.alert(self.key, attacker, self.now, self.now);
        for slot in self.entry().slots() {
            let npc = &mut self.sim.population.npcs[slot];
            let renewed_until = self.now.after(npc.archetype(self.rules).leash.renew_ticks);
            if let Some(fight) = &mut npc.fight {
                (fight.renewed_until, fight.answering) = (renewed_until, false);
            }
        }
    }

    /// `credit` is the attacker, or its owner.
    pub fn suffer(&mut self, damage: f32, threat: f32, attacker: Option<Who>, credit: Option<PlayerId>) {
        let health = self.npc().health;
        let is_spared = attacker.is_some() && self.is_spared() || self.sim.spares_lives;
        let left = if damage < health {
            health - damage
        } else if is_spared {
            health.min(1.0)
        } else {
            0.0
        };
        let (fight, owner) =
            (self.fight_mut(), credit.filter(|&player| attacker != Some(Who::Player(player))));
        fight.heaviest_hit = fight.heaviest_hit.max(damage);
        if left < health {
            fight.credit(attacker, owner, health - left);
        }
        if let Some(attacker) = attacker {
            self.provoke(attacker, threat);
            self.rouse_group(attacker);
        }
        if left == 0.0 {
            return self.die(attacker, credit);
        }
        self.npc_mut().health = left;
        self.show();
        self.wake_by(self.now);
    }

    pub fn heal(&mut self, amount: f32) {
        let (full, npc) = (self.archetype.health, self.npc_mut());
        if npc.is_alive() {
            npc.health = (npc.health + amount).min(full);
            if let Some(fight) = npc.fight.as_mut().filter(|_| npc.health == full) {
                fight.shares.clear();
            }
            self.show();
            self.wake_by(self.now.after(1));
        }
    }
}
