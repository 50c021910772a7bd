//! Which game server owns each player, and for how long.

use std::collections::BTreeSet;

use super::harness::*;

fn two_wolves(gateways: usize) -> TestServers {
    let world = "archetypes: { wolf: { wander: 0m, sight: 10m, attack: { every: 500ms } } }
spawners: [{ name: a, archetype: wolf, area: [200, 200], spread: 1m }, { name: b, archetype: wolf, area: [240, 200], spread: 1m }]";
    TestServers::with(&format!("{TWO_REGIONS}{world}"), ClusterOptions { gateways, ..Default::default() })
}

/// For each game server, the players that it receives attacks on over three seconds.
fn victims<const N: usize>(test: &mut TestServers, games: [GameIndex; N]) -> [Vec<u64>; N] {
    test.seconds(1);
    games.iter().for_each(|&game| test.game(game).responses.clear());
    test.seconds(3);
    games.map(|game| {
        let attacks = test.received_by(game, |response| &response.attacks);
        attacks.iter().map(|attack| attack.player).collect::<BTreeSet<_>>().into_iter().collect()
    })
}

#[test]
fn each_game_server_hears_of_the_attacks_on_its_own_players_and_no_others() {
    for gateways in [1, 2] {
        let mut test = two_wolves(gateways);
        let (idle, west) = (test.game, test.connect_server(0, "west"));
        test.report(player(1, 201.0, 200.0));
        let east = test.connect_server(gateways - 1, "east");
        test.report(player(2, 241.0, 200.0));
        assert_eq!(victims(&mut test, [idle, west, east]), [vec![], vec![1], vec![2]]);

        test.report(player(1, 201.0, 200.0));
        assert_eq!(victims(&mut test, [idle, west, east]), [vec![], vec![], vec![1, 2]]);
    }
}

#[test]
fn player_that_another_game_server_has_taken_on_cannot_be_removed_by_the_last() {
    for gateways in [1, 2] {
        let mut test = two_wolves(gateways);
        let west = test.game;
        let watcher = test.join_player(Player { hidden: true, ..player(9, 100.0, 200.0) });
        test.report(player(1, 110.0, 200.0));
        test.seconds(1);
        let east = test.connect_server(gateways - 1, "east");
        test.report(player(1, 110.0, 200.0));
        test.seconds(1);
        test.players.remove(&1);
        let stays = [west, east].map(|game| {
            test.request(game, PlayRequest { removed_players: vec![1], ..Default::default() });
            test.seconds(2);
            test.session(watcher).view().get(EntityId::Player(PlayerId(1))).is_some()
        });
        assert_eq!(stays, [true, false]);
    }
}

#[test]
fn players_outlast_a_quick_reconnection_but_not_their_lease() {
    let mut test = two_wolves(1);
    let first = test.connect_server(0, "west");
    test.report(player(1, 201.0, 200.0));
    test.seconds(2);
    test.disconnect_server(first);
    let second = test.connect_server(0, "west");
    assert_eq!(victims(&mut test, [second]), [[1]]);
    test.seconds(1);
    assert!(victims(&mut test, [second])[0].is_empty());
}

#[test]
fn attack_that_the_bus_delays_for_a_second_is_dropped() {
    let mut test = two_wolves(1);
    let game = test.game;
    test.report(player(1, 201.0, 200.0));
    let received = [800_000, 1_000_000, 1000].map(|delay_us| {
        test.cluster.bus.delay_us = delay_us;
        victims(&mut test, [game])[0].len()
    });
    assert_eq!(received, [1, 0, 1]);
}

#[test]
fn ignored_player_is_seen_by_clients_and_left_alone_by_npcs() {
    let mut test = two_wolves(1);
    let (game, watcher) = (test.game, test.join_player(player(2, 241.0, 200.0)));
    test.report(Player { ignored: true, ..player(1, 201.0, 200.0) });
    assert_eq!(victims(&mut test, [game]), [[2]]);
    assert!(test.session(watcher).view().get(EntityId::Player(PlayerId(1))).is_some());
}
