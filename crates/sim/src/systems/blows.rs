//! One NPC's hits on another. They land once all have thought, so that who thinks first decides no fight.

use std::collections::BTreeSet;
use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, RegionId, Tick};

use super::think::Mind;
use crate::receipts::Admission;
use crate::{Blow, CommandId, Control, Receipt, Rules, Simulation, Who};

/// A blow that has not found its victim in this long is dropped.
const BLOW_EXPIRY_S: f32 = 2.0;
/// Of blows waiting for a neighbour's answer. More are dropped.
const MAX_OWED: usize = 4_096;
/// Leaves room in a blow's number to tell those of one tick apart.
const BLOWS_PER_TICK: u64 = 1 << 20;

impl Mind<'_> {
    /// `blame` is whom the victim turns on, and the player who is credited.
    pub fn deal_blow(
        &mut self,
        victim: (NpcId, u32),
        damage: f32,
        (blamed, owner): (Option<Who>, Option<PlayerId>),
        controls: Vec<Control>,
    ) {
        let (attacker, expires_at) = ((self.npc().id, self.npc().life), self.after(BLOW_EXPIRY_S));
        let number =
            self.now.0.wrapping_mul(BLOWS_PER_TICK) + self.sim.new_blows.len() as u64 % BLOWS_PER_TICK;
        self.sim.new_blows.push(Blow {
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

    fn take_blow(&mut self, blow: &Blow) {
        if self.npc().life != blow.victim.1 || !self.npc().is_alive() || self.check_vulnerable().is_err() {
            return;
        }
        self.sim.mark_unsaved(self.key);
        self.suffer(blow.damage, blow.damage, blow.blamed, blow.owner);
        for &control in &blow.controls {
            if self.npc().is_alive() && self.archetype.immunities.against(control).is_none() {
                self.suffer_control(control);
            }
        }
    }
}

impl Simulation {
    pub(super) fn land_blows(&mut self, rules: &Rules, now: Tick) {
        // Their victims may have come here since.
        let mut owed = std::mem::take(&mut self.owed_blows);
        owed.retain(|blow| now <= blow.expires_at && !self.take_blow(now, blow));
        for blow in std::mem::take(&mut self.new_blows) {
            match self.find(blow.victim.0) {
                Some(slot) => self.with_mind(rules, slot as usize, now, |victim| victim.take_blow(&blow)),
                None if owed.len() < MAX_OWED => owed.push(blow),
                None => {}
            }
        }
        self.owed_blows = owed;
    }

    /// Applies a blow once, however often it is given. False if its victim is not here.
    pub fn take_blow(&mut self, now: Tick, blow: &Blow) -> bool {
        let Some(slot) = self.find(blow.victim.0) else { return false };
        let command = CommandId { source: blow.attacker.0.0, number: blow.number };
        let (rules, receipt) = (Arc::clone(&self.rules), Receipt::new(command, blow.expires_at));
        let receipts = &mut self.population.entry_mut(self.group_of(slot)).group.receipts;
        if let Admission::New = receipts.admit(receipt, now, rules.rate) {
            receipts.add(receipt);
            self.with_mind(&rules, slot as usize, now, |victim| victim.take_blow(blow));
        }
        true
    }

    /// The blows that wait for an answer, each with the region that its victim was last heard of in.
    pub fn owed_blows(&self) -> impl Iterator<Item = (RegionId, &Blow)> {
        self.owed_blows.iter().filter_map(|blow| Some((self.ghosts.get(blow.victim.0)?.1, blow)))
    }

    /// Stops repeating the blows with these attackers and numbers.
    pub fn settle_blows(&mut self, answered: &BTreeSet<(NpcId, u64)>) {
        self.owed_blows.retain(|blow| !answered.contains(&(blow.attacker.0, blow.number)));
    }

    /// With `true`, nothing dies. For a region that can keep no more deaths.
    pub fn spare_lives(&mut self, spares: bool) {
        self.spares_lives = spares;
    }
}
