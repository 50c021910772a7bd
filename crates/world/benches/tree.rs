//! Benchmarks one reactive tree of 12 nodes for each of many agents, in Throng's evaluator and in bonsai-bt.
//!
//! Both tick every agent on every tick, over the same situations, and must choose the same actions. No agent
//! sleeps. Run it with `cargo bench -p throng-world`.

use std::time::{Duration, Instant};

use bonsai_bt::{ActionArgs, BT, Behavior, Event, RUNNING, UpdateArgs};
use throng_sim::{
    BrainHost, CONDITIONS, Decision, LayerState, Operand, SensorOutput, StateMachine, Status, Task, Value,
    ValueSource, think_layer,
};
use throng_spatial::Tick;
use throng_world::{Files, World};

const AGENTS: usize = 10_000;
const TICKS: u64 = 1_000;

/// A tree under `combat` is not wrapped in a stun state, so both evaluators run the same tree.
const WORLD: &str = "
size: 1km
archetypes:
  wolf:
    combat:
      tree:
        selector:
          - sequence: [when: health < 30%, do: flee]
          - sequence: [when: target.distance < 2m, do: attack]
          - sequence: [when: target.distance < 30m, when: home.distance < 60m, do: chase]
          - do: patrol";

/// The name of an action.
type Action = &'static str;

#[derive(Clone, Copy)]
enum Leaf {
    IsHurt,
    IsInRange,
    IsInSight,
    IsNearHome,
    Do(Action),
}

fn bonsai_tree() -> Behavior<Leaf> {
    let sequence = |leaves: &[Leaf]| {
        Behavior::Sequence(leaves.iter().copied().map(Behavior::Action).collect()).memory(false)
    };
    let branches = vec![
        sequence(&[Leaf::IsHurt, Leaf::Do("flee")]),
        sequence(&[Leaf::IsInRange, Leaf::Do("attack")]),
        sequence(&[Leaf::IsInSight, Leaf::IsNearHome, Leaf::Do("chase")]),
        Behavior::Action(Leaf::Do("patrol")),
    ];
    Behavior::Select(branches).memory(false)
}

#[derive(Clone, Copy, Default)]
struct Situation {
    now: Tick,
    health: f32,
    target_m: f32,
    home_m: f32,
}

impl Situation {
    /// An agent's situation is redrawn every `period` ticks, staggered between agents.
    fn of(agent: usize, tick: u64, period: u64) -> Situation {
        let seed = ((tick + agent as u64) / period) << 20 | agent as u64;
        let mixed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let share = |byte: u32| f32::from((bits >> (8 * byte)) as u8) / 256.0;
        Situation {
            now: Tick(tick),
            health: 0.2 + 0.8 * share(7),
            target_m: 50.0 * share(6).powi(2),
            home_m: 80.0 * share(5),
        }
    }
}

impl BrainHost for Situation {
    fn now(&self) -> Tick {
        self.now
    }

    fn is_out_of_combat(&self) -> bool {
        false
    }

    fn measure(&self, operand: &Operand) -> f32 {
        let Operand::Condition { row, .. } = *operand else { unreachable!("the tree has no variables") };
        match CONDITIONS[usize::from(row)].name {
            "health" => self.health,
            "target.distance" => self.target_m,
            "home.distance" => self.home_m,
            _ => 1.0,
        }
    }

    fn read(&self, _: ValueSource) -> Value {
        unreachable!("the tree has no variables")
    }

    fn variable(&self, _: u8) -> Value {
        unreachable!("the tree has no variables")
    }

    fn write(&mut self, _: u8, _: Value) {
        unreachable!("the tree has no variables")
    }

    fn sensed(&self, _: SensorOutput) -> Value {
        unreachable!("the tree has no sensors")
    }

    fn write_sensed(&mut self, _: SensorOutput, _: Value) {
        unreachable!("the tree has no sensors")
    }

    fn random(&self, _: Tick, _: u32) -> f32 {
        unreachable!("the tree has no chances")
    }

    fn action_status(&self, _: &Task, _: bool) -> Status {
        Status::Running
    }

    fn on_decision(&mut self, decision: Decision) {
        std::hint::black_box(decision);
    }
}

fn tick_ours(layer: &mut LayerState, machine: &StateMachine, situation: &mut Situation) -> Action {
    think_layer(layer, machine, situation);
    machine.task(layer.running()[0].task).action.name
}

fn tick_bonsai(tree: &mut BT<Leaf, Action>, event: &Event, situation: &Situation) -> Action {
    tree.tick(event, &mut |args: ActionArgs<Event, Leaf>, chosen: &mut Action| {
        let holds = match *args.action {
            Leaf::IsHurt => situation.health < 0.3,
            Leaf::IsInRange => situation.target_m < 2.0,
            Leaf::IsInSight => situation.target_m < 30.0,
            Leaf::IsNearHome => situation.home_m < 60.0,
            Leaf::Do(action) => {
                *chosen = action;
                return RUNNING;
            }
        };
        (if holds { bonsai_bt::Success } else { bonsai_bt::Failure }, args.dt)
    });
    tree.blackboard()
}

/// Ticks every brain, and appends the time taken to `spent`.
fn timed<B>(
    brains: &mut [B],
    situations: &mut [Situation],
    spent: &mut Vec<Duration>,
    tick: impl Fn(&mut B, &mut Situation) -> Action,
) -> Vec<Action> {
    let start = Instant::now();
    let chosen = brains.iter_mut().zip(situations).map(|(brain, situation)| tick(brain, situation)).collect();
    spent.push(start.elapsed());
    chosen
}

fn main() {
    let world = World::compile(&Files::from_texts([("world.yaml".to_owned(), WORLD.to_owned())])).unwrap();
    let machine = world.rules.archetypes[0].combat.as_ref().unwrap();
    let event = Event::from(UpdateArgs { dt: 0.1 });
    println!("{AGENTS} agents, {TICKS} ticks; nanoseconds for one agent, in the median tick");
    println!("new situation every    throng   bonsai-bt   ratio");
    for period in [100, 20, 1] {
        let mut layers = vec![LayerState::new(machine); AGENTS];
        let mut trees: Vec<_> = (0..AGENTS).map(|_| BT::new(bonsai_tree(), "stand")).collect();
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for tick in 1..=TICKS {
            let mut situations: Vec<_> =
                (0..AGENTS).map(|agent| Situation::of(agent, tick, period)).collect();
            let chosen =
                timed(&mut layers, &mut situations, &mut ours, |layer, it| tick_ours(layer, machine, it));
            let expected =
                timed(&mut trees, &mut situations, &mut theirs, |tree, it| tick_bonsai(tree, &event, it));
            assert!(chosen == expected, "the two chose differently at tick {tick}");
        }
        // The median leaves out the ticks in which the machine was busy with something else.
        let [ours, theirs] = [ours, theirs].map(|mut spent| {
            spent.sort();
            spent[spent.len() / 2].as_nanos() as f64 / AGENTS as f64
        });
        println!("{period:>13} ticks {ours:>9.1} {theirs:>11.1} {:>7.1}", theirs / ours);
    }
}
