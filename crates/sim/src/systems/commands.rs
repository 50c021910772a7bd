//! What a game server may tell an NPC besides hitting it, and the one thing that a client may ask.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Tick};

use super::layers::request_number;
use super::think::Mind;
use crate::receipts::Admission;
use crate::{
    Action, Archetype, Control, Ending, Errand, HitOutcome, Instruction, Layer, News, Receipt, Refusal,
    Rules, Simulation, Slot, Value, Variable, Who,
};

/// However many clients ask, one NPC replans for them at most once in this long.
const REPLAN_EVERY_S: f32 = 1.0;

/// Which life of which NPC a command is for.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    pub receipt: Receipt,
    pub npc: NpcId,
    pub life: u32,
}

/// Its numbers must be finite.
#[derive(Clone, Copy, Debug)]
pub enum Command {
    Heal(f32),
    Threat(PlayerId, f32),
    Taunt {
        player: PlayerId,
        ticks: u32,
    },
    Control(Control),
    /// With no instruction it only ends the order before.
    Order {
        instruction: Option<Instruction>,
        timeout_ticks: Option<u32>,
    },
    Despawn,
}

/// An external action that waits for the game server's reply.
#[derive(Clone, Copy, Debug)]
pub struct OpenRequest<'a> {
    pub number: u64,
    pub action: &'a str,
    pub fail_at: Tick,
}

/// Each value with the index of its variable, if all of them are good.
fn resolve(variables: &[Variable], facts: &[(String, Value)]) -> Result<Vec<(usize, Value)>, Refusal> {
    let resolved = facts.iter().map(|(name, value)| {
        let index = Variable::find(variables, name).ok_or_else(|| Refusal::UnknownFact(name.clone()))?;
        if !variables[index].accepts(*value) {
            return Err(Refusal::WrongType {
                fact: name.clone(),
                expected: variables[index].initial.type_name(),
            });
        }
        Ok((index, *value))
    });
    resolved.collect()
}

/// Like [`Simulation::hit`], each of these belongs before the [`Simulation::step`] of its tick.
impl Simulation {
    /// Carries out a command once, however often it is given.
    pub fn command(&mut self, now: Tick, order: Order, command: Command) -> Result<HitOutcome, Refusal> {
        self.carry_out(now, order, |mind| {
            match command {
                Command::Heal(amount) => mind.heal(amount),
                Command::Despawn => {
                    mind.vanish();
                    return Ok(());
                }
                Command::Threat(player, amount) => {
                    mind.check_vulnerable()?;
                    let is_known = mind.npc().threats().iter().any(|&(who, _)| who == Who::Player(player));
                    if amount >= 0.0 || is_known {
                        mind.provoke(Who::Player(player), amount);
                    }
                }
                Command::Taunt { player, ticks } => mind.suffer_taunt(Who::Player(player), ticks)?,
                Command::Control(control) => {
                    mind.check_vulnerable()?;
                    mind.archetype.immunities.against(control).map(Refusal::Immune).map_or(Ok(()), Err)?;
                    mind.suffer_control(control);
                }
                Command::Order { instruction, timeout_ticks } => {
                    mind.take_order(order, instruction, timeout_ticks)?
                }
            }
            mind.wake_by(now);
            Ok(())
        })
    }

    /// Writes all of `facts` to an NPC's variables or none, once however often it is given.
    pub fn write_facts(
        &mut self,
        now: Tick,
        order: Order,
        facts: &[(String, Value)],
    ) -> Result<HitOutcome, Refusal> {
        self.carry_out(now, order, |mind| {
            for (index, value) in resolve(&mind.archetype.variables, facts)? {
                mind.write_variable(index, value);
            }
            mind.replan();
            Ok(())
        })
    }

