//! What a seeded player can do. Each method takes a scenario step, and records the same step as YAML.

use throng_sim::{Spawner, Value};
use throng_spatial::{Area, Footprint, Obstacle, PlayerId, Vec2, Vec3};
use throng_world::scenario::{
    Actor, Command, DEFAULT_OBSTACLE_HEIGHT_M, Destination, Health, MarchGoal, OrderStep, PlayerAttribute,
    StepKind,
};
use throng_world::write_point;

use super::script::{Step, group_of, quote, round};
use crate::rng::Rng;
use crate::scenario::ScenarioRun;

/// The timeout of a march.
const MARCH_S: f32 = 40.0;

pub struct Controls<'a, 's> {
    pub run: &'a mut ScenarioRun<'s>,
    pub rng: &'a mut Rng,
    pub steps: &'a mut Vec<Step>,
    /// An index into the scenario's players.
    pub player: usize,
}

impl<'s> Controls<'_, 's> {
    pub fn id(&self) -> PlayerId {
        self.run.scenario.players[self.player].id
    }

    fn name(&self) -> &'s str {
        &self.run.scenario.players[self.player].name
    }

    fn npc_name(&self, npc: usize) -> &'s str {
        &self.run.scenario.npcs[npc].name
    }

    /// A step that cannot be taken now, such as a walk by an absent player, is left out.
    fn step(&mut self, kind: StepKind, yaml: String, actors: &[&str]) {
        if self.run.apply_step(&kind).is_ok() {
            let obstacle =
                if let StepKind::PlaceObstacle(it) = kind { Some(obstacle_name(it.id)) } else { None };
            self.steps.push(Step {
                at: self.run.elapsed,
                yaml,
                actors: actors.iter().map(|name| group_of(name)).collect(),
                obstacle,
            });
        }
    }

    pub fn round(&self, place: Vec3) -> Vec3 {
        round(place, self.run.world.rules.bounds())
    }

    fn write(&self, place: Vec3) -> String {
        write_point(self.run.world.rules.engine, place)
    }

    pub fn travel(&mut self, to: Vec3, m_per_s: f32) {
        let (player, name, to, m_per_s) =
            (self.player, self.name(), self.round(to), (m_per_s * 10.0).round() / 10.0);
        let kind = StepKind::Walk { player, to: Destination::Point(to), m_per_s, obeys_walls: true };
        self.step(kind, format!("travel: {name}, to: {}, speed: {m_per_s}m/s", self.write(to)), &[name]);
    }

    /// Jumps, blinks or logs in.
    pub fn teleport(&mut self, to: Vec3) {
        let (player, name, to) = (self.player, self.name(), self.round(to));
        let kind = StepKind::Teleport { player, to: Destination::Point(to) };
        self.step(kind, format!("teleport: {name}, to: {}", self.write(to)), &[name]);
    }

    pub fn log_out(&mut self) {
        self.step(
            StepKind::Remove { player: self.player },
            format!("remove: {}", self.name()),
            &[self.name()],
        );
    }

    pub fn set_alive(&mut self, is_alive: bool) {
        let verb = if is_alive { "revive" } else { "kill" };
        self.change(PlayerAttribute::Health(is_alive.into()), format!("{verb}: {}", self.name()));
    }

    pub fn set_hidden(&mut self, hidden: bool) {
        self.change(
            PlayerAttribute::Hidden(hidden),
            format!("set: {}, values: {{ hidden: {hidden} }}", self.name()),
        );
    }

    pub fn set_height(&mut self, height_m: f32) {
        let height_m = height_m.round().clamp(-2_000.0, 2_000.0);
        self.change(
            PlayerAttribute::Height(height_m),
            format!("set: {}, values: {{ height: {height_m}m }}", self.name()),
        );
    }

    fn change(&mut self, change: PlayerAttribute, yaml: String) {
        self.step(StepKind::Change { player: self.player, change }, yaml, &[self.name()]);
    }

    pub fn hit(&mut self, npc: usize, percent: u8) {
        let damage = Health::Fraction(f32::from(percent) / 100.0);
        let hit = Command::Hit { damage, threat: None, by: Some(self.id()) };
        self.command(npc, "hit", hit, format!(", damage: {percent}%, by: {}", self.name()), &[self.name()]);
    }

    /// Uses a random kind of crowd control, or a taunt.
    pub fn control(&mut self, npc: usize) {
        let (seconds, name) = (1.0 + self.rng.below(4) as f32, self.name());
        let lasting = format!(", for: {seconds}s");
        match self.rng.below(7) {
            0 => self.command(npc, "stun", Command::Stun { seconds }, lasting, &[]),
            1 => self.command(npc, "root", Command::Root { seconds }, lasting, &[]),
            2 => self.command(npc, "silence", Command::Silence { seconds }, lasting, &[]),
            3 => self.command(
                npc,
                "slow",
                Command::Slow { seconds, strength: 0.5 },
                format!(", amount: 50%{lasting}"),
                &[],
            ),
            4 => self.command(
                npc,
                "taunt",
                Command::Taunt { by: self.id(), seconds },
                format!(", by: {name}{lasting}"),
                &[name],
            ),
            5 => self.interrupt(npc),
            _ => {
                let (from, distance_m) =
                    (Destination::Actor(Actor::Player(self.player)), 2.0 + self.rng.below(9) as f32);
                let details = format!(", from: {name}, distance: {distance_m}m");
                self.command(npc, "knockback", Command::Knockback { from, distance_m }, details, &[name]);
            }
        }
    }

    pub fn interrupt(&mut self, npc: usize) {
        self.command(npc, "interrupt", Command::Interrupt, String::new(), &[]);
    }

    /// Gives an order that ends after `seconds` at the latest.
    pub fn order(&mut self, npc: usize, order: OrderStep, seconds: f32) {
        let scenario = self.run.scenario;
        let name_of = |actor| match actor {
            Actor::Npc(npc) => scenario.npcs[npc].name.as_str(),
            Actor::Player(player) => scenario.players[player].name.as_str(),
        };
        let (what, whom) = match order {
            OrderStep::Route(ref route) => (format!("route, to: {}", quote(route)), None),
            OrderStep::Follow(_) => ("follow".to_owned(), Some(self.name())),
            OrderStep::Attack(victim) => ("attack".to_owned(), Some(name_of(victim))),
            OrderStep::GoTo(Destination::Actor(actor)) => ("go_to".to_owned(), Some(name_of(actor))),
            OrderStep::GoTo(Destination::Point(to)) => (format!("go_to, to: {}", self.write(to)), None),
            OrderStep::Stay => ("stay".to_owned(), None),
            OrderStep::Release => ("release".to_owned(), None),
        };
        let to = whom.map(|name| format!(", to: {name}")).unwrap_or_default();
        let details = format!(", do: {what}{to}, for: {seconds}s");
        self.command(npc, "order", Command::Order { order, seconds }, details, whom.as_slice());
    }

    fn command(&mut self, npc: usize, verb: &str, command: Command, details: String, others: &[&str]) {
        let name = self.npc_name(npc);
        self.step(
            StepKind::Command { npc, command },
            format!("{verb}: {name}{details}"),
            &[&[name], others].concat(),
        );
    }

    fn write_box(&self, area: Area) -> String {
        let [low_m, high_m] = if area.has_heights() { [area.low_m, area.high_m] } else { [0.0; 2] };
        let [from, to] = [area.rect.min.extend(low_m), area.rect.max.extend(high_m)].map(|it| self.write(it));
        format!("{{ from: {from}, to: {to} }}")
    }

    pub fn march(&mut self, npcs: Vec<usize>, goal: MarchGoal, fights: bool) {
        let mut names: Vec<_> = npcs.iter().map(|&npc| self.npc_name(npc)).collect();
        let (to, player) = match goal {
            MarchGoal::Area(area) => (self.write_box(area), None),
            MarchGoal::Player(_) => (self.name().to_owned(), Some(self.name())),
        };
        let yaml = format!("march: [{}], to: {to}, fight: {fights}, for: {MARCH_S}s", names.join(", "));
        names.extend(player);
        if !npcs.is_empty() {
            self.step(StepKind::March { npcs, goal, fights, seconds: MARCH_S }, yaml, &names);
        }
    }

    /// Places the obstacle, on a level with its base at `floor_m`. Returns false if it reaches past the map's edge.
    pub fn place(&mut self, mut obstacle: Obstacle, floor_m: f32) -> bool {
        let (half, shape) = match obstacle.footprint {
            Footprint::Box { size, angle: 0.0 } => (size / 2.0, String::new()),
            Footprint::Box { size, angle } => {
                (size / 2.0, format!(", turn: {}deg", angle.to_degrees().round()))
            }
            Footprint::Circle { radius_m } => (Vec2::ZERO, format!(", radius: {radius_m}m")),
        };
        let corners = [obstacle.centre - half, obstacle.centre + half];
        if !corners.iter().all(|&corner| self.run.world.rules.bounds().contains(corner)) {
            return false;
        }
        if self.run.walls.terrain.is_level() {
            (obstacle.low_m, obstacle.high_m) = (floor_m, floor_m + DEFAULT_OBSTACLE_HEIGHT_M);
        }
        let [from, to] = corners.map(|corner| self.write(corner.extend(floor_m)));
        let area = if half == Vec2::ZERO { from } else { format!("{{ from: {from}, to: {to} }}") };
        let health = obstacle.health.map(|it| format!(", health: {}", it.full)).unwrap_or_default();
        let sight = if obstacle.blocks_sight { "" } else { ", blocks_sight: false" };
        let yaml = format!("place: {}, area: {area}{shape}{health}{sight}", obstacle_name(obstacle.id));
        self.step(StepKind::PlaceObstacle(obstacle), yaml, &[]);
        true
    }

    pub fn remove_obstacle(&mut self, id: u64) {
        let name = obstacle_name(id);
        self.step(StepKind::RemoveObstacle(id), format!("remove: {name}"), &[&name]);
    }

    pub fn damage_obstacle(&mut self, id: u64, amount: f32) {
        let name = obstacle_name(id);
        self.step(
            StepKind::DamageObstacle { id, amount, by: None },
            format!("hit: {name}, damage: {amount}"),
            &[&name],
        );
    }

    pub fn move_door(&mut self, name: String, open: bool) {
        let yaml = format!("{}: {}", if open { "open" } else { "shut" }, quote(&name));
        self.step(StepKind::Door { name, open }, yaml, &[]);
    }

    pub fn set_fact(&mut self, name: String, value: Value) {
        let written =
            if let Value::Place(Some(place)) = value { self.write(place) } else { value.to_string() };
        let yaml = format!("set: world, values: {{ {}: {written} }}", quote(&name));
        self.step(StepKind::Set { npc: None, name, value }, yaml, &[]);
    }

    /// A scenario's spawner is named after its group.
    pub fn send_wave(&mut self, Spawner { name, first_id, .. }: &Spawner) {
        let kind = StepKind::Wave { spawner: (name.clone(), *first_id), groups: 0, around: None };
        self.step(kind, format!("wave: {name}"), &[name]);
    }

    pub fn make_noise(&mut self, at: Vec3, radius_m: f32) {
        let at = self.round(at);
        let yaml = format!("noise: {}, radius: {radius_m}m", self.write(at));
        self.step(StepKind::Noise { at: Destination::Point(at), radius_m }, yaml, &[]);
    }

    /// Applies a random one of the world's modifiers for some seconds, or removes it.
    pub fn change_modifier(&mut self, npc: usize) {
        let Some(modifier) = self.rng.pick(&self.run.world.rules.modifiers) else { return };
        let (name, player) = (modifier.name.to_string(), self.name());
        let details = format!(", modifier: {}", quote(&name));
        if self.rng.chance(0.2) {
            return self.command(npc, "remove", Command::RemoveModifier { name, by: None }, details, &[]);
        }
        let seconds = 2.0 + self.rng.below(9) as f32;
        let apply =
            Command::ApplyModifier { name, seconds: Some(seconds), strength: 1.0, by: Some(self.id()) };
        self.command(npc, "apply", apply, format!("{details}, for: {seconds}s, by: {player}"), &[player]);
    }

    pub fn revive(&mut self, npc: usize, percent: u8) {
        self.command(
            npc,
            "revive",
            Command::Revive(f32::from(percent) / 100.0),
            format!(", health: {percent}%"),
            &[],
        );
    }
}

/// A group's name ends in `_` and a number, so no group has such a name.
fn obstacle_name(id: u64) -> String {
    format!("wall{id}")
}
