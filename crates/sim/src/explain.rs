//! Reports that explain an NPC's decisions, quoting the conditions as they are written in the world files.

use std::fmt;

use throng_spatial::{ActiveModifier, Engine, NpcId, Shape, Telegraph, Tick, Vec2, Vec3};

use crate::brain::plan_search::search_plan;
use crate::brain::predicates::evaluate;
use crate::defs::machine::StateMachine;
use crate::defs::predicate::{Operand, PredicateBits, StateIndex};
use crate::defs::rules::Rules;
use crate::defs::task::Stance;
use crate::defs::tree::NodeKind;
use crate::defs::variable::Value;
use crate::output::Output;
use crate::state::brain::Pathing;
use crate::state::extras::OrderKind;
use crate::state::ids::EntityRef;
use crate::state::layer::LayerState;
use crate::state::march::March;
use crate::store::decision_log::DecisionLog;
use crate::store::players::Players;
use crate::store::population::{GroupMut, Population};
use crate::store::wake::WakeTime;
use crate::think::casting::current_cast;
use crate::think::conditions::{CONDITIONS, ConditionUnit, measure};
use crate::think::context::{Env, ThinkCtx};
use crate::think::hearing::heard_noise;
use crate::think::home::home_position;
use crate::think::layers::LayerCtx;
use crate::think::locomotion::has_arrived;
use crate::think::threat::find_target;
use crate::think::variables::read_variable;

/// The most decisions that an explanation lists.
const MAX_DECISIONS: usize = 32;
const LAYER_NAMES: [&str; 2] = ["main", "combat"];

/// A report on one NPC. Its `Display` is formatted for a terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    pub npc: NpcId,
    pub life: u32,
    pub archetype: String,
    /// `None` if a game server spawned the NPC, or the NPC is a projectile.
    pub spawner: Option<String>,
    /// From 0 to 1.
    pub health: f32,
    pub tier: Tier,
    /// `None` if only a player, a hit or a command will wake the NPC.
    pub next_think: Option<Tick>,
    pub target: Option<EntityRef>,
    /// A unit vector.
    pub facing: Vec2,
    /// Highest first.
    pub threats: Vec<(EntityRef, f32)>,
    /// The NPC's position, then each corner of its path. Heights are 0, except on a level.
    pub path: Vec<Vec3>,
    /// States that apply whatever the brain chooses, such as `casting spit` or `rooted`.
    pub conditions: Vec<String>,
    pub variables: Vec<(String, Value)>,
    /// The coordinates in which to show the places among `variables`.
    pub engine: Engine,
    /// The main layer, then the combat layer if that is running.
    pub layers: Vec<LayerExplanation>,
    pub pathing: Pathing,
    /// The decisions made in this region, oldest first. A plain machine's moves between calm states are left out.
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

/// Explains the NPC at `slot`. Predicates are evaluated on a copy of its group, so explaining changes nothing.
pub fn explain_npc(
    env: &Env,
    population: &Population,
    log: &DecisionLog,
    slot: usize,
    now: Tick,
    players: &Players,
) -> Explanation {
    let (npc, rules, key) = (&population.npcs[slot], &*env.rules, population.group_of(slot));
    let (entry, out) = (&mut population.entry(key).clone(), &mut Output::default());
    let (members, member) = (&mut population.group(key).1.to_vec(), slot - entry.slots().start);
    let wake_times = &mut vec![WakeTime::NEVER; members.len()];
    let mut ctx =
        ThinkCtx::new(env, GroupMut { key, entry, members, wake_times, wake_origin: now }, out, member);
    (ctx.now, ctx.position, ctx.players) = (now, npc.motion.ground(now), Some(players));
    let decisions = decisions_since(log, rules, npc.id, Tick(0));
    let latest = decisions.iter().skip(decisions.len().saturating_sub(MAX_DECISIONS));
    Explanation {
        decisions: latest.map(|(tick, layer, what)| (*tick, format!("{layer}: {what}"))).collect(),
        ..describe_npc(&mut ctx)
    }
}

/// An NPC's decisions from `since` on, as (tick, layer, text), oldest first.
pub fn decisions_since(
    log: &DecisionLog,
    rules: &Rules,
    npc: NpcId,
    since: Tick,
) -> Vec<(Tick, &'static str, String)> {
    let recent = log.for_npc(npc, rules).into_iter().filter(|(tick, ..)| *tick >= since);
    recent.map(|(tick, layer, what)| (tick, LAYER_NAMES[layer], what)).collect()
}

