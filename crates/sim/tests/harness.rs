//! Compiles worlds from text, and runs them as one region.

use std::sync::Arc;

use throng_sim::{
    Command, CommandId, CommandTarget, EntityRef, Event, Explanation, GameEvent, Input, LoadShedding, Npc,
    Outcome, Player, Players, Receipt, Simulation, Slot, SpawnerInput, ThinkStats, TickInput, Value,
};
use throng_spatial::{NpcId, PlayerId, Rect, RegionId, RegionShape, Tick, Vec2};
use throng_world::{Files, World, WorldError};

/// Where [`Run::pack`] spawns.
pub const HOME: Vec2 = Vec2::splat(500.0);
pub const PLAYER: PlayerId = PlayerId(1);

pub fn compile(yaml: &str) -> Result<World, WorldError> {
    World::compile(&Files::from_texts([("world.yaml".to_owned(), yaml.to_owned())]))
}

/// Compiles `yaml` as the `world.yaml` among `files`.
pub fn compile_with(yaml: &str, files: &[(&str, &[u8])]) -> Result<World, WorldError> {
    let all = files.iter().copied().chain([("world.yaml", yaml.as_bytes())]);
    World::compile(&Files::from_contents(all.map(|(path, bytes)| (path.to_owned(), bytes.to_vec()))))
}

pub fn lone_world(archetype: &str, world: &str) -> String {
    let spawners = "spawners: [{ archetype: wolf, area: [500, 500] }]";
    format!(
        "size: 1km\n{spawners}\n{world}\narchetypes:\n  wolf: {{ {} }}",
        archetype.replace('\n', "\n    ")
    )
}

pub fn problems(yaml: &str) -> String {
    compile(yaml).err().unwrap_or_else(|| panic!("this was accepted:\n{yaml}")).to_string()
}

/// Asserts that the world is refused with one problem, at the place that `§` marks.
#[track_caller]
pub fn assert_refused(marked: &str, cause: &str) {
    let (before, _) = marked.split_once('§').unwrap();
    let (line, column) =
        (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let problems = problems(&marked.replace('§', ""));
    let headline = problems.lines().next().unwrap();
    assert!(headline.starts_with(&format!("world.yaml:{line}:{column}: ")), "{line}:{column}?\n{problems}");
    assert!(headline.contains(cause) && problems.lines().count() == 3, "{cause}?\n{problems}");
}

pub fn crossing() -> World {
    let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/../../worlds/crossing");
    World::compile(&Files::read(dir.as_ref()).unwrap()).unwrap()
}

/// A player's damage command.
#[derive(Clone, Copy)]
pub struct Hit {
    pub receipt: Receipt,
    pub npc: NpcId,
    pub life: u32,
    pub damage: f32,
    pub attacker: Option<PlayerId>,
}

impl Hit {
    pub fn input(self) -> Input<'static> {
        let Hit { receipt, npc, life, damage: amount, attacker } = self;
        Input::Command(
            CommandTarget { receipt, npc, life },
            Command::Damage {
                amount,
                attacker: attacker.map(EntityRef::Player),
                credit: attacker,
                threat: None,
            },
        )
    }
}

pub struct Run {
    pub sim: Simulation,
    /// The last tick that was run.
    pub now: Tick,
    pub players: Vec<Player>,
    pub shedding: LoadShedding,
    pub events: Vec<(Tick, Event)>,
    pub game_events: Vec<(Tick, GameEvent)>,
    pub stats: ThinkStats,
    commands: u64,
    /// What the region has been told of `players`.
    reported: Players,
}

impl Run {
    pub fn new(world: &World) -> Run {
        Run::within(world, world.rules.bounds())
    }

    /// Every group of the world, in a region that owns only `territory`.
    pub fn within(world: &World, territory: Rect) -> Run {
        let (mut sim, now) = (
            Simulation::new(Arc::clone(&world.rules), RegionShape::new(RegionId(0), territory), 0.0),
            Tick(1_000),
        );
        sim.apply(now, Input::Populate(&world.rules.spawn_points().collect::<Vec<_>>()));
        let (shedding, stats) = Default::default();
        Run {
            sim,
            now,
            players: Vec::new(),
            shedding,
            events: Vec::new(),
            game_events: Vec::new(),
            stats,
            commands: 0,
            reported: Players::default(),
        }
    }

