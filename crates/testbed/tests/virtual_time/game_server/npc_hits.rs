//! In a world with `npc_hits: game_server`, each hit on an NPC goes to one stream that has asked for hits.

use std::collections::BTreeSet;

use super::harness::*;

/// Twelve duels with no player near. The first is across the border.
fn duels(npc_hits: &str) -> TestServers {
    let duel = |number: u32| {
        let (x, y) = (if number == 0 { 496 } else { 70 * number }, 40 + 30 * number);
        format!(
            "{{ name: a{number}, archetype: archer, area: [{x}, {y}], spread: 0m, data: {{ level: '7' }} }},
             {{ name: b{number}, archetype: dummy, area: [{}, {y}], spread: 0m, data: {{ armour: '3' }} }}",
            x + 8
        )
    };
    let yaml = format!(
        "{TWO_REGIONS}npc_hits: {npc_hits}
factions: {{ red: {{ enemies: [blue] }}, blue: {{}} }}
modifiers: {{ cursed: {{ cooldowns: 200% }} }}
archetypes:
  archer:
    {{ faction: red, always_awake: true, sight: 12m, wander: 0m, attack: none,
      abilities: {{ jab: {{ range: 12m, cooldown: 0.5s, damage: 5, apply: cursed }} }} }}
  dummy: {{ faction: blue, always_awake: true, health: 100000, attack: none, leash: none, tree: {{ do: stand }} }}
spawners: [{}]",
        (0..12).map(duel).collect::<Vec<_>>().join(", ")
    );
    TestServers::with(&yaml, ClusterOptions { gateways: 2, ..Default::default() })
}

fn connect_taker(test: &mut TestServers, gateway: usize, name: &str) -> GameIndex {
    let (game, hello) = (
        test.open_game(gateway),
        game::Hello { name: name.to_owned(), nearby_m: 0.0, npc_hits: true, ..Default::default() },
    );
    test.request(game, PlayRequest { hello: Some(hello), ..Default::default() });
    game
}

/// The hits that each stream receives in the next seconds.
fn hits_in<const N: usize>(
    test: &mut TestServers,
    seconds: u32,
    games: [GameIndex; N],
) -> [Vec<game::NpcHit>; N] {
    games.iter().for_each(|&game| test.game(game).responses.clear());
    test.seconds(seconds);
    games.map(|game| test.received_by(game, |response| &response.npc_hits))
}

fn victims(hits: &[game::NpcHit]) -> BTreeSet<u64> {
    hits.iter().map(|hit| hit.victim.unwrap().npc).collect()
}

fn dropped(test: &mut TestServers) -> u64 {
    let names: BTreeSet<String> = [0, 1].map(|region| test.owner(region)).into();
    names.iter().map(|name| test.cluster.node(name).take_stats().npc_hits_dropped).sum()
}

#[test]
fn a_hit_does_no_damage_until_a_game_server_answers() {
    let mut test = duels("game_server");
    assert!(dropped(&mut test) > 0);
    let taker = connect_taker(&mut test, 1, "taker");
    let [hits] = hits_in(&mut test, 3, [taker]);
    assert_eq!(victims(&hits).len(), 12);
    for hit in &hits {
        assert_eq!([&hit.archetype, &hit.victim_archetype, &hit.ability], ["archer", "dummy", "jab"]);
        assert_eq!((hit.damage, &*hit.data["level"], &*hit.victim_data["armour"]), (5.0, "7", "3"));
        let victim = test.npc(NpcId(hit.victim.unwrap().npc));
        assert_eq!((victim.health, victim.modifier_stacks().len()), (100_000.0, 1));
    }

    let (target, attacker_npc) = (hits[0].victim, hits[0].attacker);
    let damage = vec![game::Damage {
        command: 1,
        target,
        amount: 1e6,
        attacker: 9,
        attacker_npc,
        ..Default::default()
    }];
    test.send(PlayRequest { damage, ..Default::default() });
    test.until("it dies", |test| !test.received(|it| &it.deaths).is_empty());
    let death = test.received(|it| &it.deaths).remove(0);
    assert_eq!((death.id, death.killer_npc, death.killer), (target, attacker_npc, 9));
}

#[test]
fn hits_are_shared_among_the_streams_that_ask_and_none_comes_twice() {
    let mut test = duels("game_server");
    let games = [connect_taker(&mut test, 0, "a"), connect_taker(&mut test, 1, "b"), test.game];
    test.seconds(1);
    test.cluster.bus = NetworkFaults { loss: 0.0, repeat: 0.5, ..BAD_BUS };
    let [a, b, other] = hits_in(&mut test, 5, games);
    assert!(!a.is_empty() && !b.is_empty() && other.is_empty());
    assert_eq!(victims(&a).len() + victims(&b).len(), 12);
    let distinct: BTreeSet<_> = a.iter().chain(&b).map(|hit| (hit.victim.unwrap().npc, hit.tick)).collect();
    assert_eq!(distinct.len(), a.len() + b.len());
}

#[test]
fn the_other_streams_take_over_within_a_second_when_a_stream_or_its_gateway_goes() {
    for crashes in [false, true] {
        let mut test = duels("game_server");
        let [kept, lost] = [connect_taker(&mut test, 0, "a"), connect_taker(&mut test, 1, "b")];
        test.seconds(1);
        if crashes {
            test.crash_gateway(1, 60 * SECOND_US)
        } else {
            test.close_game(lost)
        }
        test.seconds(1);
        dropped(&mut test);
        assert_eq!((victims(&hits_in(&mut test, 2, [kept])[0]).len(), dropped(&mut test)), (12, 0));
    }
}

#[test]
fn hits_go_on_after_a_takeover() {
    let mut test = duels("game_server");
    let taker = connect_taker(&mut test, 0, "taker");
    test.kill_the_owner_of(1, "fresh");
    assert_eq!(victims(&hits_in(&mut test, 6, [taker])[0]).len(), 12);
}

#[test]
fn no_hits_are_sent_in_a_world_where_they_are_direct() {
    let mut test = duels("direct");
    let taker = connect_taker(&mut test, 0, "taker");
    assert_eq!((hits_in(&mut test, 3, [taker]), dropped(&mut test)), ([vec![]], 0));
    assert_eq!(
        test.cluster.groups().filter(|(.., members)| (1e3..1e5).contains(&members[0].health)).count(),
        12
    );
}
