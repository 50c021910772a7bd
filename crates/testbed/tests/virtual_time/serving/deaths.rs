//! No game server loses a death or an outcome by being away.

use super::studio::*;

fn wolves(gateways: usize) -> Studio {
    let world = "archetypes: { wolf: { wander: 0m, sight: 0m, attack: { damage: 0 } } }
spawners: [{ archetype: wolf, area: [200, 200], groups: 2, respawn: never }]";
    Studio::with(&format!("{TWO_REGIONS}{world}"), ClusterOptions { gateways, ..Default::default() })
}

fn acknowledge_all(studio: &mut Studio) -> Vec<game::Death> {
    let deaths = studio.heard(|response| &response.deaths);
    let acknowledged_deaths = deaths.iter().filter_map(|death| death.id).collect();
    studio.send(PlayRequest { acknowledged_deaths, ..Default::default() });
    studio.forget_responses();
    deaths
}

/// Whether regions still repeat any death, which a game server that has acknowledged none would hear.
fn any_is_held(studio: &mut Studio) -> bool {
    let speaker = studio.game;
    studio.seconds(2);
    let newcomer = studio.open(0, "newcomer");
    studio.seconds(3);
    studio.cut(newcomer);
    studio.game = speaker;
    !studio.heard_by(newcomer, |response| &response.deaths).is_empty()
}

#[test]
fn death_waits_for_the_game_server_of_its_killer_whoever_else_acknowledges_it() {
    for (gateways, west_gateway, return_gateway) in [(1, 0, 0), (2, 1, 1), (2, 1, 0)] {
        let mut studio = wolves(gateways);
        let (east, wolf) = (studio.game, studio.ids()[0]);
        let west = studio.open(west_gateway, "west");
        studio.report(player(7, 190.0, 200.0));
        studio.seconds(1);
        studio.hit(7, wolf, 1, 1000.0);
        studio.cut(west);

        studio.game = east;
        studio.seconds(2);
        assert!(!acknowledge_all(&mut studio).is_empty());
        studio.crash(0);
        studio.seconds(90);
        assert_eq!(
            studio.heard(|response| &response.deaths),
            [],
            "one acknowledgement is all that it is asked for"
        );

        studio.open(return_gateway, "west");
        studio.report(player(7, 190.0, 200.0));
        studio.seconds(2);
        assert!(any_is_held(&mut studio));
        assert_eq!(acknowledge_all(&mut studio)[0].killer, 7);
        assert!(!any_is_held(&mut studio));
    }
}

#[test]
fn death_waits_for_a_contributors_game_server_too_and_is_released_once_both_have_acknowledged() {
    for gateways in [1, 2] {
        let mut studio = wolves(gateways);
        let (east, wolf) = (studio.game, studio.ids()[0]);
        studio.report(player(8, 210.0, 200.0));
        let west = studio.open(gateways - 1, "west");
        studio.report(player(7, 190.0, 200.0));
        studio.seconds(1);
        studio.hit(7, wolf, 1, 10.0);
        studio.tick();
        studio.cut(west);
        studio.game = east;
        studio.hit(8, wolf, 1, 1000.0);
        studio.seconds(1);
        assert_eq!(acknowledge_all(&mut studio)[0].killer, 8);
        studio.seconds(60);

        studio.open(gateways - 1, "west");
        studio.seconds(2);
        let shares = acknowledge_all(&mut studio).remove(0).shares;
        assert_eq!(shares.iter().map(|share| share.damage).collect::<Vec<_>>(), [90.0, 10.0]);
        assert!(!any_is_held(&mut studio));
    }
}

#[test]
fn death_waits_no_more_than_an_hour_for_a_game_server_that_never_returns() {
    let mut studio = wolves(1);
    let (east, wolf) = (studio.game, studio.ids()[0]);
    let west = studio.open(0, "west");
    studio.hit(7, wolf, 1, 1000.0);
    studio.cut(west);
    studio.game = east;
    studio.seconds(1);
    acknowledge_all(&mut studio);
    studio.run_for(3500 * SECOND_US);
    assert!(any_is_held(&mut studio));
    studio.run_for(100 * SECOND_US);
    assert!(!any_is_held(&mut studio));
}

#[test]
fn death_that_names_no_player_needs_one_acknowledgement_however_many_are_lost_on_the_bus() {
    let mut studio = wolves(1);
    let wolf = studio.ids()[0];
    studio.hit(0, wolf, 1, 1000.0);
    studio.seconds(1);
    studio.cluster.bus.loss = 1.0;
    assert_eq!(acknowledge_all(&mut studio).len(), 1);
    studio.seconds(1);
    studio.cluster.bus.loss = 0.0;
    assert!(!any_is_held(&mut studio));
}

#[test]
fn game_server_that_was_away_for_minutes_learns_outcomes_by_repeating_its_commands() {
    let mut studio = wolves(1);
    let (wolf, issued_tick) = (studio.ids()[0], studio.cluster.now().0);
    let blow = |command, amount| game::Damage {
        command,
        target: first_life(wolf),
        amount,
        issued_tick,
        ..Default::default()
    };
    let first = studio.open(0, "west");
    studio.send(PlayRequest { damage: vec![blow(1, 10.0)], ..Default::default() });
    studio.cut(first);
    studio.seconds(300);

    studio.open(0, "west");
    studio.send(PlayRequest { damage: vec![blow(1, 10.0), blow(2, 20.0)], ..Default::default() });
    studio.seconds(2);
    assert_eq!([1, 2].map(|command| studio.outcome(command)), [Some(Applied), Some(Expired)]);
    let healths: Vec<f32> =
        studio.read_area(0, [[0.0, 0.0], [500.0, 500.0]]).iter().map(|npc| npc.health).collect();
    assert_eq!(healths.iter().sum::<f32>(), 1.9);
}
