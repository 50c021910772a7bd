//! NPCs fight and call for help across a border, through ghosts.

use crate::harness::*;

/// A guard and a monster that cannot move, so each stays in its own region, 2 m from the border.
fn duel(guard: &str, monster: &str) -> TestGame {
    let mut test = TestGame::with(
        &format!(
            "{TWO_REGIONS}archetypes:
  post: {{ walk: 0m/s, run: 0m/s, wander: 0m, settings: {{ flee_below: 0%, stun_above: 100% }} }}
  guard: {{ extends: post, faction: guards, health: 1000, {guard} }}
  monster: {{ extends: post, {monster} }}
  dart: {{ projectile: {{}}, run: 20m/s }}
spawners:
  - {{ archetype: guard, area: [498, 250], respawn: never }}
  - {{ archetype: monster, area: [502, 250], respawn: never }}"
        ),
        ClusterOptions { nodes: 2, ..Default::default() },
    );
    test.place(1, at(500.0, 150.0));
    test
}

fn await_death(test: &mut TestGame) -> game::Death {
    test.until("one dies", |test| !test.received(|response| &response.deaths).is_empty());
    test.received(|response| &response.deaths).remove(0)
}

#[test]
fn npcs_fight_across_a_border_and_each_hit_counts_once_on_a_bad_bus() {
    let mut test =
        duel("attack: { range: 5m, every: 1s, damage: 10 }", "attack: { range: 5m, every: 1s, damage: 1 }");
    test.cluster.bus = NetworkFaults { loss: 0.1, repeat: 0.5, delay_us: 5_000, jitter_us: 150_000 };
    let [guard, monster] = test.ids()[..] else { unreachable!() };
    let death = await_death(&mut test);
    assert_ne!(test.find(guard).unwrap().0, test.find(monster).unwrap().0);
    assert_eq!((death.id.unwrap().npc, death.killer_npc.unwrap().npc, death.killer), (monster.0, guard.0, 0));
    assert!(test.npc(guard).health < 1000.0, "the monster hit back");
    // Ten hits take nine seconds. The monster would have died sooner if any hit had counted twice.
    let began = test.received(|response| &response.events).iter().map(|event| event.tick).min().unwrap();
    assert!(death.tick - began >= 85, "it died after {} ticks", death.tick - began);
    test.until("the guard stands down", |test| test.npc(guard).combat.is_none());
}

#[test]
fn a_projectile_hits_an_npc_of_the_next_region() {
    let mut test = duel("attack: { range: 9m, damage: 60, projectile: dart }", "attack: none");
    let death = await_death(&mut test);
    assert_eq!((death.killer_npc.unwrap().npc, death.shares[0].damage), (test.ids()[0].0, 100.0));
}

#[test]
fn a_call_for_help_crosses_a_border_but_not_a_wall() {
    for (walls, is_heard) in [("", true), ("walls: [{ from: [500, 200], to: [501, 300] }]\n", false)] {
        let mut test = TestGame::new(&format!(
            "{TWO_REGIONS}{walls}archetypes: {{ wolf: {{ sight: 0m, wander: 0m, help: 15m }} }}
spawners: [{{ archetype: wolf, area: [495, 250] }}, {{ archetype: wolf, area: [505, 250] }}]"
        ));
        let [caller, neighbour] = test.ids()[..] else { unreachable!() };
        test.place(1, at(494.0, 250.0));
        test.seconds(1);
        test.hit(1, caller, 1, 1.0);
        test.seconds(3);
        assert_eq!(test.npc(neighbour).target(), is_heard.then_some(EntityRef::Player(PlayerId(1))));
    }
}

#[test]
fn guards_on_both_sides_of_a_border_do_not_keep_each_other_awake() {
    let mut test = TestGame::new(&format!(
        "{TWO_REGIONS}archetypes: {{ guard: {{ extends: std.guard }}, wolf: {{}} }}
spawners: [{{ archetype: guard, area: {{ from: [490, 0], to: [510, 500] }}, groups: 20 }}, {{ archetype: wolf, area: [9, 9] }}]"
    ));
    test.place(1, at(500.0, 250.0));
    test.seconds(3);
    test.scripted_players.clear();
    test.until("both sleep", |test| {
        test.cluster.status().regions.iter().all(|it| it.state() == RegionState::Dormant)
    });
}

#[test]
fn an_order_sets_an_npc_on_one_that_it_would_never_have_noticed_across_a_border() {
    let mut test = duel("sight: 0m, attack: { range: 5m, damage: 60 }", "attack: none");
    let [attacker, victim] = test.ids()[..] else { unreachable!() };
    let [target, victim] = [attacker, victim].map(|npc| Life { npc: npc.0, life: 1 });
    let attack = game::order::Kind::Attack(game::Who { kind: Some(game::who::Kind::Npc(victim)) });
    let kind = Some(game::command::Kind::Order(game::Order { kind: Some(attack), timeout_s: 0.0 }));
    let commands = vec![game::Command { command: 1, target: Some(target), kind, issued_tick: 0 }];
    test.send(PlayRequest { commands, ..Default::default() });
    assert_eq!(await_death(&mut test).id, Some(victim));
}
