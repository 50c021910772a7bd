//! Tests of saving and loading groups: every kind of brain, changed worlds, and receipts.

use std::collections::BTreeSet;
use std::sync::Arc;

use prost::Message;
use throng_sim::{
    Command, CommandTarget, EntityRef, Event, Input, LoadShedding, Outcome, Player, Players, Simulation,
    TickInput, Value,
};
use throng_spatial::{PlayerId, RegionId, RegionShape};
use throng_world::{Files, World};

use super::*;

mod fights;
mod levels;

/// One archetype for each kind of brain. Together they use every kind of brain state.
const EVERY_BRAIN_KIND: &str = "
size: 200m
routes: { road: { waypoints: [[20, 20], [60, 20], [60, 60]], pause: 1s } }
planners:
  gatherer:
    goals:
      safe: { want: not scared, priority: 5 }
      stocked: { want: wood >= 2 }
    actions:
      run: { do: flee, gives: not scared, timeout: 3s }
      chop: { do: external, timeout: 2s, add: { wood: 1 } }
archetypes:
  machine: {}
  tree:
    variables: { bites: 0, foe: nobody }
    tree:
      selector:
        - { when: health < 50% until 70%, do: flee, cooldown: 4s..6s, for: 2s }
        - { when: target for 1s, do: rally, for: 0.5s, chance: 30% }
        - timeout: 5s
          race:
            - { repeat: 3, do: chase, for: 1s, add: { bites: 1 }, set: { foe: target } }
            - do: strike
        - { when: chance 20%/s, do: stand, for: 1s }
        - { reactive: false, sequence: [do: go_home, do: patrol, { do: stand, for: 1s..2s }] }
  planner:
    variables: { wood: 0, scared: false }
    sensors: { scared: { when: target.distance < 8m until 15m, every: 0.7s } }
    tree: { sequence: [planner: gatherer, { do: patrol, timeout: 4s }, set: { wood: 0 }] }
  layers:
    tree: { selector: [do: follow, { do: follow, who: leader }, do: patrol] }
    combat:
      machine:
        initial: quiet
        states:
          quiet: {}
          shooting: { do: strike, spots: [{ from: target, at_least: 4m, prefer: far }] }
          charging: { do: chase, for: 1s..2s }
        transitions:
          - { from: quiet, to: shooting, when: target }
          - { from: shooting, to: charging, when: time_in_state > 1s and chance 60% }
          - { from: any, to: quiet, when: done or not target }
spawners:
  - { archetype: machine, groups: 6, size: 3, respawn: 5s }
  - { archetype: tree, groups: 6, size: 3, respawn: 5s }
  - { archetype: tree, route: road, groups: 2, size: 2, spread: 4m, respawn: 5s }
  - { archetype: planner, groups: 12, respawn: 5s }
  - { archetype: layers, groups: 6, size: 3, respawn: 5s }";

fn compile(yaml: &str) -> Arc<Rules> {
    World::compile(&Files::from_texts([("world.yaml".to_owned(), yaml.to_owned())])).unwrap().rules
}

struct Run {
    sim: Simulation,
    now: Tick,
    players: Players,
}

impl Run {
    fn new(rules: &Arc<Rules>) -> Run {
        let (mut sim, now) = (
            Simulation::new(Arc::clone(rules), RegionShape::new(RegionId(0), rules.bounds()), 0.0),
            Tick(1_000),
        );
        sim.apply(now, Input::Populate(&rules.spawn_points().collect::<Vec<_>>()));
        Run { sim, now, players: Players::default() }
    }

