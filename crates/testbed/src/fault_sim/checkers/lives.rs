//! Checks that each life has one death, that no death is reported before it is stored, and that every stored death
//! reaches the game server.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::game::{Death, Life};

use super::commands::Commands;
use super::logs::{RecordDelta, StoredNpc};
use super::spawners::Spawners;
use super::{Checker, PendingViolations};
use crate::fault_sim::world::{PROJECTILE, RAIDER, STALKER};
use crate::fault_sim::{Counter, Run};

#[derive(Default)]
pub struct Lives {
    /// For each NPC, how many of its lives have ended according to the logs.
    ended: BTreeMap<u64, u32>,
    deaths: BTreeMap<(u64, u32), Death>,
    unreported: BTreeSet<(u64, u32)>,
    /// The deaths that each player's client has been shown since it connected.
    shown: BTreeMap<u64, BTreeSet<(u64, u32)>>,
}

impl Lives {
    pub fn is_over(&self, Life { npc, life }: Life) -> bool {
        self.ended.get(&npc).is_some_and(|&ended| life <= ended)
    }

    pub fn death(&self, Life { npc, life }: Life) -> Option<&Death> {
        self.deaths.get(&(npc, life))
    }

    pub fn handle_delta(
        &mut self,
        delta: &RecordDelta,
        commands: &Commands,
        spawners: &Spawners,
        run: &mut Run,
    ) {
        for death in &delta.deaths {
            let (npc, life) = death.key();
            match self.deaths.get(&death.key()) {
                Some(known) if delta.is_checkpoint && known == death => {}
                _ if self.is_over(Life { npc, life }) || self.deaths.contains_key(&death.key()) => {
                    fail(run, npc, life, "was over, and has died again")
                }
                _ => {
                    run.count(Counter::Deaths, 1);
                    self.unreported.insert(death.key());
                    self.deaths.insert(death.key(), death.clone());
                }
            }
        }
        for (before, after) in &delta.npcs {
            let Some(&StoredNpc { id: npc, life, health, ref archetype, is_summon, .. }) =
                after.as_ref().or(before.as_ref())
            else {
                continue;
            };
            let ended = life - u32::from(after.is_some() && health > 0.0);
            let ended_before = self.ended.insert(npc, ended).unwrap_or(0);
            if ended < ended_before {
                fail(run, npc, ended_before, "was over, and is being lived again");
            }
            let life_before = before.as_ref().map_or(0, |before| before.life);
            run.count(
                Counter::Summons,
                if is_summon { life.saturating_sub(life_before) as usize } else { 0 },
            );
            let may_vanish = [PROJECTILE, RAIDER, STALKER].contains(&archetype.as_str())
                || is_summon
                || delta.is_tombstone
                || spawners.was_removed(npc);
            for life in (ended_before + 1..=ended).filter(|_| !may_vanish) {
                if !self.deaths.contains_key(&(npc, life)) && !commands.may_despawn(Life { npc, life }) {
                    fail(run, npc, life, "has ended with no death");
                }
            }
        }
        for Life { npc, life } in delta.deaths.iter().flat_map(|death| death.id) {
            if !self.is_over(Life { npc, life }) {
                fail(run, npc, life, "has a death stored, and goes on");
            }
        }
    }

    pub fn handle_death(&mut self, death: &Death, run: &mut Run) {
        let (npc, life) = death.key();
        self.unreported.remove(&death.key());
        if self.deaths.get(&death.key()) != Some(death) {
            fail(run, npc, life, "has a death that the game server heard of, and that is not stored");
        }
    }

    pub fn begin_session(&mut self, player: u64) {
        self.shown.remove(&player);
    }

    pub fn handle_client_death(&mut self, player: u64, Life { npc, life }: Life, run: &mut Run) {
        run.count(Counter::DeathsSeenByClients, 1);
        if !self.deaths.contains_key(&(npc, life)) {
            fail(run, npc, life, &format!("has a death that client {player} saw, and that is not stored"));
        } else if !self.shown.entry(player).or_default().insert((npc, life)) {
            fail(run, npc, life, &format!("has a death that client {player} saw twice"));
        }
    }

    pub fn check(&self, pending: &mut PendingViolations) {
        for &(npc, life) in &self.unreported {
            let what = format!("the game server never hears of the death of life {life} of NPC {npc}");
            pending.insert((Checker::OneDeathALife, [npc, life.into()]), what);
        }
    }
}

fn fail(run: &mut Run, npc: u64, life: u32, what: &str) {
    run.fail(Checker::OneDeathALife, format!("life {life} of NPC {npc} {what}"));
}
