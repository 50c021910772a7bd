//! Modifiers, revivals, route orders and places, through borders, takeovers and pushes.

use game::event::order_ended::Result as Ending;
use game::refusal::Reason;

use super::harness::*;

const MARKED: &str = "marked: { cooldowns: 90%, stacks: 8 }";
const ROAD: &str = "road: { shape: one_way, waypoints: [[490, 250], [560, 250]] }";

fn yard(modifiers: &str, routes: &str) -> String {
    format!(
        "{TWO_REGIONS}
facts: {{ fire: nowhere }}
modifiers: {{ {modifiers} }}
routes: {{ {routes} }}
archetypes:
  ox: {{ health: 1000, sight: 0m, wander: 0m, walk: 5m/s, run: 8m/s, leash: none, corpse: 1s, variables: {{ spot: nowhere }} }}
  spitter: {{ attack: none, abilities: {{ spit: {{ range: 10m, cooldown: 1s, damage: 1, slow: {{ by: 40%, for: 3s }} }} }} }}
spawners: [{{ archetype: ox, area: [480, 250], spread: 1m, respawn: 1h }}]"
    )
}

fn start() -> (TestServers, Option<Life>) {
    let test = TestServers::new(&yard(MARKED, ROAD));
    let ox = first_life(test.ids()[0]);
    (test, ox)
}

fn modifier(name: &str, source: u64, remove: bool) -> Kind {
    Kind::Modifier(game::Modifier { name: name.to_owned(), source, remove, ..Default::default() })
}

fn route(name: &str) -> Kind {
    Kind::Order(game::Order { kind: Some(game::order::Kind::Route(name.to_owned())), timeout_s: 0.0 })
}

fn spawn(test: &mut TestServers, archetype: &str) -> Option<Life> {
    let spawn =
        game::Spawn { archetype: archetype.to_owned(), position: point(100.0, 100.0), ..Default::default() };
    test.apply(None, Kind::Spawn(spawn)).spawned.pop()
}

fn npc(test: &TestServers, life: Option<Life>) -> Npc {
    test.npc(NpcId(life.unwrap().npc))
}

/// The name and the source of each stack.
fn stacks(test: &TestServers, life: Option<Life>) -> Vec<String> {
    let modifiers = &test.cluster.world.rules.modifiers;
    let describe = |stack: &throng_sim::ModifierStack| {
        format!("{} {}", modifiers[usize::from(stack.modifier)].name, stack.credit.unwrap_or_default().0)
    };
    npc(test, life).modifier_stacks().iter().map(describe).collect()
}

fn endings(test: &mut TestServers) -> Vec<Ending> {
    let mut events = test.received(|response| &response.events);
    events.dedup_by_key(|event| event.id);
    let ending = |event: game::Event| match event.kind {
        Some(game::event::Kind::OrderEnded(ended)) => Some(ended.result()),
        _ => None,
    };
    events.into_iter().filter_map(ending).collect()
}

#[track_caller]
fn refusal(test: &mut TestServers, target: Option<Life>, kind: Kind) -> Reason {
    test.execute(target, kind).refusal.expect("it is refused").reason()
}

fn kill(test: &mut TestServers, life: Option<Life>) {
    let Life { npc, life } = life.unwrap();
    let command = test.hit(0, NpcId(npc), life, 1e6);
    assert_eq!(test.await_outcome(command).result(), Applied);
}

#[test]
fn welcome_names_the_modifiers_routes_and_facts() {
    let (mut test, _) = start();
    let game = test.game;
    let welcome = test.game(game).responses[0].welcome.clone().unwrap();
    assert_eq!(
        [welcome.modifiers, welcome.routes, welcome.facts],
        [&["slow", "marked"][..], &["road"], &["fire"]]
    );
    assert_eq!(welcome.archetypes[0].turn_rate, 720.0);
}

#[test]
fn a_modifier_applies_once_and_lasts_through_a_border_a_takeover_and_a_push() {
    let (mut test, ox) = start();
    test.cluster.bus = BAD_BUS;
    for source in [1, 2] {
        test.apply(ox, modifier("marked", source, false));
    }
    test.cluster.bus = NetworkFaults::default();
    test.apply(ox, route("road"));
    test.until("the order ends", |test| !endings(test).is_empty());
    assert_eq!((endings(&mut test), test.find(test.ids()[0]).unwrap().0), (vec![Ending::Done], RegionId(1)));
    test.kill_the_owner_of(1, "fresh");
    test.cluster.push(world(&yard(&format!("first: {{ speed: 50% }}, {MARKED}"), ROAD))).unwrap();
    test.seconds(2);
    assert_eq!(stacks(&test, ox), ["marked 1", "marked 2"]);

    test.apply(ox, modifier("marked", 1, true));
    assert_eq!(stacks(&test, ox), ["marked 2"]);
    test.cluster.push(world(&yard("", ROAD))).unwrap();
    test.seconds(2);
    assert_eq!(stacks(&test, ox), [""; 0]);
    assert_eq!(refusal(&mut test, ox, modifier("marked", 1, false)), Reason::UnknownModifier);
}