    fn steps(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.now = self.now.after(1);
            self.sim.step(TickInput {
                now: self.now,
                players: &self.players,
                shedding: LoadShedding::Nothing,
                deaths_blocked: false,
            });
        }
    }

    fn saved(&self) -> Vec<log::Group> {
        self.sim.groups().map(|key| save_group(self.sim.rules(), self.sim.group(key))).collect()
    }

    /// Encodes every group, and loads it into a new simulation under `rules`.
    fn reload(&mut self, rules: &Arc<Rules>) {
        self.reload_tampered(rules, |_| {});
    }

    fn reload_tampered(&mut self, rules: &Arc<Rules>, tamper: impl Fn(&mut log::Npc)) {
        let mut next = Simulation::new(Arc::clone(rules), RegionShape::new(RegionId(0), rules.bounds()), 0.0);
        for mut stored in self.saved() {
            stored.members.iter_mut().for_each(&tamper);
            let (group, members) =
                load_group(rules, &log::Group::decode(&*stored.encode_to_vec()).unwrap()).unwrap();
            next.insert(group, &members);
        }
        next.restore_ledger(self.sim.ledger().clone());
        self.sim = next;
    }

    fn npcs(&self) -> Vec<Npc> {
        self.sim.groups().flat_map(|key| self.sim.group(key).1.to_vec()).collect()
    }

    fn order(&self, npc: &Npc, number: u64) -> CommandTarget {
        let receipt = Receipt::new(CommandId { source: self.now.0, number }, self.now.after(10));
        CommandTarget { receipt, npc: npc.id, life: npc.life }
    }

    fn hit(&mut self, npc: &Npc, damage: f32, attacker: Option<PlayerId>) {
        let CommandTarget { receipt, npc, life } = self.order(npc, 0);
        self.sim.apply(
            self.now.after(1),
            Input::Command(
                CommandTarget { receipt, npc, life },
                Command::Damage {
                    amount: damage,
                    attacker: attacker.map(EntityRef::Player),
                    credit: attacker,
                    threat: None,
                },
            ),
        );
    }

    fn explained(&self) -> String {
        self.sim.explain(self.npcs()[0].id, self.now, &self.players).unwrap().to_string()
    }

    /// Runs one tick, with players who circle and fight, and a game server that answers some requests. Returns the
    /// events.
    fn play(&mut self) -> Vec<String> {
        let (tick, middle) = (self.now.0, self.sim.rules().bounds().centre());
        let place =
            |id: u64| middle + Vec2::from_angle(tick as f32 / 150.0 + id as f32) * middle.x * id as f32 / 7.0;
        self.players.replace(
            self.now,
            (1..=6).map(|id| Player {
                id: PlayerId(id),
                position: place(id),
                ..Player::new(PlayerId(1), Vec2::ZERO)
            }),
        );
        let npcs = self.npcs();
        let chosen = &npcs[(tick * 7919) as usize % npcs.len()];
        if tick % 3 == 0 {
            self.hit(chosen, [10.0, 30.0, 40.0, 25.0][tick as usize % 4], Some(PlayerId(1 + tick % 5)));
        } else if tick % 11 == 0 {
            let owner = [("owner".to_owned(), Value::Entity(Some(PlayerId(2))))];
            self.sim
                .apply(self.now.after(1), Input::Command(self.order(chosen, 1), Command::WriteFacts(&owner)));
        }
        self.steps(1);
        let mut events = Vec::new();
        for event in self.sim.drain_events() {
            let (slot, what) = match event {
                Event::AttackedPlayer { slot, .. } => (slot, "struck".to_owned()),
                Event::WasHit { slot, .. } => (slot, "hit".to_owned()),
                Event::HitObstacle { slot, obstacle, .. } => (slot, format!("hit obstacle {obstacle}")),
                Event::Died { slot, .. } => (slot, "died".to_owned()),
                Event::Respawned { slot, .. } => (slot, "respawned".to_owned()),
                Event::NeedsSave { slot } | Event::GroupFinished { slot } => (slot, "altered".to_owned()),
                Event::Game { slot, game_event, .. } => (slot, format!("{game_event:?}")),
                Event::Cancelled { slot, request, .. } => (slot, format!("cancelled {request}")),
                Event::Requested { slot, life, request, .. } => {
                    if tick % 4 != 0 {
                        self.sim.apply(
                            self.now.after(1),
                            Input::Reply {
                                npc: self.sim.npc(slot).id,
                                life,
                                request,
                                succeeded: tick % 4 != 1,
                            },
                        );
                    }
                    (slot, format!("requested {request}"))
                }
            };
            events.push(format!("{what} {}", self.sim.npc(slot).id));
        }
        events.sort();
        events
    }
}

/// Returns the kinds of event that the run had.
fn assert_reloading_changes_nothing(rules: &Arc<Rules>, ticks: u32) -> BTreeSet<String> {
    let (mut stayed, mut moved, mut kinds) = (Run::new(rules), Run::new(rules), BTreeSet::new());
    for _ in 0..ticks {
        let events = stayed.play();
        assert_eq!(moved.play(), events);
        kinds.extend(events.iter().filter_map(|event| Some(event.split_once(' ')?.0.to_owned())));
        moved.reload(rules);
        assert_eq!(moved.sim.keeps_region_awake(), stayed.sim.keeps_region_awake());
        for (moved, stayed) in moved.npcs().iter().zip(stayed.npcs()) {
            assert_eq!(moved, &stayed);
        }
    }
    kinds
}

#[test]
fn saving_and_restoring_on_every_tick_changes_no_kind_of_brain() {
    let kinds = assert_reloading_changes_nothing(&compile(EVERY_BRAIN_KIND), 2_000);
    let expected = "AbilityLanded CombatEntered CombatLeft altered cancelled died requested respawned struck";
    assert_eq!(Vec::from_iter(kinds).join(" "), expected);
}

