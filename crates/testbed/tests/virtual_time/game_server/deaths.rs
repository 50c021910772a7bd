//! A game server that disconnects loses no death and no outcome.

use super::harness::*;

fn wolves(gateways: usize) -> TestServers {
    let world = "archetypes: { wolf: { wander: 0m, sight: 0m, attack: { damage: 0 } } }
spawners: [{ archetype: wolf, area: [200, 200], groups: 2, respawn: never }]";
    TestServers::with(&format!("{TWO_REGIONS}{world}"), ClusterOptions { gateways, ..Default::default() })
}

fn acknowledge_all(test: &mut TestServers) -> Vec<game::Death> {
    let deaths = test.received(|response| &response.deaths);
    let acknowledged_deaths = deaths.iter().filter_map(|death| death.id).collect();
    test.send(PlayRequest { acknowledged_deaths, ..Default::default() });
    test.clear_responses();
    deaths
}

/// Whether regions are still resending any death. Connects a new game server, which would receive such a death.
fn any_death_is_pending(test: &mut TestServers) -> bool {
    let sender = test.game;
    test.seconds(2);
    let newcomer = test.connect_server(0, "newcomer");
    test.seconds(3);
    test.disconnect_server(newcomer);
    test.game = sender;
    !test.received_by(newcomer, |response| &response.deaths).is_empty()
}

#[test]
fn death_waits_for_the_game_server_of_its_killer_whoever_else_acknowledges_it() {
    for (gateways, west_gateway, return_gateway) in [(1, 0, 0), (2, 1, 1), (2, 1, 0)] {
        let mut test = wolves(gateways);
        let (east, wolf) = (test.game, test.ids()[0]);
        let west = test.connect_server(west_gateway, "west");
        test.report(player(7, 190.0, 200.0));
        test.seconds(1);
        test.hit(7, wolf, 1, 1000.0);
        test.disconnect_server(west);

        test.game = east;
        test.seconds(2);
        assert!(!acknowledge_all(&mut test).is_empty());
        test.crash_owner_of(0);
        test.seconds(90);
        assert_eq!(
            test.received(|response| &response.deaths),
            [],
            "one acknowledgement is all that it is asked for"
        );

        test.connect_server(return_gateway, "west");
        test.report(player(7, 190.0, 200.0));
        test.seconds(2);
        assert!(any_death_is_pending(&mut test));
        assert_eq!(acknowledge_all(&mut test)[0].killer, 7);
        assert!(!any_death_is_pending(&mut test));
    }
}

#[test]
fn death_waits_for_a_contributors_game_server_too_and_is_released_once_both_have_acknowledged() {
    for gateways in [1, 2] {
        let mut test = wolves(gateways);
        let (east, wolf) = (test.game, test.ids()[0]);
        test.report(player(8, 210.0, 200.0));
        let west = test.connect_server(gateways - 1, "west");
        test.report(player(7, 190.0, 200.0));
        test.seconds(1);
        test.hit(7, wolf, 1, 10.0);
        test.tick();
        test.disconnect_server(west);
        test.game = east;
        test.hit(8, wolf, 1, 1000.0);
        test.seconds(1);
        assert_eq!(acknowledge_all(&mut test)[0].killer, 8);
        test.seconds(60);

        test.connect_server(gateways - 1, "west");
        test.seconds(2);
        let shares = acknowledge_all(&mut test).remove(0).shares;
        assert_eq!(shares.iter().map(|share| share.damage).collect::<Vec<_>>(), [90.0, 10.0]);
        assert!(!any_death_is_pending(&mut test));
    }
}

#[test]
fn death_waits_no_more_than_an_hour_for_a_game_server_that_never_returns() {
    let mut test = wolves(1);
    let (east, wolf) = (test.game, test.ids()[0]);
    let west = test.connect_server(0, "west");
    test.hit(7, wolf, 1, 1000.0);
    test.disconnect_server(west);
    test.game = east;
    test.seconds(1);
    acknowledge_all(&mut test);
    test.run_for(3500 * SECOND_US);
    assert!(any_death_is_pending(&mut test));
    test.run_for(100 * SECOND_US);
    assert!(!any_death_is_pending(&mut test));
}

#[test]
fn death_that_names_no_player_needs_one_acknowledgement_however_many_are_lost_on_the_bus() {
    let mut test = wolves(1);
    let wolf = test.ids()[0];
    test.hit(0, wolf, 1, 1000.0);
    test.seconds(1);
    test.cluster.bus.loss = 1.0;
    assert_eq!(acknowledge_all(&mut test).len(), 1);
    test.seconds(1);
    test.cluster.bus.loss = 0.0;
    assert!(!any_death_is_pending(&mut test));
}

#[test]
fn game_server_that_was_away_for_minutes_learns_outcomes_by_repeating_its_commands() {
    let mut test = wolves(1);
    let (wolf, issued_tick) = (test.ids()[0], test.cluster.now().0);
    let hit = |command, amount| game::Damage {
        command,
        target: first_life(wolf),
        amount,
        issued_tick,
        ..Default::default()
    };
    let first = test.connect_server(0, "west");
    test.send(PlayRequest { damage: vec![hit(1, 10.0)], ..Default::default() });
    test.disconnect_server(first);
    test.seconds(300);

    test.connect_server(0, "west");
    test.send(PlayRequest { damage: vec![hit(1, 10.0), hit(2, 20.0)], ..Default::default() });
    test.seconds(2);
    assert_eq!([1, 2].map(|command| test.outcome(command)), [Some(Applied), Some(Expired)]);
    let healths: Vec<f32> =
        test.read_area(0, [[0.0, 0.0], [500.0, 500.0]]).iter().map(|npc| npc.health).collect();
    assert_eq!(healths.iter().sum::<f32>(), 1.9);
}
