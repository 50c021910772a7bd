//! Why an NPC is doing what it is doing, in its author's words.

use std::fmt;
use std::sync::Arc;

use throng_spatial::{NpcId, Tick, Vec2};

use super::layers::Thinker;
use super::think::Mind;
use crate::brain::search;
use crate::{
    Facts, Layer, Machine, NodeKind, Pathing, Players, Quantity, Simulation, Stance, StateIndex, Value, Who,
};

/// The most decisions that an explanation lists.
const MAX_DECISIONS: usize = 32;
const LAYER_NAMES: [&str; 2] = ["main", "combat"];

/// Its `Display` is a report for a terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    pub npc: NpcId,
    pub life: u32,
    pub archetype: String,
    /// From 0 to 1.
    pub health: f32,
    pub tier: Tier,
    /// `None` if only a player, a hit or a command will wake it.
    pub next_think: Option<Tick>,
    pub target: Option<Who>,
    /// Highest first.
    pub threats: Vec<(Who, f32)>,
    /// Where it is, then each corner of its way.
    pub path: Vec<Vec2>,
    /// What the runtime has it doing whatever its brain says, such as `casting spit` or `rooted`.
    pub conditions: Vec<String>,
    pub variables: Vec<(String, Value)>,
    /// Main, then combat if that is running.
    pub layers: Vec<LayerExplanation>,
    pub pathing: Pathing,
    /// Made in this region, oldest first. A plain machine's moves between calm states are left out.
    pub decisions: Vec<(Tick, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Combat,
    Returning,
    Near,
    Distant,
    Dead,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LayerExplanation {
    pub name: &'static str,
    pub state: String,
    /// The path of each running leaf.
    pub running: Vec<String>,
    /// The goal of each running plan, with the steps that are left.
    pub plans: Vec<(String, Vec<String>)>,
    pub rejected: Vec<Rejection>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    /// A transition, a path in a tree, a goal or a planner's action.
    pub option: String,
    /// The clause that fails, with what it measured, as in `health < 30% (is 80%)`.
    pub reason: String,
}

impl Simulation {
    /// `None` unless the NPC is here. The questions are put to a copy of its group, so asking changes nothing.
    pub fn explain(&self, npc: NpcId, now: Tick, players: &Players) -> Option<Explanation> {
        let (group, members) = self.group(self.group_of(self.find(npc)?));
        let mut copy = Simulation::new(Arc::clone(&self.rules), self.shape, 0.0);
        copy.world_values.clone_from(&self.world_values);
        copy.terrain.clone_from(&self.terrain);
        copy.insert(group.clone(), members);
        let opponents = self.npc(self.find(npc)?).threats().into_iter().filter_map(|(who, _)| match who {
            Who::Npc(id, _) => {
                self.find(id).map(|slot| self.ghost_of(slot)).or(self.ghosts.get(id).map(|it| it.0))
            }
            Who::Player(_) => None,
        });
        copy.hear_ghosts(now, self.shape.id, opponents.collect());
        copy.ghosts.refresh(now);
        let slot = copy.find(npc)? as usize;
        let mut explanation = Mind::new(&mut copy, &self.rules, slot, now).explain(players);
        let trail = self.trail.of(npc, &self.rules);
        let latest = &trail[trail.len().saturating_sub(MAX_DECISIONS)..];
        explanation.decisions = latest
            .iter()
            .map(|(tick, layer, what)| (*tick, format!("{}: {what}", LAYER_NAMES[*layer])))
            .collect();
        Some(explanation)
    }

    /// What an NPC decided here from `since` on, oldest first, even if it has left: when, in which layer, and what.
    pub fn decisions(&self, npc: NpcId, since: Tick) -> Vec<(Tick, &'static str, String)> {
        let recent = self.trail.of(npc, &self.rules).into_iter().filter(|(tick, ..)| *tick >= since);
        recent.map(|(tick, layer, what)| (tick, LAYER_NAMES[layer], what)).collect()
    }
}

impl<'a> Mind<'a> {
    fn explain(&mut self, players: &'a Players) -> Explanation {
        let (archetype, npc) = (self.archetype, self.npc().clone());
        self.players = Some(players);
        let mut layers = Vec::new();
        if npc.is_alive() {
            self.find_target(npc.stance(self.rules));
        }
        for (index, layer) in npc.memory.iter().flat_map(|memory| &memory.layers).enumerate() {
            layers.extend(self.explain_layer(index, layer.clone()));
        }
        if layers.is_empty() {
            let facts = archetype.machine.answers(npc.state, |test| self.answer(test));
            layers.push(Inquiry::new(self, 0, npc.state, npc.entered_at, facts).explanation);
        }
        let walking = if self.has_arrived() { Pathing::None } else { Pathing::Pathing };
        let corners = npc.way.iter().flat_map(|way| way.corners.iter().rev().copied());
        let mut path: Vec<Vec2> =
            [self.here, npc.motion.to().truncate()].into_iter().chain(corners).collect();
        path.dedup();
        Explanation {
            npc: npc.id,
            life: npc.life,
            archetype: archetype.name.clone(),
            health: npc.health / archetype.health,
            tier: match npc.stance(self.rules) {
                _ if !npc.is_alive() => Tier::Dead,
                Stance::Combat => Tier::Combat,
                Stance::Returning => Tier::Returning,
                Stance::Calm if npc.is_engaged() => Tier::Combat,
                Stance::Calm if self.foe.is_some() => Tier::Near,
                Stance::Calm => Tier::Distant,
            },
            next_think: Some(npc.wake_at.max(self.now)).filter(|&at| at != Tick::NEVER),
            target: npc.target(),
            threats: npc.threats(),
            path,
            conditions: self.conditions(),
            variables: npc.variables(self.rules),
            layers,
            pathing: match npc.memory.as_ref().map(|memory| memory.pathing) {
                Some(Pathing::Searching) => Pathing::Searching,
                Some(Pathing::Repathing) if walking == Pathing::Pathing => Pathing::Repathing,
                _ => walking,
            },
            decisions: Vec::new(),
        }
    }

    fn conditions(&self) -> Vec<String> {
        let npc = self.npc();
        let mut conditions: Vec<String> =
            npc.phase(self.rules).map(|phase| format!("phase {phase}")).into_iter().collect();
        conditions.extend(self.casting().map(|ability| format!("casting {}", ability.name)));
        conditions.extend(npc.instruction().map(|instruction| format!("ordered: {instruction:?}")));
        if let Some(fight) = self.fight() {
            let ends = [
                ("stunned", fight.controls.stunned),
                ("rooted", fight.controls.rooted),
                ("silenced", fight.controls.silenced),
                ("slowed", fight.controls.slowed),
                ("cannot reach its target", fight.thwarted),
                ("evading", fight.evading),
            ];
            conditions
                .extend(ends.into_iter().filter(|(_, end)| end.is_some()).map(|(what, _)| what.to_owned()));
        }
        conditions
    }

    fn explain_layer(&mut self, index: usize, mut layer: Layer) -> Option<LayerExplanation> {
        let (machine, cursor) = (self.archetype.layer(index), layer.cursor?);
        let facts = layer.observe(machine, &Thinker { mind: self, layer: index });
        let mut inquiry = Inquiry::new(self, index, cursor.state, cursor.entered_at, facts);
        inquiry.tree(&layer, machine.state(cursor.state).root);
        Some(inquiry.explanation)
    }
}

struct Inquiry<'m, 'a> {
    thinker: Thinker<'m, 'a>,
    machine: &'a Machine,
    entered_at: Tick,
    facts: Facts,
    explanation: LayerExplanation,
}

impl<'m, 'a> Inquiry<'m, 'a> {
    /// Begins with the transitions out of `state`.
    fn new(mind: &'m mut Mind<'a>, layer: usize, state: StateIndex, entered_at: Tick, facts: Facts) -> Self {
        let machine = mind.archetype.layer(layer);
        let state = machine.state(state);
        let explanation =
            LayerExplanation { name: LAYER_NAMES[layer], state: state.name.clone(), ..Default::default() };
        let mut inquiry =
            Inquiry { thinker: Thinker { mind, layer }, machine, entered_at, facts, explanation };
        for alternatives in state.transitions.chunk_by(|a, b| a.guard == b.guard) {
            inquiry.passes(
                &format!("to {}", machine.state(alternatives[0].to).name),
                Some(alternatives[0].guard),
            );
        }
        inquiry
    }

    fn tree(&mut self, layer: &Layer, index: u16) {
        let node = self.machine.node(index);
        let is_running = layer.running.iter().any(|activity| (index..node.end).contains(&activity.node));
        if !self.passes(&node.path, node.guard) {
            return;
        }
        match node.kind {
            NodeKind::Cooldown { mark, .. } if !is_running && !self.is_ready(&node.path, layer, mark) => {
                return;
            }
            NodeKind::Chance(_) if layer.refused.contains(&index) => {
                return self.reject(&node.path, "its chance did not come up".to_owned());
            }
            NodeKind::Plan(planner) => self.planner(layer, planner.into(), is_running),
            _ => {}
        }
        if layer.running.iter().any(|activity| activity.node == index) {
            self.explanation.running.push(node.path.clone());
        }
        for (child, _) in self.machine.children(index) {
            self.tree(layer, child);
        }
    }

    fn planner(&mut self, layer: &Layer, index: usize, is_running: bool) {
        let (machine, plan) = (self.machine, &layer.plans[index]);
        let planner = &machine.tables.planners[index];
        for (number, goal) in (0..).zip(&planner.goals) {
            let (option, want) = (format!("goal {}", goal.name), machine.guard(goal.want));
            if is_running && plan.goal == Some(number) {
                self.explanation.plans.push((goal.name.clone(), plan.step_names(machine, planner)));
            } else if self.passes(&option, goal.when) {
                let reason = match search(machine, planner, goal, self.facts, &layer.marks, &self.thinker) {
                    _ if want.holds(self.facts) => format!("{} already holds", want.text),
                    Some(_) => "something else comes first, or is being held".to_owned(),
                    None => format!("no plan leads to {}", want.text),
                };
                self.reject(&option, reason);
            }
        }
        for step in &planner.steps {
            let option = format!("action {}", machine.task(step.task).name);
            if self.is_ready(&option, layer, step.mark) {
                self.passes(&option, step.needs);
            }
        }
    }

    fn is_ready(&mut self, option: &str, layer: &Layer, mark: u16) -> bool {
        let ticks = Tick(layer.marks[usize::from(mark)]).since(self.thinker.mind.now);
        if ticks > 0 {
            self.reject(option, format!("cooling down for {:.1}s more", self.seconds(ticks)));
        }
        ticks == 0
    }

    /// If the guard fails, rejects the option for the first failing clause of each alternative.
    fn passes(&mut self, option: &str, guard: Option<u16>) -> bool {
        let guard = guard.map(|guard| self.machine.guard(guard));
        let Some(guard) = guard.filter(|guard| !guard.holds(self.facts)) else { return true };
        let mut reasons = Vec::new();
        for alternative in &guard.alternatives {
            let unmet = alternative.unmet(self.facts);
            let Some(clause) = guard.clauses.iter().find(|clause| unmet.has(clause.bit.into())) else {
                continue;
            };
            let holds = self.facts.has(clause.bit.into()) != clause.is_inverse;
            let measured =
                self.machine.tables.tests[usize::from(clause.bit)].quantity().map(|it| self.measure(it));
            let (not, text) = (if holds { "not " } else { "" }, &clause.text);
            let reason =
                format!("{not}{text}{}", measured.map(|it| format!(" (is {it})")).unwrap_or_default());
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        self.reject(option, reasons.join("; "));
        false
    }

    fn measure(&self, quantity: Quantity) -> String {
        let mind = &*self.thinker.mind;
        let amount = mind.quantity(quantity);
        match quantity {
            Quantity::Health | Quantity::Hit | Quantity::GroupHealth | Quantity::TargetHealth => {
                format!("{:.0}%", amount * 100.0)
            }
            Quantity::StateTime => format!("{:.1}s", self.seconds(mind.now.since(self.entered_at))),
            Quantity::GroupAlive | Quantity::Summons => amount.to_string(),
            Quantity::Variable(index) => mind.variable(index).to_string(),
            Quantity::World(index) => mind.sim.world_values[usize::from(index)].to_string(),
            _ if amount.is_infinite() => "unknown".to_owned(),
            Quantity::TargetDistance | Quantity::HomeDistance | Quantity::Distance(_) => {
                format!("{amount:.1}m")
            }
        }
    }

    fn seconds(&self, ticks: u64) -> f32 {
        ticks as f32 / self.thinker.mind.rules.rate.hz() as f32
    }

    fn reject(&mut self, option: &str, reason: String) {
        self.explanation.rejected.push(Rejection { option: option.to_owned(), reason });
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Explanation { npc, life, archetype, health, tier, pathing, .. } = self;
        writeln!(f, "{archetype} {npc}, life {life}, health {:.0}%", health * 100.0)?;
        let target = self.target.map_or("nobody".to_owned(), |who| who.to_string());
        writeln!(f, "tier: {tier:?}, pathing: {pathing:?}, target: {target}")?;
        if !self.conditions.is_empty() {
            writeln!(f, "{}", self.conditions.join(", "))?;
        }
        for (who, amount) in self.threats.iter().filter(|(_, amount)| *amount > 0.0) {
            writeln!(f, "threat of {who}: {amount}")?;
        }
        for (name, value) in &self.variables {
            writeln!(f, "{name} = {value}")?;
        }
        for layer in &self.layers {
            writeln!(f, "{}: {}", layer.name, layer.state)?;
            for path in &layer.running {
                writeln!(f, "  running {path}")?;
            }
            for (goal, steps) in &layer.plans {
                writeln!(f, "  plan for {goal}: {}", steps.join(", "))?;
            }
            for Rejection { option, reason } in &layer.rejected {
                writeln!(f, "  rejected {option}: {reason}")?;
            }
        }
        self.decisions.iter().try_for_each(|(tick, what)| writeln!(f, "tick {}, {what}", tick.0))
    }
}