    /// Makes an NPC another kind until it respawns. Its tasks are halted. It keeps its share of health, and the
    /// variables, cooldowns and state that the new archetype has by the same name.
    pub fn change_archetype(&mut self, now: Tick, order: Order, name: &str) -> Result<HitOutcome, Refusal> {
        self.carry_out(now, order, |mind| {
            let index =
                mind.rules.find_archetype(name).ok_or_else(|| Refusal::UnknownArchetype(name.into()))?;
            let (old, new) = (mind.archetype, &mind.rules.archetypes[usize::from(index)]);
            if mind.route().is_some() && new.walk.min(new.run).0 == 0 {
                return Err(Refusal::Immobile(new.name.clone()));
            }
            let mut saved = mind.npc().memory.as_ref().map(|memory| memory.save(old)).unwrap_or_default();
            saved.layers.iter_mut().for_each(|layer| layer.running.clear());
            mind.interrupt();
            mind.cancel_cast(crate::Cancellation::Interrupted);
            let owner = mind.npc().owner(mind.rules);
            let npc = mind.npc_mut();
            let [state, previous] =
                [npc.state, npc.previous_state].map(|state| &old.machine.state(state).name);
            npc.archetype = index;
            npc.rescale_health(old.health, new.health);
            npc.restore_brain(new, state, previous, &saved);
            npc.outdate();
            mind.archetype = new;
            mind.set_owner(owner);
            mind.show();
            mind.sim.population.wake(mind.slot, now);
            Ok(())
        })
    }

    pub(super) fn carry_out(
        &mut self,
        now: Tick,
        order: Order,
        effect: impl FnOnce(&mut Mind) -> Result<(), Refusal>,
    ) -> Result<HitOutcome, Refusal> {
        let Some(slot) = self.find(order.npc) else { return Ok(HitOutcome::NotTaken) };
        let (rules, key) = (Arc::clone(&self.rules), self.group_of(slot));
        let is_current = self.npc(slot).life == order.life && self.npc(slot).is_alive();
        Ok(match self.population.entry_mut(key).group.receipts.admit(order.receipt, now, rules.rate) {
            Admission::Repeat => HitOutcome::Applied(key),
            Admission::Refused => return Err(Refusal::Repeat),
            Admission::NotTaken => HitOutcome::NotTaken,
            Admission::New if !is_current => HitOutcome::StaleLife,
            Admission::New => {
                let result = self.with_mind(&rules, slot as usize, now, effect);
                let receipt = Receipt { is_refused: result.is_err(), ..order.receipt };
                self.population.entry_mut(key).group.receipts.add(receipt);
                result.map(|()| HitOutcome::Applied(key))?
            }
        })
    }

    /// Answers an [`crate::Event::Requested`]. Only the first reply counts: a repeat, or one to a request that is
    /// over, changes nothing and is still `Applied`.
    pub fn reply(&mut self, now: Tick, npc: NpcId, life: u32, request: u64, succeeded: bool) -> HitOutcome {
        let Some(slot) = self.find(npc) else { return HitOutcome::NotTaken };
        let (key, npc) = (self.group_of(slot), &mut self.population.npcs[slot as usize]);
        if npc.life != life || !npc.is_alive() {
            return HitOutcome::StaleLife;
        }
        let (archetype, mut wake_at) = (npc.archetype(&self.rules), npc.wake_at);
        for (index, layer) in npc.memory.iter_mut().flat_map(|memory| &mut memory.layers).enumerate() {
            for activity in &mut layer.running {
                if archetype.layer(index).task(activity.task).action == Action::External
                    && request_number(index, activity) == request
                    && activity.reply.is_none()
                    && now <= activity.fail_at
                {
                    (activity.reply, wake_at) = (Some(succeeded), wake_at.min(now));
                }
            }
        }
        self.population.wake(slot as usize, wake_at);
        HitOutcome::Applied(key)
    }

    /// A client's request. False if the NPC is not here, is dead, has no planner, or was asked too lately.
    pub fn request_replan(&mut self, now: Tick, npc: NpcId) -> bool {
        let Some(slot) = self.find(npc).filter(|&slot| self.npc(slot).is_alive()) else { return false };
        let is_taken = self.npc(slot).memory.as_ref().is_some_and(|memory| {
            now >= memory.replan_ready_at && memory.layers.iter().any(|layer| !layer.plans.is_empty())
        });
        if is_taken {
            let rules = Arc::clone(&self.rules);
            let mut mind = Mind::new(self, &rules, slot as usize, now);
            mind.edit_memory(|memory| memory.replan_ready_at = now.after(rules.rate.ticks(REPLAN_EVERY_S)));
            mind.replan();
        }
        is_taken
    }