    /// A world with one spawner at [`HOME`], given the YAML keys of its archetype and any extra keys of the spawner.
    pub fn pack(archetype: &str, spawner: &str) -> Run {
        let spawner = format!("{{ archetype: wolf, area: [500, 500], {spawner} }}");
        let yaml = format!("size: 1km\narchetypes:\n  wolf: {{ {archetype} }}\nspawners:\n  - {spawner}");
        Run::new(&compile(&yaml).unwrap())
    }

    /// A world with one wolf at [`HOME`], given the YAML keys of its archetype and any extra keys of the world.
    pub fn lone(archetype: &str, world: &str) -> Run {
        Run::new(&compile(&lone_world(archetype, world)).unwrap())
    }

    pub fn explain(&self, slot: Slot) -> Explanation {
        self.sim.explain(self.sim.npc(slot).id, self.now, &self.reported).unwrap()
    }

    /// The first NPC's latest decisions about tasks and plans, without their ticks and layers.
    pub fn decision_log(&self) -> Vec<String> {
        let decisions = self.explain(0).decisions.into_iter();
        let told = decisions.map(|(_, what)| what.split_once(": ").unwrap().1.to_owned());
        told.filter(|what| !what.starts_with("entered")).collect()
    }

    /// The name of the first NPC's animation.
    pub fn animation<'w>(&self, world: &'w World) -> &'w str {
        &world.action_names[usize::from(self.sim.npc(0).replicated_state(&world.rules).animation)]
    }

    /// The last part of the path of each of the first NPC's running leaves.
    pub fn running_tasks(&self) -> String {
        let paths = self.explain(0).layers.into_iter().flat_map(|layer| layer.running);
        paths.map(|path| path.rsplit('/').next().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    }

    pub fn variable(&self, name: &str) -> Value {
        self.explain(0).variables.into_iter().find(|(other, _)| other == name).unwrap().1
    }

    pub fn command_target(&mut self, slot: Slot) -> CommandTarget {
        let Hit { receipt, npc, life, .. } = self.command(slot, 0.0);
        CommandTarget { receipt, npc, life }
    }

    /// Writes one of the first NPC's variables as part of the next tick, and runs that.
    pub fn write(&mut self, name: &str, value: Value) {
        let command_target = self.command_target(0);
        assert!(matches!(
            self.sim.apply(
                self.now.after(1),
                Input::Command(command_target, Command::WriteFacts(&[(name.to_owned(), value)]))
            ),
            Outcome::Applied(_)
        ));
        self.step();
    }

    pub fn think_count(&self) -> u64 {
        self.stats.combat + self.stats.returning + self.stats.near + self.stats.distant
    }

    pub fn step(&mut self) {
        self.now = self.now.after(1);
        self.reported.replace(self.now, self.players.iter().copied());
        if self.sim.has_planned_spawners() {
            let input =
                SpawnerInput { now: self.now, players: &self.reported, is_director: true, has_slept: false };
            self.sim.run_spawners(input);
        }
        self.stats += self.sim.step(TickInput {
            now: self.now,
            players: &self.reported,
            shedding: self.shedding,
            deaths_blocked: false,
        });
        for event in self.sim.drain_events() {
            match event {
                Event::Game { game_event, .. } => self.game_events.push((self.now, game_event)),
                event => self.events.push((self.now, event)),
            }
        }
        self.sim.drain_changed().for_each(drop);
    }

    pub fn steps(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.step());
    }

    /// Steps until `done`, which must come within `limit` ticks, and returns how many it took.
    #[track_caller]
    pub fn until(&mut self, limit: u32, mut done: impl FnMut(&mut Run) -> bool) -> u32 {
        for ticks in 0..=limit {
            if done(self) {
                return ticks;
            }
            self.step();
        }
        panic!("not within {limit} ticks; the states are {:?}", self.states());
    }

    #[track_caller]
    pub fn until_state(&mut self, slot: Slot, state: &str, limit: u32) -> u32 {
        self.until(limit, |run| run.state(slot) == state)
    }

    pub fn state(&self, slot: Slot) -> &str {
        &self.sim.npc(slot).state(self.sim.rules()).name
    }

    pub fn states(&self) -> Vec<&str> {
        self.slots().map(|slot| self.state(slot)).collect()
    }

    pub fn slots(&self) -> std::ops::Range<Slot> {
        0..self.sim.slot_count() as Slot
    }

    pub fn npcs(&self) -> Vec<Npc> {
        self.slots().map(|slot| self.sim.npc(slot).clone()).collect()
    }

    pub fn position(&self, slot: Slot) -> Vec2 {
        self.sim.npc(slot).motion.ground(self.now)
    }

    /// Makes [`PLAYER`] the only player.
    pub fn put_player(&mut self, position: Vec2) {
        self.players = vec![Player::new(PLAYER, position)];
    }

    /// A new hit from [`PLAYER`] on the NPC's current life.
    pub fn command(&mut self, slot: Slot, damage: f32) -> Hit {
        self.commands += 1;
        let (npc, command) = (self.sim.npc(slot), CommandId { source: 1, number: self.commands });
        let receipt = Receipt::new(command, self.now.after(100));
        Hit { receipt, npc: npc.id, life: npc.life, damage, attacker: Some(PLAYER) }
    }

    /// Applies `hit` as part of the next tick, and runs that.
    pub fn apply(&mut self, hit: Hit) -> Outcome {
        let outcome = self.sim.apply(self.now.after(1), hit.input());
        assert!(!matches!(outcome, Outcome::Refused(_)), "{outcome:?}");
        self.step();
        outcome
    }

    pub fn hit(&mut self, slot: Slot, damage: f32) {
        let hit = self.command(slot, damage);
        assert!(matches!(self.apply(hit), Outcome::Applied(_)));
    }

    pub fn strikes(&self) -> Vec<u64> {
        let strikes = self.events.iter().filter(|(_, event)| matches!(event, Event::AttackedPlayer { .. }));
        strikes.map(|(tick, _)| tick.0).collect()
    }
}

