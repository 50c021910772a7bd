//! Whatever world the loader accepts, the simulation can run.

use throng_world::Files;

use crate::harness::{Crowd, Random, Run, compile, compile_with};

#[test]
fn worlds_at_the_limits_run() {
    let states: String = (0..254).map(|n| format!("s{n}: {{}}, ")).collect();
    let when = (0..64).map(|n| format!("hit>{n}%")).collect::<Vec<_>>().join(" and ");
    let extremes = format!(
        "machines:
  m: {{ initial: s0, death: dead, states: {{ dead: {{}}, {states} }}, transitions: [{{ from: any, to: s0, when: {when} }}] }}
routes: {{ r: {{ waypoints: [[0, 0], [1, 0], [8, 8]] }} }}
archetypes:
  fast: {{ walk: 2000m/s, run: 2000m/s, sight: 2km, wander: 65000m, leash: 65536m, alert: 0s, corpse: 0s }}
  slow: {{ walk: 0.01m/s, run: 0m/s, health: 0.001, corpse: 720h, attack: {{ range: 2km, every: 0s }} }}
  wide: {{ machine: m }}
spawners:
  - {{ archetype: fast, size: 256, respawn: 0s }}
  - {{ archetype: fast, route: r, groups: 3, size: 2 }}
  - {{ archetype: slow, size: 9, respawn: 0s..720h }}
  - {{ archetype: wide }}
  - {{ archetype: wide, groups: 0 }}"
    );
    for top in ["size: 8m\ntick_rate: 1Hz", "size: 65536m\ntick_rate: 120Hz"] {
        let world = compile(&format!("{top}\n{extremes}")).unwrap();
        let mut run = Run::new(&world);
        let mut crowd = Crowd::join(&mut run, 20, 60.0);
        for _ in 0..300 {
            crowd.play(&mut run);
            assert!(run.slots().all(|slot| world.rules.bounds().contains(run.position(slot))));
        }
    }
}

#[test]
fn no_damage_to_a_file_panics_the_loader_or_the_simulation() {
    let demo = Files::demo();
    let words: Vec<&str> = demo
        .texts()
        .find(|(path, _)| *path == "world.yaml")
        .unwrap()
        .1
        .split_inclusive([' ', ',', '\n', '['])
        .collect();
    let strays =
        ["0, ", "0m, ", "0s, ", "0m/s, ", "2000m/s, ", "é", "&a ", "*a ", "<<: ", "\t", "(", "\"", "~ ", ""];
    let (mut random, mut accepted) = (Random(7), 0);
    for _ in 0..3_000 {
        let mut damaged = words.clone();
        let stray = [strays[random.below(strays.len())], words[random.below(words.len())]][random.below(2)];
        damaged[random.below(words.len())] = stray;
        match compile_with(&damaged.concat(), &demo.contents().collect::<Vec<_>>()) {
            Err(error) => assert!(error.to_string().split(':').next().unwrap().ends_with(".yaml"), "{error}"),
            Ok(world) => {
                accepted += 1;
                if accepted % 8 == 0 {
                    let mut run = Run::new(&world);
                    let mut crowd = Crowd::join(&mut run, 50, 40.0);
                    (0..60).for_each(|_| crowd.play(&mut run));
                }
            }
        }
    }
    assert!(accepted > 100);
}
