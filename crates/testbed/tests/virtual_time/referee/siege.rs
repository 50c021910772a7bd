//! worlds/siege, played through the referee.

use std::collections::BTreeMap;

use serde_json::Value;
use throng_client::Input;

use super::harness::TestMatch;

const SIEGE: &str = include_str!("../../../../../worlds/siege/world.yaml");
const PLAYER: u64 = 1;
const FENCE: u8 = 1;
const WALL: u8 = 2;

/// The obstacles that the player's client has been told of, by id.
fn standing(test: &TestMatch) -> BTreeMap<String, Value> {
    let mut standing = BTreeMap::new();
    for message in test.players[&PLAYER].messages.iter().filter(|it| it["type"] == "obstacles") {
        let list = |key: &str| message[key].as_array().unwrap();
        standing
            .retain(|_, it: &mut Value| message["clear"] == false && !list("removed").contains(&it["id"]));
        standing.extend(list("set").iter().map(|it| (it["id"].to_string(), it.clone())));
    }
    standing
}

#[test]
fn a_fort_that_is_sealed_by_day_outlasts_the_referee_and_is_broken_into_at_its_fence() {
    let changes = [("first_wave: 60", "first_wave: 12"), ("materials: 36", "materials: 50")];
    let mut test = TestMatch::new(&super::replaced(SIEGE, &changes));
    let client = test.join(PLAYER).client;
    let (north, south) =
        ((30..34).map(|column| (WALL, column, 26)), (29..35).map(|column| (WALL, column, 37)));
    let (west, east) = ((31..34).map(|row| (WALL, 25, row)), (30..33).map(|row| (FENCE, 38, row)));
    let requests =
        north.chain(south).chain(west).chain(east).flat_map(|(tool, column, row)| [tool, column, 0, row, 0]);
    let payload = [0, 0].into_iter().chain(requests).collect();
    test.testbed.session(client).set_input(Input { payload, ..Input::default() }).unwrap();
    test.until("the gaps are closed", |test| standing(test).len() == 16);
    test.press(PLAYER, 0);
    let built = standing(&test);

    test.testbed.close_game(test.referee);
    test.players.get_mut(&PLAYER).unwrap().messages.clear();
    test.referee = test.testbed.start_referee(0);
    test.until("the new referee knows the walls", |test| standing(test) == built);
    assert_eq!(test.latest(PLAYER, "siege")["materials"], 50 - 13 * 3 - 3);

    test.until("the horde has come", |test| test.latest(PLAYER, "siege")["horde"] == 12);
    test.until("an obstacle has gone", |test| standing(test).len() < 16);
    let walls = standing(&test).into_values().filter(|it| it["blocks_sight"] == true);
    assert_eq!(walls.count(), 13);
    let has_fall = |message: &Value| message["fell"].as_array().is_some_and(|ids| !ids.is_empty());
    test.until("the client hears of the fall", |test| test.players[&PLAYER].messages.iter().any(has_fall));
    test.until("the player is attacked", |test| !test.received(|response| &response.attacks).is_empty());
    assert_eq!(test.latest(PLAYER, "siege")["night"], 1);
}
