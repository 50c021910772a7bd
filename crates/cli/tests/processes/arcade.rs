//! worlds/arcade, played over real UDP.

use std::collections::BTreeSet;

use crate::harness::{Cluster, Process, TestEnv, start, wait_for};

const ARCADE: &str = include_str!("../../../../worlds/arcade/world.yaml");

/// The rounds that a bot has logged as won by four players, with some score.
fn rounds_won(bot: &Process) -> BTreeSet<String> {
    let log = bot.log();
    let rounds = log
        .split_inclusive('\n')
        .filter_map(|line| line.split_once("a round is over ")?.1.strip_suffix('\n'));
    let is_won = |round: &&str| round.contains(r#"ending="won" players=4"#) && !round.ends_with("score=0");
    rounds.filter(is_won).map(str::to_owned).collect()
}

#[test]
fn four_bots_play_a_round_from_the_lobby_to_the_score() {
    // `min_players` makes the bots start one round together, however slowly they join.
    let world = ARCADE.replace("enemies: 20", "enemies: 3\n  min_players: 4");
    let cluster = Cluster::start(TestEnv::exclusive(&world), &["a"]);
    let _referee = cluster.referee();
    let line = format!("bots --json --count 1 --join http://{}", cluster.gateway.address("--http"));
    let bots = [(); 4].map(|()| start(&line));

    let told_to_all = || bots.iter().map(rounds_won).reduce(|all, own| &all & &own).unwrap();
    let round = wait_for("all four to be told one score", told_to_all, |rounds| !rounds.is_empty())
        .pop_first()
        .unwrap();
    let number =
        |key: &str| -> u64 { round.split(key).nth(1).unwrap().split(' ').next().unwrap().parse().unwrap() };
    let has_instance = || {
        let status = cluster.status();
        status["placement"].as_array().unwrap().iter().any(|region| region["region"] == number("space="))
    };
    wait_for("its instance to be destroyed", has_instance, |&has| !has);

    let reports = bots.each_ref().map(|bot| bot.stop().json());
    for report in &reports {
        assert_eq!([&report["connected"], &report["disconnects"], &report["deaths_repeated"]], [1, 0, 0]);
        assert!(report["rounds"].as_u64() >= Some(1), "{report}");
    }
    let score: u64 = reports.iter().map(|report| report["score"].as_u64().unwrap()).sum();
    assert!(score >= number("score="), "{round}: {reports:?}");
}
