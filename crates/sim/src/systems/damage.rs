//! Hits, the alerts they raise, and death.

use std::convert::Infallible;
use std::num::NonZeroU64;

use throng_spatial::{NpcId, PlayerId, Tick, TickRate};

use super::think::Mind;
use crate::random::Purpose;
use crate::{Decision, Event, GroupKey, Order, Receipt, Simulation, Slot, Stance};

/// The most commands that one group remembers: 800 hits a second, when each lasts the usual ten seconds.
const MAX_RECEIPTS: usize = 8192;
/// Receipts outlast their commands by this much, in case the group's next region has a slower clock.
const CLOCK_SKEW_S: f32 = 2.0;

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub receipt: Receipt,
    pub npc: NpcId,
    pub life: u32,
    /// Finite, and not negative.
    pub damage: f32,
    pub attacker: Option<PlayerId>,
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

pub enum Admission {
    New,
    Repeat,
    NotTaken,
}

fn forget_expired(receipts: &mut Vec<Receipt>, now: Tick, rate: TickRate) {
    let skew = rate.ticks(CLOCK_SKEW_S);
    receipts.retain(|receipt| now <= receipt.expires_at.after(skew));
}

/// Forgets the receipts that can no longer be repeated, and says what to make of one more.
pub fn admit(receipts: &mut Vec<Receipt>, new: Receipt, now: Tick, rate: TickRate) -> Admission {
    forget_expired(receipts, now, rate);
    if receipts.iter().any(|receipt| receipt.command == new.command) {
        Admission::Repeat
    } else if now > new.expires_at || receipts.len() >= MAX_RECEIPTS {
        Admission::NotTaken
    } else {
        Admission::New
    }
}

impl Simulation {
    /// A group otherwise keeps the receipts of its last fight until its next.
    pub fn forget_expired_receipts(&mut self, now: Tick) {
        for key in self.groups().collect::<Vec<_>>() {
            forget_expired(&mut self.population.entry_mut(key).group.receipts, now, self.rules.rate);
        }
    }

    /// Applies a hit once, however often it is given. Call it before the [`Self::step`] of the same tick.
    pub fn hit(&mut self, now: Tick, hit: Hit) -> HitOutcome {
        let order = Order { receipt: hit.receipt, npc: hit.npc, life: hit.life };
        let Ok(outcome) = self.carry_out(now, order, |mind| {
            mind.suffer(hit);
            if let Some(attacker) = hit.attacker {
                mind.sim.alert(mind.key, attacker, now, now);
            }
            Ok::<(), Infallible>(())
        });
        outcome
    }

    /// Sets a group on `player`. Their brains decide what follows, so this cancels no stun and no flight.
    pub(crate) fn alert(&mut self, key: GroupKey, player: PlayerId, now: Tick, wake_at: Tick) {
        for slot in self.population.entry(key).slots() {
            let npc = &mut self.population.npcs[slot];
            if !npc.is_alive() || npc.stance(&self.rules) == Stance::Returning {
                continue;
            }
            npc.newly_alerted |= now >= npc.alerted_until;
            npc.alerted_until = now.after(npc.archetype(&self.rules).alert_ticks);
            (npc.target, npc.give_up_at) = (NonZeroU64::new(player.0), Tick::NEVER);
            let wake_at = npc.wake_at.min(wake_at);
            self.population.wake(slot, wake_at);
        }
    }
}

impl Mind<'_> {
    fn suffer(&mut self, hit: Hit) {
        if hit.damage >= self.npc().health {
            return self.die(hit.attacker);
        }
        let npc = self.npc_mut();
        npc.health -= hit.damage;
        npc.heaviest_hit = npc.heaviest_hit.max(hit.damage);
        self.sim.changed.push(self.slot as Slot);
        self.sim.population.wake(self.slot, self.now);
    }

    fn die(&mut self, killer: Option<PlayerId>) {
        self.stand();
        let before = self.npc().appearance(self.rules);
        self.forget_target();
        self.interrupt();
        self.enter(self.archetype.machine.dead());
        self.record(0, Decision::Entered { state: self.npc().state, because: None });
        self.stand();
        let respawn = self.rules.spawners[self.entry().group.spawner as usize].respawn;
        let done_at =
            respawn.map_or(Tick::NEVER, |range| self.now.after(self.dice(Purpose::Respawn).ticks(range)));
        self.recounted(|npc| (npc.health, npc.heaviest_hit, npc.done_at) = (0.0, 0.0, done_at));
        self.sim.population.wake(self.slot, done_at.min(self.now.after(self.archetype.corpse_ticks)));
        self.sim.events.push(Event::Died { slot: self.slot as Slot, killer, before });
        self.promote();
        // With all dead the group is anchored at home, which may lie in another region.
        self.sim.mark_straying(self.key);
    }

    /// If the leader is dead, the next living member takes over.
    pub fn promote(&mut self) {
        let (members, leader) = (&self.sim.population.npcs[self.entry().slots()], self.entry().group.leader);
        let mut in_line = (usize::from(leader)..members.len()).chain(0..usize::from(leader));
        let next = in_line.find(|&member| members[member].is_alive());
        if let Some(next) = next.filter(|&next| next != usize::from(leader)) {
            self.sim.population.entry_mut(self.key).group.leader = next as u16;
            self.wake_group();
        }
    }
}
