//! Solid bodies and moving crowds: nobody passes through, queues move, and two crowds get past each other.

use throng_sim::{Command, CrowdControl, GameEvent, Input, OrderKind, OrderResult, Slot};
use throng_spatial::{Segment, Vec2};
use throng_world::World;

use crate::harness::{Run, compile};

/// A wall along x = 40, with a doorway one cell wide.
const DOORWAY: &str = "walls: [{ from: [40, 0], to: [41, 40] }, { from: [40, 41], to: [41, 80] }]";
const CORRIDOR: &str = "walls: [{ from: [36, 0], to: [44, 40] }, { from: [36, 41], to: [44, 80] }]";
const DOOR: Vec2 = Vec2::new(40.5, 40.5);
const STANDS: &str = "sight: none, tree: { do: stand }";
const HUNTS: &str = "sight: 60m, leash: none, alert: 5min, wander: 0m, settings: { flee_below: 0% }";
/// Two bodies of the default size touch at 0.8 m. Positions are rounded to 1/16 m.
const APART_M: f32 = 0.7;

/// A run that records how near bodies come, and how many segments they take.
struct Watched {
    world: World,
    run: Run,
    closest_m: f32,
    closest_to_player_m: f32,
    segments: u32,
    npc_ticks: u32,
}

impl Watched {
    fn new(map: &str, archetypes: &str, spawners: &str) -> Watched {
        let yaml = format!("size: 80m\n{map}\narchetypes: {{ {archetypes} }}\nspawners: [{spawners}]");
        let world = compile(&yaml).unwrap_or_else(|error| panic!("{error}"));
        let mut run = Run::new(&world);
        run.step();
        Watched { world, run, closest_m: f32::MAX, closest_to_player_m: f32::MAX, segments: 0, npc_ticks: 0 }
    }

    fn positions(&self) -> Vec<Vec2> {
        let living = self.run.slots().filter(|&slot| self.run.sim.npc(slot).is_alive());
        living.map(|slot| self.run.position(slot)).collect()
    }

    fn motions(&self) -> Vec<Segment> {
        self.run.slots().map(|slot| self.run.sim.npc(slot).motion).collect()
    }

    fn closest_now_m(&self) -> f32 {
        let mut positions = self.positions();
        positions.sort_by(|a, b| a.x.total_cmp(&b.x));
        let pairs = positions.iter().enumerate().flat_map(|(index, a)| {
            positions[index + 1..].iter().take_while(|b| b.x - a.x < 1.0).map(|b| a.distance(*b))
        });
        pairs.fold(1.0, f32::min)
    }

    fn step(&mut self) {
        let before = self.motions();
        self.run.step();
        self.segments += before.iter().zip(self.motions()).filter(|(old, new)| *old != new).count() as u32;
        self.npc_ticks += before.len() as u32;
        self.closest_m = self.closest_m.min(self.closest_now_m());
        let in_wall = self.positions().into_iter().find(|&it| !self.run.sim.terrain().is_free(it, 0.25));
        assert_eq!(in_wall, None, "an NPC is in a wall");
        for player in &self.run.players {
            let distances = self.positions().into_iter().map(|it| it.distance(player.position));
            self.closest_to_player_m = distances.fold(self.closest_to_player_m, f32::min);
        }
    }

    fn seconds(&mut self, seconds: u32) {
        (0..10 * seconds).for_each(|_| self.step());
    }

    /// Steps until `done`, and returns how many seconds that took.
    #[track_caller]
    fn until(&mut self, limit_s: u32, done: impl Fn(&Watched) -> bool) -> f32 {
        for ticks in 0..10 * limit_s {
            if done(self) {
                return ticks as f32 / 10.0;
            }
            self.step();
        }
        panic!("not within {limit_s} s:\n{}", self.picture());
    }

    /// The NPCs round the doorway. An arrow is an NPC that is held up, and points its way.
    fn picture(&self) -> String {
        let mut rows = vec![vec![b' '; 160]; 50];
        for slot in self.run.slots() {
            let (npc, at) = (self.run.sim.npc(slot), self.run.position(slot));
            let cell = ((at - DOOR) * Vec2::new(4.0, 2.0) + Vec2::new(80.0, 25.0)).as_ivec2();
            if let Some(mark) = rows.get_mut(cell.y as usize).and_then(|row| row.get_mut(cell.x as usize)) {
                *mark = npc.detour().map_or(b'o', |detour| if detour.end.x > at.x { b'>' } else { b'<' });
            }
        }
        let lines = rows.iter().map(|row| String::from_utf8_lossy(row.trim_ascii_end()));
        lines.collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned()
    }

