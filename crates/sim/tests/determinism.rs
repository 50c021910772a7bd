//! The same inputs give the same run, whatever is handed off, cached or reordered.

use std::sync::Arc;

use throng_sim::{Event, GameEvent, Npc, Rules, Simulation};
use throng_spatial::{RegionId, RegionShape};
use throng_world::{Files, World};

use crate::harness::{Crowd, Random, Run, compile};

/// A small, crowded field in which groups affect each other in every way that they can.
const BATTLE: &str = "
size: 120m
walls: [{ from: [58, 20], to: [60, 100] }]
factions: { monsters: { enemies: [players, guards] } }
modifiers:
  burning: { health: -3, for: 4s, stacks: 2 }
  banner: { aura: { radius: 10m, allies: swift } }
  swift: { speed: 120% }
archetypes:
  orc: { extends: std.melee, help: 20m }
  troll:
    turn: 120deg/s
    threat: { weights: { guards: 200% } }
    modifiers: { banner: in_combat }
    abilities:
      rush: { range: [4m, 15m], windup: 0.5s, damage: 9, shape: { line: 2m }, charge: 15m/s }
      acid: { range: 15m, windup: 0.5s, shape: { circle: 3m }, linger: { for: 3s, every: 1s }, apply: burning }
  page: { tree: { selector: [{ do: go_to, to: { nearest: guards } }, { do: patrol }] } }
  guard: { extends: std.guard, attack: { windup: 0.4s } }
  archer: { extends: std.ranged, abilities: { shoot: { projectile: arrow, knockback: 2m } } }
  arrow: { projectile: {} }
  slime: { touch: { damage: 1 } }
  shaman:
    abilities: { mend: { heal: 20%, range: 15m }, raise: { summon: orc, cooldown: 8s } }
    on: { death: { summon: slime } }
  hare: { extends: std.critter }
spawners:
  - { archetype: orc, groups: 12, size: 3, respawn: 5s }
  - { archetype: guard, groups: 10, size: 2, respawn: 5s }
  - { archetype: archer, groups: 8, respawn: 5s }
  - { archetype: shaman, groups: 3, size: 2, respawn: 5s }
  - { archetype: troll, groups: 4, respawn: 5s }
  - { archetype: page, groups: 4, respawn: 5s }
  - { archetype: hare, groups: 20, size: 2, respawn: 5s }";

/// The result of a run. Nothing in it depends on slots.
#[derive(Default)]
struct Trace {
    /// In id order, after the last tick.
    npcs: Vec<Npc>,
    events: Vec<String>,
    game_events: Vec<GameEvent>,
}

impl Trace {
    #[track_caller]
    fn assert_same(&self, other: &Trace) {
        assert_eq!(self.events.iter().zip(&other.events).find(|(ours, theirs)| ours != theirs), None);
        assert_eq!(self.npcs.iter().zip(&other.npcs).find(|(ours, theirs)| ours != theirs), None);
        assert_eq!((self.events.len(), self.npcs.len()), (other.events.len(), other.npcs.len()));
        assert!(self.game_events == other.game_events);
    }
}

/// A minute of a world with a crowd in it, calling `between` after each tick.
fn play(world: &World, players: u64, mut between: impl FnMut(&mut Run)) -> Trace {
    let (mut run, mut trace) = (Run::new(world), Trace::default());
    let mut crowd = Crowd::join(&mut run, players, 40.0);
    for _ in 0..600 {
        crowd.play(&mut run);
        let describe = |(tick, event): (_, Event)| {
            let (slot, id) = (event.slot(), run.sim.npc(event.slot()).id);
            format!("{tick:?} {event:?}").replacen(&format!("slot: {slot}"), &id.to_string(), 1)
        };
        trace.events.extend(std::mem::take(&mut run.events).into_iter().map(describe));
        between(&mut run);
    }
    trace.npcs = run.sim.groups().flat_map(|key| run.sim.group(key).1).cloned().collect();
    trace.game_events = run.game_events.into_iter().map(|(_, event)| event).collect();
    trace
}

