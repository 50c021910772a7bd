//! NPCs on a 3D level. Points are written as Blender shows them, so the level's native bounds are negative.
//!
//! The ground is 40 m by 30 m. An upper floor, 4 m up, covers x 20 to 40 and y 0 to 20. Stairs lead up to it from x 10,
//! along y 0 to 4. A crate stands at 5, 25, and a pedestal 2.5 m high at 5, 12.

mod bodies;
mod combat;
mod links;
mod sieges;
mod spawn_plans;
mod walking;

use std::fmt::Write;

use throng_sim::{Command, Input, OrderKind, Outcome, Player, Slot};
use throng_spatial::{Engine, Vec3};
use throng_world::World;

use crate::harness::{PLAYER, Run, compile_with};

/// The keys of an archetype that stays at its post until it is provoked, and then fights to the end.
const GUARD: &str = "wander: 0m, leash: none, alert: 5min, settings: { flee_below: 0% }";
const LADDER: &str =
    "links: { ladder: { from: [30, 20.8, 0], to: [30, 19.2, 4], plays: climb, speed: 1m/s } }";
const SHUT_STAIRS: &str = "doors: { hatch: { from: [19.5, -1, 3], to: [20, 5, 7], open: false } }";

/// An OBJ file of solid boxes, as Blender exports one.
fn obj(boxes: &[[[f32; 3]; 2]]) -> String {
    let mut text = String::new();
    for (index, [low, high]) in boxes.iter().enumerate() {
        for corner in 0..8 {
            let [x, y, z] =
                [0, 1, 2].map(|axis| if corner >> axis & 1 == 0 { low[axis] } else { high[axis] });
            writeln!(text, "v {x} {z} {}", -y).unwrap();
        }
        for face in [[1, 3, 4, 2], [5, 6, 8, 7], [1, 2, 6, 5], [3, 7, 8, 4], [1, 5, 7, 3], [2, 4, 8, 6]] {
            let [a, b, c, d] = face.map(|corner| corner + 8 * index);
            writeln!(text, "f {a} {b} {c} {d}").unwrap();
        }
    }
    text
}

/// A world on the level, given its other keys.
fn world(keys: &str) -> World {
    let mut boxes = vec![
        [[0.0, 0.0, -1.0], [40.0, 30.0, 0.0]],
        [[20.0, 0.0, 3.7], [40.0, 20.0, 4.0]],
        [[4.5, 24.5, 0.0], [5.5, 25.5, 1.2]],
        [[3.5, 10.5, 0.0], [6.5, 13.5, 2.5]],
    ];
    boxes.extend(
        (0..20_u8)
            .map(f32::from)
            .map(|step| [[10.0 + step / 2.0, 0.0, 0.0], [10.5 + step / 2.0, 4.0, 0.2 * (step + 1.0)]]),
    );
    let yaml = format!("engine: blender\nlevel: house.obj\n{keys}");
    compile_with(&yaml, &[("house.obj", obj(&boxes).as_bytes())]).unwrap_or_else(|error| panic!("{error}"))
}

/// A world with one guard, given the guard's other keys, its post and the world's other keys.
fn guard_world(archetype: &str, post: [f32; 3], keys: &str) -> World {
    world(&format!(
        "{keys}\nspawners: [{{ archetype: guard, area: {post:?} }}]
archetypes:\n  bolt: {{ projectile: {{}}, run: 20m/s, lifetime: 3s }}\n  guard: {{ {GUARD}, {archetype} }}"
    ))
}

fn native(point: [f32; 3]) -> Vec3 {
    Engine::Blender.to_native(point.into())
}

/// The height of the stairs, or of the ground beside them.
fn stairs_m(feet: Vec3) -> f32 {
    if feet.y <= 4.0 { (0.4 * (feet.x - 9.75)).clamp(0.0, 4.0) } else { 0.0 }
}

impl Run {
    /// In Blender's coordinates.
    fn feet(&self, slot: Slot) -> Vec3 {
        Engine::Blender.from_native(self.sim.npc(slot).motion.position(self.now))
    }

    fn is_at(&self, slot: Slot, point: [f32; 3]) -> bool {
        self.feet(slot).distance(point.into()) < 0.6
    }

    fn put_player_at(&mut self, point: [f32; 3]) {
        let feet = native(point);
        self.players = vec![Player { height_m: feet.z, ..Player::new(PLAYER, feet.truncate()) }];
    }

    fn give(&mut self, slot: Slot, command: Command) {
        let input = Input::Command(self.command_target(slot), command);
        assert!(matches!(self.sim.apply(self.now, input), Outcome::Applied(_)));
    }

    fn send_to(&mut self, slot: Slot, point: [f32; 3]) {
        self.give(
            slot,
            Command::Order { order_kind: Some(OrderKind::GoTo(native(point))), timeout_ticks: None },
        );
    }

    /// As [`Run::until`], and asserts on every tick that each NPC is on a floor, on the stairs or on a link.
    #[track_caller]
    fn walk_until(&mut self, limit: u32, mut done: impl FnMut(&mut Run) -> bool) -> u32 {
        self.until(limit, |run| {
            for slot in run.slots().filter(|&slot| run.sim.npc(slot).link().is_none()) {
                let feet = run.feet(slot);
                let upper_m = if feet.x >= 19.9 && feet.y <= 20.0 { 4.0 } else { 0.0 };
                let is_on = |floor_m: f32| (feet.z - floor_m).abs() < 0.55;
                assert!(is_on(0.0) || is_on(upper_m) || is_on(stairs_m(feet)), "{feet} is off the ground");
            }
            done(run)
        })
    }

    #[track_caller]
    fn walk_for(&mut self, ticks: u32, mut check: impl FnMut(&Run)) {
        let end = self.now.after(ticks);
        self.walk_until(ticks, |run| {
            check(run);
            run.now == end
        });
    }
}