    /// What an NPC has asked for in an [`crate::Event::Requested`], here or in another region, and still awaits.
    pub fn open_requests(&self, slot: Slot) -> impl Iterator<Item = OpenRequest<'_>> {
        let npc = self.npc(slot);
        let layers = npc.memory.iter().flat_map(|memory| &memory.layers).enumerate();
        layers.flat_map(move |(index, layer)| {
            layer.running.iter().filter_map(move |activity| {
                let task = npc.archetype(&self.rules).layer(index).task(activity.task);
                (task.action == Action::External && activity.reply.is_none()).then(|| OpenRequest {
                    number: request_number(index, activity),
                    action: &task.name,
                    fail_at: activity.fail_at,
                })
            })
        })
    }

    /// Replaces this region's copy of the world's facts. One that is gone or has changed type is left out.
    ///
    /// Their readers wake even if nothing differs, since they may have last thought before the region was restored.
    pub fn set_world_facts(&mut self, now: Tick, facts: &[(String, Value)]) {
        self.world_values = Variable::restore(&self.rules.facts, facts);
        self.wake_readers_of_world_facts(now);
    }

    fn wake_readers_of_world_facts(&mut self, now: Tick) {
        let reads: Vec<bool> = self.rules.archetypes.iter().map(Archetype::reads_world_facts).collect();
        for slot in 0..self.slot_count() {
            let npc = &self.population.npcs[slot];
            if reads[usize::from(npc.archetype)]
                && npc.is_alive()
                && self.is_present(self.population.group_of(slot))
            {
                self.population.wake(slot, npc.wake_at.min(now));
            }
        }
    }
}

impl Rules {
    /// Whether all of `facts` are world facts, with values of their types.
    pub fn check_world_facts(&self, facts: &[(String, Value)]) -> Result<(), Refusal> {
        resolve(&self.facts, facts).map(drop)
    }
}

impl Mind<'_> {
    fn suffer_taunt(&mut self, who: Who, ticks: u32) -> Result<(), Refusal> {
        self.check_vulnerable()?;
        self.archetype.immunities.against_taunts().map(Refusal::Immune).map_or(Ok(()), Err)?;
        self.provoke(who, 0.0);
        let (now, top) = (self.now, self.npc().threats().first().map_or(0.0, |&(_, amount)| amount));
        let fight = self.fight_mut();
        if let Some(threat) = fight.threats.iter_mut().find(|threat| threat.who == who) {
            (threat.amount, threat.provoked_until) = (top, threat.provoked_until.max(now.after(ticks)));
            (fight.target, fight.taunted_until) = (Some(who), now.after(ticks));
            self.rouse_group(who);
        }
        Ok(())
    }

    fn take_order(
        &mut self,
        order: Order,
        instruction: Option<Instruction>,
        timeout_ticks: Option<u32>,
    ) -> Result<(), Refusal> {
        if self.archetype.projectile.is_some() {
            return self.check_vulnerable();
        }
        self.end_errand(Ending::Replaced);
        let (command, fail_at) = (order.receipt.command, timeout_ticks.map(|ticks| self.now.after(ticks)));
        let Some(instruction) = instruction else {
            self.tell(News::OrderEnded(command, Ending::Done));
            return Ok(());
        };
        let is_own = |who: Who| {
            who == self.npc().who() || who.player().is_some_and(|it| Some(it) == self.npc().owner(self.rules))
        };
        if matches!(instruction, Instruction::Attack(victim) if is_own(victim)) {
            self.tell(News::OrderEnded(command, Ending::TargetLost));
            return Ok(());
        }
        self.npc_mut().fight.iter_mut().for_each(|fight| (fight.evading, fight.thwarted) = (None, None));
        self.npc_mut().duty.get_or_insert_default().errand =
            Some(Errand { command, instruction, fail_at, unheard: None });
        self.show();
        Ok(())
    }

    /// However many ask in one tick, it plans once, at its think.
    fn replan(&mut self) {
        self.edit_memory(|memory| memory.layers.iter_mut().for_each(Layer::request_replan));
        self.sim.population.wake(self.slot, self.npc().wake_at.min(self.now));
    }
}