    fn command(&mut self, slot: Slot, command: Command) {
        let target = self.run.command_target(slot);
        self.run.sim.apply(self.run.now.after(1), Input::Command(target, command));
    }

    fn send(&mut self, slot: Slot, goal: Vec2) {
        let order_kind = Some(OrderKind::GoTo(goal.extend(0.0)));
        self.command(slot, Command::Order { order_kind, timeout_ticks: None });
    }

    fn send_all(&mut self, goal: impl Fn(Vec2) -> Vec2) {
        self.run.slots().for_each(|slot| self.send(slot, goal(self.run.position(slot))));
    }

    fn put_solid_player(&mut self, position: Vec2) {
        self.run.put_player(position);
        self.run.players[0].is_solid = true;
    }

    fn results(&self) -> Vec<OrderResult> {
        let result =
            |event: &GameEvent| if let GameEvent::OrderEnded(_, it) = event { Some(*it) } else { None };
        self.run.game_events.iter().filter_map(|(_, event)| result(event)).collect()
    }

    #[track_caller]
    fn until_all_arrive(&mut self, limit_s: u32) -> f32 {
        let seconds = self.until(limit_s, |it| it.results().len() == it.run.slots().len());
        assert!(self.results().iter().all(|&it| it == OrderResult::Done), "{:?}", self.results());
        seconds
    }

    fn past_door(&self) -> usize {
        self.positions().iter().filter(|position| position.x > DOOR.x).count()
    }

    fn count_playing(&self, animation: &str) -> usize {
        let index = |slot| usize::from(self.run.sim.npc(slot).replicated_state(&self.world.rules).animation);
        self.run.slots().filter(|&slot| self.world.action_names[index(slot)] == animation).count()
    }

    fn segments_per_npc_s(&self) -> f32 {
        10.0 * self.segments as f32 / self.npc_ticks as f32
    }

    #[track_caller]
    fn assert_at_rest(&mut self) {
        let motions = self.motions();
        self.seconds(3);
        assert!(self.motions() == motions, "a crowd at rest costs no bytes:\n{}", self.picture());
    }

    #[track_caller]
    fn assert_kept_apart(&self) {
        assert!(self.closest_m >= APART_M, "two NPCs came within {} m", self.closest_m);
        assert!(self.closest_to_player_m >= APART_M + 0.1, "{} m from a player", self.closest_to_player_m);
        assert!(self.segments_per_npc_s() < 1.2, "{} segments an NPC-second", self.segments_per_npc_s());
    }
}

fn crowd_at(x: u32, count: u32) -> String {
    format!("{{ archetype: zombie, groups: {count}, area: {{ from: [{x}, 32], to: [{}, 48] }} }}", x + 12)
}

#[test]
fn a_crowd_under_orders_queues_at_a_doorway_and_then_gathers_round_its_goal() {
    for solid in [true, false] {
        let mut crowd =
            Watched::new(DOORWAY, &format!("zombie: {{ solid: {solid}, {STANDS} }}"), &crowd_at(16, 80));
        crowd.send_all(|_| Vec2::new(58.0, 40.5));
        crowd.until(20, |it| it.past_door() >= 10);
        let per_s = 50.0 / crowd.until(40, |it| it.past_door() >= 60);
        assert!((2.0..=5.0).contains(&per_s), "{per_s} a second");
        crowd.until_all_arrive(30);
        crowd.seconds(5);
        crowd.assert_at_rest();
        assert!(crowd.closest_now_m() >= 0.69);
        assert!(
            crowd.positions().iter().all(|it| it.distance(Vec2::new(58.0, 40.5)) < 9.0),
            "{}",
            crowd.picture()
        );
        if solid {
            crowd.assert_kept_apart();
        }
    }
}