fn describe_npc(ctx: &mut ThinkCtx) -> Explanation {
    let (archetype, npc) = (ctx.archetype, ctx.npc().clone());

    if npc.is_alive() {
        find_target(ctx, npc.stance(ctx.rules));
    }
    let copies = match &npc.brain {
        Some(brain) => brain.layers.clone(),
        None => vec![npc.plain_layer(&archetype.machine).into()],
    };
    let mut layers: Vec<_> =
        (0..).zip(copies).filter_map(|(index, mut layer)| explain_layer(ctx, index, &mut layer)).collect();
    if layers.is_empty() {
        layers.push(LayerExplanation {
            name: LAYER_NAMES[0],
            state: ctx.state().name.clone(),
            ..Default::default()
        });
    }
    let walking = if has_arrived(ctx) { Pathing::None } else { Pathing::Pathing };
    let corners = npc.path.iter().flat_map(|path| path.corners.iter().rev().map(|it| it.at));
    let ends = [ctx.feet(), npc.motion.to()].map(|feet| ctx.env.nav.place_of(feet));
    let mut path: Vec<Vec3> = ends.into_iter().chain(corners).collect();
    path.dedup();
    Explanation {
        npc: npc.id,
        life: npc.life,
        archetype: archetype.name.clone(),
        spawner: ctx.shared().spawner_name_and_data(ctx.rules).map(|(name, _)| name.to_owned()),
        health: npc.health / ctx.full_health(),
        tier: match npc.stance(ctx.rules) {
            _ if !npc.is_alive() => Tier::Dead,
            Stance::Combat => Tier::Combat,
            Stance::Returning => Tier::Returning,
            Stance::Calm if npc.is_engaged() => Tier::Combat,
            Stance::Calm if ctx.target.is_some() => Tier::Near,
            Stance::Calm => Tier::Distant,
        },
        next_think: Some(npc.wake_at.max(ctx.now)).filter(|&at| at != Tick::NEVER),
        target: npc.target(),
        facing: npc.facing_direction(),
        threats: npc.threats(),
        path,
        conditions: describe_overrides(ctx),
        variables: npc.variables(ctx.rules),
        engine: ctx.rules.engine,
        layers,
        pathing: match npc.brain.as_ref().map(|brain| brain.pathing) {
            Some(Pathing::Searching) => Pathing::Searching,
            Some(Pathing::Repathing) if walking == Pathing::Pathing => Pathing::Repathing,
            _ => walking,
        },
        decisions: Vec::new(),
    }
}

fn describe_overrides(ctx: &ThinkCtx) -> Vec<String> {
    let npc = ctx.npc();
    let mut conditions: Vec<String> =
        npc.phase(ctx.rules).map(|phase| format!("phase {phase}")).into_iter().collect();
    conditions.extend(current_cast(ctx).map(|ability| format!("casting {}", ability.name)));
    conditions.extend(npc.extras.as_ref().and_then(|extras| extras.order).map(
        |order| match order.order_kind {
            OrderKind::Route(route) => format!("ordered: route {}", ctx.rules.routes[route as usize].name),
            OrderKind::GoTo(goal) => format!("ordered: go to {}", point_text(ctx, goal)),
            OrderKind::March(March { player: Some(player), .. }) => {
                format!("ordered: march after player {player}")
            }
            OrderKind::March(March { area: Some(area), is_waiting, .. }) => {
                let verb = if is_waiting { "wait for a way" } else { "march" };
                format!("ordered: {verb} to the area round {}", point_text(ctx, area.centre()))
            }
            order_kind => format!("ordered: {order_kind:?}"),
        },
    ));
    conditions.extend(npc.breached_obstacle().map(|id| format!("breaching obstacle {id}")));
    conditions.extend(npc.modifiers(ctx.rules).map(|active| describe_modifier(ctx, active)));
    conditions.extend(npc.telegraphs(ctx.rules).map(|telegraph| describe_telegraph(ctx, &telegraph)));
    let protection = npc.protection(ctx.rules);
    conditions.extend(protection.invulnerable.then(|| "invulnerable".to_owned()));
    conditions.extend(
        (protection.health_floor > 0.0)
            .then(|| format!("health floor {:.0}%", protection.health_floor * 100.0)),
    );
    conditions.extend(
        heard_noise(ctx).map(|noise| format!("heard a noise at {}", point_text(ctx, noise.position))),
    );
    if let Some(extras) = &npc.extras {
        conditions.extend(
            extras.own_home.map(|_| format!("home moved to {}", point_text(ctx, home_position(ctx)))),
        );
        conditions.extend(
            extras.crossing.map(|_| format!("crossing a link to {}", point_text(ctx, npc.motion.to()))),
        );
        conditions.extend(extras.route_progress.map(|progress| {
            let route = &ctx.rules.routes[progress.route as usize];
            let verb = if progress.arrived_at.is_some() { "at" } else { "going to" };
            format!(
                "{verb} {} on route {}",
                point_text(ctx, route.waypoints[progress.waypoint as usize]),
                route.name
            )
        }));
    }
    if let Some(combat) = ctx.combat() {
        let ends = [
            ("stunned", combat.status.stunned),
            ("rooted", combat.status.rooted),
            ("silenced", combat.status.silenced),
            ("cannot reach its target", combat.unreachable_deadline),
            ("evading", combat.evading),
        ];
        conditions.extend(ends.into_iter().filter(|(_, end)| end.is_some()).map(|(what, _)| what.to_owned()));
    }
    conditions
}

