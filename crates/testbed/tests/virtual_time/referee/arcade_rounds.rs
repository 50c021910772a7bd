//! Arcade rounds from the lobby to the final score, as clients see them.

use serde_json::{Value, json};

use super::arcade;
use super::harness::TestMatch;

const SHORT: (&str, &str) = ("enemies: 20", "enemies: 5");
const READY: u16 = 8;

impl TestMatch {
    fn until_playing(&mut self, player: u64) -> u32 {
        self.until("the round began", |test| test.space(player) != 0);
        self.space(player)
    }

    fn result(&self, player: u64) -> Option<Value> {
        self.players[&player].messages.iter().find(|message| message["over"].is_string()).cloned()
    }

    fn until_result(&mut self, player: u64) -> Value {
        self.until("the round ended", |test| test.result(player).is_some());
        self.result(player).unwrap()
    }

    fn until_destroyed(&mut self, space: u32) {
        self.until("the instance was destroyed", |test| {
            test.received(|response| &response.instances).iter().any(|it| it.space == space && it.ended)
        });
    }

    /// The points that a player earns from the first `enemies` deaths in `space`, by the table in worlds/arcade.
    fn earned(&mut self, player: u64, space: u32, enemies: usize) -> u64 {
        let mut seen = std::collections::BTreeSet::new();
        let deaths = self.received(|response| &response.deaths).into_iter();
        let deaths =
            deaths.filter(|death| death.space == space && seen.insert(death.id.map(|id| (id.npc, id.life))));
        let points = |kind: &str| json!({"basic": 100, "kamikaze": 150, "tank": 300})[kind].as_u64().unwrap();
        deaths
            .take(enemies)
            .filter(|death| death.killer == player)
            .map(|death| points(&death.archetype))
            .sum()
    }
}

fn column(message: &Value, key: &str) -> Value {
    message["players"].as_array().unwrap().iter().map(|player| player[key].clone()).collect()
}

#[test]
fn four_bots_play_a_whole_round_and_all_are_told_the_score() {
    let mut test = TestMatch::with_bots(&arcade(&[]), 4);
    let space = test.until_playing(1);
    let result = test.until_result(1);
    test.seconds(1);
    assert_eq!([&result["over"], &result["destroyed"]], [&json!("won"), &json!(20)]);
    assert_eq!(column(&result, "id"), json!(["1", "2", "3", "4"]));
    let earned = [1, 2, 3, 4].map(|player| test.earned(player, space, 20));
    assert_eq!(
        (column(&result, "score"), &result["score"]),
        (json!(earned), &json!(earned.iter().sum::<u64>()))
    );
    assert!(earned.iter().sum::<u64>() >= 1500, "{result}");
    for player in 1..=4 {
        assert_eq!((test.result(player), test.space(player)), (Some(result.clone()), 0));
    }
    test.until_destroyed(space);
    assert_eq!(test.received(|response| &response.errors), []);
    assert!(test.until_playing(1) > space);
}

#[test]
fn party_waits_a_while_for_one_who_is_not_ready() {
    let mut test = TestMatch::new(&arcade(&[]));
    test.join(1);
    test.join(2);
    test.seconds(30);
    assert_eq!(test.latest(2, "lobby")["starts_in_s"], Value::Null);
    test.press(1, READY);
    test.seconds(5);
    let lobby = test.latest(2, "lobby");
    assert_eq!((column(&lobby, "ready"), &lobby["starts_in_s"]), (json!([true, false]), &json!(6)));
    let waited_s = 5.0 + test.until("it began", |test| test.space(1) != 0);
    assert!((10.0..11.0).contains(&waited_s) && test.space(2) == 0, "{waited_s}");

    test.press(2, READY);
    let waited_s = test.until("the other began", |test| test.space(2) != 0);
    assert!((3.0..4.0).contains(&waited_s) && test.space(1) != test.space(2), "{waited_s}");
}

#[test]
fn six_players_make_two_games_with_scores_of_their_own() {
    let mut test = TestMatch::with_bots(&arcade(&[SHORT]), 6);
    let (second, first) = (test.until_playing(6), test.space(1));
    assert!(first != 0 && first != second);
    assert_eq!([2, 3, 4, 5].map(|player| test.space(player)), [first, first, first, second]);
    for (space, players) in [(first, 1..=4), (second, 5..=6)] {
        let result = test.until_result(*players.start());
        let earned: Value = players.map(|player| test.earned(player, space, 5)).collect();
        assert_eq!((&result["space"], column(&result, "score")), (&json!(space), earned));
    }
}

#[test]
fn game_goes_on_when_one_leaves_and_ends_when_all_have() {
    let mut test = TestMatch::with_bots(&arcade(&[SHORT]), 2);
    test.until_playing(1);
    test.seconds(3);
    test.leave(1);
    let result = test.until_result(2);
    assert_eq!((&result["over"], column(&result, "left")), (&json!("won"), json!([true, false])));

    test.seconds(1);
    let space = test.until_playing(2);
    test.leave(2);
    let left_at_us = test.testbed.cluster.now_us();
    test.until_destroyed(space);
    assert!(test.testbed.cluster.now_us() - left_at_us < 3_000_000);
}

#[test]
fn round_is_lost_when_the_last_life_is() {
    let mut test = TestMatch::with_bots(&arcade(&[("enemies: 20", "enemies: 1000")]), 1);
    test.until_playing(1);
    test.press(1, 0);
    let result = test.until_result(1);
    let rounds = test.players[&1].messages.iter().filter(|message| message["type"] == "round");
    let mut lives: Vec<_> = rounds.map(|round| round["players"][0]["lives"].clone()).collect();
    lives.dedup();
    assert_eq!(
        (lives, &result["over"], &result["score"]),
        ([3, 2, 1, 0].map(Value::from).to_vec(), &json!("lost"), &json!(0))
    );
    test.seconds(1);
    assert_eq!(test.space(1), 0);
}

#[test]
fn round_outlasts_a_cut_stream_and_its_nodes_death() {
    let mut test =
        TestMatch::with_bots(&arcade(&[("enemies: 20", "enemies: 10"), ("lives: 3", "lives: 99")]), 2);
    let space = test.until_playing(1);
    test.seconds(5);
    test.cut_stream(2);
    test.seconds(5);
    let regions = test.testbed.cluster.status().regions;
    let node = &regions.iter().find(|region| region.shape.unwrap().region == space).unwrap().node;
    test.testbed.cluster.start_node("spare");
    test.testbed.cluster.kill_node(node);
    let result = test.until_result(1);
    assert_eq!([&result["over"], &result["space"]], [&json!("won"), &json!(space)]);
    assert_eq!(column(&result, "left"), json!([false, false]));
}