#[test]
fn the_control_slow_is_the_modifier_slow() {
    let (mut test, ox) = start();
    let slow = |seconds| {
        Kind::Control(game::Control {
            kind: game::control::Kind::Slow.into(),
            seconds,
            strength: 1.0,
            ..Default::default()
        })
    };
    test.apply(ox, route("road"));
    test.apply(ox, slow(60.0));
    assert_eq!((stacks(&test, ox), npc(&test, ox).motion.speed().0), (vec!["slow 0".to_owned()], 25));
    test.apply(ox, slow(0.0));
    assert_eq!((stacks(&test, ox), npc(&test, ox).motion.speed().0), (vec![], 500));
}

#[test]
fn a_route_order_survives_a_takeover_and_ends_when_a_push_removes_the_route() {
    let (mut test, ox) = start();
    assert_eq!(refusal(&mut test, ox, route("lane")), Reason::UnknownRoute);
    test.apply(ox, route("road"));
    test.kill_the_owner_of(0, "fresh");
    test.until("the ox is over the border", |test| {
        test.find(test.ids()[0]).is_some_and(|it| it.0 == RegionId(1))
    });
    assert_eq!(endings(&mut test), []);
    test.cluster.push(world(&yard(MARKED, ""))).unwrap();
    test.seconds(3);
    assert_eq!(endings(&mut test), [Ending::TargetLost]);
}

#[test]
fn a_hidden_corpse_is_revived_once_and_its_death_is_still_delivered() {
    let (mut test, ox) = start();
    let revive = Kind::Revive(game::Revive { health: 0.5 });
    assert_eq!(refusal(&mut test, ox, revive.clone()), Reason::Alive);
    kill(&mut test, ox);
    test.until("the corpse is hidden", |test| npc(test, ox).hidden);
    let (command, next) = (test.command(ox, revive.clone()), ox.map(|it| Life { life: 2, ..it }));
    assert_eq!(test.submit_and_wait(&command).spawned.pop(), next);

    // A new gateway has no cached outcome, so the region's next owner answers the repeat.
    test.kill_the_owner_of(0, "fresh");
    test.crash_gateway(0, 0);
    test.seconds(1);
    test.connect_server(0, "test");
    assert_eq!(test.submit_and_wait(&command).spawned.pop(), next);
    assert_eq!((npc(&test, ox).life, npc(&test, ox).health, npc(&test, ox).hidden), (2, 500.0, false));
    test.until("the death comes", |test| test.received(|it| &it.deaths).iter().any(|death| death.id == ox));
    assert_eq!(test.execute(ox, revive).result(), outcome::Result::StaleLife);
}

#[test]
fn a_spawned_npc_whose_revival_is_applied_is_never_deleted() {
    let mut results = std::collections::BTreeSet::new();
    for wait_ticks in (100..170).step_by(3) {
        let (mut test, _) = start();
        test.report(player(1, 100.0, 110.0));
        let calf = spawn(&mut test, "ox");
        kill(&mut test, calf);
        // Slow appends leave time between the group's finishing and its deletion.
        test.cluster.store.delay_us = 400_000;
        (0..wait_ticks).for_each(|_| test.tick());
        let result = test.execute(calf, Kind::Revive(game::Revive::default())).result();
        test.seconds(3);
        let health = test.find(NpcId(calf.unwrap().npc)).map(|(.., members)| members[0].health);
        assert_eq!(health, (result == Applied).then_some(1000.0), "after {wait_ticks} ticks");
        results.insert(result);
    }
    assert_eq!(results, [Applied, Expired].into());
}

#[test]
fn places_are_written_as_variables_and_world_facts() {
    let (mut test, ox) = start();
    let facts = |name: &str| {
        let value = Some(game::fact::Value::Place(game::Place { position: point(30.0, 40.0) }));
        game::Facts { facts: vec![game::Fact { name: name.to_owned(), value }] }
    };
    test.apply(ox, Kind::WriteFacts(facts("spot")));
    test.apply(None, Kind::WriteWorldFacts(facts("fire")));
    test.kill_the_owner_of(0, "fresh");
    let details = test.apply(ox, Kind::ReadNpc(game::ReadNpc {})).npcs.remove(0).details.unwrap();
    assert!(details.variables.contains(&facts("spot").facts[0]), "{details:?}");
}

#[test]
fn an_attack_on_a_player_names_its_modifiers() {
    let (mut test, _) = start();
    test.report(player(1, 100.0, 105.0));
    spawn(&mut test, "spitter");
    test.until("it spits", |test| !test.received(|it| &it.attacks).is_empty());
    assert_eq!(test.received(|it| &it.attacks)[0].modifiers, ["slow"]);
}
