//! Whose players are whose, and for how long.

use std::collections::BTreeSet;

use super::studio::*;

fn two_wolves(gateways: usize) -> Studio {
    let world = "archetypes: { wolf: { wander: 0m, sight: 10m, attack: { every: 500ms } } }
spawners: [{ name: a, archetype: wolf, area: [200, 200], spread: 1m }, { name: b, archetype: wolf, area: [240, 200], spread: 1m }]";
    Studio::with(&format!("{TWO_REGIONS}{world}"), ClusterOptions { gateways, ..Default::default() })
}

/// The players that each game server hears of attacks on, over the next three seconds.
fn victims<const N: usize>(studio: &mut Studio, games: [GameIndex; N]) -> [Vec<u64>; N] {
    studio.seconds(1);
    games.iter().for_each(|&game| studio.game(game).responses.clear());
    studio.seconds(3);
    games.map(|game| {
        let attacks = studio.heard_by(game, |response| &response.attacks);
        attacks.iter().map(|attack| attack.player).collect::<BTreeSet<_>>().into_iter().collect()
    })
}

#[test]
fn each_game_server_hears_of_the_attacks_on_its_own_players_and_no_others() {
    for gateways in [1, 2] {
        let mut studio = two_wolves(gateways);
        let (idle, west) = (studio.game, studio.open(0, "west"));
        studio.report(player(1, 201.0, 200.0));
        let east = studio.open(gateways - 1, "east");
        studio.report(player(2, 241.0, 200.0));
        assert_eq!(victims(&mut studio, [idle, west, east]), [vec![], vec![1], vec![2]]);

        studio.report(player(1, 201.0, 200.0));
        assert_eq!(victims(&mut studio, [idle, west, east]), [vec![], vec![], vec![1, 2]]);
    }
}

#[test]
fn player_that_another_game_server_has_taken_on_cannot_be_removed_by_the_last() {
    for gateways in [1, 2] {
        let mut studio = two_wolves(gateways);
        let west = studio.game;
        let watcher = studio.enter(Player { hidden: true, ..player(9, 100.0, 200.0) });
        studio.report(player(1, 110.0, 200.0));
        studio.seconds(1);
        let east = studio.open(gateways - 1, "east");
        studio.report(player(1, 110.0, 200.0));
        studio.seconds(1);
        studio.players.remove(&1);
        let stays = [west, east].map(|game| {
            studio.request(game, PlayRequest { removed_players: vec![1], ..Default::default() });
            studio.seconds(2);
            studio.session(watcher).view().get(EntityId::Player(PlayerId(1))).is_some()
        });
        assert_eq!(stays, [true, false]);
    }
}

#[test]
fn players_outlast_a_quick_reconnection_but_not_their_lease() {
    let mut studio = two_wolves(1);
    let first = studio.open(0, "west");
    studio.report(player(1, 201.0, 200.0));
    studio.seconds(2);
    studio.cut(first);
    let second = studio.open(0, "west");
    assert_eq!(victims(&mut studio, [second]), [[1]]);
    studio.seconds(1);
    assert!(victims(&mut studio, [second])[0].is_empty());
}

#[test]
fn attack_that_the_bus_delays_for_a_second_is_dropped() {
    let mut studio = two_wolves(1);
    let game = studio.game;
    studio.report(player(1, 201.0, 200.0));
    let heard = [800_000, 1_000_000, 1000].map(|delay_us| {
        studio.cluster.bus.delay_us = delay_us;
        victims(&mut studio, [game])[0].len()
    });
    assert_eq!(heard, [1, 0, 1]);
}

#[test]
fn ignored_player_is_seen_by_clients_and_left_alone_by_npcs() {
    let mut studio = two_wolves(1);
    let (game, watcher) = (studio.game, studio.enter(player(2, 241.0, 200.0)));
    studio.report(Player { ignored: true, ..player(1, 201.0, 200.0) });
    assert_eq!(victims(&mut studio, [game]), [[2]]);
    assert!(studio.session(watcher).view().get(EntityId::Player(PlayerId(1))).is_some());
}