#[test]
fn a_solid_player_holds_a_doorway_against_a_crowd_that_fans_out_and_waits() {
    for solid in [true, false] {
        let mut crowd =
            Watched::new(DOORWAY, &format!("zombie: {{ solid: {solid}, {STANDS} }}"), &crowd_at(16, 60));
        crowd.put_solid_player(DOOR);
        crowd.send_all(|_| Vec2::new(58.0, 40.5));
        crowd.seconds(25);
        crowd.assert_at_rest();
        assert_eq!((crowd.past_door(), crowd.results().len(), crowd.count_playing("idle")), (0, 0, 60));
        assert!(crowd.positions().iter().all(|it| it.distance(DOOR) < 9.0), "{}", crowd.picture());
        crowd.assert_kept_apart();

        crowd.run.players.clear();
        crowd.until_all_arrive(45);
    }
}

#[test]
fn two_crowds_get_past_each_other_in_a_doorway_a_corridor_and_the_open() {
    for (map, limit_s) in [(DOORWAY, 90), (CORRIDOR, 120), ("", 30)] {
        let spawners = format!("{}, {}", crowd_at(18, 30), crowd_at(50, 30));
        let mut crowd = Watched::new(map, &format!("zombie: {{ solid: true, {STANDS} }}"), &spawners);
        crowd.send_all(|from| Vec2::new(if from.x < DOOR.x { 70.0 } else { 10.0 }, 40.5));
        crowd.until_all_arrive(limit_s);
        crowd.assert_kept_apart();
    }
}

#[test]
fn two_crowds_whose_priorities_are_mixed_do_not_deadlock() {
    for map in [DOORWAY, CORRIDOR] {
        let spawners: Vec<_> =
            (0..16).map(|index| crowd_at(if index % 2 == 0 { 18 } else { 50 }, 3)).collect();
        let mut crowd =
            Watched::new(map, &format!("zombie: {{ solid: true, {STANDS} }}"), &spawners.join(", "));
        crowd.send_all(|from| Vec2::new(if from.x < DOOR.x { 70.0 } else { 10.0 }, 40.5));
        crowd.until_all_arrive(150);
        crowd.assert_kept_apart();
    }
}

#[test]
fn attackers_surround_their_target_and_those_who_wait_take_freed_places() {
    let mut crowd = Watched::new("", &format!("zombie: {{ solid: true, {HUNTS} }}"), &crowd_at(16, 50));
    crowd.run.put_player(DOOR);
    crowd.seconds(20);
    crowd.assert_at_rest();
    let attackers =
        |it: &Watched| Vec::from_iter(it.run.slots().filter(|&slot| it.run.state(slot) == "attack"));
    let first = attackers(&crowd);
    let behind = first.iter().filter(|&&slot| crowd.run.position(slot).x > DOOR.x).count();
    assert!(first.len() >= 8 && behind >= 3, "{} attack, {behind} from behind", first.len());
    assert_eq!(crowd.count_playing("idle"), 50 - first.len());

    first.iter().take(6).for_each(|&slot| crowd.run.hit(slot, 1_000.0));
    crowd.until(10, |it| attackers(it).len() + 2 >= first.len());
    crowd.assert_kept_apart();
}

#[test]
fn chasers_that_a_player_holds_up_neither_pass_nor_give_up() {
    for solid in [true, false] {
        let keys = "sight: 60m, leash: 60m, wander: 0m";
        let spawner = "{ archetype: zombie, size: 12, spread: 2m, area: [28, 40.5] }";
        let mut crowd = Watched::new(DOORWAY, &format!("zombie: {{ solid: {solid}, {keys} }}"), spawner);
        crowd.put_solid_player(DOOR);
        crowd.run.players[0].targetable = false;
        crowd.run.players.push(throng_sim::Player::new(throng_spatial::PlayerId(2), DOOR + Vec2::X * 8.0));
        crowd.seconds(3);
        let fighters = Vec::from_iter(crowd.run.slots().filter(|&slot| crowd.run.sim.npc(slot).is_engaged()));
        crowd.seconds(30);
        assert!(crowd.past_door() == 0 && fighters.len() >= 6);
        let has_left = |(_, event): &(_, GameEvent)| matches!(event, GameEvent::CombatLeft { .. });
        assert!(!crowd.run.game_events.iter().any(has_left), "{:?}", crowd.run.states());
        assert!(crowd.closest_to_player_m >= 0.8, "{}", crowd.closest_to_player_m);
        crowd.run.players.remove(0);
        crowd.until(20, |it| it.past_door() >= fighters.len());
    }
}

