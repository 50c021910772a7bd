//! Tests of saving and loading modifiers, shapes, noises, places and routes.

use throng_proto::game::{Control, Vector, control};
use throng_sim::{GameEvent, Modifier, ModifierChange, OrderResult, OwnHome};

use super::*;

const ARENA: &str = "
size: 200m
npc_hits: game_server
modifiers:
  blessed: { damage_dealt: 125%, speed: +1m/s, for: 8s }
  burning: { health: -1, for: 6s, stacks: 3 }
  banner: { aura: { radius: 30m, allies: blessed } }
routes:
  rounds:
    shape: one_way
    waypoints: [[90, 90], { at: [110, 90], pause: 2s, heading: [0, 1] }, [110, 110]]
archetypes:
  ogre:
    health: 300
    turn: 90deg/s
    modifiers: { banner: health < 90% }
    abilities:
      rush: { range: [6m, 20m], windup: 1s, cooldown: 5s, damage: 5, shape: { line: 2m }, charge: 10m/s }
      fire: { range: 20m, windup: 1s, cooldown: 4s, damage: 5, shape: { circle: 4m }, linger: { for: 6s, every: 1s } }
      cleave: { range: 5m, windup: 1s, cooldown: 2s, damage: 30, shape: { cone: 90deg } }
  mage:
    abilities: { bolt: { range: 25m, cooldown: 2s, projectile: ember, apply: burning, remove: blessed } }
  ember: { projectile: {}, run: 10m/s, lifetime: 3s }
  smith:
    variables: { spot: nowhere }
    tree:
      selector:
        - { when: noise.heard, do: investigate }
        - { when: target, do: face, to: last_seen, for: 1s, cooldown: 5s, set: { spot: self } }
        - { reactive: false, sequence: [{ do: take_route, route: rounds }, { do: stand, for: 3s }] }
spawners:
  - { archetype: ogre, groups: 6, size: 2, respawn: 5s }
  - { archetype: mage, groups: 8, respawn: 5s }
  - { archetype: smith, groups: 6, respawn: 5s }";

const ROUNDS: Command = Command::OrderRoute { name: "rounds", timeout_ticks: None };

fn modifier(name: &str) -> Command<'_> {
    Command::ApplyModifier { name, ticks: None, strength: 1.0, source: Some(PlayerId(1)) }
}

impl Run {
    fn command(&mut self, npc: usize, number: u64, command: Command) {
        let npcs = self.npcs();
        self.sim
            .apply(self.now.after(1), Input::Command(self.order(&npcs[npc % npcs.len()], number), command));
    }

    /// As [`Run::play`], with a game server that also applies modifiers, orders routes and makes noises.
    fn play_arena(&mut self) -> Vec<String> {
        let tick = self.now.0 as usize;
        match tick % 40 {
            0 => {
                let position = (Vec2::from_angle(tick as f32) * 60.0 + 100.0).extend(0.0);
                self.sim.apply(self.now.after(1), Input::Noise { position, radius_m: 40.0 });
            }
            10..=12 => self.command(tick / 40, 2, modifier("burning")),
            20 => self.command(tick / 40 * 7, 2, ROUNDS),
            _ => {}
        }
        self.play()
    }
}