/// The benchmark's players: they walk at 5 m/s, turn every 5 s and hit the nearest NPC in 3 m once a second.
pub struct Crowd {
    random: Random,
    headings: Vec<Vec2>,
    damage: f32,
}

impl Crowd {
    pub fn join(run: &mut Run, count: u64, damage: f32) -> Crowd {
        let (mut random, size) = (Random(1), run.sim.rules().bounds().size());
        let mut anywhere = || Vec2::new(random.unit(), random.unit()) * size;
        run.players = (1..=count).map(|id| Player::new(PlayerId(id), anywhere())).collect();
        Crowd { random, headings: vec![Vec2::X; count as usize], damage }
    }

    /// Runs one tick.
    pub fn play(&mut self, run: &mut Run) {
        let (next, bounds) = (run.now.after(1), run.sim.rules().bounds());
        for (index, heading) in self.headings.iter_mut().enumerate() {
            let (phase, player) = (next.0 + index as u64, &mut run.players[index]);
            if phase % 50 == 0 {
                *heading = Vec2::from_angle(self.random.unit() * std::f32::consts::TAU);
            }
            let wanted = player.position + *heading * 0.5;
            player.position = bounds.clamp(wanted);
            *heading = Vec2::select(player.position.cmpeq(wanted), *heading, -*heading);
            if phase % 10 != 0 {
                continue;
            }
            let (Player { id, position, .. }, mut near) = (*player, Vec::new());
            let around = Rect::around(position, 3.0);
            // As in the baseline, a player aims at where NPCs are in the tick that the hit lands.
            run.sim.query(next, around, around, |slot, _| near.push(slot));
            let distance = |slot: &Slot| run.sim.npc(*slot).motion.ground(next).distance(position);
            near.retain(|slot| run.sim.npc(*slot).is_alive() && distance(slot) <= 3.0);
            near.sort_by_key(|slot| (distance(slot).to_bits(), run.sim.npc(*slot).id));
            if let Some(&victim) = near.first() {
                let hit = Hit { attacker: Some(id), ..run.command(victim, self.damage) };
                run.sim.apply(next, hit.input());
            }
        }
        run.step();
    }
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn unit(&mut self) -> f32 {
        self.below(1 << 24) as f32 / (1 << 24) as f32
    }
}