#[test]
fn any_brain_can_take_over_from_any_other_in_mid_fight() {
    let kinds = ["machine", "tree", "planner", "layers"];
    let mut run = Run::new(&compile(EVERY_BRAIN_KIND));
    for shift in [1, 2, 3, 0, 2, 1] {
        let renamed = kinds.iter().enumerate().fold(EVERY_BRAIN_KIND.to_owned(), |yaml, (index, kind)| {
            yaml.replacen(
                &format!("\n  {kind}:"),
                &format!("\n  {}:", kinds[(index + shift) % 4].to_uppercase()),
                1,
            )
        });
        run.reload(&compile(&renamed));
        let events: Vec<String> = (0..200).flat_map(|_| run.play()).collect();
        assert!(events.iter().any(|event| event.starts_with("struck")));
    }
}

fn one_npc_world(archetype: &str) -> Arc<Rules> {
    compile(&format!(
        "size: 1km\narchetypes: {{ wolf: {{ {archetype} }} }}\nspawners: [{{ archetype: wolf, area: [500, 500] }}]"
    ))
}

#[test]
fn a_changed_archetype_keeps_its_share_of_health_its_cooldowns_and_its_running_action() {
    let howl = "{ do: stand, name: howl, for: 1s, cooldown: 60s }";
    let mut run = Run::new(&one_npc_world(&format!(
        "health: 100, tree: {{ selector: [{howl}, {{ do: wait, for: 30s }}] }}"
    )));
    run.hit(&run.npcs()[0], 25.0, None);
    run.steps(20);
    let waiting = run.saved()[0].members[0].brain.clone().unwrap().layers[0].running[0].started_tick;
    run.reload(&one_npc_world(&format!(
        "health: 200, tree: {{ selector: [do: chase, {howl}, {{ do: wait, for: 30s }}] }}"
    )));
    run.steps(1);
    assert_eq!(run.npcs()[0].health, 150.0);
    assert_eq!(run.saved()[0].members[0].brain.clone().unwrap().layers[0].running[0].started_tick, waiting);
    assert!(run.explained().contains("rejected active/selector/howl: cooling down for 57.9s more"));
}

#[test]
fn a_sleeper_wakes_to_a_changed_world_and_what_is_gone_falls_back() {
    let old = "variables: { kept: 1, retyped: 1, gone: 1 }, tree: { do: stand, name: nap }";
    let mut run = Run::new(&one_npc_world(old));
    let facts = ["kept", "retyped"].map(|name| (name.to_owned(), Value::Number(7.0)));
    assert!(matches!(
        run.sim.apply(run.now, Input::Command(run.order(&run.npcs()[0], 1), Command::WriteFacts(&facts))),
        Outcome::Applied(_)
    ));
    run.steps(5);
    assert_eq!(run.npcs()[0].wake_at, Tick::NEVER);

    let new = one_npc_world("variables: { retyped: true, kept: 0 }, tree: { do: patrol }");
    run.reload(&new);
    // A second reload before the NPC's next think, as in a handoff, must not lose the fact that the rules changed.
    run.reload(&new);
    run.steps(1);
    let explained = run.explained();
    assert!(
        explained.contains("retyped = true\nkept = 7\nmain: active\n  running active/patrol"),
        "{explained}"
    );

    run.reload(&one_npc_world("walk: 0.5m/s, run: 0.5m/s"));
    run.steps(1);
    assert!(run.explained().contains("main: idle") && run.npcs()[0].brain.is_none());
}

#[test]
fn a_walker_slows_to_a_new_speed_and_a_shorter_route_clamps_its_waypoint() {
    let world = |speed: &str, more: &str| {
        compile(&format!(
            "size: 1km\nroutes: {{ road: {{ waypoints: [[10, 10], [20, 10]{more}] }} }}
archetypes: {{ wolf: {{ walk: {speed}, run: {speed} }} }}\nspawners: [{{ archetype: wolf, route: road }}]"
        ))
    };
    let mut run = Run::new(&world("5m/s", ", [30, 10], [900, 10]"));
    run.steps(200);
    assert_eq!(run.saved()[0].waypoint, 3);
    run.reload(&world("1m/s", ""));
    run.steps(1);
    let motion = run.npcs()[0].motion;
    assert!(motion.ends_at(Vec2::new(20.0, 10.0)) && motion.speed().0 == 100, "{motion:?}");
}