fn describe_modifier(ctx: &ThinkCtx, active: ActiveModifier) -> String {
    let name = &ctx.rules.modifiers[usize::from(active.modifier)].name;
    let stacks = if active.stacks > 1 { format!(" x{}", active.stacks) } else { String::new() };
    let left = active.ends_at.map(|at| format!(" for {:.1}s more", seconds_until(ctx, at)));
    format!("modifier {name}{stacks}{}", left.unwrap_or_default())
}

fn describe_telegraph(ctx: &ThinkCtx, telegraph: &Telegraph) -> String {
    let kind = match telegraph.area.shape {
        Shape::Cone { .. } => "cone",
        Shape::Line { .. } => "line",
        Shape::Circle { .. } => "circle",
    };
    let (verb, at) = if ctx.now < telegraph.lands_at {
        ("lands", telegraph.lands_at)
    } else {
        ("ends", telegraph.ends_at)
    };
    format!("{kind} at {} {verb} in {:.1}s", point_text(ctx, telegraph.area.origin), seconds_until(ctx, at))
}

fn seconds_until(ctx: &ThinkCtx, at: Tick) -> f32 {
    at.since(ctx.now) as f32 / ctx.rules.rate.hz() as f32
}

fn point_text(ctx: &ThinkCtx, point: Vec3) -> String {
    Value::Place(Some(ctx.env.nav.place_of(point))).in_engine(ctx.rules.engine)
}

fn explain_layer(ctx: &mut ThinkCtx, index: usize, layer: &mut LayerState) -> Option<LayerExplanation> {
    let (machine, machine_state) = (ctx.archetype.layer(index), layer.machine_state?);
    let bits = evaluate(
        layer,
        machine,
        &LayerCtx { ctx, layer: index },
        machine.state_predicates(machine_state.state).bits,
        PredicateBits(0),
    );
    let mut explainer = LayerExplainer::new(ctx, index, machine_state.state, machine_state.entered_at, bits);
    if explainer.layer_ctx.ctx.npc().brain.is_some() {
        explainer.tree(layer, machine.state(machine_state.state).root);
    }
    Some(explainer.explanation)
}

struct LayerExplainer<'m, 'a> {
    layer_ctx: LayerCtx<'m, 'a>,
    machine: &'a StateMachine,
    entered_at: Tick,
    bits: PredicateBits,
    explanation: LayerExplanation,
}

impl<'m, 'a> LayerExplainer<'m, 'a> {
    /// Starts an explanation with the rejected transitions out of `state`.
    fn new(
        ctx: &'m mut ThinkCtx<'a>,
        layer: usize,
        state: StateIndex,
        entered_at: Tick,
        bits: PredicateBits,
    ) -> Self {
        let machine = ctx.archetype.layer(layer);
        let state = machine.state(state);
        let explanation =
            LayerExplanation { name: LAYER_NAMES[layer], state: state.name.clone(), ..Default::default() };
        let mut explainer =
            LayerExplainer { layer_ctx: LayerCtx { ctx, layer }, machine, entered_at, bits, explanation };
        for alternatives in state.transitions.chunk_by(|a, b| a.guard == b.guard) {
            explainer.passes(
                &format!("to {}", machine.state(alternatives[0].to).name),
                Some(alternatives[0].guard),
            );
        }
        explainer
    }

    fn tree(&mut self, layer: &LayerState, index: u16) {
        let node = self.machine.node(index);
        let is_running =
            layer.running.iter().any(|running_task| (index..node.end).contains(&running_task.node));
        if !self.passes(&node.path, node.guard) {
            return;
        }
        match node.kind {
            NodeKind::Cooldown { counter, .. }
                if !is_running && !self.is_ready(&node.path, layer, counter) =>
            {
                return;
            }
            NodeKind::Chance(_) if layer.failed_chances.contains(&index) => {
                return self.reject(&node.path, "its chance did not come up".to_owned());
            }
            NodeKind::Plan(planner) => self.planner(layer, planner.into(), is_running),
            _ => {}
        }
        if layer.running.iter().any(|running_task| running_task.node == index) {
            self.explanation.running.push(node.path.clone());
        }
        for (child, _) in self.machine.children(index) {
            self.tree(layer, child);
        }
    }