/// Whether the NPC has each kind of state.
fn kinds_of_state(npc: &Npc) -> [(&'static str, bool); 12] {
    let (combat, extras) = (npc.combat.as_deref(), npc.extras.as_deref());
    let aim = combat.and_then(|it| it.aim.as_deref());
    let payload = extras.and_then(|it| Some(&it.projectile.as_ref()?.payload));
    [
        ("aim", aim.is_some()),
        ("dash", aim.is_some_and(|aim| aim.dash.is_some())),
        ("facing", npc.held_facing().is_some_and(|facing| facing.0 != 0)),
        ("home", extras.is_some_and(|it| matches!(it.own_home, Some(OwnHome::At(_))))),
        ("last_seen", npc.brain.is_some() && format!("{:?}", npc.brain).contains("last_seen: Some")),
        ("lingering", combat.is_some_and(|it| !it.lingering.is_empty())),
        ("noise", combat.is_some_and(|it| it.noise.is_some())),
        ("pause", extras.and_then(|it| it.route_progress).is_some_and(|it| it.is_pausing)),
        ("payload", payload.is_some_and(|it| it.modifiers.len() == 2 && it.spawner.is_some())),
        ("place", format!("{:?}", npc.brain).contains("Place(Some")),
        ("route_order", extras.is_some_and(|it| it.order.is_some())),
        ("stacks", npc.modifier_stacks().len() > 2),
    ]
}

#[test]
fn saving_and_restoring_on_every_tick_changes_no_action_fight() {
    let rules = compile(ARENA);
    let (mut stayed, mut moved, mut seen) = (Run::new(&rules), Run::new(&rules), BTreeSet::new());
    for _ in 0..600 {
        assert_eq!(moved.play_arena(), stayed.play_arena());
        moved.reload(&rules);
        for (moved, stayed) in moved.npcs().iter().zip(stayed.npcs()) {
            assert_eq!(moved, &stayed);
            seen.extend(kinds_of_state(moved).into_iter().filter(|it| it.1).map(|it| it.0));
        }
    }
    assert_eq!(Vec::from_iter(seen), kinds_of_state(&stayed.npcs()[0]).map(|it| it.0));
}

#[test]
fn no_stored_number_can_panic_the_simulation() {
    let rules = compile(ARENA);
    let mut run = Run::new(&rules);
    for bad in [f32::NAN, f32::INFINITY, f32::MAX, -1.0, 0.0].repeat(20) {
        (0..7).for_each(|_| _ = run.play_arena());
        let point = Some(Vector { x: bad, y: bad, z: bad });
        run.reload_tampered(&rules, |npc| {
            let spoil = |area: &mut Option<log::AimedShape>| {
                if let Some(it) = area {
                    (it.length_m, it.width, it.origin, it.direction) = (bad, bad, point, point);
                }
            };
            npc.facing = u32::MAX;
            npc.brain.iter_mut().for_each(|brain| brain.last_seen = point);
            if let Some(combat) = &mut npc.combat {
                combat.noise.iter_mut().for_each(|noise| noise.position = point);
                combat.lingering.iter_mut().for_each(|shape| spoil(&mut shape.area));
                combat.lingering = combat.lingering.repeat(20);
                if let Some(aim) = &mut combat.aim {
                    spoil(&mut aim.area);
                    aim.dash.iter_mut().for_each(|dash| (dash.end, dash.swept_m) = (point, bad));
                }
            }
            if let Some(extras) = &mut npc.extras {
                extras.modifiers.iter_mut().step_by(2).for_each(|stack| stack.strength = bad);
                extras.modifiers = extras.modifiers.iter().rev().cycle().take(200).cloned().collect();
                extras.own_home.iter_mut().for_each(|home| home.position = point);
                extras
                    .route_progress
                    .iter_mut()
                    .for_each(|it| (it.waypoint, it.position) = (u32::MAX, point));
            }
        });
        for npc in run.npcs() {
            assert!(npc.modifier_stacks().len() <= throng_sim::ModifierStacks::LIMIT);
            assert!(npc.modifier_stacks().is_sorted_by_key(|stack| stack.modifier));
            assert!(npc.telegraphs(&rules).count() <= throng_spatial::Telegraph::LIMIT);
            assert!(
                npc.telegraphs(&rules)
                    .all(|it| it.area.direction.is_normalized() && it.area.origin.is_finite())
            );
            assert!(npc.health.is_finite() && npc.motion.to().is_finite());
        }
    }
}

fn lone_wolf(definitions: &str) -> Arc<Rules> {
    compile(&format!(
        "size: 200m\n{definitions}\narchetypes: {{ wolf: {{}} }}\nspawners: [{{ archetype: wolf, area: [10, 10] }}]"
    ))
}

#[test]
fn stacks_follow_their_names_through_a_push_and_go_with_their_modifier() {
    let mut run =
        Run::new(&lone_wolf("modifiers: { a: { speed: 50% }, b: { speed: 50% }, c: { speed: 50% } }"));
    (0..).zip(["a", "b", "c"]).for_each(|(number, name)| run.command(0, number, modifier(name)));
    let rules = lone_wolf("modifiers: { c: { speed: 50% }, aa: { speed: 50% }, a: { speed: 50% } }");
    run.reload(&rules);
    let mut expected = ["a", "c"].map(|name| rules.find_modifier(name).unwrap());
    expected.sort_unstable();
    assert_eq!(Vec::from_iter(run.npcs()[0].modifier_stacks().iter().map(|it| it.modifier)), expected);
}

#[test]
fn a_traveller_keeps_its_waypoint_when_a_push_renumbers_it_and_ends_its_order_when_the_route_goes() {
    let world = |waypoints: &str| {
        lone_wolf(&format!("routes: {{ rounds: {{ shape: one_way, waypoints: [{waypoints}] }} }}"))
    };
    let waypoint = |run: &Run| run.npcs()[0].extras.as_ref().unwrap().route_progress.unwrap().waypoint;
    let mut run = Run::new(&world("[11, 10], [12, 10], [190, 10]"));
    run.command(0, 1, ROUNDS);
    run.steps(100);
    assert_eq!(waypoint(&run), 2);
    run.reload(&world("[5, 5], [11, 10], [12, 10], [190, 10], [190, 50]"));
    assert_eq!(waypoint(&run), 3);
    run.reload(&world("[5, 5], [150, 10]"));
    assert_eq!(waypoint(&run), 1);

    // The second reload, as in a handoff, must not lose the ending.
    (0..2).for_each(|_| run.reload(&lone_wolf("")));
    run.steps(1);
    let endings = run.sim.drain_events().into_iter().filter_map(|event| match event {
        Event::Game { game_event: GameEvent::OrderEnded(_, result), .. } => Some(result),
        _ => None,
    });
    assert_eq!(Vec::from_iter(endings), [OrderResult::TargetLost]);
}

#[test]
fn shapes_go_with_their_abilities() {
    let mut run = Run::new(&compile(ARENA));
    let has = |run: &Run, kind| run.npcs().iter().any(|npc| kinds_of_state(npc).contains(&(kind, true)));
    assert!((0..1_000).any(|_| {
        run.play();
        has(&run, "dash") && has(&run, "lingering")
    }));
    run.reload(&compile(&ARENA.replace(", charge: 10m/s", "").replace("fire:", "flame:")));
    assert!(!has(&run, "dash") && !has(&run, "lingering"));
    run.steps(30);
}

#[test]
fn the_slows_of_earlier_logs_become_stacks_of_slow() {
    let rules = lone_wolf("");
    let mut run = Run::new(&rules);
    run.reload_tampered(&rules, |npc| {
        let weaker_slows = vec![log::combat_state::Slow { end_tick: 2_000, strength: 0.25 }];
        npc.combat = Some(Box::new(log::CombatState {
            slowed_tick: Some(1_500),
            slow: 0.5,
            weaker_slows,
            ..Default::default()
        }));
        let slow =
            Control { kind: control::Kind::Slow.into(), seconds: 2.0, strength: 0.3, ..Control::default() };
        let projectile =
            Some(log::npc_extras::ProjectileState { controls: vec![slow], ..Default::default() });
        npc.extras = Some(Box::new(log::NpcExtras { projectile, ..Default::default() }));
    });
    let npc = run.npcs().remove(0);
    let stacks = npc.modifier_stacks().iter().map(|it| (it.modifier, it.strength, it.until.0));
    assert_eq!(Vec::from_iter(stacks), [(Modifier::SLOW, 0.5, 1_500), (Modifier::SLOW, 0.25, 2_000)]);
    assert_eq!(
        npc.extras.unwrap().projectile.unwrap().payload.modifiers,
        [ModifierChange::Apply { modifier: Modifier::SLOW, ticks: Some(20), strength: 0.3 }]
    );
}