/// Moves every group to a new region, in an order that `random` draws.
fn shuffle(run: &mut Run, random: &mut Random) {
    let rules = run.sim.rules();
    let mut next = Simulation::new(Arc::clone(rules), RegionShape::new(RegionId(0), rules.bounds()), 0.0);
    let mut keys: Vec<_> = run.sim.groups().collect();
    while !keys.is_empty() {
        let (group, members) = run.sim.group(keys.swap_remove(random.below(keys.len())));
        next.insert(group.clone(), members);
    }
    next.restore_ledger(run.sim.ledger().clone());
    assert_eq!(next.keeps_region_awake(), run.sim.keeps_region_awake());
    run.sim = next;
}

fn play_shuffled(world: &World, players: u64) -> Trace {
    let mut random = Random(7);
    play(world, players, |run| shuffle(run, &mut random))
}

#[test]
fn shuffling_every_group_into_a_new_region_on_every_tick_changes_nothing() {
    let (demo, battle) = (World::compile(&Files::demo()).unwrap(), compile(BATTLE).unwrap());
    for (world, players) in [(&demo, 200), (&battle, 6)] {
        let stayed = play(world, players, |_| {});
        for kind in ["Respawned", "killer: Some(Player", "killer: Some(Npc"] {
            assert!(players == 200 || stayed.events.iter().any(|event| event.contains(kind)), "no {kind}");
        }
        play_shuffled(world, players).assert_same(&stayed);
    }
}

#[test]
fn shuffling_changes_nothing_among_solid_bodies() {
    let solid = ["orc", "guard", "hare"].into_iter().fold(BATTLE.to_owned(), |yaml, name| {
        yaml.replace(&format!("  {name}: {{"), &format!("  {name}: {{ solid: true,"))
    });
    let (world, mut held_up) = (compile(&solid).unwrap(), 0);
    let stayed = play(&world, 6, |run| {
        held_up += run.slots().filter(|&slot| run.sim.npc(slot).detour().is_some()).count()
    });
    assert!(held_up > 500, "{held_up}");
    play_shuffled(&world, 6).assert_same(&stayed);
}

#[test]
fn a_plain_machine_behaves_as_it_would_with_brain_state_of_its_own() {
    let (plain, mut boxed) = (compile(BATTLE).unwrap(), compile(BATTLE).unwrap());
    let mut rules = Rules::clone(&boxed.rules);
    assert!(rules.archetypes.iter().any(|archetype| !archetype.needs_brain_state));
    rules.archetypes.iter_mut().for_each(|archetype| archetype.needs_brain_state = true);
    boxed.rules = Arc::new(rules);
    let [plain, boxed] = [plain, boxed].map(|world| {
        let mut trace = play_shuffled(&world, 6);
        for npc in &mut trace.npcs {
            // A cached chaser's wake time is 0, and only a plain machine's chase is cached.
            (npc.brain, npc.plain_task) = Default::default();
            npc.wake_at = npc.wake_at.max(throng_spatial::Tick(1_601));
        }
        trace
    });
    plain.assert_same(&boxed);
}

/// A new region has an empty chase cache, so all its chasers do full thinks.
#[test]
fn the_chase_cache_gives_the_same_run_as_full_thinks() {
    let field = Files::open_field();
    let (name, text) = field.texts().next().unwrap();
    let walled =
        "size: 2km\nwalls: [{ from: [60, 20], to: [62, 200] }, { from: [100, 120], to: [260, 122] }]";
    for (old, new) in [
        ("", ""),
        ("keep_apart: false", "keep_apart: true"),
        ("alert: 5s", "alert: 5s\n    help: 12m"),
        ("size: 2km", &*walled.replace("2km", "300m")),
    ] {
        assert!(text.contains(old));
        let text = text.replacen(old, new, 1).replace("2km", "300m").replace("groups: 2000", "groups: 45");
        let world = World::compile(&Files::from_texts([(name.to_owned(), text)])).unwrap();
        let cached = play(&world, 12, |_| {});
        assert!(cached.npcs.iter().filter(|npc| npc.wake_at.0 == 0).count() > 5, "few chase with {new:?}");
        play_shuffled(&world, 12).assert_same(&cached);
    }
}