#[test]
fn wanderers_walk_round_a_solid_npc_and_each_other() {
    let archetypes = "zombie: { solid: true, sight: none, wander: 5m }, rat: { keep_apart: false, sight: none, wander: 5m }";
    let spawners =
        "{ archetype: zombie, size: 20, spread: 3m, area: [40, 40] }, { archetype: rat, area: [46, 40] }";
    let mut crowd = Watched::new("", archetypes, spawners);
    crowd.seconds(60);
    let before = crowd.positions();
    crowd.seconds(30);
    assert!(before.iter().zip(crowd.positions()).all(|(old, new)| *old != new));
    crowd.assert_kept_apart();
}

#[test]
fn a_solid_guard_holds_a_doorway_until_it_dies() {
    let archetypes = format!("guard: {{ solid: true, {STANDS} }}, zombie: {{ {STANDS} }}");
    let spawners =
        "{ archetype: guard, area: [40.5, 40.5], spread: 0m }, { archetype: zombie, area: [30, 40.5] }";
    let mut crowd = Watched::new(DOORWAY, &archetypes, spawners);
    let guard = crowd.run.slots().find(|&slot| crowd.run.position(slot).x > 40.0).unwrap();
    crowd.send(1 - guard, Vec2::new(50.0, 40.5));
    crowd.seconds(15);
    assert_eq!((crowd.run.position(guard), crowd.results().len()), (DOOR, 0));
    crowd.assert_kept_apart();
    crowd.run.hit(guard, 1_000.0);
    crowd.until(5, |it| it.results() == [OrderResult::Done]);
}

#[test]
fn an_npc_that_is_sent_out_of_a_standing_crowd_is_let_through() {
    let spawner = "{ archetype: zombie, groups: 50, area: [40.5, 40.5], spread: 0m }";
    let mut crowd = Watched::new("", &format!("zombie: {{ solid: true, {STANDS} }}"), spawner);
    let middle = crowd.run.slots().find(|&slot| crowd.run.position(slot) == DOOR).unwrap();
    crowd.send(middle, Vec2::new(60.0, 40.5));
    crowd.until(30, |it| it.results() == [OrderResult::Done]);
    crowd.assert_kept_apart();
}

#[test]
fn bodies_come_apart_when_a_player_steps_into_a_crowd() {
    let spawner = "{ archetype: zombie, groups: 20, area: [40.5, 40.5], spread: 0m }";
    let mut crowd = Watched::new("", &format!("zombie: {{ solid: true, {STANDS} }}"), spawner);
    crowd.run.put_player(DOOR);
    crowd.until(10, |it| it.positions().iter().all(|position| position.distance(DOOR) >= 0.78));
    assert!(crowd.closest_m >= APART_M);
}

#[test]
fn a_knockback_and_a_charge_stop_at_a_solid_body() {
    let charge =
        "abilities: { rush: { range: [4m, 15m], windup: 0.5s, shape: { line: 2m }, charge: 15m/s } }";
    let spawner = "{ archetype: zombie, area: [32, 40.5], spread: 0m }";
    let mut crowd = Watched::new(DOORWAY, &format!("zombie: {{ {charge}, {HUNTS} }}"), spawner);
    crowd.put_solid_player(DOOR);
    crowd.until(5, |it| it.run.sim.npc(0).is_dashing(it.run.now));
    crowd.seconds(1);
    assert!(!crowd.run.strikes().is_empty() && crowd.past_door() == 0);

    let from = Vec2::new(30.0, 40.5);
    crowd.command(0, Command::CrowdControl(CrowdControl::Knockback { from, distance_m: 6.0 }));
    crowd.seconds(2);
    assert!(crowd.past_door() == 0 && crowd.closest_to_player_m >= 0.8, "{}", crowd.closest_to_player_m);
}

#[test]
fn a_solid_npc_that_hurts_by_touch_reaches_its_victim() {
    let spawner = "{ archetype: zombie, area: [32, 40.5], spread: 0m }";
    let keys = format!("zombie: {{ solid: true, attack: none, touch: {{ damage: 1 }}, {HUNTS} }}");
    let mut crowd = Watched::new("", &keys, spawner);
    crowd.run.put_player(DOOR);
    crowd.until(5, |it| !it.run.strikes().is_empty());
    assert!(crowd.closest_to_player_m >= 0.8);
}