#[test]
fn the_dead_stay_dead_under_a_machine_that_calls_death_something_else() {
    let mut run = Run::new(&one_npc_world(""));
    run.hit(&run.npcs()[0], 100.0, None);
    run.steps(1);
    run.reload(&one_npc_world("machine: { initial: dead, death: gone, states: { dead: {}, gone: {} } }"));
    run.steps(299);
    assert!(run.explained().contains("main: gone") && !run.npcs()[0].is_alive());
    run.steps(1);
    assert_eq!(run.npcs()[0].life, 2);
}

#[test]
fn a_removed_group_that_was_dead_for_good_is_finished_although_its_rules_are_unchanged() {
    let world = |spawners| {
        compile(&format!("size: 1km\narchetypes: {{ wolf: {{ corpse: 1s }} }}\nspawners: [{spawners}]"))
    };
    let (mut run, mut without) = (Run::new(&world("{ archetype: wolf, respawn: never }")), world(""));
    // As after a push.
    Arc::get_mut(&mut without).unwrap().id_counter.added_from = NpcId(2);
    run.hit(&run.npcs()[0], 100.0, None);
    run.steps(200);
    let stored = log::Group { rules_fingerprint: without.fingerprint, ..run.saved().remove(0) };
    run.sim = Run::new(&without).sim;
    let (group, members) = load_group(&without, &stored).unwrap();
    run.sim.insert(group, &members);
    run.sim.apply_spawner_changes(run.now, |_| false);
    run.steps(50);
    assert!(run.sim.drain_events().iter().any(|event| matches!(event, Event::GroupFinished { .. })));
}

/// Hits an NPC once on each of three ticks, with an append after each, and replays the appends that are `kept`. Returns
/// the replayed region and the hits.
fn replay_three_hits(kept: [bool; 3]) -> (Run, Vec<CommandTarget>) {
    let mut run = Run::new(&compile("size: 200m\narchetypes: { wolf: {} }\nspawners: [{ archetype: wolf }]"));
    let (mut stored, mut hits) = (crate::log::StoredRegion::default(), Vec::new());
    for is_kept in kept {
        run.steps(1);
        let CommandTarget { receipt, npc, life } = run.order(&run.npcs()[0], 7);
        hits.push(CommandTarget { receipt, npc, life });
        let Outcome::Applied(keys) = run.sim.apply(run.now, small_hit(hits[hits.len() - 1])) else {
            panic!()
        };
        let key = keys[0];
        let mut bytes = Vec::new();
        append_group(&mut bytes, run.sim.rules(), run.sim.group(key), false);
        run.sim.mark_receipts_saved(key);
        let changes = log::Changes::decode(&bytes[..]).unwrap();
        assert_eq!(receipts::unpack(&changes.groups[0]).count(), 1);
        if is_kept {
            stored.apply(changes);
        }
    }
    let (group, members) = load_group(run.sim.rules(), &stored.into_changes().groups[0]).unwrap();
    run.sim.insert(group, &members);
    (run, hits)
}

#[test]
fn repeated_hit_changes_nothing_after_a_salvage_whichever_append_was_lost() {
    for kept in [[true; 3], [false, true, true], [true, false, true], [false, false, true]] {
        let (mut run, hits) = replay_three_hits(kept);
        run.reload(&Arc::clone(run.sim.rules()));
        let is_applied =
            |run: &mut Run, hit| matches!(run.sim.apply(run.now, small_hit(hit)), Outcome::Applied(_));
        assert_eq!(Vec::from_iter(hits.iter().map(|&hit| is_applied(&mut run, hit))), kept);
        assert_eq!(run.npcs()[0].health, 97.0);
        run.steps(1);
        run.hit(&run.npcs()[0], 1.0, None);
        assert_eq!(run.npcs()[0].health, 96.0, "a later hit is taken");
    }
}

#[test]
fn receipts_of_format_1_still_detect_a_repeat() {
    let (mut run, hits) = replay_three_hits([true; 3]);
    let receipts = hits.iter().map(|hit| save_receipt(&hit.receipt)).collect();
    let stored = log::Group { receipts, packed_receipts: None, ..run.saved().remove(0) };
    let (group, members) = load_group(run.sim.rules(), &stored).unwrap();
    let key = run.sim.insert(group, &members);
    hits.iter()
        .for_each(|&hit| assert_eq!(run.sim.apply(run.now, small_hit(hit)), Outcome::Applied(vec![key])));
    assert_eq!(run.npcs()[0].health, 97.0);
}

/// One point of damage from nobody.
fn small_hit(target: CommandTarget) -> Input<'static> {
    Input::Command(target, Command::Damage { amount: 1.0, attacker: None, credit: None, threat: None })
}