    fn planner(&mut self, layer: &LayerState, index: usize, is_running: bool) {
        let (machine, plan) = (self.machine, &layer.plans[index]);
        let planner = &machine.tables.planners[index];
        for (number, goal) in (0..).zip(&planner.goals) {
            let (option, want) = (format!("goal {}", goal.name), machine.guard(goal.want));
            if is_running && plan.goal == Some(number) {
                self.explanation.plans.push((goal.name.clone(), plan.step_names(machine, planner)));
            } else if self.passes(&option, goal.when) {
                let reason =
                    match search_plan(machine, planner, goal, self.bits, &layer.counters, &self.layer_ctx) {
                        _ if want.holds(self.bits) => format!("{} already holds", want.text),
                        Some(_) => "something else comes first, or is being held".to_owned(),
                        None => format!("no plan leads to {}", want.text),
                    };
                self.reject(&option, reason);
            }
        }
        for step in &planner.steps {
            let option = format!("action {}", machine.task(step.task).name);
            if self.is_ready(&option, layer, step.counter) {
                self.passes(&option, step.needs);
            }
        }
    }

    fn is_ready(&mut self, option: &str, layer: &LayerState, counter: u16) -> bool {
        let ticks = Tick(layer.counters[usize::from(counter)]).since(self.layer_ctx.ctx.now);
        if ticks > 0 {
            self.reject(option, format!("cooling down for {:.1}s more", self.seconds(ticks)));
        }
        ticks == 0
    }

    /// If the guard fails, rejects the option for the first failing clause of each alternative.
    fn passes(&mut self, option: &str, guard: Option<u16>) -> bool {
        let guard = guard.map(|guard| self.machine.guard(guard));
        let Some(guard) = guard.filter(|guard| !guard.holds(self.bits)) else { return true };
        let mut reasons = Vec::new();
        for alternative in &guard.alternatives {
            let unmet = alternative.unmet(self.bits);
            let Some(clause) = guard.clauses.iter().find(|clause| unmet.has(clause.bit.into())) else {
                continue;
            };
            let holds = self.bits.has(clause.bit.into()) != clause.is_inverse;
            let measured = self.machine.tables.predicates[usize::from(clause.bit)]
                .operand()
                .and_then(|it| self.describe_value(it));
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

    /// The operand's value with its unit. `None` for a flag, whose value the reason already gives.
    fn describe_value(&self, operand: Operand) -> Option<String> {
        let ctx = &*self.layer_ctx.ctx;
        let amount = measure(ctx, &operand);
        Some(match operand {
            Operand::StateTime => format!("{:.1}s", self.seconds(ctx.now.since(self.entered_at))),
            Operand::Variable(index) => read_variable(ctx, index).to_string(),
            Operand::World(index) => ctx.env.world_values[usize::from(index)].to_string(),
            Operand::Condition { row, .. } => match CONDITIONS[usize::from(row)].unit? {
                _ if amount.is_infinite() => "unknown".to_owned(),
                ConditionUnit::Percentage => format!("{:.0}%", amount * 100.0),
                ConditionUnit::Distance => format!("{amount:.1}m"),
                ConditionUnit::Count => amount.to_string(),
            },
        })
    }

    fn seconds(&self, ticks: u64) -> f32 {
        ticks as f32 / self.layer_ctx.ctx.rules.rate.hz() as f32
    }

    fn reject(&mut self, option: &str, reason: String) {
        self.explanation.rejected.push(Rejection { option: option.to_owned(), reason });
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Explanation { npc, life, archetype, health, tier, pathing, .. } = self;
        writeln!(f, "{archetype} {npc}, life {life}, health {:.0}%", health * 100.0)?;
        if let Some(spawner) = &self.spawner {
            writeln!(f, "spawner: {spawner}")?;
        }
        let target = self.target.map_or("nobody".to_owned(), |entity| entity.to_string());
        let facing = self.facing.to_angle().to_degrees().round().rem_euclid(360.0).abs();
        writeln!(f, "tier: {tier:?}, pathing: {pathing:?}, target: {target}, facing: {facing}deg")?;
        if !self.conditions.is_empty() {
            writeln!(f, "{}", self.conditions.join(", "))?;
        }
        for (entity, amount) in self.threats.iter().filter(|(_, amount)| *amount > 0.0) {
            writeln!(f, "threat of {entity}: {amount}")?;
        }
        for (name, value) in &self.variables {
            let value = value.in_engine(self.engine);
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
