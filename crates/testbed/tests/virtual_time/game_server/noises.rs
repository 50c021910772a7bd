//! A noise reaches every region in range, once, and never late.

use super::harness::*;

const LISTENERS: &str = "
archetypes:
  statue: { sight: 0m, alert: 10min, tree: { do: stand } }
spawners:
  - { archetype: statue, area: [470, 250], spread: 1m }
  - { archetype: statue, area: [530, 250], spread: 1m }
  - { archetype: statue, area: [600, 250], spread: 1m }
maps: { crypt: { instanced: true, size: 30m, spawners: [{ archetype: statue }] } }";

fn start() -> TestServers {
    TestServers::with(
        &format!("{TWO_REGIONS}{LISTENERS}"),
        ClusterOptions { gateways: 2, ..Default::default() },
    )
}

fn noise(space: u32, x: f32, y: f32) -> Kind {
    Kind::Noise(game::Noise { space, position: point(x, y), radius: 50.0 })
}

/// The tick at which each NPC in memory forgets its noise, from west to east, with instances last. Hearing a noise again would change the tick.
fn memories(test: &TestServers) -> Vec<Option<u64>> {
    let mut npcs: Vec<&Npc> = test.cluster.groups().flat_map(|(.., members)| members).collect();
    npcs.sort_by_key(|npc| (!test.ids().contains(&npc.id), npc.motion.to().x as u32));
    npcs.iter().map(|npc| Some(npc.combat.as_ref()?.noise.as_ref()?.until.0)).collect()
}

fn hearers(test: &TestServers) -> Vec<bool> {
    memories(test).iter().map(Option::is_some).collect()
}

#[test]
fn a_noise_wakes_the_dormant_regions_on_both_sides_of_a_border() {
    let mut test = start();
    test.until("all is dormant", |test| test.cluster.groups().next().is_none());
    let command = test.command(None, noise(0, 490.0, 250.0));
    assert_eq!(test.submit_and_wait(&command).result(), Applied);
    assert_eq!(hearers(&test), [true, true, false]);
    test.seconds(4);
    assert_eq!(test.outcomes_of(&command).len(), 1);
}

#[test]
fn a_noise_in_an_instance_is_heard_only_there() {
    let mut test = start();
    let space = test.apply(None, Kind::CreateInstance("crypt".to_owned())).space;
    test.apply(None, noise(space, 15.0, 15.0));
    assert_eq!(hearers(&test), [false, false, false, true]);
}

#[test]
fn a_repeat_through_another_gateway_or_after_a_push_is_not_heard_again() {
    let mut test = start();
    let command = Command { issued_tick: 0, ..test.command(None, noise(0, 490.0, 250.0)) };
    test.submit_and_wait(&command);
    let first = memories(&test);
    test.cluster.push(world(&format!("{TWO_REGIONS}name: other{LISTENERS}"))).unwrap();
    test.connect_server(1, "test");
    test.seconds(1);
    assert_eq!(test.submit_and_wait(&command).result(), Applied);
    assert_eq!((hearers(&test), memories(&test)), (vec![true, true, false], first));
}

#[test]
fn a_repeat_is_not_heard_again_under_the_next_owner() {
    let mut test = start();
    let command = test.command(None, noise(0, 490.0, 250.0));
    test.submit_and_wait(&command);
    let (first, owner) = (memories(&test), test.owner(0));
    test.cluster.stop_node(&owner);
    test.until("it has moved", |test| !["", &owner].contains(&&*test.owner(0)) && memories(test).len() == 3);
    assert!(test.cluster.now().0 < command.issued_tick + 15, "the repeat must come before the noise expires");
    test.connect_server(1, "test");
    test.submit_and_wait(&command);
    assert_eq!(memories(&test), first);
}

#[test]
fn a_late_noise_expires_unheard() {
    let mut test = start();
    let command = test.command(None, noise(0, 490.0, 250.0));
    test.seconds(3);
    assert_eq!(test.submit_and_wait(&command).result(), Expired);
    assert_eq!(hearers(&test), [false; 3]);
}

#[test]
fn a_noise_is_answered_while_appends_stall() {
    let mut test = start();
    test.cluster.store.loss = 1.0;
    test.apply(None, noise(0, 490.0, 250.0));
    assert_eq!(hearers(&test), [true, true, false]);
}
